//! Building and launching the hand-written kernels in `kernels/`.
//!
//! Each is compiled for one work-group size, `WIDTH`, and takes its extents in one struct of
//! 64-bit words. On CPUs most use groups of one work-item, which loops over a chunk of its own.
//!
//! No argument is ever null, and no load relies on a short branch around it to stay in bounds:
//! Mesa's llvmpipe runs both sides of such a branch if all work-items have the same address.

use std::hash::Hash;
use std::sync::Arc;

use crate::array::codegen::source::Source;
use crate::array::{Array, Executor, Result};
use crate::kernel_cache::CachedKernel;
use crate::{Arg, NDRange};

/// The work-group size that the kernels are tuned for.
pub(crate) const FULL_WIDTH: usize = 256;

/// A kernel, and the work-group size that it was compiled for.
pub(crate) struct Launcher {
    kernel: Arc<CachedKernel>,
    pub width: usize,
}

impl Source {
    /// Defines a macro as a number.
    pub(crate) fn define(&mut self, name: &str, value: impl Into<usize>) {
        self.push(&format!("#define {name} {}", value.into()));
    }
}

impl Executor<'_> {
    /// The work-group size for kernels whose work-items cooperate.
    pub(crate) fn cooperative_width(&self) -> usize {
        if self.is_cpu() { 1 } else { FULL_WIDTH }
    }

    /// Compiles the kernel `name` for the widest work-group, up to `widest`, that can run it.
    /// `write` is given that width, a power of two; with `key` it must determine the source.
    pub(crate) fn launcher(
        &self,
        name: &'static str,
        key: &impl Hash,
        widest: usize,
        write: impl Fn(&mut Source, usize) -> Result<()>,
    ) -> Result<Launcher> {
        let mut width = self.group_size(widest);
        loop {
            let kernel = self.kernel(name, &(name, width, key), |source| {
                source.define("WIDTH", width);
                if self.queue().device().name().starts_with("llvmpipe") {
                    source.define("ON_LLVMPIPE", true);
                }
                source.push(include_str!("prelude.cl"));
                write(source, width)
            })?;
            let allowed = kernel.max_group_size.max(1);
            if width <= allowed {
                return Ok(Launcher { kernel, width });
            }
            width = 1 << allowed.ilog2();
        }
    }

    /// Launches `groups` work-groups, unless there are none.
    ///
    /// # Safety
    /// With these arguments, that many groups must stay inside their memory.
    pub(crate) unsafe fn launch_groups(
        &self,
        launcher: &Launcher,
        groups: usize,
        args: &[Arg],
    ) -> Result<()> {
        if groups == 0 {
            return Ok(());
        }
        let range = NDRange::new(&[groups * launcher.width]).with_local(&[launcher.width]);
        // SAFETY: the caller vouches for the kernel.
        self.submit(|command| unsafe { launcher.kernel.bare.launch(command, &range, args) })
    }
}

/// The argument for a struct of 64-bit words.
pub(crate) fn plan(words: &[usize]) -> Arg<'_> {
    const { assert!(size_of::<usize>() == 8, "arrays need a 64-bit host") };
    Arg::Value(bytemuck::cast_slice(words))
}

/// The argument for an input that may be absent. One of the kernel's outputs then stands in for it.
pub(crate) fn read_or_stand_in<'a>(input: Option<&'a Array>, output: &'a Array) -> Arg<'a> {
    input.map_or(Arg::Write(output.memory()), |input| Arg::Read(input.memory()))
}

/// The greatest odd number of items per work-item, up to `wanted`, whose tile fits in `bytes`.
pub(crate) fn items_that_fit(wanted: usize, bytes: usize, bytes_per_item: usize) -> usize {
    ((bytes / bytes_per_item).clamp(1, wanted) - 1) | 1
}
