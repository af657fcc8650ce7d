//! The ways to merge elements, and their OpenCL C.

use super::product::{write_complex_merge, write_scaled_merge};
use crate::array::codegen::source::Source;
use crate::array::{DType, Error, Kind, Op, Result};

/// How many elements are merged into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum. Integers wrap.
    Sum,
    /// The product. Integers wrap.
    Prod,
    /// The least element, or NaN if there is one.
    Min,
    /// The greatest element, or NaN if there is one.
    Max,
    /// Whether any element is non-zero.
    Any,
    /// Whether every element is non-zero.
    All,
    /// The position, in C order over the reduced axes, of the first least element or NaN.
    ArgMin,
    /// The position, in C order over the reduced axes, of the first greatest element or NaN.
    ArgMax,
    /// The sum of the squared distances to the mean, of real floating-point numbers.
    SquaredDeviations,
    /// The least element that is not NaN, or NaN if there is none.
    NanMin,
    /// The greatest element that is not NaN, or NaN if there is none.
    NanMax,
    /// A step of `Prod`. Its complex numbers are pairs of a factor and a count of powers of two.
    #[doc(hidden)]
    ScaledProd,
}

impl Reduction {
    const NAMES: [(Reduction, &'static str); 11] = [
        (Reduction::Sum, "sum"),
        (Reduction::Prod, "prod"),
        (Reduction::Min, "min"),
        (Reduction::Max, "max"),
        (Reduction::Any, "any"),
        (Reduction::All, "all"),
        (Reduction::ArgMin, "argmin"),
        (Reduction::ArgMax, "argmax"),
        (Reduction::SquaredDeviations, "squared_deviations"),
        (Reduction::NanMin, "nanmin"),
        (Reduction::NanMax, "nanmax"),
    ];

    /// The reduction that NumPy calls `name`.
    pub fn named(name: &str) -> Result<Reduction> {
        let found = Self::NAMES.iter().find(|(_, known)| *known == name);
        found.map(|entry| entry.0).ok_or_else(|| Error::Value(format!("{name} is not a reduction")))
    }

    /// NumPy's name for it.
    pub fn name(self) -> &'static str {
        Self::NAMES.get(self as usize).map_or("prod", |entry| entry.1)
    }

    pub(crate) fn finds_position(self) -> bool {
        matches!(self, Reduction::ArgMin | Reduction::ArgMax)
    }

    /// Whether it has no value for no elements.
    pub(super) fn needs_elements(self) -> bool {
        self.picks_element() || self == Reduction::SquaredDeviations
    }

    pub(super) fn picks_element(self) -> bool {
        matches!(self, Reduction::Min | Reduction::NanMin | Reduction::ArgMin)
            || self.picks_greatest()
    }

    pub(super) fn picks_greatest(self) -> bool {
        matches!(self, Reduction::Max | Reduction::NanMax | Reduction::ArgMax)
    }

    /// The type in which elements of `input` are merged.
    pub(crate) fn working_type(self, input: DType, asked: Option<DType>) -> Result<DType> {
        let dtype = match (self, asked, input.kind()) {
            (Reduction::Any | Reduction::All, ..) => DType::Bool,
            (_, Some(dtype), _) => dtype,
            (Reduction::Sum | Reduction::Prod, _, Kind::Bool | Kind::Signed) => DType::Int64,
            (Reduction::Sum | Reduction::Prod, _, Kind::Unsigned) => DType::UInt64,
            _ => input,
        };
        if input.kind() == Kind::Opaque || dtype.kind() == Kind::Opaque {
            return Err(Error::Type(format!("{} is not defined for {input}", self.name())));
        }
        if (dtype.kind() == Kind::Complex && self.picks_element())
            || (self == Reduction::SquaredDeviations && dtype.kind() != Kind::Float)
            || (self == Reduction::ScaledProd && dtype.kind() != Kind::Complex)
        {
            return Err(Error::Type(format!("{} is not defined for {dtype}", self.name())));
        }
        Ok(dtype)
    }

    /// The wider type that totals of `dtype` have until they are rounded at the end, if any.
    pub(crate) fn wider_type(self, dtype: DType) -> Option<DType> {
        let rounds =
            matches!(self, Reduction::Sum | Reduction::Prod | Reduction::SquaredDeviations);
        Some(dtype.computed()).filter(|&wider| rounds && wider != dtype)
    }

    /// The element that changes nothing, in OpenCL C.
    pub(crate) fn identity(self, dtype: DType) -> String {
        let least = self.picks_greatest();
        match (self, dtype.integer_range()) {
            (Reduction::Prod | Reduction::ScaledProd, _) if dtype.kind() == Kind::Complex => {
                "1, 0".into()
            }
            (Reduction::Sum | Reduction::Any, _) => "0".into(),
            (Reduction::Prod | Reduction::All, _) => "1".into(),
            (_, Some((low, high))) => format!("{}UL", if least { low } else { high } as u64),
            _ if dtype == DType::Bool => u8::from(!least).to_string(),
            (Reduction::NanMin | Reduction::NanMax, _) => "NAN".into(),
            _ => if least { "-INFINITY" } else { "INFINITY" }.into(),
        }
    }

    /// The operation that merges two elements, if one does.
    pub(crate) fn merging_op(self) -> Result<Op> {
        Ok(match self {
            Reduction::Sum => Op::Add,
            Reduction::Prod => Op::Multiply,
            Reduction::Min => Op::Minimum,
            Reduction::Max => Op::Maximum,
            Reduction::NanMin => Op::Fmin,
            Reduction::NanMax => Op::Fmax,
            Reduction::Any => Op::LogicalOr,
            Reduction::All => Op::LogicalAnd,
            Reduction::ArgMin
            | Reduction::ArgMax
            | Reduction::SquaredDeviations
            | Reduction::ScaledProd => {
                return Err(Error::Value(format!("{} takes no initial value", self.name())));
            }
        })
    }

    /// Declares the element `value`, and how `reduce.cl` merges two.
    pub(crate) fn declare(self, source: &mut Source, dtype: DType) -> Result<()> {
        source.element("value", dtype);
        if self == Reduction::SquaredDeviations {
            source.push("#define DEVIATIONS");
            return Ok(());
        }
        source.push(&format!("#define IDENTITY ((value_t)({}))", self.identity(dtype)));
        if self == Reduction::ScaledProd {
            write_scaled_merge(source, dtype.real());
            return Ok(());
        } else if self.finds_position() {
            let sign = if self == Reduction::ArgMin { ">=" } else { "<=" };
            source.push("#define FIND_POSITION");
            // NaN precedes every number.
            source.push(&format!("#define precedes(a, b) (!(a {sign} b) & (b == b))"));
            return Ok(());
        }
        if self == Reduction::Prod && dtype.kind() == Kind::Complex {
            write_complex_merge(source, dtype.real());
        } else {
            let function = source.op(self.merging_op()?, dtype)?;
            source.push(&format!("#define combine {function}"));
        }
        Ok(())
    }
}
