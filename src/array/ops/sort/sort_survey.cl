// What takes the place of merges, in a row for which survey.rs has found a short cut.

HELPER bool has_short_cut(const plan_t plan, __global const uint *needed, long row)
{
    bool has_room = plan.has_needed;
    IN_TURN for (ulong chunk = 0; chunk < plan.chunks; chunk++)
        has_room &= needed[row * plan.chunks + chunk] <= plan.entries / plan.chunks;
    return has_room;
}

// Writes `count` of the row's sorted slots, from the one at `start`. The entries are those of repeats.cl.
HELPER void spell_out(__global slot_t *to, long start, long count, __global const bits_t *values,
                      __global const long *weights, long entries, word_t flip)
{
    // Each turn takes the least slot that is not below `lowest`, and all its equals.
    slot_t lowest = TOP_BIT;
    ROLLED for (long turn = 0, done = -start; turn < entries && done < count; turn++) {
        slot_t least = PADDING;
        ROLLED for (long entry = 0; entry < entries; entry++) {
            const slot_t slot = slot_of(values[entry], flip, 0, 0), candidate = slot < lowest ? PADDING : slot;
            least = LESSER(least, candidate);
        }
        long end = done;
        ROLLED for (long entry = 0; entry < entries; entry++)
            end += weights[entry] * ((slot_t)slot_of(values[entry], flip, 0, 0) == least);
        ROLLED for (long i = GREATER(done, 0); i < LESSER(end, count); i++)
            to[i] = least;
        done = end;
        lowest = (uslot_t)least + 1;
    }
}
