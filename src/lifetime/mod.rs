//! Knows which commands have ended, and keeps what unfinished ones need.
//!
//! Commands do not own memory; memory remembers its last use as a [`Stamp`]: a queue's timeline
//! and a command's number on it. Nothing here owns a public handle, except through the payloads of
//! the [`pending`] list, which nothing points back to.
//!
//! A *gate* is an event whose end is up to the user or to other code: a user event, or an imported
//! one.

mod bare_event;
pub(crate) mod callback;
mod deletion;
mod failed_bytes;
mod failure;
mod gates;
mod log;
#[cfg(all(test, loom))]
mod loom_tests;
mod order;
mod patience;
pub(crate) mod pending;
pub(crate) mod profiled;
mod queue_list;
mod queue_state;
mod risks;
mod runs;
mod stand_in;
mod throttle;
mod timeline;
mod usage;
mod write_notes;

pub(crate) use bare_event::{BareEvent, Waits};
pub(crate) use deletion::AwaitedAtExit;
pub use deletion::Deletion;
pub(crate) use failed_bytes::{FailedBytes, MOST_ENTRIES, RiskyWrite};
pub(crate) use failure::{Cause, Failure, QueueFailures};
pub(crate) use gates::Gates;
pub(crate) use log::{CommandLog, Logged};
pub(crate) use order::{Clock, Moment, Order};
pub(crate) use patience::Patience;
pub(crate) use queue_list::QueueList;
pub(crate) use queue_state::{QueueHooks, QueueState, Stamp, Stamps};
pub(crate) use risks::{Progress, Risks};
pub(crate) use runs::Runs;
pub(crate) use throttle::Throttle;
pub(crate) use timeline::FenceSlot;
pub(crate) use usage::{After, Guard, Usage, UsageLock};
pub(crate) use write_notes::{NotedWrite, RememberedEvent, WriteNotes};
