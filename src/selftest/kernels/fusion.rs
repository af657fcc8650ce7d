//! Fused kernels, against the separate ones that the other parts check. Sums of small whole numbers
//! are exact in any order.

use super::describe;
use crate::MemoryPool;
use crate::array::DType::{Complex64, Float32, Int32};
use crate::array::{
    Array, Fusion, Index, LazyArray, LazyExecutor, Op, Recorder, ReduceOptions, Reduction, Result,
};
use crate::selftest::samples::Draw;
use crate::selftest::{Outcome, Trial};

type Program = fn(LazyExecutor, &LazyArray) -> Result<Vec<LazyArray>>;

pub fn check(trial: &Trial) -> Outcome {
    let rows = [[1, 1003], [300, 2], [301, 17], [257, 255], [259, 4099]];
    let cases: [(&str, Program, _, &[[usize; 2]]); 6] = [
        ("totals over rows", totals, Int32, &rows),
        ("totals over rows", totals, Float32, &rows),
        ("steps after a reduction", ending, Int32, &[[3, 70], [20_011, 5]]),
        ("two results", two_results, Float32, &[[1, 1003], [64, 64], [67, 67]]),
        ("shifted views", shifted, Int32, &[[3, 3], [65, 130]]),
        ("steps after a product", epilogue, Float32, &[[17, 9], [131, 200]]),
    ];
    for (name, program, dtype, shapes) in cases {
        for shape in shapes {
            compare(
                trial,
                name,
                program,
                &trial.sample(Draw::Small, dtype, shape)?,
                Fusion::Always,
            )?;
        }
    }
    for dtype in [Float32, Complex64] {
        let input = trial.sample(Draw::Small, dtype, &[70, 37])?;
        compare(trial, "small assignments", assignments, &input, Fusion::Auto)?;
    }
    Ok(())
}

fn compare(trial: &Trial, name: &str, program: Program, input: &Array, when: Fusion) -> Outcome {
    trial.case(format!("{name} of {}", describe(input)));
    let pool = Box::new(MemoryPool::for_queue(trial.queue())?);
    let recorder = Recorder::with_options(trial.queue(), pool, when, None);
    let fused = program(recorder.executor(), &input.into())?;
    for (fused, separate) in fused.iter().zip(program(trial.on().lazy(), &input.into())?) {
        trial.expect(&fused.stored()?, &trial.read(&separate.stored()?)?)?;
    }
    Ok(())
}

fn totals(on: LazyExecutor, x: &LazyArray) -> Result<Vec<LazyArray>> {
    let rows = ReduceOptions { keep_dims: true, dtype: Some(x.dtype()), axes: Some(&[-1]) };
    let gaps = on.eval(&on.reduce(Reduction::Max, x, rows)? - x)?;
    let total = on.reduce(Reduction::Sum, &gaps, rows)?;
    Ok(vec![on.eval(&total - &gaps)?, total])
}

fn ending(on: LazyExecutor, x: &LazyArray) -> Result<Vec<LazyArray>> {
    let totals = on.reduce(Reduction::Max, x, ReduceOptions::along(&[0]))?;
    Ok(vec![on.eval(&totals * 3 - &x.index(&[1.into()])?)?, totals])
}

fn two_results(on: LazyExecutor, x: &LazyArray) -> Result<Vec<LazyArray>> {
    let other = if x.shape()[0] == x.shape()[1] { x.transpose()? } else { x.clone() };
    let shared = on.eval((x * x + &other).unary(Op::Abs).unary(Op::Sqrt))?;
    Ok(vec![on.eval(&shared * x)?, on.eval(shared.expr().binary(Op::Greater, 2))?])
}

fn shifted(on: LazyExecutor, x: &LazyArray) -> Result<Vec<LazyArray>> {
    let differences = on.diff(&on.eval(x * 3)?, 0, 1)?;
    Ok(vec![on.diff(&differences.flip(1)?, 1, 1)?])
}

fn epilogue(on: LazyExecutor, x: &LazyArray) -> Result<Vec<LazyArray>> {
    let (product, first_column) = (on.matmul(x, &x.transpose()?)?, x.narrow(1, 0..1)?);
    Ok(vec![on.eval((&product - &first_column).binary(Op::Maximum, 0))?])
}

/// There are enough of them to run in sequences, and each reads what an earlier one wrote.
fn assignments(on: LazyExecutor, x: &LazyArray) -> Result<Vec<LazyArray>> {
    let (y, all) = (on.eval(x - 1)?, Index::from(..));
    let sums = |axes| ReduceOptions { dtype: Some(x.dtype()), ..ReduceOptions::along(axes) };
    for row in 1..x.shape()[0] as isize {
        let (before, column) = (y.index(&[(row - 1).into()])?, x.index(&[all, (row % 7).into()])?);
        on.set(&y, &[row.into()], &on.eval(1 - &before.flip(0)?)?)?;
        let dot = on.reduce(Reduction::Sum, &column * &column.flip(0)?, sums(&[0]))?;
        on.set(&y, &[row.into(), 0.into()], &dot)?;
        let corner = x.index(&[(..row % 5 + 1).into()])?;
        on.set(&y, &[0.into()], &on.reduce(Reduction::Sum, &corner, sums(&[0]))?)?;
    }
    let block = [(..-1).into(), (1..).into()];
    on.set(&y, &block, &on.eval(&y.index(&block)? * 2)?)?;
    Ok(vec![y])
}
