//! What the messages of array operations share.

/// Formats a shape as NumPy prints it: `()`, `(3,)`, `(2, 3)`.
pub(crate) fn show<T: ToString>(shape: &[T]) -> String {
    let extents: Vec<String> = shape.iter().map(T::to_string).collect();
    let comma = if shape.len() == 1 { "," } else { "" };
    format!("({}{comma})", extents.join(", "))
}
