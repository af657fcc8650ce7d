//! Every order in which a program can drop its handles, while a command still needs them all.

use std::any::Any;

use clkeep::{BufferAllocator, Context, Device, Event, Memory, MemoryPool, Queue, Result};
use clkeep::{SVMAllocator, SVMPool, Status};

use crate::harness::{Mix, driver};
use crate::on_test_driver;

type Handles = Vec<Box<dyn Any>>;

/// Calls `test` with each of the `count!` ways to pick all of `count` items, one by one.
fn for_each_order(count: usize, test: impl Fn(&[usize]) -> Result<()>) -> Result<()> {
    (0..(1..=count).product()).try_for_each(|mut rest: usize| {
        let digit = |radix| {
            let digit = rest % radix;
            rest /= radix;
            digit
        };
        test(&(1..=count).rev().map(digit).collect::<Vec<_>>())
    })
}

fn drop_in_order(mut handles: Handles, picks: &[usize]) {
    picks.iter().for_each(|pick| drop(handles.remove(*pick)));
    assert!(handles.is_empty());
}

fn pooled(queue: &Queue, svm: bool) -> Result<(Memory, Handles)> {
    Ok(if svm {
        let allocator = SVMAllocator::new(queue)?;
        let pool = SVMPool::new(&allocator);
        (pool.allocate(64)?.into(), vec![Box::new(allocator), Box::new(pool)])
    } else {
        let allocator = BufferAllocator::new(queue)?;
        let pool = MemoryPool::new(&allocator);
        (pool.allocate(64)?.into(), vec![Box::new(allocator), Box::new(pool)])
    })
}

#[test]
fn context_queue_allocator_pool_and_allocation() {
    on_test_driver(|| {
        // Keeps the driver from unloading its device between contexts.
        let (devices, _warm) = ([Device::preferred()?], Context::preferred()?);
        let baseline = driver::count("live");
        for (svm, gated) in [(false, false), (false, true), (true, false), (true, true)] {
            for_each_order(5, |picks| {
                let context = Context::new(&devices)?;
                let queue = Queue::new(&context)?;
                let (memory, mut handles) = pooled(&queue, svm)?;
                let gate = gated.then(|| Event::user(&context)).transpose()?;
                driver::set("hold=all");
                queue.command().after(gate.as_slice()).fill(&memory, 0, 64, 7u8)?;
                handles.extend([
                    Box::new(context) as _,
                    Box::new(queue) as _,
                    Box::new(memory) as _,
                ]);
                // Some drivers finish a queue when it is released.
                driver::set(if gated { "" } else { "hold=lazy" });
                drop_in_order(handles, picks);
                gate.map_or(Ok(()), |gate| gate.set_status(Status::Complete))?;
                driver::set("open");
                clkeep::audit::settle(crate::harness::common::LIMIT)?;
                assert_eq!(driver::count("live"), baseline, "{picks:?}: {}", driver::report().0);
                Ok(())
            })?;
        }
        Ok(())
    });
}

#[test]
fn kernel_arguments_queue_and_event_behind_a_gate() {
    on_test_driver(|| {
        let context = Context::preferred()?;
        let (program, reader) = (Mix::new(&context)?.0.program().clone(), Queue::new(&context)?);
        for_each_order(5, |picks| {
            let (queue, gate) = (Queue::new(&context)?, [Event::user(&context)?]);
            let (mix, result) =
                (Mix(program.kernel("mix_in")?), clkeep::Buffer::new(&context, 64)?);
            let (source, pool) = pooled(&queue, true)?;
            queue.fill(&source, 0, 64, 40u32)?;
            let event =
                mix.launch(queue.command().after(&gate).with_event(), &result, &source, 2)?;
            drop_in_order(
                vec![
                    Box::new(mix),
                    Box::new(source),
                    Box::new(pool),
                    Box::new(queue),
                    Box::new(event),
                ],
                picks,
            );
            gate[0].set_status(Status::Complete)?;
            assert_eq!(reader.read_vec::<u32>(&result, 0, 16)?, [42; 16]);
            Ok(())
        })
    });
}
