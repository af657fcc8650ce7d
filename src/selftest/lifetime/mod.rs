//! The guarantees about memory, order and failure, as far as a real driver can show them.
//!
//! A broken guarantee shows as a wrong value, because memory was reused or read too early, or else
//! as a crash or a hang.

pub mod audit;
pub mod callbacks;
pub mod dropping;
pub mod failure;
pub mod mappings;
pub mod ordering;
pub mod pools;
mod rig;
pub mod svm;
