// A merge sort in vectors, for work-items that work alone.
//
// A row is cut into *pieces* that fit a cache. The first launch sorts each piece, and each later one merges
// pairs of sorted runs, a piece at a time. The host adds sort_slots.cl, sort_networks.cl and sort_survey.cl.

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

        if (has_short_cut(plan, needed, row)) {
            if (plan.has_merged)
                continue;
#if POSITIONS
            for (long i = start; i < start + count; i++)
                positions[row * length + i] = i;
            for (long i = start; i < start + count && plan.has_output; i++)
                output[row * length + i] = input[row * length + i];
            continue;
#else
            spell_out(slots, start, count, values + row * plan.entries, weights + row * plan.entries,
                      plan.entries, flip);
            has_ties = plan.pieces == 1;
#endif
        } else if (plan.has_runs) {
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
