//! The allocators and pools of `clkeep.tools`.

use clkeep::{
    Allocator, BufferAllocator, Context, MemFlags, MemoryPool, SVMAllocator, SVMFlags, SVMPool,
};
use clkeep::{PoolStats, SizeClasses, sys};
use pyo3::prelude::*;

use crate::context::PyContext;
use crate::error::{Raise, collecting_if_full};
use crate::memory::{byte_count, uninitialised, wrap_memory};
use crate::queue::PyQueue;
use crate::wrapper::ours;

#[inline]
fn allocate<M: Into<clkeep::Memory>>(
    size: &Bound<'_, PyAny>,
    source: impl Fn(usize) -> clkeep::Result<M>,
) -> PyResult<Py<PyAny>> {
    let bytes = size.extract().or_else(|_| byte_count("allocate", size.extract()?))?;
    wrap_memory(size.py(), uninitialised(collecting_if_full(size.py(), || source(bytes))?))
}

/// Makes buffers when called with a size.
#[pyclass(name = "AllocatorBase", module = "clkeep.tools", frozen, subclass, weakref, dict)]
struct PyBufferAllocator(BufferAllocator);

#[pymethods]
impl PyBufferAllocator {
    /// A new buffer, or `None` for no bytes.
    fn __call__(&self, size: &Bound<'_, PyAny>) -> PyResult<Option<Py<PyAny>>> {
        (!size.eq(0)?).then(|| allocate(size, |bytes| self.0.allocate(bytes))).transpose()
    }

    #[getter]
    fn _id(&self) -> u64 {
        self.0.id()
    }
}

/// Makes buffers that get their memory at once, so that running out of it shows here.
#[pyclass(name = "ImmediateAllocator", module = "clkeep.tools", extends = PyBufferAllocator, frozen, subclass)]
struct PyImmediateAllocator;

#[pymethods]
impl PyImmediateAllocator {
    #[new]
    #[pyo3(signature = (queue, mem_flags=sys::CL_MEM_READ_WRITE))]
    fn new(
        #[pyo3(from_py_with = ours)] queue: &PyQueue,
        mem_flags: u64,
    ) -> PyResult<PyClassInitializer<Self>> {
        let allocator =
            BufferAllocator::immediate(queue.handle()?, MemFlags::from_bits_retain(mem_flags));
        Ok(PyClassInitializer::from(PyBufferAllocator(allocator.raise()?)).add_subclass(Self))
    }
}

/// Makes buffers, and leaves it to the driver when they get their memory.
#[pyclass(name = "DeferredAllocator", module = "clkeep.tools", extends = PyBufferAllocator, frozen, subclass)]
struct PyDeferredAllocator;

#[pymethods]
impl PyDeferredAllocator {
    #[new]
    #[pyo3(signature = (context, mem_flags=sys::CL_MEM_READ_WRITE))]
    fn new(
        #[pyo3(from_py_with = ours)] context: &PyContext,
        mem_flags: u64,
    ) -> PyResult<PyClassInitializer<Self>> {
        let allocator =
            BufferAllocator::deferred(context.handle()?, MemFlags::from_bits_retain(mem_flags));
        Ok(PyClassInitializer::from(PyBufferAllocator(allocator.raise()?)).add_subclass(Self))
    }
}

/// Makes shared virtual memory when called with a size.
#[pyclass(name = "SVMAllocator", module = "clkeep.tools", frozen, subclass, weakref, dict)]
struct PySVMAllocator(SVMAllocator);

#[pymethods]
impl PySVMAllocator {
    #[new]
    #[pyo3(signature = (context, alignment=0, flags=sys::CL_MEM_READ_WRITE, queue=None))]
    fn new(
        #[pyo3(from_py_with = ours)] context: &PyContext,
        alignment: u32,
        flags: u64,
        #[pyo3(from_py_with = ours)] queue: Option<&PyQueue>,
    ) -> PyResult<Self> {
        let (flags, queue) =
            (SVMFlags::from_bits_retain(flags), queue.map(PyQueue::handle).transpose()?);
        SVMAllocator::with_flags(context.handle()?, flags, alignment, queue).raise().map(Self)
    }

    fn __call__(&self, size: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        allocate(size, |bytes| self.0.allocate(bytes))
    }

    #[getter]
    fn _id(&self) -> u64 {
        self.0.id()
    }
}

/// What a pool had handed out and what it held, at one moment.
#[pyclass(name = "PoolStats", module = "clkeep.tools", frozen, get_all)]
pub(crate) struct PyPoolStats {
    /// The bytes that the live allocations asked for.
    requested_bytes: usize,
    /// The bytes in their blocks.
    active_bytes: usize,
    active_blocks: usize,
    /// The bytes kept for reuse.
    held_bytes: usize,
    held_blocks: usize,
    /// The most that active and held bytes have been together.
    peak_bytes: usize,
    /// Allocations that got a held block.
    hits: u64,
    /// Allocations that got a new block.
    misses: u64,
    /// Times that memory ran out, and the pool trimmed and tried again.
    retries: u64,
    summary: String,
}

impl From<PoolStats> for PyPoolStats {
    fn from(stats: PoolStats) -> Self {
        let PoolStats {
            requested_bytes, active_bytes, active_blocks, held_bytes, held_blocks, ..
        } = stats;
        let PoolStats { peak_bytes, hits, misses, retries, .. } = stats;
        let summary = stats.to_string();
        Self {
            requested_bytes,
            active_bytes,
            active_blocks,
            held_bytes,
            held_blocks,
            peak_bytes,
            hits,
            misses,
            retries,
            summary,
        }
    }
}

#[pymethods]
impl PyPoolStats {
    fn __repr__(&self) -> &str {
        &self.summary
    }
}

/// `context`, once its deferred arrays have their memory and have let go of their operands. One
/// that cannot be computed raises when it is read.
pub(crate) fn with_all_arrays(context: &Context) -> &Context {
    let _ = context.start_all_deferred();
    context
}

macro_rules! pool {
    ($(#[$doc:meta])* $class:ident($pool:ident) named $name:literal over $allocator:ident) => {
        $(#[$doc])*
        ///
        /// Call it with a size, or pass it as an array's `allocator`. Blocks may be dropped while
        /// commands use them, and reused from any queue.
        #[pyclass(name = $name, module = "clkeep.tools", frozen, subclass, weakref, dict)]
        struct $class($pool);

        impl $class {
            fn present_stats(&self) -> PoolStats {
                with_all_arrays(self.0.context());
                self.0.stats()
            }
        }

        #[pymethods]
        impl $class {
            #[new]
            #[pyo3(signature = (allocator, leading_bits_in_bin_id=4, *, max_held_bytes=None))]
            fn new(
                #[pyo3(from_py_with = ours)] allocator: &$allocator,
                leading_bits_in_bin_id: u32,
                max_held_bytes: Option<usize>,
            ) -> PyResult<Self> {
                let classes = SizeClasses::new(leading_bits_in_bin_id).raise()?;
                let pool = $pool::with_size_classes(&allocator.0, classes);
                max_held_bytes.into_iter().for_each(|bytes| pool.set_max_held_bytes(bytes));
                Ok(Self(pool))
            }

            /// A block of at least `size` bytes, with whatever it last held.
            fn allocate(&self, size: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
                allocate(size, |bytes| self.0.allocate(bytes))
            }

            fn __call__(&self, size: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
                self.allocate(size)
            }

            /// Frees every held block, each as soon as its last command has ended.
            fn free_held(&self) {
                with_all_arrays(self.0.context());
                self.0.free_held();
            }

            /// Frees every held block, and from now on every dropped one.
            fn stop_holding(&self) {
                self.0.stop_holding();
            }

            /// The cap on held bytes. At first it is a quarter of the device's memory, for all of
            /// the device's pools together.
            #[getter]
            fn max_held_bytes(&self) -> usize {
                self.0.max_held_bytes()
            }

            #[setter]
            fn set_max_held_bytes(&self, bytes: usize) {
                self.0.set_max_held_bytes(bytes);
            }

            /// All of the pool's figures, at one moment.
            #[getter]
            fn stats(&self) -> PyPoolStats {
                self.present_stats().into()
            }

            #[getter]
            fn held_blocks(&self) -> usize {
                self.present_stats().held_blocks
            }

            #[getter]
            fn active_blocks(&self) -> usize {
                self.present_stats().active_blocks
            }

            /// The bytes in all of the pool's blocks, active and held.
            #[getter]
            fn managed_bytes(&self) -> usize {
                let stats = self.present_stats();
                stats.active_bytes + stats.held_bytes
            }

            /// The bytes that the live allocations asked for.
            #[getter(active_bytes)]
            fn requested_bytes(&self) -> usize {
                self.present_stats().requested_bytes
            }

            /// The number of the smallest size class that holds `size` bytes.
            fn bin_number(&self, size: usize) -> usize {
                self.0.size_classes().class_of(size)
            }

            /// The size of a class's blocks.
            fn alloc_size(&self, bin_nr: usize) -> usize {
                self.0.size_classes().size_of(bin_nr)
            }

            #[getter]
            fn _id(&self) -> u64 {
                self.0.id()
            }

            fn __repr__(&self) -> String {
                format!("<clkeep.tools.{:?}: {}>", self.0, self.0.stats())
            }
        }
    };
}

pool! {
    /// A pool of buffers. It works on every device.
    PyMemoryPool(MemoryPool) named "MemoryPool" over PyBufferAllocator
}

pool! {
    /// A pool of shared virtual memory.
    PySVMPool(SVMPool) named "SVMPool" over PySVMAllocator
}

/// One of the core's allocators or pools.
pub(crate) trait NativeAllocator: Allocator {
    fn id(&self) -> u64;
    fn another_handle(&self) -> Box<dyn Allocator + Send + Sync>;
}

macro_rules! native_allocators {
    ($($type:ident),*) => {$(
        impl NativeAllocator for $type {
            fn id(&self) -> u64 {
                $type::id(self)
            }

            fn another_handle(&self) -> Box<dyn Allocator + Send + Sync> {
                Box::new(self.clone())
            }
        }
    )*};
}
native_allocators!(MemoryPool, SVMPool, BufferAllocator, SVMAllocator);

/// The core's allocator behind `object`, unless it must be called through Python: a subclass may
/// have its own `__call__`.
#[inline]
pub(crate) fn native_allocator<'a>(
    object: &'a Bound<'_, PyAny>,
) -> Option<&'a dyn NativeAllocator> {
    if let Ok(pool) = object.cast_exact::<PyMemoryPool>() {
        Some(&pool.get().0)
    } else if let Ok(pool) = object.cast_exact::<PySVMPool>() {
        Some(&pool.get().0)
    } else if let Ok(allocator) = object.cast_exact::<PySVMAllocator>() {
        Some(&allocator.get().0)
    } else if object.is_exact_instance_of::<PyImmediateAllocator>()
        || object.is_exact_instance_of::<PyDeferredAllocator>()
    {
        Some(&object.cast::<PyBufferAllocator>().ok()?.get().0)
    } else {
        None
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyBufferAllocator>()?;
    module.add_class::<PyImmediateAllocator>()?;
    module.add_class::<PyDeferredAllocator>()?;
    module.add_class::<PySVMAllocator>()?;
    module.add_class::<PyPoolStats>()?;
    module.add_class::<PyMemoryPool>()?;
    module.add_class::<PySVMPool>()
}
