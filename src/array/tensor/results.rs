//! Calls the engine, and makes tensors of its answers.

use std::panic::Location;

use smallvec::SmallVec;

use super::Tensor;
use super::kinds::Source;
use crate::array::{
    Array, DType, Deferred, Element, Error, Executor, Input, LazyArray, LazyExecutor, Recorder,
    Result,
};
use crate::census::PinnedCaller;

/// Tensors, or tuples or lists of them, that can be made from the engine's `Answer`.
pub(super) trait FromAnswer<Answer>: Sized {
    fn from_answer(recorder: &Recorder, answer: Answer) -> Result<Self>;
}

impl<T: Element, A: Into<LazyArray>> FromAnswer<A> for Tensor<T> {
    fn from_answer(recorder: &Recorder, answer: A) -> Result<Self> {
        Ok(Tensor::new(recorder, Ok(as_own(recorder, answer.into(), T::DTYPE)?)))
    }
}

impl<T: Element> FromAnswer<Vec<Array>> for Vec<Tensor<T>> {
    fn from_answer(recorder: &Recorder, answer: Vec<Array>) -> Result<Self> {
        answer.into_iter().map(|array| Tensor::from_answer(recorder, array)).collect()
    }
}

macro_rules! tuples {
    ($($len:literal: $($type:ident $name:ident)*;)*) => {$(
        impl<$($type: Element),*> FromAnswer<[Array; $len]> for ($(Tensor<$type>),*) {
            fn from_answer(recorder: &Recorder, [$($name),*]: [Array; $len]) -> Result<Self> {
                Ok(($(Tensor::from_answer(recorder, $name)?),*))
            }
        }
    )*};
}

tuples! {
    2: A a B b;
    3: A a B b C c;
    4: A a B b C c D d;
}

/// `array` as the elements of a new tensor of `dtype`. The engine may answer with a view of an
/// operand or with a constant, which is copied, so that writing the one never changes the other.
fn as_own(recorder: &Recorder, array: LazyArray, dtype: DType) -> Result<LazyArray> {
    let (storage, own, layout) = array.into_parts();
    let ((storage, is_alone), repeats) = (storage.claimed(), layout.repeats());
    let array = Array::within(storage, own, layout);
    if own == dtype && is_alone && !repeats {
        return Ok(array);
    }
    // The engine computes some results in a wider floating-point type than that of their operands.
    let only_rounds = own.is_inexact() && dtype.is_inexact() && own.kind() <= dtype.kind();
    if !only_rounds && own.promote(dtype)? != dtype {
        return Err(Error::Type(format!("the result is of {own}, which {dtype} cannot hold")));
    }
    Ok(taken_over(recorder.executor().eval(array.expr().cast(dtype))?))
}

/// A new array, in the form whose writes can be put off.
fn taken_over(array: LazyArray) -> LazyArray {
    let (storage, dtype, layout) = array.into_parts();
    Array::within(storage.claimed().0, dtype, layout)
}

impl<T: Element> Tensor<T> {
    /// The array that `work` makes with the engine, which is how to call a method of [`Executor`]
    /// that has none here. An answer that is a view of another array is copied.
    ///
    /// ```
    /// use clkeep::array::{DType, Tensor, Workspace};
    ///
    /// let gpu = Workspace::preferred()?;
    /// let above = Tensor::<f32>::create(&gpu, |on| on.eye(2, 3, 1, DType::Float32))?;
    /// assert_eq!(above.shape(), [2, 3]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `work`, and [`Error::Type`] if `T` cannot hold the answer.
    #[track_caller]
    pub fn create(
        on: &impl AsRef<Recorder>,
        work: impl FnOnce(Executor<'_>) -> Result<Array>,
    ) -> Result<Self> {
        at_once(on.as_ref(), work)
    }

    /// Runs an operation that cannot be put off, on the computed elements.
    #[track_caller]
    pub(super) fn at_once<A, R: FromAnswer<A>>(
        &self,
        work: impl FnOnce(Executor<'_>, &Array) -> Result<A>,
    ) -> Result<R> {
        at_once(self.as_ref(), |on| work(on, &self.computed()?))
    }

    /// Records an operation.
    #[track_caller]
    pub(super) fn lazily<U: Element>(
        &self,
        work: impl FnOnce(LazyExecutor<'_>, &LazyArray) -> Result<LazyArray>,
    ) -> Result<Tensor<U>> {
        let (recorder, _caller) = (self.as_ref(), PinnedCaller::new());
        Tensor::from_answer(recorder, work(recorder.executor(), self.lazy()?)?)
    }

    /// Records an elementwise operation, whose result carries any error. `work` makes a new array.
    #[track_caller]
    pub(super) fn carrying<U: Element>(
        &self,
        operands: &[&dyn Source],
        work: Work<LazyArray>,
    ) -> Tensor<U> {
        let (recorder, _caller) = (self.as_ref(), PinnedCaller::new());
        let made = naming_line(recorder, operands, &|on, inputs| match work(on, inputs)? {
            array if array.dtype() == U::DTYPE => Ok(taken_over(array)),
            array => as_own(recorder, array, U::DTYPE),
        });
        Tensor::new(recorder, made)
    }
}

#[track_caller]
pub(super) fn at_once<A, R: FromAnswer<A>>(
    recorder: &Recorder,
    work: impl FnOnce(Executor<'_>) -> Result<A>,
) -> Result<R> {
    let _caller = PinnedCaller::new();
    R::from_answer(recorder, work(recorder.executor().at_once())?)
}

type Work<'w, R> = &'w dyn Fn(LazyExecutor<'_>, &[Input<'_, Deferred>]) -> Result<R>;

/// Runs `work`. An error of its own will be reported elsewhere, so it gets the caller's line.
#[track_caller]
pub(super) fn naming_line<R>(
    recorder: &Recorder,
    operands: &[&dyn Source],
    work: Work<R>,
) -> Result<R> {
    let inputs: SmallVec<[_; 3]> = operands.iter().map(|it| it.input()).collect::<Result<_>>()?;
    let mut outcome = work(recorder.executor(), &inputs);
    if let Some(message) = outcome.as_mut().err().and_then(Error::plain_message) {
        *message = format!("{message} (at {})", Location::caller());
    }
    outcome
}

/// Declares methods that each make one call of the engine, `lazily` or `at_once`.
macro_rules! operations {
    ($(impl<T: $family:path> {$(
        $(#[$doc:meta])*
        fn $name:ident$(<$generic:ident: $bound:ident>)?($($parameter:ident: $type:ty),* $(,)?)
            -> $result:ty = $when:ident($work:expr);
    )*})*) => {$(
        impl<T: $family> Tensor<T> {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name$(<$generic: $bound>)?(&self, $($parameter: $type),*) -> Result<$result> {
                self.$when($work)
            }
        )*}
    )*};
}

pub(super) use operations;

/// The computed elements of an operand that may be left out.
pub(super) fn optional<T: Element>(tensor: Option<&Tensor<T>>) -> Result<Option<Array>> {
    tensor.map(Tensor::computed).transpose()
}

/// Runs `work` on the computed elements of all `tensors`.
pub(super) fn with_all<T: Element, R>(
    tensors: &[&Tensor<T>],
    work: impl FnOnce(&[&Array]) -> Result<R>,
) -> Result<R> {
    let arrays: Vec<_> = tensors.iter().map(|tensor| tensor.computed()).collect::<Result<_>>()?;
    work(&Vec::from_iter(&arrays))
}

/// An operand of an operation that runs at once.
pub(super) enum Computed {
    Array(Array),
    Number(crate::array::Scalar),
}

impl Computed {
    pub(super) fn of(operand: &dyn Source) -> Result<Self> {
        Ok(match operand.input()? {
            Input::Array(array) => Self::Array(array.for_reading()?),
            Input::Number(number) => Self::Number(number),
        })
    }

    pub(super) fn input(&self) -> Input<'_> {
        match self {
            Self::Array(array) => Input::Array(array),
            Self::Number(number) => Input::Number(*number),
        }
    }
}
