//! One call on its way through the proxy: checked, passed on, and entered in the books.

use opencl_sys::*;

use crate::control::{Books, books, stall_if_chosen};
use crate::enqueue::{demand, wait_for};
use crate::entry::{Effect, Entry, Role, Word};
use crate::objects::{Kind, Serial};
use crate::pose;
use crate::real::lets_commands_overtake;

/// After this many status queries with no command between them, the program counts as waiting.
const POLLS_THAT_MAKE_A_WAIT: usize = 64;
/// Where a kernel's table of arguments keeps the pointers that it reaches indirectly.
const INDIRECT_POINTERS: u64 = u64::MAX;

/// A call whose pointer arguments are valid, as the specification demands of the program.
pub struct Call<'a> {
    pub entry: &'static Entry,
    pub words: &'a mut [u64],
    /// The objects that the arguments name, in order.
    named: Vec<(Role, Serial)>,
    /// What the real driver returned, if that is not a status.
    value: u64,
}

pub type Status = Result<(), i32>;

pub fn check(status: i32) -> Status {
    if status == CL_SUCCESS { Ok(()) } else { Err(status) }
}

impl Call<'_> {
    /// Makes the call and returns its result.
    ///
    /// # Safety
    /// `words` must be arguments that the specification allows for `entry`, but for dead handles.
    pub unsafe fn make(entry: &'static Entry, words: &mut [u64]) -> u64 {
        let mut call = Call { entry, words, named: Vec::new(), value: 0 };
        let status_out = call.word(Role::StatusOut);
        let status = call.run().err().unwrap_or(CL_SUCCESS);
        call.store(status_out, &[status]);
        if entry.returns_status { status.pack() } else { call.value }
    }

    pub fn position(&self, role: Role) -> Option<usize> {
        self.entry.roles.iter().position(|other| *other == role)
    }

    /// The first argument in this role, or zero.
    pub fn word(&self, role: Role) -> u64 {
        self.position(role).map_or(0, |index| self.words[index])
    }

    pub fn replace(&mut self, role: Role, word: u64) {
        if let Some(index) = self.position(role) {
            self.words[index] = word;
        }
    }

    /// Reads the array that a pointer argument points to, if it is not null.
    pub fn load<T: Copy>(&self, pointer: u64, count: u64) -> Vec<T> {
        let count = if pointer == 0 { 0 } else { count as usize };
        // SAFETY: the program passed this pointer with this length.
        (0..count)
            .map(|index| unsafe { (pointer as *const T).add(index).read_unaligned() })
            .collect()
    }

    /// Writes through a pointer argument, if it is not null.
    pub fn store<T: Copy>(&self, pointer: u64, values: &[T]) {
        if pointer != 0 {
            // SAFETY: the program passed this pointer as the place for these values.
            unsafe { (pointer as *mut T).copy_from_nonoverlapping(values.as_ptr(), values.len()) };
        }
    }

    /// Passes the call to the real driver as it now stands.
    pub fn forward_unchanged(&mut self) -> Status {
        let mut status = CL_SUCCESS;
        self.replace(Role::StatusOut, &raw mut status as u64);
        self.value = (self.entry.forward)(self.words);
        check(if self.entry.returns_status { Word::unpack(self.value) } else { status })
    }

    pub fn forward(&mut self) -> Status {
        if self.entry.name == "clGetPlatformInfo"
            && self.word(Role::Uint) == CL_PLATFORM_NAME.into()
            && let Some(name) = books().platform_name.clone()
        {
            pose::answer(self, name.as_bytes())
        } else if self.entry.name == "clGetEventProfilingInfo"
            && let Some(tick) = { books().nanoseconds_per_tick }
        {
            pose::answer_in_ticks(self, tick)
        } else if self.position(Role::Device) == Some(0) && books().is_old(self.words[0]) {
            pose::forward_as_old_device(self)
        } else if self.entry.name == "clGetDeviceInfo"
            && let Some(answer) = pose::of_discrete_device(self.word(Role::Uint) as u32)
            && { books().are_discrete }
        {
            pose::answer(self, &answer)
        } else if cfg!(feature = "later_versions") {
            self.forward_unchanged()
        } else {
            pose::forward(self)
        }
    }

    pub fn refuse<T>(&self, books: &mut Books, kind: Kind, fault: &str) -> Result<T, i32> {
        books.record_violation(format!("{fault}: {kind:?} in {}", self.entry.name));
        Err(kind.invalid())
    }

    pub fn serials(&self, wanted: impl Fn(Role) -> bool) -> Vec<Serial> {
        self.named.iter().filter(|(role, _)| wanted(*role)).map(|(_, serial)| *serial).collect()
    }

    /// Looks up the objects that the arguments name, and refuses dead ones.
    fn resolve(&mut self, books: &mut Books) -> Status {
        let effect = self.entry.effect;
        let may_borrow = matches!(effect, Effect::Query | Effect::Poll | Effect::Retain);
        for (index, &role) in self.entry.roles.iter().enumerate() {
            let Some((kind, is_list)) = role.names() else {
                continue;
            };
            let word = self.words[index];
            for handle in
                if is_list { self.load(word, self.words[index - 1]) } else { vec![word as usize] }
            {
                match books.objects.find(kind, handle) {
                    Some((serial, object)) if object.references > 0 || may_borrow => {
                        self.named.push((role, serial))
                    }
                    None if matches!(role, Role::Device | Role::HostOrSVM)
                        || (role, handle) == (Role::SVM, 0) => {}
                    _ if effect == Effect::Release || role == Role::SVMs => {
                        return self.refuse(books, kind, "over-release");
                    }
                    _ => return self.refuse(books, kind, "dead handle"),
                }
            }
        }
        self.require_one_context(books, &self.serials(|_| true))
    }

    pub fn require_one_context(&self, books: &mut Books, serials: &[Serial]) -> Status {
        let mut contexts = serials.iter().filter_map(|serial| books.objects.get(*serial)?.context);
        match contexts.next() {
            Some(first) if contexts.any(|other| other != first) => {
                self.refuse(books, Kind::Context, "mixed contexts")
            }
            _ => Ok(()),
        }
    }

    fn run(&mut self) -> Status {
        stall_if_chosen(self.entry.name);
        let effect = self.entry.effect;
        let injected = {
            let mut books = books();
            #[cfg(not(any(feature = "later_versions", target_os = "macos")))]
            crate::autorelease::check(&mut books);
            let injected = books.count_call(self.entry.name, effect != Effect::FreeSVM);
            self.resolve(&mut books)?;
            injected
        };
        if effect != Effect::Release {
            injected?;
        }
        // Root devices and platforms are not in the books, and leave this zero.
        let subject = self.named.first().map_or(0, |(_, serial)| *serial);
        match effect {
            Effect::Plain | Effect::Query => self.forward(),
            Effect::Retain => self.forward().map(|()| books().objects.retain(subject)),
            Effect::Release => self.release(subject).and(injected),
            Effect::Create(kind) => self.create(kind, 0).map(drop),
            Effect::CreateMany(kind) => self.create_many(kind),
            Effect::CreateBuffer => self.allocate(Kind::Mem),
            Effect::AllocateSVM => self.allocate(Kind::SVM),
            Effect::CreateQueue => self.create_queue(),
            Effect::CreateUserEvent => self
                .create(Kind::Event, 0)
                .map(|event| _ = books().commands.unset_user_events.insert(event)),
            Effect::CloneKernel => self.clone_kernel(subject),
            Effect::FreeSVM => self.free_svm(),
            Effect::SetArgument | Effect::SetSVMArgument | Effect::SetExecInfo => {
                self.set_argument(subject)
            }
            Effect::Enqueue(work) => self.enqueue(subject, work),
            Effect::SetStatus => {
                if i32::unpack(self.word(Role::Int)) <= CL_COMPLETE {
                    books().commands.unset_user_events.remove(&subject);
                }
                self.forward()
            }
            Effect::Flush => self.forward().map(|()| books().commands.flush(subject)),
            Effect::Finish => {
                let commands: Vec<_> = books().commands.on_queue(subject).collect();
                wait_for(&commands, || self.forward())
            }
            Effect::Wait => wait_for(&self.serials(|_| true), || self.forward()),
            Effect::Watch => {
                demand(&[subject]);
                self.forward()
            }
            Effect::Poll => self.poll(subject),
        }
    }

    fn poll(&mut self, event: Serial) -> Status {
        let polls = {
            let mut books = books();
            books.polls += 1;
            books.polls
        };
        if polls > POLLS_THAT_MAKE_A_WAIT {
            demand(&[event]);
        }
        self.forward()?;
        // Drivers differ in whether they call a held command submitted.
        let answer = self.word(Role::Pointer);
        if self.word(Role::Uint) == CL_EVENT_COMMAND_EXECUTION_STATUS.into()
            && self.load::<i32>(answer, 1) == [CL_SUBMITTED]
            && books().commands.unfinished.get(&event).is_some_and(|it| it.hold.is_some())
        {
            self.store(answer, &[CL_QUEUED]);
        }
        Ok(())
    }

    fn create(&mut self, kind: Kind, bytes: usize) -> Result<Serial, i32> {
        // A failed link still makes a program, which holds the log.
        let status = self.forward();
        if self.value == 0 {
            return Err(status.err().unwrap_or(CL_OUT_OF_RESOURCES));
        }
        let parents =
            self.serials(|role| !matches!(role, Role::Device | Role::Programs | Role::Kernel));
        let serial = books().objects.create(kind, self.value as usize, &parents, bytes);
        status.map(|()| serial)
    }

    /// For calls that end in a capacity, an array to fill, and a place for the count.
    fn create_many(&mut self, kind: Kind) -> Status {
        let &mut [.., array, count_out] = self.words else {
            return Err(CL_INVALID_VALUE);
        };
        let mut count = 0u32;
        self.words[self.words.len() - 1] = &raw mut count as u64;
        self.forward()?;
        self.store(count_out, &[count]);
        let parents = self.serials(|role| role == Role::Program);
        for handle in self.load(array, count.into()) {
            books().objects.create(kind, handle, &parents, 0);
        }
        Ok(())
    }

    fn create_queue(&mut self) -> Status {
        let queue = self.create(Kind::Queue, 0)?;
        // SAFETY: the queue is new, and this is its device.
        if unsafe { lets_commands_overtake(self.value as usize, self.word(Role::Device) as usize) }
        {
            books().commands.out_of_order_queues.insert(queue);
        }
        Ok(())
    }

    fn clone_kernel(&mut self, original: Serial) -> Status {
        self.forward()?;
        let objects = &mut books().objects;
        let original = objects.get(original).ok_or(CL_INVALID_KERNEL)?;
        let (parents, arguments) = (original.parents.clone(), original.arguments.clone());
        let clone = objects.create(Kind::Kernel, self.value as usize, &parents, 0);
        objects.get_mut(clone).ok_or(CL_INVALID_KERNEL)?.arguments = arguments;
        Ok(())
    }

    fn allocate(&mut self, kind: Kind) -> Status {
        let uses_host_memory =
            kind == Kind::Mem && self.word(Role::Bits) & CL_MEM_USE_HOST_PTR != 0;
        if !uses_host_memory {
            self.named.retain(|(role, _)| *role != Role::HostOrSVM);
        }
        let bytes = if uses_host_memory { 0 } else { self.word(Role::Size) as usize };
        {
            let mut books = books();
            books.sweep();
            if books
                .byte_cap
                .is_some_and(|cap| books.objects.bytes.live.saturating_add(bytes) > cap)
            {
                books.tally("capped");
                return Err(CL_MEM_OBJECT_ALLOCATION_FAILURE);
            }
        }
        self.create(kind, bytes).map(drop)
    }

    /// The books go first: once the driver has released the object, its address may come back.
    fn release(&mut self, serial: Serial) -> Status {
        {
            let mut books = books();
            let last = books.objects.get(serial).filter(|object| object.references == 1);
            if let Some(kind) = last.map(|object| object.kind).filter(|kind| *kind != Kind::Event) {
                books.sweep();
                if books.commands.is_used_behind_user_event(serial) {
                    return self.refuse(&mut books, kind, "released behind an unset user event");
                }
                books.commands.flush(serial);
                books.commands.out_of_order_queues.remove(&serial);
            }
            books.objects.release(serial);
        }
        self.forward()
    }

    /// Refuses to free SVM unless each command that uses it has ended or is among `after`.
    pub fn require_unused(&self, books: &mut Books, svm: Serial, after: &[Serial]) -> Status {
        books.sweep();
        let ordered = books.commands.closure(after);
        if books.commands.using(svm).iter().any(|user| !ordered.contains(user)) {
            return self.refuse(books, Kind::SVM, "freed under an unfinished command");
        }
        if books.objects.get(svm).is_some_and(|svm| svm.children > 0) {
            return self.refuse(books, Kind::SVM, "freed under a buffer");
        }
        Ok(())
    }

    fn free_svm(&mut self) -> Status {
        let pointer = self.word(Role::Pointer) as usize;
        if pointer != 0 {
            let mut books = books();
            let found =
                books.objects.find(Kind::SVM, pointer).filter(|(_, svm)| svm.handle == pointer);
            let Some((svm, _)) = found else {
                return self.refuse(&mut books, Kind::SVM, "over-release");
            };
            self.require_one_context(&mut books, &[self.named[0].1, svm])?;
            self.require_unused(&mut books, svm, &[])?;
            books.objects.release(svm);
        }
        self.forward()
    }

    /// Remembers which objects a kernel's argument names. Kernels do not retain them.
    fn set_argument(&mut self, kernel: Serial) -> Status {
        let (index, size, value) =
            (self.word(Role::Uint), self.word(Role::Size), self.word(Role::Pointer));
        let find = |kind, handle| books().objects.find(kind, handle).map(|(serial, _)| serial);
        let (index, objects) = match self.entry.effect {
            Effect::SetSVMArgument => (index, self.serials(|role| role == Role::SVM)),
            Effect::SetExecInfo if index == CL_KERNEL_EXEC_INFO_SVM_PTRS.into() => {
                let pointers = self.load(value, size / size_of::<usize>() as u64);
                (
                    INDIRECT_POINTERS,
                    pointers.into_iter().filter_map(|pointer| find(Kind::SVM, pointer)).collect(),
                )
            }
            Effect::SetExecInfo => return self.forward(),
            _ => {
                let handle = self.load(value, (size == size_of::<usize>() as u64).into()).pop();
                let object = handle.and_then(|handle| {
                    find(Kind::Mem, handle).or_else(|| find(Kind::Sampler, handle))
                });
                (index, Vec::from_iter(object))
            }
        };
        self.forward()?;
        books().objects.get_mut(kernel).ok_or(CL_INVALID_KERNEL)?.arguments.insert(index, objects);
        Ok(())
    }
}
