//! Knows which commands have ended, and keeps what unfinished ones need.
//!
//! Commands do not own memory; memory remembers its last use as a [`Stamp`]: a queue's timeline
//! and a command's number on it. Nothing here owns a public handle, except through the payloads of
//! the [`pending`] list, which nothing points back to.
//!
//! Locks are taken in this order: a kernel's arguments, a context's `failing`, its `setting`, blocks'
//! usage by their allocations' addresses, the pending list, one timeline or its holds, a context's gates. A queue's
//! lanes, wait lists and failures, the joins and the list of callbacks may be locked under any of
//! these, and lock none of them. No lock is held during a wait for a command, or while a payload is dropped.

mod arrears;
mod backlog;
mod catch_up;
mod deletion;
mod failure;
mod fate;
mod holdback;
mod join;
mod lanes;
mod log;
#[cfg(all(test, loom))]
mod loom_tests;
pub(crate) mod pending;
mod signal;
mod timeline;
mod track;
mod traffic;

pub(crate) use arrears::Arrears;
pub(crate) use backlog::{Backlog, WaitLists};
pub(crate) use catch_up::catch_up;
pub(crate) use deletion::AwaitedAtExit;
pub use deletion::Deletion;
pub(crate) use failure::{Cause, Failure, QueueFailures};
pub(crate) use fate::{Fate, Risks};
pub(crate) use holdback::Holdback;
pub(crate) use join::Join;
pub(crate) use lanes::Lanes;
pub(crate) use log::{CommandLog, Logged};
pub(crate) use signal::Signal;
pub(crate) use track::{Stamp, Stamps, Track};
pub(crate) use traffic::Traffic;
