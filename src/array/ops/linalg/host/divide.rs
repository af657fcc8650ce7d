//! Cuppen's divide and conquer for a tridiagonal matrix, and Gu and Eisenstat's for a bidiagonal one.
//!
//! In the bases that solve its two halves, a matrix is diagonal but for a part of rank one, which
//! [`Secular`] solves. That needs only the first and the last element of each half's vectors, so the
//! work here is quadratic. The whole vectors are left to [`Vectors`].

use super::leaf::diagonalise;
use super::secular::{Poles, Secular};
use crate::array::Result;

/// The most rows of a tridiagonal matrix that is not divided.
const LEAF: usize = 32;

/// Values, and the sets of vectors that go with them.
pub type Spectrum<Basis, const SETS: usize> = (Vec<f64>, [Basis; SETS]);

/// Gives each new vector in turn to its argument, as the weights of the old ones.
pub type Merge<'a> = dyn FnMut(&mut dyn FnMut(&[f64])) + 'a;

/// What keeps the vectors.
pub trait Vectors {
    type Basis;

    /// The identity with this many rows: none or one.
    fn unit(&self, side: usize) -> Self::Basis;

    /// The vectors that are these `rows`, if vectors are wanted.
    fn of_rows(&self, side: usize, rows: Vec<f64>) -> Self::Basis;

    fn are_wanted(&self) -> bool;

    /// Runs `merge` once. Its weights are for the vectors of all `parts`, one after another.
    fn combine(&self, parts: Vec<Self::Basis>, merge: &mut Merge) -> Result<Self::Basis>;
}

#[derive(Clone, Copy)]
pub struct Core<'a> {
    /// The diagonal's elements, each followed by the one beside it. The last of those is zero.
    pub elements: &'a [f64],
    /// The relative spacing of the numbers in which the result is wanted.
    pub precision: f64,
}

/// The eigenvalues, ascending, and their vectors.
pub fn tridiagonal<V: Vectors>(core: Core, vectors: &V) -> Result<Spectrum<V::Basis, 1>> {
    let solved = solve_tridiagonal(&mut core.elements.to_vec(), core.precision, vectors)?;
    Ok((solved.values, [solved.basis]))
}

/// The singular values of a lower bidiagonal matrix, descending, and its left and right vectors.
/// The left ones have a spare last row and column.
pub fn bidiagonal<V: Vectors>(core: Core, vectors: &V) -> Result<Spectrum<V::Basis, 2>> {
    let (solved, other) = solve_bidiagonal(core, vectors)?;
    Ok((solved.values, [solved.basis, other]))
}

struct Solved<B> {
    values: Vec<f64>,
    basis: B,
    /// The first element of each vector, and the last.
    ends: [Vec<f64>; 2],
}

fn solve_tridiagonal<V: Vectors>(
    elements: &mut [f64],
    precision: f64,
    vectors: &V,
) -> Result<Solved<V::Basis>> {
    let size = elements.len() / 2;
    if size <= LEAF {
        // Of vectors that are not wanted, only the ends are followed.
        let columns =
            if vectors.are_wanted() { Vec::from_iter(0..size) } else { vec![0, size - 1] };
        let unit = |row| columns.iter().map(move |&column| f64::from(u8::from(row == column)));
        let mut rows = Vec::from_iter((0..size).flat_map(unit));
        let values = diagonalise(elements, &mut rows);
        let end = |at: usize| rows.chunks(columns.len()).map(|row| row[at]).collect();
        let ends = [end(0), end(columns.len() - 1)];
        return Ok(Solved { values, basis: vectors.of_rows(size, rows), ends });
    }
    let cut = elements.len() / 4 * 2;
    let link = elements[cut - 1];
    elements[cut - 2] -= link.abs();
    elements[cut] -= link.abs();
    let upper = solve_tridiagonal(&mut elements[..cut], precision, vectors)?;
    let lower = solve_tridiagonal(&mut elements[cut..], precision, vectors)?;

    let values = [&upper.values[..], &lower.values].concat();
    let scale = largest(&values).max(link.abs()).max(f64::MIN_POSITIVE);
    let weight = (link.abs() / scale).sqrt();
    let z = join(&upper, &lower, weight, weight.copysign(link));
    // The part of rank one changes by `weight` times a change in `z`.
    let least = (precision / 2.0, precision / 2.0 / weight);
    let merged = Merged::new(Poles::Values, &values, scale, z, least, None);
    let (basis, ends) = merged.vectors(vectors, upper, lower, |_| ())?;
    Ok(Solved { values: merged.values(), basis, ends })
}

/// Solves an upper bidiagonal matrix with one column more than it has rows. Gives the right vectors,
/// of which the last spans the null space, and then the left ones.
fn solve_bidiagonal<V: Vectors>(core: Core, vectors: &V) -> Result<(Solved<V::Basis>, V::Basis)> {
    let (Core { elements, precision }, rows) = (core, core.elements.len() / 2);
    if rows == 0 {
        let ends = [vec![1.0], vec![1.0]];
        return Ok((Solved { values: vec![], basis: vectors.unit(1), ends }, vectors.unit(0)));
    }
    let head = rows / 2;
    let solve = |elements| solve_bidiagonal(Core { elements, precision }, vectors);
    let (upper, upper_left) = solve(&elements[..2 * head])?;
    let (lower, lower_left) = solve(&elements[2 * head + 2..])?;

    // The middle row has all that is off the diagonal, where its own element is zero.
    let (values, links) =
        ([&upper.values[..], &[0.0], &lower.values].concat(), &elements[2 * head..][..2]);
    let scale = largest(&values).max(largest(links)).max(f64::MIN_POSITIVE);
    let mut z = join(&upper, &lower, links[0] / scale, links[1] / scale);
    let of_null_vectors = Rotation::emptying(rows, head, &mut z);
    z.truncate(rows);
    let merged = Merged::new(
        Poles::Squares,
        &values,
        scale,
        z,
        (precision / 2.0, precision / 2.0),
        Some(head),
    );

    let left = match vectors.are_wanted() {
        true => vectors.combine(vec![upper_left, vectors.unit(1), lower_left], &mut |take| {
            merged.each_vector(Side::Left, rows, |vector| take(vector));
        })?,
        false => vectors.unit(0),
    };
    let (basis, ends) =
        merged.vectors(vectors, upper, lower, |vector| of_null_vectors.undo(vector))?;
    Ok((Solved { values: merged.values(), basis, ends }, left))
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// Multiples of the elements on either side of the cut.
fn join<B>(upper: &Solved<B>, lower: &Solved<B>, above: f64, below: f64) -> Vec<f64> {
    let above = upper.ends[1].iter().map(|last| last * above);
    above.chain(lower.ends[0].iter().map(|first| first * below)).collect()
}

/// A change of two coordinates that moves all of their `z` to one.
struct Rotation {
    emptied: usize,
    filled: usize,
    cos: f64,
    sin: f64,
}

impl Rotation {
    fn emptying(emptied: usize, filled: usize, z: &mut [f64]) -> Rotation {
        let length = z[emptied].hypot(z[filled]);
        if length < f64::MIN_POSITIVE / f64::EPSILON {
            return Rotation { emptied, filled, cos: 1.0, sin: 0.0 };
        }
        let (cos, sin) = (z[filled] / length, z[emptied] / length);
        (z[filled], z[emptied]) = (length, 0.0);
        Rotation { emptied, filled, cos, sin }
    }

    fn undo(&self, vector: &mut [f64]) {
        let (x, y) = (vector[self.filled], vector[self.emptied]);
        vector[self.filled] = self.cos * x - self.sin * y;
        vector[self.emptied] = self.sin * x + self.cos * y;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

/// Where a vector of the merged matrix comes from.
#[derive(Clone, Copy)]
enum Origin {
    /// This coordinate, whose `z` is too small to matter.
    Unchanged(usize),
    Root(usize),
}

/// The solution of a diagonal matrix with a part of rank one.
struct Merged {
    secular: Secular,
    /// The coordinates that take part in it, with their values.
    active: Vec<(usize, f64)>,
    rotations: Vec<Rotation>,
    /// In the order of the result.
    results: Vec<(f64, Origin)>,
}

impl Merged {
    /// `z` is relative to `scale`. So are the least gap between values that counts, and the least
    /// `z`. The `head` has the value zero, and always takes part.
    fn new(
        poles: Poles,
        values: &[f64],
        scale: f64,
        mut z: Vec<f64>,
        (least_gap, least_z): (f64, f64),
        head: Option<usize>,
    ) -> Merged {
        let mut order: Vec<usize> = (0..values.len()).filter(|&at| Some(at) != head).collect();
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let (mut active, mut rotations, mut results) = (Vec::new(), Vec::new(), Vec::new());
        if let Some(head) = head {
            z[head] = z[head].abs().max(least_z * least_z).copysign(z[head]);
            active.push((head, 0.0));
        }
        for at in order {
            // Only the head's value is zero.
            let floor = if head.is_some() { least_gap * least_gap } else { f64::MIN };
            let value = (values[at] / scale).max(floor);
            match active.last() {
                _ if z[at].abs() <= least_z => {}
                Some(&(last, below)) if Some(last) != head && value - below <= least_gap => {
                    rotations.push(Rotation::emptying(at, last, &mut z));
                }
                _ => {
                    active.push((at, value));
                    continue;
                }
            }
            results.push((values[at], Origin::Unchanged(at)));
        }
        let (own_values, own_z): (_, Vec<f64>) =
            active.iter().map(|&(at, value)| (value, z[at])).unzip();
        let secular = Secular::solve(poles, own_values, &own_z);
        results.extend(
            (0..active.len()).map(|root| (secular.value(root) * scale, Origin::Root(root))),
        );
        results
            .sort_by(|a, b| if head.is_some() { b.0.total_cmp(&a.0) } else { a.0.total_cmp(&b.0) });
        Merged { secular, active, rotations, results }
    }

    fn values(&self) -> Vec<f64> {
        self.results.iter().map(|(value, _)| *value).collect()
    }

    /// Gives `length` vectors of that length. One beyond the results is its own coordinate's.
    fn each_vector(&self, side: Side, length: usize, mut take: impl FnMut(&mut [f64])) {
        let (mut vector, mut compact) = (vec![0.0; length], Vec::new());
        let spare = (self.results.len()..length).map(Origin::Unchanged);
        for origin in self.results.iter().map(|(_, origin)| *origin).chain(spare) {
            vector.fill(0.0);
            match origin {
                Origin::Unchanged(at) => vector[at] = 1.0,
                Origin::Root(root) => {
                    self.secular.vector(root, &mut compact);
                    if side == Side::Left {
                        compact
                            .iter_mut()
                            .zip(&self.active)
                            .for_each(|(it, (_, value))| *it *= value);
                        compact[0] = -1.0;
                    }
                    let scale = dot(&compact, &compact).sqrt().recip();
                    self.active
                        .iter()
                        .zip(&compact)
                        .for_each(|((at, _), it)| vector[*at] = it * scale);
                }
            }
            self.rotations.iter().rev().for_each(|rotation| rotation.undo(&mut vector));
            take(&mut vector);
        }
    }

    /// The merged basis and its ends. `finish` takes a vector to the coordinates of the halves.
    fn vectors<V: Vectors>(
        &self,
        vectors: &V,
        upper: Solved<V::Basis>,
        lower: Solved<V::Basis>,
        finish: impl Fn(&mut [f64]),
    ) -> Result<(V::Basis, [Vec<f64>; 2])> {
        let ([firsts, _], [_, lasts], mut ends) = (upper.ends, lower.ends, [vec![], vec![]]);
        let basis = vectors.combine(vec![upper.basis, lower.basis], &mut |take| {
            self.each_vector(Side::Right, firsts.len() + lasts.len(), |vector| {
                finish(vector);
                let (above, below) = vector.split_at(firsts.len());
                ends[0].push(dot(above, &firsts));
                ends[1].push(dot(below, &lasts));
                take(vector);
            });
        })?;
        Ok((basis, ends))
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Separate totals let the compiler use vectors.
    let (mut sums, (a, a_rest), (b, b_rest)) = ([0.0; 4], a.as_chunks::<4>(), b.as_chunks::<4>());
    a.iter().zip(b).for_each(|(a, b)| (0..4).for_each(|lane| sums[lane] += a[lane] * b[lane]));
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(sums).sum()
}
