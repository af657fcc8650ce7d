//! Large transfers through pinned memory.
//!
//! A GPU's copy engine reaches only pinned memory, so drivers copy ordinary memory through some of
//! their own, on one thread. That copy, and its page faults, take ten times as long as the bus does.

use std::{panic, slice, thread};

use opencl_sys as cl;

use super::MapFlags;
use crate::census::Site;
use crate::census::settings::is_checking;
use crate::driver::{Owned, refuse_if_forked};
use crate::error::Result;
use crate::event::Event;
use crate::memory::{Buffer, MemFlags, Memory};
use crate::profile::{Stopwatch, noted_line};
use crate::queue::Queue;
use crate::sync::Mutex;

/// The bytes of one command. Each thread has pinned room for one.
const PIECE: usize = 1 << 20;
/// The most threads that copy.
const THREADS: usize = 8;
/// The least that pays for pinning and for starting threads.
const LEAST_BYTES: usize = 64 << 20;

/// Waits without the [`WaitHook`](crate::WaitHook), which would have these threads queue up for a
/// runtime's lock after every piece.
fn wait(event: Event) -> Result<()> {
    match event.bare().wait_without_hook()? {
        outcome @ ..0 => Err(event.report(outcome, None)),
        _ => Ok(()),
    }
}

impl Queue {
    /// Whether [`write_staged`](Self::write_staged) and [`read_staged`](Self::read_staged) should
    /// beat a plain transfer of this many bytes of ordinary host memory.
    pub fn gains_from_staging(&self, memory: &Memory, bytes: usize) -> bool {
        // The checks would take each piece for a download of its own.
        bytes >= LEAST_BYTES
            && !is_checking()
            && !memory.is_svm()
            && matches!(self.device().info::<u32>(cl::CL_DEVICE_HOST_UNIFIED_MEMORY), Ok(0))
    }

    /// Like [`write`](Self::write), with several threads copying `data` through pinned memory.
    #[track_caller]
    pub fn write_staged(&self, memory: &Memory, offset: usize, data: &[u8]) -> Result<()> {
        crate::profile::note_line();
        memory.check_range("clEnqueueWriteBuffer", offset, data.len())?;
        self.stage(data.chunks(PIECE), |at, piece, pinned| {
            pinned[..piece.len()].copy_from_slice(piece);
            let source = pinned.as_ptr().cast();
            // SAFETY: `pinned` stays borrowed until the command has ended.
            wait(unsafe { self.command().write_from(memory, offset + at, source, piece.len()) }?)
        })
    }

    /// Like [`read`](Self::read), with several threads copying to `data` from pinned memory.
    #[track_caller]
    pub fn read_staged(&self, memory: &Memory, offset: usize, data: &mut [u8]) -> Result<()> {
        crate::profile::note_line();
        memory.check_range("clEnqueueReadBuffer", offset, data.len())?;
        self.stage(data.chunks_mut(PIECE), |at, piece, pinned| {
            let target = pinned.as_mut_ptr().cast();
            // SAFETY: `pinned` stays borrowed until the command has ended.
            wait(unsafe { self.command().read_into(memory, offset + at, target, piece.len()) }?)?;
            piece.copy_from_slice(&pinned[..piece.len()]);
            Ok(())
        })
    }

    /// Shares `pieces` among threads. `transfer` gets each one's offset, and pinned room for it.
    fn stage<P>(
        &self,
        pieces: impl Iterator<Item = P> + Send,
        transfer: impl Fn(usize, P, &mut [u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        let buffer = self.staging_buffer()?;
        let bytes = buffer.size();
        let mut mapping =
            self.command().map(&buffer, MapFlags::WRITE_INVALIDATE_REGION, 0, bytes)?;
        mapping.event().wait_to_the_end()?;
        // SAFETY: these bytes are mapped until the threads have ended, and nothing else has them.
        let pinned = unsafe { slice::from_raw_parts_mut(mapping.as_ptr().cast(), bytes) };

        let pieces = Mutex::<_>::new(pieces.enumerate());
        let next = || pieces.lock().next();
        let (_timed, line) = (Stopwatch::waiting("a transfer"), noted_line());
        let work = |room: &mut [u8]| {
            let each = |(number, piece)| transfer(number * PIECE, piece, room);
            Site::as_if_at(line, || std::iter::from_fn(next).try_for_each(each))
        };
        crate::blocking::block(|| {
            thread::scope(|scope| {
                let threads: Vec<_> =
                    pinned.chunks_mut(PIECE).map(|room| scope.spawn(|| work(room))).collect();
                threads.into_iter().try_for_each(|thread| {
                    thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
                })
            })
        })?;
        self.command().unmap(&mut mapping)?.wait_to_the_end()?;
        // SAFETY: the buffer is alive.
        let spare = unsafe { Owned::retain(buffer.raw()) }?;
        drop((mapping, buffer));
        drop(self.context().swap_staging(Some(spare)));
        Ok(())
    }

    /// Pinned room for a piece on each thread. Pinning is slow, so the context keeps the last.
    fn staging_buffer(&self) -> Result<Buffer> {
        refuse_if_forked()?;
        if let Some(spare) = self.context().swap_staging(None) {
            // SAFETY: it is a buffer, and its reference is ours to give.
            return unsafe { Buffer::adopt_raw(spare.into_raw()) };
        }
        let threads = thread::available_parallelism().map_or(1, |cores| THREADS.min(cores.get()));
        let flags = MemFlags::READ_WRITE | MemFlags::ALLOC_HOST_PTR;
        let buffer = Buffer::with_flags(self.context(), flags, PIECE * threads)?;
        // SAFETY: a transfer writes what it reads.
        unsafe { buffer.assume_init() };
        Ok(buffer)
    }
}
