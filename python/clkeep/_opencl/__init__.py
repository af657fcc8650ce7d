"""The OpenCL API itself, where it needs Python. `clkeep` exports its public names."""
