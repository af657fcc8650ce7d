// Floats that are equal can differ in their bits: the two zeros, and the NaNs. A sort by bits leaves
// each kind together, and this gives them the order that they had.
//
// With TIES_KERNEL defined, there is a kernel in which each work-item does so for one row.

#define MAY_TIE(bits) (((bits) == SIGN_BIT) | (((bits) & (SIGN_BIT - 1)) > INFINITY_BITS))

// How many of the sorted elements come before `key`, or with `and_equal` not after it.
HELPER long place_of(__global const bits_t *sorted, long length, word_t flip, word_t key, bool and_equal)
{
    long low = 0;
    while (low < length) {
        const long middle = (low + length) / 2;
        const word_t found = sort_key(sorted[middle], flip);
        if (found < key || (and_equal && found == key))
            low = middle + 1;
        else
            length = middle;
    }
    return low;
}

HELPER void restore_ties(__global bits_t *sorted, __global const bits_t *given, long length, word_t flip)
{
    ROLLED for (uint is_nan = 0; is_nan < 2; is_nan++) {
        const word_t key = sort_key(is_nan ? INFINITY_BITS + 1 : 0, flip);
        long next = place_of(sorted, length, flip, key, false);
        const long end = place_of(sorted, length, flip, key, true);
        if (sorted[min(next, length - 1)] == sorted[max(end, 1L) - 1])
            continue;
        // Writing before looking avoids a branch that could not be predicted.
        for (long i = 0; i < length && next < end; i++) {
            sorted[next] = given[i];
            next += sort_key(given[i], flip) == key;
        }
    }
}

#ifdef TIES_KERNEL
KERNEL void sort_ties(PARAMETERS)
{
    ARRAYS
    const ulong start = get_group_id(0) * plan.length;
    restore_ties(output + start, input + start, plan.length, plan.flip);
}
#endif
