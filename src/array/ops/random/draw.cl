// The generator's bits. The host defines THREEFRY (0 or 1), and a plan that has a `Stream`.

// The `nth` four words for a block of elements. The block's number is the key's first word,
// and any higher bits of it go into the counter's last.
HELPER uint4 draw(const plan_t plan, ulong block, uint nth)
{
    const ulong low = plan.counter_low + nth;
    const ulong high = (plan.counter_high ^ (block >> 32 << 32)) + (low < nth);
    const struct r123array4x32 counter = {{low, low >> 32, high, high >> 32}};
#if THREEFRY
    const threefry4x32_key_t key = {{block, plan.key0, plan.key1, plan.key2}};
    const struct r123array4x32 bits = threefry4x32(counter, key);
#else
    const philox4x32_key_t key = {{block, plan.key0}};
    const struct r123array4x32 bits = philox4x32(counter, key);
#endif
    return (uint4) (bits.v[0], bits.v[1], bits.v[2], bits.v[3]);
}
