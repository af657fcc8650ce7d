//! Linear algebra on stacks of matrices.
//!
//! An operation gives its operands exactly three axes, and works in a copy. A small matrix is left
//! to one work-item, to a crew of a few, or to a work-group. A large one is halved until its parts
//! are as narrow as [`LEAF`], or on a GPU until they suit a launch for each panel, and matrix
//! products do the rest.
//!
//! | File | Job |
//! |---|---|
//! | `stacks.rs`, `sides.rs`, `team.rs` | What all operations share, on the host and in kernels |
//! | `triangular.rs`, `eliminate.rs`, `lu.rs`, `cholesky.rs` | Those solvers and factorisations |
//! | `reflectors.rs`, `qr.rs` | Householder's reflectors, and QR by a tree of them |
//! | `spectral.rs` | `eigh` and `svd`: by `diagonalise.rs` if small, else by `condense.rs` and `merges.rs` |
//! | `least_squares.rs`, `norms.rs`, `products.rs`, `eig.rs` | What is made of other operations |
//! | `divide/` | What takes the place of `merges.rs` on a GPU that has doubles |
//! | `host/` | The parts that run on the host |

mod cholesky;
mod condense;
mod diagonalise;
mod divide;
mod eig;
mod eliminate;
mod host;
mod least_squares;
mod lu;
mod merges;
mod norms;
mod products;
mod qr;
mod reflectors;
mod sides;
mod spectral;
mod stacks;
mod team;
mod triangular;

pub use least_squares::LeastSquares;
pub use lu::Lu;
pub use norms::MatrixNorm;
pub use qr::Factors;
pub use spectral::{Eigen, Svd};
pub use triangular::{Diagonal, Triangle};

/// The most columns that one kernel factorises, or solves for.
const LEAF: usize = 32;

/// Where to halve `columns`, which are more than a leaf, so that all leaves but the last are whole.
fn middle(columns: &std::ops::Range<usize>) -> usize {
    columns.start + (columns.len() / 2).next_multiple_of(LEAF)
}
