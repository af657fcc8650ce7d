//! Whose answer an operation gives, where NumPy and PyOpenCL have different ones.

use std::sync::atomic::{AtomicBool, Ordering};

use clkeep::array::{DType, Kind, Op, Scalar};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

static HAS_PYOPENCLS_NAME: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Conventions {
    /// The array API namespace, whose users never expect PyOpenCL's.
    ArrayApi,
    /// `clkeep.array`: NumPy's, or an error where a program could mean either.
    Unambiguous,
    /// `clkeep.array` once clkeep has taken the name `pyopencl`.
    PyOpenCL,
}

impl Conventions {
    /// Those of `clkeep.array`.
    pub fn of_cl_array() -> Self {
        if has_pyopencls_name() { Self::PyOpenCL } else { Self::Unambiguous }
    }

    /// Whether the bools among the operands of `op` count as int8, which PyOpenCL's masks are.
    pub fn counts_bools(self, op: Op, all_are_bools: bool) -> PyResult<bool> {
        use Op::*;
        let on_truths = matches!(op, BitwiseAnd | BitwiseOr | BitwiseXor | BitwiseInvert)
            || matches!(op, Multiply | Maximum | Minimum | Clip | Where | Positive | Abs);
        match self {
            Self::PyOpenCL => Ok(!(op.is_predicate() || all_are_bools && on_truths)),
            Self::Unambiguous if all_are_bools => match op {
                Add => Err(ambiguous("sum", "a | b", "a.astype(numpy.int8) + b")),
                Subtract => Err(ambiguous("difference", "a ^ b", "a.astype(numpy.int8) - b")),
                _ => Ok(false),
            },
            _ => Ok(false),
        }
    }

    /// Whether a product of two arrays of bools counts the pairs that are both true.
    pub fn counts_products_of_bools(self) -> PyResult<bool> {
        match self {
            Self::Unambiguous => Err(ambiguous(
                "dot or matrix product",
                "(a.astype(int) @ b) > 0",
                "a.astype(int) @ b",
            )),
            _ => Ok(self == Self::PyOpenCL),
        }
    }

    /// Whether the differences of neighbouring bools are numbers.
    pub fn counts_differences_of_bools(self) -> PyResult<bool> {
        match self {
            Self::Unambiguous => Err(PyTypeError::new_err(
                "diff of a bool array can mean two things: write `a[1:] != a[:-1]` for bools, as \
                 in NumPy, or `diff(a.astype(numpy.int8))` for -1, 0 and 1, as in PyOpenCL",
            )),
            _ => Ok(self == Self::PyOpenCL),
        }
    }

    /// Whether the result of `op` in `from` may go into an existing array of `to`.
    pub fn may_store(self, op: Op, from: DType, to: DType) -> bool {
        let truncates = from.kind() == Kind::Float && op != Op::Divide;
        from.kind() <= to.kind()
            || self == Self::PyOpenCL && to.is_integer() && (from.is_integer() || truncates)
    }

    /// `number` as it goes into an array of `dtype`. PyOpenCL wraps an integer that is out of range.
    pub fn fitted(self, number: Scalar, dtype: DType) -> Scalar {
        match (self, number, dtype.integer_range()) {
            (Self::PyOpenCL, Scalar::Int(value), Some((low, high))) => {
                Scalar::Int(value.wrapping_sub(low).rem_euclid(high - low + 1) + low)
            }
            _ => number,
        }
    }
}

fn ambiguous(what: &str, logical: &str, counting: &str) -> PyErr {
    PyTypeError::new_err(format!(
        "the {what} of two bool arrays can mean two things: write `{logical}` for bools, as in \
         NumPy, or `{counting}` for numbers, as in PyOpenCL"
    ))
}

/// Makes `clkeep.array` give PyOpenCL's answers from now on.
#[pyfunction]
fn take_pyopencls_name() {
    HAS_PYOPENCLS_NAME.store(true, Ordering::Relaxed);
}

/// Whether `clkeep.array` gives PyOpenCL's answers.
#[pyfunction]
fn has_pyopencls_name() -> bool {
    HAS_PYOPENCLS_NAME.load(Ordering::Relaxed)
}

register!(take_pyopencls_name, has_pyopencls_name);
