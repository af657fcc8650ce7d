// One work-item computes up to STRIPS strips of ROWS rows. It copies DEPTH rows of `b` at a time into
// a contiguous panel, which stays in the cache while the strips pass over it.
//
// Vectors hold real numbers. A complex row of `b` goes in twice, the second time multiplied by i, for
// the two parts of an element of `a`. If the kernel STORES_VECTORS, `c` can take them as they are.
#define PARTS (COMPLEX + 1)
#define VECTORS (COLUMNS * PARTS / LANES)
#define IN_A_VECTOR (LANES / PARTS)
// Tiles that follow each other share their rows of `a`, which stay in a cache.
#define TILE_ACROSS (tile % across)
#define TILE_DOWN (tile / across)
#define EACH_VECTOR UNROLL for (uint v = 0; v < VECTORS; v++)

// Vectors are spelt out, since not every driver finds them in a loop.
typedef union {
    vector_t vectors[VECTORS];
    sum_t columns[COLUMNS];
} row_t;

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    // As many tiles as if each had STRIPS strips, but of one height, so that threads get equal shares.
    const ulong strips = (plan.rows + ROWS - 1) / ROWS, bands = (strips + STRIPS - 1) / STRIPS;
    FIND_TILE((bands == 1 ? STRIPS : (strips + bands - 1) / bands) * ROWS, COLUMNS)
    row_t panel[DEPTH][PARTS];
    const uint whole_vectors = columns / IN_A_VECTOR;
    const uint copied = plan.b_stride == 1 ? whole_vectors : 0, stored = STORES_VECTORS ? whole_vectors : 0;
    for (long done = 0; done < whole_depth; done += DEPTH) {
        const long depth = min((long)DEPTH, whole_depth - done);
        __global const stored_factor_t *from = b + done * plan.b_depth_stride;
        ROLLED for (long k = 0; k < depth; k++, from += plan.b_depth_stride)
            EACH_VECTOR {
                panel[k][0].vectors[v] = 0;
                if (v < copied)
                    UNROLL for (uint j = v * IN_A_VECTOR; j < (v + 1) * IN_A_VECTOR; j++)
                        panel[k][0].columns[j] = load_term(from, j);
            }
        // The other columns go a few rows at a time, which stay in the cache whichever way `b` lies.
        ROLLED for (long top = 0; top < depth && copied < VECTORS; top += 16)
            ROLLED for (long j = copied * IN_A_VECTOR; j < columns; j++)
                _Pragma("unroll 4") for (long k = top; k < min(top + 16, depth); k++)
                    panel[k][0].columns[j] = load_term(b, (done + k) * plan.b_depth_stride + j * plan.b_stride);
#if COMPLEX
        for (long k = 0; k < depth; k++)
            EACH_VECTOR panel[k][1].vectors[v] = turned(panel[k][0].vectors[v]);
#endif
        for (uint strip = 0; strip < rows; strip += ROWS) {
            __global const stored_factor_t *starts[ROWS];
            vector_t sums[ROWS][VECTORS];
            UNROLL for (uint i = 0; i < ROWS; i++) {
                starts[i] = a + min(strip + i, rows - 1) * plan.a_stride + done * plan.a_depth_stride;
                EACH_VECTOR sums[i][v] = 0;
            }
            for (long k = 0; k < depth; k++)
                UNROLL for (uint part = 0; part < PARTS; part++)
                    UNROLL for (uint i = 0; i < ROWS; i++) {
#if COMPLEX
                        const vector_t factor = ((__global const lane_t *)(starts[i] + k * plan.a_depth_stride))[part];
#else
                        const vector_t factor = load_term(starts[i], k * plan.a_depth_stride);
#endif
                        EACH_VECTOR sums[i][v] = factor * panel[k][part].vectors[v] + sums[i][v];
                    }
            row_t results[ROWS];
            UNROLL for (uint i = 0; i < ROWS; i++)
                EACH_VECTOR results[i].vectors[v] = sums[i][v];
            ROLLED for (uint i = 0; i < min((uint)ROWS, rows - strip); i++) {
#if STORES_VECTORS
                __global lane_t *to = (__global lane_t *)(c + PLACE(strip + i, 0));
                EACH_VECTOR if (v < stored) {
                    const vector_t sum = results[i].vectors[v];
#if ACCUMULATES
                    store_vector(scale * sum + load_vector(v, to), v, to);
#else
                    store_vector(done > 0 ? load_vector(v, to) + sum : sum, v, to);
#endif
                }
                ROLLED
#endif
                for (long j = stored * IN_A_VECTOR; j < columns; j++)
                    PUT(strip + i, j, results[i].columns[j], done == 0, done + DEPTH >= whole_depth);
            }
        }
    }
}
