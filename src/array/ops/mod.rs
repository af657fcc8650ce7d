//! The operations, by family. Each planner chooses and launches the kernels that lie beside it.

pub(super) mod arrange;
mod bessel;
mod check;
mod clip;
mod create;
pub mod custom;
mod destination;
pub(super) mod einsum;
pub(super) mod elementwise;
pub(super) mod fft;
mod fold;
pub(super) mod histogram;
pub(super) mod index;
pub(super) mod linalg;
pub(super) mod matmul;
mod power;
pub(super) mod quantile;
pub(super) mod random;
pub(super) mod ranges;
pub(super) mod reduce;
pub(super) mod rows;
pub(super) mod scan;
pub(super) mod sets;
pub(super) mod signal;
pub(super) mod sort;
pub(super) mod table;
mod transfer;
