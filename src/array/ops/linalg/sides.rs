//! The right-hand sides of a system, whose leading axes broadcast with those of its matrices.

use super::stacks::split;
use crate::array::error::show;
use crate::array::{Array, Error, Executor, Result, Shape, broadcast_shapes};

/// Right-hand sides as a stack, with an entry for each matrix. All that share a matrix are columns
/// of that entry, so that no matrix is copied or factorised twice.
pub struct System {
    pub sides: Array,
    /// The axes of the solutions, and their extents, in the order in which the stack has them.
    order: Shape,
    extents: Shape,
    is_vector: bool,
}

impl Executor<'_> {
    /// Checks that `b` fits `a`. Gives it the type and the leading axes of the solutions, and makes
    /// a column of a vector.
    pub(super) fn as_columns(&self, a: &Array, b: &Array) -> Result<Array> {
        let (batch, [rows, _]) = split(a.shape())?;
        let dtype = self.solver_type(a.dtype())?.promote(self.solver_type(b.dtype())?)?;
        let columns = if b.rank() == 1 { b.insert_axis(1)? } else { b.clone() };
        let shape = match columns.shape() {
            [own @ .., height, width] if *height == rows => broadcast_shapes(batch, own)
                .ok()
                .map(|batch| [&batch[..], &[rows, *width]].concat()),
            _ => None,
        };
        let shape = shape.ok_or_else(|| {
            let (a, b) = (show(a.shape()), show(b.shape()));
            Error::Shape(format!("right-hand sides of shape {b} do not fit matrices of shape {a}"))
        })?;
        self.converted(&columns, dtype)?.broadcast_to(&shape)
    }

    pub(super) fn system(&self, a: &Array, b: &Array) -> Result<System> {
        let columns = self.as_columns(a, b)?;
        let (rows, missing) = (columns.rank() - 2, columns.rank() - a.rank());
        let is_shared = |axis: &usize| *axis < missing || a.shape()[axis - missing] == 1;
        let (shared, own): (Vec<usize>, Vec<usize>) = (0..rows).partition(is_shared);
        let groups = [&own[..], &[rows], &[&shared[..], &[rows + 1]].concat()];
        let shape = groups.map(|axes| axes.iter().map(|&axis| columns.shape()[axis]).product());
        split(&shape)?;
        let order = Shape::from_vec(groups.concat());
        let permuted = columns.permute(&order)?;
        let (sides, extents) = (self.reshape(&permuted, &shape)?, permuted.shape().into());
        Ok(System { sides, order, extents, is_vector: b.rank() == 1 })
    }

    /// A new stack of solutions, in C order in the shape of the sides that were given.
    pub(super) fn shaped_like_sides(&self, system: &System, solutions: &Array) -> Result<Array> {
        let mut back: Shape = (0..system.order.len()).collect();
        back.sort_by_key(|&at| system.order[at]);
        let solutions = self.contiguous(&solutions.reshape(&system.extents)?.permute(&back)?)?;
        if system.is_vector { solutions.squeeze(Some(&[-1])) } else { Ok(solutions) }
    }
}
