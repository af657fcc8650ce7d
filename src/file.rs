//! Writes a file so that it is either whole or as it was.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

/// Replaces a file in one step: if writing fails, or the process dies, the old one stays.
///
/// A link is followed and the file's permissions are kept. What cannot be replaced, such as a pipe
/// or a file in a folder that takes no new ones, is written in place.
pub fn save_file(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let old = fs::metadata(&path).ok();
    if let Some(old) = &old {
        if !old.is_file() {
            return fs::write(path, contents);
        }
        // Renaming would get round the file's own protection.
        File::options().write(true).open(&path)?;
    }
    let target = behind_links(path.as_ref());
    let (draft, mut file) = match draft_beside(&target) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            return fs::write(path, contents);
        }
        made => made?,
    };
    if let Some(old) = old {
        // Not every file system has permissions.
        _ = file.set_permissions(old.permissions());
    }
    let written = file.write_all(contents.as_ref()).and_then(|()| file.sync_all());
    let saved = written.and_then(|()| fs::rename(&draft, target));
    match saved.inspect_err(|_| _ = fs::remove_file(&draft)) {
        // The file is mounted on its own, as into a container.
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => fs::write(path, contents),
        saved => saved,
    }
}

/// Unlike `fs::canonicalize`, this follows a link to a file that does not exist yet.
fn behind_links(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.into()), follow).take(MOST_LINKS).last().unwrap_or_default()
}

fn draft_beside(target: &Path) -> io::Result<(PathBuf, File)> {
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    loop {
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        let draft = target.with_file_name(format!(".clkeep-{}-{number}", std::process::id()));
        match File::create_new(&draft) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|file| (draft, file)),
        }
    }
}
