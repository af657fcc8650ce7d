//! NVIDIA's driver. Most of its faults are with [sub-buffers](sub_buffers).

mod backlog;
mod catch_up;
mod release_order;
mod sub_buffers;

pub(super) use release_order::Region;
pub(crate) use sub_buffers::KeptSubBuffers;
pub(super) use sub_buffers::{Leftovers, SubBufferCare};

use crate::lifetime::Gates;

/// The most bytes that a driver is asked to fill. NVIDIA's hangs or fails at 2 GiB.
pub(crate) const LONGEST_FILL: usize = 1 << 30;

pub(super) fn with_whole_vectors_of_halves(text: &str) -> String {
    format!("{}{text}", include_str!("halves.cl"))
}

/// Whether a build may have failed only because it was asked to keep signatures. The assembler
/// rejects that of a kernel which has no parameters.
pub(crate) fn rejects_signatures(log: &str) -> bool {
    log.contains("ptxas")
}

/// A line to put before the source, which gives a kernel that has no parameters one.
pub(crate) fn pad_empty_signature(kernel: &str) -> String {
    format!("#define {kernel}(nothing) {kernel}(int clk_unused)\n")
}

/// After a gate has failed, an enqueue or a `clFinish` at times fails with the gate's own status.
pub(super) fn echoes_failed_gate(gates: &Gates, status: i32) -> bool {
    gates.has_failed_with(status)
}
