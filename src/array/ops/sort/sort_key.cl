// What the sorting kernels share. Elements are moved as bits_t, an unsigned integer of their size,
// and never changed; their order is that of sort_key().
//
// The host defines: bits_t, word_t (bits_t or uint, whichever is wider), and INFINITY_BITS
// for floats.

#define SIGN_BIT ((word_t)1 << (8 * sizeof(bits_t) - 1))

HELPER word_t sort_key(word_t bits, word_t flip)
{
#ifdef INFINITY_BITS
    // The zeros are equal, and so are all NaNs, which follow infinity.
    const word_t magnitude = bits & (SIGN_BIT - 1);
    bits = bits & SIGN_BIT ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
    if (magnitude > INFINITY_BITS)
        bits = ~(word_t)0;
#endif
    return bits ^ flip;
}
