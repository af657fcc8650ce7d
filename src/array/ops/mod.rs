//! The operations, by family. Each planner chooses and launches the kernels that lie beside it.

mod check;
mod create;
pub(super) mod elementwise;
mod index;
mod matmul;
mod ranges;
pub(super) mod reduce;
pub(super) mod scan;
pub(super) mod sets;
pub(super) mod sort;
pub(super) mod table;
mod transfer;
