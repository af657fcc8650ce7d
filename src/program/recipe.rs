//! How a program was made from source, so that it can be made again with additions.
//!
//! Such a second build is a *twin*. It gets from the compiler what the driver does not tell about
//! the kernels.

use std::sync::Arc;

use super::{BareProgram, KEEP_SIGNATURES};
use crate::any_cache::AnyCache;
use crate::context::Context;
use crate::device::Device;
use crate::error::Result;

/// One piece of source, with all that it is compiled with.
#[derive(Clone, Hash)]
pub(crate) struct Unit {
    pub(crate) source: Arc<str>,
    pub(super) options: String,
    /// The names and texts of the headers that were given as programs.
    pub(super) headers: Vec<(String, Arc<str>)>,
}

pub(crate) struct Recipe {
    /// The id of a device that the program was built for.
    device: u64,
    /// One that was built, or any number that were compiled to be linked.
    pub(crate) units: Vec<Unit>,
    is_linked: bool,
    /// What its twins have told.
    pub(crate) discoveries: AnyCache,
}

impl Unit {
    /// Its source and that of the headers that came with it.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        [&*self.source].into_iter().chain(self.headers.iter().map(|(_, text)| &**text))
    }

    /// Whether it may depend on files, which can change.
    pub(crate) fn may_read_files(&self) -> bool {
        self.texts().any(|text| text.contains("include")) || self.options.contains("-include")
    }
}

impl Recipe {
    pub(super) fn new(device: &Device, units: Vec<Unit>, is_linked: bool) -> Self {
        Self { device: device.id(), units, is_linked, discoveries: AnyCache::default() }
    }

    pub(crate) fn device<'a>(&self, context: &'a Context) -> &'a Device {
        let devices = context.devices();
        devices.iter().find(|device| device.id() == self.device).unwrap_or(&devices[0])
    }

    /// Makes a twin of the program, from the sources that `edit` gives for the units.
    pub(crate) fn make_twin(
        &self,
        context: &Context,
        keep_signatures: bool,
        edit: impl Fn(usize, &str) -> String,
    ) -> Result<BareProgram> {
        let device = std::slice::from_ref(self.device(context));
        let mut parts = Vec::new();
        for (index, unit) in self.units.iter().enumerate() {
            let part = BareProgram::from_source(context, &edit(index, &unit.source))?;
            // The user has had the warnings about their source already.
            let own = if keep_signatures { KEEP_SIGNATURES } else { "" };
            let options = format!("-w {own} {}", unit.options.replace(KEEP_SIGNATURES, ""));
            if !self.is_linked {
                return part.build(device, &options, None).map(|()| part);
            }
            let headers = unit
                .headers
                .iter()
                .map(|(name, text)| Ok((name.as_str(), BareProgram::from_source(context, text)?)));
            let headers: Vec<_> = headers.collect::<Result<_>>()?;
            let headers: Vec<_> = headers.iter().map(|(name, header)| (*name, header)).collect();
            part.compile(device, &options, &headers, None)?;
            parts.push(part);
        }
        BareProgram::link(context, device, "", &parts.iter().collect::<Vec<_>>())
    }
}
