//! What typed memory and its slices can do. Each call turns elements into bytes for the untyped
//! one.

use std::ops::RangeBounds;

use bytemuck::Pod;

use super::{Buf, Slice, SliceMut};
use crate::command::{Enqueue, MapFlags, Mapped, MappedMut};
use crate::error::{Error, Result};
use crate::event::Pending;
use crate::queue::Queue;

/// `$life` is how long a slice of the type lasts.
macro_rules! reading {
    ($type:ty, $life:lifetime $(, $own:lifetime)?) => {
        impl<$($own,)? T: Pod> $type {
            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The elements in `range`.
            ///
            /// # Errors
            /// [`Error::Index`] if the range is out of bounds.
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<$life, T>> {
                self.as_slice().narrowed(range)
            }

            /// Waits for the commands that write the elements, and downloads them.
            ///
            /// # Errors
            /// [`Error::CommandFailed`] if one of those commands failed, and [`Error::Refused`] if
            /// the memory is mapped for writing or of another context.
            #[track_caller]
            pub fn to_vec(&self, queue: &Queue) -> Result<Vec<T>>
            where
                T: Send,
            {
                self.download(queue)?.wait()
            }

            /// Like [`to_vec`](Self::to_vec), into `host`.
            ///
            /// # Errors
            /// As for `to_vec`, and [`Error::Shape`] if the lengths differ.
            #[track_caller]
            pub fn read(&self, queue: &Queue, host: &mut [T]) -> Result<()> {
                let own = self.as_slice();
                own.check_len(host.len(), "the host's slice")?;
                queue.read(own.memory, own.bytes().start, host)
            }

            /// Enqueues what [`to_vec`](Self::to_vec) does, and fails as that does, now or when it
            /// is awaited. Later commands do not change the result.
            #[track_caller]
            pub fn download<'c>(&self, on: impl Enqueue<'c>) -> Result<Pending<Vec<T>>>
            where
                T: Send,
            {
                let own = self.as_slice();
                Ok(on.into_command().read(own.memory, own.bytes().start, own.len())?.into_future())
            }

            /// Waits for the commands that write the elements, and shows them as a slice on the
            /// host. It fails as [`to_vec`](Self::to_vec) does.
            #[track_caller]
            pub fn map(&self, queue: &Queue) -> Result<Mapped<T>> {
                self.map_async(queue)?.wait()
            }

            /// Enqueues what [`map`](Self::map) does. The memory counts as mapped from now on.
            #[track_caller]
            pub fn map_async<'c>(&self, on: impl Enqueue<'c>) -> Result<Pending<Mapped<T>>> {
                let (own, command) = (self.as_slice(), on.into_command());
                Mapped::start(command, own.memory, MapFlags::READ, own.bytes().start, own.len())
            }
        }
    };
}

reading!(Buf<T>, '_);
reading!(Slice<'a, T>, 'a, 'a);
reading!(SliceMut<'_, T>, '_);

macro_rules! writing {
    ($type:ty) => {
        impl<T: Pod> $type {
            /// The elements in `range`, to write.
            ///
            /// # Errors
            /// [`Error::Index`] if the range is out of bounds.
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
                self.slice(range).map(SliceMut)
            }

            /// The first `len` elements and the rest, both to write.
            ///
            /// # Errors
            /// [`Error::Index`] if there are fewer.
            pub fn split_at_mut(
                &mut self,
                len: usize,
            ) -> Result<(SliceMut<'_, T>, SliceMut<'_, T>)> {
                Ok((SliceMut(self.slice(..len)?), SliceMut(self.slice(len..)?)))
            }

            /// Runs of `len` elements, all to write. The last may be shorter.
            ///
            /// # Errors
            /// [`Error::Shape`] if `len` is zero.
            pub fn chunks_mut(&mut self, len: usize) -> Result<Vec<SliceMut<'_, T>>> {
                if len == 0 {
                    return Err(Error::Shape("a chunk needs at least one element".into()));
                }
                let all = self.as_slice();
                let chunk = |start: usize| all.slice(start..start + len.min(all.len() - start));
                (0..all.len()).step_by(len).map(|start| chunk(start).map(SliceMut)).collect()
            }

            /// Uploads `host`, and waits until it is there.
            ///
            /// # Errors
            /// [`Error::Shape`] if the lengths differ, and [`Error::Refused`] if the memory is
            /// mapped, read-only or of another context.
            #[track_caller]
            pub fn write(&mut self, queue: &Queue, host: &[T]) -> Result<()> {
                let own = self.as_slice();
                own.check_len(host.len(), "the host's slice")?;
                queue.write(own.memory, own.bytes().start, host)
            }

            /// Enqueues what [`write`](Self::write) does, and fails as that does. Later commands
            /// see the new elements whether or not it is awaited, which gives the vector back.
            #[track_caller]
            pub fn upload<'c>(
                &mut self,
                on: impl Enqueue<'c>,
                host: Vec<T>,
            ) -> Result<Pending<Vec<T>>>
            where
                T: Send,
            {
                let own = self.as_slice();
                own.check_len(host.len(), "the host's vector")?;
                Ok(on.into_command().write(own.memory, own.bytes().start, host)?.into_future())
            }

            /// Enqueues setting each element to `value`. If its size is no power of two up to 128,
            /// that takes several commands, and the event is that of the last.
            ///
            /// # Errors
            /// [`Error::Refused`] if the memory is mapped, read-only or of another context.
            #[track_caller]
            pub fn fill<'c, C: Enqueue<'c>>(&mut self, on: C, value: T) -> Result<C::Output> {
                let (own, item) = (self.as_slice(), bytemuck::bytes_of(&value));
                let (command, bytes) = (on.into_command(), own.bytes());
                command.submit_repeat(own.memory, bytes.start, bytes.len(), item).map(C::output)
            }

            /// Enqueues copying the elements of `source`, which is a `&Buf` or a slice.
            ///
            /// # Errors
            /// As for [`write`](Self::write), and [`Error::Refused`] if only one of the two is SVM.
            #[track_caller]
            pub fn copy_from<'c, 's, C: Enqueue<'c>>(
                &mut self,
                on: C,
                source: impl Into<Slice<'s, T>>,
            ) -> Result<C::Output> {
                let (own, source) = (self.as_slice(), source.into());
                own.check_len(source.len(), "the source")?;
                let (from, to) = (source.bytes(), own.bytes());
                on.into_command()
                    .submit_copy(source.memory, from.start, own.memory, to.start, to.len())
                    .map(C::output)
            }

            /// Waits for the commands that use the elements, and shows them as a mutable slice on
            /// the host.
            ///
            /// # Errors
            /// As for [`map`](Self::map), and [`Error::Refused`] if any of them is mapped or
            /// read-only.
            #[track_caller]
            pub fn map_mut(&mut self, queue: &Queue) -> Result<MappedMut<T>> {
                self.map_mut_async(queue)?.wait()
            }

            /// Enqueues what [`map_mut`](Self::map_mut) does. The memory counts as mapped from now
            /// on.
            #[track_caller]
            pub fn map_mut_async<'c>(
                &mut self,
                on: impl Enqueue<'c>,
            ) -> Result<Pending<MappedMut<T>>> {
                let own = self.as_slice();
                MappedMut::start(on.into_command(), own.memory, own.bytes().start, own.len())
            }
        }
    };
}

writing!(Buf<T>);
writing!(SliceMut<'_, T>);
