//! A tally's totals, grouped in the ways that a profile shows them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fs;

use super::{Activity, Tally, Work};
use crate::census::Site;

#[derive(Default)]
pub(super) struct Row {
    /// Empty in the table of lines.
    pub(super) name: String,
    /// The line that the row is about. The table of kernels has none.
    pub(super) site: Option<&'static Site>,
    /// The lines that launched a kernel or were fused into it, other than `site`.
    pub(super) from: Vec<&'static Site>,
    pub(super) calls: u64,
    pub(super) nanoseconds: u64,
    pub(super) bytes: u64,
}

impl Row {
    fn subject(&self) -> Key<'_> {
        (&self.name, self.site, &self.from)
    }

    fn add(&mut self, calls: u64, nanoseconds: u64, bytes: u64) {
        self.calls += calls;
        self.nanoseconds = self.nanoseconds.saturating_add(nanoseconds);
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

/// Each has its longest time first.
pub(super) struct Tables {
    pub(super) lines: Vec<Row>,
    pub(super) kernels: Vec<Row>,
    pub(super) transfers: Vec<Row>,
    pub(super) compiles: Vec<Row>,
    pub(super) waits: Vec<Row>,
    pub(super) untimed: u64,
}

/// What the activities of one row share: a name, a line, and the lines of a fused kernel.
type Key<'a> = (&'a str, Option<&'static Site>, &'a [&'static Site]);

impl Tables {
    pub(super) fn of(tally: &Tally) -> Self {
        let each_line =
            |work| table(tally, move |it| (it.work == work).then_some((&it.name, it.site, &[])));
        let is_computing = |it: &Activity| matches!(it.work, Work::Kernel | Work::Fill);
        Self {
            lines: table(tally, |it| it.call.map(|_| ("", it.site, &[][..]))),
            kernels: table(tally, |it| is_computing(it).then_some((&it.name, None, &it.fused))),
            transfers: each_line(Work::Transfer),
            compiles: each_line(Work::Compile),
            waits: each_line(Work::Wait),
            untimed: tally.untimed,
        }
    }
}

/// One row for each key. An activity that has none is left out.
fn table<'a>(tally: &'a Tally, key: impl Fn(&'a Activity) -> Option<Key<'a>>) -> Vec<Row> {
    let mut rows = BTreeMap::<Key, Row>::new();
    for (&device, totals) in &tally.totals {
        for total in totals.values().filter(|total| total.activity.work != Work::Marker) {
            let Some(key @ (name, site, _)) = key(&total.activity) else { continue };
            let new = || Row { name: name.into(), site, ..Row::default() };
            let row = rows.entry(key).or_insert_with(new);
            row.from.extend(total.activity.sites().iter().filter(|&&from| Some(from) != site));
            row.add(total.calls, tally.clock(device).nanoseconds(total.ticks), total.bytes);
        }
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    for row in &mut rows {
        row.from.sort_unstable();
        row.from.dedup();
    }
    // One kernel may have run for a line both fused and alone.
    rows.sort_by(|a, b| a.subject().cmp(&b.subject()));
    rows.dedup_by(|row, kept| {
        let is_same = row.subject() == kept.subject();
        if is_same {
            kept.add(row.calls, row.nanoseconds, row.bytes);
        }
        is_same
    });
    rows.sort_by_key(|row| Reverse(row.nanoseconds));
    rows
}

/// Finds the text of lines, and reads each file once.
#[derive(Default)]
pub(super) struct SourceFiles(HashMap<&'static str, Vec<String>>);

impl SourceFiles {
    /// The start of the line, or nothing if its file cannot be read.
    pub(super) fn text_at(&mut self, site: &'static Site) -> &str {
        const LONGEST: usize = 100;
        let lines = self.0.entry(&site.file).or_insert_with(|| {
            // Reading a pipe could block.
            let is_file = fs::metadata(&site.file).is_ok_and(|it| it.is_file());
            let bytes = is_file.then(|| fs::read(&site.file).ok()).flatten().unwrap_or_default();
            let start = |line: &str| match line.trim().char_indices().nth(LONGEST) {
                Some((end, _)) => format!("{}…", &line.trim()[..end]),
                None => line.trim().into(),
            };
            String::from_utf8_lossy(&bytes).lines().map(start).collect()
        });
        lines.get((site.line as usize).wrapping_sub(1)).map_or("", String::as_str)
    }
}
