// A merge sort in local memory. A row is cut into *pieces* that fit a tile, and a work-group sorts
// one piece of a long row, or several short rows.
//
// Each work-item sorts ITEMS neighbours in its registers. The *team* of a piece then merges pairs of
// runs, each member making ITEMS of the result, which it finds by a search along the merge path
// (Odeh, Green, Mwassi, Shmueli and Birk, 2012). The host defines ITEMS, which is odd to spread over
// the banks.

#define TILE (WIDTH * ITEMS)
#define EACH_ITEM UNROLL for (uint i = 0; i < ITEMS; i++)

// Odd-even transposition: exchanging only neighbours keeps equal keys in order.
HELPER void sort_items(word_t *items, uint *from)
{
    UNROLL for (uint round = 0; round < ITEMS; round++)
        UNROLL for (uint i = round % 2; i + 1 < ITEMS; i += 2) {
            const word_t a = items[i], b = items[i + 1];
            const uint from_a = from[i], from_b = from[i + 1];
            items[i] = a > b ? b : a;
            items[i + 1] = a > b ? a : b;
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
    __local word_t keys[TILE + ITEMS + 1];
    __local ushort origins[TILE + ITEMS + 1];
    const uint id = get_local_id(0), pieces = plan.pieces, together = plan.rows_per_group;
    const ulong first_row = (ulong)((uint)get_group_id(0) / pieces) * together;
    const ulong first_column = (ulong)((uint)get_group_id(0) % pieces) * TILE;
    const uint length = min(plan.length - first_column, (ulong)TILE);
    const uint count = min(plan.rows - first_row, (ulong)together) * length;
    const ulong first = first_row * plan.length + first_column;
    input += first;

    word_t items[ITEMS];
    uint from[ITEMS];
    EACH_ITEM items[i] = input[min(i * WIDTH + id, count - 1)];
    EACH_ITEM keys[i * WIDTH + id] = sort_key(items[i], plan.flip);
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint team = (length + ITEMS - 1) / ITEMS, member = id % team;
    const uint start = min(id / team * length, count), end = min(start + length, count);
    const uint own = min(start + member * ITEMS, end);
    EACH_ITEM {
        items[i] = own + i < end ? keys[own + i] : ~(word_t)0;
        from[i] = member * ITEMS + i;
    }
    sort_items(items, from);
    // A run is the items of `members` work-items.
    ROLLED for (uint members = 1;; members *= 2) {
        EACH_ITEM if (own + i < end) {
            keys[own + i] = items[i];
            origins[own + i] = from[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (members >= team)
            break;
        if (own < end) {
            const uint pair = start + (member & -(2 * members)) * ITEMS, run = members * ITEMS;
            merge_items(items, from, keys, pair, min(pair + run, end), min(pair + 2 * run, end), own);
            EACH_ITEM from[i] = origins[from[i]];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const uint column_step = WIDTH % length;
    uint column = id % length;
    EACH_ITEM {
        const uint slot = min(i * WIDTH + id, count - 1);
        from[i] = origins[slot];
        items[i] = input[i * WIDTH + id < count ? slot - column + from[i] : 0];
        column += column_step;
        column -= column >= length ? length : 0;
    }
    EACH_ITEM if (i * WIDTH + id < count) {
        (output + first)[i * WIDTH + id] = items[i];
        if (plan.has_positions)
            (positions + first)[i * WIDTH + id] = first_column + from[i];
    }
}
