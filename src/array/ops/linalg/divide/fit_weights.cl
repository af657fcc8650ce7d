// Finds the element of `z` for which the computed roots are exact, by Löwner's formula. A team takes a
// pole.

#define MULTIPLY_REALS(a, b) ((a) * (b))

KERNEL void fit_weights(PARAMETERS)
{
    ARRAYS
    ROOM_TO_MERGE(double, room)
    FIND_PART
    if (own >= active)
        return;
    const double pole = POLES[own];
    double square = 1;
    _Pragma("unroll 4") EACH_IN_TEAM(root, 0, active) {
        // Each root is over the pole on its far side from the own one.
        const double divisor = gap(POLES[own > root ? root : min(root + 1, active - 1)], pole);
        square *= (OFFSETS[root] - gap(pole, POLES[ORIGINS[root]])) / (root + 1 < active ? divisor : 1);
    }
    MERGE_IN_TEAM(square, room, MULTIPLY_REALS)
    if (ITEM == 0)
        FITTED[own] = copysign(sqrt(fabs(square)), Z[own]);
}
