// The power of vectors of floats, for CPUs. Through doubles it is several times as fast as a driver's, and
// its error is about half a unit of the last place. The host defines floats_t and ints_t, and WIDE(name):
// the name with their length.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

floats_t power_of_floats(floats_t base, floats_t exponent)
{
#pragma OPENCL FP_CONTRACT ON
    // The base is 2^twos * near_one, and log(near_one) = 2 atanh(s).
    const ints_t twos = ((as_ints(base) & INT_MAX) - as_int(M_SQRT1_2_F)) >> 23;
    const WIDE(double) near_one = WIDE(convert_double)(as_floats((as_ints(base) & INT_MAX) - twos * (1 << 23)));
    const WIDE(double) s = (near_one - 1) / (near_one + 1);
    WIDE(double) series = 0;
    _Pragma("unroll") for (int odd = 13; odd > 0; odd -= 2)
        series = series * (s * s) + 2 * M_LOG2E / odd;
    const WIDE(double) product = WIDE(convert_double)(exponent) * (WIDE(convert_double)(twos) + s * series);
    // Beyond these the result is zero or infinite. Adding the large number rounds to a whole one.
    const WIDE(double) doublings = product < -200 ? -200 : product > 200 ? 200 : product;
    const WIDE(double) rounded = doublings + 0x1.8p52, rest = (doublings - (rounded - 0x1.8p52)) * M_LN2;
    double factorial = 362880;
    series = 0;
    _Pragma("unroll") for (int power = 9; power > 0; factorial /= power--)
        series = series * rest + 1 / factorial;
    const WIDE(long) bits = WIDE(as_long)(series * rest + 1) + (WIDE(as_long)(rounded) << 52);

    const floats_t shifted = exponent + 0x1.8p23f;
    const ints_t is_whole = (shifted - 0x1.8p23f == exponent) & (fabs(exponent) < 0x1p22f);
    const ints_t sign = as_ints(base) & is_whole & as_ints(shifted) << 31;
    const ints_t is_zero = (base == 0) & (exponent > 0) & (exponent < 0x1p22f);
    const ints_t is_ordinary = (fabs(base) >= FLT_MIN) & (fabs(base) <= FLT_MAX) & (fabs(exponent) <= FLT_MAX)
                             & ((base > 0) | is_whole);
    const floats_t result = as_floats((as_ints(WIDE(convert_float)(WIDE(as_double)(bits))) & ~is_zero) | sign);
    return all(is_ordinary | is_zero) ? result : is_ordinary | is_zero ? result : pow(base, exponent);
}
#else
#define power_of_floats pow
#endif
