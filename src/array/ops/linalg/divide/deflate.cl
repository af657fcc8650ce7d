// Sets up the secular equation of a part, without the coordinates whose `z` is too small to matter or
// whose value repeats another. A work-item takes a part.

// The cosine and the sine that move all of `emptied` to `filled`.
HELPER double2 emptying(double emptied, double *filled)
{
    const double length = hypot(emptied, *filled);
    if (length < DBL_MIN / DBL_EPSILON)
        return (double2)(1, 0);
    const double2 rotation = (double2)(*filled, emptied) / length;
    *filled = length;
    return rotation;
}

HELPER double finite_or_zero(double x) { return isfinite(x) ? x : 0; }
#define CORE(at) finite_or_zero(core[matrix * 2 * size + clamp(2 * low + (at), 0, 2 * size - 1)])

KERNEL void deflate(PARAMETERS)
{
    ARRAYS
    const ulong matrix = get_global_id(0) >> plan.depth;
    if (matrix >= plan.count)
        return;
    const int size = plan.side - SINGULAR;
    int low = 0, length = plan.side;
    for (int level = (int)plan.depth - 1; level >= 0; level--) {
        const int skipped = (get_global_id(0) >> level) & 1 ? UPPER_HALF(length) : 0;
        length = skipped ? length - skipped : UPPER_HALF(length), low += skipped;
    }
    for (int k = 0; k < (plan.is_first ? length : 0); k++) {
        const ulong at = matrix * 2 * size + 2 * min(low + k, size - 1);
        if (!isfinite(core[at]) || !isfinite(core[at + 1]))
            RAISE_FAULT
        const double links = (low + k > 0 ? fabs(CORE(2 * k - 1)) : 0) + fabs(CORE(2 * k + 1));
        VALUES[k] = SINGULAR ? 0 : CORE(2 * k) - links, FIRSTS[k] = LASTS[k] = 1;
    }

    const int cut = UPPER_HALF(length), last = length - 1;
    const double link = length > 1 ? CORE(2 * cut - 1) : 0;
    const double diagonal = SINGULAR && length > 1 ? CORE(2 * cut - 2) : 0;
    const double largest = fmax(fmax(fabs(VALUES[0]), fabs(VALUES[cut - 1])),
                                fmax(fabs(VALUES[min(cut, last)]), fabs(VALUES[last])));
    const int power = balancing_power(fmax(fmax(largest, DBL_MIN), fmax(fabs(link), fabs(diagonal))));
    const double shrink = power_of_two(power), weight = sqrt(fabs(link) * shrink);
    const double above = SINGULAR ? diagonal * shrink : weight;
    const double below = SINGULAR ? link * shrink : copysign(weight, link);
    // The part of rank one changes by `weight` times a change in `z`.
    const double least_gap = PRECISION / 2, least_z = SINGULAR ? least_gap : least_gap / weight;
    SCALE = power_of_two(-power);

    int active = 0, deflated = 0;
    double last_pole = 0, last_z = 0;
    if (SINGULAR) {
        last_z = LASTS[cut - 1] * above;
        const double2 rotation = emptying(FIRSTS[last] * below, &last_z);
        last_z = copysign(fmax(fabs(last_z), least_z * least_z), last_z);
        OUTER[cut - 1] = FIRSTS[cut - 1], OUTER[last] = LASTS[last];
        POLES[0] = 0, COORDINATES[0] = cut - 1, active = length > 1;
        COSINES[last] = rotation.x, SINES[last] = rotation.y, RESULTS[last] = 0;
    }

    // Each half is in order: ascending, or descending if the values are singular ones.
    const int way = SINGULAR ? -1 : 1, upper_end = SINGULAR ? -1 : cut, lower_end = SINGULAR ? cut - 1 : length;
    int upper = SINGULAR ? cut - 2 : 0, lower = SINGULAR ? max(last - 1, lower_end) : cut;
    while (upper != upper_end || lower != lower_end) {
        const double of_upper = VALUES[clamp(upper, 0, last)], of_lower = VALUES[min(lower, last)];
        const bool is_upper = lower == lower_end || (upper != upper_end && of_upper <= of_lower);
        const int k = is_upper ? upper : lower;
        upper += is_upper ? way : 0, lower += is_upper ? 0 : way;
        const double value = is_upper ? of_upper : of_lower, top = FIRSTS[k], bottom = LASTS[k];
        const double z = is_upper ? bottom * above : top * below;
        // Only the head's pole is zero.
        const double pole = SINGULAR ? fmax(value * shrink, least_gap * least_gap) : value * shrink;
        OUTER[k] = is_upper ? top : bottom;

        const bool matters = fabs(z) > least_z;
        if (matters && (active == SINGULAR || pole - last_pole > least_gap)) {
            if (active > 0)
                Z[active - 1] = last_z, DEFLATED[active - 1] = deflated;
            POLES[active] = last_pole = pole, COORDINATES[active] = k, last_z = z;
            active++;
        } else {
            double2 rotation = (double2)(1, 0);
            if (matters)
                rotation = emptying(z, &last_z);
            const int entry = last - SINGULAR - deflated++;
            COSINES[entry] = rotation.x, SINES[entry] = rotation.y;
            COORDINATES[entry] = k, RESULTS[entry] = value;
        }
    }
    if (active > 0)
        Z[active - 1] = last_z;
    DEFLATED[max(active - 1, 0)] = deflated, ACTIVE = active;
}
