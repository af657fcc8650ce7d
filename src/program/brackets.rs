//! Finds the bracket that a piece of C leaves open, or closes too often.

/// The line and the byte of the first bracket that closes none, or else of the last that stays open.
pub(super) fn unmatched<'a, L: Copy>(
    lines: impl Iterator<Item = (L, &'a str)>,
) -> Option<(L, usize)> {
    let (mut open, mut is_in_comment) = (Vec::new(), false);
    for (line, text) in lines {
        let (mut at, mut quote) = (0, None);
        while at < text.len() {
            let mut length = 1;
            match (&text.as_bytes()[at..], quote) {
                ([b'*', b'/', ..], _) if is_in_comment => (is_in_comment, length) = (false, 2),
                _ if is_in_comment => {}
                ([b'\\', ..], Some(_)) => length = 2,
                ([byte, ..], Some(mark)) => quote = (*byte != mark).then_some(mark),
                ([b'/', b'/', ..], _) => break,
                ([b'/', b'*', ..], _) => (is_in_comment, length) = (true, 2),
                ([mark @ (b'"' | b'\''), ..], _) => quote = Some(*mark),
                ([b'{' | b'(' | b'[', ..], _) => open.push((line, at)),
                ([b'}' | b')' | b']', ..], _) if open.pop().is_none() => return Some((line, at)),
                _ => {}
            }
            at += length;
        }
    }
    open.pop()
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_and_literals_do_not_count() {
        let find = |text: &str| super::unmatched(text.lines().enumerate());
        assert_eq!(find("a[0] /* {\n} ) */ f(\"\\\")\", '}'); // {"), None);
        assert_eq!(find("x;\nif (é) { f(b);"), Some((1, 8)));
        assert_eq!(find("{ }\n} {"), Some((1, 0)));
    }
}
