"""Gödel Agent: a solver and the improver that rewrites both."""
