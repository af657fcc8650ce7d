//! Elementwise expressions over arrays and numbers.

use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::{SmallVec, smallvec};

use super::formula::{Formula, Node, Step};
use super::layout::{Shape, Strides, broadcast_shapes, checked_len};
use super::{Array, DType, Error, Kind, Op, Order, Result, Scalar, Storage};
use crate::Memory;

/// The most steps in one expression.
const MAX_STEPS: usize = 4096;

/// A scalar operand. Its clones share an id, so a subexpression used twice is computed once.
/// Numbers that are merely equal are not shared: the kernel would then depend on their values.
#[derive(Clone, Copy, Debug)]
struct Number {
    id: u64,
    value: Scalar,
}

/// An error found while building an expression, kept until it is evaluated.
type Fault = Box<(fn(String) -> Error, String)>;

/// An elementwise computation that has not run yet.
///
/// Operators on `&Array` and on expressions build one, and
/// [`Executor::eval`](super::Executor::eval) runs it as a single kernel. Shapes broadcast and types
/// promote as in NumPy. Building never fails: a mistake is reported on evaluation.
#[derive(Clone, Debug)]
#[must_use = "an expression does nothing until it is evaluated"]
pub struct Expr<'a, M: Storage = Memory> {
    formula: Formula,
    arrays: SmallVec<[&'a Array<M>; 3]>,
    scalars: SmallVec<[Number; 1]>,
    /// Whether this is a bare number, which adapts to the type of what it meets.
    is_weak: bool,
    fault: Option<Fault>,
}

impl<'a, M: Storage> From<&'a Array<M>> for Expr<'a, M> {
    fn from(array: &'a Array<M>) -> Self {
        Expr { arrays: smallvec![array], ..Self::leaf(Step::Array(0), array.dtype()) }
    }
}

impl<T: Into<Scalar>, M: Storage> From<T> for Expr<'_, M> {
    fn from(value: T) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let value = value.into();
        let number = Number { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), value };
        Expr {
            scalars: smallvec![number],
            is_weak: true,
            ..Self::leaf(Step::Scalar(0), value.dtype())
        }
    }
}

impl<'a, M: Storage> Expr<'a, M> {
    fn leaf(step: Step, dtype: DType) -> Self {
        let formula = Formula(smallvec![Node { step, dtype }]);
        Expr { formula, arrays: smallvec![], scalars: smallvec![], is_weak: false, fault: None }
    }

    /// `formula` on these arrays and numbers, which have its types.
    pub(crate) fn of_formula(
        formula: &Formula,
        arrays: &'a [Array<M>],
        numbers: impl Iterator<Item = Scalar>,
    ) -> Self {
        let scalars = numbers.zip(0..).map(|(value, at)| Number { id: !at, value }).collect();
        let (formula, arrays) = (formula.clone(), arrays.iter().collect());
        Expr { formula, arrays, scalars, is_weak: false, fault: None }
    }

    fn failed(error: Error) -> Self {
        let kind: fn(String) -> Error = match error {
            Error::Type(_) => Error::Type,
            Error::Overflow(_) => Error::Overflow,
            _ => Error::Value,
        };
        Expr { fault: Some(Box::new((kind, error.to_string()))), ..Expr::from(false) }
    }

    /// `op` applied to `operands`, which are first converted to their common type.
    pub fn apply(op: Op, operands: &[Expr<'a, M>]) -> Self {
        Expr::try_apply(op, operands).unwrap_or_else(Expr::failed)
    }

    /// `op` applied to this expression alone.
    pub fn unary(self, op: Op) -> Self {
        Expr::apply(op, &[self])
    }

    /// `op` applied to this expression and `other`.
    pub fn binary(self, op: Op, other: impl Into<Expr<'a, M>>) -> Self {
        Expr::apply(op, &[self, other.into()])
    }

    /// `yes` where this expression is true, and `no` elsewhere.
    pub fn select(self, yes: impl Into<Expr<'a, M>>, no: impl Into<Expr<'a, M>>) -> Self {
        Expr::apply(Op::Where, &[self, yes.into(), no.into()])
    }

    /// Converts to `dtype`, as NumPy's `astype` does. A bare number must fit it.
    pub fn cast(mut self, dtype: DType) -> Self {
        let from = self.dtype();
        if self.fault.is_some() {
            return self;
        }
        if from != dtype && (from.kind() == Kind::Opaque || dtype.kind() == Kind::Opaque) {
            return Expr::failed(Error::Type(format!("cannot convert {from} to {dtype}")));
        }
        if self.is_weak {
            self.formula.0[0].dtype = dtype;
            self.is_weak = false;
        } else if from != dtype {
            let last = self.formula.0.len() as u16 - 1;
            self.formula.0.push(Node { step: Step::Cast(last), dtype });
        }
        self
    }

    /// The type of the result.
    pub fn dtype(&self) -> DType {
        self.formula.dtype()
    }

    /// The shape of the result, or the first mistake in the expression.
    pub fn shape(&self) -> Result<Shape> {
        self.check()?;
        let mut shape = Shape::from_slice(self.arrays.first().map_or(&[], |array| array.shape()));
        for array in &self.arrays {
            if !shape.iter().eq(array.shape()) {
                shape = broadcast_shapes(&shape, array.shape())?;
                checked_len(&shape)?;
            }
        }
        Ok(shape)
    }

    /// The order that suits the result: Fortran's if the arrays are in it, and otherwise C's.
    pub fn order(&self) -> Order {
        let all_in = |order| self.arrays.iter().all(|array| array.layout().is_dense(order));
        if !all_in(Order::C) && all_in(Order::F) { Order::F } else { Order::C }
    }

    /// The distinct arrays that the expression reads.
    pub fn arrays(&self) -> &[&'a Array<M>] {
        &self.arrays
    }

    /// The array itself, if the expression is nothing more.
    pub fn as_array(&self) -> Option<&'a Array<M>> {
        self.arrays.first().copied().filter(|_| self.formula.0.len() == 1)
    }

    /// The value and type of a number, if the expression is nothing more.
    pub(crate) fn as_constant(&self) -> Option<(Scalar, DType)> {
        self.scalars().next().filter(|_| self.formula.0.len() == 1)
    }

    pub(crate) fn formula(&self) -> &Formula {
        &self.formula
    }

    pub(crate) fn scalars(&self) -> impl Iterator<Item = (Scalar, DType)> {
        self.scalars.iter().map(|number| number.value).zip(self.formula.scalar_types())
    }

    /// The strides of each array when it is stretched to `shape`.
    pub(crate) fn strides(&self, shape: &[usize]) -> Result<SmallVec<[Strides; 4]>> {
        self.arrays.iter().map(|array| array.layout().broadcast_strides(shape)).collect()
    }

    /// The same computation on other arrays of the same types, such as views of the present ones.
    pub(crate) fn with_arrays<'b, N: Storage>(
        &self,
        arrays: impl IntoIterator<Item = &'b Array<N>>,
    ) -> Expr<'b, N> {
        let Expr { formula, scalars, is_weak, fault, .. } = self.clone();
        let arrays: SmallVec<[&Array<N>; 3]> = arrays.into_iter().collect();
        assert!(arrays.iter().map(|array| array.dtype()).eq(formula.array_types()));
        Expr { formula, arrays, scalars, is_weak, fault }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.fault.as_ref().map_or(Ok(()), |fault| Err(fault.0(fault.1.clone())))
    }

    /// The type in which `operands` meet.
    pub fn common_type(operands: &[Expr<'_, M>]) -> Result<DType> {
        let mut typed = operands.iter().filter(|operand| !operand.is_weak).map(Expr::dtype);
        let common = typed.try_fold(None, |common: Option<DType>, dtype| {
            common.map_or(Ok(dtype), |common| common.promote(dtype)).map(Some)
        })?;
        let mut numbers = operands.iter().filter(|operand| operand.is_weak);
        let common = numbers.try_fold(common.unwrap_or(DType::Bool), |common, number| {
            number.scalars[0].value.promote(common)
        })?;
        Ok(within_precision(common, operands))
    }

    fn try_apply(op: Op, operands: &[Expr<'a, M>]) -> Result<Self> {
        if operands.len() != op.arity() {
            let (name, arity, given) = (op.name(), op.arity(), operands.len());
            return Err(Error::Type(format!("{name} takes {arity} operands, not {given}")));
        }
        operands.iter().try_for_each(Expr::check)?;
        if operands.iter().map(|operand| operand.formula.0.len()).sum::<usize>() > MAX_STEPS {
            return Err(Error::Value(format!("an expression has at most {MAX_STEPS} steps")));
        }
        let common = Expr::common_type(&operands[op.promoted_operands()])?;
        let dtype = within_precision(op.working_type(common)?, operands);
        let special = match operands {
            [base, exponent] if op == Op::Pow => base.plain_power(exponent, dtype)?,
            [a, b] if op.is_comparison() => Expr::exact_comparison(op, a, b, dtype),
            _ => None,
        };
        Ok(special.unwrap_or_else(|| Expr::combine(op, dtype, operands)))
    }

    /// A cheaper form of this to the power of a number, if there is one.
    fn plain_power(&self, exponent: &Expr<'a, M>, dtype: DType) -> Result<Option<Self>> {
        // Halves would be rounded at each step.
        let takes_steps = matches!(dtype, DType::Float32 | DType::Float64) && !self.is_weak;
        let base = || self.clone().cast(dtype);
        let op = match exponent.as_number().map(Scalar::parts) {
            Some((power, _)) if power < 0.0 && dtype.is_integer() => {
                return Err(Error::Value("integers cannot be raised to a negative power".into()));
            }
            Some((2.0, 0.0)) => Op::Square,
            Some((-1.0, 0.0)) => Op::Reciprocal,
            Some((3.0, 0.0)) if takes_steps => return Ok(Some(base().unary(Op::Square) * base())),
            Some((4.0, 0.0)) if takes_steps => {
                return Ok(Some(base().unary(Op::Square).unary(Op::Square)));
            }
            Some((0.5, 0.0)) if takes_steps => {
                // Unlike their roots, these powers of minus zero and minus infinity are positive.
                let is_kept = base().binary(Op::NotEqual, f64::NEG_INFINITY);
                return Ok(Some(is_kept.select(base() + 0.0, f64::INFINITY).unary(Op::Sqrt)));
            }
            _ => return Ok(None),
        };
        Ok(Some(Expr::combine(op, dtype, std::slice::from_ref(self))))
    }

    /// A comparison of integers that their common type `dtype` cannot both hold, if they are such.
    fn exact_comparison(op: Op, a: &Expr<'a, M>, b: &Expr<'a, M>, dtype: DType) -> Option<Self> {
        let in_order = |at: usize, this: Expr<'a, M>, other: Expr<'a, M>| {
            if at == 0 { [this, other] } else { [other, this] }
        };
        for (at, (this, other)) in [(a, b), (b, a)].into_iter().enumerate() {
            if let Some(value) = this.as_number().and_then(Scalar::as_int)
                && let Some((low, high)) = dtype.integer_range()
                && !(low..=high).contains(&value)
            {
                let beyond = Expr::from(f64::INFINITY.copysign(value as f64));
                return Some(Expr::combine(
                    op,
                    DType::Float32,
                    &in_order(at, beyond, other.clone()),
                ));
            }
            if this.dtype().kind() == Kind::Signed
                && other.dtype() == DType::UInt64
                && !dtype.is_integer()
            {
                let if_negative = Expr::combine(op, DType::Int8, &in_order(at, 0.into(), 1.into()));
                let unsigned = Expr::combine(op, DType::UInt64, &[a.clone(), b.clone()]);
                return Some(this.clone().binary(Op::Less, 0).select(if_negative, unsigned));
            }
        }
        None
    }

    /// `op` working in `dtype`, with each operand converted as it requires.
    fn combine(op: Op, dtype: DType, operands: &[Expr<'a, M>]) -> Self {
        let mut expr = Expr { formula: Formula::default(), ..Self::leaf(Step::Cast(0), dtype) };
        let mut positions = [0; 3];
        for (at, operand) in operands.iter().enumerate() {
            let wanted = op.operand_type(at, dtype);
            let mut position = expr.absorb(operand);
            if operand.is_weak {
                expr.formula.0[position as usize].dtype = wanted;
            } else if operand.dtype() != wanted {
                position = expr.intern(Node { step: Step::Cast(position), dtype: wanted });
            }
            positions[at] = position;
        }
        expr.formula
            .0
            .push(Node { step: Step::Apply(op, positions), dtype: op.result_type(dtype) });
        expr
    }

    /// The value of a bare number.
    pub fn as_number(&self) -> Option<Scalar> {
        self.is_weak.then(|| self.scalars[0].value)
    }

    /// Adds the steps of `other` that are not here yet, and returns the position of its result.
    fn absorb(&mut self, other: &Expr<'a, M>) -> u16 {
        let mut moved: SmallVec<[u16; 8]> = SmallVec::new();
        for node in other.formula.nodes() {
            let step = match node.step {
                Step::Array(index) => {
                    let array = other.arrays[index as usize];
                    let known = self.arrays.iter().position(|own| own.is_same_view(array));
                    Step::Array(known.unwrap_or_else(|| {
                        self.arrays.push(array);
                        self.arrays.len() - 1
                    }) as u16)
                }
                Step::Scalar(index) => {
                    let number = other.scalars[index as usize];
                    let mut typed = self.scalars.iter().zip(self.formula.scalar_types());
                    let known = typed.position(|(own, dtype)| {
                        own.id == number.id && dtype == node.dtype && !other.is_weak
                    });
                    drop(typed);
                    Step::Scalar(known.unwrap_or_else(|| {
                        self.scalars.push(number);
                        self.scalars.len() - 1
                    }) as u16)
                }
                step => step.renumbered(&moved),
            };
            moved.push(self.intern(Node { step, dtype: node.dtype }));
        }
        moved[moved.len() - 1]
    }

    fn intern(&mut self, node: Node) -> u16 {
        let nodes = &mut self.formula.0;
        nodes.iter().position(|&known| known == node).unwrap_or_else(|| {
            nodes.push(node);
            nodes.len() - 1
        }) as u16
    }
}

/// `dtype`, or its single-precision form if only promotion asked for double precision and the
/// operands' devices lack it.
fn within_precision<M: Storage>(dtype: DType, operands: &[Expr<'_, M>]) -> DType {
    let mut arrays = operands.iter().flat_map(|operand| &operand.arrays);
    let lacks_fp64 = |array: &&Array<M>| !array.dtype().needs_fp64() && array.memory().lacks_fp64();
    if dtype.needs_fp64() && arrays.any(lacks_fp64) { dtype.single() } else { dtype }
}
