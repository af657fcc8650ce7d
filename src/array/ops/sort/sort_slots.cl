// For a merge sort, elements become *slots*: signed integers in the same order. Slots that are equal
// stand for the same bits, so the networks need not be stable.
//
// The host defines POSITIONS (0 or 1), slot_t and its unsigned twin uslot_t.

#define TOP_BIT ((uslot_t)1 << (8 * sizeof(slot_t) - 1))
// It pads rows and runs, and so sorts last.
#define PADDING ((slot_t)(TOP_BIT - 1))

#if POSITIONS

// A slot has 32 bits of the key, and below them the place in the row, which makes the sort stable.
// Wider keys are sorted twice: by their low half, and then from those `origins` by their high half.
#define IS_WIDE (sizeof(bits_t) == 8)

HELPER slot_t slot_of(word_t bits, word_t flip, uint shift, ulong place)
{
    return ((ulong)(sort_key(bits, flip) >> shift) << 32 | place) ^ TOP_BIT;
}

// The element that a slot stands for. Reading it from its place would miss the cache.
HELPER bits_t element_of(slot_t slot, word_t flip, __global const bits_t *place)
{
    const word_t key = (word_t)((slot ^ TOP_BIT) >> 32) ^ flip;
#ifdef INFINITY_BITS
    if (IS_WIDE || key == SIGN_BIT || key == ~(word_t)0)
        return *place;
    return key > SIGN_BIT ? key - SIGN_BIT : 2 * SIGN_BIT - key;
#else
    return IS_WIDE ? *place : key;
#endif
}

#elif defined(INFINITY_BITS)

// Unlike sort_key(), this loses no bits: -0 comes before 0, and the negative NaNs wrap round to
// follow the others. restore_ties() then puts those back in their first order.
#define NEGATIVE_NANS (SIGN_BIT - 1 - INFINITY_BITS)

HELPER slot_t slot_of(word_t bits, word_t flip, uint shift, ulong place)
{
    return (bits_t)((bits & SIGN_BIT ? ~bits : bits | SIGN_BIT) - NEGATIVE_NANS) ^ flip ^ TOP_BIT;
}

HELPER bits_t element_of(slot_t slot, word_t flip)
{
    const word_t key = (slot ^ TOP_BIT ^ flip) + NEGATIVE_NANS;
    return key & SIGN_BIT ? key ^ SIGN_BIT : ~key;
}

#else

#define slot_of(bits, flip, shift, place) ((bits) ^ (flip) ^ TOP_BIT)
#define element_of(slot, flip) ((slot) ^ TOP_BIT ^ (flip))

#endif
