//! Contexts: the root that memory, queues and programs keep alive.

use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::{Arc, Weak};

use opencl_sys as cl;
use parking_lot::Mutex;

use crate::blocking::block;
use crate::census::{Kind, Ledger, PoolStats, Token};
use crate::device::{Device, Driver, SVMCapabilities, SubDeviceHold};
use crate::driver::{Owned, RawHandle, create, info, kind};
use crate::error::{Error, Result};
use crate::handle::{Known, handle, importable, queryable};
use crate::kernel_cache::KernelCache;
use crate::lifetime::{Arrears, Stamps, Traffic, pending};

/// Something that holds memory which it can give back on demand.
pub(crate) trait Trim: Send + Sync {
    fn trim(&self);
    fn id(&self) -> u64;
    fn stats(&self) -> PoolStats;
}

/// A set of devices that share memory, programs and events.
///
/// A context owns nothing that owns it, so it goes, cached kernels and all, with its last user.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    // Fields drop in this order, which puts the context's own objects before the context.
    kernels: KernelCache,
    /// The pinned buffer of the last staged transfer, for the next.
    staging: Mutex<Option<Owned<kind::Memory>>>,
    traffic: Arc<Traffic>,
    pools: Mutex<Vec<Weak<dyn Trim>>>,
    ledger: Ledger,
    arrears: Arrears,
    handle: Owned<kind::Context>,
    _sub_devices: Option<SubDeviceHold>,
    devices: Vec<Device>,
    max_alloc_size: usize,
    svm: SVMCapabilities,
    token: Token,
}

static KNOWN: Known<Inner> = Known::new();

handle!(Context);
importable!(Context);
queryable!(Context, clGetContextInfo);

impl Context {
    /// A context on one or more devices of one platform.
    #[track_caller]
    pub fn new(devices: &[Device]) -> Result<Self> {
        // SAFETY: there are no properties.
        unsafe { Self::with_property_list(devices, &[]) }
    }

    /// Like [`new`](Self::new), with keys such as `sys::CL_CONTEXT_INTEROP_USER_SYNC` and their
    /// values. The platform is added.
    ///
    /// # Safety
    /// A value that the driver takes for a pointer or a handle is a valid one.
    #[track_caller]
    pub unsafe fn with_property_list(
        devices: &[Device],
        properties: &[(isize, isize)],
    ) -> Result<Self> {
        let refuse = |status, cause| Err(Error::refused("clCreateContext", status, cause));
        let Some(platform) = devices.first().map(Device::platform) else {
            return refuse(cl::CL_INVALID_VALUE, "a context needs at least one device");
        };
        if devices.iter().any(|device| device.platform() != platform) {
            return refuse(cl::CL_INVALID_DEVICE, "the devices belong to different platforms");
        }
        devices.iter().try_for_each(|device| device.check_supported("clCreateContext"))?;
        pending::sweep();
        let own = (cl::CL_CONTEXT_PLATFORM, platform.raw().expose_provenance() as isize);
        let others = properties.iter().copied().filter(|&property| property != own);
        let properties: Vec<_> = [own].into_iter().chain(others).collect();
        if properties[1..].iter().any(|(key, _)| *key == own.0) {
            return refuse(cl::CL_INVALID_PLATFORM, "the devices are not of the given platform");
        }
        let properties = crate::driver::property_list(&properties);
        let handles: Vec<_> = devices.iter().map(Device::raw).collect();
        let count = handles.len() as u32;
        // SAFETY: the properties end in zero, the devices are alive, and the new context is ours.
        let handle = block(|| unsafe {
            let (properties, devices) = (properties.as_ptr(), handles.as_ptr());
            Owned::adopt(create!(clCreateContext(properties, count, devices, None, null_mut()))?)
        })?;
        Ok(Self(KNOWN.insert(handle.raw(), &Inner::new(handle, devices.to_vec())?)))
    }

    /// A context on [`Device::preferred`].
    #[track_caller]
    pub fn preferred() -> Result<Self> {
        Self::new(&[Device::preferred()?])
    }

    fn import(handle: Owned<kind::Context>) -> Result<Self> {
        let raw = handle.raw();
        // SAFETY: the context is alive, and it keeps the devices that it lists alive.
        let make = || unsafe {
            let listed: Vec<usize> = info!(clGetContextInfo(raw, cl::CL_CONTEXT_DEVICES))?;
            let devices =
                listed.into_iter().map(|d| Device::retain_raw(with_exposed_provenance_mut(d)));
            Inner::new(handle, devices.collect::<Result<_>>()?)
        };
        KNOWN.find_or(raw, make).map(Self)
    }

    /// The driver's `cl_context`, borrowed from this handle.
    pub fn as_raw(&self) -> RawHandle {
        self.raw()
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.0.handle.raw()
    }

    /// The context's devices. There is at least one.
    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    /// The largest single allocation that all of its devices allow, in bytes.
    pub fn max_alloc_size(&self) -> usize {
        self.0.max_alloc_size
    }

    /// The kinds of shared virtual memory that all of its devices have.
    pub fn svm_capabilities(&self) -> SVMCapabilities {
        self.0.svm
    }

    /// Whether all of its devices have shared virtual memory.
    pub fn has_svm(&self) -> bool {
        !self.0.svm.is_empty()
    }

    /// Whether a user event, or an event of other code, is still unset. While one is, a command
    /// may be waiting for this very thread, so a wait that the user did not ask for could hang.
    pub fn is_gated(&self) -> bool {
        !crate::driver::is_forked() && self.0.traffic.is_gated()
    }

    /// Like [`is_gated`](Self::is_gated), but it counts the user events that clkeep sets itself.
    #[inline]
    pub(crate) fn has_gates(&self) -> bool {
        !crate::driver::is_forked() && self.0.traffic.has_gates()
    }

    pub(crate) fn driver(&self) -> Driver {
        self.devices()[0].driver()
    }

    /// Gives back all the memory that can be given back: the held blocks of its device's pools, and
    /// whatever was dropped while in use. It waits for running commands, unless the context [is gated].
    ///
    /// [is gated]: Self::is_gated
    pub fn reclaim_memory(&self) -> Result<()> {
        crate::driver::refuse_if_forked()?;
        if !self.is_gated() {
            self.0.traffic.stamps().iter().try_for_each(|stamp| stamp.wait().map(drop))?;
        }
        pending::sweep();
        crate::memory::trim_device_of(self);
        drop(self.swap_staging(None));
        Ok(())
    }

    pub(crate) fn all() -> Vec<Self> {
        KNOWN.all().into_iter().map(Self).collect()
    }

    pub(crate) fn kernels(&self) -> &KernelCache {
        &self.0.kernels
    }

    /// Exchanges the spare staging buffer, which no command uses.
    pub(crate) fn swap_staging(
        &self,
        buffer: Option<Owned<kind::Memory>>,
    ) -> Option<Owned<kind::Memory>> {
        std::mem::replace(&mut self.0.staging.lock(), buffer)
    }

    #[inline]
    pub(crate) fn traffic(&self) -> &Arc<Traffic> {
        &self.0.traffic
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }

    /// Waits while too much of the memory that was dropped is still in use. The caller holds no lock.
    #[inline]
    pub(crate) fn hold_back(&self) -> Result<()> {
        crate::driver::refuse_if_forked()?;
        self.0.arrears.hold_back()
    }

    #[inline]
    pub(crate) fn arrears(&self) -> &Arrears {
        &self.0.arrears
    }

    pub(crate) fn pools(&self) -> Vec<Arc<dyn Trim>> {
        self.0.pools.lock().iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn add_pool(&self, pool: Weak<dyn Trim>) {
        let mut pools = self.0.pools.lock();
        pools.retain(|pool| pool.strong_count() > 0);
        pools.push(pool);
    }

    /// Keeps `object`, and this context with it, until `stamps` have ended. The audit lists it.
    pub(crate) fn keep_pending(&self, stamps: Stamps, bytes: usize, object: impl Send + 'static) {
        let token = Token::new(Kind::PendingCommand, bytes, &[self.id()]);
        pending::keep(stamps, (object, self.clone(), token));
    }

    /// Whether a call may give `status` only because a command was abandoned behind a failed gate.
    pub(crate) fn stands_for_failed_gate(&self, status: i32) -> bool {
        status == cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            || (self.driver() == Driver::Nvidia && self.traffic().has_failed_a_gate_with(status))
    }

    /// Refuses an object of another context, which drivers answer with anything up to a crash.
    #[inline]
    pub(crate) fn check_owns(&self, call: &'static str, what: &str, other: &Self) -> Result<()> {
        if self == other { Ok(()) } else { Err(self.disown(call, what, other)) }
    }

    #[cold]
    fn disown(&self, call: &'static str, what: &str, other: &Self) -> Error {
        let cause = format!("{what} belongs to {other:?}, not to {self:?}");
        Error::refused(call, cl::CL_INVALID_CONTEXT, cause)
    }

    /// Refuses a device that is not one of this context's.
    pub(crate) fn check_has(&self, call: &'static str, device: &Device) -> Result<()> {
        if self.devices().contains(device) {
            return Ok(());
        }
        let cause = format!("the device {} is not part of {self:?}", device.name());
        Err(Error::refused(call, cl::CL_INVALID_DEVICE, cause))
    }
}

impl Inner {
    #[track_caller]
    fn new(handle: Owned<kind::Context>, devices: Vec<Device>) -> Result<Arc<Self>> {
        devices.iter().try_for_each(|device| device.check_supported("importing a context"))?;
        let limits = || devices.iter().map(Device::limits);
        let ids: Vec<_> = devices.iter().map(Device::id).collect();
        Ok(Arc::new(Self {
            _sub_devices: SubDeviceHold::new(&handle, &devices)?,
            kernels: KernelCache::default(),
            staging: Mutex::default(),
            traffic: Traffic::new(devices[0].driver()).into(),
            pools: Mutex::default(),
            ledger: Ledger::default(),
            arrears: Arrears::new(limits().map(|limits| limits.global_mem_size).min().unwrap_or(0)),
            handle,
            max_alloc_size: limits().map(|limits| limits.max_alloc_size).min().unwrap_or(0),
            svm: limits().fold(SVMCapabilities::all(), |shared, limits| shared & limits.svm),
            token: Token::new(Kind::Context, 0, &ids),
            devices,
        }))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        KNOWN.remove(self.handle.raw());
    }
}
