//! Assigning to picks that may repeat, on a GPU, so that the last value stays.
//!
//! Each pick first claims its place, which also checks its index. Nothing is written if the claims
//! meet a problem. If the picks are few, each work-group of the kernel that writes makes all the
//! claims for itself. Otherwise a kernel before it does, and the device goes on while the host reads
//! what that has found.

use super::transfer::{Claimed, Claiming, Transfer};
use super::{Picks, Unchecked};
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::{Array, DType, Executor, Order, Result};

/// The most picks that claim together. They are numbered in 32 bits.
pub(super) const MOST_CLAIMS: usize = 1 << 30;
/// The words of claims that a work-group can keep, which leave a driver some of 32 KiB.
pub(super) const OWN_WORDS: usize = 8000;
/// The bits of the findings: an index is out of bounds; a place is picked twice.
const OUTSIDE: u32 = 1;
const REPEATS: u32 = 2;

parameters! {
    /// What `claims.cl` needs, beside the number of places.
    pub(super) struct Claimants<'a> {
        /// A vector of `picks` elements, `step` apart.
        indices: In<'a> = "index_t",
        step: isize,
        picks: usize,
        /// Whether they have been checked, and then how many places have negative offsets.
        are_offsets: bool,
        below: usize,
        method: usize,
        /// The word of the claims at which the bits or the table start, and their words.
        table_start: usize,
        entries: usize,
    }
}

parameters! {
    struct Claim<'a> {
        claims: InOut<'a> = "uint",
        /// Where on their axis unchecked indices lead.
        positions: Option<Out<'a>> = "position_t",
        claimants: Claimants<'a>,
        extent: usize,
    }
}

/// How picks of one place find each other.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// They need not, since all write the same.
    None,
    /// A bit for each place. They take little room, but tell only whether any place repeats.
    Bits,
    /// An entry for each place, which keeps its latest pick.
    Table,
    /// Two such entries for each pick, where places are many more than picks.
    HashedTable,
}

impl Method {
    /// The words before the bits or the table, and the words of those.
    fn words(self, picks: &Picks) -> [usize; 2] {
        let count = picks.offsets.len();
        match self {
            Method::None => [1, 0],
            Method::Bits => [1, picks.places().div_ceil(32)],
            Method::Table => [1 + count.div_ceil(4), picks.places()],
            Method::HashedTable => [1 + count.div_ceil(4), 2 * count],
        }
    }

    /// `indices` are the offsets of `picks`, as a vector.
    fn claimants<'a>(self, picks: &Picks, indices: &'a Array) -> Claimants<'a> {
        let [table_start, entries] = self.words(picks);
        Claimants {
            indices: In(indices),
            step: indices.layout().strides()[0],
            picks: indices.len(),
            are_offsets: picks.unchecked.is_none(),
            below: picks.places_below(),
            method: self as usize,
            table_start,
            entries,
        }
    }
}

impl Executor<'_> {
    /// Assigns `values`, which have the picks' type. Unchecked picks are at most [`MOST_CLAIMS`].
    pub(super) fn write_last_picks(&self, picks: &Picks, values: &Array) -> Result<()> {
        use Method::*;
        let (count, places, tuning) = (picks.offsets.len(), picks.places(), self.tuning());
        let steps = values.layout().broadcast_strides(&picks.shape)?;
        let mut axes = picks.offsets.shape().iter().zip(&steps);
        let are_alike =
            picks.shape.contains(&0) || axes.all(|(&extent, &step)| extent == 1 || step == 0);
        if are_alike && picks.unchecked.is_none() {
            return self.transfer(picks, values, Transfer::Scatter);
        } else if count > MOST_CLAIMS {
            return self.write_in_halves(picks, values);
        }
        let methods: &[Method] = if are_alike { &[None] } else { &[Table, HashedTable, Bits] };
        let fits = |method: &&Method| method.words(picks).iter().sum::<usize>() <= OWN_WORDS;
        let in_groups = methods.iter().find(fits).filter(|_| self.may_claim_in_groups(picks));
        if let Some(&method) = in_groups
            && self.claim_while_writing(picks, values, method)?
        {
            return Ok(());
        } else if are_alike {
            return self.claim_and_write(picks, values, None).map(drop);
        }
        let tries_bits = count >= tuning.index_least_for_bits && places / 128 <= count;
        let is_done = self.write_by_buckets(picks, values)?
            || tries_bits && self.claim_and_write(picks, values, Bits)?;
        if !is_done {
            let table = if places / 4 <= count { Table } else { HashedTable };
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

    /// Whether saving two launches pays for making the claims in each work-group. One group may
    /// then write while another still reads the indices.
    fn may_claim_in_groups(&self, picks: &Picks) -> bool {
        let Picks { array, shape, offsets, .. } = picks;
        offsets.len() <= self.tuning().index_most_own_claims
            && shape.iter().product::<usize>() <= self.tuning().index_most_for_own_claims
            && self.limits().local_mem_size > 4 * OWN_WORDS
            && offsets.layout().is_dense(Order::C)
            && !offsets.may_overlap(array)
    }

    /// As [`claim_and_write`](Self::claim_and_write), in one launch.
    fn claim_while_writing(&self, picks: &Picks, values: &Array, method: Method) -> Result<bool> {
        let indices = picks.offsets.reshape(&[picks.offsets.len()])?;
        let findings = self.output(&[1], DType::UInt32)?;
        let claiming =
            Claiming { findings: Out(&findings), claimants: method.claimants(picks, &indices) };
        self.transfer(picks, values, Transfer::ClaimingScatter(claiming))?;
        let findings = if picks.may_refuse(method) { self.item(&findings)? } else { 0 };
        self.has_written(picks, findings)
    }

    /// Tells whether it has written, which with [`Method::Bits`] it has not if a place repeats.
    fn claim_and_write(&self, picks: &Picks, values: &Array, method: Method) -> Result<bool> {
        let (count, extent, tuning) = (picks.offsets.len(), picks.places(), self.tuning());
        let words: usize = method.words(picks).iter().sum();
        let claims = self.zeros(&[words.next_multiple_of(4)], DType::UInt32)?;
        let indices = self.reshape(&picks.offsets, &[count])?;
        let position = if u32::try_from(extent).is_ok() { DType::UInt32 } else { DType::Int64 };
        let positions = picks.unchecked.map(|_| self.output(picks.offsets.shape(), position));
        let positions = positions.transpose()?;
        let key = (indices.dtype(), position, positions.is_some());
        let launcher = self.launcher("claim", &key, tuning.pointwise_width, |source, width| {
            source.element("index", indices.dtype());
            source.element("position", position);
            source.define("BATCH", tuning.index_batch);
            if positions.is_some() {
                source.define("KEEPS_POSITIONS", true);
            }
            source.parameters::<Claim>();
            source.push(include_str!("faults.cl"));
            self.write_claims(source, width, "__global");
            source.push(include_str!("claim.cl"));
            Ok(())
        })?;
        let parameters = Claim {
            claims: InOut(&claims),
            positions: positions.as_ref().map(Out),
            claimants: method.claimants(picks, &indices),
            extent,
        };
        let most = self.limits().compute_units * tuning.index_claim_groups_per_unit;
        let groups = count.div_ceil(launcher.width).min(most);
        // SAFETY: places are checked against `extent`, and `claims` has the method's words for them.
        unsafe { self.launch_groups(&launcher, groups, &parameters) }?;

        let read = || self.start_download::<u32>(&claims.narrow(0, 0..1)?);
        let findings = picks.may_refuse(method).then(read).transpose()?;
        // Unless the claims have found nothing, the kernel does not use these.
        let offsets = positions.unwrap_or_else(|| picks.offsets.clone());
        let checked = Picks { offsets, unchecked: None, ..picks.clone() };
        let claimed = Claimed { claims: In(&claims), table_start: method.words(picks)[0] };
        self.transfer(&checked, values, Transfer::ClaimedScatter(claimed))?;
        self.has_written(picks, findings.map_or(Ok(0), |read| read.wait().map(|words| words[0]))?)
    }

    fn has_written(&self, picks: &Picks, findings: u32) -> Result<bool> {
        match picks.unchecked {
            Some(Unchecked { axis, extent }) if findings & OUTSIDE != 0 => {
                Err(self.out_of_bounds(&picks.offsets, axis, extent)?)
            }
            _ => Ok(findings == 0),
        }
    }

    /// Adds `claims.cl`, for claims in the address space `space`.
    pub(super) fn write_claims(&self, source: &mut Source, width: usize, space: &str) {
        self.write_warps(source, width);
        source.push(&format!("#define SPACE {space}"));
        source.define("OWN_WORDS", OWN_WORDS);
        source.define("BITS", Method::Bits as usize);
        source.define("TABLE", Method::Table as usize);
        source.define("HASHED_TABLE", Method::HashedTable as usize);
        source.define("OUTSIDE", OUTSIDE as usize);
        source.define("REPEATS", REPEATS as usize);
        source.push(include_str!("claims.cl"));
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

    /// Whether the host has to read what the claims find.
    fn may_refuse(&self, method: Method) -> bool {
        self.unchecked.is_some() || method == Method::Bits
    }
}
