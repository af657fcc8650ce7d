//! The optional features: `ocl-core`, which links to the system's loader, and `ndarray`.

#[path = "../common/mod.rs"]
mod common;

use clkeep::array::{Error, Executor, Tensor, Workspace};
use clkeep::interop::RetainFrom;
use clkeep::{Buffer, Context, Device, Event, Kernel, MemoryPool, Platform, Program, Queue};
use ndarray::{Array0, Array2, Array3, ArrayD, Ix2, arr0, s};
use ocl_core as ocl;

/// Checks that the other side's handle is a reference of its own, which leads back to `ours`.
fn there_and_back<Theirs, Ours>(ours: &Ours, count: impl Fn() -> clkeep::Result<u32>)
where
    Theirs: RetainFrom<Ours>,
    Ours: RetainFrom<Theirs> + PartialEq + std::fmt::Debug,
{
    let before = count().unwrap();
    // SAFETY: the object is alive, and nothing is enqueued.
    unsafe {
        let theirs = Theirs::retain_from(ours).unwrap();
        assert_eq!(&Ours::retain_from(&theirs).unwrap(), ours);
        assert_eq!(count().unwrap(), before + 1, "{ours:?}");
    }
    assert_eq!(count().unwrap(), before, "{ours:?}");
}

#[test]
fn each_handle_of_ocl_core_owns_one_reference() {
    use clkeep::sys::*;
    common::with_queue(|queue| {
        let context = queue.context();
        let program = Program::new(context, "kernel void nothing(int unused) {}")?;
        let kernel = program.kernel("nothing")?;
        // A blank one is zeroed when it is lent, and the driver counts that command's reference too.
        let buffer = Buffer::from_slice(context, &[0u8; 64])?;
        let event = Event::user(context)?;
        event.set_status(clkeep::Status::Complete)?;
        there_and_back::<ocl::Context, Context>(context, || {
            context.info(CL_CONTEXT_REFERENCE_COUNT)
        });
        there_and_back::<ocl::CommandQueue, Queue>(&queue, || queue.info(CL_QUEUE_REFERENCE_COUNT));
        there_and_back::<ocl::Program, Program>(&program, || {
            program.info(CL_PROGRAM_REFERENCE_COUNT)
        });
        there_and_back::<ocl::Kernel, Kernel>(&kernel, || kernel.info(CL_KERNEL_REFERENCE_COUNT));
        there_and_back::<ocl::Mem, Buffer>(&buffer, || buffer.info(CL_MEM_REFERENCE_COUNT));
        there_and_back::<ocl::Event, Event>(&event, || event.info(CL_EVENT_REFERENCE_COUNT));

        let (device, platform) = (queue.device(), queue.device().platform());
        // SAFETY: both are alive, and a null event is refused before the driver sees it.
        unsafe {
            assert_eq!(&Device::retain_from(&ocl::DeviceId::retain_from(device)?)?, device);
            assert_eq!(&Platform::retain_from(&ocl::PlatformId::retain_from(platform)?)?, platform);
            assert!(Event::retain_from(&ocl::Event::null()).is_err());
        }
        Ok(())
    });
}

#[test]
fn ndarray_views_of_any_strides_go_in_and_come_out() {
    common::with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let on = Executor::new(&queue, &pool);
        let host = Array3::from_shape_fn((3, 4, 5), |(i, j, k)| (100 * i + 10 * j + k) as i32);
        let row = host.slice(s![1, 2, ..]);
        let views = [
            host.view(),
            host.t(),
            host.slice(s![..;-1, 1.., ..;2]),
            host.slice(s![.., 2..2, ..]),
            row.broadcast((2, 3, 5)).unwrap(),
        ];
        for view in views {
            let array = on.from_ndarray(&view)?;
            assert_eq!(on.to_ndarray::<i32, ndarray::Ix3>(&array)?, view);
            let transposed: ArrayD<i32> = on.to_ndarray(&array.transpose()?)?;
            assert_eq!(transposed, view.t().into_dyn());
        }
        let truth: Array0<bool> = on.to_ndarray(&on.from_ndarray(&arr0(true))?)?;
        assert_eq!(truth, arr0(true));
        Ok(())
    });
}

#[test]
fn tensors_and_their_views_go_to_and_from_ndarray() {
    common::with_queue(|queue| {
        let host = Array2::from_shape_fn((3, 4), |(i, j)| (10 * i + j) as i32);
        let mut x = Tensor::from_ndarray(&Workspace::new(queue), &host.t())?;
        x += 1;
        let expected = &host.t() + 1;
        assert_eq!(x.to_ndarray::<Ix2>()?, expected);
        assert_eq!(x.slice((1.., 2))?.to_ndarray()?, expected.slice(s![1.., 2]));
        assert_eq!(x.slice((3, 0))?.to_ndarray()?, arr0(4));
        assert!(matches!(x.row(0)?.to_ndarray::<Ix2>(), Err(Error::Shape(_))));
        Ok(())
    });
}

#[test]
fn another_rank_or_type_than_the_arrays_is_refused() {
    common::with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let on = Executor::new(&queue, &pool);
        let error = on.to_ndarray::<u8, Ix2>(&on.from_slice(&[1u8, 2, 3])?).unwrap_err();
        assert_eq!(error.to_string(), "cannot read an array of shape (3,) as one with 2 axes");
        let floats = on.from_ndarray(&Array2::<f32>::zeros((2, 2)))?;
        assert!(matches!(on.to_ndarray::<i32, Ix2>(&floats), Err(Error::Type(_))));
        Ok(())
    });
}
