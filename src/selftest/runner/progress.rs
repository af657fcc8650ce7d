//! Progress on standard error: a bar on a terminal, and otherwise a line for each part.

use std::io::{IsTerminal, Write, stderr};

use crate::selftest::PartReport;

const BAR_WIDTH: usize = 22;
/// Goes to the start of the line, and erases it.
const ERASE: &str = "\r\x1b[K";

#[derive(PartialEq)]
enum Style {
    Hidden,
    Bar,
    Lines,
}

pub struct Progress {
    style: Style,
    total: usize,
    done: usize,
    /// What the terminal's last line shows.
    bar: String,
}

impl Progress {
    pub fn new(is_wanted: bool, total: usize) -> Self {
        let can_erase = stderr().is_terminal() && std::env::var("TERM").as_deref() != Ok("dumb");
        let style = match (is_wanted, can_erase) {
            (false, _) => Style::Hidden,
            (true, true) => Style::Bar,
            (true, false) => Style::Lines,
        };
        Progress { style, total, done: 0, bar: String::new() }
    }

    pub fn show(&mut self, part: &str, case: &str) {
        if self.style != Style::Bar {
            return;
        }
        let Progress { done, total, .. } = *self;
        let filled = "#".repeat(BAR_WIDTH * done / total.max(1));
        let bar = format!("[{filled:-<BAR_WIDTH$}] {done}/{total} {part}  {case}");
        if bar != self.bar {
            // A line that wrapped could not be erased, so wrapping is off while it is written.
            write(&format!("{ERASE}\x1b[?7l{bar}\x1b[?7h"));
            self.bar = bar;
        }
    }

    /// Moves on to the next part. Above a bar, only failures get a line.
    pub fn finish_part(&mut self, part: &PartReport) {
        self.done += 1;
        self.erase();
        if self.style == Style::Lines || (self.style == Style::Bar && part.verdict.is_failure()) {
            let (PartReport { name, verdict, .. }, seconds) = (part, part.time.as_secs_f64());
            write(&format!("[{}/{}] {name}: {verdict}, {seconds:.1} s\n", self.done, self.total));
        }
    }

    fn erase(&mut self) {
        if !std::mem::take(&mut self.bar).is_empty() {
            write(ERASE);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.erase();
    }
}

/// Progress that cannot be shown is no reason to stop.
fn write(text: &str) {
    let _ = stderr().write_all(text.as_bytes());
}
