//! Moving the picked elements to or from a plain array.

use super::{Picks, Unchecked};
use crate::array::codegen::params::{In, Out, PartlyOut, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::{Array, DType, Executor, Kind, Result};
use crate::lifetime::Runs;

/// The bytes of a GPU's widest load.
const WIDEST_PIECE: usize = 16;
/// The longest row that a CPU moves without a loop, in items and in bytes.
const SHORT_ROW: (usize, usize) = (8, 64);

parameters! {
    /// The places in the array `indexed`, and the elements of `plain` that go with them.
    struct Places<'a> {
        offsets: In<'a> = "offset_t",
        scale: isize,
        /// What unchecked indices must fit.
        extent: usize,
        /// It steps through `indexed`, `offsets` and `plain`, in that order.
        walk: &'a Walk = "RANK",
        count: usize,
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

/// Which way the elements go. Only a gather takes unchecked picks, and then waits for the device.
pub(super) enum Transfer<'a> {
    Gather,
    /// To picks whose order does not matter.
    Scatter,
    /// One pick after another, which only a CPU does.
    OrderedScatter,
    ClaimedScatter(Claims<'a>),
}

/// All that the kernel's source depends on, beside its walk.
#[derive(Clone, Copy, Hash)]
struct Form {
    item: DType,
    offset: DType,
    /// The neighbouring items that are moved as one piece.
    items: usize,
    /// Whether a GPU can take a piece with one load.
    is_one_load: bool,
    scatters: bool,
    checks: bool,
    is_claimed: bool,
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
        source.define("BATCH", batch);
        source.define("SCATTER", self.scatters);
        source.define("CHECKS", self.checks);
        source.define("CLAIMED", self.is_claimed);
        source.name_step(if self.scatters { "scatter" } else { "gather" });
        match (self.scatters, self.is_claimed) {
            (true, true) => source.parameters::<ClaimedScatter>(),
            (true, false) => source.parameters::<Scatter>(),
            (false, _) => source.parameters::<Gather>(),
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
        if items > 1 {
            let inner = walk.rank() - 1;
            walk.shape[inner] /= items;
            walk.strides.iter_mut().for_each(|strides| strides[inner] *= items as isize);
            walk = self.walk_all(&walk.shape, &walk.strides);
        }
        let form = Form {
            item,
            offset: offsets.dtype(),
            items,
            is_one_load: !self.is_cpu()
                && (item.kind() != Kind::Opaque || are_loads_of(item.size(), [array, plain])),
            scatters: !matches!(way, Transfer::Gather),
            checks: unchecked.is_some(),
            is_claimed: matches!(way, Transfer::ClaimedScatter(_)),
        };
        // Mesa miscompiles a private array of structs.
        let batch = if form.is_one_load { tuning.index_batch } else { 1 };
        let (kernel, arrays) = (("transfer", include_str!("transfer.cl")), [array, offsets, plain]);
        let launcher =
            self.walker(kernel, form, &walk, &arrays, |source| form.write(source, batch))?;

        let (count, inner) = (walk.len(), walk.rank() - 1);
        let (mut groups, mut chunk_length, mut owners) =
            (self.walking_groups(count, batch), tuning.index_run, 1);
        if let Transfer::OrderedScatter = way {
            let has_long_rows = walk.strides[1][inner] == 0
                && walk.shape[inner] * item.size() >= tuning.index_least_own_row;
            owners = if has_long_rows { self.limits().compute_units.min(groups) } else { 1 };
            (groups, chunk_length) = (owners, count);
        }
        let places = Places {
            offsets: In(offsets),
            scale: *scale,
            extent: unchecked.map_or(0, |axis| axis.extent),
            walk: &walk,
            count,
            chunk_length,
            owners,
        };
        if form.scatters {
            let mended = if array.check_computed().is_err() { self.runs_of(picks)? } else { None };
            let scatter =
                Scatter { places, indexed: PartlyOut(array, mended.as_ref()), plain: In(plain) };
            // SAFETY: picks are elements of their array, unless the claims stop the kernel. The other
            // two are broadcast to the walk, and the claims have a byte for each offset if needed.
            return unsafe {
                match way {
                    Transfer::ClaimedScatter(claims) => {
                        self.launch_groups(&launcher, groups, &ClaimedScatter { scatter, claims })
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

    /// How many neighbouring items to move as one piece. It divides the walk's innermost loop.
    fn items_of_piece(&self, walk: &Walk, picks: &Picks, plain: &Array) -> usize {
        let (inner, size) = (walk.rank() - 1, plain.dtype().size());
        let row = walk.shape[inner];
        let has_rows = walk.strides.iter().map(|strides| strides[inner]).eq([1, 0, 1]);
        if !has_rows || walk.len() < self.tuning().index_least_for_pieces {
            return 1;
        } else if self.is_cpu() {
            return if row <= SHORT_ROW.0 && row * size <= SHORT_ROW.1 { row } else { 1 };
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
        if offsets.shape().iter().zip(strides).any(|(&extent, &step)| extent > 1 && step != 0) {
            return Ok(None);
        }
        let firsts = self.to_vec::<i64>(offsets)?.into_iter();
        Ok(Some(array.runs(firsts.map(|offset| (offset as isize).wrapping_mul(*scale)), shape, strides)))
    }
}

/// Whether a GPU has loads of this many bytes, and the memory of the arrays is aligned for them.
fn are_loads_of(bytes: usize, arrays: [&Array; 2]) -> bool {
    bytes.is_power_of_two()
        && bytes <= WIDEST_PIECE
        && arrays.iter().all(|array| array.memory().alignment() >= bytes)
}
