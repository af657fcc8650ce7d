//! What the [checks](crate::check) have found: prints it, keeps it, and fails the program for it.

mod crash;
mod supervisor;

use std::fmt;
use std::sync::Once;

pub(crate) use crash::{Running, keep_standard_error};

use crate::census::settings::print;
use crate::census::{Site, fail_at_exit};
use crate::driver::is_forked;
use crate::sync::GlobalMutex;

/// The most findings that are printed and kept. The program has failed long before.
const MOST_FINDINGS: usize = 1000;

/// The kind of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// A kernel wrote before the start of an argument.
    BeforeStart,
    /// A kernel wrote past the end of an argument.
    PastEnd,
    /// A kernel wrote through an argument that is `const` or read-only.
    ReadOnly,
    /// The host read memory that nothing had written.
    NeverWritten,
    /// Two commands may use the same bytes at once, and one of them writes.
    Race,
    /// A launch failed on the device.
    Failed,
}

/// One fault of the program. It prints as its report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub fault: Fault,
    /// The line of the command at fault.
    pub site: Option<&'static Site>,
    /// The other line that the report names: the allocation's, or in a race the earlier command's.
    pub other_site: Option<&'static Site>,
    /// How often it has happened. Only the first time is printed.
    pub count: u64,
    /// Tells it from other faults of these lines.
    subject: String,
    text: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

static FINDINGS: GlobalMutex<Vec<Finding>> = GlobalMutex::new(Vec::new());

/// Prints a finding, unless the same lines have had this fault with this `subject` before.
pub(crate) fn report(
    fault: Fault,
    [site, other_site]: [Option<&'static Site>; 2],
    subject: String,
    text: String,
) {
    static AT_EXIT: Once = Once::new();
    let mut findings = FINDINGS.lock();
    let is_same = |it: &&mut Finding| {
        (it.fault, it.site, it.other_site, &it.subject) == (fault, site, other_site, &subject)
    };
    if let Some(known) = findings.iter_mut().find(is_same) {
        known.count += 1;
    } else if findings.len() < MOST_FINDINGS {
        findings.push(Finding { fault, site, other_site, count: 1, subject, text: text.clone() });
        drop(findings);
        print(format_args!("clkeep check: {text}"));
        supervisor::note_finding();
        AT_EXIT.call_once(|| fail_at_exit(sum_up));
    }
}

/// Gives the findings so far, and forgets them: they no longer fail the program.
pub fn take_findings() -> Vec<Finding> {
    if is_forked() {
        return Vec::new();
    }
    let findings = std::mem::take(&mut *FINDINGS.lock());
    supervisor::note_taken(findings.len());
    findings
}

/// Prints how many findings are left, and tells whether there are any.
fn sum_up() -> bool {
    if is_forked() {
        return false;
    }
    let counts: Vec<_> = FINDINGS.lock().iter().map(|finding| finding.count).collect();
    let (count, times) = (counts.len() as u64, counts.iter().sum::<u64>());
    if count > 0 {
        let repeats = if times > count { format!(", seen {times} times") } else { String::new() };
        print(format_args!("clkeep check: {}{repeats}", counted(counts.len(), "finding")));
    }
    count > 0
}

/// Such as `1 byte` or `2 bytes`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A line as reports name it.
pub(crate) fn line(site: Option<&Site>) -> String {
    site.map_or("an unknown line".into(), Site::to_string)
}
