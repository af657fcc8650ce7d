//! What all `clEnqueue*` calls have in common.

use super::RawHandle;

/// The arguments that every `clEnqueue*` call has.
pub(crate) struct EnqueueArgs {
    pub(crate) queue: RawHandle,
    pub(crate) wait_count: u32,
    pub(crate) wait_list: *const RawHandle,
    pub(crate) event: *mut RawHandle,
}

/// Calls a `clEnqueue*` entry point, given a [`EnqueueArgs`] and the arguments that are its own.
macro_rules! enqueue {
    ($args:expr, $name:ident($($arg:expr),* $(,)?)) => {
        $crate::driver::checked!($name($args.queue, $($arg,)* $args.wait_count, $args.wait_list, $args.event))
    };
}
pub(crate) use enqueue;
