//! The audit's switches, and the environment variables that set them at first.

use std::io::Write;
use std::sync::Once;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::journal;
use crate::driver::is_forked;
use crate::error::{Error, Result};
use crate::sync::GlobalMutex;

/// What happens when objects are still alive at the end of the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Nothing.
    Off,
    /// They are listed on standard error.
    #[default]
    Warn,
    /// They are listed, and a program that would have succeeded exits with status 1.
    Fail,
}

impl Mode {
    /// The name that `CLKEEP_AUDIT` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Warn => "warn",
            Self::Fail => "fail",
        }
    }
}

const UNREAD: u8 = 1;
const TRACING: u8 = 2;
const RECORDING: u8 = 4;
const CHECKING: u8 = 128;
const PROFILING: u8 = 64;

/// One word, so that making an object takes one load to learn that there is nothing more to do.
static SWITCHES: AtomicU8 = AtomicU8::new(UNREAD);
static MODE: GlobalMutex<Mode> = GlobalMutex::new(Mode::Warn);

#[inline]
pub(super) fn is_quiet() -> bool {
    SWITCHES.load(Relaxed) == 0
}

#[inline]
pub(super) fn is_recording() -> bool {
    SWITCHES.load(Relaxed) & RECORDING != 0 && !is_forked()
}

/// Whether new objects get a site, which a recording and a profile need too.
#[inline]
pub(crate) fn wants_sites() -> bool {
    read_environment();
    SWITCHES.load(Relaxed) & (TRACING | RECORDING | CHECKING | PROFILING) != 0 && !is_forked()
}

/// Whether the [checks](crate::check) are on. Making any object has read the environment.
#[inline(always)]
pub(crate) fn is_checking() -> bool {
    SWITCHES.load(Relaxed) & CHECKING != 0
}

pub(crate) fn start_checking() {
    switch(CHECKING, true);
}

pub(super) fn set_recording(on: bool) {
    switch(RECORDING, on);
}

pub(crate) fn set_profiling(on: bool) {
    switch(PROFILING, on);
}

fn switch(which: u8, on: bool) {
    match on {
        true => SWITCHES.fetch_or(which, Relaxed),
        false => SWITCHES.fetch_and(!which, Relaxed),
    };
}

/// Runs before anything reads or sets a switch, so that code overrides the environment.
#[inline]
pub(crate) fn read_environment() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        if let Some(Err(error)) =
            variable("CLKEEP_AUDIT").map(|words| apply(&words.to_string_lossy()))
        {
            print(format_args!("clkeep: ignoring CLKEEP_AUDIT: {error}"));
        }
        if let Some(path) = variable("CLKEEP_AUDIT_RECORD") {
            let path = path.to_string_lossy().replace("%p", &std::process::id().to_string());
            journal::start(journal::DEFAULT_LIMIT, std::path::absolute(path).ok());
        }
        if variable("CLKEEP_CHECK").is_some_and(|value| value != "0" && value != "off") {
            start_checking();
        }
        switch(UNREAD, false);
    });
}

fn apply(words: &str) -> Result<()> {
    let (mut mode, mut tracing) = (None, false);
    for word in words.split(',').map(|word| word.trim().to_ascii_lowercase()) {
        match [Mode::Off, Mode::Warn, Mode::Fail].into_iter().find(|mode| mode.name() == word) {
            Some(named) if mode.is_none() => mode = Some(named),
            None if word == "trace" => tracing = true,
            _ => {
                let cause = format!(
                    "{words:?} is none of off, warn, fail and trace, nor trace with one of the \
                     others, as in \"trace,fail\""
                );
                return Err(Error::refused("the audit mode", opencl_sys::CL_INVALID_VALUE, cause));
            }
        }
    }
    *MODE.lock() = mode.unwrap_or_default();
    switch(TRACING, tracing);
    Ok(())
}

/// Sets the mode and tracing from what `CLKEEP_AUDIT` could hold, such as `"trace,fail"`.
pub fn configure(words: &str) -> Result<()> {
    read_environment();
    apply(words)
}

/// The mode from [`set_mode`], or else from `CLKEEP_AUDIT`. A value there that makes no sense is
/// reported once, and counts as [`Mode::Warn`].
pub fn mode() -> Mode {
    read_environment();
    *MODE.lock()
}

/// Sets the mode, overriding `CLKEEP_AUDIT`.
pub fn set_mode(mode: Mode) {
    read_environment();
    *MODE.lock() = mode;
}

/// Whether new objects note the line that made them.
pub fn is_tracing() -> bool {
    read_environment();
    SWITCHES.load(Relaxed) & TRACING != 0
}

/// Makes new objects note the line that made them, as `CLKEEP_AUDIT=trace` does, or stops that.
pub fn set_tracing(on: bool) {
    read_environment();
    switch(TRACING, on);
}

/// Unlike `eprintln!`, this does not panic when standard error is closed.
pub(crate) fn print(text: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr(), "{text}");
}
