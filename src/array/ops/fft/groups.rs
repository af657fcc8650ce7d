//! How the lines of a pass are shared among work-groups, and which butterflies those do.

use super::kernel::{LOCAL_BYTES, VECTOR_BYTES, WIDEST_UNROLLED};
use super::lengths::{Factors, divisors, largest_prime, passes, stages, work_per_element};
use crate::array::codegen::launcher::{HOPPERS_LOCAL_BYTES, WARP};
use crate::array::{DType, Executor};

/// In the unit of [`work_per_element`]: what another launch costs, what a fold costs for each byte
/// that every work-item reads, and what is worth compiling a kernel that folds.
const LAUNCH: usize = 96_000;
const FOLDING_BYTE: usize = 80;
const LEAST_GAIN: usize = 9000;
/// Another pass also costs planning, and a trip through memory.
const PASS: usize = 2 * LAUNCH;

/// What one work-group does.
pub struct Group {
    /// Whether it has a kernel for its length.
    pub is_fixed: bool,
    /// A power of two.
    pub lines: usize,
    pub width: usize,
    pub radices: Factors,
}

impl Executor<'_> {
    /// Whether a job of so many `elements` is worth a kernel for its `length`.
    pub(super) fn has_own_kernel(&self, length: usize, elements: usize) -> bool {
        let least = match length.is_power_of_two() {
            true => self.tuning().fft_least_for_common_kernel,
            false => self.tuning().fft_least_for_own_kernel,
        };
        !self.is_cpu() && elements >= least
    }

    /// The most positions that a kernel for any length holds, or that a fixed one can.
    pub(super) fn fft_capacity(&self, dtype: DType, is_fixed: bool) -> usize {
        let bytes = match is_fixed && self.tuning().is_hopper {
            _ if self.is_cpu() => return self.tuning().fft_longest_line,
            true => HOPPERS_LOCAL_BYTES,
            false => self.limits().local_mem_size.min(LOCAL_BYTES),
        };
        1 << (bytes / dtype.size()).ilog2()
    }

    /// The fewest neighbouring bytes that a job of so many `elements` should move together.
    pub(super) fn fft_burst_for(&self, elements: usize, dtype: DType) -> usize {
        let tuning = self.tuning();
        let is_cached = elements * dtype.size() <= tuning.fft_cached_bytes;
        if is_cached { tuning.fft_least_burst } else { tuning.fft_burst }
    }

    /// `lengths`, or more passes if a few work-groups would take longer over their large primes than
    /// those launches do. The job has so many `elements`, and its sequences may be rows.
    pub(super) fn spread_passes(
        &self,
        lengths: Factors,
        elements: usize,
        are_rows: bool,
        dtype: DType,
    ) -> Factors {
        let longest = lengths.iter().copied().max().unwrap_or(1);
        if self.is_cpu() || largest_prime(longest) <= WIDEST_UNROLLED {
            return lengths;
        }
        let together = self.tuning().fft_least_burst / dtype.size();
        let share = elements / self.limits().compute_units;
        let cost = |lengths: &Factors| -> usize {
            let together = if are_rows && lengths.len() == 1 { 1 } else { together };
            let of_pass = |&length| PASS + share.max(together * length) * work_per_element(length);
            lengths.iter().map(of_pass).sum()
        };
        let shorter = passes(lengths.iter().product(), longest - 1);
        if cost(&shorter) < cost(&lengths) { shorter } else { lengths }
    }

    /// The length of a first pass that the second should do while it reads, or one. Otherwise the
    /// transform of these `sequences` takes so many `passes`.
    pub(super) fn length_to_fold(
        &self,
        [sequences, whole]: [usize; 2],
        passes: usize,
        are_rows: bool,
        dtype: DType,
    ) -> usize {
        let (tuning, capacity) = (self.tuning(), self.fft_capacity(dtype, false));
        // One pass in a kernel of its own is quick. The exception is a power of two that only Hopper's
        // larger buffer holds, since its parts get such kernels too.
        let is_quick = passes == 1
            && self.has_own_kernel(whole, sequences * whole)
            && (whole <= capacity || !whole.is_power_of_two());
        if self.is_cpu() || is_quick {
            return 1;
        }
        let together = if are_rows { 1 } else { tuning.fft_least_burst / dtype.size() };
        let most = self.limits().compute_units / sequences.div_ceil(together);
        if most < 2 {
            return 1;
        }
        let parts = divisors(whole, most.min(whole / WARP));
        let whole_work = work_per_element(whole);
        let cost = |(folded, own_work): (usize, usize)| {
            let elements = whole / folded * together;
            let rounds = folded * elements.div_ceil(tuning.fft_widest_group);
            elements * (whole_work - own_work) + rounds * FOLDING_BYTE * dtype.size()
        };
        let unfolded = if passes == 1 { cost((1, 0)).saturating_sub(LEAST_GAIN) } else { LAUNCH };
        let fitting = parts.into_iter().filter(|(folded, _)| whole / folded * together <= capacity);
        let best = fitting.map(|part| (cost(part), part.0)).min();
        best.filter(|&(cost, _)| cost < unfolded).map_or(1, |(_, folded)| folded)
    }

    /// For a pass of `lines` of this `length`. Unless they `are_rows`, neighbouring elements belong
    /// to different lines.
    pub(super) fn group_for(
        &self,
        [lines, length]: [usize; 2],
        are_rows: bool,
        folds: bool,
        dtype: DType,
    ) -> Group {
        // A pass that leaves out half of a large job may have lines that only such a kernel holds.
        let is_fixed =
            self.has_own_kernel(length, lines * length) || length > self.fft_capacity(dtype, false);
        assert!(length <= self.fft_capacity(dtype, is_fixed), "a line must fit the buffer");
        let tuning = self.tuning();
        let is_long = is_fixed && length >= tuning.fft_long_line;
        let radices = stages(length, if is_long { WIDEST_UNROLLED } else { 8 });
        if self.is_cpu() {
            let lines = VECTOR_BYTES / dtype.real().size();
            return Group { is_fixed, lines, width: tuning.group_width, radices };
        }

        let filling = |burst: usize| if are_rows { 1 } else { burst / dtype.size() };
        if folds {
            // Each work-item has many loads for one element.
            let (lines, widest) = (filling(tuning.fft_least_burst), tuning.fft_widest_group);
            let width = if is_fixed { (lines * length).clamp(WARP, widest) } else { widest };
            return Group { is_fixed, lines, width: width.next_power_of_two(), radices };
        }
        let usual = self.fft_capacity(dtype, false) / length;
        let (wanted, least) = match is_fixed {
            true => {
                let bursts = filling(2 * tuning.fft_burst).min(usual);
                ((tuning.fft_group_elements / length).max(bursts), tuning.group_width)
            }
            false => (usual, 2 * tuning.group_width),
        };
        // A small job is spread over all compute units, as far as each work-item still has work.
        let units = self.limits().compute_units;
        let share = (lines / (tuning.fft_groups_per_unit * units).max(1)).max(least / length);
        let taken = wanted
            .min(share)
            .max(filling(self.fft_burst_for(lines * length, dtype)))
            .min(lines.next_power_of_two())
            .min(self.fft_capacity(dtype, is_fixed) / length)
            .clamp(1, tuning.group_width);
        let taken = 1 << taken.ilog2();

        let (elements, has_unit_to_itself) = (taken * length, lines <= taken * units);
        let usual_share = tuning.fft_item_elements;
        let width = match is_fixed {
            // Few wide butterflies take so many registers that narrow groups fill a unit best.
            true if is_long && elements > tuning.fft_group_elements => {
                let narrow = (elements / (4 * usual_share)).max(tuning.group_width);
                if has_unit_to_itself { elements / (2 * usual_share) } else { narrow }
            }
            true if has_unit_to_itself => elements / (usual_share / 2),
            true if !are_rows && !length.is_power_of_two() => elements / (2 * usual_share),
            // At least four work-items share a row, so that they read whole bursts.
            true => (elements / usual_share).max(4 * taken).min(elements),
            false if has_unit_to_itself && elements > least => tuning.fft_widest_group,
            false => tuning.group_width,
        };
        let width = width.next_power_of_two().clamp(WARP, tuning.fft_widest_group).max(taken);
        Group { is_fixed, lines: taken, width, radices }
    }
}
