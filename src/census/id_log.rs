//! Tells which objects a thread made during some time, at no cost to making them: a thread draws
//! its ids in batches, and a log notes the batches.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::Spares;
use crate::sync::Mutex;

/// The ids that threads drew while they were [joined](Self::join) to it.
#[derive(Clone, Debug, Default)]
pub(crate) struct IdLog(Arc<Mutex<Vec<Range<u64>>>>);

/// Until this is dropped, the ids that its thread draws go into the log.
#[derive(Debug)]
pub(crate) struct Logging(pub(crate) IdLog, PhantomData<*const ()>);

impl IdLog {
    pub(crate) fn join(&self) -> Logging {
        Spares::with(|spares| {
            spares.ids = 0..0;
            spares.id_logs.push(self.clone());
        });
        Logging(self.clone(), PhantomData)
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

impl Drop for Logging {
    fn drop(&mut self) {
        Spares::with(|spares| {
            spares.ids = 0..0;
            if let Some(own) = spares.id_logs.iter().rposition(|c| Arc::ptr_eq(&c.0, &self.0.0)) {
                spares.id_logs.remove(own);
            }
        });
    }
}
