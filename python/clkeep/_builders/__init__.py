"""What the kernel builders (`elementwise`, `reduction`, `scan`, `algorithm`) are made of."""
