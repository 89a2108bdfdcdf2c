"""Runs rollouts on a Dask cluster."""
