//! Transfers of rectangles and boxes of bytes. A *region* is a width in bytes, a number of rows and
//! a number of slices.

use bytemuck::Pod;
use opencl_sys as cl;

use super::{Access, Command, enqueue, enqueue_marker};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::memory::Buffer;
use crate::queue::Queue;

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
    pub(super) fn end(&self, region: [usize; 3]) -> usize {
        if region.contains(&0) {
            return 0;
        }
        let steps = [1, self.pitches[0], self.pitches[1]];
        let last = |axis: usize| self.origin[axis].saturating_add(region[axis] - 1);
        (0..3).fold(1, |end, axis| last(axis).saturating_mul(steps[axis]).saturating_add(end))
    }

    /// Resolves the pitches, and refuses a region that is not all inside `size` bytes.
    pub(super) fn within(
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
    fn in_block(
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
}

impl Queue {
    /// Writes a region of `data` into a buffer, and waits until it is there.
    pub fn write_rect<T: Pod>(
        &self,
        (buffer, at): (&Buffer, Placement),
        (data, from): (&[T], Placement),
        region: [usize; 3],
    ) -> Result<()> {
        let host: &[u8] = bytemuck::cast_slice(data);
        // SAFETY: the slice stays borrowed until the command has ended.
        unsafe { self.command().write_rect_from((buffer, at), (host, from), region) }?
            .wait_to_the_end()
    }

    /// Reads a region of a buffer into `data`, and waits until that is done.
    pub fn read_rect<T: Pod>(
        &self,
        (buffer, at): (&Buffer, Placement),
        (data, to): (&mut [T], Placement),
        region: [usize; 3],
    ) -> Result<()> {
        let host: &mut [u8] = bytemuck::cast_slice_mut(data);
        // SAFETY: the slice stays borrowed until the command has ended, and takes any bytes.
        unsafe { self.command().read_rect_into((buffer, at), (host, to), region) }?
            .wait_to_the_end()?;
        self.context().traffic().report_failure()
    }
}

/// Enqueues `clEnqueueReadBufferRect` or `clEnqueueWriteBufferRect`, which take the same arguments.
macro_rules! host_transfer {
    ($command:ident, $name:ident, $access:expr, $device:ident, $host:ident, $region:ident) => {{
        let (call, buffer, host) = (stringify!($name), $device.0, $host.0);
        let near = $device.1.in_block(call, $region, "the buffer", buffer)?;
        let far = $host.1.within(call, $region, "the host memory", host.len())?;
        $command.submit_for_event(call, &[(buffer, $access)], |slot| {
            if $region.contains(&0) {
                return enqueue_marker(slot);
            }
            enqueue!(
                slot,
                $name(
                    buffer.root().raw(),
                    0,
                    near.origin.as_ptr(),
                    far.origin.as_ptr(),
                    $region.as_ptr(),
                    near.pitches[0],
                    near.pitches[1],
                    far.pitches[0],
                    far.pitches[1],
                    host.cast(),
                )
            )
        })
    }};
}

impl Command<'_> {
    /// Enqueues writing a region of host memory into a buffer.
    ///
    /// # Safety
    /// As for [`write_from`](Self::write_from).
    #[track_caller]
    pub unsafe fn write_rect_from(
        self,
        buffer: (&Buffer, Placement),
        host: (*const [u8], Placement),
        region: [usize; 3],
    ) -> Result<Event> {
        // SAFETY: the region is checked against both sides, and the caller vouches for the host's.
        unsafe {
            host_transfer!(self, clEnqueueWriteBufferRect, Access::Write, buffer, host, region)
        }
    }

    /// Enqueues reading a region of a buffer into host memory.
    ///
    /// # Safety
    /// As for [`read_into`](Self::read_into).
    #[track_caller]
    pub unsafe fn read_rect_into(
        self,
        buffer: (&Buffer, Placement),
        host: (*mut [u8], Placement),
        region: [usize; 3],
    ) -> Result<Event> {
        // SAFETY: the region is checked against both sides, and the caller vouches for the host's.
        unsafe { host_transfer!(self, clEnqueueReadBufferRect, Access::Read, buffer, host, region) }
    }

    /// Enqueues copying a region between buffers.
    #[track_caller]
    pub fn copy_rect(
        self,
        (source, from): (&Buffer, Placement),
        (target, to): (&Buffer, Placement),
        region: [usize; 3],
    ) -> Result<Option<Event>> {
        const CALL: &str = "clEnqueueCopyBufferRect";
        let from = from.in_block(CALL, region, "the source", source)?;
        let to = to.in_block(CALL, region, "the target", target)?;
        self.submit(CALL, &[(source, Access::Read), (target, Access::Write)], |slot| {
            if region.contains(&0) {
                return enqueue_marker(slot);
            }
            // SAFETY: the region is inside both buffers, and the driver refuses an overlap.
            unsafe {
                enqueue!(
                    slot,
                    clEnqueueCopyBufferRect(
                        source.root().raw(),
                        target.root().raw(),
                        from.origin.as_ptr(),
                        to.origin.as_ptr(),
                        region.as_ptr(),
                        from.pitches[0],
                        from.pitches[1],
                        to.pitches[0],
                        to.pitches[1],
                    )
                )
            }
        })
    }
}
