"""How a proposal becomes an edit, and a state becomes text."""
