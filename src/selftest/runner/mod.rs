//! Runs each part in a process of its own.
//!
//! The parent starts the program again with [`PART_VARIABLE`] set. The child prints a
//! [message](Tag) before each case, so the parent knows where it was if it dies or hangs.

mod child;
mod facts;
mod message;
mod process;
mod progress;
mod transcript;

pub use child::serve;
pub use message::Tag;

use super::{Error, Report, Suite};
use progress::Progress;

/// Tells a child which part to run.
const PART_VARIABLE: &str = "CLKEEP_SELFTEST_PART";
/// In place of a part's name: describe the device. A driver can crash even at that.
const DESCRIBE: &str = "(device)";

pub fn run(suite: &Suite) -> Result<Report, Error> {
    let mut progress = Progress::new(suite.shows_progress, suite.parts.len());
    let (description, device_facts) = process::run(suite, DESCRIBE, &mut progress)?;
    if let Some(cause) = description.stopped_by {
        return Err(Error::NoDevice([vec![cause], description.output].concat().join("\n")));
    }
    let facts = [facts::of_system(), suite.facts.clone(), device_facts].concat();
    let mut parts = Vec::new();
    for name in suite.names() {
        let (part, _) = process::run(suite, name, &mut progress)?;
        progress.finish_part(&part);
        parts.push(part);
    }
    Ok(Report { facts, parts })
}
