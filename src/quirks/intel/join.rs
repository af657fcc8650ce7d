//! One user event that stands for a whole wait list, since the driver survives only one failure in
//! it.

use std::sync::Arc;

use opencl_sys as cl;

use crate::blocking::retry_quietly;
use crate::driver::Borrowed;
use crate::error::Result;
use crate::lifetime::{BareEvent, Gates, callback};
use crate::sync::{Mutex, rank};

/// The joins of one context.
pub(in crate::quirks) struct Joins {
    /// Alive whenever a command is enqueued.
    context: Borrowed,
    gates: Arc<Gates>,
    /// Oldest first.
    all: Mutex<Vec<Arc<Join>>, rank::Joins>,
    /// Runs after a callback has looked at a join, and so may have set it.
    after_callback: Box<dyn Fn() + Send + Sync>,
}

/// A relay that completes once all of some events have succeeded, and fails with the first that
/// fails.
struct Join(Mutex<Option<Unset>, rank::EventList>);

struct Unset {
    relay: Arc<BareEvent>,
    /// Those not yet seen to have succeeded.
    events: Vec<Arc<BareEvent>>,
}

impl Joins {
    pub(in crate::quirks) fn new(
        context: Borrowed,
        gates: &Arc<Gates>,
        after_callback: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (gates, after_callback) = (gates.clone(), Box::new(after_callback));
        Arc::new(Self { context, gates, all: Mutex::default(), after_callback })
    }

    /// The event of a new join, for a command that is being enqueued.
    pub(super) fn join(self: &Arc<Self>, events: &[Arc<BareEvent>]) -> Result<Arc<BareEvent>> {
        // SAFETY: the command's queue keeps the context alive.
        let relay = unsafe { BareEvent::user(self.context.0) }?;
        let unset = Unset { relay: relay.clone(), events: events.to_vec() };
        let join = Arc::new(Join(Mutex::new(Some(unset))));
        self.gates.add_relay();
        let mut all = self.all.lock();
        if all.len() == all.capacity() {
            all.retain(|join| !join.is_set());
        }
        all.push(join.clone());
        drop(all);
        self.watch(&join).inspect_err(|_| _ = join.set(&self.gates, cl::CL_COMPLETE))?;
        Ok(relay)
    }

    /// Updates a join until it is set. It watches one event at a time, since many joins share many.
    fn watch(self: &Arc<Self>, join: &Arc<Join>) -> Result<()> {
        let Some(event) = join.awaited() else { return Ok(()) };
        let (joins, join) = (self.clone(), join.clone());
        let update = move |status| {
            retry_quietly(|| {
                join.update(&joins.gates, status < 0).and_then(|()| joins.watch(&join))
            });
            (joins.after_callback)();
        };
        callback::register(event, cl::CL_COMPLETE, Box::new(update))
    }

    /// Sets the joins that are due, and returns whether that was all. The caller holds no lock.
    pub(in crate::quirks) fn update_all(&self, after_failure: bool) -> bool {
        let all = self.all.lock().clone();
        all.iter().for_each(|join| _ = join.update(&self.gates, after_failure));
        all.iter().all(|join| join.is_set())
    }
}

impl Join {
    fn is_set(&self) -> bool {
        self.0.lock().is_none()
    }

    /// An event that must end before the relay completes, unless that is set.
    fn awaited(&self) -> Option<Arc<BareEvent>> {
        self.0.lock().as_ref()?.events.last().cloned()
    }

    /// Sets the relay if that is due. It looks at every event only `after_failure`, so that a long
    /// list costs little. The caller holds no lock.
    fn update(&self, gates: &Gates, after_failure: bool) -> Result<()> {
        let outcome = self.0.lock().as_mut().map(|unset| unset.outcome(after_failure));
        outcome.transpose()?.flatten().map_or(Ok(()), |outcome| self.set(gates, outcome))
    }

    /// Sets the relay, unless that has been done. To fail it, the caller holds no lock.
    fn set(&self, gates: &Gates, outcome: i32) -> Result<()> {
        let Some(unset) = self.0.lock().take() else { return Ok(()) };
        gates.set_relay(&unset.relay, outcome).inspect_err(|_| *self.0.lock() = Some(unset))
    }
}

impl Unset {
    fn outcome(&mut self, after_failure: bool) -> Result<Option<i32>> {
        for event in self.events.iter().take_while(|_| after_failure) {
            if let failure @ Some(..0) = event.poll()? {
                return Ok(failure);
            }
        }
        while let Some(last) = self.events.last() {
            match last.poll()? {
                Some(cl::CL_COMPLETE) => self.events.pop(),
                other => return Ok(other),
            };
        }
        Ok(Some(cl::CL_COMPLETE))
    }
}
