// Ranking a tile's digits without warps.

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
