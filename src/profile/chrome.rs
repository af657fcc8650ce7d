//! A timeline in the trace format that Perfetto and Chrome open.

use miniserde::{Serialize, json};

use super::timeline::{Slice, Timeline};

impl Timeline {
    /// One process for the host and for each device, and one thread for each row. Times count from
    /// `origin`, or from the first span if that is earlier.
    pub(crate) fn to_trace(&self, origin: i64) -> String {
        let origin = origin.min(self.start());
        let mut events: Vec<Box<dyn Serialize>> = Vec::new();
        for (at, row) in self.rows.iter().enumerate() {
            // Perfetto takes a thread that has the number of a process for its main one.
            let (pid, tid) = (row.group.0, at + 1000);
            for (name, text) in [("process_name", &row.group.1), ("thread_name", &row.name)] {
                let args = Name { name: text.clone() };
                events.push(Box::new(Metadata { ph: "M", name, pid, tid, args }));
            }
            for slice in &row.slices {
                events.push(Box::new(Complete::new(slice, (pid, tid), origin)));
            }
        }
        let counts = Counts { dropped_commands: self.dropped, untimed_commands: self.untimed };
        json::to_string(&File { events, time_unit: "ns", counts })
    }
}

#[derive(Serialize)]
struct File {
    #[serde(rename = "traceEvents")]
    events: Vec<Box<dyn Serialize>>,
    #[serde(rename = "displayTimeUnit")]
    time_unit: &'static str,
    #[serde(rename = "otherData")]
    counts: Counts,
}

#[derive(Serialize)]
struct Counts {
    dropped_commands: u64,
    untimed_commands: u64,
}

/// An event of the format that names a process or a thread.
#[derive(Serialize)]
struct Metadata {
    ph: &'static str,
    name: &'static str,
    pid: usize,
    tid: usize,
    args: Name,
}

#[derive(Serialize)]
struct Name {
    name: String,
}

/// An event of the format that has a start and a length, both in microseconds.
#[derive(Serialize)]
struct Complete {
    ph: &'static str,
    name: String,
    cat: &'static str,
    pid: usize,
    tid: usize,
    ts: f64,
    dur: f64,
    args: Details,
}

#[derive(Serialize)]
struct Details {
    call: Option<&'static str>,
    queued_for_us: f64,
    bytes: usize,
    lines: Vec<String>,
}

impl Complete {
    fn new(slice: &Slice, (pid, tid): (usize, usize), origin: i64) -> Self {
        let Slice { activity, start, end, queued_for, bytes } = slice;
        let (name, cat) = match activity.call {
            Some(call) if activity.work != super::Work::Kernel => {
                (call.trim_start_matches("clEnqueue"), "command")
            }
            _ => (&*activity.name, activity.work.name()),
        };
        let line = |site: &&crate::census::Site| format!("{}:{}", site.file, site.line);
        Self {
            ph: "X",
            name: name.into(),
            cat,
            pid,
            tid,
            ts: start.abs_diff(origin) as f64 / 1000.0,
            dur: end.abs_diff(*start) as f64 / 1000.0,
            args: Details {
                call: activity.call,
                queued_for_us: *queued_for as f64 / 1000.0,
                bytes: *bytes,
                lines: activity.sites().iter().map(line).collect(),
            },
        }
    }
}
