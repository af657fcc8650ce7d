//! Visiting the elements of several operands in step, on the host and in generated code.

use smallvec::{SmallVec, smallvec};

use super::args::{Args, IndexWidth};
use super::source::Source;
use crate::array::layout::{Shape, Strides};

/// Nested loops, outermost first, with each operand's step in each. There is at least one loop.
#[derive(Clone, Debug)]
pub(crate) struct Walk {
    pub shape: Shape,
    /// One entry per operand.
    pub strides: SmallVec<[Strides; 4]>,
}

impl Walk {
    /// Loops over `axes` of `shape`, nested in that order. Axes of extent one are dropped, and
    /// neighbours are merged where every operand allows it, which keeps the order of the visit.
    pub fn over(
        shape: &[usize],
        strides: &[Strides],
        axes: impl IntoIterator<Item = usize>,
    ) -> Walk {
        let mut walk =
            Walk { shape: Shape::new(), strides: smallvec![Strides::new(); strides.len()] };
        for axis in axes.into_iter().filter(|&axis| shape[axis] != 1) {
            let extent = shape[axis];
            let continues = |(merged, own): (&Strides, &Strides)| {
                merged.last().copied() == own[axis].checked_mul(extent as isize)
            };
            let mut outer = 1;
            if walk.strides.iter().zip(strides).all(continues) {
                outer = walk.shape.pop().unwrap_or(1);
                walk.strides.iter_mut().for_each(|merged| merged.truncate(walk.shape.len()));
            }
            walk.shape.push(outer * extent);
            walk.strides.iter_mut().zip(strides).for_each(|(merged, own)| merged.push(own[axis]));
        }
        walk.pad_to(1);
        walk
    }

    /// One loop over `len` consecutive elements of each operand.
    pub fn flat(len: usize, operands: usize) -> Walk {
        let mut walk =
            Walk { shape: Shape::from_buf_and_len([len; 4], 1), strides: SmallVec::new() };
        (0..operands).for_each(|_| walk.strides.push(Strides::from_buf_and_len([1; 4], 1)));
        walk
    }

    /// The number of loops.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of positions visited.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Adds outer loops of one turn up to `rank`, so that nearby ranks can share a kernel.
    pub fn pad_to(&mut self, rank: usize) {
        while self.rank() < rank {
            self.shape.insert(0, 1);
            self.strides.iter_mut().for_each(|strides| strides.insert(0, 0));
        }
    }

    /// The shape-free part, for a kernel's key and source.
    pub fn form(&self) -> WalkForm {
        WalkForm { rank: self.rank() as u8, operands: self.strides.len() as u8 }
    }
}

impl Source {
    /// Declares `idx_t`, and what `walk.cl` has for blocks with walks over this many operands.
    pub fn walks(&mut self, operands: usize, width: IndexWidth) {
        self.index_type(width);
        self.define("OPERANDS", operands);
        self.push(include_str!("walk.cl"));
    }
}

impl Args<'_> {
    /// The arguments for [`WalkForm::parameters`].
    pub fn walk(&mut self, walk: &Walk, width: IndexWidth) -> &mut Self {
        let extents = walk.shape[1..].iter().map(|&extent| extent as isize);
        for value in extents.chain(walk.strides.iter().flatten().copied()) {
            self.index(value, width);
        }
        self
    }
}

/// What generated code knows of a [`Walk`]. The code counts in `idx_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WalkForm {
    pub rank: u8,
    pub operands: u8,
}

impl WalkForm {
    /// The kernel parameters that `Args::walk` fills, each after a comma: the extents
    /// `{name}_n{axis}` of all loops but the outermost, then the steps `{name}_s{operand}_{axis}`.
    pub fn parameters(self, name: &str) -> String {
        let extents = (1..self.rank).map(|axis| format!(", idx_t {name}_n{axis}"));
        let steps = (0..self.operands).flat_map(|operand| {
            (0..self.rank).map(move |axis| format!(", idx_t {name}_s{operand}_{axis}"))
        });
        extents.chain(steps).collect()
    }

    /// Statements that declare `{name}_i{axis}`, the loop counters at the visit's `position`, and
    /// `{name}_o{operand}`, how far each operand's element is from its first.
    pub fn offsets(self, name: &str, position: &str) -> String {
        let mut code = format!("idx_t {name}_i0 = {position};\n");
        for axis in (1..self.rank).rev() {
            code += &format!(
                "const idx_t {name}_i{axis} = (uidx_t){name}_i0 % (uidx_t){name}_n{axis};\n\
                 {name}_i0 = (uidx_t){name}_i0 / (uidx_t){name}_n{axis};\n"
            );
        }
        for operand in 0..self.operands {
            let terms: Vec<String> = (0..self.rank)
                .map(|axis| format!("{name}_i{axis} * {name}_s{operand}_{axis}"))
                .collect();
            code += &format!("const idx_t {name}_o{operand} = {};\n", terms.join(" + "));
        }
        code
    }
}
