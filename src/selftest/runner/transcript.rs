//! Turns what a part's process printed, and how it ended, into a verdict.

use std::process::ExitStatus;
use std::time::Duration;

use super::message::{self, Tag};
use crate::selftest::{PartReport, Verdict};

/// How many of the last lines that other code printed are kept.
const OUTPUT_LINES: usize = 12;

pub type Facts = Vec<(String, String)>;

pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    /// The system would not tell.
    Unknown(std::io::Error),
}

pub struct Transcript {
    report: PartReport,
    facts: Facts,
    case: String,
    case_is_wrong: bool,
    has_ended: bool,
}

impl Transcript {
    pub fn new(name: &str) -> Self {
        let report = PartReport {
            name: name.into(),
            verdict: Verdict::Passed,
            time: Duration::ZERO,
            cases: 0,
            wrong: Vec::new(),
            stopped_by: None,
            left_out: Vec::new(),
            output: Vec::new(),
        };
        let (facts, case) = Default::default();
        Transcript { report, facts, case, case_is_wrong: false, has_ended: false }
    }

    /// The name of the case that is running.
    pub fn case(&self) -> &str {
        &self.case
    }

    fn in_case(&self, fault: &str) -> String {
        if self.case.is_empty() { fault.into() } else { format!("{}: {fault}", self.case) }
    }

    pub fn read(&mut self, line: &str) {
        let (printed, message) = message::parse(line);
        if !printed.trim().is_empty() {
            if self.report.output.len() == OUTPUT_LINES {
                self.report.output.remove(0);
            }
            self.report.output.push(printed.into());
        }
        let Some((tag, text)) = message else { return };
        match tag {
            Tag::Fact => self.facts.extend(text.split_once('=').map(|(a, b)| (a.into(), b.into()))),
            Tag::Case => {
                self.report.cases += 1;
                (self.case, self.case_is_wrong) = (text, false);
            }
            Tag::Wrong if self.case_is_wrong => {}
            Tag::Wrong => {
                self.case_is_wrong = true;
                self.report.wrong.push(self.in_case(&text));
            }
            Tag::LeftOut if self.report.left_out.contains(&text) => {}
            Tag::LeftOut => self.report.left_out.push(text),
            Tag::Error => self.report.stopped_by = Some(self.in_case(&text)),
            Tag::End => (self.case, self.has_ended) = ("at exit".into(), true),
        }
    }

    pub fn conclude(self, ending: Ending, time: Duration) -> (PartReport, Facts) {
        let death = match ending {
            Ending::Exited(status) if status.success() && self.has_ended => None,
            Ending::Exited(status) => {
                Some((Verdict::Crashed, format!("the process ended with {status}")))
            }
            Ending::TimedOut(limit) => {
                Some((Verdict::TimedOut, format!("still running at the time limit of {limit:?}")))
            }
            Ending::Unknown(error) => {
                Some((Verdict::Error, format!("cannot wait for the process: {error}")))
            }
        };
        let death = death.map(|(verdict, cause)| (verdict, self.in_case(&cause)));
        let mut report = PartReport { time, ..self.report };
        report.verdict = if let Some((verdict, cause)) = death {
            report.stopped_by = Some(match report.stopped_by {
                Some(error) => format!("{error}\n{cause}"),
                None => cause,
            });
            verdict
        } else if report.stopped_by.is_some() {
            Verdict::Error
        } else if !report.wrong.is_empty() {
            Verdict::Wrong
        } else if report.cases > 0 || !self.facts.is_empty() {
            Verdict::Passed
        } else if !report.left_out.is_empty() {
            Verdict::Skipped
        } else {
            report.stopped_by = Some("the part checked nothing".into());
            Verdict::Error
        };
        (report, self.facts)
    }
}
