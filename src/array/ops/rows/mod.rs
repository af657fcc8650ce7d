//! Formulas with totals over the last axis, such as a softmax, in one kernel.
//!
//! The kernel sweeps a row once for each total that needs an earlier one, and once more for the
//! results. Only the first sweep should have to wait for memory: the others find the row in a
//! cache.

mod kernel;
mod sweeps;

use smallvec::SmallVec;

use crate::array::codegen::args::{Args, IndexWidth};
use crate::array::codegen::inputs::Inputs;
use crate::array::codegen::params::Parameter;
use crate::array::codegen::walk::{Walk, WalkForm};
use crate::array::formula::Formula;
use crate::array::{Array, Executor, Expr, Result, Strides};

/// The most totals in one kernel. With complex doubles they take 16 KiB of local memory.
pub(crate) const MOST_TOTALS: usize = 4;

/// All that the kernel's source depends on.
#[derive(Hash)]
struct Form<'a> {
    formula: &'a Formula,
    results: &'a [u16],
    /// The loops over the rows.
    walk: WalkForm,
    /// Each output's step along a row and then each input's, if that is zero or one.
    steps: SmallVec<[Option<u8>; 8]>,
    index: IndexWidth,
    /// The elements that a GPU's work-item keeps in registers.
    per_lane: usize,
}

impl Executor<'_> {
    /// Whether one kernel should take arrays of `shape` through their totals over the last axis.
    pub(crate) fn suits_rows(&self, shape: &[usize]) -> bool {
        let (Some(&length), tuning) = (shape.last(), self.tuning()) else { return false };
        let len: usize = shape.iter().product();
        (tuning.rows_shortest..=tuning.rows_longest).contains(&length)
            && (len / length >= self.limits().compute_units || len <= tuning.rows_small_array)
    }

    /// Computes the steps `results` of `expr` into `outputs`.
    ///
    /// # Safety
    /// All arrays have one shape, which is not empty, and no output overlaps another array. An
    /// output has the type of its step, and repeats an element only along a row on which that step
    /// is constant.
    pub(crate) unsafe fn sweep_rows(
        &self,
        outputs: &[&Array],
        results: &[u16],
        expr: &Expr,
    ) -> Result<()> {
        let (shape, tuning) = (outputs[0].shape(), self.tuning());
        let arrays = || outputs.iter().chain(expr.arrays()).copied();
        let strides: SmallVec<[Strides; 8]> =
            arrays().map(|array| array.layout().strides().into()).collect();
        let last = shape.len() - 1;
        let mut walk = Walk::over(shape, &strides, 0..last);
        if walk.rank() > 2 {
            walk.pad_to(walk.rank().next_multiple_of(4));
        }
        let (rows, length) = (walk.len(), shape[last]);
        let known = |strides: &Strides| u8::try_from(strides[last]).ok().filter(|&step| step <= 1);
        let form = Form {
            formula: expr.formula(),
            results,
            walk: walk.form(),
            steps: strides.iter().map(known).collect(),
            index: IndexWidth::covering(rows * length, arrays()),
            per_lane: if last == 0 { tuning.rows_per_lane_of_vector } else { tuning.rows_per_lane },
        };
        let launcher = self.launcher("array_rows", &form, tuning.group_width, |source, _| {
            source.name_steps(form.formula);
            kernel::write(source, &form, tuning)
        })?;

        // On a CPU, the rows of a work-item. On a GPU, the logarithm of a row's work-items.
        let (share, groups) = if self.is_cpu() {
            let each = rows
                .div_ceil(tuning.elementwise_most_items)
                .max(tuning.elementwise_least_run.div_ceil(length));
            (each, rows.div_ceil(each))
        } else {
            let lanes = length.div_ceil(form.per_lane).next_power_of_two();
            let lanes = lanes.max(length.min(4)).min(launcher.width);
            (lanes.ilog2() as usize, rows.div_ceil(launcher.width >> lanes.ilog2()))
        };
        let mut args = Args::default();
        for output in outputs {
            args.overwrites(output).index(output.layout().offset() as isize, form.index);
        }
        Inputs::of(expr, form.index).pass(&mut args)?;
        args.walk(&walk, form.index);
        let unknown = strides.iter().filter(|own| known(own).is_none()).map(|own| own[last]);
        for value in unknown.chain([rows, length, share].map(|count| count as isize)) {
            args.index(value, form.index);
        }
        // SAFETY: the kernel visits each element of the shape, with each array's own strides.
        unsafe { self.launch_with(&launcher, groups, &args) }
    }
}
