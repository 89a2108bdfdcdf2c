"""The seven-stage aggregator, and the verifier and audit that it consults."""
