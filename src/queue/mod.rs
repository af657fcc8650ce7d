//! Command queues. The commands themselves are in [`crate::command`].

mod timing;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use opencl_sys as cl;

use crate::blocking::{block, can_interrupt};
use crate::census::settings::is_checking;
use crate::census::{Kind, Token};
use crate::context::Context;
use crate::deferred::Due;
use crate::device::{Device, Feature};
use crate::driver::{Borrowed, Owned, RawHandle, checked, create, info, kind};
use crate::driver::{is_forked, property_list, refuse_if_forked};
use crate::error::Result;
use crate::handle::{Registry, handle, importable};
use crate::lifetime::{Clock, CommandLog, QueueHooks, QueueState, pending, profiled};
use crate::profile::{self, QueueTag, Stopwatch};
use crate::quirks::QueueQuirks;
use timing::Asked;

bitflags::bitflags! {
    /// Options of a queue.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct QueueProperties: u64 {
        /// Commands may run in any order that their wait lists allow.
        const OUT_OF_ORDER = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        /// Events record when their commands ran.
        const PROFILING = cl::CL_QUEUE_PROFILING_ENABLE;
        /// It takes kernels from other kernels, not commands from the host. It is out of order too.
        const ON_DEVICE = cl::CL_QUEUE_ON_DEVICE;
        /// It is the queue on the device that kernels get from `get_default_queue`.
        const ON_DEVICE_DEFAULT = cl::CL_QUEUE_ON_DEVICE_DEFAULT;
    }
}

/// A queue of commands for one device. Dropping it neither waits for them nor cancels them.
///
/// ```
/// let queue = clkeep::Queue::preferred()?;
/// println!("running on {}", queue.device().name());
/// queue.finish()?;
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone)]
pub struct Queue(Arc<Inner>);

struct Inner {
    /// Owned by `state`, which releases it only when this object is dropped.
    handle: Borrowed,
    log: Option<Box<CommandLog>>,
    asked: Option<Asked>,
    state: Arc<QueueState>,
    quirks: Arc<QueueQuirks>,
    context: Context,
    device: Device,
    properties: QueueProperties,
    token: Token,
}

static REGISTRY: Registry<Inner> = Registry::new();

handle!(Queue);
importable!(Queue);

impl Queue {
    /// An in-order queue on the context's first device.
    #[track_caller]
    pub fn new(context: &Context) -> Result<Self> {
        Self::with_properties(context, &context.devices()[0], QueueProperties::empty())
    }

    /// An in-order queue in a new [`Context::preferred`].
    ///
    /// # Errors
    /// [`Error::NoLibrary`](crate::Error::NoLibrary) or [`Error::NoDriver`](crate::Error::NoDriver)
    /// if OpenCL is not installed. Their messages say what to install.
    #[track_caller]
    pub fn preferred() -> Result<Self> {
        Self::new(&Context::preferred()?)
    }

    /// Like [`new`](Self::new), for a queue whose events have a
    /// [`duration`](crate::Event::duration).
    #[track_caller]
    pub fn profiling(context: &Context) -> Result<Self> {
        Self::with_properties(context, &context.devices()[0], QueueProperties::PROFILING)
    }

    /// A queue on one of the context's devices.
    #[track_caller]
    pub fn with_properties(
        context: &Context,
        device: &Device,
        properties: QueueProperties,
    ) -> Result<Self> {
        if properties.contains(QueueProperties::ON_DEVICE) {
            let list = [(u64::from(cl::CL_QUEUE_PROPERTIES), properties.bits())];
            return Self::with_property_list(context, device, &list);
        }
        pending::reap();
        let asked = Asked::if_too_little(device, properties, None);
        let handle = bare_queue(context, device, timing::for_driver(properties, &asked))?;
        let inner = Inner::new(handle, context.clone(), device.clone(), properties, asked);
        Ok(Self(inner).join_profile())
    }

    /// A queue from keys, such as `sys::CL_QUEUE_SIZE`, and their values. It needs OpenCL 2.0.
    #[track_caller]
    pub fn with_property_list(
        context: &Context,
        device: &Device,
        list: &[(u64, u64)],
    ) -> Result<Self> {
        const CALL: &str = "clCreateCommandQueueWithProperties";
        context.check_has(CALL, device)?;
        device.require_version(CALL, "a queue's property list", (2, 0))?;
        let bits = list.iter().find(|(key, _)| *key == u64::from(cl::CL_QUEUE_PROPERTIES));
        let properties = QueueProperties::from_bits_retain(bits.map_or(0, |(_, bits)| *bits));
        if properties.contains(QueueProperties::ON_DEVICE) {
            device.require(CALL, Feature::DeviceQueues)?;
        }
        pending::reap();
        let asked = Asked::if_too_little(device, properties, Some(list));
        let list = match asked {
            Some(_) => {
                property_list(&timing::list_with(list, timing::for_driver(properties, &asked)))
            }
            None => property_list(list),
        };
        // SAFETY: the context and its device are alive, the list ends in zero, and the queue is
        // ours.
        let handle = block(|| unsafe {
            let (context, device) = (context.raw(), device.raw());
            Owned::adopt(create!(clCreateCommandQueueWithProperties(
                context,
                device,
                list.as_ptr()
            ))?)
        })?;
        // Asked for a second default queue on the device, the driver gives the first again.
        let raw = handle.raw();
        let make = || Ok(Inner::new(handle, context.clone(), device.clone(), properties, asked));
        Ok(Self(REGISTRY.find_or(raw, make)?).join_profile())
    }

    /// Makes this queue on the device the one that kernels get from `get_default_queue`.
    pub fn make_device_default(&self) -> Result<()> {
        const CALL: &str = "clSetDefaultDeviceCommandQueue";
        self.device().require(CALL, Feature::DeviceQueues)?;
        self.device().require_version(CALL, "replacing the default queue", (2, 1))?;
        let (context, device) = (self.context().raw(), self.device().raw());
        // SAFETY: the queue is alive, and keeps its context and its device alive.
        unsafe { checked!(clSetDefaultDeviceCommandQueue(context, device, self.raw())) }
    }

    pub(crate) fn downgrade(&self) -> Weak<dyn Send + Sync> {
        Arc::<Inner>::downgrade(&self.0)
    }

    fn import(handle: Owned<kind::Queue>) -> Result<Self> {
        let raw = handle.raw();
        // SAFETY: the queue is alive, and keeps its context and its device alive.
        let make = || unsafe {
            let context = info!(clGetCommandQueueInfo(raw, cl::CL_QUEUE_CONTEXT))?;
            let device = info!(clGetCommandQueueInfo(raw, cl::CL_QUEUE_DEVICE))?;
            let properties = info!(clGetCommandQueueInfo(raw, cl::CL_QUEUE_PROPERTIES))?;
            let (context, device) = (Context::retain_raw(context)?, Device::retain_raw(device)?);
            Ok(Inner::new(
                handle,
                context,
                device,
                QueueProperties::from_bits_retain(properties),
                None,
            ))
        };
        let queue = REGISTRY.find_or(raw, make).map(Self)?;
        queue.as_raw();
        Ok(queue.join_profile())
    }

    /// The driver's `cl_command_queue`, borrowed from this handle.
    ///
    /// From now on clkeep assumes that the queue may hold commands which it has not seen.
    pub fn as_raw(&self) -> RawHandle {
        if !self.0.state.exported.swap(true, Ordering::Relaxed) {
            if !crate::driver::is_forked() {
                // If this fails, a later marker still ends no sooner than its command.
                let _ = self.0.state.timeline.settle();
            }
            self.context().gates().note_lent_queue();
            REGISTRY.insert(self.raw(), &self.0);
        }
        self.raw()
    }

    #[inline]
    pub(crate) fn raw(&self) -> RawHandle {
        self.0.handle.0
    }

    #[inline]
    pub(crate) fn state(&self) -> &Arc<QueueState> {
        &self.0.state
    }

    #[inline]
    pub(crate) fn quirks(&self) -> &QueueQuirks {
        &self.0.quirks
    }

    /// Only a profiling queue has one, and any that is made while a profile is taken.
    #[inline]
    pub(crate) fn command_log(&self) -> Option<&CommandLog> {
        self.0.log.as_deref()
    }

    /// The queue's context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The device that runs the queue's commands.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The options that the queue was made with.
    pub fn properties(&self) -> QueueProperties {
        self.0.properties
    }

    /// Whether its events record when their commands ran.
    pub fn is_profiling(&self) -> bool {
        self.0.properties.contains(QueueProperties::PROFILING)
    }

    /// Enqueues the [deferred](crate::array::Recorder) array operations whose results are alive.
    /// Flushing, finishing, markers and barriers do so by themselves.
    #[inline]
    pub fn start_deferred(&self) -> Result<()> {
        refuse_if_forked()?;
        self.context().start_deferred(Due::OnQueue(self.id()))
    }

    /// Hands the commands enqueued so far to the device, without waiting for them.
    pub fn flush(&self) -> Result<()> {
        self.start_deferred()?;
        if self.quirks().can_flush() {
            // SAFETY: the queue is alive.
            block(|| unsafe { checked!(clFlush(self.raw())) })?;
        }
        pending::reap();
        Ok(())
    }

    /// Waits until the commands enqueued so far have ended.
    ///
    /// It fails if one of them failed or never ran, unless a call has already reported that cause
    /// for this queue. Mesa's driver runs nothing on a queue after a failure, and there it fails
    /// whenever more commands have been lost to that.
    #[track_caller]
    pub fn finish(&self) -> Result<()> {
        self.start_deferred()?;
        let _timed = Stopwatch::waiting("finish");
        let (state, quirks) = (self.state(), self.context().quirks());
        let finished = is_checking().then(|| state.order.clock_of_all());
        let may_ask = self.quirks().driver_sees_all_commands() && !self.quirks().must_poll();
        let mut ask_driver = may_ask && !can_interrupt();
        if !ask_driver {
            state.mark_foreign_work()?;
        }
        let stamps = state.stamps();
        if !ask_driver {
            for stamp in &stamps {
                // Only the driver knows whether a failure was the device's own.
                ask_driver |= stamp.wait()? < 0 && !self.context().has_gates() && may_ask;
            }
        }
        if ask_driver {
            if self.context().gates().may_abandon_commands() {
                // Polling gives the commands an event, without which their failure would not show.
                stamps.iter().for_each(|stamp| _ = stamp.poll());
            }
            // SAFETY: the queue is alive.
            match block(|| unsafe { checked!(clFinish(self.raw())) }) {
                Ok(()) => stamps.iter().for_each(|stamp| state.timeline.note_success(stamp.number)),
                Err(error) => quirks.after_finish_error(error, state, &stamps)?,
            }
        }
        finished.iter().for_each(Clock::note_awaited);
        self.context().gates().forget_ended();
        pending::sweep();
        state.timeline.poll_fences();
        quirks
            .repeated_failure(state)
            .or(state.failures.take_unreported())
            .map_or(Ok(()), |failure| Err(failure.error()))
    }
}

/// A driver queue with no timeline. The 1.2 constructor is the only one that every driver has.
pub(crate) fn bare_queue(
    context: &Context,
    device: &Device,
    properties: QueueProperties,
) -> Result<Owned<kind::Queue>> {
    context.check_has("clCreateCommandQueue", device)?;
    // SAFETY: the context and its device are alive, and the new queue is ours.
    block(|| unsafe {
        Owned::adopt(create!(clCreateCommandQueue(context.raw(), device.raw(), properties.bits()))?)
    })
}

impl Inner {
    #[track_caller]
    fn new(
        handle: Owned<kind::Queue>,
        context: Context,
        device: Device,
        properties: QueueProperties,
        asked: Option<Asked>,
    ) -> Arc<Self> {
        let patience = device.driver().patience(device.limits().is_cpu);
        let in_order = !properties.contains(QueueProperties::OUT_OF_ORDER);
        let bits = timing::for_driver(properties, &asked).bits();
        let quirks = QueueQuirks::new(context.quirks(), Borrowed(device.raw()), bits);
        let raw = Borrowed(handle.raw());
        let state = QueueState::new(context.gates(), handle, in_order, patience, quirks.clone());
        context.queues().add(&state);
        device.driver().guard_exit(&state);
        let token = Token::new(Kind::Queue, 0, &[context.id()]);
        let log =
            (properties.contains(QueueProperties::PROFILING) || profile::is_on()).then(|| {
                let (device_name, device) = (device.name().into(), device.raw().addr());
                Box::new(CommandLog::new(QueueTag { id: token.id(), device, device_name }))
            });
        Arc::new(Self {
            handle: raw,
            state,
            quirks,
            log,
            asked,
            token,
            context,
            device,
            properties,
        })
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        /// Releases the driver's queue once its commands have ended.
        struct CloseLater(Arc<QueueState>);

        impl Drop for CloseLater {
            fn drop(&mut self) {
                // If this fails too, the queue goes with the last stamp that points to it.
                let _ = (!is_forked()).then(|| self.0.close());
            }
        }

        if is_forked() {
            return;
        }
        REGISTRY.remove(self.handle.0);
        // An event can keep the driver's queue and context alive.
        profiled::collect();
        let can_go_now = self.state.timeline.is_in_order() && !self.context.has_gates();
        if can_go_now && self.state.close().is_ok() {
            // The entry keeps nothing, but makes the end of the program wait for these commands.
            pending::keep(self.state.stamps(), ());
        } else if self.properties.contains(QueueProperties::ON_DEVICE) {
            // Any kernel so far may enqueue to it.
            let stamps = self.context.queues().stamps();
            self.context.keep_pending(stamps, 0, CloseLater(self.state.clone()));
        } else {
            self.context.keep_pending(self.state.stamps(), 0, CloseLater(self.state.clone()));
        }
    }
}
