// What the kernels share that reduce an expression over some axes. Each output's elements are cut into
// chunks, and the result has the shape (chunks, outputs); the host reduces that again until one chunk
// is left.
//
// The host defines:
//   the element `value`
//   IDENTITY and combine(), or precedes() to find positions, or DEVIATIONS and READS_PARTS
//   END(output, total), if the totals go through more steps in place of being stored
//   the walks' KEPT_RANK and REDUCED_RANK, and ELEMENT(at) for the expression
//     (`at(n)` may be a sum without brackets, whose terms a CPU adds to a pointer one by one)
//   BATCH and REST_BATCH, for work-groups
//   COLUMNS, ABREAST, UNIT_STEPS, ZERO_STEPS and DOUBLE_STEPS, for CPUs
//   SHORT, the short rows of a work-item, and SHORT_ROW, a length that they stay below
//   WIDEST, the most columns of a work-item that sums them in vectors
//   SHARED_ROWS, with a bit for each operand that has one row for all
//   IS_ONE_VECTOR, if the lanes of a long row can be taken in one step
//   IS_SCATTERED, if they could but for strides that the compiler does not know
//   MAY_STAGE, if they cannot or are complex, and are no type of the user's
//   COUNTS, if it adds up bools as integers
//   IS_STORED, if the expression is one array
//   STOPS_EARLY, if the totals are bools, which one element that is not the identity decides
//   BEATS, the comparison by which a CPU finds positions among floats
//   PART_T, the type of a complex number's parts, which a CPU merges apart, and whether it ADDS them
//   FINDS_AFTERWARDS, if the kernel merges values alone and then looks for their position

// Operand n's stride along `axis`. Loads become vectors only where it is known to be 0, 1 or 2.
#define IS_AMONG(steps, n) (steps >> ((n) < 8 ? (n) : 8) & 1)
#define STEP(axis, n) \
    (IS_AMONG(UNIT_STEPS, n) ? 1 : IS_AMONG(ZERO_STEPS, n) ? 0 : IS_AMONG(DOUBLE_STEPS, n) ? 2 : plan.axis.strides[n])
// From one row of a narrow matrix to the next. An operand is the whole of it, one row or one column.
#define PITCH(n) (IS_AMONG(SHARED_ROWS, n) ? 0 : IS_AMONG(UNIT_STEPS, n) ? COLUMNS : 1)
#define LOCATE_OUTPUT(output) LOCATE(start, 0, plan.kept, KEPT_RANK, output)
#define LOCATE_ELEMENT(flat) LOCATE(at, start[n], plan.reduced, REDUCED_RANK, flat)

// Staged elements are first put side by side, in a loop of their own that the compiler makes the best of.
// Scattered ones are sooner taken singly, but for AVX-512 it would gather those, and the totals too.
#if MAY_STAGE && (!IS_SCATTERED || defined(__AVX512F__))
#define IS_STAGED 1
#endif

#define FIRST (chunk * plan.chunk_length)

// After the first pass, a position is that of an earlier chunk, and `origins` has what it found.
// Until then only its first element exists.
#define ORIGIN(output, flat) origins[plan.has_origins ? (flat) * plan.outputs + (output) : 0]
#define STORE_FOUND(output, value, position)                                                      \
    (store_value(values, RESULT(output), value),                                                  \
     positions[RESULT(output)] = plan.has_origins ? ORIGIN(output, FIRST + (position)) : FIRST + (position))

#if defined(FIND_POSITION) && !FINDS_AFTERWARDS

typedef struct {
    value_t value;
    // Counted from the chunk's start, so that it is no wider than most values.
    int position;
} total_t;

HELPER total_t total_of(value_t value, int position)
{
    const total_t total = {value, position};
    return total;
}

// Of equal values the earliest wins, whatever the order of merging.
HELPER total_t merge(total_t a, total_t b)
{
    const bool second = precedes(b.value, a.value)
        | (!precedes(a.value, b.value) & (b.position < a.position));
    return total_of(second ? b.value : a.value, second ? b.position : a.position);
}

// The same, if `b` is known to come later.
HELPER total_t append(total_t a, total_t b)
{
    const bool second = precedes(b.value, a.value);
    return total_of(second ? b.value : a.value, second ? b.position : a.position);
}

// This wins only if every element is the identity, and then the first one is the answer.
#define NOTHING total_of(IDENTITY, 0)
#define FETCH(at, flat) total_of(ELEMENT(at), (uint)(flat) - (uint)FIRST)
#define STORE(output, total) STORE_FOUND(output, (total).value, (total).position)
// A row of totals is never an array of structs. Loops over one would not become vectors, and
// Mesa 25.0 loses the structs that an unrolled loop stores in it.
#define ROW(space, row, length) space value_t row##_values[length]; space int row##_positions[length]
#define GET(row, i) total_of(row##_values[i], row##_positions[i])
#define PUT(row, i, total) \
    { const total_t put = (total); row##_values[i] = put.value; row##_positions[i] = put.position; }

#elif defined(DEVIATIONS)

// Chan, Golub and LeVeque's pairwise update. Elements count from their output's first one, so that
// a mean which is far from zero costs no precision. They and their means are kept as quarters, so
// that no difference of finite ones overflows.
typedef struct {
    value_t squares, mean, count;
} total_t;

HELPER total_t total_of(value_t squares, value_t mean, value_t count)
{
    const total_t total = {squares, mean, count};
    return total;
}

// An infinite element makes the result NaN.
HELPER total_t total_of_one(value_t element) { return total_of(element - element, element, 1); }

HELPER total_t merge(total_t a, total_t b)
{
    const value_t count = a.count + b.count, gap = b.mean - a.mean;
    const value_t step = gap * (b.count / (count > 0 ? count : 1));
    return total_of(a.squares + b.squares + step * a.count * 16 * gap, a.mean + step, count);
}

#define append merge
#define NOTHING total_of(0, 0, 0)
// Partial results have the shape (3, chunks, outputs).
#if READS_PARTS
#define PART(at, k) load_value(in0, in0_at + at(0) + (k) * (idx_t)(plan.length * plan.outputs))
#define FETCH(at, flat) total_of(PART(at, 0), PART(at, 1), PART(at, 2))
#else
#define FETCH(at, flat) total_of_one(0.25f * (ELEMENT(at)) - 0.25f * (ELEMENT(AT_FIRST)))
#endif
#define PLANE ((plan.length + plan.chunk_length - 1) / plan.chunk_length * plan.outputs)
#define VALUE(total) (total).squares
// The last pass has room only for the squares, so they overwrite the other two.
#define STORE(output, total)                                                                      \
    (store_value(values, RESULT(output) + (plan.is_last ? 0 : 2 * PLANE), (total).count),         \
     store_value(values, RESULT(output) + (plan.is_last ? 0 : PLANE), (total).mean),              \
     store_value(values, RESULT(output), (total).squares))
#define ROW(space, row, length) space value_t row##_squares[length], row##_means[length], row##_counts[length]
#define GET(row, i) total_of(row##_squares[i], row##_means[i], row##_counts[i])
#define PUT(row, i, total) \
    { const total_t put = (total); row##_squares[i] = put.squares; row##_means[i] = put.mean; row##_counts[i] = put.count; }

#else

#if defined(BEATS)
// A processor has an instruction for the second choice, and need not wait for `a` to make the first.
HELPER value_t combine(value_t a, value_t b) { return b != b ? (value_t)NAN : b BEATS a ? b : a; }
#elif defined(FIND_POSITION)
HELPER value_t combine(value_t a, value_t b) { return precedes(b, a) ? b : a; }
#endif
typedef value_t total_t;
#define NOTHING IDENTITY
#define FETCH(at, flat) ELEMENT(at)
#define VALUE(total) (total)
#define STORE(output, total) store_value(values, RESULT(output), total)
#define append merge
// Loops become vectors only if they treat the parts apart.
#if defined(PART_T) && ADDS
HELPER total_t merge(total_t a, total_t b) { return (total_t)(a.x + b.x, a.y + b.y); }
#else
#define merge combine
#endif
#ifdef PART_T
#define ROW(space, row, length) space PART_T row##_reals[length], row##_imaginaries[length]
#define GET(row, i) (total_t)(row##_reals[i], row##_imaginaries[i])
#define PUT(row, i, total) { const total_t put = (total); row##_reals[i] = put.x; row##_imaginaries[i] = put.y; }
#else
#define ROW(space, row, length) space total_t row[length]
#define GET(row, i) row[i]
#define PUT(row, i, total) row[i] = (total)
#endif

#endif

#ifdef END
#undef STORE
#define STORE(output, total) END(output, VALUE(total))
#endif

#define RESULT(output) (chunk * plan.outputs + (output))
#define APPEND(row, i, total) PUT(row, i, append(GET(row, i), total))
