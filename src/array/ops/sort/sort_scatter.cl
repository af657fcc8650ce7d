// The last step of a radix pass: each work-group moves one tile's elements, in order, to where their
// digit goes. There are no `origins` on the first pass, when every element is still where it began.
//
// The host adds sort_starts.cl. For work-groups it defines ITEMS and BY_WARPS, and adds the ranking.

#define TILE (WIDTH * ITEMS)
#define EACH_ITEM UNROLL for (uint i = 0; i < ITEMS; i++)
#define EACH_DIGIT for (uint digit = id; digit < RADIX; digit += WIDTH)
#define PUTS_HALVES (POSITIONS && sizeof(bits_t) == 8 && plan.has_high_halves)

// Loads `own[i * step]` as the item i, for as long as that is among the first `count`.
#define LOAD(items, own, step, count) \
    if (left == TILE) { \
        EACH_ITEM items[i] = (own)[i * step]; \
    } else { \
        EACH_ITEM items[i] = (int)(i * step) < (count) ? (own)[i * step] : 0; \
    }

KERNEL void sort_scatter(PARAMETERS)
{
    ARRAYS
    // Where in the row the first element with each digit goes. A work-group takes off its slot.
    __local origin_t targets[RADIX];
    const uint id = get_local_id(0), shift = plan.shift, tiles = plan.tiles;
    const word_t flip = plan.flip;
    // Backwards: the end of the input is what counting left in the cache.
    const uint group = get_num_groups(0) - 1 - get_group_id(0), number = group % tiles;
    const ulong row = group / tiles, first = number * plan.tile_length;
    const uint left = min(plan.tile_length, plan.length - first);
    input += row * plan.length + first;
    origins += plan.has_origins ? row * plan.length + first : 0;
    MOVE_RESULTS(row * plan.length);
    high_halves += PUTS_HALVES ? row * plan.length : 0;
    // Only an input that another thread changed since it was counted could reach further.
    const origin_t last = plan.length - 1;

#define TARGET(digit) (plan.has_starts \
    ? starts[(row * plan.chunks + number / (uint)plan.tiles_per_chunk) * RADIX + digit] \
        + earlier[(ulong)group * RADIX + digit] \
    : chunk_start(plan, tables, sums, row, number, digit))
#define ORIGIN(at) (plan.has_origins ? origins[plan.has_origins ? (at) : 0] : (origin_t)first + (at))

#if WIDTH == 1
    EACH_DIGIT targets[digit] = chunk_start(plan, tables, sums, row, number, digit);
    for (uint i = 0; i < left; i++) {
        const word_t bits = input[i];
        const origin_t to = min(targets[DIGIT(bits)]++, last);
        PUT_VALUE(to, bits);
        PUT_POSITION(to, ORIGIN(i));
    }
#else
    // Sorting the tile in local memory first turns scattered writes into runs. The unused end of a
    // row's last tile ranks highest, and so stays where it is.
#if BY_WARPS
    // The counters are done with before the tile is filled.
    __local union { word_t tile[TILE]; uint counters[WARPS * RADIX]; } both;
    __local word_t *tile = both.tile;
#else
    __local word_t tile[TILE];
#endif
    __local origin_t sources[POSITIONS ? TILE : 1];
    word_t items[ITEMS];
    origin_t from[ITEMS];
    uint places[ITEMS];

#if BY_WARPS
    // Each warp takes a run of the tile, and then each work-item sums one digit's counters.
    __local uint totals[WARPS];
    __local uint *counters = both.counters, *own_counters = counters + id / WARP * RADIX;
    const uint own = id / WARP * WARP * ITEMS + LANE;
    const int own_left = left - own;
    LOAD(items, input + own, WARP, own_left)
    const origin_t target = TARGET(id);
    UNROLL for (uint i = 0; i < RADIX; i += WARP)
        own_counters[i + LANE] = 0;
    warp_barrier();
    EACH_ITEM {
        const uint digit = DIGIT(items[i]) | ((int)(i * WARP) < own_left ? 0 : RADIX - 1);
        places[i] = rank_in_warp(digit, own_counters) * RADIX + digit;
#if PTX
        asm volatile("" : "+r"(places[i]));  // keeps the two in one register
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint before[WARPS], total = 0;
    UNROLL for (uint warp = 0; warp < WARPS; warp++) {
        before[warp] = total;
        total += counters[warp * RADIX + id];
    }
    const uint start = sum_of_earlier(total, totals);
    UNROLL for (uint warp = 0; warp < WARPS; warp++)
        counters[warp * RADIX + id] = start + before[warp];
    targets[id] = target - start;
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_ITEM places[i] = own_counters[places[i] % RADIX] + places[i] / RADIX;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM tile[places[i]] = items[i];
    // Fetched any sooner, these would take registers beside the items.
    if (POSITIONS && plan.has_origins) {
        LOAD(from, origins + own, WARP, own_left)
    } else {
        EACH_ITEM from[i] = (origin_t)first + own + i * WARP;
    }
    if (POSITIONS)
        EACH_ITEM sources[places[i]] = from[i];
#else
    __local uint counters[PADDED(WORDS * WIDTH)], runs[WIDTH], teams[TEAMS];
    LOAD(items, input + id, WIDTH, (int)(left - id))
    EACH_DIGIT targets[digit] = TARGET(digit);
    EACH_ITEM {
        tile[i * WIDTH + id] = items[i];
        if (POSITIONS)
            sources[i * WIDTH + id] = ORIGIN(min(i * WIDTH + id, left - 1));
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL for (uint part = 0; part < 8; part += 4) {
        EACH_ITEM {
            const uint slot = id * ITEMS + i;
            items[i] = tile[slot];
            from[i] = POSITIONS ? sources[slot] : 0;
            places[i] = slot < left ? (DIGIT(items[i]) >> part) % 16 : 15;
        }
        rank(places, counters, runs, teams);
        EACH_ITEM {
            tile[places[i]] = items[i];
            if (POSITIONS)
                sources[places[i]] = from[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    // Each digit now has one run in the tile. Find where the runs begin.
    EACH_ITEM {
        const uint slot = i * WIDTH + id, digit = DIGIT(tile[slot]);
        if (slot < left && digit != DIGIT(tile[max(slot, 1u) - 1]))
            targets[digit] -= slot;
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

#define PLACE(slot) min(targets[DIGIT(tile[slot])] + (slot), last)
    if (left < TILE) {
        ROLLED for (uint slot = id; slot < left; slot += WIDTH) {
            if (PUTS_HALVES)
                high_halves[PLACE(slot)] = (ulong)tile[slot] >> 32;
            else
                PUT_VALUE(PLACE(slot), tile[slot]);
            PUT_POSITION(PLACE(slot), sources[slot]);
        }
        return;
    }
    origin_t to[ITEMS];
    EACH_ITEM to[i] = PLACE(i * WIDTH + id);
#if POSITIONS
    if (PUTS_HALVES)
        EACH_ITEM high_halves[to[i]] = (ulong)tile[i * WIDTH + id] >> 32;
    if (plan.has_values)
        EACH_ITEM values[to[i]] = tile[i * WIDTH + id];
    if (plan.is_interim)
        EACH_ITEM interim[to[i]] = sources[i * WIDTH + id];
    else
        EACH_ITEM result[to[i]] = sources[i * WIDTH + id];
#else
    EACH_ITEM result[to[i]] = tile[i * WIDTH + id];
#endif
#endif
}
