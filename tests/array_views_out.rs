//! Operations that write into a view: they fill it, and touch nothing around it.

mod common;

use clkeep::array::{
    Array, Complex, DType, Direction, Error, Executor, Expr, Op, ReduceOptions, Reduction, Result,
    ScanOptions,
};
use common::with_both_shapes;

/// What the memory around a view holds.
const UNTOUCHED: i32 = 77;

/// Small whole numbers in no order, whose sums are exact.
fn numbers(len: usize) -> Vec<f32> {
    (0..len).map(|at| (at * 7919 % 1009 % 17) as f32 - 8.0).collect()
}

fn matrix(on: Executor, rows: usize, columns: usize) -> Result<Array> {
    on.from_slice(&numbers(rows * columns))?.reshape(&[rows, columns])
}

fn floats(on: Executor, array: &Array) -> Result<Vec<f32>> {
    on.to_vec(&on.eval(array.expr().cast(DType::Float32))?)
}

/// Has `write` put `expected`, a matrix, into views of each kind.
fn check_views(on: Executor, expected: &Array, write: impl Fn(&Array) -> Result<()>) -> Result<()> {
    let &[rows, columns] = expected.shape() else { panic!("not a matrix") };
    type Cut = fn(&Array, usize, usize) -> Result<Array>;
    let whole_rows: Cut = |all, rows, _| all.narrow(0, 1..rows + 1);
    let block: Cut = |all, rows, columns| all.narrow(0, 1..rows + 1)?.narrow(1, 2..columns + 2);
    let transposed: Cut =
        |all, rows, columns| all.transpose()?.narrow(0, 0..rows)?.narrow(1, 1..columns + 1);
    let backwards: Cut = |all, rows, _| all.narrow(0, 0..rows)?.flip(1);
    for (shape, dtype, cut) in [
        ([rows + 2, columns], expected.dtype(), whole_rows),
        ([rows + 2, columns + 3], expected.dtype(), block),
        ([columns + 1, rows + 1], expected.dtype(), transposed),
        ([rows + 1, columns], expected.dtype(), backwards),
        ([rows + 2, columns], DType::Int32, whole_rows),
    ] {
        let [got, wanted] =
            [on.full(&shape, UNTOUCHED, dtype)?, on.full(&shape, UNTOUCHED, dtype)?];
        write(&cut(&got, rows, columns)?)?;
        on.assign(&cut(&wanted, rows, columns)?, expected)?;
        assert_eq!(floats(on, &got)?, floats(on, &wanted)?, "in {dtype} of shape {shape:?}");
    }
    let too_large = on.zeros(&[rows + 1, columns], expected.dtype())?;
    assert!(
        matches!(write(&too_large), Err(Error::Shape(text)) if text.contains("cannot go into"))
    );
    let stretched = on.zeros(&[], expected.dtype())?.broadcast_to(&[rows, columns])?;
    assert!(matches!(write(&stretched), Err(Error::Value(text)) if text.contains("broadcast")));
    Ok(())
}

#[test]
fn reductions() {
    with_both_shapes(|on| {
        let options = ReduceOptions { keep_dims: true, ..ReduceOptions::along(&[1]) };
        // The long rows take two passes.
        for input in [matrix(on, 3, 90)?, matrix(on, 3, 20_001)?] {
            for reduction in [Reduction::Sum, Reduction::ArgMax] {
                let expected = on.reduce(reduction, &input, options)?;
                check_views(on, &expected, |out| on.reduce_into(out, reduction, &input, options))?;
            }
        }
        Ok(())
    });
}

#[test]
fn running_sums() {
    with_both_shapes(|on| {
        let input = matrix(on, 2, 4100)?;
        for include_initial in [false, true] {
            let options = ScanOptions { dtype: None, include_initial };
            let expected = on.cumulative_sum(&input, 1, options)?;
            check_views(on, &expected, |out| on.cumulative_sum_into(out, &input, 1, options))?;
        }
        let factors = on.from_slice(&[2.0f32, 3.0, 4.0])?;
        on.cumulative_prod_into(&factors, &factors, 0, ScanOptions::default())?;
        assert_eq!(floats(on, &factors)?, [2.0, 6.0, 24.0]);
        Ok(())
    });
}

#[test]
fn sorts_and_gathers() {
    with_both_shapes(|on| {
        let up = Direction::Ascending;
        for (input, axis) in
            [(matrix(on, 3, 40)?, 0), (matrix(on, 3, 40)?, 1), (matrix(on, 2, 2100)?, 1)]
        {
            check_views(on, &on.sort(&input, axis, up)?, |out| {
                on.sort_into(out, &input, axis, up)
            })?;
            check_views(on, &on.argsort(&input, axis, up)?, |out| {
                on.argsort_into(out, &input, axis, up)
            })?;
        }
        let (input, picks) = (matrix(on, 5, 4)?, on.from_slice(&[4i64, 0, -2])?);
        check_views(on, &on.gather(&input, 0, &[&picks])?, |out| {
            on.gather_into(out, &input, 0, &[&picks])
        })?;
        Ok(())
    });
}

#[test]
fn a_view_may_overlap_the_input() {
    with_both_shapes(|on| {
        let fresh = || on.from_slice(&[3.0f32, 1.0, 2.0, 5.0]);
        let x = fresh()?;
        on.sort_into(&x, &x, 0, Direction::Descending)?;
        assert_eq!(floats(on, &x)?, [5.0, 3.0, 2.0, 1.0]);
        let x = fresh()?;
        on.gather_into(&x, &x, 0, &[&on.from_slice(&[3i64, 2, 1, 0])?])?;
        assert_eq!(floats(on, &x)?, [5.0, 2.0, 1.0, 3.0]);
        let x = fresh()?.reshape(&[2, 2])?;
        let options = ReduceOptions { keep_dims: true, ..ReduceOptions::along(&[0]) };
        on.reduce_into(&x.narrow(0, 1..2)?, Reduction::Sum, &x, options)?;
        assert_eq!(floats(on, &x)?, [3.0, 1.0, 5.0, 6.0]);
        let x = matrix(on, 20, 20)?;
        let square = on.matmul(&x, &x)?;
        on.matmul_into(&x, &x, &x)?;
        assert_eq!(floats(on, &x)?, floats(on, &square)?);
        Ok(())
    });
}

#[test]
fn products_are_written_and_accumulated() {
    with_both_shapes(|on| {
        // Tiles, tiles with several panels on a CPU, and a reduction.
        for [rows, depth, columns] in [[67, 9, 33], [9, 200, 70], [3, 5, 4]] {
            let (a, b) = (matrix(on, rows, depth)?, matrix(on, depth, columns)?);
            let product = on.matmul(&a, &b)?;
            check_views(on, &product, |out| on.matmul_into(out, &a, &b))?;
            let updated = on.eval(Expr::from(UNTOUCHED) - &product * 2)?;
            check_views(on, &updated, |out| on.matmul_accumulate(out, -2, &a, &b))?;
        }
        Ok(())
    });
}

#[test]
fn blocks_of_one_matrix_update_another() {
    with_both_shapes(|on| {
        let (size, cut) = (40, 9);
        let mut host = numbers(size * size);
        let whole = on.from_slice(&host)?.reshape(&[size, size])?;
        let block = |rows, columns| whole.narrow(0, rows)?.narrow(1, columns);
        let (corner, left, top) =
            (block(cut..size, cut..size)?, block(cut..size, 0..cut)?, block(0..cut, cut..size)?);
        on.matmul_accumulate(&corner, -1, &left, &top)?;
        for (i, j) in (cut..size).flat_map(|i| (cut..size).map(move |j| (i, j))) {
            host[i * size + j] -=
                (0..cut).map(|k| host[i * size + k] * host[k * size + j]).sum::<f32>();
        }
        assert_eq!(floats(on, &whole)?, host);
        Ok(())
    });
}

#[test]
fn stacks_of_complex_and_small_integers_accumulate() {
    with_both_shapes(|on| {
        let stack = matrix(on, 30, 10)?.reshape(&[3, 10, 10])?;
        let complex = on.eval(&stack * Complex::new(1.0, 2.0))?;
        let small = on.eval(stack.expr().cast(DType::Int8))?;
        for (factor, scale) in
            [(complex, clkeep::array::Scalar::Complex(0.0, 1.0)), (small, (-3).into())]
        {
            let out = on.copy(&factor)?;
            let expected = on.eval(&factor + &on.matmul(&factor, &factor)? * scale)?;
            on.matmul_accumulate(&out, scale, &factor, &factor)?;
            let same = out.expr().binary(Op::Equal, &expected);
            assert!(on.item::<bool>(&on.reduce(
                Reduction::All,
                same,
                ReduceOptions::default()
            )?)?);
        }
        Ok(())
    });
}
