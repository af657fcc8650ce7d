//! Buffers, SVM, transfers, mappings and pools, on the real driver.

mod common;

use clkeep::sys::{CL_INVALID_BUFFER_SIZE, CL_MEM_COPY_OVERLAP};
use clkeep::{Allocator, Buffer, Event, MemFlags, MemoryPool, Queue, Status};
use clkeep::{Arg, NDRange, Program, SVMAllocation, SVMFlags, SVMPool};
use common::with_queue;

/// Runs a test on a buffer pool, and on an SVM pool if the device has SVM.
fn with_each_pool(test: fn(&Queue, &dyn Allocator) -> clkeep::Result<()>) {
    with_queue(move |queue| {
        test(&queue, &MemoryPool::for_queue(&queue)?)?;
        match SVMPool::for_queue(&queue) {
            Ok(pool) => test(&queue, &pool)?,
            Err(error) => {
                assert!(!queue.device().has_svm() && error.to_string().contains("MemoryPool"))
            }
        }
        Ok(())
    });
}

#[test]
fn transfers_copies_and_fills_move_the_right_bytes() {
    with_each_pool(|queue, pool| {
        let (a, b) = (pool.allocate_for(queue, 32)?, pool.allocate_for(queue, 32)?);
        queue.write(&a, 8, &[1u32, 2, 3])?;
        queue.fill(&a, 24, 8, 9u32)?;
        queue.copy(&a, 4, &b, 0, 28)?;
        let mut read = [7u32; 8];
        queue.read(&b, 0, &mut read)?;
        assert_eq!(read, [0, 1, 2, 3, 0, 9, 9, 0]);

        let upload = queue.command().write(&a, 0, vec![5u8; 4])?;
        let download = queue.command().read::<u8>(&a, 2, 3)?;
        assert_eq!((upload.wait()?, download.wait()?), (vec![5; 4], vec![5, 5, 0]));
        Ok(())
    });
}

#[test]
fn ranges_outside_the_memory_are_refused() {
    with_each_pool(|queue, pool| {
        // The block is larger than this, and its excess is out of bounds too.
        let memory = pool.allocate_for(queue, 1001)?;
        assert!(queue.write(&memory, 1000, &[0u16]).is_err());
        assert!(queue.write(&memory, usize::MAX, &[0u16]).is_err());
        assert!(queue.read_vec::<u64>(&memory, 0, usize::MAX / 4).is_err());
        assert!(queue.fill(&memory, 2, 8, 0u32).is_err());
        assert_eq!(
            queue.copy(&memory, 0, &memory, 4, 8).unwrap_err().status(),
            CL_MEM_COPY_OVERLAP
        );
        let too_large = pool.allocate_for(queue, queue.context().max_alloc_size() + 1);
        assert_eq!(too_large.unwrap_err().status(), CL_INVALID_BUFFER_SIZE);
        Ok(())
    });
}

#[test]
fn empty_allocations_work_everywhere() {
    with_each_pool(|queue, pool| {
        let nothing = pool.allocate_for(queue, 0)?;
        queue.write::<u8>(&nothing, 0, &[])?;
        queue.fill(&nothing, 0, 0, 0u8)?;
        assert!(queue.read_vec::<u8>(&nothing, 0, 0)?.is_empty());
        assert!(queue.map::<f64>(&nothing, 0, 0)?.is_empty());
        Ok(())
    });
}

#[test]
fn a_reused_block_reads_as_zeros() {
    with_each_pool(|queue, pool| {
        queue.fill(&pool.allocate_for(queue, 4096)?, 0, 4096, 0xffu8)?;
        assert_eq!(*queue.map::<u8>(&pool.allocate_for(queue, 4096)?, 0, 4096)?, [0; 4096]);
        Ok(())
    });
}

#[test]
fn a_mapping_keeps_conflicting_commands_away() {
    with_each_pool(|queue, pool| {
        let memory = pool.allocate_for(queue, 16)?;
        let mut writer = queue.map_mut::<u32>(&memory, 4, 2)?;
        writer.copy_from_slice(&[1, 2]);
        assert!(queue.read_vec::<u32>(&memory, 0, 1).unwrap_err().to_string().contains("mapped"));
        assert!(queue.map::<u32>(&memory, 0, 2).is_err());
        assert_eq!(*queue.map::<u32>(&memory, 0, 1)?, [0]);
        writer.unmap()?;

        let reader = queue.map::<u32>(&memory, 0, 4)?;
        assert_eq!(queue.read_vec::<u32>(&memory, 0, 4)?, *reader);
        assert!(queue.fill(&memory, 0, 4, 0u8).is_err());
        drop(memory);
        assert_eq!(*reader, [0, 1, 2, 0]);
        Ok(())
    });
}

#[test]
fn a_write_waits_for_readers_on_other_queues() {
    with_each_pool(|queue, pool| {
        let other = Queue::new(queue.context())?;
        let memory = pool.allocate_for(queue, 64)?;
        queue.fill(&memory, 0, 64, 1u8)?;
        let gate = [Event::user(queue.context())?];
        let read = queue.command().after(&gate).read::<u8>(&memory, 0, 64)?;
        other.fill(&memory, 0, 64, 2u8)?;
        other.flush()?;
        std::thread::sleep(std::time::Duration::from_millis(50));
        gate[0].set_status(Status::Complete)?;
        assert_eq!(
            (read.wait()?, queue.read_vec::<u8>(&memory, 0, 64)?),
            (vec![1; 64], vec![2; 64])
        );
        Ok(())
    });
}

#[test]
fn a_sub_buffer_keeps_its_parent() {
    with_queue(|queue| {
        let step = queue.device().limits().base_alignment;
        let bytes: Vec<u8> = (0..4 * step).map(|index| (index / step) as u8).collect();
        let outer = Buffer::from_slice(queue.context(), &bytes)?.sub_buffer(
            MemFlags::empty(),
            step,
            2 * step,
        )?;
        let inner = outer.sub_buffer(MemFlags::empty(), step, step)?;
        drop(outer);
        assert_eq!(queue.read_vec::<u8>(&inner, 0, step)?, vec![2; step]);
        assert!(inner.sub_buffer(MemFlags::empty(), 0, step + 1).is_err());
        Ok(())
    });
}

#[test]
fn bad_svm_arguments_are_not_taken_for_exhaustion() {
    with_queue(|queue| {
        let contradictory = SVMFlags::READ_ONLY | SVMFlags::WRITE_ONLY;
        for (flags, size, alignment) in
            [(SVMFlags::empty(), 0, 0), (SVMFlags::empty(), 8, 3), (contradictory, 8, 0)]
        {
            let error =
                SVMAllocation::with_flags(queue.context(), flags, size, alignment).unwrap_err();
            assert!(!error.is_out_of_memory(), "{error}");
        }
        Ok(())
    });
}

#[test]
fn a_pool_counts_caps_and_lets_go() {
    with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let blocks = [pool.allocate(1000)?, pool.allocate(2048)?, pool.allocate(4096)?];
        let stats = pool.stats();
        assert_eq!((stats.requested_bytes, stats.active_bytes, stats.misses), (7144, 7168, 3));
        drop(blocks);
        assert_eq!((pool.stats().held_blocks, pool.stats().active_bytes), (3, 0));

        pool.set_max_held_bytes(6500);
        assert_eq!(pool.stats().held_bytes, 2048 + 4096, "the oldest block goes first");
        let again = pool.allocate(2000)?;
        assert_eq!((pool.stats().hits, pool.stats().peak_bytes), (1, 7168));
        pool.free_held();
        assert_eq!(pool.stats().held_blocks, 0);
        pool.stop_holding();
        drop(again);
        assert_eq!(pool.stats().held_blocks + pool.stats().active_blocks, 0);
        Ok(())
    });
}

#[test]
fn an_allocation_keeps_all_beneath_it_alive_and_no_longer() {
    common::alone_with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let memory = pool.allocate(64)?;
        let ids = [memory.id(), pool.id(), pool.allocator().id(), queue.id(), queue.context().id()];
        let alive = || ids.map(|id| clkeep::audit::snapshot().get(id).is_some());
        drop((pool, queue));
        assert_eq!(alive(), [true; 5]);
        drop(memory);
        assert_eq!(alive(), [false; 5]);
        Ok(())
    });
}

#[test]
fn allocations_own_their_pool_whichever_thread_drops_the_last() {
    common::alone_with_queue(|queue| {
        for _ in 0..200 {
            let pool = MemoryPool::for_queue(&queue)?;
            let (id, blocks) =
                (pool.id(), [pool.allocate(0)?, pool.allocate(64)?, pool.allocate(64)?]);
            assert_eq!(pool.ref_count(), 4);
            let [last, others @ ..] = blocks;
            std::thread::scope(|scope| {
                others.into_iter().for_each(|block| _ = scope.spawn(|| drop(block)));
                drop(pool);
                assert_eq!(last.allocator_queue(), Some(&queue));
                assert!(clkeep::audit::snapshot().get(id).is_some());
                drop(last);
            });
            assert!(clkeep::audit::snapshot().get(id).is_none());
        }
        Ok(())
    });
}

/// NVIDIA's driver crashes on some orders of release, and on others loses what was written.
#[test]
fn overlapping_sub_buffers_may_come_and_go_in_any_order() {
    with_queue(|queue| {
        let source = "kernel void add(global uint *a, uint k) { a[get_global_id(0)] += k; }";
        let add = Program::new(queue.context(), source)?.kernel("add")?;
        let unit = queue.device().limits().base_alignment / 4;
        let mut state = 1u32;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 16) as usize % limit
        };
        for steps in (2..40).cycle().take(400) {
            let mut model = vec![0u32; 8 * unit];
            let whole = Buffer::from_slice(queue.context(), &model)?;
            let mut parts: [Option<Buffer>; 4] = Default::default();
            for k in 1..steps {
                let (place, start) = (&mut parts[below(4)], below(6));
                match (below(6), &place) {
                    (0, Some(_)) => *place = None,
                    (0 | 1, _) | (_, None) => {
                        let len = 1 + below(8 - start);
                        *place = Some(whole.sub_buffer(
                            MemFlags::empty(),
                            4 * unit * start,
                            4 * unit * len,
                        )?);
                    }
                    (action, Some(part)) => {
                        let words = &mut model[part.offset_in_block() / 4..][..part.size() / 4];
                        if action == 2 {
                            assert_eq!(*queue.map::<u32>(part, 0, words.len())?, *words);
                            continue;
                        }
                        let range = NDRange::new(&[words.len()]).with_local(&[1]);
                        // SAFETY: there is a word for each work-item.
                        unsafe { add.launch(&queue, range, &[Arg::Write(part), Arg::value(&k)]) }?;
                        words.iter_mut().for_each(|word| *word += k);
                    }
                }
            }
            drop(parts);
            assert_eq!(queue.read_vec::<u32>(&whole, 0, model.len())?, model);
        }
        Ok(())
    });
}
