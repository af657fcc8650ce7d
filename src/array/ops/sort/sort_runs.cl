// Merges each WAYS neighbouring sorted runs of a row. Every element finds its own place, by counting
// those that precede it in each of the other runs. That is more work than a merge needs, but it takes
// few launches, and the searches wait for memory together.
//
// The host defines WAYS.

#define EACH_OTHER UNROLL for (uint i = 0; i < WAYS - 1; i++)

KERNEL void sort_runs(PARAMETERS)
{
    ARRAYS
    const uint length = plan.length, run = plan.run, groups_per_row = (length + WIDTH - 1) / WIDTH;
    const ulong row_start = (uint)get_group_id(0) / groups_per_row * plan.length;
    const uint block = (uint)get_group_id(0) % groups_per_row * WIDTH;
    const uint column = min(block + (uint)get_local_id(0), length - 1);
    // A run is a whole number of work-groups.
    const uint own = block / run % WAYS, first = (block / run - own) * run;
    const uint others = min((length - first - 1) / run, WAYS - 1u);
    const word_t flip = plan.flip;
    input += row_start;
    const word_t bits = input[column], key = sort_key(bits, flip);

    uint next[WAYS - 1], ends[WAYS - 1];
    EACH_OTHER {
        next[i] = min(first + (i + (i >= own)) * run, length);
        ends[i] = min(next[i] + run, length);
    }
    uint place = column - own * run;
    EACH_OTHER place -= next[i];
    ROLLED for (uint step = 1u << (31 - clz(run)); step > 0; step /= 2) {
        word_t probes[WAYS - 1];
        EACH_OTHER probes[i] = i < others ? input[min(next[i] + step, ends[i]) - 1] : 0;
        EACH_OTHER if (i < others) {
            const word_t found = sort_key(probes[i], flip);
            if (i < own ? found <= key : found < key)
                next[i] = min(next[i] + step, ends[i]);
        }
    }
    EACH_OTHER place += next[i];
    if (block + get_local_id(0) < length) {
        output[row_start + place] = bits;
        if (plan.has_positions)
            positions[row_start + place] = origins[row_start + column];
    }
}
