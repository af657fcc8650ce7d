//! Regions of memory: a width in bytes, a number of rows and a number of slices.

use opencl_sys as cl;

use super::Buffer;
use crate::error::{Error, Result};
use crate::lifetime::Runs;

/// Where a region lies in memory that is laid out in rows and slices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The region's first byte within its row, its first row, and its first slice.
    pub origin: [usize; 3],
    /// The bytes from one row to the next, and from one slice to the next. Zero stands for those of
    /// the region itself, with no gaps.
    pub pitches: [usize; 2],
}

impl Placement {
    /// A region that starts at `origin`.
    pub fn at(origin: [usize; 3]) -> Self {
        Self { origin, pitches: [0, 0] }
    }

    /// Sets the row pitch and the slice pitch.
    pub fn with_pitches(self, pitches: [usize; 2]) -> Self {
        Self { pitches, ..self }
    }

    /// Fills in pitches of zero, and refuses those under which rows or slices would overlap.
    pub(crate) fn resolve(self, call: &'static str, region: [usize; 3]) -> Result<Self> {
        let pitch = |axis: usize, least: usize| match self.pitches[axis] {
            0 => Ok(least),
            given if given >= least => Ok(given),
            given => {
                let name = ["row", "slice"][axis];
                let cause =
                    format!("the {name} pitch is {given}, but a {name} takes {least} bytes");
                Err(Error::refused(call, cl::CL_INVALID_VALUE, cause))
            }
        };
        let row = pitch(0, region[0])?;
        Ok(self.with_pitches([row, pitch(1, row.saturating_mul(region[1]))?]))
    }

    /// The offset just after the region's last byte. The pitches are resolved.
    pub(crate) fn end(&self, region: [usize; 3]) -> usize {
        if region.contains(&0) {
            return 0;
        }
        let steps = [1, self.pitches[0], self.pitches[1]];
        let last = |axis: usize| self.origin[axis].saturating_add(region[axis] - 1);
        (0..3).fold(1, |end, axis| last(axis).saturating_mul(steps[axis]).saturating_add(end))
    }

    /// Resolves the pitches, and refuses a region that is not all inside `size` bytes.
    pub(crate) fn within(
        self,
        call: &'static str,
        region: [usize; 3],
        what: &str,
        size: usize,
    ) -> Result<Self> {
        let resolved = self.resolve(call, region)?;
        let (end, Self { origin, pitches }) = (resolved.end(region), resolved);
        if end <= size {
            return Ok(resolved);
        }
        let cause = format!(
            "the region {region:?} at {origin:?} with pitches {pitches:?} ends at byte {end}, and \
             {what} has {size}"
        );
        Err(Error::refused(call, cl::CL_INVALID_VALUE, cause))
    }

    /// Like [`within`](Self::within), and counted from the start of the buffer's whole block. PoCL
    /// crashes over a rectangle of a sub-buffer.
    pub(crate) fn in_block(
        self,
        call: &'static str,
        region: [usize; 3],
        what: &str,
        buffer: &Buffer,
    ) -> Result<Self> {
        let mut placed = self.within(call, region, what, buffer.size())?;
        placed.origin[0] = placed.origin[0].saturating_add(buffer.offset_in_block());
        Ok(placed)
    }

    /// The origin as the driver must get it, for a result of [`in_block`](Self::in_block).
    pub(crate) fn outer_origin(&self, buffer: &Buffer) -> [usize; 3] {
        let [x, y, z] = self.origin;
        [x.saturating_add(buffer.outer_offset()), y, z]
    }

    /// The bytes of `region`, for a result of [`in_block`](Self::in_block).
    pub(crate) fn runs(self, [length, rows, slices]: [usize; 3]) -> Runs {
        let Self { origin: [x, y, z], pitches: [row, slice] } = self;
        let starts = (length * rows * slices > 0).then(|| x + y * row + z * slice);
        Runs { starts: Vec::from_iter(starts), length, repeats: vec![(rows, row), (slices, slice)] }
    }
}
