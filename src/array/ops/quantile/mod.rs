//! Medians and quantiles, picked from sorted rows, or selected if there is one in each long row.
//!
//! The host works out the positions, in double precision whatever the device has.

pub(in crate::array) mod method;

use method::QuantileMethod;

use crate::array::{
    Array, DType, Direction, Element, Error, Executor, Expr, Kind, Op, Order, ReduceOptions,
    Result, ScanOptions, Shape, resolve_axes,
};
use crate::census::PinnedCaller;

/// Which elements a median or a quantile is taken of.
#[derive(Clone, Copy, Debug, Default)]
pub struct QuantileOptions<'a> {
    /// The axes to reduce, or all of them. Negative ones count from the end.
    pub axes: Option<&'a [isize]>,
    /// Whether reduced axes remain, with extent one.
    pub keep_dims: bool,
    /// Whether NaNs are left out, which waits for the device. Otherwise one NaN is the result.
    pub skip_nan: bool,
    /// The type of a result that can lie between elements. By default it is their own, or for
    /// integers and bools [`Executor::default_float`].
    pub dtype: Option<DType>,
}

/// The elements of each result, as the rows of a matrix.
struct Rows {
    values: Array,
    result_shape: Shape,
}

impl Executor<'_> {
    /// The middle element, or the mean of the two in the middle. That of no elements is NaN.
    #[track_caller]
    pub fn median(&self, array: &Array, options: QuantileOptions<'_>) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (rows, dtype) = (self.rows_of(array, options)?, self.blended_type(array, options));
        if array.is_empty() {
            return self.full(&rows.result_shape, f64::NAN, dtype);
        }
        let middle = (rows.values.shape()[1] - 1) / 2;
        let (sorted, tables) = self.ordered(&rows.values, Some(middle), options.skip_nan)?;
        let low = tables.pick(self, &sorted, |count| vec![count.saturating_sub(1) as i64 / 2])?;
        let high = tables.pick(self, &sorted, |count| vec![count as i64 / 2])?;
        let [low, high] = [&low, &high].map(|it| it.expr().cast(dtype.computed()));
        let mean =
            low.clone().binary(Op::Equal, high.clone()).select(low.clone(), (low + high) * 0.5);
        self.with_nans(mean.cast(dtype), &sorted, options)?.reshape(&rows.result_shape)
    }

    /// The quantiles at `fractions`, which are from 0 to 1, along a new first axis.
    ///
    /// ```
    /// # use clkeep::array::{QuantileMethod, Workspace};
    /// # let workspace = Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// let x = on.from_slice(&[4.0f32, 1.0, 3.0])?;
    /// let found = on.quantiles(&x, &[0.25, 1.0], QuantileMethod::Linear, Default::default())?;
    /// assert_eq!(on.to_vec::<f32>(&found)?, [2.0, 4.0]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn quantiles(
        &self,
        array: &Array,
        fractions: &[f64],
        method: QuantileMethod,
        options: QuantileOptions<'_>,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (rows, dtype) = (self.rows_of(array, options)?, self.blended_type(array, options));
        let shape = quantiles_shape(&rows, fractions, options)?;
        if shape.contains(&0) && method.picks_element() {
            return self.output(&shape, array.dtype());
        } else if shape.contains(&0) || array.is_empty() {
            return self.full(&shape, f64::NAN, dtype);
        }
        let place = method.position(fractions[0], rows.values.shape()[1]) as usize;
        let only_place = Some(place).filter(|_| fractions.len() == 1);
        let (sorted, tables) = self.ordered(&rows.values, only_place, options.skip_nan)?;
        let positions = |count| fractions.iter().map(move |&q| method.position(q, count));
        let pick = |step: i64| {
            let place = |at: f64, count| (at as i64 + step).min(count as i64 - 1);
            let places = |count| positions(count).map(|at| place(at, count)).collect::<Vec<_>>();
            tables.pick(self, &sorted, places)
        };
        let low = pick(0)?;
        if method.picks_element() {
            return self.with_nans(low.expr(), &sorted, options)?.reshape(&shape);
        }
        let (high, working) = (pick(1)?, dtype.computed());
        let shares = |count| positions(count).map(f64::fract);
        let share = match working {
            DType::Float64 => tables.table(self, |count| shares(count).collect())?,
            _ => tables.table(self, |count| shares(count).map(|it| it as f32).collect())?,
        };
        let [low, high] = [&low, &high].map(|it| it.expr().cast(working));
        let gap = high.clone() - low.clone();
        // Starting from the nearer end keeps results in order, and exact at both ends.
        let is_near_low = share.expr().binary(Op::Less, 0.5);
        let blend = is_near_low.select(low + gap.clone() * &share, high - gap * (1 - &share));
        self.with_nans(blend.cast(dtype), &sorted, options)?.reshape(&shape)
    }

    /// Like [`quantiles`](Self::quantiles) by [`QuantileMethod::InvertedCdf`], with each element
    /// counted as often as its weight says. The weights have the shape of the array or of its
    /// reduced axes. Checking them waits for the device.
    #[track_caller]
    pub fn weighted_quantiles(
        &self,
        array: &Array,
        weights: &Array,
        fractions: &[f64],
        options: QuantileOptions<'_>,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let rows = self.rows_of(array, options)?;
        let shape =
            quantiles_shape(&rows, fractions, QuantileOptions { skip_nan: false, ..options })?;
        let weights = weights.as_weights_for(array.shape(), options.axes)?;
        if weights.dtype().kind() > Kind::Float {
            return Err(Error::Type(format!("weights are real numbers, not {}", weights.dtype())));
        } else if shape.contains(&0) {
            return self.output(&shape, array.dtype());
        }
        let weights = self.rows_of(&weights.broadcast_to(array.shape())?, options)?.values;
        let (sorted, order) = self.sort_with_positions(&rows.values, Direction::Ascending)?;
        let weights = self.take_along_unchecked(&weights, &order)?;
        self.refuse_any(weights.expr().binary(Op::Less, 0), "weights cannot be negative")?;
        let is_skipped = |values| Expr::from(values).unary(Op::Isnan) & options.skip_nan;
        let counted = is_skipped(&sorted).select(0, weights.expr().cast(self.default_float()));
        let running = self.cumulative_sum(&self.eval(counted)?, 1, ScanOptions::default())?;
        let length = running.shape()[1];
        let (total, least) = (running.narrow(1, length - 1..length)?, sorted.narrow(1, 0..1)?);
        let is_usable = total.expr().unary(Op::Isfinite) & total.expr().binary(Op::Greater, 0);
        let is_all_skipped = least.expr().unary(Op::Isnan) & options.skip_nan;
        self.refuse_any(!(is_usable | is_all_skipped), "weights need a finite sum above zero")?;

        // A binary search of all rows at once, for the first share that reaches each fraction.
        let wanted = self.upload_reals(fractions, self.default_float())?;
        let mut passed = self.zeros(&[total.len(), fractions.len()], DType::Int64)?;
        for step in (0..=length.ilog2()).rev().map(|bit| 1i64 << bit) {
            let sum = self.take_along_clamped(&running, &passed + (step - 1))?;
            let is_short =
                (&sum / &total).binary(Op::Less, &wanted) | sum.expr().binary(Op::Equal, 0);
            let next = self.eval(is_short.select(&passed + step, &passed))?;
            passed = next;
        }
        let found = self.take_along_clamped(&sorted, passed.expr())?;
        self.with_nans(found.expr(), &sorted, options)?.reshape(&shape)
    }

    fn blended_type(&self, array: &Array, options: QuantileOptions) -> DType {
        self.inexact(options.dtype.unwrap_or(array.dtype()))
    }

    fn rows_of(&self, array: &Array, options: QuantileOptions) -> Result<Rows> {
        let (rank, shape) = (array.rank(), array.shape());
        let reduced = options.axes.map_or(Ok((0..rank).collect()), |it| resolve_axes(it, rank))?;
        let kept: Shape = (0..rank).filter(|axis| !reduced.contains(axis)).collect();
        let size = |axes: &Shape| axes.iter().map(|&axis| shape[axis]).product::<usize>();
        let in_order = array.permute(&[&kept[..], &reduced].concat())?;
        let result_shape = (0..rank)
            .filter(|axis| options.keep_dims || kept.contains(axis))
            .map(|axis| if kept.contains(&axis) { shape[axis] } else { 1 })
            .collect();
        Ok(Rows { values: self.reshape(&in_order, &[size(&kept), size(&reduced)])?, result_shape })
    }

    /// The transpose of `values`, which has a row for each of `sorted`. Unless NaNs are skipped, a
    /// row that has one gives it.
    fn with_nans(&self, values: Expr, sorted: &Array, options: QuantileOptions) -> Result<Array> {
        let length = sorted.shape()[1];
        let last = sorted.narrow(1, length - 1..length)?;
        let (dtype, mut values) =
            (values.dtype(), values.with_arrays(values.arrays().iter().copied()));
        if sorted.dtype().is_inexact() && !options.skip_nan {
            values = last.expr().unary(Op::Isnan).select(last.expr().cast(dtype), values);
        }
        self.contiguous(&self.eval_in(values, Order::C)?.transpose()?)
    }

    /// The sorted rows. If only one place and the next matter, it may be just those two columns, with
    /// any NaN in the second.
    fn ordered(
        &self,
        matrix: &Array,
        only_place: Option<usize>,
        skip_nan: bool,
    ) -> Result<(Array, TablesByCount)> {
        let (rows, length) = (matrix.shape()[0], matrix.shape()[1]);
        let skips = skip_nan && matrix.dtype().is_inexact();
        let mut tables = TablesByCount { counts: vec![length], of_rows: None, first_place: 0 };
        if let Some(first_place) = only_place.filter(|_| !skips && self.suits_selection(matrix)) {
            return Ok((
                self.select_pair(matrix, first_place)?,
                TablesByCount { first_place, ..tables },
            ));
        }
        let sorted = self.sort(matrix, 1, Direction::Ascending)?;
        if skips {
            let is_number = !sorted.expr().unary(Op::Isnan);
            let of_rows = self.count_nonzero(is_number, ReduceOptions::along(&[1]))?;
            if rows > length {
                (tables.counts, tables.of_rows) = ((0..=length).collect(), Some(of_rows));
            } else {
                let counts = self.to_vec::<i64>(&of_rows)?;
                tables.counts = counts.into_iter().map(|count| count as usize).collect();
            }
        }
        Ok((sorted, tables))
    }
}

/// Makes tables whose rows depend on how many numbers a sorted row has. The host computes one for
/// each sorted row or one for each possible count, whichever are fewer.
struct TablesByCount {
    counts: Vec<usize>,
    /// The count of each sorted row, if `counts` has all that are possible.
    of_rows: Option<Array>,
    /// The place that the first sorted column has in a whole row. It is zero if several are picked.
    first_place: usize,
}

impl TablesByCount {
    /// The elements of each row of `sorted` at the `places` for its count.
    fn pick(
        &self,
        on: &Executor,
        sorted: &Array,
        places: impl Fn(usize) -> Vec<i64>,
    ) -> Result<Array> {
        // One place for all rows is a view.
        if let [count] = self.counts[..]
            && let [place] = places(count)[..]
        {
            let place = place.max(0) as usize - self.first_place;
            return sorted.narrow(1, place..place + 1);
        }
        on.take_along_clamped(sorted, self.table(on, places)?.expr())
    }

    fn table<T: Element>(&self, on: &Executor, row: impl Fn(usize) -> Vec<T>) -> Result<Array> {
        let entries: Vec<T> = self.counts.iter().flat_map(|&count| row(count)).collect();
        let shape = [self.counts.len(), entries.len() / self.counts.len()];
        let table = on.from_slice(&entries)?.reshape(&shape)?;
        match &self.of_rows {
            Some(counts) => on.take_clamped(&table, 0, counts.expr()),
            None => Ok(table),
        }
    }
}

fn quantiles_shape(rows: &Rows, fractions: &[f64], options: QuantileOptions) -> Result<Shape> {
    let dtype = rows.values.dtype();
    if dtype.kind() > Kind::Float {
        return Err(Error::Type(format!("quantiles are of real numbers, not {dtype}")));
    } else if let Some(q) = fractions.iter().find(|q| !(0.0..=1.0).contains(*q)) {
        return Err(Error::Value(format!("a quantile is at a fraction from 0 to 1, not {q}")));
    } else if rows.values.shape()[1] == 0 && !options.skip_nan {
        return Err(Error::Index("there is no quantile of no elements".into()));
    }
    Ok(std::iter::once(fractions.len()).chain(rows.result_shape.iter().copied()).collect())
}
