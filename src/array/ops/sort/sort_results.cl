// Writing to a block of `Results`. The host defines POSITIONS (0 or 1) and origin_t.
//
// A kernel uses MOVE_RESULTS once, to say from which element on it counts.

#if POSITIONS
typedef long result_t;
#define MOVE_RESULTS(by) \
    __global origin_t *interim = (__global origin_t *)result + (by); \
    result += plan.is_interim ? 0 : (by); \
    values += plan.has_values ? (by) : 0
#define PUT_VALUE(at, bits) if (plan.has_values) values[at] = (bits)
#define PUT_POSITION(at, origin) if (plan.is_interim) interim[at] = (origin); else result[at] = (origin)
#else
typedef bits_t result_t;
#define MOVE_RESULTS(by) result += (by)
#define PUT_VALUE(at, bits) result[at] = (bits)
#define PUT_POSITION(at, origin)
#endif
