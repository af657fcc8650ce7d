//! Installed OpenCL drivers.

use std::sync::Arc;

use opencl_sys as cl;

use crate::blocking::block;
use crate::census::{Kind, PinnedCaller, Token};
use crate::driver::{Borrowed, RawHandle, checked, query_installed};
use crate::error::{Error, Result};
use crate::handle::{Registry, handle, queryable};

/// One OpenCL driver.
///
/// ```
/// for platform in clkeep::Platform::all()? {
///     println!("{}", platform.info::<String>(clkeep::sys::CL_PLATFORM_NAME)?);
/// }
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone)]
pub struct Platform(Arc<Inner>);

struct Inner {
    handle: Borrowed,
    token: Token,
}

static REGISTRY: Registry<Inner> = Registry::new();

handle!(Platform);
queryable!(Platform, clGetPlatformInfo);

impl Platform {
    /// The installed drivers. If there is none, the error says what to install.
    #[track_caller]
    pub fn all() -> Result<Vec<Self>> {
        let _caller = PinnedCaller::new();
        // SAFETY: `query_installed` passes room for as many handles as it asks for.
        let listed = block(|| unsafe {
            query_installed(|count, handles, total| {
                checked!(clGetPlatformIDs(count, handles, total))
            })
        });
        match listed {
            Ok(handles) if handles.is_empty() => Err(Error::NoDriver),
            Err(Error::Driver { status: cl::CL_PLATFORM_NOT_FOUND_KHR, .. }) => {
                Err(Error::NoDriver)
            }
            // SAFETY: the driver listed these handles.
            listed => listed?.into_iter().map(|raw| unsafe { Self::from_raw(raw) }).collect(),
        }
    }

    /// Wraps a driver handle. Platforms have no driver reference to adopt or retain.
    ///
    /// # Safety
    /// `raw` is a `cl_platform_id`.
    pub unsafe fn from_raw(raw: RawHandle) -> Result<Self> {
        let make = || Inner { handle: Borrowed(raw), token: Token::new(Kind::Platform, 0, &[]) };
        REGISTRY.find_or(raw, || Ok(Arc::new(make()))).map(Self)
    }

    /// The driver's `cl_platform_id`.
    pub fn as_raw(&self) -> RawHandle {
        self.raw()
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.0.handle.0
    }

    /// The driver's name.
    pub fn name(&self) -> Result<String> {
        self.info(cl::CL_PLATFORM_NAME)
    }

    /// The OpenCL version that the driver implements, as major and minor.
    pub fn version(&self) -> Result<(u32, u32)> {
        self.info::<String>(cl::CL_PLATFORM_VERSION).map(|text| parse_version(&text))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        REGISTRY.remove(self.handle.0);
    }
}

/// Reads "OpenCL major.minor anything". Any other text counts as 1.2, the oldest that is supported.
pub(crate) fn parse_version(text: &str) -> (u32, u32) {
    let numbers = text.split_whitespace().nth(1).and_then(|number| number.split_once('.'));
    numbers.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok())).unwrap_or((1, 2))
}
