//! Claims in global memory, for any picks of an assignment on a GPU.
//!
//! The kernel that writes is enqueued right behind the one that claims, and does nothing if that has
//! met a problem. So the device goes on while the host reads what it found.

use super::Picks;
use super::last::{REPEATS, write_findings};
use super::transfer::{Claims, Transfer};
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::{Array, DType, Executor, Result};

parameters! {
    struct Claim<'a> {
        claims: InOut<'a> = "uint",
        /// Where on their axis unchecked indices lead. Without it, the indices are offsets.
        positions: Option<Out<'a>> = "position_t",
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
pub(super) enum Method {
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
    /// Gives the findings. [`Method::Bits`] is unsuited if a place repeats.
    pub(super) fn claim_and_write(
        &self,
        picks: &Picks,
        values: &Array,
        method: Method,
    ) -> Result<u32> {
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
        let indices = self.reshape(&picks.offsets, &[count])?;
        let position = if u32::try_from(extent).is_ok() { DType::UInt32 } else { DType::Int64 };
        let positions = picks.unchecked.map(|_| self.output(picks.offsets.shape(), position));
        let (positions, dtypes) = (positions.transpose()?, (indices.dtype(), position));
        let launcher =
            self.launcher("claim", &dtypes, self.tuning().group_width, |source, width| {
                self.write_warps(source, width);
                source.element("index", indices.dtype());
                source.element("position", position);
                source.define("BITS", Method::Bits as usize);
                source.define("TABLE", Method::Table as usize);
                source.define("HASHED_TABLE", Method::HashedTable as usize);
                write_findings(source);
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
            below: picks.places_below(),
            method: method as usize,
            table_start,
            entries,
        };
        let most = self.limits().compute_units * self.tuning().index_claim_groups_per_unit;
        // SAFETY: places are checked against `extent`, and `claims` has the method's words for them.
        unsafe {
            self.launch_groups(&launcher, count.div_ceil(launcher.width).min(most), &parameters)
        }?;

        let may_refuse = picks.unchecked.is_some() || method == Method::Bits;
        let findings =
            may_refuse.then(|| self.start_download::<u32>(&claims.narrow(0, 0..1)?)).transpose()?;
        // Unless the claims have found nothing, the kernel does not use these.
        let offsets = positions.unwrap_or_else(|| picks.offsets.clone());
        let checked = Picks { offsets, unchecked: None, ..picks.clone() };
        let claims = Claims { claims: In(&claims), may_be_overruled };
        self.transfer(&checked, values, Transfer::ClaimedScatter(claims))?;
        findings.map_or(Ok(REPEATS), |read| read.wait().map(|words| words[0]))
    }
}
