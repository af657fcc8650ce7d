//! Operations that are composed of views and other operations, against arithmetic on the host.
//!
//! Nearly all use `i32` or `f32`, and share one context, so that few kernels are compiled.

mod common;

use std::sync::LazyLock;

use clkeep::array::DType::{Float32, Int32, Int64};
use clkeep::array::{
    Array, Complex, Contraction, DiffOptions, Error, Executor, GridIndexing, Index, Interval, Key,
    Order, ReduceOptions, Reduction, Result, Side, VarianceOptions, Workspace, broadcast_arrays,
};

fn with_executor(test: fn(Executor) -> Result<()>) {
    static WORKSPACE: LazyLock<Workspace> = LazyLock::new(|| Workspace::new(common::queue()));
    common::within(common::LIMIT, move || test(WORKSPACE.executor()).unwrap());
}

/// The numbers from zero, in C order.
fn counting(on: Executor, shape: &[usize]) -> Result<Array> {
    on.from_slice(&Vec::from_iter(0..shape.iter().product::<usize>() as i32))?.reshape(shape)
}

/// Every index of `shape`, in C order.
fn positions(shape: &[usize]) -> Vec<Vec<i32>> {
    shape.iter().fold(vec![vec![]], |outer, &extent| {
        let extend = |head: Vec<i32>| (0..extent as i32).map(move |at| [&head[..], &[at]].concat());
        outer.into_iter().flat_map(extend).collect()
    })
}

/// Requires `array` to have `shape`, and at each index what `expected` gives. It runs no kernel.
#[track_caller]
fn expect(on: Executor, array: &Array, shape: &[usize], expected: impl Fn(&[i32]) -> i32) {
    assert_eq!((array.shape(), array.dtype()), (shape, Int32));
    let memory = on.queue().read_vec::<i32>(array.memory(), 0, array.memory().size() / 4).unwrap();
    for index in positions(shape) {
        let steps =
            index.iter().zip(array.layout().strides()).map(|(&at, step)| at as isize * step);
        let place = array.layout().offset().wrapping_add_signed(steps.sum());
        assert_eq!(memory[place], expected(&index), "at {index:?}");
    }
}

#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.expect_err("this must be refused").to_string()
}

#[test]
fn a_workspace_reuses_its_memory_and_leaves_nothing_behind() {
    common::alone_with_queue(|queue| {
        clkeep::audit::no_leaks(|| {
            let workspace = Workspace::new(clkeep::Queue::new(queue.context())?);
            for _ in 0..3 {
                workspace.executor().zeros(&[1000], Int32)?;
            }
            assert_eq!(workspace.pool()?.stats().misses, 1);
            let survivor = workspace.executor().from_slice(&[7])?;
            drop(workspace);
            assert_eq!(Workspace::new(queue.clone()).executor().item::<i32>(&survivor)?, 7);
            Ok(())
        })
    });
}

#[test]
fn views_of_axes() {
    with_executor(|on| {
        let a = counting(on, &[2, 1, 3])?;
        expect(on, &a.squeeze(None)?, &[2, 3], |i| 3 * i[0] + i[1]);
        expect(on, &a.expand_dims(&[0, -1])?, &[1, 2, 1, 3, 1], |i| 3 * i[1] + i[3]);
        expect(on, &a.flip_axes(None)?, &[2, 1, 3], |i| 5 - 3 * i[0] - i[2]);
        expect(on, &a.flip_axes(Some(&[-1]))?, &[2, 1, 3], |i| 3 * i[0] + 2 - i[2]);
        expect(on, &a.move_axes(&[0, 2], &[-1, 1])?, &[1, 3, 2], |i| 3 * i[2] + i[1]);
        expect(on, &a.swap_axes(0, -1)?, &[3, 1, 2], |i| 3 * i[2] + i[0]);
        expect(on, &a.matrix_transpose()?, &[2, 3, 1], |i| 3 * i[0] + i[1]);
        expect(on, &a.unstack(-1)?[2], &[2, 1], |i| 3 * i[0] + 2);
        let stretched = broadcast_arrays(&[&a, &counting(on, &[4, 1])?])?;
        expect(on, &stretched[1], &[2, 4, 3], |i| i[1]);

        assert!(refusal(a.squeeze(Some(&[0]))).contains("does not have extent one"));
        assert!(refusal(a.move_axes(&[0, 1], &[0])).contains("cannot move"));
        assert!(matches!(a.unstack(3), Err(Error::Axis(_))));
        Ok(())
    });
}

#[test]
fn reshaping() {
    with_executor(|on| {
        let a = counting(on, &[2, 3])?;
        assert_eq!(a.infer_shape(&[-1, 2])?[..], [3, 2]);
        for extents in [&[-1, -1][..], &[4, -1], &[0, -1], &[-2, -3]] {
            assert!(refusal(a.infer_shape(extents)).contains("cannot reshape"));
        }
        assert!(a.try_reshape_in(&[6], Order::F)?.is_none());
        expect(on, &a.transpose()?.try_reshape_in(&[6], Order::F)?.unwrap(), &[6], |i| i[0]);
        let by_columns = |at: i32| 3 * (at % 2) + at / 2;
        expect(on, &on.copy_reshaped(&a, &[3, 2], Order::F)?, &[3, 2], |i| {
            by_columns(i[0] + 3 * i[1])
        });
        expect(on, &on.flatten(&a.transpose()?)?, &[6], |i| by_columns(i[0]));
        assert!(refusal(on.copy_reshaped(&a, &[4, 2], Order::F)).contains("(2, 3) to (4, 2)"));
        Ok(())
    });
}

#[test]
fn joining() {
    with_executor(|on| {
        let (a, row) = (counting(on, &[2, 3])?, counting(on, &[3])?);
        let b = a.flip_axes(None)?;
        let of = |part: i32, at: i32| if part == 0 { at } else { 5 - at };
        expect(on, &on.concatenate(&[&a, &b], Some(-1))?, &[2, 6], |i| {
            of(i[1] / 3, 3 * i[0] + i[1] % 3)
        });
        expect(on, &on.concatenate(&[&a, &row], None)?, &[9], |i| i[0] % 6);
        expect(on, &on.stack(&[&a, &b], 1)?, &[2, 2, 3], |i| of(i[1], 3 * i[0] + i[2]));
        let fortran = on.stack_in(&[&a, &b], -1, Order::F)?;
        expect(on, &fortran, &[2, 3, 2], |i| of(i[2], 3 * i[0] + i[1]));
        assert!(fortran.layout().is_dense(Order::F));
        expect(on, &on.hstack(&[&row, &counting(on, &[])?])?, &[4], |i| i[0] % 3);
        expect(on, &on.hstack(&[&a, &a])?, &[2, 6], |i| 3 * i[0] + i[1] % 3);
        expect(on, &on.vstack(&[&a, &row])?, &[3, 3], |i| (3 * i[0] + i[1]) % 6);

        assert!(refusal(on.stack(&[&a, &row], 0)).contains("(2, 3) and (3,)"));
        assert!(refusal(on.vstack(&[])).contains("no arrays"));
        Ok(())
    });
}

#[test]
fn rolling_and_repeating() {
    with_executor(|on| {
        let a = counting(on, &[2, 3])?;
        expect(on, &on.roll(&a, &[-8], None)?, &[2, 3], |i| (3 * i[0] + i[1] + 2) % 6);
        expect(on, &on.roll(&a, &[1], Some(&[0, 1]))?, &[2, 3], |i| {
            3 * (1 - i[0]) + (i[1] + 2) % 3
        });
        let full_turn = on.roll(&a, &[1, 2], Some(&[-1]))?;
        expect(on, &full_turn, &[2, 3], |i| 3 * i[0] + i[1]);
        assert!(!full_turn.may_overlap(&a));
        assert!(refusal(on.roll(&a, &[1, 2, 3], Some(&[0, 1]))).contains("do not match"));

        expect(on, &on.tile(&a, &[2])?, &[2, 6], |i| 3 * i[0] + i[1] % 3);
        expect(on, &on.tile(&a, &[2, 2, 1])?, &[2, 4, 3], |i| 3 * (i[1] % 2) + i[2]);
        assert_eq!(on.tile(&a, &[0, 2])?.shape(), [0, 6]);
        assert!(refusal(on.tile(&a, &[usize::MAX, 2])).contains("too large"));
        expect(on, &on.repeat_each(&a, 2, -1)?, &[2, 6], |i| 3 * i[0] + i[1] / 2);

        let (x, y) = (counting(on, &[3])?, counting(on, &[2])?);
        expect(on, &on.meshgrid(&[&x, &y], GridIndexing::Cartesian)?[0], &[2, 3], |i| i[1]);
        expect(on, &on.meshgrid(&[&x, &y], GridIndexing::Matrix)?[0], &[3, 2], |i| i[0]);
        Ok(())
    });
}

#[test]
fn differences() {
    with_executor(|on| {
        let (cubes, end) = (on.from_slice(&[0, 1, 8, 27])?, on.from_slice(&[64])?);
        let diff = |options| on.to_vec::<i32>(&on.diff(&cubes, -1, options)?);
        assert_eq!(diff(DiffOptions::default())?, [1, 7, 19]);
        assert_eq!(diff(DiffOptions { times: 3, prepend: None, append: Some(&end) })?, [6, 6]);
        assert_eq!(
            diff(DiffOptions { times: 0, prepend: Some(&end), append: None })?,
            [64, 0, 1, 8, 27]
        );
        assert_eq!(diff(DiffOptions { times: usize::MAX, ..Default::default() })?, []);
        let changes = on.diff(&on.from_slice(&[true, false, false])?, 0, Default::default())?;
        assert_eq!(on.to_vec::<bool>(&changes)?, [true, false]);
        Ok(())
    });
}

#[test]
fn mixed_subscripts_read() {
    with_executor(|on| {
        let a = counting(on, &[3, 4, 5])?;
        let at = |i, j, k| 20 * i + 5 * j + k;
        let (ends, mask) = (on.from_slice(&[-1i64, 0])?, on.from_slice(&[true, false, true])?);
        let (all, picks, masked) = (Key::from(..), Key::from(&ends), Key::from(&mask));

        assert!(on.get(&a, &[1.into(), (1..).into()])?.may_overlap(&a));
        expect(on, &on.get(&a, &[masked])?, &[2, 4, 5], |i| at(2 * i[0], i[1], i[2]));
        // Neighbours stay in place, and a position counts as one of them.
        expect(on, &on.get(&a, &[all, 2.into(), picks])?, &[3, 2], |i| at(i[0], 2, 4 - 4 * i[1]));
        expect(on, &on.get(&a, &[2.into(), all, picks])?, &[2, 4], |i| at(2, i[1], 4 - 4 * i[0]));
        let apart = on.get(&a, &[masked, Index::Ellipsis.into(), picks])?;
        expect(on, &apart, &[2, 4], |i| at(2 * i[0], i[1], 4 - 4 * i[0]));
        let yes = on.from_slice(&[true])?.reshape(&[])?;
        expect(on, &on.get(&a, &[all, (&yes).into()])?, &[3, 1, 4, 5], |i| at(i[0], i[2], i[3]));
        expect(on, &on.take(&a, &ends, None)?, &[2], |i| 59 - 59 * i[0]);
        expect(on, &on.take(&a, &ends, Some(1))?, &[3, 2, 5], |i| at(i[0], 3 - 3 * i[1], i[2]));

        let beyond = on.from_slice(&[5i64, 0])?;
        let error = refusal(on.get(&a, &[0.into(), all, (&beyond).into()]));
        assert_eq!(error, "index 5 is out of bounds for axis 2 with size 5");
        assert!(refusal(on.get(&a, &[all, masked])).contains("does not fit shape (3, 4, 5)"));
        assert!(refusal(on.get(&a, &[all, all, all, picks])).contains("too many"));
        Ok(())
    });
}

#[test]
fn mixed_subscripts_write() {
    with_executor(|on| {
        let (a, columns) = (on.zeros(&[3, 4], Int32)?, on.from_slice(&[3i64, 0])?);
        on.set(&a, &[(1..).into(), (&columns).into()], &on.from_slice(&[7, 8])?)?;
        on.set(&a, &[0.into()], &counting(on, &[1, 1, 4])?)?;
        assert_eq!(on.to_vec::<i32>(&a)?, [0, 1, 2, 3, 8, 0, 0, 7, 8, 0, 0, 7]);
        on.set(&a, &[(&on.from_slice(&[false, true, false])?).into()], -1)?;
        assert_eq!(on.to_vec::<i32>(&a)?, [0, 1, 2, 3, -1, -1, -1, -1, 8, 0, 0, 7]);

        let (b, places) = (on.zeros(&[2, 2], Int32)?, on.from_slice(&[0i64, 1, 3])?);
        on.put(&b, &places, &on.from_slice(&[1, 2, 3, 4])?)?;
        assert_eq!(on.to_vec::<i32>(&b)?, [1, 2, 0, 3]);
        on.put(&b.transpose()?, &places, &on.from_slice(&[5, 6])?)?;
        assert_eq!(on.to_vec::<i32>(&b)?, [5, 2, 6, 5]);
        Ok(())
    });
}

#[test]
fn statistics() {
    with_executor(|on| {
        let a = on.from_slice(&[1.0f32, 3.0, 0.0, 8.0])?.reshape(&[2, 2])?;
        let expect_close = |found: Array, expected: &[f32]| {
            let found = on.to_vec::<f32>(&found).unwrap();
            let is_close = |(a, b): (&f32, &f32)| a == b || (a - b).abs() < 1e-5;
            assert!(
                found.len() == expected.len() && found.iter().zip(expected).all(is_close),
                "{found:?}"
            );
        };
        let (all, rows) = (ReduceOptions::default(), ReduceOptions::along(&[-1]));
        expect_close(on.mean(&a, rows)?, &[2.0, 4.0]);
        assert_eq!(on.mean(&counting(on, &[2])?, all)?.dtype(), on.default_float());
        let spread = VarianceOptions { axes: rows.axes, ..Default::default() };
        expect_close(on.std(&a, spread)?, &[1.0, 4.0]);
        expect_close(on.var(&a, VarianceOptions { correction: 1.0, ..spread })?, &[2.0, 32.0]);
        let undefined = VarianceOptions { correction: 3.0, ..spread };
        expect_close(on.var(&a, undefined)?, &[f32::INFINITY; 2]);
        let nans = on.var(&a, VarianceOptions { nan_if_undefined: true, ..undefined })?;
        assert!(on.to_vec::<f32>(&nans)?.iter().all(|value| value.is_nan()));

        assert_eq!(on.to_vec::<i64>(&on.count_nonzero(&a, rows)?)?, [2, 1]);
        expect_close(on.reduce_from(10, Reduction::Sum, &a, rows)?, &[14.0, 18.0]);
        expect_close(on.reduce_from(5, Reduction::Max, &a, rows)?, &[5.0, 8.0]);
        expect_close(on.reduce_from(5, Reduction::Min, &a.narrow(1, 0..0)?, rows)?, &[5.0; 2]);
        assert!(refusal(on.reduce_from(0, Reduction::ArgMin, &a, all)).contains("no initial"));
        Ok(())
    });
}

#[test]
fn products() {
    with_executor(|on| {
        let (a, b) = (counting(on, &[2, 3])?, counting(on, &[4, 3, 2])?);
        let row_by =
            |row: i32, other: &dyn Fn(i32) -> i32| (0..3).map(|k| (3 * row + k) * other(k)).sum();
        expect(on, &on.dot(&a, &b)?, &[2, 4, 2], |i| row_by(i[0], &|k| 6 * i[1] + 2 * k + i[2]));
        expect(on, &on.dot(&a, &counting(on, &[3])?)?, &[2], |i| row_by(i[0], &|k| k));
        expect(on, &on.dot(&a.index(&[1.into(), 0.into()])?, &a)?, &[2, 3], |i| {
            3 * (3 * i[0] + i[1])
        });
        expect(on, &on.vecdot(&a, &counting(on, &[3])?, -1)?, &[2], |i| row_by(i[0], &|k| k));
        expect(on, &on.outer(&a, &a)?, &[6, 6], |i| i[0] * i[1]);
        let both = on.tensordot(&a, &b, Contraction::Pairs(&[0, 1], &[2, 1]))?;
        expect(on, &both, &[4], |i| {
            (0..2).map(|row| row_by(row, &|k| 6 * i[0] + 2 * k + row)).sum()
        });
        let adjacent = on.tensordot(&b, &a, Contraction::Adjacent(1))?;
        expect(on, &adjacent, &[4, 3, 3], |i| {
            (0..2).map(|k| (6 * i[0] + 2 * i[1] + k) * (3 * k + i[2])).sum()
        });
        expect(on, &on.sum_of_products(&a, &counting(on, &[6])?, None)?, &[], |_| 55);
        let z = on.from_slice(&[Complex::new(1.0f32, 2.0), Complex::new(0.0, 3.0)])?;
        assert_eq!(on.item::<Complex<f32>>(&on.vdot(&z, &z, None)?)?, Complex::new(14.0, 0.0));

        assert!(refusal(on.sum_of_products(&a, &b, None)).contains("same number of elements"));
        assert!(refusal(on.vecdot(&a, &b, -1)).contains("differ along axis -1"));
        assert!(refusal(on.tensordot(&a, &b, Contraction::Adjacent(1))).contains("do not match"));
        assert!(matches!(on.tensordot(&a, &b, Contraction::Adjacent(3)), Err(Error::Axis(_))));
        Ok(())
    });
}

#[test]
fn clipping_and_searching() {
    with_executor(|on| {
        let a = on.from_slice(&[9, -4, 2])?;
        let clip = |low: Option<i64>, high: Option<i64>| {
            on.to_vec::<i32>(&on.eval(a.expr().clip(low.map(Into::into), high.map(Into::into)))?)
        };
        assert_eq!(clip(Some(0), Some(5))?, [5, 0, 2]);
        assert_eq!(clip(Some(0), Some(1 << 40))?, [9, 0, 2]);
        assert_eq!(clip(None, Some(5))?, [5, -4, 2]);

        let sorter = on.from_slice(&[1i64, 2, 0])?;
        assert_eq!(
            on.to_vec::<i64>(&on.searchsorted_by(&a, &sorter, &a, Side::Right)?)?,
            [3, 1, 2]
        );
        let short = sorter.narrow(0, 0..2)?;
        assert!(refusal(on.searchsorted_by(&a, &short, &a, Side::Left)).contains("sorter"));
        Ok(())
    });
}

#[test]
fn intervals() {
    for (interval, count) in [
        (Interval::new(0, 10, 3), 4),
        (Interval::new(10, 0, -5), 2),
        (Interval::new(0, 10, -1), 0),
        (Interval::new(u64::MAX - 1, u64::MAX, 0.25), 4),
        (Interval::new(0, 1e-300, 1e300), 1),
        (Interval::new(0, f64::NEG_INFINITY, 1), 0),
        (Interval::new(0, 0.3f32, 0.1f32), 4),
        (Interval::new(0, 0.3f32, 0.1f32).in_single_precision(), 3),
    ] {
        assert_eq!(interval.count().unwrap(), count, "{interval:?}");
    }
    assert!(refusal(Interval::new(0, 1, 0).count()).contains("zero"));
    assert!(refusal(Interval::new(0, f64::NAN, 1).count()).contains("cannot count"));
    assert!(refusal(Interval::new(0, f64::INFINITY, 1).count()).contains("cannot count"));
    with_executor(|on| {
        let whole = on.range(Interval::new(7, 0, -3), None)?;
        assert_eq!((whole.dtype(), on.to_vec::<i64>(&whole)?), (Int64, vec![7, 4, 1]));
        let single = on.range(Interval::new(0.5, 1, f64::INFINITY), Some(Float32))?;
        assert_eq!(on.to_vec::<f32>(&single)?, [0.5]);
        Ok(())
    });
}

#[test]
fn bessel_functions() {
    with_executor(|on| {
        let one = on.from_slice(&[1.0f32])?;
        if on.default_float() == Float32 {
            assert!(refusal(on.bessel_jn(0, &one)).contains("needs double precision"));
            return Ok(());
        }
        // Bessel's integral, by the trapezoidal rule round a circle.
        let angles = (0..64).map(|at| at as f32 * std::f32::consts::TAU / 64.0);
        let j1 = angles.map(|angle| (angle - angle.sin()).cos()).sum::<f32>() / 64.0;
        assert!((on.item::<f32>(&on.bessel_jn(1, &one)?)? - j1).abs() < 1e-6);
        let (h0, h1) = on.hankel_01(&on.from_slice(&[Complex::new(1.0f32, 0.0)])?)?;
        let (h0, h1) = (on.item::<Complex<f32>>(&h0)?, on.item::<Complex<f32>>(&h1)?);
        let y0 = on.item::<f32>(&on.bessel_yn(0, &one)?)?;
        let wronskian = j1 * y0 - h0.re * h1.im;
        assert!((wronskian - std::f32::consts::FRAC_2_PI).abs() < 1e-6);
        assert!(refusal(on.hankel_01(&one)).contains("takes complex numbers"));
        Ok(())
    });
}

#[test]
fn integers_are_not_raised_to_a_negative_power() {
    common::with_queue(|queue| {
        let workspace = Workspace::new(queue);
        let on = workspace.executor();
        let (bases, exponents) = (on.from_slice(&[2i32, 3])?, on.from_slice(&[3i32, -1])?);
        assert_eq!(on.to_vec::<i32>(&on.power(&bases, &bases)?)?, [4, 27]);
        assert!(on.power(&bases, &exponents).unwrap_err().to_string().contains("negative power"));
        Ok(())
    });
}
