//! The JSON in which a recording is saved.

use std::time::Duration;

use miniserde::Serialize;
use miniserde::json::{self, Number, Value};

use super::Snapshot;
use crate::census::journal::{self, Change, Entry, Journal};
use crate::census::{self, Instance};
use crate::profile::ProfileJson;

/// Raised when a field goes or changes its meaning. Readers ignore fields that they do not know.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct File<'a> {
    format: &'a str,
    version: u32,
    duration_ns: u64,
    reserved_bytes: usize,
    peak_bytes: usize,
    sites: Vec<Totals>,
    changes: Vec<Vec<Value>>,
    dropped_changes: u64,
    alive: Vec<Object<'a>>,
    left_at_exit: Option<Vec<Object<'a>>>,
    profile: Option<ProfileJson>,
}

#[derive(Serialize)]
struct Site {
    file: &'static str,
    line: u32,
    function: &'static str,
}

#[derive(Serialize)]
struct Totals {
    site: Option<Site>,
    allocations: u64,
    live_allocations: u64,
    live_bytes: usize,
    peak_bytes: usize,
}

#[derive(Serialize)]
struct Object<'a> {
    id: u64,
    kind: String,
    bytes: usize,
    keeps: &'a [u64],
    site: Option<Site>,
    label: Option<&'a str>,
    cached: bool,
    cached_kernels: usize,
    stats: Option<Stats>,
}

#[derive(Serialize)]
struct Stats {
    requested_bytes: usize,
    active_bytes: usize,
    held_bytes: usize,
    peak_bytes: usize,
    hits: u64,
    misses: u64,
}

pub(super) fn to_json(
    journal: &Journal,
    duration: Duration,
    alive: &Snapshot,
    left_at_exit: Option<&Snapshot>,
    profile: Option<ProfileJson>,
) -> String {
    json::to_string(&File {
        format: "clkeep-recording",
        version: VERSION,
        duration_ns: duration.as_nanos() as u64,
        reserved_bytes: journal.reserved,
        peak_bytes: journal.peak,
        sites: journal.sites.iter().map(totals).collect(),
        changes: journal.entries.iter().map(change).collect(),
        dropped_changes: journal.dropped,
        alive: objects(alive),
        left_at_exit: left_at_exit.map(objects),
        profile,
    })
}

fn site(site: &'static census::Site) -> Site {
    Site { file: &site.file, line: site.line, function: &site.function }
}

fn totals(totals: &journal::Totals) -> Totals {
    let journal::Totals { allocations, live_allocations, live_bytes, peak_bytes, .. } = *totals;
    Totals { site: totals.site.map(site), allocations, live_allocations, live_bytes, peak_bytes }
}

/// The time, the name and the bytes, and for an allocation its site and its id.
fn change(entry: &Entry) -> Vec<Value> {
    let (name, allocation) = match entry.change {
        Change::Allocate { id, site } => ("allocate", Some([site as u64, id])),
        Change::Free { id, site } => ("free", Some([site as u64, id])),
        Change::Reserve => ("reserve", None),
        Change::Release => ("release", None),
    };
    let number = |number| Value::Number(Number::U64(number));
    let (time, bytes) = (number(entry.time.as_nanos() as u64), number(entry.bytes as u64));
    let start = [time, Value::String(name.into()), bytes];
    start.into_iter().chain(allocation.into_iter().flatten().map(number)).collect()
}

fn stats(stats: census::PoolStats) -> Stats {
    let census::PoolStats { requested_bytes, active_bytes, held_bytes, peak_bytes, .. } = stats;
    let (hits, misses) = (stats.hits, stats.misses);
    Stats { requested_bytes, active_bytes, held_bytes, peak_bytes, hits, misses }
}

fn objects<'a>(snapshot: &'a Snapshot) -> Vec<Object<'a>> {
    let object = |instance: &'a Instance| Object {
        id: instance.id,
        kind: instance.kind.to_string(),
        bytes: instance.bytes,
        keeps: &instance.keeps,
        site: instance.site.map(site),
        label: instance.label.as_deref(),
        cached: instance.cached,
        cached_kernels: instance.cached_kernels,
        stats: snapshot.stats(instance.id).map(stats),
    };
    snapshot.instances().iter().map(object).collect()
}
