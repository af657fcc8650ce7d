// A work-item finds the first best element of each of its rows, which have LANES elements or more. A NaN
// beats all others.
//
// The host defines the `vectors` of items, IS_BOOL, the comparison BEATS, and the names of two types of one
// size: VALUE holds an item, and INDEX is an integer.

#define JOINED(name, lanes) name##lanes
#define VECTOR(name, lanes) JOINED(name, lanes)
#define CONVERT_TO(name, lanes) convert_##name##lanes
#define CONVERT(name, lanes) CONVERT_TO(name, lanes)
#if IS_BOOL
// Any byte but zero is true.
#define LOAD(at) min(CONVERT(VALUE, LANES)(load_vector(0, elements + (at))), 1)
#else
#define LOAD(at) CONVERT(VALUE, LANES)(load_vector(0, elements + (at)))
#endif
// Declares `name`1, the best of the lanes of `name`.
#define HALVE(type, from, to, beats) const type to = from.hi beats from.lo ? from.hi : from.lo;
#if LANES == 16
#define FOLD_TO_4(type, name, beats) \
    HALVE(VECTOR(type, 8), name, name##8, beats) HALVE(VECTOR(type, 4), name##8, name##4, beats)
#elif LANES == 8
#define FOLD_TO_4(type, name, beats) HALVE(VECTOR(type, 4), name, name##4, beats)
#else
#define FOLD_TO_4(type, name, beats) const VECTOR(type, 4) name##4 = name;
#endif
#define FOLD(type, name, beats)                                                                   \
    FOLD_TO_4(type, name, beats)                                                                  \
    HALVE(VECTOR(type, 2), name##4, name##2, beats)                                               \
    HALVE(type, name##2, name##1, beats)

KERNEL void extremes(PARAMETERS)
{
    ARRAYS
    const ulong first = get_group_id(0) * plan.chunk_rows, end = min(first + plan.chunk_rows, plan.rows);
    const INDEX last = plan.length - 1;
    for (ulong row = first; row < end; row++) {
        __global const lane_t *elements = input + (long)row * plan.pitch;
        // Each lane keeps its best element, and the start of the vector that had it.
        VECTOR(VALUE, LANES) best = LOAD(0);
        VECTOR(INDEX, LANES) starts = 0, nans = best != best;
        for (INDEX at = LANES; at <= last; at += LANES) {
            const INDEX start = min(at, last + 1 - LANES);
            const VECTOR(VALUE, LANES) next = LOAD(start);
            starts = next BEATS best ? start : starts;
            best = next BEATS best ? next : best;
            nans |= next != next;
        }
        FOLD(VALUE, best, BEATS)
        starts += CONVERT(INDEX, LANES)(LANE_NUMBERS);
        const VECTOR(INDEX, LANES) found = best == best1 ? starts : last;
        FOLD(INDEX, found, <)
        FOLD(INDEX, nans, <)
        INDEX position = found1;
        if (nans1)
            for (position = 0; position < last && elements[position] == elements[position];)
                position++;
        positions[row] = position;
    }
}
