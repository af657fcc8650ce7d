// What the kernels of one level of the divide and conquer share. They compute in double precision.
//
// A core has `side` positions, which are halved `depth` times into the parts that this level merges.
// If the values are SINGULAR ones, the last position of each part is spare: its vector is the null
// vector, and the upper half's spare position becomes the head.

#if SINGLE
typedef float stored_t;
#define PRECISION FLT_EPSILON
#else
typedef double stored_t;
#define PRECISION DBL_EPSILON
#endif

// Tables with an entry for each position. The first three describe the vectors that are known so far,
// in the order of their values. `OUTER` keeps the end of each that is away from the cut.
#define REALS(table) (reals + (matrix * REAL_TABLES + (table)) * plan.side + low)
#define VALUES REALS(0)
#define FIRSTS REALS(1)
#define LASTS REALS(2)
#define OUTER REALS(3)
// These have an entry for each new vector, in no order. The first ACTIVE of them are the roots of the
// secular equation, each above its pole. The deflated vectors follow, backwards, each with the rotation
// that moved its `z` to the pole before it.
#define RESULTS REALS(4)
#define POLES REALS(5)
#define COSINES POLES
#define Z REALS(6)
#define SINES Z
#define OFFSETS REALS(7)
#define FITTED REALS(8)
#define SCALE REALS(9)[0]
#define INTEGERS(table) (integers + (matrix * INTEGER_TABLES + (table)) * plan.side + low)
#define COORDINATES INTEGERS(0)
// How many vectors were deflated before the next pole.
#define DEFLATED INTEGERS(1)
#define ORIGINS INTEGERS(2)
#define ACTIVE INTEGERS(3)[0]

#define UPPER_HALF(length) (((length) + 1) / 2)

#define THIS_POSITION (TEAM == 1 ? get_global_id(0) : get_group_id(0))

// The part, from `low` on, that has the team's position, which is its entry `own`.
#define FIND_PART                                                                                 \
    const ulong matrix = THIS_POSITION / plan.side;                                               \
    if (matrix >= plan.count)                                                                     \
        return;                                                                                   \
    int own = THIS_POSITION - matrix * plan.side, low = 0, length = plan.side;                    \
    for (int level = 0; level < (int)plan.depth; level++) {                                       \
        const int skipped = own < UPPER_HALF(length) ? 0 : UPPER_HALF(length);                    \
        length = skipped ? length - skipped : UPPER_HALF(length);                                 \
        low += skipped, own -= skipped;                                                           \
    }                                                                                             \
    const int active = ACTIVE;

// The distance between the poles of two values, with no cancellation.
HELPER double gap(double a, double b) { return SINGULAR ? (a - b) * (a + b) : a - b; }
