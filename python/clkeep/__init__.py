"""OpenCL in which handles cannot leak or dangle."""
