//! What a span of time is spent on.

use super::line;
use crate::census::Site;

/// The kinds of work that a profile tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    Kernel,
    Fill,
    /// Bytes go to the device, come from it, or move within it.
    Transfer,
    /// A marker or a barrier. It only waits, so it counts in no total.
    Marker,
    Compile,
    Wait,
}

impl Work {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Fill => "fill",
            Self::Transfer => "transfer",
            Self::Marker => "marker",
            Self::Compile => "compile",
            Self::Wait => "wait",
        }
    }
}

/// All that is the same each time that a line does a thing again.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Activity {
    pub(super) work: Work,
    pub(super) name: Box<str>,
    /// The OpenCL call of a command.
    pub(super) call: Option<&'static str>,
    /// The line that its time counts for.
    pub(super) site: Option<&'static Site>,
    /// For a kernel that joins several recorded operations, all of their lines.
    pub(super) fused: Box<[&'static Site]>,
}

impl Activity {
    /// Work for the line that this thread has last [noted](super::note_line).
    pub(crate) fn here(work: Work, name: &str, call: Option<&'static str>) -> Self {
        let (site, fused) = line::current();
        // The kernel builders put this before the name that the user chose.
        let name = name.strip_prefix("clk_").unwrap_or(name).into();
        Self { work, name, call, site, fused }
    }

    /// The lines that it came from.
    pub(super) fn sites(&self) -> &[&'static Site] {
        if self.fused.is_empty() { self.site.as_slice() } else { &self.fused }
    }
}
