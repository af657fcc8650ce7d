//! Quotes the source in a compiler's log. PoCL gives only the numbers of the line and the column.

/// `log` with the line of `source`, and a mark at the column, under each message that points to one.
pub(super) fn with_source_lines(log: &str, source: &str) -> String {
    let is_mark = |line: &str| line.contains('^') && line.chars().all(|c| " \t|~^".contains(c));
    // After a `#line`, the numbers in the log are not those of the text.
    if log.lines().any(is_mark) || source.contains("#line") {
        return log.into();
    }
    let quoted = |message: &str| match place_in(message).and_then(|at| excerpt(source, at)) {
        Some(excerpt) => format!("{message}\n{excerpt}"),
        None => message.into(),
    };
    log.lines().map(quoted).collect::<Vec<_>>().join("\n")
}

/// The line and the column in `file:line:column`, if that file is the program's own source.
fn place_in(message: &str) -> Option<(usize, usize)> {
    let fields: Vec<_> = message.split(':').collect();
    let (file, line, column) = fields.windows(3).find_map(|fields| {
        // The place in a macro's definition may follow the column.
        let column = fields[2].split(' ').next()?;
        Some((fields[0], fields[1].parse().ok()?, column.parse().ok()?))
    })?;
    let name = file.rsplit([' ', '/']).next()?;
    let is_source = name.starts_with("tempfile") && name.ends_with(".cl")
        || ["<kernel>", "<source>", "input.cl"].contains(&name);
    is_source.then_some((line, column))
}

fn excerpt(source: &str, (line, column): (usize, usize)) -> Option<String> {
    let text = source.lines().nth(line.checked_sub(1)?)?.trim_start_matches('\u{feff}');
    // Columns count bytes, and a tab is as wide above as below.
    let before = text.char_indices().take_while(|(at, _)| at + 1 < column);
    let indent: String = before.map(|(_, c)| if c == '\t' { c } else { ' ' }).collect();
    Some(format!("{line:>5} | {text}\n      | {indent}^"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "kernel void f() {\r\n\t/* é */ oops;\r\n}";

    #[test]
    fn a_message_about_the_source_gets_its_line() {
        let log = "error: /cache/tempfile_a1.cl:2:11: undeclared 'oops'";
        let expected = format!("{log}\n    2 | \t/* é */ oops;\n      | \t        ^");
        assert_eq!(with_source_lines(log, SOURCE), expected);
    }

    #[test]
    fn other_logs_stay_as_they_are() {
        for log in [
            "error: /include/answer.h:2:1: in a header",
            "error: /cache/tempfile_a1.cl:9:1: beyond the end",
            "<kernel>:2:11: error: quoted already\n oops;\n ^~~~",
        ] {
            assert_eq!(with_source_lines(log, SOURCE), log);
        }
    }
}
