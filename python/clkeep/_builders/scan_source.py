"""The OpenCL C of a scan, in three kernels so that no work-group waits for another.

1. Each work-group scans one interval of the input into `clk_partial`.
2. One work-group scans the intervals' last values into `clk_totals`.
3. Each element joins its partial result to the total before it, and runs the output statement.

So all input is read before any output is written, and the two may be the same array. Operands
keep their order, and the neutral element is never an operand.
"""

from string import Template

#: How many values in a row each work-item of a GPU scans. Odd, to avoid bank conflicts.
RUN = 7

FUNCTIONS = Template("""
typedef $ctype scan_type;
typedef $index_ctype index_type;
#define CLK_SEGMENTED $segmented

typedef struct {
    scan_type value;
#if CLK_SEGMENTED
    uchar starts;   // A segment starts at this element.
    uchar crosses;  // One starts somewhere among the elements that `value` covers.
#endif
} clk_item;

static inline clk_item clk_load(CLK_PARAMS const index_type i, long clk_count)
{
    $declare_n
    $fetches
    clk_item clk_result;
    clk_result.value = ($input_expr
    );
#if CLK_SEGMENTED
    $declare_a
    clk_result.starts = clk_result.crosses = ($is_segment_start_expr
    ) ? 1 : 0;
#endif
    return clk_result;
}

static inline clk_item clk_join(CLK_PARAMS clk_item clk_left, clk_item clk_right, long clk_count)
{
    $declare_n
#if CLK_SEGMENTED
    const bool across_seg_boundary = clk_right.crosses;
    clk_right.crosses |= clk_left.crosses;
#else
    const bool across_seg_boundary = false;
#endif
    {
        scan_type a = clk_left.value, b = clk_right.value;
        clk_right.value = ($scan_expr
        );
    }
    return clk_right;
}
#define CLK_JOIN(left, right) clk_join(CLK_ARGS left, right, clk_count)

static inline void clk_output(
    CLK_PARAMS const index_type i, scan_type item, scan_type prev_item, scan_type last_item,
    long clk_count)
{
    $declare_n
    {
$output_statement
        ;
    }
}

#define CLK_SCAN_PARAMS CLK_KERNEL_PARAMS __global clk_item *clk_partial, \\
    __global clk_item *clk_totals, __local clk_item *clk_tile, long clk_count, long clk_span

// The finished result at index k, which lies in the given interval. Mesa's llvmpipe may load for
// both sides of the choice.
#define CLK_RESULT(k, interval) ((interval) == 0 ? clk_partial[k] \\
    : CLK_JOIN(clk_totals[clk_max((long) (interval) - 1, 0L)], clk_partial[k]))

__kernel void ${name}_output(CLK_SCAN_PARAMS)
{
    CLK_UNPACK
    const long clk_group = get_group_id(0), clk_first = clk_group * clk_span;
    const long clk_end = clk_min(clk_first + clk_span, clk_count);
    const clk_item clk_last = CLK_RESULT(clk_count - 1, get_num_groups(0) - 1);
    for (long clk_k = clk_first + get_local_id(0); clk_k < clk_end; clk_k += get_local_size(0)) {
        const clk_item clk_this = CLK_RESULT(clk_k, clk_group);
        scan_type clk_previous = $neutral
        ;
#if CLK_SEGMENTED
        if (!clk_this.starts)
#endif
        if (clk_k > 0)
            clk_previous = CLK_RESULT(clk_k - 1, clk_group - (clk_k == clk_first)).value;
        clk_output(CLK_ARGS clk_k, clk_this.value, clk_previous, clk_last.value, clk_count);
    }
}
""")

_SWEEPS = Template("""
#define CLK_LOAD(k) clk_load(CLK_ARGS k, clk_count)
__kernel void ${name}_intervals(CLK_SCAN_PARAMS)
{
    CLK_UNPACK
    __global clk_item *clk_out = clk_partial;
    const long clk_first = $group * clk_span;
    const long clk_end = clk_min(clk_first + clk_span, clk_count);
$body
}
#undef CLK_LOAD

#define CLK_LOAD(k) clk_partial[((k) + 1) * clk_span - 1]
__kernel void ${name}_totals(CLK_SCAN_PARAMS)
{
    CLK_UNPACK
    __global clk_item *clk_out = clk_totals;
    const long clk_first = $group;  // Zero.
    const long clk_end = (clk_count - 1) / clk_span;  // No interval needs the total of the last.
$body
}
""")

_SEQUENTIAL = """
    clk_item clk_sum = clk_out[clk_first] = CLK_LOAD(clk_first);
    for (long clk_k = clk_first + 1; clk_k < clk_end; ++clk_k)
        clk_out[clk_k] = clk_sum = CLK_JOIN(clk_sum, CLK_LOAD(clk_k));
"""

# Tile by tile: each work-item scans a run in local memory, then the group scans the runs' sums
# by doubling (Hillis and Steele).
_TILED = Template("""
    const int clk_l = get_local_id(0), clk_width = get_local_size(0), clk_run = clk_l * $run;
    __local clk_item *clk_sums = clk_tile + clk_width * $run;
    for (long clk_base = clk_first; clk_base < clk_end; clk_base += clk_width * $run) {
        const int clk_length = clk_min(clk_end - clk_base, (long) clk_width * $run);
        for (int clk_k = clk_l; clk_k < clk_length; clk_k += clk_width) {
            clk_item clk_next = CLK_LOAD(clk_base + clk_k);
            if (clk_k == 0 && clk_base > clk_first)
                clk_next = CLK_JOIN(clk_sums[clk_width - 1], clk_next);
            clk_tile[clk_k] = clk_next;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        clk_item clk_sum;
        if (clk_run < clk_length) {
            clk_sum = clk_tile[clk_run];
            for (int clk_k = clk_run + 1; clk_k < clk_min_int(clk_run + $run, clk_length); ++clk_k)
                clk_tile[clk_k] = clk_sum = CLK_JOIN(clk_sum, clk_tile[clk_k]);
            clk_sums[clk_l] = clk_sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        for (int clk_distance = 1; clk_distance < clk_width; clk_distance *= 2) {
            const bool clk_joins = clk_run < clk_length && clk_l >= clk_distance;
            if (clk_joins)
                clk_sum = CLK_JOIN(clk_sums[clk_l - clk_distance], clk_sums[clk_l]);
            barrier(CLK_LOCAL_MEM_FENCE);
            if (clk_joins)
                clk_sums[clk_l] = clk_sum;
            barrier(CLK_LOCAL_MEM_FENCE);
        }

        for (int clk_k = clk_l; clk_k < clk_length; clk_k += clk_width)
            clk_out[clk_base + clk_k] = clk_k < $run
                ? clk_tile[clk_k] : CLK_JOIN(clk_sums[clk_k / $run - 1], clk_tile[clk_k]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
""").substitute(run=RUN)


def sweeps(name: str, sequential: bool) -> str:
    """Return the first two kernels, for groups of one work-item or of many."""
    body = _SEQUENTIAL if sequential else _TILED
    # Mesa's llvmpipe makes a load even after its loop has ended, if the address is the same
    # throughout a group. It never assumes that of an address that comes from the global id.
    group = "get_global_id(0)" if sequential else "get_group_id(0)"
    return _SWEEPS.substitute(name=name, body=body, group=group)
