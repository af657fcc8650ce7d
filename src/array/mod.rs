//! N-dimensional arrays on a device, with NumPy's semantics.
//!
//! Start with a [`Workspace`] and [`Tensor`]s. Their operations fuse by themselves:
//!
//! ```
//! use clkeep::array::{Tensor, Workspace};
//!
//! let gpu = Workspace::preferred()?;
//! let x = Tensor::from_slice(&gpu, &[3.0f32, 5.0, 8.0])?;
//! let y = Tensor::from_slice(&gpu, &[4.0, 12.0, 15.0])?;
//! assert_eq!((&x * &x + &y * &y).sqrt().to_vec()?, [5.0, 13.0, 17.0]);
//! # Ok::<(), clkeep::Error>(())
//! ```
//!
//! Beneath them is the engine, whose [`Array`]s have a type that is known only at run time. An
//! [`Executor`] pairs a queue with an allocator and runs each operation at once, and a [`Recorder`]
//! puts them off.

mod axes;
mod codegen;
mod deferred;
mod dtype;
mod error;
mod executor;
mod expr;
mod formula;
mod handle;
mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod operators;
mod ops;
mod scalar;
mod tensor;
mod tuning;
mod view;
mod workspace;

pub use crate::error::{Error, Result};
pub use crate::half::Half;
pub use axes::broadcast_arrays;
pub use deferred::{Deferred, Fusion, LazyArray, LazyExecutor, LazyExpr, Recorder, WeakRecorder};
pub use dtype::{DType, Element, Kind};
pub use executor::Executor;
pub use expr::Expr;
pub use handle::{Array, Storage};
pub use layout::{
    Layout, MAX_RANK, Order, Shape, Strides, broadcast_shapes, resolve_axes, resolve_axis,
};
pub use num_complex::Complex;
pub use ops::arrange::{DiffOptions, GridIndexing, PadMode, PadStatistic};
pub use ops::custom;
pub use ops::einsum::EinsumOptions;
pub use ops::einsum::path::{EinsumOrder, EinsumPath, einsum_path};
pub use ops::elementwise::Input;
pub use ops::fft::{FftNorm, FftOptions};
pub use ops::histogram::HistogramOptions;
pub use ops::histogram::edges::Bins;
pub use ops::index::key::Key;
pub use ops::linalg::{Diagonal, Eigen, Factors, LeastSquares, Lu, MatrixNorm, Svd, Triangle};
pub(crate) use ops::matmul::Tile;
pub use ops::matmul::products::Contraction;
pub use ops::quantile::QuantileOptions;
pub use ops::quantile::method::QuantileMethod;
pub use ops::random::{Cipher, Distribution, Generator, Law};
pub use ops::ranges::interval::Interval;
pub use ops::reduce::statistics::VarianceOptions;
pub use ops::reduce::weighted::CovarianceOptions;
pub use ops::reduce::{ReduceOptions, Reduction};
pub use ops::scan::ScanOptions;
pub use ops::sets::algebra::Intersection;
pub use ops::sets::{Side, Unique};
pub use ops::signal::calculus::Spacing;
pub use ops::signal::convolve::Overlap;
pub use ops::signal::interpolate::Beyond;
pub use ops::sort::Direction;
pub use ops::table::Op;
pub use scalar::Scalar;
pub use tensor::{
    AxisIndex, Bits, Dims, Float, Inexact, Integer, Number, Operand, Subscript, Tensor, View, step,
};
pub use tuning::{Tuned, forget_tuning, tunable, tune};
pub use view::Index;
pub use workspace::Workspace;
