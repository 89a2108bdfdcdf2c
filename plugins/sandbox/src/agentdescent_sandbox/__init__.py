"""Runs model-written code in isolation."""
