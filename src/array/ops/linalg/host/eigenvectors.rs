//! The eigenvalues and eigenvectors of a general matrix.

use num_complex::Complex;

use super::schur::{Number, Schur, Square};

type Value = Complex<f64>;

/// The eigenvalues of a finite matrix in C order and, if they are wanted, the eigenvectors as the
/// columns of another. `None` if the iteration does not converge.
pub fn solve(
    side: usize,
    elements: &[Value],
    wants_vectors: bool,
) -> Option<(Vec<Value>, Vec<Value>)> {
    let largest = elements.iter().fold(0.0, |size, it| it.re.abs().max(it.im.abs()).max(size));
    // The largest element is brought between 1 and 2^300, where no product overflows.
    let power = largest.log2().floor().max(-1000.0);
    let scale = (power - power.clamp(0.0, 300.0)).exp2();
    let a = Square::from_fn(side, |i, j| elements[i * side + j] / scale);
    let (order, core) = isolate(&a);
    let mut a = Square::from_fn(side, |i, j| a[(order[i], order[j])]);
    let scales = balance(&mut a, core);

    let is_real = elements.iter().all(|it| it.im == 0.0);
    let Schur { form, basis } = match is_real {
        true => triangulate(Square::from_fn(side, |i, j| a[(i, j)].re), wants_vectors),
        false => triangulate(a, wants_vectors),
    }?;
    let values = (0..side).map(|k| form[(k, k)] * scale).collect();
    let Some(basis) = basis else { return Some((values, Vec::new())) };

    let (mut vectors, mut vector) = (vec![Value::ZERO; side * side], vec![Value::ZERO; side]);
    for k in 0..side {
        if is_real && form[(k, k)].im < 0.0 {
            vector.iter_mut().for_each(|it| *it = it.conj());
        } else {
            vector.fill(Value::ZERO);
            for (row, weight) in back_substitute(&form, k).into_iter().enumerate() {
                vector
                    .iter_mut()
                    .zip(basis.row(row))
                    .for_each(|(it, own)| *it += own.conj() * weight);
            }
            vector.iter_mut().zip(&scales).for_each(|(it, scale)| *it *= scale);
            normalise(&mut vector, is_real && form[(k, k)].im == 0.0);
        }
        order.iter().zip(&vector).for_each(|(row, &it)| vectors[row * side + k] = it);
    }
    Some((values, vectors))
}

fn triangulate<T: Number>(a: Square<T>, wants_basis: bool) -> Option<Schur<Value>> {
    Schur::of(a, wants_basis).map(Schur::into_triangular)
}

/// An order of the coordinates that leaves the matrix triangular, but for the block that is given.
/// The eigenvalues outside that are then exact.
fn isolate(a: &Square<Value>) -> (Vec<usize>, std::ops::Range<usize>) {
    let links = |i: usize, j: usize| usize::from(i != j && a[(i, j)] != Value::ZERO);
    let count = |k| {
        [false, true]
            .map(|down| (0..a.side).map(|it| if down { links(it, k) } else { links(k, it) }).sum())
    };
    // Each coordinate that is left, with the links in its row and in its column.
    let mut left: Vec<(usize, [usize; 2])> = (0..a.side).map(|k| (k, count(k))).collect();
    let (mut front, mut back) = (Vec::new(), Vec::new());
    while let Some(at) = left.iter().rposition(|(_, links)| links.contains(&0)) {
        let (k, [in_row, _]) = left.remove(at);
        if in_row == 0 {
            back.push(k)
        } else {
            front.push(k)
        }
        for (other, [in_row, in_column]) in &mut left {
            *in_row -= links(*other, k);
            *in_column -= links(k, *other);
        }
    }
    let core = front.len()..front.len() + left.len();
    front.extend(left.iter().map(|(k, _)| *k).chain(back.into_iter().rev()));
    (front, core)
}

/// Scales the coordinates of `core` by powers of two, until each row is about as long as its column.
fn balance(a: &mut Square<Value>, core: std::ops::Range<usize>) -> Vec<f64> {
    const MOST_SWEEPS: usize = 100;
    let mut scales = vec![1.0f64; a.side];
    for _ in 0..MOST_SWEEPS {
        let mut is_done = true;
        for k in core.clone() {
            let column: f64 = core.clone().map(|i| a[(i, k)].l1_norm()).sum();
            let row: f64 = core.clone().map(|j| a[(k, j)].l1_norm()).sum();
            let factor = ((row.log2() - column.log2()) / 2.0).round().exp2();
            let is_safe = (1e-130..1e130).contains(&(scales[k] * factor));
            if is_safe && column * factor + row / factor < 0.95 * (column + row) {
                (0..a.side).filter(|&other| other != k).for_each(|other| {
                    a[(other, k)] *= factor;
                    a[(k, other)] /= factor;
                });
                (scales[k], is_done) = (scales[k] * factor, false);
            }
        }
        if is_done {
            break;
        }
    }
    scales
}

/// The eigenvector of a triangle for its diagonal's element `k`, up to that position.
fn back_substitute(form: &Square<Value>, k: usize) -> Vec<Value> {
    let (value, mut x) = (form[(k, k)], vec![Value::ZERO; k + 1]);
    // A repeated eigenvalue is moved by as much as rounding might have.
    let least = (f64::EPSILON * value.l1_norm()).max(1e-140);
    x[k] = Value::ONE;
    for row in (0..k).rev() {
        let sum: Value =
            form.row(row)[row + 1..].iter().zip(&x[row + 1..]).map(|(a, x)| a * x).sum();
        let gap = value - form[(row, row)];
        x[row] = sum * if gap.l1_norm() < least { least.recip().into() } else { gap.inv() };
        let size = x[row].l1_norm();
        if size > 1e10 {
            x[row..].iter_mut().for_each(|it| *it /= size);
        }
    }
    x
}

/// Gives `vector` length one, and makes its largest element real.
fn normalise(vector: &mut [Value], is_real: bool) {
    let size = |at: &usize| vector[*at].norm();
    let Some(at) = (0..vector.len()).max_by(|a, b| size(a).total_cmp(&size(b))) else { return };
    let (largest, size) = (vector[at], size(&at));
    vector.iter_mut().for_each(|it| *it = *it / size * (largest / size).conj());
    vector[at].im = 0.0;
    vector.iter_mut().filter(|_| is_real).for_each(|it| it.im = 0.0);
    let length = vector.iter().map(Value::norm_sqr).sum::<f64>().sqrt();
    vector.iter_mut().for_each(|it| *it /= length);
}
