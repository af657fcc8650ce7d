//! When to start a long run of operations, and when it is worth a kernel of its own.
//!
//! Both depend only on what this thread has recorded, never on a clock or a cache, so that a program
//! gives the same bits on every run.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

/// The weight of recorded work from which it is cut at the next place that a loop has shown before.
const USUAL_WEIGHT: usize = 64;
/// From this weight on, about one place in 32 will do. A loop that is longer still finds the same ones.
const GREAT_WEIGHT: usize = 256;
const GREATEST_WEIGHT: usize = 512;

/// The launches that fusing a pattern must have been able to save, before it is compiled.
const WORTH_COMPILING: usize = 128;
/// The elements that take as long as a launch.
pub(super) const ELEMENTS_PER_LAUNCH: usize = 1 << 14;
/// The most patterns that a thread keeps count of.
const MOST_PATTERNS: usize = 4096;

/// A *place* in a program is a byte of each of the last eight operations' signatures.
#[derive(Clone, Copy)]
struct Places {
    present: u64,
    last_cut: u64,
    /// The place since the last cut with the fewest results alive, which is likely between statements.
    quietest: (usize, u64),
}

thread_local! {
    static PLACES: Cell<Places> =
        const { Cell::new(Places { present: 0, last_cut: 0, quietest: (usize::MAX, 0) }) };
    static SAVINGS: RefCell<FxHashMap<u64, usize>> = RefCell::default();
}

/// Whether to start the work so far, which has `weight` and `alive` results, before recording an
/// operation with `signature`. A loop is cut at the same place each time, and so meets the same kernels.
#[inline]
pub(super) fn should_cut(signature: u64, weight: usize, alive: usize) -> bool {
    let mut places = PLACES.get();
    places.present = places.present << 8 | signature >> 56;
    let is_due = match weight {
        0..8 => {
            places.quietest = (usize::MAX, 0);
            false
        }
        8..USUAL_WEIGHT => {
            places.quietest = places.quietest.min((alive, places.present));
            false
        }
        GREATEST_WEIGHT.. => true,
        _ => {
            let is_rare = places.present.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59 == 0;
            [places.last_cut, places.quietest.1].contains(&places.present)
                || (weight >= GREAT_WEIGHT && is_rare)
        }
    };
    if is_due {
        places.last_cut = places.present;
    }
    PLACES.set(places);
    is_due
}

/// Notes that fusing `pattern` would save this many launches, and says whether it has earned a kernel.
pub(super) fn is_worth_fusing(pattern: u64, saved: usize) -> bool {
    let count = |savings: &RefCell<FxHashMap<u64, usize>>| {
        let mut savings = savings.borrow_mut();
        if savings.len() >= MOST_PATTERNS {
            savings.clear();
        }
        let total = savings.entry(pattern).or_default();
        *total = total.saturating_add(saved);
        *total >= WORTH_COMPILING
    };
    saved > 0 && SAVINGS.try_with(count).unwrap_or(false)
}
