//! Where array operations run and get their memory.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::sync::Arc;

use smallvec::SmallVec;

use super::codegen::args::Args;
use super::codegen::recording::{Origin, Witness};
use super::codegen::source::Source;
use super::error::show;
use super::tuning::Tuning;
use super::{Array, DType, Error, Kind, Layout, Order, Result};
use crate::command::widest_pattern;
use crate::kernel_cache::CachedKernel;
use crate::{Allocator, Arg, Command, Event, Limits, NDRange, Queue};

/// A queue to run array operations on, and an allocator for their results.
///
/// Operations return as soon as they are enqueued. They wait for earlier uses of their operands
/// on any queue, so results are the same as if everything ran in program order.
///
/// ```
/// use clkeep::array::{Executor, Op};
/// use clkeep::{MemoryPool, Queue};
///
/// let queue = Queue::preferred()?;
/// let pool = MemoryPool::for_queue(&queue)?;
/// let on = Executor::new(&queue, &pool);
///
/// let x = on.from_slice(&[3.0f32, 5.0, 8.0])?;
/// let y = on.from_slice(&[4.0f32, 12.0, 15.0])?;
/// let length = on.eval((&x * &x + &y * &y).unary(Op::Sqrt))?;
/// assert_eq!(on.to_vec::<f32>(&length)?, [5.0, 13.0, 17.0]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Executor<'a> {
    queue: &'a Queue,
    allocator: &'a dyn Allocator,
    wait_for: &'a [Event],
    last_event: Option<&'a Cell<Option<Event>>>,
    tuning: &'a Tuning,
    /// Whether it runs deferred work: see [`Command::late`].
    is_late: bool,
    witness: Option<&'a RefCell<Witness>>,
}

impl<'a> Executor<'a> {
    /// Runs operations on `queue`, with memory from `allocator`, which is best a pool.
    pub fn new(queue: &'a Queue, allocator: &'a dyn Allocator) -> Self {
        let tuning = Tuning::of(queue.device(), queue.device().limits().is_cpu);
        let (wait_for, last_event, is_late, witness) = Default::default();
        Executor { queue, allocator, wait_for, last_event, tuning, is_late, witness }
    }

    /// Makes every command wait for `events` too.
    pub fn after(self, events: &'a [Event]) -> Self {
        Executor { wait_for: events, ..self }
    }

    /// Gives every command an event, and leaves the latest in `slot`.
    pub fn recording(self, slot: &'a Cell<Option<Event>>) -> Self {
        Executor { last_event: Some(slot), ..self }
    }

    /// Chooses between kernels shaped for CPUs and for GPUs, which by default the device's type
    /// does. Either kind gives right results on any device.
    pub fn with_cpu_kernels(self, is_cpu: bool) -> Self {
        Executor { tuning: Tuning::of(self.queue.device(), is_cpu), ..self }
    }

    /// All of a context's kernels must have one tuning.
    pub(super) fn with_tuning(self, tuning: &'a Tuning) -> Self {
        Executor { tuning, ..self }
    }

    pub(crate) fn late(self) -> Self {
        Executor { is_late: true, ..self }
    }

    /// Tells `witness` of every command.
    pub(super) fn witnessed(self, witness: &'a RefCell<Witness>) -> Self {
        Executor { witness: Some(witness), ..self }
    }

    #[inline]
    pub(super) fn tell_witness(&self, note: impl FnOnce(&mut Witness)) {
        if let Some(witness) = self.witness {
            note(&mut witness.borrow_mut());
        }
    }

    pub(crate) fn is_cpu(&self) -> bool {
        self.tuning.is_cpu
    }

    pub(crate) fn tuning(&self) -> &'a Tuning {
        self.tuning
    }

    /// The queue that operations run on.
    pub fn queue(&self) -> &'a Queue {
        self.queue
    }

    pub(crate) fn limits(&self) -> &'a Limits {
        self.queue.device().limits()
    }

    /// The widest floating-point type that the device computes in.
    pub fn default_float(&self) -> DType {
        if self.limits().has_fp64 { DType::Float64 } else { DType::Float32 }
    }

    /// `dtype`, or for integers and bools the [`default_float`](Self::default_float).
    pub(crate) fn inexact(&self, dtype: DType) -> DType {
        if dtype.kind() < Kind::Float { self.default_float() } else { dtype }
    }

    /// The type in which a transform or a factorisation of `dtype` is computed.
    pub(crate) fn solver_type(&self, dtype: DType) -> Result<DType> {
        if dtype.kind() == Kind::Opaque {
            return Err(Error::Type(format!("this operation needs numbers, not {dtype}")));
        }
        self.inexact(dtype).promote(DType::Float32)
    }

    /// A new array of zeros, laid out as `layout`.
    #[track_caller]
    pub fn allocate(&self, layout: Layout, dtype: DType) -> Result<Array> {
        let array = self.allocate_as_it_comes(layout, dtype)?;
        let (memory, span) = (array.memory(), array.byte_span());
        // Only new memory of clkeep's own gets zeros by itself.
        if !memory.awaits_zeros() && !span.is_empty() {
            let zeros = &[0; 16][..widest_pattern(memory, span.start, span.len())];
            self.submit(|command| command.submit_fill(memory, span.start, span.len(), zeros))?;
        }
        Ok(array)
    }

    #[inline(always)]
    #[track_caller]
    fn allocate_as_it_comes(&self, layout: Layout, dtype: DType) -> Result<Array> {
        crate::profile::note_line();
        let bytes = layout.span().end.checked_mul(dtype.size()).ok_or_else(|| {
            Error::Shape(format!("{dtype} of shape {} is too large", show(layout.shape())))
        })?;
        if !self.is_late {
            super::deferred::before_allocation(self.queue.context(), bytes)?;
        }
        let memory = self.allocator.allocate_for(self.queue, bytes)?;
        // An allocator of the user's may recycle memory without a pool.
        memory.forget_failures(0..memory.size());
        Array::from_memory(memory, dtype, layout)
    }

    /// A new array laid out as `layout`, with whatever its memory held before.
    ///
    /// # Safety
    /// Every element must be written before it is read.
    #[track_caller]
    pub unsafe fn allocate_uninit(&self, layout: Layout, dtype: DType) -> Result<Array> {
        let array = self.allocate_as_it_comes(layout, dtype)?;
        // The other parts of a larger allocation still need their zeros.
        if array.memory().size() == array.memory().root().size() {
            // SAFETY: the caller writes before reading.
            unsafe { array.memory().assume_init() };
            self.tell_witness(|it| {
                it.note_array(&array, Origin::New(array.layout().clone(), dtype))
            });
        }
        Ok(array)
    }

    /// A new array in C order for a generated kernel to fill completely.
    #[track_caller]
    pub(crate) fn output(&self, shape: &[usize], dtype: DType) -> Result<Array> {
        self.output_in(shape, dtype, Order::C)
    }

    /// The same in `order`.
    #[track_caller]
    pub(crate) fn output_in(&self, shape: &[usize], dtype: DType, order: Order) -> Result<Array> {
        // SAFETY: operations return an output only after enqueueing the commands that fill it.
        unsafe { self.allocate_uninit(Layout::dense(shape, order)?, dtype) }
    }

    /// The kernel `name` of the program that `write` generates, compiled at most once.
    ///
    /// `key` must determine the source. It starts with a word for the family of programs, and
    /// holds no extents, strides or values. One program may have several kernels.
    pub(crate) fn kernel(
        &self,
        name: &str,
        key: &impl Hash,
        write: impl FnOnce(&mut Source) -> Result<()>,
    ) -> Result<Arc<CachedKernel>> {
        let (context, device) = (self.queue.context(), self.queue.device());
        context.kernels().get_or_build(context, device, name, key, || {
            let mut source = Source::default();
            write(&mut source)?;
            source.finish(device)
        })
    }

    /// The lanes of the device's vectors for numbers of `size` bytes, as OpenCL C can spell them.
    pub(crate) fn lanes(&self, size: usize) -> usize {
        1 << (self.limits().vector_size / size).clamp(2, 16).ilog2()
    }

    /// The greatest power of two, up to `wanted`, that a work-group's first dimension can have.
    pub(crate) fn group_size(&self, wanted: usize) -> usize {
        let limits = self.limits();
        1 << wanted.min(limits.max_work_group_size).min(limits.max_work_item_sizes[0]).ilog2()
    }

    /// Enqueues one command with this executor's wait list, and records its event if asked to.
    pub(crate) fn submit(
        &self,
        enqueue: impl FnOnce(Command<'a>) -> crate::Result<Option<Event>>,
    ) -> Result<()> {
        let command = self.queue.command().after(self.wait_for).late(self.is_late);
        self.tell_witness(Witness::note_command);
        match self.last_event {
            Some(slot) => slot.set(enqueue(command.wanting_event())?),
            None => drop(enqueue(command)?),
        }
        Ok(())
    }

    /// Launches a generated kernel.
    ///
    /// # Safety
    /// With these arguments and this range, the kernel must stay inside its memory.
    pub(crate) unsafe fn launch(
        &self,
        kernel: &Arc<CachedKernel>,
        range: &NDRange,
        args: &Args,
    ) -> Result<()> {
        let limit = self.limits().max_parameter_size;
        if let Some(bytes) = args.size_beyond(limit) {
            return Err(Error::Value(format!(
                "this operation needs {bytes} bytes of kernel arguments and the device takes \
                 {limit}; split it into steps with fewer operands"
            )));
        }
        self.tell_witness(|it| it.note_launch(kernel, range, args));
        let mut list: SmallVec<[Arg; 24]> = SmallVec::new();
        args.iter().for_each(|arg| list.push(arg));
        // SAFETY: the caller vouches for the kernel.
        self.submit(|command| unsafe {
            kernel.bare.launch(command.over(&|| args.spans()), range, &list)
        })
    }

    /// Runs `work`, which reads `input` in more than one command. If another thread writes in
    /// between, the result would be that of no state of the array, so it runs again on a copy.
    #[track_caller]
    pub(crate) fn on_one_state<T>(
        &self,
        input: &Array,
        work: impl Fn(&Array) -> Result<T>,
    ) -> Result<T> {
        crate::driver::refuse_if_forked()?;
        let writes = input.memory().write_count();
        let result = work(input);
        if input.memory().write_count() == writes { result } else { work(&self.copy(input)?) }
    }
}
