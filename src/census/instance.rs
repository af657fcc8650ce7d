//! What the census tells about one object.

use std::fmt;

use super::{Kind, Site};

/// One live object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instance {
    /// Its type.
    pub kind: Kind,
    /// The `id()` of its handles.
    pub id: u64,
    /// The device memory that it owns itself. For a pool that is the memory it holds for reuse.
    pub bytes: usize,
    /// The ids of the objects that it keeps alive directly (the first four, of a context's devices).
    pub keeps: Vec<u64>,
    /// The line that made it, if tracing was on then.
    pub site: Option<&'static Site>,
    /// The text from `set_label`.
    pub label: Option<String>,
    /// Whether it was made for a cache, within [`caching`](crate::audit::caching).
    pub cached: bool,
    /// For a context, how many kernels it has compiled and kept for array operations.
    pub cached_kernels: usize,
}

impl Kind {
    pub(crate) fn is_pool(self) -> bool {
        matches!(self, Self::SVMPool | Self::MemoryPool)
    }

    /// Whether its bytes, if it has any, are in the program's hands.
    pub(crate) fn is_allocation(self) -> bool {
        !self.is_pool() && self != Self::PendingCommand
    }
}

impl Instance {
    /// Its bytes, unless they are a pool's held blocks or have been dropped already.
    pub fn allocated_bytes(&self) -> usize {
        if self.kind.is_allocation() { self.bytes } else { 0 }
    }
}

/// One line, such as `Buffer #7 "weights", 4096 bytes, made at src/main.rs:12`.
impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} #{}", self.kind, self.id)?;
        if let Some(label) = &self.label {
            write!(f, " {label:?}")?;
        }
        write!(f, ", {} bytes", self.bytes)?;
        if self.kind.is_pool() {
            f.write_str(" held for reuse")?;
        }
        match self.cached_kernels {
            0 => {}
            1 => f.write_str(", 1 cached kernel")?,
            count => write!(f, ", {count} cached kernels")?,
        }
        if self.cached {
            f.write_str(", cached")?;
        }
        self.site.map_or(Ok(()), |site| write!(f, ", made at {site}"))
    }
}

/// The object with this id in a list that is sorted by id.
pub(crate) fn find(instances: &[Instance], id: u64) -> Option<&Instance> {
    Some(&instances[instances.binary_search_by_key(&id, |instance| instance.id).ok()?])
}

/// The id of the context that an object is or keeps alive. Each object's first owner leads there.
pub(crate) fn context_of(instances: &[Instance], instance: &Instance) -> Option<u64> {
    let mut owners =
        std::iter::successors(Some(instance), |owner| find(instances, *owner.keeps.first()?));
    owners.find(|owner| owner.kind == Kind::Context).map(|context| context.id)
}

/// A number of bytes as people read it.
pub(crate) fn size_text(bytes: usize) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / (1u64 << (10 * power)) as f64)
        }
    }
}
