// A work-item finds the first best element of each of its rows, which have 16 elements or more. A NaN
// beats all others.
//
// The host defines item_t, IS_BOOL, the comparison BEATS, and the names of two types of one size:
// VALUE holds an item, and INDEX is an integer.

#define JOINED(name, lanes) name##lanes
#define VECTOR(name, lanes) JOINED(name, lanes)
#define CONVERT_TO(name) convert_##name##16
#define CONVERT(name) CONVERT_TO(name)
#if IS_BOOL
// Any byte but zero is true.
#define LOAD(at) min(CONVERT(VALUE)(vload16(0, elements + (at))), 1)
#else
#define LOAD(at) CONVERT(VALUE)(vload16(0, elements + (at)))
#endif
// Declares `name`1, the best of the lanes of `name`16.
#define HALVE(type, name, from, to, beats) \
    const type name##to = name##from.hi beats name##from.lo ? name##from.hi : name##from.lo;
#define FOLD(type, name, beats)                                                                   \
    HALVE(VECTOR(type, 8), name, 16, 8, beats)                                                    \
    HALVE(VECTOR(type, 4), name, 8, 4, beats)                                                     \
    HALVE(VECTOR(type, 2), name, 4, 2, beats)                                                     \
    HALVE(type, name, 2, 1, beats)

KERNEL void extremes(PARAMETERS)
{
    ARRAYS
    const ulong first = get_group_id(0) * plan.chunk_rows, end = min(first + plan.chunk_rows, plan.rows);
    const INDEX last = plan.length - 1;
    for (ulong row = first; row < end; row++) {
        __global const item_t *elements = input + (long)row * plan.pitch;
        // Each lane keeps its best element, and the start of the vector that had it.
        VECTOR(VALUE, 16) best16 = LOAD(0);
        VECTOR(INDEX, 16) starts = 0, nans16 = best16 != best16;
        for (INDEX at = 16; at <= last; at += 16) {
            const INDEX start = at + 15 <= last ? at : last - 15;
            const VECTOR(VALUE, 16) next = LOAD(start);
            starts = next BEATS best16 ? start : starts;
            best16 = next BEATS best16 ? next : best16;
            nans16 |= next != next;
        }
        FOLD(VALUE, best, BEATS)
        starts += (VECTOR(INDEX, 16))(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        const VECTOR(INDEX, 16) found16 = best16 == best1 ? starts : last;
        FOLD(INDEX, found, <)
        FOLD(INDEX, nans, <)
        INDEX position = found1;
        if (nans1)
            for (position = 0; position < last && elements[position] == elements[position];)
                position++;
        positions[row] = position;
    }
}
