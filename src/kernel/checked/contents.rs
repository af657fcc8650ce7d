//! Tells whether bytes have changed. Short ranges are downloaded. Long ones are digested on the
//! device, since a GPU reads its memory a hundred times as fast as it can send it.

use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use opencl_sys as cl;

use crate::context::Context;
use crate::device::Device;
use crate::driver::{Owned, checked, create, enqueue, kind};
use crate::error::Result;
use crate::kernel::BareKernel;
use crate::memory::{Address, Batch, Extent, Memory, Probe};
use crate::program::BareProgram;

/// The most bytes of one range that are downloaded.
const LONGEST_READ: usize = 256 << 10;
/// Ranges of one block that are no further apart than this are downloaded together.
const WIDEST_GAP: isize = 32 << 10;
/// The bytes that `digest.cl` loads at once.
const VECTOR: usize = 64;
/// The chunks of a range that are told apart, and the most work-items that share one.
const CHUNKS: usize = 256;
const MOST_LANES: usize = 128;

/// Some bytes of a block, or the digests of their chunks.
pub(super) struct Piece {
    extent: Extent,
    /// The bytes of a chunk, if it has digests.
    chunk: Option<usize>,
    data: Vec<u8>,
}

/// What a range held at some time.
pub(super) struct Contents(Vec<Piece>);

struct LastLook {
    extent: Extent,
    writes: u64,
    contents: Contents,
}

/// The bytes from the first that has changed to the last.
pub(super) struct Change {
    pub(super) extent: Extent,
    /// Otherwise the extent is rounded to chunks.
    pub(super) is_exact: bool,
}

impl Contents {
    /// Contents that are known without a look.
    pub(super) fn known(extent: &Extent, data: Vec<u8>) -> Self {
        Self(vec![Piece { extent: extent.clone(), chunk: None, data }])
    }

    /// Looks at some ranges, all with one wait.
    pub(super) fn of(device: &Device, ranges: &[(&Memory, &Extent)]) -> Result<Vec<Self>> {
        let Some((first, _)) = ranges.first() else { return Ok(Vec::new()) };
        let (context, probe) = (first.context(), Probe::of(first.context(), device)?);
        let mut all: Vec<_> = ranges.iter().map(|(memory, it)| Self::planned(memory, it)).collect();
        let with_memory = all.iter_mut().zip(ranges).flat_map(|(contents, &(memory, _))| {
            contents.0.iter_mut().map(move |piece| (memory, piece))
        });
        let (mut digested, mut plain): (Vec<_>, Vec<_>) =
            with_memory.partition(|(_, piece)| piece.chunk.is_some());
        let digester =
            digested.first().map(|_| Digester::of(&probe, context, device)).transpose()?;
        plain.sort_by_key(|(memory, piece)| (memory.lock_order(), piece.extent.start));
        let are_close = |(one, first): &(&Memory, &mut Piece),
                         (other, next): &(&Memory, &mut Piece)| {
            one.shares_block_with(other) && next.extent.start - first.extent.end <= WIDEST_GAP
        };
        let mut reads: Vec<_> = plain.chunk_by_mut(are_close).collect();
        let answers = probe.run(|batch| {
            for pieces in &reads {
                let (memory, start) = (pieces[0].0, pieces[0].1.extent.start);
                let end = pieces.iter().map(|(_, piece)| piece.extent.end).fold(start, isize::max);
                batch.read(memory, &(start..end))?;
            }
            for (memory, Piece { extent, chunk, .. }) in &digested {
                let Some((digester, chunk)) = digester.as_ref().zip(*chunk) else { continue };
                digester.enqueue(batch, memory, extent, chunk)?;
            }
            Ok(())
        })?;
        let mut answers = answers.into_iter();
        for (pieces, bytes) in reads.iter_mut().zip(&mut answers) {
            let start = pieces[0].1.extent.start;
            for (_, Piece { extent, data, .. }) in pieces.iter_mut() {
                *data = bytes[extent.start.abs_diff(start)..][..extent.len()].to_vec();
            }
        }
        digested.iter_mut().zip(answers).for_each(|((_, piece), digests)| piece.data = digests);
        Ok(all)
    }

    /// Keeps these contents of a range of `memory`, which has had `writes` writes, for the next
    /// launch. An input is often given again and again.
    pub(super) fn remember(self, memory: &Memory, extent: &Extent, writes: u64) {
        let last = Arc::new(LastLook { extent: extent.clone(), writes, contents: self });
        memory.history().iter_mut().for_each(|history| history.last_look = Some(last.clone()));
    }

    /// What was remembered of this range, if nothing can have written it since.
    pub(super) fn recall(memory: &Memory, extent: &Extent) -> Option<Self> {
        let last = memory.history()?.last_look.take()?;
        let last = Arc::into_inner(last.downcast::<LastLook>().ok()?)?;
        let is_fresh = last.writes == memory.write_count() && memory.root().can_be_watched();
        (is_fresh && last.extent == *extent).then_some(last.contents)
    }

    fn planned(memory: &Memory, extent: &Extent) -> Self {
        let piece = |extent, chunk| Piece { extent, chunk, data: Vec::new() };
        // A simulator runs kernels far more slowly than it copies.
        let is_simulated = memory.context().driver().checks_bounds();
        if extent.len() <= LONGEST_READ || is_simulated || !memory.root().is_aligned_to(4) {
            return Self(vec![piece(extent.clone(), None)]);
        }
        let start = (extent.start as usize).next_multiple_of(VECTOR);
        let vectors = (extent.end as usize - start) / VECTOR;
        let middle = start as isize..(start + vectors * VECTOR) as isize;
        let pieces = [
            piece(extent.start..middle.start, None),
            piece(middle.clone(), Some(vectors.div_ceil(CHUNKS) * VECTOR)),
            piece(middle.end..extent.end, None),
        ];
        Self(pieces.into_iter().filter(|piece| !piece.extent.is_empty()).collect())
    }

    /// How `later`, which is of the same range, differs.
    pub(super) fn change(&self, later: &Self) -> Option<Change> {
        let changes = self.0.iter().zip(&later.0).filter_map(|(old, new)| old.change(new));
        changes.reduce(|first, last| Change {
            extent: first.extent.start..last.extent.end,
            is_exact: first.is_exact && last.is_exact,
        })
    }
}

impl Piece {
    fn change(&self, later: &Self) -> Option<Change> {
        if self.data == later.data {
            return None;
        }
        let differs = || self.data.iter().zip(&later.data).map(|(old, new)| old != new);
        let (first, last) = (differs().position(|it| it)?, differs().rposition(|it| it)?);
        let (per_unit, unit) = self.chunk.map_or((1, 1), |chunk| (self.data.len() / CHUNKS, chunk));
        let at = |units: usize| self.extent.end.min(self.extent.start + (units * unit) as isize);
        let extent = at(first / per_unit)..at(last / per_unit + 1);
        Some(Change { extent, is_exact: self.chunk.is_none() })
    }
}

/// The kernel of `digest.cl`, and the buffer for its results.
struct Digester {
    kernel: BareKernel,
    digests: Owned<kind::Memory>,
    /// On a CPU one work-item takes a whole chunk. On a GPU neighbours must load neighbours.
    lanes: usize,
}

impl Digester {
    fn of(probe: &Probe, context: &Context, device: &Device) -> Result<Arc<Self>> {
        let known: &OnceLock<Arc<Self>> = probe.kernel.get();
        if let Some(known) = known.get() {
            return Ok(known.clone());
        }
        let program = BareProgram::from_source(context, include_str!("digest.cl"))?;
        program.build(std::slice::from_ref(device), "", None)?;
        let kernel = BareKernel::new(&program, "digest")?;
        let (flags, size) = (cl::CL_MEM_READ_WRITE, 4 * CHUNKS * MOST_LANES);
        // SAFETY: the context is alive, and the new buffer is ours.
        let digests = unsafe {
            Owned::adopt(create!(clCreateBuffer(context.raw(), flags, size, null_mut()))?)
        }?;
        let lanes = if device.limits().is_cpu { 1 } else { MOST_LANES };
        let new = Arc::new(Self { kernel, digests, lanes });
        Ok(known.get_or_init(|| new).clone())
    }

    /// Adds one transfer to the batch: the digests of `extent`, which is whole vectors.
    fn enqueue(
        &self,
        batch: &mut Batch,
        memory: &Memory,
        extent: &Extent,
        chunk: usize,
    ) -> Result<()> {
        let (kernel, items) = (self.kernel.raw(), CHUNKS * self.lanes);
        let set = |index: u32, bytes: &[u8]| {
            // SAFETY: the kernel is alive and locked, and the driver copies the value at once.
            unsafe { checked!(clSetKernelArg(kernel, index, bytes.len(), bytes.as_ptr().cast())) }
        };
        let address = memory.address_of(extent);
        // The queue is in order, so the digests are read before another thread's replace them.
        let _locked = self.kernel.state.lock();
        let offset = match address {
            Address::Buffer(raw, at) => set(0, &raw.expose_provenance().to_ne_bytes()).map(|()| at),
            Address::Svm(at) => {
                // SAFETY: the kernel is alive and locked, and the address is live SVM.
                unsafe { checked!(clSetKernelArgSVMPointer(kernel, 0, at)) }.map(|()| 0)
            }
        }?;
        for (number, index) in
            [offset / 4, extent.len() / VECTOR, chunk / VECTOR, self.lanes].into_iter().zip(1..)
        {
            set(index, &(number as u64).to_ne_bytes())?;
        }
        set(5, &self.digests.raw().expose_provenance().to_ne_bytes())?;
        // Groups of one spread a CPU's chunks over its cores.
        let local = if self.lanes == 1 { &raw const self.lanes } else { null() };
        // SAFETY: the kernel reads only `extent`, and writes a digest for each work-item, for which
        // the buffer has room.
        unsafe {
            enqueue!(batch.args, clEnqueueNDRangeKernel(kernel, 1, null(), &items, local))?;
            batch.read_at(Address::Buffer(self.digests.raw(), 0), 4 * items)
        }
    }
}
