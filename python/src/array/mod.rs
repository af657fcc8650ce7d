//! The array engine in Python: one base class, which each array module gives its own face.

/// Defines a module's `register`, which adds these functions to the Python module.
macro_rules! register {
    ($($function:ident),*) => {
        pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($function, module)?)?;)*
            Ok(())
        }
    };
}

mod arrange;
mod bessel;
mod call;
mod class;
mod conventions;
mod convert;
mod creation;
mod custom;
mod einsum;
mod elementwise;
mod events;
mod folds;
mod fourier;
mod functions;
mod fusion;
mod given;
mod histograms;
mod host_data;
mod indexing;
mod linalg;
mod operators;
mod products;
mod random;
mod reductions;
mod sampling;
mod sets;
mod signal;
mod sorting;
mod staged;
mod state;
mod statistics;
mod transfer;
mod unaligned;
mod views;

use pyo3::prelude::*;

pub(crate) use class::{ArrayBase, kernel_memory};
pub(crate) use host_data::refuse_hidden_values;

type Object<'py> = Bound<'py, PyAny>;
type ArrayRef<'py> = Bound<'py, class::ArrayBase>;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<class::ArrayBase>()?;
    module.add_class::<random::PyDistribution>()?;
    module.add_function(wrap_pyfunction!(elementwise::elementwise, module)?)?;
    module.add_function(wrap_pyfunction!(host_data::host_array, module)?)?;
    module.add_function(wrap_pyfunction!(host_data::first_device_array, module)?)?;
    module.add_function(wrap_pyfunction!(elementwise::clip, module)?)?;
    arrange::register(module)?;
    bessel::register(module)?;
    creation::register(module)?;
    custom::register(module)?;
    einsum::register(module)?;
    folds::register(module)?;
    fourier::register(module)?;
    fusion::register(module)?;
    histograms::register(module)?;
    indexing::register(module)?;
    linalg::register(module)?;
    products::register(module)?;
    reductions::register(module)?;
    sampling::register(module)?;
    sets::register(module)?;
    signal::register(module)?;
    sorting::register(module)?;
    statistics::register(module)?;
    views::register(module)?;
    conventions::register(module)?;
    events::register(module)?;
    functions::register(module)?;
    transfer::register(module)
}
