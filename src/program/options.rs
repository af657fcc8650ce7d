//! Compiler options as one driver must be given them.

use std::ffi::{CString, c_char};
use std::fs::File;
use std::os::fd::AsRawFd;

use opencl_sys as cl;

use crate::device::Device;
use crate::driver::c_string;
use crate::error::{Error, Result};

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
        check_words(options)
            .map_err(|cause| Error::refused(call, cl::CL_INVALID_BUILD_OPTIONS, cause))?;
        let renames = cfg!(target_os = "linux")
            && options.contains('"')
            && devices.iter().any(Device::is_pocl);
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

/// Finds what drivers read past the end of, or take for a file to compile.
fn check_words(options: &str) -> Result<(), String> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let words = options.split(|character: char| {
        let is_plain = !is_escaped;
        is_escaped = is_plain && character == '\\';
        is_quoted ^= is_plain && character == '"';
        is_plain && character.is_whitespace() && !is_quoted
    });
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let is_flag = |word: &str| word.trim_start_matches('"').starts_with('-');
    let is_stray = |at: &usize| !is_flag(words[*at]) && (*at == 0 || !is_flag(words[at - 1]));
    match (words.last(), (0..words.len()).find(is_stray)) {
        _ if is_quoted => Err(format!("a quotation mark in `{options}` is not closed")),
        (Some(flag @ &("-D" | "-I")), _) => Err(format!("nothing follows `{flag}` in `{options}`")),
        (_, Some(at)) => Err(format!("`{}` in `{options}` is no option", words[at])),
        _ => Ok(()),
    }
}
