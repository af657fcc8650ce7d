//! The source of the kernel that sweeps rows.
//!
//! The outputs are the first operands, and the formula's arrays follow. `p{operand}` points at a
//! row, and `r{step}` holds a step that is constant along it.

use super::Form;
use super::sweeps::{PARTS, Total, in_group, in_lanes, in_runs};
use crate::array::codegen::element::{load, store};
use crate::array::codegen::source::Source;
use crate::array::formula::Step;
use crate::array::tuning::Tuning;
use crate::array::{Reduction, Result};

/// The most steps of which a GPU's work-item keeps its first elements in registers.
const MOST_HELD: usize = 3;

struct Writer<'a> {
    form: &'a Form<'a>,
    tuning: &'a Tuning,
    /// For each step, the sweeps that must have ended before it can be computed.
    levels: Vec<usize>,
    /// For each step, whether it is constant along a row.
    is_constant: Vec<bool>,
    /// Steps that an earlier sweep has left in an output's row on a CPU, with that output.
    parked: Vec<(u16, usize)>,
    /// Those that it has left in `held{step}` on a GPU.
    held: Vec<u16>,
}

pub(super) fn write(source: &mut Source, form: &Form, tuning: &Tuning) -> Result<()> {
    source.index_type(form.index);
    let mut writer = Writer::new(form, tuning);
    let (formula, outputs) = (form.formula, form.results.len());
    let (mut parameters, mut pointers) = (Vec::new(), form.walk.offsets("w", "row"));
    for (k, &at) in form.results.iter().enumerate() {
        let ty = source.stored_ty(formula.node(at).dtype);
        parameters.push(format!("global {ty} *restrict out{k}, idx_t out{k}_at"));
        pointers += &format!("global {ty} *p{k} = out{k} + (out{k}_at + w_o{k});\n");
    }
    for (k, dtype) in formula.array_types().enumerate() {
        let (ty, operand) = (source.stored_ty(dtype), outputs + k);
        pointers +=
            &format!("global const {ty} *p{operand} = in{k} + (in{k}_at + w_o{operand});\n");
    }
    let mut parameters = parameters.join(", ") + &source.input_parameters(formula, "restrict");
    parameters += &form.walk.parameters("w");
    for operand in (0..form.steps.len()).filter(|&operand| form.steps[operand].is_none()) {
        parameters += &format!(", idx_t step{operand}");
    }

    let (mut body, mut shared) = (String::new(), String::new());
    for level in 0..=writer.levels.iter().copied().max().unwrap_or(0) {
        let totals = writer.totals(source, level)?;
        for Total { at, ty, .. } in &totals {
            shared += &format!("local {ty} shared{at}[WIDTH];\n");
        }
        body += &writer.constants(source, level)?;
        body += &writer.sweep(source, level, &totals)?;
    }
    let rows = match tuning.is_cpu {
        true => "const idx_t first = (idx_t)get_global_id(0) * share, count = length;
            const bool leads = true;
            for (idx_t row = first; row < min(first + share, rows); row++)"
            .into(),
        // A work-item past the last row has no elements, but still comes to the barriers.
        false => format!(
            "{shared}const uint id = get_local_id(0), lanes = 1 << share, lane = id & (lanes - 1);
            const uint parts = min(lanes, {PARTS}u);
            const idx_t own = (idx_t)get_group_id(0) * (WIDTH >> share) + (id >> share);
            const idx_t row = min(own, rows - 1), count = own < rows ? length : 0;
            const bool leads = lane == 0 && own < rows;"
        ),
    };
    source.push(&format!(
        "KERNEL void array_rows({parameters}, idx_t rows, idx_t length, idx_t share) {{
            {rows}
            {{\n{pointers}{body}}}
        }}"
    ));
    Ok(())
}

impl<'a> Writer<'a> {
    fn new(form: &'a Form<'a>, tuning: &'a Tuning) -> Self {
        let (mut levels, mut is_constant) = (Vec::<usize>::new(), Vec::<bool>::new());
        for node in form.formula.nodes() {
            let operands = || node.step.operands().iter().map(|&at| usize::from(at));
            let level = operands().map(|at| levels[at]).max().unwrap_or(0);
            levels.push(level + usize::from(matches!(node.step, Step::Total(..))));
            is_constant.push(match node.step {
                Step::Array(k) => form.steps[form.results.len() + usize::from(k)] == Some(0),
                Step::Total(..) => true,
                _ => operands().all(|at| is_constant[at]),
            });
        }
        Writer { form, tuning, levels, is_constant, parked: Vec::new(), held: Vec::new() }
    }

    fn level(&self, at: u16) -> usize {
        self.levels[usize::from(at)]
    }

    /// The totals that the sweep of `level` makes.
    fn totals(&self, source: &mut Source, level: usize) -> Result<Vec<Total>> {
        let mut totals = Vec::new();
        for (at, node) in (0..).zip(self.form.formula.nodes()) {
            if let Step::Total(reduction, of) = node.step
                && self.level(of) == level
            {
                let ty = source.ty(node.dtype);
                let identity = format!("({ty})({})", reduction.identity(node.dtype));
                let merge = source.op(Reduction::merging_op(reduction)?, node.dtype)?;
                totals.push(Total { at, of, ty, identity, merge });
            }
        }
        Ok(totals)
    }

    /// The outputs of `level` that have one element for a row, or else those that have a whole row.
    fn outputs(&self, level: usize, one_per_row: bool) -> Vec<(u16, usize)> {
        let is_wanted = |&(at, output): &(u16, usize)| {
            self.level(at) == level && (self.form.steps[output] == Some(0)) == one_per_row
        };
        self.form.results.iter().copied().zip(0..).filter(is_wanted).collect()
    }

    fn distance(&self, operand: usize, index: &str) -> String {
        match self.form.steps[operand] {
            Some(0) => "0".into(),
            Some(_) => index.into(),
            None => format!("({index}) * step{operand}"),
        }
    }

    /// The code for the element `index` of a step that is in memory.
    fn in_memory(&self, at: u16, index: &str) -> Option<String> {
        let node = self.form.formula.node(at);
        let operand = match node.step {
            Step::Array(k) => self.form.results.len() + usize::from(k),
            _ => self.parked.iter().find(|(parked, _)| *parked == at)?.1,
        };
        Some(load(node.dtype, &format!("p{operand}"), &self.distance(operand, index)))
    }

    fn store(&self, (at, output): (u16, usize), index: &str, value: &str) -> String {
        let (dtype, pointer) = (self.form.formula.node(at).dtype, format!("p{output}"));
        store(dtype, &pointer, &self.distance(output, index), value) + ";"
    }

    /// Declares the constants that `level` makes known, and stores those that are results.
    fn constants(&self, source: &mut Source, level: usize) -> Result<String> {
        let (formula, mut code) = (self.form.formula, String::new());
        for (at, node) in (0..).zip(formula.nodes()) {
            if !self.is_constant[usize::from(at)]
                || self.level(at) != level
                || matches!(node.step, Step::Total(..))
            {
                continue;
            }
            let given = |other: u16, _: &str| match other == at {
                true => self.in_memory(at, "0"),
                false => Some(format!("r{other}")),
            };
            // The library's vector forms may round otherwise, and other kernels use those.
            let value = match node.vector_form().filter(|_| self.tuning.is_cpu) {
                Some(_) => {
                    let batch = self.tuning.elementwise_library_lanes;
                    let steps = source.batched_steps(formula, &[at], batch, &given, &|_| None)?;
                    format!("const int left = {batch};\n{steps}r{at} = v{at}[0];")
                }
                None => source.steps(formula, &[at], &given)? + &format!("r{at} = v{at};"),
            };
            code += &format!("{} r{at};\n{{ {value} }}\n", source.ty(node.dtype));
        }
        for output in self.outputs(level, true) {
            code += &format!("if (leads) {}\n", self.store(output, "0", &format!("r{}", output.0)));
        }
        Ok(code)
    }

    /// One pass over a row, which stores the results of `level` and declares `totals`.
    fn sweep(&mut self, source: &mut Source, level: usize, totals: &[Total]) -> Result<String> {
        let (formula, mut stored) = (self.form.formula, self.outputs(level, false));
        let wanted = |stored: &[(u16, usize)]| -> Vec<u16> {
            stored.iter().map(|(at, _)| *at).chain(totals.iter().map(|total| total.of)).collect()
        };
        let is_given = |at| self.is_constant[usize::from(at)] || self.in_memory(at, "").is_some();
        let mut computed = formula.needed_for(&wanted(&stored), is_given);
        computed.retain(|&at| !is_given(at));
        if wanted(&stored).is_empty() {
            return Ok(String::new());
        }
        let is_batched = self.tuning.is_cpu
            && computed.iter().any(|&at| formula.node(at).vector_form().is_some());
        if is_batched {
            stored.extend(self.worth_parking(level, &computed));
        }

        let given = |at: u16, k: &str| match self.is_constant[usize::from(at)] {
            true => Some(format!("r{at}")),
            false => self.in_memory(at, &format!("i + {k}")),
        };
        // The statements for the element `index`, whose totals are in `lane`.
        let uses = |index: &str, lane: &str, value_of: &dyn Fn(u16) -> String| {
            let stores =
                stored.iter().map(|&output| self.store(output, index, &value_of(output.0)));
            let merge = |Total { at, of, merge, .. }: &Total| {
                format!("t{at}{lane} = {merge}(t{at}{lane}, {});\n", value_of(*of))
            };
            stores.chain(totals.iter().map(merge)).collect::<String>()
        };
        let code = if is_batched {
            let batch = self.tuning.elementwise_library_lanes;
            let steps =
                source.batched_steps(formula, &wanted(&stored), batch, &given, &|_| None)?;
            let uses = source.batched_uses(formula, &wanted(&stored), batch, &|k, value_of| {
                uses(&format!("i + {k}"), &format!("[{k}]"), value_of)
            });
            let run = format!(
                "for (idx_t i = start; i < end; i += {batch}) {{
                    const idx_t left = end - i;\n{steps}{uses}}}"
            );
            in_runs(self.tuning, totals, batch, &run)
        } else if self.tuning.is_cpu {
            let steps = source.steps(formula, &wanted(&stored), &given)?;
            in_lanes(self.tuning, totals, &(steps + &uses("i", "[k]", &|at| format!("v{at}"))))
        } else {
            let uses = uses("i", "", &|at| format!("v{at}"));
            let element = source.steps(formula, &wanted(&stored), &given)? + &uses;
            let held = |at: u16, k: &str| match self.held.contains(&at) {
                true => Some(format!("held{at}[k]")),
                false => given(at, k),
            };
            let mut kept = formula.needed_for(&wanted(&stored), |at| held(at, "0").is_some());
            kept.retain(|at| !self.is_constant[usize::from(*at)] && !self.held.contains(at));
            kept.retain(|&at| self.is_needed_after(level, at));
            kept.truncate(MOST_HELD - self.held.len());
            let mut first = source.steps(formula, &wanted(&stored), &held)?;
            let (count, mut declared) = (self.form.per_lane, String::new());
            for at in &kept {
                declared += &format!("{} held{at}[{count}];\n", source.ty(formula.node(*at).dtype));
                first += &format!("held{at}[k] = v{at};\n");
            }
            first += &format!("if (is_there) {{ {uses} }}");
            self.held.extend(kept);
            return Ok(declared + &in_group(totals, count, &first, &element));
        };
        self.parked.retain(|(_, output)| stored.iter().all(|(_, other)| other != output));
        self.parked.extend(stored);
        Ok(code)
    }

    /// Whether step `at` is an operand of one that comes after the sweep of `level`.
    fn is_needed_after(&self, level: usize, at: u16) -> bool {
        (0..).zip(self.form.formula.nodes()).any(|(user, node)| {
            let is_total = matches!(node.step, Step::Total(..));
            !is_total && self.level(user) > level && node.step.operands().contains(&at)
        })
    }

    /// The last costly step of `computed` that a later sweep needs too, with an output whose row is
    /// free until then.
    fn worth_parking(&self, level: usize, computed: &[u16]) -> Option<(u16, usize)> {
        let formula = self.form.formula;
        let is_costly = |at: u16| {
            let needed = formula.needed_for(&[at], |other| !computed.contains(&other));
            needed
                .iter()
                .any(|&at| computed.contains(&at) && formula.node(at).vector_form().is_some())
        };
        let at = computed
            .iter()
            .copied()
            .rfind(|&at| self.is_needed_after(level, at) && is_costly(at))?;
        let mut later = (level + 1..=super::MOST_TOTALS).flat_map(|it| self.outputs(it, false));
        let (_, output) = later.find(|&(result, output)| {
            formula.node(result).dtype == formula.node(at).dtype
                && self.parked.iter().all(|(_, taken)| *taken != output)
        })?;
        Some((at, output))
    }
}
