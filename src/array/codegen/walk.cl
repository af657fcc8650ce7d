// Finds the elements of OPERANDS arrays at a position of a walk. It counts in idx_t.

typedef struct {
    ulong extent;
    long strides[OPERANDS];
} axis_t;

#define EACH_OPERAND UNROLL for (uint n = 0; n < OPERANDS; n++)

// Sets each offset to[n] to `from`, moved to the element that is `flat`-th in C order over `axes`.
#define LOCATE(to, from, axes, rank, flat)                                                        \
    {                                                                                             \
        uidx_t rest = (flat);                                                                     \
        EACH_OPERAND to[n] = from;                                                                \
        UNROLL for (uint axis = (rank) - 1; axis > 0; axis--) {                                   \
            const idx_t index = rest % (uidx_t)axes[axis].extent;                                 \
            rest /= (uidx_t)axes[axis].extent;                                                    \
            EACH_OPERAND to[n] += index * (idx_t)axes[axis].strides[n];                           \
        }                                                                                         \
        EACH_OPERAND to[n] += (idx_t)rest * (idx_t)axes[0].strides[n];                            \
    }
