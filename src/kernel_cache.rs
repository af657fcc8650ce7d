//! The kernels that a context has compiled for array operations.

/// Holds bare driver handles only, so that it has no way back to its context.
#[derive(Default)]
pub(crate) struct KernelCache {}
