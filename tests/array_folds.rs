//! Merging with any operation, on axes that are shorter and longer than a block.

mod common;

use clkeep::MemoryPool;
use clkeep::array::{DType, Error, Executor, Op, ReduceOptions, Reduction};

#[test]
fn folds_agree_with_a_loop() {
    common::with_both_shapes(|on| {
        let xor: fn(i64, i64) -> i64 = |a, b| a ^ b;
        for (op, merge) in [(Op::BitwiseXor, xor), (Op::Subtract, |a, b| a - b)] {
            for len in [1, 16, 47, 64, 65, 2049, 9000] {
                let values: Vec<i64> = (0..len).map(|at| at * at % 1009).collect();
                let total = |run: &[i64]| run.iter().copied().reduce(merge).unwrap();
                let array = on.from_slice(&values)?;
                assert_eq!(on.item::<i64>(&on.fold(op, &array, 0)?)?, total(&values));

                let mut running = values.clone();
                (1..running.len()).for_each(|at| running[at] = merge(running[at - 1], values[at]));
                assert_eq!(on.to_vec::<i64>(&on.accumulate(op, &array, -1)?)?, running);

                let cut = values.len() / 3;
                let runs = on.fold_runs(op, &array, &on.from_slice(&[0, cut as i64])?, 0)?;
                let expected = [total(&values[..cut.max(1)]), total(&values[cut..])];
                assert_eq!(on.to_vec::<i64>(&runs)?, expected);
            }
        }
        Ok(())
    });
}

#[test]
fn runs_go_up_and_down_through_the_levels_of_blocks() {
    common::with_both_shapes(|on| {
        let values = Vec::from_iter((0..2 * 70_001 * 3i64).map(|at| at * at % 100_003));
        let array = on.from_slice(&values)?.reshape(&[2, 70_001, 3])?;
        let starts = [0, 15, 16, 255, 4096, 4097, 65_536, 9, 70_000, 4095, 12_289, 1];
        let mut expected = Vec::new();
        for line in values.chunks(70_001 * 3) {
            for (&start, &end) in starts.iter().zip(starts[1..].iter().chain(&[70_001])) {
                let run = &line[3 * start..3 * end.max(start + 1)];
                expected.extend((0..3).map(|column| run[column..].iter().step_by(3).sum::<i64>()));
            }
        }
        let runs =
            on.fold_runs(Op::Add, &array, &on.from_slice(&starts.map(|at| at as i64))?, 1)?;
        assert_eq!(on.to_vec::<i64>(&runs)?, expected);
        // A running total of float16 would stop at 2048.
        let halves = on.fold(Op::Add, &on.full(&[6000], 1, DType::Float16)?, 0)?;
        assert_eq!(on.item::<f32>(&on.eval(halves.expr().cast(DType::Float32))?)?, 6000.0);
        Ok(())
    });
}

#[test]
fn factors_that_make_up_for_one_another_do_not_overflow() {
    common::with_both_shapes(|on| {
        let has_fp64 = on.queue().device().limits().has_fp64;
        let dtypes = [DType::Float32, DType::Complex64, DType::Float64];
        for dtype in dtypes.into_iter().filter(|&dtype| has_fp64 || dtype != DType::Float64) {
            for (rows, columns) in [(4, 1), (100_000, 1), (6, 5000), (5000, 3), (300, 40)] {
                let power = if dtype == DType::Float64 { 800 } else { 100 };
                let powers = on.from_slice(&[power, -power].repeat(rows / 2))?.insert_axis(1)?;
                let ones = on.full(&[rows, columns], -1, dtype.real())?;
                let down = on.eval(ones.expr().binary(Op::Ldexp, &powers).cast(dtype))?;
                let along = on.contiguous(&down.transpose()?)?;
                for (factors, axis) in [(down, 0), (along, 1)] {
                    let found =
                        on.reduce(Reduction::Prod, &factors, ReduceOptions::along(&[axis]))?;
                    let found = on.to_vec::<f32>(&on.eval(found.expr().cast(DType::Float32))?)?;
                    assert_eq!(found, vec![1.0; columns], "{dtype} {rows} {columns} {axis}");
                }
            }
        }
        let great = on.from_slice(&[2f32.powi(100); 2])?;
        let found =
            on.reduce_from(0.5f64.powi(100), Reduction::Prod, &great, Default::default())?;
        assert_eq!(on.item::<f32>(&found)?, 2f32.powi(100));
        // The factors alone would overflow, and they start from the least number that is normal.
        let wide = on.full(&[1], 2, DType::Float32)?.broadcast_to(&[253])?;
        let found =
            on.reduce_from(f32::MIN_POSITIVE, Reduction::Prod, &wide, Default::default())?;
        assert_eq!(on.item::<f32>(&found)?, 2f32.powi(127));
        let (nan, infinity) = (f32::NAN, f32::INFINITY);
        for (usual, last, expected) in [
            (1e30, -1.0, -infinity),
            (1e-30, -1.0, -0.0),
            (1.0, nan, nan),
            (0.0, infinity, nan),
            (2.0, 1e-30, 1e-30 * 2f32.powi(99)),
        ] {
            let factors = on.from_slice::<f32>(&[vec![usual; 99], vec![last]].concat())?;
            let found =
                on.item::<f32>(&on.reduce(Reduction::Prod, &factors, Default::default())?)?;
            assert_eq!(found.to_string(), f32::to_string(&expected));
        }
        Ok(())
    });
}

#[test]
fn each_pick_takes_its_value_in_turn_even_if_that_is_in_the_target() {
    common::with_both_shapes(|on| {
        let before = Vec::from_iter((0..3000i64).map(|at| at * at % 1009));
        let picks = Vec::from_iter((0..3000).map(|at| at * 7 % 1013 % 40));
        let mut expected = before.clone();
        for (&pick, value) in picks.iter().zip(&before) {
            expected[2999 - pick as usize] -= value;
        }
        let (array, picks) = (on.from_slice(&before)?, on.from_slice::<i32>(&picks)?);
        on.apply_at(Op::Subtract, &array.flip(0)?, &[(&picks).into()], Some(&array))?;
        assert_eq!(on.to_vec::<i64>(&array)?, expected);
        Ok(())
    });
}

#[test]
fn mistakes_are_refused() {
    common::with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let on = Executor::new(&queue, &pool);
        let (array, empty) = (on.zeros(&[3], DType::Int64)?, on.zeros(&[0], DType::Int64)?);
        assert!(matches!(on.fold(Op::Add, &empty, 0), Err(Error::Value(_))));
        assert!(matches!(on.fold(Op::Negative, &array, 0), Err(Error::Value(_))));
        assert!(matches!(on.accumulate(Op::Less, &array, 0), Err(Error::Type(_))));
        for start in [-1i64, 3] {
            let runs = on.fold_runs(Op::Add, &array, &on.from_slice(&[start])?, 0);
            assert!(matches!(runs, Err(Error::Index(_))));
        }
        assert!(matches!(on.apply_at(Op::Add, &array, &[], None), Err(Error::Type(_))));
        Ok(())
    });
}
