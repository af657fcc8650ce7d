// One real part of the straight lines between samples, at points whose places among those are known.
//
// The host defines the element `real`.

KERNEL void interpolate(PARAMETERS)
{
    ARRAYS
    const ulong i = get_global_id(0);
    if (i >= plan.count)
        return;
    const long before = clamp(passed[i] - 1, 0L, plan.last), after = clamp(passed[i], 0L, plan.last);
    const real_t x = points[i], x0 = places[before], x1 = places[after];
    const real_t y0 = values[before * plan.parts], y1 = values[after * plan.parts];
    const real_t slope = (y1 - y0) / (x1 - x0), forwards = slope * (x - x0) + y0;
    // Next to an infinite sample, a line may be defined from one of its ends only.
    const real_t line = forwards == forwards ? forwards : y0 == y1 ? y0 : slope * (x - x1) + y1;
    const real_t left = *to_the_left, right = *to_the_right;
    const real_t value = x < x0 ? left : x > x1 ? right : x == x0 ? y0 : line;
    results[i * plan.parts] = x == x || plan.last == 0 ? value : plan.is_imaginary ? 0 : NAN;
}
