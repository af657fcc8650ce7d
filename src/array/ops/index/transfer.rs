//! Moving the picked elements to or from a plain array.

use super::claim::Claimants;
use super::{Picks, Unchecked};
use crate::array::codegen::params::{In, Out, PartlyOut, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::{Array, DType, Executor, Kind, Result};
use crate::lifetime::Runs;

/// The bytes of a GPU's widest load.
const WIDEST_PIECE: usize = 16;
/// The most items that a CPU moves without a loop: neighbours, and any others. And their most bytes.
const SHORT_ROW: usize = 8;
const SHORT_LOOP: usize = 4;
const SHORT_BYTES: usize = 64;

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
    pub(super) struct Claimed<'a> {
        claims: In<'a> = "uint",
        table_start: usize,
    }
}

parameters! {
    struct ClaimedScatter<'a> {
        scatter: Scatter<'a>,
        claimed: Claimed<'a>,
    }
}

parameters! {
    /// The claims that each work-group makes, for picks whose offsets are contiguous.
    pub(super) struct Claiming<'a> {
        findings: Out<'a> = "uint",
        claimants: Claimants<'a>,
    }
}

parameters! {
    struct ClaimingScatter<'a> {
        scatter: Scatter<'a>,
        claiming: Claiming<'a>,
    }
}

/// Which way the elements go.
pub(super) enum Transfer<'a> {
    /// With unchecked picks, it waits for the device.
    Gather,
    /// To checked picks whose order does not matter.
    Scatter,
    /// To checked picks, one after another, which only a CPU does.
    OrderedScatter,
    /// To picks that an earlier kernel has checked and ruled on.
    ClaimedScatter(Claimed<'a>),
    /// To any picks.
    ClaimingScatter(Claiming<'a>),
}

/// All that the kernel's source depends on, beside its walk.
#[derive(Clone, Copy, Hash)]
struct Form {
    item: DType,
    offset: DType,
    /// The items that are moved as one piece, and whether they are anything but neighbours.
    items: usize,
    is_loose: bool,
    /// Whether a GPU can take a piece with one load.
    is_one_load: bool,
    scatters: bool,
    checks: bool,
    is_claimed: bool,
    is_claiming: bool,
}

impl Form {
    fn write(self, source: &mut Source, batch: usize) {
        source.element("item", self.item);
        source.element("offset", self.offset);
        let piece = match self.items * self.item.size() {
            _ if !self.is_one_load => "item_t".into(),
            WIDEST_PIECE => "ulong2".into(),
            bytes => source.ty(DType::Opaque(bytes as u32).bits()),
        };
        source.push(&format!("typedef {piece} piece_t;"));
        source.define("ITEMS", self.items);
        source.define("IS_LOOSE", self.is_loose);
        source.define("BATCH", batch);
        source.define("SCATTER", self.scatters);
        source.define("CHECKS", self.checks);
        source.define("CLAIMED", self.is_claimed);
        source.define("CLAIMING", self.is_claiming);
        source.name_step(if self.scatters { "scatter" } else { "gather" });
        match self {
            Form { is_claimed: true, .. } => source.parameters::<ClaimedScatter>(),
            Form { is_claiming: true, .. } => source.parameters::<ClaimingScatter>(),
            Form { scatters: true, .. } => source.parameters::<Scatter>(),
            _ => source.parameters::<Gather>(),
        }
    }
}

impl Executor<'_> {
    pub(super) fn transfer(&self, picks: &Picks, plain: &Array, way: Transfer) -> Result<()> {
        let Picks { array, shape, strides, offsets, scale, unchecked } = picks;
        let stretched = |array: &Array| array.layout().broadcast_strides(shape);
        let strides = [strides.clone(), stretched(offsets)?, stretched(plain)?];
        let mut walk = self.walk_all(shape, &strides);
        if walk.len() == 0 {
            return Ok(());
        }
        let (item, tuning) = (array.dtype().bits(), self.tuning());
        let items = self.items_of_piece(&walk, picks, plain);
        let (inner, mut piece) = (walk.rank() - 1, Walk::flat(items, 3));
        piece.strides.iter_mut().zip(&walk.strides).for_each(|(own, all)| own[0] = all[inner]);
        let is_loose = items > 1 && !has_rows(&walk);
        if items > 1 {
            walk.shape[inner] /= items;
            walk.strides.iter_mut().for_each(|strides| strides[inner] *= items as isize);
            walk = self.walk_all(&walk.shape, &walk.strides);
        }
        let form = Form {
            item,
            offset: offsets.dtype(),
            items,
            is_loose,
            is_one_load: !self.is_cpu()
                && (item.kind() != Kind::Opaque || are_loads_of(item.size(), [array, plain])),
            scatters: !matches!(way, Transfer::Gather),
            checks: unchecked.is_some(),
            is_claimed: matches!(way, Transfer::ClaimedScatter(_)),
            is_claiming: matches!(way, Transfer::ClaimingScatter(_)),
        };
        // Mesa miscompiles a private array of structs.
        let batch = if form.is_one_load { tuning.index_batch } else { 1 };
        let widest = if form.is_claiming { tuning.index_claiming_width } else { tuning.group_width };
        let (kernel, arrays) = (("transfer", include_str!("transfer.cl")), [array, offsets, plain]);
        let launcher = self.walker(kernel, form, widest, &walk, &arrays, |source, width| {
            if form.is_claiming {
                source.element("index", form.offset);
            }
            form.write(source, batch);
            source.push(include_str!("faults.cl"));
            if form.is_claiming {
                self.write_claims(source, width, "__local");
            }
        })?;

        let (count, inner) = (walk.len(), walk.rank() - 1);
        let (mut groups, mut chunk_length, mut owners) =
            (self.walking_groups(count, batch), tuning.index_run, 1);
        if form.is_claiming {
            groups = count.div_ceil(launcher.width).min(self.limits().compute_units);
        }
        if let Transfer::OrderedScatter = way {
            let has_long_rows = !is_loose && walk.strides[1][inner] == 0
                && walk.shape[inner] * item.size() >= tuning.index_least_own_row;
            owners = if has_long_rows { self.limits().compute_units.min(groups) } else { 1 };
            (groups, chunk_length) = (owners, count);
        }
        let places = Places {
            offsets: In(offsets),
            scale: *scale,
            extent: picks.places(),
            walk: &walk,
            count,
            piece: &piece,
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
                    Transfer::ClaimedScatter(claimed) => {
                        self.launch_groups(&launcher, groups, &ClaimedScatter { scatter, claimed })
                    }
                    Transfer::ClaimingScatter(claiming) => {
                        self.launch_groups(&launcher, groups, &ClaimingScatter { scatter, claiming })
                    }
                    _ => self.launch_groups(&launcher, groups, &scatter),
                }
            };
        }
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
        match (unchecked, faults) {
            (&Some(Unchecked { axis, extent }), Some(faults))
                if self.to_vec::<u8>(&faults)?.contains(&1) =>
            {
                Err(self.out_of_bounds(offsets, axis, extent)?)
            }
            _ => Ok(()),
        }
    }

    /// How many items to move as one piece. It divides the walk's innermost loop.
    fn items_of_piece(&self, walk: &Walk, picks: &Picks, plain: &Array) -> usize {
        let (inner, size) = (walk.rank() - 1, plain.dtype().size());
        let row = walk.shape[inner];
        if walk.len() < self.tuning().index_least_for_pieces {
            return 1;
        } else if self.is_cpu() {
            let most = if has_rows(walk) { SHORT_ROW } else { SHORT_LOOP };
            return if row <= most && row * size <= SHORT_BYTES { row } else { 1 };
        } else if !has_rows(walk) {
            return 1;
        }
        // Every piece starts at a sum of multiples of these.
        let arrays = [picks.array, plain];
        let steps = [0, 2].into_iter().flat_map(|operand| &walk.strides[operand][..inner]);
        let parts = steps.chain([&picks.scale]).map(|step| step.unsigned_abs());
        let parts = parts.chain(arrays.map(|array| array.layout().offset()));
        let most = 1usize << parts.fold(row, |all, part| all | part).trailing_zeros().min(4);
        let fits = |&items: &usize| items <= most && are_loads_of(items * size, arrays);
        [16, 8, 4, 2].into_iter().find(fits).unwrap_or(1)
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
        Ok(Some(array.runs(firsts.map(|offset| (offset as isize).wrapping_mul(*scale)), shape, strides)))
    }
}

/// Whether the innermost loop stays with one pick, and visits neighbours in both arrays.
fn has_rows(walk: &Walk) -> bool {
    walk.strides.iter().map(|strides| strides[walk.rank() - 1]).eq([1, 0, 1])
}

/// Whether a GPU has loads of this many bytes, and the memory of the arrays is aligned for them.
fn are_loads_of(bytes: usize, arrays: [&Array; 2]) -> bool {
    bytes.is_power_of_two()
        && bytes <= WIDEST_PIECE
        && arrays.iter().all(|array| array.memory().alignment() >= bytes)
}
