//! Enqueueing commands, holding them back, and waiting for them.

use opencl_sys::{CL_COMPLETE, CL_INVALID_CONTEXT, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED};
use parking_lot::ReentrantMutex;

use crate::call::{Call, Status, check};
use crate::commands::{Command, Work};
use crate::control::{Books, Hold, books};
use crate::entry::Role;
use crate::objects::{Kind, Serial};
use crate::pose;
use crate::real::OwnEvent;

impl Call<'_> {
    /// Every object that a command uses, with its kernel's arguments, which must be alive.
    fn uses(&self, books: &mut Books) -> Result<Vec<Serial>, i32> {
        let mut uses = self.serials(|role| role != Role::WaitList);
        for kernel in self.serials(|role| role == Role::Kernel) {
            uses.extend(
                books
                    .objects
                    .get(kernel)
                    .iter()
                    .flat_map(|kernel| kernel.arguments.values().flatten()),
            );
        }
        if uses
            .iter()
            .any(|serial| books.objects.get(*serial).is_none_or(|object| object.references == 0))
        {
            return self.refuse(books, Kind::Kernel, "dead argument");
        }
        self.require_one_context(books, &uses)?;
        books.objects.add_backing(&mut uses);
        Ok(uses)
    }

    /// Whether this is a migration that moves nothing, by which allocators make a GPU allocate.
    fn discards_contents(&self) -> bool {
        self.entry.name == "clEnqueueMigrateMemObjects"
            && self.word(Role::Bits) & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0
    }

    /// Enqueues without blocking and with an event, and then does what the program asked for.
    pub fn enqueue(&mut self, queue: Serial, work: Work) -> Status {
        // Keeps the books' order of commands the same as the driver's.
        static SUBMITTING: ReentrantMutex<()> = ReentrantMutex::new(());
        let submitting = SUBMITTING.lock();

        let mut locked = books();
        locked.polls = 0;
        if let Some(fault) = pose::fault_in(self).filter(|_| !cfg!(feature = "later_versions")) {
            return self.refuse(&mut locked, Kind::Event, fault);
        }
        let uses = self.uses(&mut locked)?;
        let after =
            locked.commands.predecessors(queue, work, &self.serials(|role| role == Role::WaitList));
        // With a callback, the callback does the freeing.
        let frees = self.serials(|role| {
            work == Work::Free && role == Role::SVMs && self.word(Role::Pointer) == 0
        });
        frees.iter().try_for_each(|svm| self.require_unused(&mut locked, *svm, &after))?;
        let context =
            locked.objects.get(queue).and_then(|queue| locked.objects.get(queue.context?));
        let context = context.ok_or(CL_INVALID_CONTEXT)?.handle;
        // A wait list would change what a marker covers, and the commands before it are held anyway.
        let list_at =
            self.position(Role::WaitList).filter(|_| matches!(work, Work::Free | Work::Other));
        let is_held = locked.hold != Hold::No && !self.discards_contents();
        // SAFETY: the queue keeps its context alive.
        let hold = list_at.filter(|_| is_held).map(|_| unsafe { OwnEvent::gate(context) });
        // Keeps the addresses from being handed out and entered again before they are struck off.
        let locked = (!frees.is_empty()).then_some(locked);

        let mut wait_list: Vec<usize>;
        if let (Some(hold), Some(at)) = (&hold, list_at) {
            wait_list = self.load(self.words[at], self.words[at - 1]);
            wait_list.push(hold.handle());
            (self.words[at - 1], self.words[at]) =
                (wait_list.len() as u64, wait_list.as_ptr() as u64);
        }
        let (is_blocking, event_out) = (self.word(Role::Blocking) != 0, self.word(Role::EventOut));
        let mut event = 0usize;
        self.replace(Role::Blocking, 0);
        self.replace(Role::EventOut, &raw mut event as u64);
        self.forward()?;
        // SAFETY: the driver has just made this event for the proxy.
        let event = unsafe { OwnEvent::adopt(event) };
        // SAFETY: `share` adds the reference.
        let awaited = is_blocking.then(|| unsafe { OwnEvent::adopt(event.share()) });

        let mut locked = locked.unwrap_or_else(books);
        let serial = if event_out == 0 {
            locked.objects.next_serial()
        } else {
            self.store(event_out, &[event.share()]);
            locked.objects.create(Kind::Event, event.handle(), &[queue], 0)
        };
        // The memory counts against the cap until the command has run.
        let bytes_before = locked.objects.bytes.live;
        frees.iter().for_each(|svm| locked.objects.release(*svm));
        let frees_bytes =
            bytes_before - std::mem::replace(&mut locked.objects.bytes.live, bytes_before);
        let command =
            Command { work, queue, event, hold, after, uses, frees_bytes, is_flushed: false };
        locked.commands.unfinished.insert(serial, command);
        drop((locked, submitting));
        awaited.map_or(Ok(()), |event| wait_for(&[serial], || check(event.wait())))
    }
}

/// Lets `commands` and all that they wait for start, if they are only held lazily.
pub fn demand(commands: &[Serial]) {
    let mut books = books();
    if books.hold == Hold::Lazy {
        let needed = books.commands.closure(commands);
        let holds = books.commands.take_holds(needed);
        drop(books);
        holds.into_iter().for_each(|hold| hold.set(CL_COMPLETE));
    }
}

/// Runs a wait for `commands`. A wait flushes their own queues, but not those that they wait for.
pub fn wait_for(commands: &[Serial], wait: impl FnOnce() -> Status) -> Status {
    {
        let mut books = books();
        let mut queues: Vec<_> = commands
            .iter()
            .filter_map(|serial| Some(books.commands.unfinished.get(serial)?.queue))
            .collect();
        queues.dedup();
        queues.into_iter().for_each(|queue| books.commands.flush(queue));
        let is_stuck = |serial| {
            books.commands.unfinished.get(&serial).is_some_and(|command| !command.is_flushed)
        };
        if books.commands.closure(commands).into_iter().any(is_stuck) {
            books.tally("unflushed");
        }
    }
    demand(commands);
    let status = wait();
    books().sweep();
    status
}
