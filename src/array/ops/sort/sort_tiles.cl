// A merge sort in local memory. A row is cut into *pieces* that fit a tile, and a work-group sorts
// one piece of a long row, or several short rows.
//
// Each work-item sorts ITEMS neighbours in its registers. The *team* of a piece then merges pairs of
// runs, each member making ITEMS of the result, which it finds by a search along the merge path
// (Odeh, Green, Mwassi, Shmueli and Birk, 2012). The host defines KEY_SIZE in bytes, and ITEMS, which
// is odd to spread over the banks.

#define TILE (WIDTH * ITEMS)
#define EACH_ITEM UNROLL for (uint i = 0; i < ITEMS; i++)

// An element's *origin* is its place in its piece. Where that matters and there is room, it is in
// these bits of the *word* that is sorted. Otherwise positions need it moved alongside.
#define ORIGIN_BITS ((word_t)0x7fff)
#define MOVES_ORIGINS (POSITIONS && KEY_SIZE > 2)

#if POSITIONS && !MOVES_ORIGINS

#define word_of(bits, flip, origin) (sort_key(bits, flip) << 16 | (origin))
#define key_of(word, flip) (((word) >> 16 ^ (flip)) & 0xffff)

#elif !POSITIONS && defined(INFINITY_BITS)

// Only zeros and NaNs need their origins. There is room among the NaNs, and the positive numbers
// move up to make some for the zeros.
HELPER word_t word_of(word_t bits, word_t flip, uint origin)
{
    const word_t key = sort_key(bits, 0);
    if (key == SIGN_BIT || key == ~(word_t)0)
        return ((key ^ flip) & ~ORIGIN_BITS) | origin;
    return (key > SIGN_BIT ? key + ORIGIN_BITS : key) ^ flip;
}

HELPER word_t key_of(word_t word, word_t flip)
{
    word ^= flip;
    return word >= ~ORIGIN_BITS ? ~(word_t)0 : word > SIGN_BIT ? max(word - ORIGIN_BITS, SIGN_BIT) : word;
}

#else

#define word_of(bits, flip, origin) sort_key(bits, flip)
#define key_of(word, flip) ((word) ^ (flip))

#endif

// The element that has this ascending key. Its bits are at `place` too, unless another thread wrote.
HELPER word_t element_of(word_t key, __global const bits_t *place)
{
#ifdef INFINITY_BITS
    const word_t bits = (bits_t)(key >= SIGN_BIT ? key - SIGN_BIT : 2 * SIGN_BIT - key);
    if (bits == 0 || bits == SIGN_BIT - 1) {
        const word_t given = *place;
        return sort_key(given, 0) == sort_key(bits, 0) ? given : bits;
    }
    return bits;
#else
    return key;
#endif
}

// Odd-even transposition of the first `count` items, before the greatest words. Exchanging only
// neighbours keeps equal words in order.
HELPER void sort_items(word_t *items, uint *from, uint count)
{
    UNROLL for (uint round = 0; round < ITEMS; round++)
        if (round < count)
            UNROLL for (uint i = round % 2; i + 1 < ITEMS; i += 2) {
                const word_t a = items[i], b = items[i + 1];
                const uint from_a = from[i], from_b = from[i + 1];
                items[i] = min(a, b);
                items[i + 1] = max(a, b);
                from[i] = a > b ? from_b : from_a;
                from[i + 1] = a > b ? from_a : from_b;
            }
}

// What a merge of `keys[start..middle]` and `keys[middle..end]` puts in the slots from `own` on, and
// the slots that they come from. Items for slots from `end` on mean nothing.
HELPER void merge_items(word_t *items, uint *slots, __local const word_t *keys,
                        uint start, uint middle, uint end, uint own)
{
    const uint diagonal = own + middle;
    uint a = max(start + end, diagonal) - end, high = min(own, middle);
    while (a < high) {
        const uint probe = (a + high) / 2;
        const bool is_taken = keys[probe] <= keys[diagonal - 1 - probe];
        a = is_taken ? probe + 1 : a;
        high = is_taken ? high : probe;
    }
    uint b = diagonal - a;
    word_t key_a = keys[a], key_b = keys[b];
    EACH_ITEM {
        const bool takes_a = (b >= end) | ((a < middle) & (key_a <= key_b));
        items[i] = takes_a ? key_a : key_b;
        slots[i] = takes_a ? a : b;
        const word_t next = keys[slots[i] + 1];
        a += takes_a;
        b += !takes_a;
        key_a = takes_a ? next : key_a;
        key_b = takes_a ? key_b : next;
    }
}

KERNEL void sort_tiles(PARAMETERS)
{
    ARRAYS
    // A merge looks a little beyond its runs.
    __local word_t words[TILE + ITEMS + 1];
    __local ushort origins[POSITIONS ? TILE + ITEMS + 1 : 1];
    const uint id = get_local_id(0), pieces = plan.pieces, together = plan.rows_per_group;
    const uidx_t first_row = (uidx_t)((uint)get_group_id(0) / pieces) * together;
    const uint first_column = (uint)get_group_id(0) % pieces * TILE;
    const uint length = min((uint)plan.length - first_column, (uint)TILE);
    const uint rows = min(plan.rows - first_row, (ulong)together), count = rows * length;
    const uint team = (length + ITEMS - 1) / ITEMS, member = id % team, column = member * ITEMS;
    const uint start = min(id / team * length, count), end = min(start + length, count);
    const uint own = min(start + column, end), own_count = end - own;
    const idx_t input_step = plan.input_step, result_step = plan.result_step;
    idx_t starts[OPERANDS];
    LOCATE(starts, 0, plan.walk, 3, first_row + min(id / team, rows - 1))
    input += starts[0] + (idx_t)first_column * input_step;

    word_t items[ITEMS];
    uint from[ITEMS];
    EACH_ITEM items[i] = input[(idx_t)min(column + i, length - 1) * input_step];
    EACH_ITEM {
        items[i] = i < own_count ? word_of(items[i], (word_t)plan.flip, column + i) : ~(word_t)0;
        from[i] = column + i;
    }
    sort_items(items, from, length);
    // A run is the items of `members` work-items.
    ROLLED for (uint members = 1; members < team; members *= 2) {
        EACH_ITEM if (i < own_count) {
            words[own + i] = items[i];
            if (MOVES_ORIGINS)
                origins[own + i] = from[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own_count > 0) {
            const uint pair = start + (member & -(2 * members)) * ITEMS, run = members * ITEMS;
            merge_items(items, from, words, pair, min(pair + run, end), min(pair + 2 * run, end), own);
            if (MOVES_ORIGINS)
                EACH_ITEM from[i] = origins[from[i]];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    EACH_ITEM {
        from[i] = min(MOVES_ORIGINS ? from[i] : (uint)(items[i] & ORIGIN_BITS), length - 1);
        items[i] = element_of(key_of(items[i], (word_t)plan.flip), input + (idx_t)from[i] * input_step);
    }

    // Dense results pass through local memory, so that neighbouring work-items write neighbours.
    EACH_ITEM if (plan.is_dense && i < own_count) {
        words[own + i] = items[i];
        if (POSITIONS)
            origins[own + i] = from[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const idx_t dense_start = first_row * (idx_t)plan.length + first_column + id;
    MOVE_RESULTS(plan.is_dense ? dense_start : starts[1] + (idx_t)column * result_step);
    if (plan.is_dense) {
        EACH_ITEM if (i * WIDTH + id < count) {
            PUT_VALUE(i * WIDTH, words[i * WIDTH + id]);
            PUT_POSITION(i * WIDTH, first_column + origins[i * WIDTH + id]);
        }
    } else {
        EACH_ITEM if (i < own_count) {
            PUT_VALUE((idx_t)i * result_step, items[i]);
            PUT_POSITION((idx_t)i * result_step, from[i]);
        }
    }
}
