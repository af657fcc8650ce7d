//! Keeps track of memory whose handle or address other code has.

use std::sync::atomic::Ordering;

use super::{Body, Memory, registry};
use crate::driver::refuse_if_forked;
use crate::error::Result;
use crate::lifetime::After;

impl Memory {
    /// Waits for the commands of the block's earlier owners. Commands do that by themselves, but
    /// the host must before it touches pooled fine-grained SVM through a pointer.
    pub fn wait_for_earlier_owners(&self) -> Result<()> {
        refuse_if_forked()?;
        self.unfinished(After::Inherited).iter().try_for_each(|stamp| stamp.wait().map(drop))
    }

    /// Notes that other code has the handle or the address, so that importing it finds this memory.
    pub(crate) fn mark_exported(&self) {
        self.root().0.exported.store(true, Ordering::SeqCst);
        // Any address within SVM finds the whole allocation, but a sub-buffer is its own object.
        let listed = if self.is_svm() { self.root() } else { self };
        listed.0.exported.store(true, Ordering::Relaxed);
        if !listed.raw().is_null() && !listed.block().is_foreign() {
            registry(self.is_svm()).insert(listed.raw(), &listed.0);
        }
    }

    /// The memory that this is a part of.
    pub(crate) fn parent(&self) -> Option<&Self> {
        if let Body::Part { whole, .. } = &self.0.body { Some(whole) } else { None }
    }
}
