//! Where an allocation's memory goes once its last handle is dropped.

use std::sync::atomic::Ordering;

use super::{Body, Inner, Owner, registry};
use crate::driver::is_forked;
use crate::lifetime::After;

impl Drop for Inner {
    #[inline]
    fn drop(&mut self) {
        if is_forked() {
            return;
        }
        if self.exported.load(Ordering::Relaxed) {
            self.end_lending();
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
    fn end_lending(&mut self) {
        registry(self.is_svm).remove(self.raw.0);
        if let Body::Whole { block: Some(block), owner } = &mut self.body
            && (self.is_svm || matches!(owner, Owner::Pool(_)))
        {
            // A kernel may reach it through a stored pointer, or other code may have enqueued on it.
            // Any command so far could be the one.
            for stamp in owner.context().queues().stamps() {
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
                    block.free_when_safe(owner.context());
                }
            }
            // A release under a command that waits for a user event is undefined.
            Body::Part { sub_buffer: handle @ Some(_), whole, .. }
                if whole.context().has_gates()
                    || !whole.context().quirks().can_release_part_in_use() =>
            {
                let (context, stamps) = (whole.context(), whole.unfinished(After::All));
                let outlives_image =
                    whole.root() != whole && context.quirks().must_drop_sub_buffer_after_image();
                let parent = outlives_image.then(|| whole.clone());
                context.keep_pending(stamps, 0, (handle.take(), parent));
            }
            Body::Part { sub_buffer: None, whole, .. } if !self.is_svm => {
                whole.context().quirks().drop_sub_buffer(whole.block().for_quirks(), self.raw.0)
            }
            Body::Part { .. } => {}
        }
    }
}
