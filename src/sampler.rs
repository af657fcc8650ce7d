//! Samplers: how a kernel reads an image.

use std::sync::{Arc, Weak};

use opencl_sys as cl;

use crate::census::{Kind, Token};
use crate::context::Context;
use crate::device::Feature;
use crate::driver::{Owned, RawHandle, create, info, is_forked, kind, property_list};
use crate::error::Result;
use crate::handle::{Registry, handle, importable, queryable};

/// The rules by which a kernel turns coordinates into pixels. It may be dropped while in use.
///
/// ```
/// use clkeep::{Context, Sampler, sys};
///
/// let smooth = Sampler::new(&Context::preferred()?, false, sys::CL_ADDRESS_CLAMP, sys::CL_FILTER_LINEAR)?;
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone)]
pub struct Sampler(Arc<Inner>);

struct Inner {
    /// `None` only while being dropped.
    handle: Option<Owned<kind::Sampler>>,
    context: Context,
    token: Token,
}

static REGISTRY: Registry<Inner> = Registry::new();

handle!(Sampler);
importable!(Sampler);
queryable!(Sampler, clGetSamplerInfo);

impl Sampler {
    /// A sampler whose coordinates run from 0 to 1 if `normalized`, and else count pixels. The
    /// modes are such as `sys::CL_ADDRESS_CLAMP_TO_EDGE` and `sys::CL_FILTER_LINEAR`.
    #[track_caller]
    pub fn new(context: &Context, normalized: bool, addressing: u32, filter: u32) -> Result<Self> {
        context.require("clCreateSampler", Feature::Images)?;
        // SAFETY: the context is alive, and the new sampler is ours.
        unsafe {
            let normalized = normalized.into();
            Self::adopt_raw(create!(clCreateSampler(
                context.raw(),
                normalized,
                addressing,
                filter
            ))?)
        }
    }

    /// A sampler from keys, such as `sys::CL_SAMPLER_FILTER_MODE`, and values. It needs OpenCL 2.0.
    #[track_caller]
    pub fn with_property_list(context: &Context, properties: &[(u64, u64)]) -> Result<Self> {
        const CALL: &str = "clCreateSamplerWithProperties";
        context.require(CALL, Feature::Images)?;
        context.require_version(CALL, "a sampler's property list", (2, 0))?;
        let list = property_list(properties);
        // SAFETY: the context is alive, the list ends in zero, and the new sampler is ours.
        unsafe {
            Self::adopt_raw(create!(clCreateSamplerWithProperties(context.raw(), list.as_ptr()))?)
        }
    }

    fn import(handle: Owned<kind::Sampler>) -> Result<Self> {
        let raw = handle.raw();
        let make = || {
            // SAFETY: the sampler is alive, and keeps its context alive.
            let context = unsafe {
                Context::retain_raw(info!(clGetSamplerInfo(raw, cl::CL_SAMPLER_CONTEXT))?)
            }?;
            let token = Token::new(Kind::Sampler, 0, &[context.id()]);
            Ok(Arc::new(Inner { handle: Some(handle), context, token }))
        };
        REGISTRY.find_or(raw, make).map(Self)
    }

    /// The driver's `cl_sampler`, borrowed from this handle.
    pub fn as_raw(&self) -> RawHandle {
        self.raw()
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.0.handle.as_ref().map_or(std::ptr::null_mut(), Owned::raw)
    }

    /// The sampler's context.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    pub(crate) fn downgrade(&self) -> Weak<dyn Send + Sync> {
        Arc::<Inner>::downgrade(&self.0)
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Some(handle) = self.handle.take().filter(|_| !is_forked()) {
            REGISTRY.remove(handle.raw());
            // A driver may read a sampler when the kernel starts, without having retained it.
            self.context.keep_pending(self.context.queues().stamps(), 0, handle);
        }
    }
}
