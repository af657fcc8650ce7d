// Finds the root of a secular equation above one pole, as its offset from the nearer pole. A team
// takes a root.

// Halving the bit patterns ends well within this, wherever the root lies.
#define MOST_TURNS 200

// The root of c - s / y + t / (width - y), which has the equation's value at x, and the slopes of its
// near and its far terms. With no `width` there are no far terms.
HELPER double model_root(double x, double width, double value, double near_slope, double far_slope)
{
    const double s = x * x * near_slope, t = (width - x) * (width - x) * far_slope;
    if (width == 0)
        return s / (value + x * near_slope);
    const double c = value + x * near_slope - (width - x) * far_slope, b = c * width + s + t;
    const double root = sqrt(fabs(b * b - 4 * c * s * width));
    return b > 0 ? 2 * s * width / (b + root) : (b - root) / (2 * c);
}

KERNEL void find_roots(PARAMETERS)
{
    ARRAYS
    ROOM_TO_MERGE(double4, room)
    FIND_PART
    if (own >= active)
        return;
    const double width = gap(POLES[min(own + 1, active - 1)], POLES[own]);
    double4 sums = 0;
    EACH_IN_TEAM(j, 0, width == 0 ? active : 0)
        sums.x += Z[j] * Z[j];
    MERGE_IN_TEAM(sums, room, ADD)

    double size = width == 0 ? sums.x : width / 2, least = 0, most = size, sign = 1;
    int origin = own;
    bool is_found = false;
    for (int turn = 0; turn < MOST_TURNS && !is_found; turn++) {
        // The sum of the terms up to the own pole and its slope, and then the same of the others.
        const double from = POLES[origin];
        sums = 0;
        _Pragma("unroll 4") EACH_IN_TEAM(j, 0, active) {
            const double ratio = 1 / (gap(POLES[j], from) - sign * size), term = Z[j] * Z[j] * ratio;
            sums += j <= own ? (double4)(term, term * ratio, 0, 0) : (double4)(0, 0, term, term * ratio);
        }
        MERGE_IN_TEAM(sums, room, ADD)
        // Seen from the upper pole, the equation is the mirror image of one from the lower.
        if (turn == 0 && width > 0 && 1 + sums.x + sums.z < 0)
            sign = -1, origin = own + 1;
        const double excess = sign * (1 + sums.x + sums.z);
        least = excess < 0 ? size : least, most = excess < 0 ? most : size;
        const double guess =
            model_root(size, width, excess, sign > 0 ? sums.y : sums.w, sign > 0 ? sums.w : sums.y);
        const double halfway = as_double((as_ulong(least) + as_ulong(most)) / 2);
        is_found = fabs(excess) <= 2 * DBL_EPSILON * (1 + fabs(sums.x) + fabs(sums.z))
            || fabs(guess - size) <= DBL_EPSILON * size || halfway == least;
        const bool is_slow = turn > 16 && turn % 2 == 0;
        if (!is_found)
            size = least < guess && guess < most && !is_slow ? guess : fmax(halfway, most * 1e-20);
    }
    if (ITEM == 0) {
        const double from = POLES[origin], offset = sign * size;
        ORIGINS[own] = origin, OFFSETS[own] = offset;
        RESULTS[own] = (SINGULAR ? sqrt(from * from + offset) : from + offset) * SCALE;
    }
}
