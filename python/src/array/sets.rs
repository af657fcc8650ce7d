//! Arrays as sets, partitions, and sorting by several keys. Results are like the first array.

use clkeep::array::{Intersection, Unique};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::{Integers, integers_of};
use super::given::arrays_of;
use super::{ArrayRef, Object};

/// The distinct entries along `axis`, their first positions, the inverse and the counts.
#[pyfunction]
fn unique_along<'py>(x: &ArrayRef<'py>, axis: isize) -> PyResult<Vec<Object<'py>>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run_many(|on| {
        let Unique { values, indices, inverse, counts } = on.unique_along(&input, axis)?;
        Ok(vec![values, indices, inverse, counts])
    })
}

/// The values that both have, and where each first has them.
#[pyfunction]
fn intersection<'py>(x: &ArrayRef<'py>, y: &ArrayRef<'py>) -> PyResult<Vec<Object<'py>>> {
    let (a, b) = (ArrayBase::array(x)?, ArrayBase::array(y)?);
    Call::new(x, None, None)?.run_many(|on| {
        let Intersection { values, indices: [in_a, in_b] } = on.intersection(&a, &b)?;
        Ok(vec![values, in_a, in_b])
    })
}

/// The `"union"` or the `"symmetric_difference"` of two arrays, or the first `"without"` the second.
#[pyfunction]
fn combine_sets<'py>(name: &str, x: &ArrayRef<'py>, y: &ArrayRef<'py>) -> PyResult<Object<'py>> {
    let (a, b, call) = (ArrayBase::array(x)?, ArrayBase::array(y)?, Call::new(x, None, None)?);
    match name {
        "union" => call.run(|on| on.union(&a, &b)),
        "symmetric_difference" => call.run(|on| on.symmetric_difference(&a, &b)),
        "without" => call.run(|on| on.without(&a, &b)),
        _ => Err(PyValueError::new_err(format!("sets have no operation '{name}'"))),
    }
}

/// A partition at `places` along `axis` or of the flattened array, or the positions that give it.
#[pyfunction]
fn partition<'py>(
    x: &ArrayRef<'py>,
    #[pyo3(from_py_with = integers_of)] places: Integers,
    axis: Option<isize>,
    gives_positions: bool,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run(|on| {
        let (input, axis) = on.axis_or_flattened(&input, axis)?;
        match gives_positions {
            true => on.argpartition(&input, &places, axis),
            false => on.partition(&input, &places, axis),
        }
    })
}

/// The positions that sort by the last of `keys`, with ties broken by those before it.
#[pyfunction]
fn lexsort<'py>(keys: Vec<ArrayRef<'py>>, axis: isize) -> PyResult<Object<'py>> {
    let like = keys.first().ok_or_else(|| PyTypeError::new_err("there are no keys to sort by"))?;
    let arrays = arrays_of(&keys)?;
    Call::new(like, None, None)?.run(|on| on.lexsort(&Vec::from_iter(&arrays), axis))
}

register!(unique_along, intersection, combine_sets, partition, lexsort);
