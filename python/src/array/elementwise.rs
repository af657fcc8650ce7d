//! Elementwise operations on Python's arrays and numbers.

use clkeep::array::{Array, DType, Expr, Input, Kind, Op, OwnedExpr, Scalar};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::number_of;
use super::state::{Data, State};
use super::{fuse, transfer};
use crate::error::Raise;
use crate::queue::PyQueue;

enum Value {
    Array(Array),
    Deferred(Box<OwnedExpr>),
    /// With its type if it is NumPy's.
    Number(Scalar, Option<DType>),
}

/// An input of an expression.
pub(crate) struct Operand {
    value: Value,
    is_mask: bool,
    /// The owner of a host array's copy on the device.
    _upload: Option<Py<ArrayBase>>,
}

impl Operand {
    /// `array`, which is not evaluated if it is deferred.
    pub fn of(array: &Bound<'_, ArrayBase>) -> PyResult<Operand> {
        let state = array.get().state()?;
        if let Data::Object(owner) = &state.data {
            fuse::pin(owner.bind(array.py()));
        }
        let value = match &state.data {
            Data::Deferred(expr) => Value::Deferred(expr.clone()),
            _ => Value::Array(state.array(array.py())?),
        };
        Ok(Operand { value, is_mask: state.is_mask, _upload: None })
    }

    /// A device array, a number, or a NumPy array of numbers, which is uploaded.
    fn convert(
        object: &Bound<'_, PyAny>,
        like: &Bound<'_, ArrayBase>,
        queue: Option<&Bound<'_, PyQueue>>,
    ) -> PyResult<Option<Operand>> {
        if let Ok(array) = object.cast::<ArrayBase>() {
            return Operand::of(array).map(Some);
        }
        if let Some((value, mut dtype)) = number_of(object)? {
            // `x * np.sqrt(2)` must work on a device without double precision.
            if dtype.is_some_and(DType::needs_fp64)
                && !Call::new(like, queue, None)?
                    .execute(|on| Ok(on.default_float().needs_fp64()))?
            {
                dtype = dtype.map(DType::single);
            }
            return Ok(Some(Operand {
                value: Value::Number(value, dtype),
                is_mask: false,
                _upload: None,
            }));
        }
        match object.cast::<PyUntypedArray>() {
            Ok(host) if b"buifc".contains(&host.dtype().kind()) => {
                let copy =
                    transfer::array_from_host(like, host, queue)?.cast_into::<ArrayBase>()?;
                let operand = Operand::of(&copy)?;
                Ok(Some(Operand { _upload: Some(copy.unbind()), ..operand }))
            }
            _ => Ok(None),
        }
    }

    /// The operand as it is, unless it is a mask, is deferred or has a type to be cast to.
    fn input(&self) -> Option<Input<'_>> {
        match &self.value {
            Value::Array(array) if !self.is_mask => Some(Input::Array(array)),
            Value::Number(value, None) => Some(Input::Number(*value)),
            _ => None,
        }
    }

    pub fn expr(&self) -> Expr<'_> {
        match &self.value {
            Value::Array(array) => array.expr(),
            Value::Deferred(expr) => expr.expr(),
            Value::Number(value, None) => Expr::from(*value),
            Value::Number(value, Some(dtype)) => Expr::from(*value).cast(*dtype),
        }
    }
}

/// Applies `op` to `objects`. Gives `None` if one of them is not an array or a number.
pub(crate) fn apply<'py>(
    op: Op,
    objects: &[&Bound<'py, PyAny>],
    out: Option<&Bound<'py, ArrayBase>>,
    queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let arrays = || {
        out.into_iter().chain(objects.iter().filter_map(|object| object.cast::<ArrayBase>().ok()))
    };
    let Some(first) = arrays().next() else { return Ok(None) };
    let call = Call::new(first, queue, None).or_else(|error| {
        arrays().find_map(|array| Call::new(array, queue, None).ok()).ok_or(error)
    });
    let like = call.as_ref().map_or(first, Call::like);
    let mut operands: SmallVec<[Operand; 3]> = SmallVec::new();
    for object in objects {
        let Some(operand) = Operand::convert(object, like, queue)? else { return Ok(None) };
        operands.push(operand);
    }
    let call = call?;
    if out.is_none() && !fuse::is_active() && !(call.has_int8_masks() && op.is_predicate()) {
        let mut inputs = SmallVec::<[Input; 3]>::new();
        inputs.extend(operands.iter().map_while(Operand::input));
        if inputs.len() == operands.len() {
            return call.run(|executor| executor.apply(op, &inputs)).map(Some);
        }
    }
    let (expr, is_mask) = build(op, &operands, call.has_int8_masks());
    let call = call.of_masks(is_mask);
    let Some(out) = out else { return fuse::evaluate(&call, expr).map(Some) };
    store(op, &call, out, expr, is_mask)?;
    Ok(Some(out.clone().into_any()))
}

/// The expression for `op`, and whether its result is a mask.
fn build(op: Op, operands: &[Operand], int8_masks: bool) -> (Expr<'_>, bool) {
    let mut exprs: SmallVec<[Expr; 3]> = SmallVec::new();
    operands.iter().for_each(|operand| exprs.push(operand.expr()));
    let values = || operands.iter().zip(&exprs).skip((op == Op::Where).into());
    let on_masks = values().any(|(operand, _)| operand.is_mask)
        && values().all(|(operand, expr)| operand.is_mask || expr.dtype() == DType::Bool);
    let is_mask = match op {
        Op::BitwiseInvert if on_masks => {
            return (exprs.remove(0).unary(Op::LogicalNot).cast(DType::Int8), true);
        }
        Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor | Op::Add | Op::Multiply => on_masks,
        Op::Maximum | Op::Minimum | Op::Where | Op::Positive => on_masks,
        _ => int8_masks && op.is_predicate(),
    };
    let expr = Expr::apply(op, &exprs);
    (if is_mask { expr.cast(DType::Int8) } else { expr }, is_mask)
}

/// Writes `expr` to `out`, whose type must be able to hold its kind of number.
fn store<'py>(
    op: Op,
    call: &Call<'py>,
    out: &Bound<'py, ArrayBase>,
    expr: Expr<'_>,
    is_mask: bool,
) -> PyResult<()> {
    let (py, state, shape) = (out.py(), out.get().state()?, expr.shape().raise()?);
    let (from, to) = (expr.dtype(), state.item.dtype);
    if from.kind() > to.kind() && !(is_mask || from.is_integer() && to.kind() == Kind::Unsigned) {
        let name = op.name();
        return Err(PyTypeError::new_err(format!(
            "cannot store the {from} result of {name} in an array of {to}"
        )));
    }
    if matches!(state.data, Data::Deferred(_))
        && shape[..] == *state.layout.shape()
        && !expr.is_large(shape.len())
    {
        // A deferred array has no views, so it can simply stand for the new value.
        let data = Data::Deferred(Box::new(expr.cast(to).detach()));
        out.get().replace(State { data, ..state.clone_ref(py) });
    } else {
        call.write(out, |executor, array| executor.assign(array, expr))?;
    }
    let is_mask = is_mask && to == DType::Int8;
    if state.is_mask != is_mask {
        out.get().update(py, |state| state.is_mask = is_mask)?;
    }
    Ok(())
}

/// Like [`apply`], with an error for operands that are not arrays or numbers.
pub(crate) fn require<'py>(
    op: Op,
    objects: &[&Bound<'py, PyAny>],
    out: Option<&Bound<'py, ArrayBase>>,
    queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Bound<'py, PyAny>> {
    apply(op, objects, out, queue)?.ok_or_else(|| {
        let types: Vec<String> =
            objects.iter().map(|object| object.get_type().to_string()).collect();
        let (name, types) = (op.name(), types.join(", "));
        PyTypeError::new_err(format!(
            "{name} takes a device array, and arrays or numbers with it, not {types}"
        ))
    })
}

/// Applies the operation called `name`.
#[pyfunction]
#[pyo3(signature = (name, /, *operands, out=None, queue=None))]
pub(crate) fn elementwise<'py>(
    name: &str,
    operands: &Bound<'py, PyTuple>,
    out: Option<&Bound<'py, ArrayBase>>,
    queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Bound<'py, PyAny>> {
    let operands: SmallVec<[_; 3]> = operands.iter().collect();
    require(Op::named(name).raise()?, &operands.iter().collect::<SmallVec<[_; 3]>>(), out, queue)
}
