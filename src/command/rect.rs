//! Transfers of rectangles and boxes of bytes.

use bytemuck::Pod;

use super::{Access, Command, Flow, enqueue, enqueue_marker};
use crate::error::Result;
use crate::event::Event;
use crate::memory::{Buffer, Placement};
use crate::queue::Queue;

impl Queue {
    /// Writes a region of `data` into a buffer, and waits until it is there.
    #[track_caller]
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
    #[track_caller]
    pub fn read_rect<T: Pod>(
        &self,
        (buffer, at): (&Buffer, Placement),
        (data, to): (&mut [T], Placement),
        region: [usize; 3],
    ) -> Result<()> {
        let host: &mut [u8] = bytemuck::cast_slice_mut(data);
        // SAFETY: the slice stays borrowed until the command has ended, and takes any bytes.
        unsafe { self.command().read_rect_into((buffer, at), (host, to), region) }?
            .wait_to_the_end()
    }
}

/// Enqueues `clEnqueueReadBufferRect` or `clEnqueueWriteBufferRect`, which take the same arguments.
macro_rules! host_transfer {
    ($command:ident, $name:ident, $access:expr, $device:ident, $host:ident, $region:ident) => {{
        let (call, buffer, host) = (stringify!($name), $device.0, $host.0);
        let near = $device.1.in_block(call, $region, "the buffer", buffer)?;
        let far = $host.1.within(call, $region, "the host memory", host.len())?;
        let bytes = volume($region);
        let spans = || match $access {
            Access::Read => vec![buffer.whole_span(Flow::Read).using(bytes)],
            _ => vec![buffer.written_somewhere(bytes).overwriting(near.runs($region))],
        };
        $command.over(&spans).transfer(call, bytes, &[(buffer, $access)], |args| {
            if $region.contains(&0) {
                return enqueue_marker(args);
            }
            enqueue!(
                args,
                $name(
                    buffer.outer_raw(),
                    0,
                    near.outer_origin(buffer).as_ptr(),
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

/// The bytes in a region that has been checked against some memory.
pub(super) fn volume(region: [usize; 3]) -> usize {
    if region.contains(&0) { 0 } else { region.iter().product() }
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

    /// [`copy_rect`](Self::copy_rect), with an event if the command wants one.
    #[track_caller]
    pub(super) fn submit_copy_rect(
        self,
        (source, from): (&Buffer, Placement),
        (target, to): (&Buffer, Placement),
        region: [usize; 3],
    ) -> Result<Option<Event>> {
        const CALL: &str = "clEnqueueCopyBufferRect";
        let from = from.in_block(CALL, region, "the source", source)?;
        let to = to.in_block(CALL, region, "the target", target)?;
        let spans = || {
            let written = target.written_somewhere(volume(region)).overwriting(to.runs(region));
            vec![source.whole_span(Flow::Read).using(volume(region)), written]
        };
        self.over(&spans).submit(CALL, &[(source, Access::Read), (target, Access::Write)], |args| {
            if region.contains(&0) {
                return enqueue_marker(args);
            }
            // SAFETY: the region is inside both buffers, and the driver refuses an overlap.
            unsafe {
                enqueue!(
                    args,
                    clEnqueueCopyBufferRect(
                        source.outer_raw(),
                        target.outer_raw(),
                        from.outer_origin(source).as_ptr(),
                        to.outer_origin(target).as_ptr(),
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
