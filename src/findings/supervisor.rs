//! Tells `python -m clkeep check`, which has started this process or its parent, what goes on here.
//!
//! It names two files in the environment. `python/clkeep/_check_command.py` reads them.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::LazyLock;

/// Gets a `+` for each finding, and a `-` for each that is taken. A status would not do: a process
/// may end without its exit handlers, or have a parent that ignores it.
static TALLY: LazyLock<Option<File>> = LazyLock::new(|| open("CLKEEP_CHECK_TALLY"));
/// The pipe that Oclgrind writes its reports to. It gets a line before each launch, and one after.
static LAUNCHES: LazyLock<Option<File>> = LazyLock::new(|| open("CLKEEP_CHECK_LAUNCHES"));

fn open(variable: &str) -> Option<File> {
    let path = std::env::var_os(variable)?;
    // Opened for reading too, a pipe does not wait for a reader that has gone.
    OpenOptions::new().read(true).append(true).custom_flags(libc::O_NOFOLLOW).open(path).ok()
}

fn append(file: &Option<File>, text: &str) {
    // The findings are on standard error either way.
    let _ = file.as_ref().map(|mut file| file.write_all(text.as_bytes()));
}

pub(super) fn note_finding() {
    append(&TALLY, "+");
}

pub(super) fn note_taken(count: usize) {
    append(&TALLY, &"-".repeat(count));
}

/// Names the launch that starts now. With no name, it has ended.
pub(super) fn note_launch(name: &str) {
    if LAUNCHES.is_some() {
        append(&LAUNCHES, &format!("clkeep launch:{name}\n"));
    }
}
