"""Core and every policy that a run uses when none is named."""
