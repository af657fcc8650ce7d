//! Numbers a queue's commands and knows how far they have got, mostly without events.
//!
//! On an in-order queue a command normally has no event. Whoever needs to wait for it gets a later
//! event as a *fence*, a new marker if need be. Commands are *tracked*, each with an event of its
//! own, where a later event cannot stand for them: on out-of-order queues, and while a
//! user event is unset, since a late marker could land behind that gate.
//!
//! The latest command may be *owed* a fence: it gets one before the next command, if its
//! [slot](FenceSlot) is still alive then.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use crate::error::Result;
use crate::sync::modelled::AtomicU64;
use crate::sync::{Mutex, rank};

/// The most commands that are enqueued without a flush, so that the device starts on them.
const FLUSH_EVERY: u32 = 32;
/// How often [`Timeline::expects_no_use`] says no: at first, and after two owed fences were needed
/// within a few commands. Markers that are farther apart cost less than an event for each command.
const FIRST_DOUBTS: u32 = 64;
const LATER_DOUBTS: u32 = 1024;
const FEW_COMMANDS: u64 = 8;

/// Gets a fence that ends with one command and covers no later one, and the fence's number.
pub(crate) type FenceSlot<F> = OnceLock<(u64, F)>;

/// The driver's side of a timeline.
pub(crate) trait Stream {
    type Fence: Clone;

    /// Enqueues a command that ends after all earlier ones.
    fn marker(&self) -> Result<Self::Fence>;

    fn flush(&self) -> Result<()>;

    /// Whether a flush would return. One that is put off stays owed.
    fn can_flush(&self) -> bool {
        true
    }

    /// Whether a flush that fails a command may leave the earlier ones for the next flush.
    fn flush_may_stop_short(&self) -> bool {
        false
    }

    /// Whether the fence's command has ended, well or badly.
    fn has_ended(&self, fence: &Self::Fence) -> bool;

    /// Whether the fence's command is sure to fail, though the driver may not have ended it yet.
    fn is_sure_to_fail(&self, _fence: &Self::Fence) -> bool {
        false
    }

    /// Whether the driver may start a command once the one before it has failed, while still
    /// earlier ones have yet to end.
    fn may_lose_order(&self) -> bool {
        false
    }

    /// Called once for each ended fence, before its commands count as ended. `since` runs from the
    /// first command that the fence covers to the queue's latest. `is_alone` is whether the fence
    /// covers only its own command.
    fn retire(&self, _fence: &Self::Fence, _since: RangeInclusive<u64>, _is_alone: bool) {}
}

pub(crate) struct Timeline<S: Stream> {
    in_order: bool,
    /// All commands up to this number have ended. Written only under the lock.
    completed: AtomicU64,
    /// Only a hint, so threads may lose each other's changes.
    doubts: AtomicU32,
    state: Mutex<State<S>, rank::Timeline>,
}

struct State<S: Stream> {
    stream: S,
    submitted: u64,
    unflushed: u32,
    /// The events of commands not yet known to have ended, by number.
    fences: VecDeque<(u64, S::Fence)>,
    /// The number of fences at which ended ones are next looked for behind an unfinished one.
    compact_at: usize,
    owed: Option<Weak<FenceSlot<S::Fence>>>,
    /// The number of the latest marker that paid such a debt.
    last_paid: u64,
}

impl<S: Stream> Timeline<S> {
    pub(crate) fn new(stream: S, in_order: bool) -> Self {
        let (fences, owed, last_paid) = Default::default();
        let state =
            State { stream, submitted: 0, unflushed: 0, fences, compact_at: 0, owed, last_paid };
        let (completed, doubts) = (AtomicU64::new(0), FIRST_DOUBTS.into());
        Self { in_order, completed, doubts, state: Mutex::new(state) }
    }

    /// A timeline that holds one given event, and that event's number.
    pub(crate) fn of_one(stream: S, fence: S::Fence) -> (Self, u64) {
        let mut timeline = Self::new(stream, false);
        let number = timeline.state.get_mut().count(Some(fence));
        (timeline, number)
    }

    #[inline]
    pub(crate) fn is_in_order(&self) -> bool {
        self.in_order
    }

    /// Whether the command is already known to have ended. Zero stands for no command.
    #[inline]
    pub(crate) fn is_known_complete(&self, number: u64) -> bool {
        number <= self.completed.load(Ordering::Acquire)
    }

    /// Enqueues one command and returns its number and its event, if it has one.
    ///
    /// One that will be `polled` is tracked too, to save the marker. `enqueue` is told whether the
    /// timeline needs an event, and of any fence that it must add to its wait list to stay in order.
    /// A `slot`, which needs a queue that is in order, gets the command's event or is owed a fence.
    #[inline]
    pub(crate) fn submit(
        &self,
        gated: bool,
        polled: bool,
        slot: Option<&Arc<FenceSlot<S::Fence>>>,
        enqueue: impl FnOnce(&S, bool, Option<&S::Fence>) -> Result<Option<S::Fence>>,
    ) -> Result<(u64, Option<S::Fence>)> {
        let state = &mut *self.state.lock();
        self.retire_fences(state);
        if state.owed.is_some() {
            self.pay_owed(state)?;
        }
        if gated && self.in_order {
            self.ensure_fence(state)?;
        }
        let tracked = gated || polled || !self.in_order;
        let overtaken =
            if self.in_order && state.fences.len() > 1 { state.overtaken() } else { None };
        let fence = enqueue(&state.stream, tracked, overtaken)?;
        let number = state.count(fence.as_ref().filter(|_| tracked).cloned());
        match (slot, &fence) {
            (Some(slot), Some(fence)) => _ = slot.set((number, fence.clone())),
            (Some(slot), None) => state.owed = Some(Arc::downgrade(slot)),
            (None, _) => {}
        }
        if state.unflushed >= FLUSH_EVERY && !gated {
            // The command is enqueued either way, and whoever waits for it flushes again.
            let _ = state.flush();
        }
        Ok((number, fence))
    }

    /// Whether nobody is likely to need the next command's event.
    #[inline]
    pub(crate) fn expects_no_use(&self) -> bool {
        let doubts = self.doubts.load(Ordering::Relaxed);
        self.doubts.store(doubts.saturating_sub(1), Ordering::Relaxed);
        doubts == 0
    }

    /// What `slot` has, or else now gets.
    pub(crate) fn fence_for(&self, slot: &FenceSlot<S::Fence>) -> Result<(u64, S::Fence)> {
        self.fill(&mut self.state.lock(), slot).cloned()
    }

    /// Gives the latest command any fence that it is owed, before other code enqueues more.
    pub(crate) fn settle(&self) -> Result<()> {
        self.pay_owed(&mut self.state.lock())
    }

    #[inline]
    fn pay_owed(&self, state: &mut State<S>) -> Result<()> {
        if let Some(slot) = state.owed.as_ref().and_then(Weak::upgrade) {
            self.fill(state, &slot)?;
        }
        state.owed = None;
        Ok(())
    }

    #[cold]
    fn fill<'s>(
        &self,
        state: &mut State<S>,
        slot: &'s FenceSlot<S::Fence>,
    ) -> Result<&'s (u64, S::Fence)> {
        if let Some(filled) = slot.get() {
            return Ok(filled);
        }
        let marker = state.stream.marker()?;
        let number = state.count(Some(marker.clone()));
        if number - std::mem::replace(&mut state.last_paid, number) <= FEW_COMMANDS {
            self.doubts.store(LATER_DOUBTS, Ordering::Relaxed);
        }
        Ok(slot.get_or_init(|| (number, marker)))
    }

    /// A flushed, unfinished event that must end before command `number` has surely ended,
    /// or `None` if it has.
    pub(crate) fn blocker(&self, number: u64) -> Result<Option<S::Fence>> {
        if self.is_known_complete(number) {
            return Ok(None);
        }
        self.latest_unfinished(&mut self.state.lock(), number, |_, _| true)
    }

    /// Whether command `number` has ended. `None` if another thread has the lock: that thread may be
    /// inside the driver for any time.
    pub(crate) fn has_ended_unless_busy(&self, number: u64) -> Option<bool> {
        if self.is_known_complete(number) {
            return Some(true);
        }
        let blocker = self.latest_unfinished(&mut *self.state.try_lock()?, number, |_, _| true);
        Some(matches!(blocker, Ok(None)))
    }

    /// Like [`blocker`](Self::blocker), for a command to wait for. It skips a fence that is sure
    /// to fail, since waiting for that would only fail the new command too.
    pub(crate) fn fence_to_follow(&self, number: u64) -> Result<Option<S::Fence>> {
        if self.is_known_complete(number) {
            return Ok(None);
        }
        let may_run = |stream: &S, fence: &S::Fence| !stream.is_sure_to_fail(fence);
        self.latest_unfinished(&mut self.state.lock(), number, may_run)
    }

    fn latest_unfinished(
        &self,
        state: &mut State<S>,
        number: u64,
        counts: fn(&S, &S::Fence) -> bool,
    ) -> Result<Option<S::Fence>> {
        self.retire_fences(state);
        if self.is_known_complete(number) {
            return Ok(None);
        }
        let index = state.fences.partition_point(|(fenced, _)| *fenced < number);
        if self.in_order && index == state.fences.len() {
            self.ensure_fence(state)?;
        }
        state.flush()?;
        // A command can fail before its predecessors end, so their fences count too.
        let candidates = match state.fences.get(index) {
            Some(_) if self.in_order => 0..index + 1,
            Some((fenced, _)) if *fenced == number => index..index + 1,
            _ => 0..0,
        };
        let fences = state.fences.range(candidates).rev().map(|(_, fence)| fence);
        let blocks =
            |fence: &&S::Fence| !state.stream.has_ended(fence) && counts(&state.stream, fence);
        let blocker = fences.into_iter().find(blocks).cloned();
        if blocker.is_none() {
            self.retire_fences(state);
        }
        Ok(blocker)
    }

    /// Notes that command `number` succeeded, and so on an in-order queue did the earlier ones.
    pub(crate) fn note_success(&self, number: u64) {
        if self.is_known_complete(number) {
            return;
        }
        let state = &mut *self.state.lock();
        self.retire_fences(state);
        if self.in_order && state.fences.front().is_none_or(|(fenced, _)| *fenced > number) {
            self.completed.fetch_max(number, Ordering::Release);
        }
    }

    /// The fewest commands to wait for, so that everything submitted so far has ended.
    pub(crate) fn outstanding(&self) -> Vec<u64> {
        let state = &mut *self.state.lock();
        self.retire_fences(state);
        if self.is_known_complete(state.submitted) {
            Vec::new()
        } else if self.in_order {
            vec![state.submitted]
        } else {
            state.fences.iter().map(|(number, _)| *number).collect()
        }
    }

    /// The commands that may have failed with command `number`, or used its result: on an in-order
    /// queue it may have failed only because an earlier one did.
    pub(crate) fn may_have_failed_with(&self, number: u64) -> RangeInclusive<u64> {
        let state = &mut *self.state.lock();
        self.retire_fences(state);
        self.first_unknown(number)..=state.submitted
    }

    fn first_unknown(&self, number: u64) -> u64 {
        let next = self.completed.load(Ordering::Relaxed) + 1;
        if self.in_order { next.min(number) } else { number }
    }

    /// Notes the ends of all fences, those that have overtaken an earlier one too.
    pub(crate) fn poll_fences(&self) {
        let state = &mut *self.state.lock();
        self.retire_fences(state);
        state.fences.iter().for_each(|(_, fence)| _ = state.stream.has_ended(fence));
    }

    /// The fences of command `first` and those after it.
    pub(crate) fn fences_from(&self, first: u64) -> Vec<S::Fence> {
        let fences = &self.state.lock().fences;
        let start = fences.partition_point(|(number, _)| *number < first);
        fences.range(start..).map(|(_, fence)| fence.clone()).collect()
    }

    pub(crate) fn flush(&self) -> Result<()> {
        self.state.lock().flush()
    }

    /// Gives every command a flushed fence, after which `close` may take the stream's queue away.
    pub(crate) fn close<T>(&self, close: impl FnOnce(&mut S) -> T) -> Result<T> {
        let state = &mut *self.state.lock();
        if !self.is_known_complete(state.submitted) {
            if self.in_order {
                self.ensure_fence(state)?;
            }
            state.flush()?;
        }
        state.unflushed = 0;
        Ok(close(&mut state.stream))
    }

    /// Makes sure that the last command has ended or has a fence.
    fn ensure_fence(&self, state: &mut State<S>) -> Result<()> {
        // The fence that tells how a command has ended must be the one in its slot.
        self.pay_owed(state)?;
        let fenced = state.fences.back().is_some_and(|(number, _)| *number == state.submitted);
        if !fenced && !self.is_known_complete(state.submitted) {
            let marker = state.stream.marker()?;
            state.count(Some(marker));
        }
        Ok(())
    }

    #[inline]
    fn retire_fences(&self, state: &mut State<S>) {
        while let Some((number, fence)) = state.fences.front() {
            if !state.stream.has_ended(fence) {
                if !self.in_order && state.fences.len() >= state.compact_at {
                    state.compact();
                }
                return;
            }
            let first = self.first_unknown(*number);
            state.stream.retire(fence, first..=state.submitted, first == *number);
            self.completed.fetch_max(*number, Ordering::Release);
            state.fences.pop_front();
        }
    }
}

impl<S: Stream> State<S> {
    fn count(&mut self, fence: Option<S::Fence>) -> u64 {
        self.submitted += 1;
        self.unflushed = self.unflushed.saturating_add(1);
        self.fences.extend(fence.map(|fence| (self.submitted, fence)));
        self.submitted
    }

    /// The latest unfinished fence, if the last command has failed before that ended. The next
    /// command would follow only the failed one, and so overtake the rest.
    fn overtaken(&self) -> Option<&S::Fence> {
        let (number, last) = self.fences.back().filter(|_| self.stream.may_lose_order())?;
        if *number != self.submitted || !self.stream.has_ended(last) {
            return None;
        }
        self.fences.iter().rev().map(|(_, fence)| fence).find(|it| !self.stream.has_ended(it))
    }

    fn flush(&mut self) -> Result<()> {
        if self.unflushed > 0 && self.stream.can_flush() {
            self.stream.flush()?;
            if self.stream.flush_may_stop_short() {
                // Each flush ends at least the last command that is left.
                let fences = self.fences.iter().rev();
                let mut left = fences.filter(|(_, fence)| !self.stream.has_ended(fence));
                left.try_for_each(|_| self.stream.flush())?;
            }
            self.unflushed = 0;
        }
        Ok(())
    }

    /// Drops ended fences from the middle. The last stays, so that `completed` reaches `submitted`.
    fn compact(&mut self) {
        let Self { stream, fences, submitted, .. } = self;
        fences.retain(|(number, fence)| {
            let goes = number != submitted && stream.has_ended(fence);
            if goes {
                stream.retire(fence, *number..=*submitted, true);
            }
            !goes
        });
        self.compact_at = 2 * fences.len() + 8;
    }
}
