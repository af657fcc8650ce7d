//! What the compiler calls each line of a source, after its `#line` directives.

pub(super) struct Line<'a> {
    pub text: &'a str,
    /// `None` until a directive names a file.
    pub file: Option<&'a str>,
    pub number: usize,
    pub is_directive: bool,
}

/// The lines in the order of the text. Directives count even where `#if` leaves them out.
pub(super) fn lines_of(source: &str) -> Vec<Line<'_>> {
    let texts = source.lines().flat_map(|line| line.split('\r'));
    let (mut file, mut next) = (None, 1);
    let line = |text| {
        let directive = directive_in(text);
        let line = Line { text, file, number: next, is_directive: directive.is_some() };
        (next, file) = match directive {
            Some((number, name)) => (number, name.or(file)),
            None => (next.saturating_add(1), file),
        };
        line
    };
    texts.map(line).collect()
}

/// The number and the name in `#line 7 "name"`, or in a preprocessor's `# 7 "name"`.
fn directive_in(line: &str) -> Option<(usize, Option<&str>)> {
    let words = line.trim_start().strip_prefix('#')?.trim_start();
    let words = words.strip_prefix("line").unwrap_or(words);
    Some((words.split_whitespace().next()?.parse().ok()?, words.split('"').nth(1)))
}
