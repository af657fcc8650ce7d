// The last step of a radix pass: moves each chunk's elements, in order, to where their digit goes.
//
// The host defines BY_WARPS (0 or 1) and, for work-groups, ITEMS. There are no `origins` on
// the first pass, when every element is still where it began.

#define TILE (WIDTH * ITEMS)
#define EACH_ITEM UNROLL for (uint i = 0; i < ITEMS; i++)
#define EACH_DIGIT for (uint digit = id; digit < RADIX; digit += WIDTH)

// Of the elements in `count` tables, those that precede the first with `digit` in the table `own`.
HELPER origin_t preceding(__global const uint *tables, uint count, uint own, uint digit)
{
    origin_t sum = 0;
    _Pragma("unroll 16") for (uint table = 0; table < count; table++)
        sum += tables[table * (RADIX + 1) + digit + (table < own)];
    return sum;
}

#if BY_WARPS

#ifndef COUNTER
#define COUNTER uint
#endif
#define WARPS (WIDTH / WARP)

HELPER uint count_lanes(uint lanes)
{
#if PTX
    return popcount(lanes);
#else
    // Intel's runtime for CPUs has no popcount() for sub-groups this wide.
    lanes -= lanes >> 1 & 0x55555555;
    lanes = (lanes & 0x33333333) + (lanes >> 2 & 0x33333333);
    return ((lanes + (lanes >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
#endif
}

// The lanes whose `digit` has the same `bit` as this one's.
HELPER uint agreeing(uint digit, uint bit)
{
#if PTX
    // A multiplication inverts the votes, since the units for logic are the busiest.
    uint lanes;
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; vote.sync.ballot.b32 %0, !p, -1;"
#ifdef NOT
                 "@p not.b32 %0, %0; }"
#else
                 "@p mad.lo.s32 %0, %0, %2, %2; }"
#endif
                 : "=r"(lanes) : "r"(digit & bit), "r"(-(int)get_num_groups(1)));
    return lanes;
#else
    const uint votes = warp_votes(digit & bit);
    return digit & bit ? votes : ~votes;
#endif
}

HELPER uint and_of_three(uint a, uint b, uint c)
{
#if PTX
    asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(a) : "r"(b), "r"(c));
    return a;
#else
    return a & b & c;
#endif
}

// Counts each lane's digit in the warp's `counters`, and tells how many came before it. The lanes that
// share a digit find one another by voting on its bits (Ashkiani, Davidson, Meyer and Owens, 2016).
HELPER uint rank_in_warp(uint digit, __local COUNTER *counters)
{
    uint peers = ~0u;
    UNROLL for (uint bit = 1; bit < RADIX; bit *= 4)
        peers = and_of_three(peers, agreeing(digit, bit), agreeing(digit, 2 * bit));
    const uint rank = counters[digit] + count_lanes(peers & ((1u << LANE) - 1));
    warp_barrier();
    if (!(peers & ~1u << LANE))
        counters[digit] = rank + 1;
    warp_barrier();
    return rank;
}

// The sum of the values of all earlier work-items.
HELPER uint sum_of_earlier(uint value, __local uint *totals)
{
    const uint warp = get_local_id(0) / WARP;
    uint sum = value;
    UNROLL for (uint gap = 1; gap < WARP; gap *= 2) {
        const uint other = warp_read(sum, (LANE - gap) % WARP);
        sum += LANE >= gap ? other : 0;
    }
    if (LANE == WARP - 1)
        totals[warp] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint other = 0; other < WARPS - 1; other++)
        sum += other < warp ? totals[other] : 0;
    return sum - value;
}

#elif WIDTH > 1

// A tile is sorted by half a digit at a time. Each work-item counts the 16 values in 16-bit
// fields, value v in word v % 8, so that one scan of the words serves two values at once.
#define WORDS 8
// A work-item sums WORDS consecutive words; a gap after every 32 keeps those off one bank.
#define PADDED(word) ((word) + (word) / 32)

// Replaces each half-digit in `places` by its element's place in the tile's stable order.
HELPER void rank(uint *places, __local uint *counters, __local uint *runs, __local uint *teams)
{
    const uint id = get_local_id(0);
    UNROLL for (uint word = 0; word < WORDS; word++)
        counters[PADDED(word * WIDTH + id)] = 0;
    uint earlier[ITEMS];
    UNROLL for (uint i = 0; i < ITEMS; i++) {
        __local uint *counter = counters + PADDED(places[i] % WORDS * WIDTH + id);
        earlier[i] = *counter;
        *counter = earlier[i] + (places[i] < WORDS ? 1 : 0x10000);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    __local uint *mine = counters + PADDED(id * WORDS);
    uint before[WORDS], sum = 0, total;
    UNROLL for (uint word = 0; word < WORDS; word++) {
        before[word] = sum;
        sum += mine[word];
    }
    sum = scan_group(sum, &total, runs, teams);
    sum += total << 16;  // the upper eight values follow all of the lower eight
    UNROLL for (uint word = 0; word < WORDS; word++)
        mine[word] = sum + before[word];
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL for (uint i = 0; i < ITEMS; i++) {
        const uint both = earlier[i] + counters[PADDED(places[i] % WORDS * WIDTH + id)];
        places[i] = places[i] < WORDS ? both & 0xffff : both >> 16;
    }
}

#endif

KERNEL void sort_scatter(PARAMETERS)
{
    ARRAYS
    __local origin_t next[RADIX];  // where in the row the next element with each digit goes
    const uint id = get_local_id(0), shift = plan.shift;
    const word_t flip = plan.flip;
    // Backwards: the end of the input is what counting left in the cache.
    const ulong group = get_num_groups(0) - 1 - get_group_id(0);
    const ulong row = group / plan.chunks;
    const uint chunk = group % plan.chunks, bundle = chunk / (uint)plan.bundle_size;
    const ulong row_start = row * plan.length, first = chunk * plan.chunk_length;
    const uint count = min(plan.chunk_length, plan.length - first);
    input += row_start + first;
    origins += plan.has_origins ? row_start + first : 0;
    MOVE_RESULTS(row_start);
#if defined(OPAQUE) && PTX
    asm("" : "+l"(result));
#if POSITIONS
    asm("" : "+l"(values), "+l"(interim));
#endif
#endif
    // Only an input that another thread changed since it was counted could reach further.
    const origin_t last = plan.length - 1;

    const uint in_bundle = chunk - bundle * plan.bundle_size;
    const uint neighbours = min(plan.bundle_size, plan.chunks - (chunk - in_bundle));
    tables += (group - in_bundle) * (RADIX + 1);
    sums += plan.has_sums ? row * plan.bundles * (RADIX + 1) : 0;
    EACH_DIGIT {
        origin_t start = preceding(tables, neighbours, in_bundle, digit);
        if (plan.has_sums)
            start += preceding(sums, plan.bundles, bundle, digit) - sums[bundle * (RADIX + 1) + digit];
        next[digit] = start;
    }

#define ORIGIN(at) (plan.has_origins ? origins[plan.has_origins ? (at) : 0] : (origin_t)first + (at))

#if WIDTH == 1
    for (uint i = 0; i < count; i++) {
        const word_t bits = input[i];
        const origin_t to = min(next[DIGIT(bits)]++, last);
        PUT_VALUE(to, bits);
        PUT_POSITION(to, ORIGIN(i));
    }

    // A work-group sorts a tile in local memory first, which turns scattered writes into runs. The
    // unused end of the last tile ranks highest, and so stays where it is.
#elif BY_WARPS
    __local union { word_t bits[TILE]; origin_t origins[POSITIONS ? TILE : 1]; } tile;
    __local origin_t tile_starts[RADIX];  // where slot 0 would go, if it had this digit
    __local COUNTER counters[WARPS * RADIX];
    __local uint totals[WARPS];
    // Each warp takes a run of the tile, and then each work-item sums one digit's counters.
    const uint own = id / WARP * WARP * ITEMS + LANE;
    __local COUNTER *own_counters = counters + id / WARP * RADIX;

    ROLLED for (uint done = 0; done < count; done += TILE, input += TILE) {
        const int left = count - done, own_left = left - (int)own, left_to_put = left - (int)id;
        word_t items[ITEMS];
        uint places[ITEMS];
        EACH_ITEM items[i] = (int)(i * WARP) < own_left ? (input + own)[i * WARP] : 0;
        UNROLL for (uint i = 0; i < RADIX; i += WARP)
            own_counters[i + LANE] = 0;
#ifdef BAR
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        warp_barrier();
        EACH_ITEM {
            const uint digit = (int)(i * WARP) < own_left ? DIGIT(items[i]) : RADIX - 1;
            places[i] = rank_in_warp(digit, own_counters) * RADIX + digit;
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
        tile_starts[id] = next[id] - start;
        next[id] += total;
        barrier(CLK_LOCAL_MEM_FENCE);

        EACH_ITEM {
            places[i] = own_counters[places[i] % RADIX] + places[i] / RADIX;
            tile.bits[places[i]] = items[i];
        }
        origin_t from[ITEMS], to[ITEMS];
        if (POSITIONS && plan.has_origins)
            EACH_ITEM from[i] = (int)(i * WARP) < own_left ? (origins + done + own)[i * WARP] : 0;
        else
            EACH_ITEM from[i] = (origin_t)first + done + own + i * WARP;
        barrier(CLK_LOCAL_MEM_FENCE);

        EACH_ITEM {
            items[i] = tile.bits[i * WIDTH + id];
            to[i] = min(tile_starts[DIGIT(items[i])] + i * WIDTH + id, last);
        }
#define PUT_TILE(array, elements) \
    if (left >= TILE) { \
        EACH_ITEM array[to[i]] = elements[i]; \
    } else { \
        EACH_ITEM if ((int)(i * WIDTH) < left_to_put) array[to[i]] = elements[i]; \
    }
#if POSITIONS
        if (plan.has_values) {
            PUT_TILE(values, items)
        }
        // The positions follow through the same memory.
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_ITEM tile.origins[places[i]] = from[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_ITEM from[i] = tile.origins[i * WIDTH + id];
        if (plan.is_interim) {
            PUT_TILE(interim, from)
        } else {
            PUT_TILE(result, from)
        }
#else
        PUT_TILE(result, items)
#endif
    }

#else
    __local word_t tile[TILE];
    __local origin_t sources[POSITIONS ? TILE : 1], tile_starts[RADIX];
    __local uint counters[PADDED(WORDS * WIDTH)], runs[WIDTH], teams[TEAMS];
    __local ushort run_starts[RADIX], run_ends[RADIX];
    EACH_DIGIT run_starts[digit] = run_ends[digit] = 0;

    for (uint done = 0; done < count; done += TILE, input += TILE) {
        const uint left = min(count - done, (uint)TILE);
        word_t items[ITEMS];
        origin_t from[ITEMS];
        uint places[ITEMS];
        EACH_ITEM items[i] = i * WIDTH + id < left ? (input + id)[i * WIDTH] : 0;
        EACH_ITEM {
            tile[i * WIDTH + id] = items[i];
            if (POSITIONS)
                sources[i * WIDTH + id] = ORIGIN(done + min(i * WIDTH + id, left - 1));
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

        // Each digit now has one run in the tile. Find where the runs begin and end.
        EACH_ITEM {
            const uint slot = i * WIDTH + id;
            const uint digit = DIGIT(tile[slot]), previous = DIGIT(tile[max(slot, 1u) - 1]);
            if (slot < left && digit != previous)
                run_starts[digit] = run_ends[previous] = slot;
        }
        if (id == 0)
            run_ends[DIGIT(tile[left - 1])] = left;
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_DIGIT {
            tile_starts[digit] = next[digit] - run_starts[digit];
            next[digit] = tile_starts[digit] + run_ends[digit];
            run_starts[digit] = run_ends[digit] = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        EACH_ITEM {
            const uint slot = i * WIDTH + id;
            const word_t bits = tile[slot];
            const origin_t to = min(tile_starts[DIGIT(bits)] + slot, last);
            if (slot < left) {
                PUT_VALUE(to, bits);
                PUT_POSITION(to, sources[slot]);
            }
        }
    }
#endif
}
