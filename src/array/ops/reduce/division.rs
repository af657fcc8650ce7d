//! Sharing one pass of a reduction out among work-groups.

use std::cmp::Reverse;

use super::Reduction;
use crate::array::codegen::walk::Walk;
use crate::array::tuning::Tuning;
use crate::array::{DType, Expr, Result, Shape};

/// How a CPU work-item is vectorised.
#[derive(Clone, Copy, Hash)]
pub struct CpuForm {
    /// If the fastest axis is a kept one, how many outputs a work-item takes.
    pub across: Option<usize>,
    /// Otherwise, whether each output has one short run, so that a work-item takes many in turn.
    pub is_short: bool,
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
        // A few long columns fill no vector side by side, so each is taken by itself.
        let is_narrow = self.kept.len().saturating_mul(dtype.size().max(4))
            < tuning.reduce_least_row_bytes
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
        CpuForm { across, is_short, unit_steps, zero_steps, double_steps }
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
