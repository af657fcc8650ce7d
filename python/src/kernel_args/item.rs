//! Whether NumPy data of one type means the same to a kernel that declares another.

use clkeep::array::{DType, Kind};
use clkeep::{NumberKind, NumberType};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use smallvec::{SmallVec, smallvec};

/// An offset, and the type of the number that lies there.
type Scalar = (usize, NumberType);

/// A NumPy type or an OpenCL C type, as the scalars that it is made of. Their signs are ignored.
#[derive(Clone, Copy)]
pub(crate) struct Shape<'a> {
    pub size: usize,
    /// Empty for bytes that nothing is known about.
    pub scalars: &'a [Scalar],
    pub is_complex: bool,
}

/// The type of a NumPy or device array's items.
pub(crate) struct Item {
    size: usize,
    scalars: SmallVec<[Scalar; 2]>,
    is_complex: bool,
    /// Whether any scalar has the other byte order than the device.
    is_swapped: bool,
}

impl Item {
    /// A type that the array engine computes on.
    #[inline]
    pub fn of_number(dtype: DType) -> Self {
        let kind = if dtype.is_inexact() { NumberKind::Float } else { NumberKind::Signed };
        let part = NumberType { kind, width: dtype.real().size(), lanes: 1 };
        let is_complex = dtype.kind() == Kind::Complex;
        let scalars = SmallVec::from_buf_and_len(
            [(0, part), (part.width, part)],
            1 + usize::from(is_complex),
        );
        Self { size: dtype.size(), scalars, is_complex, is_swapped: false }
    }

    pub fn of(dtype: &Bound<'_, PyArrayDescr>) -> PyResult<Self> {
        let (size, is_complex) = (dtype.itemsize(), dtype.kind() == b'c');
        let mut item = Self { size, scalars: smallvec![], is_complex, is_swapped: false };
        item.add(dtype, 0)?;
        item.scalars.sort_by_key(|(offset, _)| *offset);
        Ok(item)
    }

    /// Adds the scalars of a part that lies at `offset`.
    fn add(&mut self, part: &Bound<'_, PyArrayDescr>, offset: usize) -> PyResult<()> {
        let size = part.itemsize();
        let (kind, width) = match part.kind() {
            b'f' => (NumberKind::Float, size),
            b'c' => (NumberKind::Float, size / 2),
            b'S' => (NumberKind::Signed, 1),
            b'U' => (NumberKind::Signed, 4),
            b'V' if part.has_subarray() => {
                let element = part.base();
                let mut starts = (offset..offset + size).step_by(element.itemsize().max(1));
                return starts.try_for_each(|start| self.add(&element, start));
            }
            b'V' => {
                return part.names().unwrap_or_default().iter().try_for_each(|name| {
                    let (field, start) = part.get_field(name)?;
                    self.add(&field, offset + start)
                });
            }
            _ => (NumberKind::Signed, size),
        };
        self.is_swapped |= part.is_native_byteorder() == Some(false);
        let starts = (offset..offset + size).step_by(width.max(1));
        self.scalars.extend(starts.map(|start| (start, NumberType { kind, width, lanes: 1 })));
        Ok(())
    }

    #[inline]
    pub fn shape(&self) -> Shape<'_> {
        Shape { size: self.size, scalars: &self.scalars, is_complex: self.is_complex }
    }

    pub fn is_swapped(&self) -> bool {
        self.is_swapped
    }

    /// Whether an array of these items may be seen as an array of `wanted`.
    ///
    /// Plain numbers may be grouped into vectors and into structs of such numbers, and the reverse.
    /// Complex numbers may be taken for pairs, but never for real numbers, nor those for them.
    #[inline]
    pub fn fits(&self, wanted: Shape<'_>) -> bool {
        let given = self.shape();
        if self.is_swapped {
            return false;
        } else if given.scalars.is_empty() {
            return true;
        }
        match (given.as_scalar(), wanted.as_scalar()) {
            (Some(given), Some(wanted)) => are_alike(given, wanted),
            (None, Some(number)) => !given.is_complex && given.is_all(number),
            (Some(_), None) if wanted.is_complex => false,
            // A struct of mixed members has no plain array type, so an array of bytes may stand for
            // it.
            (Some(number), None) if number.width == 1 && wanted.lane().is_none() => true,
            (Some(number), None) => wanted.holds_only(number, given.size),
            (None, None) if given.is_complex => wanted.holds_only(given.scalars[0].1, given.size),
            (None, None) => given.size == wanted.size && given.agrees_with(wanted),
        }
    }
}

#[inline]
fn are_alike(a: NumberType, b: NumberType) -> bool {
    a.width == b.width && (a.kind == NumberKind::Float) == (b.kind == NumberKind::Float)
}

impl Shape<'_> {
    /// The one number that it is, if so.
    #[inline]
    pub fn as_scalar(self) -> Option<NumberType> {
        match self.scalars {
            [(_, number)] if number.width == self.size => Some(*number),
            _ => None,
        }
    }

    /// The type of all its scalars, if they have one.
    pub fn lane(self) -> Option<NumberType> {
        self.scalars.first().map(|(_, first)| *first).filter(|first| self.is_all(*first))
    }

    /// Whether it is three numbers in the room of four, as `float3` is.
    #[inline]
    pub fn is_padded_triple(self) -> bool {
        self.scalars.len() == 3 && self.lane().is_some_and(|lane| self.size == 4 * lane.width)
    }

    fn is_all(self, number: NumberType) -> bool {
        self.scalars.iter().all(|(_, scalar)| are_alike(*scalar, number))
    }

    /// Whether it can be made of pieces of `size` bytes, each of such numbers.
    fn holds_only(self, number: NumberType, size: usize) -> bool {
        self.size.is_multiple_of(size) && self.is_all(number)
    }

    /// Whether scalars that overlap are the same. One side may name padding that the other does not.
    fn agrees_with(self, other: Self) -> bool {
        let (mut own, mut others) = (self.scalars, other.scalars);
        while let ([(a_start, a), own_rest @ ..], [(b_start, b), other_rest @ ..]) = (own, others) {
            if a_start + a.width <= *b_start {
                own = own_rest;
            } else if b_start + b.width <= *a_start {
                others = other_rest;
            } else if a_start == b_start && are_alike(*a, *b) {
                (own, others) = (own_rest, other_rest);
            } else {
                return false;
            }
        }
        true
    }
}

/// In NumPy's words, such as `float32`, `4 float32` or `8 bytes (int at 0, ...)`.
impl std::fmt::Display for Shape<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const MOST_LISTED: usize = 8;
        let name = |number: NumberType| match number.kind {
            NumberKind::Float => format!("float{}", 8 * number.width),
            NumberKind::Signed => format!("int{}", 8 * number.width),
            NumberKind::Unsigned => format!("uint{}", 8 * number.width),
        };
        match (self.as_scalar(), self.lane()) {
            _ if self.is_complex => write!(f, "complex{}", 8 * self.size),
            _ if self.scalars.is_empty() => write!(f, "{} bytes", self.size),
            (Some(number), _) => f.write_str(&name(number)),
            (_, Some(lane)) => write!(f, "{} x {}", self.size / lane.width, name(lane)),
            _ => {
                let listed = self.scalars.iter().take(MOST_LISTED);
                let listed: Vec<_> =
                    listed.map(|(at, it)| format!("{} at {at}", name(*it))).collect();
                let more = if self.scalars.len() > MOST_LISTED { ", ..." } else { "" };
                write!(f, "{} bytes ({}{more})", self.size, listed.join(", "))
            }
        }
    }
}
