//! The parts of linear algebra that run on the host, in double precision.

pub mod divide;
pub mod eigenvectors;
mod leaf;
mod schur;
mod secular;
