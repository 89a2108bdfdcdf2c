"""Selection among the k best candidates."""
