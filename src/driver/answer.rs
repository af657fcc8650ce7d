//! Reads the answers to `clGet*Info` and `clGet*IDs` queries.

use std::ffi::c_void;
use std::ptr::null_mut;

use bytemuck::Pod;

use super::RawHandle;
use crate::error::{Error, Result};
use crate::sync::StartUpMutex;

/// A type in which an info query can answer: an integer, a list of them, or text.
/// `Vec<u8>` gives any answer as it came.
pub trait Info: Sized {
    /// Reads the driver's answer, or gives `None` if it has the wrong length for this type.
    fn decode(bytes: &[u8]) -> Option<Self>;
}

macro_rules! integer_info {
    ($($type:ty),*) => {$(
        impl Info for $type {
            fn decode(bytes: &[u8]) -> Option<Self> {
                bytemuck::try_pod_read_unaligned(bytes).ok()
            }
        }
    )*};
}
integer_info!(i32, u32, u64, isize, usize);

impl Info for RawHandle {
    fn decode(bytes: &[u8]) -> Option<Self> {
        usize::decode(bytes).map(std::ptr::with_exposed_provenance_mut)
    }
}

impl Info for String {
    fn decode(bytes: &[u8]) -> Option<Self> {
        Some(String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned())
    }
}

impl<T: Pod> Info for Vec<T> {
    fn decode(bytes: &[u8]) -> Option<Self> {
        let fits = bytes.len().checked_rem(size_of::<T>()) == Some(0);
        fits.then(|| bytemuck::pod_collect_to_vec(bytes))
    }
}

/// The bytes of an answer, to be decoded once no lock is held: a user's [`Info`] may do anything.
pub(crate) struct Answer(Vec<u8>);

impl Info for Answer {
    fn decode(bytes: &[u8]) -> Option<Self> {
        Some(Self(bytes.into()))
    }
}

impl Answer {
    pub(crate) fn empty_text() -> Self {
        Self(vec![0])
    }

    pub(crate) fn read<T: Info>(&self) -> Result<T> {
        T::decode(&self.0).ok_or_else(|| Self::misfit::<T>(self.0.len()))
    }

    /// The error for an answer of `size` bytes that is no `T`.
    fn misfit<T>(size: usize) -> Error {
        let cause = format!("the answer has {size} bytes and is no {}", std::any::type_name::<T>());
        Error::refused("info query", opencl_sys::CL_INVALID_VALUE, cause)
    }
}

/// Asks for the answer's size, then for the answer.
pub(crate) fn query<T: Info>(
    ask: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>,
) -> Result<T> {
    let mut size = 0;
    ask(0, null_mut(), &mut size)?;
    let mut words = vec![0u64; size.div_ceil(8)];
    if size > 0 {
        ask(size, words.as_mut_ptr().cast(), null_mut())?;
    }
    T::decode(&bytemuck::cast_slice(&words)[..size]).ok_or_else(|| Answer::misfit::<T>(size))
}

/// Like [`query_list`], for the installed platforms or their devices. This may block for long.
pub(crate) fn query_installed(
    ask: impl Fn(u32, *mut RawHandle, *mut u32) -> Result<()>,
) -> Result<Vec<RawHandle>> {
    /// Drivers start up in these calls, and PoCL tells a second thread that it has no device.
    static ONE_AT_A_TIME: StartUpMutex = StartUpMutex::new();
    super::refuse_if_forked()?;
    let _alone = ONE_AT_A_TIME.lock();
    query_list(ask)
}

/// Asks for the number of some handles, then for the handles.
pub(crate) fn query_list(
    ask: impl Fn(u32, *mut RawHandle, *mut u32) -> Result<()>,
) -> Result<Vec<RawHandle>> {
    let mut count = 0;
    ask(0, null_mut(), &mut count)?;
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        ask(count, handles.as_mut_ptr(), null_mut())?;
    }
    Ok(handles)
}
