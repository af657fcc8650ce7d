// Merges the words of each place into its element of the target.

#if IS_SUM && IS_FLOAT
// The float that is nearest to `number` and the sum in `words`, which it uses up.
HELPER number_t rounded_sum(number_t number, __global uint *words, uint count, int lowest)
{
    // After the carries, each word has just its own bits, and what is left over has the sign.
    long leading = 0;
    for (uint word = 0; word < count; word++) {
        leading += (long)(int)words[word] + piece_of(number, word, lowest);
        words[word] = leading & WORD_MASK;
        leading >>= WORD_BITS;
    }
    for (uint word = count; word-- > 0;) {
        const int room = min((int)clz(leading ^ leading >> 63) - 1, WORD_BITS);
        const ulong moved = (ulong)words[word] << room;
        // Bits that find no room make the last one odd, so that no tie is left where there was none.
        leading = (ulong)leading << room | moved >> WORD_BITS | ((moved & WORD_MASK) != 0);
        lowest += WORD_BITS - room;
    }
    return ldexp((number_t)leading, lowest + UNIT_EXPONENT);
}
#endif

KERNEL void finish_totals(PARAMETERS)
{
    ARRAYS
    const ulong place = get_global_id(0);
    if (place >= plan.length)
        return;
    __global uint *words = table + place * plan.words;
    uint any_bits = 0;
    for (uint word = 0; word < plan.words; word++)
        any_bits |= words[word];
    if (any_bits == 0)
        return;
    const long at = place * plan.target_step;
    const value_t old = load_value(target, at);
#if IS_SUM && IS_FLOAT
    if (isfinite(old))
        store_value(target, at, to_value(rounded_sum(old, words, plan.words, plan.lowest)));
#else
    const ulong high = plan.words > 1 ? (ulong)words[plan.words - 1] << 32 : 0;
#if IS_SUM
    store_value(target, at, (value_t)((ulong)old + high + (int)words[0]));
#else
    store_value(target, at, combine(old, (input_t)number_of((bits_t)(high | words[0]))));
#endif
#endif
}
