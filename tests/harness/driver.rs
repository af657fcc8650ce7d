//! Puts the test driver (tests/driver) under clkeep, steers it and reads its books.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::OnceLock;

/// The two builds of the test driver. A process can load only one.
pub const FULL: &str = "clkeep_test_driver";
pub const OPENCL_12: &str = "clkeep_test_driver_12";

static LIBRARY: OnceLock<usize> = OnceLock::new();

fn load(name: &str) -> usize {
    // Cargo builds the driver, as a dev-dependency, into the folder of the test programs.
    let path =
        std::env::current_exe().unwrap().with_file_name([DLL_PREFIX, name, DLL_SUFFIX].concat());
    // SAFETY: no other test is running, and no driver has started a thread yet.
    unsafe {
        if let Some(real) = std::env::var_os("OPENCL_DYLIB_PATH") {
            std::env::set_var("CLKEEP_TEST_REAL_DRIVER", real);
        }
        std::env::set_var("OPENCL_DYLIB_PATH", &path);
    }
    let text = CString::new(path.to_str().unwrap()).unwrap();
    // SAFETY: the path is a C string, and the library runs nothing when it is loaded.
    let library = unsafe { libc::dlopen(text.as_ptr(), libc::RTLD_NOW) };
    assert!(!library.is_null(), "cannot load {}", path.display());
    library as usize
}

pub fn is_loaded() -> bool {
    LIBRARY.get().is_some()
}

/// The address of a function of the test driver, or null.
pub fn symbol(name: &CStr) -> *mut c_void {
    // SAFETY: the library is never closed.
    unsafe { libc::dlsym(*LIBRARY.get().expect("not inside `run`") as _, name.as_ptr()) }
}

/// Runs a test [`alone`](super::alone) on one build of the driver, whose books must then be clean.
pub fn run(build: &'static str, test: impl FnOnce() -> clkeep::Result<()> + Send + 'static) {
    super::alone(move || {
        LIBRARY.get_or_init(|| load(build));
        set("fail=no cap=no hold=no stall=no platform=real open reset");
        test()?;
        assert_clean();
        Ok(())
    });
}

/// Lets everything run to its end, and checks that no rule was broken and nothing is left.
pub fn assert_clean() {
    set("fail=no cap=no hold=no open");
    super::assert_nothing_is_alive();
    // The callback threads may have yet to let go of events that have just ended.
    for _ in (0..1000).take_while(|_| count("live.event") > 0) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let report = report();
    assert!(report.lines("violation").is_empty(), "{}", report.0);
    let counts = ["live", "live.bytes", "unscoped"].map(|name| report.count(name));
    assert_eq!(counts, [0; 3], "{}", report.0);
}

/// Applies the settings that `test_driver_set` documents.
pub fn set(settings: &str) {
    let settings = CString::new(settings).unwrap();
    // SAFETY: this is the function's signature, and the argument is a C string.
    unsafe {
        let set: unsafe extern "C" fn(*const c_char) =
            std::mem::transmute(symbol(c"test_driver_set"));
        set(settings.as_ptr());
    }
}

/// The text that `test_driver_report` documents.
pub struct Report(pub String);

pub fn report() -> Report {
    let mut text = vec![0; 1 << 16];
    // SAFETY: this is the function's signature, and the buffer has the length that is passed.
    let length = unsafe {
        let report: unsafe extern "C" fn(*mut u8, usize) -> usize =
            std::mem::transmute(symbol(c"test_driver_report"));
        report(text.as_mut_ptr(), text.len())
    };
    Report(String::from_utf8_lossy(&text[..length]).into())
}

pub fn count(name: &str) -> usize {
    report().count(name)
}

impl Report {
    pub fn lines(&self, name: &str) -> Vec<&str> {
        self.0.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).collect()
    }

    pub fn count(&self, name: &str) -> usize {
        self.lines(name).first().map_or(0, |value| value.parse().unwrap())
    }
}
