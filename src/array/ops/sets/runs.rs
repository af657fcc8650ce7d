//! The distinct values of an array, from the runs of equal elements that sorting makes.

use super::{Side, Unique};
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::ops::sort::{Repeats, Wanted};
use crate::array::{Array, DType, Direction, Executor, Op, Reduction, Result, ScanOptions};
use crate::census::PinnedCaller;

parameters! {
    struct FindRuns<'a> {
        /// The runs that start in each chunk. A launch without `values` finds them.
        tallies: InOut<'a> = "ulong",
        sorted: In<'a> = "stored_element_t",
        length: usize,
        chunk_length: usize,
        equal_nan: bool,
        /// The first element of each run.
        values: Option<Out<'a>> = "stored_element_t",
        /// Where each run starts, and then the length.
        bounds: Option<Out<'a>> = "long",
        /// Where each element was before sorting. The next two come with it.
        order: Option<In<'a>> = "long",
        indices: Option<Out<'a>> = "long",
        inverse: Option<Out<'a>> = "long",
    }
}

/// The arrays of those names in `FindRuns`.
struct Runs {
    values: Array,
    bounds: Option<Array>,
    indices_and_inverse: Option<(Array, Array)>,
}

impl Runs {
    /// Leaves out the room beyond `count` runs.
    fn first(self, count: usize) -> Result<Runs> {
        let cut = |array: Array, len| array.narrow(0, 0..len);
        let pair = self
            .indices_and_inverse
            .map(|(indices, inverse)| Result::Ok((cut(indices, count)?, inverse)));
        Ok(Runs {
            values: cut(self.values, count)?,
            bounds: self.bounds.map(|bounds| cut(bounds, count + 1)).transpose()?,
            indices_and_inverse: pair.transpose()?,
        })
    }
}

impl Executor<'_> {
    /// The distinct values of `input`, in ascending order. Every NaN is distinct.
    #[track_caller]
    pub fn unique_values(&self, input: &Array) -> Result<Array> {
        self.unique_values_with(input, false)
    }

    /// Like [`unique_values`](Self::unique_values). With `equal_nan`, all NaNs are one value.
    #[track_caller]
    pub fn unique_values_with(&self, input: &Array, equal_nan: bool) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let few = self.without_most_repeats(input, self.tuning().unique_most_hashed, equal_nan)?;
        let input = few.as_ref().map_or(input, |few| &few.values);
        let sorted = self.sort_before_waiting(input, Wanted::Values)?;
        Ok(self.runs(sorted.values(), equal_nan, false, None)?.values)
    }

    /// The result of [`unique_values_with`](Self::unique_values_with), and how often each value
    /// occurs. It costs much less than [`unique_all`](Self::unique_all).
    #[track_caller]
    pub fn unique_counts(&self, input: &Array, equal_nan: bool) -> Result<(Array, Array)> {
        let _caller = PinnedCaller::new();
        let room = self.tuning().unique_most_hashed;
        if let Some(few) = self.without_most_repeats(input, room, equal_nan)? {
            let (runs, counts) = self.runs_of_repeats(&few, equal_nan)?;
            return Ok((runs.values, counts));
        }
        let sorted = self.sort_before_waiting(input, Wanted::Values)?;
        let runs = self.runs(sorted.values(), equal_nan, true, None)?;
        Ok((runs.values, self.gaps(&runs.bounds.expect("they were asked for"))?))
    }

    /// The distinct values of `input`, with where and how often they occur. Every NaN is distinct.
    #[track_caller]
    pub fn unique_all(&self, input: &Array) -> Result<Unique> {
        self.unique_all_with(input, false)
    }

    /// Like [`unique_all`](Self::unique_all). With `equal_nan`, all NaNs are one value.
    #[track_caller]
    pub fn unique_all_with(&self, input: &Array, equal_nan: bool) -> Result<Unique> {
        let _caller = PinnedCaller::new();
        let room = match input.dtype().size() {
            8 => self.tuning().unique_most_searched_wide,
            4 => self.tuning().unique_most_searched,
            _ => 0,
        };
        let from_repeats = self.on_one_state(input, |input| {
            let few = self.without_most_repeats(input, room, equal_nan)?;
            few.map(|few| self.unique_from_repeats(input, &few, equal_nan)).transpose()
        })?;
        if let Some(unique) = from_repeats {
            return Ok(unique);
        }
        let (sorted, order) = self.sort_before_waiting(input, Wanted::Both)?.with_positions();
        let runs = self.runs(&sorted, equal_nan, true, Some(&order))?;
        let (bounds, (indices, inverse)) =
            runs.bounds.zip(runs.indices_and_inverse).expect("they were asked for");
        let (inverse, counts) = (inverse.reshape(input.shape())?, self.gaps(&bounds)?);
        Ok(Unique { values: runs.values, indices, inverse, counts })
    }

    fn unique_from_repeats(&self, input: &Array, few: &Repeats, equal_nan: bool) -> Result<Unique> {
        let (runs, counts) = self.runs_of_repeats(few, equal_nan)?;
        let (first_entries, _) = runs.indices_and_inverse.expect("they were asked for");
        let indices = self.take_along_unchecked(&few.firsts, &first_entries)?;
        let inverse = self.searchsorted(&runs.values, input, Side::Left)?;
        Ok(Unique { values: runs.values, indices, inverse, counts })
    }

    /// All about the runs of the sorted entries, and how many elements each run stands for.
    fn runs_of_repeats(&self, few: &Repeats, equal_nan: bool) -> Result<(Runs, Array)> {
        let (sorted, order) = self.sort_with_positions(&few.values, Direction::Ascending)?;
        let runs = self.runs(&sorted, equal_nan, true, Some(&order))?;
        let options = ScanOptions { dtype: None, include_initial: true };
        let before =
            self.cumulative_sum(&self.take_along_unchecked(&few.weights, &order)?, 0, options)?;
        let bounds = runs.bounds.as_ref().expect("they were asked for");
        // SAFETY: a bound is at most the number of weights, and there is one more sum than that.
        let counts = self.gaps(&unsafe { self.take_unchecked(&before, 0, bounds)? })?;
        Ok((runs, counts))
    }

    fn gaps(&self, bounds: &Array) -> Result<Array> {
        let len = bounds.len();
        self.eval(&bounds.narrow(0, 1..len)? - &bounds.narrow(0, 0..len - 1)?)
    }

    /// The runs of what a sort of a vector gave. This waits for the device.
    fn runs(
        &self,
        sorted: &Array,
        equal_nan: bool,
        with_bounds: bool,
        order: Option<&Array>,
    ) -> Result<Runs> {
        let (tuning, dtype, length) = (self.tuning(), sorted.dtype(), sorted.len());
        let longs = |len| self.output(&[len], DType::Int64);
        let allocate = |count| -> Result<Runs> {
            let pair = order.map(|_| Result::Ok((longs(count)?, longs(length)?)));
            Ok(Runs {
                values: self.output(&[count], dtype)?,
                bounds: with_bounds.then(|| longs(count + 1)).transpose()?,
                indices_and_inverse: pair.transpose()?,
            })
        };
        if length == 0 {
            return Ok(Runs { bounds: Some(self.zeros(&[1], DType::Int64)?), ..allocate(0)? });
        }
        let launcher = self.launcher("runs", &dtype, tuning.group_width, |source, _| {
            source.element("element", dtype);
            let differs = source.op(Op::NotEqual, dtype)?;
            source.push(&format!("#define DIFFERS {differs}"));
            Reduction::Sum.declare(source, DType::UInt64)?;
            source.push(include_str!("../scan/scan_group.cl"));
            source.parameters::<FindRuns>();
            source.define("ITEMS", tuning.unique_items);
            source.push(include_str!("runs.cl"));
            Ok(())
        })?;
        let share = length.div_ceil(tuning.unique_chunks_per_unit * self.limits().compute_units);
        let chunk_length = share.max(tuning.unique_least_chunk);
        let chunk_length = chunk_length.next_multiple_of(launcher.width * tuning.unique_items);
        let tallies = self.output(&[length.div_ceil(chunk_length)], DType::UInt64)?;
        let launch = |runs: Option<&Runs>| {
            let pair = runs.and_then(|runs| runs.indices_and_inverse.as_ref());
            let parameters = FindRuns {
                tallies: InOut(&tallies),
                sorted: In(sorted),
                length,
                chunk_length,
                equal_nan,
                values: runs.map(|runs| Out(&runs.values)),
                bounds: runs.and_then(|runs| runs.bounds.as_ref()).map(Out),
                order: pair.and(order).map(In),
                indices: pair.map(|pair| Out(&pair.0)),
                inverse: pair.map(|pair| Out(&pair.1)),
            };
            // SAFETY: nothing else can change what the sort gave, so the second launch finds the runs
            // that the first counted, and has room for them. The order is a permutation.
            unsafe { self.launch_groups(&launcher, tallies.len(), &parameters) }
        };
        launch(None)?;
        let count = || Result::Ok(self.to_vec::<u64>(&tallies)?.iter().sum::<u64>() as usize);
        let is_small = length <= tuning.unique_small_array;
        let runs = allocate(if is_small { length } else { count()? })?;
        launch(Some(&runs))?;
        if is_small { runs.first(count()?) } else { Ok(runs) }
    }
}
