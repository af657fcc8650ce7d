//! Passes part of an allocation to a kernel, as a pointer to its first element.
//!
//! That is an address in SVM, or a sub-buffer. A sub-buffer can start only at a multiple of the
//! device's base alignment, so elements that start elsewhere go by way of a copy.

use std::ops::Range;

use bytemuck::Pod;
use opencl_sys as cl;
use smallvec::SmallVec;

use super::{Passed, Slice};
use crate::command::Command;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::kernel::{Arg, Kernel, NDRange};
use crate::memory::{Buffer, MemFlags, Memory, SVMAllocation};

/// Elements that lie side by side in some memory.
pub trait Part {
    /// That memory and their bytes in it, for a kernel that writes them or only reads them.
    fn locate(&self, is_written: bool) -> Result<(Memory, Range<usize>)>;
}

impl<T: Pod> Part for Slice<'_, T> {
    fn locate(&self, _: bool) -> Result<(Memory, Range<usize>)> {
        Ok((self.memory.clone(), self.bytes()))
    }
}

impl<T: Pod> Slice<'_, T> {
    #[inline]
    pub(super) fn passed(&self, is_written: bool) -> Passed<'_> {
        if self.bytes().len() == self.memory.size() {
            Passed::Ready(memory_arg(self.memory, is_written))
        } else {
            Passed::Part(self, is_written)
        }
    }
}

#[inline]
fn memory_arg(memory: &Memory, is_written: bool) -> Arg<'_> {
    if is_written { Arg::Write(memory) } else { Arg::Read(memory) }
}

/// The memory of an argument, with its bytes there.
struct Place {
    memory: Memory,
    bytes: Range<usize>,
    is_written: bool,
}

impl Place {
    /// There is one only for a part, and for other memory that is written.
    fn of(argument: Passed<'_>) -> Result<Option<Self>> {
        let ((memory, bytes), is_written) = match argument {
            Passed::Part(part, is_written) => (part.locate(is_written)?, is_written),
            Passed::Ready(Arg::Write(memory)) => ((memory.clone(), 0..memory.size()), true),
            Passed::Ready(_) => return Ok(None),
        };
        Ok(Some(Self { memory, bytes, is_written }))
    }

    fn overlaps(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|Self { memory, bytes, .. }| {
            memory.offset_in_block() + bytes.start..memory.offset_in_block() + bytes.end
        });
        self.memory.shares_block_with(&other.memory)
            && own.start.max(others.start) < own.end.min(others.end)
    }
}

/// Refuses two arguments that write the same bytes. The copy of one would undo the writes to the
/// other, and OpenCL does not say what becomes of sub-buffers that overlap.
fn check_overlaps(kernel: &Kernel, places: &[Option<Place>]) -> Result<()> {
    let written = |index: usize| places[index].as_ref().filter(|place| place.is_written);
    for (second, place) in (0..places.len()).filter_map(|index| Some((index, written(index)?))) {
        let overlaps = |&index: &usize| written(index).is_some_and(|it| it.overlaps(place));
        if let Some(first) = (0..second).find(overlaps) {
            let (first, second) = (first + 1, kernel.describe_parameter(second));
            let cause = format!("{second} overlaps argument #{first}, and both are written");
            return Err(Error::refused("launch", cl::CL_MEM_COPY_OVERLAP, cause));
        }
    }
    Ok(())
}

/// What the kernel gets for a part.
struct Pointer {
    memory: Memory,
    /// The memory and the offset that it is a copy of, if it has to be copied back.
    origin: Option<(Memory, usize)>,
}

impl Pointer {
    /// There is none to no elements.
    #[track_caller]
    fn to(place: Place, launch: &Command<'_>) -> Result<Option<Self>> {
        let Place { memory: whole, bytes, is_written } = place;
        let (queue, start, size) = (launch.queue(), bytes.start, bytes.len());
        let alignment = queue.device().limits().base_alignment;
        let memory = if size == 0 {
            return Ok(None);
        } else if size == whole.size() {
            whole
        } else if whole.is_svm() {
            SVMAllocation::try_from(whole)?.slice(start, size)?.into()
        } else if (whole.offset_in_block() + start).is_multiple_of(alignment) {
            Buffer::try_from(whole)?.sub_buffer(MemFlags::empty(), start, size)?.into()
        } else if launch.is_ordered() {
            if is_written {
                // Once the kernel is enqueued, it is too late to refuse the copy back.
                whole.check_writable("launch")?;
            }
            let memory = Memory::from(Buffer::new(queue.context(), size)?);
            memory.stand_for(&whole);
            launch.preceding().copy(&whole, start, &memory, 0, size)?;
            return Ok(Some(Self { memory, origin: is_written.then_some((whole, start)) }));
        } else {
            let cause = format!(
                "an unordered launch takes a slice of a buffer only at a multiple of {alignment} \
                 bytes, not at {start}"
            );
            return Err(Error::refused("launch", cl::CL_MISALIGNED_SUB_BUFFER_OFFSET, cause));
        };
        Ok(Some(Self { memory, origin: None }))
    }
}

/// Launches the kernel, with any copies before and after it. The event is the kernel's own.
///
/// # Safety
/// As for [`TypedKernel::launch`](crate::TypedKernel::launch).
#[track_caller]
pub(super) unsafe fn launch_with_parts(
    kernel: &Kernel,
    command: Command<'_>,
    range: &NDRange,
    passed: &[Passed<'_>],
) -> Result<Option<Event>> {
    let mut places = SmallVec::<[Option<Place>; 8]>::new();
    for &argument in passed {
        places.push(Place::of(argument)?);
    }
    check_overlaps(kernel, &places)?;
    let mut pointers = SmallVec::<[Option<Pointer>; 8]>::new();
    for both in passed.iter().zip(places) {
        pointers.push(match both {
            (Passed::Part(..), Some(place)) => Pointer::to(place, &command)?,
            _ => None,
        });
    }
    let args = passed.iter().zip(&pointers).map(|both| match both {
        (Passed::Ready(arg), _) => *arg,
        (Passed::Part(_, is_written), Some(pointer)) => memory_arg(&pointer.memory, *is_written),
        (Passed::Part(..), None) => Arg::Null,
    });
    let (queue, args) = (command.queue(), args.collect::<SmallVec<[_; 8]>>());
    // SAFETY: the caller's promise, since each pointer leads to the elements of its part.
    let event = unsafe { kernel.submit(command, range, &args) }?;
    for Pointer { memory, origin } in pointers.iter().flatten() {
        if let Some((whole, start)) = origin {
            queue.command().unseen().copy(memory, 0, whole, *start, memory.size())?;
        }
    }
    Ok(event)
}
