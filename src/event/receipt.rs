//! Events that are made only if they are needed.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Event;
use crate::census::settings::is_checking;
use crate::census::{Kind, Token};
use crate::driver::refuse_if_forked;
use crate::error::Result;
use crate::lifetime::{BareEvent, FenceSlot};
use crate::queue::Queue;

/// Stands for the event of one command, for a caller that will probably drop it unused, as a
/// language does whose calls always return one.
///
/// Its [command](crate::Command::with_receipt) gets no event. If the receipt is used, or is still
/// alive at the queue's next command, a marker goes right behind that command, and ends with it.
pub struct Receipt {
    queue: Queue,
    pub(crate) slot: Arc<FenceSlot<Arc<BareEvent>>>,
    _token: Token,
}

impl Receipt {
    /// One for the next command of `queue`, if that is likely to save time. So it is if the driver's
    /// events are dear, and the queue's receipts have not been needed lately.
    #[inline]
    #[track_caller]
    pub fn if_cheaper(queue: &Queue) -> Option<Self> {
        let state = queue.state();
        let is_cheaper = queue.device().driver().has_dear_events()
            && state.timeline.is_in_order()
            && !queue.is_profiling()
            && !state.exported.load(Ordering::Relaxed)
            && !is_checking()
            && state.timeline.expects_no_use();
        is_cheaper.then(|| Self {
            queue: queue.clone(),
            slot: Arc::default(),
            _token: Token::new(Kind::Event, 0, &[queue.id()]),
        })
    }

    #[inline]
    pub(crate) fn is_new_on(&self, queue: &Queue) -> bool {
        self.queue == *queue && self.slot.get().is_none() && Arc::weak_count(&self.slot) == 0
    }

    /// An event that ends when the command does. To the driver it may be a marker's.
    #[track_caller]
    pub fn event(&self) -> Result<Event> {
        refuse_if_forked()?;
        let (number, bare) = self.queue.state().timeline.fence_for(&self.slot)?;
        Ok(Event::of_command(&self.queue, number, bare))
    }
}
