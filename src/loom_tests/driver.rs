//! A driver with in-order queues, fills, copies and user events. It runs a command only when the host
//! waits for it, and notes each pair of commands that could race on a buffer.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use loom::sync::atomic::AtomicUsize;
use opencl_sys::*;

use crate::driver::{RawHandle, load_model};

/// A handle is an index into [`Books::objects`]. A command is the object of its event.
#[derive(Default)]
struct Object {
    references: i32,
    bytes: Vec<u8>,
    /// `None` until a command or a user event has ended.
    outcome: Option<i32>,
    queue: Option<usize>,
    is_flushed: bool,
    /// The commands and user events that must end first, directly or not.
    follows: BTreeSet<usize>,
    reads: Option<usize>,
    writes: Option<usize>,
}

struct Books {
    objects: Vec<Object>,
    faults: Vec<String>,
}

static BOOKS: Mutex<Books> = Mutex::new(Books { objects: Vec::new(), faults: Vec::new() });

fn books() -> MutexGuard<'static, Books> {
    BOOKS.lock().unwrap()
}

/// Lets loom switch threads just before a call whose order matters. It synchronises nothing.
fn allow_switch() {
    loom::lazy_static! {
        static ref CALLS: AtomicUsize = AtomicUsize::new(0);
    }
    CALLS.fetch_add(1, Relaxed);
}

pub(super) fn reset() {
    // SAFETY: each function has the signature of the entry points that it is given for.
    unsafe { load_model(entry_point) };
    // Null, and the platform and device.
    *books() = Books { objects: vec![Object::default(), Object::default()], faults: Vec::new() };
}

pub(super) fn run_everything() {
    let mut books = books();
    (0..books.objects.len()).for_each(|command| _ = books.run(command));
}

pub(super) fn assert_clean() {
    let books = books();
    let (faults, live) = (books.faults.clone(), books.objects.iter().any(|it| it.references != 0));
    drop(books);
    assert!(faults.is_empty(), "{faults:?}");
    assert!(!live, "an object was not released");
}

/// What a buffer holds once the commands so far have run.
pub(super) fn contents(buffer: RawHandle) -> Vec<u8> {
    books().objects[buffer.addr()].bytes.clone()
}

pub(super) fn is_alive(object: usize) -> bool {
    books().objects[object].references > 0
}

impl Books {
    fn add(&mut self, object: Object) -> RawHandle {
        self.objects.push(object);
        without_provenance_mut(self.objects.len() - 1)
    }

    /// Ends a command, and those that it follows, unless it is behind an unset user event.
    fn run(&mut self, command: usize) -> Option<i32> {
        if self.objects[command].outcome.is_none() && self.objects[command].queue.is_some() {
            let earlier = self.objects[command].follows.clone();
            let worst = earlier.into_iter().try_fold(0, |worst, it| Some(self.run(it)?.min(worst)));
            self.objects[command].outcome = worst;
        }
        self.objects[command].outcome
    }
}

/// # Safety
/// The wait list and the place for the event are as OpenCL demands.
unsafe fn enqueue(
    queue: RawHandle,
    (reads, writes): (Option<usize>, Option<usize>),
    (count, list, event): (u32, *const RawHandle, *mut RawHandle),
    effect: impl FnOnce(&mut [Object]),
) -> i32 {
    allow_switch();
    let (queue, books) = (Some(queue.addr()), &mut *books());
    // SAFETY: the caller's promise.
    let waits: Vec<_> = (0..count as usize).map(|at| unsafe { *list.add(at) }.addr()).collect();
    let mut follows = BTreeSet::new();
    for (index, other) in books.objects.iter().enumerate() {
        if waits.contains(&index) && other.outcome.is_some_and(|outcome| outcome < 0) {
            books.faults.push(format!("a command waits for {index}, which has failed"));
        }
        if waits.contains(&index) && other.queue.is_some() && !other.is_flushed {
            books.faults.push(format!("a command waits for {index}, which is not flushed"));
        }
        if waits.contains(&index) || other.queue == queue {
            follows.extend(other.follows.iter().copied().chain([index]));
        }
    }
    for (index, other) in books.objects.iter().enumerate() {
        let conflicts = (writes.is_some() && [other.reads, other.writes].contains(&writes))
            || (reads.is_some() && other.writes == reads);
        let has_failed = |&it: &usize| matches!(books.objects[it].outcome, Some(..0));
        let is_sure_to_fail = other.follows.iter().any(has_failed);
        if conflicts && other.outcome.is_none() && !is_sure_to_fail && !follows.contains(&index) {
            books.faults.push(format!("a command races with {index}"));
        }
    }
    effect(&mut books.objects);
    let references = i32::from(!event.is_null());
    let command =
        books.add(Object { references, queue, follows, reads, writes, ..Object::default() });
    if !event.is_null() {
        // SAFETY: the caller's promise.
        unsafe { event.write(command) };
    }
    CL_SUCCESS
}

/// # Safety
/// `value` and `size` are null, or have room for the answer and for its size.
unsafe fn answer(bytes: &[u8], value: *mut c_void, size: *mut usize) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        size.as_mut().into_iter().for_each(|size| *size = bytes.len());
        if !value.is_null() {
            value.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len());
        }
    }
    CL_SUCCESS
}

fn new_object(bytes: usize) -> RawHandle {
    books().add(Object { references: 1, bytes: vec![0xff; bytes], ..Object::default() })
}

fn count(object: RawHandle, change: i32) -> i32 {
    let books = &mut *books();
    books.objects[object.addr()].references += change;
    if books.objects[object.addr()].references < 0 {
        books.faults.push(format!("{} is released too often", object.addr()));
    }
    CL_SUCCESS
}

/// Defines `entry_point`, from the parameters and the body of each function.
macro_rules! entry_points {
    ($($($name:ident)|+ ($($parameter:tt: $type:ty),*) -> $result:ty $body:block)*) => {
        fn entry_point(name: &str) -> RawHandle {
            match name.trim_end_matches('\0') {
                $($(stringify!($name))|+ => {
                    #[allow(unused_unsafe)]
                    unsafe extern "C" fn function($($parameter: $type),*) -> $result {
                        // SAFETY: clkeep passes the pointers that the specification asks for.
                        unsafe { $body }
                    }
                    function as RawHandle
                })*
                _ => null_mut(),
            }
        }
    };
}

type Handle = RawHandle;

entry_points! {
    clGetPlatformIDs(_: u32, handles: *mut Handle, total: *mut u32) -> i32 {
        handles.as_mut().into_iter().for_each(|first| *first = without_provenance_mut(1));
        total.as_mut().into_iter().for_each(|total| *total = 1);
        CL_SUCCESS
    }
    clGetDeviceIDs(_: Handle, _: u64, _: u32, handles: *mut Handle, total: *mut u32) -> i32 {
        handles.as_mut().into_iter().for_each(|first| *first = without_provenance_mut(1));
        total.as_mut().into_iter().for_each(|total| *total = 1);
        CL_SUCCESS
    }
    clGetPlatformInfo | clGetDeviceInfo(
        _: Handle, parameter: u32, _: usize, value: Handle, size: *mut usize
    ) -> i32 {
        let bytes = match parameter {
            CL_PLATFORM_NAME | CL_PLATFORM_VERSION | CL_DEVICE_NAME | CL_DEVICE_VERSION => {
                &b"OpenCL 1.2 model"[..]
            }
            CL_DEVICE_MAX_COMPUTE_UNITS
            | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
            | CL_DEVICE_MEM_BASE_ADDR_ALIGN => &8u32.to_ne_bytes(),
            CL_DEVICE_PLATFORM => &1usize.to_ne_bytes(),
            CL_DEVICE_PARENT_DEVICE => &0usize.to_ne_bytes(),
            CL_DEVICE_TYPE => &CL_DEVICE_TYPE_CPU.to_ne_bytes(),
            _ => &(1u64 << 30).to_ne_bytes(),
        };
        answer(bytes, value, size)
    }
    clCreateContext(_: Handle, _: u32, _: Handle, _: Handle, _: Handle, _: Handle) -> Handle {
        new_object(0)
    }
    clCreateCommandQueue(_: Handle, _: Handle, _: u64, _: Handle) -> Handle { new_object(0) }
    clCreateUserEvent(_: Handle, _: Handle) -> Handle { new_object(0) }
    clCreateBuffer(_: Handle, _: u64, size: usize, _: Handle, _: Handle) -> Handle {
        new_object(size)
    }
    clRetainDevice | clRetainMemObject(object: Handle) -> i32 { count(object, 1) }
    clReleaseDevice | clReleaseContext | clReleaseCommandQueue | clReleaseMemObject
        | clReleaseEvent(object: Handle) -> i32 { count(object, -1) }
    clFlush(queue: Handle) -> i32 {
        let objects = &mut books().objects;
        objects.iter_mut().for_each(|it| it.is_flushed |= it.queue == Some(queue.addr()));
        CL_SUCCESS
    }
    clSetUserEventStatus(event: Handle, status: i32) -> i32 {
        allow_switch();
        books().objects[event.addr()].outcome = Some(status);
        CL_SUCCESS
    }
    clGetEventInfo(event: Handle, _: u32, _: usize, value: Handle, size: *mut usize) -> i32 {
        let status = books().objects[event.addr()].outcome.unwrap_or(CL_SUBMITTED);
        answer(&status.to_ne_bytes(), value, size)
    }
    clWaitForEvents(_: u32, event: *const Handle) -> i32 {
        match books().run((*event).addr()) {
            Some(CL_COMPLETE) => CL_SUCCESS,
            Some(_) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            None => CL_INVALID_EVENT,
        }
    }
    clEnqueueMarkerWithWaitList(
        queue: Handle, count: u32, list: *const Handle, event: *mut Handle
    ) -> i32 {
        enqueue(queue, (None, None), (count, list, event), |_| {})
    }
    clEnqueueFillBuffer(
        queue: Handle, buffer: Handle, pattern: *const u8, _: usize, offset: usize, size: usize,
        count: u32, list: *const Handle, event: *mut Handle
    ) -> i32 {
        enqueue(queue, (None, Some(buffer.addr())), (count, list, event), |objects| {
            objects[buffer.addr()].bytes[offset..][..size].fill(*pattern);
        })
    }
    clEnqueueCopyBuffer(
        queue: Handle, source: Handle, target: Handle, from: usize, to: usize, size: usize,
        count: u32, list: *const Handle, event: *mut Handle
    ) -> i32 {
        let (source, target) = (source.addr(), target.addr());
        enqueue(queue, (Some(source), Some(target)), (count, list, event), |objects| {
            let bytes = objects[source].bytes[from..][..size].to_vec();
            objects[target].bytes[to..][..size].copy_from_slice(&bytes);
        })
    }
}
