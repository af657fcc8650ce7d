//! A profile as the field `profile` of a recording.

use std::collections::HashMap;
use std::hash::Hash;

use miniserde::Serialize;

use super::tables::{self, SourceFiles, Tables};
use super::timeline::Slice;
use super::{Activity, Timeline};
use crate::census::Site;

/// Lines and activities are listed once, and named elsewhere by their index.
#[derive(Serialize)]
pub(crate) struct ProfileJson {
    sites: Vec<Line>,
    lines: Vec<Total>,
    kernels: Vec<Total>,
    transfers: Vec<Total>,
    compiles: Vec<Total>,
    waits: Vec<Total>,
    activities: Vec<Described>,
    rows: Vec<Row>,
    dropped_spans: u64,
    untimed_commands: u64,
}

#[derive(Serialize)]
struct Line {
    file: &'static str,
    line: u32,
    function: &'static str,
    text: String,
}

#[derive(Serialize)]
struct Total {
    name: String,
    site: Option<usize>,
    sources: Vec<usize>,
    calls: u64,
    ns: u64,
    bytes: u64,
}

#[derive(Serialize)]
struct Described {
    kind: &'static str,
    name: String,
    sites: Vec<usize>,
}

#[derive(Serialize)]
struct Row {
    group: String,
    name: String,
    /// The start, the length, the activity and the bytes of each.
    spans: Vec<Vec<i64>>,
}

/// Numbers things in the order in which they are first met.
struct Numbering<T> {
    numbers: HashMap<T, usize>,
    met: Vec<T>,
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Self { numbers: HashMap::new(), met: Vec::new() }
    }

    fn of(&mut self, thing: T) -> usize {
        *self.numbers.entry(thing).or_insert_with(|| {
            self.met.push(thing);
            self.met.len() - 1
        })
    }
}

impl ProfileJson {
    /// Times count from `origin`, and are negative before it.
    pub(super) fn new(tables: &Tables, timeline: &Timeline, origin: i64) -> Self {
        let (mut sites, mut activities) =
            (Numbering::<&Site>::new(), Numbering::<&Activity>::new());
        let mut rows = Vec::new();
        for row in &timeline.rows {
            let spans = row.slices.iter().map(|Slice { activity, start, end, bytes, .. }| {
                let (start, length) = (start.saturating_sub(origin), end.saturating_sub(*start));
                vec![start, length, activities.of(activity) as i64, *bytes as i64]
            });
            rows.push(Row {
                group: row.group.1.clone(),
                name: row.name.clone(),
                spans: spans.collect(),
            });
        }
        let described = |activity: &Activity| Described {
            kind: activity.work.name(),
            name: activity.name.to_string(),
            sites: activity.sites().iter().map(|site| sites.of(site)).collect(),
        };
        let activities = activities.met.into_iter().map(described).collect();
        let mut total = |row: &tables::Row| Total {
            name: row.name.clone(),
            site: row.site.map(|site| sites.of(site)),
            sources: row.from.iter().map(|site| sites.of(site)).collect(),
            calls: row.calls,
            ns: row.nanoseconds,
            bytes: row.bytes,
        };
        let [lines, kernels, transfers, compiles, waits] =
            [&tables.lines, &tables.kernels, &tables.transfers, &tables.compiles, &tables.waits]
                .map(|table| table.iter().map(&mut total).collect());
        let mut files = SourceFiles::default();
        let line = |site: &'static Site| Line {
            file: &site.file,
            line: site.line,
            function: &site.function,
            text: files.text_at(site).into(),
        };
        Self {
            sites: sites.met.into_iter().map(line).collect(),
            lines,
            kernels,
            transfers,
            compiles,
            waits,
            activities,
            rows,
            dropped_spans: timeline.dropped,
            untimed_commands: tables.untimed,
        }
    }
}
