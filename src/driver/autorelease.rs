//! The autorelease scope around each driver call.
//!
//! Apple's OpenCL sits on Metal, whose temporary objects pile up on a thread that has no scope.

/// Opens scopes for the calls into one library.
#[cfg(target_os = "macos")]
pub(super) struct Autorelease;

#[cfg(target_os = "macos")]
impl Autorelease {
    /// # Safety
    /// `_library` is from `dlopen`, and is never unloaded.
    pub(super) unsafe fn of(_library: super::RawHandle) -> Self {
        Self
    }

    #[inline]
    pub(super) fn scope<T>(&self, call: impl FnOnce() -> T) -> T {
        objc2::rc::autoreleasepool(|_| call())
    }
}

/// Opens scopes for the calls into one library, if it has Objective-C's two functions for that.
/// The test driver has them when it poses as Apple's, and counts the calls made outside a scope.
#[cfg(not(target_os = "macos"))]
pub(super) struct Autorelease(Option<(extern "C" fn() -> usize, extern "C" fn(usize))>);

#[cfg(not(target_os = "macos"))]
impl Autorelease {
    /// # Safety
    /// `library` is from `dlopen`, and is never unloaded.
    pub(super) unsafe fn of(library: super::RawHandle) -> Self {
        // SAFETY: these are the functions' signatures, and a missing one is null, which is `None`.
        unsafe {
            let find = |name: &std::ffi::CStr| libc::dlsym(library, name.as_ptr());
            let push: Option<extern "C" fn() -> usize> =
                std::mem::transmute(find(c"objc_autoreleasePoolPush"));
            let pop: Option<extern "C" fn(usize)> =
                std::mem::transmute(find(c"objc_autoreleasePoolPop"));
            Self(push.zip(pop))
        }
    }

    #[inline]
    pub(super) fn scope<T>(&self, call: impl FnOnce() -> T) -> T {
        let opened = self.0.map(|(push, pop)| (push(), pop));
        let result = call();
        if let Some((scope, pop)) = opened {
            pop(scope);
        }
        result
    }
}
