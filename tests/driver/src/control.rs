//! The books as a whole, and how a test steers and reads them.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::fmt::Write;
use std::sync::LazyLock;
use std::time::Duration;

use opencl_sys::{CL_COMPLETE, CL_OUT_OF_RESOURCES};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::commands::Commands;
use crate::objects::Objects;
use crate::real::OwnEvent;

/// When new commands may run.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Hold {
    #[default]
    No,
    /// Not until the test says so.
    All,
    /// Only when the host waits for them, or for something that must follow them.
    Lazy,
}

/// Which calls to fail.
pub struct Fault {
    /// How many matching calls still succeed.
    skip: usize,
    times: usize,
    function: Option<String>,
    status: i32,
}

#[derive(Default)]
pub struct Books {
    pub objects: Objects,
    pub commands: Commands,
    pub hold: Hold,
    pub byte_cap: Option<usize>,
    pub platform_name: Option<String>,
    pub nanoseconds_per_tick: Option<f64>,
    /// Whether devices pose as GPUs with memory of their own.
    pub are_discrete: bool,
    /// The device that poses as OpenCL 1.1. Zero stands for the next that is named.
    old_device: Option<u64>,
    /// Status queries since the last command, which tell a wait by polling from a glance.
    pub polls: usize,
    pub tallies: BTreeMap<&'static str, usize>,
    calls: BTreeMap<&'static str, usize>,
    fault: Option<Fault>,
    /// The function whose next call does not return until the test says so.
    stall_next: Option<String>,
    is_stalled: bool,
    /// The function whose calls each take [`SLOW_CALL`].
    slow: Option<String>,
    failed: Vec<&'static str>,
    violations: Vec<String>,
}

static OWNER: LazyLock<u32> = LazyLock::new(std::process::id);

static BOOKS: LazyLock<Mutex<Books>> = LazyLock::new(|| {
    let mut books = Books::default();
    books.apply(&std::env::var("CLKEEP_TEST_SETTINGS").unwrap_or_default());
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(report_at_exit) };
    Mutex::new(books)
});

/// Ends the process, for a mistake that leaves nobody to read a report.
pub fn fatal(message: &str) -> ! {
    eprintln!("test driver: {message}");
    std::process::abort()
}

pub fn books() -> MutexGuard<'static, Books> {
    if *OWNER != std::process::id() {
        fatal("a forked child called its parent's driver");
    }
    BOOKS.lock()
}

static RESUMED: Condvar = Condvar::new();

const SLOW_CALL: Duration = Duration::from_millis(20);

/// Keeps the calling thread here if this call is slow, or is the one to stall.
pub fn stall_if_chosen(function: &str) {
    let mut books = books();
    if books.stall_next.take_if(|chosen| chosen == function).is_some() {
        books.is_stalled = true;
        RESUMED.wait_while(&mut books, |books| books.is_stalled);
    } else if books.slow.as_deref() == Some(function) {
        drop(books);
        std::thread::sleep(SLOW_CALL);
    }
}

impl Books {
    /// Counts a call, and fails it if its turn has come.
    pub fn count_call(&mut self, function: &'static str, can_fail: bool) -> Result<(), i32> {
        *self.calls.entry(function).or_default() += 1;
        let matches = |fault: &&mut Fault| {
            can_fail
                && fault.times > 0
                && fault.function.as_deref().is_none_or(|name| name == function)
        };
        let Some(fault) = self.fault.as_mut().filter(matches) else {
            return Ok(());
        };
        if fault.skip > 0 {
            fault.skip -= 1;
            return Ok(());
        }
        fault.times -= 1;
        self.failed.push(function);
        Err(fault.status)
    }

    pub fn is_old(&mut self, device: u64) -> bool {
        if self.old_device == Some(0) {
            self.old_device = Some(device);
        }
        self.old_device == Some(device)
    }

    pub fn tally(&mut self, name: &'static str) {
        *self.tallies.entry(name).or_default() += 1;
    }

    pub fn record_violation(&mut self, text: String) {
        eprintln!("test driver: {text}");
        self.violations.push(text);
    }

    pub fn sweep(&mut self) {
        self.objects.bytes.live -= self.commands.sweep();
    }

    /// Applies settings, and returns the holds to end with the status to end them with.
    fn apply(&mut self, settings: &str) -> Vec<(OwnEvent, i32)> {
        fn number<T: std::str::FromStr>(text: &str) -> T {
            text.parse().unwrap_or_else(|_| fatal(&format!("{text:?} is not a number")))
        }
        let mut ended = Vec::new();
        for setting in settings.split_whitespace() {
            match (setting.split_once('=').unwrap_or((setting, "")), &mut self.fault) {
                (("fail", "no"), fault) => *fault = None,
                (("fail", nth), fault) => {
                    let skip = number::<usize>(nth).saturating_sub(1);
                    *fault =
                        Some(Fault { skip, times: 1, function: None, status: CL_OUT_OF_RESOURCES });
                    self.failed.clear();
                }
                (("function", name), Some(fault)) => fault.function = Some(name.to_owned()),
                (("status", status), Some(fault)) => fault.status = number(status),
                (("times", times), Some(fault)) => fault.times = number(times),
                (("cap", "no"), _) => self.byte_cap = None,
                (("cap", bytes), _) => self.byte_cap = Some(number(bytes)),
                (("hold", "no"), _) => self.hold = Hold::No,
                (("hold", "all"), _) => self.hold = Hold::All,
                (("hold", "lazy"), _) => self.hold = Hold::Lazy,
                (("open", status), _) => {
                    let status = if status.is_empty() { CL_COMPLETE } else { number(status) };
                    let all: Vec<_> = self.commands.unfinished.keys().copied().collect();
                    ended.extend(
                        self.commands.take_holds(all).into_iter().map(|hold| (hold, status)),
                    );
                }
                (("stall", "no"), _) => {
                    (self.stall_next, self.is_stalled) = (None, false);
                    RESUMED.notify_all();
                }
                (("stall", name), _) => self.stall_next = Some(name.to_owned()),
                (("slow", name), _) => self.slow = Some(name.to_owned()),
                (("platform", "real"), _) => self.platform_name = None,
                (("platform", name), _) => self.platform_name = Some(format!("{name}\0")),
                (("tick", length), _) => self.nanoseconds_per_tick = Some(number(length)),
                (("discrete", ""), _) => self.are_discrete = true,
                (("old", ""), _) => self.old_device = Some(0),
                (("reset", ""), _) => self.reset(),
                _ => fatal(&format!("unknown setting {setting:?}")),
            }
        }
        ended
    }

    fn reset(&mut self) {
        self.calls.clear();
        self.tallies.clear();
        self.failed.clear();
        self.violations.clear();
        for gauge in self.objects.counts.values_mut().chain([&mut self.objects.bytes]) {
            (gauge.peak, gauge.created) = (gauge.live, 0);
        }
    }

    fn report(&self) -> String {
        let mut text = String::new();
        let mut line =
            |name: &str, value: &dyn std::fmt::Display| _ = writeln!(text, "{name} {value}");
        let kinds = self
            .objects
            .counts
            .iter()
            .map(|(kind, gauge)| (format!("{kind:?}").to_lowercase(), gauge));
        for (name, gauge) in kinds.chain([("bytes".to_owned(), &self.objects.bytes)]) {
            line(&format!("live.{name}"), &gauge.live);
            line(&format!("peak.{name}"), &gauge.peak);
            line(&format!("created.{name}"), &gauge.created);
        }
        line("live", &self.objects.counts.values().map(|gauge| gauge.live).sum::<usize>());
        line("unfinished", &self.commands.unfinished.len());
        line("stalled", &usize::from(self.is_stalled));
        line("calls", &self.calls.values().sum::<usize>());
        self.calls.iter().for_each(|(name, count)| line(&format!("calls.{name}"), count));
        self.tallies.iter().for_each(|(name, count)| line(name, count));
        self.failed.iter().for_each(|name| line("failed", name));
        self.violations.iter().for_each(|text| line("violation", text));
        text
    }
}

extern "C" fn report_at_exit() {
    if let (true, Ok(path)) = (*OWNER == std::process::id(), std::env::var("CLKEEP_TEST_REPORT")) {
        std::fs::write(&path, books().report())
            .unwrap_or_else(|error| fatal(&format!("{path}: {error}")));
    }
}

/// Applies settings, separated by spaces, from left to right.
///
/// | Setting | Effect |
/// |---|---|
/// | `fail=N`, `fail=no` | Fail the Nth call from now. A failed release still releases |
/// | `function=NAME`, `status=S`, `times=K` | After `fail=N`: count only this function's calls; fail with S, not `CL_OUT_OF_RESOURCES`; fail K calls, not one |
/// | `cap=BYTES`, `cap=no` | Refuse buffers and SVM beyond this total |
/// | `hold=all` | New commands do not start |
/// | `hold=lazy` | New commands start only when the host waits for them or for what must follow them |
/// | `hold=no` | New commands run as usual |
/// | `open`, `open=STATUS` | Start every held command, or end it with an error |
/// | `stall=NAME`, `stall=no` | The next call of this function does not go on until `stall=no` |
/// | `slow=NAME` | Each call of this function takes 20 ms |
/// | `platform=NAME`, `platform=real` | Give platforms this name, by which clkeep chooses its work-arounds |
/// | `tick=NS` | Give the times of events in ticks of this many nanoseconds |
/// | `discrete` | Devices pose as GPUs with memory of their own |
/// | `old` | The next device that is named poses as a GPU with OpenCL 1.1 |
/// | `reset` | Clear the counts of calls and creations, the peaks and the violations |
///
/// # Safety
/// `settings` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn test_driver_set(settings: *const c_char) {
    // SAFETY: the caller passes a C string.
    let settings = unsafe { CStr::from_ptr(settings) }.to_string_lossy();
    let ended = books().apply(&settings);
    ended.into_iter().for_each(|(hold, status)| hold.set(status));
}

/// Writes up to `capacity` bytes of the report, and returns how many it wrote.
///
/// Each line is a name, a space and a value. A count that is missing is zero.
///
/// | Name | Value |
/// |---|---|
/// | `live.K`, `peak.K`, `created.K` | For K in `device`, `context`, `queue`, `mem`, `svm`, `sampler`, `program`, `kernel`, `event` and `bytes` |
/// | `live` | All objects to which the program owns a reference |
/// | `calls`, `calls.FUNCTION` | Calls made |
/// | `unfinished` | Commands that have not ended |
/// | `stalled` | One while a call is stalled |
/// | `capped` | Allocations that the cap refused |
/// | `unflushed` | Waits that depended on a command of a queue that nobody had flushed |
/// | `unscoped` | Calls made outside an autorelease scope, when posing as Apple's on Linux |
/// | `failed` | A function that was made to fail, one line each time |
/// | `violation` | A call that was refused, and why, one line each |
///
/// # Safety
/// `buffer` must have room for `capacity` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn test_driver_report(buffer: *mut u8, capacity: usize) -> usize {
    let mut books = books();
    books.sweep();
    let report = books.report();
    let length = report.len().min(capacity);
    // SAFETY: the caller gives room for `capacity` bytes.
    unsafe { buffer.copy_from_nonoverlapping(report.as_ptr(), length) };
    length
}
