//! Factorisations and solvers, by a work-item, by a team and in panels. The host multiplies their
//! results together again.

use std::f64::consts::PI;

use super::{describe, lines};
use crate::array::DType::{Complex64, Float32, Float64};
use crate::array::{Array, Complex, DType, Factors, Scalar, Triangle};
use crate::selftest::samples::Draw;
use crate::selftest::{Outcome, Trial, host};

/// A matrix on the host, by rows.
type Matrix = Vec<Vec<Complex<f64>>>;

pub fn check(trial: &Trial) -> Outcome {
    for side in [3, 13, 70] {
        square(trial, Float32, side)?;
    }
    square(trial, if trial.can_compute(Float64) { Float64 } else { Complex64 }, 37)?;
    // A GPU has other kernels for long rows, for panels of several rows to a work-item, and for many
    // matrices.
    if !trial.on().is_cpu() {
        square(trial, Float32, 260)?;
        many_inverses(trial)?;
        many_spectra(trial)?;
    }
    any_shape(trial, &trial.sample(Draw::Small, Float32, &[8300, 5])?)
}

fn many_inverses(trial: &Trial) -> Outcome {
    let (mut given, mut expected) = (Vec::new(), Vec::new());
    for k in (0..4100).map(|matrix| f64::from(matrix % 7)) {
        given.extend([0.0, 1.0, 2.0, k].map(Scalar::Float));
        expected.extend([-k / 2.0, 0.5, 1.0, 0.0].map(Scalar::Float));
    }
    let a = trial.upload(&given, Float32)?.reshape(&[4100, 2, 2])?;
    trial.case(format!("inv of {}", describe(&a)));
    trial.expect_close(&trial.on().inv(&a)?, &expected, 1e-6)
}

/// Chains of equal links, whose eigenvalues are cosines.
fn many_spectra(trial: &Trial) -> Outcome {
    let (count, side, mut given, mut expected) = (130, 33usize, Vec::new(), Vec::new());
    for link in (0..count).map(|matrix| (matrix % 5) as f64 / 4.0) {
        let element = |at: usize| if (at / side).abs_diff(at % side) == 1 { link } else { 0.0 };
        let value = |k: usize| -2.0 * link * (PI * k as f64 / (side + 1) as f64).cos();
        given.extend((0..side * side).map(element).map(Scalar::Float));
        expected.extend((1..=side).map(value).map(Scalar::Float));
    }
    let a = trial.upload(&given, Float32)?.reshape(&[count, side, side])?;
    trial.case(format!("eigvalsh of {}", describe(&a)));
    trial.expect_close(&trial.on().eigvalsh(&a, Triangle::Lower)?, &expected, 1e-5)
}

fn square(trial: &Trial, dtype: DType, side: usize) -> Outcome {
    let (on, a) = (trial.on(), trial.sample(Draw::Small, dtype, &[side, side])?);
    let read = |array: &Array| read(trial, array);
    any_shape(trial, &a)?;

    trial.case(format!("solve of {}", describe(&a)));
    let x = trial.sample(Draw::Small, dtype, &[side, side])?;
    let b = product(&read(&a)?, &read(&x)?);
    let solved = on.solve(&a, &upload(trial, &b, dtype)?)?;
    require_near(trial, dtype, &product(&read(&a)?, &read(&solved)?), &b);

    trial.case(format!("cholesky of {}", describe(&a)));
    let mut definite = product(&read(&a)?, &adjoint(&read(&a)?));
    (0..side).for_each(|k| definite[k][k] += 100.0);
    let uploaded = upload(trial, &definite, dtype)?;
    let lower = read(&on.cholesky(&uploaded, Triangle::Lower)?)?;
    require_near(trial, dtype, &product(&lower, &adjoint(&lower)), &definite);

    trial.case(format!("eigh of {}", describe(&a)));
    let found = on.eigh(&uploaded, Triangle::Lower)?;
    let vectors = read(&found.vectors)?;
    let scaled = scale_columns(&vectors, &trial.read(&found.values)?);
    require_near(trial, dtype, &product(&scaled, &adjoint(&vectors)), &definite);
    require_orthonormal(trial, dtype, &vectors);
    Ok(())
}

fn any_shape(trial: &Trial, a: &Array) -> Outcome {
    let (on, dtype, read) = (trial.on(), a.dtype(), |array: &Array| read(trial, array));
    trial.case(format!("qr of {}", describe(a)));
    let (q, r) = on.qr(a, Factors::Reduced)?;
    require_near(trial, dtype, &product(&read(&q)?, &read(&r)?), &read(a)?);
    require_orthonormal(trial, dtype, &read(&q)?);

    trial.case(format!("svd of {}", describe(a)));
    let found = on.svd(a, Factors::Reduced)?;
    let (u, vh) = (read(&found.u)?, read(&found.vh)?);
    require_near(
        trial,
        dtype,
        &product(&scale_columns(&u, &trial.read(&found.s)?), &vh),
        &read(a)?,
    );
    [u, vh].iter().for_each(|vectors| require_orthonormal(trial, dtype, vectors));
    Ok(())
}

fn read(trial: &Trial, matrix: &Array) -> Outcome<Matrix> {
    let widen = |row: Vec<Scalar>| row.into_iter().map(host::complex).collect();
    Ok(lines(trial, matrix, 1)?.into_iter().map(widen).collect())
}

fn upload(trial: &Trial, matrix: &Matrix, dtype: DType) -> Outcome<Array> {
    Ok(trial.upload(&elements(matrix, 1.0), dtype)?.reshape(&[matrix.len(), matrix[0].len()])?)
}

fn elements(matrix: &Matrix, divisor: f64) -> Vec<Scalar> {
    matrix.iter().flatten().map(|element| (element / divisor).into()).collect()
}

fn adjoint(a: &Matrix) -> Matrix {
    (0..a[0].len()).map(|j| a.iter().map(|row| row[j].conj()).collect()).collect()
}

fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let element =
        |row: &[Complex<f64>], j: usize| row.iter().zip(b).map(|(x, other)| x * other[j]).sum();
    a.iter().map(|row| (0..b[0].len()).map(|j| element(row, j)).collect()).collect()
}

fn scale_columns(a: &Matrix, scales: &[Scalar]) -> Matrix {
    a.iter()
        .map(|row| row.iter().zip(scales).map(|(x, &scale)| x * host::real(scale)).collect())
        .collect()
}

fn require_near(trial: &Trial, dtype: DType, found: &Matrix, expected: &Matrix) {
    let largest = expected.iter().flatten().fold(0.0, |largest, it| it.norm().max(largest));
    let tolerance = 30.0 * found[0].len() as f64 * dtype.epsilon();
    trial.compare(&elements(found, largest), &elements(expected, largest), tolerance);
}

fn require_orthonormal(trial: &Trial, dtype: DType, columns: &Matrix) {
    let side = columns[0].len();
    let unit = |i: usize| (0..side).map(|j| f64::from(i == j).into()).collect();
    require_near(
        trial,
        dtype,
        &product(&adjoint(columns), columns),
        &(0..side).map(unit).collect(),
    );
}
