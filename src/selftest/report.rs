//! What a self-test found, and its table.

use std::fmt;
use std::time::Duration;

/// How a part ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Every case that the device can run was right.
    Passed,
    /// None of it applies to the device. That is no failure.
    Skipped,
    /// A value was wrong, or a guarantee was broken.
    Wrong,
    /// An error or a panic ended it.
    Error,
    /// Its process died.
    Crashed,
    /// Its process was killed at the time limit.
    TimedOut,
}

impl Verdict {
    /// Whether this makes the self-test fail.
    pub fn is_failure(self) -> bool {
        !matches!(self, Verdict::Passed | Verdict::Skipped)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Verdict::Passed => "ok",
            Verdict::Skipped => "skipped",
            Verdict::Wrong => "WRONG",
            Verdict::Error => "ERROR",
            Verdict::Crashed => "CRASHED",
            Verdict::TimedOut => "TIMED OUT",
        })
    }
}

/// What one part found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PartReport {
    /// The part's name.
    pub name: String,
    /// How it ended.
    pub verdict: Verdict,
    /// How long its process ran.
    pub time: Duration,
    /// How many cases it began.
    pub cases: usize,
    /// For each case that was wrong, its name and its first wrong value.
    pub wrong: Vec<String>,
    /// The error, crash or time limit that ended it, with the case that was running.
    pub stopped_by: Option<String>,
    /// What the device cannot run, and why.
    pub left_out: Vec<String>,
    /// The last lines that the process printed, such as a driver's dying words.
    pub output: Vec<String>,
}

impl PartReport {
    fn row(&self) -> [String; 5] {
        let cases = match self.wrong.len() {
            0 => self.cases.to_string(),
            wrong => format!("{wrong} of {}", self.cases),
        };
        let faults = self.wrong.first().into_iter().chain(&self.stopped_by);
        let mut notes: Vec<_> =
            faults.filter_map(|fault| fault.lines().next()).map(String::from).collect();
        if notes.is_empty() {
            notes.extend(self.left_out.iter().map(|what| format!("left out: {what}")));
        }
        let time = format!("{:.1} s", self.time.as_secs_f64());
        [self.name.clone(), self.verdict.to_string(), cases, time, notes.join("; ")]
    }

    /// The lines about a failure that have no room in the table.
    fn details(&self) -> Vec<String> {
        const MORE_WRONG_CASES: usize = 4;
        const LINES_OF_AN_ERROR: usize = 30;
        let wrong = self.wrong.iter().skip(1);
        // Spread over the part, since neighbouring cases tend to differ only in size.
        let wrong = wrong.step_by(self.wrong.len().div_ceil(MORE_WRONG_CASES + 1).max(1));
        let error = self.stopped_by.iter().flat_map(|error| error.lines().skip(1));
        let error = error.filter(|line| !line.is_empty()).take(LINES_OF_AN_ERROR);
        (wrong.map(|wrong| format!("also wrong: {wrong}")))
            .chain(error.map(String::from))
            .chain(self.output.iter().map(|line| format!("printed: {line}")))
            .collect()
    }
}

/// What a self-test found. Its `Display` text is Markdown, for a bug report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The versions, the system and the device, as names and values.
    pub facts: Vec<(String, String)>,
    /// The parts, in the order in which they ran.
    pub parts: Vec<PartReport>,
}

impl Report {
    /// Whether no part failed.
    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    /// The parts that failed.
    pub fn failures(&self) -> impl Iterator<Item = &PartReport> {
        self.parts.iter().filter(|part| part.verdict.is_failure())
    }

    fn write_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let head = ["Part", "Result", "Cases", "Time", "First fault, or what was left out"];
        let mut rows = vec![head.map(String::from)];
        rows.extend(self.parts.iter().map(PartReport::row));
        let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        let [a, b, c, d] = [0, 1, 2, 3].map(width);
        rows.insert(1, [a, b, c, d, head[4].len()].map(|width| "-".repeat(width)));
        for [name, result, cases, time, notes] in rows {
            let notes = notes.replace('|', "\\|");
            let line = format!("| {name:a$} | {result:b$} | {cases:>c$} | {time:>d$} | {notes}");
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in &self.facts {
            writeln!(f, "- {name}: {value}")?;
        }
        writeln!(f)?;
        self.write_table(f)?;
        for part in self.failures() {
            let details = part.details();
            if !details.is_empty() {
                writeln!(f, "\n{}:\n\n    {}", part.name, details.join("\n    "))?;
            }
        }
        let seconds = self.parts.iter().map(|part| part.time).sum::<Duration>().as_secs_f64();
        let count = |verdict| self.parts.iter().filter(|part| part.verdict == verdict).count();
        let (passed, skipped) = (count(Verdict::Passed), count(Verdict::Skipped));
        let failed = self.failures().count();
        write!(f, "\n{passed} passed, {failed} failed, {skipped} skipped, in {seconds:.0} s")
    }
}
