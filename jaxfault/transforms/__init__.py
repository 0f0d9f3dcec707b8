"""Signals to time-frequency images and network inputs."""
