//! Python's operators on arrays.
#![allow(unsafe_op_in_unsafe_fn, reason = "PyO3's glue for slots named through a macro")]

use clkeep::array::Op;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{PyList, PyTuple};

use super::class::ArrayBase;
use super::convert::converted_beside;
use super::{Object, elementwise};

/// Where the array whose method was called stands.
#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

fn operate<'py>(
    op: Op,
    this: &Bound<'py, ArrayBase>,
    other: &Object<'py>,
    side: Side,
) -> PyResult<Object<'py>> {
    // As with NumPy's scalars, `[0] * count` is left to the list.
    let is_sequence = || other.is_instance_of::<PyList>() || other.is_instance_of::<PyTuple>();
    if op == Op::Multiply && is_sequence() && this.get().is_scalar() {
        return Ok(this.py().NotImplemented().into_bound(this.py()));
    }
    let (py, converted) = (this.py(), converted_beside(this, other)?);
    let other = converted.as_ref().unwrap_or(other);
    let operands = match side {
        Side::Left => [this.as_any(), other],
        Side::Right => [other, this.as_any()],
    };
    let result = elementwise::apply(op, &operands, None, None)?;
    Ok(result.unwrap_or_else(|| py.NotImplemented().into_bound(py)))
}

/// The left side of `+=` and its kin. Other names for a scalar must keep its value, as they do in
/// NumPy, so a scalar is refused here, and Python falls back on `+`.
struct Changeable<'a, 'py>(&'a Bound<'py, ArrayBase>);

impl<'a, 'py> TryFrom<&'a Bound<'py, ArrayBase>> for Changeable<'a, 'py> {
    type Error = PyErr;

    fn try_from(array: &'a Bound<'py, ArrayBase>) -> PyResult<Self> {
        match array.get().is_scalar() {
            true => Err(PyTypeError::new_err("a scalar cannot be changed")),
            false => Ok(Changeable(array)),
        }
    }
}

fn operate_in_place<'py>(
    op: Op,
    Changeable(this): Changeable<'_, 'py>,
    other: &Object<'py>,
) -> PyResult<()> {
    let converted = converted_beside(this, other)?;
    elementwise::require(op, &[this, converted.as_ref().unwrap_or(other)], Some(this), None)
        .map(drop)
}

fn refuse_modulus(modulus: Option<&Object<'_>>) -> PyResult<()> {
    modulus.map_or(Ok(()), |_| Err(PyTypeError::new_err("pow() of arrays takes no modulus")))
}

macro_rules! operators {
    (
        binary { $($op:ident $forward:ident $reflected:ident $in_place:ident,)* }
        unary { $($unary_op:ident $unary:ident,)* }
    ) => {
        #[pymethods]
        impl ArrayBase {
            $(
                fn $forward<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
                    operate(Op::$op, this, other, Side::Left)
                }
                fn $reflected<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
                    operate(Op::$op, this, other, Side::Right)
                }
                fn $in_place<'py>(this: Changeable<'_, 'py>, other: &Object<'py>) -> PyResult<()> {
                    operate_in_place(Op::$op, this, other)
                }
            )*
            $(
                fn $unary<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
                    elementwise::require(Op::$unary_op, &[this], None, None)
                }
            )*
        }
    };
}

operators! {
    binary {
        Add __add__ __radd__ __iadd__,
        Subtract __sub__ __rsub__ __isub__,
        Multiply __mul__ __rmul__ __imul__,
        Divide __truediv__ __rtruediv__ __itruediv__,
        FloorDivide __floordiv__ __rfloordiv__ __ifloordiv__,
        Remainder __mod__ __rmod__ __imod__,
        BitwiseAnd __and__ __rand__ __iand__,
        BitwiseOr __or__ __ror__ __ior__,
        BitwiseXor __xor__ __rxor__ __ixor__,
        BitwiseLeftShift __lshift__ __rlshift__ __ilshift__,
        BitwiseRightShift __rshift__ __rrshift__ __irshift__,
    }
    unary {
        Negative __neg__,
        Positive __pos__,
        Abs __abs__,
        BitwiseInvert __invert__,
    }
}

#[pymethods]
impl ArrayBase {
    fn __pow__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        modulus: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        refuse_modulus(modulus).and_then(|()| operate(Op::Pow, this, other, Side::Left))
    }

    fn __rpow__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        modulus: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        refuse_modulus(modulus).and_then(|()| operate(Op::Pow, this, other, Side::Right))
    }

    fn __ipow__<'py>(
        this: Changeable<'_, 'py>,
        other: &Object<'py>,
        _modulus: Option<&Object<'py>>,
    ) -> PyResult<()> {
        operate_in_place(Op::Pow, this, other)
    }

    fn __richcmp__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        op: CompareOp,
    ) -> PyResult<Object<'py>> {
        let op = match op {
            CompareOp::Eq => Op::Equal,
            CompareOp::Ne => Op::NotEqual,
            CompareOp::Lt => Op::Less,
            CompareOp::Le => Op::LessEqual,
            CompareOp::Gt => Op::Greater,
            CompareOp::Ge => Op::GreaterEqual,
        };
        // Left to Python, `array == [1, 2]` would quietly be `False`.
        let is_sequence = other.is_instance_of::<PyList>() || other.is_instance_of::<PyTuple>();
        if is_sequence && this.get().state()?.inherited.is_cl_array {
            return elementwise::require(op, &[this, other], None, None);
        }
        operate(op, this, other, Side::Left)
    }
}
