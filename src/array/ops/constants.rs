//! Read-only arrays that the context keeps from one call to the next.

use std::any::TypeId;
use std::hash::Hash;

use super::transfer::check_element;
use crate::array::codegen::recording::{Origin, Witness};
use crate::array::{Array, DType, Element, Executor, Layout, Order, Result};
use crate::kernel_cache::Key;
use crate::{Buffer, MemFlags};

fn key_of<K: Hash + 'static>(key: &K, dtype: DType) -> Key {
    let mut words = Key::default();
    (TypeId::of::<K>(), dtype, key).hash(&mut words);
    words
}

fn as_vector(table: Buffer, dtype: DType) -> Result<Array> {
    let layout = Layout::dense(&[table.size() / dtype.size()], Order::C)?;
    Array::from_memory(table, dtype, layout)
}

impl Executor<'_> {
    /// The vector that the context has under `key`, if it still does.
    #[track_caller]
    pub(in crate::array) fn table_under(&self, key: &[u64], dtype: DType) -> Result<Option<Array>> {
        let Some(table) = self.queue().context().kept_table(key)? else { return Ok(None) };
        let table = as_vector(table, dtype)?;
        self.tell_witness(|it| it.note_array(&table, Origin::Table(key.into(), dtype)));
        Ok(Some(table))
    }

    /// A read-only array with one axis, which the context keeps under `key`. `make` gives its
    /// values, at least one, and is called only if they are not kept.
    ///
    /// A context keeps 64 MiB of these, 1/32 of its largest allocation or twice the largest of them,
    /// whichever is most, and drops them when memory runs out. It keeps none that takes more than 64 MiB
    /// and 1/20 of a device's memory. Keys of different types never meet, so a type of your own keeps
    /// your tables apart from those of other code.
    ///
    /// ```
    /// # let workspace = clkeep::array::Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// #[derive(Hash)]
    /// struct Squares(u32);
    /// let squares = on.constant(&Squares(4), || (0..4u32).map(|n| n * n).collect())?;
    /// assert_eq!(on.to_vec::<u32>(&squares)?, [0, 1, 4, 9]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn constant<K: Hash + 'static, T: Element>(
        &self,
        key: &K,
        make: impl FnOnce() -> Vec<T>,
    ) -> Result<Array> {
        check_element::<T>()?;
        let (context, key) = (self.queue().context(), key_of(key, T::DTYPE));
        if let Some(table) = self.table_under(key.words(), T::DTYPE)? {
            return Ok(table);
        }
        // No lock is held, so two threads may both make it.
        let (values, flags) = (make(), MemFlags::READ_ONLY | MemFlags::COPY_HOST_PTR);
        let stored = T::as_stored(&values);
        let (host, bytes) = (stored.as_ptr().cast_mut().cast(), size_of_val(stored));
        // SAFETY: the driver only reads the slice, and only during the call.
        let table = unsafe { Buffer::from_host(context, flags, host, bytes) }?;
        context.keep_table(key.words(), &table)?;
        as_vector(table, T::DTYPE)
    }

    /// The same for a vector of `dtype` that `compute` makes on the device. Keeping it takes one
    /// wait, and so is left out while a user event could hold that up.
    #[track_caller]
    pub(crate) fn kept<K: Hash + 'static>(
        &self,
        key: &K,
        dtype: DType,
        compute: impl FnOnce() -> Result<Array>,
    ) -> Result<Array> {
        let (context, key) = (self.queue().context(), key_of(key, dtype));
        if let Some(table) = self.table_under(key.words(), dtype)? {
            return Ok(table);
        }
        self.tell_witness(Witness::note_other_work);
        let computed = compute()?;
        let bytes = computed.len() * dtype.size();
        if bytes > context.largest_table() || context.is_gated() {
            return Ok(computed);
        }
        let table = Buffer::new(context, bytes)?;
        let copy = as_vector(table.clone(), dtype)?;
        self.assign(&copy, &computed)?;
        // Reading an element waits for them all, and fails if they have.
        self.queue().read_vec::<u8>(copy.memory(), 0, 1)?;
        context.keep_table(key.words(), &table)?;
        Ok(copy)
    }
}
