//! Tools that stand between a program and OpenCL by being preloaded, such as Oclgrind and tracers.
//!
//! They rely on the program being linked to OpenCL, and clkeep is not. So with such a tool it looks
//! up each entry point as the dynamic linker would have.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The variable that lists the preloaded libraries, and the bytes that separate them.
const LIST: (&str, &[u8]) =
    if cfg!(target_os = "macos") { ("DYLD_INSERT_LIBRARIES", b":") } else { ("LD_PRELOAD", b": ") };

/// The first preloaded library that has one of `entry_points`, whose names end in NUL.
pub(super) fn find_tool(entry_points: &[&str]) -> Option<PathBuf> {
    let list = std::env::var_os(LIST.0)?;
    let names = list.as_bytes().split(|byte| LIST.1.contains(byte)).filter(|it| !it.is_empty());
    let is_tool = |name: &CString| {
        // SAFETY: the names end in NUL, and this loads nothing: it finds a library that stays.
        unsafe {
            let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let has = |entry: &&str| !libc::dlsym(library, entry.as_ptr().cast()).is_null();
            !library.is_null() && entry_points.iter().any(has)
        }
    };
    let tool = names.filter_map(|name| CString::new(name).ok()).find(is_tool)?;
    Some(OsStr::from_bytes(tool.to_bytes()).into())
}

/// Puts `library` behind the preloaded ones, for the entry points that they lack or pass on. A tool
/// that is a whole driver does without it.
pub(super) fn link_behind(library: &str) {
    let Ok(library) = CString::new(library) else { return };
    // SAFETY: the name ends in NUL, and is that of the system's OpenCL library.
    unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) };
}
