// Makes a new vector as the `weights` of the old ones, and puts it in its place in the order of the
// values. In a small part it multiplies them out too. A team takes a vector.
//
// Singular values have a second set of vectors, on the other side.

#define ROW(stack, row) (stack + ((set * plan.count + matrix) * plan.side + low + (row)) * plan.side + low)
#define ELEMENT(j) (FITTED[j] / (gap(POLES[j], from) - offset))
#define OTHER_SIDE(j, element) ((j) == 0 ? -1 : (element) * POLES[j])
#define PUT(coordinate, weight)                                                                   \
    {                                                                                             \
        const int at = coordinate;                                                                \
        const double value = weight, end = value * OUTER[at];                                     \
        ends += length == 1 ? (double2)(end) : at < cut ? (double2)(end, 0) : (double2)(0, end);  \
        if (plan.has_weights)                                                                     \
            ROW(weights, place)[at] = value;                                                      \
    }

KERNEL void merge_vectors(PARAMETERS)
{
    ARRAYS
    ROOM_TO_MERGE(double4, room)
    ROOM_TO_MERGE(double2, room_for_ends)
    FIND_PART
    const int cut = UPPER_HALF(length), last = length - 1, root = own < active ? own : -1;
    const double result = RESULTS[own], offset = OFFSETS[max(root, 0)];
    const double from = POLES[root < 0 ? 0 : ORIGINS[max(root, 0)]];

    // The squared lengths on both sides, and the number of results that come first.
    double4 sums = 0;
    _Pragma("unroll 4") EACH_IN_TEAM(j, 0, root < 0 ? 0 : active) {
        const double element = ELEMENT(j), other = SINGULAR ? OTHER_SIDE(j, element) : 0;
        sums.xy += (double2)(element * element, other * other);
    }
    _Pragma("unroll 4") EACH_IN_TEAM(j, 0, length)
        sums.z += (SINGULAR ? RESULTS[j] > result : RESULTS[j] < result) | ((RESULTS[j] == result) & (j < own));
    MERGE_IN_TEAM(sums, room, ADD)
    const int place = sums.z;

    for (int set = 0; set < (SINGULAR && plan.has_weights ? 2 : 1); set++) {
        const double scale = 1 / sqrt(set == 0 ? sums.x : sums.y);
        double2 ends = 0;
        EACH_IN_TEAM(j, 0, max(active, 1)) {
            double x = root < 0 ? 0 : scale * (set == 0 ? ELEMENT(j) : OTHER_SIDE(j, ELEMENT(j)));
            const int earlier = j == 0 ? 0 : DEFLATED[max(j - 1, 0)];
            for (int deflated = DEFLATED[j] - 1; deflated >= earlier; deflated--) {
                const int entry = last - SINGULAR - deflated;
                const double y = entry == own, c = COSINES[entry], s = SINES[entry];
                PUT(COORDINATES[entry], s * x + c * y)
                x = c * x - s * y;
            }
            if (SINGULAR && j == 0) {
                const double y = last == own, c = set == 0 ? COSINES[last] : 1, s = set == 0 ? SINES[last] : 0;
                PUT(last, s * x + c * y)
                x = c * x - s * y;
            }
            if (j < active)
                PUT(COORDINATES[j], x)
        }
        MERGE_IN_TEAM(ends, room_for_ends, ADD)
        if (ITEM == 0 && set == 0) {
            VALUES[place] = result, FIRSTS[place] = ends.x, LASTS[place] = ends.y;
            if (plan.depth == 0 && place < length - SINGULAR)
                values[matrix * (length - SINGULAR) + place] = result;
        }
        EACH_IN_TEAM(j, 0, plan.has_merged ? length : 0) {
            stored_t sum = plan.is_first ? ROW(weights, place)[j] : 0;
            const int end = plan.is_first ? 0 : j < cut ? cut : length;
            _Pragma("unroll 8") for (int k = j < cut ? 0 : cut; k < end; k++)
                sum += ROW(weights, place)[k] * ROW(halves, k)[j];
            ROW(merged, place)[j] = sum;
        }
    }
}
