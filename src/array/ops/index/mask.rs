//! Finding, reading and writing the elements that a mask picks.
//!
//! The size of each result depends on the data, so these operations wait for the device.

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::error::show;
use crate::array::ops::index::{Picks, note_positions};
use crate::array::{Array, DType, Error, Executor, Expr, Kind, Op, Result, Strides};
use crate::census::PinnedCaller;

/// The most chunks of a mask. A GPU adds up 16 bits of each one's count in 32.
const MOST_CHUNKS: usize = 1 << 16;

parameters! {
    struct Count<'a> {
        /// The number of true elements in each chunk.
        counts: Out<'a> = "uint",
        /// On a GPU, a bit for each element.
        packed: Option<Out<'a>> = "ushort",
        mask: In<'a> = "uchar",
        /// Whether the mask starts at a multiple of 16 bytes.
        is_aligned: bool,
        length: usize,
        /// A multiple of 16.
        chunk_length: usize,
    }
}

parameters! {
    struct Compact<'a> {
        /// What the true elements pick.
        output: Out<'a> = "item_t",
        counts: In<'a> = "uint",
        /// On a GPU, it is packed.
        mask: In<'a> = "mask_t",
        length: usize,
        chunk_length: usize,
        /// The vector that they pick from, if not from the positions.
        source: Option<In<'a>> = "item_t",
        stride: isize,
        /// With this, a GPU gives the rows of the positions as the output, and their columns here.
        columns: Option<Out<'a>> = "item_t",
        row_length: usize,
    }
}

/// A mask whose true elements have been counted.
struct Counted {
    /// It is contiguous, and on a GPU packed.
    mask: Array,
    length: usize,
    chunk_length: usize,
    counts: Array,
    total: usize,
}

/// What to list for the true elements.
enum Wanted<'a> {
    Positions,
    /// Those at their positions in a vector that is as long as the mask.
    Items(&'a Array),
    /// On a GPU, their rows if those have this length. Their columns go to the array.
    Rows(usize, &'a Array),
}

impl Executor<'_> {
    /// For each axis, the `Int64` indices of the non-zero elements of `input`, in C order.
    #[track_caller]
    pub fn nonzero(&self, input: &Array) -> Result<Vec<Array>> {
        let _caller = PinnedCaller::new();
        let indices = self.indices_of_true(input)?;
        for (along, &extent) in indices.iter().zip(input.shape()) {
            note_positions(along, extent, extent == input.len());
        }
        Ok(indices)
    }

    fn indices_of_true(&self, input: &Array) -> Result<Vec<Array>> {
        if input.rank() == 0 {
            return Err(Error::Shape("nonzero needs an array with at least one axis".into()));
        }
        if let (&[_, row_length], false) = (input.shape(), self.is_cpu()) {
            return self.on_one_state(input, |mask| {
                let counted = self.count_true(mask)?;
                let columns = self.output(&[counted.total], DType::Int64)?;
                Ok(vec![self.compact(&counted, Wanted::Rows(row_length, &columns))?, columns])
            });
        }
        let positions = self.true_positions(input)?;
        if input.rank() == 1 {
            return Ok(vec![positions]);
        }
        (0..input.rank())
            .map(|axis| self.eval(index_along(&positions, input.shape(), axis)))
            .collect()
    }

    /// NumPy's `array[mask]`. The mask has the shape of the leading axes, and one axis replaces
    /// them, with an entry for each of its non-zero elements.
    #[track_caller]
    pub fn mask_select(&self, array: &Array, mask: &Array) -> Result<Array> {
        check_mask(array, mask)?;
        if mask.shape() != array.shape() {
            return self.read_picks(&self.pick_masked(array, &self.true_positions(mask)?, mask)?);
        }
        let _caller = PinnedCaller::new();
        self.on_one_state(mask, |mask| {
            let counted = self.count_true(mask)?;
            // Elements that are evenly spaced need no list of their positions, and making them so
            // costs less than a long list.
            let is_dense = counted.total * self.tuning().mask_copied_share >= array.len();
            match array.try_reshape(&[array.len()])? {
                Some(vector) => self.compact(&counted, Wanted::Items(&vector)),
                None if is_dense => self.compact(&counted, Wanted::Items(&self.flatten(array)?)),
                None => self.read_picks(&self.pick_masked(
                    array,
                    &self.compact(&counted, Wanted::Positions)?,
                    mask,
                )?),
            }
        })
    }

    /// Assigns `values` to the elements that [`mask_select`](Self::mask_select) would read.
    #[track_caller]
    pub fn mask_assign<'e>(
        &self,
        array: &Array,
        mask: &Array,
        values: impl Into<Expr<'e>>,
    ) -> Result<()> {
        crate::profile::note_line();
        check_mask(array, mask)?;
        let values: Expr = values.into();
        if mask.shape() == array.shape()
            && values.shape()?.is_empty()
            && array.dtype().kind() != Kind::Opaque
            && (array.check_computed().is_ok() || self.queue().context().is_gated())
        {
            // One value needs no positions, and so no wait. But this way reads the array, and so
            // cannot mend a failure.
            let (mask, value) = (mask.expr().cast(DType::Bool), values.cast(array.dtype()));
            return self.assign(array, mask.select(&self.eval(value)?, array));
        }
        self.write_picks(&self.pick_masked(array, &self.true_positions(mask)?, mask)?, values)
    }

    /// `positions` are those of the true elements of `mask`.
    fn pick_masked<'a>(
        &self,
        array: &'a Array,
        positions: &Array,
        mask: &Array,
    ) -> Result<Picks<'a>> {
        let strides = [Strides::from_slice(array.layout().strides())];
        let masked = Walk::over(array.shape(), &strides, 0..mask.rank());
        let step = |axis: usize| {
            index_along(positions, &masked.shape, axis) * masked.strides[0][axis] as i64
        };
        let (offsets, scale) = match masked.rank() {
            1 => (positions.clone(), masked.strides[0][0]),
            rank => (self.eval((1..rank).fold(step(0), |sum, axis| sum + step(axis)))?, 1),
        };
        // SAFETY: positions are below the mask's length, which is that of the masked axes unless
        // there are no positions.
        unsafe { Picks::replacing(array, 0..mask.rank(), &offsets, scale) }
    }

    /// The positions, in C order, of the non-zero elements of `mask`.
    #[track_caller]
    pub(crate) fn true_positions(&self, mask: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.on_one_state(mask, |mask| self.compact(&self.count_true(mask)?, Wanted::Positions))
    }

    /// Waits for the number of non-zero elements in each chunk of `mask`.
    fn count_true(&self, mask: &Array) -> Result<Counted> {
        let mask = self.contiguous_as(mask, DType::Bool)?;
        let (tuning, length) = (self.tuning(), mask.len());
        let most = (self.limits().compute_units * tuning.mask_chunks_per_unit).min(MOST_CHUNKS);
        let chunk_length =
            length.div_ceil(most).clamp(1, 1 << 31).next_multiple_of(tuning.mask_run);
        let counts = self.output(&[length.div_ceil(chunk_length)], DType::UInt32)?;
        let packed = (!self.is_cpu()).then(|| self.output(&[length.div_ceil(16)], DType::UInt16));
        let packed = packed.transpose()?;
        if mask.is_empty() {
            return Ok(Counted { mask, length, chunk_length, counts, total: 0 });
        }
        let launcher = self.launcher("count", &(), tuning.group_width, |source, width| {
            self.write_sums(source, width);
            source.parameters::<Count>();
            source.push(include_str!("count.cl"));
            Ok(())
        })?;
        let count = Count {
            counts: Out(&counts),
            packed: packed.as_ref().map(Out),
            mask: In(&mask),
            is_aligned: mask.memory().alignment() >= 16 && mask.layout().offset() % 16 == 0,
            length,
            chunk_length,
        };
        // SAFETY: there is a count for each chunk, and a packed word for each 16 elements.
        unsafe { self.launch_groups(&launcher, counts.len(), &count) }?;
        let total = self.to_vec::<u32>(&counts)?.into_iter().map(|count| count as usize).sum();
        Ok(Counted { mask: packed.unwrap_or(mask), length, chunk_length, counts, total })
    }

    fn compact(&self, counted: &Counted, wanted: Wanted) -> Result<Array> {
        let (vector, row_length, columns) = match wanted {
            Wanted::Positions => (None, 0, None),
            Wanted::Items(vector) => (Some(vector), 0, None),
            Wanted::Rows(row_length, columns) => (None, row_length, Some(columns)),
        };
        let &Counted { ref mask, length, chunk_length, ref counts, total } = counted;
        let picked = self.output(&[total], vector.map_or(DType::Int64, Array::dtype))?;
        if total == 0 {
            return Ok(picked);
        }
        let (tuning, item, selects) = (self.tuning(), picked.dtype().bits(), vector.is_some());
        let launcher =
            self.launcher("compact", &(item, selects), tuning.group_width, |source, width| {
                self.write_sums(source, width);
                source.element("item", item);
                source.element("mask", mask.dtype());
                source.define("SELECTS", selects);
                source.parameters::<Compact>();
                source.push(include_str!("compact.cl"));
                Ok(())
            })?;
        let compact = Compact {
            output: Out(&picked),
            counts: In(counts),
            mask: In(mask),
            length,
            chunk_length,
            source: vector.map(In),
            stride: vector.map_or(0, |vector| vector.layout().strides()[0]),
            columns: columns.map(Out),
            row_length,
        };
        // SAFETY: each chunk writes as many picks as it has counted, after those of the chunks before
        // it. They are below the mask's length, which is the vector's.
        unsafe { self.launch_groups(&launcher, counts.len(), &compact) }?;
        Ok(picked)
    }

    pub(super) fn write_sums(&self, source: &mut Source, width: usize) {
        source.define("IS_CPU", self.is_cpu());
        if !self.is_cpu() {
            self.write_warps(source, width);
            source.push(include_str!("sums.cl"));
        }
    }
}

/// The index along `axis` of `shape` of the elements at `positions`.
fn index_along<'a>(positions: &'a Array, shape: &[usize], axis: usize) -> Expr<'a> {
    let elements = |axes: &[usize]| axes.iter().product::<usize>() as i64;
    // Narrow unsigned numbers are the quickest to divide.
    let working = if (1..=u32::MAX.into()).contains(&elements(shape)) {
        DType::UInt32
    } else {
        DType::UInt64
    };
    let mut index = positions.expr().cast(working);
    if axis + 1 < shape.len() {
        index = index.binary(Op::FloorDivide, elements(&shape[axis + 1..]));
    }
    if axis > 0 {
        index = index.binary(Op::Remainder, shape[axis] as i64);
    }
    index.cast(DType::Int64)
}

fn check_mask(array: &Array, mask: &Array) -> Result<()> {
    // The array API lets any axis of a mask be empty.
    let fits = |(&own, &masked): (&usize, &usize)| own == masked || own == 0;
    if mask.rank() > array.rank() || !mask.shape().iter().zip(array.shape()).all(fits) {
        let (mask, array) = (show(mask.shape()), show(array.shape()));
        return Err(Error::Index(format!("a mask of shape {mask} does not match shape {array}")));
    }
    Ok(())
}
