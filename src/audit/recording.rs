//! Recordings of allocations.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Profile, Snapshot};
use crate::census::journal::{self, Journal};
use crate::census::settings;
use crate::driver::is_forked;
use crate::sync::GlobalMutex;

/// The allocations up to one moment, what was alive then, and any [`Profile`].
/// `python -m clkeep report` turns its JSON into a page.
pub struct Recording {
    journal: Journal,
    duration: Duration,
    alive: Snapshot,
    left_at_exit: Option<Snapshot>,
    profile: Option<Profile>,
}

/// The recording that waits for the report at the end of the program.
static ENDED: GlobalMutex<Option<Recording>> = GlobalMutex::new(None);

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
        let (profile, duration) = (super::profile(), journal.start.elapsed());
        Some(Self { duration, journal, alive, left_at_exit: None, profile })
    }

    /// Writes [`to_json`](Self::to_json) to a file, which stays as it was if that fails.
    pub fn save(&self, path: impl AsRef<Path>) -> std::io::Result<()> {
        super::save_file(path, self.to_json())
    }

    /// The recording in the format that the manual's page on the audit describes.
    pub fn to_json(&self) -> String {
        let Self { journal, duration, alive, left_at_exit, profile } = self;
        let profile = profile.as_ref().map(|profile| profile.to_json(journal.start));
        super::recording_format::to_json(journal, *duration, alive, left_at_exit.as_ref(), profile)
    }
}
