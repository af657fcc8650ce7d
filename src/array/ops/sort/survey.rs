//! A first look at a CPU's long rows, which may show that they need no merges. The merging kernel reads
//! the outcome itself, so nothing waits for it.

use super::passes::{Keys, Rows};
use super::repeats::Repeats;
use crate::array::codegen::params::{Out, parameters};
use crate::array::{Array, DType, Executor, Result};

parameters! {
    struct Descents<'a> {
        found: Out<'a> = "uint",
        rows: Rows<'a>,
        chunks: usize,
        chunk_length: usize,
    }
}

/// What `sort_survey.cl` reads.
pub(super) struct Survey {
    /// In the shape (rows, chunks), the entries that each chunk needs. With no `entries`, a chunk
    /// needs none if it is in order.
    pub needed: Array,
    pub entries: Option<Repeats>,
}

impl Executor<'_> {
    /// Counts the values in the hope that they are few, or for their positions hopes that they are in
    /// order already.
    pub(super) fn survey(
        &self,
        rows: Rows,
        keys: Keys,
        with_positions: bool,
    ) -> Result<Option<Survey>> {
        let tuning = self.tuning();
        if rows.length < tuning.sort_least_surveyed_row
            || rows.rows * rows.length < tuning.unique_least_to_hash
        {
            return Ok(None);
        }
        let chunks =
            self.limits().compute_units.div_ceil(rows.rows).min(tuning.sort_surveyed_chunks);
        if with_positions {
            return Ok(Some(Survey { needed: self.descents(rows, keys, chunks)?, entries: None }));
        }
        let matrix = rows.input.0.reshape(&[rows.rows, rows.length])?;
        let room = (tuning.sort_most_counted / chunks).min(rows.length / tuning.sort_least_repeats);
        let (entries, needed) = self.count_repeats(&matrix, chunks, room, true)?;
        Ok(Some(Survey { needed, entries: Some(entries) }))
    }

    /// For each of the `chunks` of each row, one unless it is in order up to the start of the next.
    fn descents(&self, rows: Rows, keys: Keys, chunks: usize) -> Result<Array> {
        let launcher = self.launcher("descents", &keys, 1, |source, _| {
            keys.declare(source);
            source.parameters::<Descents>();
            source.push(include_str!("descents.cl"));
            Ok(())
        })?;
        let found = self.output(&[rows.rows, chunks], DType::UInt32)?;
        let chunk_length = rows.length.div_ceil(chunks);
        let parameters = Descents { found: Out(&found), rows, chunks, chunk_length };
        // SAFETY: each work-item stays inside its row, and has its own answer.
        unsafe { self.launch_groups(&launcher, found.len(), &parameters)? };
        Ok(found)
    }
}
