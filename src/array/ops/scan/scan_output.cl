// The last step of a scan with the user's code: each work-group takes one chunk, finishes its results
// and hands them to the output statement. `partials` has each chunk scanned by itself, and `totals`
// the running total at the end of each chunk but the last.
//
// The host defines value_t, combine(), and OUTPUT(index, result, the result before, the last result).

// Every load is in bounds on both sides of its branch.
#define CARRY(chunk) totals[max((long)(chunk), 1L) - 1]
#define RESULT(index, chunk, carry) ((chunk) == 0 ? partials[index] : combine(carry, partials[index]))

KERNEL void scan_output(PARAMETERS)
{
    ARRAYS
    const long chunk = get_group_id(0), first = chunk * plan.chunk_length;
    const long end = min(first + (long)plan.chunk_length, clk_size);
    const long last_chunk = plan.chunks - 1, earlier_chunk = max(chunk, 1L) - 1;
    const value_t carry = CARRY(chunk);
    const value_t last = RESULT(clk_size - 1, last_chunk, CARRY(last_chunk));
    // Computed as the chunk before computes it, which may round otherwise than the carry.
    value_t before = RESULT(max(first, 1L) - 1, earlier_chunk, CARRY(earlier_chunk));
    for (long index = first + get_local_id(0); index < end; index += WIDTH) {
        if (WIDTH > 1 && index > first)
            before = RESULT(max(index, 1L) - 1, chunk, carry);
        const value_t result = RESULT(index, chunk, carry);
        OUTPUT(index, result, before, last);
        before = result;
    }
}
