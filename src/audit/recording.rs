//! Recordings of allocations, and the JSON in which they are saved.

use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;

use super::Snapshot;
use super::json::{list, object, or_null, text};
use crate::census::journal::{self, Change, Entry, Journal, Totals};
use crate::census::{Instance, PoolStats, Site, settings};
use crate::driver::is_forked;

/// Raised when a field goes or changes its meaning. Readers ignore fields that they do not know.
const VERSION: u32 = 1;

/// The allocations up to one moment, and what was alive then.
/// `python -m clkeep report` turns its JSON into a page.
pub struct Recording {
    journal: Journal,
    duration: Duration,
    alive: Snapshot,
    left_at_exit: Option<Snapshot>,
}

/// The recording that waits for the second half of the end of the program.
static ENDED: Mutex<Option<Recording>> = Mutex::new(None);

/// Starts recording allocations with their sites, in place of any recording that is running.
///
/// It keeps totals for each site, and the latest `limit` changes. With `save_at_exit` the shutdown
/// audit writes it there, as it does for `CLKEEP_AUDIT_RECORD=FILE`.
pub fn start_recording(limit: usize, save_at_exit: Option<PathBuf>) {
    if !is_forked() {
        settings::read_environment();
        journal::start(limit, save_at_exit.map(|path| std::path::absolute(&path).unwrap_or(path)));
    }
}

/// The running recording so far, if there is one. It goes on.
pub fn recording() -> Option<Recording> {
    Recording::of(journal::copy)
}

/// Ends the running recording, if there is one, and gives it. It is then not saved at exit.
pub fn stop_recording() -> Option<Recording> {
    Recording::of(journal::stop)
}

/// Sets a recording aside for [`save_at_exit`], while the program's globals are still alive.
pub(super) fn set_aside(recording: Option<Recording>) {
    if let Some(recording) = recording {
        *ENDED.lock() = Some(recording);
    }
}

pub(super) fn save_at_exit(left: &Snapshot) {
    let Some(mut recording) = ENDED.lock().take() else { return };
    let Some(path) = recording.journal.save_at_exit.take() else { return };
    // A process that merely inherited the variable must not overwrite its parent's file.
    if recording.journal.sites.is_empty() && recording.alive.is_empty() {
        return;
    }
    recording.left_at_exit = Some(left.clone());
    if let Err(error) = recording.save(&path) {
        settings::print(format_args!("clkeep: cannot save {}: {error}", path.display()));
    }
}

impl Recording {
    fn of(take: fn() -> Option<Journal>) -> Option<Self> {
        if is_forked() {
            return None;
        }
        settings::read_environment();
        let (journal, alive) = (take()?, super::snapshot());
        Some(Self { duration: journal.start.elapsed(), journal, alive, left_at_exit: None })
    }

    /// Writes [`to_json`](Self::to_json) to a file, which stays as it was if that fails.
    pub fn save(&self, path: impl AsRef<Path>) -> std::io::Result<()> {
        super::save_file(path, self.to_json())
    }

    /// The recording in the format that the manual's page on the audit describes.
    pub fn to_json(&self) -> String {
        let journal = &self.journal;
        object! {
            "format": text("clkeep-recording"),
            "version": VERSION,
            "duration_ns": self.duration.as_nanos(),
            "reserved_bytes": journal.reserved,
            "peak_bytes": journal.peak,
            "sites": list(journal.sites.iter().map(totals)),
            "changes": list(journal.entries.iter().map(change)),
            "dropped_changes": journal.dropped,
            "alive": objects(&self.alive),
            "left_at_exit": or_null(self.left_at_exit.as_ref().map(objects)),
        }
    }
}

fn site(site: &Site) -> String {
    object! { "file": text(&site.file), "line": site.line, "function": text(&site.function) }
}

fn totals(totals: &Totals) -> String {
    object! {
        "site": or_null(totals.site.map(site)),
        "allocations": totals.allocations,
        "live_allocations": totals.live_allocations,
        "live_bytes": totals.live_bytes,
        "peak_bytes": totals.peak_bytes,
    }
}

fn change(entry: &Entry) -> String {
    let (time, bytes) = (entry.time.as_nanos(), entry.bytes);
    match entry.change {
        Change::Allocate { id, site } => format!(r#"[{time},"allocate",{bytes},{site},{id}]"#),
        Change::Free { id, site } => format!(r#"[{time},"free",{bytes},{site},{id}]"#),
        Change::Reserve => format!(r#"[{time},"reserve",{bytes}]"#),
        Change::Release => format!(r#"[{time},"release",{bytes}]"#),
    }
}

fn stats(stats: PoolStats) -> String {
    object! {
        "requested_bytes": stats.requested_bytes,
        "active_bytes": stats.active_bytes,
        "held_bytes": stats.held_bytes,
        "peak_bytes": stats.peak_bytes,
        "hits": stats.hits,
        "misses": stats.misses,
    }
}

fn objects(snapshot: &Snapshot) -> String {
    let object = |instance: &Instance| {
        object! {
            "id": instance.id,
            "kind": text(&instance.kind.to_string()),
            "bytes": instance.bytes,
            "keeps": list(&instance.keeps),
            "site": or_null(instance.site.map(site)),
            "label": or_null(instance.label.as_deref().map(text)),
            "cached": instance.cached,
            "cached_kernels": instance.cached_kernels,
            "stats": or_null(snapshot.stats(instance.id).map(stats)),
        }
    };
    list(snapshot.instances().iter().map(object))
}
