//! Sharing one pass of a reduction out among work-groups.

use std::cmp::Reverse;

use super::Reduction;
use crate::array::codegen::walk::Walk;
use crate::array::tuning::Tuning;
use crate::array::{DType, Expr, Layout, Result, Shape, Strides};

/// What a CPU work-item takes.
#[derive(Clone, Copy, Hash, PartialEq)]
pub enum Share {
    /// A chunk of one output.
    Along,
    /// The same, but only until an element has decided its total.
    UntilDecided,
    /// Many outputs in turn, each of which has one short run.
    Short,
    /// This many outputs, if the fastest axis is a kept one.
    Across(usize),
    /// A few rows at a time, side by side.
    Abreast,
    /// A chunk of each of these few columns of a tall matrix.
    Narrow(usize),
    /// The same, if it finds positions in a stored matrix.
    NarrowPositions(usize),
    /// Many whole rows of such a matrix.
    Points(usize),
    /// A block of rows, whose floats it adds up in vectors of this many.
    RowSums(usize),
    /// The same for a block of at most `widest` columns.
    ColumnSums { lanes: usize, widest: usize },
}

/// How a CPU work-item is vectorised.
#[derive(Clone, Copy, Hash)]
pub struct CpuForm {
    pub share: Share,
    /// A bit for each of the first operands whose fastest axis has stride one.
    pub unit_steps: u8,
    /// The same for strides zero and two. The latter is that of the parts of complex numbers.
    pub zero_steps: u8,
    pub double_steps: u8,
    /// The same for having one row for all, if the kernel takes several rows together.
    pub shared_rows: u8,
}

impl CpuForm {
    /// The form whose vectors run along the last axis of `fastest`.
    fn along(fastest: &Walk, share: Share) -> CpuForm {
        // A single element is as good as contiguous, which saves a variant.
        let [unit_steps, zero_steps, double_steps] = match fastest.len() {
            0 | 1 => [u8::MAX >> (8 - fastest.strides.len().clamp(1, 8)), 0, 0],
            _ => [1, 0, 2].map(|step| with_step(fastest, step)),
        };
        CpuForm { share, unit_steps, zero_steps, double_steps, shared_rows: 0 }
    }

    /// The form for a tall matrix, if each operand is the whole of it with no gaps, one row or one column.
    fn of_narrow(rows: &Walk, columns: &Walk, share: Share, tuning: &Tuning) -> Option<CpuForm> {
        let has_known_steps = |(down, across): (&Strides, &Strides)| match (&down[..], &across[..])
        {
            (&[pitch], [1]) => pitch == 0 || pitch == columns.len() as isize,
            steps => matches!(steps, ([0 | 1], [0])),
        };
        let is_suited = rows.len() >= tuning.reduce_least_work
            && rows.strides.len() <= u8::BITS as usize
            && rows.strides.iter().zip(&columns.strides).all(has_known_steps);
        is_suited
            .then(|| CpuForm { shared_rows: with_step(rows, 0), ..CpuForm::along(columns, share) })
    }
}

/// A bit for each of the first eight operands that has this `step` along the last axis of `walk`.
fn with_step(walk: &Walk, step: isize) -> u8 {
    let operands = walk.strides.iter().take(8).enumerate();
    operands.map(|(n, own)| u8::from(own.last() == Some(&step)) << n).sum()
}

/// Each work-group takes one chunk of one block of outputs.
#[derive(Default)]
pub struct Division {
    pub blocks: usize,
    pub chunk_length: usize,
    /// On a GPU, `1 << lane_bits` work-items share the elements of each output.
    pub lane_bits: usize,
    /// The bit of the local id at which a work-item's lane starts.
    pub lane_shift: usize,
    /// The same for its output among those of the block.
    pub column_shift: usize,
}

/// The loops of one pass.
pub struct Loops {
    pub kept: Walk,
    pub reduced: Walk,
}

impl Loops {
    /// Those of the first pass, which merges `input` of `shape` along `axes`.
    pub fn over(
        reduction: Reduction,
        input: &Expr,
        shape: &[usize],
        mut axes: Shape,
    ) -> Result<Loops> {
        let strides = input.strides(shape)?;
        axes.sort_unstable();
        if !reduction.finds_position() {
            axes.sort_by_key(|&axis| Reverse(strides.iter().map(|own| own[axis].abs()).max()));
        }
        Ok(Loops {
            kept: Walk::over(shape, &strides, (0..shape.len()).filter(|axis| !axes.contains(axis))),
            reduced: Walk::over(shape, &strides, axes.iter().copied()),
        })
    }

    /// Whether neighbouring outputs read nearer memory than one output's neighbouring elements.
    fn run_across(&self) -> bool {
        let distance = |walk: &Walk| -> usize {
            let step = |strides: &[isize]| strides[strides.len() - 1].unsigned_abs().min(1 << 40);
            walk.strides.iter().map(|strides| step(strides)).sum()
        };
        self.kept.len() > 1 && distance(&self.kept) < distance(&self.reduced)
    }

    /// The kept axes from the farthest in memory to the nearest, if visiting the outputs in that
    /// order saves more than it then costs to put them in their own.
    pub fn better_order(
        &self,
        input: &Expr,
        shape: &[usize],
        axes: &[usize],
        tuning: &Tuning,
    ) -> Option<Shape> {
        let elements = self.kept.len().saturating_mul(self.reduced.len());
        if self.kept.rank() == 1 || elements < tuning.reduce_least_to_reorder {
            return None;
        }
        // An operand that is broadcast is small, and stays in a cache.
        let is_whole = |layout: &&Layout| layout.shape() == shape && !layout.repeats();
        let whole = || input.arrays().iter().map(|array| array.layout()).filter(is_whole);
        let distance =
            |axis: usize| -> usize { whole().map(|it| it.strides()[axis].unsigned_abs()).sum() };
        let long_axes = (0..shape.len()).filter(|&axis| shape[axis] > 1);
        let mut kept: Shape = long_axes.clone().filter(|axis| !axes.contains(axis)).collect();
        let (usual, nearest) = (*kept.last()?, long_axes.min_by_key(|&axis| distance(axis))?);
        kept.sort_by_key(|&axis| Reverse(distance(axis)));
        let is_long_row = |&axis: &usize| {
            distance(axis) <= tuning.reduce_interleaved_rows * distance(nearest)
                && shape[axis] * input.dtype().size() >= tuning.reduce_least_lone_row
        };
        let has_long_rows = axes.iter().any(is_long_row);
        (kept.last() != Some(&usual) && !has_long_rows).then_some(kept)
    }

    /// Whether many outputs on a CPU read the same elements of `operand`, which are too far apart to
    /// become vectors. Such is a column that multiplies a matrix.
    pub fn rereads_with_gaps(&self, operand: usize, tuning: &Tuning) -> bool {
        tuning.is_cpu
            && self.kept.len() >= tuning.reduce_least_rereads
            && self.kept.len().saturating_mul(self.reduced.len()) >= tuning.reduce_least_to_copy
            && self.kept.strides.len() > 1
            && self.kept.strides[operand].iter().all(|&stride| stride == 0)
            && matches!(self.reduced.strides[operand][..], [..0 | 2..])
    }

    pub fn cpu_form(&self, tuning: &Tuning, dtype: DType) -> CpuForm {
        let (length, has_many) = (self.reduced.len(), self.kept.len() > 1);
        let is_short = has_many && self.reduced.rank() == 1 && length < tuning.reduce_short_row;
        // A few long columns fill no vector side by side, so each is taken by itself, unless every
        // element would then cost a line of the cache.
        let is_short_of_a_vector = |items: usize| {
            items.saturating_mul(dtype.size().max(4)) < tuning.reduce_least_row_bytes
        };
        let mut pitches = self.reduced.strides.iter().filter_map(|strides| strides.last());
        let is_narrow = is_short_of_a_vector(self.kept.len())
            && pitches.all(|pitch| is_short_of_a_vector(pitch.unsigned_abs() / 2))
            && length >= tuning.reduce_least_work;
        let across = (self.run_across() && !is_narrow)
            || (has_many && !is_short && length < tuning.reduce_lanes);
        match (across, is_short) {
            (true, _) => {
                let columns = tuning.reduce_row_bytes / dtype.size().max(4);
                CpuForm::along(&self.kept, Share::Across(columns))
            }
            (false, true) => CpuForm::along(&self.reduced, Share::Short),
            (false, false) => CpuForm::along(&self.reduced, Share::Along),
        }
    }

    /// Rows side by side, if that suits them. The lanes of each must be one vector.
    pub fn abreast(&self, along: CpuForm, tuning: &Tuning, dtype: DType) -> Option<CpuForm> {
        let lanes = tuning.reduce_abreast_bytes / dtype.size();
        let is_suited = self.reduced.rank() == 1
            && (1..=2 * tuning.reduce_lane_run).contains(&(self.reduced.len() / lanes))
            && self.kept.shape[self.kept.rank() - 1] >= 2 * tuning.reduce_abreast
            && self.kept.len() * self.reduced.len() >= tuning.reduce_least_abreast;
        is_suited.then(|| CpuForm {
            share: Share::Abreast,
            shared_rows: with_step(&self.kept, 0),
            ..along
        })
    }

    /// The form for sums in vectors in place of the `usual` one, if they suit the work.
    pub fn in_vectors(&self, usual: CpuForm, tuning: &Tuning, dtype: DType) -> Option<CpuForm> {
        let (extent, length) = (self.kept.shape[self.kept.rank() - 1], self.reduced.len());
        let lanes_in = |elements: usize| {
            let most = elements.min(tuning.reduce_abreast_bytes / dtype.size());
            (most >= 4).then(|| 1 << most.ilog2())
        };
        match usual.share {
            _ if self.kept.len().saturating_mul(length) < tuning.reduce_least_abreast => None,
            Share::Across(widest) => Some(CpuForm {
                share: Share::ColumnSums { lanes: lanes_in(extent)?, widest },
                ..usual
            }),
            // Rows go four at a time, and a work-item has those of one line of outputs. A few short rows
            // would give it too little work.
            _ if self.reduced.rank() > 1 || extent < 3 || extent.max(length) < 16 => None,
            _ => Some(CpuForm {
                share: Share::RowSums(lanes_in(length)?),
                shared_rows: with_step(&self.kept, 0),
                ..usual
            }),
        }
    }

    /// The form for merging each of a few long columns, if that is the work.
    pub fn narrow(&self, tuning: &Tuning) -> Option<CpuForm> {
        let columns =
            Some(self.kept.len()).filter(|it| (2..=tuning.reduce_narrow_columns).contains(it))?;
        CpuForm::of_narrow(&self.reduced, &self.kept, Share::Narrow(columns), tuning)
    }

    /// The same for finding a position in each, of one stored matrix.
    pub fn narrow_positions(&self, tuning: &Tuning) -> Option<CpuForm> {
        // The usual kernel already reads each of two columns in vectors. The matrix must not be broadcast.
        let is_suited =
            |it: &CpuForm| self.kept.len() > 2 && (it.unit_steps, it.shared_rows) == (1, 0);
        let narrow = self.narrow(tuning).filter(is_suited)?;
        Some(CpuForm { share: Share::NarrowPositions(self.kept.len()), ..narrow })
    }

    /// The same for merging each of many very short rows.
    pub fn points(&self, tuning: &Tuning) -> Option<CpuForm> {
        let columns =
            Some(self.reduced.len()).filter(|it| (2..=tuning.reduce_point_columns).contains(it))?;
        CpuForm::of_narrow(&self.kept, &self.reduced, Share::Points(columns), tuning)
    }

    pub fn divide_for_cpu(&self, tuning: &Tuning, share: Share, units: usize) -> Division {
        let (outputs, length) = (self.kept.len(), self.reduced.len());
        let extent = self.kept.shape[self.kept.rank() - 1];
        let blocks_of = |each: usize| outputs / extent * extent.div_ceil(each);
        let usual_chunk = tuning.reduce_lane_run * tuning.reduce_lanes;
        let even_chunk = |blocks: usize| {
            length.div_ceil((tuning.reduce_groups_per_unit * units).div_ceil(blocks))
        };
        let (blocks, chunk_length) = match share {
            Share::Along => (outputs, usual_chunk),
            // Each chunk stops by itself, so there are only as many as keep the device busy.
            Share::UntilDecided => (outputs, even_chunk(outputs).max(usual_chunk)),
            Share::Short => (blocks_of(tuning.reduce_short_outputs), tuning.reduce_short_row),
            Share::Abreast => {
                let rows = (tuning.reduce_least_abreast / length).max(4 * tuning.reduce_abreast);
                (blocks_of(rows), length)
            }
            Share::RowSums(lanes) => {
                let rows = tuning.reduce_least_abreast.div_ceil(length).next_multiple_of(4);
                let longest = tuning.reduce_lane_run * tuning.reduce_lane_run / 2 * lanes;
                let chunk_length = even_chunk(blocks_of(rows)).clamp(4 * usual_chunk, longest);
                (blocks_of(rows), chunk_length.next_multiple_of(lanes))
            }
            // Narrower blocks keep the device busy without a second pass, if memory is no bottleneck.
            // The kernel needs two vectors in each.
            Share::ColumnSums { widest, .. }
                if blocks_of(widest / 8) >= units
                    && outputs * length <= tuning.reduce_small_array =>
            {
                let even = outputs / (tuning.reduce_groups_per_unit * units);
                (blocks_of(even.clamp(widest / 8, widest)), length)
            }
            Share::Narrow(_) | Share::NarrowPositions(_) => (1, tuning.reduce_narrow_chunk),
            Share::Points(_) => (blocks_of(tuning.reduce_narrow_chunk), length),
            Share::Across(columns) | Share::ColumnSums { widest: columns, .. } => {
                let blocks = blocks_of(columns);
                let chunk_length =
                    even_chunk(blocks).clamp(tuning.reduce_least_run, tuning.reduce_longest_run);
                (blocks, chunk_length.max(tuning.reduce_least_work / extent))
            }
        };
        Division { blocks, chunk_length, ..Default::default() }
    }

    pub fn divide_for_gpu(
        &self,
        tuning: &Tuning,
        width: usize,
        batch: usize,
        units: usize,
    ) -> Division {
        let (outputs, length, across) = (self.kept.len(), self.reduced.len(), self.run_across());
        let most_lanes = match across {
            true => width / outputs.next_power_of_two().min(tuning.reduce_columns),
            false => width,
        };
        // A small reduction waits for launches rather than for memory, so it takes narrower
        // columns and longer runs if that saves a pass.
        let longest = (tuning.reduce_small_batches * batch).max(2 * tuning.reduce_least_run);
        let enough = length.div_ceil(longest).next_power_of_two();
        let is_small = outputs.saturating_mul(length) <= tuning.reduce_small_array
            && enough <= most_lanes.max(width / tuning.reduce_fewest_columns);
        let (most_lanes, longest) = match is_small {
            true => {
                let short = (length / (2 * batch)).min(width / tuning.reduce_fewest_columns);
                (
                    most_lanes
                        .max(enough)
                        .max(short.min(tuning.reduce_small_items * units / outputs)),
                    longest,
                )
            }
            false => (most_lanes, 2 * tuning.reduce_least_run),
        };
        let lane_bits = (length / batch).min(most_lanes).max(1).ilog2() as usize;
        let columns = width >> lane_bits;
        let blocks = outputs.div_ceil(columns);
        // Many short chunks keep the device evenly busy to the end, but a single one saves a pass.
        let per_lane = match length.div_ceil(1 << lane_bits) {
            all if all <= longest => all.max(1),
            all => (all.saturating_mul(blocks) / (tuning.reduce_groups_per_unit * units))
                .clamp(tuning.reduce_least_run, tuning.reduce_longest_run),
        };
        let chunk_length = per_lane.next_multiple_of(batch) << lane_bits;
        let (lane_shift, column_shift) =
            if across { (columns.ilog2() as usize, 0) } else { (0, lane_bits) };
        Division { blocks, chunk_length, lane_bits, lane_shift, column_shift }
    }
}
