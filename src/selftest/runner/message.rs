//! The lines by which a child tells its parent how it fares.
//!
//! They share a pipe with whatever the driver prints, so each starts with a mark.

use std::io::Write;

const MARK: &str = "\u{1}clkeep ";
/// Stands for a line break within a message.
const BREAK: &str = "\u{2}";

/// What a message's text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// `name=value`, for the head of the report.
    Fact,
    /// The name of the case that starts now.
    Case,
    /// What is wrong in the current case.
    Wrong,
    /// What the device cannot run.
    LeftOut,
    /// The error that ended the part.
    Error,
    /// Nothing: the part has come to its end.
    End,
}

impl Tag {
    const ALL: [Tag; 6] = [Tag::Fact, Tag::Case, Tag::Wrong, Tag::LeftOut, Tag::Error, Tag::End];

    pub fn send(self, text: &str) {
        let line = format!("{MARK}{self:?} {}\n", text.replace('\n', BREAK));
        let mut parent = std::io::stdout().lock();
        // This fails only if the parent has gone, and then the child is about to end.
        let _ = parent.write_all(line.as_bytes()).and_then(|()| parent.flush());
    }
}

/// Splits a line into what other code printed, and the message that follows it, if any.
pub fn parse(line: &str) -> (&str, Option<(Tag, String)>) {
    let parsed = line.split_once(MARK).and_then(|(printed, message)| {
        let (name, text) = message.split_once(' ')?;
        let tag = Tag::ALL.into_iter().find(|tag| format!("{tag:?}") == name)?;
        Some((printed, Some((tag, text.replace(BREAK, "\n")))))
    });
    parsed.unwrap_or((line, None))
}
