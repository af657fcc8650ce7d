// Each work-item lists the distinct bit patterns of its chunk, and counts them. A slot of its hash
// table has the number of an entry, or is EMPTY. Unused entries repeat the first, with no weight.

#define EMPTY 0xffff

KERNEL void repeats(PARAMETERS)
{
    ARRAYS
    const ulong chunk = get_group_id(0), first = chunk * plan.chunk_length;
    const ulong count = min(plan.chunk_length, plan.length - first);
    const uint room = plan.room, last_slot = (1u << plan.slot_bits) - 1, shift = 64 - plan.slot_bits;
    input += first;
    values += chunk * room;
    weights += chunk * room;
    slots += chunk << plan.slot_bits;
    for (uint slot = 0; slot <= last_slot; slot++)
        slots[slot] = EMPTY;

    uint entries = 0;
    // Values that collide too often are not worth hashing either.
    long patience = count;
    for (ulong i = 0; i < count; i++) {
        const bits_t bits = input[i];
        // Fibonacci hashing (Knuth, volume 3, section 6.4), with the high half of doubles folded in.
        uint slot = ((ulong)bits ^ (ulong)bits >> 32) * 0x9e3779b97f4a7c15UL >> shift;
        uint entry = slots[slot];
        while (entry != EMPTY && values[entry] != bits) {
            slot = (slot + 1) & last_slot;
            entry = slots[slot];
            patience--;
        }
        if (entry == EMPTY || patience < 0) {
            // Had `room` values been drawn at random, twice as many would have come again by now.
            const bool is_hopeless = (ulong)entries * entries > 4 * (i - entries + 8) * room;
            const bool is_distinct_nan = (bits_t)(bits << 1) >> 1 > plan.greatest;
            if (entries == room || patience < 0 || is_hopeless || is_distinct_nan) {
                entries = room + 1;
                break;
            }
            slots[slot] = entry = entries++;
            values[entry] = bits;
            weights[entry] = 0;
        }
        weights[entry]++;
    }
    used[chunk] = entries;
    for (uint entry = entries; entry < room; entry++) {
        values[entry] = values[0];
        weights[entry] = 0;
    }
}
