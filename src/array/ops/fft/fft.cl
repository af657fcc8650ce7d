// One pass of a Fourier transform. A work-group loads some lines into its buffer, transforms them
// there, and stores them.
//
// Line q of a sequence has the positions q + j * lines_per_sequence. With r = q % done, it is first
// multiplied by the roots of unity j * r of the period done * length, and its frequency k goes to
// (q - r) * length + r + k * done.
//
// A real transform of several passes is `halved`. Of the first pass's frequencies, the upper half are the
// conjugates of the lower. So it stores only the `followed` lowest, the later passes take only the lines
// that come from those, and the last also stores each result's conjugate where that is kept. A
// kernel for one length does the same with its stages if it `halves_within`, and uses LIVE places of a line.
//
// If there are two passes and the second FOLDS, there is no launch for the first. Each line sums for
// itself the one frequency of it that it needs. That reads the whole sequence, but lets several compute
// units share it in one launch.
//
// A kernel for one length that CONVOLVES goes on from the transform as convolve.cl describes.
//
// The host defines real_t, complex_t, BATCH_RANK, CAPACITY, CONVOLVES and FOLDS, and with a fold PREPARES
// in place of that setting. If the settings are constants, it also defines those, PLACE_OF and STAGES.
// Those leave out a FIRST_RADIX and a LAST_RADIX that are above one: such a butterfly is done between a
// work-item's loads, or its stores, and the buffer. FINAL_RADIX is the one before the stores.

#ifdef STAGES
#define SETTING(name) FIXED_##name
#define FOR_SHARES UNROLL for
#define HALVES_WITHIN FIXED_halves_within
// A number of the plan, for which a setting may name a constant.
#define IF_ANY(setting, number, otherwise) (FIXED_##setting ? (idx_t)(number) : (otherwise))
#define UNLESS(setting, number, constant) (FIXED_##setting ? (constant) : (idx_t)(number))
#define LOAD(from) (FIXED_reads_real ? (complex_t)*(from) : *(__global const complex_t *)(from))
#else
#define SETTING(name) (int)plan.name
#define FOR_SHARES for
#define LIVE length
#define HALVES_WITHIN false
#define IF_ANY(setting, number, otherwise) (idx_t)(number)
#define UNLESS(setting, number, constant) (idx_t)(number)
#define PLACE_OF(frequency) (int)PART(places, frequency, 0)
#define LOAD(from) (complex_t)(*(from), (from)[to_imaginary])
#endif

// Each choice has a loop over the work-item's lines to itself, so that a CPU can use vectors.
#define EACH for (int n = 0; n < OWN_LINES; n++)
#define MULTIPLY(real, imaginary)                                                                 \
    {                                                                                             \
        const real_t x = real, y = imaginary, old = re[n];                                        \
        re[n] = old * x - im[n] * y, im[n] = old * y + im[n] * x;                                 \
    }
#define MULTIPLY_SUCCESSIVE(table)                                                                \
    {                                                                                             \
        __global const real_t *factors = (__global const real_t *)(table + position[0]);          \
        EACH MULTIPLY(factors[2 * n], factors[2 * n + 1])                                         \
    }

// Finds this work-item's first line and position, such that neighbours touch neighbouring memory.
// For each of its lines it finds q, r, and where the sequence starts in the input (0) or the
// output (1). A line beyond the last is a copy of that.
#define FIND_LINES(along, operand)                                                                \
    const int number = along ? get_local_id(0) / SHARES : OWN_LINE;                               \
    const int first = along ? get_local_id(0) % SHARES : FIRST_SHARE;                             \
    idx_t start[OWN_LINES], q[OWN_LINES], r[OWN_LINES], position[OWN_LINES];                      \
    real_t re[OWN_LINES], im[OWN_LINES];                                                          \
    for (int own = 0; own < OWN_LINES; own++) {                                                   \
        const uidx_t line = min(first_line + number + own, (idx_t)plan.lines - 1);                \
        const uidx_t inner = IF_ANY(has_inner, plan.inner, 1), row = line / inner;                \
        const uidx_t lines_taken = IF_ANY(is_part, plan.lines_taken, 1);                          \
        const uidx_t outer = IF_ANY(has_outer, row / lines_taken, 0);                             \
        idx_t starts[OPERANDS];                                                                   \
        LOCATE(starts, 0, plan.batch, BATCH_RANK, line - (row - outer) * inner)                   \
        start[own] = starts[operand];                                                             \
        q[own] = IF_ANY(is_part, row - outer * lines_taken, 0);                                   \
        if (SETTING(halved) && SETTING(turns_first))                                              \
            q[own] += (uidx_t)q[own] / (uidx_t)plan.followed * (idx_t)(plan.first_length - plan.followed); \
        r[own] = SETTING(turns_first) ? (uidx_t)q[own] % (uidx_t)plan.done : 0;                   \
    }

// Whether a CPU's lines have their elements side by side, so that it can move them as vectors.
#define FIND_IF_ADJACENT(offset)                                                                  \
    const idx_t base = offset(0);                                                                 \
    bool are_adjacent = SERIAL;                                                                   \
    EACH are_adjacent &= offset(n) == base + 2 * n;

// Whether they are also successive lines of one sequence, whose positions follow one another.
#define ARE_SUCCESSIVE (are_adjacent && q[OWN_LINES - 1] - q[0] == OWN_LINES - 1)

// How many of a line's elements ahead a CPU fetches.
#define AHEAD 8
#if SERIAL
#define PREFETCH(pointer) \
    UNROLL for (int byte = 0; byte <= sizeof(cell_t); byte += 64) PREFETCH_LINE((size_t)(pointer) + byte)
// A processor sees no pattern in short rows that are taken side by side. So each of their elements
// fetches a share of the rows that follow.
#define PREFETCH_ROWS(array, stride, element)                                                     \
    if (stride <= 2 && lines_per_sequence == 1 && length <= 256)                                  \
        PREFETCH(array + start[0] + stride * OWN_LINES * (max(length, 4 * AHEAD) + element))
#else
#define PREFETCH(pointer) {}
#define PREFETCH_ROWS(array, stride, element)
#endif

// Between these two, an element is read from `position` into `re` and `im`. A fold has up to a hundred
// terms or so, whose roundings Kahan's sum keeps from piling up.
#if FOLDS
#define BEGIN_FOLD                                                                                \
    complex_t sum = 0, lost = 0;                                                                  \
    int power = 0;                                                                                \
    _Pragma("unroll 8") for (int part = 0; part < done; part++) {                                 \
        position[0] = j + part * length;
#define END_FOLD                                                                                  \
        const complex_t root = roots[power];                                                      \
        EACH MULTIPLY(root.x, root.y)                                                             \
        const complex_t term = (complex_t)(re[0], im[0]) + lost, total = sum + term;              \
        lost = term - (total - sum), sum = total;                                                 \
        power += power + r[0] < done ? r[0] : r[0] - done;                                        \
    }                                                                                             \
    re[0] = sum.x, im[0] = sum.y;
#else
#define BEGIN_FOLD
#define END_FOLD
#define PREPARES SETTING(prepares)
#endif

#define STAGE_ARGUMENTS buffer, twiddles, radix, gap, LIVE, line_bits
// Runs one stage. A work-group's barriers stay outside all branches.
#define RUN(value, is_wide, run_unrolled)                                                         \
    {                                                                                             \
        const int radix = value;                                                                  \
        gap /= radix;                                                                             \
        BEGIN_WIDE(is_wide)                                                                       \
        if (is_wide) END_WIDE; else run_unrolled;                                                 \
        twiddles += radix + (radix - 1) * gap;                                                    \
        SYNC                                                                                      \
    }
#if SERIAL
#define BEGIN_WIDE(is_wide)
#define END_WIDE stage_0(STAGE_ARGUMENTS)
#elif HAS_WIDE_STAGE
#define BEGIN_WIDE(is_wide)                                                                       \
    complex_t pairs[MOST_TASKS][PAIRS][2];                                                        \
    if (is_wide) compute_pairs(pairs, STAGE_ARGUMENTS);                                           \
    SYNC
#define END_WIDE put_pairs(pairs, STAGE_ARGUMENTS)
#else
#define BEGIN_WIDE(is_wide)
#define END_WIDE
#endif

KERNEL void fft(PARAMETERS)
{
    ARRAYS
    ASK_FOR_TARGET
    SHARED cell_t buffer[CAPACITY];
    // An array's offset counts its elements, and a complex one is two of what these point to.
    input += SETTING(reads_real) ? 0 : plan.input_offset;
    output += SETTING(writes_real) ? 0 : plan.output_offset;
    __global const complex_t *const places = twiddles + plan.places_start;
    __global const complex_t *const turns = twiddles + plan.turns_start;
    __global const complex_t *const roots = twiddles + plan.roots_start;
    const idx_t lines_per_sequence = IF_ANY(is_part, plan.lines_per_sequence, 1);
    const idx_t done = IF_ANY(turns_first, plan.done, 1);
    const idx_t output_stride = UNLESS(writes_dense, plan.output_stride, 2);
    const int length = SETTING(length), line_bits = SETTING(line_bits);
    const idx_t first_line = (idx_t)get_group_id(0) << line_bits;
    int gap = length / FIRST_RADIX;

    {
        FIND_LINES(SETTING(reads_along), 0)
        const idx_t period = plan.period, last = plan.available - 1;
        const idx_t stride = UNLESS(reads_dense, plan.input_stride, 2 - SETTING(reads_real));
        const idx_t middle = plan.middle;
        const int to_imaginary = !SETTING(reads_real);
#define FIRST_SOURCE(n) (start[n] + q[n] * stride)
        FIND_IF_ADJACENT(FIRST_SOURCE)
        FOR_SHARES (int taken = 0; taken < gap; taken += SHARES) {
            // Every load stays in bounds, whether or not its value is used.
            const int offset = min(first + taken, gap - 1);
            real_t held_re[FIRST_RADIX], held_im[FIRST_RADIX];
            UNROLL for (int k = 0; k < FIRST_RADIX; k++) {
                const int j = offset + k * gap;
                EACH position[n] = q[n] + j * lines_per_sequence;
                if (are_adjacent)
                    PREFETCH(input + start[0] + stride * (position[0] + AHEAD * lines_per_sequence))
                PREFETCH_ROWS(input, stride, j)
                // Lines that are all padding, or have none, need no choice for each.
                const bool is_plain = PREPARES && ARE_SUCCESSIVE && to_imaginary && !SETTING(mirrors);
                if (is_plain && position[0] > last) {
                    EACH PUT_ONE(j, number + n, 0, 0)
                    continue;
                }
                const bool prepares_each = PREPARES && !(is_plain && position[OWN_LINES - 1] <= last);
                BEGIN_FOLD
                idx_t source[OWN_LINES];
                EACH source[n] = position[n];
                if (prepares_each && SETTING(mirrors))
                    EACH source[n] = position[n] > middle ? period - position[n] : position[n];
                if (are_adjacent && to_imaginary && !prepares_each) {
                    __global const real_t *from = input + start[0] + stride * source[0];
                    EACH re[n] = from[2 * n], im[n] = from[2 * n + 1] * input_sign;
                    if (SETTING(has_input_factors))
                        MULTIPLY_SUCCESSIVE(input_factors)
                } else {
                    EACH {
                        const idx_t inside = PREPARES ? min((uidx_t)source[n], (uidx_t)last) : source[n];
                        const complex_t both = LOAD(input + start[n] + stride * inside);
                        re[n] = both.x, im[n] = both.y * input_sign;
                    }
                }
                if (!to_imaginary)
                    EACH im[n] = 0;
                if (prepares_each) {
                    if (SETTING(mirrors_conjugates))
                        EACH im[n] = source[n] == 0 || 2 * source[n] == period ? 0
                                     : position[n] > middle ? -im[n] : im[n];
                    if (SETTING(has_input_factors))
                        EACH {
                            const idx_t at = min(position[n], (idx_t)plan.last_input_factor);
                            MULTIPLY(PART(input_factors, at, 0), PART(input_factors, at, 1))
                        }
                    EACH {
                        const bool is_padding = position[n] >= period || source[n] > last;
                        re[n] = is_padding ? 0 : re[n], im[n] = is_padding ? 0 : im[n];
                    }
                }
                END_FOLD
                if (SETTING(turns_first))
                    EACH {
                        real_t root_re, root_im;
                        FIND_TURN(idx_t, j * r[n], root_re, root_im)
                        MULTIPLY(root_re, root_im)
                    }
                if (FIRST_RADIX > 1)
                    held_re[k] = re[0], held_im[k] = im[0];
                else if (first + taken < gap)
                    EACH PUT_ONE(j, number + n, re[n], im[n])
            }
#if FIRST_RADIX > 1
            if (first + taken < gap)
                FOR_RADIX(butterfly, FIRST_RADIX)(held_re, held_im, offset, offset, number, false, 0, buffer,
                                                  twiddles, FIRST_RADIX, gap, LIVE, line_bits);
#endif
        }
    }
    if (FIRST_RADIX > 1)
        twiddles += FIRST_RADIX + (FIRST_RADIX - 1) * gap;
    SYNC

#ifdef STAGES
    STAGES
#if CONVOLVES
    filter_lines(buffer, twiddles, filter, length, line_bits);
    SYNC
    STAGES_BACK
    twiddles -= FIRST_RADIX + (FIRST_RADIX - 1) * gap;
#endif
#else
    for (ulong radices = plan.radices; radices; radices >>= 8)
        RUN(radices & 255, radix > 5 && radix != 8,
            radix == 8 ? stage_8(STAGE_ARGUMENTS)
            : radix == 5 ? stage_5(STAGE_ARGUMENTS)
            : radix == 4 ? stage_4(STAGE_ARGUMENTS)
            : radix == 3 ? stage_3(STAGE_ARGUMENTS)
            : stage_2(STAGE_ARGUMENTS))
#endif

    FIND_LINES(SETTING(writes_along), 1)
    const int lines = min((idx_t)OWN_LINES, (idx_t)plan.lines - first_line - number);
    const idx_t half_way = plan.symmetric_period % 2 ? 0 : plan.symmetric_period / 2;
#define FIRST_TARGET(n) (start[n] + ((q[n] - r[n]) * length + r[n]) * output_stride)
    FIND_IF_ADJACENT(FIRST_TARGET)
    const int stored = SETTING(halved) && !SETTING(turns_first) ? plan.followed : length;
    int origin[OWN_LINES];
    if (SETTING(halved) && SETTING(finishes))
        EACH origin[n] = (uidx_t)r[n] % (uidx_t)plan.first_length;
    // The last butterflies each make the frequencies that share a remainder by `lows`.
    const int lows = length / FINAL_RADIX, live_lows = LIVE / FINAL_RADIX;
    FOR_SHARES (int taken = 0; taken < live_lows; taken += SHARES) {
        if (SETTING(halved) && taken >= stored)
            break;
        int low = min(first + taken, live_lows - 1);
        if (HALVES_WITHIN) {
            origin[0] = (uint)low % (FIRST_RADIX / 2 + 1);
            low = (uint)low / (FIRST_RADIX / 2 + 1) * FIRST_RADIX + origin[0];
        }
        const int place = PLACE_OF(low);
#if FINAL_RADIX > 1
        real_t kept[FINAL_RADIX][2];
        FOR_RADIX(closing_butterfly, FINAL_RADIX)(kept, CONVOLVES ? low : place, CONVOLVES ? low : 0, number, buffer,
                                                  twiddles, FINAL_RADIX, CONVOLVES ? lows : 1, length, line_bits);
#endif
        UNROLL for (int high = 0; high < FINAL_RADIX; high++) {
            const int k = low + high * lows;
            EACH {
#if FINAL_RADIX > 1
                re[n] = kept[high][0], im[n] = kept[high][1];
#else
                GET_ONE(place, number + n, re[n], im[n])
#endif
                position[n] = (q[n] - r[n]) * length + r[n] + k * done;
            }
            // Lines that are all cut off, or all kept, need no choice for each.
            const bool is_plain = SETTING(finishes) && ARE_SUCCESSIVE && !SETTING(halved) && !SETTING(writes_real);
            if (is_plain && position[0] >= (idx_t)plan.kept)
                continue;
            const bool finishes_each = SETTING(finishes) && !(is_plain && position[OWN_LINES - 1] < (idx_t)plan.kept);
            if (!finishes_each && SETTING(has_output_factors)) {
                EACH im[n] = -im[n];
                MULTIPLY_SUCCESSIVE(output_factors)
            } else if (SETTING(has_output_factors))
                EACH {
                    const idx_t at = min(position[n], (idx_t)plan.last_output_factor);
                    im[n] = -im[n];
                    MULTIPLY(PART(output_factors, at, 0), PART(output_factors, at, 1))
                }
            EACH re[n] *= output_scales.x, im[n] *= output_scales.y;
            if (SETTING(finishes) && SETTING(has_real_ends))
                EACH im[n] = position[n] == 0 || position[n] == half_way ? 0 : im[n];
            if (SETTING(halved) && SETTING(finishes) || HALVES_WITHIN)
                EACH {
                    const int twice = 2 * origin[n], most = HALVES_WITHIN ? FIRST_RADIX : plan.first_length;
                    if (twice > most)
                        position[n] = plan.kept;
                    else if (position[n] >= (idx_t)plan.kept && twice > 0 && twice < most)
                        position[n] = (idx_t)plan.symmetric_period - position[n], im[n] = -im[n];
                }

            PREFETCH_ROWS(output, output_stride, k)
#define TARGET (output + start[n] + position[n] * output_stride)
            if (first + taken >= live_lows || k >= stored)
                continue;
            else if (are_adjacent && !finishes_each) {
                __global real_t *to = output + start[0] + position[0] * output_stride;
                EACH to[2 * n] = re[n], to[2 * n + 1] = im[n];
            } else if (SERIAL && !SETTING(finishes)) {
                // A copy of the last line stores the same values again.
                UNROLL EACH *(__global complex_t *)TARGET = (complex_t)(re[n], im[n]);
            } else if (SETTING(writes_real)) {
                EACH if (n < lines && position[n] < (idx_t)plan.kept)
                    *TARGET = re[n];
            } else {
                EACH if (n < lines && (!SETTING(finishes) || position[n] < (idx_t)plan.kept))
                    *(__global complex_t *)TARGET = (complex_t)(re[n], im[n]);
            }
        }
    }
}
