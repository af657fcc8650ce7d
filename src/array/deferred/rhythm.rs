//! When to start a long run of operations, when it is worth a kernel of its own, and when waiting
//! is not worth while at all.
//!
//! All three depend only on what this thread has recorded, never on a clock or a cache, so that a
//! program gives the same bits on every run.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::array::DType;

/// The weight of recorded work from which it is cut at the next place that a loop has shown before.
pub(super) const USUAL_WEIGHT: usize = 64;
/// From this weight on, about one place in 32 will do. A loop that is longer still finds the same
/// ones.
const GREAT_WEIGHT: usize = 256;
const GREATEST_WEIGHT: usize = 512;

/// The launches that fusing a pattern must have been able to save, before it is compiled.
const WORTH_COMPILING: usize = 128;
/// That doubles as kernels pile up that were used only once, each with a debt of one for every 16
/// steps. It ends at about the time that compiling takes.
const FREE_DEBT: usize = 8;
const MOST_DOUBLINGS: usize = 9;
/// A pattern that has come this often is trusted to come again. One that earns no kernel in a single
/// [run](end_run) must come in as many runs, so that the first run warms a program up.
const FAMILIAR: usize = 8;
/// The elements that take as long as a launch.
pub(super) const ELEMENTS_PER_LAUNCH: usize = 1 << 14;
/// The most patterns that a thread keeps count of.
const MOST_PATTERNS: usize = 4096;

/// After this many batches in a row from one place have gained nothing, its operation runs at once.
const FRUITLESS_TRIES: u8 = 8;
/// It gets one more try after this many, in case the program has changed.
const BETWEEN_TRIES: u8 = 100;

/// A *place* in a program is a byte of each of the last eight operations' signatures.
#[derive(Clone, Copy)]
struct Places {
    present: u64,
    /// The bits of that which an earlier [run](end_run) has left. No loop comes back to those.
    stale: u64,
    last_cut: u64,
    /// The place since the last cut with the fewest results alive, which is likely between
    /// statements.
    quietest: (usize, u64),
    /// Where the present batch began.
    first: u64,
}

thread_local! {
    static PLACES: Cell<Places> =
        const { Cell::new(Places { present: 0, stale: !0, last_cut: 0, quietest: (usize::MAX, 0), first: 0 }) };
    /// Some places, each with how many batches from there have gained nothing.
    static FRUITLESS: [Cell<(u64, u8)>; 64] = const { [const { Cell::new((0, 0)) }; 64] };
    static WAS_SMALL: Cell<bool> = const { Cell::new(false) };
    static PATTERNS: RefCell<Patterns> = RefCell::default();
}

/// Whether to start the work so far, which has `weight` and `alive` results, before recording an
/// operation with `signature`. A loop is cut at the same place each time, and so meets the same
/// kernels.
#[inline]
pub(super) fn should_cut(signature: u64, weight: usize, alive: usize) -> bool {
    let mut places = PLACES.get();
    places.present = places.present << 8 | signature >> 56;
    places.stale <<= 8;
    let is_due = match weight {
        _ if weight < 8 || places.stale != 0 => {
            places.quietest = (usize::MAX, 0);
            false
        }
        8..USUAL_WEIGHT => {
            places.quietest = places.quietest.min((alive, places.present));
            false
        }
        GREATEST_WEIGHT.. => true,
        _ => {
            let is_rare = scatter(places.present).is_multiple_of(32);
            [places.last_cut, places.quietest.1].contains(&places.present)
                || (weight >= GREAT_WEIGHT && is_rare)
        }
    };
    if is_due {
        places.last_cut = places.present;
    }
    if is_due || weight == 0 {
        places.first = places.present;
    }
    PLACES.set(places);
    is_due
}

/// One of 64 numbers, which depends on all of `place`.
fn scatter(place: u64) -> usize {
    (place.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize
}

/// Changes the count of fruitless batches for the place where the present one began.
#[inline]
fn count_fruitless(change: impl FnOnce(u8) -> u8) -> u8 {
    let place = PLACES.get().first;
    FRUITLESS.with(|table| {
        let (known, count) = table[scatter(place)].get();
        let count = change(if known == place { count } else { 0 });
        table[scatter(place)].set((place, count));
        count
    })
}

/// Notes whether the present batch has saved a launch. Recording and planning cost about a third of
/// one.
pub(super) fn note_outcome(has_gained: bool) {
    count_fruitless(|count| if has_gained { 0 } else { FRUITLESS_TRIES.min(count + 1) });
}

/// Whether the operation that would begin a batch should run at once.
#[inline]
pub(super) fn is_fruitless() -> bool {
    let next = |count| match count {
        ..FRUITLESS_TRIES => count,
        _ if count == FRUITLESS_TRIES + BETWEEN_TRIES => FRUITLESS_TRIES - 1,
        _ => count + 1,
    };
    count_fruitless(next) >= FRUITLESS_TRIES
}

/// What a thread knows of the patterns that its batches have had.
#[derive(Default)]
struct Patterns {
    by_hash: FxHashMap<u64, Pattern>,
    /// The sum of their debts.
    debt: usize,
    /// The runs that have ended.
    run: usize,
}

#[derive(Default)]
struct Pattern {
    times: usize,
    /// How many runs have had it, and the latest of them.
    runs: usize,
    run: Option<usize>,
    /// The launches that fusing it has saved, or would have.
    savings: usize,
    savings_in_run: usize,
    is_fused: bool,
    /// It has one from being compiled until it comes again.
    debt: usize,
}

/// Notes that the program has flushed or finished a queue, which ends a *run*. The next is cut as if
/// it were the first, and so meets the same kernels if it does the same.
pub(super) fn end_run() {
    PLACES.set(Places { stale: !0, last_cut: 0, ..PLACES.get() });
    let _ = PATTERNS.try_with(|patterns| patterns.borrow_mut().run += 1);
}

/// Notes that fusing `steps` operations of `pattern` would save this many launches, and says
/// whether it has earned a kernel.
pub(super) fn is_worth_fusing(pattern: u64, steps: usize, saved: usize) -> bool {
    let count = |patterns: &RefCell<Patterns>| {
        let Patterns { by_hash, debt, run } = &mut *patterns.borrow_mut();
        if by_hash.len() >= MOST_PATTERNS {
            by_hash.clear();
        }
        let own = by_hash.entry(pattern).or_default();
        (own.times, own.savings) = (own.times + 1, own.savings.saturating_add(saved));
        if own.run.replace(*run) != Some(*run) {
            (own.runs, own.savings_in_run) = (own.runs + 1, 0);
        }
        own.savings_in_run = own.savings_in_run.saturating_add(saved);
        *debt -= std::mem::take(&mut own.debt);
        // A program whose steps keep changing would compile for ever, so new patterns get dearer.
        let doublings = if own.times >= FAMILIAR { 0 } else { debt.saturating_sub(FREE_DEBT) / 2 };
        // What a second run would earn is compiled in the first.
        let so_far = if own.runs >= FAMILIAR { own.savings } else { 0 };
        let savings = own.savings_in_run.saturating_mul(2).max(so_far);
        if !own.is_fused && savings >= WORTH_COMPILING << doublings.min(MOST_DOUBLINGS) {
            (own.is_fused, own.debt) = (true, steps.div_ceil(16));
            *debt += own.debt;
        }
        own.is_fused
    };
    saved > 0 && PATTERNS.try_with(count).unwrap_or(false)
}

/// Notes a small assignment to `dtype` on the queue with this id, and says whether such assignments
/// have earned the kernel that lets them wait.
pub(super) fn is_worth_a_backlog(queue: u64, dtype: DType) -> bool {
    is_worth_fusing(FxBuildHasher.hash_one((queue, dtype)), 1, 1)
}

/// Notes whether an assignment `is_small`, and says what was noted last.
pub(super) fn note_assignment(is_small: bool) -> bool {
    WAS_SMALL.replace(is_small)
}
