//! Tells drivers apart.

/// The drivers whose faults clkeep works round.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Driver {
    Apple,
    IntelCpu,
    Nvidia,
    Oclgrind,
    /// Any version of PoCL but 7.
    Pocl,
    Pocl7,
    /// Mesa's driver.
    Rusticl,
    Other,
}

impl Driver {
    /// The driver of a device, from its name and from the name and version of its platform.
    pub(crate) fn identify(device: &str, is_cpu: bool, platform: &str, version: &str) -> Self {
        match platform {
            _ if device.starts_with("Oclgrind") => Self::Oclgrind,
            "Apple" => Self::Apple,
            "rusticl" => Self::Rusticl,
            _ if platform.starts_with("NVIDIA") => Self::Nvidia,
            _ if platform.starts_with("Intel(R)") && is_cpu => Self::IntelCpu,
            _ if version.contains("PoCL 7.") => Self::Pocl7,
            "Portable Computing Language" => Self::Pocl,
            _ => Self::Other,
        }
    }

    pub(super) fn is_pocl(self) -> bool {
        matches!(self, Self::Pocl | Self::Pocl7)
    }
}
