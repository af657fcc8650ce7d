// This follows a program's source, with one CLK_DESCRIBE and one CLK_REPORT for each type in question.
// probe.rs defines CLK_SAMPLE_BYTES and the fillings, and reads the reports.

// The fillings are too long for most types, and give numbers to pointers too.
#pragma clang diagnostic ignored "-Weverything"
#pragma clang diagnostic ignored "-Wint-conversion"

#define CLK_IS(T, U) __builtin_types_compatible_p(T, U)

#if defined(__opencl_c_device_enqueue) || __OPENCL_C_VERSION__ == 200
#define CLK_IS_QUEUE(T) CLK_IS(T, queue_t)
#else
#define CLK_IS_QUEUE(T) 0
#endif

// Numbers from 1 to 4 are for the types of which there can be no sample.
#define CLK_CLASS(T) \
    (CLK_IS(T, void) ? 1 : CLK_IS(T, half) ? 2 : CLK_IS(T, sampler_t) ? 3 : CLK_IS_QUEUE(T) ? 4 : 0)

// Two samples, each with one value in all its scalars, whose bytes show their kinds and widths. C hands
// the values of a flat list to the scalars in turn, however they are nested.
#define CLK_DESCRIBE(n, T, value) \
    typedef __typeof__(__builtin_choose_expr(CLK_CLASS(T) != 0, *(__constant char *) 0, value)) \
        clk_type##n; \
    __constant clk_type##n clk_first##n[1] = {CLK_FIRST_FILLING}; \
    __constant clk_type##n clk_second##n[1] = {CLK_SECOND_FILLING};

// Not every type can be pointed to, and not every type can be a variable's.
#define CLK_DESCRIBE_TARGET(n, T) CLK_DESCRIBE(n, T, *(__constant T *) 0)
#define CLK_DESCRIBE_VALUE(n, T) extern __constant T clk_value##n; CLK_DESCRIBE(n, T, clk_value##n)

// Four words, then the start of each sample. Clang's classes 12 and 13 are structs and unions.
#define CLK_REPORT(n, T) \
    clk_out[0] = CLK_CLASS(T); \
    clk_out[1] = sizeof(clk_type##n); \
    clk_out[2] = CLK_IS(T, uchar) || CLK_IS(T, ushort) || CLK_IS(T, uint) || CLK_IS(T, ulong); \
    clk_out[3] = __builtin_classify_type(clk_first##n[0]) / 2 == 6; \
    clk_out += 4; \
    CLK_COPY(clk_first##n) \
    CLK_COPY(clk_second##n)

#define CLK_COPY(sample) \
    for (uint clk_at = 0; clk_at < sizeof(sample) && clk_at < CLK_SAMPLE_BYTES; ++clk_at) \
        ((__global uchar *) clk_out)[clk_at] = ((__constant uchar *) sample)[clk_at]; \
    clk_out += CLK_SAMPLE_BYTES / 4;
