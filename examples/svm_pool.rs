//! Streams batches through an OpenCL kernel on pooled memory, and checks each against the host.
//!
//! It uses an `SVMPool`, or a `MemoryPool` if the device has no SVM or `--buffers` is given. Every
//! batch allocates afresh, yet device memory stays flat, and nothing is left alive at the end.

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clkeep::{Allocator, Arg, Context, MemoryPool, Program, Queue, SVMPool, audit};

const BATCHES: usize = 10_000;
const BATCH_LEN: usize = 2048;
const SOURCE: &str = "
    kernel void squash(global const float *x, global float *y)
    {
        size_t i = get_global_id(0);
        y[i] = tanh(x[i]);
    }";

fn stream(queue: &Queue, pool: &impl Allocator) -> Result<(), Box<dyn Error>> {
    let squash = Program::new(queue.context(), SOURCE)?.kernel("squash")?;
    let on_device = |batch: &[f32]| {
        let x = pool.allocate_for(queue, size_of_val(batch))?;
        let y = pool.allocate_for(queue, size_of_val(batch))?;
        queue.write(&x, 0, batch)?;
        // SAFETY: each work-item touches its own element, and both allocations hold them all.
        unsafe { squash.launch(queue, batch.len(), &[Arg::Read(&x), Arg::Write(&y)]) }?;
        drop(x); // while the kernel may still be reading it
        queue.read_vec::<f32>(&y, 0, batch.len())
    };

    on_device(&[0.0; BATCH_LEN])?; // compiles the kernel, outside the timing
    let mut spent = Duration::ZERO;
    for number in 0..BATCHES {
        let batch: Vec<_> = (0..BATCH_LEN).map(|i| 3.0 * ((number + 7 * i) as f32).sin()).collect();
        let began = Instant::now();
        let result = on_device(&batch)?;
        spent += began.elapsed();
        if !batch.iter().zip(&result).all(|(x, y)| (x.tanh() - y).abs() < 1e-5) {
            return Err(format!("batch {number} differs from the host's result").into());
        }
    }
    println!("result:     {BATCHES} batches of {BATCH_LEN} floats match the host");
    println!("throughput: {:.0} batches/s", BATCHES as f64 / spent.as_secs_f64());
    Ok(())
}

fn run() -> Result<(), Box<dyn Error>> {
    let buffers = match std::env::args().nth(1).as_deref() {
        None => false,
        Some("--buffers") => true,
        Some(other) => {
            return Err(format!("{other} is unknown: the only option is --buffers").into());
        }
    };
    let queue = Queue::new(&Context::preferred()?)?;
    println!("device:     {}", queue.device().name());
    if queue.context().has_svm() && !buffers {
        let pool = SVMPool::for_queue(&queue)?;
        stream(&queue, &pool)?;
        println!("pool:       SVMPool: {}", pool.stats());
    } else {
        let pool = MemoryPool::for_queue(&queue)?;
        stream(&queue, &pool)?;
        println!("pool:       MemoryPool: {}", pool.stats());
    }
    Ok(())
}

fn main() -> ExitCode {
    let _audit = audit::guard();
    if let Err(error) = run() {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    println!("audit:      {}", audit::snapshot());
    ExitCode::SUCCESS
}
