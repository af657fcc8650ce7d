//! The kernels that a context has compiled for array operations.

use std::any::Any;
use std::hash::{Hash, Hasher};
use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::kernel::BareKernel;
use crate::profile::Stopwatch;
use crate::program::BareProgram;
use crate::sync::SpinMutex;
use crate::{Context, Device, disk_cache};

/// The most programs that a context keeps, and the most launches that it remembers. The one unused
/// for longest goes first.
const MOST_PROGRAMS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
const MOST_LAUNCHES: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// By the words of a [`Key`]. What makes room for a new entry may own driver objects, and so is
/// dropped after the lock is released.
type Cache<V> = SpinMutex<LruCache<Box<[u64]>, V, FxBuildHasher>>;

/// Holds bare driver handles only, so that it has no way back to its context.
pub(crate) struct KernelCache {
    programs: Cache<Entry>,
    /// Whatever it takes to repeat a launch of one of the kernels.
    launches: Cache<Arc<dyn Any + Send + Sync>>,
}

impl Default for KernelCache {
    fn default() -> Self {
        Self {
            programs: SpinMutex::new(LruCache::with_hasher(MOST_PROGRAMS, FxBuildHasher)),
            launches: SpinMutex::new(LruCache::with_hasher(MOST_LAUNCHES, FxBuildHasher)),
        }
    }
}

impl Context {
    #[inline]
    pub(crate) fn kernels(&self) -> &KernelCache {
        self.kernel_cache().get()
    }
}

/// What a program is built from.
pub(crate) struct ProgramText {
    pub(crate) source: String,
    pub(crate) options: String,
    /// Whether its binary is worth keeping on disk. Asking PoCL for one doubles the time of a
    /// build.
    pub(crate) is_stored: bool,
    /// What its kernels compute, such as `multiply, sum`, if their names do not say.
    pub(crate) steps: String,
}

impl ProgramText {
    /// What profiles and errors call the kernel `name`.
    fn title_of(&self, name: &str) -> String {
        match name.ends_with(&self.steps) {
            true => name.into(),
            false => format!("{name}({})", self.steps),
        }
    }

    fn build(&self, context: &Context, device: &Device) -> crate::Result<BareProgram> {
        if self.is_stored {
            return disk_cache::build(context, device, &self.source, &self.options);
        }
        let program = BareProgram::from_source(context, &self.source)?;
        program.build(std::slice::from_ref(device), &self.options, None).map(|()| program)
    }
}

/// A kernel that was built for one device.
pub(crate) struct CachedKernel {
    pub(crate) bare: BareKernel,
    /// One that needs many registers may allow smaller work-groups than its device does.
    pub(crate) max_group_size: usize,
}

struct Entry {
    kernels: Vec<(Box<str>, Arc<CachedKernel>)>,
    program: Arc<BareProgram>,
}

/// The words that a value's `Hash` writes, kept in full. Unlike hashes, two keys cannot collide.
#[derive(Default)]
pub(crate) struct Key(SmallVec<[u64; 96]>);

impl Key {
    pub(crate) fn words(&self) -> &[u64] {
        &self.0
    }

    #[inline]
    pub(crate) fn extend(&mut self, words: &[u64]) {
        self.0.extend_from_slice(words);
    }
}

macro_rules! one_word_each {
    ($($method:ident $type:ty),*) => {$(
        #[inline]
        fn $method(&mut self, value: $type) {
            self.0.push(value as u64);
        }
    )*};
}

impl Hasher for Key {
    one_word_each!(write_u8 u8, write_u16 u16, write_u32 u32, write_u64 u64, write_usize usize);

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.write_usize(bytes.len());
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|word| self.0.push(u64::from_ne_bytes(*word)));
        self.0.push(rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    }

    fn finish(&self) -> u64 {
        unreachable!("the words are the key")
    }
}

impl KernelCache {
    /// How many kernels it holds.
    pub(crate) fn len(&self) -> usize {
        self.programs.lock().iter().map(|(_, entry)| entry.kernels.len()).sum()
    }

    /// The launch that was last remembered under `key`, unless it has made room for others.
    #[inline]
    pub(crate) fn recall<T: Any + Send + Sync>(&self, key: &Key) -> Option<Arc<T>> {
        let launch = self.launches.lock().get(&*key.0)?.clone();
        launch.downcast().ok()
    }

    /// `launch` must not own the context.
    pub(crate) fn remember<T: Any + Send + Sync>(&self, key: &Key, launch: T) -> Arc<T> {
        let (key, launch) = (key.0.as_slice().into(), Arc::new(launch));
        let evicted = self.launches.lock().push(key, launch.clone());
        drop(evicted);
        launch
    }

    /// The kernel `name` of the program that `key` stands for, whose text `source` gives if needed.
    ///
    /// No lock is held while it builds, so two threads may both build a program; one is kept.
    pub(crate) fn get_or_build<E: From<crate::Error>>(
        &self,
        context: &Context,
        device: &Device,
        name: &str,
        key: &impl Hash,
        source: impl FnOnce() -> Result<ProgramText, E>,
    ) -> Result<Arc<CachedKernel>, E> {
        let mut words = Key::default();
        (key, device.id()).hash(&mut words);
        let known = match self.programs.lock().get(&*words.0) {
            Some(entry) => match entry.kernels.iter().find(|(known, _)| **known == *name) {
                Some((_, kernel)) => return Ok(kernel.clone()),
                None => Some(entry.program.clone()),
            },
            None => None,
        };
        let (program, title) = match known {
            Some(program) => (program, name.into()),
            None => {
                let text = source()?;
                let title = text.title_of(name);
                let _timed = Stopwatch::compiling(&title);
                (Arc::new(text.build(context, device)?), title)
            }
        };
        let mut bare = BareKernel::new(&program, name)?;
        bare.name = title;
        bare.is_private = true;
        let max_group_size = bare.work_group_info(device, opencl_sys::CL_KERNEL_WORK_GROUP_SIZE)?;
        let kernel = Arc::new(CachedKernel { bare, max_group_size });
        let mut programs = self.programs.lock();
        let mut entry = programs
            .pop(&*words.0)
            .unwrap_or_else(|| Entry { kernels: Vec::new(), program: program.clone() });
        entry.kernels.push((name.into(), kernel.clone()));
        let evicted = programs.push(words.0.as_slice().into(), entry);
        drop((programs, evicted));
        Ok(kernel)
    }
}
