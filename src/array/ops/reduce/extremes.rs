//! Where the least or the greatest element of each row is, on a CPU. Rows up to a middling length are too
//! short to repay the many lanes of `along.cl`, and `short.cl` keeps no positions in vectors.

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::{Array, DType, Executor, Kind, Result};

parameters! {
    struct Extremes<'a> {
        positions: Out<'a> = "long",
        input: In<'a> = "lane_t",
        rows: usize,
        length: usize,
        /// From one row to the next.
        pitch: isize,
        /// The rows of one work-item.
        chunk_rows: usize,
    }
}

impl Executor<'_> {
    /// `array` as a matrix for [`find_extremes`](Self::find_extremes), if that suits these `axes` of it.
    pub(super) fn rows_for_extremes(&self, array: &Array, axes: &[usize]) -> Result<Option<Array>> {
        let tuning = self.tuning();
        let length = array.shape().last().copied().unwrap_or(0);
        let is_suited = self.is_cpu()
            && (tuning.extremes_least_row..tuning.extremes_longest_row).contains(&length)
            && axes == [array.rank() - 1]
            && array.layout().strides().last() == Some(&1)
            && array.dtype().kind() <= Kind::Float
            && array.dtype() != DType::Float16
            && array.len() >= tuning.extremes_least_array;
        if is_suited { array.try_reshape(&[array.len() / length, length]) } else { Ok(None) }
    }

    /// Fills `positions`, which is contiguous, apart from `matrix`, and has an `Int64` for each row.
    pub(super) fn find_extremes(
        &self,
        positions: &Array,
        matrix: &Array,
        is_greatest: bool,
    ) -> Result<()> {
        let dtype = matrix.dtype();
        let lanes = 1usize << matrix.shape()[1].min(16).ilog2();
        let launcher =
            self.launcher("extremes", &(dtype, is_greatest, lanes), 1, |source, _| {
                source.vectors(dtype, lanes);
                let item = source.ty(dtype);
                let value = if dtype.size() < 4 { "int" } else { &item };
                let index = if dtype.size() == 8 { "long" } else { "int" };
                source.push(&format!("#define VALUE {value}\n#define INDEX {index}"));
                source.push(if is_greatest { "#define BEATS >" } else { "#define BEATS <" });
                source.define("IS_BOOL", dtype == DType::Bool);
                source.parameters::<Extremes>();
                source.push(include_str!("extremes.cl"));
                Ok(())
            })?;
        let ([rows, length], pitch) =
            ([0, 1].map(|axis| matrix.shape()[axis]), matrix.layout().strides()[0]);
        let chunk_rows = self.tuning().elementwise_least_run.div_ceil(length);
        let parameters = Extremes {
            positions: Out(positions),
            input: In(matrix),
            rows,
            length,
            pitch,
            chunk_rows,
        };
        // SAFETY: the rows are the matrix's own, each fills a vector, and each has its position.
        unsafe { self.launch_groups(&launcher, rows.div_ceil(chunk_rows), &parameters) }
    }
}
