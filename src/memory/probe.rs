//! How the [checks](crate::check) look at memory: on a queue of their own, by plain driver calls.
//!
//! So they leave no stamp, event or entry in a profile, and put none of the program's commands in a
//! new order. Their callers first wait for the commands whose results they want.

use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys as cl;

use super::{Memory, zeroed_on_host};
use crate::any_cache::AnyCache;
use crate::blocking::block;
use crate::context::Context;
use crate::device::Device;
use crate::driver::{EnqueueArgs, Owned, RawHandle, checked, enqueue, kind};
use crate::error::Result;
use crate::queue::{QueueProperties, bare_queue};
use crate::sync::Mutex;

/// Bytes of a block, counted from its start. Those of its front guard are negative.
pub(crate) type Extent = Range<isize>;

/// The checks' queue on one device. Each call waits for what it enqueues, so the caller holds no
/// lock.
pub(crate) struct Probe {
    /// Room for the kernel that digests large ranges.
    pub(crate) kernel: AnyCache,
    queue: Owned<kind::Queue>,
    device: u64,
}

/// Commands that a probe is enqueueing. They have ended when [`Probe::run`] returns.
pub(crate) struct Batch {
    pub(crate) args: EnqueueArgs,
    /// The host memory of each transfer so far.
    transfers: Vec<Vec<u8>>,
}

impl Probe {
    pub(crate) fn of(context: &Context, device: &Device) -> Result<Arc<Self>> {
        let probes: &Mutex<Vec<Arc<Self>>> = context.probe_cache().get();
        if let Some(known) = probes.lock().iter().find(|probe| probe.device == device.id()) {
            return Ok(known.clone());
        }
        let queue = bare_queue(context, device, QueueProperties::empty())?;
        let probe = Arc::new(Self { kernel: AnyCache::default(), queue, device: device.id() });
        probes.lock().push(probe.clone());
        Ok(probe)
    }

    /// Waits for what `enqueue` adds to a batch, and gives the bytes of its transfers in order.
    pub(crate) fn run(
        &self,
        enqueue: impl FnOnce(&mut Batch) -> Result<()>,
    ) -> Result<Vec<Vec<u8>>> {
        let queue = self.queue.raw();
        let args = EnqueueArgs { queue, wait_count: 0, wait_list: null(), event: null_mut() };
        // Until the queue has finished, the driver may use the host memory: a failure leaks it.
        let mut batch = std::mem::ManuallyDrop::new(Batch { args, transfers: Vec::new() });
        let enqueued = enqueue(&mut batch);
        // SAFETY: the queue is alive.
        block(|| unsafe { checked!(clFinish(queue)) })?;
        let transfers = std::mem::take(&mut batch.transfers);
        enqueued.map(|()| transfers)
    }

    /// NVIDIA's driver loses the writes to a sub-buffer if its parent has never been on the device.
    pub(super) fn place_on_device(context: &Context, buffer: &Owned<kind::Memory>) -> Result<()> {
        let (device, list) = (&context.devices()[0], [buffer.raw()]);
        if device.limits().is_cpu {
            return Ok(());
        }
        // SAFETY: the buffer is alive, and the list outlives the command.
        let migrate = |batch: &mut Batch| unsafe {
            enqueue!(batch.args, clEnqueueMigrateMemObjects(1, list.as_ptr(), 0))
        };
        Self::of(context, device)?.run(migrate).map(drop)
    }
}

/// Where the driver finds a byte of a block.
pub(crate) enum Address {
    Buffer(RawHandle, usize),
    Svm(RawHandle),
}

impl Memory {
    /// The place of `bytes`, which must lie in the block or its guards.
    pub(crate) fn address_of(&self, bytes: &Extent) -> Address {
        let (front, back) = self.guards().map_or((0, 0), |it| (it.front, it.back));
        let room = -(front as isize)..(self.block().capacity + back) as isize;
        assert!(
            room.start <= bytes.start && bytes.end <= room.end,
            "{bytes:?} are not in {room:?}"
        );
        match self.is_svm() {
            true => Address::Svm(self.root().raw().wrapping_byte_offset(bytes.start)),
            false => Address::Buffer(self.outer_raw(), front.wrapping_add_signed(bytes.start)),
        }
    }
}

impl Batch {
    /// Reads some bytes of a block.
    pub(crate) fn read(&mut self, memory: &Memory, bytes: &Extent) -> Result<()> {
        // SAFETY: the bytes lie in the allocation.
        unsafe { self.read_at(memory.address_of(bytes), bytes.len()) }
    }

    /// # Safety
    /// There are `len` bytes at the address, and at least one.
    pub(crate) unsafe fn read_at(&mut self, address: Address, len: usize) -> Result<()> {
        let host = self.keep(zeroed_on_host("clEnqueueReadBuffer", len)?);
        // SAFETY: the caller's promise, and the batch keeps that many bytes at `host`.
        unsafe {
            match address {
                Address::Svm(from) => enqueue!(self.args, clEnqueueSVMMemcpy(0, host, from, len)),
                Address::Buffer(raw, at) => {
                    enqueue!(self.args, clEnqueueReadBuffer(raw, 0, at, len, host))
                }
            }
        }
    }

    /// Writes `data`, from byte `start` of a block.
    pub(crate) fn write(&mut self, memory: &Memory, start: isize, data: Vec<u8>) -> Result<()> {
        let (len, host) = (data.len(), self.keep(data));
        // SAFETY: the bytes lie in the allocation, and the batch keeps as many at `host`.
        unsafe {
            match memory.address_of(&(start..start + len as isize)) {
                Address::Svm(to) => enqueue!(self.args, clEnqueueSVMMemcpy(0, to, host, len)),
                Address::Buffer(raw, at) => {
                    enqueue!(self.args, clEnqueueWriteBuffer(raw, 0, at, len, host))
                }
            }
        }
    }

    /// Copies one buffer to another of its size.
    pub(crate) fn copy(&mut self, source: &Memory, target: &Memory) -> Result<()> {
        let [from, to] = [source, target].map(|it| it.address_of(&it.extent()));
        let (Address::Buffer(from, at), Address::Buffer(to, into)) = (from, to) else {
            let cause = "only buffers are copied";
            return Err(crate::Error::refused("clEnqueueCopyBuffer", cl::CL_INVALID_VALUE, cause));
        };
        let bytes = source.size().min(target.size());
        // SAFETY: both buffers are alive, and have these bytes.
        unsafe { enqueue!(self.args, clEnqueueCopyBuffer(from, to, at, into, bytes)) }
    }

    fn keep(&mut self, mut data: Vec<u8>) -> RawHandle {
        let host = data.as_mut_ptr().cast();
        self.transfers.push(data);
        host
    }
}
