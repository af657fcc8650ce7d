//! `make soak`: a million random operations by 8 threads on 4 shared queues and 2 shared pools.
//!
//! Each thread checks its own allocations against the model, and other threads drop them. Resident
//! memory must stay flat after the first fifth, and nothing may be alive at the end. An argument
//! gives another number of operations.

mod harness;

use std::time::{Duration, Instant};

use harness::machine::{GATES, Machine, ORDINARY, Stage, steps};
use harness::{Mix, common};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

const THREADS: u64 = 8;
const ROUNDS: u64 = 20;
const WARM_UP_ROUNDS: usize = 4;

fn resident_kib() -> u64 {
    let pid = std::process::id().to_string();
    let output = std::process::Command::new("ps").args(["-o", "rss=", "-p", &pid]).output();
    String::from_utf8_lossy(&output.expect("ps must be installed").stdout).trim().parse().unwrap()
}

fn operate(stage: Stage, seed: u64, count: u64) {
    let mut runner =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    let (mut machine, steps) = (Machine::new(stage), steps(&[ORDINARY, GATES]));
    (0..count).for_each(|_| machine.step(steps.new_tree(&mut runner).unwrap().current()));
    machine.check_contents();
}

fn soak(operations: u64) -> clkeep::Result<()> {
    let context = clkeep::Context::preferred()?;
    println!("{operations} operations on {}", context.devices()[0].name());
    let mut stage = Stage::new(&Mix::new(&context)?)?;
    stage.handover = Some(Default::default());
    let start = Instant::now();
    let run_round = |round| {
        std::thread::scope(|scope| {
            for thread in 0..THREADS {
                let stage = stage.clone();
                scope.spawn(move || {
                    operate(stage, round * THREADS + thread, operations / ROUNDS / THREADS)
                });
            }
        });
        let resident = resident_kib();
        println!(
            "{:3}% after {:5.1?}: {resident} KiB resident",
            100 * (round + 1) / ROUNDS,
            start.elapsed()
        );
        resident
    };
    let resident: Vec<_> = (0..ROUNDS).map(run_round).collect();
    stage.statistics().iter().for_each(|statistics| println!("pool: {statistics}"));
    let highest = resident[WARM_UP_ROUNDS..].iter().max().unwrap();
    let growth = 100.0 * (*highest as f64 / resident[WARM_UP_ROUNDS - 1] as f64 - 1.0);
    println!("growth after warm-up: {growth:.2}%");
    assert!(growth < 5.0);
    Ok(())
}

fn main() {
    let operations = std::env::args()
        .nth(1)
        .map_or(1_000_000, |text| text.parse().expect("a number of operations"));
    common::within(Duration::from_secs(3600), move || {
        soak(operations).unwrap_or_else(|error| panic!("{error}"));
        harness::assert_nothing_is_alive();
        println!("audit: nothing is alive");
    });
}
