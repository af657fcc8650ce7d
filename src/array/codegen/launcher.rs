//! Building and launching the kernels that are written out in `.cl` files.
//!
//! Each is compiled for one work-group size, `WIDTH`, and takes one block of [parameters](super::params).
//! On CPUs most use groups of one work-item, which loops over a chunk of its own.
//!
//! No argument is ever null, and no load relies on a short branch around it to stay in bounds:
//! Mesa's llvmpipe runs both sides of such a branch if all work-items have the same address.

use std::hash::Hash;
use std::sync::Arc;

use super::args::Args;
use super::params::Parameter;
use super::source::Source;
use crate::NDRange;
use crate::array::{Executor, Result};
use crate::device::Warps;
use crate::kernel_cache::CachedKernel;

/// The work-items of a [warp](Warps).
pub(crate) const WARP: usize = 32;
/// The local memory that the work-groups on one of Hopper's compute units can have together, whatever
/// OpenCL reports. They must [ask for its target](Executor::write_target).
pub(crate) const HOPPERS_LOCAL_BYTES: usize = 220 << 10;

/// A kernel, and the work-group size that it was compiled for.
pub(crate) struct Launcher {
    kernel: Arc<CachedKernel>,
    pub width: usize,
}

impl Executor<'_> {
    /// Compiles the kernel `name` for the widest work-group, up to `widest`, that can run it.
    /// `write` is given that width, a power of two. With `key` and the tuning, it must determine
    /// the source.
    #[track_caller]
    pub(crate) fn launcher(
        &self,
        name: &str,
        key: &impl Hash,
        widest: usize,
        write: impl Fn(&mut Source, usize) -> Result<()>,
    ) -> Result<Launcher> {
        crate::profile::note_line();
        self.launcher_among(name, &(name, key), widest, write)
    }

    /// Like [`launcher`](Self::launcher), for a kernel that gains from groups wider than a driver
    /// admits to, even at the price of fewer registers.
    #[track_caller]
    pub(crate) fn wide_launcher(
        &self,
        name: &str,
        key: &impl Hash,
        widest: usize,
        write: impl Fn(&mut Source, usize) -> Result<()>,
    ) -> Result<Launcher> {
        if !self.queue().device().driver().runs_any_required_group_size() {
            return self.launcher(name, key, widest, write);
        }
        crate::profile::note_line();
        let width = self.group_size(widest);
        let kernel = self.compile_for(name, &(name, key), width, |source| write(source, width))?;
        Ok(Launcher { kernel, width })
    }

    /// Like [`launcher`](Self::launcher), for one of the kernels of a program that has several.
    pub(crate) fn launcher_among(
        &self,
        name: &str,
        key: &impl Hash,
        widest: usize,
        write: impl Fn(&mut Source, usize) -> Result<()>,
    ) -> Result<Launcher> {
        let mut width = self.group_size(widest);
        loop {
            let kernel = self.compile_for(name, key, width, |source| write(source, width))?;
            let allowed = kernel.max_group_size.max(1);
            if width <= allowed {
                return Ok(Launcher { kernel, width });
            }
            width = 1 << allowed.ilog2();
        }
    }

    /// Like [`launcher`](Self::launcher) for just one width, if the device can run that.
    pub(crate) fn launcher_of_width(
        &self,
        name: &str,
        key: &impl Hash,
        width: usize,
        write: impl FnOnce(&mut Source) -> Result<()>,
    ) -> Result<Option<Launcher>> {
        if self.group_size(width) < width {
            return Ok(None);
        }
        let kernel = self.compile_for(name, &(name, key), width, write)?;
        Ok((width <= kernel.max_group_size).then_some(Launcher { kernel, width }))
    }

    fn compile_for(
        &self,
        name: &str,
        key: &impl Hash,
        width: usize,
        write: impl FnOnce(&mut Source) -> Result<()>,
    ) -> Result<Arc<CachedKernel>> {
        self.kernel(name, &(key, width, self.is_cpu()), |source| {
            self.write_prelude(source, width);
            write(source)
        })
    }

    /// Adds what each of these kernels starts with.
    pub(crate) fn write_prelude(&self, source: &mut Source, width: usize) {
        source.define("WIDTH", width);
        if crate::quirks::makes_skipped_loads(self.queue().device().name()) {
            source.define("ON_LLVMPIPE", true);
        }
        source.push(include_str!("prelude.cl"));
    }

    /// Adds `warps.cl` if the device has warps and groups of `width` work-items fill them, and
    /// defines `HAS_WARPS` as the answer.
    pub(crate) fn write_warps(&self, source: &mut Source, width: usize) -> bool {
        let warps = self.tuning().warps.filter(|_| width >= WARP);
        source.define("HAS_WARPS", warps.is_some());
        if let Some(warps) = warps {
            let capability = if let Warps::Ptx(capability) = warps { capability } else { 0 };
            source.define("PTX", capability as usize);
            source.push(include_str!("warps.cl"));
        }
        warps.is_some()
    }

    /// Defines the statement `ASK_FOR_TARGET`. If `wanted`, it gives a kernel on Hopper that chip's own
    /// instructions, and more than 48 KiB of local memory.
    pub(crate) fn write_target(&self, source: &mut Source, wanted: bool) {
        source.push(match wanted && self.tuning().is_hopper {
            true => r#"#define ASK_FOR_TARGET asm volatile(".target sm_90a\n");"#,
            false => "#define ASK_FOR_TARGET",
        });
    }

    /// Launches `groups` work-groups, unless there are none.
    ///
    /// # Safety
    /// The kernel was declared with this type of block, and with these values that many groups stay
    /// inside their arrays.
    pub(crate) unsafe fn launch_groups<'a>(
        &self,
        launcher: &Launcher,
        groups: usize,
        parameters: &impl Parameter<'a>,
    ) -> Result<()> {
        if groups == 0 {
            return Ok(());
        }
        let mut args = Args::default();
        parameters.pass(&mut args)?;
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch_with(launcher, groups, &args) }
    }

    /// Launches `groups` work-groups of a kernel that declares its own parameters.
    ///
    /// # Safety
    /// With these arguments, that many groups stay inside their memory.
    #[inline]
    pub(crate) unsafe fn launch_with(
        &self,
        launcher: &Launcher,
        groups: usize,
        args: &Args,
    ) -> Result<()> {
        let range = NDRange::new(&[groups * launcher.width]).with_local(&[launcher.width]);
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch(&launcher.kernel, &range, args) }
    }

    /// Launches at least `items` work-items, in whole groups.
    ///
    /// # Safety
    /// As for [`launch_groups`](Self::launch_groups).
    pub(crate) unsafe fn launch_items<'a>(
        &self,
        launcher: &Launcher,
        items: usize,
        parameters: &impl Parameter<'a>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch_groups(launcher, items.div_ceil(launcher.width), parameters) }
    }
}

/// The greatest odd number of items per work-item, up to `wanted`, whose tile fits in `bytes`.
pub(crate) fn items_that_fit(wanted: usize, bytes: usize, bytes_per_item: usize) -> usize {
    ((bytes / bytes_per_item).clamp(1, wanted) - 1) | 1
}
