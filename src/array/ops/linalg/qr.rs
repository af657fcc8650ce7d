//! The QR factorisation, by Householder's reflectors.
//!
//! Most rows of a tall matrix are cut into chunks, which are factorised side by side. Their
//! triangles are then stacked below the first rows, and factorised again. As those first rows stay
//! out of the chunks, the signs in the result are the ones that LAPACK gives.

use std::ops::Range;

use super::reflectors::{Reflectors, Way};
use super::stacks::{Part, block, extents};
use super::team::Strided;
use super::{LEAF, middle};
use crate::array::codegen::params::{InOut, Out, parameters};
use crate::array::{Array, Executor, Order, Result};
use crate::census::PinnedCaller;

/// How many columns the unitary factor of an `m` by `n` matrix has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factors {
    /// As many as the lesser of `m` and `n`.
    Reduced,
    /// It is square.
    Complete,
}

parameters! {
    struct Panel<'a> {
        /// The rows from the panel's diagonal on.
        panel: Strided<InOut<'a>> = "value_t",
        vectors: Strided<InOut<'a>> = "value_t",
        taus: Strided<Out<'a>> = "value_t",
        count: usize,
        rows: usize,
        columns: usize,
    }
}

/// The square factor `Q`, as the steps that multiply by it.
pub(super) enum Unitary {
    Plain(Reflectors),
    Tree { cut: Cut, chunks: Reflectors, top: Box<Unitary> },
}

/// How the rows of a tall matrix are divided.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    /// The first rows, which are in no chunk.
    kept: usize,
    chunks: usize,
    height: usize,
    /// The rows that are left of a chunk: as many as the matrix has columns.
    side: usize,
}

impl Cut {
    /// The chunks of `stack`, along a second axis.
    fn chunks_of(self, stack: &Array) -> Result<Array> {
        let [count, rows, columns] = extents(stack);
        stack.narrow(1, self.kept..rows)?.reshape(&[count, self.chunks, self.height, columns])
    }

    /// Where the chunks' first rows lie in a stack of the next level, along a second axis.
    fn heads_in(self, next: &Array) -> Result<Array> {
        Cut { height: self.side, ..self }.chunks_of(next)
    }
}

impl Executor<'_> {
    /// `Q` with orthonormal columns and an upper triangular `R`, for which `Q @ R = a`.
    #[track_caller]
    pub fn qr(&self, a: &Array, factors: Factors) -> Result<(Array, Array)> {
        let _caller = PinnedCaller::new();
        let (a, batch) = self.stack_of(a)?;
        let ([count, rows, columns], (unitary, mut r)) = (extents(&a), self.triangulate(&a)?);
        let inner = if factors == Factors::Complete { rows } else { rows.min(columns) };
        if inner > r.shape()[1] {
            let padded = self.zeros(&[count, inner, columns], a.dtype())?;
            self.copy_to(&padded.narrow(1, 0..columns)?, &r)?;
            r = padded;
        }
        let q = self.identities([count, rows, inner], a.dtype())?;
        self.apply_unitary(&unitary, &q)?;
        Ok((batch.restore(&q)?, batch.restore(&r)?))
    }

    /// The reduced `R` of [`qr`](Self::qr) alone, in about half the time.
    #[track_caller]
    pub fn qr_triangle(&self, a: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (a, batch) = self.stack_of(a)?;
        batch.restore(&self.triangulate(&a)?.1)
    }

    /// `Q` and the reduced `R` of a stack.
    pub(super) fn triangulate(&self, a: &Array) -> Result<(Unitary, Array)> {
        let [count, rows, side] = extents(a);
        let height = self.tuning().linalg_qr_chunk.max(8 * side);
        let chunks = rows.saturating_sub(side) / height;
        if chunks < 2 || a.is_empty() || self.column_holder(a.dtype(), rows, rows)?.is_some() {
            return self.triangulate_plainly(a).map(|(all, r)| (Unitary::Plain(all), r));
        }
        let cut = Cut { kept: rows - chunks * height, chunks, height, side };
        let pieces = self.reshape(&cut.chunks_of(a)?, &[count * chunks, height, side])?;
        let (reflectors, triangles) = self.triangulate_plainly(&pieces)?;
        let next = self.output(&[count, cut.kept + chunks * side, side], a.dtype())?;
        self.copy_to(&next.narrow(1, 0..cut.kept)?, &a.narrow(1, 0..cut.kept)?)?;
        let below = next.narrow(1, cut.kept..next.shape()[1])?;
        self.copy_to(&below, &triangles.reshape(below.shape())?)?;
        let (top, r) = self.triangulate(&next)?;
        Ok((Unitary::Tree { cut, chunks: reflectors, top: top.into() }, r))
    }

    /// Multiplies `target`, whose rows are contiguous, by `Q` from the left.
    pub(super) fn apply_unitary(&self, unitary: &Unitary, target: &Array) -> Result<()> {
        let (cut, chunks, top) = match unitary {
            Unitary::Plain(reflectors) => return self.reflect(reflectors, Way::Forward, target),
            Unitary::Tree { cut, chunks, top } => (*cut, chunks, top),
        };
        let ([count, _, columns], pieces) = (extents(target), cut.chunks_of(target)?);
        let next =
            self.output(&[count, cut.kept + cut.chunks * cut.side, columns], target.dtype())?;
        // With the rows of a head merged, each pair has three axes.
        let flat = |heads: Array| heads.reshape(&[count, cut.chunks, cut.side * columns]);
        let pairs = [
            (next.narrow(1, 0..cut.kept)?, target.narrow(1, 0..cut.kept)?),
            (flat(cut.heads_in(&next)?)?, flat(pieces.narrow(2, 0..cut.side)?)?),
        ];
        pairs.iter().try_for_each(|(gathered, own)| self.copy_to(gathered, own))?;
        self.apply_unitary(top, &next)?;
        pairs.iter().try_for_each(|(gathered, own)| self.copy_to(own, gathered))?;

        // This is a view if there is one matrix.
        let stack = self.reshape(&pieces, &[count * cut.chunks, cut.height, columns])?;
        self.reflect(chunks, Way::Forward, &stack)?;
        self.deliver(&stack.reshape(pieces.shape())?, &pieces)
    }

    fn triangulate_plainly(&self, a: &Array) -> Result<(Reflectors, Array)> {
        let ([count, rows, columns], dtype) = (extents(a), a.dtype());
        let (work, inner) = (self.copy_part(a, Part::All, Order::F)?, rows.min(columns));
        let vectors = self.zeros(&[count, inner, rows], dtype)?;
        let reflectors = Reflectors { vectors, taus: self.output(&[count, inner], dtype)? };
        if !a.is_empty() {
            self.triangulate_columns(&work, &reflectors, 0..inner)?;
            self.reflect(&reflectors, Way::Back, &work.narrow(2, inner..columns)?)?;
        }
        Ok((reflectors, self.copy_part(&work.narrow(1, 0..inner)?, Part::Upper, Order::C)?))
    }

    /// Finds the reflectors of `columns`, to which all earlier ones have been applied.
    fn triangulate_columns(
        &self,
        a: &Array,
        all: &Reflectors,
        columns: Range<usize>,
    ) -> Result<()> {
        let [count, rows, _] = extents(a);
        let holder = self.column_holder(a.dtype(), rows, rows - columns.start)?.filter(|holder| {
            columns.len() <= LEAF
                || self.suits_steps(rows - columns.start, columns.len(), holder.columns)
        });
        if let Some(holder) = holder {
            // Each launch applies the last one's reflectors to all later columns, and finds the next.
            return columns.clone().step_by(holder.columns).try_for_each(|first| {
                let last = first.saturating_sub(holder.columns).max(columns.start);
                let part = all.part(last..columns.end.min(first + holder.columns))?;
                let target = block(a, last..rows, first..columns.end)?;
                self.reflect_in_turn(&holder, &part, first - last, Way::Back, &target)
            });
        } else if columns.len() > LEAF {
            let (left, right) = (columns.start..middle(&columns), middle(&columns)..columns.end);
            self.triangulate_columns(a, all, left.clone())?;
            let target = block(a, left.start..rows, right.clone())?;
            self.reflect(&all.part(left)?, Way::Back, &target)?;
            return self.triangulate_columns(a, all, right);
        }
        let (panel, own) = (block(a, columns.start..rows, columns.clone())?, all.part(columns)?);
        let text = concat!(include_str!("reflector.cl"), include_str!("qr_panel.cl"));
        let kernel = self.team_kernel::<Panel>("qr_panel", (a.dtype(), &[]), text, rows)?;
        let parameters = Panel {
            panel: Strided(InOut(&panel)),
            vectors: Strided(InOut(&own.vectors)),
            taus: Strided(Out(&own.taus)),
            count,
            rows: panel.shape()[1],
            columns: panel.shape()[2],
        };
        // SAFETY: the panel's columns and the vectors are contiguous, and equally long. There are no
        // more of either than that length.
        unsafe { self.launch_teams(&kernel, count, &parameters) }
    }
}
