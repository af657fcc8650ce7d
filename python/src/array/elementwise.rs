//! Elementwise operations on Python's arrays and numbers.

use clkeep::array::{DType, Deferred, Expr, Input, Kind, LazyArray, LazyExpr, Op, Scalar};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::number_of;
use super::transfer;
use crate::error::Raise;
use crate::queue::PyQueue;
use crate::wrapper::{ours, refuse_pyopencls};

enum Value {
    Array(LazyArray),
    /// With its type if it is NumPy's.
    Number(Scalar, Option<DType>),
}

type Operands = SmallVec<[Operand; 3]>;

/// An input of an expression.
pub(crate) struct Operand {
    value: Value,
    /// The owner of a host array's copy on the device.
    _upload: Option<Py<ArrayBase>>,
}

impl Operand {
    /// `array`, which is not computed if it is pending.
    #[inline]
    pub fn of(array: &Bound<'_, ArrayBase>) -> PyResult<Operand> {
        Ok(Operand { value: Value::Array(ArrayBase::lazy(array)?), _upload: None })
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
            return Ok(Some(Operand { value: Value::Number(value, dtype), _upload: None }));
        }
        match object.cast::<PyUntypedArray>() {
            Ok(host) if b"buifc".contains(&host.dtype().kind()) => {
                let copy =
                    transfer::array_from_host(like, host, None, queue)?.cast_into::<ArrayBase>()?;
                let operand = Operand::of(&copy)?;
                Ok(Some(Operand { _upload: Some(copy.unbind()), ..operand }))
            }
            _ => refuse_pyopencls(object).map(|()| None),
        }
    }

    /// The operand as it is, unless it has a type to be cast to.
    fn input(&self) -> Option<Input<'_, Deferred>> {
        match &self.value {
            Value::Array(array) => Some(Input::Array(array)),
            Value::Number(value, None) => Some(Input::Number(*value)),
            _ => None,
        }
    }

    pub fn is_bool(&self) -> bool {
        match &self.value {
            Value::Array(array) => array.dtype() == DType::Bool,
            Value::Number(value, _) => matches!(value, Scalar::Bool(_)),
        }
    }

    pub fn expr(&self) -> LazyExpr<'_> {
        match &self.value {
            Value::Array(array) => array.expr(),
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
    match (out, &call) {
        // It may be an operand too, and must then have the same storage as that.
        (Some(out), Ok(call)) if call.may_defer() => drop(ArrayBase::deferrable_state(out)?),
        (None, Ok(call)) if !call.may_defer() => {
            if let Some(result) = of_two_arrays_at_once(op, call, objects)? {
                return Ok(Some(result));
            }
        }
        _ => {}
    }
    let mut operands = Operands::new();
    for object in objects {
        let Some(operand) = Operand::convert(object, like, queue)? else { return Ok(None) };
        operands.push(operand);
    }
    let call = call?;
    // Next to an array of its own type a float needs none, which makes repeating it cheaper.
    if let [a, b] = &mut operands[..]
        && let (Value::Array(array), Value::Number(_, dtype))
        | (Value::Number(_, dtype), Value::Array(array)) = (&mut a.value, &mut b.value)
        && (op != Op::Pow && array.dtype().kind() == Kind::Float)
    {
        dtype.take_if(|dtype| *dtype == array.dtype());
    }
    if let (Op::Pow, [base, exponent]) = (op, &mut operands[..])
        && let Some(copy) =
            call.execute(|on| on.lazy().check_exponents(base.expr(), exponent.expr()))?
    {
        exponent.value = Value::Array(copy);
    }
    match out {
        Some(out) => store(op, &call, out, &mut operands).map(|()| Some(out.clone().into_any())),
        None => compute(op, &call, &operands).map(Some),
    }
}

/// The commonest call of `clkeep.array`, without the cost of lazy arrays. It leaves out the
/// operations and the types that have rules of their own.
#[inline]
fn of_two_arrays_at_once<'py>(
    op: Op,
    call: &Call<'py>,
    objects: &[&Bound<'py, PyAny>],
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let [a, b] = objects else { return Ok(None) };
    let (Ok(a), Ok(b)) = (a.cast::<ArrayBase>(), b.cast::<ArrayBase>()) else { return Ok(None) };
    let (a, b) = (ArrayBase::array(a)?, ArrayBase::array(b)?);
    if op == Op::Pow || a.dtype() == DType::Bool || b.dtype() == DType::Bool {
        return Ok(None);
    }
    call.run(|on| on.apply(op, &[Input::Array(&a), Input::Array(&b)])).map(Some)
}

/// Whether the bools among `operands` count as int8.
#[inline]
fn counts_bools(op: Op, call: &Call<'_>, operands: &[Operand]) -> PyResult<bool> {
    // The condition of `where` is no number.
    let values = || operands.iter().skip((op == Op::Where).into());
    Ok(values().any(Operand::is_bool)
        && call.conventions().counts_bools(op, values().all(Operand::is_bool))?)
}

/// The result of `op` as a new array.
#[inline]
fn compute<'py>(op: Op, call: &Call<'py>, operands: &[Operand]) -> PyResult<Bound<'py, PyAny>> {
    let counts_bools = counts_bools(op, call, operands)?;
    let mut inputs = SmallVec::<[Input<_>; 3]>::new();
    inputs.extend(operands.iter().map_while(Operand::input));
    call.run_lazily(|on| match inputs.len() == operands.len() && !counts_bools {
        true => on.apply(op, &inputs),
        false => on.eval(build(op, operands, counts_bools)),
    })
}

/// The expression for `op`, with arrays of bools as int8 if `counts_bools`.
fn build(op: Op, operands: &[Operand], counts_bools: bool) -> LazyExpr<'_> {
    let mut exprs: SmallVec<[LazyExpr; 3]> = SmallVec::new();
    for operand in operands {
        let counts =
            counts_bools && operand.is_bool() && !matches!(operand.value, Value::Number(..));
        exprs.push(if counts { operand.expr().cast(DType::Int8) } else { operand.expr() });
    }
    Expr::apply(op, &exprs)
}

/// Puts the result of `op` in `out`, whose type must be able to hold its kind of number.
fn store<'py>(
    op: Op,
    call: &Call<'py>,
    out: &Bound<'py, ArrayBase>,
    operands: &mut [Operand],
) -> PyResult<()> {
    let counts_bools = counts_bools(op, call, operands)?;
    if counts_bools {
        ArrayBase::count_in_int8(out)?;
    }
    // These give the same low bits whether the number wraps before or the result after.
    if let (Op::Add | Op::Subtract | Op::Multiply, [_, operand]) = (op, &mut *operands)
        && let Value::Number(number, None) = &mut operand.value
    {
        *number = call.conventions().fitted(*number, out.get().state()?.item.dtype);
    }
    let expr = build(op, operands, counts_bools);
    expr.shape().raise()?;
    let (from, to) = (expr.dtype(), out.get().state()?.item.dtype);
    if !call.conventions().may_store(op, from, to) {
        let name = op.name();
        return Err(PyTypeError::new_err(format!(
            "cannot store the {from} result of {name} in an array of {to}: assign the result to a \
             new array to keep its values, or convert it with astype to make it fit"
        )));
    }
    call.write_lazily(out, |on, place| on.assign(place, expr.clone()))
}

/// Like [`apply`], with an error for operands that are not arrays or numbers.
pub(crate) fn require<'py>(
    op: Op,
    objects: &[&Bound<'py, PyAny>],
    out: Option<&Bound<'py, ArrayBase>>,
    queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Bound<'py, PyAny>> {
    apply(op, objects, out, queue)?.ok_or_else(|| {
        if let Err(error) = objects.iter().try_for_each(|object| refuse_pyopencls(object)) {
            return error;
        }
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
    #[pyo3(from_py_with = ours)] out: Option<&Bound<'py, ArrayBase>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Bound<'py, PyAny>> {
    let operands: SmallVec<[_; 3]> = operands.iter().collect();
    require(Op::named(name).raise()?, &operands.iter().collect::<SmallVec<[_; 3]>>(), out, queue)
}

/// `x` held between the bounds that are not `None`.
#[pyfunction]
#[pyo3(signature = (x, low, high, out=None))]
pub(crate) fn clip<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    low: Option<&Bound<'py, PyAny>>,
    high: Option<&Bound<'py, PyAny>>,
    #[pyo3(from_py_with = ours)] out: Option<&Bound<'py, ArrayBase>>,
) -> PyResult<Bound<'py, PyAny>> {
    let bare_number = |bound: &&Bound<'py, PyAny>| match number_of(bound) {
        Ok(Some((number, None))) => Some(number),
        _ => None,
    };
    let (op, bounds) = Op::for_clipping(x.get().state()?.item.dtype, [low, high], bare_number);
    let operands: SmallVec<[_; 3]> = std::iter::once(x.as_any()).chain(bounds).collect();
    require(op, &operands, out, None)
}
