//! Choosing the kernel that suits a device and the operands' strides.

use smallvec::{SmallVec, smallvec};

use crate::NDRange;
use crate::array::codegen::walk::{Walk, WalkForm};
use crate::array::tuning::Tuning;
use crate::array::{Array, DType, Executor, Expr, Kind};
use crate::memory::WIDEST_LOAD;

/// How an operand moves along the innermost loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// From one element to the next.
    Unit,
    /// Not at all.
    Fixed,
    /// Backwards, or by a few elements, as the parts of complex numbers and of pixels do. A CPU can make
    /// vectors of those if it knows the step.
    Short(i8),
    /// By any step.
    Strided,
    /// By a long step, with a shorter one in the next loop out; it is read a tile at a time.
    Transposed,
    /// Through several short rows, by distances that a CPU has listed.
    Listed,
    /// Through one short row again and again. A CPU has listed the elements of a run.
    Repeated,
    /// It is an input that is also this output.
    Output(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// A CPU work-item takes a long run of positions, in loops that the compiler vectorises.
    /// It passes this many elements to the maths library at once.
    Runs(usize),
    /// The same, where one turn of the innermost loop is too short, and a run takes several.
    Rows(usize),
    /// A GPU work-item takes one aligned vector of this many elements.
    Vectors(usize),
    /// A GPU work-item takes this many elements, each next to those of its neighbours.
    Elements(usize),
    /// A work-group takes square tiles, with this edge, of the two innermost loops.
    Tiles(usize),
}

/// The most elements of a run in [`Style::Rows`].
pub const MOST_LISTED: usize = 512;

/// All that a kernel's source depends on, besides its formula.
#[derive(Debug, Hash)]
pub struct Form {
    pub style: Style,
    /// The size of a work-group.
    pub group: usize,
    pub walk: WalkForm,
    /// Each output's, then each input's.
    pub access: SmallVec<[Access; 8]>,
}

/// A kernel's form, and how to launch it.
pub struct Plan {
    pub form: Form,
    pub walk: Walk,
    /// The kernel's last arguments, by the names that the code of its style uses.
    pub counts: SmallVec<[(&'static str, usize); 4]>,
    pub range: NDRange,
}

impl Plan {
    /// Plans to visit `walk`, whose operands are `outs` and the arrays of `expr`.
    pub fn new(on: &Executor, group: usize, mut walk: Walk, outs: &[&Array], expr: &Expr) -> Plan {
        let mut arrays: SmallVec<[&Array; 8]> = SmallVec::from_slice(outs);
        expr.arrays().iter().for_each(|array| arrays.push(array));
        let tuning = on.tuning();
        let access_of = |(at, array): (usize, &&Array)| {
            let output =
                outs.iter().position(|out| at >= outs.len() && array.may_share_elements(out));
            match (output, walk.strides[at].last()) {
                (Some(output), _) => Access::Output(output),
                _ if walk.len() == 1 => Access::Unit,
                (_, Some(1)) => Access::Unit,
                (_, Some(0)) => Access::Fixed,
                (_, Some(&step @ -1..=4)) if on.is_cpu() => Access::Short(step as i8),
                _ => Access::Strided,
            }
        };
        let mut access: SmallVec<[Access; 8]> = SmallVec::new();
        arrays.iter().enumerate().for_each(|operand| access.push(access_of(operand)));

        // On a CPU, only runs use the library's vector forms, and its others may round differently.
        let may_tile = !(on.is_cpu() && expr.formula().calls_library());
        let style = if may_tile
            && let Some(edge) = arrange_tiles(on, &mut walk, outs.len(), &arrays, &mut access)
        {
            Style::Tiles(edge)
        } else if on.is_cpu() && has_many_short_rows(&walk, tuning) {
            style_for_short_rows(&walk, &arrays, &mut access, !may_tile, tuning)
        } else if on.is_cpu() {
            Style::Runs(tuning.elementwise_library_lanes)
        } else {
            let singly = Style::Elements(tuning.elementwise_unroll);
            vector_lanes(&walk, &arrays, &access).map_or(singly, Style::Vectors)
        };
        if walk.rank() > 2 {
            walk.pad_to(walk.rank().next_multiple_of(4));
        } else if walk.rank() == 1 && !access.contains(&Access::Strided) {
            // The kernel knows every step, so they need not be arguments.
            walk.strides.clear();
        }

        let len = walk.len();
        let (most_items, least_run) = (tuning.elementwise_most_items, tuning.elementwise_least_run);
        let (items, counts) = match style {
            Style::Runs(_) => {
                let chunk = len.div_ceil(most_items).max(least_run).next_multiple_of(64);
                (len.div_ceil(chunk), smallvec![("n", len), ("chunk", chunk)])
            }
            Style::Rows(batch) => {
                let (rows, columns) = (walk.shape[walk.rank() - 2], walk.shape[walk.rank() - 1]);
                // Whole rows and whole batches, and enough to outweigh finding where they start.
                let run = batch * columns * 8usize.div_ceil(columns);
                assert!(run <= MOST_LISTED, "rows of {columns} are not short");
                let chunk = len.div_ceil(most_items).max(least_run).next_multiple_of(run);
                let counts = smallvec![("n", len), ("chunk", chunk), ("rows", rows), ("run", run)];
                (len.div_ceil(chunk), counts)
            }
            Style::Vectors(each) | Style::Elements(each) => {
                (len.div_ceil(each).next_multiple_of(group), smallvec![("n", len)])
            }
            Style::Tiles(edge) => {
                let (rows, columns) = (walk.shape[walk.rank() - 2], walk.shape[walk.rank() - 1]);
                let tiles = len / (rows * columns) * rows.div_ceil(edge) * columns.div_ceil(edge);
                let each = if on.is_cpu() {
                    tiles.div_ceil(most_items).max(least_run / (edge.min(rows) * edge.min(columns)))
                } else {
                    1
                };
                (
                    tiles.div_ceil(each) * group,
                    smallvec![("rows", rows), ("tiles", tiles), ("each", each)],
                )
            }
        };
        let form = Form { style, group, walk: walk.form(), access };
        Plan { form, walk, counts, range: NDRange::new(&[items]).with_local(&[group]) }
    }
}

fn has_many_short_rows(walk: &Walk, tuning: &Tuning) -> bool {
    let short = tuning.elementwise_short_row;
    matches!(walk.shape[..], [.., rows, columns] if columns < short && rows * columns >= short)
        && walk.len() >= tuning.elementwise_least_run
}

/// How a CPU takes many short rows, with the `access` for that.
fn style_for_short_rows(
    walk: &Walk,
    arrays: &[&Array],
    access: &mut [Access],
    calls_library: bool,
    tuning: &Tuning,
) -> Style {
    let (columns, batch) = (walk.shape[walk.rank() - 1], tuning.elementwise_library_lanes);
    let mut joined = SmallVec::<[Access; 8]>::from_slice(access);
    join_rows(walk, arrays, &mut joined);
    // Listed elements are fetched one by one, which pays only if it fills the library's batches.
    let fills_batches = calls_library && !columns.is_multiple_of(batch);
    if fills_batches || !joined.contains(&Access::Listed) {
        access.copy_from_slice(&joined);
        Style::Rows(batch)
    } else if columns < batch {
        Style::Tiles(tuning.elementwise_tile_edge)
    } else {
        Style::Runs(batch)
    }
}

/// Makes `access` hold along the two innermost loops together.
fn join_rows(walk: &Walk, arrays: &[&Array], access: &mut [Access]) {
    let inner = walk.rank() - 1;
    for ((access, strides), array) in access.iter_mut().zip(&walk.strides).zip(arrays) {
        let continues = strides[inner - 1] == strides[inner] * walk.shape[inner] as isize;
        if !continues && !matches!(access, Access::Output(_)) {
            let is_one_row = strides[..inner].iter().all(|&stride| stride == 0);
            let is_number = array.dtype().kind() != Kind::Opaque;
            *access = if is_one_row && is_number { Access::Repeated } else { Access::Listed };
        }
    }
}

/// The length of the vectors that all operands can be loaded in, if any.
fn vector_lanes(walk: &Walk, arrays: &[&Array], access: &[Access]) -> Option<usize> {
    let lanes = WIDEST_LOAD / arrays.iter().map(|array| array.dtype().size()).max()?;
    let inner = walk.rank() - 1;
    let fits = |(at, array): (usize, &&Array)| match access[at] {
        _ if array.dtype().kind() > Kind::Float => false,
        Access::Fixed | Access::Output(_) => true,
        _ if array.memory().alignment() < WIDEST_LOAD => false,
        Access::Unit => {
            let mut outer = walk.strides[at][..inner].iter();
            array.layout().offset() % lanes == 0 && outer.all(|stride| stride % lanes as isize == 0)
        }
        _ => false,
    };
    // A single element would have a kernel of each style, by where it happens to lie.
    (lanes > 1
        && walk.len() > 1
        && arrays.iter().enumerate().all(fits)
        && (inner == 0 || walk.shape[inner].is_multiple_of(lanes)))
    .then_some(lanes)
}

/// The type in whose vectors a CPU turns blocks of `dtype`, if it does.
pub fn lane_for_turning(dtype: DType) -> Option<DType> {
    match dtype {
        DType::Complex64 => Some(DType::UInt64),
        DType::Bool | DType::Float16 | DType::Complex128 | DType::Opaque(_) => None,
        _ => Some(dtype),
    }
}

/// If some input is best read along an outer loop, moves that loop next to the innermost one and
/// marks the inputs that gain from tiles. Returns their edge.
fn arrange_tiles(
    on: &Executor,
    walk: &mut Walk,
    outputs: usize,
    arrays: &[&Array],
    access: &mut [Access],
) -> Option<usize> {
    let inner = walk.rank() - 1;
    let gains = |at: usize, axis: usize| {
        let step = |axis: usize| walk.strides[at][axis].unsigned_abs();
        at >= outputs
            && access[at] == Access::Strided
            && (1..step(inner)).contains(&step(axis))
            && step(axis) <= 2
    };
    let is_long_enough = |at: usize, axis: usize| match walk.shape[axis].min(walk.shape[inner]) {
        16.. => true,
        // Smaller tiles pay only if they are filled in vectors, and their rows are stored in vectors.
        8.. if on.is_cpu() => {
            walk.strides[at][axis] == 1
                && lane_for_turning(arrays[at].dtype()).is_some()
                && walk.shape[inner] * arrays[0].dtype().size() >= 16
        }
        _ => false,
    };
    let axis = (0..inner)
        .find(|&axis| (0..arrays.len()).any(|at| gains(at, axis) && is_long_enough(at, axis)))?;
    let staged: SmallVec<[usize; 8]> = (0..arrays.len()).filter(|&at| gains(at, axis)).collect();
    let bytes: usize = staged.iter().map(|&at| arrays[at].dtype().computed().size()).sum();
    let shortest = walk.shape[axis].min(walk.shape[inner]);
    let (longest, room) =
        (on.tuning().elementwise_tile_edge, on.limits().local_mem_size.min(1 << 15));
    let edge = [longest, longest / 2].into_iter().find(|edge| {
        *edge <= (2 * shortest).max(longest / 2) && edge * (edge + 1) * bytes <= room
    })?;
    staged.iter().for_each(|&at| access[at] = Access::Transposed);
    walk.shape[axis..inner].rotate_left(1);
    walk.strides.iter_mut().for_each(|strides| strides[axis..inner].rotate_left(1));
    Some(edge)
}
