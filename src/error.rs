//! The crate's error type.

use opencl_sys as cl;

/// The result of any fallible clkeep call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

const INSTALL_ADVICE: &str = "Install your GPU vendor's OpenCL driver, or a CPU driver: on Debian \
    and Ubuntu `apt-get install pocl-opencl-icd`; from Python on x86-64 Linux, clkeep's `cpu` extra";

/// What went wrong, in which call, and why. Arrays use it too.
///
/// `Debug` gives the same text as `Display`, so an error that `main` returns reads well.
///
/// ```
/// use clkeep::{Buf, Error, Queue};
///
/// let x = Buf::<f32>::zeros(&Queue::preferred()?, 4)?;
/// let error = x.slice(2..9).unwrap_err();
/// assert!(matches!(error, Error::Index(_)));
/// assert_eq!(format!("{error:?}"), "2..9 is out of bounds for 4 elements");
/// # Ok::<(), Error>(())
/// ```
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named as in the messages")]
pub enum Error {
    /// No OpenCL library could be loaded.
    #[error("no OpenCL library could be loaded: {cause}. {INSTALL_ADVICE}")]
    NoLibrary { cause: String },

    /// The OpenCL loader is present, but it found no driver with a device.
    #[error("clGetPlatformIDs found no OpenCL driver with a device. {INSTALL_ADVICE}")]
    NoDriver,

    /// The device or the driver lacks a feature.
    #[error("{call} is not available: {cause}")]
    Unsupported { call: &'static str, cause: String },

    /// The driver returned an error.
    #[error("{call} failed: {}{}", status_name(*status), after_colon(cause))]
    Driver { call: &'static str, status: i32, cause: String },

    /// The arguments were refused before the driver saw them.
    #[error("{call} refused: {}: {cause}", status_name(*status))]
    Refused { call: &'static str, status: i32, cause: String },

    /// A program did not compile or link.
    #[error("{call} failed: {}\n\n{log}", status_name(*status))]
    Build { call: &'static str, status: i32, log: String },

    /// Memory ran out, even after the context's pools had given back all that they held.
    #[error("{call} failed: out of device memory for {requested} bytes: {cause}")]
    OutOfMemory { call: &'static str, requested: usize, cause: String },

    /// A command was accepted, but failed or never ran, or data that depends on one was read.
    #[error("a command ended in error: {cause}")]
    CommandFailed { status: i32, cause: String },

    /// This process was forked from one that had started OpenCL.
    #[error(
        "OpenCL cannot be used in a child forked after its parent started the driver. Fork before \
         the first OpenCL call, or start a new process (multiprocessing's \"spawn\" method)"
    )]
    Forked,

    /// An error from the embedding program, such as an interrupt raised by its [`WaitHook`].
    ///
    /// [`WaitHook`]: crate::WaitHook
    #[error(transparent)]
    External(Box<dyn std::error::Error + Send + Sync>),

    /// Shapes or lengths that do not fit together, or a shape that cannot exist.
    #[error("{0}")]
    Shape(String),

    /// An index that is out of range, or a subscript that does not fit.
    #[error("{0}")]
    Index(String),

    /// An axis that the array does not have.
    #[error("{0}")]
    Axis(String),

    /// A type that the operation, the kernel or the device does not take.
    #[error("{0}")]
    Type(String),

    /// A number that does not fit the element type.
    #[error("{0}")]
    Overflow(String),

    /// A matrix for which there is no answer, such as a singular one to invert.
    #[error("{0}")]
    LinAlg(String),

    /// Any other unusable argument of an array operation.
    #[error("{0}")]
    Value(String),
}

impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Error {
    /// The OpenCL status code that stands for this error.
    pub fn status(&self) -> i32 {
        match self {
            Self::Driver { status, .. }
            | Self::Refused { status, .. }
            | Self::Build { status, .. } => *status,
            Self::NoLibrary { .. } | Self::NoDriver => cl::CL_PLATFORM_NOT_FOUND_KHR,
            Self::OutOfMemory { .. } => cl::CL_MEM_OBJECT_ALLOCATION_FAILURE,
            Self::CommandFailed { .. } => cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            Self::Unsupported { .. } | Self::Forked | Self::External(_) => cl::CL_INVALID_OPERATION,
            _ => cl::CL_INVALID_VALUE,
        }
    }

    /// The call that failed.
    pub fn call(&self) -> &'static str {
        match self {
            Self::Unsupported { call, .. }
            | Self::Driver { call, .. }
            | Self::Refused { call, .. }
            | Self::Build { call, .. }
            | Self::OutOfMemory { call, .. } => call,
            Self::NoLibrary { .. } | Self::NoDriver => "clGetPlatformIDs",
            Self::CommandFailed { .. } => "clWaitForEvents",
            _ => "clkeep",
        }
    }

    /// Whether freeing memory could make the same call succeed.
    pub fn is_out_of_memory(&self) -> bool {
        matches!(
            self.status(),
            cl::CL_MEM_OBJECT_ALLOCATION_FAILURE
                | cl::CL_OUT_OF_RESOURCES
                | cl::CL_OUT_OF_HOST_MEMORY
        )
    }

    /// An error for arguments that must not reach the driver.
    #[cold]
    pub fn refused(call: &'static str, status: i32, cause: impl Into<String>) -> Self {
        Self::Refused { call, status, cause: cause.into() }
    }

    #[cold]
    pub(crate) fn driver(call: &'static str, status: i32) -> Self {
        Self::Driver { call, status, cause: usual_cause(status).into() }
    }

    /// Adds what the caller knows to an error from the driver.
    #[cold]
    pub(crate) fn about(mut self, subject: impl std::fmt::Display) -> Self {
        if let Self::Driver { cause, .. } = &mut self {
            *cause = format!("{subject}{}", after_colon(cause));
        }
        self
    }

    /// The same error again, for a failure that is reported more than once. An external one keeps
    /// only its message.
    #[cold]
    pub(crate) fn repeated(&self) -> Self {
        match *self {
            Self::NoLibrary { ref cause } => Self::NoLibrary { cause: cause.clone() },
            Self::NoDriver => Self::NoDriver,
            Self::Unsupported { call, ref cause } => {
                Self::Unsupported { call, cause: cause.clone() }
            }
            Self::Driver { call, status, ref cause } => {
                Self::Driver { call, status, cause: cause.clone() }
            }
            Self::Refused { call, status, ref cause } => Self::refused(call, status, cause),
            Self::Build { call, status, ref log } => Self::Build { call, status, log: log.clone() },
            Self::OutOfMemory { call, requested, ref cause } => {
                Self::OutOfMemory { call, requested, cause: cause.clone() }
            }
            Self::CommandFailed { status, ref cause } => {
                Self::CommandFailed { status, cause: cause.clone() }
            }
            Self::Forked => Self::Forked,
            Self::External(ref error) => Self::External(error.to_string().into()),
            Self::Shape(ref text) => Self::Shape(text.clone()),
            Self::Index(ref text) => Self::Index(text.clone()),
            Self::Axis(ref text) => Self::Axis(text.clone()),
            Self::Type(ref text) => Self::Type(text.clone()),
            Self::Overflow(ref text) => Self::Overflow(text.clone()),
            Self::LinAlg(ref text) => Self::LinAlg(text.clone()),
            Self::Value(ref text) => Self::Value(text.clone()),
        }
    }

    /// The message of an error that is about shapes, types or values, and names no call.
    pub(crate) fn plain_message(&mut self) -> Option<&mut String> {
        match self {
            Self::Shape(text)
            | Self::Index(text)
            | Self::Axis(text)
            | Self::Type(text)
            | Self::Overflow(text)
            | Self::LinAlg(text)
            | Self::Value(text) => Some(text),
            _ => None,
        }
    }
}

pub(crate) fn status_name(status: i32) -> String {
    format!("{} ({status})", opencl3::error_codes::error_text(status))
}

fn after_colon(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(": {text}") }
}

fn usual_cause(status: i32) -> &'static str {
    match status {
        cl::CL_INVALID_WORK_GROUP_SIZE => {
            "the local size must divide the global size and fit the kernel's work-group limit"
        }
        cl::CL_INVALID_PROGRAM_EXECUTABLE => "the program has not been built for this device",
        cl::CL_INVALID_KERNEL_NAME => "the program has no kernel of that name",
        cl::CL_INVALID_ARG_SIZE => "the value's size differs from the parameter's",
        cl::CL_MISALIGNED_SUB_BUFFER_OFFSET => {
            "the offset must be a multiple of the device's base address alignment"
        }
        cl::CL_PROFILING_INFO_NOT_AVAILABLE => {
            "the queue must have profiling enabled, and the command must have ended"
        }
        cl::CL_INVALID_QUEUE_PROPERTIES => "the device does not support these queue properties",
        _ => "",
    }
}
