//! A GPU's sums and extremes by place, which go through atomic operations where they can.

mod common;

use clkeep::MemoryPool;
use clkeep::array::{Array, DType, Element, Executor, Index, Op};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn with_gpu_kernels(test: impl FnOnce(Executor) -> Outcome + Send + 'static) {
    common::with_queue(move |queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        test(Executor::new(&queue, &pool).with_cpu_kernels(false))
    });
}

fn scrambled(at: usize) -> u64 {
    let mixed = (at as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9).rotate_left(23)
}

/// Places below `length`, a third of which are the last.
fn places(count: usize, length: usize) -> Vec<i64> {
    let place = |at: usize| {
        if at.is_multiple_of(3) { length - 1 } else { scrambled(!at) as usize % length }
    };
    (0..count).map(|at| place(at + 1) as i64).collect()
}

fn applied<T: Element>(
    on: Executor,
    op: Op,
    before: &[T],
    picks: &[i64],
    items: &[T],
) -> Outcome<Vec<T>> {
    let (target, picks) = (on.from_slice(before)?, on.from_slice(picks)?);
    on.apply_at(op, &target, &[(&picks).into()], Some(&on.from_slice(items)?))?;
    Ok(on.to_vec(&target)?)
}

#[test]
fn sums_of_floats_are_rounded_once() {
    with_gpu_kernels(|on| {
        for (count, length, shifts) in [(1, 1, 1), (9000, 7, 70), (40_000, 20_000, 40)] {
            // Whole numbers of 24 bits, shifted, so that an `i128` has their exact sums.
            let whole =
                |at| i128::from(scrambled(at) as i32 >> 8) << ((scrambled(at) >> 40) % shifts);
            let (before, terms) = (count..count + length, Vec::from_iter((0..count).map(whole)));
            let (before, picks) = (Vec::from_iter(before.map(whole)), places(count, length));
            let mut sums = before.clone();
            picks.iter().zip(&terms).for_each(|(&pick, term)| sums[pick as usize] -= term);

            let singles = |all: &[i128]| Vec::from_iter(all.iter().map(|&x| x as f32 / 1024.0));
            let found = applied(on, Op::Subtract, &singles(&before), &picks, &singles(&terms))?;
            assert_eq!(found, singles(&sums));
            if on.queue().device().limits().has_fp64 {
                let tiny = 0.5f64.powi(1000);
                let doubles = |all: &[i128]| Vec::from_iter(all.iter().map(|&x| x as f64 * tiny));
                let found = applied(on, Op::Subtract, &doubles(&before), &picks, &doubles(&terms))?;
                assert_eq!(found, doubles(&sums));
            }
        }
        Ok(())
    });
}

#[test]
fn odd_floats_add_up_as_in_a_loop() {
    with_gpu_kernels(|on| {
        let (infinity, great) = (f32::INFINITY, f32::MAX);
        let cases: [([f32; 3], [f32; 4]); 7] = [
            ([1e30, 0.0, 5.0], [-1e30, 1.0, 0.0, -0.0]),
            ([infinity, f32::NAN, -infinity], [1.0, 2.0, 3.0, 4.0]),
            ([-0.0, -0.0, -0.0], [1.0, -1.0, -0.0, -0.0]),
            ([1.0, 2.0, 3.0], [infinity, -infinity, infinity, 1.0]),
            ([1.0, 2.0, 3.0], [1.0, 1.0, f32::NAN, 1.0]),
            ([great, -great, 3.0], [great, -great, great, great]),
            ([0.0; 3], [0.0; 4]),
        ];
        for (before, [a, b, c, d]) in cases {
            let expected = [before[0] + a + b, before[1] + c + d, before[2]];
            let found = applied(on, Op::Add, &before, &[0, 0, 1, 1], &[a, b, c, d])?;
            assert_eq!(format!("{found:?}"), format!("{expected:?}"));
        }
        Ok(())
    });
}

#[test]
fn integers_wrap_and_keep_their_order() {
    with_gpu_kernels(|on| {
        macro_rules! check {
            ($($type:ty),*) => {$(
                let merges: [(Op, fn($type, $type) -> $type); 3] =
                    [(Op::Add, <$type>::wrapping_add), (Op::Maximum, Ord::max), (Op::Minimum, Ord::min)];
                for (op, merge) in merges {
                    // Some share their high word, and some are the least or the greatest.
                    let number = |at| match at % 7 {
                        0 => [<$type>::MIN, <$type>::MAX][at / 7 % 2],
                        1..=3 => scrambled(at) as i32 as $type,
                        _ => scrambled(at) as $type,
                    };
                    let all = Vec::from_iter((0..45_000).map(number));
                    let ((before, items), picks) = (all.split_at(15_000), places(30_000, 15_000));
                    let mut expected = before.to_vec();
                    for (&pick, &item) in picks.iter().zip(items) {
                        expected[pick as usize] = merge(expected[pick as usize], item);
                    }
                    assert_eq!(applied(on, op, before, &picks, items)?, expected, "{op:?}");
                }
            )*};
        }
        check!(i8, u32, i64);
        Ok(())
    });
}

#[test]
fn extremes_of_floats_treat_nan_as_their_operation_does() {
    with_gpu_kernels(|on| {
        let (nan, picks) = (f32::NAN, [0, 0, 1, 1, 2, 3, 3]);
        let (before, items) = ([1.0, -5.0, nan, -2.0, 9.0], [nan, 3.0, -7.0, -4.0, 2.0, -nan, nan]);
        for (op, expected) in [
            (Op::Maximum, [nan, -4.0, nan, nan, 9.0]),
            (Op::Minimum, [nan, -7.0, nan, nan, 9.0]),
            (Op::Fmax, [3.0, -4.0, 2.0, -2.0, 9.0]),
            (Op::Fmin, [1.0, -7.0, 2.0, -2.0, 9.0]),
        ] {
            let found = applied(on, op, &before, &picks, &items)?;
            assert_eq!(format!("{found:?}"), format!("{expected:?}"));
        }
        Ok(())
    });
}

#[test]
fn rows_of_a_view_take_rows_that_are_broadcast() {
    common::with_both_shapes(|on| {
        let reals = |array: &Array| on.to_vec::<f32>(&on.eval(array.expr().cast(DType::Float32))?);
        for (op, dtype) in
            [(Op::Add, DType::Float16), (Op::Add, DType::Complex64), (Op::Multiply, DType::Int32)]
        {
            let whole = on.full(&[3, 4], 1, dtype)?;
            let view = whole.transpose()?.flip(1)?.index(&[Index::from(1..)])?;
            let (picks, row) = (on.from_slice(&[2i32, -3, 2])?, on.arange(2, 1, 3, dtype)?);
            on.apply_at(op, &view, &[(&picks).into()], Some(&row))?;
            let expected = match op {
                Op::Add => [1, 5, 1, 9, 1, 4, 1, 7, 1, 3, 1, 5],
                _ => [1, 4, 1, 16, 1, 3, 1, 9, 1, 2, 1, 4],
            };
            assert_eq!(reals(&whole)?, expected.map(|x: u8| f32::from(x)));
        }
        Ok(())
    });
}
