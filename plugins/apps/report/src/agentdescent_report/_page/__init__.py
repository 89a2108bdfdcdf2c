"""The HTML page: what goes into it, and how it is drawn."""
