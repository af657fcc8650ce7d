//! Contexts: the root that memory, queues and programs keep alive.

use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::{Arc, OnceLock, Weak};

use opencl_sys as cl;

use crate::any_cache::AnyCache;
use crate::blocking::block;
use crate::census::{Kind, Ledger, PoolStats, Token};
use crate::deferred::{DeferredWork, Due};
use crate::device::{Device, Driver, Feature, SVMCapabilities};
use crate::driver::{Borrowed, Owned, RawHandle, create, info, kind};
use crate::error::{Error, Result};
use crate::handle::{Registry, handle, importable, queryable};
use crate::lifetime::{Gates, QueueList, Stamps, Throttle, pending};
use crate::quirks::{ContextQuirks, SubDeviceHold};
use crate::sync::Mutex;

/// A pool, as its context sees it.
pub(crate) trait AnyPool: Send + Sync {
    fn id(&self) -> u64;
    fn stats(&self) -> PoolStats;
}

/// A set of devices that share memory, programs and events.
///
/// A context owns nothing that owns it, so it goes, cached kernels and all, with its last user.
///
/// ```
/// use clkeep::{Context, Device, Queue};
///
/// let context = Context::new(&[Device::preferred()?])?;
/// assert_eq!(Queue::new(&context)?.context(), &context);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    // Fields drop in this order, which puts the context's own objects before the context.
    kernels: AnyCache,
    tables: AnyCache,
    probes: AnyCache,
    inbox: AnyCache,
    deferred: OnceLock<Box<dyn DeferredWork>>,
    /// The pinned buffer of the last staged transfer, for the next.
    staging: Mutex<Option<Owned<kind::Memory>>>,
    gates: Arc<Gates>,
    queues: Arc<QueueList>,
    quirks: Arc<ContextQuirks>,
    pools: Mutex<Vec<Weak<dyn AnyPool>>>,
    ledger: Ledger,
    throttle: Throttle,
    handle: Owned<kind::Context>,
    _sub_devices: Option<SubDeviceHold>,
    devices: Vec<Device>,
    max_alloc_size: usize,
    least_memory: usize,
    svm: SVMCapabilities,
    token: Token,
}

static REGISTRY: Registry<Inner> = Registry::new();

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
        Ok(Self(REGISTRY.insert(handle.raw(), &Inner::new(handle, devices.to_vec())?)))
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
        REGISTRY.find_or(raw, make).map(Self)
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

    /// The bytes of memory of the device that has fewest.
    pub(crate) fn least_memory(&self) -> usize {
        self.0.least_memory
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
        !crate::driver::is_forked() && self.0.gates.may_wait_for_user()
    }

    /// Like [`is_gated`](Self::is_gated), but it counts the user events that clkeep sets itself.
    #[inline]
    pub(crate) fn has_gates(&self) -> bool {
        !crate::driver::is_forked() && self.0.gates.has_unset()
    }

    pub(crate) fn driver(&self) -> Driver {
        self.devices()[0].driver()
    }

    pub(crate) fn all() -> Vec<Self> {
        REGISTRY.all().into_iter().map(Self).collect()
    }

    /// Where the kernels that it has compiled for arrays are kept.
    #[inline]
    pub(crate) fn kernel_cache(&self) -> &AnyCache {
        &self.0.kernels
    }

    /// Where its constant tables are kept.
    pub(crate) fn table_cache(&self) -> &AnyCache {
        &self.0.tables
    }

    /// Where the queues are kept on which the checks look at memory.
    pub(crate) fn probe_cache(&self) -> &AnyCache {
        &self.0.probes
    }

    /// Where the pinned memory for short reads is kept.
    pub(crate) fn inbox_cache(&self) -> &AnyCache {
        &self.0.inbox
    }

    /// Exchanges the spare staging buffer, which no command uses.
    pub(crate) fn swap_staging(
        &self,
        buffer: Option<Owned<kind::Memory>>,
    ) -> Option<Owned<kind::Memory>> {
        std::mem::replace(&mut self.0.staging.lock(), buffer)
    }

    #[inline]
    pub(crate) fn gates(&self) -> &Arc<Gates> {
        &self.0.gates
    }

    /// Where the array engine keeps its list of the work that it has put off.
    #[inline]
    pub(crate) fn deferred_work(&self) -> &OnceLock<Box<dyn DeferredWork>> {
        &self.0.deferred
    }

    /// Enqueues the deferred work that is due. The caller holds no lock.
    #[inline]
    pub(crate) fn start_deferred(&self, due: Due) -> Result<()> {
        self.0.deferred.get().map_or(Ok(()), |work| work.start(due))
    }

    pub(crate) fn queues(&self) -> &QueueList {
        &self.0.queues
    }

    #[inline]
    pub(crate) fn quirks(&self) -> &Arc<ContextQuirks> {
        &self.0.quirks
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }

    /// Waits while too much of the memory that was dropped is still in use. The caller holds no
    /// lock.
    #[inline]
    pub(crate) fn wait_for_room(&self) -> Result<()> {
        crate::driver::refuse_if_forked()?;
        self.0.throttle.wait_for_room()
    }

    #[inline]
    pub(crate) fn throttle(&self) -> &Throttle {
        &self.0.throttle
    }

    pub(crate) fn pools(&self) -> Vec<Arc<dyn AnyPool>> {
        self.0.pools.lock().iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn add_pool(&self, pool: Weak<dyn AnyPool>) {
        let mut pools = self.0.pools.lock();
        pools.retain(|pool| pool.strong_count() > 0);
        pools.push(pool);
    }

    /// Keeps `object`, and this context with it, until `stamps` have ended. The audit lists it.
    pub(crate) fn keep_pending(&self, stamps: Stamps, bytes: usize, object: impl Send + 'static) {
        let token = Token::new(Kind::PendingCommand, bytes, &[self.id()]);
        pending::keep(stamps, (object, self.clone(), token));
    }

    /// Refuses an object of another context, which drivers answer with anything up to a crash.
    #[inline]
    pub(crate) fn check_owns(&self, call: &'static str, what: &str, other: &Self) -> Result<()> {
        if self == other { Ok(()) } else { Err(self.wrong_context(call, what, other)) }
    }

    #[cold]
    fn wrong_context(&self, call: &'static str, what: &str, other: &Self) -> Error {
        let cause = format!("{what} belongs to {other:?}, not to {self:?}");
        Error::refused(call, cl::CL_INVALID_CONTEXT, cause)
    }

    /// Fails unless one of the devices has the feature, which is what OpenCL asks for new objects.
    pub(crate) fn require(&self, call: &'static str, feature: Feature) -> Result<()> {
        let (first, others) = (&self.devices()[0], &self.devices()[1..]);
        first.require(call, feature).or_else(|error| {
            let found = others.iter().any(|device| device.require(call, feature).is_ok());
            found.then_some(()).ok_or(error)
        })
    }

    pub(crate) fn require_version(
        &self,
        call: &'static str,
        purpose: &str,
        needed: (u32, u32),
    ) -> Result<()> {
        self.devices().iter().try_for_each(|device| device.require_version(call, purpose, needed))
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
        let sub_devices =
            devices.iter().filter(|it| it.parent().is_some() && it.limits().version >= (3, 0));
        let (gates, queues) = Default::default();
        let (driver, raw) = (devices[0].driver(), Borrowed(handle.raw()));
        let least_memory = limits().map(|limits| limits.global_mem_size).min().unwrap_or(0);
        Ok(Arc::new(Self {
            // SAFETY: they are alive, and have OpenCL 3.0.
            _sub_devices: unsafe { SubDeviceHold::new(&handle, sub_devices.map(Device::raw)) }?,
            kernels: AnyCache::default(),
            tables: AnyCache::default(),
            probes: AnyCache::default(),
            inbox: AnyCache::default(),
            deferred: OnceLock::new(),
            staging: Mutex::default(),
            quirks: ContextQuirks::new(driver, raw, devices.len(), &gates, &queues),
            gates,
            queues,
            pools: Mutex::default(),
            ledger: Ledger::default(),
            throttle: Throttle::new(least_memory),
            least_memory,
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
        REGISTRY.remove(self.handle.raw());
    }
}
