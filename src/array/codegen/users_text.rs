//! Programs in which the user's own C comes before the engine's.
//!
//! The user's macros, types and functions may have any name that is not reserved, such as `WIDTH`,
//! `value_t` or `min`. So each name in the engine's parts of such a program gets a reserved prefix.
//! Each part has a prefix of its own, so that one `.cl` file can give several kernels.

use crate::kernel_cache::ProgramText;

/// Names with these beginnings are the language's, or are shared with the user's part.
const KEPT_BEGINNINGS: [&str; 4] = ["_", "clk_", "CLK_", "get_"];

/// The other words of OpenCL C that the engine's part has.
const KEPT_WORDS: &str = "define defined elif endif ifdef ifndef undef \
    break const continue do else for if inline restrict return sizeof static struct typedef while \
    bool char double false float int long short true uchar uint ulong ushort void \
    always_inline atomic_or barrier reqd_work_group_size";

/// The user may have undefined the built-in functions, or have made them take only floats.
const MIN_AND_MAX: &str = "#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) < (b) ? (b) : (a))
";

/// The user's text, and the engine's parts so far.
pub(super) struct UsersText {
    text: String,
    options: String,
    parts: usize,
}

impl UsersText {
    pub fn new(text: String, options: &str) -> Self {
        UsersText { text, options: options.into(), parts: 0 }
    }

    pub fn define(&mut self, name: &str, value: &str) {
        self.text.insert_str(0, &format!("#define {name} {value}\n"));
    }

    pub fn add_part(&mut self, kernel_name: &str, part: &str) {
        self.parts += 1;
        let part = reserve_names(&[MIN_AND_MAX, part].concat(), &format!("clk_{}_", self.parts));
        self.text +=
            &format!("#define CLK_KERNEL_NAME {kernel_name}\n{part}#undef CLK_KERNEL_NAME\n");
    }

    /// The program is built as the user says, with no settings of the engine's. It is not kept on
    /// disk, since such text often changes from one run to the next.
    pub fn finish(self) -> ProgramText {
        ProgramText {
            source: self.text,
            options: self.options,
            is_stored: false,
            steps: String::new(),
        }
    }
}

/// `text` without its comments, and with `prefix` on its names.
fn reserve_names(text: &str, prefix: &str) -> String {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let (mut renamed, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '/' if rest.starts_with("//") => {
                rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
                continue;
            }
            '"' => rest[1..].find('"').map_or(rest.len(), |end| end + 2),
            _ if is_letter(first) => rest.find(|letter| !is_letter(letter)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        if first.is_ascii_alphabetic() && !is_kept(token) {
            renamed += prefix;
        }
        renamed += token;
    }
    renamed
}

fn is_kept(word: &str) -> bool {
    KEPT_BEGINNINGS.iter().any(|beginning| word.starts_with(beginning))
        || KEPT_WORDS.split(' ').any(|kept| kept == word)
}

#[cfg(test)]
mod tests {
    use super::reserve_names;

    #[test]
    fn only_the_engines_own_names_change() {
        assert_eq!(
            reserve_names(
                "#define A(row) _Pragma(\"unroll\") row##_x[0UL] // it's\nconst clk_t b;",
                "clk__"
            ),
            "#define clk__A(clk__row) _Pragma(\"unroll\") clk__row##_x[0UL] \nconst clk_t clk__b;"
        );
    }
}
