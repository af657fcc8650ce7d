//! The operations on lazy arrays: each is checked, and then recorded or run at once.

use std::sync::Arc;

use smallvec::SmallVec;

use super::backlog::extra_positions;
use super::batch::{Assignment, Goal};
use super::node::{Node, Sources};
use super::recorder::{Fusion, Recorder};
use super::storage::{Cell, Obstacle};
use super::task::{Action, Application, Numbers, Task};
use super::{LazyArray, LazyExpr, MEMORY_BUDGET, rhythm};
use crate::array::formula::Formula;
use crate::array::ops::reduce::Request;
use crate::array::ops::sequence::Instruction;
use crate::array::{
    Array, DType, Executor, Expr, Input, Layout, Op, Order, ReduceOptions, Reduction, Result,
    Scalar,
};
use crate::census::settings::is_checking;
use crate::census::{PinnedCaller, Site};
use crate::driver::refuse_if_forked;
use crate::sync::SpinMutex;

/// The operations of an [`Executor`] that can be deferred, on [`LazyArray`]s.
///
/// One from a [`Recorder`] records what it can. It runs an operation at once while a user event is
/// unset, and if an operand could change unseen: one that is in host memory, is mapped for writing,
/// is part of a larger allocation, or whose handle other code has.
#[derive(Clone, Copy)]
pub struct LazyExecutor<'a> {
    on: Executor<'a>,
    recorder: Option<&'a Recorder>,
}

impl<'a> Executor<'a> {
    /// The same queue and allocator for [`LazyArray`]s, with nothing deferred.
    #[inline]
    pub fn lazy(self) -> LazyExecutor<'a> {
        LazyExecutor { on: self, recorder: None }
    }

    /// Runs an operation that is written for lazy arrays.
    #[track_caller]
    pub(crate) fn through_lazy<const N: usize>(
        &self,
        inputs: [Expr; N],
        work: impl FnOnce(LazyExecutor, [LazyExpr; N]) -> Result<LazyArray>,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let lazy = |input: &Expr| input.arrays().iter().map(|&array| array.into()).collect();
        let arrays: [SmallVec<[LazyArray; 2]>; N] = inputs.each_ref().map(lazy);
        work(self.lazy(), std::array::from_fn(|at| inputs[at].with_arrays(&arrays[at])))?
            .into_stored()
    }
}

/// Computes the arrays of `expr`.
fn operands_of(expr: &LazyExpr) -> Result<SmallVec<[Array; 3]>> {
    expr.arrays().iter().map(|array| array.for_reading()).collect()
}

/// Whether `expr` is a pending copy of the one element of `out`, as it mostly is in
/// `x[i] = max(x[i], y)`.
fn changes_nothing(recorder: &Recorder, out: &LazyArray, expr: &LazyExpr) -> bool {
    let copies = || {
        let element = expr.as_array().filter(|it| it.memory().bytes() == out.dtype().size())?;
        // There is none while a write to it waits.
        let target = Array::over(out.memory().if_stored()?, out.dtype(), out.layout().clone());
        let target = target.ok().filter(|it| it.check_writable().is_ok())?;
        Some(element.memory().cell()?.node_in(recorder)?.copies(&target))
    };
    out.len() == 1 && copies() == Some(true)
}

/// A task with its data.
struct Work<'w> {
    task: Arc<Task>,
    arrays: &'w [&'w LazyArray],
    numbers: Numbers,
}

impl<'w> Work<'w> {
    /// `action` on `expr`, with a result of this type and layout, unless it is better run at once.
    fn of<'e: 'w>(action: Action, expr: &'w LazyExpr<'e>, result: (DType, Layout)) -> Option<Self> {
        let task = Task::new(action, expr.formula(), expr.arrays(), result)?;
        Some(Work { task, arrays: expr.arrays(), numbers: expr.scalars().map(|it| it.0).collect() })
    }
}

impl<'a> LazyExecutor<'a> {
    /// Records in `recorder`, which has this executor's queue.
    #[inline]
    pub(super) fn recording_in(self, recorder: &'a Recorder) -> Self {
        LazyExecutor { recorder: Some(recorder).filter(|it| it.fusion() != Fusion::Off), ..self }
    }

    /// The executor for operations that are never deferred.
    pub fn at_once(&self) -> Executor<'a> {
        self.on
    }

    /// As [`Executor::eval`].
    #[track_caller]
    #[inline]
    pub fn eval<'e>(&self, expr: impl Into<LazyExpr<'e>>) -> Result<LazyArray> {
        let expr = expr.into();
        if let (Some(recorder), Some(array)) = (self.recorder, expr.as_array()) {
            return match self.record_one(recorder, None, &[Input::Array(array)])? {
                Some(copy) => Ok(copy),
                None => Ok(self.on.eval(&array.for_reading()?)?.into()),
            };
        }
        self.map(&expr, expr.order())
    }

    /// As [`Executor::eval_in`].
    #[track_caller]
    pub fn eval_in<'e>(&self, expr: impl Into<LazyExpr<'e>>, order: Order) -> Result<LazyArray> {
        self.map(&expr.into(), order)
    }

    #[track_caller]
    fn map(&self, expr: &LazyExpr, order: Order) -> Result<LazyArray> {
        if self.recorder.is_some() {
            let result = (expr.dtype(), Layout::dense(&expr.shape()?, order)?);
            if let Some(result) = self.record(Work::of(Action::Map, expr, result))? {
                return Ok(result);
            }
        }
        Ok(self.on.eval_in(expr.with_arrays(&operands_of(expr)?), order)?.into())
    }

    /// As [`Executor::apply`].
    #[track_caller]
    pub fn apply(&self, op: Op, inputs: &[Input<super::Deferred>]) -> Result<LazyArray> {
        if let Some(recorder) = self.recorder
            && let Some(result) = self.record_one(recorder, Some(op), inputs)?
        {
            return Ok(result);
        }
        let arrays = inputs.iter().filter_map(|input| input.array()).map(LazyArray::for_reading);
        let arrays: SmallVec<[Array; 3]> = arrays.collect::<Result<_>>()?;
        let mut arrays = arrays.iter();
        let stored = |input: &Input<_>| match *input {
            Input::Array(_) => arrays.next().map(Input::Array),
            Input::Number(number) => Some(Input::Number(number)),
        };
        Ok(self
            .on
            .apply(op, &inputs.iter().filter_map(stored).collect::<SmallVec<[_; 3]>>())?
            .into())
    }

    /// Records `op`, or with none a copy.
    #[track_caller]
    #[inline]
    fn record_one(
        &self,
        recorder: &Recorder,
        op: Option<Op>,
        inputs: &[Input<super::Deferred>],
    ) -> Result<Option<LazyArray>> {
        let application = Application::new(op, inputs, recorder.lacks_fp64());
        if let Some(known) = &application
            && let Some((task, numbers)) = known.recall()
        {
            return self.record(Some(Work { task, arrays: &known.arrays, numbers }));
        }
        let operands: SmallVec<[_; 3]> = inputs.iter().map(|input| input.expr()).collect();
        let expr = op.map_or_else(|| inputs[0].expr(), |op| Expr::apply(op, &operands));
        let result = (expr.dtype(), Layout::dense(&expr.shape()?, expr.order())?);
        let Some(work) = Work::of(Action::Map, &expr, result) else { return Ok(None) };
        let (known, result) = ((work.task.clone(), work.numbers.clone()), self.record(Some(work))?);
        if let Some(application) = application.filter(|_| result.is_some()) {
            application.remember(known);
        }
        Ok(result)
    }

    /// The only element of `array`. It waits for the device, unless this thread has lately read
    /// the elements that it follows from, or their neighbours, and they have not been written since.
    #[track_caller]
    pub fn number(&self, array: &LazyArray) -> Result<Scalar> {
        crate::profile::note_line();
        refuse_if_forked()?;
        array.check_one_element()?;
        if let Some(recorder) = self.recorder.filter(|_| array.memory().is_pending())
            && let Some(number) = recorder.calculate(array)?
        {
            return Ok(number);
        }
        let array = array.for_reading()?;
        self.on.read_element(array.memory(), array.byte_span().start, array.dtype())
    }

    /// `array` itself if it has this type, and otherwise a converted copy.
    #[track_caller]
    pub(crate) fn converted(&self, array: &LazyArray, dtype: DType) -> Result<LazyArray> {
        if array.dtype() == dtype { Ok(array.clone()) } else { self.eval(array.expr().cast(dtype)) }
    }

    /// As [`Executor::reshape`].
    #[track_caller]
    pub fn reshape(&self, array: &LazyArray, shape: &[usize]) -> Result<LazyArray> {
        match array.try_reshape(shape)? {
            Some(view) => Ok(view),
            None => self.eval_in(array, Order::C)?.reshape(shape),
        }
    }

    /// As [`Executor::reduce`].
    #[track_caller]
    pub fn reduce<'e>(
        &self,
        reduction: Reduction,
        input: impl Into<LazyExpr<'e>>,
        options: ReduceOptions,
    ) -> Result<LazyArray> {
        let input: LazyExpr = input.into();
        if self.recorder.is_some() {
            let request = Request::new(reduction, &input, options)?;
            let merged = input.clone().cast(request.dtype);
            if let Some(wider) = reduction.wider_type(request.dtype) {
                let options = ReduceOptions { dtype: Some(wider), ..options };
                let totals = self.reduce(reduction, merged, options)?;
                return self.eval(totals.expr().cast(request.dtype));
            } else if request.multiplies_floats(reduction) {
                return self.product_of_floats(merged, &request, options);
            }
            let action = Action::Reduce(reduction, request.axes.iter().map(|axis| 1 << axis).sum());
            let layout = Layout::dense(&request.result_shape, Order::C)?;
            let count = request.shape.iter().product::<usize>() / layout.len().max(1);
            let mut work = Work::of(action, &merged, (request.result_type, layout));
            if let (Some(work), Reduction::SquaredDeviations) = (&mut work, reduction) {
                // A kernel of rows finds the mean first, and divides by this.
                work.numbers.push(count.into());
            }
            if let Some(result) = self.record(work)? {
                return Ok(result);
            }
        }
        Ok(self.on.reduce(reduction, input.with_arrays(&operands_of(&input)?), options)?.into())
    }

    /// The product, of `shape`, of two stacks of matrices that have one type and suit tiles.
    #[track_caller]
    pub(crate) fn tiled_product(
        &self,
        a: &LazyArray,
        b: &LazyArray,
        shape: &[usize],
    ) -> Result<LazyArray> {
        let (arrays, result) = (&[a, b], (a.dtype(), Layout::dense(shape, Order::C)?));
        let task = self
            .recorder
            .and_then(|_| Task::new(Action::Product, &Formula::default(), arrays, result));
        match self.record(task.map(|task| Work { task, arrays, numbers: Numbers::new() }))? {
            Some(result) => Ok(result),
            None => Ok(self.on.matmul(&a.for_reading()?, &b.for_reading()?)?.into()),
        }
    }

    /// As [`Executor::assign`]. Operands that are pending are computed by the same kernel.
    #[track_caller]
    pub fn assign<'e>(&self, out: &LazyArray, expr: impl Into<LazyExpr<'e>>) -> Result<()> {
        crate::profile::note_line();
        let expr = expr.into().cast(out.dtype());
        if let Some(recorder) = self.recorder {
            expr.check()?;
            // Python ends `x[1:] += y` by assigning the view to itself.
            if expr
                .as_array()
                .is_some_and(|array| array.is_same_view(out) && !out.layout().repeats())
            {
                let memory = out.memory().if_stored();
                if out.memory().is_pending() || memory.is_some_and(|it| !it.is_read_only()) {
                    return Ok(());
                }
            }
            for array in expr.arrays() {
                array.layout().broadcast_strides(out.shape())?;
            }
            if self.replace_value(recorder, out, &expr)?
                || changes_nothing(recorder, out, &expr)
                || self.add_to_backlog(recorder, out, &expr)?
                || self.fuse_into(recorder, out, &expr)?
            {
                return Ok(());
            }
        }
        let target = out.stored()?;
        self.on.assign(&target, expr.with_arrays(&operands_of(&expr)?))
    }

    /// Makes `expr` the value of `out`'s cell, if that is all of it and nobody can tell.
    #[track_caller]
    fn replace_value(&self, recorder: &Recorder, out: &LazyArray, expr: &LazyExpr) -> Result<bool> {
        let (Some(cell), layout) = (out.memory().cell(), out.layout()) else { return Ok(false) };
        let Some((changes, has_memory)) = cell.may_change() else { return Ok(false) };
        let bytes = out.memory().bytes();
        let is_dense = layout.is_dense(Order::C) || layout.is_dense(Order::F);
        // The old elements and the new may both need memory for a while.
        if !is_dense
            || expr.arrays().is_empty()
            || out.len() * out.dtype().size() != bytes
            || (has_memory && bytes > MEMORY_BUDGET / 4)
        {
            return Ok(false);
        } else if has_memory {
            recorder.note_allocation(bytes)?;
        }
        let work = Work::of(Action::Map, expr, (out.dtype(), layout.clone()));
        let Some(node) = self.node(recorder, work, true)? else { return Ok(false) };
        Ok(cell.change_to(node, recorder, changes))
    }

    /// Lets the assignment wait, if it and all that is pending are small.
    #[track_caller]
    fn add_to_backlog(
        &self,
        recorder: &Recorder,
        out: &LazyArray,
        expr: &LazyExpr,
    ) -> Result<bool> {
        let (tuning, follows_small_one) = (self.on.tuning(), rhythm::note_assignment(false));
        let Some(cell) = out.memory().cell() else { return Ok(false) };
        // The checks follow each command's bytes, which a sequence does not tell.
        if recorder.fusion() != Fusion::Auto
            || is_checking()
            || out.len() > tuning.sequence_free_positions + tuning.sequence_launch
            || out.layout().repeats()
            || Instruction::of(expr.formula(), None).is_none()
            || !cell.allows_late_writes(recorder)
            || !recorder.wants_write(out.dtype())
        {
            return Ok(false);
        }
        rhythm::note_assignment(true);
        // One between two large ones would have a sequence to itself, which is slower.
        if !follows_small_one && !expr.arrays().iter().any(|array| array.memory().is_pending()) {
            return Ok(false);
        }
        let arrays: SmallVec<[_; 3]> = expr.arrays().iter().copied().chain([out]).collect();
        let result = (out.dtype(), Layout::dense(out.shape(), Order::C)?);
        let work = Task::new(Action::Map, expr.formula(), &arrays, result).map(|task| Work {
            task,
            arrays: &arrays,
            numbers: expr.scalars().map(|it| it.0).collect(),
        });
        self.node(recorder, work, true)?.map_or(Ok(false), |node| recorder.add_write(node, cell))
    }

    /// Enqueues the assignment together with the work behind its operands, if there is any.
    #[track_caller]
    fn fuse_into(&self, recorder: &Recorder, out: &LazyArray, expr: &LazyExpr) -> Result<bool> {
        if !expr.arrays().iter().any(|array| array.memory().is_pending()) {
            return Ok(false);
        }
        let target = out.stored()?;
        target.check_writable()?;
        let work =
            Work::of(Action::Map, expr, (out.dtype(), Layout::dense(out.shape(), Order::C)?));
        let Some(node) = self.node(recorder, work, true)? else { return Ok(false) };
        // The assignment's batch stores this recorder's readers of the target, so they may share its
        // kernel. Any that other threads record later need the turn to run, and so follow the write.
        let turn = recorder.take_turn()?;
        turn.start_readers_of(target.memory().root().id(), recorder)?;
        recorder.run(&turn, Goal::Assignment(&Assignment { node, target })).map(|()| true)
    }

    /// The pending result of `work`, unless it must run at once.
    #[track_caller]
    #[inline]
    fn record(&self, work: Option<Work>) -> Result<Option<LazyArray>> {
        let Some(recorder) = self.recorder else { return Ok(None) };
        let Some(node) = self.node(recorder, work, false)? else { return Ok(None) };
        let (dtype, layout) = (node.task.dtype, node.task.layout.clone());
        let (small_type, cell) = (node.small_type, Cell::pending(node, recorder));
        recorder.list(&cell, small_type);
        Ok(Some(Array::within(cell.into(), dtype, layout)))
    }

    /// There is one only if `work` could fail for nothing but lack of memory. Other mistakes are
    /// reported by running it at once.
    #[track_caller]
    #[inline]
    fn node(
        &self,
        recorder: &Recorder,
        work: Option<Work>,
        is_assignment: bool,
    ) -> Result<Option<Arc<Node>>> {
        refuse_if_forked()?;
        let (Some(Work { task, arrays, numbers }), context) = (work, self.on.queue().context())
        else {
            return Ok(None);
        };
        let fits = |(number, dtype): (&Scalar, DType)| number.encode(dtype).is_ok();
        if task.bytes > context.max_alloc_size()
            || (task.needs_fp64 && !self.on.limits().has_fp64)
            || !numbers.iter().zip(task.formula.scalar_types()).all(fits)
            || context.is_gated()
            || !recorder.admits(&task, is_assignment)?
        {
            return Ok(None);
        }
        let site = Site::of_caller();
        // From the first watch until its cell is listed, other threads' writes wait for this one.
        // So nothing in between may wait for them.
        let mut sources = Sources::new();
        while let Some(array) = arrays.get(sources.len()) {
            match array.memory().as_source(recorder) {
                Ok(source) => sources.push(source),
                Err(Obstacle::MustBeReadNow) => return Ok(None),
                Err(Obstacle::PendingElsewhere) => {
                    sources.clear();
                    array.memory().for_reading()?;
                }
            }
        }
        let extra_positions = extra_positions(&task, &sources, self.on.tuning());
        Ok(Some(Arc::new(Node {
            small_type: extra_positions.map(|_| task.dtype),
            extra_positions: extra_positions.unwrap_or(0),
            task,
            numbers,
            offsets: arrays.iter().map(|array| array.layout().offset()).collect(),
            serial: recorder.next_serial(),
            site,
            sources: SpinMutex::new(sources),
            stored: Default::default(),
            was_computed: false.into(),
            position: 0.into(),
        })))
    }
}
