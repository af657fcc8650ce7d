// A merge sort in vectors, for work-items that work alone.
//
// Elements become *slots*: signed integers in the same order. Slots that are equal stand for the same
// bits, so the networks need not be stable. A row is cut into *pieces* that fit a cache. The first
// launch sorts each piece, and each later one merges pairs of sorted runs, a piece at a time.
//
// The host defines POSITIONS (0 or 1), slot_t, its unsigned twin uslot_t, the `vectors` of slots,
// VECTORS, LANE_NUMBERS, XOR_n(v), whose lane i is lane i ^ n of v, and ZIP_n(a, b), which takes
// lanes in turn from half n of each.

// The slots that are sorted in registers.
#define TILE (VECTORS * LANES)
#define TOP_BIT ((uslot_t)1 << (8 * sizeof(slot_t) - 1))
// It pads rows and runs, and so sorts last.
#define PADDING ((slot_t)(TOP_BIT - 1))
#define EACH_VECTOR UNROLL for (uint v = 0; v < VECTORS; v++)
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) < (b) ? (b) : (a))
#define REVERSED(vector) XOR_15(vector)

// The networks are Batcher's bitonic ones (1968). This sorts each bitonic sequence of `vectors` vectors.
HELPER void finish_merge(vector_t *tile, uint vectors)
{
    UNROLL for (uint gap = VECTORS / 2; gap > 1; gap /= 2)
        if (gap < vectors)
            EACH_VECTOR if (!(v & gap)) {
                const vector_t low = tile[v], high = tile[v | gap];
                tile[v] = LESSER(low, high);
                tile[v | gap] = GREATER(low, high);
            }
    // Within two vectors, a perfect shuffle after each step lines up the next (Stone, 1971).
    ROLLED for (uint gap = LANES; gap > 0; gap /= 2)
        EACH_VECTOR if (!(v & 1)) {
            const vector_t low = LESSER(tile[v], tile[v + 1]), high = GREATER(tile[v], tile[v + 1]);
            tile[v] = ZIP_0(low, high);
            tile[v + 1] = ZIP_1(low, high);
        }
}

// Of two lanes, the one whose number has `bit` gets the greater.
#define EXCHANGE(partner, bit) \
    own = (LANE_NUMBERS & bit) != 0 ? GREATER(own, partner(own)) : LESSER(own, partner(own))

// Sorts each `run` lanes. A merge first mirrors its second run, so that every exchange ascends.
HELPER vector_t sorted_lanes(vector_t own, uint run)
{
    if (run > 1)
        EXCHANGE(XOR_1, 1);
    if (run > 2 && LANES > 2)
        EXCHANGE(XOR_3, 2), EXCHANGE(XOR_1, 1);
    if (run > 4 && LANES > 4)
        EXCHANGE(XOR_7, 4), EXCHANGE(XOR_2, 2), EXCHANGE(XOR_1, 1);
    if (run > 8 && LANES > 8)
        EXCHANGE(XOR_15, 8), EXCHANGE(XOR_4, 4), EXCHANGE(XOR_2, 2), EXCHANGE(XOR_1, 1);
    return own;
}

// Sorts each `run` slots of a tile. That is a power of two, or more than a tile.
HELPER void sort_tile(__global slot_t *slots, uint run)
{
    ROLLED for (uint v = 0; v < VECTORS; v++)
        store_vector(sorted_lanes(load_vector(v, slots), run), v, slots);
    ROLLED for (uint vectors = 1; vectors < VECTORS && vectors * LANES < run; vectors *= 2) {
        vector_t tile[VECTORS];
        EACH_VECTOR {
            const vector_t own = load_vector(v, slots);
            const vector_t other = REVERSED(load_vector(v ^ (2 * vectors - 1), slots));
            tile[v] = v & vectors ? GREATER(own, other) : LESSER(own, other);
        }
        finish_merge(tile, vectors);
        EACH_VECTOR store_vector(tile[v], v, slots);
    }
}

// Writes the least `count` slots of two sorted runs, in whole tiles. The runs are `from[a..a_end]`
// and `from[b..b_end]`, and a tile beyond each is read.
HELPER void merge(__global slot_t *to, long count, __global const slot_t *from,
                  long a, long a_end, long b, long b_end)
{
    ROLLED for (long done = 0; done < count; done += TILE) {
        const slot_t a_left = LESSER(a_end - a, TILE), b_left = LESSER(b_end - b, TILE);
        // Where values repeat or are already in order, a whole tile comes before all that the other has.
        const bool is_a_first = (a_left == TILE) & ((b_left == 0) | (from[a + TILE - 1] <= from[b]));
        const bool is_b_first = (b_left == TILE) & ((a_left == 0) | (from[b + TILE - 1] < from[a]));
        if (is_a_first | is_b_first) {
            EACH_VECTOR store_vector(load_vector(v, from + (is_a_first ? a : b)), v, to + done);
            a += is_a_first ? TILE : 0;
            b += is_a_first ? 0 : TILE;
            continue;
        }
        vector_t tile[VECTORS], others[VECTORS], taken = 0;
        EACH_VECTOR {
            tile[v] = load_vector(v, from + a);
            others[v] = load_vector(v, from + b);
        }
        if (a_left + b_left < 2 * TILE)
            EACH_VECTOR {
                const vector_t place = LANE_NUMBERS + (slot_t)(v * LANES);
                tile[v] = place < a_left ? tile[v] : (vector_t)PADDING;
                others[v] = place < b_left ? others[v] : (vector_t)PADDING;
            }
        // Against the mirror image of the other's next tile, the winners are the least of both.
        // Each of this run's counts -1. (Oclgrind miscounts if comparisons are subtracted.)
        EACH_VECTOR {
            const vector_t other = REVERSED(others[VECTORS - 1 - v]);
            taken += tile[v] <= other;
            tile[v] = LESSER(tile[v], other);
        }
        if (LANES > 8) taken += XOR_8(taken);
        if (LANES > 4) taken += XOR_4(taken);
        if (LANES > 2) taken += XOR_2(taken);
        const slot_t from_a = LESSER(-(taken.s0 + taken.s1), a_left);
        a += from_a;
        b += LESSER(TILE - from_a, b_left);
        finish_merge(tile, VECTORS);
        EACH_VECTOR store_vector(tile[v], v, to + done);
    }
}

// How many of the least `count` slots of two neighbouring runs are in the first.
HELPER long share_of_first(__global const slot_t *runs, long a_length, long b_length, long count)
{
    long low = GREATER(count - b_length, 0), high = LESSER(count, a_length);
    while (low < high) {
        const long middle = (low + high) / 2;
        if (runs[middle] <= runs[a_length + count - 1 - middle])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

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

KERNEL void sort_merge(PARAMETERS)
{
    ARRAYS
    const word_t flip = plan.flip;
    const long length = plan.length, pitch = plan.pitch, room = GREATER(pitch, TILE) + TILE;
    const ulong first = get_group_id(0) * plan.pieces_per_item;
    const ulong end = LESSER(first + plan.pieces_per_item, plan.rows * plan.pieces);
    scratch += get_group_id(0) * 2 * room;

    // Several short rows share a tile.
    const long together = GREATER(TILE / pitch, 1);
    ROLLED for (ulong piece = first; piece < end; piece += together) {
        const long row = piece / plan.pieces, start = piece % plan.pieces * pitch;
        const long count = LESSER(length - start, pitch), rows = LESSER(end - piece, together);
        const long padded = (count + TILE - 1) / TILE * TILE;
        __global slot_t *slots = scratch, *spare = scratch + room;
        uint has_ties = 0;

        if (plan.has_runs) {
            const long run = plan.run, pair = start / (2 * run) * (2 * run), done = start - pair;
            const long middle = LESSER(run, length - pair), last = LESSER(2 * run, length - pair);
            __global const slot_t *from = runs + row * plan.pieces * pitch + pair;
            const long a = share_of_first(from, middle, last - middle, done);
            merge(plan.has_merged ? merged + piece * pitch : slots, count, from,
                  a, middle, middle + done - a, last);
        } else {
            for (long i = padded - TILE; i < padded; i++)
                slots[i] = PADDING;
            ROLLED for (long r = 0; r < rows; r++) {
                __global const bits_t *from = input + (row + r) * length;
                __global slot_t *to = slots + r * pitch;
#if POSITIONS
                if (IS_WIDE && plan.has_origins) {
                    __global const long *order = origins + (row + r) * length + start;
                    ROLLED for (long i = 0; i < count; i++)
                        to[i] = slot_of(from[order[i]], flip, 32, start + i);
                    continue;
                }
#endif
                ROLLED for (long i = 0; i < count; i++) {
                    to[i] = slot_of(from[start + i], flip, 0, start + i);
#ifdef MAY_TIE
                    has_ties |= MAY_TIE(from[start + i]);
#endif
                }
            }
            ROLLED for (long i = 0; i < padded; i += TILE)
                sort_tile(slots + i, pitch);
            ROLLED for (long run = TILE; run < padded; run *= 2) {
                ROLLED for (long pair = 0; pair < padded; pair += 2 * run) {
                    const long middle = LESSER(pair + run, padded), last = LESSER(middle + run, padded);
                    merge(spare + pair, last - pair, slots, pair, middle, middle, last);
                }
                __global slot_t *longer = spare;
                spare = slots;
                slots = longer;
            }
            if (plan.has_merged)
                ROLLED for (long i = 0; i < padded / LANES; i++)
                    store_vector(load_vector(i, slots), i, merged + piece * pitch);
        }

        ROLLED for (long r = 0; r < rows && !plan.has_merged; r++) {
            const long row_start = (row + r) * length, to = row_start + start;
            __global const slot_t *from = slots + r * pitch;
#if POSITIONS
            ROLLED for (long i = 0; i < count; i++) {
                long place = (uint)from[i];
                if (IS_WIDE && plan.has_origins)
                    place = origins[row_start + place];
                positions[to + i] = place;
                if (plan.has_output)
                    output[to + i] = element_of(from[i], flip, input + row_start + place);
            }
#else
            ROLLED for (long i = 0; i < count; i++)
                output[to + i] = element_of(from[i], flip);
#ifdef MAY_TIE
            if (has_ties)
                restore_ties(output + to, input + to, length, flip);
#endif
#endif
        }
    }
}
