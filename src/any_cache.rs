//! Lets an object hold a cache whose type belongs to a higher module.

use std::any::Any;
use std::sync::OnceLock;

/// Room for one cache, which is made at its first use and dropped with its holder. The cache must
/// not own that holder.
#[derive(Default)]
pub(crate) struct AnyCache(OnceLock<Box<dyn Any + Send + Sync>>);

impl AnyCache {
    /// All callers name the same type.
    #[inline]
    pub(crate) fn get<T: Any + Default + Send + Sync>(&self) -> &T {
        let cache = self.0.get_or_init(|| Box::new(T::default()));
        cache.downcast_ref().expect("a cache has one type")
    }
}
