// The chirp exp(-πi k² / length) for each k below `length`, from the turns of twice that period.
KERNEL void chirp(PARAMETERS)
{
    ARRAYS
    const ulong k = min((ulong)get_global_id(0), plan.length - 1), power = k * k % (2 * plan.length);
    const ulong fines = 1ul << plan.fine_bits;
    const complex_t coarse = turns[fines + (power >> plan.fine_bits)], fine = turns[power & (fines - 1)];
    if (k == get_global_id(0))
        output[k] = coarse + (coarse.xx * fine + coarse.yy * (complex_t)(-fine.y, fine.x));
}
