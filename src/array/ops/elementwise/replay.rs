//! Single operations, without planning again what a loop has just done.
//!
//! Planning a launch takes about a third as long as the launch. It depends on the operands' types,
//! layouts, alignments and numbers, and on no address, so a context keeps its latest plans under
//! those.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::array::codegen::args::Args;
use crate::array::{Array, DType, Executor, Expr, Layout, Op, Result, Scalar, Storage};
use crate::driver::refuse_if_forked;
use crate::kernel_cache::{CachedKernel, Key};
use crate::memory::WIDEST_LOAD;
use crate::{Arg, Memory, NDRange};

/// An operand of [`Executor::apply`].
#[derive(Clone, Debug)]
pub enum Input<'a, M: Storage = Memory> {
    /// An array, which broadcasts.
    Array(&'a Array<M>),
    /// A number, which adapts to the type of the arrays.
    Number(Scalar),
}

impl<M: Storage> Copy for Input<'_, M> {}

impl<'a, M: Storage> Input<'a, M> {
    pub(crate) fn array(self) -> Option<&'a Array<M>> {
        if let Input::Array(array) = self { Some(array) } else { None }
    }

    pub(crate) fn expr(self) -> Expr<'a, M> {
        match self {
            Input::Array(array) => array.expr(),
            Input::Number(number) => number.into(),
        }
    }
}

/// A launch with its memory left out.
struct Recording {
    kernel: Arc<CachedKernel>,
    range: NDRange,
    arguments: Vec<RecordedArg>,
    layout: Layout,
    dtype: DType,
}

enum RecordedArg {
    Output,
    /// The memory of this one of the inputs that are arrays.
    Array(usize),
    Value(SmallVec<[u8; 16]>),
}

impl Executor<'_> {
    /// Computes one operation, as [`eval`](Self::eval) would. It takes the host less time when it
    /// is repeated on operands of the same types and layouts, and on the same numbers.
    #[track_caller]
    pub fn apply(&self, op: Op, inputs: &[Input]) -> Result<Array> {
        refuse_if_forked()?;
        let (mut key, mut arrays) = (Key::default(), SmallVec::<[&Array; 3]>::new());
        (op, self.is_cpu(), self.queue().device().id()).hash(&mut key);
        for input in inputs {
            describe(*input, &arrays, &mut key);
            input.array().into_iter().for_each(|array| arrays.push(array));
        }
        let expr = || {
            Expr::apply(op, &inputs.iter().map(|input| input.expr()).collect::<SmallVec<[_; 3]>>())
        };
        let Some(recording) = self.queue().context().kernels().recall::<Recording>(&key) else {
            return self.eval_and_record(&expr(), &arrays, &key);
        };
        // SAFETY: the array is returned only if the command that fills it is enqueued.
        let out = unsafe { self.allocate_uninit(recording.layout.clone(), recording.dtype) }?;
        if is_usual(&out, &arrays) {
            // SAFETY: these arrays have the types and layouts of those that it was recorded with.
            unsafe { self.replay(&recording, &out, &arrays) }?;
        } else {
            self.store(&out, &expr())?;
        }
        Ok(out)
    }

    #[track_caller]
    fn eval_and_record(&self, expr: &Expr, arrays: &[&Array], key: &Key) -> Result<Array> {
        let layout = Layout::dense(&expr.shape()?, expr.order())?;
        // SAFETY: the array is returned only if the command that fills it is enqueued.
        let out = unsafe { self.allocate_uninit(layout, expr.dtype()) }?;
        if !out.is_empty() {
            self.generate(&out, expr, |kernel, range, args| {
                if let Some(arguments) =
                    without_memory(args, arrays).filter(|_| is_usual(&out, arrays))
                {
                    let (kernel, range) = (kernel.clone(), range.clone());
                    let (layout, dtype) = (out.layout().clone(), out.dtype());
                    let recording = Recording { kernel, range, arguments, layout, dtype };
                    self.queue().context().kernels().remember(key, recording);
                }
            })?;
        }
        Ok(out)
    }

    /// # Safety
    /// `out` and `arrays` have the types and layouts of the recorded launch.
    unsafe fn replay(&self, recording: &Recording, out: &Array, arrays: &[&Array]) -> Result<()> {
        let mut args = SmallVec::<[Arg; 16]>::new();
        args.extend(recording.arguments.iter().map(|argument| match argument {
            RecordedArg::Output => Arg::Write(out.memory()),
            RecordedArg::Array(index) => Arg::Read(arrays[*index].memory()),
            RecordedArg::Value(bytes) => Arg::Value(bytes),
        }));
        let spans = || arrays.iter().map(|it| it.span_read()).chain([out.span_written()]).collect();
        // SAFETY: the kernel visits the same positions as then, which are elements of these arrays.
        self.submit(|command| unsafe {
            recording.kernel.bare.launch(command.over(&spans), &recording.range, &args)
        })
    }
}

/// Adds all that a plan depends on. A kernel takes an array that it is given twice only once.
#[inline]
fn describe(input: Input, earlier: &[&Array], key: &mut Key) {
    let bits = |value: f64| u128::from(value.to_bits());
    let (kind, value) = match input {
        Input::Array(array) => {
            let (layout, twin) =
                (array.layout(), earlier.iter().position(|it| it.is_same_view(array)));
            let alignment = array.memory().alignment() as u8;
            (
                0u8,
                alignment,
                array.dtype(),
                twin.unwrap_or(usize::MAX),
                layout.offset(),
                layout.rank(),
            )
                .hash(key);
            return layout.shape().iter().zip(layout.strides()).for_each(|axis| axis.hash(key));
        }
        Input::Number(Scalar::Bool(value)) => (1, value.into()),
        Input::Number(Scalar::Int(value)) => (2, value as u128),
        Input::Number(Scalar::HugeInt(value)) => (3, bits(value)),
        Input::Number(Scalar::Float(value)) => (4, bits(value)),
        Input::Number(Scalar::Complex(real, imaginary)) => (5, bits(real) << 64 | bits(imaginary)),
    };
    key.write_u8(kind);
    key.write_u128(value);
}

/// Whether the output is aligned and in no input's block, as it is unless an allocator hands out
/// parts of one.
#[inline]
fn is_usual(out: &Array, arrays: &[&Array]) -> bool {
    out.memory().alignment() == WIDEST_LOAD
        && arrays.iter().all(|array| !array.memory().shares_block_with(out.memory()))
}

fn without_memory(args: &Args, arrays: &[&Array]) -> Option<Vec<RecordedArg>> {
    let record = |arg| match arg {
        Arg::Write(_) => Some(RecordedArg::Output),
        // By address, since two views of one memory are two inputs.
        Arg::Read(memory) => arrays
            .iter()
            .position(|array| std::ptr::eq(array.memory(), memory))
            .map(RecordedArg::Array),
        Arg::Value(bytes) => Some(RecordedArg::Value(SmallVec::from_slice(bytes))),
        _ => None,
    };
    args.iter().map(record).collect()
}
