// Batched matrix products: c (rows, columns) = a (rows, depth) times b (depth, columns).
// The operands have any strides. If the kernel ACCUMULATES, it adds `scale` times the product to `c`.
// If PRODUCT is defined, it stores ELEMENT(at), in which the number of that name is the product.
//
// The host defines the element `value`, sum_t, COMPLEX, BATCH_RANK, DEPTH, ROWS and COLUMNS (one
// work-item's part of `c`), and for one of the three kernels:
//   work-groups: SIDE (the square root of WIDTH), A_ALONG_DEPTH and B_ALONG_DEPTH (whether the
//     operand's nearest elements lie along the summed axis)
//   tiny matrices: MATRICES
//   a lone work-item: STRIPS, the `vectors` of real numbers, and STORES_VECTORS (whether `c` can
//     take them as they are)

#pragma OPENCL FP_CONTRACT ON

#if COMPLEX
#define multiply_add(a, b, c) ((a).xx * (b) + ((a).yy * (sum_t)(-(b).y, (b).x) + (c)))
#else
#define multiply_add(a, b, c) ((a) * (b) + (c))
#endif
#define load_sum(pointer, index) ((sum_t)load_value(pointer, index))

// Puts a sum in its place in the tile of `c`. A lone work-item has one for each panel.
#define PLACE(i, j) ((i) * plan.c_stride + (j))
#define WITH_EARLIER(i, j, sum, is_first) ((is_first) ? (sum) : load_sum(c, PLACE(i, j)) + (sum))
#if ACCUMULATES
#define PUT(i, j, sum, is_first, is_last) \
    store_value(c, PLACE(i, j), multiply_add((sum_t)scale, sum, load_sum(c, PLACE(i, j))))
#elif defined(PRODUCT)
#define AT(n) (matrix[3 + n] + (long)(row + own_row) * plan.matrices[0].strides[3 + n] \
                             + (long)(column + own_column) * plan.matrices[1].strides[3 + n])
#define PUT(i, j, sum, is_first, is_last)                                                         \
    {                                                                                             \
        const uint own_row = (i), own_column = (j);                                               \
        const value_t PRODUCT = WITH_EARLIER(i, j, sum, is_first);                                \
        store_value(c, PLACE(i, j), (is_last) ? ELEMENT(AT) : PRODUCT);                           \
    }
#else
#define PUT(i, j, sum, is_first, is_last) store_value(c, PLACE(i, j), WITH_EARLIER(i, j, sum, is_first))
#endif

// Moves the three pointers to this work-group's matrices, and finds the corner of its tile.
#define FIND_TILE(tile_rows, tile_columns)                                                        \
    const ulong across = (plan.columns + (tile_columns) - 1) / (tile_columns);                    \
    const ulong down = (plan.rows + (tile_rows) - 1) / (tile_rows);                               \
    const ulong column = TILE_ACROSS * (tile_columns), row = TILE_DOWN * (tile_rows);             \
    idx_t matrix[OPERANDS];                                                                       \
    LOCATE(matrix, 0, plan.batch, BATCH_RANK, get_group_id(0) / down / across)                    \
    a += matrix[0] + (long)row * plan.a_stride;                                                   \
    b += matrix[1] + (long)column * plan.b_stride;                                                \
    c += matrix[2] + (long)row * plan.c_stride + (long)column;                                    \
    const uint rows = min((ulong)(tile_rows), plan.rows - row);                                   \
    const uint columns = min((ulong)(tile_columns), plan.columns - column);

#ifdef SIDE

#define TILE_DOWN (get_group_id(0) % down)
#define TILE_ACROSS (get_group_id(0) / down % across)
#define TILE_ROWS (SIDE * ROWS)
#define TILE_COLUMNS (SIDE * COLUMNS)
// A work-item's rows and columns come in fours, which it reads from local memory as one vector.
#define SPREAD(lane, i) ((i) / 4 * (4 * SIDE) + (lane) * 4 + (i) % 4)
// Which element of an operand's (extent, DEPTH) panel a work-item fetches as its i-th.
#define PANEL_INDEX(along, extent, i) \
    ((along) ? id / DEPTH + (i) * (WIDTH / DEPTH) : id % (extent))
#define PANEL_DEPTH(along, extent, i) \
    ((along) ? id % DEPTH : id / (extent) + (i) * (WIDTH / (extent)))
#define A_INDEX(i) PANEL_INDEX(A_ALONG_DEPTH, TILE_ROWS, i)
#define A_DEPTH(i) PANEL_DEPTH(A_ALONG_DEPTH, TILE_ROWS, i)
#define B_INDEX(i) PANEL_INDEX(B_ALONG_DEPTH, TILE_COLUMNS, i)
#define B_DEPTH(i) PANEL_DEPTH(B_ALONG_DEPTH, TILE_COLUMNS, i)
#define A_FETCHES (TILE_ROWS * DEPTH / WIDTH)
#define B_FETCHES (TILE_COLUMNS * DEPTH / WIDTH)
// Fetches this work-item's share of the next panel, with zeros beyond the matrix's edges.
#define FETCH_PANEL(x, X, extent, left)                                                           \
    UNROLL for (uint i = 0; i < X##_FETCHES; i++) {                                               \
        const long step = (X##_INDEX(i) - X##_INDEX(0)) * plan.x##_stride                         \
                        + (X##_DEPTH(i) - X##_DEPTH(0)) * plan.x##_depth_stride;                  \
        const bool is_inside = X##_INDEX(i) < (extent) && (int)X##_DEPTH(i) < (left);             \
        x##_next[i] = is_inside ? load_sum(x, step) : (sum_t)0;                                   \
    }                                                                                             \
    x += DEPTH * plan.x##_depth_stride;
#define FETCH(left) FETCH_PANEL(a, A, rows, left) FETCH_PANEL(b, B, columns, left)

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    // Two panels of each operand: one is multiplied while the next is fetched.
    __local sum_t a_panels[2][DEPTH][TILE_ROWS + 4] __attribute__((aligned(16)));
    __local sum_t b_panels[2][DEPTH][TILE_COLUMNS + 4] __attribute__((aligned(16)));
    FIND_TILE(TILE_ROWS, TILE_COLUMNS)
    const uint id = get_local_id(0);
    // Neighbours form blocks of 4 by 8, which share more of their reads than whole rows would.
    const uint x = SIDE < 16 ? id % SIDE : id % 8 + id / 32 % (SIDE / 8) * 8;
    const uint y = SIDE < 16 ? id / SIDE : id / 8 % 4 + id / (4 * SIDE) * 4;

    a += A_INDEX(0) * plan.a_stride + A_DEPTH(0) * plan.a_depth_stride;
    b += B_INDEX(0) * plan.b_stride + B_DEPTH(0) * plan.b_depth_stride;
    sum_t sums[ROWS][COLUMNS], a_next[A_FETCHES], b_next[B_FETCHES];
    UNROLL for (uint i = 0; i < ROWS; i++)
        UNROLL for (uint j = 0; j < COLUMNS; j++)
            sums[i][j] = 0;

    uint panel = 0;
    FETCH((int)plan.depth)
    for (int left = plan.depth; left > 0; left -= DEPTH, panel ^= 1) {
        UNROLL for (uint i = 0; i < A_FETCHES; i++)
            a_panels[panel][A_DEPTH(i)][A_INDEX(i)] = a_next[i];
        UNROLL for (uint i = 0; i < B_FETCHES; i++)
            b_panels[panel][B_DEPTH(i)][B_INDEX(i)] = b_next[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        FETCH(left - DEPTH)

        UNROLL for (uint k = 0; k < DEPTH; k++) {
            sum_t a_part[ROWS], b_part[COLUMNS];
            UNROLL for (uint i = 0; i < ROWS; i++)
                a_part[i] = a_panels[panel][k][SPREAD(y, i)];
            UNROLL for (uint j = 0; j < COLUMNS; j++)
                b_part[j] = b_panels[panel][k][SPREAD(x, j)];
            UNROLL for (uint i = 0; i < ROWS; i++)
                UNROLL for (uint j = 0; j < COLUMNS; j++)
                    sums[i][j] = multiply_add(a_part[i], b_part[j], sums[i][j]);
        }
    }

    UNROLL for (uint i = 0; i < ROWS; i++)
        UNROLL for (uint j = 0; j < COLUMNS; j++)
            if (SPREAD(y, i) < rows && SPREAD(x, j) < columns)
                PUT(SPREAD(y, i), SPREAD(x, j), sums[i][j], true, true);
}

#elif defined(MATRICES)

// One work-item multiplies up to MATRICES neighbouring pairs, whose whole extents are ROWS, DEPTH and
// COLUMNS.
KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    const ulong extent = plan.batch[BATCH_RANK - 1].extent, across = (extent + MATRICES - 1) / MATRICES;
    const ulong first = get_group_id(0) % across * MATRICES, row = 0, column = 0;
    idx_t matrix[OPERANDS];
    LOCATE(matrix, 0, plan.batch, BATCH_RANK, get_group_id(0) / across * extent + first)
    __global stored_value_t *const products = c;
    ROLLED for (ulong left = min((ulong)MATRICES, extent - first); left > 0; left--) {
        sum_t right[DEPTH][COLUMNS];
        UNROLL for (long k = 0; k < DEPTH; k++)
            UNROLL for (long j = 0; j < COLUMNS; j++)
                right[k][j] = load_sum(b, matrix[1] + k * plan.b_depth_stride + j * plan.b_stride);
        c = products + matrix[2];
        ROLLED for (long i = 0; i < ROWS; i++) {
            sum_t sums[COLUMNS];
            UNROLL for (long k = 0; k < DEPTH; k++) {
                const sum_t factor = load_sum(a, matrix[0] + i * plan.a_stride + k * plan.a_depth_stride);
                UNROLL for (long j = 0; j < COLUMNS; j++)
                    sums[j] = multiply_add(factor, right[k][j], k ? sums[j] : (sum_t)0);
            }
            UNROLL for (long j = 0; j < COLUMNS; j++)
                PUT(i, j, sums[j], true, true);
        }
        EACH_OPERAND matrix[n] += plan.batch[BATCH_RANK - 1].strides[n];
    }
}

#else

// One work-item computes up to STRIPS strips of ROWS rows. It copies DEPTH rows of `b` at a time into
// a contiguous panel, which stays in the cache while the strips pass over it.
//
// Vectors hold real numbers. A complex row of `b` goes in twice, the second time multiplied by i, for
// the two parts of an element of `a`.
#define PARTS (COMPLEX + 1)
#define VECTORS (COLUMNS * PARTS / LANES)
#define IN_A_VECTOR (LANES / PARTS)
// Tiles that follow each other share their rows of `a`, which stay in a cache.
#define TILE_ACROSS (get_group_id(0) % across)
#define TILE_DOWN (get_group_id(0) / across % down)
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
    for (long done = 0; done < plan.depth; done += DEPTH) {
        const long depth = min((ulong)DEPTH, plan.depth - done);
        __global const stored_value_t *from = b + done * plan.b_depth_stride;
        ROLLED for (long k = 0; k < depth; k++, from += plan.b_depth_stride)
            EACH_VECTOR {
                panel[k][0].vectors[v] = 0;
                if (v < copied)
                    UNROLL for (uint j = v * IN_A_VECTOR; j < (v + 1) * IN_A_VECTOR; j++)
                        panel[k][0].columns[j] = load_sum(from, j);
            }
        // The other columns go a few rows at a time, which stay in the cache whichever way `b` lies.
        ROLLED for (long top = 0; top < depth && copied < VECTORS; top += 16)
            ROLLED for (long j = copied * IN_A_VECTOR; j < columns; j++)
                _Pragma("unroll 4") for (long k = top; k < min(top + 16, depth); k++)
                    panel[k][0].columns[j] = load_sum(b, (done + k) * plan.b_depth_stride + j * plan.b_stride);
#if COMPLEX
        for (long k = 0; k < depth; k++)
            EACH_VECTOR {
                vector_t turned;
                turned.even = -panel[k][0].vectors[v].odd;
                turned.odd = panel[k][0].vectors[v].even;
                panel[k][1].vectors[v] = turned;
            }
#endif
        for (uint strip = 0; strip < rows; strip += ROWS) {
            __global const stored_value_t *starts[ROWS];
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
                        const vector_t factor = load_sum(starts[i], k * plan.a_depth_stride);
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
                    PUT(strip + i, j, results[i].columns[j], done == 0, done + DEPTH >= plan.depth);
            }
        }
    }
}

#endif
