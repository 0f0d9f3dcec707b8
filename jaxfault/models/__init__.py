"""Networks, their one convolution, and ImageNet weights."""
