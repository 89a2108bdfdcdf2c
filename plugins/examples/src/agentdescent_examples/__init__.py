"""A strategy that turns failures into worked examples."""
