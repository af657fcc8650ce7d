// The chirp exp(-πi k² / length) for each k below `length`, from the turns of twice that period.
KERNEL void chirp(PARAMETERS)
{
    ARRAYS
    const ulong k = min((ulong)get_global_id(0), plan.length - 1), power = k * k % (2 * plan.length);
    complex_t root;
    FIND_TURN(ulong, power, root.x, root.y)
    if (k == get_global_id(0))
        output[k] = root;
}
