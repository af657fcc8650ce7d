//! Assigning to few picks in one launch on a GPU. Each work-group makes all their claims for itself
//! in local memory, and so knows whether it may write.

use super::Picks;
use super::last::{OWN_WORDS, REPEATS, UNSUITED};
use super::transfer::Transfer;
use crate::array::codegen::params::{Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::{Array, DType, Executor, Order, Result};

parameters! {
    pub(super) struct OwnClaims<'a> {
        findings: Out<'a> = "uint",
        /// The offsets, which are contiguous, and how many places have negative ones.
        picks: usize,
        below: usize,
        /// The words that the claims take.
        words: usize,
    }
}

/// How picks of one place find each other. `own_claims.cl` knows each by its position here.
#[derive(Clone, Copy, Hash, PartialEq)]
pub(super) enum OwnMethod {
    /// They need not, since all write the same.
    None,
    /// An entry for each place, which keeps its latest pick.
    Table,
    /// A bit for each place. They tell only whether any place repeats.
    Bits,
    /// A hashed set of the places, which tells the same.
    Set,
}

impl OwnMethod {
    pub(super) fn write(self, source: &mut Source) {
        source.define("METHOD", self as usize);
        source.define("OWN_WORDS", OWN_WORDS);
        source.push(include_str!("own_claims.cl"));
    }
}

impl Executor<'_> {
    /// Assigns `values`, which may be `alike` for all picks, if this way suits them. It gives
    /// the findings.
    pub(super) fn claim_while_writing(
        &self,
        picks: &Picks,
        values: &Array,
        alike: bool,
    ) -> Result<u32> {
        let (Picks { array, shape, offsets, .. }, tuning) = (picks, self.tuning());
        let (count, places) = (offsets.len(), picks.places());
        // One group may write while another still reads the indices.
        let is_suited = count <= tuning.index_most_own_claims
            && shape.iter().product::<usize>() <= tuning.index_most_for_own_claims
            && offsets.layout().is_dense(Order::C)
            && !offsets.may_overlap(array);
        let (method, words) = match () {
            _ if !is_suited => return Ok(UNSUITED),
            _ if alike => (OwnMethod::None, 0),
            _ if places <= OWN_WORDS => (OwnMethod::Table, places),
            _ if places <= 32 * OWN_WORDS => (OwnMethod::Bits, places.div_ceil(32)),
            _ if 2 * count <= OWN_WORDS && places < 1 << 31 => (OwnMethod::Set, OWN_WORDS),
            _ => return Ok(UNSUITED),
        };
        let findings = self.output(&[1], DType::UInt32)?;
        let below = picks.places_below();
        let claims = OwnClaims { findings: Out(&findings), picks: count, below, words };
        self.transfer(picks, values, Transfer::ClaimingScatter(method, claims))?;
        let may_refuse = picks.unchecked.is_some() || method != OwnMethod::Table;
        if may_refuse { self.item(&findings) } else { Ok(REPEATS) }
    }
}
