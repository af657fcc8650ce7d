//! Reading and writing the elements that arrays of indices pick.
//!
//! Indices are checked, which waits for the device, and nothing is written to an array of the user's
//! unless all of them are in bounds. One array of them is checked by the kernel that first needs it.
//! Several are turned into offsets beforehand. What a check has shown is [`remembered`].

mod buckets;
mod claim;
mod clamped;
pub(in crate::array) mod key;
mod last;
mod mask;
mod own_claims;
mod piece;
mod remembered;
mod transfer;

use std::cmp::Reverse;
use std::hash::Hash;
use std::ops::Range;

use super::destination::Destination;
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::params::{In, InOut, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::error::show;
use crate::array::{
    Array, DType, Error, Executor, Expr, ReduceOptions, Reduction, Result, Shape, Strides,
    broadcast_shapes, resolve_axis,
};
pub(super) use remembered::note_positions;
use remembered::{Indices, Known};
use transfer::Transfer;

parameters! {
    struct Locate<'a> {
        /// Contiguous, with an element for each position of the walk.
        offsets: InOut<'a> = "long",
        /// For each work-group, zero or which array of indices has one out of bounds.
        faults: InOut<'a> = "uchar",
        indices: In<'a> = "stored_index_t",
        walk: &'a Walk = "RANK",
        count: usize,
        /// The positions that a CPU's work-item takes.
        chunk_length: usize,
        /// The extent and the stride of the axis that is indexed.
        extent: usize,
        stride: isize,
        /// The number of this array among those that index together.
        number: usize,
    }
}

/// Elements of an array, arranged in a shape of their own.
#[derive(Clone)]
pub(crate) struct Picks<'a> {
    // Every `array` offset + `strides` step + `scale * offsets` element is an element of `array`,
    // once the offsets are checked.
    array: &'a Array,
    shape: Shape,
    strides: Strides,
    /// Stretched to `shape` by broadcasting. They are contiguous and `Int64`, unless unchecked.
    offsets: Array,
    scale: isize,
    /// The array's shortest stride among the axes that are picked from, or `usize::MAX` if none has a choice.
    nearest: usize,
    /// Present if the offsets are the user's indices as they came.
    unchecked: Option<Unchecked>,
}

/// The axis that indices have yet to be checked against. It is not empty.
#[derive(Clone, Copy)]
struct Unchecked {
    axis: usize,
    extent: usize,
}

impl<'a> Picks<'a> {
    /// Replaces `axes` of `array` by the axes of `offsets`, a new contiguous array of `Int64`.
    ///
    /// # Safety
    /// Each offset times `scale` must be a step, along `axes` alone, to an element of `array`.
    pub unsafe fn replacing(
        array: &'a Array,
        axes: Range<usize>,
        offsets: &Array,
        scale: isize,
    ) -> Result<Self> {
        fn splice<T: Copy, V: FromIterator<T>>(all: &[T], axes: &Range<usize>, with: &[T]) -> V {
            all[..axes.start].iter().chain(with).chain(&all[axes.end..]).copied().collect()
        }
        let shape = splice(array.shape(), &axes, offsets.shape());
        let strides = splice(array.layout().strides(), &axes, &vec![0; offsets.rank()]);
        let stretchable: Shape = splice(&vec![1; array.rank()], &axes, offsets.shape());
        let offsets = offsets.reshape(&stretchable)?;
        let steps =
            axes.filter(|&axis| array.shape()[axis] > 1).map(|axis| array.layout().strides()[axis]);
        let nearest = steps.map(isize::unsigned_abs).min().unwrap_or(usize::MAX);
        Ok(Picks { array, shape, strides, offsets, scale, nearest, unchecked: None })
    }

    /// Picks along one axis, with an offset for every element of the result.
    fn along(array: &'a Array, axis: usize, offsets: Array, scale: isize) -> Result<Self> {
        let mut own = Shape::from_slice(array.shape());
        own[axis] = 1;
        let shape = broadcast_shapes(&own, offsets.shape())?;
        let steps = own.iter().zip(array.layout().strides());
        let strides =
            steps.map(|(&extent, &stride)| if extent == 1 { 0 } else { stride }).collect();
        let nearest = array.layout().strides()[axis].unsigned_abs();
        Ok(Picks { array, shape, strides, offsets, scale, nearest, unchecked: None })
    }

    /// Marks the offsets as indices along `axis`, which the kernel that uses them must check.
    fn unchecked_along(self, axis: usize) -> Self {
        Picks { unchecked: Some(Unchecked { axis, extent: self.array.shape()[axis] }), ..self }
    }

    /// Its axes from the farthest in the array to the nearest. Those that only the offsets move along
    /// keep their order, and so a place that repeats keeps its last value.
    fn axes_by_distance(&self) -> Shape {
        let mut axes = Shape::from_iter(0..self.shape.len());
        axes.sort_by_key(|&axis| match self.strides[axis] {
            0 => Reverse(self.nearest),
            stride => Reverse(stride.unsigned_abs()),
        });
        axes
    }

    /// Unchecked indices, if what is learnt of them can be remembered.
    fn indices(&self) -> Option<Indices> {
        Indices::of(&self.offsets, self.unchecked?.extent)
    }
}

impl Executor<'_> {
    /// The elements that `indices` pick along `axis` and the axes after it, one array of integers
    /// for each: NumPy's `array[:, i, j]` is `gather(&array, 1, &[&i, &j])`.
    ///
    /// The indices are broadcast together, and their shape replaces those axes. Negative indices
    /// count from the end.
    #[track_caller]
    pub fn gather(&self, array: &Array, axis: isize, indices: &[&Array]) -> Result<Array> {
        self.read_picks(&self.pick_unchecked(array, axis, indices)?)
    }

    /// Like [`gather`](Self::gather), into a view of the result's shape, converting to its type.
    #[track_caller]
    pub fn gather_into(
        &self,
        out: &Array,
        array: &Array,
        axis: isize,
        indices: &[&Array],
    ) -> Result<()> {
        crate::profile::note_line();
        let picks = self.pick(array, axis, indices)?;
        Destination::View(out).check(&picks.shape)?;
        match out.dtype() == array.dtype() && !out.may_overlap(array) {
            true => self.transfer(&picks, out, Transfer::Gather),
            false => self.assign(out, &self.read_picks(&picks)?),
        }
    }

    /// Assigns `values` to the elements that [`gather`](Self::gather) would read. Where an element
    /// is picked more than once, the last value stays.
    #[track_caller]
    pub fn scatter<'e>(
        &self,
        array: &Array,
        axis: isize,
        indices: &[&Array],
        values: impl Into<Expr<'e>>,
    ) -> Result<()> {
        crate::profile::note_line();
        let values: Expr = values.into();
        // Values that have failed would fail the array, even if an index is out of bounds.
        let checks_first = self.is_cpu()
            || indices.iter().any(|it| it.len() > last::MOST_CLAIMS)
            || values.arrays().iter().any(|it| it.check_computed().is_err());
        let picks = match checks_first {
            true => self.pick(array, axis, indices)?,
            false => self.pick_unchecked(array, axis, indices)?,
        };
        let values = self.values_for(&picks, values)?;
        match self.is_cpu() {
            true => self.transfer(&picks, &values, Transfer::OrderedScatter),
            false => self.write_last_picks(&picks, &values),
        }
    }

    /// For each position of `indices`, the element of `array` that is there on the other axes and
    /// at that index on `axis`. The two have the same rank, and the other axes are broadcast.
    #[track_caller]
    pub fn take_along_axis(&self, array: &Array, indices: &Array, axis: isize) -> Result<Array> {
        let axis = resolve_axis(axis, array.rank())?;
        if indices.rank() != array.rank() {
            let (indices, array) = (show(indices.shape()), show(array.shape()));
            return Err(Error::Shape(format!(
                "indices of shape {indices} must have as many axes as the array of shape {array}"
            )));
        }
        if self.may_check_later(array, indices) {
            let picks = Picks::along(array, axis, indices.clone(), array.layout().strides()[axis])?;
            return self.read_picks(&picks.unchecked_along(axis));
        }
        let offsets = self.locate(array, axis, &[indices])?;
        self.read_picks(&Picks::along(array, axis, offsets, 1)?)
    }

    /// Reorders the rows of `array` by `order`, a result of sorting rows of that shape.
    #[track_caller]
    pub(crate) fn take_along_unchecked(&self, array: &Array, order: &Array) -> Result<Array> {
        let axis = array.rank() - 1;
        self.read_picks(&Picks::along(array, axis, order.clone(), array.layout().strides()[axis])?)
    }

    fn pick<'a>(&self, array: &'a Array, axis: isize, indices: &[&Array]) -> Result<Picks<'a>> {
        let axis = resolve_axis(axis, array.rank())?;
        if indices.is_empty() || axis + indices.len() > array.rank() {
            let (count, shape) = (indices.len(), show(array.shape()));
            return Err(Error::Index(format!(
                "cannot apply {count} arrays of indices from axis {axis} of shape {shape}"
            )));
        }
        let offsets = self.locate(array, axis, indices)?;
        // SAFETY: `locate` checked every index against its axis.
        unsafe { Picks::replacing(array, axis..axis + indices.len(), &offsets, 1) }
    }

    /// Like [`pick`](Self::pick), but where it can, it leaves the check to the kernel that follows.
    fn pick_unchecked<'a>(
        &self,
        array: &'a Array,
        axis: isize,
        indices: &[&Array],
    ) -> Result<Picks<'a>> {
        match indices {
            [only] if self.may_check_later(array, only) => {
                let axis = resolve_axis(axis, array.rank())?;
                let stride = array.layout().strides()[axis];
                // SAFETY: they are marked as unchecked, so kernels do not trust them.
                let picks = unsafe { Picks::replacing(array, axis..axis + 1, only, stride) }?;
                Ok(picks.unchecked_along(axis))
            }
            _ => self.pick(array, axis, indices),
        }
    }

    /// Whether a kernel that uses `array` may be the one to check `indices`. It has to see them all,
    /// and neither array may hold it up or pass a failure on to the other.
    fn may_check_later(&self, array: &Array, indices: &Array) -> bool {
        indices.dtype().is_integer()
            && [array, indices].iter().all(|it| !it.is_empty() && it.check_computed().is_ok())
            && !self.queue().context().is_gated()
    }

    /// The loops over all of `shape`.
    fn walk_all(&self, shape: &[usize], strides: &[Strides]) -> Walk {
        self.padded(Walk::over(shape, strides, 0..shape.len()))
    }

    /// On a CPU, one or two loops share the kernel for three.
    fn padded(&self, mut walk: Walk) -> Walk {
        if self.is_cpu() {
            walk.pad_to(3);
        }
        walk
    }

    /// Compiles the kernel `name`, whose `text` follows the declarations that `declare` makes, for a
    /// walk.
    fn walker(
        &self,
        (name, text): (&str, &str),
        key: impl Hash,
        widest: usize,
        walk: &Walk,
        arrays: &[&Array],
        declare: impl Fn(&mut Source),
    ) -> Result<Launcher> {
        let index = match self.is_cpu() {
            true => IndexWidth::Wide,
            false => IndexWidth::covering(walk.len(), arrays.iter().copied()),
        };
        self.wide_launcher(name, &(key, walk.rank(), index), widest, |source, _| {
            source.walks(walk.strides.len(), index);
            source.define("RANK", walk.rank());
            declare(source);
            if self.is_cpu() {
                source.push(include_str!("runs.cl"));
            }
            source.push(text);
            Ok(())
        })
    }

    /// The work-groups of such a kernel for `count` positions. A GPU's work-items take `batch` of
    /// them at a time, until there are none left.
    fn walking_groups(&self, count: usize, batch: usize) -> usize {
        let most = self.limits().compute_units * self.tuning().index_groups_per_unit;
        match self.is_cpu() {
            true => count.div_ceil(self.tuning().index_run),
            false => count.div_ceil(self.tuning().group_width * batch).min(most),
        }
    }

    /// The offsets of the elements that `indices` pick along the axes from `first`.
    #[track_caller]
    fn locate(&self, array: &Array, first: usize, indices: &[&Array]) -> Result<Array> {
        let mut shape = Shape::new();
        for index in indices {
            if !index.dtype().is_integer() {
                return Err(Error::Index(format!(
                    "indices must be integers, not {}",
                    index.dtype()
                )));
            }
            shape = broadcast_shapes(&shape, index.shape())
                .map_err(|error| Error::Index(format!("indices of {error}")))?;
        }
        let offsets = self.output(&shape, DType::Int64)?;
        if offsets.is_empty() {
            return Ok(offsets);
        }
        let groups = self.walking_groups(offsets.len(), 1);
        let faults = self.output(&[groups], DType::UInt8)?;
        let mut unknown = Vec::new();
        for (number, &index) in indices.iter().enumerate() {
            let present = Indices::of(index, array.shape()[first + number]);
            if present.as_ref().and_then(Indices::recall).is_none() {
                unknown.push(present);
            }
            let walk = self.walk_all(&shape, &[index.layout().broadcast_strides(&shape)?]);
            let kernel = ("locate", include_str!("locate.cl"));
            let (dtype, width) = (index.dtype(), self.tuning().group_width);
            let launcher = self.walker(kernel, dtype, width, &walk, &[index], |source| {
                source.element("index", dtype);
                source.parameters::<Locate>();
                source.push(include_str!("faults.cl"));
            })?;
            let parameters = Locate {
                offsets: InOut(&offsets),
                faults: InOut(&faults),
                indices: In(index),
                walk: &walk,
                count: walk.len(),
                chunk_length: self.tuning().index_run,
                extent: array.shape()[first + number],
                stride: array.layout().strides()[first + number],
                number,
            };
            // SAFETY: the walk stays among the indices. There is an offset for each position, and a
            // byte of faults for each group.
            unsafe { self.launch_groups(&launcher, groups, &parameters) }?;
        }
        let faults = if unknown.is_empty() { Vec::new() } else { self.to_vec::<u8>(&faults)? };
        if let Some(fault) = faults.into_iter().filter(|&fault| fault != 0).min() {
            let number = usize::from(fault) - 1;
            let axis = first + number;
            return Err(self.out_of_bounds(indices[number], axis, array.shape()[axis])?);
        }
        unknown.into_iter().flatten().for_each(|indices| indices.remember(Known::InBounds));
        Ok(offsets)
    }

    /// The error that names one of `indices` that does not fit `extent`.
    fn out_of_bounds(&self, indices: &Array, axis: usize, extent: usize) -> Result<Error> {
        let extreme = |reduction| -> Result<i128> {
            let dtype = Reduction::Sum.working_type(indices.dtype(), None)?;
            let options = ReduceOptions { dtype: Some(dtype), ..Default::default() };
            let found = self.reduce(reduction, indices, options)?;
            Ok(match dtype {
                DType::UInt64 => self.item::<u64>(&found)?.into(),
                _ => self.item::<i64>(&found)?.into(),
            })
        };
        let greatest = extreme(Reduction::Max)?;
        let index = if greatest >= extent as i128 { greatest } else { extreme(Reduction::Min)? };
        Ok(Error::Index(format!(
            "index {index} is out of bounds for axis {axis} with size {extent}"
        )))
    }

    /// Copies the picked elements into a new array.
    #[track_caller]
    pub(crate) fn read_picks(&self, picks: &Picks) -> Result<Array> {
        let output = self.output(&picks.shape, picks.array.dtype())?;
        self.transfer(picks, &output, Transfer::Gather)?;
        Ok(output)
    }

    /// Assigns `values`, converted and broadcast, to picks that are all different.
    pub(crate) fn write_picks(&self, picks: &Picks, values: Expr) -> Result<()> {
        self.transfer(picks, &self.values_for(picks, values)?, Transfer::Scatter)
    }

    /// `values` as an array that can be assigned to `picks`.
    fn values_for(&self, picks: &Picks, values: Expr) -> Result<Array> {
        picks.array.check_writable()?;
        let values = values.cast(picks.array.dtype());
        values.check()?;
        let values = match values.as_array() {
            Some(array) if array.may_overlap(picks.array) => self.copy(array)?,
            Some(array) => array.clone(),
            None => self.eval(values)?,
        };
        // As in NumPy, the values may have extra leading axes of extent one.
        let extra = values.rank().saturating_sub(picks.shape.len());
        let ones = values.shape()[..extra].iter().take_while(|&&extent| extent == 1).count();
        values.reshape(&values.shape()[ones..])
    }
}
