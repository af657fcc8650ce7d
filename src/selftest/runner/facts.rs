//! The head of the report: what someone needs in order to reproduce a fault.

use std::env::consts::{ARCH, OS};
use std::process::Command;

use super::transcript::Facts;
use crate::{Device, DeviceType, Result, library_path, sys};

pub fn of_system() -> Facts {
    let uname = Command::new("uname").arg("-sr").output().ok();
    let kernel = uname.and_then(|uname| String::from_utf8(uname.stdout).ok());
    let mut system = format!("{} on {ARCH}", kernel.as_deref().unwrap_or(OS).trim());
    let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    if let Some(name) = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")) {
        system += &format!(", {}", name.trim_matches('"'));
    }
    vec![("clkeep".into(), env!("CARGO_PKG_VERSION").into()), ("System".into(), system)]
}

pub fn of_device(device: &Device) -> Result<[(&'static str, String); 5]> {
    let (platform, limits) = (device.platform(), device.limits());
    let platform_version: String = platform.info(sys::CL_PLATFORM_VERSION)?;
    let kind = match device.device_type() {
        kind if kind.contains(DeviceType::GPU) => "GPU",
        kind if kind.contains(DeviceType::CPU) => "CPU",
        _ => "accelerator",
    };
    let has = |has: bool| if has { "" } else { "no " };
    let features = format!(
        "{kind}, OpenCL {}.{}, {} compute units, work-groups of {}, {} KiB of local memory, \
         {}doubles, {}SVM",
        limits.version.0,
        limits.version.1,
        limits.compute_units,
        limits.max_work_group_size,
        limits.local_mem_size >> 10,
        has(limits.has_fp64),
        has(device.has_svm()),
    );
    Ok([
        ("Library", library_path()?.display().to_string()),
        ("Platform", format!("{}, {}", platform.name()?, platform_version.trim())),
        ("Driver", device.info(sys::CL_DRIVER_VERSION)?),
        ("Device", device.name().into()),
        ("Features", features),
    ])
}
