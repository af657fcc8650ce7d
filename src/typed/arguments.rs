//! What can be passed for each kind of parameter, and for a tuple of them.

use bytemuck::Pod;

use super::parts::{Part, launch_with_parts};
use super::signature::Declaration;
use super::{Buf, ImageIn, ImageOut, In, Local, Out, Param, Signature, Slice, SliceMut};
use crate::command::Command;
use crate::error::Result;
use crate::event::Event;
use crate::kernel::{Arg, Kernel, NDRange};
use crate::memory::Image;
use crate::sampler::Sampler;

/// What can be passed for the parameter `P`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for the parameter `{P}`",
    note = "`In<T>` takes `&x` and `Out<T>` takes `&mut x`, with elements of type `T`"
)]
pub trait Argument<P> {
    #[doc(hidden)]
    fn pass(&self) -> Passed<'_>;
}

/// A tuple with an [`Argument`] for each parameter of the signature `S`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` are not the arguments of a kernel that takes `{S}`",
    note = "pass a tuple with one argument for each parameter. That of one is written `(x,)`"
)]
pub trait Arguments<S> {
    /// # Safety
    /// As for [`TypedKernel::launch`](crate::TypedKernel::launch), and `kernel` has that signature.
    #[doc(hidden)]
    #[track_caller]
    unsafe fn launch(
        &self,
        kernel: &Kernel,
        command: Command<'_>,
        range: &NDRange,
    ) -> Result<Option<Event>>;
}

/// An argument on its way to the untyped launch.
#[derive(Clone, Copy)]
pub enum Passed<'a> {
    Ready(Arg<'a>),
    /// Elements that may not be a whole allocation, and whether the kernel writes them.
    Part(&'a dyn Part, bool),
}

macro_rules! arguments {
    ($($(<$element:ident>)? $param:ident $(<$of:ident>)? takes $($type:ty),+
        => |$it:ident| $passed:expr;)*) => {
        $(arguments!(@row [$($element: Pod)?] [$param $(<$of>)?] $it $passed; $($type),+);)*
    };
    (@row $generics:tt $param:tt $it:ident $passed:expr; $($type:ty),+) => {
        $(arguments!(@one $generics $param $it $passed; $type);)+
    };
    (@one [$($generics:tt)*] [$param:ty] $it:ident $passed:expr; $type:ty) => {
        impl<$($generics)*> Argument<$param> for $type {
            #[inline]
            fn pass(&self) -> Passed<'_> {
                let $it = self;
                $passed
            }
        }
    };
}

arguments! {
    <T> T takes T => |value| Passed::Ready(Arg::Value(bytemuck::bytes_of(value)));
    <T> In<T> takes &Buf<T>, &mut Buf<T> => |buf| Passed::Ready(Arg::Read(buf.memory()));
    <T> Out<T> takes &mut Buf<T> => |buf| Passed::Ready(Arg::Write(buf.memory()));
    <T> In<T> takes Slice<'_, T>, &Slice<'_, T> => |slice| slice.passed(false);
    <T> In<T> takes SliceMut<'_, T>, &SliceMut<'_, T> => |slice| slice.0.passed(false);
    <T> Out<T> takes SliceMut<'_, T>, &mut SliceMut<'_, T> => |slice| slice.0.passed(true);
    // A size that overflows is more than any device has, and is refused as such.
    <T> Local<T> takes Local<T>
        => |it| Passed::Ready(Arg::Local(it.len.saturating_mul(size_of::<T>())));
    ImageIn takes &Image => |image| Passed::Ready(Arg::Read(image));
    ImageOut takes &mut Image => |image| Passed::Ready(Arg::Write(image));
    Sampler takes &Sampler => |sampler| Passed::Ready(Arg::Sampler(sampler));
}

/// Implements the traits for the tuple of all these, and for each shorter one.
macro_rules! tuples {
    () => { tuples!(@one); };
    ($param:ident $type:ident $name:ident $($rest:ident)*) => {
        tuples!(@one $param $type $name $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($param:ident $type:ident $name:ident)*) => {
        impl<$($param: Param),*> Signature for ($($param,)*) {
            fn declarations() -> Vec<Declaration> {
                vec![$($param::declaration()),*]
            }
        }

        impl<$($param, $type: Argument<$param>),*> Arguments<($($param,)*)> for ($($type,)*) {
            #[inline]
            #[allow(unreachable_patterns, reason = "with no arguments, all are ready")]
            unsafe fn launch(
                &self,
                kernel: &Kernel,
                command: Command<'_>,
                range: &NDRange,
            ) -> Result<Option<Event>> {
                let ($($name,)*) = self;
                // SAFETY: the caller's promise.
                unsafe {
                    // For most types of argument, the compiler knows which arm this takes.
                    match ($($name.pass(),)*) {
                        ($(Passed::Ready($name),)*) => kernel.submit(command, range, &[$($name),*]),
                        ($($name,)*) => launch_with_parts(kernel, command, range, &[$($name),*]),
                    }
                }
            }
        }
    };
}

tuples! {
    PA A a  PB B b  PC C c  PD D d  PE E e  PF F f  PG G g  PH H h
    PI I i  PJ J j  PK K k  PL L l  PM M m  PN N n  PO O o  PP P p
    PQ Q q  PR R r  PS S s  PT T t  PU U u  PV V v  PW W w  PX X x
}
