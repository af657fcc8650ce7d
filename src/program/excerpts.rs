//! Rewrites a compiler's log so that it reads the same on every driver: each message names the
//! user's own text, never a temporary file, and shows its line with a caret.

use std::borrow::Cow;
use std::fs;

use super::brackets;
use super::messages::{Message, Place, quotation, stands_for_source};
use super::numbering::{Line, lines_of};

/// What a program's own source is called.
const SOURCE: &str = "source";
/// Starts the name that a `#line` gives to generated code which follows a piece of the user's.
pub(crate) const AFTER_PIECE: &str = "clkeep-after-";
/// The most characters that are shown on each side of the caret.
const REACH: usize = 80;

/// A line that a message is about.
struct Excerpt<'a> {
    file: Cow<'a, str>,
    number: usize,
    column: Option<usize>,
    text: Cow<'a, str>,
}

struct Sources<'a> {
    own: Vec<Line<'a>>,
    /// The names and the texts of the headers that were given as programs.
    headers: &'a [(&'a str, String)],
}

pub(super) fn with_source_lines(log: &str, source: &str, headers: &[(&str, String)]) -> String {
    let sources = Sources { own: lines_of(source), headers };
    let lines: Vec<_> = log.lines().collect();
    let (mut rest, mut written, mut paths) = (&lines[..], Vec::new(), Vec::new());
    while let Some((&line, after)) = rest.split_first() {
        rest = after;
        let Some(Message { place, severity, text, spelling }) = Message::parse(line) else {
            written.push(sources.inclusion(line).unwrap_or_else(|| line.into()));
            continue;
        };
        // What is spelled on the same line is an argument of the macro, and is the better place.
        let is_argument = |it: &Place| (it.file, it.line) == (place.file, place.line);
        let (place, spelling) = match spelling {
            Some(argument) if is_argument(&argument) => (argument, None),
            _ => (place, spelling),
        };
        let quoted = quotation(rest);
        match sources.find(place, quoted.map(|(text, _)| text), severity == "note") {
            Some(excerpt) => {
                written.push(excerpt.beneath(severity, text));
                rest = &rest[quoted.map_or(0, |(_, count)| count)..];
            }
            None => {
                let place = place_text(&sources.name_of(place.file), place.line, place.column);
                written.push(format!("{place}: {severity}: {text}"));
            }
        }
        let in_macro = spelling.and_then(|place| sources.find(place, None, true));
        written.extend(in_macro.map(|it| it.beneath("note", "spelled here, for a macro")));
        paths.extend(Some(place.file).filter(|file| file.contains(['/', '\\'])));
    }
    // The text of a message can name a file too, as in `struct (unnamed at file:1:2)`.
    paths.dedup();
    let rename = |log: String, path: &&str| log.replace(path, &sources.name_of(path));
    paths.iter().fold(written.join("\n"), rename)
}

impl<'a> Sources<'a> {
    fn is_own(&self, file: &str) -> bool {
        stands_for_source(file) && self.own.iter().all(|line| line.file != Some(file))
    }

    /// Drivers write such headers to a temporary folder.
    fn header(&self, file: &str) -> Option<&'a (&'a str, String)> {
        let is_named =
            |name| file.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with('/'));
        self.headers.iter().filter(|(name, _)| is_named(name)).max_by_key(|(name, _)| name.len())
    }

    /// The name under which the user knows a file.
    fn name_of(&self, file: &str) -> String {
        if let Some((name, _)) = self.header(file) {
            return name.to_string();
        } else if self.is_own(file) {
            return SOURCE.into();
        }
        // That is how PoCL is given a folder whose name has spaces.
        let real = file.starts_with("/proc/self/fd/").then(|| fs::canonicalize(file).ok());
        real.flatten().map_or_else(|| file.into(), |path| path.display().to_string())
    }

    /// Rewrites `In file included from file:1:`.
    fn inclusion(&self, line: &str) -> Option<String> {
        const START: &str = "In file included from ";
        let (place, _) = Place::at_start_of(line.strip_prefix(START)?)?;
        Some(format!("{START}{}:{}:", self.name_of(place.file), place.line))
    }

    /// The line at `place`, if it is known and agrees with what the compiler has `quoted`.
    fn find(&self, place: Place, quoted: Option<&str>, is_note: bool) -> Option<Excerpt<'_>> {
        let file = (!self.is_own(place.file)).then_some(place.file);
        // Where numbers repeat, clkeep's own lines come before the user's.
        let numbered = (0..self.own.len()).rev().filter(|&at| {
            let line = &self.own[at];
            (line.file, line.number, line.is_directive) == (file, place.line, false)
        });
        // Oclgrind passes over `#line`.
        let counted = place.line.checked_sub(1).filter(|&at| file.is_none() && at < self.own.len());
        match numbered.chain(counted).find(|&at| agrees(self.own[at].text, quoted)) {
            Some(at) => Some(self.own_excerpt(at, place.column, is_note)),
            None => self.in_other_file(place).filter(|it| agrees(&it.text, quoted)),
        }
    }

    fn own_excerpt(&self, at: usize, column: Option<usize>, is_note: bool) -> Excerpt<'_> {
        let cause = self.cause_in_piece(at, column).filter(|_| !is_note);
        let (line, column) =
            cause.map_or((&self.own[at], column), |(line, byte)| (line, Some(byte + 1)));
        let file = line.file.unwrap_or(SOURCE).into();
        Excerpt { file, number: line.number, column, text: line.text.into() }
    }

    /// For a place in the code after a piece of the user's, the line and the byte that led the
    /// compiler astray: the end of a piece that stops too soon, or a bracket that has no partner.
    fn cause_in_piece(&self, at: usize, column: Option<usize>) -> Option<(&Line<'a>, usize)> {
        let line = &self.own[at];
        let piece = line.file?.strip_prefix(AFTER_PIECE)?;
        let has_code = |line: &&Line| !line.is_directive && !line.text.trim().is_empty();
        let last = self.own[..at].iter().rev().find(has_code)?;
        if column == Some(first_column(line.text)) && last.file == Some(piece) {
            return Some((last, last.text.trim_end().len()));
        }
        let is_users = |line: &&Line| line.file.is_some_and(|it| !it.starts_with(AFTER_PIECE));
        brackets::unmatched(self.own.iter().filter(is_users).map(|line| (line, line.text)))
    }

    fn in_other_file(&self, place: Place) -> Option<Excerpt<'_>> {
        let source: Cow<str> = match self.header(place.file) {
            Some((_, text)) => text.into(),
            None if self.is_own(place.file) || !fs::metadata(place.file).ok()?.is_file() => {
                return None;
            }
            None => String::from_utf8_lossy(&fs::read(place.file).ok()?).into_owned().into(),
        };
        let is_it = |line: &Line| line.file.is_none() && line.number == place.line;
        let text = lines_of(&source).into_iter().rfind(is_it)?.text.to_owned().into();
        let file = self.name_of(place.file).into();
        Some(Excerpt { file, number: place.line, column: place.column, text })
    }
}

/// Compilers expand the tabs in what they quote, and cut long lines short.
fn agrees(text: &str, quoted: Option<&str>) -> bool {
    let squeezed = |text: &str| text.replace(|c: char| !c.is_ascii_graphic(), "");
    quoted.map(squeezed).is_none_or(|quoted| match quoted.trim_matches('.') {
        part if part.len() < quoted.len() => squeezed(text).contains(part),
        _ => squeezed(text) == quoted,
    })
}

fn first_column(text: &str) -> usize {
    text.len() - text.trim_start().len() + 1
}

fn place_text(file: &str, line: usize, column: Option<usize>) -> String {
    format!("{file}:{line}{}", column.map(|column| format!(":{column}")).unwrap_or_default())
}

impl Excerpt<'_> {
    /// The message, and this line beneath it.
    fn beneath(&self, severity: &str, message: &str) -> String {
        let Self { file, number, column, text } = self;
        // Columns count bytes, and a tab is as wide above as below.
        let bytes = column.unwrap_or_else(|| first_column(text)).saturating_sub(1);
        let caret = text.char_indices().take_while(|&(at, _)| at < bytes).count();
        let characters: Vec<_> = text.chars().collect();
        let (start, end) = (caret.saturating_sub(REACH), characters.len().min(caret + REACH));
        let dots = |is_cut: bool| if is_cut { "..." } else { "" };
        let before = format!("{}{}", dots(start > 0), String::from_iter(&characters[start..caret]));
        let after = String::from_iter(&characters[caret..end]) + dots(end < characters.len());
        let indent = before.replace(|c| c != '\t', " ");
        let (place, margin) = (place_text(file, *number, *column), format!("{number:>5}"));
        let blank = " ".repeat(margin.len());
        format!("{place}: {severity}: {message}\n{margin} | {before}{after}\n{blank} | {indent}^")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(log: &str, source: &str) -> String {
        with_source_lines(log, source, &[("lib/h.h", "\nint bad".into())])
    }

    #[test]
    fn every_drivers_log_reads_the_same() {
        let source = "kernel void f() {\r\n\t/* é */ oops;\r\n}";
        let expected =
            "source:2:11: error: undeclared\n    2 | \t/* é */ oops;\n      | \t        ^";
        let quoted = "\n        /* é */ oops;\n                ^";
        for log in [
            "error: /home/a b/c:d/tempfile_a1.cl:2:11: undeclared".into(),
            "input.cl:2:11: error: undeclared".into(),
            "17:2:11: error: undeclared\n    2 |   /* é */ oops;\n      |   ^~~~\n      |   ops"
                .into(),
            format!("<kernel>:2:11: error: undeclared{quoted}"),
            format!(":2:11: error: undeclared{quoted}"),
            format!("<program source>:2:11: error: undeclared{quoted}"),
            format!("program_source:2:11: error: undeclared{quoted}"),
            format!("/tmp/comgr-5e1f/input/CompileSource:2:11: error: undeclared{quoted}"),
        ] {
            assert_eq!(rewritten(&log, source), expected, "{log}");
        }
        let log = r#""C:\Temp\OCL63B9.tmp.cl", line 3: error: expected a ";""#;
        assert_eq!(
            rewritten(log, source),
            "source:3: error: expected a \";\"\n    3 | }\n      | ^"
        );
    }

    #[test]
    fn lines_are_found_whether_or_not_the_compiler_follows_directives() {
        let source = "#define A\n#line 1\nfirst\nsecond\nthird\n#line 7 \"piece\"\nx + (\n\
                      #line 1 \"clkeep-after-piece\"\n; y";
        let first = "source:1:1: error: e\n    1 | first\n      | ^";
        assert_eq!(rewritten("input.cl:1:1: error: e", source), first);
        assert_eq!(rewritten("input.cl:3:1: error: e\nfirst\n^", source), first);
        let at_end = "piece:7:6: error: e\n    7 | x + (\n      |      ^";
        assert_eq!(rewritten("error: clkeep-after-piece:1:1: e", source), at_end);
        assert_eq!(rewritten("input.cl:9:1: error: e\n; y\n^", source), at_end);
        let left_open = "piece:7:5: error: e\n    7 | x + (\n      |     ^";
        assert_eq!(rewritten("error: clkeep-after-piece:1:3: e", source), left_open);
        assert!(rewritten("note: clkeep-after-piece:1:3: e", source).contains("| ; y"));
    }

    #[test]
    fn no_temporary_name_is_left() {
        let log = "In file included from /t/tempfile_a.cl:1:\nerror: /t/x1/lib/h.h:2:8: e\n\
                   error: /t/tempfile_a.cl:9:1 <Spelling=/t/tempfile_a.cl:1:2>: at /t/tempfile_a.cl:1:1";
        let expected = "In file included from source:1:\n\
                        lib/h.h:2:8: error: e\n    2 | int bad\n      |        ^\n\
                        source:9:1: error: at source:1:1\n\
                        source:1:2: note: spelled here, for a macro\n    1 | ab\n      |  ^";
        assert_eq!(rewritten(log, "ab"), expected);
    }

    #[test]
    fn a_long_line_is_cut_around_the_caret() {
        let source = format!("{}oops{}", "a".repeat(500), "b".repeat(500));
        let log = rewritten("<kernel>:1:501: error: e\n...aaoopsbb...\n     ^", &source);
        let lines: Vec<_> = log.lines().collect();
        assert_eq!((lines.len(), lines[1].find("oops")), (3, lines[2].find('^')));
        assert!(lines[1].len() < 200);
    }

    #[test]
    fn what_is_not_understood_stays_as_it_is() {
        for log in [
            "opencl-c.h:14972:30: note: declared here\n14972 | mad(a);\n      | ^",
            "remark: no place\nptxas fatal   : Unresolved extern function 'g'",
        ] {
            assert_eq!(rewritten(log, "kernel void f() {}"), log);
        }
    }
}
