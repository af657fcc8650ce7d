//! The divide and conquer of [`host::divide`](super::host::divide), for a GPU that has doubles.
//!
//! It goes up from single rows, and merges all parts of one level, in all matrices, with the same
//! four launches. `parts.cl` describes the tables that those pass on.

use std::ops::Range;

use super::spectral::NOT_FINITE;
use super::stacks::block;
use crate::array::codegen::launcher::WARP;
use crate::array::codegen::params::{In, InOut, parameters};
use crate::array::{Array, DType, Executor, Result};

const REAL_TABLES: usize = 10;
const INTEGER_TABLES: usize = 4;

parameters! {
    /// All arrays are contiguous.
    struct Level<'a> {
        reals: InOut<'a> = "double",
        integers: InOut<'a> = "int",
        fault: InOut<'a> = "uint",
        values: InOut<'a> = "stored_t",
        /// These have a square for each matrix and set of vectors, with a vector in each row. Only the
        /// parts' blocks on the diagonal have a meaning.
        weights: Option<InOut<'a>> = "stored_t",
        merged: Option<InOut<'a>> = "stored_t",
        halves: Option<In<'a>> = "stored_t",
        core: In<'a> = "stored_t",
        count: usize,
        side: usize,
        depth: usize,
        is_first: bool,
    }
}

/// The name of a kernel, and its text.
macro_rules! kernel {
    ($name:literal) => {
        ($name, concat!(include_str!("parts.cl"), include_str!(concat!($name, ".cl"))))
    };
}

fn halves_of(part: &Range<usize>) -> [Range<usize>; 2] {
    let cut = part.start + part.len().div_ceil(2);
    [part.start..cut, cut..part.end]
}

impl Executor<'_> {
    pub(super) fn divides_on_device(&self) -> bool {
        !self.is_cpu() && self.limits().has_fp64
    }

    /// The values of contiguous cores with at least two rows, which are bidiagonal if there are two
    /// `SETS` of vectors. This waits for the device.
    pub(super) fn divide_on_device<const SETS: usize>(
        &self,
        cores: &Array,
        vectors: Option<[&Array; SETS]>,
    ) -> Result<Array> {
        let ([count, size], dtype) = ([cores.shape()[0], cores.shape()[1] / 2], cores.dtype());
        let defines = [
            ("SINGULAR", SETS - 1),
            ("SINGLE", usize::from(dtype == DType::Float32)),
            ("REAL_TABLES", REAL_TABLES),
            ("INTEGER_TABLES", INTEGER_TABLES),
        ];
        let compile = |(name, text), team| {
            self.kernel_for_teams::<Level>(name, (DType::Float64, &defines), text, team)
        };
        let (tuning, deflate) = (self.tuning(), compile(kernel!("deflate"), None)?);
        let merge_vectors = compile(kernel!("merge_vectors"), Some(WARP))?;

        let side = size + SETS - 1;
        let reals = self.output(&[count, REAL_TABLES, side], DType::Float64)?;
        let integers = self.output(&[count, INTEGER_TABLES, side], DType::Int32)?;
        let (fault, values) = (self.new_fault()?, self.output(&[count, size], dtype)?);
        let new = || vectors.map(|_| self.output(&[SETS * count, side, side], dtype)).transpose();
        let (weights, mut merged, mut halves) = (new()?, new()?, new()?);
        let levels = side.next_power_of_two().ilog2() as usize;
        for depth in (0..levels).rev() {
            std::mem::swap(&mut merged, &mut halves);
            let is_first = depth + 1 == levels;
            let is_small = is_first || side >> depth < tuning.linalg_least_merge_product;
            // A team gains only on the sums, so it is wasted if there are roots enough to go round.
            let are_many =
                count * side >= tuning.linalg_least_solo_roots.max((2 * WARP * side) >> depth);
            let team = (!are_many).then_some(WARP);
            let find_roots = compile(kernel!("find_roots"), team)?;
            let fit_weights = compile(kernel!("fit_weights"), team)?;
            let level = Level {
                reals: InOut(&reals),
                integers: InOut(&integers),
                fault: InOut(&fault),
                values: InOut(&values),
                weights: weights.as_ref().map(InOut),
                merged: merged.as_ref().filter(|_| is_small).map(InOut),
                halves: halves.as_ref().filter(|_| !is_first).map(In),
                core: In(cores),
                count,
                side,
                depth,
                is_first,
            };
            // SAFETY: the arrays have the shapes that `parts.cl` expects, and no part is empty. The
            // kernels read only those integers that the ones before have written.
            unsafe {
                self.launch_teams(&deflate, count << depth, &level)?;
                for kernel in [&find_roots, &fit_weights, &merge_vectors] {
                    self.launch_teams(kernel, count * side, &level)?;
                }
            }
            if let (false, Some(to), Some(by), Some(from)) = (is_small, &merged, &weights, &halves)
            {
                self.multiply_parts([to, by, from], 0..side, depth)?;
            }
        }

        for (set, to) in vectors.into_iter().flatten().enumerate() {
            let bases = merged.as_ref().expect("vectors are wanted");
            self.deliver_bases(to, &bases.narrow(0, set * count..(set + 1) * count)?, size)?;
        }
        let results: Vec<&Array> = vectors.into_iter().flatten().chain([&values]).collect();
        self.refuse_if(&fault, NOT_FINITE, &results)?;
        Ok(values)
    }

    /// Multiplies out the merges of the parts that come from halving `whole` `depth` times.
    fn multiply_parts(&self, stacks: [&Array; 3], whole: Range<usize>, depth: usize) -> Result<()> {
        halves_of(&whole).into_iter().try_for_each(|half| {
            if depth > 0 {
                return self.multiply_parts(stacks, half, depth - 1);
            }
            let [merged, weights, halves] = stacks;
            let [to, by] = [merged, weights].map(|it| block(it, whole.clone(), half.clone()));
            // SAFETY: the three are different arrays in C order, and have the half's width.
            unsafe { self.multiply_stacks(&to?, None, &by?, &block(halves, half.clone(), half)?) }
        })
    }
}
