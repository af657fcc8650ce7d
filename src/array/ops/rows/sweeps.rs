//! The loops that take a row through the code for one element, and merge its totals.
//!
//! That code sees the position `i`, and adds to `t{step}`. Afterwards `r{step}` holds the total.

use crate::array::codegen::steps::each_of;
use crate::array::tuning::Tuning;

/// The work-items of a row that each merge a part of its partial totals.
pub const PARTS: usize = 8;

/// A step that is a total, with the step that it merges.
pub struct Total {
    pub at: u16,
    pub of: u16,
    pub ty: String,
    pub identity: String,
    pub merge: String,
}

/// A CPU's sweep in independent lanes, which become vectors.
pub fn in_lanes(tuning: &Tuning, totals: &[Total], element: &str) -> String {
    if totals.is_empty() {
        return format!("for (idx_t i = 0; i < count; i++) {{\n{element}}}\n");
    }
    let lanes = tuning.rows_lanes;
    let some = |count: &str| {
        format!("for (idx_t k = 0; k < {count}; k++) {{ const idx_t i = done + k;\n{element}}}")
    };
    let (whole, rest) = (some(&lanes.to_string()), some("end - done"));
    let run = format!(
        "idx_t done = start;\nfor (; done + {lanes} <= end; done += {lanes}) {whole}\n{rest}"
    );
    in_runs(tuning, totals, lanes, &run)
}

/// Takes a row through `run` in pieces from `start` to `end`, so that no total takes many
/// roundings.
pub fn in_runs(tuning: &Tuning, totals: &[Total], lanes: usize, run: &str) -> String {
    let (mut declared, mut before, mut after) = (String::new(), String::new(), String::new());
    for Total { at, ty, identity, merge, .. } in totals {
        declared += &format!("{ty} r{at} = {identity};\n");
        before += &format!("{ty} t{at}[{lanes}];\n{} t{at}[k] = {identity};\n", each_of(lanes));
        for gap in (0..lanes.ilog2()).rev().map(|bits| 1 << bits) {
            after += &format!("{} t{at}[k] = {merge}(t{at}[k], t{at}[k + {gap}]);\n", each_of(gap));
        }
        after += &format!("r{at} = {merge}(r{at}, t{at}[0]);\n");
    }
    let piece = lanes * tuning.reduce_lane_run;
    format!(
        "{declared}for (idx_t start = 0; start < count; start += {piece}) {{
                const idx_t end = min(start + {piece}, count);
                {before}{run}\n{after}}}\n"
    )
}

/// A GPU's sweep, in which neighbouring work-items take neighbouring elements. Its first `held` are
/// written out as `first`, so that all their loads are in flight at once.
pub fn in_group(totals: &[Total], held: usize, first: &str, element: &str) -> String {
    let each = |text: &dyn Fn(&Total) -> String| totals.iter().map(text).collect::<String>();
    let declared = each(&|Total { at, ty, identity, .. }| format!("{ty} t{at} = {identity};\n"));
    let sweep = format!(
        "{declared}{} {{
            const bool is_there = (idx_t)(lane + k * lanes) < count;
            const idx_t i = is_there ? lane + k * lanes : 0;
            {first}
        }}
        #pragma unroll 4
        for (idx_t i = lane + {held} * lanes; i < count; i += lanes) {{\n{element}}}\n",
        each_of(held)
    );
    if totals.is_empty() {
        return sweep;
    }
    let share = each(&|Total { at, .. }| format!("shared{at}[id] = t{at};\n"));
    let merge = |into: &str, from: &str| {
        each(&|Total { at, merge, .. }| {
            format!("{into}{at} = {merge}({into}{at}, shared{at}[{from}]);\n")
        })
    };
    let first = each(&|Total { at, ty, .. }| format!("{ty} r{at} = shared{at}[id - lane];\n"));
    format!(
        "{sweep}{share}barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < parts) {{
            #pragma unroll 4
            for (uint k = parts; k < lanes; k += parts) {{ {} }}
            {share}
        }}
        barrier(CLK_LOCAL_MEM_FENCE);
        {first}_Pragma(\"unroll\") for (uint k = 1; k < {PARTS}; k++) {{
            const uint part = id - lane + min(k, parts - 1);
            if (k < parts) {{ {} }}
        }}\n",
        merge("t", "id + k"),
        merge("r", "part"),
    )
}
