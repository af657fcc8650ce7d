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

// Its own convert one half at a time, and the compiler's become vectors. Clearing a bit that is zero
// anyway keeps the compiler from comparing the halves themselves, which it would do one at a time.
#if defined(__F16C__) && __has_builtin(__builtin_load_halff)
#undef vload_half
#undef vstore_half_rte
#define vload_half(index, pointer) as_float(as_uint(__builtin_load_halff((pointer) + (index))) & ~1u)
#define vstore_half_rte(value, index, pointer) __builtin_store_halff(value, (pointer) + (index))
#define CONVERTS_HALVES_IN_REGISTERS
#endif

#if defined(cl_khr_fp64) && (defined(__x86_64__) || defined(__aarch64__))
// Processors divide integers slowly, and in no vectors. These multiply by a reciprocal, which a loop that
// keeps its divisor finds once, provided that no branch comes before it. Dividing by zero gives zero.
#define floored_quotient(a, b) \
    ((sizeof(a) <= 4 ? quotient_of_words(a, b | (b == 0)) : quotient_of_longs(a, b | (b == 0))) & -(long)(b != 0))

// Adding a half keeps the quotient much farther from a whole number than any rounding could move it.
#define quotient_of_words(a, b) (long)floor(((double)(a) + ((b) < 0 ? -0.5 : 0.5)) * (1.0 / (b)))
#define quotient_of_longs(a, b) quotient_by_signs(abs(a), abs(b), ((a) < 0) != ((b) < 0))

static inline __attribute__((always_inline))
ulong quotient_by_signs(ulong dividend, ulong divisor, bool is_negative)
{
    dividend += is_negative ? divisor - 1 : 0;
    // The product falls short by one at most.
    const ulong low = mul_hi(dividend, ULONG_MAX / divisor);
    const ulong quotient = low + (dividend - low * divisor >= divisor);
    return is_negative ? 0 - quotient : quotient;
}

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

#ifdef __AVX512F__
// A comparison's bytes come from a masked load of a constant. While all are false, nothing brings that page
// into memory, and each load of it takes a hundred times as long. So a work-item first reads a neighbour.
static __constant uchar among_the_constants = 1;
#define TOUCH_CONSTANTS (get_local_size(0) == 1 ? *(volatile __constant uchar *)&among_the_constants : 0)
#define get_global_id(axis) (TOUCH_CONSTANTS, get_global_id(axis))
#define get_group_id(axis) (TOUCH_CONSTANTS, get_group_id(axis))
#endif
