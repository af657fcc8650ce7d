//! Apple's driver. The autorelease scope that it needs is part of every call, in `crate::driver`.

use std::borrow::Cow;
use std::ptr::null_mut;

use bytemuck::Pod;

use crate::driver::{EnqueueArgs, Owned, kind};
use crate::error::Result;

/// For Intel GPUs it refuses read-only pages, in which Rust keeps its constants.
pub(super) fn uploadable<T: Pod>(data: &[T]) -> Cow<'_, [T]> {
    if cfg!(target_arch = "x86_64") { data.to_vec().into() } else { data.into() }
}

/// It corrupts a fill that returns no event, so this asks for one and releases it.
///
/// # Safety
/// `enqueue` makes one `clEnqueue*` call, with the arguments that it is given.
pub(super) unsafe fn with_event(
    args: &EnqueueArgs,
    enqueue: impl FnOnce(&EnqueueArgs) -> Result<()>,
) -> Result<()> {
    if !args.event.is_null() {
        return enqueue(args);
    }
    let mut event = null_mut();
    enqueue(&EnqueueArgs { event: &raw mut event, ..*args })?;
    // SAFETY: the call succeeded, so it returned an event that is ours.
    drop(unsafe { Owned::<kind::Event>::adopt(event) });
    Ok(())
}
