//! Schur's form of a general matrix: balancing, Hessenberg's form, and Francis's double shifts.

use std::ops::Range;

use num_complex::{Complex, ComplexFloat};

/// `f64`, or a complex number of two. A real matrix stays real until its last step.
pub trait Number: ComplexFloat<Real = f64> + From<f64> + Into<Complex<f64>> {}
impl<T: ComplexFloat<Real = f64> + From<f64> + Into<Complex<f64>>> Number for T {}

/// A square matrix in C order.
pub struct Square<T> {
    pub side: usize,
    pub elements: Vec<T>,
}

impl<T> std::ops::Index<(usize, usize)> for Square<T> {
    type Output = T;
    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.elements[row * self.side + column]
    }
}

impl<T> std::ops::IndexMut<(usize, usize)> for Square<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.elements[row * self.side + column]
    }
}

impl<T: Number> Square<T> {
    pub fn from_fn(side: usize, element: impl Fn(usize, usize) -> T) -> Self {
        Square {
            side,
            elements: (0..side * side).map(|at| element(at / side, at % side)).collect(),
        }
    }

    pub fn row(&self, row: usize) -> &[T] {
        &self.elements[row * self.side..][..self.side]
    }

    fn part_of_row(&mut self, row: usize, columns: Range<usize>) -> &mut [T] {
        &mut self.elements[row * self.side..][columns]
    }

    pub fn into_complex(self) -> Square<Complex<f64>> {
        Square { side: self.side, elements: self.elements.into_iter().map(Into::into).collect() }
    }
}

/// The Hermitian reflector `I - v v^H` on the coordinates from `start`.
struct Reflector<T> {
    start: usize,
    v: Vec<T>,
}

impl<T: Number> Reflector<T> {
    /// The one that leaves only the first element of `x`, unless there is no other.
    fn of(start: usize, mut x: Vec<T>) -> Option<Self> {
        let largest = x.iter().fold(0.0, |largest, it| it.l1_norm().max(largest));
        if largest < f64::MIN_POSITIVE || x[1..].iter().all(T::is_zero) {
            return None;
        }
        x.iter_mut().for_each(|it| *it = *it * largest.recip().into());
        let (length, first) =
            (x.iter().map(|it| (*it * it.conj()).re()).sum::<f64>().sqrt(), x[0].abs());
        let phase = if first < 1e-100 { T::one() } else { x[0] * first.recip().into() };
        x[0] = x[0] + phase * length.into();
        let scale: T = (length * (length + first)).sqrt().recip().into();
        Some(Reflector { start, v: x.into_iter().map(|it| it * scale).collect() })
    }

    fn apply_from_left(&self, a: &mut Square<T>, columns: Range<usize>) {
        // Nearly all steps of the iteration have three rows, which one pass can take together.
        if let [p, q, r] = self.v[..] {
            let (top, rest) = a.elements[self.start * a.side..].split_at_mut(a.side);
            let (middle, bottom) = rest.split_at_mut(a.side);
            let [top, middle, bottom] = [top, middle, bottom].map(|row| &mut row[columns.clone()]);
            for ((x, y), z) in top.iter_mut().zip(middle).zip(bottom) {
                let weight = p.conj() * *x + q.conj() * *y + r.conj() * *z;
                (*x, *y, *z) = (*x - p * weight, *y - q * weight, *z - r * weight);
            }
            return;
        }
        let mut weights = vec![T::zero(); columns.len()];
        for (row, v) in (self.start..).zip(&self.v) {
            let pairs = weights.iter_mut().zip(a.part_of_row(row, columns.clone()));
            pairs.for_each(|(weight, element)| *weight = *weight + v.conj() * *element);
        }
        for (row, &v) in (self.start..).zip(&self.v) {
            let pairs = a.part_of_row(row, columns.clone()).iter_mut().zip(&weights);
            pairs.for_each(|(element, &weight)| *element = *element - v * weight);
        }
    }

    fn apply_from_right(&self, a: &mut Square<T>, rows: Range<usize>) {
        for row in rows {
            let own = a.part_of_row(row, self.start..self.start + self.v.len());
            let weight = own.iter().zip(&self.v).fold(T::zero(), |sum, (&it, &v)| sum + it * v);
            own.iter_mut().zip(&self.v).for_each(|(it, v)| *it = *it - weight * v.conj());
        }
    }
}

/// The matrix is `basis^H @ form @ basis`.
pub struct Schur<T> {
    pub form: Square<T>,
    /// Without it, only the blocks on the form's diagonal are kept up to date.
    pub basis: Option<Square<T>>,
}

impl<T: Number> Schur<T> {
    /// Gives `a` blocks of one or two rows on its diagonal, and zeros below. `None` if the iteration
    /// does not converge.
    pub fn of(a: Square<T>, wants_basis: bool) -> Option<Self> {
        let side = a.side;
        let identity = || Square::from_fn(side, |i, j| if i == j { T::one() } else { T::zero() });
        let mut schur = Schur { form: a, basis: wants_basis.then(identity) };
        for column in 0..side.saturating_sub(2) {
            schur.clear_below(column + 1, column, side, &(0..side));
        }
        let (mut end, mut turns) = (side, 0);
        while end > 0 {
            let start = (1..end).rev().find(|&row| schur.splits_at(row)).unwrap_or(0);
            if end - start <= 2 {
                (end, turns) = (start, 0);
            } else if turns == 30 * side.max(10) {
                return None;
            } else {
                turns += 1;
                schur.chase(start..end, turns);
            }
        }
        Some(schur)
    }

    /// Whether the element before the diagonal in `row` is too small to matter. It is then cleared.
    fn splits_at(&mut self, row: usize) -> bool {
        let a = &mut self.form;
        let mut near = a[(row - 1, row - 1)].l1_norm() + a[(row, row)].l1_norm();
        if near == 0.0 {
            let neighbours = [row - 1, row + 1].into_iter().filter(|it| (1..a.side).contains(it));
            near = neighbours.map(|it| a[(it, it - 1)].l1_norm()).sum();
        }
        // The matrix is at least one in size. Below this floor the products of a step would vanish.
        let splits = a[(row, row - 1)].l1_norm() <= (f64::EPSILON / 2.0 * near).max(1e-290);
        if splits {
            a[(row, row - 1)] = T::zero();
        }
        splits
    }

    /// One step of the QR iteration on `block`, with the eigenvalues of its last corner as shifts.
    fn chase(&mut self, block: Range<usize>, turn: usize) {
        let (a, first, last) = (&self.form, block.start, block.end - 1);
        let mut corner = [(1, 1), (1, 0), (0, 1), (0, 0)].map(|(i, j)| a[(last - i, last - j)]);
        if turn.is_multiple_of(10) {
            // Other shifts break a cycle.
            let row = if turn.is_multiple_of(20) { last } else { first + 2 };
            let size = a[(row, row - 1)].l1_norm() + a[(row - 1, row - 2)].l1_norm();
            let centre = a[(row, row)] + (0.75 * size).into();
            corner = [centre, (-0.4375 * size).into(), size.into(), centre];
        }
        // The first column of the product of the two shifted matrices, over `size`.
        let ([p, q, r, s], top) = (corner, |i, j| a[(first + i, first + j)]);
        let size = [top(0, 0) - p, top(0, 0) - s, top(1, 0), r].iter().map(T::l1_norm).sum::<f64>();
        let over = |x: T| x * size.recip().into();
        let column = vec![
            over(top(0, 0) - p) * (top(0, 0) - s) - over(r) * q + over(top(1, 0)) * top(0, 1),
            over(top(1, 0)) * ((top(0, 0) - p) + (top(1, 1) - s)),
            over(top(1, 0)) * top(2, 1),
        ];
        if let Some(reflector) = Reflector::of(first, column) {
            self.transform(&reflector, first, &block);
        }
        for row in first + 1..last {
            self.clear_below(row, row - 1, block.end.min(row + 3), &block);
        }
    }

    /// Clears `column` from below `row` up to `end`.
    fn clear_below(&mut self, row: usize, column: usize, end: usize, block: &Range<usize>) {
        if let Some(reflector) =
            Reflector::of(row, (row..end).map(|i| self.form[(i, column)]).collect())
        {
            self.transform(&reflector, column, block);
        }
        (row + 1..end).for_each(|i| self.form[(i, column)] = T::zero());
    }

    /// Its rows have zeros before `column`.
    fn transform(&mut self, reflector: &Reflector<T>, column: usize, block: &Range<usize>) {
        let kept = if self.basis.is_some() { 0..self.form.side } else { block.clone() };
        reflector.apply_from_left(&mut self.form, column..kept.end);
        let end = block.end.min(reflector.start + reflector.v.len() + 1);
        reflector.apply_from_right(&mut self.form, kept.start..end);
        self.basis.iter_mut().for_each(|basis| reflector.apply_from_left(basis, kept.clone()));
    }

    /// Splits the blocks of two rows, which leaves a triangle.
    pub fn into_triangular(self) -> Schur<Complex<f64>> {
        let mut schur =
            Schur { form: self.form.into_complex(), basis: self.basis.map(Square::into_complex) };
        for row in 1..schur.form.side {
            let corner =
                [(1, 1), (1, 0), (0, 1), (0, 0)].map(|(i, j)| schur.form[(row - i, row - j)]);
            if corner[2] == 0.0.into() {
                continue;
            }
            let size = corner.iter().fold(0.0, |size, it| it.l1_norm().max(size));
            let [p, q, r, s] = corner.map(|it| it / size);
            let half = (p - s) / 2.0;
            let root = (half * half + q * r).sqrt();
            // The first eigenvalue is `s + shift`. This sign avoids cancellation.
            let shift = if (half.conj() * root).re < 0.0 { half - root } else { half + root };
            let back = if shift == 0.0.into() { shift } else { q * r / shift };
            let mut values = [(p + back) * size, (s - back) * size];
            if corner.iter().all(|it| it.im == 0.0) && root.im != 0.0 {
                values[0] = ((p + s) / 2.0 + root) * size;
                values[1] = values[0].conj();
            }
            if let Some(reflector) = Reflector::of(row - 1, vec![shift, r]) {
                schur.transform(&reflector, row - 1, &(row - 1..row + 1));
            }
            let form = &mut schur.form;
            (form[(row - 1, row - 1)], form[(row, row)], form[(row, row - 1)]) =
                (values[0], values[1], 0.0.into());
        }
        schur
    }
}
