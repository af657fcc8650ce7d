//! Work-arounds for the faults of drivers, with one module for each driver.
//!
//! The rest of the crate does not ask which driver it has. It calls these hooks, which on a
//! faultless driver do the plain thing:
//!
//! | Hooks | For |
//! |---|---|
//! | [`Driver`] | Single calls: what to pass, and what to refuse |
//! | [`ContextQuirks`] | Setting user events, reading errors, and sub-buffers |
//! | [`QueueQuirks`] | Enqueueing, flushing and releasing a queue |
//!
//! All of it works on bare driver handles. A precaution that costs nothing is taken on every
//! driver.

mod apple;
mod context;
mod identity;
mod intel;
mod mesa;
mod nvidia;
mod oclgrind;
mod pocl;
mod pocl_exit;
mod queue;

use std::borrow::Cow;
use std::fs::File;

use bytemuck::Pod;

pub(crate) use context::ContextQuirks;
pub(crate) use identity::Driver;
pub(crate) use mesa::makes_skipped_loads;
pub(crate) use nvidia::{KeptSubBuffers, LONGEST_FILL, pad_empty_signature, rejects_signatures};
pub(crate) use pocl::{SubDeviceHold, flags_to_allocate_now};
pub(crate) use queue::QueueQuirks;

use crate::driver::EnqueueArgs;
use crate::error::Result;
use crate::lifetime::Patience;

impl Driver {
    /// `data`, in memory that the driver can upload from.
    pub(crate) fn uploadable<T: Pod>(self, data: &[T]) -> Cow<'_, [T]> {
        if self == Self::Apple { apple::uploadable(data) } else { data.into() }
    }

    /// Enqueues the fill of a buffer, by way of `fill`.
    ///
    /// # Safety
    /// `fill` makes one `clEnqueue*` call, with the arguments that it is given.
    pub(crate) unsafe fn fill_buffer(
        self,
        args: &EnqueueArgs,
        fill: impl FnOnce(&EnqueueArgs) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        if self == Self::Apple { unsafe { apple::with_event(args, fill) } } else { fill(args) }
    }

    /// Whether pixels can be copied to this byte offset of a buffer with one command.
    pub(crate) fn can_copy_pixels_to(self, offset: usize) -> bool {
        self != Self::Rusticl || mesa::can_copy_pixels_to(offset)
    }

    /// Whether, of the structs that an unrolled loop stores in an array, only the last may survive.
    pub(crate) fn loses_structs_in_rows(self) -> bool {
        self == Self::Rusticl
    }

    /// Whether a kernel runs in groups of the size that it requires, up to the device's limit,
    /// although the driver gives 256 as the limit of every kernel.
    pub(crate) fn runs_any_required_group_size(self) -> bool {
        self == Self::Nvidia
    }

    /// Whether an event adds much to the time of a launch, and a marker behind it no more than that.
    #[inline]
    pub(crate) fn has_dear_events(self) -> bool {
        self == Self::Nvidia
    }

    /// The way to wait that costs this driver's device least.
    pub(crate) fn patience(self, is_cpu: bool) -> Patience {
        match self {
            _ if !is_cpu => Patience::SpinsLong,
            Self::Pocl => Patience::SetsAlarm,
            Self::IntelCpu => Patience::SendsStandIn,
            _ => Patience::SpinsBriefly,
        }
    }

    /// A pattern that fills as `pattern` does. PoCL is several times as fast with a single byte.
    pub(crate) fn fastest_pattern(self, pattern: &[u8]) -> &[u8] {
        let is_one_byte = || pattern.iter().all(|&byte| byte == pattern[0]);
        if self.is_pocl() && is_one_byte() { &pattern[..1] } else { pattern }
    }

    /// The text of one of clkeep's own programs, as the driver must get it.
    pub(crate) fn own_program(self, text: String) -> String {
        match self {
            Self::Rusticl => mesa::with_calls_inlined(&text),
            Self::Oclgrind => oclgrind::without_restrict(&text),
            Self::Pocl => pocl::with_faster_functions(&text),
            Self::Nvidia => nvidia::with_whole_vectors_of_halves(&text),
            _ => text,
        }
    }

    /// Compiler options as the driver must get them, and files to hold open until the build ends.
    pub(crate) fn build_options(
        self,
        options: &str,
        words: &[&str],
    ) -> Result<(String, Vec<File>), String> {
        Ok(match self {
            Self::Rusticl => (mesa::with_whole_words_quoted(words)?, vec![]),
            _ if self.is_pocl() => pocl::without_quoted_folders(options),
            _ => (options.into(), vec![]),
        })
    }

    /// Why a sampler must not be given to a parameter that the driver lets be a null pointer.
    pub(crate) fn objection_to_hidden_sampler(self) -> Option<&'static str> {
        self.is_pocl().then_some(pocl::HIDDEN_SAMPLER)
    }

    /// Whether it is a simulator that reports accesses outside an allocation. Guards would hide those.
    pub(crate) fn checks_bounds(self) -> bool {
        self == Self::Oclgrind
    }

    /// Whether it makes an image over a sub-buffer.
    pub(crate) fn takes_sub_buffers_for_images(self) -> bool {
        !self.is_pocl()
    }

    /// Whether a pool must give each allocation a new block of just its size.
    pub(crate) fn needs_exact_blocks(self) -> bool {
        self.checks_bounds() && !oclgrind::keeps_pools()
    }

    /// What an event gives for its times if its queue does not profile. `None` if it has them anyway.
    pub(crate) fn time_without_profiling(self) -> Option<crate::error::Result<u64>> {
        const STATUS: i32 = opencl_sys::CL_PROFILING_INFO_NOT_AVAILABLE;
        match self {
            Self::Oclgrind => None,
            Self::Rusticl => Some(Ok(0)),
            _ => Some(Err(crate::error::Error::driver("clGetEventProfilingInfo", STATUS))),
        }
    }

    /// Whether a wait for an event of other code must poll. Its queue may be out of order.
    pub(crate) fn must_poll_foreign_events(self) -> bool {
        self == Self::IntelCpu
    }
}
