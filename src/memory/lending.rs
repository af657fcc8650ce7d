//! Memory whose handle or address goes to other code.

use std::sync::atomic::Ordering;

use super::usage::After;
use super::{Memory, known};
use crate::driver::{RawHandle, is_forked, refuse_if_forked};
use crate::error::Result;
use crate::lifetime::Failure;
use crate::queue::Queue;

impl Memory {
    /// Waits for the commands of the block's earlier owners. Commands do that by themselves, but
    /// the host must before it touches pooled fine-grained SVM through a pointer.
    pub fn wait_for_earlier_owners(&self) -> Result<()> {
        refuse_if_forked()?;
        let stamps = self.block().usage.lock().stamps(After::Inherited);
        stamps.iter().try_for_each(|stamp| stamp.wait().map(drop))
    }

    /// The `cl_mem` or the SVM address, for other code, whose commands clkeep does not see.
    pub(super) fn export(&self) -> RawHandle {
        if self.is_blank() && !is_forked() {
            self.zero_now();
        }
        self.root().0.exported.store(true, Ordering::Relaxed);
        // Any address within SVM finds the whole allocation, but a sub-buffer is its own object.
        let listed = if self.is_svm() { self.root() } else { self };
        listed.0.exported.store(true, Ordering::Relaxed);
        if !listed.raw().is_null() && !listed.block().is_foreign() {
            known(self.is_svm()).insert(listed.raw(), &listed.0);
        }
        self.raw()
    }

    /// Fills new memory with zeros ahead of its first command, which may now be one of other code.
    #[cold]
    fn zero_now(&self) {
        let earlier = self.block().usage.lock().stamps(After::Inherited);
        let may_hang = earlier.iter().any(|stamp| !stamp.poll() && stamp.may_be_gated());
        let zero = || {
            // Other code then has to follow the block's earlier owners anyway, as on this queue.
            let queue = self.allocator_queue().filter(|_| may_hang).cloned();
            let queue = queue.map_or_else(|| Queue::new(self.context()), Ok)?;
            let zeroed = queue.command().marker_after_uses_of(self)?;
            if may_hang { queue.flush() } else { zeroed.wait_to_the_end() }
        };
        if let Err(error) = zero() {
            let mut usage = self.block().usage.lock();
            if self.is_blank() {
                // Zeros that came later would wipe out what other code has written.
                self.set_filled();
                let failure = Failure::of_call(&error);
                usage.damage.get_or_insert_default().add_failure(0..self.root().size(), failure);
            }
        }
    }
}
