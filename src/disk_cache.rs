//! Compiled programs, and what the compiler has said about others, kept on disk between runs.
//!
//! The cache can only save time. A file that is missing, damaged or refused by the driver leads to
//! a build from source, and a folder that cannot be written is left alone.

use std::env::var_os;
use std::fs;
use std::hash::Hash;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys as cl;
use xxhash_rust::xxh3::Xxh3;

use crate::program::BareProgram;
use crate::{Context, Device, Result};

/// The subfolder for this layout of entries: a checksum, then the driver's binary or answer.
const FORMAT: &str = "programs-v1";
/// The size beyond which the oldest entries are removed.
const MAX_BYTES: u64 = 512 << 20;

/// Builds `source` for `device`, from a stored binary if there is one.
pub(crate) fn build(
    context: &Context,
    device: &Device,
    source: &str,
    options: &str,
) -> Result<BareProgram> {
    let built = |program: BareProgram| {
        program.build(std::slice::from_ref(device), options, None).map(|_| program)
    };
    // Only the driver's compiler can see edits to other files.
    let entry = Entry::new(device, &(source, options)).filter(|_| !may_read_files(source, options));
    if let Some(binary) = entry.as_ref().and_then(Entry::load)
        && let Ok(program) = BareProgram::from_binary(context, device, &binary).and_then(built)
    {
        return Ok(program);
    }
    let program = BareProgram::from_source(context, source).and_then(built)?;
    if let Some(entry) = entry {
        _ = entry.store(|| program.binary(device).ok());
    }
    Ok(program)
}

fn may_read_files(source: &str, options: &str) -> bool {
    let is_comment = |line: &str| line.trim_start().starts_with("//") && !line.contains("*/");
    let lines = source.split(['\n', '\r']).filter(|line| !is_comment(line));
    lines.chain([options]).any(|text| text.contains("include"))
}

/// The result of `find_out`, from disk if it is stored. It must depend only on the device and on
/// `question`.
pub(crate) fn remembered(
    device: &Device,
    question: &impl Hash,
    find_out: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let entry = Entry::new(device, &("answer", question));
    if let Some(answer) = entry.as_ref().and_then(Entry::load) {
        return Ok(answer);
    }
    let answer = find_out()?;
    if let Some(entry) = entry {
        _ = entry.store(|| Some(answer.clone()));
    }
    Ok(answer)
}

/// The place for this device's and driver's file in the subfolder `kind`, which is never pruned.
pub(crate) fn lasting_file(device: &Device, kind: &str) -> Option<PathBuf> {
    let entry = Entry::new(device, &device.limits().compute_units)?;
    Some(Entry { folder: entry.folder.with_file_name(kind), ..entry }.path())
}

fn folder() -> Option<PathBuf> {
    let set = |name| var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if set("CLKEEP_NO_CACHE").is_some() {
        return None;
    }
    let caches = || set("XDG_CACHE_HOME").or_else(|| Some(set("HOME")?.join(".cache")));
    Some(set("CLKEEP_CACHE_DIR").or_else(|| Some(caches()?.join("clkeep")))?.join(FORMAT))
}

struct Entry {
    folder: PathBuf,
    key: u128,
}

impl Entry {
    /// The entry for what this device's driver makes of `input`, unless the cache is off.
    fn new(device: &Device, input: &impl Hash) -> Option<Entry> {
        let driver = [cl::CL_DRIVER_VERSION, cl::CL_DEVICE_VERSION, cl::CL_DEVICE_EXTENSIONS]
            .map(|what| device.info::<String>(what).ok());
        let platform = device.platform().info::<String>(cl::CL_PLATFORM_VERSION).ok()?;
        let mut hasher = Xxh3::new();
        (input, device.name(), platform).hash(&mut hasher);
        for part in driver {
            hasher.update(part?.as_bytes());
        }
        Some(Entry { folder: folder()?, key: hasher.digest128() })
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{:032x}", self.key))
    }

    /// Drivers trust the binaries that they are given, so each is checked. The sum covers the key
    /// too, so that an entry under another's name counts as damaged.
    fn checksum(&self, binary: &[u8]) -> [u8; 16] {
        (xxhash_rust::xxh3::xxh3_128(binary) ^ self.key).to_le_bytes()
    }

    fn load(&self) -> Option<Vec<u8>> {
        let bytes = fs::read(self.path()).ok()?;
        let (checksum, binary) = bytes.split_first_chunk()?;
        (*checksum == self.checksum(binary)).then(|| binary.to_vec())
    }

    /// Writes under a name of its own and renames, so that readers see all of an entry or none.
    fn store(&self, binary: impl FnOnce() -> Option<Vec<u8>>) -> io::Result<()> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        fs::create_dir_all(&self.folder)?;
        let binary =
            binary().filter(|binary| !binary.is_empty()).ok_or(io::ErrorKind::InvalidData)?;
        let draft = self.path().with_extension(format!("{}-{number}", std::process::id()));
        fs::write(&draft, [&self.checksum(&binary)[..], &binary].concat())
            .and_then(|()| fs::rename(&draft, self.path()))
            .inspect_err(|_| _ = fs::remove_file(&draft))?;
        // Listing the folder is slow, so only one store in 64 does it.
        if self.key.is_multiple_of(64) { prune(&self.folder, MAX_BYTES) } else { Ok(()) }
    }
}

/// Removes the oldest files of `folder` until the rest take at most `max_bytes`.
fn prune(folder: &Path, max_bytes: u64) -> io::Result<()> {
    let describe = |file: fs::DirEntry| {
        let about = file.metadata().ok()?;
        Some((about.modified().ok()?, about.len(), file.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort();
    let mut kept = 0;
    for (_, bytes, path) in files.into_iter().rev() {
        kept += bytes;
        if kept > max_bytes {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn a_comment_does_not_keep_a_program_out() {
        assert!(!may_read_files("  // Both ends are included.\nkernel void f() {}", "-w"));
        assert!(may_read_files("// A header.\n # include \"mine.h\"", ""));
        assert!(may_read_files("/*\n// */ #include \"mine.h\"", ""));
        assert!(may_read_files("", "-include mine.h"));
    }

    #[test]
    fn pruning_keeps_the_newest_entries() -> io::Result<()> {
        let folder = std::env::temp_dir().join(format!("clkeep-prune-{}", std::process::id()));
        fs::create_dir_all(&folder)?;
        for age in 0..5 {
            let file = fs::File::create(folder.join(age.to_string()))?;
            file.set_len(100)?;
            file.set_modified(SystemTime::now() - Duration::from_secs(60 * age))?;
        }
        prune(&folder, 250)?;
        let kept: Vec<u64> = (0..5).filter(|age| folder.join(age.to_string()).exists()).collect();
        fs::remove_dir_all(&folder)?;
        assert_eq!(kept, [0, 1]);
        Ok(())
    }
}
