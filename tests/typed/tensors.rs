//! Tensors give the engine's answers, in Rust's terms. The engine's own tests cover its algorithms.

use clkeep::array::{
    Complex, Direction, Fusion, Generator, Half, Index, Law, Recorder, Tensor, Workspace, step,
};
use clkeep::{Error, MemoryPool, Queue};

use crate::common::with_queue;
use crate::refused;

fn fusing(queue: &Queue) -> clkeep::Result<(Recorder, MemoryPool)> {
    let pool = MemoryPool::for_queue(queue)?;
    Ok((Recorder::with_options(queue, Box::new(pool.clone()), Fusion::Always, None), pool))
}

#[track_caller]
fn assert_close(tensor: &Tensor<f32>, expected: &[f32]) {
    let values = tensor.to_vec().unwrap();
    let is_close = values.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(is_close && values.len() == expected.len(), "{values:?}");
}

#[test]
fn a_chain_of_operators_is_one_kernel_with_no_temporaries() {
    with_queue(|queue| {
        let (on, pool) = fusing(&queue)?;
        let x = Tensor::from_slice(&on, &[1.0f32, 4.0, 9.0, 16.0])?;
        let (dt, n) = (0.5f32, x.len());
        let allocations = || pool.stats().hits + pool.stats().misses;
        let before = allocations();
        let mut y = (dt * &x + (4.0 * &x).sqrt()) / n;
        y += &x;
        y *= -2;
        assert_eq!(allocations(), before);
        assert_eq!(y.to_vec()?, [-3.25, -11.0, -23.25, -40.0]);
        assert_eq!(allocations(), before + 1);
        Ok(())
    });
}

#[test]
fn integers_divide_as_in_rust_and_sum_in_64_bits() {
    with_queue(|queue| {
        let (on, values) = (fusing(&queue)?.0, [-7, 7, i32::MAX, i32::MAX]);
        let x = Tensor::from_slice(&on, &values)?;
        let mut both = &x % 4 + x.less(0).if_else::<i32>(100, 0);
        both += &x / -2;
        assert_eq!(both.to_vec()?, values.map(|x| x % 4 + 100 * i32::from(x < 0) + x / -2));
        assert_eq!(x.sum()?.item()?, 2 * i64::from(i32::MAX));
        refused((&x + u64::MAX).check(), &["out of bounds for int32"]);
        Ok(())
    });
}

#[test]
fn views_share_the_elements_and_nothing_else_does() {
    with_queue(|queue| {
        let mut x = Tensor::from_slice(&Workspace::new(queue), &[1.0f32, 2.0, 3.0, 4.0])?;
        // The engine answers the last two with a view of their operand.
        let copies =
            [x.clone(), Tensor::einsum("i->i", &[&x])?, Tensor::create(&x, |_| x.to_array())?];
        let view = x.slice(2..)?;
        x.slice_mut(1..)?.assign(0)?;
        for mut copy in copies {
            assert_eq!(copy.to_vec()?, [1.0, 2.0, 3.0, 4.0]);
            copy.assign(9)?;
        }
        assert_eq!((x.to_vec()?, view.to_vec()?), (vec![1.0, 0.0, 0.0, 0.0], vec![0.0; 2]));
        Ok(())
    });
}

#[test]
fn subscripts_take_rusts_ranges_and_check_their_bounds() {
    with_queue(|queue| {
        let m = Tensor::from_shape_vec(&Workspace::new(queue), (3, 4), (0..12).collect())?;
        let rows = m.shape()[0];
        assert_eq!(m.slice((rows - 1, 1..=2))?.to_vec()?, [9, 10]);
        assert_eq!(m.slice((1..rows, step(.., 3)))?.shape(), [2, 2]);
        assert_eq!(m.slice((Index::Ellipsis, ..=-1))?.shape(), [3, 4]);
        assert_eq!((m.get((-1, 0))?, m.t().get([3, 1])?), (8, 7));
        refused(m.slice((.., 2..5)), &["bound 5", "axis 1", "size 4"]);
        refused(m.slice((Index::NewAxis, ..4)), &["axis 0"]);
        refused(m.slice(usize::MAX), &["out of bounds"]);
        refused(m.slice((0, 0, 0)), &["too many"]);
        refused(m.slice(step(.., 0)), &["step cannot be zero"]);
        refused(m.sum_axis(2), &["axis 2"]);
        refused(m.reshape([5, 2]), &["cannot reshape"]);
        Ok(())
    });
}

#[test]
fn an_operators_error_reaches_whoever_reads_and_names_its_line() {
    with_queue(|queue| {
        let gpu = Workspace::new(queue);
        let (mut m, odd) = (Tensor::<f32>::zeros(&gpu, [2, 2])?, Tensor::zeros(&gpu, 3)?);
        let (sum, place) = (&m + &odd, format!("tensors.rs:{}:", line!()));
        let later = (2.0 * sum).sqrt();
        assert!(matches!(later.t().mean(), Err(Error::Shape(_))));
        refused(later.to_vec(), &["(2, 2)", "(3,)", &place]);
        assert!(later.to_string().starts_with("<error: "));

        refused(m.assign(&odd), &["(3,)"]);
        m.check()?;
        let mut row = m.row_mut(0)?;
        row += &odd;
        drop(row);
        refused(m.to_vec(), &["(3,)"]);
        refused(Tensor::<i32>::from_array(&gpu, odd.to_array()?), &["float32", "int32"]);
        refused(Tensor::<i32>::create(&gpu, |_| odd.to_array()), &["int32 cannot hold"]);
        Ok(())
    });
}

#[test]
fn tensors_print_as_nested_lists() {
    with_queue(|queue| {
        let gpu = Workspace::new(queue);
        let m = Tensor::from_shape_vec(&gpu, [2, 1, 2], vec![1.0f32, 2.5, 3.0, 4.0])?;
        assert_eq!(format!("{m:4.1}"), "[[[ 1.0,  2.5]],\n\n [[ 3.0,  4.0]]]");
        assert_eq!(format!("{:?}", m.slice((0, 0, 1))?), "2.5, shape (), float32");
        assert_eq!(m.slice(..0)?.to_string(), "[]");
        assert_eq!(Tensor::from_slice(&gpu, &[Half::nearest(0.5)])?.to_string(), "[0.5]");
        let large = Tensor::from_shape_vec(&gpu, [7, 1000], (0..7000).collect())?;
        let text = large.to_string();
        let lines: Vec<_> = text.lines().collect();
        assert_eq!(
            (lines.len(), lines[0], lines[3]),
            (7, "[[0, 1, 2, ..., 997, 998, 999],", " ...,")
        );
        assert_eq!(lines[6], " [6000, 6001, 6002, ..., 6997, 6998, 6999]]");
        assert_eq!(format!("{large:#}").matches(',').count(), 6999);
        Ok(())
    });
}

#[test]
fn the_engines_families_are_methods() {
    with_queue(|queue| {
        let gpu = Workspace::new(queue);
        let a = Tensor::from_rows(&gpu, &[[2.0f32, 1.0], [1.0, 3.0]])?;
        assert_close(&a.solve(Tensor::from_slice(&gpu, &[4.0, 7.0])?)?, &[1.0, 2.0]);
        assert!(matches!(
            Tensor::<f32>::ones(&gpu, [2, 2])?.solve(a.row(0)?),
            Err(Error::LinAlg(_))
        ));

        let x = Tensor::from_slice(&gpu, &[1.0f32, 2.0, 1.0, 0.0])?;
        let spectrum =
            [(4.0, 0.0), (0.0, -2.0), (0.0, 0.0), (0.0, 2.0)].map(|(re, im)| Complex::new(re, im));
        let errors = x.fft()?.to_vec()?.into_iter().zip(spectrum).map(|(a, b)| (a - b).l1_norm());
        assert!(errors.sum::<f32>() < 1e-5);
        assert_eq!(x.argsort(0, Direction::Ascending)?.to_vec()?, [3, 0, 2, 1]);
        refused(
            Tensor::<f32>::sample(&gpu, 4, &mut Generator::seeded(1), Law::Poisson, &[-1.0]),
            &["from 0"],
        );
        Ok(())
    });
}

#[test]
fn workspaces_and_tensors_are_owned_and_cross_threads() {
    fn is_shareable<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    with_queue(|queue| {
        let gpu = is_shareable(Workspace::new(queue));
        let (pool, x) = (gpu.pool()?.clone(), Tensor::from_slice(&gpu, &[1.0f32, 2.0])?);
        let doubled = is_shareable(&x + &x);
        drop((gpu, x));
        assert_eq!(std::thread::spawn(move || doubled.to_vec()).join().unwrap()?, [2.0, 4.0]);
        assert_eq!((pool.stats().active_blocks, pool.ref_count()), (0, 1));
        Ok(())
    });
}
