"""The Darwin Gödel Machine: an open-ended archive of self-modifying agents."""
