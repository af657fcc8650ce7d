//! Operations that are recorded now and run later, many to a kernel.
//!
//! | File | Job |
//! |---|---|
//! | `executor.rs` | Checks an operation, and records it or runs it at once |
//! | `task.rs` | An operation without its data |
//! | `storage.rs`, `node.rs` | An array's *cell*, which holds memory or the *node* that will fill it |
//! | `recorder.rs`, `rhythm.rs` | The cells that wait on one queue, and where a long run of nodes is cut |
//! | `registry.rs` | A context's recorders, which the core starts, and the turn to run them |
//! | `batch.rs` | The nodes of one start, and which of them must be stored |
//! | `schedule/` | Turns a batch into a plan of kernels. It is a pure function |
//! | `run.rs` | Launches a plan, and hands the results to their cells |
//! | `backlog.rs` | Small assignments that wait, and then run in one launch without a plan |
//! | `number.rs` | Works out on the host a single number that a few exact steps make |
//!
//! A cell owns its node, and a node its operands. Recorders and contexts point back only weakly, so
//! work that nobody holds is dropped without being run. A recorder owns the assignments that wait
//! in it, and their targets' cells own the recorder.

mod backlog;
mod batch;
mod executor;
mod node;
mod number;
mod recorder;
mod registry;
mod rhythm;
mod run;
mod schedule;
mod storage;
mod task;

pub use executor::LazyExecutor;
pub use recorder::{Fusion, Recorder, WeakRecorder};
pub(super) use registry::before_allocation;
pub use storage::Deferred;

/// An array that may not have been computed yet. It has all the views of an
/// [`Array`](super::Array).
pub type LazyArray = super::Array<Deferred>;

/// An expression over [`LazyArray`]s.
pub type LazyExpr<'a> = super::Expr<'a, Deferred>;

/// The most bytes by which putting work off may raise the peak of memory. Fusing it may add as
/// many.
const MEMORY_BUDGET: usize = 32 << 20;
