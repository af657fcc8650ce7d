//! Tells which objects a thread made during some time, at no cost to making them: a thread draws
//! its ids in batches, and a claim notes the batches.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Stock;

/// The ids that threads drew while they were [joined](Self::join) to it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Claim(Arc<Mutex<Vec<Range<u64>>>>);

/// This thread's part in a claim, which ends when it is dropped.
#[derive(Debug)]
pub(crate) struct Joined(pub(crate) Claim, PhantomData<*const ()>);

impl Claim {
    pub(crate) fn join(&self) -> Joined {
        Stock::with(|stock| {
            stock.ids = 0..0;
            stock.claims.push(self.clone());
        });
        Joined(self.clone(), PhantomData)
    }

    pub(super) fn add(&self, batch: &Range<u64>) {
        let mut batches = self.0.lock();
        let place = batches.partition_point(|earlier| earlier.start < batch.start);
        match batches[..place].last_mut() {
            Some(earlier) if earlier.end == batch.start => earlier.end = batch.end,
            _ => batches.insert(place, batch.clone()),
        }
    }

    pub(crate) fn contains(&self, id: u64) -> bool {
        let batches = self.0.lock();
        batches.get(batches.partition_point(|batch| batch.end <= id)).is_some_and(|b| b.start <= id)
    }
}

impl Drop for Joined {
    fn drop(&mut self) {
        Stock::with(|stock| {
            stock.ids = 0..0;
            if let Some(own) = stock.claims.iter().rposition(|c| Arc::ptr_eq(&c.0, &self.0.0)) {
                stock.claims.remove(own);
            }
        });
    }
}
