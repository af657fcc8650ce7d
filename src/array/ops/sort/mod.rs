//! Stable sorting along an axis.
//!
//! A GPU sorts short rows and small arrays in [tiles], and others by [radix]. A CPU uses radix for
//! long rows of one or two bytes, and otherwise [merges] in its vectors, unless a [survey] finds a
//! short cut. As in NumPy, NaN is greater than every number and the two zeros are equal.
//!
//! A median of long rows needs no sort: see [select]. Nor does a CPU's [partial] order.

mod by_keys;
mod merges;
mod partial;
mod passes;
mod radix;
mod repeats;
mod select;
mod survey;
mod tiles;

use super::destination::Destination;
use super::index::note_positions;
use crate::array::{Array, DType, Error, Executor, Expr, Kind, Op, Result, resolve_axis};
use crate::census::PinnedCaller;
use passes::Sorted;
pub(super) use passes::{SortJob, Wanted, infinity_bits};
pub(super) use repeats::Repeats;

/// Which way to sort. Equal elements keep their order either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// The least first, and NaN last.
    #[default]
    Ascending,
    /// NaN first, and then the greatest.
    Descending,
}

impl Executor<'_> {
    /// A copy of `input`, sorted along `axis`. Complex numbers are ordered by their real parts,
    /// and then by their imaginary parts.
    #[track_caller]
    pub fn sort(&self, input: &Array, axis: isize, direction: Direction) -> Result<Array> {
        self.contiguous(&self.sort_along(Destination::New, input, axis, direction, false)?)
    }

    /// Like [`sort`](Self::sort), into a view of the same shape, converting to its type.
    #[track_caller]
    pub fn sort_into(
        &self,
        out: &Array,
        input: &Array,
        axis: isize,
        direction: Direction,
    ) -> Result<()> {
        crate::profile::note_line();
        self.deliver(&self.sort_along(Destination::View(out), input, axis, direction, false)?, out)
    }

    /// The `Int64` positions along `axis` that put `input` in order.
    #[track_caller]
    pub fn argsort(&self, input: &Array, axis: isize, direction: Direction) -> Result<Array> {
        let order =
            self.contiguous(&self.sort_along(Destination::New, input, axis, direction, true)?)?;
        let length = input.shape()[resolve_axis(axis, input.rank())?];
        note_positions(&order, length, length == order.len());
        Ok(order)
    }

    /// Like [`argsort`](Self::argsort), into a view of the same shape, converting to its type.
    #[track_caller]
    pub fn argsort_into(
        &self,
        out: &Array,
        input: &Array,
        axis: isize,
        direction: Direction,
    ) -> Result<()> {
        crate::profile::note_line();
        self.deliver(&self.sort_along(Destination::View(out), input, axis, direction, true)?, out)
    }

    /// The sorted values or their positions, in any order in memory.
    #[track_caller]
    fn sort_along(
        &self,
        to: Destination,
        input: &Array,
        axis: isize,
        direction: Direction,
        with_positions: bool,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let axis = resolve_axis(axis, input.rank())?;
        to.check(input.shape())?;
        let last = input.rank() - 1;
        let dtype = if with_positions { DType::Int64 } else { input.dtype() };
        let out = to.direct_for_several_reads(dtype, input).filter(|_| axis == last);
        let wanted = if with_positions { Wanted::Positions } else { Wanted::Values };
        let home_axis = Some(axis).filter(|_| axis != last);
        let job = SortJob { out, home_axis, ..SortJob::new(direction, wanted) };
        let sorted = self.sort_rows(&input.move_axis(axis, last)?, job)?;
        let result = if with_positions { sorted.positions } else { sorted.values };
        result.expect("it was asked for").move_axis(last, axis)
    }

    /// The sorted rows of `input`, and the positions that they came from.
    #[track_caller]
    pub(crate) fn sort_with_positions(
        &self,
        input: &Array,
        direction: Direction,
    ) -> Result<(Array, Array)> {
        Ok(self.sort_rows(input, SortJob::with_positions(direction))?.with_positions())
    }

    /// All elements of `input` as an ascending vector, for a caller that is about to wait for the
    /// device. This may wait too, to skip the digits that all elements share.
    #[track_caller]
    pub(super) fn sort_before_waiting(&self, input: &Array, wanted: Wanted) -> Result<Sorted> {
        let _caller = PinnedCaller::new();
        let job = SortJob { may_wait: true, ..SortJob::new(Direction::Ascending, wanted) };
        self.sort_rows(&self.reshape(input, &[input.len()])?, job)
    }

    #[track_caller]
    fn sort_rows(&self, input: &Array, job: SortJob) -> Result<Sorted> {
        match input.dtype().kind() {
            Kind::Opaque => Err(Error::Type(format!("cannot sort {}", input.dtype()))),
            Kind::Complex => {
                self.on_one_state(input, |input| self.sort_complex(input, job.direction))
            }
            _ => self.on_one_state(input, |input| self.sort_reals(input, job)),
        }
    }

    /// Sorts by each part of the order in turn, the least significant first.
    #[track_caller]
    fn sort_complex(&self, input: &Array, direction: Direction) -> Result<Sorted> {
        let by = |values: &Array, op| {
            self.argsort(&self.eval(Expr::from(values).unary(op))?, -1, direction)
        };
        let mut positions = by(input, Op::Imag)?;
        let mut values = self.take_along_unchecked(input, &positions)?;
        for op in [Op::Real, Op::Isnan] {
            let order = by(&values, op)?;
            values = self.take_along_unchecked(&values, &order)?;
            positions = self.take_along_unchecked(&positions, &order)?;
        }
        Ok(Sorted { values: Some(values), positions: Some(positions) })
    }
}
