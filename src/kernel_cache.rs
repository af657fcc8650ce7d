//! The kernels that a context has compiled for array operations.

use std::any::Any;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::kernel::BareKernel;
use crate::program::BareProgram;
use crate::sync::SpinMutex;
use crate::{Context, Device, disk_cache};

/// The most programs that a context keeps. The one unused for longest goes first.
const CAPACITY: usize = 1024;
/// The most launches that a context remembers. Each key has one place, and takes it from any other.
const PLACES: u64 = 128;

/// Holds bare driver handles only, so that it has no way back to its context.
#[derive(Default)]
pub(crate) struct KernelCache {
    programs: SpinMutex<Programs>,
    launches: SpinMutex<Vec<Option<Launch>>>,
}

/// A key, and whatever it takes to repeat a launch of one of the kernels.
type Launch = (Box<[u64]>, Arc<dyn Any + Send + Sync>);

/// A kernel that was built for one device.
pub(crate) struct CachedKernel {
    pub(crate) bare: BareKernel,
    /// One that needs many registers may allow smaller work-groups than its device does.
    pub(crate) max_group_size: usize,
}

#[derive(Default)]
struct Programs {
    by_key: FxHashMap<Box<[u64]>, Entry>,
    /// Counts look-ups.
    clock: u64,
}

struct Entry {
    kernels: Vec<(&'static str, Arc<CachedKernel>)>,
    program: Arc<BareProgram>,
    last_used: u64,
}

/// All that a value feeds to a hasher. Unlike a hash, it tells unequal values apart.
#[derive(Default)]
pub(crate) struct Key(SmallVec<[u64; 96]>);

impl Key {
    #[inline]
    fn place(&self) -> usize {
        let mut hasher = FxHasher::default();
        self.0.iter().for_each(|word| hasher.write_u64(*word));
        (hasher.finish() % PLACES) as usize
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
        self.programs.lock().by_key.values().map(|entry| entry.kernels.len()).sum()
    }

    /// The launch that was last remembered under `key`, unless another has taken its place.
    #[inline]
    pub(crate) fn recall<T: Any + Send + Sync>(&self, key: &Key) -> Option<Arc<T>> {
        let launches = self.launches.lock();
        let (known, launch) = launches.get(key.place())?.as_ref()?;
        (**known == *key.0).then(|| launch.clone())?.downcast().ok()
    }

    /// `launch` must not own the context.
    pub(crate) fn remember(&self, key: &Key, launch: impl Any + Send + Sync) {
        let new: Launch = (key.0.as_slice().into(), Arc::new(launch));
        let mut launches = self.launches.lock();
        launches.resize(PLACES as usize, None);
        let old = launches[key.place()].replace(new);
        drop((launches, old));
    }

    /// The kernel `name` of the program that `key` stands for, whose text `source` gives if needed.
    ///
    /// No lock is held while it builds, so two threads may both build a program; one is kept.
    pub(crate) fn get_or_build<E: From<crate::Error>>(
        &self,
        context: &Context,
        device: &Device,
        name: &'static str,
        key: &impl Hash,
        source: impl FnOnce() -> Result<String, E>,
    ) -> Result<Arc<CachedKernel>, E> {
        let mut words = Key::default();
        (key, device.id()).hash(&mut words);
        let known = match self.programs.lock().find(&words.0) {
            Some(entry) => match entry.kernels.iter().find(|(known, _)| *known == name) {
                Some((_, kernel)) => return Ok(kernel.clone()),
                None => Some(entry.program.clone()),
            },
            None => None,
        };
        let program = match known {
            Some(program) => program,
            None => Arc::new(disk_cache::build(context, device, &source()?, options(device))?),
        };
        let mut bare = BareKernel::new(&program, name)?;
        bare.is_private = true;
        let max_group_size = bare.work_group_info(device, opencl_sys::CL_KERNEL_WORK_GROUP_SIZE)?;
        let kernel = Arc::new(CachedKernel { bare, max_group_size });
        let evicted = self.programs.lock().insert(&words.0, &program, name, &kernel);
        drop(evicted);
        Ok(kernel)
    }
}

impl Programs {
    fn find(&mut self, key: &[u64]) -> Option<&Entry> {
        self.clock += 1;
        let entry = self.by_key.get_mut(key)?;
        entry.last_used = self.clock;
        Some(entry)
    }

    /// Adds a kernel, and returns the entry that made room for it.
    fn insert(
        &mut self,
        key: &[u64],
        program: &Arc<BareProgram>,
        name: &'static str,
        kernel: &Arc<CachedKernel>,
    ) -> Option<Entry> {
        let new = || Entry { kernels: Vec::new(), program: program.clone(), last_used: self.clock };
        self.by_key.entry(key.into()).or_insert_with(new).kernels.push((name, kernel.clone()));
        if self.by_key.len() <= CAPACITY {
            return None;
        }
        let oldest = self.by_key.iter().min_by_key(|(_, entry)| entry.last_used)?.0.clone();
        self.by_key.remove(&oldest)
    }
}

/// PoCL prints its warnings on stderr, and generated code has harmless ones.
fn options(device: &Device) -> &'static str {
    if device.limits().correctly_rounded_divide {
        "-w -cl-fp32-correctly-rounded-divide-sqrt"
    } else {
        "-w"
    }
}
