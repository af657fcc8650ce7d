//! One operation on arrays and numbers, which a loop can repeat cheaply.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::Memory;
use crate::array::{Array, Executor, Expr, Op, Result, Scalar, Storage};
use crate::kernel_cache::Key;

/// An operand of [`Executor::apply`].
#[derive(Clone, Debug)]
pub enum Input<'a, M: Storage = Memory> {
    /// An array, which broadcasts.
    Array(&'a Array<M>),
    /// A number, which adapts to the type of the arrays.
    Number(Scalar),
}

impl<M: Storage> Copy for Input<'_, M> {}

impl<'a, M: Storage> Input<'a, M> {
    pub(crate) fn array(self) -> Option<&'a Array<M>> {
        if let Input::Array(array) = self { Some(array) } else { None }
    }

    pub(crate) fn expr(self) -> Expr<'a, M> {
        match self {
            Input::Array(array) => array.expr(),
            Input::Number(number) => number.into(),
        }
    }
}

impl Executor<'_> {
    /// Computes one operation, as [`eval`](Self::eval) would. It takes the host less time when it
    /// is repeated on operands of the same types and layouts, and on the same numbers.
    #[track_caller]
    pub fn apply(&self, op: Op, inputs: &[Input]) -> Result<Array> {
        let (mut key, mut arrays) = (Key::default(), SmallVec::<[&Array; 3]>::new());
        (0u8, op, inputs.len()).hash(&mut key);
        for input in inputs {
            describe(*input, &mut key);
            input.array().into_iter().for_each(|array| arrays.push(array));
        }
        self.replaying(&mut key, &arrays, |on| {
            let operands: SmallVec<[_; 3]> = inputs.iter().map(|input| input.expr()).collect();
            on.eval(Expr::apply(op, &operands))
        })
    }
}

/// Adds what kind of input it is, and a number's value.
#[inline]
fn describe(input: Input, key: &mut Key) {
    let bits = |value: f64| u128::from(value.to_bits());
    let (kind, value) = match input {
        Input::Array(_) => return key.write_u8(0),
        Input::Number(Scalar::Bool(value)) => (1, value.into()),
        Input::Number(Scalar::Int(value)) => (2, value as u128),
        Input::Number(Scalar::HugeInt(value)) => (3, bits(value)),
        Input::Number(Scalar::Float(value)) => (4, bits(value)),
        Input::Number(Scalar::Complex(real, imaginary)) => (5, bits(real) << 64 | bits(imaginary)),
    };
    key.write_u8(kind);
    key.write_u128(value);
}
