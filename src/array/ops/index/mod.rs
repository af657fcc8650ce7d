//! Reading and writing the elements that arrays of indices pick.
//!
//! Indices are first turned into offsets and checked, which waits for the device. Nothing is moved
//! unless all of them are in bounds.

mod clamped;
pub(in crate::array) mod key;
mod mask;

use std::hash::Hash;
use std::ops::Range;

use super::destination::Destination;
use super::sort::SortJob;
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::params::{In, InOut, Out, PartlyOut, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::error::show;
use crate::array::{
    Array, DType, Direction, Error, Executor, Expr, Layout, Order, ReduceOptions, Reduction,
    Result, Shape, Strides, broadcast_shapes, resolve_axis,
};
use crate::lifetime::Runs;

parameters! {
    struct Locate<'a> {
        /// Contiguous, with an element for each position of the walk.
        offsets: InOut<'a> = "long",
        /// A bit for each array of indices that has one out of bounds.
        faults: InOut<'a> = "uint",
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

parameters! {
    struct Overrule<'a> {
        offsets: InOut<'a> = "long",
        /// The offsets, with equal ones side by side in their first order.
        grouped: In<'a> = "long",
        /// Where each of those stands in `offsets`.
        origins: In<'a> = "long",
        count: usize,
    }
}

parameters! {
    /// The places in the array `indexed`, and the elements of `plain` that go with them.
    struct Places<'a> {
        offsets: In<'a> = "long",
        scale: isize,
        /// It steps through `indexed`, `offsets` and `plain`, in that order.
        walk: &'a Walk = "RANK",
        count: usize,
        /// On a CPU, the positions of a chunk, and the work-items that share its rows.
        chunk_length: usize,
        owners: usize,
    }
}

parameters! {
    struct Gather<'a> {
        places: Places<'a>,
        indexed: In<'a> = "item_t",
        plain: Out<'a> = "item_t",
    }
}

parameters! {
    struct Scatter<'a> {
        places: Places<'a>,
        indexed: PartlyOut<'a> = "item_t",
        plain: In<'a> = "item_t",
    }
}

/// Elements of an array, arranged in a shape of their own.
pub(crate) struct Picks<'a> {
    // Every `array` offset + `strides` step + `scale * offsets` element is an element of `array`.
    array: &'a Array,
    shape: Shape,
    strides: Strides,
    /// Contiguous from offset zero, and stretched to `shape` by broadcasting.
    offsets: Array,
    scale: isize,
    /// Whether an element may be picked twice for writing, so that order matters. Only on a CPU.
    may_repeat: bool,
}

impl<'a> Picks<'a> {
    /// Replaces `axes` of `array` by the axes of `offsets`, a new contiguous array.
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
        Ok(Picks { array, shape, strides, offsets, scale, may_repeat: false })
    }

    /// Picks along one axis, with an offset for every element of the result.
    fn along(array: &'a Array, axis: usize, offsets: Array, scale: isize) -> Result<Self> {
        let mut own = Shape::from_slice(array.shape());
        own[axis] = 1;
        let shape = broadcast_shapes(&own, offsets.shape())?;
        let steps = own.iter().zip(array.layout().strides());
        let strides =
            steps.map(|(&extent, &stride)| if extent == 1 { 0 } else { stride }).collect();
        Ok(Picks { array, shape, strides, offsets, scale, may_repeat: false })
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
        self.read_picks(&self.pick(array, axis, indices)?)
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
            true => self.transfer(&picks, out, false),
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
        let picks = Picks { may_repeat: self.is_cpu(), ..self.pick(array, axis, indices)? };
        if !picks.may_repeat {
            self.overrule_repeats(&picks)?;
        }
        self.write_picks(&picks, values.into())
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

    /// The loops over all of `shape`. Two of them share the kernel for three, and on a CPU one does.
    fn walk_all(&self, shape: &[usize], strides: &[Strides]) -> Walk {
        let mut walk = Walk::over(shape, strides, 0..shape.len());
        if walk.rank() == 2 || self.is_cpu() {
            walk.pad_to(3);
        }
        walk
    }

    /// Compiles the kernel `name`, whose `text` follows the declarations that `declare` makes, for a
    /// walk. It also gives the positions that a work-item takes.
    fn walker(
        &self,
        (name, text): (&str, &str),
        key: impl Hash,
        walk: &Walk,
        arrays: &[&Array],
        declare: impl Fn(&mut Source),
    ) -> Result<(Launcher, usize)> {
        let tuning = self.tuning();
        let (index, width, chunk_length) = match self.is_cpu() {
            true => (IndexWidth::Wide, 1, tuning.index_run),
            false => {
                let index = IndexWidth::covering(walk.len(), arrays.iter().copied());
                (index, tuning.pointwise_width, 1)
            }
        };
        let launcher = self.launcher(name, &(key, walk.rank(), index), width, |source, _| {
            source.walks(walk.strides.len(), index);
            source.define("RANK", walk.rank());
            declare(source);
            if self.is_cpu() {
                source.push(include_str!("runs.cl"));
            }
            source.push(text);
            Ok(())
        })?;
        Ok((launcher, chunk_length))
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
        let faults = self.allocate(Layout::dense(&[], Order::C)?, DType::UInt32)?;
        for (number, &index) in indices.iter().enumerate() {
            let walk = self.walk_all(&shape, &[index.layout().broadcast_strides(&shape)?]);
            let kernel = ("locate", include_str!("locate.cl"));
            let (launcher, chunk_length) =
                self.walker(kernel, index.dtype(), &walk, &[index], |source| {
                    source.element("index", index.dtype());
                    source.parameters::<Locate>();
                })?;
            let parameters = Locate {
                offsets: InOut(&offsets),
                faults: InOut(&faults),
                indices: In(index),
                walk: &walk,
                count: walk.len(),
                chunk_length,
                extent: array.shape()[first + number],
                stride: array.layout().strides()[first + number],
                number,
            };
            // SAFETY: the walk stays among the indices, and there is an offset for each position.
            unsafe {
                self.launch_items(&launcher, walk.len().div_ceil(chunk_length), &parameters)?
            };
        }
        match self.item::<u32>(&faults)? {
            0 => Ok(offsets),
            faults => {
                let number = faults.trailing_zeros() as usize;
                Err(self.out_of_bounds(
                    indices[number],
                    first + number,
                    array.shape()[first + number],
                )?)
            }
        }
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

    /// Disables all but the last pick of each element, so that writes do not race.
    fn overrule_repeats(&self, picks: &Picks) -> Result<()> {
        let count = picks.offsets.len();
        if count < 2 || picks.array.is_empty() {
            return Ok(());
        }
        // Offsets differ by less than the array's span, so its low bytes tell them apart.
        let bytes = picks.array.layout().span().len().ilog2() as usize / 8 + 1;
        let flat = picks.offsets.reshape(&[count])?;
        let sorted =
            self.sort_low_bytes(&flat, bytes, SortJob::with_positions(Direction::Ascending))?;
        let (grouped, origins) = sorted.with_positions();
        let launcher =
            self.launcher("overrule", &(), self.tuning().pointwise_width, |source, _| {
                source.parameters::<Overrule>();
                source.push(include_str!("overrule.cl"));
                Ok(())
            })?;
        let parameters =
            Overrule { offsets: InOut(&flat), grouped: In(&grouped), origins: In(&origins), count };
        // SAFETY: all three arrays have `count` elements, and the origins are positions in them.
        unsafe { self.launch_items(&launcher, count, &parameters) }
    }

    /// Copies the picked elements into a new array.
    #[track_caller]
    pub(crate) fn read_picks(&self, picks: &Picks) -> Result<Array> {
        let output = self.output(&picks.shape, picks.array.dtype())?;
        self.transfer(picks, &output, false)?;
        Ok(output)
    }

    /// Assigns `values`, converted and broadcast, to picks that are all different unless they say so.
    pub(crate) fn write_picks(&self, picks: &Picks, values: Expr) -> Result<()> {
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
        self.transfer(picks, &values.reshape(&values.shape()[ones..])?, true)
    }

    /// Waits for the picks, and lists their bytes unless the offsets vary along an axis that is
    /// also stepped through.
    fn runs_of(&self, picks: &Picks) -> Result<Option<Runs>> {
        let Picks { array, shape, strides, offsets, scale, .. } = picks;
        if offsets.shape().iter().zip(strides).any(|(&extent, &step)| extent > 1 && step != 0) {
            return Ok(None);
        }
        let in_force = self.to_vec::<i64>(offsets)?.into_iter().filter(|&it| it != i64::MIN);
        Ok(Some(array.runs(in_force.map(|offset| offset as isize * scale), shape, strides)))
    }

    fn transfer(&self, picks: &Picks, plain: &Array, scatter: bool) -> Result<()> {
        let Picks { array, shape, strides, offsets, scale, may_repeat } = picks;
        let stretched = |array: &Array| array.layout().broadcast_strides(shape);
        let walk = self.walk_all(shape, &[strides.clone(), stretched(offsets)?, stretched(plain)?]);
        if walk.len() == 0 {
            return Ok(());
        }
        let (kernel, item) = (("transfer", include_str!("transfer.cl")), array.dtype().bits());
        let (launcher, run) =
            self.walker(kernel, (item, scatter), &walk, &[array, plain], |source| {
                source.element("item", item);
                source.define("SCATTER", scatter);
                source.name_step(if scatter { "scatter" } else { "gather" });
                match scatter {
                    true => source.parameters::<Scatter>(),
                    false => source.parameters::<Gather>(),
                }
            })?;
        let mends = scatter && array.check_computed().is_err();
        let mended = if mends { self.runs_of(picks)? } else { None };
        let count = walk.len();
        let (chunk_length, inner) = (if *may_repeat { count } else { run }, walk.rank() - 1);
        let has_long_rows = walk.strides[1][inner] == 0
            && walk.shape[inner] * item.size() >= self.tuning().index_least_own_row;
        let owners = match *may_repeat && has_long_rows {
            true => self.limits().compute_units.min(count.div_ceil(run)),
            false => 1,
        };
        let items = count.div_ceil(chunk_length) * owners;
        let (offsets, scale) = (In(offsets), *scale);
        let places = Places { offsets, scale, walk: &walk, count, chunk_length, owners };
        // SAFETY: picks are elements of their array, and the other two are broadcast to the walk.
        unsafe {
            match scatter {
                true => self.launch_items(
                    &launcher,
                    items,
                    &Scatter {
                        places,
                        indexed: PartlyOut(array, mended.as_ref()),
                        plain: In(plain),
                    },
                ),
                false => self.launch_items(
                    &launcher,
                    items,
                    &Gather { places, indexed: In(array), plain: Out(plain) },
                ),
            }
        }
    }
}
