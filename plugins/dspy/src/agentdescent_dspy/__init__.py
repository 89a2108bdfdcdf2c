"""Optimizes DSPy programs and GEPA adapters with any aggregator."""
