//! Sums and extremes by place on a GPU, through atomic operations on integers.
//!
//! Those give the same in any order. A sum of floats is kept exactly, in as many words of integers
//! as the terms need, and is rounded once. An extreme is kept as a key that is ordered like the number.
//!
//! | File | Job |
//! |---|---|
//! | `words.cl` | Numbers as pieces of a sum or as keys, and adding a piece to a word |
//! | `survey.cl` | Finds the bits that floats occupy |
//! | `collect.cl` | Merges each item into the words of its place |
//! | `finish.cl` | Merges those into the target |

use super::Merge;
use super::at::{Items, Placed};
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::params::{In, InOut, Out, Parameter, parameters};
use crate::array::{Array, DType, Executor, Kind, Op, Result};

/// Items and words are numbered in 32 bits.
const MOST_NUMBERED: usize = 1 << 31;
/// The most words of a table for each item: the memory that sorting would take, or more of a small one.
const WORDS_PER_ITEM: usize = 8;
const CHEAP_WORDS_PER_ITEM: usize = 128;
/// The bits of a float's sum that go to one word. The others let it take many terms between carries.
const FLOAT_WORD_BITS: usize = 28;
/// The words of local memory for each work-item.
const OWN_WORDS_PER_ITEM: usize = 16;
/// The fewest items that a work-item takes, if there are more to share out.
const LEAST_RUN: usize = 4;

parameters! {
    struct Survey<'a> {
        /// Two for each work-group.
        found: Out<'a> = "int",
        items: Items<'a>,
        target: In<'a> = "stored_value_t",
        length: usize,
        target_step: isize,
    }
}

parameters! {
    /// `words` for each of `length` places, the least significant first.
    struct Table<'a> {
        table: InOut<'a> = "uint",
        length: usize,
        words: usize,
        /// For a sum of floats, the level of the first word's least bit.
        lowest: usize,
    }
}

parameters! {
    struct Collect<'a> {
        table: Table<'a>,
        items: Items<'a>,
        starts: In<'a> = "stored_start_t",
        start_step: isize,
        gap: isize,
        chunk_length: usize,
        /// The places that a work-group keeps by itself: a power of two.
        slots: usize,
        /// `1 << lane_bits` neighbouring work-items share the pieces of a term.
        lane_bits: usize,
        /// The word of the keys that this launch decides. The later ones are final.
        word: usize,
    }
}

parameters! {
    struct Finish<'a> {
        table: Table<'a>,
        target: InOut<'a> = "stored_value_t",
        target_step: isize,
    }
}

/// What has been collected for the places of a target.
struct Collected {
    /// In the shape (places, words).
    table: Array,
    lowest: usize,
}

impl Collected {
    fn parameters(&self) -> Table<'_> {
        let (length, words) = (self.table.shape()[0], self.table.shape()[1]);
        Table { table: InOut(&self.table), length, words, lowest: self.lowest }
    }
}

impl Merge {
    pub(super) fn is_sum(self) -> bool {
        matches!(self.op, Op::Add | Op::Subtract) && self.working != DType::Bool
    }

    /// The words that one item of a sum can reach.
    fn pieces(self) -> usize {
        match self.working {
            _ if !self.is_sum() => 1,
            DType::Float64 => 3,
            DType::Float16 | DType::Float32 => 2,
            _ => self.total.size().div_ceil(4),
        }
    }

    /// Whether the items of a place may be merged with one another first, though each step of a loop
    /// would convert its result to the type of the target.
    fn suits_atomics(self) -> bool {
        let (total, working) = (self.total, self.working);
        let are_floats = total.kind() == Kind::Float && working.kind() == Kind::Float;
        let are_integers = total.is_integer() && working.is_integer();
        match self.op {
            _ if self.is_sum() => are_floats || are_integers,
            Op::Maximum | Op::Minimum | Op::Fmax | Op::Fmin => {
                are_floats || (are_integers && total == working)
            }
            _ => false,
        }
    }
}

impl Executor<'_> {
    /// Merges `placed` into the vector `target`, and tells whether it did. It declines if the table
    /// would be too large, and sums in which something is not finite or might overflow.
    pub(super) fn merge_atomically(
        &self,
        merge: Merge,
        target: &Array,
        placed: &Placed,
    ) -> Result<bool> {
        if !merge.suits_atomics() || placed.items.len() > MOST_NUMBERED {
            return Ok(false);
        }
        let collect = |items: &Array| self.collect(merge, target, placed, items);
        let Some(collected) = self.on_one_state(&placed.items, collect)? else {
            return Ok(false);
        };
        let kernel = ("finish_totals", include_str!("finish.cl"));
        let launcher = self.atomic_launcher::<Finish>(kernel, merge, DType::Int64)?;
        let parameters = Finish {
            table: collected.parameters(),
            target: InOut(target),
            target_step: target.layout().strides()[0],
        };
        // SAFETY: the table has the words of each element, and the kernel adds to no others.
        unsafe { self.launch_items(&launcher, target.len(), &parameters) }?;
        Ok(true)
    }

    fn collect(
        &self,
        merge: Merge,
        target: &Array,
        Placed { starts, gap, .. }: &Placed,
        items: &Array,
    ) -> Result<Option<Collected>> {
        let (tuning, count, length) = (self.tuning(), items.len(), target.len());
        let cheap = (count * CHEAP_WORDS_PER_ITEM).max(1 << 16).min(tuning.at_small_table);
        let most_words = (count * WORDS_PER_ITEM).clamp(cheap, MOST_NUMBERED);
        let window = match merge.working.kind() {
            _ if length > most_words => None,
            Kind::Float if merge.is_sum() => self.window_of_sums(merge, target, items)?,
            _ if merge.is_sum() => Some((0, merge.pieces())),
            _ => Some((0, merge.working.size().div_ceil(4))),
        };
        let Some((lowest, words)) = window.filter(|&(_, words)| length * words <= most_words)
        else {
            return Ok(None);
        };
        let collected = Collected { table: self.zeros(&[length, words], DType::UInt32)?, lowest };
        let kernel = ("collect_totals", include_str!("collect.cl"));
        let launcher = self.atomic_launcher::<Collect>(kernel, merge, starts.dtype())?;
        let Some(most_slots) = (self.own_words(launcher.width) / (words + 1)).checked_ilog2()
        else {
            return Ok(None);
        };
        let groups = self.atomic_groups(&launcher, count);
        let chunk_length = count.div_ceil(groups).next_multiple_of(launcher.width);
        let slots = length.min(chunk_length).next_power_of_two().min(1 << most_slots);
        // Neighbours' atomic operations on neighbouring words of global memory take as long as one.
        let is_scattered = slots < length && items.shape()[1] == 1;
        let lanes = if is_scattered && merge.working.is_inexact() { merge.pieces() } else { 1 };
        let lane_bits = lanes.next_power_of_two().min(launcher.width).ilog2() as usize;
        for word in (0..if merge.is_sum() { 1 } else { words }).rev() {
            let parameters = Collect {
                table: collected.parameters(),
                items: Items::of(items),
                starts: In(starts),
                start_step: starts.layout().strides()[0],
                gap: *gap,
                chunk_length,
                slots,
                lane_bits,
                word,
            };
            // SAFETY: each row has a start, and the kernel holds places inside the table. The slots
            // fit its local memory.
            unsafe { self.launch_groups(&launcher, count.div_ceil(chunk_length), &parameters) }?;
        }
        Ok(Some(collected))
    }

    /// The lowest level, and the words from there on, that hold any sum of an element of `target` and
    /// `items`, if that is finite. This waits for the device.
    fn window_of_sums(
        &self,
        merge: Merge,
        target: &Array,
        items: &Array,
    ) -> Result<Option<(usize, usize)>> {
        let kernel = ("survey_terms", include_str!("survey.cl"));
        let launcher = self.atomic_launcher::<Survey>(kernel, merge, DType::Int64)?;
        let distinct = items.unrepeated(0..2)?;
        let groups = self.atomic_groups(&launcher, distinct.len().max(target.len()));
        let found = self.output(&[groups, 2], DType::Int32)?;
        let parameters = Survey {
            found: Out(&found),
            items: Items::of(&distinct),
            target: In(target),
            length: target.len(),
            target_step: target.layout().strides()[0],
        };
        // SAFETY: the plan describes the arrays, and each group writes its own pair.
        unsafe { self.launch_groups(&launcher, groups, &parameters) }?;
        let found = self.to_vec::<i32>(&found)?;
        let end = found.chunks(2).map(|pair| pair[1] as usize).max().unwrap_or(0);
        let lowest = found.chunks(2).map(|pair| pair[0] as usize).fold(end, usize::min);
        let end = end + items.len().ilog2() as usize + 1;
        let levels = if merge.working == DType::Float64 { 1074 + 1024 } else { 149 + 128 };
        Ok((end <= levels).then(|| (lowest, (end - lowest).div_ceil(FLOAT_WORD_BITS))))
    }

    fn atomic_launcher<'a, P: Parameter<'a>>(
        &self,
        (name, text): (&str, &str),
        merge: Merge,
        start: DType,
    ) -> Result<Launcher> {
        self.wide_launcher(name, &(merge, start), self.tuning().tally_width, |source, width| {
            let Merge { op, total, working, .. } = merge;
            let (wide, bits) = match working.size() {
                8 => (working, DType::UInt64),
                _ if working.is_integer() => {
                    (DType::of(working.kind(), 4).expect("there are such integers"), DType::UInt32)
                }
                _ => (DType::Float32, DType::UInt32),
            };
            merge.declare(source)?;
            source.element("start", start);
            let (number, bits, rounded) =
                (source.ty(wide), source.ty(bits), source.cast("x", wide, total));
            source.push(&format!(
                "typedef {number} number_t;\ntypedef {bits} bits_t;\n#define as_number as_{number}\n\
                 #define as_bits as_{bits}\n#define to_value(x) ({rounded})"
            ));
            source.define("IS_FLOAT", wide.kind() == Kind::Float);
            source.define("IS_SIGNED", wide.kind() == Kind::Signed);
            source.define("IS_SUM", merge.is_sum());
            source.define("IS_REVERSED", matches!(op, Op::Subtract | Op::Minimum | Op::Fmin));
            source.define("SKIPS_NAN", matches!(op, Op::Fmax | Op::Fmin));
            source.define("WORD_BITS", if working.is_integer() { 32 } else { FLOAT_WORD_BITS });
            source.define("PIECES", merge.pieces());
            source.define("OWN_WORDS", self.own_words(width));
            source.parameters::<P>();
            source.push(include_str!("words.cl"));
            source.push(text);
            Ok(())
        })
    }

    /// The words of local memory in which a group of `width` work-items keeps totals of its own.
    pub(in crate::array) fn own_words(&self, width: usize) -> usize {
        // A driver may need some too.
        (self.limits().local_mem_size.saturating_sub(256) / 4).min(width * OWN_WORDS_PER_ITEM)
    }

    /// The most such groups that are worth launching.
    pub(in crate::array) fn most_tallying_groups(&self, width: usize) -> usize {
        self.limits().compute_units * self.tuning().tally_items_per_unit.div_ceil(width)
    }

    fn atomic_groups(&self, launcher: &Launcher, count: usize) -> usize {
        count.div_ceil(launcher.width * LEAST_RUN).min(self.most_tallying_groups(launcher.width))
    }
}
