//! Labels, and the marks of cached objects. Few objects have either.
//!
//! Notes are kept by id, apart from the objects, so that dropping an object never looks here.

use std::collections::BTreeMap;

use super::Instance;
use crate::driver::is_forked;
use crate::sync::{GlobalMutex, rank};

/// How many notes are written, at the least, between two searches for those of dead objects.
const BETWEEN_PRUNINGS: usize = 1024;

#[derive(Default)]
struct Note {
    label: Option<String>,
    cached: bool,
}

struct Notes {
    by_id: BTreeMap<u64, Note>,
    prune_at: usize,
}

static NOTES: GlobalMutex<Notes, rank::Labels> =
    GlobalMutex::new(Notes { by_id: BTreeMap::new(), prune_at: BETWEEN_PRUNINGS });

fn write(id: u64, change: impl FnOnce(&mut Note)) {
    if is_forked() {
        return;
    }
    let notes = &mut *NOTES.lock();
    change(notes.by_id.entry(id).or_default());
    if notes.by_id.len() >= notes.prune_at {
        let alive = super::ids();
        notes.by_id.retain(|id, _| alive.binary_search(id).is_ok());
        notes.prune_at = notes.by_id.len() + alive.len().max(BETWEEN_PRUNINGS);
    }
}

/// Gives the object with this id a name in reports, or with empty text takes it away.
/// Handles have a method for this; language bindings have only the id.
pub fn set_label(id: u64, label: &str) {
    write(id, |note| note.label = (!label.is_empty()).then(|| label.to_owned()));
}

pub(crate) fn label(id: u64) -> Option<String> {
    if is_forked() { None } else { NOTES.lock().by_id.get(&id)?.label.clone() }
}

/// Shows the object with this id as cached, as if it had been made in
/// [`caching`](crate::audit::caching).
pub fn mark_cached(id: u64) {
    write(id, |note| note.cached = true);
}

pub(super) fn annotate(instances: &mut [Instance]) {
    let notes = NOTES.lock();
    for instance in instances {
        if let Some(note) = notes.by_id.get(&instance.id) {
            (instance.label, instance.cached) = (note.label.clone(), note.cached);
        }
    }
}
