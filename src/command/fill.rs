//! Filling memory with a pattern, and zeroing new memory at its first use.

use std::slice;

use bytemuck::Pod;
use opencl_sys as cl;

use super::transfer::{address, enqueue_copy, written};
use super::{Access, Command, EnqueueArgs, Flow, Waits, enqueue, enqueue_marker};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::lifetime::{After, RiskyWrite, Usage};
use crate::memory::{Memory, POISON};
use crate::queue::Queue;
use crate::quirks::LONGEST_FILL;

impl Queue {
    /// Enqueues filling `bytes` bytes with a pattern, whose size is a power of two up to 128.
    /// [`Buf::fill`](crate::Buf::fill) counts elements, and knows their type.
    #[track_caller]
    pub fn fill<T: Pod>(
        &self,
        memory: &Memory,
        offset: usize,
        bytes: usize,
        pattern: T,
    ) -> Result<()> {
        self.command().fill(memory, offset, bytes, pattern)
    }
}

impl Command<'_> {
    /// Fills `bytes` bytes with copies of `item`, whose size divides that number. An item that is
    /// no pattern for the driver is uploaded once, and then copied in runs that double.
    #[track_caller]
    pub(crate) fn submit_repeat(
        self,
        memory: &Memory,
        offset: usize,
        bytes: usize,
        item: &[u8],
    ) -> Result<Option<Event>> {
        if bytes == 0 {
            return self.submit_fill(memory, offset, 0, &[0]);
        } else if is_pattern(item.len(), memory, offset, bytes) {
            return self.submit_fill(memory, offset, bytes, item);
        }
        let mut last = [self.preceding().write(memory, offset, item.to_vec())?.event().clone()];
        let mut done = item.len();
        while done < bytes - done {
            let copy = self.preceding().after(&last).with_event();
            last = [copy.copy(memory, offset, memory, offset + done, done)?];
            done *= 2;
        }
        let command = Command { after: &last, ..self };
        command.submit_copy(memory, offset, memory, offset + done, bytes - done)
    }

    /// [`fill_bytes`](Self::fill_bytes), with an event if the command wants one.
    #[track_caller]
    pub(crate) fn submit_fill(
        self,
        memory: &Memory,
        offset: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<Option<Event>> {
        let call = if memory.is_svm() { "clEnqueueSVMMemFill" } else { "clEnqueueFillBuffer" };
        memory.check_range(call, offset, bytes)?;
        let width = pattern.len();
        if !is_pattern(width, memory, offset, bytes) {
            let cause = format!(
                "the pattern's size, {width}, must be a power of two up to 128 that divides the \
                 offset, {offset}, and the size, {bytes}"
            );
            return Err(Error::refused(call, cl::CL_INVALID_VALUE, cause));
        }

        let fill = Fill { memory, offset, bytes, pattern };
        let (mut previous, spans) = (None, || vec![memory.span(offset, bytes, Flow::Overwrite)]);
        // A profile counts the bytes of all pieces with the last.
        let uncounted = || spans().into_iter().map(|span| span.using(0)).collect();
        for piece in 0..fill.last_piece() {
            let after = previous.as_ref().map_or(self.after, slice::from_ref);
            let command =
                Command { after, ordered: self.ordered, ..self.queue.command() }.over(&uncounted);
            let enqueue = |args: &EnqueueArgs| fill.enqueue(args, piece);
            previous = Some(command.submit_for_event(call, &[(memory, Access::Write)], enqueue)?);
        }
        let after = previous.as_ref().map_or(self.after, slice::from_ref);
        Command { after, ..self }
            .over(&spans)
            .submit(call, &[written(memory, bytes)], |args| fill.enqueue(args, fill.last_piece()))
    }

    #[cold]
    pub(super) fn fill_with_zeros(
        &self,
        memory: &Memory,
        usage: &mut Usage,
        gated: bool,
    ) -> Result<()> {
        const CALL: &str = "the zeroing of new memory";
        let mut waits = Waits::new();
        self.add_fences(&mut waits, usage, After::All)?;
        let (bytes, pattern) = match memory.awaits_poison() {
            true => (memory.size() / POISON.len() * POISON.len(), [POISON; 8]),
            false => (memory.size(), [[0; 2]; 8]),
        };
        let pattern = &pattern.as_flattened()[..widest_pattern(memory, 0, bytes)];
        let fill = Fill { memory, offset: 0, bytes, pattern };
        for piece in 0..=fill.last_piece() {
            let has_next = piece < fill.last_piece();
            let enqueue = |args: &EnqueueArgs| fill.enqueue(args, piece);
            // A profile counts the bytes of all pieces with the last.
            let touches = &[(memory, Access::Replace)][usize::from(has_next)..];
            let risks =
                gated.then(|| self.queue.state().risks_of_next((CALL, None), waits.iter(), None));
            let (number, event) =
                self.send((CALL, None), touches, &waits, gated, (has_next, None), risks, enqueue)?;
            if let Some(event) = event.clone().filter(|_| gated) {
                let write = RiskyWrite { event, stamp: self.queue.state().stamp(number) };
                usage.failed_bytes.get_or_insert_default().add_risky_write(0..bytes, write, &waits);
            }
            // The user never asked for this command, so even unordered ones must wait for it.
            usage.record(self.queue.state(), number, After::Inherited);
            waits = event.into_iter().collect();
        }
        memory.set_filled();
        Ok(())
    }
}

/// What a pattern's size must divide, besides the length: an address in SVM, or else the offset.
fn start(memory: &Memory, offset: usize) -> usize {
    if memory.is_svm() { address(memory, offset).addr() } else { offset }
}

/// Whether a driver can fill this range with a pattern of `width` bytes.
fn is_pattern(width: usize, memory: &Memory, offset: usize, bytes: usize) -> bool {
    width.is_power_of_two() && width <= 128 && (start(memory, offset) | bytes).is_multiple_of(width)
}

/// The widest pattern, up to 16 bytes, that can fill this range. Drivers fill faster with a wide one.
pub(crate) fn widest_pattern(memory: &Memory, offset: usize, bytes: usize) -> usize {
    1 << (start(memory, offset) | bytes).trailing_zeros().min(4)
}

/// A fill whose range has been checked against the memory and the pattern. It is done in pieces of
/// [`LONGEST_FILL`] bytes: the driver fills the first, and the others are copies of that.
struct Fill<'a> {
    memory: &'a Memory,
    offset: usize,
    bytes: usize,
    pattern: &'a [u8],
}

impl Fill<'_> {
    fn last_piece(&self) -> usize {
        self.bytes.saturating_sub(1) / LONGEST_FILL
    }

    /// The wait list of each piece but the first has the piece before.
    fn enqueue(&self, args: &EnqueueArgs, piece: usize) -> Result<()> {
        let (memory, start) = (self.memory, self.offset + piece * LONGEST_FILL);
        let bytes = (self.offset + self.bytes - start).min(LONGEST_FILL);
        let pattern = memory.context().driver().fastest_pattern(self.pattern);
        let (width, pattern) = (pattern.len(), pattern.as_ptr().cast());
        // SAFETY: the pieces are inside the memory and apart, and the driver copies the pattern
        // during the call.
        unsafe {
            if piece > 0 {
                enqueue_copy(args, memory, self.offset, memory, start, bytes)
            } else if bytes == 0 {
                enqueue_marker(args)
            } else if memory.is_svm() {
                enqueue!(args, clEnqueueSVMMemFill(address(memory, start), pattern, width, bytes))
            } else {
                memory.context().driver().fill_buffer(args, |args| {
                    enqueue!(args, clEnqueueFillBuffer(memory.raw(), pattern, width, start, bytes))
                })
            }
        }
    }
}
