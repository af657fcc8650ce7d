//! Running `reduce.cl`, again on its own partial results until one is left for each output.

use super::division::{CpuForm, Division, Loops, Share};
use super::ending::{Ending, EndingArguments, EndingForm};
use super::{Reduction, vectors};
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::element::{load, load_by_parts};
use crate::array::codegen::inputs::Inputs;
use crate::array::codegen::params::{In, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::formula::{Formula, Node, Step};
use crate::array::tuning::Tuning;
use crate::array::{Array, DType, Executor, Expr, Kind, Result};

parameters! {
    pub(super) struct Merge<'a> {
        /// Contiguous, in the shape (chunks, outputs). A kernel with an ending does not use it.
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
        /// Whether its results are whole totals.
        is_last: bool,
        inputs: Inputs<'a>,
        ending: EndingArguments<'a>,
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

/// What the input of a pass is.
#[derive(Clone, Copy)]
pub(super) enum Earlier<'a> {
    /// The elements themselves.
    Nothing,
    /// The partial results of the pass before, with the positions that it found.
    Pass(Option<&'a Array>),
}

/// Where the last pass puts its results.
#[derive(Clone, Copy)]
pub(super) enum Sink<'a> {
    /// In an array of this shape: the given one, or a new one.
    Totals(&'a [usize], Option<&'a Array>),
    Ending(&'a Ending<'a>),
}

/// All that a reduction kernel's source depends on.
#[derive(Hash)]
struct Form<'a> {
    reduction: Reduction,
    formula: &'a Formula,
    ranks: [usize; 2],
    index: IndexWidth,
    cpu: Option<CpuForm>,
    /// Whether each element is the three parts of a total of squared deviations.
    reads_parts: bool,
    ending: Option<EndingForm<'a>>,
}

impl Form<'_> {
    /// Whether the expression is one array.
    fn is_stored(&self) -> bool {
        self.formula.nodes().len() == 1
    }

    /// Whether an element takes little code to fetch.
    fn is_plain(&self) -> bool {
        self.formula.nodes().len() <= 3 && self.ranks[1] == 1 && !self.reads_parts
    }

    /// How many elements a GPU work-item fetches at once. Each is a copy of the formula.
    fn batch(&self, tuning: &Tuning) -> usize {
        match self.formula.dtype().size() {
            _ if !self.is_plain() => tuning.reduce_batch / 4,
            ..=4 if !self.reduction.finds_position() => tuning.reduce_batch,
            _ => tuning.reduce_batch / 2,
        }
    }

    /// Whether a CPU can afford a copy of the formula for each lane.
    fn is_simple(&self) -> bool {
        let is_costly = |node: &Node| matches!(node.step, Step::Apply(op, _) if op.is_costly());
        self.formula.nodes().len() <= 8 && !self.formula.nodes().iter().any(is_costly)
    }

    /// Whether `steps` has a bit for each operand.
    fn knows(&self, steps: u8) -> bool {
        steps.count_ones() as usize == self.formula.array_types().count()
    }

    /// Whether the lanes of a row can be taken in one step.
    fn is_one_vector(&self, cpu: CpuForm) -> bool {
        self.is_simple() && self.knows(cpu.unit_steps | cpu.zero_steps)
    }

    /// Whether it adds up bools as integers.
    fn counts(&self) -> bool {
        let last = self.formula.node(self.formula.last()).step;
        matches!(last, Step::Cast(from) if self.formula.node(from).dtype == DType::Bool)
            && self.reduction == Reduction::Sum
            && self.formula.dtype().is_integer()
    }

    /// Whether a CPU reads a long row only until an element has decided its total.
    fn stops_early(&self) -> bool {
        self.formula.dtype() == DType::Bool
    }

    /// How a CPU takes `loops`.
    fn for_cpu(&self, loops: &Loops, tuning: &Tuning) -> CpuForm {
        let (dtype, reduction) = (self.formula.dtype(), self.reduction);
        let usual = loops.cpu_form(tuning, dtype);
        let merges_plainly = !(reduction == Reduction::SquaredDeviations
            || reduction.finds_position()
            || self.counts());
        let special = match usual.share {
            _ if !self.is_simple() => None,
            Share::Short => loops.points(tuning),
            _ if reduction.finds_position() && self.is_stored() => loops.narrow_positions(tuning),
            _ if !merges_plainly => None,
            Share::Along
                if self.stops_early() && loops.reduced.len() >= tuning.reduce_least_work =>
            {
                None
            }
            Share::Along if self.is_one_vector(usual) => loops.abreast(usual, tuning, dtype),
            _ => loops.narrow(tuning),
        };
        let is_narrow = |it: CpuForm| matches!(it.share, Share::Narrow(_) | Share::Points(_));
        let takes_vectors = reduction == Reduction::Sum
            && !special.is_some_and(is_narrow)
            && self.is_simple()
            && self.knows(usual.unit_steps | usual.zero_steps | usual.double_steps)
            && vectors::suit(self.formula);
        let in_vectors = takes_vectors.then(|| loops.in_vectors(usual, tuning, dtype)).flatten();
        in_vectors.or(special).unwrap_or(match usual.share {
            Share::Along if self.stops_early() => CpuForm { share: Share::UntilDecided, ..usual },
            _ => usual,
        })
    }

    fn write(&self, source: &mut Source, tuning: &Tuning) -> Result<()> {
        let operands = self.formula.array_types().count();
        source.walks(operands, self.index);
        self.reduction.declare(source, self.formula.dtype())?;
        source
            .inputs_loaded_by(self.formula, if self.cpu.is_some() { load_in_loop } else { load })?;
        source.name_step(self.reduction.name());
        source.define("READS_PARTS", self.reads_parts);
        match &self.ending {
            Some(ending) => ending.write(source)?,
            None => source.push("#define ENDING"),
        }
        source.define("KEPT_RANK", self.ranks[0]);
        source.define("REDUCED_RANK", self.ranks[1]);
        match self.reduction.finds_position() {
            true => source.parameters::<FindPosition>(),
            false => source.parameters::<MergeInputs>(),
        }
        let Some(cpu) = self.cpu else {
            let rest_batch = if self.is_plain() { tuning.reduce_rest_batch } else { 1 };
            write_gpu_kernel(source, self.batch(tuning), rest_batch);
            return Ok(());
        };
        let (dtype, is_one_vector) = (self.formula.dtype(), self.is_one_vector(cpu));
        source.define("IS_ONE_VECTOR", is_one_vector);
        let is_scattered = !self.knows(cpu.unit_steps | cpu.zero_steps | cpu.double_steps);
        source.define("IS_SCATTERED", self.is_simple() && is_scattered);
        let reads_complex = self.formula.array_types().any(|it| it.kind() == Kind::Complex);
        source.define("MAY_STAGE", !self.counts() && (!is_one_vector || reads_complex));
        source.define("COUNTS", self.counts());
        source.define("IS_STORED", self.is_stored());
        if dtype.kind() == Kind::Complex {
            source.define("ADDS", self.reduction == Reduction::Sum);
            let part = source.ty(dtype.real());
            source.push(&format!("#define PART_T {part}"));
        }
        if dtype.kind() == Kind::Float && self.reduction.finds_position() {
            let sign = if self.reduction.picks_greatest() { '>' } else { '<' };
            source.push(&format!("#define BEATS {sign}"));
        }
        // Of wide totals, fewer fit the registers.
        let widths = if is_one_vector { dtype.size().div_ceil(4) } else { 1 };
        let lanes = match cpu.share {
            Share::Abreast => tuning.reduce_abreast_bytes / dtype.size(),
            _ => tuning.reduce_lanes / widths,
        };
        if let Share::RowSums(lanes) | Share::ColumnSums { lanes, .. } = cpu.share {
            vectors::declare(source, self.formula, lanes);
        }
        write_cpu_kernel(source, cpu, lanes, tuning);
        Ok(())
    }
}

/// A CPU's load, which adds the terms of `index` to the pointer one by one. Only if the last is a plain
/// multiple of a loop's counter does the compiler shuffle vectors of every second element, and gather none.
fn load_in_loop(dtype: DType, pointer: &str, index: &str) -> String {
    load_by_parts(dtype, &format!("{pointer} + {index}"), "0")
}

/// Adds the kernel for a GPU, whose work-items fetch `batch` elements at once, and of those that are left
/// `rest_batch`. If that is above one, some elements are computed twice.
pub(super) fn write_gpu_kernel(source: &mut Source, batch: usize, rest_batch: usize) {
    source.define("REST_BATCH", rest_batch);
    source.define("BATCH", batch);
    source.push(concat!(include_str!("reduce.cl"), include_str!("groups.cl")));
}

/// Adds the kernel for a CPU, which keeps this many `lanes` along a long row.
pub(super) fn write_cpu_kernel(source: &mut Source, cpu: CpuForm, lanes: usize, tuning: &Tuning) {
    let (columns, kernel) = match cpu.share {
        Share::Along | Share::UntilDecided => (lanes, include_str!("along.cl")),
        Share::Short => (tuning.reduce_short_lanes, include_str!("short.cl")),
        Share::Across(columns) => (columns, include_str!("across.cl")),
        Share::Abreast => (lanes, include_str!("abreast.cl")),
        Share::Narrow(columns) => (columns, include_str!("narrow.cl")),
        Share::NarrowPositions(columns) => (columns, include_str!("narrow_positions.cl")),
        Share::Points(columns) => (columns, include_str!("points.cl")),
        Share::RowSums(lanes) => (lanes, include_str!("row_sums.cl")),
        Share::ColumnSums { lanes, widest } => {
            source.define("WIDEST", widest);
            (lanes, include_str!("column_sums.cl"))
        }
    };
    source.define("ABREAST", tuning.reduce_abreast);
    source.define("SHARED_ROWS", cpu.shared_rows);
    source.define("COLUMNS", columns);
    source.define("SHORT", tuning.reduce_short_outputs);
    source.define("SHORT_ROW", tuning.reduce_short_row);
    source.define("UNIT_STEPS", cpu.unit_steps);
    source.define("ZERO_STEPS", cpu.zero_steps);
    source.define("DOUBLE_STEPS", cpu.double_steps);
    source.define("STOPS_EARLY", cpu.share == Share::UntilDecided);
    source.define("FINDS_AFTERWARDS", matches!(cpu.share, Share::Along | Share::UntilDecided));
    source.push(include_str!("reduce.cl"));
    source.push(kernel);
}

impl Executor<'_> {
    /// Runs one pass, and then reduces its partial results. It gives the totals, or with an ending
    /// the first output of that.
    #[track_caller]
    pub(super) fn reduce_loops(
        &self,
        reduction: Reduction,
        input: &Expr,
        loops: &Loops,
        earlier: Earlier,
        sink: Sink,
    ) -> Result<Array> {
        let (outputs, length, tuning) = (loops.kept.len(), loops.reduced.len(), self.tuning());
        let has_parts = reduction == Reduction::SquaredDeviations;
        let mut form = Form {
            reduction,
            formula: input.formula(),
            ranks: [loops.kept.rank(), loops.reduced.rank()],
            index: IndexWidth::Wide,
            cpu: None,
            reads_parts: has_parts && matches!(earlier, Earlier::Pass(_)),
            ending: None,
        };
        let cpu = self.is_cpu().then(|| form.for_cpu(loops, tuning));
        form.cpu = cpu;
        let (units, batch) = (self.limits().compute_units, form.batch(tuning));
        let divide = |width| match cpu {
            Some(cpu) => loops.divide_for_cpu(tuning, cpu.share, units),
            None => loops.divide_for_gpu(tuning, width, batch, units),
        };
        let is_one_chunk = |width| length <= divide(width).chunk_length;
        let mut ending = match sink {
            Sink::Ending(ending) if is_one_chunk(self.group_size(tuning.group_width)) => {
                Some(ending).filter(|ending| ending.is_apart_from(input))
            }
            _ => None,
        };
        let launcher = loop {
            if cpu.is_none() {
                let ends = ending.into_iter().flat_map(Ending::arrays);
                let arrays = input.arrays().iter().copied().chain(ends);
                form.index = IndexWidth::covering(outputs * length.max(1), arrays);
            }
            form.ending = ending.map(Ending::form);
            let write = |source: &mut Source, _| form.write(source, tuning);
            let launcher = self.launcher("reduce", &form, tuning.group_width, write)?;
            // The kernel may allow only groups that are too narrow to finish in this pass.
            if ending.take_if(|_| !is_one_chunk(launcher.width)).is_none() {
                break launcher;
            }
        };

        let division = divide(launcher.width);
        let (blocks, chunks) = (division.blocks, length.div_ceil(division.chunk_length).max(1));
        let partial_shape = [if has_parts { 3 } else { 1 }, chunks, outputs];
        let (is_last, shape, given) = match (sink, ending) {
            (_, Some(ending)) => (true, &[][..], Some(ending.first_output())),
            (Sink::Totals(shape, given), _) if chunks == 1 => (true, shape, given),
            _ => (false, &partial_shape[..], None),
        };
        let (values, positions) = match reduction.finds_position() {
            true => (
                self.output(shape, input.dtype())?,
                Some(self.output_or(given, shape, DType::Int64)?),
            ),
            false => (self.output_or(given, shape, input.dtype())?, None),
        };
        let merge = MergeInputs {
            merge: Merge::new(&values, loops, division),
            is_last,
            inputs: Inputs::of(input, form.index),
            ending: EndingArguments(ending, form.index),
        };
        let origins = if let Earlier::Pass(origins) = earlier { origins.map(In) } else { None };
        // SAFETY: the loops visit the operands' own elements, `origins` is laid out like the one
        // operand, and each of `chunks * outputs` results, or of the ending's, is written once.
        unsafe {
            match &positions {
                Some(positions) => {
                    let find = FindPosition { merge, positions: Out(positions), origins };
                    self.launch_groups(&launcher, blocks * chunks, &find)
                }
                None => self.launch_groups(&launcher, blocks * chunks, &merge),
            }
        }?;
        if is_last {
            return Ok(positions.unwrap_or(values));
        }
        let strides = [values.layout().strides().into()];
        let loops = Loops {
            kept: Walk::over(shape, &strides, [2]),
            reduced: Walk::over(shape, &strides, [1]),
        };
        let earlier = Earlier::Pass(positions.as_ref());
        self.reduce_loops(reduction, &values.expr(), &loops, earlier, sink)
    }
}
