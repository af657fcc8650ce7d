//! Commands that give an event only if they are asked to. The type of the request decides that of
//! the answer.

use bytemuck::Pod;

use super::Command;
use crate::error::Result;
use crate::event::Event;
use crate::memory::{Buffer, Memory, Placement};
use crate::queue::Queue;

/// A command that will give its event, from [`Queue::with_event`] or [`Command::with_event`].
///
/// Transfers, mappings, markers and the commands on images always give one, and need no asking.
#[must_use = "nothing is enqueued until a command such as `copy` or `fill` is called"]
pub struct WithEvent<'a>(Command<'a>);

/// Where and how to enqueue: a `&Queue` or a [`Command`], for which the call gives `()`, or a
/// [`WithEvent`], for which it gives the [`Event`].
pub trait Enqueue<'a>: Sealed {
    /// What the call gives.
    type Output;

    #[doc(hidden)]
    fn into_command(self) -> Command<'a>;

    /// The answer to the command from `into_command`.
    #[doc(hidden)]
    fn output(event: Option<Event>) -> Self::Output;
}

pub trait Sealed {}

impl Sealed for &Queue {}
impl Sealed for Command<'_> {}
impl Sealed for WithEvent<'_> {}

impl<'a> Enqueue<'a> for &'a Queue {
    type Output = ();

    #[inline]
    fn into_command(self) -> Command<'a> {
        self.command()
    }

    #[inline]
    fn output(_: Option<Event>) {}
}

impl<'a> Enqueue<'a> for Command<'a> {
    type Output = ();

    #[inline]
    fn into_command(self) -> Command<'a> {
        self
    }

    #[inline]
    fn output(_: Option<Event>) {}
}

impl<'a> Enqueue<'a> for WithEvent<'a> {
    type Output = Event;

    #[inline]
    fn into_command(self) -> Command<'a> {
        self.0.wanting_event()
    }

    #[inline]
    fn output(event: Option<Event>) -> Event {
        event.expect("a command that wants an event has one")
    }
}

impl Queue {
    /// Starts a command that gives its event.
    #[inline]
    pub fn with_event(&self) -> WithEvent<'_> {
        self.command().with_event()
    }
}

impl<'a> Command<'a> {
    /// Makes the command give its event.
    #[inline]
    pub fn with_event(self) -> WithEvent<'a> {
        WithEvent(self)
    }
}

impl<'a> WithEvent<'a> {
    /// As [`Command::after`].
    pub fn after(self, events: &'a [Event]) -> Self {
        Self(self.0.after(events))
    }

    /// As [`Command::keeping`].
    pub fn keeping(self, payload: impl Send + 'static) -> Self {
        Self(self.0.keeping(payload))
    }
}

macro_rules! commands {
    ($($type:ident gives $output:ty),*) => {$(
        impl $type<'_> {
            /// Enqueues filling `bytes` bytes with a pattern, whose size is a power of two up to
            /// 128.
            ///
            /// More than 1 GiB takes several commands. The event is that of the last, which waits
            /// for the rest.
            #[track_caller]
            pub fn fill<T: Pod>(
                self,
                memory: &Memory,
                offset: usize,
                bytes: usize,
                pattern: T,
            ) -> Result<$output> {
                self.fill_bytes(memory, offset, bytes, bytemuck::bytes_of(&pattern))
            }

            /// Like [`fill`](Self::fill), for a pattern whose size is known only at run time.
            #[track_caller]
            pub fn fill_bytes(
                self,
                memory: &Memory,
                offset: usize,
                bytes: usize,
                pattern: &[u8],
            ) -> Result<$output> {
                self.into_command().submit_fill(memory, offset, bytes, pattern).map(Self::output)
            }

            /// Enqueues a copy between two buffers, or between two SVM allocations.
            #[track_caller]
            pub fn copy(
                self,
                source: &Memory,
                source_offset: usize,
                target: &Memory,
                target_offset: usize,
                bytes: usize,
            ) -> Result<$output> {
                self.into_command()
                    .submit_copy(source, source_offset, target, target_offset, bytes)
                    .map(Self::output)
            }

            /// Enqueues copying a region between buffers.
            #[track_caller]
            pub fn copy_rect(
                self,
                source: (&Buffer, Placement),
                target: (&Buffer, Placement),
                region: [usize; 3],
            ) -> Result<$output> {
                self.into_command().submit_copy_rect(source, target, region).map(Self::output)
            }
        }
    )*};
}

commands!(Command gives (), WithEvent gives Event);
