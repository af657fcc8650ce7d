//! Operations from pieces of C, with the kernels for CPUs and with those for GPUs.

mod common;

use clkeep::Arg;
use clkeep::array::DType::{Float32, Int32, Int64, UInt32};
use clkeep::array::custom::{
    CType, Elementwise, Indexing, Indices, Parameter, Reduce, ReduceCode, Scan, ScanCode, Signature,
};
use clkeep::array::{Direction, Error, Index, Result};
use common::with_both_shapes;

/// Just off the edges of runs, tiles and chunks.
const LENGTHS: [usize; 8] = [0, 1, 10, 65, 2305, 4096, 8193, 20_001];

fn numbers(length: usize) -> Vec<i32> {
    (0..length as u32).map(|at| (at.wrapping_mul(0x9e37_79b9) >> 22) as i32 - 512).collect()
}

fn scale() -> Result<Elementwise> {
    let parameters =
        [Parameter::output("y", Int32), Parameter::value("k", Int32), Parameter::input("x", Int32)];
    Elementwise::new(Signature::new("scale", parameters), "y[i] = k * x[i]")
}

#[test]
fn statements_run_over_views_and_ranges() {
    with_both_shapes(|on| {
        let (x, y) = (on.from_slice(&[1, 2, 3, 4])?, on.zeros(&[8], Int32)?);
        let odd = y.index(&[Index::Slice { start: Some(1), stop: None, step: 2 }])?;
        let every_other = Indices { start: 3, step: -2, count: 2 };
        // SAFETY: the code uses no elements but those at `i`.
        unsafe {
            scale()?.run(&on, &[(&odd).into(), 10.into(), (&x.flip(0)?).into()], None)?;
            assert_eq!(on.to_vec::<i32>(&y)?, [0, 40, 0, 30, 0, 20, 0, 10]);
            let k = Arg::value(&-1i32).into();
            scale()?.run(
                &on,
                &[(&y).into(), k, Arg::Read(x.memory()).into()],
                Some(every_other),
            )?;
        }
        assert_eq!(on.to_vec::<i32>(&y)?, [0, -2, 0, -4, 0, 20, 0, 10]);
        Ok(())
    });
}

#[test]
fn bad_arguments_are_refused_by_name() {
    with_both_shapes(|on| {
        let (ints, floats) = (on.zeros(&[4], Int32)?, on.zeros(&[4], Float32)?);
        let (short, same) = (ints.narrow(0, 0..3)?, ints.narrow(0, 0..1)?.broadcast_to(&[4])?);
        let (y, k) = ((&ints).into(), 1.into());
        for (arguments, cause) in [
            (&[y, k][..], "takes 3 arguments, but got 2"),
            (&[y, k, (&floats).into()], "'x' of scale must be an array of int32"),
            (&[y, k, Arg::Null.into()], "'x' of scale must be an array"),
            (&[y, y, y], "'k' of scale must be one value"),
            (&[y, Arg::value(&1u8).into(), y], "which has 4 bytes"),
            (&[y, i64::MAX.into(), y], "out of bounds for int32"),
            (&[y, k, (&short).into()], "'x' has 3 elements"),
            (&[(&same).into(), k, y], "broadcast"),
        ] {
            // SAFETY: as above.
            let error = unsafe { scale()?.run(&on, arguments, None) }.expect_err(cause);
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert!(matches!(
            Elementwise::new(Signature::new("no name", []), ""),
            Err(Error::Value(_))
        ));
        Ok(())
    });
}

#[test]
fn a_fault_in_the_code_is_reported() {
    with_both_shapes(|on| {
        let code = ReduceCode { map: "1", combine: "a + unheard_of", neutral: "0" };
        let error =
            Reduce::new(Signature::new("faulty", []), Int32, code)?.compile(&on).unwrap_err();
        let text = error.to_string();
        assert!(text.contains("unheard_of"), "{text}");
        Ok(())
    });
}

#[test]
fn structs_are_reduced_whatever_their_names() {
    with_both_shapes(|on| {
        let signature = Signature {
            preamble: "typedef struct { int total, low; } value_t;
                value_t combine(int total, int low) { value_t made = {total, low}; return made; }"
                .into(),
            options: "-DWIDTH=3 -Dplan=chunk".into(),
            ..Signature::new("summary", [Parameter::input("values", Int32)])
        };
        let code = ReduceCode {
            map: "combine(WIDTH * values[i], values[i])",
            combine: "combine(a.total + b.total, min(a.low, b.low))",
            neutral: "{0, INT_MAX}",
        };
        let summary = Reduce::new(signature, CType::named("value_t", 8), code)?;
        for host in LENGTHS.map(numbers) {
            // SAFETY: the code uses no element but `values[i]`.
            let result = unsafe { summary.run(&on, &[(&on.from_slice(&host)?).into()], None) }?;
            let found = on.to_vec::<i32>(&result.reshape(&[1])?.reinterpret(Int32)?)?;
            let low = host.iter().copied().min().unwrap_or(i32::MAX);
            assert_eq!(found, [3 * host.iter().sum::<i32>(), low]);
        }
        Ok(())
    });
}

#[test]
fn a_reduction_needs_no_array_and_may_write_into_its_input() {
    with_both_shapes(|on| {
        let code = ReduceCode { map: "i", combine: "a + b", neutral: "0" };
        let of_indices = Reduce::new(Signature::new("indices", []), Int64, code)?;
        let signature = Signature::new("total", [Parameter::input("x", Int32)]);
        let total = Reduce::new(signature, Int32, ReduceCode { map: "x[i]", ..code })?;
        let x = on.from_slice(&[1, 2, 3])?;
        // SAFETY: the code uses no element but `x[i]`.
        unsafe {
            let sum = of_indices.run(&on, &[], Some((-5..100_000).into()))?;
            assert_eq!(on.to_vec::<i64>(&sum)?, [(-5..100_000).sum::<i64>()]);
            total.run_into(&on, &x.narrow(0, 1..2)?, &[(&x).into()], None)?;
        }
        assert_eq!(on.to_vec::<i32>(&x)?, [1, 6, 3]);
        Ok(())
    });
}

/// Each value is the run of indices from its high half to its low half. Joining any but neighbours,
/// in their order, gives zero.
#[test]
fn a_scan_joins_only_neighbours_and_needs_no_identity() {
    with_both_shapes(|on| {
        let faults = Parameter::in_out("faults", Int32).indexed(Indexing::Free);
        let code = ScanCode {
            input: "(i + 1) << 16 | (i + 1)",
            combine: "(a & 0xffff) + 1 == b >> 16 && a ? (a & 0xffff0000) | (b & 0xffff)
                : atomic_inc(faults) & 0",
            output: "runs[i] = item",
            ..Default::default()
        };
        let signature = Signature::new("runs", [Parameter::output("runs", UInt32), faults]);
        let (scan, faults) = (Scan::new(signature, UInt32, code)?, on.zeros(&[], Int32)?);
        for length in LENGTHS {
            let runs = on.zeros(&[length], UInt32)?;
            // SAFETY: `faults` has one element, which is changed atomically.
            unsafe { scan.run(&on, &[(&runs).into(), (&faults).into()], None) }?;
            assert!(
                on.to_vec::<u32>(&runs)?
                    .into_iter()
                    .eq((1..=length as u32).map(|end| 1 << 16 | end))
            );
        }
        assert_eq!(on.to_vec::<i32>(&faults)?, [0]);
        Ok(())
    });
}

#[test]
fn segments_are_scanned_in_place() {
    with_both_shapes(|on| {
        let code = ScanCode {
            input: "x[i]",
            starts_segment: Some("a > 509"),
            combine: "across_seg_boundary ? b : a + b",
            neutral: Some("-7"),
            output: "x[i] = prev_item",
            ..Default::default()
        };
        let scan = Scan::new(Signature::new("sums", [Parameter::in_out("x", Int32)]), Int32, code)?;
        for host in LENGTHS.map(numbers) {
            let (x, mut sum) = (on.from_slice(&host)?, None);
            // SAFETY: the code uses no element but `x[i]`.
            unsafe { scan.run(&on, &[(&x).into()], None) }?;
            let expected = host.iter().map(|&value| {
                let before = sum.filter(|_| value <= 509);
                sum = Some(before.unwrap_or(0) + value);
                before.unwrap_or(-7)
            });
            assert_eq!(on.to_vec::<i32>(&x)?, expected.collect::<Vec<_>>());
        }
        Ok(())
    });
}

#[test]
fn arrays_are_sorted_by_the_keys_of_another() {
    with_both_shapes(|on| {
        let keys = on.from_slice(&[3, 1, 2, 1, 2, 0])?.reshape(&[3, 2])?;
        let tags = on.from_slice(&[0f32, 1.0, 2.0, 3.0, 4.0, 5.0])?.reshape(&[3, 2])?;
        let sorted = on.sort_by_keys(&[&tags, &keys], &keys, 0, Direction::Ascending)?;
        assert_eq!(on.to_vec::<f32>(&sorted[0])?, [2.0, 5.0, 4.0, 1.0, 0.0, 3.0]);
        assert_eq!(on.to_vec::<i32>(&sorted[1])?, [2, 0, 2, 1, 3, 1]);
        let misfit = on.sort_by_keys(&[&tags.transpose()?], &keys, 0, Direction::Ascending);
        assert!(matches!(misfit, Err(Error::Shape(_))));
        Ok(())
    });
}
