"""An intent router on MiniLM whose artifact is its examples."""
