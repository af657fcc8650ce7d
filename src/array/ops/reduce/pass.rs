//! Running `reduce.cl`, again on its own partial results until one is left for each output.

use super::Reduction;
use super::division::{CpuForm, Division, Loops};
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::inputs::Inputs;
use crate::array::codegen::params::{In, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::formula::Formula;
use crate::array::tuning::Tuning;
use crate::array::{Array, DType, Executor, Expr, Result};

parameters! {
    pub(super) struct Merge<'a> {
        /// Contiguous, in the shape (chunks, outputs).
        values: Out<'a> = "stored_value_t",
        outputs: usize,
        /// The elements of each output.
        length: usize,
        chunk_length: usize,
        blocks: usize,
        lane_bits: usize,
        lane_shift: usize,
        column_shift: usize,
        kept: &'a Walk = "KEPT_RANK",
        reduced: &'a Walk = "REDUCED_RANK",
    }
}

impl<'a> Merge<'a> {
    pub(super) fn new(values: &'a Array, loops: &'a Loops, division: Division) -> Self {
        let Division { blocks, chunk_length, lane_bits, lane_shift, column_shift } = division;
        Merge {
            values: Out(values),
            outputs: loops.kept.len(),
            length: loops.reduced.len(),
            chunk_length,
            blocks,
            lane_bits,
            lane_shift,
            column_shift,
            kept: &loops.kept,
            reduced: &loops.reduced,
        }
    }
}

parameters! {
    struct MergeInputs<'a> {
        merge: Merge<'a>,
        inputs: Inputs<'a>,
    }
}

parameters! {
    struct FindPosition<'a> {
        merge: MergeInputs<'a>,
        /// Laid out like the values.
        positions: Out<'a> = "long",
        /// The positions that the pass before found.
        origins: Option<In<'a>> = "long",
    }
}

/// All that a reduction kernel's source depends on.
#[derive(Hash)]
struct Form<'a> {
    reduction: Reduction,
    formula: &'a Formula,
    ranks: [usize; 2],
    index: IndexWidth,
    cpu: Option<CpuForm>,
}

impl Form<'_> {
    /// How many elements a GPU work-item fetches at once. Each is a copy of the formula.
    fn batch(&self, tuning: &Tuning) -> usize {
        let is_plain = self.formula.nodes().len() <= 3 && self.ranks[1] == 1;
        match self.formula.dtype().size() {
            _ if !is_plain => tuning.reduce_batch / 4,
            ..=4 if !self.reduction.finds_position() => tuning.reduce_batch,
            _ => tuning.reduce_batch / 2,
        }
    }

    fn write(&self, source: &mut Source, tuning: &Tuning) -> Result<()> {
        source.walks(self.formula.array_types().count(), self.index);
        self.reduction.declare(source, self.formula.dtype())?;
        source.inputs(self.formula)?;
        source.define("KEPT_RANK", self.ranks[0]);
        source.define("REDUCED_RANK", self.ranks[1]);
        match self.reduction.finds_position() {
            true => source.parameters::<FindPosition>(),
            false => source.parameters::<MergeInputs>(),
        }
        match self.cpu {
            Some(CpuForm { across, is_short, unit_steps, zero_steps }) => {
                source.define("ACROSS", across.is_some());
                let lanes = if is_short { tuning.reduce_short_lanes } else { tuning.reduce_lanes };
                source.define("COLUMNS", across.unwrap_or(lanes));
                source.define("SHORT", if is_short { tuning.reduce_short_outputs } else { 0 });
                source.define("UNIT_STEPS", unit_steps);
                source.define("ZERO_STEPS", zero_steps);
            }
            None => source.define("BATCH", self.batch(tuning)),
        }
        source.push(include_str!("reduce.cl"));
        Ok(())
    }
}

impl Executor<'_> {
    /// Runs one pass, and then reduces its partial results. `origins` has the positions that an
    /// earlier pass found. The result has `result_shape`, and is `out` if that is given.
    #[track_caller]
    pub(super) fn reduce_loops(
        &self,
        reduction: Reduction,
        input: &Expr,
        loops: &Loops,
        origins: Option<&Array>,
        (result_shape, out): (&[usize], Option<&Array>),
    ) -> Result<Array> {
        let (outputs, length, tuning) = (loops.kept.len(), loops.reduced.len(), self.tuning());
        let cpu = self.is_cpu().then(|| loops.cpu_form(tuning, input.dtype()));
        let index = match cpu {
            Some(_) => IndexWidth::Wide,
            None => IndexWidth::covering(outputs * length.max(1), input.arrays().iter().copied()),
        };
        let ranks = [loops.kept.rank(), loops.reduced.rank()];
        let form = Form { reduction, formula: input.formula(), ranks, index, cpu };
        let launcher = self.launcher("reduce", &form, tuning.group_width, |source, _| {
            form.write(source, tuning).map(|()| source.name_step(reduction.name()))
        })?;
        let units = self.limits().compute_units;
        let division = match cpu {
            Some(cpu) if cpu.is_short => loops.divide_short_rows(tuning),
            Some(cpu) => loops.divide_for_cpu(tuning, cpu.across, units),
            None => loops.divide_for_gpu(tuning, launcher.width, form.batch(tuning), units),
        };

        let (blocks, chunks) = (division.blocks, length.div_ceil(division.chunk_length).max(1));
        let (shape, given) =
            if chunks == 1 { (result_shape, out) } else { (&[chunks, outputs][..], None) };
        let (values, positions) = match reduction.finds_position() {
            true => (
                self.output(shape, input.dtype())?,
                Some(self.output_or(given, shape, DType::Int64)?),
            ),
            false => (self.output_or(given, shape, input.dtype())?, None),
        };
        let merge = MergeInputs {
            merge: Merge::new(&values, loops, division),
            inputs: Inputs::of(input, index),
        };
        // SAFETY: the loops visit the operands' own elements, `origins` is laid out like the one
        // operand, and each of `chunks * outputs` results is written once.
        unsafe {
            match &positions {
                Some(positions) => {
                    let find =
                        FindPosition { merge, positions: Out(positions), origins: origins.map(In) };
                    self.launch_groups(&launcher, blocks * chunks, &find)
                }
                None => self.launch_groups(&launcher, blocks * chunks, &merge),
            }
        }?;
        if chunks == 1 {
            return Ok(positions.unwrap_or(values));
        }
        let strides = [values.layout().strides().into()];
        let loops = Loops {
            kept: Walk::over(shape, &strides, [1]),
            reduced: Walk::over(shape, &strides, [0]),
        };
        self.reduce_loops(
            reduction,
            &values.expr(),
            &loops,
            positions.as_ref(),
            (result_shape, out),
        )
    }
}
