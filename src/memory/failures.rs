//! Asks about the bytes of an allocation that a failed command should have written.

use std::ops::Range;

use super::Memory;
use crate::driver::is_forked;
use crate::error::Result;
use crate::lifetime::FailedBytes;

impl Memory {
    /// Makes these bytes as good as new, whatever failed in them before.
    #[inline]
    pub(crate) fn forget_failures(&self, bytes: Range<usize>) {
        if self.context().gates().may_have_failures() {
            self.with_failed_bytes(bytes, |failed, bytes| failed.clear(bytes));
        }
    }

    /// Fails as a read would, if a command that should have written some of it is known to have
    /// failed. It does not wait. It is for code that looks at the bytes by other means.
    pub fn check_for_failure(&self) -> Result<()> {
        self.check_computed(0..self.size())
    }

    /// Fails if any of these bytes is known never to have been computed.
    pub(crate) fn check_computed(&self, bytes: Range<usize>) -> Result<()> {
        let failure =
            self.with_failed_bytes(bytes, |failed, bytes| failed.failure_in(bytes).cloned());
        failure.flatten().map_or(Ok(()), |failure| Err(failure.error_for_read()))
    }

    /// Whether some of its bytes have failed, or still may.
    pub(crate) fn has_failed_bytes(&self) -> bool {
        self.with_failed_bytes(0..0, |_, _| ()).is_some()
    }

    /// If the block has failed bytes or risky writes, gives them to `action`, with where `bytes`
    /// lie in the block.
    #[cold]
    fn with_failed_bytes<T>(
        &self,
        bytes: Range<usize>,
        action: impl FnOnce(&mut FailedBytes, &Range<usize>) -> T,
    ) -> Option<T> {
        if is_forked() {
            return None;
        }
        let (mut usage, start) = (self.block().usage.lock(), self.offset_in_block());
        usage.update_failed_bytes(self.root().size(), true);
        Some(action(usage.failed_bytes.as_mut()?, &(start + bytes.start..start + bytes.end)))
    }
}
