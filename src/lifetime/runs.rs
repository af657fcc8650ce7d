//! Bytes with gaps between them, as a strided or an indexed write covers.

use std::ops::Range;

/// Runs of one length, counted from the start of their block.
#[derive(Clone)]
pub(crate) struct Runs {
    pub(crate) starts: Vec<usize>,
    pub(crate) length: usize,
    /// Nested loops that repeat each run: how often, and how many bytes further on.
    pub(crate) repeats: Vec<(usize, usize)>,
}

impl Runs {
    pub(super) fn for_each(&self, mut visit: impl FnMut(Range<usize>)) {
        let (mut length, mut repeats) = (self.length, self.repeats.clone());
        repeats.sort_unstable_by_key(|&(_, step)| std::cmp::Reverse(step));
        while let Some((count, _)) = repeats.pop_if(|(_, step)| *step == length) {
            length *= count;
        }
        for &start in &self.starts {
            repeat(start, &repeats, &mut |start| visit(start..start + length));
        }
    }
}

fn repeat(start: usize, repeats: &[(usize, usize)], visit: &mut dyn FnMut(usize)) {
    match repeats {
        [] => visit(start),
        [(count, step), inner @ ..] => {
            (0..*count).for_each(|turn| repeat(start + turn * step, inner, visit))
        }
    }
}

/// A set of a block's bytes, with a bit for each up to the last that it has had.
#[derive(Default)]
pub(super) struct ByteSet(Vec<u64>);

impl ByteSet {
    pub(super) fn insert(&mut self, bytes: &Range<usize>) {
        self.0.resize(self.0.len().max(bytes.end.div_ceil(64)), 0);
        words(bytes).for_each(|(at, bits)| self.0[at] |= bits);
    }

    pub(super) fn remove(&mut self, bytes: &Range<usize>) {
        let known = bytes.start..bytes.end.min(64 * self.0.len());
        words(&known).for_each(|(at, bits)| self.0[at] &= !bits);
    }

    /// The first of `bytes` that is not in the set.
    pub(super) fn first_missing(&self, bytes: &Range<usize>) -> Option<usize> {
        words(bytes).find_map(|(at, bits)| {
            let missing = bits & !self.0.get(at).unwrap_or(&0);
            (missing != 0).then(|| 64 * at + missing.trailing_zeros() as usize)
        })
    }
}

/// The words that have bits for `bytes`, each with those bits.
fn words(bytes: &Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let Range { start, end } = *bytes;
    (start / 64..end.div_ceil(64)).filter(move |_| start < end).map(move |at| {
        let (low, high) = (start.saturating_sub(64 * at), (end - 64 * at).min(64));
        (at, u64::MAX >> (64 - (high - low)) << low)
    })
}
