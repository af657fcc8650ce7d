//! Times launches and pool operations, and prints `work<TAB>library<TAB>microseconds` for `run.py`.

mod launches;

use std::hint::black_box;
use std::time::Instant;

use clkeep::{Buf, Context, MemoryPool, Queue};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const ROUNDS: usize = 11;

fn report(work: &str, library: &str, mut seconds: Vec<f64>) {
    seconds.sort_by(f64::total_cmp);
    println!("{work}\t{library}\t{}", seconds[seconds.len() / 2] * 1e6);
}

/// The time for one allocation and its release, while `threads` threads do the same.
fn churn(threads: usize, allocate: impl Fn() -> clkeep::Result<()> + Sync) -> Result<Vec<f64>> {
    const CALLS: usize = 10_000;
    let round = || -> Result<f64> {
        let work = || (0..CALLS).try_for_each(|_| allocate());
        let start = Instant::now();
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            work()?;
            others.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
        })?;
        Ok(start.elapsed().as_secs_f64() / (CALLS * threads) as f64)
    };
    (0..ROUNDS).map(|_| round()).collect()
}

fn pools(queue: &Queue) -> Result {
    let pool = MemoryPool::for_queue(queue)?;
    let bytes = || pool.allocate(black_box(1024)).map(drop);
    let floats = || Buf::<f32>::zeros_in(queue, &pool, black_box(256)).map(drop);
    let mut live = Vec::new();
    // A GPU's driver takes too long to make a million buffers.
    for count in [1000, if queue.device().limits().is_cpu { 1_000_000 } else { 20_000 }] {
        while live.len() < count {
            live.push(pool.allocate(64)?);
        }
        report(&format!("Pool alloc and free from Rust, {count} live"), "clkeep", churn(1, bytes)?);
        report(
            &format!("Typed pool alloc and free from Rust, {count} live"),
            "clkeep",
            churn(1, floats)?,
        );
    }
    report("Pool alloc and free from Rust, 8 threads in all", "clkeep", churn(8, bytes)?);
    assert_eq!(pool.stats().active_blocks, live.len());
    Ok(())
}

fn main() -> Result {
    let _audit = clkeep::audit::guard();
    let queue = Queue::new(&Context::preferred()?)?;
    launches::compare(&queue)?;
    pools(&queue)
}
