//! What the lifetime tests share: the test driver's controls, and a state machine with a model.
#![allow(dead_code, reason = "each test program uses a part")]

#[path = "../common/mod.rs"]
pub mod common;
pub mod driver;
pub mod machine;

use std::sync::{Mutex, PoisonError};

use clkeep::{Allocator, Arg, Context, Enqueue, Kernel, Memory, NDRange, Program, Queue};
use clkeep::{BufferAllocator, MemoryPool, QueueProperties, SVMAllocator, SVMPool, audit};

/// Runs a test with a time limit and no other beside it, and then checks that nothing is alive.
pub fn alone(test: impl FnOnce() -> clkeep::Result<()> + Send + 'static) {
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    common::within(common::LIMIT, || {
        test().unwrap_or_else(|error| panic!("{error}"));
        assert_nothing_is_alive();
    });
}

pub fn assert_nothing_is_alive() {
    assert!(audit::settle(common::LIMIT).unwrap(), "a command never ended");
    let alive = audit::snapshot();
    assert!(alive.is_empty(), "{alive}");
}

/// An out-of-order queue if that is wanted and the device has them, or else an in-order one.
pub fn new_queue(context: &Context, out_of_order: bool) -> clkeep::Result<Queue> {
    let device = &context.devices()[0];
    let offered: u64 = device.info(clkeep::sys::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)?;
    // The test driver would hold back an earlier command, which rusticl must run first.
    let out_of_order = out_of_order && !(driver::is_loaded() && common::is_rusticl(context));
    let wanted = if out_of_order { QueueProperties::OUT_OF_ORDER.bits() } else { 0 };
    Queue::with_properties(context, device, QueueProperties::from_bits_retain(offered & wanted))
}

/// Both pools and both allocators, or only those for buffers on a device with no SVM.
pub fn allocators(queue: &Queue) -> clkeep::Result<Vec<Box<dyn Allocator + Send + Sync>>> {
    let mut all: Vec<Box<dyn Allocator + Send + Sync>> =
        vec![Box::new(BufferAllocator::new(queue)?), Box::new(MemoryPool::for_queue(queue)?)];
    if queue.context().has_svm() {
        all.push(Box::new(SVMAllocator::new(queue)?));
        all.push(Box::new(SVMPool::for_queue(queue)?));
    }
    Ok(all)
}

/// The tests' one kernel. Its result depends on the order of launches, and as it runs on a single
/// work-item, drivers compile it only once.
#[derive(Clone)]
pub struct Mix(pub Kernel);

impl Mix {
    pub fn new(context: &Context) -> clkeep::Result<Self> {
        let source =
            "kernel void mix_in(global uint *target, global const uint *source, uint n, uint k) {
            for (uint i = 0; i < n; i++) target[i] = 3 * target[i] + source[i] + k;
        }";
        Program::new(context, source)?.kernel("mix_in").map(Self)
    }

    /// What a launch makes of one word of the target.
    pub fn model(target: u32, source: u32, k: u32) -> u32 {
        target.wrapping_mul(3).wrapping_add(source).wrapping_add(k)
    }

    /// Mixes as many words as both memories have.
    pub fn launch<'c, C: Enqueue<'c>>(
        &self,
        command: C,
        target: &Memory,
        source: &Memory,
        k: u32,
    ) -> clkeep::Result<C::Output> {
        let n = (target.size().min(source.size()) / 4) as u32;
        let args = [Arg::Write(target), Arg::Read(source), Arg::value(&n), Arg::value(&k)];
        // SAFETY: one work-item touches `n` words of each memory, and writes only the target.
        unsafe { self.0.enqueue(command, &NDRange::new(&[1]).with_local(&[1]), &args) }
    }
}
