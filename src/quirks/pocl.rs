//! PoCL, which aborts or crashes where other drivers give an error.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl_sys as cl;

use crate::blocking::nap;
use crate::driver::{Owned, RawHandle, checked, kind};
use crate::error::Result;
use crate::lifetime::{BareEvent, Deletion, Gates, QueueList, pending};
use crate::sync::Mutex;

/// PoCL 3.1 hangs or crashes over a sampler that is declared through a typedef.
pub(super) const HIDDEN_SAMPLER: &str =
    "the driver takes it for a buffer. Declare a sampler as sampler_t, with no typedef";

pub(super) fn with_faster_functions(text: &str) -> String {
    format!("{}{text}", include_str!("pocl.cl"))
}

/// The flags to add to those of new memory, in a context whose devices are all CPUs or not.
///
/// PoCL allocates at an object's first use, and aborts the process if that fails. Memory that the
/// host can reach it allocates at once, and on a CPU that is the same memory.
pub(crate) fn flags_to_allocate_now(is_cpu: bool, flags: u64) -> u64 {
    let of_host = cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;
    if is_cpu && flags & of_host == 0 { cl::CL_MEM_ALLOC_HOST_PTR } else { 0 }
}

/// PoCL finds nothing in an include folder whose path has a space, however that is quoted. So such a
/// folder is held open, and named by its descriptor.
pub(super) fn without_quoted_folders(options: &str) -> (String, Vec<File>) {
    let (mut text, mut folders, mut rest) = (String::new(), Vec::new(), options);
    while cfg!(target_os = "linux")
        && let [before, quoted, after] = rest.splitn(3, '"').collect::<Vec<_>>()[..]
    {
        text += before;
        if before.trim_end().ends_with("-I")
            && let Ok(folder) = File::open(format!("{quoted}/"))
        {
            text += &format!("/proc/self/fd/{}", folder.as_raw_fd());
            folders.push(folder);
        } else {
            text += &format!("\"{quoted}\"");
        }
        rest = after;
    }
    (text + rest, folders)
}

/// Lets the commands that no gate holds up come to their end. The caller holds no lock.
///
/// PoCL starts a command that it is failing if another event of its wait list ends just then, and
/// aborts over that.
pub(super) fn before_gate_fails(queues: &QueueList) {
    /// A longer kernel is very unlikely to end at the wrong moment.
    const PATIENCE: Duration = Duration::from_secs(1);
    let start = Instant::now();
    for queue in queues.all() {
        for fence in queue.timeline.fences_from(0) {
            if fence.may_be_gated() && queue.timeline.is_in_order() {
                break;
            }
            while !fence.may_be_gated() && !fence.has_ended() && start.elapsed() < PATIENCE {
                nap(start.elapsed());
            }
        }
    }
}

/// The events of a context's failed commands. PoCL goes on writing to one until all that it waited
/// for has ended too, whether or not it has been released.
#[derive(Default)]
pub(super) struct FailedEvents(Mutex<BTreeMap<usize, Arc<BareEvent>>>);

impl FailedEvents {
    pub(super) fn keep(&self, command: &Arc<BareEvent>) {
        self.0.lock().insert(command.raw().addr(), command.clone());
    }

    /// Lets the events go, after whatever they may have waited for. The caller holds no lock.
    pub(super) fn release(&self, gates: &Gates, queues: &QueueList) {
        let mut failed = std::mem::take(&mut *self.0.lock());
        if gates.has_unset() {
            self.0.lock().append(&mut failed);
        } else if !failed.is_empty() {
            pending::keep(queues.stamps(), failed);
        }
    }
}

/// References to a context's sub-devices that last until the driver has deleted the context.
///
/// PoCL's queues and events use their sub-device without retaining it, and they can outlive ours.
pub(crate) struct SubDeviceHold {
    deletion: Deletion,
    devices: Vec<Owned<kind::Device>>,
}

impl SubDeviceHold {
    /// `None` if there is no sub-device.
    ///
    /// # Safety
    /// The sub-devices are alive, and have OpenCL 3.0, which tells when it deletes a context.
    pub(crate) unsafe fn new(
        context: &Owned<kind::Context>,
        sub_devices: impl Iterator<Item = RawHandle>,
    ) -> Result<Option<Self>> {
        // SAFETY: the caller's promise.
        let retained = sub_devices.map(|device| unsafe { Owned::retain(device) });
        let devices = retained.collect::<Result<Vec<_>>>()?;
        if devices.is_empty() {
            return Ok(None);
        }
        // SAFETY: the context is alive, and the driver calls a destructor callback once.
        let deletion = unsafe {
            Deletion::watch(|callback, flag| {
                checked!(clSetContextDestructorCallback(context.raw(), callback, flag))
            })
        }?;
        Ok(Some(Self { deletion, devices }))
    }
}

impl Drop for SubDeviceHold {
    fn drop(&mut self) {
        self.deletion.keep(std::mem::take(&mut self.devices));
    }
}
