//! What a profile or a trace says of a command: its kind, its name and the bytes that it moves.

use std::sync::Arc;

use super::flow::{bytes_moved, spans_of};
use super::{Access, Command};
use crate::lifetime::{BareEvent, CommandLog, Logged};
use crate::memory::Memory;
use crate::profile::{self, Activity, Work};

impl Command<'_> {
    /// Notes a command that the driver has just accepted, in a call that `began` at that time.
    #[cold]
    pub(super) fn add_to_log(
        &self,
        (log, began): (&CommandLog, u64),
        (call, kernel): (&'static str, Option<&str>),
        touches: &[(&Memory, Access)],
        event: &Arc<BareEvent>,
    ) {
        let enqueued = [began, profile::now()];
        profile::note_if_held_up(enqueued);
        let (work, name) = kernel.map_or_else(|| kind_of(call, touches), |it| (Work::Kernel, it));
        // The spans are not those of a command that only prepares for this one.
        let spans = self.spans.filter(|_| call.starts_with("clEnqueue"));
        let bytes = bytes_moved(spans.map_or_else(|| spans_of(touches), |spans| spans()));
        let (activity, queue) = (Activity::here(work, name, Some(call)), log.queue.clone());
        log.add(Logged { activity, bytes, queue, enqueued, event: event.clone() });
    }
}

/// For a command that is no launch.
fn kind_of(call: &'static str, touches: &[(&Memory, Access)]) -> (Work, &'static str) {
    let has = |word| call.contains(word);
    match touches {
        _ if has("Marker") || has("Barrier") => (Work::Marker, "marker"),
        _ if has("Fill") => (Work::Fill, "fill"),
        _ if has("zeroing") => (Work::Fill, call),
        _ if has("Unmap") => (Work::Transfer, "unmap"),
        _ if has("Map") => (Work::Transfer, "map"),
        _ if has("Migrate") => (Work::Transfer, "migrate"),
        [] => (Work::Transfer, call),
        [(_, Access::Read)] => (Work::Transfer, "download"),
        [_] => (Work::Transfer, "upload"),
        _ => (Work::Transfer, "copy"),
    }
}
