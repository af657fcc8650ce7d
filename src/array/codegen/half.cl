// A float16 is computed as a float that a half can hold exactly. So a value is the same whether it
// stays in a register or is stored and loaded again.

// The half that is nearest to `x`, or on a tie the even one. Drivers may simplify sums of floats,
// so this rounds the bits, unless the driver is known to convert faster.
float round_to_half(float x)
{
#ifdef CONVERTS_HALVES_IN_REGISTERS
    ushort stored;
    vstore_half_rte(x, 0, (half *)&stored);
    return vload_half(0, (half *)&stored);
#else
    const float magnitude = fabs(x);
    const uint bits = as_uint(magnitude);
    const float normal = as_float((bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffu);
    const float subnormal = rint(magnitude * 0x1p24f) * 0x1p-24f;
    const float rounded = magnitude < 0x1p-14f ? subnormal : magnitude < 65520.0f ? normal : INFINITY;
    return x != x ? x : copysign(rounded, x);
#endif
}

// The half that follows `from` on the way to `to`.
float next_half(float from, float to)
{
    if (from == to || from != from || to != to)
        return from == to ? to : NAN;
    if (from == 0)
        return copysign(0x1p-24f, to);
    const float magnitude = fabs(from);
    const bool grows = (to > from) == (from > 0);
    if (magnitude < 0x1p-13f)
        return copysign(magnitude + (grows ? 0x1p-24f : -0x1p-24f), from);
    const float next = as_float(as_int(magnitude) + (grows ? 0x2000 : -0x2000));
    return copysign(grows ? round_to_half(next) : fmin(next, 65504.0f), from);
}
