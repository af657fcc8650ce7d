//! Merging with any operation, on axes that are shorter and longer than a block.

mod common;

use clkeep::MemoryPool;
use clkeep::array::{DType, Error, Executor, Op};

#[test]
fn folds_agree_with_a_loop() {
    common::with_both_shapes(|on| {
        let xor: fn(i64, i64) -> i64 = |a, b| a ^ b;
        for (op, merge) in [(Op::BitwiseXor, xor), (Op::Subtract, |a, b| a - b)] {
            for len in [1, 47, 64, 65, 5000] {
                let values: Vec<i64> = (0..len).map(|at| at * at % 1009).collect();
                let total = |run: &[i64]| run.iter().copied().reduce(merge).unwrap();
                let array = on.from_slice(&values)?;
                assert_eq!(on.item::<i64>(&on.fold(op, &array, 0)?)?, total(&values));

                let running: Vec<_> = (1..=values.len()).map(|end| total(&values[..end])).collect();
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
