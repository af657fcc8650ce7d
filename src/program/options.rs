//! Compiler options as one driver must be given them.

use std::ffi::{CString, c_char};
use std::fs::File;
use std::os::fd::AsRawFd;

use crate::device::Device;
use crate::driver::c_string;
use crate::error::Result;

/// Options for the length of one build.
///
/// PoCL finds nothing in an include folder whose path has a space, however that is quoted. So for
/// it such a folder is held open, and named by its descriptor.
pub(super) struct Options {
    text: CString,
    _folders: Vec<File>,
}

impl Options {
    pub(super) fn new(call: &'static str, devices: &[Device], options: &str) -> Result<Self> {
        let is_pocl = |device: &Device| {
            device.platform().name().is_ok_and(|name| name == "Portable Computing Language")
        };
        let renames =
            cfg!(target_os = "linux") && options.contains('"') && devices.iter().any(is_pocl);
        let (mut text, mut folders) = (String::new(), Vec::new());
        let mut rest = options;
        while renames && let [before, quoted, after] = rest.splitn(3, '"').collect::<Vec<_>>()[..] {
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
        Ok(Self { text: c_string(call, "the options", &(text + rest))?, _folders: folders })
    }

    pub(super) fn as_ptr(&self) -> *const c_char {
        self.text.as_ptr()
    }
}
