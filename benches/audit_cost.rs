//! What tracing and recording add to a pool's allocation and free: `cargo bench --bench audit_cost`.

use std::hint::black_box;
use std::time::Instant;

use clkeep::{Context, MemoryPool, Queue, audit};

const CALLS: u32 = 5_000;

fn main() -> clkeep::Result<()> {
    let queue = Queue::new(&Context::preferred()?)?;
    let pool = MemoryPool::for_queue(&queue)?;
    println!("{}", queue.device().name());
    for mode in ["off", "tracing", "recording"] {
        audit::set_tracing(mode != "off");
        if mode == "recording" {
            audit::start_recording(audit::RECORDING_LIMIT, None);
        }
        let mut best = f64::INFINITY;
        for _ in 0..400 {
            let start = Instant::now();
            for _ in 0..CALLS {
                black_box(pool.allocate(black_box(4096))?);
            }
            best = best.min(start.elapsed().as_secs_f64() / f64::from(CALLS));
        }
        println!("{mode:>10}: {:.0} ns", best * 1e9);
    }
    Ok(())
}
