// Numbers as words that atomic operations on integers can merge.
//
// The host defines the elements `value` and `input`; number_t, which holds either in at least 32 bits, and
// bits_t of its size, with as_number(), as_bits() and to_value(); and IS_FLOAT, IS_SIGNED, IS_SUM,
// IS_REVERSED (for differences and minima) and SKIPS_NAN, each 0 or 1.

#define SIGN ((bits_t)1 << (8 * sizeof(bits_t) - 1))
#define ROW_OF(at) (plan.columns == 1 ? (at) : (at) / (uint)plan.columns)
#define ITEM(row, column) (number_t)load_input(items, (row) * plan.row_step + (column) * plan.column_step)

#if IS_SUM

// A sum is a few signed words, each of which counts two to the power of WORD_BITS times as much as the one
// before. A term is cut into PIECES, which go to neighbouring words. The host defines both numbers.

#if IS_FLOAT

#define DIGITS (sizeof(number_t) == 8 ? 53 : 24)
#define UNIT_EXPONENT (sizeof(number_t) == 8 ? -1074 : -149)
#define WORD_MASK ((1 << WORD_BITS) - 1)

// The size of a float is its digits times two to the power of its level, in units of the least one.
HELPER int level_of(number_t number) { return max((int)((as_bits(number) & ~SIGN) >> (DIGITS - 1)) - 1, 0); }
HELPER bits_t digits_of(number_t number)
{
    return (as_bits(number) & ~SIGN) - ((bits_t)level_of(number) << (DIGITS - 1));
}

// The first word's least bit has the level `lowest`.
HELPER uint first_word(number_t number, int lowest) { return (uint)max(level_of(number) - lowest, 0) / WORD_BITS; }

HELPER int piece_of(number_t number, uint word, int lowest)
{
    const int below = lowest + (int)word * WORD_BITS - level_of(number);
    const bits_t digits = digits_of(number);
    const int size = (below >= 0 ? digits >> min(below, DIGITS) : digits << min(-below, WORD_BITS)) & WORD_MASK;
    return as_bits(number) >= SIGN ? -size : size;
}

#else

#define first_word(number, lowest) 0
HELPER int piece_of(number_t number, uint word, int lowest)
{
    return word ? ((ulong)number + 0x80000000) >> 32 : (uint)number;
}

#endif

// Adds `piece` to one of `count` words. The old value tells whether that has wrapped it, so no carry is lost.
#define DEFINE_ADD(name, space)                                                            \
    HELPER void name(volatile space uint *words, uint count, uint word, int piece)         \
    {                                                                                      \
        ROLLED for (; word < count && piece != 0; word++) {                                \
            const long sum = (long)(int)atomic_add(words + word, (uint)piece) + piece;     \
            piece = (sum - (int)sum) >> WORD_BITS;                                         \
        }                                                                                  \
    }
DEFINE_ADD(add_to_table, __global)
DEFINE_ADD(add_to_own, __local)

#else

// The greatest key wins, and zero changes no total.
HELPER bits_t key_of(number_t number)
{
    const bits_t bits = as_bits(number);
    const bits_t key = IS_FLOAT && bits >= SIGN ? ~bits : IS_FLOAT || IS_SIGNED ? bits ^ SIGN : bits;
    return number != number ? (SKIPS_NAN ? 0 : ~(bits_t)0) : IS_REVERSED ? ~key : key;
}

HELPER number_t number_of(bits_t key)
{
    key = IS_REVERSED ? ~key : key;
    return as_number(IS_FLOAT && key < SIGN ? ~key : IS_FLOAT || IS_SIGNED ? key ^ SIGN : key);
}

#endif
