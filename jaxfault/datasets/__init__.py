"""Data sets as lists of recordings. No JAX."""
