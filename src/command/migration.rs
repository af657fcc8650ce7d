//! Moves memory to where it will be used, ahead of that use.
//!
//! A driver may read the list of what to move as late as the command starts, so each list is kept
//! until its command has ended.

use opencl_sys as cl;

use super::{Access, Command, enqueue, enqueue_marker};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::memory::Memory;

impl Command<'_> {
    /// Enqueues moving memory to the queue's device. Either all of it is SVM, which needs
    /// OpenCL 2.1 for this, or none.
    #[track_caller]
    pub fn migrate(self, memories: &[&Memory]) -> Result<Event> {
        // SAFETY: the contents are kept.
        unsafe { self.migrate_with_flags(memories, 0) }
    }

    /// Like [`migrate`](Self::migrate), with flags such as `sys::CL_MIGRATE_MEM_OBJECT_HOST`.
    ///
    /// # Safety
    /// After `sys::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED`, no byte is read before it is written.
    #[track_caller]
    pub unsafe fn migrate_with_flags(self, memories: &[&Memory], flags: u64) -> Result<Event> {
        let is_svm = memories.first().is_some_and(|memory| memory.is_svm());
        let call = if is_svm { "clEnqueueSVMMigrateMem" } else { "clEnqueueMigrateMemObjects" };
        if memories.iter().any(|memory| memory.is_svm() != is_svm) {
            let cause = "SVM and other memory cannot migrate in one command";
            return Err(Error::refused(call, cl::CL_INVALID_MEM_OBJECT, cause));
        } else if is_svm {
            self.queue.device().require_version(call, "migrating SVM", (2, 1))?;
        }
        // A driver may move memory by writing to the host memory that it lives in.
        let movable: Vec<_> =
            memories.iter().filter(|memory| memory.size() > 0 && !memory.is_read_only()).collect();
        let moved = || movable.iter().copied();
        let touches: Vec<_> = moved().map(|&memory| (memory, Access::Write)).collect();
        let mut lists: (Vec<_>, Vec<_>) =
            moved().map(|memory| (memory.raw().expose_provenance(), memory.size())).unzip();
        let (count, list, sizes) = (lists.0.len() as u32, lists.0.as_mut_ptr(), lists.1.as_ptr());
        // SAFETY: the lists have `count` entries, all of live memory of the kind that the call takes.
        self.keeping(lists).over(&Vec::new).submit_for_event(call, &touches, |args| unsafe {
            match (count, is_svm) {
                (0, _) => enqueue_marker(args),
                (_, true) => {
                    enqueue!(args, clEnqueueSVMMigrateMem(count, list.cast(), sizes, flags))
                }
                (_, false) => enqueue!(args, clEnqueueMigrateMemObjects(count, list.cast(), flags)),
            }
        })
    }
}
