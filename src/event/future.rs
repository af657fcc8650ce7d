//! Awaiting events, under any executor.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::{Event, Status};
use crate::error::Result;
use crate::sync::Mutex;

/// The end of an event's command, with the result of [`Event::wait`]. It needs no runtime, and
/// dropping it leaves the command running.
///
/// ```
/// use clkeep::{Buffer, Queue};
///
/// async fn zeros(queue: &Queue) -> clkeep::Result<Buffer> {
///     let buffer = Buffer::new(queue.context(), 1024)?;
///     queue.fill(&buffer, 0, 1024, 0u8)?;
///     queue.marker(&[])?.await?;
///     Ok(buffer)
/// }
/// # let queue = Queue::new(&clkeep::Context::preferred()?)?;
/// # pollster::block_on(zeros(&queue))?;
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct Completion {
    pub(super) event: Event,
    /// The task that polled last. The callback's reference is weak, so that it keeps no task alive.
    waker: Option<Arc<Mutex<Waker>>>,
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { event: self, waker: None }
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        self.clone().into_future()
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<()>> {
        // Before the look at the status, or a callback between the two would wake the wrong task.
        if let Some(waker) = &self.waker {
            // Cloning and dropping a waker run the executor's code, so no lock is held for them.
            let mut new = task.waker().clone();
            std::mem::swap(&mut *waker.lock(), &mut new);
        }
        if matches!(self.event.status()?, Status::Complete | Status::Failed(_)) {
            return Poll::Ready(self.event.wait());
        }
        if self.waker.is_none() {
            let waker = Arc::new(Mutex::new(task.waker().clone()));
            let weak = Arc::downgrade(&waker);
            self.event.on_status(Status::Complete, move |_| {
                // An executor may poll inside `wake`, so the lock is released first.
                if let Some(waker) = weak.upgrade().map(|waker| waker.lock().clone()) {
                    waker.wake();
                }
            })?;
            self.waker = Some(waker);
        }
        Poll::Pending
    }
}
