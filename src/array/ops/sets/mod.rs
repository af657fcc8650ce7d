//! What is built on sorted order: searching, repeating, membership and unique values.

pub(in crate::array) mod algebra;
mod entries;
mod repeats;
mod runs;

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::error::show;
use crate::array::ops::index::Picks;
use crate::array::{
    Array, DType, Direction, Error, Executor, Expr, Kind, Op, Order, ReduceOptions, Reduction,
    Result, ScanOptions, Shape, resolve_axis,
};
use crate::census::PinnedCaller;

parameters! {
    /// `places` and `sorted` are contiguous.
    struct Search<'a> {
        places: Out<'a> = "long",
        values: In<'a> = "stored_value_t",
        step: isize,
        count: usize,
        sorted: In<'a> = "stored_value_t",
        length: usize,
        is_right: bool,
        /// The elements for each that a work-group keeps, if it does.
        gap: usize,
    }
}

/// Where a search puts a value among its equals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    #[default]
    Left,
    /// After them.
    Right,
}

/// The distinct values of an array, and how they occur in it. All but `values` are `Int64`.
#[derive(Clone, Debug)]
pub struct Unique {
    /// The distinct values in ascending order, with NaN last.
    pub values: Array,
    /// The position, in C order, at which each value first occurs.
    pub indices: Array,
    /// In the shape of the array, the position in `values` of each element.
    pub inverse: Array,
    /// How often each value occurs.
    pub counts: Array,
}

impl Executor<'_> {
    /// The `Int64` positions at which `values` could be inserted to keep the vector `sorted` in
    /// ascending order.
    #[track_caller]
    pub fn searchsorted(&self, sorted: &Array, values: &Array, side: Side) -> Result<Array> {
        if sorted.rank() != 1 {
            let shape = show(sorted.shape());
            return Err(Error::Shape(format!("can only search a vector, not shape {shape}")));
        }
        let dtype = Expr::common_type(&[sorted.into(), values.into()])?;
        if dtype.kind() == Kind::Opaque {
            return Err(Error::Type(format!("cannot search among {dtype}")));
        }
        if sorted.is_empty() || values.is_empty() {
            return self.zeros(values.shape(), DType::Int64);
        }
        let places = self.output(values.shape(), DType::Int64)?;
        let vector = values.try_reshape(&[values.len()])?;
        let values = match vector.filter(|_| values.dtype() == dtype && !self.is_cpu()) {
            Some(vector) => vector,
            None => self.contiguous_as(values, dtype)?.reshape(&[values.len()])?,
        };
        let (sorted, tuning) = (self.contiguous_as(sorted, dtype)?, self.tuning());
        let is_sampled = values.len() >= tuning.search_least_for_samples
            && dtype.kind() != Kind::Complex
            && sorted.len() < 1 << 31;
        let (name, text, batch, widest) = match is_sampled {
            true => {
                let text = include_str!("search_sampled.cl");
                ("search_sampled", text, tuning.search_sampled_batch, tuning.search_sampled_width)
            }
            false => ("search", include_str!("search.cl"), tuning.search_batch, tuning.group_width),
        };
        // They leave room for their padding, and for what the driver needs.
        let bytes = self.limits().local_mem_size.min(48 << 10) / 16 * 15;
        let samples = bytes / dtype.computed().size();
        let launcher = self.wide_launcher(name, &dtype, widest, |source, _| {
            source.define("BATCH", batch);
            source.define("SAMPLES", samples);
            source.element("value", dtype);
            source.parameters::<Search>();
            source.define("COMPLEX", dtype.kind() == Kind::Complex);
            source.define("FLOAT", dtype.kind() == Kind::Float);
            source.push(text);
            Ok(())
        })?;
        let parameters = Search {
            places: Out(&places),
            values: In(&values),
            step: values.layout().strides()[0],
            count: values.len(),
            sorted: In(&sorted),
            length: sorted.len(),
            is_right: side == Side::Right,
            gap: sorted.len().div_ceil(samples),
        };
        let mut groups = values.len().div_ceil(batch * launcher.width);
        if is_sampled {
            groups = groups.min(self.limits().compute_units * tuning.search_groups_per_unit);
        }
        // SAFETY: there is a place for each value, and probes stay inside `sorted` whatever its order.
        unsafe { self.launch_groups(&launcher, groups, &parameters)? };
        Ok(places)
    }

    /// Like [`searchsorted`](Self::searchsorted), in a vector that is ascending in the order
    /// `sorter`, such as its [`argsort`](Self::argsort).
    #[track_caller]
    pub fn searchsorted_by(
        &self,
        vector: &Array,
        sorter: &Array,
        values: &Array,
        side: Side,
    ) -> Result<Array> {
        if sorter.shape() != vector.shape() {
            let (sorter, shape) = (show(sorter.shape()), show(vector.shape()));
            return Err(Error::Shape(format!(
                "a sorter of shape {sorter} does not fit shape {shape}"
            )));
        }
        self.searchsorted(&self.take(vector, sorter, Some(0))?, values, side)
    }

    /// Whether each of `elements` equals one of `set`.
    #[track_caller]
    pub fn isin(&self, elements: &Array, set: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let among = |set: &Array| self.on_one_state(elements, |it| self.search_among(it, set));
        self.on_one_state(set, among)
    }

    fn search_among(&self, elements: &Array, set: &Array) -> Result<Array> {
        let mut dtype = Expr::common_type(&[elements.into(), set.into()])?;
        if set.is_empty() {
            return self.zeros(elements.shape(), DType::Bool);
        }
        let mut set = self.reshape(set, &[set.len()])?;
        if dtype.is_inexact() && elements.dtype().is_integer() && set.dtype().is_integer() {
            // Floats would round uint64 and signed values. Search their bits instead; the
            // comparison at the end sees the true values.
            dtype = DType::UInt64;
        }
        let (keys, order) =
            self.sort_with_positions(&self.contiguous_as(&set, dtype)?, Direction::Ascending)?;
        set = if set.dtype() == dtype {
            keys.clone()
        } else {
            self.take_along_unchecked(&set, &order)?
        };
        // Leaving out the last key keeps every place in bounds.
        let keys = keys.narrow(0, 0..keys.len() - 1)?;
        let places = self.searchsorted(&keys, &self.contiguous_as(elements, dtype)?, Side::Left)?;
        // SAFETY: a place is at most the length of `keys`, which is one less than that of `set`.
        let nearest = unsafe { self.take_unchecked(&set, 0, &places)? };
        self.eval(nearest.expr().binary(Op::Equal, elements))
    }

    /// Repeats each entry along `axis` as often as `counts` says. There is an integer count for
    /// each entry, or one for all.
    #[track_caller]
    pub fn repeat(&self, input: &Array, counts: &Array, axis: isize) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.on_one_state(counts, |counts| self.repeat_by(input, counts, axis))
    }

    fn repeat_by(&self, input: &Array, counts: &Array, axis: isize) -> Result<Array> {
        let axis = resolve_axis(axis, input.rank())?;
        let extent = input.shape()[axis];
        if counts.dtype().kind() > Kind::Signed {
            return Err(Error::Type(format!("counts must be integers, not {}", counts.dtype())));
        }
        let counts = self.contiguous_as(counts, DType::Int64)?.broadcast_to(&[extent])?;
        if extent == 0 {
            return self.output(input.shape(), input.dtype());
        }
        // A sum that has wrapped is negative at the first entry where it does.
        let ends = self.cumulative_sum(&counts, 0, ScanOptions::default())?;
        let both = Expr::from(&counts).binary(Op::Minimum, &ends);
        if self.item::<i64>(&self.reduce(Reduction::Min, both, ReduceOptions::default())?)? < 0 {
            return Err(Error::Value("counts must not be negative, nor add up to 2**63".into()));
        }
        let mut shape = Shape::from_slice(input.shape());
        shape[axis] = self.item::<i64>(&ends.narrow(0, extent - 1..extent)?)? as usize;
        if shape.contains(&0) {
            return self.output(&shape, input.dtype());
        }
        let positions = self.arange(0, 1, shape[axis], DType::Int64)?;
        let sources =
            self.searchsorted(&ends.narrow(0, 0..extent - 1)?, &positions, Side::Right)?;
        // SAFETY: a search among `extent - 1` ends gives at most `extent - 1`.
        unsafe { self.take_unchecked(input, axis, &sources) }
    }

    /// Whether each element of a sorted vector differs from the one before it.
    #[track_caller]
    pub(super) fn run_starts(&self, sorted: &Array) -> Result<Array> {
        let (len, is_start) = (sorted.len(), self.full(sorted.shape(), true, DType::Bool)?);
        if len > 0 {
            let (earlier, later) = (sorted.narrow(0, 0..len - 1)?, sorted.narrow(0, 1..len)?);
            self.assign(&is_start.narrow(0, 1..len)?, earlier.expr().binary(Op::NotEqual, &later))?;
        }
        Ok(is_start)
    }

    /// # Safety
    /// `indices` must be a new, contiguous `Int64` array of positions along `axis`.
    #[track_caller]
    unsafe fn take_unchecked(&self, array: &Array, axis: usize, indices: &Array) -> Result<Array> {
        let stride = array.layout().strides()[axis];
        // SAFETY: the caller vouches for the indices.
        self.read_picks(&unsafe { Picks::replacing(array, axis..axis + 1, indices, stride)? })
    }

    #[track_caller]
    pub(crate) fn contiguous_as(&self, array: &Array, dtype: DType) -> Result<Array> {
        match array.dtype() == dtype {
            true => self.contiguous(array),
            false => self.eval_in(Expr::from(array).cast(dtype), Order::C),
        }
    }
}
