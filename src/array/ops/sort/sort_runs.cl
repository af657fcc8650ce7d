// Merges each WAYS neighbouring sorted runs of a row. Every element finds its own place, by counting
// those that precede it in each of the other runs. That is more work than a merge needs, but it takes
// few launches, and the searches wait for memory together.
//
// The host defines WAYS.

#define EACH_OTHER UNROLL for (uint i = 0; i < WAYS - 1; i++) if (i < others)

// Of the runs that make up `input[0..length]`, looks in the first `others` that are not the `own`, and
// counts the elements that precede `key`. Runs beyond the end are empty.
HELPER uint preceding(uint others, word_t key, word_t flip, __global const bits_t *input, uint length,
                      uint run, uint own)
{
    uint next[WAYS - 1], ends[WAYS - 1], count = 0;
    EACH_OTHER {
        next[i] = min((i + (i >= own)) * run, length);
        ends[i] = min(next[i] + run, length);
        count -= next[i];
    }
    ROLLED for (uint step = 1u << (31 - clz(run)); step > 0; step /= 2)
        EACH_OTHER {
            const uint probe = min(next[i] + step, ends[i]);
            const word_t found = sort_key(input[probe - 1], flip);
            next[i] = (found < key) | ((found == key) & (i < own)) ? probe : next[i];
        }
    EACH_OTHER count += next[i];
    return count;
}

KERNEL void sort_runs(PARAMETERS)
{
    ARRAYS
    const uint run = plan.run, merged = run * WAYS, row_length = plan.length;
    // A run is a whole number of work-groups.
    const uint group = get_group_id(0), groups_per_row = (row_length + WIDTH - 1) / WIDTH;
    const uint block = group % groups_per_row * WIDTH, first = block / merged * merged;
    idx_t starts[OPERANDS];
    LOCATE(starts, 0, plan.walk, 3, group / groups_per_row)
    const uint length = min(row_length - first, merged), own = (block - first) / run;
    const uint at = block - first + get_local_id(0), clamped = min(at, length - 1);
    input += starts[0] + first;
    MOVE_RESULTS(starts[1]);
    const word_t bits = input[clamped], key = sort_key(bits, plan.flip);

#define PRECEDING(others) preceding(others, key, plan.flip, input, length, run, own)
    const uint place = at - own * run
        + (length <= 2 * run ? PRECEDING(1) : length <= 4 * run ? PRECEDING(3) : PRECEDING(WAYS - 1));
    if (at < length) {
        const idx_t to = (idx_t)(first + place) * (idx_t)plan.result_step;
        PUT_VALUE(to, bits);
        PUT_POSITION(to, origins[starts[0] + first + clamped]);
    }
}
