// What the kernels for batched matrix products share: c (rows, columns) = a (rows, depth) times
// b (depth, columns). The operands have any strides. If the kernel ACCUMULATES, it adds `scale` times
// the product to `c`. If PRODUCT is defined, it stores ELEMENT(at), in which the number of that name
// is the product.
//
// The host defines the elements `factor` and `value`, sum_t, `rounded` (from a sum to a value),
// COMPLEX, BATCH_RANK, DEPTH, and ROWS and COLUMNS (one work-item's part of `c`).

#pragma OPENCL FP_CONTRACT ON

#if COMPLEX
#define multiply_add(a, b, c) ((a).xx * (b) + ((a).yy * (sum_t)(-(b).y, (b).x) + (c)))
#else
#define multiply_add(a, b, c) ((a) * (b) + (c))
#endif
#define load_term(pointer, index) ((sum_t)load_factor(pointer, index))

#define PLACE(i, j) ((i) * plan.c_stride + (j))
#define STORED(i, j) ((sum_t)load_value(c, PLACE(i, j)))

// What belongs at row `i` and column `j` of the tile of `c`, given the whole sum for it.
#if ACCUMULATES
#define FINISH(sum, i, j) sum = multiply_add((sum_t)scale, sum, STORED(i, j));
#elif defined(PRODUCT)
#define AT(n) (matrix[3 + n] + (long)(row + own_row) * plan.matrices[0].strides[3 + n] \
                             + (long)(column + own_column) * plan.matrices[1].strides[3 + n])
#define FINISH(sum, i, j)                                                                         \
    {                                                                                             \
        const uint own_row = (i), own_column = (j);                                               \
        const value_t PRODUCT = rounded(sum);                                                     \
        sum = ELEMENT(AT);                                                                        \
    }
#else
#define FINISH(sum, i, j)
#endif

// Adds a part of a sum to those that a lone work-item has already put in `c`.
#define PUT(i, j, part, is_first, is_last)                                                        \
    {                                                                                             \
        sum_t sum = ACCUMULATES || (is_first) ? (part) : STORED(i, j) + (part);                   \
        if (ACCUMULATES || (is_last)) { FINISH(sum, i, j) }                                       \
        store_value(c, PLACE(i, j), sum);                                                         \
    }

// Moves the three pointers to this work-group's matrices and to its piece of the sum, and finds the
// corner of its tile. The kernel defines TILE_DOWN and TILE_ACROSS, from `tile`.
#define FIND_TILE(tile_rows, tile_columns)                                                        \
    const ulong across = (plan.columns + (tile_columns) - 1) / (tile_columns);                    \
    const ulong down = (plan.rows + (tile_rows) - 1) / (tile_rows);                               \
    const ulong tile = get_group_id(0) % (down * across), job = get_group_id(0) / (down * across); \
    const ulong column = TILE_ACROSS * (tile_columns), row = TILE_DOWN * (tile_rows);             \
    const long piece = job % plan.pieces, start = piece * plan.piece_depth;                       \
    const long whole_depth = min(plan.piece_depth, plan.depth - start);                           \
    idx_t matrix[OPERANDS];                                                                       \
    LOCATE(matrix, 0, plan.batch, BATCH_RANK, job / plan.pieces)                                  \
    a += matrix[0] + (long)row * plan.a_stride + start * plan.a_depth_stride;                     \
    b += matrix[1] + (long)column * plan.b_stride + start * plan.b_depth_stride;                  \
    c += matrix[2] + (long)row * plan.c_stride + (long)column + piece * plan.piece_stride;        \
    const uint rows = min((ulong)(tile_rows), plan.rows - row);                                   \
    const uint columns = min((ulong)(tile_columns), plan.columns - column);
