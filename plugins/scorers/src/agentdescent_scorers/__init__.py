"""Scorers that give feedback a proposer can use."""
