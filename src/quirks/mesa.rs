//! Mesa's rusticl, which runs nothing on a queue once a command has failed there.

use std::time::{Duration, Instant};

use crate::blocking::nap;
use crate::error::{Error, Result};
use crate::lifetime::{Failure, Gates, QueueList, QueueState, Stamp};

/// Mesa 25.0 takes the offset of a copy from an image for a number of pixels.
pub(super) fn can_copy_pixels_to(offset: usize) -> bool {
    offset == 0
}

/// Whether the device of this name makes a load that a branch skips, if its address is the same
/// throughout a work-group. Version 26.1 does on llvmpipe.
pub(crate) fn makes_skipped_loads(device: &str) -> bool {
    device.starts_with("llvmpipe")
}

/// A call whose result is never used can make llvmpipe store to wrong addresses, if it is left for
/// Mesa to inline. Clang drops it first.
pub(super) fn with_calls_inlined(text: &str) -> String {
    let attribute = "(__attribute__((always_inline)), apply_to = function)";
    format!("#pragma clang attribute push {attribute}\n{text}\n#pragma clang attribute pop\n")
}

/// The driver ends a word of the options at any quotation mark, and crashes on the stray word that
/// `-D T="unsigned int"` then leaves.
pub(super) fn with_whole_words_quoted(words: &[&str]) -> Result<String, String> {
    if let Some(word) = words.iter().find(|word| word.contains(r#"\""#)) {
        return Err(format!("Mesa cannot take the string in `{word}`: define it in the source"));
    }
    let whole = |word: &&str| match word.contains('"') {
        true => format!("\"{}\"", word.replace('"', "")),
        false => word.to_string(),
    };
    Ok(Vec::from_iter(words.iter().map(whole)).join(" "))
}

/// A gate that has failed goes on failing new commands, for as long as the context lives.
pub(super) fn may_be_behind_gate(gates: &Gates) -> bool {
    gates.may_abandon_commands()
}

/// Waits for the commands that are sure to fail.
///
/// The driver fails them on a thread of its own, once they are flushed. A command that was made to
/// wait for one meanwhile, only because they share memory, would end its queue too.
pub(super) fn after_gate_is_set(gates: &Gates, queues: &QueueList) {
    /// They may be behind a long kernel.
    const PATIENCE: Duration = Duration::from_secs(1);
    if gates.may_wait_for_user() {
        return;
    }
    let start = Instant::now();
    for queue in queues.all() {
        if queue.timeline.fences_from(0).iter().any(|fence| fence.certain_failure().is_some()) {
            while !queue.stamps().iter().all(Stamp::poll) && start.elapsed() < PATIENCE {
                nap(start.elapsed());
            }
        }
    }
}

/// In Mesa 25.0 `clFinish` gives the status of the last command, however long ago that failed. So
/// the error counts only if no failure of the queue's is known, after a wait for `stamps`.
pub(super) fn after_finish_error(error: Error, queue: &QueueState, stamps: &[Stamp]) -> Result<()> {
    stamps.iter().try_for_each(|stamp| stamp.wait().map(drop))?;
    if queue.failures.has_had_any() { Ok(()) } else { Err(error) }
}

/// The commands that a queue loses after a failure are reported, even if their cause has been.
pub(super) fn repeated_failure(queue: &QueueState) -> Option<Failure> {
    queue.failures.take_abandoned()
}
