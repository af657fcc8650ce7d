//! Arrays whose element type the compiler knows, over the engine's lazy arrays.
//!
//! No algorithm is here: each method names one of the engine's, and the types of its results.
//!
//! | File | Job |
//! |---|---|
//! | `kinds.rs` | The families of element types, and what can be an operand |
//! | `results.rs` | Calls the engine, and makes tensors of its answers |
//! | `create.rs`, `random.rs`, `host.rs`, `display.rs` | New tensors, and their way to the host |
//! | `views.rs`, `subscript.rs` | Views |
//! | `operators.rs`, `elementwise.rs` | The operations that carry their errors |
//! | `reduce.rs`, `arrange.rs`, `order.rs`, `linalg.rs`, `signal.rs` | The others, by family |
//! | `argument.rs` | Tensors as arguments of the user's kernels |

mod argument;
mod arrange;
mod create;
mod display;
mod elementwise;
mod host;
mod kinds;
mod linalg;
mod operators;
mod order;
mod random;
mod reduce;
mod results;
mod signal;
mod subscript;
mod views;

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

pub use kinds::{Bits, Float, Inexact, Integer, Number, Operand};
pub use subscript::{AxisIndex, Dims, Subscript, step};
pub use views::View;

use super::{Array, Element, Error, Executor, LazyArray, Recorder, Result};
use crate::Queue;

/// An n-dimensional array of `T` on a device, which reads like one of `ndarray`.
///
/// Operations are recorded, and run many to a kernel when a result is needed. Shapes broadcast as
/// in NumPy, and negative axes count from the end. A tensor keeps its queue and its pool alive, and
/// is `Send` and `Sync`. `clone` copies the elements.
///
/// ```
/// use clkeep::array::{Tensor, Workspace};
///
/// let gpu = Workspace::preferred()?;
/// let mut x = Tensor::from_rows(&gpu, &[[1.0f32, 2.0], [3.0, 6.0]])?;
/// x -= x.mean_axis(0)?;
/// assert_eq!(x.to_string(), "[[-1, -2],\n [1, 2]]");
/// # Ok::<(), clkeep::Error>(())
/// ```
///
/// # Errors
/// Operators, elementwise methods and `clone` give a tensor rather than a `Result`. If one of them
/// fails, its result carries the error, which names the line, and the next call that gives a
/// `Result` reports it. After a failed `+=` and its like, the target and its views carry it.
///
/// All other methods fail on the spot: with [`Error::Shape`], [`Error::Axis`], [`Error::Index`] or
/// [`Error::Value`] for their arguments, [`Error::Type`] for doubles on a device that has none,
/// [`Error::LinAlg`] for a matrix that has no answer, and [`Error::OutOfMemory`].
#[must_use = "an operation gives a new tensor, and is not run if that is dropped"]
pub struct Tensor<T> {
    /// Of the type `T`. There is none if making it failed.
    array: Option<LazyArray>,
    common: Arc<Common>,
    element: PhantomData<fn() -> T>,
}

/// What a tensor shares with its views.
struct Common {
    recorder: Recorder,
    /// Why its elements are not what the program asked for.
    failure: OnceLock<Error>,
}

impl<T: Element> Tensor<T> {
    /// A tensor that has no views yet, or carries the error.
    fn new(recorder: &Recorder, made: Result<LazyArray>) -> Self {
        let (array, failure) = match made {
            Ok(array) => (Some(array), OnceLock::new()),
            Err(error) => (None, error.into()),
        };
        let common = Arc::new(Common { recorder: recorder.clone(), failure });
        Self { array, common, element: PhantomData }
    }

    fn lazy(&self) -> Result<&LazyArray> {
        match self.common.failure.get() {
            Some(error) => Err(error.repeated()),
            None => Ok(self.array.as_ref().expect("a tensor has an array or an error")),
        }
    }

    /// Computes the elements, for an operation that only reads them, and only now.
    pub(super) fn computed(&self) -> Result<Array> {
        self.lazy()?.for_reading()
    }

    /// Gives the error that it carries, if any. This neither starts work nor waits.
    pub fn check(&self) -> Result<()> {
        self.lazy().map(drop)
    }

    /// The extent of each axis. The result of a failed operation has one axis and no elements.
    pub fn shape(&self) -> &[usize] {
        self.array.as_ref().map_or(&[0], LazyArray::shape)
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.array.as_ref().map_or(0, LazyArray::len)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The queue that its operations run on.
    pub fn queue(&self) -> &Queue {
        self.common.recorder.queue()
    }

    /// The engine on its queue and pool, for the options that the methods here leave out.
    pub fn executor(&self) -> Executor<'_> {
        self.common.recorder.executor().at_once()
    }

    /// Computes the elements, and gives the engine's array of them. The two share their memory.
    pub fn to_array(&self) -> Result<Array> {
        self.lazy()?.stored()
    }
}

/// A tensor can stand for its workspace: `Tensor::zeros(&x, x.shape())`.
impl<T> AsRef<Recorder> for Tensor<T> {
    fn as_ref(&self) -> &Recorder {
        &self.common.recorder
    }
}
