"""Recordings: reading, simulating and cutting them. No JAX."""
