// What a CPU's sums in vectors share. TERMS(at) is LANES values of the expression, from the element that
// ELEMENT(at) would give.

// With a stride of two, the two loads overlap, so that neither goes beyond the last.
#define VECTOR_AT(n, first)                                                                       \
    (IS_AMONG(UNIT_STEPS, n)   ? load_vector(0, first)                                            \
     : IS_AMONG(ZERO_STEPS, n) ? (vector_t)(*(first))                                             \
                               : (vector_t)(load_vector(0, first).even, load_vector(0, first + LANES - 1).odd))

HELPER vector_t squared(vector_t values) { return values * values; }
