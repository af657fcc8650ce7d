//! Moving the picked elements to or from a plain array.

use super::last::write_findings;
use super::own_claims::{OwnClaims, OwnMethod};
use super::piece::{Piece, Pieces};
use super::remembered::{Indices, Known};
use super::{Picks, Unchecked};
use crate::array::codegen::params::{In, Out, PartlyOut, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::{Array, DType, Executor, Result};
use crate::lifetime::Runs;

parameters! {
    /// The places in the array `indexed`, and the elements of `plain` that go with them.
    struct Places<'a> {
        offsets: In<'a> = "offset_t",
        scale: isize,
        /// What unchecked indices must fit, or else how many offsets there can be.
        extent: usize,
        /// It steps through `indexed`, `offsets` and `plain`, in that order.
        walk: &'a Walk = "RANK",
        count: usize,
        /// The same for the items of a piece.
        piece: &'a Walk = "1",
        /// On a CPU, the positions of a chunk, and the work-items that share its rows.
        chunk_length: usize,
        owners: usize,
    }
}

parameters! {
    struct Gather<'a> {
        places: Places<'a>,
        indexed: In<'a> = "item_t",
        plain: Out<'a> = "item_t",
        /// For each work-group, whether it has met an index that is out of bounds.
        faults: Option<Out<'a>> = "uchar",
    }
}

parameters! {
    struct Scatter<'a> {
        places: Places<'a>,
        indexed: PartlyOut<'a> = "item_t",
        plain: In<'a> = "item_t",
    }
}

parameters! {
    /// What `claim.cl` has left for picks whose offsets are contiguous.
    pub(super) struct Claims<'a> {
        claims: In<'a> = "uint",
        may_be_overruled: bool,
    }
}

parameters! {
    struct ClaimedScatter<'a> {
        scatter: Scatter<'a>,
        claims: Claims<'a>,
    }
}

parameters! {
    struct ClaimingScatter<'a> {
        scatter: Scatter<'a>,
        claims: OwnClaims<'a>,
    }
}

/// Which way the elements go.
pub(super) enum Transfer<'a> {
    /// With unchecked picks that are not known to be in bounds, it waits for the device.
    Gather,
    /// To picks that are known to be in bounds, and whose order does not matter.
    Scatter,
    /// To checked picks, one after another, which only a CPU does.
    OrderedScatter,
    /// To picks that an earlier kernel has checked and ruled on.
    ClaimedScatter(Claims<'a>),
    /// To any picks.
    ClaimingScatter(OwnMethod, OwnClaims<'a>),
}

/// All that the kernel's source depends on, beside its walk.
#[derive(Clone, Copy, Hash)]
struct Form {
    piece: Piece,
    offset: DType,
    scatters: bool,
    checks: bool,
    is_claimed: bool,
    claiming: Option<OwnMethod>,
}

impl Form {
    fn write(self, source: &mut Source, batch: usize) {
        self.piece.write(source);
        source.element("offset", self.offset);
        source.define("BATCH", batch);
        source.define("SCATTER", self.scatters);
        source.define("CHECKS", self.checks);
        source.define("CLAIMED", self.is_claimed);
        source.define("CLAIMING", self.claiming.is_some());
        source.name_step(if self.scatters { "scatter" } else { "gather" });
        match self {
            Form { is_claimed: true, .. } => source.parameters::<ClaimedScatter>(),
            Form { claiming: Some(_), .. } => source.parameters::<ClaimingScatter>(),
            Form { scatters: true, .. } => source.parameters::<Scatter>(),
            _ => source.parameters::<Gather>(),
        }
        source.push(include_str!("faults.cl"));
        write_findings(source);
        self.claiming.into_iter().for_each(|method| method.write(source));
    }
}

impl Executor<'_> {
    /// A copy of `values` in the order in which they are scattered, if a GPU's neighbouring work-items
    /// would otherwise read far apart as well as write far apart.
    fn turned_to_fit(&self, picks: &Picks, values: &Array) -> Result<Option<Array>> {
        let (count, tuning) = (picks.shape.iter().product::<usize>(), self.tuning());
        if self.is_cpu() || count < tuning.index_least_turned || values.len() < count {
            return Ok(None);
        }
        let (values, axes) = (values.broadcast_to(&picks.shape)?, picks.axes_by_distance());
        let reads_far_apart =
            axes.iter().rfind(|&&axis| picks.shape[axis] > 1).is_some_and(|&axis| {
                picks.offsets.shape()[axis] >= tuning.index_least_turned_picks
                    && values.layout().strides()[axis].unsigned_abs() * values.dtype().size() >= 32
            });
        if !reads_far_apart {
            return Ok(None);
        }
        self.contiguous(&values.permute(&axes)?)?.sort_axes(&axes).map(Some)
    }

    /// The groups, the chunks' length and the rows' owners with which a CPU writes to `array`, so that
    /// each place gets its values in order.
    fn share_in_order(&self, array: &Array, walk: &Walk, piece: Piece) -> (usize, usize, usize) {
        let (count, inner, tuning) = (walk.len(), walk.rank() - 1, self.tuning());
        if array.layout().may_overlap_itself() {
            return (1, count, 1);
        }
        // Each turn of the outer loops that pick nothing writes a slice of its own.
        let loops = walk.shape.iter().zip(&walk.strides[0]);
        let within_slice = loops.skip_while(|&(&extent, &step)| extent == 1 || step != 0);
        let slice: usize = within_slice.map(|(extent, _)| extent).product();
        if slice < count {
            let chunk_length = tuning.index_run.next_multiple_of(slice);
            return (count.div_ceil(chunk_length), chunk_length, 1);
        }
        // Owners of rows that interleave would fight over their cache lines.
        let mut axes = array.shape().iter().zip(array.layout().strides());
        let has_long_rows = !piece.is_loose
            && axes
                .all(|(&extent, step)| extent == 1 || step.abs() >= walk.strides[0][inner].abs())
            && walk.strides[1][inner] == 0
            && walk.shape[inner] * array.dtype().size() >= tuning.index_least_own_row;
        let most = if has_long_rows { self.limits().compute_units } else { 1 };
        let owners = most.min(count.div_ceil(tuning.index_run));
        (owners, count, owners)
    }

    pub(super) fn transfer(&self, picks: &Picks, plain: &Array, way: Transfer) -> Result<()> {
        let (Picks { array, offsets, scale, unchecked, .. }, tuning) = (picks, self.tuning());
        let scatters = !matches!(way, Transfer::Gather);
        let turned = if scatters { self.turned_to_fit(picks, plain)? } else { None };
        let plain = turned.as_ref().unwrap_or(plain);
        let Pieces { piece, walk, within } = self.pieces(picks, plain, scatters)?;
        if walk.len() == 0 {
            return Ok(());
        }
        let form = Form {
            piece,
            offset: offsets.dtype(),
            scatters,
            checks: unchecked.is_some(),
            is_claimed: matches!(way, Transfer::ClaimedScatter(_)),
            claiming: if let Transfer::ClaimingScatter(method, _) = way {
                Some(method)
            } else {
                None
            },
        };
        // Mesa miscompiles a private array of structs.
        let batch = if piece.is_one_load { tuning.index_batch } else { 1 };
        let widest =
            if form.claiming.is_some() { tuning.index_wide_group } else { tuning.group_width };
        let (kernel, arrays) = (("transfer", include_str!("transfer.cl")), [array, offsets, plain]);
        let launcher =
            self.walker(kernel, form, widest, &walk, &arrays, |source| form.write(source, batch))?;

        let (count, inner) = (walk.len(), walk.rank() - 1);
        let by_runs = |groups| (groups, tuning.index_run, 1);
        let (groups, chunk_length, owners) = match way {
            Transfer::OrderedScatter => self.share_in_order(array, &walk, piece),
            Transfer::ClaimingScatter(..) => {
                by_runs(count.div_ceil(launcher.width).min(self.limits().compute_units))
            }
            // Neighbouring work-items write far apart. Groups that take one batch each go through memory
            // once, so that the writes to one line of the cache meet there.
            _ if scatters && !self.is_cpu() && walk.strides[1][inner] != 0 => {
                by_runs(count.div_ceil(launcher.width * batch))
            }
            _ => by_runs(self.walking_groups(count, batch)),
        };
        let places = Places {
            offsets: In(offsets),
            scale: *scale,
            extent: picks.places(),
            walk: &walk,
            count,
            piece: &within,
            chunk_length,
            owners,
        };
        if form.scatters {
            let mended = if array.check_computed().is_err() { self.runs_of(picks)? } else { None };
            let scatter =
                Scatter { places, indexed: PartlyOut(array, mended.as_ref()), plain: In(plain) };
            // SAFETY: picks are elements of their array, unless the claims stop the kernel. The other
            // two are broadcast to the walk. The claims have their method's words, which a
            // work-group has room for if they are its own.
            return unsafe {
                match way {
                    Transfer::ClaimedScatter(claims) => {
                        self.launch_groups(&launcher, groups, &ClaimedScatter { scatter, claims })
                    }
                    Transfer::ClaimingScatter(_, claims) => {
                        self.launch_groups(&launcher, groups, &ClaimingScatter { scatter, claims })
                    }
                    _ => self.launch_groups(&launcher, groups, &scatter),
                }
            };
        }
        let indices = picks.indices();
        let faults = unchecked.map(|_| self.output(&[groups], DType::UInt8)).transpose()?;
        let gather = Gather {
            places,
            indexed: In(array),
            plain: Out(plain),
            faults: faults.as_ref().map(Out),
        };
        // SAFETY: picks are elements of their array, or else the kernel holds them to their axis,
        // which is not empty. The other two are broadcast to the walk.
        unsafe { self.launch_groups(&launcher, groups, &gather) }?;
        if let (&Some(Unchecked { axis, extent }), Some(faults)) = (unchecked, faults)
            && indices.as_ref().and_then(Indices::recall).is_none()
        {
            if self.to_vec::<u8>(&faults)?.contains(&1) {
                return Err(self.out_of_bounds(offsets, axis, extent)?);
            }
            indices.into_iter().for_each(|indices| indices.remember(Known::InBounds));
        }
        Ok(())
    }

    /// Waits for the picks, and lists their bytes unless the offsets vary along an axis that is
    /// also stepped through.
    fn runs_of(&self, picks: &Picks) -> Result<Option<Runs>> {
        let Picks { array, shape, strides, offsets, scale, .. } = picks;
        let mut axes = offsets.shape().iter().zip(strides);
        let are_trusted = picks.unchecked.is_none() && offsets.dtype() == DType::Int64;
        if !are_trusted || axes.any(|(&extent, &step)| extent > 1 && step != 0) {
            return Ok(None);
        }
        let firsts = self.to_vec::<i64>(offsets)?.into_iter();
        Ok(Some(array.runs(
            firsts.map(|offset| (offset as isize).wrapping_mul(*scale)),
            shape,
            strides,
        )))
    }
}
