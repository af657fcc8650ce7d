//! What the lifetime checks share: memory of either kind, and a kernel that takes a while.

use crate::array::Scalar;
use crate::selftest::{Outcome, Trial};
use crate::{
    Allocator, Arg, BufferAllocator, Command, Context, Event, Kernel, Memory, MemoryPool, Program,
    Queue, QueueProperties, SVMAllocator, SVMPool, Status, sys,
};

/// The length of all memory here, in words and in bytes.
pub const WORDS: usize = 1 << 14;
pub const BYTES: usize = 4 * WORDS;

/// Enough to keep the kernel running while the host enqueues the next commands.
const ROUNDS: u32 = 500;
const SOURCE: &str = "
kernel void stir(global uint *out, global const uint *in, uint rounds) {
    uint word = in[get_global_id(0)];
    for (uint round = 0; round < rounds; round++) word = (word ^ word >> 15) * 0x2c1b3c6du + 1;
    out[get_global_id(0)] = word;
}";

/// What the kernel makes of `word`.
pub fn stirred(word: u32) -> u32 {
    (0..ROUNDS).fold(word, |word, _| (word ^ word >> 15).wrapping_mul(0x2c1b_3c6d).wrapping_add(1))
}

pub struct Rig<'a> {
    pub trial: &'a Trial,
    /// The kind of memory, for the names of cases.
    kind: &'static str,
    /// Gets each allocation from the driver.
    pub plain: Box<dyn Allocator>,
    pub pool: Box<dyn Allocator>,
    kernel: Kernel,
}

impl<'a> Rig<'a> {
    pub fn with_buffers(trial: &'a Trial) -> Outcome<Self> {
        let plain = BufferAllocator::new(trial.queue())?;
        Self::new(trial, "buffers", Box::new(MemoryPool::new(&plain)), Box::new(plain))
    }

    pub fn with_svm(trial: &'a Trial) -> Outcome<Self> {
        let plain = SVMAllocator::new(trial.queue())?;
        Self::new(trial, "SVM", Box::new(SVMPool::new(&plain)), Box::new(plain))
    }

    fn new(
        trial: &'a Trial,
        kind: &'static str,
        pool: Box<dyn Allocator>,
        plain: Box<dyn Allocator>,
    ) -> Outcome<Self> {
        let kernel = Program::new(trial.queue().context(), SOURCE)?.kernel("stir")?;
        Ok(Rig { trial, kind, plain, pool, kernel })
    }

    pub fn case(&self, name: &str) {
        self.trial.case(format!("{name} ({})", self.kind));
    }

    pub fn context(&self) -> &Context {
        self.trial.queue().context()
    }

    /// A new in-order queue.
    pub fn queue(&self) -> Outcome<Queue> {
        Ok(Queue::new(self.context())?)
    }

    /// A new out-of-order queue, if the device has those.
    pub fn unordered_queue(&self) -> Outcome<Option<Queue>> {
        let (device, wanted) = (self.trial.queue().device(), QueueProperties::OUT_OF_ORDER);
        if device.info::<u64>(sys::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)? & wanted.bits() == 0 {
            self.trial.leave_out("out-of-order queues, which the device lacks");
            return Ok(None);
        }
        Ok(Some(Queue::with_properties(self.context(), device, wanted)?))
    }

    /// A user event, as a wait list.
    pub fn gate(&self) -> Outcome<[Event; 1]> {
        Ok([Event::user(self.context())?])
    }

    /// New memory that `queue` fills with `word`.
    pub fn filled(&self, from: &dyn Allocator, queue: &Queue, word: u32) -> Outcome<Memory> {
        let memory = from.allocate_for(queue, BYTES)?;
        queue.fill(&memory, 0, BYTES, word)?;
        Ok(memory)
    }

    /// Enqueues the kernel, which sets each word of `out` to [`stirred`] of that of `input`.
    pub fn stir(&self, command: Command, out: &Memory, input: &Memory) -> Outcome {
        assert!(out.size() == BYTES && input.size() == BYTES);
        let args = [Arg::Write(out), Arg::Read(input), Arg::value(&ROUNDS)];
        // SAFETY: each work-item touches its own word of each memory, and both have that many.
        unsafe { self.kernel.enqueue(command, &WORDS.into(), &args) }?;
        Ok(())
    }

    /// Requires `memory`, as `queue` reads it, to be all `word`.
    pub fn expect(&self, queue: &Queue, memory: &Memory, word: u32) -> Outcome {
        self.expect_words(&queue.read_vec(memory, 0, WORDS)?, word);
        Ok(())
    }

    pub fn expect_words(&self, words: &[u32], word: u32) {
        let words: Vec<Scalar> = words.iter().map(|&word| word.into()).collect();
        self.trial.compare(&words, &vec![word.into(); WORDS], 0.0);
    }
}

pub fn open(gate: &[Event; 1]) -> Outcome {
    Ok(gate[0].set_status(Status::Complete)?)
}
