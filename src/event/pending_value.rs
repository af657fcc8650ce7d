//! A value that can be had once a command has ended.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use opencl_sys as cl;

use super::{Completion, Event};
use crate::error::{Error, Result};

/// The result of an upload, a download or a mapping that has been enqueued: await it, or
/// [`wait`](Self::wait) for it.
///
/// It borrows nothing and is `Send`, so any executor can spawn it. Dropping it leaves the command
/// running, and frees or unmaps what it holds afterwards. Forgetting it leaks that.
///
/// ```
/// use clkeep::{Buf, Queue};
///
/// let queue = Queue::preferred()?;
/// let download = Buf::from_slice(&queue, &[1, 2, 3])?.download(&queue)?;
/// let task = std::thread::spawn(|| pollster::block_on(download));
/// assert_eq!(task.join().unwrap()?, [1, 2, 3]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[must_use = "the command is enqueued, but its result has to be awaited or waited for"]
pub struct Pending<T> {
    end: Completion,
    /// Owns whatever the command uses. It is called only if the command has succeeded.
    finish: Option<Box<dyn FnOnce() -> Result<T> + Send>>,
}

impl<T> Pending<T> {
    pub(crate) fn new(event: Event, finish: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        Self { end: event.into_future(), finish: Some(Box::new(finish)) }
    }

    /// The same command, with `convert` applied to its result.
    pub(crate) fn then<U: 'static>(mut self, convert: fn(T) -> U) -> Pending<U>
    where
        T: 'static,
    {
        Pending::new(self.event().clone(), move || self.take().map(convert))
    }

    /// The event of the command.
    pub fn event(&self) -> &Event {
        &self.end.event
    }

    /// Blocks until the command has ended, and gives its result.
    ///
    /// # Errors
    /// [`Error::CommandFailed`] if it failed, or if one that should have written its input did.
    #[track_caller]
    pub fn wait(mut self) -> Result<T> {
        self.event().wait()?;
        self.take()
    }

    fn take(&mut self) -> Result<T> {
        let taken = || Error::refused("await", cl::CL_INVALID_OPERATION, "it has given its result");
        self.finish.take().ok_or_else(taken)?()
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<T>> {
        ready!(Pin::new(&mut self.end).poll(task))?;
        Poll::Ready(self.take())
    }
}

impl<T> std::fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Pending on {:?}", self.event())
    }
}
