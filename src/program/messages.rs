//! Reads the lines of a compiler's log, in the forms that drivers give them.

/// A place in a file, as the compiler counts: from one, and columns in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place<'a> {
    pub file: &'a str,
    pub line: usize,
    pub column: Option<usize>,
}

/// An error, a warning or a note about one place.
#[derive(Debug, PartialEq)]
pub(super) struct Message<'a> {
    pub place: Place<'a>,
    pub severity: &'a str,
    pub text: &'a str,
    /// The place in a macro's definition, where the driver gives no note of its own for that.
    pub spelling: Option<Place<'a>>,
}

const SEVERITIES: [&str; 6] =
    ["error", "fatal error", "catastrophic error", "warning", "note", "remark"];

impl<'a> Message<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        Self::severity_first(line).or_else(|| Self::place_first(line))
    }

    /// PoCL's `error: file:1:2 <Spelling=file:3:4>: text`.
    fn severity_first(line: &'a str) -> Option<Self> {
        let (severity, rest) = split_severity(line)?;
        let (place, rest) = Place::at_start_of(rest)?;
        let (spelling, rest) = match rest.strip_prefix(" <Spelling=").and_then(Place::at_start_of) {
            Some((spelling, rest)) => (Some(spelling), rest.strip_prefix('>')?),
            None => (None, rest),
        };
        Some(Self { place, severity, text: rest.strip_prefix(':')?.trim_start(), spelling })
    }

    /// Clang's `file:1:2: error: text`, and `"file", line 1: error: text` from AMD's older drivers.
    fn place_first(line: &'a str) -> Option<Self> {
        let quoted = || {
            let (file, rest) = line.strip_prefix('"')?.split_once("\", line ")?;
            split_number(rest).map(|(line, rest)| (Place { file, line, column: None }, rest))
        };
        let (place, rest) = quoted().or_else(|| Place::at_start_of(line))?;
        let (severity, text) = split_severity(rest.strip_prefix(": ")?)?;
        Some(Self { place, severity, text, spelling: None })
    }
}

impl<'a> Place<'a> {
    /// `file:line` or `file:line:column`, and what follows. The file's name may have colons.
    pub fn at_start_of(text: &'a str) -> Option<(Self, &'a str)> {
        text.match_indices(':').find_map(|(at, _)| {
            let (line, rest) = split_number(&text[at + 1..])?;
            let (column, rest) = match rest.strip_prefix(':').and_then(split_number) {
                Some((column, rest)) => (Some(column), rest),
                None => (None, rest),
            };
            let ends_here =
                rest.is_empty() || rest.starts_with([':', '>']) || rest.starts_with(" <");
            ends_here.then_some((Self { file: &text[..at], line, column }, rest))
        })
    }
}

fn split_severity(text: &str) -> Option<(&str, &str)> {
    let (word, rest) = text.split_once(':')?;
    SEVERITIES.contains(&word).then(|| (word, rest.trim_start()))
}

fn split_number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// Whether this is what some driver calls a program's own source, which has no name.
pub(super) fn stands_for_source(file: &str) -> bool {
    /// NVIDIA's, Apple's, Mesa's, Oclgrind's and those of some phones.
    const NAMES: [&str; 8] = [
        "",
        "<kernel>",
        "<program source>",
        "program_source",
        "input.cl",
        "<source>",
        "<stdin>",
        "BC-src-code",
    ];
    let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
    let between = |start| name.strip_prefix(start).and_then(|rest| rest.strip_suffix(".cl"));
    let is_serial = |text: &str| text.chars().all(|it| it.is_ascii_hexdigit() || it == 'T');
    // PoCL's, and AMD's old and new.
    let is_temporary = between("tempfile").is_some()
        || between("OCL").is_some_and(|it| is_serial(it.trim_end_matches(".tmp")))
        || name == "CompileSource";
    // Intel's drivers number the programs.
    NAMES.contains(&file) || is_temporary || file.bytes().all(|byte| byte.is_ascii_digit())
}

/// The source that the compiler quotes at the start of `lines`, and how many lines that takes with
/// the marks and the suggestion beneath it.
pub(super) fn quotation<'a>(lines: &[&'a str]) -> Option<(&'a str, usize)> {
    let is_mark = |line: &str| line.contains('^') && line.chars().all(|c| " \t|~^".contains(c));
    let [quoted, mark, rest @ ..] = lines else { return None };
    if !is_mark(mark) || Message::parse(quoted).is_some() {
        return None;
    }
    let has_margin = mark.trim_start().starts_with('|');
    let quoted = quoted.split_once('|').filter(|_| has_margin).map_or(*quoted, |(_, text)| text);
    let has_suggestion = rest.first().is_some_and(|line| line.starts_with([' ', '\t']));
    Some((quoted, 2 + usize::from(has_suggestion)))
}
