//! Reductions, scans, sorting, indexing and matrix products against loops on the host.
//!
//! Every test runs the kernels for CPUs and then those for GPUs, on whatever device is there. The
//! sizes lie just off the edges of batches, tiles and chunks, and are small enough for Oclgrind.

mod common;

use clkeep::array::{
    Array, Complex, DType, Direction, Element, Error, Executor, MAX_RANK, Op, Order, ReduceOptions,
    Reduction, Result, ScanOptions, Side,
};
use clkeep::{MemoryPool, SVMPool};

fn with_both_shapes(test: fn(Executor) -> Result<()>) {
    common::with_queue(move |queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        for cpu in [true, false] {
            println!("with the kernels for {}", if cpu { "CPUs" } else { "GPUs" });
            test(Executor::new(&queue, &pool).with_cpu_kernels(cpu))?;
        }
        if queue.context().has_svm() {
            println!("in SVM");
            test(Executor::new(&queue, &SVMPool::for_queue(&queue)?))?;
        }
        Ok(())
    });
}

/// For paths that only the kernels for CPUs have.
fn with_cpu_kernels(test: fn(Executor) -> Result<()>) {
    common::with_queue(move |queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        Ok(test(Executor::new(&queue, &pool).with_cpu_kernels(true))?)
    });
}

/// Well-mixed bits that are the same in every run.
fn noise(len: usize) -> impl Iterator<Item = u64> {
    (1..=len as u64).map(|at| {
        let bits = at.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(27)
    })
}

/// Small whole numbers, whose sums are exact in any order.
fn whole_numbers(len: usize) -> Vec<f32> {
    noise(len).map(|bits| (bits % 17) as f32 - 8.0).collect()
}

fn upload<T: Element>(on: Executor, values: &[T], shape: &[usize]) -> Result<Array> {
    on.from_slice(values)?.reshape(shape)
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

#[test]
fn sums_along_each_axis() {
    with_both_shapes(|on| {
        for [rows, columns] in [[1, 1], [3, 5], [2, 17001], [9001, 3], [67, 131], [6, 4099], [0, 4]]
        {
            let host = whole_numbers(rows * columns);
            let matrix = upload(on, &host, &[rows, columns])?;
            let sum = |array: &Array, axis| {
                on.to_vec::<f32>(&on.reduce(
                    Reduction::Sum,
                    array,
                    ReduceOptions::along(&[axis]),
                )?)
            };
            let by_row: Vec<f32> = host.chunks(columns).map(|row| row.iter().sum()).collect();
            let by_column: Vec<f32> =
                (0..columns).map(|at| host.iter().skip(at).step_by(columns).sum()).collect();
            assert_eq!(sum(&matrix, -1)?, by_row);
            assert_eq!(sum(&matrix, 0)?, by_column);
            assert_eq!(sum(&matrix.transpose()?, 0)?, by_row);
            assert_eq!(on.item::<f32>(&on.sum(&matrix)?)?, by_row.iter().sum::<f32>());
        }
        Ok(())
    });
}

#[test]
fn many_short_rows_are_scaled_and_summed() {
    with_cpu_kernels(|on| {
        for length in [3, 13] {
            let (host, weights) = (whole_numbers(5501 * length), whole_numbers(length));
            let (matrix, vector) = (upload(on, &host, &[5501, length])?, on.from_slice(&weights)?);
            let scaled = host.iter().zip(weights.iter().cycle()).map(|(x, weight)| x * weight);
            assert_eq!(on.to_vec::<f32>(&on.eval(&matrix * &vector)?)?, Vec::from_iter(scaled));
            let sums = on.matmul(&matrix, &vector)?;
            assert_eq!(on.to_vec::<f32>(&sums)?, host_product(&host, &weights, length, 1));
        }
        Ok(())
    });
}

#[test]
fn an_expression_of_views_reduces_over_separate_axes() {
    with_both_shapes(|on| {
        let (host, weights) = (whole_numbers(5 * 7 * 131), whole_numbers(131));
        let (cube, row) = (upload(on, &host, &[5, 7, 131])?.flip(1)?, on.from_slice(&weights)?);
        let options = ReduceOptions { keep_dims: true, ..ReduceOptions::along(&[2, 0]) };
        let sums = on.reduce(Reduction::Sum, &cube * &row + 1, options)?;
        let mut expected = [0.0; 7];
        for (at, value) in host.iter().enumerate() {
            expected[6 - at / 131 % 7] += value * weights[at % 131] + 1.0;
        }
        assert_eq!((sums.shape(), on.to_vec::<f32>(&sums)?), (&[1, 7, 1][..], expected.into()));
        Ok(())
    });
}

#[test]
fn a_long_sum_keeps_its_precision() {
    with_both_shapes(|on| {
        // Adding these one by one is wrong in the third digit.
        let len = 300_001;
        let total = on.item::<f32>(&on.sum(&on.from_slice(&vec![0.1f32; len])?)?)?;
        assert!((f64::from(total) / (0.1 * len as f64) - 1.0).abs() < 5e-6, "{total}");
        Ok(())
    });
}

#[test]
fn argmax_finds_the_first_greatest_or_the_first_nan() {
    with_both_shapes(|on| {
        let argmax = |host: &[f32]| {
            let found = on.reduce(Reduction::ArgMax, &on.from_slice(host)?, Default::default())?;
            on.item::<i64>(&found)
        };
        let mut host = vec![f32::NEG_INFINITY; 33_001];
        assert_eq!(argmax(&host)?, 0);
        (host[17_000], host[17_001], host[33_000]) = (2.0, 2.0, 2.0);
        assert_eq!(argmax(&host)?, 17_000);
        (host[20_003], host[32_999]) = (f32::NAN, f32::NAN);
        assert_eq!(argmax(&host)?, 20_003);
        assert!(matches!(argmax(&[]), Err(Error::Value(_))));

        // Down the columns: all the identity, a tie across chunks, and NaN after the greatest.
        let mut rows = vec![[f32::NEG_INFINITY; 3]; 9001];
        (rows[4999][1], rows[9000][1], rows[2][2], rows[8998][2]) = (1.0, 1.0, 5.0, f32::NAN);
        let matrix = upload(on, rows.as_flattened(), &[9001, 3])?;
        let found = on.reduce(Reduction::ArgMax, &matrix, ReduceOptions::along(&[0]))?;
        assert_eq!(on.to_vec::<i64>(&found)?, [0, 4999, 8998]);
        Ok(())
    });
}

#[test]
fn a_cpu_finds_the_first_of_many_ties_and_counts_across_the_rows_of_a_view() {
    with_cpu_kernels(|on| {
        // Rows that are shorter than the lanes, as long, and longer than a chunk.
        for (rows, columns) in [(9000, 3), (300, 64), (131, 201), (2, 20_011)] {
            for rarity in [7, 5000, u64::MAX] {
                let host: Vec<u8> =
                    noise(rows * (columns + 1)).map(|bits| u8::from(bits % rarity == 1)).collect();
                let view = upload(on, &host, &[rows, columns + 1])?.narrow(1, 0..columns)?;
                let seen = || host.chunks(columns + 1).flat_map(|row| &row[..columns]);
                let found = on.reduce(Reduction::ArgMax, &view, Default::default())?;
                let first = seen().position(|&it| it == 1).unwrap_or(0);
                assert_eq!(on.item::<i64>(&found)?, first as i64);
                let count = on.count_nonzero(&view, Default::default())?;
                assert_eq!(on.item::<i64>(&count)?, seen().map(|&it| i64::from(it)).sum());
            }
        }
        Ok(())
    });
}

#[test]
fn a_cpu_finds_the_greatest_value_of_a_function() {
    with_cpu_kernels(|on| {
        let mut rows = vec![[0.1f32; 600]; 200];
        (0..200).for_each(|row| rows[row][3 * row] = 0.5 + row as f32 / 200.0);
        let angles = upload(on, rows.as_flattened(), &[200, 600])?;
        let sines = angles.expr().unary(Op::Sin);
        let found = on.reduce(Reduction::ArgMax, sines, ReduceOptions::along(&[1]))?;
        assert_eq!(on.to_vec::<i64>(&found)?, Vec::from_iter((0..200).map(|row| 3 * row)));
        Ok(())
    });
}

#[test]
fn a_matrix_multiplies_a_column_of_another() {
    with_cpu_kernels(|on| {
        let host = whole_numbers(300 * 300);
        let matrix = upload(on, &host, &[300, 300])?;
        let product = on.matmul(&matrix, &matrix.narrow(1, 7..8)?)?;
        let column: Vec<f32> = host.chunks(300).map(|row| row[7]).collect();
        assert_eq!(on.to_vec::<f32>(&product)?, host_product(&host, &column, 300, 1));
        Ok(())
    });
}

#[test]
fn argmin_finds_each_place_in_a_batch() {
    with_both_shapes(|on| {
        // Each row, and each column, has its least element on the diagonal.
        let edge = 67;
        let host: Vec<i16> = (0..edge * edge).map(|at| (at % (edge + 1)) as i16).collect();
        let (matrix, diagonal) =
            (upload(on, &host, &[edge, edge])?, Vec::from_iter(0..edge as i64));
        for dtype in [DType::Int16, DType::Float32, DType::UInt64] {
            let matrix = on.eval(matrix.expr().cast(dtype))?;
            for axis in [0, 1] {
                let found = on.reduce(Reduction::ArgMin, &matrix, ReduceOptions::along(&[axis]))?;
                assert_eq!(on.to_vec::<i64>(&found)?, diagonal, "{dtype} along {axis}");
            }
        }
        Ok(())
    });
}

#[test]
fn running_sums_cross_tiles_and_chunks() {
    with_both_shapes(|on| {
        for [outer, length, inner] in
            [[3, 5, 1], [2, 4353, 1], [2, 17_001, 1], [2, 4099, 3], [1, 3, 515]]
        {
            let host: Vec<i64> = noise(outer * length * inner).map(|bits| bits as i64).collect();
            let input = upload(on, &host, &[outer, length, inner])?;
            let sums =
                on.cumulative_sum(&input, 1, ScanOptions { dtype: None, include_initial: true })?;
            let mut expected = Vec::new();
            for block in host.chunks(length * inner) {
                expected.resize(expected.len() + inner, 0i64);
                for value in block {
                    expected.push(expected[expected.len() - inner].wrapping_add(*value));
                }
            }
            assert_eq!(on.to_vec::<i64>(&sums)?, expected, "{:?}", input.shape());
        }
        Ok(())
    });
}

#[test]
fn sorting_floats_is_stable_in_both_directions() {
    with_both_shapes(|on| {
        let special = [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e-40];
        for [rows, length] in [[1, 1], [700, 3], [3, 255], [2, 2049], [1, 17_001]] {
            let pick = |bits: u64| special.get(bits as usize % 16).copied();
            let host: Vec<f32> = noise(rows * length)
                .map(|bits| pick(bits).unwrap_or(f32::from_bits((bits >> 32) as u32)))
                .collect();
            let input = upload(on, &host, &[rows, length])?;
            let direction =
                if rows == 2 || rows == 3 { Direction::Descending } else { Direction::Ascending };
            let mut expected = Vec::new();
            for row in host.chunks(length) {
                let mut order: Vec<i64> = (0..length as i64).collect();
                order.sort_by(|&a, &b| {
                    let (a, b) = (row[a as usize], row[b as usize]);
                    let order = a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
                    if direction == Direction::Descending { order.reverse() } else { order }
                });
                expected.extend(order);
            }
            let order = on.argsort(&input, -1, direction)?;
            assert_eq!(on.to_vec::<i64>(&order)?, expected, "{:?}", input.shape());
            let values = on.to_vec::<f32>(&on.sort(&input, -1, direction)?)?;
            let from = |(at, &index): (usize, &i64)| host[at / length * length + index as usize];
            assert_eq!(
                bits(&values),
                bits(&expected.iter().enumerate().map(from).collect::<Vec<_>>())
            );
        }
        Ok(())
    });
}

#[test]
fn columns_of_bytes_are_sorted_in_tiles_and_by_radix() {
    with_both_shapes(|on| {
        for [length, columns] in [[37, 70], [20_001, 2]] {
            let host: Vec<i8> = noise(length * columns).map(|bits| bits as i8).collect();
            let order =
                on.argsort(&upload(on, &host, &[length, columns])?, 0, Direction::Ascending)?;
            let found = on.to_vec::<i64>(&order)?;
            for column in 0..columns {
                let mut expected: Vec<i64> = (0..length as i64).collect();
                expected.sort_by_key(|&row| host[row as usize * columns + column]);
                assert!(
                    found[column..].iter().step_by(columns).eq(&expected),
                    "{length}, {column}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn merging_the_pieces_of_a_row_keeps_zeros_and_nans_in_order() {
    with_cpu_kernels(|on| {
        let special = [0.0, -0.0, f32::NAN, -f32::NAN];
        let pick = |bits: u64| special.get(bits as usize % 64).copied();
        let mut host: Vec<f32> = noise(66_001)
            .map(|bits| pick(bits).unwrap_or(f32::from_bits((bits >> 32) as u32)))
            .collect();
        let sorted = on.sort(&on.from_slice(&host)?, 0, Direction::Ascending)?;
        host.sort_by(|a, b| a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())));
        assert_eq!(bits(&on.to_vec::<f32>(&sorted)?), bits(&host));
        Ok(())
    });
}

#[test]
fn wide_keys_are_ordered_by_both_halves_and_then_by_position() {
    with_cpu_kernels(|on| {
        let halves = [0, 1, i32::MAX, i32::MIN, -1];
        let half = |bits: u64| i64::from(halves[bits as usize % halves.len()]);
        for length in [2049, 33_001] {
            let host: Vec<i64> = noise(length)
                .map(|bits| half(bits >> 32) << 32 | half(bits) & 0xffff_ffff)
                .collect();
            let mut expected: Vec<i64> = (0..length as i64).collect();
            expected.sort_by_key(|&at| host[at as usize]);
            let order = on.argsort(&on.from_slice(&host)?, 0, Direction::Ascending)?;
            assert_eq!(on.to_vec::<i64>(&order)?, expected);
        }
        Ok(())
    });
}

#[test]
fn whole_rows_move_across_chunks_and_the_last_assigned_stays() {
    with_cpu_kernels(|on| {
        let (values, mut expected) = (whole_numbers(300 * 67), vec![0.5f32; 50 * 67]);
        let indices: Vec<i64> = noise(300).map(|bits| (bits % 100) as i64 - 50).collect();
        let row = |index: &i64| index.rem_euclid(50) as usize * 67;
        let (target, picks) = (upload(on, &expected, &[50, 67])?, on.from_slice(&indices)?);
        on.scatter(&target, 0, &[&picks], &upload(on, &values, &[300, 67])?)?;
        for (index, values) in indices.iter().zip(values.chunks(67)) {
            expected[row(index)..][..67].copy_from_slice(values);
        }
        assert_eq!(on.to_vec::<f32>(&target)?, expected);
        let mirrored = indices.iter().flat_map(|index| expected[row(index)..][..67].iter().rev());
        let gathered = on.gather(&target.flip(1)?, 0, &[&picks])?;
        assert_eq!(on.to_vec::<f32>(&gathered)?, Vec::from_iter(mirrored.copied()));
        Ok(())
    });
}

#[test]
fn scattering_keeps_the_last_value_and_checks_bounds_first() {
    with_both_shapes(|on| {
        let indices: Vec<i64> = noise(3001).map(|bits| (bits % 600) as i64 - 300).collect();
        let (values, mut expected) = (whole_numbers(3001), vec![0.5f32; 300]);
        let (target, picks) = (on.from_slice(&expected)?, on.from_slice(&indices)?);
        on.scatter(&target, 0, &[&picks], &on.from_slice(&values)?)?;
        for (index, value) in indices.iter().zip(values) {
            expected[index.rem_euclid(300) as usize] = value;
        }
        assert_eq!(on.to_vec::<f32>(&target)?, expected);
        let gathered: Vec<f32> =
            indices.iter().map(|at| expected[at.rem_euclid(300) as usize]).collect();
        assert_eq!(on.to_vec::<f32>(&on.gather(&target, 0, &[&picks])?)?, gathered);

        let beyond = on.from_slice(&[0i64, -301])?;
        let error = on.scatter(&target, 0, &[&beyond], &on.from_slice(&[9f32, 9.0])?).unwrap_err();
        assert_eq!(error.to_string(), "index -301 is out of bounds for axis 0 with size 300");
        assert_eq!(on.to_vec::<f32>(&target)?, expected);
        Ok(())
    });
}

#[test]
fn what_is_known_of_indices_holds_only_for_that_view_and_axis_until_they_are_written() {
    with_both_shapes(|on| {
        let (target, values) = (on.zeros(&[4], DType::Int32)?, on.from_slice(&[1, 2, 3])?);
        let all = on.from_slice(&[3i64, -2, 1, 1, 9])?;
        let [distinct, repeating, beyond] = [0, 1, 2].map(|at| all.narrow(0, at..at + 3));
        let (distinct, repeating, beyond) = (distinct?, repeating?, beyond?);
        let is_refused = |array: &Array, picks: &Array| {
            let results =
                [on.gather(array, 0, &[picks]).map(drop), on.scatter(array, 0, &[picks], &values)];
            results.iter().all(|result| matches!(result, Err(Error::Index(_))))
        };
        let assigned = |picks: &Array| {
            on.assign(&target, 0)?;
            on.scatter(&target, 0, &[picks], &values)?;
            on.to_vec::<i32>(&target)
        };
        for _ in 0..2 {
            assert_eq!(assigned(&distinct)?, [0, 3, 2, 1]);
            assert_eq!(assigned(&repeating)?, [0, 3, 1, 0]);
            assert!(is_refused(&target, &beyond));
            assert!(is_refused(&target.narrow(0, 0..3)?, &distinct));
        }
        on.queue().write(all.memory(), 0, &[1i64])?;
        assert_eq!(assigned(&distinct)?, [0, 3, 2, 0]);
        on.assign(&all.narrow(0, 0..1)?, 4)?;
        assert!(is_refused(&target, &distinct));
        Ok(())
    });
}

#[test]
fn parts_of_any_extent_and_layout_are_joined_in_either_order() {
    with_both_shapes(|on| {
        let grid = upload(on, &Vec::from_iter(0..35), &[5, 7])?;
        let turned = on.contiguous(&grid.transpose()?)?.transpose()?;
        let parts = [grid.narrow(1, 0..1)?, turned.narrow(1, 1..5)?, grid.narrow(1, 5..7)?];
        for order in [Order::C, Order::F] {
            let joined = on.concat_in(&Vec::from_iter(&parts), 1, order)?;
            assert_eq!(on.to_vec::<i32>(&joined)?, Vec::from_iter(0..35));
        }
        let rolled = on.roll(&grid.flip(0)?, &[2], Some(&[0]))?;
        let rows = [1, 0, 4, 3, 2].into_iter().flat_map(|row| 7 * row..7 * row + 7);
        assert_eq!(on.to_vec::<i32>(&rolled)?, Vec::from_iter(rows));
        Ok(())
    });
}

#[test]
fn scattering_many_picks_keeps_the_last_value_wherever_they_lie() {
    with_both_shapes(|on| {
        // The places, and how many of them the picks lie among.
        for (places, among) in [(9001, 9001), (9001, 2), (99, 99)] {
            let indices: Vec<i64> = noise(9001).map(|bits| (bits % among) as i64).collect();
            let (values, mut expected) = (whole_numbers(9001), vec![0.5f32; places]);
            let (target, picks) = (on.from_slice(&expected)?, on.from_slice(&indices)?.flip(0)?);
            on.scatter(&target, 0, &[&picks], &on.from_slice(&values)?)?;
            indices.iter().rev().zip(values).for_each(|(&at, value)| expected[at as usize] = value);
            assert_eq!(on.to_vec::<f32>(&target)?, expected);
        }
        Ok(())
    });
}

#[test]
fn masks_and_searches_agree_with_the_host() {
    with_both_shapes(|on| {
        let host = whole_numbers(17_001);
        let input = on.from_slice(&host)?;
        let positive = on.mask_select(&input, &on.eval(input.expr().binary(Op::Greater, 0))?)?;
        let expected: Vec<f32> = host.iter().copied().filter(|&value| value > 0.0).collect();
        assert_eq!(on.to_vec::<f32>(&positive)?, expected);
        let rare: Vec<bool> = noise(host.len()).map(|bits| bits % 101 == 0).collect();
        let expected = host.iter().rev().zip(&rare).filter(|pair| *pair.1).map(|pair| *pair.0);
        let few = on.mask_select(&input.flip(0)?, &on.from_slice(&rare)?)?;
        assert_eq!(on.to_vec::<f32>(&few)?, Vec::from_iter(expected));

        let sorted = on.from_slice(&[-1.0, 2.0, 2.0, f32::NAN])?;
        let values = on.from_slice(&[2.0, f32::NAN, -5.0, f32::INFINITY])?;
        assert_eq!(
            on.to_vec::<i64>(&on.searchsorted(&sorted, &values, Side::Left)?)?,
            [1, 3, 0, 3]
        );
        assert_eq!(
            on.to_vec::<i64>(&on.searchsorted(&sorted, &values, Side::Right)?)?,
            [3, 4, 0, 3]
        );
        Ok(())
    });
}

fn host_product<T>(a: &[T], b: &[T], depth: usize, columns: usize) -> Vec<T>
where
    T: Copy + std::ops::Mul<Output = T> + std::iter::Sum,
{
    let entry = |row: &[T], j: usize| (0..depth).map(|k| row[k] * b[k * columns + j]).sum();
    a.chunks(depth).flat_map(|row| (0..columns).map(move |j| entry(row, j))).collect()
}

#[test]
fn matrix_products_have_ragged_edges_and_broadcast() {
    with_both_shapes(|on| {
        for [rows, depth, columns] in [[9, 197, 35], [197, 9, 129], [1, 77, 5]] {
            let (a, b) = (whole_numbers(2 * rows * depth), whole_numbers(depth * columns));
            let (left, right) =
                (upload(on, &a, &[2, rows, depth])?, upload(on, &b, &[depth, columns])?);
            let product = on.matmul(&left, &right)?;
            assert_eq!(product.shape(), [2, rows, columns]);
            assert_eq!(on.to_vec::<f32>(&product)?, host_product(&a, &b, depth, columns));
        }
        Ok(())
    });
}

#[test]
fn a_long_sum_of_products_is_split_and_its_remainder_counted() {
    with_cpu_kernels(|on| {
        let [side, depth] = [9, 4099];
        let signs: Vec<f32> = noise(side * depth).map(|bits| (bits % 3) as f32 - 1.0).collect();
        let (a, b) = (upload(on, &signs, &[side, depth])?, upload(on, &signs, &[depth, side])?);
        let expected = host_product(&signs, &signs, depth, side);
        let product = on.matmul(&a, &b)?;
        assert_eq!(on.to_vec::<f32>(&product)?, expected);
        on.matmul_accumulate(&product, 2, &a, &b)?;
        assert_eq!(on.to_vec::<f32>(&product)?, Vec::from_iter(expected.iter().map(|x| 3.0 * x)));
        Ok(())
    });
}

#[test]
fn strips_are_wide_or_narrow_to_suit_the_product() {
    with_cpu_kernels(|on| {
        for [rows, depth, columns] in [[97, 97, 277], [13_109, 3, 5]] {
            let (a, b) = (whole_numbers(rows * depth), whole_numbers(depth * columns));
            let product =
                on.matmul(&upload(on, &a, &[rows, depth])?, &upload(on, &b, &[depth, columns])?)?;
            assert_eq!(on.to_vec::<f32>(&product)?, host_product(&a, &b, depth, columns));
        }
        Ok(())
    });
}

#[test]
fn many_tiny_matrices_are_multiplied_with_a_broadcast_axis() {
    with_cpu_kernels(|on| {
        let (a, b) = (whole_numbers(2 * 2051 * 6), whole_numbers(2051 * 10));
        let product =
            on.matmul(&upload(on, &a, &[2, 2051, 3, 2])?, &upload(on, &b, &[2051, 2, 5])?)?;
        let pairs = a.chunks(6).zip(b.chunks(10).cycle());
        let expected = pairs.flat_map(|(a, b)| host_product(a, b, 2, 5));
        assert_eq!(on.to_vec::<f32>(&product)?, Vec::from_iter(expected));
        Ok(())
    });
}

#[test]
fn many_tiny_products_can_be_empty() {
    with_cpu_kernels(|on| {
        let stack = |rows, columns| on.zeros(&[4100, rows, columns], DType::Float32);
        assert_eq!(on.matmul(&stack(3, 2)?, &stack(2, 0)?)?.shape(), [4100, 3, 0]);
        assert_eq!(on.matmul(&stack(0, 2)?, &stack(2, 3)?)?.shape(), [4100, 0, 3]);
        Ok(())
    });
}

#[test]
fn a_long_sum_of_products_needs_no_spare_axis() {
    with_cpu_kernels(|on| {
        let ([side, depth], ones) = ([9, 4099], [1; MAX_RANK - 2]);
        let signs: Vec<f32> = noise(side * depth).map(|bits| (bits % 3) as f32 - 1.0).collect();
        let a = upload(on, &signs, &[&ones[..], &[side, depth]].concat())?;
        let product = on.matmul(&a, &upload(on, &signs, &[depth, side])?)?;
        assert_eq!(on.to_vec::<f32>(&product)?, host_product(&signs, &signs, depth, side));
        Ok(())
    });
}

#[test]
fn a_complex_matrix_multiplies_a_vector_on_either_side() {
    with_cpu_kernels(|on| {
        let host: Vec<_> =
            whole_numbers(2 * 183 * 183).chunks(2).map(|z| Complex::new(z[0], z[1])).collect();
        let (matrix, vector) = (upload(on, &host, &[183, 183])?, on.from_slice(&host[..183])?);
        let (left, right) = (on.matmul(&vector, &matrix)?, on.matmul(&matrix, &vector)?);
        assert_eq!([left.shape(), right.shape()], [[183]; 2]);
        assert_eq!(on.to_vec::<Complex<f32>>(&left)?, host_product(&host[..183], &host, 183, 183));
        assert_eq!(on.to_vec::<Complex<f32>>(&right)?, host_product(&host, &host[..183], 183, 1));
        Ok(())
    });
}

#[test]
fn a_complex_matrix_multiplies_a_vector_with_gaps() {
    with_cpu_kernels(|on| {
        let numbers =
            |len| Vec::from_iter(whole_numbers(len).into_iter().map(|re| Complex::new(re, 1.0)));
        let (matrix, pairs) = (numbers(9 * 4001), numbers(2 * 4001));
        let vector = upload(on, &pairs, &[4001, 2])?.narrow(1, 0..1)?;
        let product = on.matmul(&upload(on, &matrix, &[9, 4001])?, &vector)?;
        let firsts = Vec::from_iter(pairs.into_iter().step_by(2));
        assert_eq!(on.to_vec::<Complex<f32>>(&product)?, host_product(&matrix, &firsts, 4001, 1));
        Ok(())
    });
}

#[test]
fn complex_products_read_transposed_operands() {
    with_both_shapes(|on| {
        let host: Vec<_> =
            whole_numbers(2 * 11 * 11).chunks(2).map(|z| Complex::new(z[0], z[1])).collect();
        let matrix = upload(on, &host, &[11, 11])?.transpose()?;
        let product = on.matmul(&matrix, &matrix)?;
        assert_eq!(product.dtype(), DType::Complex64);
        assert_eq!(
            on.to_vec::<Complex<f32>>(&product.transpose()?)?,
            host_product(&host, &host, 11, 11)
        );
        Ok(())
    });
}
