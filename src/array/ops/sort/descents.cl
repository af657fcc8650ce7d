// Each work-item tells whether an element of its chunk of a row should come before the one that it follows.

// The elements between two looks at the answer.
#define BLOCK 256

KERNEL void descents(PARAMETERS)
{
    ARRAYS
    const ulong chunk = get_group_id(0), first = chunk % plan.chunks * plan.chunk_length;
    const long end = min(first + plan.chunk_length, plan.length - 1);
    const word_t flip = plan.flip;
    input += chunk / plan.chunks * plan.length;
    uint descends = 0;
    for (long start = first; start < end && !descends; start += BLOCK)
        for (long i = start; i < min(start + BLOCK, end); i++)
            descends |= sort_key(input[i + 1], flip) < sort_key(input[i], flip);
    found[chunk] = descends;
}
