"""What `jaxfault bench` times, and the peers beside it."""
