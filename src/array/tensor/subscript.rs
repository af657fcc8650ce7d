//! Shapes and subscripts, in the ways that Rust writes them.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use crate::array::{Error, Index, Result, Shape};

/// A shape: a number, or an array, a tuple or a slice of them.
pub trait Dims {
    /// The extent of each axis.
    fn extents(&self) -> Shape;
}

impl Dims for usize {
    fn extents(&self) -> Shape {
        Shape::from_slice(&[*self])
    }
}

impl<const N: usize> Dims for [usize; N] {
    fn extents(&self) -> Shape {
        Shape::from_slice(self)
    }
}

impl Dims for [usize] {
    fn extents(&self) -> Shape {
        Shape::from_slice(self)
    }
}

impl Dims for Vec<usize> {
    fn extents(&self) -> Shape {
        Shape::from_slice(self)
    }
}

impl<D: Dims + ?Sized> Dims for &D {
    fn extents(&self) -> Shape {
        (**self).extents()
    }
}

/// What to take of one axis: a position, a range, a [`step`], or an [`Index`]. Negative numbers
/// count from the end.
pub trait AxisIndex {
    /// The engine's form of it.
    fn into_index(self) -> Index;
}

impl AxisIndex for Index {
    fn into_index(self) -> Index {
        self
    }
}

impl AxisIndex for RangeFull {
    fn into_index(self) -> Index {
        self.into()
    }
}

/// A number too great for an `isize` is out of bounds for any axis, and stays so.
fn position(at: impl TryInto<isize>) -> isize {
    at.try_into().unwrap_or(isize::MAX)
}

/// The bound that follows `last`. After the last position but none, that is the end.
fn after(last: impl TryInto<isize>) -> Option<isize> {
    Some(position(last)).filter(|&last| last != -1).map(|last| last.saturating_add(1))
}

macro_rules! axis_indices {
    ($($number:ty),*) => {$(
        impl AxisIndex for $number {
            fn into_index(self) -> Index {
                Index::At(position(self))
            }
        }

        axis_indices! { @ranges
            Range<$number>, |it| Some(position(it.start)), Some(position(it.end));
            RangeFrom<$number>, |it| Some(position(it.start)), None;
            RangeTo<$number>, |it| None, Some(position(it.end));
            RangeInclusive<$number>, |it| Some(position(*it.start())), after(*it.end());
            RangeToInclusive<$number>, |it| None, after(it.end);
        }
    )*};
    (@ranges $($range:ty, |$it:ident| $start:expr, $stop:expr;)*) => {$(
        impl AxisIndex for $range {
            fn into_index(self) -> Index {
                let $it = self;
                Index::Slice { start: $start, stop: $stop, step: 1 }
            }
        }
    )*};
}

// A literal with no type of its own is an `i32`.
axis_indices!(usize, isize, i32);

/// Every `step`th position of a range, from its first: `x.slice(step(1.., 2))`.
pub fn step(range: impl AxisIndex, step: usize) -> Index {
    match range.into_index() {
        Index::Slice { start, stop, .. } => Index::Slice { start, stop, step: position(step) },
        other => other,
    }
}

/// An [`AxisIndex`], or a tuple or an array of them. Axes that it leaves out are taken whole.
pub trait Subscript {
    /// The engine's form of it.
    fn into_indices(self) -> Vec<Index>;
}

impl<I: AxisIndex> Subscript for I {
    fn into_indices(self) -> Vec<Index> {
        vec![self.into_index()]
    }
}

impl<I: AxisIndex, const N: usize> Subscript for [I; N] {
    fn into_indices(self) -> Vec<Index> {
        self.map(I::into_index).into()
    }
}

macro_rules! tuples {
    ($($($type:ident $name:ident $extent:ty),*;)*) => {$(
        impl<$($type: AxisIndex),*> Subscript for ($($type,)*) {
            fn into_indices(self) -> Vec<Index> {
                let ($($name,)*) = self;
                vec![$($name.into_index()),*]
            }
        }

        impl Dims for ($($extent,)*) {
            fn extents(&self) -> Shape {
                let ($($name,)*) = *self;
                Shape::from_slice(&[$($name),*])
            }
        }
    )*};
}

tuples! {
    A a usize;
    A a usize, B b usize;
    A a usize, B b usize, C c usize;
    A a usize, B b usize, C c usize, D d usize;
    A a usize, B b usize, C c usize, D d usize, E e usize;
    A a usize, B b usize, C c usize, D d usize, E e usize, F f usize;
}

/// Refuses a range that reaches beyond its axis, as Rust does. The engine would cut it short, as
/// Python does. `subscript` is one that the engine has accepted for `shape`.
pub(super) fn check_ranges(subscript: &[Index], shape: &[usize]) -> Result<()> {
    let takes_axis = |entry: &&Index| matches!(entry, Index::At(_) | Index::Slice { .. });
    let mut axis = 0;
    for entry in subscript {
        if let Index::Slice { start, stop, .. } = *entry {
            let extent = shape[axis] as isize;
            if let Some(bound) =
                [start, stop].into_iter().flatten().find(|at| !(-extent..=extent).contains(at))
            {
                return Err(Error::Index(format!(
                    "a range with the bound {bound} is out of bounds for axis {axis} with \
                     size {extent}"
                )));
            }
        }
        axis += match entry {
            Index::Ellipsis => shape.len() - subscript.iter().filter(takes_axis).count(),
            entry => takes_axis(&entry).into(),
        };
    }
    Ok(())
}
