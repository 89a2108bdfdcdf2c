"""Acceptance and conflict policies that weigh a rollout's group advantage."""
