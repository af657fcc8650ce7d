//! Merging elements from left to right with any operation: the methods of NumPy's ufuncs.
//!
//! A work-item merges one run of elements. If the grouping does not matter, the totals of blocks
//! are found first, then those of blocks of totals, and so on, so that no work-item takes many steps.

mod at;
mod atomic;

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::error::show;
use crate::array::{
    Array, DType, Error, Executor, Op, ReduceOptions, Reduction, Result, Scalar, Shape,
    resolve_axis,
};
use crate::census::PinnedCaller;

parameters! {
    /// All arrays are contiguous.
    struct Fold<'a> {
        /// In the shape (outer, runs, inner), or for running totals that of `input`.
        output: Out<'a> = "stored_value_t",
        /// In the shape (outer, length, inner).
        input: In<'a> = "stored_input_t",
        /// Where each run starts. Without them each is one block.
        starts: Option<In<'a>> = "long",
        /// What each total starts from, in the shape of `output`.
        seeds: Option<In<'a>> = "stored_value_t",
        /// For running totals, that of each block, in the shape (outer, runs - 1, inner). Otherwise
        /// the totals of whole blocks for each of `levels`, one level after another.
        blocks: Option<In<'a>> = "stored_value_t",
        outer: usize,
        length: usize,
        inner: usize,
        runs: usize,
        block_bits: usize,
        levels: usize,
    }
}

/// How a total takes in an item. An operation with one operand ignores the item.
#[derive(Clone, Copy, Hash)]
struct Merge {
    op: Op,
    total: DType,
    item: DType,
    working: DType,
}

impl Merge {
    /// For elements of `dtype` with one another.
    fn within(op: Op, dtype: DType) -> Result<Merge> {
        let (name, working) = (op.name(), op.working_type(dtype)?);
        if op.arity() != 2 {
            return Err(Error::Value(format!("{name} does not merge two elements")));
        } else if op.result_type(working) != dtype {
            let result = op.result_type(working);
            return Err(Error::Type(format!(
                "{name} makes {result} of {dtype}, so it cannot take its own results: convert the \
                 array first"
            )));
        }
        Ok(Merge { op, total: dtype, item: dtype, working })
    }

    /// Whether neighbours may be merged first, which changes roundings at most.
    fn is_free_to_regroup(self) -> bool {
        use Op::*;
        let is_associative =
            matches!(self.op, Add | Multiply | Logaddexp | Logaddexp2 | Hypot | Gcd)
                || matches!(self.op, Maximum | Minimum | Fmax | Fmin)
                || matches!(self.op, LogicalAnd | LogicalOr | LogicalXor)
                || matches!(self.op, BitwiseAnd | BitwiseOr | BitwiseXor);
        is_associative && self.total == self.item
    }

    /// Whether a run may be dealt out to lanes. That parts neighbours that make up for one another, so
    /// a product of floats would soon overflow.
    fn suits_lanes(self) -> bool {
        let may_overflow = self.op == Op::Multiply && self.total.is_inexact();
        self.is_free_to_regroup() && !self.op.is_costly() && !may_overflow
    }

    fn declare(self, source: &mut Source) -> Result<()> {
        let Merge { op, total, item, working } = self;
        source.element("value", total);
        source.element("input", item);
        let function = source.op(op, working)?;
        let operands: Vec<String> = ([("a", total), ("b", item)].into_iter().zip(0..op.arity()))
            .map(|((name, dtype), at)| source.cast(name, dtype, op.operand_type(at, working)))
            .collect();
        let call = format!("{function}({})", operands.join(", "));
        let (merged, converted) =
            (source.cast(&call, op.result_type(working), total), source.cast("b", item, total));
        source.push(&format!(
            "HELPER value_t convert(input_t b) {{ return {converted}; }}\n\
             HELPER value_t combine(value_t a, input_t b) {{ return {merged}; }}"
        ));
        Ok(())
    }
}

/// Runs along an axis, each of which goes on to the start of the next.
#[derive(Clone, Copy)]
struct Runs<'a> {
    /// Contiguous.
    starts: &'a Array,
    /// No run has more elements.
    longest: usize,
}

/// What one launch merges, and what it keeps.
#[derive(Clone, Copy)]
enum Pass<'a> {
    /// The total of each whole block.
    Blocks,
    /// The total of each run. Whole blocks inside one are taken from the `levels` of `blocks`.
    Runs { starts: &'a Array, seeds: Option<&'a Array>, blocks: Option<&'a Array>, levels: usize },
    /// Every running total. Each block starts from the running total of the blocks before it.
    Running { blocks: Option<&'a Array> },
}

/// `shape` with another extent on `axis`.
fn with_extent(shape: &[usize], axis: usize, extent: usize) -> Shape {
    let mut shape = Shape::from_slice(shape);
    shape[axis] = extent;
    shape
}

impl Executor<'_> {
    /// The elements along `axis` merged by `op` from left to right: NumPy's `ufunc.reduce`.
    ///
    /// `op` must give the type of `input`. [`reduce`](Self::reduce) is faster for those that it has.
    #[track_caller]
    pub fn fold(&self, op: Op, input: &Array, axis: isize) -> Result<Array> {
        self.fold_from(None, op, input, axis)
    }

    /// Like [`fold`](Self::fold), as if `initial` came before the first element of each result.
    #[track_caller]
    pub fn fold_from(
        &self,
        initial: Option<Scalar>,
        op: Op,
        input: &Array,
        axis: isize,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (merge, at) = (Merge::within(op, input.dtype())?, resolve_axis(axis, input.rank())?);
        let (shape, longest) = (with_extent(input.shape(), at, 1), input.shape()[at]);
        let seeds = initial.map(|initial| self.full(&shape, initial, merge.total)).transpose()?;
        let totals = match seeds {
            Some(seeds) if longest == 0 => seeds,
            None if longest == 0 => {
                let (name, shape) = (op.name(), show(input.shape()));
                return Err(Error::Value(format!(
                    "{name} of no elements: an axis of {shape} is empty"
                )));
            }
            _ => {
                let runs = Runs { starts: &self.zeros(&[1], DType::Int64)?, longest };
                self.merge_runs(merge, input, at, runs, seeds.as_ref())?
            }
        };
        totals.squeeze(Some(&[axis]))
    }

    /// A [`fold`](Self::fold) from each of `starts` up to the next, or to the end of `axis`: NumPy's
    /// `ufunc.reduceat`. A run that would be empty has its first element. This waits for the device.
    #[track_caller]
    pub fn fold_runs(&self, op: Op, input: &Array, starts: &Array, axis: isize) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (merge, axis) = (Merge::within(op, input.dtype())?, resolve_axis(axis, input.rank())?);
        if !starts.dtype().is_integer() {
            return Err(Error::Type(format!("runs start at integers, not {}", starts.dtype())));
        } else if starts.rank() != 1 {
            let shape = show(starts.shape());
            return Err(Error::Shape(format!(
                "the starts of runs are a vector, not shape {shape}"
            )));
        }
        let (starts, length) = (self.contiguous_as(starts, DType::Int64)?, input.shape()[axis]);
        // One wait tells the length of the longest run, or more than any if a start is outside.
        let mut longest = 0;
        if !starts.is_empty() {
            let end = self.full(&[1], length as i64, DType::Int64)?;
            let ends = self.concat(&[&starts.narrow(0, 1..starts.len())?, &end], 0)?;
            let is_inside = starts.expr().cast(DType::UInt64).binary(Op::Less, length as u64);
            let lengths = is_inside.select(&ends - &starts, i64::MAX);
            longest =
                self.item(&self.reduce(Reduction::Max, lengths, ReduceOptions::default())?)?;
        }
        if longest > length as i64 {
            return Err(Error::Index(format!(
                "a run starts outside axis {axis} with size {length}"
            )));
        }
        let runs = Runs { starts: &starts, longest: longest as usize };
        self.merge_runs(merge, input, axis, runs, None)
    }

    /// Every running total of a [`fold`](Self::fold): NumPy's `ufunc.accumulate`.
    #[track_caller]
    pub fn accumulate(&self, op: Op, input: &Array, axis: isize) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (merge, at) = (Merge::within(op, input.dtype())?, resolve_axis(axis, input.rank())?);
        self.on_one_state(input, |input| {
            let input = self.contiguous(input)?;
            let (shape, bits) = (input.shape(), self.block_bits(merge));
            let mut blocks = None;
            if shape[at] > 1 << bits {
                let totals =
                    self.output(&with_extent(shape, at, (shape[at] - 1) >> bits), merge.total)?;
                self.fold_pass(merge, &totals, &input, at, Pass::Blocks)?;
                blocks = Some(self.accumulate(op, &totals, axis)?);
            }
            let output = self.output(shape, merge.total)?;
            let pass = Pass::Running { blocks: blocks.as_ref() };
            self.fold_pass(merge, &output, &input, at, pass).map(|()| output)
        })
    }

    /// The length of a block, as a power of two. One block is a whole axis unless it may be regrouped.
    fn block_bits(&self, merge: Merge) -> usize {
        if merge.is_free_to_regroup() { self.tuning().fold_block_bits } else { 62 }
    }

    #[track_caller]
    fn merge_runs(
        &self,
        merge: Merge,
        input: &Array,
        axis: usize,
        runs: Runs,
        seeds: Option<&Array>,
    ) -> Result<Array> {
        // As in a reduction, float16 is rounded only at the end.
        let (total, wide) = (merge.total, merge.total.computed());
        if wide != total && merge.item == total && matches!(merge.op, Op::Add | Op::Multiply) {
            let seeds = seeds.map(|seeds| self.contiguous_as(seeds, wide)).transpose()?;
            let (merge, input) = (Merge::within(merge.op, wide)?, self.contiguous_as(input, wide)?);
            let totals = self.merge_runs(merge, &input, axis, runs, seeds.as_ref())?;
            return self.contiguous_as(&totals, total);
        }
        // A level repays its launch if a run may have a few of its totals.
        let bits = self.block_bits(merge);
        let levels = (runs.longest / 4).checked_ilog2().map_or(0, |log| log as usize / bits);
        self.on_one_state(input, |input| {
            let input = self.contiguous(input)?;
            let blocks = (levels > 0).then(|| self.block_totals(merge, &input, axis, levels));
            let blocks = blocks.transpose()?;
            let output =
                self.output(&with_extent(input.shape(), axis, runs.starts.len()), total)?;
            let pass = Pass::Runs { starts: runs.starts, seeds, blocks: blocks.as_ref(), levels };
            self.fold_pass(merge, &output, &input, axis, pass).map(|()| output)
        })
    }

    /// The totals of the whole blocks of `input`, then of their blocks, and so on, in one vector.
    #[track_caller]
    fn block_totals(
        &self,
        merge: Merge,
        input: &Array,
        axis: usize,
        levels: usize,
    ) -> Result<Array> {
        let (length, bits) = (input.shape()[axis], self.block_bits(merge));
        let extents = (1..=levels).map(|level| length >> (bits * level));
        let lines = input.len() / length;
        let all = self.output(&[extents.clone().sum::<usize>() * lines], merge.total)?;
        let (mut below, mut start) = (input.clone(), 0);
        for extent in extents {
            let totals = all.narrow(0, start..start + extent * lines)?;
            let totals = totals.reshape(&with_extent(input.shape(), axis, extent))?;
            self.fold_pass(merge, &totals, &below, axis, Pass::Blocks)?;
            (start, below) = (start + totals.len(), totals);
        }
        Ok(all)
    }

    /// All arrays are contiguous. If there are runs, `axis` is not empty.
    #[track_caller]
    fn fold_pass(
        &self,
        merge: Merge,
        output: &Array,
        input: &Array,
        axis: usize,
        pass: Pass,
    ) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        let (shape, block_bits) = (input.shape(), self.block_bits(merge));
        let (length, is_running) = (shape[axis], matches!(pass, Pass::Running { .. }));
        let (starts, seeds, blocks, levels) = match pass {
            Pass::Blocks => (None, None, None, 0),
            Pass::Runs { starts, seeds, blocks, levels } => (Some(starts), seeds, blocks, levels),
            Pass::Running { blocks } => (None, None, blocks, 0),
        };
        let runs = if is_running { length.div_ceil(1 << block_bits) } else { output.shape()[axis] };
        let (tuning, outer) = (self.tuning(), shape[..axis].iter().product());
        let inner: usize = shape[axis + 1..].iter().product();
        let columns =
            if inner > 1 { (tuning.fold_row_bytes / merge.total.size()).max(1) } else { 1 };
        let lanes = if inner == 1 && merge.suits_lanes() { tuning.fold_lanes } else { 1 };
        let key = (merge, is_running, columns, lanes);
        let launcher = self.launcher("fold", &key, tuning.group_width, |source, _| {
            merge.declare(source)?;
            source.define("RUNNING", is_running);
            source.define("COLUMNS", columns);
            source.define("LANES", lanes);
            source.parameters::<Fold>();
            source.push(include_str!("fold.cl"));
            Ok(())
        })?;
        let parameters = Fold {
            output: Out(output),
            input: In(input),
            starts: starts.map(In),
            seeds: seeds.map(In),
            blocks: blocks.map(In),
            outer,
            length,
            inner,
            runs,
            block_bits,
            levels,
        };
        // SAFETY: the plan describes the arrays, and the kernel holds each run inside the axis.
        unsafe { self.launch_items(&launcher, outer * runs * inner.div_ceil(columns), &parameters) }
    }
}
