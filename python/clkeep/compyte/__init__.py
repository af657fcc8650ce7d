"""Type and layout helpers, under the names by which PyOpenCL's dependants import them."""
