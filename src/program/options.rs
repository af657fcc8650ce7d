//! Compiler options as one driver must be given them.

use std::ffi::{CString, c_char};
use std::fs::File;

use opencl_sys as cl;

use crate::device::{Device, Driver};
use crate::driver::c_string;
use crate::error::{Error, Result};

/// Options, and the folders that must stay open while a build uses them.
pub(super) struct Options {
    text: CString,
    _folders: Vec<File>,
}

impl Options {
    pub(super) fn new(call: &'static str, devices: &[Device], options: &str) -> Result<Self> {
        let refuse = |cause| Error::refused(call, cl::CL_INVALID_BUILD_OPTIONS, cause);
        let words = words_of(options).map_err(refuse)?;
        let driver = devices.first().map_or(Driver::Other, Device::driver);
        let (text, _folders) = driver.build_options(options, &words).map_err(refuse)?;
        Ok(Self { text: c_string(call, "the options", &text)?, _folders })
    }

    pub(super) fn as_ptr(&self) -> *const c_char {
        self.text.as_ptr()
    }
}

/// The words, with their quotes. It refuses options that end too early, which drivers read past the
/// end of, and words that are no option, which they take for a file to compile.
fn words_of(options: &str) -> Result<Vec<&str>, String> {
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
        _ => Ok(words),
    }
}
