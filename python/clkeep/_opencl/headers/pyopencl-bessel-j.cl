// Kernels written for PyOpenCL include the Bessel and Hankel functions under this name.
#include <clkeep-bessel.h>
