//! Solving the real core of `eigh` or `svd`. The host finds the values, and how the vectors of two
//! halves combine. The device multiplies those combinations together, which is the cubic part.

use super::host::divide::{self, Merge, Vectors};
use super::spectral::NOT_FINITE;
use super::stacks::block;
use crate::array::{Array, DType, Error, Executor, Result};

/// The orthogonal matrix of a part of the core, with a vector in each row.
enum Basis {
    /// Its side, and its elements. Parts that are not worth a launch stay on the host.
    Host(usize, Vec<f64>),
    /// A stack of one.
    Device(Array),
}

impl Basis {
    fn side(&self) -> usize {
        match self {
            Basis::Host(side, _) => *side,
            Basis::Device(stack) => stack.shape()[1],
        }
    }
}

/// Multiplies out the merges, in a real type. Without one, it leaves the vectors out.
struct Multiplier<'a>(Executor<'a>, Option<DType>);

impl Multiplier<'_> {
    fn on_device(&self, basis: Basis, dtype: DType) -> Result<Array> {
        match basis {
            Basis::Host(side, elements) => {
                self.0.upload_reals(&elements, dtype)?.reshape(&[1, side, side])
            }
            Basis::Device(stack) => Ok(stack),
        }
    }
}

impl Vectors for Multiplier<'_> {
    type Basis = Basis;

    fn unit(&self, side: usize) -> Basis {
        Basis::Host(side, vec![1.0; side])
    }

    fn of_rows(&self, side: usize, rows: Vec<f64>) -> Basis {
        Basis::Host(side, rows)
    }

    fn are_wanted(&self) -> bool {
        self.1.is_some()
    }

    fn combine(&self, parts: Vec<Basis>, merge: &mut Merge) -> Result<Basis> {
        let (on, side) = (self.0, parts.iter().map(Basis::side).sum::<usize>());
        let Some(dtype) = self.1 else {
            merge(&mut |_| ());
            return Ok(Basis::Host(side, Vec::new()));
        };
        if side <= on.tuning().linalg_host_merge {
            let mut product = Vec::with_capacity(side * side);
            merge(&mut |weights| combine_on_host(&parts, weights, &mut product));
            return Ok(Basis::Host(side, product));
        }
        let weights = if dtype == DType::Float64 {
            let mut all = Vec::with_capacity(side * side);
            merge(&mut |row| all.extend_from_slice(row));
            on.from_slice(&all)?
        } else {
            let mut all = Vec::with_capacity(side * side);
            merge(&mut |row| all.extend(row.iter().map(|&weight| narrow(weight))));
            on.from_slice(&all)?
        };
        let shape = [1, side, side];
        let (weights, product, mut start) =
            (weights.reshape(&shape)?, on.output(&shape, dtype)?, 0);
        for part in parts.into_iter().filter(|part| part.side() > 0) {
            let own = start..start + part.side();
            start = own.end;
            let [to, from] = [&product, &weights].map(|stack| block(stack, 0..side, own.clone()));
            // SAFETY: the three are different arrays in C order, and have the part's width.
            unsafe { on.multiply_stacks(&to?, None, &from?, &self.on_device(part, dtype)?) }?;
        }
        Ok(Basis::Device(product))
    }
}

/// Drops a weight that is far below the rounding, since products that underflow slow a CPU down.
fn narrow(weight: f64) -> f32 {
    if weight.abs() < 1e-15 { 0.0 } else { weight as f32 }
}

/// Appends the combination of the rows of `parts`, which lie along a diagonal.
fn combine_on_host(parts: &[Basis], mut weights: &[f64], product: &mut Vec<f64>) {
    for part in parts {
        let Basis::Host(side, rows) = part else {
            unreachable!("a part is smaller than the whole")
        };
        let start = product.len();
        product.resize(start + side, 0.0);
        for (weight, row) in weights.iter().zip(rows.chunks((*side).max(1))) {
            product[start..]
                .iter_mut()
                .zip(row)
                .for_each(|(sum, element)| *sum += weight * element);
        }
        weights = &weights[*side..];
    }
}

impl Executor<'_> {
    /// The eigenvalues of the tridiagonal cores. Their eigenvectors go in the columns of `vectors`.
    pub(super) fn solve_tridiagonal(
        &self,
        cores: &Array,
        vectors: Option<&Array>,
    ) -> Result<Array> {
        self.solve_cores(cores, vectors.map(|it| [it]), |core, by| divide::tridiagonal(core, by))
    }

    /// The singular values of the lower bidiagonal cores, and their left and right vectors.
    pub(super) fn solve_bidiagonal(
        &self,
        cores: &Array,
        vectors: Option<[&Array; 2]>,
    ) -> Result<Array> {
        self.solve_cores(cores, vectors, |core, by| divide::bidiagonal(core, by))
    }

    /// Copies `size` vectors from the rows of `bases`, which may have a spare last row and column, to
    /// the columns of `to`.
    pub(super) fn deliver_bases(&self, to: &Array, bases: &Array, size: usize) -> Result<()> {
        let columns = block(bases, 0..size, 0..size)?.matrix_transpose()?;
        self.copy_to(to, &self.converted(&columns, to.dtype())?)
    }

    fn solve_cores<const N: usize>(
        &self,
        cores: &Array,
        vectors: Option<[&Array; N]>,
        solve: impl Fn(divide::Core, &Multiplier) -> Result<divide::Spectrum<Basis, N>>,
    ) -> Result<Array> {
        if self.divides_on_device() {
            return self.divide_on_device(cores, vectors);
        }
        let ([count, size], dtype) = ([cores.shape()[0], cores.shape()[1] / 2], cores.dtype());
        let elements = self.download_reals(cores)?;
        if !elements.iter().all(|element| element.is_finite()) {
            return Err(Error::LinAlg(NOT_FINITE.into()));
        }
        let multiplier = Multiplier(*self, vectors.map(|_| dtype));
        let precision = dtype.epsilon();
        let deliver = |to: &Array, bases: &Array| self.deliver_bases(to, bases, size);
        let (mut values, mut small) = (Vec::new(), [const { (0, Vec::new()) }; N]);
        for (matrix, elements) in elements.chunks(2 * size).enumerate() {
            let (own, bases) = solve(divide::Core { elements, precision }, &multiplier)?;
            values.extend(own);
            for (at, (basis, to)) in
                bases.into_iter().zip(vectors.into_iter().flatten()).enumerate()
            {
                match basis {
                    Basis::Device(basis) => deliver(&to.narrow(0, matrix..matrix + 1)?, &basis)?,
                    Basis::Host(side, rows) => {
                        small[at].0 = side;
                        small[at].1.extend(rows);
                    }
                }
            }
        }
        for ((side, rows), to) in small.into_iter().zip(vectors.into_iter().flatten()) {
            if side > 0 {
                deliver(to, &self.upload_reals(&rows, dtype)?.reshape(&[count, side, side])?)?;
            }
        }
        self.upload_reals(&values, dtype)?.reshape(&[count, size])
    }
}
