//! One small kernel, launched with its four arguments set anew each time.

use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};
use std::time::Instant;

use clkeep::{Arg, Buf, Buffer, In, Out, Program, Queue};
use opencl3::memory::ClMem;

use crate::{ROUNDS, Result, report};

const SOURCE: &str = include_str!("../axpy.cl");
const LEN: usize = 256;
const CALLS: usize = 5000;
const PLAIN: &str = "Launch from Rust";
const TYPED: &str = "Typed launch from Rust";
/// The floor for a call from Python, which always returns an event.
const WITH_EVENT: &str = "Kernel call from Python";

/// Launches the kernel this many times, waits, and returns its output.
type Launches<'a> = Box<dyn FnMut(usize) -> Result<Vec<f32>> + 'a>;

fn input() -> Vec<f32> {
    (0..LEN).map(|at| at as f32).collect()
}

fn with_clkeep(queue: &Queue) -> Result<Launches<'_>> {
    let context = queue.context();
    let kernel = Program::new(context, SOURCE)?.kernel("axpy")?;
    let (x, out) = (Buffer::from_slice(context, &input())?, Buffer::new(context, 4 * LEN)?);
    Ok(Box::new(move |calls| {
        for call in 0..calls {
            let factor = call as f32;
            let args = [Arg::Write(&out), Arg::Read(&x), Arg::Read(&x), Arg::value(&factor)];
            // SAFETY: each buffer has a float for each work-item.
            unsafe { kernel.launch(queue, LEN, &args) }?;
        }
        Ok(queue.read_vec(&out, 0, LEN)?)
    }))
}

fn with_typed_clkeep(queue: &Queue) -> Result<Launches<'_>> {
    let program = Program::new(queue.context(), SOURCE)?;
    let kernel = program.typed::<(Out<f32>, In<f32>, In<f32>, f32)>("axpy")?;
    let (x, mut out) = (Buf::from_slice(queue, &input())?, Buf::zeros(queue, LEN)?);
    Ok(Box::new(move |calls| {
        for call in 0..calls {
            // SAFETY: each buffer has a float for each work-item.
            unsafe { kernel.launch(queue, LEN, (&mut out, &x, &x, call as f32)) }?;
        }
        Ok(out.to_vec(queue)?)
    }))
}

#[derive(Clone, Copy, PartialEq)]
enum Through {
    Opencl3,
    Driver,
    DriverWithEvent,
}

/// opencl3 sets everything up; the launches go through it, or straight to the driver.
#[allow(deprecated, reason = "OpenCL 1.2 has no other way to make a queue")]
fn with_opencl3(device: *mut c_void, through: Through) -> Result<Launches<'static>> {
    use opencl3::{command_queue, context, device, kernel, memory, program};
    let context = context::Context::from_device(&device::Device::new(device))?;
    let queue = command_queue::CommandQueue::create_default(&context, 0)?;
    let program = program::Program::create_and_build_from_source(&context, SOURCE, "")?;
    let kernel = kernel::Kernel::create(&program, "axpy")?;
    let buffer = || {
        let (flags, mut host) = (memory::CL_MEM_COPY_HOST_PTR, input());
        // SAFETY: `host` has LEN floats, which are copied.
        unsafe { memory::Buffer::<f32>::create(&context, flags, LEN, host.as_mut_ptr().cast()) }
    };
    let (x, out) = (buffer()?, buffer()?);
    Ok(Box::new(move |calls| {
        let _alive = (&context, &program);
        let (buffers, mut host) = ([out.get(), x.get(), x.get()], vec![0.0; LEN]);
        // SAFETY: the arguments match the kernel, and each buffer has a float for each work-item.
        unsafe {
            for call in 0..calls {
                let factor = call as f32;
                if through == Through::Opencl3 {
                    let mut launch = kernel::ExecuteKernel::new(&kernel);
                    launch.set_arg(&out).set_arg(&x).set_arg(&x).set_arg(&factor);
                    launch.set_global_work_size(LEN).enqueue_nd_range(&queue)?;
                } else {
                    let wants_event = through == Through::DriverWithEvent;
                    launch_bare(queue.get(), kernel.get(), &buffers, factor, wants_event);
                }
            }
            queue.enqueue_read_buffer(&out, 1, 0, &mut host, &[])?;
        }
        Ok(host)
    }))
}

/// What a C program would do.
unsafe fn launch_bare(
    queue: *mut c_void,
    kernel: *mut c_void,
    buffers: &[*mut c_void; 3],
    factor: f32,
    wants_event: bool,
) {
    let (mut status, mut event) = (0, null_mut());
    // SAFETY: the caller passes live handles that match the kernel.
    unsafe {
        for (index, buffer) in (0..).zip(buffers) {
            status |=
                cl_sys::clSetKernelArg(kernel, index, size_of_val(buffer), from_ref(buffer).cast());
        }
        status |= cl_sys::clSetKernelArg(kernel, 3, 4, from_ref(&factor).cast());
        let slot = if wants_event { &raw mut event } else { null_mut() };
        status |=
            cl_sys::clEnqueueNDRangeKernel(queue, kernel, 1, null(), &LEN, null(), 0, null(), slot);
        if wants_event {
            status |= cl_sys::clReleaseEvent(event);
        }
    }
    assert_eq!(status, 0);
}

fn with_ocl(device: *mut c_void) -> ocl::Result<Launches<'static>> {
    // SAFETY: it is a root device, which is not counted.
    let device = ocl::Device::from(unsafe { ocl::core::DeviceId::from_raw(device) });
    let ocl::enums::DeviceInfoResult::Platform(platform) =
        device.info(ocl::enums::DeviceInfo::Platform)?
    else {
        unreachable!("the platform was asked for");
    };
    let all = ocl::ProQue::builder()
        .platform(platform.into())
        .device(device)
        .src(SOURCE)
        .dims(LEN)
        .build()?;
    let (x, out) =
        (all.buffer_builder().copy_host_slice(&input()).build()?, all.create_buffer::<f32>()?);
    let kernel = all.kernel_builder("axpy").arg(&out).arg(&x).arg(&x).arg(0f32).build()?;
    let launches = move |calls| -> ocl::Result<Vec<f32>> {
        for call in 0..calls {
            for (index, buffer) in (0u32..).zip([&out, &x, &x]) {
                kernel.set_arg(index, buffer)?;
            }
            kernel.set_arg(3u32, call as f32)?;
            // SAFETY: each buffer has a float for each work-item.
            unsafe { kernel.enq() }?;
        }
        let mut host = vec![0.0; LEN];
        out.read(&mut host).enq()?;
        Ok(host)
    };
    Ok(Box::new(move |calls| Ok(launches(calls).map_err(|error| error.to_string())?)))
}

/// Times each library in turn, round after round, and checks every round's output.
pub fn compare(queue: &Queue) -> Result {
    let device = queue.device().as_raw();
    let mut entries = [
        (PLAIN, "clkeep", with_clkeep(queue)?),
        (PLAIN, "C", with_opencl3(device, Through::Driver)?),
        (PLAIN, "opencl3", with_opencl3(device, Through::Opencl3)?),
        (PLAIN, "ocl", with_ocl(device).map_err(|error| error.to_string())?),
        (TYPED, "clkeep", with_typed_clkeep(queue)?),
        (TYPED, "C", with_opencl3(device, Through::Driver)?),
        (WITH_EVENT, "C", with_opencl3(device, Through::DriverWithEvent)?),
    ]
    .map(|entry| (entry, Vec::new()));
    for _ in 0..ROUNDS {
        for ((_, library, launches), seconds) in &mut entries {
            assert_eq!(launches(1)?, input(), "{library}");
            let start = Instant::now();
            let output = launches(CALLS)?;
            seconds.push(start.elapsed().as_secs_f64() / CALLS as f64);
            assert!(
                output.iter().zip(input()).all(|(&got, x)| got == x * CALLS as f32),
                "{library}"
            );
        }
    }
    for ((work, library, _), seconds) in entries {
        report(work, library, seconds);
    }
    Ok(())
}
