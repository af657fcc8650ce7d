//! Elementwise operations: what each accepts and returns, and its OpenCL C.
//!
//! A body sees its operands as `a`, `b` and `c`, and is an expression or statements that return.
//! It may use these placeholders:
//!
//! | Placeholder | Meaning |
//! |---|---|
//! | `$T`, `$R`, `$U` | The operands' type, that of its parts, and an unsigned type that wraps |
//! | `$BITS`, `$MAX`, `$MIN`, `$EPSILON`, `$M_PI`, ... | Constants of that type |
//! | `$name`, `$real_name` | Another operation on `$T`, or on `$R` |

mod complex;
mod headers;
mod rows;

use std::ops::Range;

pub use rows::Op;

use crate::array::{DType, Error, Kind, Result};

/// How the types of an operation's operands and result follow from the type it works in.
#[derive(Clone, Copy, PartialEq)]
enum Signature {
    /// All are the working type.
    Uniform,
    /// The result is a bool.
    Predicate,
    /// The result is the type of the working type's parts.
    RealResult,
    /// The result is an int32.
    IntResult,
    /// Operands count for their truth alone.
    Logical,
    /// The first operand is a bool.
    Choice,
    /// The second operand is an int32.
    IntSecond,
}

/// One row of the table. A kind with an empty body converts to the next that has one.
struct Row {
    arity: usize,
    signature: Signature,
    refuses_bool: bool,
    is_library_call: bool,
    /// Indexed by [`Kind`].
    bodies: [&'static str; 6],
}

impl Row {
    const fn new(arity: usize, signature: Signature) -> Row {
        Row { arity, signature, refuses_bool: false, is_library_call: false, bodies: [""; 6] }
    }

    /// Sets the body for the kinds from `first` to `last`.
    const fn kinds(mut self, first: Kind, last: Kind, body: &'static str) -> Row {
        let mut kind = first as usize;
        while kind <= last as usize {
            self.bodies[kind] = body;
            kind += 1;
        }
        self
    }

    const fn bool(self, body: &'static str) -> Row {
        self.kinds(Kind::Bool, Kind::Bool, body)
    }

    const fn no_bool(mut self) -> Row {
        self.refuses_bool = true;
        self
    }

    const fn unsigned(self, body: &'static str) -> Row {
        self.kinds(Kind::Unsigned, Kind::Unsigned, body)
    }

    const fn signed(self, body: &'static str) -> Row {
        self.kinds(Kind::Signed, Kind::Signed, body)
    }

    const fn integer(self, body: &'static str) -> Row {
        self.kinds(Kind::Unsigned, Kind::Signed, body)
    }

    /// Bools and integers.
    const fn exact(self, body: &'static str) -> Row {
        self.kinds(Kind::Bool, Kind::Signed, body)
    }

    /// Every kind up to real floating point.
    const fn real(self, body: &'static str) -> Row {
        self.kinds(Kind::Bool, Kind::Float, body)
    }

    const fn float(self, body: &'static str) -> Row {
        self.kinds(Kind::Float, Kind::Float, body)
    }

    /// Real floating point, by a costly library call. The body is right for vectors too, unless
    /// `codegen/own_functions.rs` has a function for those.
    const fn library(mut self, body: &'static str) -> Row {
        self.is_library_call = true;
        self.float(body)
    }

    /// Real and complex floating point.
    const fn inexact(self, body: &'static str) -> Row {
        self.kinds(Kind::Float, Kind::Complex, body)
    }

    const fn complex(self, body: &'static str) -> Row {
        self.kinds(Kind::Complex, Kind::Complex, body)
    }

    fn covers(&self, kind: Kind) -> bool {
        !self.bodies[kind as usize].is_empty()
    }
}

impl Op {
    /// The operation that [`name`](Self::name) calls `name`.
    pub fn named(name: &str) -> Result<Op> {
        let found = Op::ALL.iter().find(|op| op.name() == name);
        found
            .copied()
            .ok_or_else(|| Error::Value(format!("no elementwise operation is named {name:?}")))
    }

    /// The number of operands.
    pub fn arity(self) -> usize {
        self.row().arity
    }

    /// The operands whose types decide the working type.
    pub(crate) fn promoted_operands(self) -> Range<usize> {
        match self.row().signature {
            Signature::Choice => 1..3,
            Signature::IntSecond => 0..1,
            _ => 0..self.arity(),
        }
    }

    /// The type to work in when the operands meet in `common`.
    pub(crate) fn working_type(self, common: DType) -> Result<DType> {
        let (row, kind) = (self.row(), common.kind());
        let dtype = match kind {
            _ if row.covers(kind) => common,
            Kind::Opaque => return Err(self.refusal(common)),
            Kind::Bool if row.refuses_bool => return Err(self.refusal(common)),
            _ if row.signature == Signature::Logical => DType::Bool,
            Kind::Bool if row.covers(Kind::Signed) => DType::Int8,
            Kind::Bool | Kind::Unsigned | Kind::Signed if self == Op::Divide => DType::Float64,
            _ => common.promote(DType::Float32)?,
        };
        if row.covers(dtype.kind()) { Ok(dtype) } else { Err(self.refusal(common)) }
    }

    pub(crate) fn operand_type(self, operand: usize, working: DType) -> DType {
        match (self.row().signature, operand) {
            (Signature::Choice, 0) => DType::Bool,
            (Signature::IntSecond, 1) => DType::Int32,
            _ => working,
        }
    }

    pub(crate) fn result_type(self, working: DType) -> DType {
        match self.row().signature {
            Signature::Predicate | Signature::Logical => DType::Bool,
            Signature::RealResult => working.real(),
            Signature::IntResult => DType::Int32,
            _ => working,
        }
    }

    pub(crate) fn body(self, working: DType) -> Result<&'static str> {
        let body = self.row().bodies[working.kind() as usize];
        if body.is_empty() { Err(self.refusal(working)) } else { Ok(body) }
    }

    /// Whether it is much faster on a CPU when `a` and `b` are vectors of `working`.
    pub(crate) fn gains_from_vectors(self, working: DType) -> bool {
        self.row().is_library_call && working.kind() == Kind::Float
    }

    /// Whether it takes many instructions, as a division of integers or a logarithm does.
    pub(crate) fn is_costly(self) -> bool {
        use Op::*;
        // The table has the functions of the maths library last.
        self as usize >= Sqrt as usize
            || matches!(self, Divide | FloorDivide | Remainder | Fmod | Pow | Gcd | Lcm)
    }

    /// Whether the result is a bool whatever the operands are.
    pub fn is_predicate(self) -> bool {
        matches!(self.row().signature, Signature::Predicate | Signature::Logical)
    }

    /// Whether this is one of the six comparisons.
    pub(crate) fn is_comparison(self) -> bool {
        use Op::*;
        matches!(self, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
    }

    fn refusal(self, dtype: DType) -> Error {
        Error::Type(format!("{} is not defined for {dtype}", self.name()))
    }
}
