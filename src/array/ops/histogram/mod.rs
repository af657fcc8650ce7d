//! Counting values by the bin that they fall in.

pub(in crate::array) mod edges;
mod rows;
mod tally;

use crate::array::error::show;
use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, Op, ReduceOptions, Reduction, Result, Shape, Side,
};
use crate::census::PinnedCaller;
use edges::Bins;

/// Bins are numbered in 32 bits, and one number stands for no bin.
const MOST_BINS: usize = u32::MAX as usize - 1;

/// What [`Executor::histogram`] puts in a bin.
#[derive(Clone, Copy, Debug, Default)]
pub struct HistogramOptions<'a> {
    /// What each point adds, in place of an `Int64` one. The result has this type. A GPU is waited for.
    pub weights: Option<&'a Array>,
    /// Whether each total is divided by that of all bins, and by its own bin's size.
    pub density: bool,
}

fn check_bin_count(count: f64) -> Result<usize> {
    match count <= MOST_BINS as f64 {
        true => Ok(count as usize),
        false => Err(Error::Value(format!("there can be {MOST_BINS} bins at most, not {count}"))),
    }
}

fn check_real(array: &Array) -> Result<()> {
    match array.dtype().kind() {
        Kind::Complex | Kind::Opaque => {
            Err(Error::Type(format!("bins hold real numbers, not {}", array.dtype())))
        }
        _ => Ok(()),
    }
}

fn check_paired(array: &Array, shape: &[usize]) -> Result<()> {
    if array.shape() == shape {
        return Ok(());
    }
    let (own, shape) = (show(array.shape()), show(shape));
    Err(Error::Shape(format!("an array of shape {own} does not go with values of shape {shape}")))
}

impl Executor<'_> {
    /// How many points lie in each cell of a grid. For each axis of it, `coordinates` has an array
    /// with an element for each point, and `edges` a vector in ascending order, as
    /// [`bin_edges`](Self::bin_edges) or [`check_bin_edges`](Self::check_bin_edges) ensure.
    ///
    /// A bin holds its lower edge, and the last bin its upper edge too.
    ///
    /// ```
    /// # use clkeep::array::{Bins, Workspace};
    /// # let workspace = Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// let x = on.from_slice(&[0.0f32, 1.0, 2.5, 4.0, 3.0])?;
    /// let edges = on.bin_edges(&x, Bins::Count(2), None, None)?;
    /// let counts = on.histogram(&[&x], &[&edges], Default::default())?;
    /// assert_eq!(on.to_vec::<i64>(&counts)?, [2, 3]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn histogram(
        &self,
        coordinates: &[&Array],
        edges: &[&Array],
        options: HistogramOptions<'_>,
    ) -> Result<Array> {
        self.totals_in_grid(coordinates, edges, false, options)
    }

    /// The [`histogram`](Self::histogram) of `values` between the edges that
    /// [`bin_edges`](Self::bin_edges) gives, and those edges. It is faster than the two calls.
    #[track_caller]
    pub fn histogram_in_equal_bins(
        &self,
        values: &Array,
        bins: Bins,
        range: Option<[f64; 2]>,
        dtype: Option<DType>,
        options: HistogramOptions<'_>,
    ) -> Result<[Array; 2]> {
        let (edges, are_even) = self.equal_bins(values, bins, range, dtype)?;
        Ok([self.totals_in_grid(&[values], &[&edges], are_even, options)?, edges])
    }

    /// Edges that `are_even` are within a few roundings of their type from being evenly spaced.
    #[track_caller]
    fn totals_in_grid(
        &self,
        coordinates: &[&Array],
        edges: &[&Array],
        are_even: bool,
        options: HistogramOptions<'_>,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let is_vector = |edges: &&Array| edges.rank() == 1 && !edges.is_empty();
        if edges.is_empty() || coordinates.len() != edges.len() || !edges.iter().all(is_vector) {
            return Err(Error::Value("each coordinate needs a vector of edges".into()));
        }
        let mut paired = coordinates.iter().chain(&options.weights);
        paired.try_for_each(|array| check_paired(array, coordinates[0].shape()))?;
        coordinates.iter().chain(edges).try_for_each(|array| check_real(array))?;
        let shape: Shape = edges.iter().map(|edges| edges.len() - 1).collect();
        let cells = check_bin_count(shape.iter().map(|&extent| extent as f64).product())?;
        let totals = match (coordinates, edges, options.weights) {
            // A CPU searches faster in a pass of its own, which runs in vectors.
            ([values], [edges], None) if !self.is_cpu() => {
                let dtype = Expr::common_type(&[values.expr(), edges.expr()])?;
                let are_even = are_even && edges.dtype() == dtype;
                let (values, edges) = (self.flatten(values)?, self.contiguous_as(edges, dtype)?);
                self.count_bins(&values, Some((&edges, are_even)), cells)?
            }
            _ => {
                let mut bins: Option<Array> = None;
                for (values, edges) in coordinates.iter().zip(edges) {
                    let place = |it: &Array| self.place_in_grid(bins.as_ref(), it, edges, cells);
                    bins = Some(self.on_one_state(&self.flatten(values)?, place)?);
                }
                let weights = options.weights.map(|weights| self.flatten(weights)).transpose()?;
                let bins = bins.expect("there is a coordinate");
                self.tally(&bins, weights.as_ref(), cells)?.reshape(&shape)?
            }
        };
        if options.density { self.density_of(&totals, edges) } else { Ok(totals) }
    }

    /// The cell of each point once one more axis is known, or `outside`.
    fn place_in_grid(
        &self,
        so_far: Option<&Array>,
        values: &Array,
        edges: &Array,
        outside: usize,
    ) -> Result<Array> {
        let (count, outside) = (edges.len() - 1, outside as i64);
        let (lower, last) = (edges.narrow(0, 0..count)?, edges.narrow(0, count..count + 1)?);
        let places = self.searchsorted(&lower, values, Side::Right)?;
        let mut is_inside =
            places.expr().binary(Op::Greater, 0) & values.expr().binary(Op::LessEqual, &last);
        let mut cell = &places - 1;
        if let Some(so_far) = so_far {
            is_inside = is_inside & so_far.expr().binary(Op::Less, outside);
            cell = cell + so_far.expr().cast(DType::Int64) * count as i64;
        }
        self.eval(is_inside.select(cell, outside).cast(DType::UInt32))
    }

    fn density_of(&self, totals: &Array, edges: &[&Array]) -> Result<Array> {
        let real = self.default_float();
        let mut widths = Vec::new();
        for (axis, edges) in edges.iter().enumerate() {
            let steps = self.diff(&self.contiguous_as(edges, real)?, 0, Default::default())?;
            widths.push(steps.along_axis(axis, totals.rank())?);
        }
        let all = self.sum(totals.expr().cast(totals.dtype().computed()))?;
        self.eval(widths.iter().fold(totals.expr(), |density, widths| density / widths) / &all)
    }

    /// Waits for the device, and refuses `edges` unless they are a vector that never falls.
    #[track_caller]
    pub fn check_bin_edges(&self, edges: &Array) -> Result<()> {
        if self.has_step(edges, Op::Greater)? {
            return Err(Error::Value("the edges of bins must be in ascending order".into()));
        }
        Ok(())
    }

    /// Whether `comparison` holds between some edge and the next.
    fn has_step(&self, edges: &Array, comparison: Op) -> Result<bool> {
        check_real(edges)?;
        let &[count] = edges.shape() else {
            let shape = show(edges.shape());
            return Err(Error::Shape(format!("the edges of bins are a vector, not shape {shape}")));
        };
        if count < 2 {
            return Ok(false);
        }
        let (earlier, later) = (edges.narrow(0, 0..count - 1)?, edges.narrow(0, 1..count)?);
        self.is_any(earlier.expr().binary(comparison, &later))
    }

    /// How often each integer from zero up is in the vector `values`, or the sum of its `weights`
    /// in their type. The result has at least `least_length` entries. It waits for the device.
    #[track_caller]
    pub fn bincount(
        &self,
        values: &Array,
        weights: Option<&Array>,
        least_length: usize,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        if values.rank() != 1 {
            let shape = show(values.shape());
            return Err(Error::Shape(format!("bincount takes a vector, not shape {shape}")));
        } else if values.dtype().kind() > Kind::Signed && !values.is_empty() {
            return Err(Error::Type(format!("bincount takes integers, not {}", values.dtype())));
        }
        weights.iter().try_for_each(|weights| check_paired(weights, values.shape()))?;
        if values.is_empty() {
            return self.tally(values, weights, check_bin_count(least_length as f64)?);
        }
        self.on_one_state(values, |values| {
            // As unsigned numbers the negative values are the greatest, so one pass finds either.
            let bins = if values.dtype() == DType::Bool { values.clone() } else { values.bits() };
            let greatest = self.reduce(Reduction::Max, &bins, ReduceOptions::default())?;
            let mut greatest = self.download_reals(&greatest)?[0];
            if values.dtype().integer_range().is_some_and(|range| greatest >= range.1 as f64) {
                let least;
                [least, greatest] = self.extremes(values)?;
                if least < 0.0 {
                    let message = format!("there is no bin for the negative value {least}");
                    return Err(Error::Value(message));
                }
            }
            self.tally(&bins, weights, check_bin_count((greatest + 1.0).max(least_length as f64))?)
        })
    }

    /// The number of the bin that each value is in, with zero before the first of `edges`. Those
    /// rise or fall, and finding out which waits for the device. A value that equals an edge is in
    /// the bin of the greater values, or with [`Side::Right`] in that of the lesser.
    #[track_caller]
    pub fn digitize(&self, values: &Array, edges: &Array, closed: Side) -> Result<Array> {
        let _caller = PinnedCaller::new();
        check_real(values)?;
        let side = if closed == Side::Left { Side::Right } else { Side::Left };
        self.on_one_state(edges, |edges| {
            if !self.has_step(edges, Op::Greater)? {
                return self.searchsorted(edges, values, side);
            } else if self.has_step(edges, Op::Less)? {
                return Err(Error::Value("the edges of bins must only rise or only fall".into()));
            }
            self.eval(-&self.searchsorted(&edges.flip(0)?, values, side)? + edges.len() as i64)
        })
    }
}
