//! Kernels whose signature has been checked.

use std::fmt;
use std::marker::PhantomData;

use super::{Arguments, Signature, signature};
use crate::command::Enqueue;
use crate::error::Result;
use crate::kernel::{Kernel, NDRange};
use crate::program::Program;

/// A kernel with the parameters `S`. A launch with any other arguments does not compile.
///
/// ```
/// use clkeep::{Buf, Out, Program, Queue};
///
/// let queue = Queue::preferred()?;
/// let source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
/// let twice = Program::new(queue.context(), source)?.typed::<(Out<f32>,)>("twice")?;
///
/// let mut x = Buf::from_slice(&queue, &[1.0, 2.0, 3.0, 4.0])?;
/// // SAFETY: three work-items touch one float each, and the slice has three.
/// unsafe { twice.launch(&queue, 3, (x.slice_mut(1..)?,)) }?;
/// assert_eq!(x.to_vec(&queue)?, [1.0, 4.0, 6.0, 8.0]);
/// # Ok::<(), clkeep::Error>(())
/// ```
pub struct TypedKernel<S> {
    kernel: Kernel,
    signature: PhantomData<fn(S)>,
}

impl Program {
    /// The kernel of this name, once its parameters have been checked against `S`.
    ///
    /// # Errors
    /// As for [`kernel`](Self::kernel) and [`Kernel::typed`].
    #[track_caller]
    pub fn typed<S: Signature>(&self, name: &str) -> Result<TypedKernel<S>> {
        crate::profile::note_line();
        self.kernel(name)?.typed()
    }
}

impl Kernel {
    /// This kernel, once its parameters have been checked against `S`.
    ///
    /// Numbers and vectors must be of the very type. Rust does not tell what is in a struct, so of
    /// that only the size is compared. For a typedef or a struct this may compile the program
    /// [once more](Self::layout), so in a program with no source those are not checked.
    ///
    /// # Errors
    /// [`Error::Type`](crate::Error::Type), with the parameter's name and both types, if they
    /// differ. [`Error::Unsupported`](crate::Error::Unsupported) if the program has no source and
    /// the driver keeps no signature.
    #[track_caller]
    pub fn typed<S: Signature>(self) -> Result<TypedKernel<S>> {
        crate::profile::note_line();
        signature::check(&self, &S::declarations())?;
        Ok(TypedKernel { kernel: self, signature: PhantomData })
    }
}

impl<S> TypedKernel<S> {
    /// Enqueues the kernel after the commands, on any queue, that its arguments depend on. `on` is
    /// `&queue`, or `queue.with_event()` to get the kernel's event.
    ///
    /// The kernel sees a slice or a tensor from its first element. Part of a buffer that starts at
    /// no multiple of the device's [`base_alignment`](crate::Limits::base_alignment) is copied for
    /// that, and copied back if it is an [`Out`](crate::Out). The event is still the kernel's own,
    /// and all later commands on that buffer wait for the copy. An [`In`](crate::In) that overlaps
    /// an `Out` need not show what the kernel writes.
    ///
    /// # Errors
    /// [`Error::Refused`](crate::Error::Refused) for memory that is mapped or of another context,
    /// a written slice or tensor that overlaps another `Out`, an image of other dimensions, or more
    /// local memory than the device has.
    /// [`Error::Driver`](crate::Error::Driver) if the device cannot run `range`.
    ///
    /// # Safety
    /// Run on `range`, the kernel stays inside its arguments, has no data race, and casts no
    /// `const` away. No check of the arguments can show that.
    #[inline]
    #[track_caller]
    pub unsafe fn launch<'c, C: Enqueue<'c>>(
        &self,
        on: C,
        range: impl Into<NDRange>,
        arguments: impl Arguments<S>,
    ) -> Result<C::Output> {
        // SAFETY: the caller's promise, and the signature has been checked.
        unsafe { arguments.launch(&self.kernel, on.into_command(), &range.into()) }.map(C::output)
    }

    /// The kernel itself, for its queries.
    pub fn untyped(&self) -> &Kernel {
        &self.kernel
    }
}

impl<S> Clone for TypedKernel<S> {
    fn clone(&self) -> Self {
        Self { kernel: self.kernel.clone(), signature: PhantomData }
    }
}

impl<S> fmt::Debug for TypedKernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kernel.fmt(f)
    }
}
