//! The operations on lazy arrays: each is checked, and then recorded or run at once.

use std::sync::Arc;

use smallvec::SmallVec;

use super::batch::{Assignment, Goal};
use super::node::{Action, Node, Sources, Task};
use super::recorder::{Fusion, Recorder};
use super::schedule::weight_of;
use super::storage::{Cell, Obstacle};
use super::{LazyArray, LazyExpr, MEMORY_BUDGET};
use crate::array::formula::Formula;
use crate::array::ops::reduce::Request;
use crate::array::{
    Array, DType, Executor, Expr, Input, Kind, Layout, Op, Order, ReduceOptions, Reduction, Result,
};
use crate::census::{PinnedCaller, Site};
use crate::driver::refuse_if_forked;
use crate::sync::SpinMutex;

/// The most operands of a node. A kernel's arguments might not hold more, which must be said at once.
const MOST_OPERANDS: usize = 8;

/// The operations of an [`Executor`] that can be deferred, on [`LazyArray`]s.
///
/// One from a [`Recorder`] records what it can. It runs an operation at once while a user event is
/// unset, and if an operand could change unseen: one that is in host memory, is mapped for writing, is
/// part of a larger allocation, or whose handle other code has.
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

impl Task {
    #[inline]
    fn of(action: Action, expr: &LazyExpr, dtype: DType, layout: Layout) -> Result<Task> {
        let (formula, numbers, views) = (expr.formula().clone(), SmallVec::new(), SmallVec::new());
        let mut task = Task { action, formula, numbers, views, dtype, layout };
        for (number, dtype) in expr.scalars() {
            number.encode(dtype)?;
            task.numbers.push(number);
        }
        expr.arrays()
            .iter()
            .for_each(|array| task.views.push((array.dtype(), array.layout().clone())));
        Ok(task)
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
            let task =
                Task::of(Action::Map, expr, expr.dtype(), Layout::dense(&expr.shape()?, order)?)?;
            if let Some(result) = self.record(task, expr.arrays())? {
                return Ok(result);
            }
        }
        Ok(self.on.eval_in(expr.with_arrays(&operands_of(expr)?), order)?.into())
    }

    /// As [`Executor::apply`].
    #[track_caller]
    pub fn apply(&self, op: Op, inputs: &[Input<super::Deferred>]) -> Result<LazyArray> {
        if self.recorder.is_some() {
            let operands: SmallVec<[_; 3]> = inputs.iter().map(|input| input.expr()).collect();
            return self.eval(Expr::apply(op, &operands));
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
            let request = Request::new(reduction, input.clone(), options)?;
            let action = Action::Reduce(reduction, request.axes.iter().map(|axis| 1 << axis).sum());
            let layout = Layout::dense(&request.result_shape, Order::C)?;
            let task = Task::of(action, &request.input, request.result_type, layout)?;
            if let Some(result) = self.record(task, input.arrays())? {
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
        let task = Task {
            action: Action::Product,
            formula: Formula::default(),
            numbers: SmallVec::new(),
            views: [a, b].map(|array| (array.dtype(), array.layout().clone())).into(),
            dtype: a.dtype(),
            layout: Layout::dense(shape, Order::C)?,
        };
        match self.record(task, &[a, b])? {
            Some(result) => Ok(result),
            None => Ok(self.on.matmul(&a.for_reading()?, &b.for_reading()?)?.into()),
        }
    }

    /// As [`Executor::assign`]. Operands that are pending are computed by the same kernel.
    #[track_caller]
    pub fn assign<'e>(&self, out: &LazyArray, expr: impl Into<LazyExpr<'e>>) -> Result<()> {
        let expr = expr.into().cast(out.dtype());
        if let Some(recorder) = self.recorder {
            expr.check()?;
            for array in expr.arrays() {
                array.layout().broadcast_strides(out.shape())?;
            }
            if self.replace_value(recorder, out, &expr)? || self.fuse_into(recorder, out, &expr)? {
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
            || out.len() * out.dtype().size() != bytes
            || (has_memory && bytes > MEMORY_BUDGET / 4)
        {
            return Ok(false);
        } else if has_memory {
            recorder.note_allocation(bytes)?;
        }
        let task = Task::of(Action::Map, expr, out.dtype(), layout.clone())?;
        let Some(node) = self.node(recorder, task, expr.arrays())? else { return Ok(false) };
        Ok(cell.change_to(node, recorder, changes))
    }

    /// Enqueues the assignment together with the work behind its operands, if there is any.
    #[track_caller]
    fn fuse_into(&self, recorder: &Recorder, out: &LazyArray, expr: &LazyExpr) -> Result<bool> {
        let has_work = || expr.arrays().iter().any(|array| array.memory().is_pending());
        if !has_work() {
            return Ok(false);
        }
        let target = out.stored()?;
        target.check_writable()?;
        target.memory().start_readers()?;
        if !has_work() {
            return Ok(false);
        }
        let task = Task::of(Action::Map, expr, out.dtype(), Layout::dense(out.shape(), Order::C)?)?;
        let Some(node) = self.node(recorder, task, expr.arrays())? else { return Ok(false) };
        // Other threads may have recorded readers meanwhile. Any that come later need the turn to run, and
        // so follow the write.
        let turn = recorder.take_turn()?;
        turn.start_readers_of(target.memory().root().id())?;
        recorder.run(&turn, Goal::Assignment(&Assignment { node, target })).map(|()| true)
    }

    /// The pending result of `task`, unless it must run at once.
    #[track_caller]
    #[inline]
    fn record(&self, task: Task, arrays: &[&LazyArray]) -> Result<Option<LazyArray>> {
        let Some(recorder) = self.recorder else { return Ok(None) };
        let (dtype, layout) = (task.dtype, task.layout.clone());
        let Some(node) = self.node(recorder, task, arrays)? else { return Ok(None) };
        let cell = Cell::pending(node, recorder);
        recorder.list(&cell);
        Array::over(cell.into(), dtype, layout).map(Some)
    }

    /// Whether `task` could fail only for lack of memory. Other mistakes must be reported at once.
    #[inline]
    fn is_sure_to_run(&self, task: &Task) -> bool {
        let context = self.on.queue().context();
        let is_supported = |dtype: DType| {
            dtype.kind() != Kind::Opaque && (!dtype.needs_fp64() || self.on.limits().has_fp64)
        };
        let bytes = task.layout.len().saturating_mul(task.dtype.size());
        (1..=context.max_alloc_size()).contains(&bytes)
            && (1..=MOST_OPERANDS).contains(&task.views.len())
            && task.views.iter().all(|(_, view)| !view.is_empty() && view.rank() <= 8)
            && is_supported(task.dtype)
            && task.formula.nodes().iter().all(|node| is_supported(node.dtype))
            && !context.has_gates()
    }

    #[track_caller]
    #[inline]
    fn node(
        &self,
        recorder: &Recorder,
        task: Task,
        arrays: &[&LazyArray],
    ) -> Result<Option<Arc<Node>>> {
        refuse_if_forked()?;
        if !self.is_sure_to_run(&task) {
            return Ok(None);
        }
        let (signature, site) = (task.signature(), Site::of_caller());
        recorder.before_recording(signature, weight_of(&task.formula))?;
        // From the first watch until its cell is listed, other threads' writes wait for this one. So
        // nothing in between may wait for them.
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
        Ok(Some(Arc::new(Node {
            task,
            signature,
            serial: recorder.next_serial(),
            site,
            sources: SpinMutex::new(sources),
            stored: Default::default(),
            was_computed: false.into(),
            position: 0.into(),
        })))
    }
}
