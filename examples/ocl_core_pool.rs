//! Gives a program written with `ocl-core` a memory pool, and changes nothing else in it.
//!
//! Run it with `cargo run --example ocl_core_pool --features ocl-core`.

use std::error::Error;
use std::ffi::CString;

use clkeep::interop::RetainFrom;
use clkeep::{MemoryPool, Queue, audit};
use ocl_core::{self as ocl, ArgVal, CommandQueue, Kernel, Mem};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const BATCHES: u32 = 1000;
const BATCH_LEN: usize = 4096;
const SOURCE: &str =
    "kernel void square(global uint *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";
const NO_WAITS: Option<()> = None;
const NO_EVENT: Option<()> = None;

/// The existing program's start.
fn set_up() -> Result<(CommandQueue, Kernel)> {
    let device = ocl::get_device_ids(ocl::default_platform()?, None, None)?[0];
    let context = ocl::create_context(None, &[device], None, None)?;
    let sources = [CString::new(SOURCE)?];
    let program = ocl::create_build_program(&context, &sources, Some(&[device]), &c"".into())?;
    Ok((
        ocl::create_command_queue(&context, device, None)?,
        ocl::create_kernel(&program, "square")?,
    ))
}

/// The existing program's work on one batch.
fn square(queue: &CommandQueue, kernel: &Kernel, buffer: &Mem, batch: &mut [u32]) -> Result<()> {
    ocl::set_kernel_arg(kernel, 0, ArgVal::mem(buffer))?;
    let range = [batch.len(), 1, 1];
    // SAFETY: the transfers block, and the buffer has an element for each work-item.
    unsafe {
        ocl::enqueue_write_buffer(queue, buffer, true, 0, batch, NO_WAITS, NO_EVENT)?;
        ocl::enqueue_kernel(queue, kernel, 1, None, &range, None, NO_WAITS, NO_EVENT)?;
        ocl::enqueue_read_buffer(queue, buffer, true, 0, batch, NO_WAITS, NO_EVENT)?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let _audit = audit::guard();
    let (ocl_queue, kernel) = set_up()?;

    // SAFETY: the queue is alive, and clkeep maps nothing here.
    let queue = unsafe { Queue::retain_from(&ocl_queue) }?;
    let pool = MemoryPool::for_queue(&queue)?;

    for number in 0..BATCHES {
        let mut batch = vec![number; BATCH_LEN];
        // This line used to call `ocl::create_buffer`.
        // SAFETY: `square` uses the buffer only on this queue, and does not clone it.
        let buffer = unsafe { pool.allocate(size_of_val(&*batch))?.lend::<Mem>(&queue) }?;
        square(&ocl_queue, &kernel, &buffer, &mut batch)?;
        if batch != [number * number; BATCH_LEN] {
            return Err(format!("batch {number} differs from the host's result").into());
        }
    }
    println!("{BATCHES} batches match the host on {}", queue.device().name());
    println!("pool: {}", pool.stats());
    Ok(())
}
