//! Where an allocation's memory goes once its last handle has.

use super::usage::After;
use super::{Body, Inner, Owner, known};
use crate::device::Driver;
use crate::driver::is_forked;

impl Drop for Inner {
    #[inline]
    fn drop(&mut self) {
        if is_forked() {
            return;
        }
        if *self.exported.get_mut() {
            self.withdraw();
        }
        match &mut self.body {
            Body::Whole { block, owner: Owner::Pool(lease) } => {
                // SAFETY: the lease is that of this block, and is not used again.
                block.take().into_iter().for_each(|block| unsafe { lease.end(block, self.size) });
            }
            _ => self.free(),
        }
    }
}

impl Inner {
    /// Ends the lending of this memory to other code.
    #[cold]
    fn withdraw(&mut self) {
        known(self.is_svm).remove(self.raw.0);
        if let Body::Whole { block: Some(block), owner } = &mut self.body
            && (self.is_svm || matches!(owner, Owner::Pool(_)))
        {
            // A kernel may reach it through a stored pointer, or other code may have enqueued on it.
            // Any command so far could be the one.
            for stamp in owner.context().traffic().stamps() {
                block.usage.get_mut().record_stamp(&stamp, After::All);
            }
        }
    }

    /// Gives memory of no pool back to the driver, as soon as that is safe.
    #[inline(never)]
    fn free(&mut self) {
        match &mut self.body {
            Body::Whole { block, owner } => {
                if let Some(block) = block.take().filter(|block| !block.is_foreign()) {
                    owner.context().ledger().remove_unpooled(self.size);
                    block.retire(owner.context());
                }
            }
            // PoCL 7 aborts if a sub-buffer is released while commands use it.
            Body::Part { sub_buffer: handle @ Some(_), whole, .. }
                if whole.context().has_gates() || whole.context().driver() == Driver::Pocl7 =>
            {
                let stamps = whole.block().usage.lock().stamps(After::All);
                // An image holds its sub-buffer, and would upset NVIDIA's order by going after it.
                let is_kept = whole.context().driver() == Driver::Nvidia && whole.root() != whole;
                let under = is_kept.then(|| whole.clone());
                whole.context().keep_pending(stamps, 0, (handle.take(), under));
            }
            Body::Part { sub_buffer: None, whole, .. }
                if !self.is_svm && whole.context().driver() == Driver::Nvidia =>
            {
                whole.drop_kept_sub_buffer(self.raw.0)
            }
            Body::Part { .. } => {}
        }
    }
}
