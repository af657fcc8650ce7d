// The last step of a radix pass: moves each chunk's elements, in order, to where their digit goes.
//
// The host defines POSITIONS (0 or 1) and, for work-groups, ITEMS. There are no `origins` on the
// first pass, when every element is still where it began.

#define DIGIT(bits) ((uint)(sort_key(bits, flip) >> shift) % RADIX)

#if WIDTH > 1

#define TILE (WIDTH * ITEMS)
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
    __local long next[RADIX];
    const uint id = get_local_id(0), shift = plan.shift;
    const word_t flip = plan.flip;
    // Backwards: the end of the input is what counting left in the cache.
    const ulong group = get_num_groups(0) - 1 - get_group_id(0);
    const ulong row = group / plan.chunks, chunk = group % plan.chunks;
    const ulong row_start = row * plan.length, first = chunk * plan.chunk_length;
    const uint count = min(plan.chunk_length, plan.length - first);
    input += row_start + first;
    // Only an input that another thread changed since it was counted could reach further.
    const long last = plan.rows * plan.length - 1;
    for (uint digit = id; digit < RADIX; digit += WIDTH)
        next[digit] = row_start + starts[(row * RADIX + digit) * plan.chunks + chunk + row];

#if WIDTH == 1
    for (uint i = 0; i < count; i++) {
        const word_t bits = input[i];
        const long to = min(next[DIGIT(bits)]++, last);
        output[to] = bits;
        if (POSITIONS)
            positions[to] = shift ? origins[row_start + first + i] : first + i;
    }
#else
    // Sorting a tile in local memory first turns scattered writes into runs.
    __local word_t tile[TILE];
    __local ushort sources[POSITIONS ? TILE : 1];
    __local uint counters[PADDED(WORDS * WIDTH)], runs[WIDTH], teams[TEAMS];
    __local ushort run_starts[RADIX], run_ends[RADIX];
    __local long tile_starts[RADIX];  // where slot 0 would go, if it had this digit
    for (uint digit = id; digit < RADIX; digit += WIDTH)
        run_starts[digit] = run_ends[digit] = 0;

    for (uint done = 0; done < count; done += TILE, input += TILE) {
        const uint left = min(count - done, (uint)TILE);
        word_t items[ITEMS];
        uint from[ITEMS], places[ITEMS];
        UNROLL for (uint i = 0; i < ITEMS; i++)
            items[i] = i * WIDTH + id < left ? (input + id)[i * WIDTH] : 0;
        UNROLL for (uint i = 0; i < ITEMS; i++)
            tile[i * WIDTH + id] = items[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        UNROLL for (uint part = 0; part < 8; part += 4) {
            UNROLL for (uint i = 0; i < ITEMS; i++) {
                const uint slot = id * ITEMS + i;
                items[i] = tile[slot];
                from[i] = POSITIONS && part ? sources[slot] : slot;
                // The unused end of the last tile ranks highest, and so stays where it is.
                places[i] = slot < left ? (DIGIT(items[i]) >> part) % 16 : 15;
            }
            rank(places, counters, runs, teams);
            UNROLL for (uint i = 0; i < ITEMS; i++) {
                tile[places[i]] = items[i];
                if (POSITIONS)
                    sources[places[i]] = from[i];
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }

        // Each digit now has one run in the tile. Find where the runs begin and end.
        UNROLL for (uint i = 0; i < ITEMS; i++) {
            const uint slot = i * WIDTH + id;
            items[i] = tile[slot];
            const uint digit = DIGIT(items[i]), previous = DIGIT(tile[max(slot, 1u) - 1]);
            if (slot < left && digit != previous)
                run_starts[digit] = run_ends[previous] = slot;
        }
        if (id == 0)
            run_ends[DIGIT(tile[left - 1])] = left;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint digit = id; digit < RADIX; digit += WIDTH) {
            tile_starts[digit] = next[digit] - run_starts[digit];
            next[digit] = tile_starts[digit] + run_ends[digit];
            run_starts[digit] = run_ends[digit] = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        UNROLL for (uint i = 0; i < ITEMS; i++) {
            const uint slot = i * WIDTH + id;
            if (slot < left) {
                const long to = min(tile_starts[DIGIT(items[i])] + slot, last);
                output[to] = items[i];
                if (POSITIONS) {
                    const ulong source = first + done + sources[slot];
                    positions[to] = shift ? origins[row_start + source] : source;
                }
            }
        }
    }
#endif
}
