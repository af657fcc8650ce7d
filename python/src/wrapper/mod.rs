//! What the wrapper classes have in common.

mod foreign;

use std::sync::OnceLock;

use clkeep::{RawHandle, sys};
use pyo3::prelude::*;

use crate::error::refusal;

/// Gives a class equality, a hash, `int_ptr`, the audit's id and raw info queries. The class has
/// `handle()`, which gives its core handle. Two wrappers of one object are equal. A method that is
/// named answers the queries in the driver's place.
macro_rules! wrapper {
    ($class:ident) => {
        impl $class {
            fn drivers_info(&self, param: u32) -> PyResult<Vec<u8>> {
                $crate::error::Raise::raise(self.handle()?.info(param))
            }
        }
        wrapper!($class, drivers_info);
    };
    ($class:ident, $info:ident) => {
        #[pymethods]
        impl $class {
            /// The driver's handle as an integer, valid for as long as this object is.
            #[getter]
            fn int_ptr(&self) -> PyResult<usize> {
                Ok(self.handle()?.as_raw().expose_provenance())
            }

            #[getter]
            fn _id(&self) -> PyResult<u64> {
                Ok(self.handle()?.id())
            }

            fn _info(&self, param: u32) -> PyResult<Vec<u8>> {
                self.$info(param)
            }

            fn __eq__(&self, other: &Self) -> PyResult<bool> {
                Ok(self.handle()? == other.handle()?)
            }

            fn __hash__(&self) -> PyResult<u64> {
                self._id()
            }
        }
    };
}

/// The core handle for `from_int_ptr`: a borrowed one is retained, any other is adopted.
macro_rules! import {
    ($type:ty, $address:expr, $retain:expr) => {{
        let raw = $crate::wrapper::raw($address);
        let import = if $retain { <$type>::retain_raw } else { <$type>::adopt_raw };
        // SAFETY: as in PyOpenCL, the caller of `from_int_ptr` vouches for the handle.
        let imported = unsafe { import(raw) };
        $crate::error::Raise::raise(imported)
    }};
}

pub(crate) use foreign::{explain, ours, refuse_pyopencls};
pub(crate) use {import, wrapper};

pub(crate) fn raw(address: usize) -> RawHandle {
    std::ptr::with_exposed_provenance_mut(address)
}

/// Reads a property list, which has keys and values in turn, and perhaps a closing zero.
pub(crate) fn pairs(list: &Bound<'_, PyAny>) -> PyResult<Vec<(u64, u64)>> {
    let numbers: Vec<u64> = list.extract()?;
    match numbers.as_chunks() {
        (pairs, [] | [0]) => Ok(pairs.iter().map(|&pair| pair.into()).collect()),
        _ => Err(refusal("properties", sys::CL_INVALID_VALUE, "the last key has no value")),
    }
}

/// State that `__init__` sets, so that a subclass may have a signature of its own.
pub(crate) struct SetOnce<T>(OnceLock<T>);

impl<T> SetOnce<T> {
    pub(crate) fn unset() -> Self {
        Self(OnceLock::new())
    }

    pub(crate) fn new(value: T) -> Self {
        Self(value.into())
    }

    pub(crate) fn set(&self, value: T) -> PyResult<()> {
        let twice = |_| refusal("__init__", sys::CL_INVALID_OPERATION, "it was called twice");
        self.0.set(value).map_err(twice)
    }

    #[inline]
    pub(crate) fn get(&self) -> PyResult<&T> {
        self.0.get().ok_or_else(|| {
            refusal("__init__", sys::CL_INVALID_OPERATION, "the base class's was never called")
        })
    }
}
