//! Merging elements from left to right with any operation: the methods of NumPy's ufuncs.
//!
//! A work-item merges one run of elements. If the grouping does not matter, the totals of blocks
//! are found first, so that no work-item takes more steps than a few times the root of the length.

mod at;

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::error::show;
use crate::array::{
    Array, DType, Error, Executor, Op, ReduceOptions, Reduction, Result, Shape, resolve_axis,
};
use crate::census::PinnedCaller;

/// Shorter blocks would not repay their kernel.
const SHORTEST_BLOCK: usize = 64;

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
        /// The total of each block, or its running total, in the shape (outer, block_count, inner).
        blocks: Option<In<'a>> = "stored_value_t",
        outer: usize,
        length: usize,
        inner: usize,
        runs: usize,
        block_length: usize,
        block_count: usize,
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
    /// a product of floats or a sum of float16 would soon overflow.
    fn suits_lanes(self) -> bool {
        let may_overflow = match self.op {
            Op::Multiply => self.total.is_inexact(),
            Op::Add => self.total == DType::Float16,
            _ => false,
        };
        self.is_free_to_regroup() && !self.op.is_costly() && !may_overflow
    }

    /// The length of the blocks that an axis of `length` is cut into.
    fn block_length(self, length: usize) -> usize {
        if self.is_free_to_regroup() { length.isqrt().max(SHORTEST_BLOCK) } else { length }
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

/// What one launch merges, and what it keeps.
#[derive(Clone, Copy)]
enum Pass<'a> {
    /// The total of each block.
    Blocks,
    /// The total of each run. Whole blocks inside one are taken from `blocks`.
    Runs { starts: &'a Array, seeds: Option<&'a Array>, blocks: Option<&'a Array> },
    /// Every running total. Each block starts from the running total of the blocks before it.
    Running { blocks: Option<&'a Array> },
}

impl Executor<'_> {
    /// The elements along `axis` merged by `op` from left to right: NumPy's `ufunc.reduce`.
    ///
    /// `op` must give the type of `input`. [`reduce`](Self::reduce) is faster for those that it has.
    #[track_caller]
    pub fn fold(&self, op: Op, input: &Array, axis: isize) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (merge, at) = (Merge::within(op, input.dtype())?, resolve_axis(axis, input.rank())?);
        if input.shape()[at] == 0 {
            let (name, shape) = (op.name(), show(input.shape()));
            return Err(Error::Value(format!(
                "{name} of no elements: an axis of {shape} is empty"
            )));
        }
        let starts = self.zeros(&[1], DType::Int64)?;
        self.merge_runs(merge, input, at, &starts, None)?.squeeze(Some(&[axis]))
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
        let is_outside = starts.expr().cast(DType::UInt64).binary(Op::GreaterEqual, length as u64);
        if self.item::<bool>(&self.reduce(
            Reduction::Any,
            is_outside,
            ReduceOptions::default(),
        )?)? {
            return Err(Error::Index(format!(
                "a run starts outside axis {axis} with size {length}"
            )));
        }
        self.merge_runs(merge, input, axis, &starts, None)
    }

    /// Every running total of a [`fold`](Self::fold): NumPy's `ufunc.accumulate`.
    #[track_caller]
    pub fn accumulate(&self, op: Op, input: &Array, axis: isize) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (merge, at) = (Merge::within(op, input.dtype())?, resolve_axis(axis, input.rank())?);
        self.on_one_state(input, |input| {
            let input = self.contiguous(input)?;
            let totals = self.block_totals(merge, &input, at)?;
            let blocks = totals.map(|totals| self.accumulate(op, &totals, axis)).transpose()?;
            self.fold_pass(merge, &input, at, Pass::Running { blocks: blocks.as_ref() })
        })
    }

    #[track_caller]
    fn merge_runs(
        &self,
        merge: Merge,
        input: &Array,
        axis: usize,
        starts: &Array,
        seeds: Option<&Array>,
    ) -> Result<Array> {
        self.on_one_state(input, |input| {
            let input = self.contiguous(input)?;
            let blocks = self.block_totals(merge, &input, axis)?;
            self.fold_pass(
                merge,
                &input,
                axis,
                Pass::Runs { starts, seeds, blocks: blocks.as_ref() },
            )
        })
    }

    /// The total of each block, if there are several.
    #[track_caller]
    fn block_totals(&self, merge: Merge, input: &Array, axis: usize) -> Result<Option<Array>> {
        let length = input.shape()[axis];
        let has_several = length > merge.block_length(length);
        has_several.then(|| self.fold_pass(merge, input, axis, Pass::Blocks)).transpose()
    }

    /// `input` and the arrays of `pass` are contiguous. If there are runs, `axis` is not empty.
    #[track_caller]
    fn fold_pass(&self, merge: Merge, input: &Array, axis: usize, pass: Pass) -> Result<Array> {
        let mut shape = Shape::from_slice(input.shape());
        let (length, is_running) = (shape[axis], matches!(pass, Pass::Running { .. }));
        let block_length = merge.block_length(length).max(1);
        let block_count = length.div_ceil(block_length);
        let (starts, seeds, blocks) = match pass {
            Pass::Blocks => (None, None, None),
            Pass::Runs { starts, seeds, blocks } => (Some(starts), seeds, blocks),
            Pass::Running { blocks } => (None, None, blocks),
        };
        let runs = starts.map_or(block_count, Array::len);
        shape[axis] = if is_running { length } else { runs };
        let output = self.output(&shape, merge.total)?;
        if output.is_empty() {
            return Ok(output);
        }
        let width = self.tuning().group_width;
        let launcher = self.launcher("fold", &(merge, is_running), width, |source, _| {
            merge.declare(source)?;
            source.define("RUNNING", is_running);
            source.define("LANES", if merge.suits_lanes() { self.tuning().fold_lanes } else { 1 });
            source.parameters::<Fold>();
            source.push(include_str!("fold.cl"));
            Ok(())
        })?;
        let (outer, inner) = (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
        let parameters = Fold {
            output: Out(&output),
            input: In(input),
            starts: starts.map(In),
            seeds: seeds.map(In),
            blocks: blocks.map(In),
            outer,
            length,
            inner,
            runs,
            block_length,
            block_count,
        };
        // SAFETY: the plan describes the arrays, and the kernel holds each run inside the axis.
        unsafe { self.launch_items(&launcher, outer * runs * inner, &parameters)? };
        Ok(output)
    }
}
