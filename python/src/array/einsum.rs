//! Sums of products in Einstein's notation. Results are like the first operand.

use clkeep::array::{self, EinsumOptions, EinsumOrder, EinsumPath};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::dtype_of;
use super::{ArrayRef, Object};
use crate::error::Raise;

/// The name of a way to choose the steps, or the steps themselves.
#[derive(FromPyObject)]
enum Order {
    Named(String),
    Given(Vec<Vec<usize>>),
}

impl Order {
    fn options(&self, largest_intermediate: Option<usize>) -> PyResult<EinsumOptions<'_>> {
        let order = match self {
            Order::Given(steps) => EinsumOrder::Given(steps),
            Order::Named(name) if name == "auto" => EinsumOrder::Automatic,
            Order::Named(name) if name == "greedy" => EinsumOrder::Greedy,
            Order::Named(name) if name == "optimal" => EinsumOrder::Optimal,
            Order::Named(name) => {
                let message = format!("an order is 'greedy' or 'optimal', not '{name}'");
                return Err(PyValueError::new_err(message));
            }
        };
        Ok(EinsumOptions { order, largest_intermediate, dtype: None })
    }
}

/// The sum of products that `subscripts` describe.
#[pyfunction]
fn einsum<'py>(
    subscripts: &str,
    operands: Vec<ArrayRef<'py>>,
    order: Order,
    limit: Option<usize>,
    dtype: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let like = operands.first().ok_or_else(|| PyValueError::new_err("einsum needs an operand"))?;
    let options =
        EinsumOptions { dtype: dtype.map(dtype_of).transpose()?, ..order.options(limit)? };
    if operands.len() == 1 {
        let place = ArrayBase::state_for_views(like)?.lazy_place(like.py())?;
        let keeps_type = options.dtype.is_none_or(|dtype| dtype == place.dtype());
        if let Some(view) = place.einsum_view(subscripts).raise()?.filter(|_| keeps_type) {
            return ArrayBase::view(like, |_| Ok(view));
        }
    }
    let arrays = operands.iter().map(ArrayBase::lazy).collect::<PyResult<Vec<_>>>()?;
    let arrays = Vec::from_iter(&arrays);
    Call::new(like, None, None)?.run_lazily(|on| on.einsum(subscripts, &arrays, options))
}

/// The steps of an `einsum`, the terms that they add up, and the size of their largest result.
#[pyfunction]
fn einsum_path(
    subscripts: &str,
    shapes: Vec<Vec<usize>>,
    order: Order,
    limit: Option<usize>,
) -> PyResult<(Vec<Vec<usize>>, f64, f64)> {
    let shapes: Vec<&[usize]> = shapes.iter().map(Vec::as_slice).collect();
    let EinsumPath { steps, terms, largest } =
        array::einsum_path(subscripts, &shapes, order.options(limit)?).raise()?;
    Ok((steps, terms, largest))
}

register!(einsum, einsum_path);
