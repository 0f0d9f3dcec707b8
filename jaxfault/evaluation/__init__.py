"""Splits, metrics, intervals and stored results. No JAX."""
