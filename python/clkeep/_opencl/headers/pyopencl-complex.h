// Complex numbers laid out like NumPy's: cfloat_t and, if PYOPENCL_DEFINE_CDOUBLE is defined first,
// cdouble_t. clkeep-complex-functions.h lists their functions.
//
// Defining PYOPENCL_COMPLEX_ENABLE_EXTENDED_ALIGNMENT aligns each type to its size, which lets a
// GPU load a number at once.

// clkeep finds a program's unions by defining that word away. These only give each part two names.
#pragma push_macro("union")
#undef union

#undef CLKEEP_COMPLEX_ALIGNED
#ifdef PYOPENCL_COMPLEX_ENABLE_EXTENDED_ALIGNMENT
#define CLKEEP_COMPLEX_ALIGNED __attribute__((aligned(2 * sizeof(CLK_REAL))))
#else
#define CLKEEP_COMPLEX_ALIGNED
#endif

#ifndef CLKEEP_HAS_CFLOAT
#define CLKEEP_HAS_CFLOAT
#define CLK_REAL float
#define CLK_VECTOR float2
#define CLK_C(name) cfloat_##name
#define CLK_OP(name) clkeep_##name##_complex64
#include <clkeep-complex64.h>
#include <clkeep-complex-functions.h>
#define cfloat_cast(z) cfloat_new((z).real, (z).imag)
#endif

#if defined(PYOPENCL_DEFINE_CDOUBLE) && !defined(CLKEEP_HAS_CDOUBLE)
#define CLKEEP_HAS_CDOUBLE
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define CLK_REAL double
#define CLK_VECTOR double2
#define CLK_C(name) cdouble_##name
#define CLK_OP(name) clkeep_##name##_complex128
#include <clkeep-complex128.h>
#include <clkeep-complex-functions.h>
#define cdouble_cast(z) cdouble_new((z).real, (z).imag)
#endif

#pragma pop_macro("union")
