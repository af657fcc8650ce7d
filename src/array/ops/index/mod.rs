//! Reading and writing the elements that arrays of indices pick.
//!
//! Indices are first turned into offsets and checked, which waits for the device. Nothing is moved
//! unless all of them are in bounds.

pub(in crate::array) mod key;
mod mask;

use std::ops::Range;

use smallvec::SmallVec;

use crate::Arg;
use crate::array::codegen::args::{Args, IndexWidth};
use crate::array::codegen::launcher::{FULL_WIDTH, Launcher, plan};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::error::show;
use crate::array::{
    Array, DType, Direction, Error, Executor, Expr, Layout, Order, ReduceOptions, Reduction,
    Result, Shape, Strides, broadcast_shapes, resolve_axis,
};

/// Elements of an array, arranged in a shape of their own.
pub(crate) struct Picks<'a> {
    // Every `array` offset + `strides` step + `scale * offsets` element is an element of `array`.
    array: &'a Array,
    shape: Shape,
    strides: Strides,
    /// Contiguous from offset zero, and stretched to `shape` by broadcasting.
    offsets: Array,
    scale: isize,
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
        Ok(Picks { array, shape, strides, offsets: offsets.reshape(&stretchable)?, scale })
    }

    /// Picks along one axis, with an offset for every element of the result.
    fn along(array: &'a Array, axis: usize, offsets: Array, scale: isize) -> Result<Self> {
        let mut own = Shape::from_slice(array.shape());
        own[axis] = 1;
        let shape = broadcast_shapes(&own, offsets.shape())?;
        let steps = own.iter().zip(array.layout().strides());
        let strides =
            steps.map(|(&extent, &stride)| if extent == 1 { 0 } else { stride }).collect();
        Ok(Picks { array, shape, strides, offsets, scale })
    }
}

/// Declares `WALK_PARAMETERS`, and `WALK`, which finds the offsets of the element at `position`.
fn declare_walk(source: &mut Source, walk: &Walk, index: IndexWidth) {
    source.index_type(index);
    source.push(&format!("#define WALK_PARAMETERS {}", walk.form().parameters("walk")));
    source.push(&format!(
        "#define WALK {}",
        walk.form().offsets("walk", "position").replace('\n', " ")
    ));
}

/// The loops over all of `shape`. Two of them share the kernel for three.
fn walk_all(shape: &[usize], strides: &[Strides]) -> Walk {
    let mut walk = Walk::over(shape, strides, 0..shape.len());
    if walk.rank() == 2 {
        walk.pad_to(3);
    }
    walk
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

    /// Assigns `values` to the elements that [`gather`](Self::gather) would read. Where an element
    /// is picked more than once, the last value stays.
    pub fn scatter<'e>(
        &self,
        array: &Array,
        axis: isize,
        indices: &[&Array],
        values: impl Into<Expr<'e>>,
    ) -> Result<()> {
        let picks = self.pick(array, axis, indices)?;
        self.overrule_repeats(&picks)?;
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
            let walk = walk_all(&shape, &[index.layout().broadcast_strides(&shape)?]);
            let width = IndexWidth::covering(walk.len(), [index]);
            let key = (index.dtype(), walk.form(), width);
            let launcher = self.launcher("locate", &key, FULL_WIDTH, |source, _| {
                let ty = source.ty(index.dtype());
                source.push(&format!("typedef {ty} index_t;"));
                declare_walk(source, &walk, width);
                source.push(include_str!("locate.cl"));
                Ok(())
            })?;
            let (extent, stride) =
                (array.shape()[first + number], array.layout().strides()[first + number]);
            let words = [walk.len(), index.layout().offset(), extent, stride as usize, number];
            let memory = [
                Arg::Write(offsets.memory()),
                Arg::Write(faults.memory()),
                Arg::Read(index.memory()),
            ];
            // SAFETY: the walk stays among the indices, and there is an offset for each position.
            unsafe { self.launch_walk(&launcher, memory, &words, &walk, width)? };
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
        let sorted = self.sort_low_bytes(&flat, bytes, Direction::Ascending, true)?;
        let (grouped, origins) = sorted.with_positions();
        let launcher = self.launcher("overrule", &(), FULL_WIDTH, |source, _| {
            source.push(include_str!("overrule.cl"));
            Ok(())
        })?;
        let args = [
            Arg::Write(flat.memory()),
            Arg::Read(grouped.memory()),
            Arg::Read(origins.memory()),
            Arg::value(&count),
        ];
        // SAFETY: all three arrays have `count` elements, and the origins are positions in them.
        unsafe { self.launch_groups(&launcher, count.div_ceil(launcher.width), &args) }
    }

    /// Copies the picked elements into a new array.
    #[track_caller]
    pub(crate) fn read_picks(&self, picks: &Picks) -> Result<Array> {
        let output = self.output(&picks.shape, picks.array.dtype())?;
        self.transfer(picks, &output, false)?;
        Ok(output)
    }

    /// Assigns `values`, converted and broadcast, to picks that are all different.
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

    fn transfer(&self, picks: &Picks, plain: &Array, scatter: bool) -> Result<()> {
        let Picks { array, shape, strides, offsets, scale } = picks;
        let stretched = |array: &Array| array.layout().broadcast_strides(shape);
        let walk = walk_all(shape, &[strides.clone(), stretched(offsets)?, stretched(plain)?]);
        if walk.len() == 0 {
            return Ok(());
        }
        let (item, width) =
            (array.dtype().bits(), IndexWidth::covering(walk.len(), [*array, plain]));
        let key = (item, walk.form(), width, scatter);
        let launcher = self.launcher("transfer", &key, FULL_WIDTH, |source, _| {
            let ty = source.ty(item);
            source.push(&format!("typedef {ty} item_t;"));
            source.define("SCATTER", scatter);
            declare_walk(source, &walk, width);
            source.push(include_str!("transfer.cl"));
            Ok(())
        })?;
        let words = [walk.len(), array.layout().offset(), plain.layout().offset(), *scale as usize];
        let memory = match scatter {
            true => {
                [Arg::Write(array.memory()), Arg::Read(offsets.memory()), Arg::Read(plain.memory())]
            }
            false => {
                [Arg::Read(array.memory()), Arg::Read(offsets.memory()), Arg::Write(plain.memory())]
            }
        };
        // SAFETY: picks are elements of their array, and the other two are broadcast to the walk.
        unsafe { self.launch_walk(&launcher, memory, &words, &walk, width) }
    }

    /// Launches one work-item for each position of `walk`.
    ///
    /// # Safety
    /// As for [`launch_groups`](Self::launch_groups).
    unsafe fn launch_walk(
        &self,
        launcher: &Launcher,
        memory: [Arg; 3],
        words: &[usize],
        walk: &Walk,
        width: IndexWidth,
    ) -> Result<()> {
        let mut steps = Args::new(width);
        steps.walk(walk);
        let args: SmallVec<[Arg; 16]> =
            memory.into_iter().chain([plan(words)]).chain(steps.iter()).collect();
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch_groups(launcher, walk.len().div_ceil(launcher.width), &args) }
    }
}
