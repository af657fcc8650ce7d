//! Convolutions whose windows span several of a GPU's tiles and stages.

mod common;

use clkeep::array::{DType, Overlap};

#[test]
fn long_windows_agree_with_a_loop() {
    common::with_both_shapes(|on| {
        let numbers = |len: i32| Vec::from_iter((0..len).map(|at| at % 1013 * (at % 89) % 19 - 9));
        for (len, width) in [(5, 1), (4353, 17), (9000, 255), (33_000, 1201)] {
            let (long, short) = (numbers(len), numbers(width));
            let mut sums = vec![0; long.len() + short.len() - 1];
            for (at, element) in long.iter().enumerate() {
                sums[at..].iter_mut().zip(&short).for_each(|(sum, tap)| *sum += element * tap);
            }
            for dtype in [DType::Float32, DType::Int64, DType::Complex64] {
                let convert = |values: &[i32]| on.eval(on.from_slice(values)?.expr().cast(dtype));
                let found = on.convolve(&convert(&long)?, &convert(&short)?, Overlap::Full)?;
                let found = on.to_vec::<i32>(&on.eval(found.expr().cast(DType::Int32))?)?;
                assert!(found == sums, "{dtype}[{len}] with {width} taps");
            }
        }
        Ok(())
    });
}

#[test]
fn narrow_integers_wrap() {
    common::with_both_shapes(|on| {
        let (long, taps) = (on.from_slice(&[100i8, -3, 7])?, on.from_slice(&[2i8, 1])?);
        assert_eq!(on.to_vec::<i8>(&on.convolve(&long, &taps, Overlap::Full)?)?, [-56, 94, 11, 7]);
        Ok(())
    });
}

#[test]
fn an_infinite_tap_meets_nothing_beyond_the_ends() {
    common::with_both_shapes(|on| {
        let (ones, taps) = (on.full(&[5000], 1, DType::Float32)?, [2.0, f32::INFINITY, 3.0]);
        let found = on.convolve(&ones, &on.from_slice(&taps)?, Overlap::Full)?;
        assert_eq!(on.to_vec::<f32>(&found)?, [vec![2.0], vec![taps[1]; 5000], vec![3.0]].concat());
        Ok(())
    });
}
