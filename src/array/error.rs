//! What can go wrong in an array operation.

/// The result of an array operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an array operation was refused or failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Shapes that do not fit together, or a shape that cannot exist.
    #[error("{0}")]
    Shape(String),
    /// An index that is out of range, or a subscript that does not fit.
    #[error("{0}")]
    Index(String),
    /// An axis that the array does not have.
    #[error("{0}")]
    Axis(String),
    /// An element type that the operation or the device does not support.
    #[error("{0}")]
    Type(String),
    /// A number that does not fit the element type.
    #[error("{0}")]
    Overflow(String),
    /// A matrix for which there is no answer, such as a singular one to invert.
    #[error("{0}")]
    LinAlg(String),
    /// Any other unusable argument.
    #[error("{0}")]
    Value(String),
    /// A failure of the driver or of an allocator.
    #[error(transparent)]
    Core(#[from] crate::Error),
}

/// Formats a shape as NumPy prints it: `()`, `(3,)`, `(2, 3)`.
pub(crate) fn show<T: ToString>(shape: &[T]) -> String {
    let extents: Vec<String> = shape.iter().map(T::to_string).collect();
    let comma = if shape.len() == 1 { "," } else { "" };
    format!("({}{comma})", extents.join(", "))
}
