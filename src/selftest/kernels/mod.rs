//! One file for each family of kernels.
//!
//! Compiling takes nearly all the time. Each type and each kind of layout is another kernel,
//! whereas lengths cost nothing, so a check has many lengths and picks its types with care.

pub mod arithmetic;
pub mod copies;
pub mod elementwise;
pub mod fft;
pub mod folds;
pub mod fusion;
pub mod halves;
pub mod histograms;
pub mod indexing;
pub mod laws;
pub mod linalg;
pub mod maths;
pub mod matmul;
pub mod random;
pub mod ranges;
pub mod reductions;
pub mod scans;
pub mod sets;
pub mod signals;
pub mod sorts;
pub mod transfers;

use super::{Outcome, Trial};
use crate::array::{Array, Index, Scalar};

/// Every `step`th entry of the first axis, backwards if `step` is negative.
fn every(step: isize, array: &Array) -> Outcome<Array> {
    Ok(array.index(&[Index::Slice { start: None, stop: None, step }])?)
}

/// The view that has `axis` last, so that its rows are the lines along that axis.
fn axis_last(array: &Array, axis: usize) -> Outcome<Array> {
    Ok(array.move_axis(axis, array.rank() - 1)?)
}

/// The lines of `array` along `axis`, which is not empty.
fn lines(trial: &Trial, array: &Array, axis: usize) -> Outcome<Vec<Vec<Scalar>>> {
    let values = trial.read(&axis_last(array, axis)?)?;
    Ok(values.chunks(array.shape()[axis]).map(<[Scalar]>::to_vec).collect())
}

/// Names an input in a case, as in `float32[3, 100]`.
fn describe(array: &Array) -> String {
    format!("{}{:?}", array.dtype(), array.shape())
}
