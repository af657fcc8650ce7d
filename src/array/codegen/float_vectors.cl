// Functions of vectors of floats that are several times as fast as a CPU driver's. Each is within
// three units in the last place.
//
// The host defines floats_t and ints_t, two vectors of one length, and as_floats and as_ints.

// The sine of each of `angles`, which are below 1e6 in size, plus `quarters` quarter turns.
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

// From `grown`, which is exp(2 |x|) - 1, and so loses nothing near zero.
floats_t hyperbolic_tangent(floats_t x)
{
#pragma OPENCL FP_CONTRACT ON
    const floats_t twice = fabs(x) > 10 ? (floats_t)20 : 2 * fabs(x);
    const floats_t shifted = fma(twice, (floats_t)M_LOG2E_F, (floats_t)0x1.8p23f);
    const floats_t doublings = shifted - 0x1.8p23f, power = as_floats(((as_ints(shifted) & 31) + 127) << 23);
    const floats_t r = twice - doublings * 0x1.62ep-1f - doublings * 0x1.0bfbe8p-15f, s = r * r;
    const floats_t rest =
        r + s * (.5f + r * (1.f / 6) + s * (1.f / 24 + r * (1.f / 120) + s * (1.f / 720 + r * (1.f / 5040))));
    const floats_t grown = power * rest + (power - 1);
    return as_floats(as_ints(grown / (grown + 2)) | (as_ints(x) & INT_MIN));
}

// 1 + x is a power of two times 1 + f, whose logarithm is twice the inverse tanh of f / (2 + f).
floats_t logarithm_of_one_plus_floats(floats_t x)
{
#pragma OPENCL FP_CONTRACT ON
    const ints_t doublings = ((as_ints(1 + x) & INT_MAX) - as_int(M_SQRT1_2_F)) >> 23;
    // Four times the inverse of that power, which itself may be too small for a float.
    const floats_t inverse = as_floats((129 - doublings) << 23);
    const floats_t f = .25f * x * inverse + (.25f * inverse - 1), s = f / (2 + f), y = s * s;
    const floats_t series = y * (2.f / 3 + y * (2.f / 5) + y * y * (2.f / 7 + y * (2.f / 9)));
    const floats_t whole = as_floats(doublings + as_int(0x1.8p23f)) - 0x1.8p23f;
    const floats_t result = whole * M_LN2_F + (f - s * (f - series));
    const floats_t beyond = x == -1 ? (floats_t)-INFINITY : (floats_t)NAN;
    return (fabs(x) < 0x1p-25f) | (x == INFINITY) ? x : x > -1 ? result : beyond;
}
