//! Assigning to picks that may repeat, on a GPU, so that the last value stays.
//!
//! Each pick first claims its place, which also checks its index. The kernel that writes is
//! enqueued right behind, and does nothing if the claims have met a problem. So the device goes on
//! while the host reads what they found.

use super::transfer::{Claims, Transfer};
use super::{Picks, Unchecked};
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::{Array, DType, Executor, Result};

/// The most picks that claim together. They are numbered in 32 bits.
pub(super) const MOST_CLAIMS: usize = 1 << 30;
/// The bits of the findings: an index is out of bounds; a place is picked twice.
const OUTSIDE: u32 = 1;
const REPEATS: u32 = 2;

parameters! {
    struct Claim<'a> {
        claims: InOut<'a> = "uint",
        /// Where on their axis unchecked indices lead. Without it, the indices are offsets.
        positions: Option<Out<'a>> = "long",
        /// A vector of `count` elements, `step` apart.
        indices: In<'a> = "index_t",
        step: isize,
        count: usize,
        /// The number of places, and of those that have negative offsets.
        extent: usize,
        below: usize,
        method: usize,
        /// The word of `claims` at which the bits or the table start, and their words.
        table_start: usize,
        entries: usize,
    }
}

/// How picks of one place find each other.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// They need not, since all write the same.
    None,
    /// A bit for each place. They stay in a cache, but tell only whether any place repeats.
    Bits,
    /// An entry for each place, which keeps its latest pick.
    Table,
    /// Two such entries for each pick, where places are many more than picks.
    HashedTable,
}

impl Executor<'_> {
    /// Assigns `values`, which have the picks' type. Unchecked picks are at most [`MOST_CLAIMS`].
    pub(super) fn write_last_picks(&self, picks: &Picks, values: &Array) -> Result<()> {
        let (count, steps) = (picks.offsets.len(), values.layout().broadcast_strides(&picks.shape)?);
        let mut axes = picks.offsets.shape().iter().zip(&steps);
        if picks.shape.contains(&0) || axes.all(|(&extent, &step)| extent == 1 || step == 0) {
            return match picks.unchecked {
                Some(_) => self.claim_and_write(picks, values, Method::None).map(drop),
                None => self.transfer(picks, values, Transfer::Scatter),
            };
        } else if count > MOST_CLAIMS {
            return self.write_in_halves(picks, values);
        }
        let places = picks.places();
        let tries_bits = count >= self.tuning().index_least_for_bits && places / 128 <= count;
        if !(tries_bits && self.claim_and_write(picks, values, Method::Bits)?) {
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

    /// Tells whether it has written, which with [`Method::Bits`] it has not if a place repeats.
    fn claim_and_write(&self, picks: &Picks, values: &Array, method: Method) -> Result<bool> {
        let (count, extent) = (picks.offsets.len(), picks.places());
        let may_be_overruled = matches!(method, Method::Table | Method::HashedTable);
        let table_start = 1 + if may_be_overruled { count.div_ceil(4) } else { 0 };
        let entries = match method {
            Method::None => 0,
            Method::Bits => extent.div_ceil(32),
            Method::Table => extent,
            Method::HashedTable => 2 * count,
        };
        let claims = self.zeros(&[(table_start + entries).next_multiple_of(4)], DType::UInt32)?;
        let (indices, layout) = (self.reshape(&picks.offsets, &[count])?, picks.array.layout());
        let positions =
            picks.unchecked.map(|_| self.output(picks.offsets.shape(), DType::Int64)).transpose()?;
        let (dtype, width) = (indices.dtype(), self.tuning().pointwise_width);
        let launcher = self.launcher("claim", &dtype, width, |source, width| {
            self.write_warps(source, width);
            source.element("index", dtype);
            source.define("BITS", Method::Bits as usize);
            source.define("TABLE", Method::Table as usize);
            source.define("HASHED_TABLE", Method::HashedTable as usize);
            source.define("OUTSIDE", OUTSIDE as usize);
            source.define("REPEATS", REPEATS as usize);
            source.parameters::<Claim>();
            source.push(include_str!("faults.cl"));
            source.push(include_str!("claim.cl"));
            Ok(())
        })?;
        let parameters = Claim {
            claims: InOut(&claims),
            positions: positions.as_ref().map(Out),
            indices: In(&indices),
            step: indices.layout().strides()[0],
            count,
            extent,
            below: layout.offset() - layout.span().start,
            method: method as usize,
            table_start,
            entries,
        };
        let most = self.limits().compute_units * self.tuning().index_claim_groups_per_unit;
        // SAFETY: places are checked against `extent`, and `claims` has the method's words for them.
        unsafe { self.launch_groups(&launcher, count.div_ceil(width).min(most), &parameters) }?;

        let may_refuse = picks.unchecked.is_some() || method == Method::Bits;
        let findings =
            may_refuse.then(|| self.start_download::<u32>(&claims.narrow(0, 0..1)?)).transpose()?;
        // Unless the claims have found nothing, the kernel does not use these.
        let offsets = positions.unwrap_or_else(|| picks.offsets.clone());
        let checked = Picks { offsets, unchecked: None, ..picks.clone() };
        let claims = Claims { claims: In(&claims), may_be_overruled };
        self.transfer(&checked, values, Transfer::ClaimedScatter(claims))?;
        let findings = findings.map_or(Ok(0), |read| read.wait().map(|words| words[0]))?;
        match picks.unchecked {
            Some(Unchecked { axis, extent }) if findings & OUTSIDE != 0 => {
                Err(self.out_of_bounds(&indices, axis, extent)?)
            }
            _ => Ok(findings == 0),
        }
    }
}

impl Picks<'_> {
    /// How many values a position, or else an offset with a scale of one, can have.
    fn places(&self) -> usize {
        self.unchecked.map_or_else(|| self.array.layout().span().len(), |axis| axis.extent)
    }
}
