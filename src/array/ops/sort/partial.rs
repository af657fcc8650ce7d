//! Partitions. A CPU selects where that is faster, and all others are done as sorts.

use super::Direction;
use super::passes::{Keys, Rows, SortJob, Wanted};
use crate::array::codegen::params::{InOut, Out, parameters};
use crate::array::{Array, DType, Error, Executor, Kind, Order, Result, resolve_axis};
use crate::census::PinnedCaller;

parameters! {
    struct Partition<'a> {
        values: InOut<'a> = "bits_t",
        positions: Option<Out<'a>> = "long",
        rows: usize,
        length: usize,
        flip: usize,
        /// The rows of one work-item.
        chunk_rows: usize,
        /// They ascend. Those that are not needed are `length`.
        place_0: usize,
        place_1: usize,
        place_2: usize,
    }
}

/// With more places, a sort is as fast.
const MOST_PLACES: usize = 3;
/// The elements that have a bit each in one of the kernel's masks. No row may be shorter.
const BLOCK: usize = 64;

impl Executor<'_> {
    /// A copy in which each of `places` along `axis` has the element that a sort would put there,
    /// with no greater one before it and no lesser one after it.
    #[track_caller]
    pub fn partition(&self, array: &Array, places: &[isize], axis: isize) -> Result<Array> {
        self.partition_along(array, places, axis, false)
    }

    /// The `Int64` positions along `axis` that give such a [`partition`](Self::partition).
    #[track_caller]
    pub fn argpartition(&self, array: &Array, places: &[isize], axis: isize) -> Result<Array> {
        self.partition_along(array, places, axis, true)
    }

    #[track_caller]
    fn partition_along(
        &self,
        array: &Array,
        places: &[isize],
        axis: isize,
        with_positions: bool,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let own_axis = resolve_axis(axis, array.rank())?;
        let (length, tuning) = (array.shape()[own_axis], self.tuning());
        let is_outside = |place: &&isize| !(-(length as isize)..length as isize).contains(place);
        if let Some(place) = places.iter().find(is_outside).filter(|_| !array.is_empty()) {
            return Err(Error::Value(format!("an axis of size {length} has no place {place}")));
        }
        let selects = self.is_cpu()
            && array.dtype().kind() <= Kind::Float
            && places.len() <= MOST_PLACES
            && !array.is_empty()
            && length >= tuning.partition_least_row.max(BLOCK)
            && self.limits().compute_units <= array.len() / length * tuning.partition_units_per_row;
        if !selects {
            let sort = if with_positions { Self::argsort } else { Self::sort };
            return sort(self, array, axis, Direction::Ascending);
        }
        let mut ascending = [length; MOST_PLACES];
        for (to, place) in ascending.iter_mut().zip(places) {
            *to = place.rem_euclid(length as isize) as usize;
        }
        ascending.sort_unstable();
        let last = array.rank() - 1;
        let values = self.eval_in(&array.move_axis(own_axis, last)?, Order::C)?;
        let moved = self.partition_rows(values, ascending, with_positions)?;
        self.contiguous(&moved.move_axis(last, own_axis)?)
    }

    /// Rearranges `values`, which are new and contiguous, and gives them or their positions.
    fn partition_rows(
        &self,
        values: Array,
        [place_0, place_1, place_2]: [usize; MOST_PLACES],
        with_positions: bool,
    ) -> Result<Array> {
        let keys = Keys::of(values.dtype());
        let launcher = self.launcher("partition", &(keys, with_positions), 1, |source, _| {
            keys.declare(source);
            source.define("POSITIONS", with_positions);
            source.define("MOST_PLACES", MOST_PLACES);
            source.define("BLOCK", BLOCK);
            source.parameters::<Partition>();
            source.push(include_str!("partition.cl"));
            Ok(())
        })?;
        let Rows { rows, length, flip, .. } =
            SortJob::new(Direction::Ascending, Wanted::Values).rows(&values);
        let positions = with_positions.then(|| self.output(values.shape(), DType::Int64));
        let (positions, chunk_rows) =
            (positions.transpose()?, self.tuning().sort_least_run.div_ceil(length));
        let parameters = Partition {
            values: InOut(&values),
            positions: positions.as_ref().map(Out),
            rows,
            length,
            flip,
            chunk_rows,
            place_0,
            place_1,
            place_2,
        };
        // SAFETY: both arrays have these rows of a block or more, and the kernel passes over places beyond them.
        unsafe { self.launch_groups(&launcher, rows.div_ceil(chunk_rows), &parameters) }?;
        Ok(positions.unwrap_or(values))
    }
}
