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
//!
//! Indices that are [remembered](super::remembered) as distinct need no claims.

use super::claim::Method;
use super::remembered::{Indices, Known};
use super::transfer::Transfer;
use super::{Picks, Unchecked};
use crate::array::codegen::source::Source;
use crate::array::{Array, Executor, Result};

/// The most picks that claim together. They are numbered in 32 bits.
pub(super) const MOST_CLAIMS: usize = 1 << 30;
/// The words of claims that a work-group can keep, which leave a driver some of 32 KiB.
pub(super) const OWN_WORDS: usize = 8000;
/// The bits of the findings: an index is out of bounds; this way cannot deal with the picks; it can,
/// but a place may repeat.
const OUTSIDE: u32 = 1;
pub(super) const UNSUITED: u32 = 2;
pub(super) const REPEATS: u32 = 4;

impl Executor<'_> {
    /// Assigns `values`, which have the picks' type. Unchecked picks are at most [`MOST_CLAIMS`].
    pub(super) fn write_last_picks(&self, picks: &Picks, values: &Array) -> Result<()> {
        let steps = values.layout().broadcast_strides(&picks.shape)?;
        let mut axes = picks.offsets.shape().iter().zip(&steps);
        let are_alike =
            picks.shape.contains(&0) || axes.all(|(&extent, &step)| extent == 1 || step == 0);
        let indices = picks.indices().filter(|_| !picks.offsets.may_overlap(picks.array));
        let known = match picks.unchecked {
            Some(_) => indices.as_ref().and_then(Indices::recall),
            None => Some(Known::InBounds),
        };
        if known >= Some(if are_alike { Known::InBounds } else { Known::Distinct }) {
            return self.transfer(picks, values, Transfer::Scatter);
        } else if picks.offsets.len() > MOST_CLAIMS {
            return self.write_in_halves(picks, values);
        }
        let findings = self.write_by_claims(picks, values, are_alike)?;
        if let Some(Unchecked { axis, extent }) = picks.unchecked
            && findings & OUTSIDE != 0
        {
            return Err(self.out_of_bounds(&picks.offsets, axis, extent)?);
        }
        let known = if findings == 0 && !are_alike { Known::Distinct } else { Known::InBounds };
        indices.into_iter().for_each(|indices| indices.remember(known));
        Ok(())
    }

    /// Tries the ways in turn, and gives the findings of the one that has ruled on the picks.
    fn write_by_claims(&self, picks: &Picks, values: &Array, are_alike: bool) -> Result<u32> {
        let (count, places) = (picks.offsets.len(), picks.places());
        let is_final = |findings: u32| findings & (OUTSIDE | UNSUITED) != UNSUITED;
        let has_room = self.limits().local_mem_size > 4 * OWN_WORDS;
        let mut findings = UNSUITED;
        if has_room {
            findings = self.claim_while_writing(picks, values, are_alike)?;
        }
        if is_final(findings) {
            return Ok(findings);
        } else if are_alike {
            return self.claim_and_write(picks, values, Method::None);
        }
        let tries_bits = count >= self.tuning().index_least_for_bits && places / 128 <= count;
        match if has_room { self.write_by_buckets(picks, values)? } else { None } {
            // Picks that crowd into a bucket are all but sure to repeat.
            Some(found) => findings = found,
            None if tries_bits => findings = self.claim_and_write(picks, values, Method::Bits)?,
            None => {}
        }
        let table = if places / 4 <= count { Method::Table } else { Method::HashedTable };
        if is_final(findings) { Ok(findings) } else { self.claim_and_write(picks, values, table) }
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

/// Defines the findings `OUTSIDE`, `UNSUITED` and `REPEATS`.
pub(super) fn write_findings(source: &mut Source) {
    source.define("OUTSIDE", OUTSIDE as usize);
    source.define("UNSUITED", UNSUITED as usize);
    source.define("REPEATS", REPEATS as usize);
}
