"""A study's settings: frozen dataclasses that reject nonsense when built, and how they are read. No JAX."""
