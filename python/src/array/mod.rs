//! The array engine in Python: one base class, which each array module gives its own face.

mod algorithms;
mod answers;
mod call;
mod class;
mod convert;
mod elementwise;
mod events;
mod functions;
mod fuse;
mod host_data;
mod operators;
mod shifted;
mod staged;
mod state;
mod transfer;

use pyo3::prelude::*;

pub(crate) use class::kernel_memory;
pub(crate) use fuse::before_own_command;
pub(crate) use host_data::refuse_hidden_values;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<class::ArrayBase>()?;
    module.add_function(wrap_pyfunction!(elementwise::elementwise, module)?)?;
    module.add_function(wrap_pyfunction!(fuse::call_fused, module)?)?;
    module.add_function(wrap_pyfunction!(host_data::host_array, module)?)?;
    algorithms::register(module)?;
    answers::register(module)?;
    events::register(module)?;
    functions::register(module)?;
    transfer::register(module)
}
