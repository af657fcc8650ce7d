// Faster forms of some of PoCL's functions, for processors.

// Its own take several steps, where the processor has an instruction.
#if defined(__SSE4_1__) && __has_builtin(__builtin_elementwise_roundeven)
#undef floor
#undef ceil
#undef trunc
#undef rint
#define floor(x) __builtin_elementwise_floor(x)
#define ceil(x) __builtin_elementwise_ceil(x)
#define trunc(x) __builtin_elementwise_trunc(x)
#define rint(x) __builtin_elementwise_roundeven(x)
#endif

#if defined(cl_khr_fp64) && (defined(__x86_64__) || defined(__aarch64__))
// Processors divide doubles in vectors, but not integers. For those of 32 bits the floor is the same.
#define floored_quotient(a, b) floor((double)(a) / (double)(b))

// Its own becomes no vector. An infinity beside a NaN gives NaN here.
#undef hypot
#define hypot(x, y) hypot_without_branches(x, y)

static inline __attribute__((overloadable)) float hypot_without_branches(float x, float y)
{
    return sqrt((double)x * x + (double)y * y);
}

static inline __attribute__((overloadable)) double hypot_without_branches(double x, double y)
{
    const double size = fabs(x) + fabs(y);
    const double scale = size > 0x1p500 ? 0x1p-600 : size < 0x1p-400 ? 0x1p600 : 1;
    const double back = size > 0x1p500 ? 0x1p600 : size < 0x1p-400 ? 0x1p-600 : 1;
    return sqrt(x * scale * (x * scale) + y * scale * (y * scale)) * back;
}
#endif
