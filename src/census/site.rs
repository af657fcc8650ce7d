//! Where in the user's program an object was made.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt;
use std::panic::Location;
use std::path::Path;
use std::sync::OnceLock;

use crate::sync::GlobalMutex;

/// A line of the user's program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Site {
    /// The source file, as its compiler or interpreter names it.
    pub file: String,
    /// The line, counted from one.
    pub line: u32,
    /// The function around the line. It is empty in Rust, which does not tell.
    pub function: String,
}

/// Finds the line that a language runtime is running on this thread. It may be called while clkeep
/// holds locks, so it must not run the user's code.
pub type SiteHook = fn() -> Option<&'static Site>;

static HOOK: OnceLock<SiteHook> = OnceLock::new();
static SITES: GlobalMutex<BTreeSet<&'static Site>> = GlobalMutex::new(BTreeSet::new());

thread_local! {
    static PINNED: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };
    static EARLIER: Cell<Option<&'static Site>> = const { Cell::new(None) };
}

/// While it lives, all that this thread makes is traced to the caller of the function that holds
/// it. That is for functions which make objects in closures, where `#[track_caller]` cannot reach.
pub(crate) struct PinnedCaller(Option<&'static Location<'static>>);

impl PinnedCaller {
    #[track_caller]
    pub(crate) fn new() -> Self {
        Self(PINNED.replace(PINNED.get().or(Some(Location::caller()))))
    }
}

impl Drop for PinnedCaller {
    fn drop(&mut self) {
        PINNED.set(self.0);
    }
}

/// Makes tracing ask `hook` instead of noting the Rust caller. Only the first call counts.
pub fn set_site_hook(hook: SiteHook) {
    HOOK.get_or_init(|| hook);
}

impl Site {
    /// The one `Site` for this line, which lasts as long as the process.
    pub fn at(file: &str, line: u32, function: &str) -> &'static Self {
        let site = Self { file: file.into(), line, function: function.into() };
        let mut sites = SITES.lock();
        sites.get(&site).copied().unwrap_or_else(|| {
            let site = &*Box::leak(Box::new(site));
            sites.insert(site);
            site
        })
    }

    /// The file, named from the working directory if it is below that.
    pub(crate) fn short_file(&self) -> &Path {
        let file = Path::new(&self.file);
        let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
        here.and_then(|here| file.strip_prefix(here).ok()).unwrap_or(file)
    }

    /// The caller's line, if objects are being traced. It is for work that makes its objects later.
    #[track_caller]
    #[inline]
    pub(crate) fn of_caller() -> Option<&'static Self> {
        let caller = Location::caller();
        super::settings::wants_sites().then(|| super::contain_panic(|| Self::of(caller))?)?
    }

    /// Runs `work`, and traces what it makes to `site`.
    #[inline]
    pub(crate) fn as_if_at<T>(site: Option<&'static Self>, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<&'static Site>);
        impl Drop for Restore {
            fn drop(&mut self) {
                EARLIER.set(self.0);
            }
        }
        let _restore = site.map(|site| Restore(EARLIER.replace(Some(site))));
        work()
    }

    /// The line that called clkeep.
    pub(crate) fn of(caller: &'static Location<'static>) -> Option<&'static Self> {
        const WAYS: usize = 32;
        type Seen = Option<(&'static Location<'static>, &'static Site)>;
        thread_local! {
            static RECENT: [Cell<Seen>; WAYS] = const { [const { Cell::new(None) }; WAYS] };
        }
        if let Some(site) = EARLIER.get() {
            return Some(site);
        } else if let Some(hook) = HOOK.get() {
            return hook();
        }
        let caller = PINNED.get().unwrap_or(caller);
        let way = std::ptr::from_ref(caller).addr() / size_of::<Location<'_>>() % WAYS;
        RECENT.with(|recent| match recent[way].get() {
            Some((seen, site)) if std::ptr::eq(seen, caller) => Some(site),
            _ => {
                let site = Self::at(caller.file(), caller.line(), "");
                recent[way].set(Some((caller, site)));
                Some(site)
            }
        })
    }
}

/// `file:line in function`, with a file below the working directory named from there.
impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.short_file().display(), self.line)?;
        match self.function.as_str() {
            "" | "<module>" => Ok(()),
            function => write!(f, " in {function}"),
        }
    }
}
