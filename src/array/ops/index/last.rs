//! Assigning to picks that may repeat, on a GPU, so that the last value stays.
//!
//! The picks first claim their places, which also checks their indices, and nothing is written if
//! that meets a problem. The ways differ in where the claims are:
//!
//! | File | Claims | For |
//! |---|---|---|
//! | `own_claims.rs` | All of them, in each work-group that writes | Few picks |
//! | `buckets.rs` | Shared out among those work-groups | Many short picks that cover much of their axis |
//! | `claim.rs` | In global memory | Any others |

use super::claim::Method;
use super::transfer::Transfer;
use super::{Picks, Unchecked};
use crate::array::codegen::source::Source;
use crate::array::{Array, Executor, Result};

/// The most picks that claim together. They are numbered in 32 bits.
pub(super) const MOST_CLAIMS: usize = 1 << 30;
/// The words of claims that a work-group can keep, which leave a driver some of 32 KiB.
pub(super) const OWN_WORDS: usize = 8000;
/// The bits of the findings: an index is out of bounds; this way cannot deal with the picks.
const OUTSIDE: u32 = 1;
const UNSUITED: u32 = 2;

impl Executor<'_> {
    /// Assigns `values`, which have the picks' type. Unchecked picks are at most [`MOST_CLAIMS`].
    pub(super) fn write_last_picks(&self, picks: &Picks, values: &Array) -> Result<()> {
        let (count, places) = (picks.offsets.len(), picks.places());
        let steps = values.layout().broadcast_strides(&picks.shape)?;
        let mut axes = picks.offsets.shape().iter().zip(&steps);
        let are_alike =
            picks.shape.contains(&0) || axes.all(|(&extent, &step)| extent == 1 || step == 0);
        if are_alike && picks.unchecked.is_none() {
            return self.transfer(picks, values, Transfer::Scatter);
        } else if count > MOST_CLAIMS {
            return self.write_in_halves(picks, values);
        }
        let has_room = self.limits().local_mem_size > 4 * OWN_WORDS;
        if has_room && self.claim_while_writing(picks, values, are_alike)? {
            return Ok(());
        } else if are_alike {
            return self.claim_and_write(picks, values, Method::None).map(drop);
        }
        let tries_bits = count >= self.tuning().index_least_for_bits && places / 128 <= count;
        let by_buckets = if has_room { self.write_by_buckets(picks, values)? } else { None };
        let is_done = match by_buckets {
            // Picks that crowd into a bucket are all but sure to repeat.
            Some(has_written) => has_written,
            None => tries_bits && self.claim_and_write(picks, values, Method::Bits)?,
        };
        if !is_done {
            let table = if places / 4 <= count { Method::Table } else { Method::HashedTable };
            self.claim_and_write(picks, values, table)?;
        }
        Ok(())
    }

    fn write_in_halves(&self, picks: &Picks, values: &Array) -> Result<()> {
        let axis = picks.offsets.shape().iter().take_while(|&&extent| extent == 1).count();
        let (values, extent) = (values.broadcast_to(&picks.shape)?, picks.shape[axis]);
        [0..extent / 2, extent / 2..extent].into_iter().try_for_each(|half| {
            let (offsets, values) =
                (picks.offsets.narrow(axis, half.clone())?, values.narrow(axis, half)?);
            let picks = Picks { shape: values.shape().into(), offsets, ..picks.clone() };
            self.write_last_picks(&picks, &values)
        })
    }

    /// Whether a way that has found this has written. An index that is out of bounds is an error.
    pub(super) fn has_written(&self, picks: &Picks, findings: u32) -> Result<bool> {
        match picks.unchecked {
            Some(Unchecked { axis, extent }) if findings & OUTSIDE != 0 => {
                Err(self.out_of_bounds(&picks.offsets, axis, extent)?)
            }
            _ => Ok(findings == 0),
        }
    }
}

impl Picks<'_> {
    /// How many values a position, or else an offset with a scale of one, can have.
    pub(super) fn places(&self) -> usize {
        self.unchecked.map_or_else(|| self.array.layout().span().len(), |axis| axis.extent)
    }

    /// How many of those are negative.
    pub(super) fn places_below(&self) -> usize {
        let layout = self.array.layout();
        if self.unchecked.is_some() { 0 } else { layout.offset() - layout.span().start }
    }
}

/// Defines the findings `OUTSIDE` and `UNSUITED`.
pub(super) fn write_findings(source: &mut Source) {
    source.define("OUTSIDE", OUTSIDE as usize);
    source.define("UNSUITED", UNSUITED as usize);
}
