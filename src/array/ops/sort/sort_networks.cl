// Sorting and merging slots in vectors.
//
// The host defines the `vectors` of slots, VECTORS, XOR_n(v), whose lane i is lane i ^ n of v,
// and ZIP_n(a, b), which takes lanes in turn from half n of each.

// The slots that are sorted in registers.
#define TILE (VECTORS * LANES)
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
