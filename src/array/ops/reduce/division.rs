//! Sharing one pass of a reduction out among work-groups.

use std::cmp::Reverse;

use super::Reduction;
use crate::array::codegen::walk::Walk;
use crate::array::tuning::Tuning;
use crate::array::{DType, Expr, Layout, Result, Shape};

/// How a CPU work-item is vectorised.
#[derive(Clone, Copy, Hash)]
pub struct CpuForm {
    /// If the fastest axis is a kept one, how many outputs a work-item takes.
    pub across: Option<usize>,
    /// Otherwise, whether each output has one short run, so that a work-item takes many in turn.
    pub is_short: bool,
    /// Whether it takes a few rows side by side instead. If so, there is a bit for each operand that has
    /// one row for them all.
    pub abreast: Option<u8>,
    /// A bit for each of the first operands whose fastest axis has stride one.
    pub unit_steps: u8,
    /// The same for strides zero and two. The latter is that of the parts of complex numbers.
    pub zero_steps: u8,
    pub double_steps: u8,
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
        let is_short = is_short && !across;
        let fastest = if across { &self.kept } else { &self.reduced };
        // A single element is as good as contiguous, which saves a variant.
        let is_unit = |n: usize| fastest.len() <= 1 || fastest.strides[n].last() == Some(&1);
        let operands = 0..fastest.strides.len().min(8);
        let across = across.then(|| tuning.reduce_row_bytes / dtype.size().max(4));
        let unit_steps = operands.clone().map(|n| u8::from(is_unit(n)) << n).sum();
        let [zero_steps, double_steps] = [0, 2].map(|step| {
            let has_it = |n: usize| !is_unit(n) && fastest.strides[n].last() == Some(&step);
            operands.clone().map(|n| u8::from(has_it(n)) << n).sum()
        });
        CpuForm { across, is_short, abreast: None, unit_steps, zero_steps, double_steps }
    }

    /// What [`CpuForm::abreast`] should be, if the lanes of a row are one vector.
    pub fn abreast(&self, cpu: CpuForm, tuning: &Tuning, dtype: DType) -> Option<u8> {
        let lanes = tuning.reduce_abreast_bytes / dtype.size();
        let is_suited = cpu.across.is_none()
            && !cpu.is_short
            && self.reduced.rank() == 1
            && (1..=2 * tuning.reduce_lane_run).contains(&(self.reduced.len() / lanes))
            && self.kept.shape[self.kept.rank() - 1] >= 2 * tuning.reduce_abreast
            && self.kept.len() * self.reduced.len() >= tuning.reduce_least_abreast;
        let operands = self.kept.strides.iter().take(8).enumerate();
        is_suited.then(|| operands.map(|(n, own)| u8::from(own.last() == Some(&0)) << n).sum())
    }

    pub fn divide_rows_abreast(&self, tuning: &Tuning) -> Division {
        let (extent, length) = (self.kept.shape[self.kept.rank() - 1], self.reduced.len());
        let share = (tuning.reduce_least_abreast / length).max(4 * tuning.reduce_abreast);
        let blocks = self.kept.len() / extent * extent.div_ceil(share);
        Division { blocks, chunk_length: length, ..Default::default() }
    }

    pub fn divide_short_rows(&self, tuning: &Tuning) -> Division {
        let extent = self.kept.shape[self.kept.rank() - 1];
        let blocks = self.kept.len() / extent * extent.div_ceil(tuning.reduce_short_outputs);
        Division { blocks, chunk_length: tuning.reduce_short_row, ..Default::default() }
    }

    pub fn divide_for_cpu(&self, tuning: &Tuning, across: Option<usize>, units: usize) -> Division {
        let (outputs, length) = (self.kept.len(), self.reduced.len());
        let Some(columns) = across else {
            let chunk_length = tuning.reduce_lane_run * tuning.reduce_lanes;
            return Division { blocks: outputs, chunk_length, ..Default::default() };
        };
        let extent = self.kept.shape[self.kept.rank() - 1];
        let blocks = outputs / extent * extent.div_ceil(columns);
        let chunk_length = length
            .div_ceil((tuning.reduce_groups_per_unit * units).div_ceil(blocks))
            .clamp(tuning.reduce_least_run, tuning.reduce_longest_run)
            .max(tuning.reduce_least_work / extent);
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
