//! Several items that a kernel moves together.

use super::Picks;
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::{Array, DType, Executor, Kind, Result};

/// The bytes of a GPU's widest load.
const WIDEST_LOAD: usize = 16;
/// The most items that a CPU moves without a loop: neighbours, and any others. And their most bytes.
const SHORT_ROW: usize = 8;
const SHORT_LOOP: usize = 4;
const SHORT_BYTES: usize = 64;

/// What a kernel's source knows of a piece.
#[derive(Clone, Copy, Hash)]
pub(super) struct Piece {
    item: DType,
    items: usize,
    /// Whether they are anything but neighbours of one pick, which only a CPU allows.
    pub is_loose: bool,
    /// Whether a GPU can take them with one load.
    pub is_one_load: bool,
}

impl Piece {
    /// Defines `item_t`, `piece_t`, `ITEMS` and `IS_LOOSE`.
    pub fn write(self, source: &mut Source) {
        source.element("item", self.item);
        let piece = match self.items * self.item.size() {
            _ if !self.is_one_load => "item_t".into(),
            WIDEST_LOAD => "ulong2".into(),
            bytes => source.ty(DType::Opaque(bytes as u32).bits()),
        };
        source.push(&format!("typedef {piece} piece_t;"));
        source.define("ITEMS", self.items);
        source.define("IS_LOOSE", self.is_loose);
    }
}

/// Walks through the picks' array, their offsets and a plain array, in that order.
pub(super) struct Pieces {
    pub piece: Piece,
    /// From piece to piece.
    pub walk: Walk,
    /// Over the items of one.
    pub within: Walk,
}

impl Executor<'_> {
    /// The loops follow the memory of the array that is written: `picks.array` if it `scatters`, else `plain`.
    pub(super) fn pieces(&self, picks: &Picks, plain: &Array, scatters: bool) -> Result<Pieces> {
        let Picks { array, shape, strides, offsets, .. } = picks;
        let stretched = |array: &Array| array.layout().broadcast_strides(shape);
        let strides = [strides.clone(), stretched(offsets)?, stretched(plain)?];
        let mut walk = match scatters {
            true => self.padded(Walk::over(shape, &strides, picks.axes_by_distance())),
            false => self.walk_all(shape, &strides),
        };
        let (item, items) = (array.dtype().bits(), self.items_of_piece(&walk, picks, plain));
        let (inner, mut within) = (walk.rank() - 1, Walk::flat(items, 3));
        within.strides.iter_mut().zip(&walk.strides).for_each(|(own, all)| own[0] = all[inner]);
        let is_loose = items > 1 && !has_rows(&walk);
        if items > 1 {
            walk.shape[inner] /= items;
            walk.strides.iter_mut().for_each(|strides| strides[inner] *= items as isize);
            walk = self.walk_all(&walk.shape, &walk.strides);
        }
        let is_one_load = !self.is_cpu()
            && (item.kind() != Kind::Opaque || are_loads_of(item.size(), [array, plain]));
        Ok(Pieces { piece: Piece { item, items, is_loose, is_one_load }, walk, within })
    }

    /// How many items to move as one piece. They divide the walk's innermost loop.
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
}

/// Whether the innermost loop stays with one pick, and visits neighbours in both arrays.
fn has_rows(walk: &Walk) -> bool {
    walk.strides.iter().map(|strides| strides[walk.rank() - 1]).eq([1, 0, 1])
}

/// Whether a GPU has loads of this many bytes, and the memory of the arrays is aligned for them.
fn are_loads_of(bytes: usize, arrays: [&Array; 2]) -> bool {
    bytes.is_power_of_two()
        && bytes <= WIDEST_LOAD
        && arrays.iter().all(|array| array.memory().alignment() >= bytes)
}
