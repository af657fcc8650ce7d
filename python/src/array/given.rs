//! Arguments that may be numbers or device arrays.

use clkeep::array::{Array, Input, Scalar};
use pyo3::prelude::*;

use super::class::ArrayBase;
use super::convert::scalar_of;
use super::{ArrayRef, Object};

/// What an [`Input`] borrows from.
pub(super) enum Given {
    Array(Array),
    Number(Scalar),
}

impl Given {
    pub fn of(object: &Object<'_>) -> PyResult<Given> {
        match object.cast::<ArrayBase>() {
            Ok(array) => ArrayBase::array(array).map(Given::Array),
            Err(_) => scalar_of(object).map(Given::Number),
        }
    }

    pub fn all(objects: &[Object<'_>]) -> PyResult<Vec<Given>> {
        objects.iter().map(Given::of).collect()
    }

    pub fn input(&self) -> Input<'_> {
        match self {
            Given::Array(array) => Input::Array(array),
            Given::Number(number) => Input::Number(*number),
        }
    }
}

pub(super) fn arrays_of(objects: &[ArrayRef<'_>]) -> PyResult<Vec<Array>> {
    objects.iter().map(ArrayBase::array).collect()
}

pub(super) fn optional_array(object: Option<&ArrayRef<'_>>) -> PyResult<Option<Array>> {
    object.map(ArrayBase::array).transpose()
}
