//! The array engine's elementwise half, against plain Rust.

mod common;

use clkeep::array::{
    Array, Complex, DType, Error, Executor, Expr, Index, Input, Layout, Op, Order,
};
use clkeep::{MemoryPool, Queue, SVMPool};
use common::{with_both_shapes, with_queue};

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn with_executor(test: impl FnOnce(Executor<'_>) -> Outcome + Send + 'static) {
    with_queue(move |queue| test(Executor::new(&queue, &MemoryPool::for_queue(&queue)?)));
}

/// An array in which each element is its own position in memory.
fn positions(on: Executor<'_>, shape: &[usize]) -> Result<Array, Error> {
    let values: Vec<i32> = (0..shape.iter().product::<usize>() as i32).collect();
    on.from_slice(&values)?.reshape(shape)
}

/// What a view of [`positions`] holds, in C order.
fn model(view: &Array) -> Vec<i32> {
    let layout = view.layout();
    let mut found = vec![layout.offset() as i32];
    for (&extent, &stride) in layout.shape().iter().zip(layout.strides()) {
        found = found
            .iter()
            .flat_map(|at| (0..extent as i32).map(move |k| at + k * stride as i32))
            .collect();
    }
    found
}

fn every(step: isize) -> Index {
    Index::Slice { start: None, stop: None, step }
}

#[test]
fn operands_of_any_layout_pair_up_by_index() {
    with_both_shapes(|on| {
        let (line, grid) = (positions(on, &[40_003])?, positions(on, &[70, 100])?);
        let cube = positions(on, &[3, 37, 45])?;
        let pairs = [
            (line.clone(), positions(on, &[40_003])?),
            (line.index(&[(1..).into()])?, line.index(&[(..-1).into()])?),
            (line.flip(0)?, line.index(&[Index::At(7)])?),
            (grid.clone(), grid.index(&[Index::At(2)])?),
            (grid.clone(), grid.index(&[(..).into(), (3..4).into()])?),
            (grid.clone(), positions(on, &[100, 70])?.transpose()?),
            (cube.clone(), positions(on, &[45, 3, 37])?.permute(&[1, 2, 0])?),
            (
                cube.index(&[every(-1), every(2), every(-3)])?,
                cube.index(&[Index::At(0), Index::At(1), every(3)])?,
            ),
        ];
        for (a, b) in &pairs {
            let stretched = model(&b.broadcast_to(a.shape())?);
            let expected: Vec<i32> =
                model(a).iter().zip(stretched).map(|(a, b)| 3 * a - b).collect();
            assert_eq!(on.to_vec::<i32>(&on.eval(3 * a - b)?)?, expected, "{a:?} with {b:?}");
        }
        Ok(())
    });
}

#[test]
fn overlapping_operands_are_read_before_they_are_written() {
    with_both_shapes(|on| {
        let m = positions(on, &[50, 50])?;
        on.assign(&m, &m + &m.transpose()?)?;
        let expected: Vec<i32> = (0..2500).map(|at| at + at % 50 * 50 + at / 50).collect();
        assert_eq!(on.to_vec::<i32>(&m)?, expected);

        let line = positions(on, &[5])?;
        on.assign(&line.narrow(0, 1..5)?, &line.narrow(0, 0..4)?)?;
        assert_eq!(on.to_vec::<i32>(&line)?, [0, 0, 1, 2, 3]);
        Ok(())
    });
}

#[test]
fn integers_wrap_and_divide_like_numpy() {
    with_executor(|on| {
        let a = on.from_slice(&[7, -7, 7, i32::MIN, 5])?;
        let b = on.from_slice(&[2, 2, -2, -1, 0])?;
        let apply = |op| on.to_vec::<i32>(&on.eval(a.expr().binary(op, &b))?);
        assert_eq!(apply(Op::FloorDivide)?, [3, -4, -4, i32::MIN, 0]);
        assert_eq!(apply(Op::Remainder)?, [1, 1, -1, 0, 0]);

        let (signed, unsigned) =
            (on.from_slice(&[-1, i64::MAX])?, on.from_slice(&[u64::MAX, 1 << 63])?);
        assert_eq!(
            on.to_vec::<bool>(&on.eval(signed.expr().binary(Op::Less, &unsigned))?)?,
            [true; 2]
        );
        Ok(())
    });
}

#[test]
fn numbers_take_the_precision_of_the_array() {
    with_executor(|on| {
        let (floats, bytes) = (on.from_slice(&[1.0f32, 2.0])?, on.from_slice(&[1u8, 2])?);
        assert_eq!((&floats * 0.5).dtype(), DType::Float32);
        assert_eq!((&bytes + 1).dtype(), DType::UInt8);
        assert_eq!((&bytes + &floats).dtype(), DType::Float32);
        let turned = on.eval(&floats * Complex::new(0.0, 1.0))?;
        assert_eq!(on.to_vec::<Complex<f32>>(&turned)?, [Complex::I, Complex::new(0.0, 2.0)]);
        assert!(matches!(on.eval(&bytes + 256), Err(Error::Overflow(_))));
        Ok(())
    });
}

#[test]
fn mistakes_are_reported_with_their_cause() {
    with_executor(|on| {
        let (a, b) = (on.zeros(&[2, 3], DType::Float32)?, on.zeros(&[4], DType::Float32)?);
        let message = |result: Result<Array, Error>| result.unwrap_err().to_string();
        assert!(message(on.eval(&a + &b)).contains("(2, 3) and (4,)"));
        assert!(message(on.eval((&a & &a) + 1)).contains("bitwise_and is not defined for float32"));
        assert!(message(on.eval(Expr::apply(Op::Add, &[a.expr()]))).contains("takes 2 operands"));
        assert!(message(a.index(&[Index::At(2)])).contains("out of bounds"));
        assert!(
            message(a.with_layout(Layout::dense(&[7], Order::C)?)).contains("24 bytes cannot hold")
        );
        assert!(message(on.zeros(&[1; 33], DType::Int8)).contains("at most 32 axes"));
        assert!(message(on.zeros(&[usize::MAX, 2], DType::Int8)).contains("too large"));
        assert!(on.assign(&b.broadcast_to(&[2, 4])?, 1).is_err());
        Ok(())
    });
}

#[test]
fn reshaping_makes_a_view_when_the_strides_allow() {
    with_executor(|on| {
        let rows = positions(on, &[4, 2, 6])?.index(&[every(2)])?;
        assert_eq!(model(&rows.reshape(&[2, 3, 1, 4])?), model(&rows));
        assert!(rows.reshape(&[24]).is_err());
        assert_eq!(on.to_vec::<i32>(&on.reshape(&rows, &[24])?)?, model(&rows));
        Ok(())
    });
}

#[test]
fn arrays_are_made_and_joined() {
    with_executor(|on| {
        let down = on.arange(5, -2, 3, DType::Int32)?;
        let joined = on.concat(&[&down, &on.full(&[2], 9, DType::Int32)?], 0)?;
        assert_eq!(on.to_vec::<i32>(&joined)?, [5, 3, 1, 9, 9]);
        assert_eq!(
            on.to_vec::<f32>(&on.linspace(0, 1, 5, true, DType::Float32)?)?,
            [0.0, 0.25, 0.5, 0.75, 1.0]
        );
        assert_eq!(on.to_vec::<i32>(&on.eye(2, 3, 1, DType::Int32)?)?, [0, 1, 0, 0, 0, 1]);
        assert_eq!(on.to_vec::<i32>(&on.tril(&positions(on, &[2, 3])?, 0)?)?, [0, 0, 0, 3, 4, 0]);
        assert!(on.to_vec::<i32>(&on.eval(&on.zeros(&[0, 3], DType::Int32)? + 1)?)?.is_empty());
        Ok(())
    });
}

#[test]
fn a_shared_subexpression_does_not_grow_with_each_use() {
    with_executor(|on| {
        let x = on.from_slice(&[3u32])?;
        let iterated = (0..40).fold(x.expr(), |y, _| y.clone() * y + 1);
        let expected = (0..40).fold(3u32, |y, _| y.wrapping_mul(y).wrapping_add(1));
        assert_eq!(on.item::<u32>(&on.eval(iterated)?)?, expected);
        Ok(())
    });
}

#[test]
fn queues_and_kinds_of_memory_mix() {
    with_queue(|queue| {
        let (other, buffers) = (Queue::new(queue.context())?, MemoryPool::for_queue(&queue)?);
        let svm = queue.context().has_svm().then(|| SVMPool::for_queue(&other)).transpose()?;
        let first = Executor::new(&queue, &buffers);
        let second =
            svm.as_ref().map_or(Executor::new(&other, &buffers), |svm| Executor::new(&other, svm));
        let mut x = first.zeros(&[100_000], DType::Int32)?;
        for on in [first, second].iter().cycle().take(50) {
            x = on.eval(&x + 1)?;
        }
        assert_eq!(first.to_vec::<i32>(&x)?, vec![50; 100_000]);
        Ok(())
    });
}

#[test]
fn positions_beyond_32_bits_are_reached() {
    with_both_shapes(|on| {
        // On a device that cannot hold so much, this is its largest array.
        let len = ((1 << 31) + 77).min(on.queue().context().max_alloc_size());
        let bytes = on.zeros(&[len], DType::UInt8)?;
        on.assign(&bytes.index(&[(-3..).into()])?, 5)?;
        on.assign(&bytes, &bytes + 1)?;
        assert_eq!(on.to_vec::<u8>(&bytes.flip(0)?.narrow(0, 0..5)?)?, [6, 6, 6, 1, 1]);
        assert_eq!(on.item::<u8>(&bytes.index(&[Index::At(0)])?)?, 1);
        Ok(())
    });
}

#[test]
fn a_repeated_operation_follows_its_operands() {
    with_both_shapes(|on| {
        let (a, b) = (positions(on, &[6, 6])?, on.eval(&positions(on, &[6, 6])? * 7)?);
        let (upper, lower) = (a.narrow(0, 0..3)?, a.narrow(0, 3..6)?);
        let (turned, row) = (b.transpose()?, b.index(&[Index::At(1)])?);
        let pairs = [
            (&a, &a),
            (&a, &b),
            (&b, &a),
            (&a, &turned),
            (&a, &row),
            (&upper, &lower),
            (&lower, &upper),
        ];
        for (x, y) in pairs.repeat(2) {
            let found = on.apply(Op::Subtract, &[Input::Array(x), Input::Array(y)])?;
            assert_eq!(on.to_vec::<i32>(&found)?, on.to_vec::<i32>(&on.eval(x - y)?)?);
        }
        let one = on.from_slice(&[1.0f32])?;
        for factor in [0.0f32, -0.0, 2.0].repeat(2) {
            let inputs = [Input::Array(&one), Input::Number(factor.into())];
            let found = on.item::<f32>(&on.apply(Op::Multiply, &inputs)?)?;
            assert_eq!(found.to_bits(), f32::to_bits(factor));
        }
        Ok(())
    });
}

#[test]
fn structs_keep_every_byte_in_any_layout() {
    with_both_shapes(|on| {
        let order = positions(on, &[40, 70])?;
        let is_odd = on.eval((&order & 1).cast(DType::Bool))?;
        for size in [3, 12, 40] {
            let item = |at: i32| (0..size).map(move |byte| (at % 251 * 7 + byte) as u8);
            let items = |order: Vec<i32>| order.into_iter().flat_map(item).collect::<Vec<u8>>();
            let bytes = on.from_slice(&items(model(&order)))?.reshape(&[40, 70 * size as usize])?;
            let structs = bytes.reinterpret(DType::Opaque(size as _))?;
            let computed = |expr: Expr| {
                on.to_vec::<u8>(&on.eval_in(expr, Order::C)?.reinterpret(DType::UInt8)?)
            };
            let views: [fn(&Array) -> _; 2] =
                [|array| array.index(&[every(-1), every(2)]), Array::transpose];
            for view in views {
                let (from, mirror) = (view(&structs)?, view(&structs.flip(0)?)?);
                let (own, mirrored) = (model(&view(&order)?), model(&view(&order.flip(0)?)?));
                assert!(computed(from.expr())? == items(own.clone()), "a copy of {from:?}");
                let chosen = own.iter().zip(mirrored).map(|(&a, b)| if a % 2 == 1 { a } else { b });
                let found = computed(view(&is_odd)?.expr().select(&from, &mirror))?;
                assert!(found == items(chosen.collect()), "a choice from {from:?}");
            }
        }
        Ok(())
    });
}
