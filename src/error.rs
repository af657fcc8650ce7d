//! The crate's error type.

use opencl_sys as cl;

/// The result of any fallible clkeep call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

const INSTALL_ADVICE: &str = "Install your GPU vendor's OpenCL driver, or a CPU driver: on Debian \
    and Ubuntu `apt-get install pocl-opencl-icd`; from Python on x86-64 Linux, clkeep's `cpu` extra";

/// What went wrong, in which call, and why.
#[derive(Debug, thiserror::Error)]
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
            Self::Forked | Self::External(_) => "clkeep",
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
