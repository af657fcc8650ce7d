//! Writes JSON. `serde_json` would do, but linking it breaks type inference in users' code, such as
//! `assert_eq!(total, sizes.sum())`, through its comparisons between numbers and values.

use std::fmt::Display;

/// An object, from keys that need no escaping and values that display as JSON.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        format!("{{{}}}", [$(format!("\"{}\":{}", $key, $value)),*].join(","))
    };
}
pub(super) use object;

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(","))
}

pub(super) fn text(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        ..' ' | '"' | '\\' => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub(super) fn or_null(value: Option<String>) -> String {
    value.unwrap_or_else(|| "null".into())
}
