//! Running sums that notice an overflow, with the kernels for CPUs and those for GPUs.

mod common;

use clkeep::MemoryPool;
use clkeep::array::{Error, Executor};

#[test]
fn a_running_sum_may_reach_its_limit_but_not_pass_it_even_briefly() {
    common::with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        for (cpu, len) in [(true, 20_001), (false, 5), (false, 20_001)] {
            let on = Executor::new(&queue, &pool).with_cpu_kernels(cpu);
            let sums_of = |values: &[i32]| {
                on.checked_cumulative_sum(
                    &on.from_slice(values)?,
                    0,
                    Error::Overflow("wraps".into()),
                )
            };
            for (limit, step) in [(i32::MAX, 1), (i32::MIN, -1)] {
                let mut values = vec![0; len];
                (values[0], values[len - 2], values[len - 1]) = (limit - step, step, -step);
                let sums = on.to_vec::<i32>(&sums_of(&values)?)?;
                assert_eq!(sums[len - 3..], [limit - step, limit, limit - step]);
                values[0] = limit;
                assert!(matches!(sums_of(&values), Err(Error::Overflow(_))));
            }
        }
        Ok(())
    });
}
