//! Finds the line of Python that is calling clkeep.

use std::path::Path;
use std::sync::OnceLock;

use clkeep::audit::Site;
use clkeep::sync::{GlobalMutex, rank};
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::{ffi, intern};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The most code objects that are remembered. `exec` can make any number.
const CAPACITY: usize = 4096;

/// What is known of one code object. Python takes time in the length of a function to find a line.
struct Code {
    /// Keeps its address from being used again. Code holds constants, and never a handle.
    _object: Py<PyAny>,
    is_passed_over: bool,
    by_instruction: FxHashMap<i32, &'static Site>,
}

static CODES: GlobalMutex<FxHashMap<usize, Code>, rank::SourceLines> =
    GlobalMutex::new(FxHashMap::with_hasher(FxBuildHasher));
static PASSED_OVER: OnceLock<Vec<String>> = OnceLock::new();

/// Makes traces name lines of Python, passing over those in or below these `paths`.
#[pyfunction]
pub(super) fn trace_python_outside(paths: Vec<Bound<'_, PyString>>) {
    PASSED_OVER.get_or_init(|| paths.iter().map(|it| it.to_string_lossy().into_owned()).collect());
    clkeep::audit::set_site_hook(|| {
        Python::try_attach(|py| {
            // Python 3.11 may collect, and so run finalisers, when it makes a frame object.
            // SAFETY: this thread is attached.
            let was_collecting = unsafe { ffi::PyGC_Disable() } != 0;
            let site = calling_line(py);
            if was_collecting {
                // SAFETY: as above.
                unsafe { ffi::PyGC_Enable() };
            }
            site.ok()?
        })?
    });
}

fn calling_line(py: Python<'_>) -> PyResult<Option<&'static Site>> {
    // SAFETY: this thread is attached, and the frame is null or borrowed from it.
    let frame = unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) };
    let Some(mut frame) = frame else { return Ok(None) };
    // Declared before the lock, so that code objects die after it.
    let mut _forgotten = FxHashMap::default();
    let mut codes = CODES.lock();
    if codes.len() >= CAPACITY {
        _forgotten = std::mem::take(&mut *codes);
    }
    while !frame.is_none() {
        // SAFETY: `frame` is a frame, which always has code, and the reference to that is ours.
        let object = unsafe {
            Bound::from_owned_ptr(py, ffi::PyFrame_GetCode(frame.as_ptr().cast()).cast())
        };
        let code = codes.entry(object.as_ptr().addr()).or_insert_with(|| Code {
            is_passed_over: PASSED_OVER.get().is_some_and(|paths| {
                let file = text(&object, "co_filename");
                paths.iter().any(|path| Path::new(&file).starts_with(path))
            }),
            by_instruction: FxHashMap::default(),
            _object: object.clone().unbind(),
        });
        if !code.is_passed_over {
            let instruction = frame.getattr(intern!(py, "f_lasti"))?.extract()?;
            return Ok(Some(*code.by_instruction.entry(instruction).or_insert_with(|| {
                // SAFETY: `frame` is a frame.
                let line = unsafe { ffi::PyFrame_GetLineNumber(frame.as_ptr().cast()) };
                let (file, function) = (text(&object, "co_filename"), text(&object, "co_qualname"));
                Site::at(&file, line.max(0).cast_unsigned(), &function)
            })));
        }
        frame = frame.getattr(intern!(py, "f_back"))?;
    }
    Ok(None)
}

fn text(code: &Bound<'_, PyAny>, attribute: &str) -> String {
    let value = code.getattr(attribute).and_then(|value| value.str());
    value.map(|value| value.to_string_lossy().into_owned()).unwrap_or_default()
}
