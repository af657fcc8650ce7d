// The sine of each of `angles`, which are below 1e6 in size, plus `quarters` quarter turns. It is within
// two units in the last place, and several times as fast as a CPU driver's, which is ready for any size.
//
// The host defines floats_t and ints_t, two vectors of one length, and as_ints.

floats_t sine_of_moderate(floats_t angles, int quarters)
{
#pragma OPENCL FP_CONTRACT ON
    // Adding this rounds to a whole number, which is then in the low bits.
    const floats_t shifted = fma(angles, (floats_t)M_2_PI_F, (floats_t)0x1.8p23f);
    const floats_t nearest = shifted - 0x1.8p23f;
    // Cody and Waite's reduction, with pi / 2 in three parts.
    floats_t x = fma(nearest, (floats_t)-0x1.921fb6p0f, angles);
    x = fma(nearest, (floats_t)0x1.777a5cp-25f, x);
    x = fma(nearest, (floats_t)0x1.ee59dap-50f, x);
    // Taylor's series, in two halves that do not wait for each other.
    const floats_t y = x * x, z = y * y;
    const floats_t sine = x + x * y * (-1.f / 6 + y * (1.f / 120) + z * (-1.f / 5040 + y * (1.f / 362880)));
    const floats_t cosine =
        1 + y * (-.5f + y * (1.f / 24) + z * (-1.f / 720 + y * (1.f / 40320) - z * (1.f / 3628800)));
    const ints_t quadrant = as_ints(shifted) + quarters;
    const floats_t result = (quadrant & 1) != 0 ? cosine : angles == 0 ? angles : sine;
    return (quadrant & 2) != 0 ? -result : result;
}
