//! Finding the elements that a sort would put at one place and the next, without sorting.

use super::Direction;
use super::passes::{Keys, Rows, SortJob, Wanted};
use crate::array::codegen::params::{InOut, Out, parameters};
use crate::array::{Array, DType, Executor, Kind, Reduction, Result};

const DIGIT_BITS: usize = 11;
/// A pass's counts of each digit for both places, and whether it met a NaN.
const COUNTS: usize = (2 << DIGIT_BITS) + 1;
/// What is known of both places before a pass: their ranks, and the halves of their keys.
const FINDINGS: usize = 6;
/// Sharing a row out takes a launch for each pass, which is not worth it for fewer chunks.
const FEWEST_CHUNKS: usize = 3;

parameters! {
    struct Select<'a> {
        rows: Rows<'a>,
        /// In the shape (rows, 2). Only the last launch writes it.
        output: Out<'a> = "bits_t",
        /// At first zeros, in the shape (passes, rows, COUNTS + FINDINGS), if a row has several chunks.
        tables: Option<InOut<'a>> = "uint",
        place: usize,
        chunks: usize,
        chunk_length: usize,
        /// Those to make, both included. The one after the last digit writes the output.
        first_pass: usize,
        last_pass: usize,
    }
}

impl Executor<'_> {
    /// Whether [`select_pair`](Self::select_pair) takes this matrix, and is faster than sorting it.
    pub(crate) fn suits_selection(&self, matrix: &Array) -> bool {
        let tuning = self.tuning();
        matrix.dtype().kind() <= Kind::Float
            && matrix.len() >= tuning.select_least_array
            && (tuning.select_least_row..u32::MAX as usize).contains(&matrix.shape()[1])
    }

    /// Two columns: each row's element at `place` in ascending order, and the one after it, or the
    /// same again if that is the last. The second is NaN if the row has one.
    #[track_caller]
    pub(crate) fn select_pair(&self, matrix: &Array, place: usize) -> Result<Array> {
        self.on_one_state(matrix, |matrix| self.select_in(&self.contiguous(matrix)?, place))
    }

    fn select_in(&self, matrix: &Array, place: usize) -> Result<Array> {
        let (tuning, keys) = (self.tuning(), Keys::of(matrix.dtype()));
        let passes = (8 * matrix.dtype().size()).div_ceil(DIGIT_BITS);
        let launcher = self.launcher("sort_select", &keys, tuning.group_width, |source, _| {
            keys.declare(source);
            Reduction::Sum.declare(source, DType::UInt32)?;
            source.push(include_str!("../scan/scan_group.cl"));
            source.parameters::<Select>();
            source.define("DIGIT_BITS", DIGIT_BITS);
            source.define("PASSES", passes);
            source.define("FINDINGS", FINDINGS);
            source.push(include_str!("sort_select.cl"));
            Ok(())
        })?;
        let rows = SortJob::new(Direction::Ascending, Wanted::Values).rows(matrix);
        let wanted = tuning.select_chunks_per_unit * self.limits().compute_units / rows.rows;
        let chunks = wanted.min(rows.length / tuning.select_least_chunk);
        let chunk_length = rows.length.div_ceil(if chunks < FEWEST_CHUNKS { 1 } else { chunks });
        let chunks = rows.length.div_ceil(chunk_length);
        let shape = [passes, rows.rows, COUNTS + FINDINGS];
        let tables = (chunks > 1).then(|| self.zeros(&shape, DType::UInt32)).transpose()?;
        let pairs = self.output(&[rows.rows, 2], matrix.dtype())?;
        let launch = |first_pass, last_pass, chunks| {
            let (output, tables) = (Out(&pairs), tables.as_ref().map(InOut));
            let parameters =
                Select { rows, output, tables, place, chunks, chunk_length, first_pass, last_pass };
            // SAFETY: each group reads one chunk, and uses the tables and the pair of its row.
            unsafe { self.launch_groups(&launcher, rows.rows * chunks, &parameters) }
        };
        if chunks > 1 {
            (0..passes).try_for_each(|pass| launch(pass, pass, chunks))?;
        }
        launch(if chunks > 1 { passes } else { 0 }, passes, 1)?;
        Ok(pairs)
    }
}
