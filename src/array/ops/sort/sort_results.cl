// Writing to a block of `Results`. The host defines POSITIONS (0 or 1) and origin_t.
//
// A kernel uses MOVE_RESULTS once, to say from which element on it counts.

#if defined(PTX) && PTX
// Otherwise NVIDIA's compiler adds an array's offset again for every element.
#define SETTLE(pointer) asm("" : "+l"(pointer))
#else
#define SETTLE(pointer)
#endif

#if POSITIONS
typedef long result_t;
#define MOVE_RESULTS(by) \
    __global origin_t *interim = (__global origin_t *)result + (by); \
    result += plan.is_interim ? 0 : (by); \
    values += plan.has_values ? (by) : 0; \
    SETTLE(interim); \
    SETTLE(result); \
    SETTLE(values)
#define PUT_VALUE(at, bits) if (plan.has_values) values[at] = (bits)
#define PUT_POSITION(at, origin) if (plan.is_interim) interim[at] = (origin); else result[at] = (origin)
#else
typedef bits_t result_t;
#define MOVE_RESULTS(by) result += (by); SETTLE(result)
#define PUT_VALUE(at, bits) result[at] = (bits)
#define PUT_POSITION(at, origin)
#endif
