//! Typed memory counts elements, whatever they are and wherever they come from.

use clkeep::vector::{Float3, Float8, Long16};
use clkeep::{Buf, Buffer, Context, MemFlags, MemoryPool, Queue};

use crate::common::with_queue;
use crate::{allocators, refused};

#[test]
fn ranges_count_elements_in_all_kinds_of_memory() {
    with_queue(|queue| {
        for allocator in allocators(&queue)? {
            let mut x =
                Buf::from_slice_in(&queue, &*allocator, &[0.0f32, 1.0, 2.0, 3.0, 4.0, 5.0])?;
            assert_eq!((x.len(), x.slice(1..3)?.to_vec(&queue)?), (6, vec![1.0, 2.0]));
            assert_eq!(*x.slice(2..)?.slice(1..=2)?.map(&queue)?, [3.0, 4.0]);

            x.slice_mut(..1)?.fill(&queue, 9.0)?;
            x.slice_mut(1..2)?.write(&queue, &[8.0])?;
            let (front, mut back) = x.split_at_mut(4)?;
            back.copy_from(&queue, front.slice(1..3)?)?;
            let mut host = [0.0; 6];
            x.read(&queue, &mut host)?;
            assert_eq!(host, [9.0, 8.0, 2.0, 3.0, 8.0, 2.0]);

            drop(x);
            assert_eq!(Buf::<f32>::zeros_in(&queue, &*allocator, 6)?.to_vec(&queue)?, [0.0; 6]);
            let mut none = Buf::<f32>::zeros_in(&queue, &*allocator, 0)?;
            none.fill(&queue, 1.0)?;
            assert!(none.to_vec(&queue)?.is_empty() && none.map_mut(&queue)?.is_empty());
        }
        assert!(Buf::<u8>::from_slice(&queue, &[])?.is_empty());
        Ok(())
    });
}

#[test]
fn fills_take_vectors_and_structs_of_any_size() {
    fn check<T>(queue: &Queue, value: T) -> clkeep::Result<()>
    where
        T: bytemuck::Pod + Send + PartialEq + std::fmt::Debug,
    {
        for allocator in allocators(queue)? {
            for len in [0, 1, 2, 4, 7] {
                let mut x = Buf::<T>::zeros_in(queue, &*allocator, len + 2)?;
                x.slice_mut(1..=len)?.fill(queue.with_event(), value)?.wait()?;
                let expected = [vec![T::zeroed()], vec![value; len], vec![T::zeroed()]].concat();
                assert_eq!(x.to_vec(queue)?, expected);
            }
        }
        Ok(())
    }

    #[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct Twelve([f32; 2], u32);

    with_queue(|queue| {
        check(&queue, Twelve([1.0, 2.0], 3))?;
        check(&queue, Float3::new(1.0, 2.0, 3.0))?;
        check(&queue, Long16::splat(-2))?;
        Ok(check(&queue, [7u64; 32])?)
    });
}

#[test]
fn disjoint_slices_are_mapped_at_once_and_others_are_refused() {
    with_queue(|queue| {
        for allocator in allocators(&queue)? {
            let mut x = Buf::<u32>::zeros_in(&queue, &*allocator, 7)?;
            let mut chunks = x.chunks_mut(3)?;
            let maps = chunks.iter_mut().map(|chunk| chunk.map_mut(&queue));
            let mut maps = maps.collect::<clkeep::Result<Vec<_>>>()?;
            std::thread::scope(|scope| {
                for (map, value) in maps.iter_mut().zip(1..) {
                    scope.spawn(move || map.fill(value));
                }
            });
            maps.remove(1).unmap()?;
            refused(x.slice(2..4)?.map(&queue), &["mapped for writing"]);
            refused(x.slice_mut(3..6)?.fill(&queue, 0), &["mapped for writing"]);

            let (first, second) = (x.slice(3..5)?.map(&queue)?, x.slice(3..5)?.map(&queue)?);
            drop((maps, first));
            refused(x.slice_mut(4..)?.map_mut(&queue), &["mapped for reading"]);
            drop(second);
            x.map_mut(&queue)?[0] = 9;
            assert_eq!(x.to_vec(&queue)?, [9, 1, 1, 2, 2, 2, 3]);
        }
        Ok(())
    });
}

#[test]
fn wrong_lengths_and_ranges_are_refused() {
    with_queue(|queue| {
        let (mut x, y) = (Buf::<f32>::zeros(&queue, 4)?, Buf::<f32>::zeros(&queue, 3)?);
        refused(x.slice(2..5), &["2..5", "4 elements"]);
        refused(x.slice(..=usize::MAX), &["out of bounds"]);
        refused(x.slice(1..3)?.slice(1..3), &["2 elements"]);
        refused(x.split_at_mut(5), &["out of bounds"]);
        refused(x.chunks_mut(0), &["at least one"]);
        refused(x.write(&queue, &[1.0]), &["has 1 elements", "4 are needed"]);
        refused(x.read(&queue, &mut [0.0; 5]), &["has 5 elements"]);
        refused(x.upload(&queue, vec![]), &["has 0 elements"]);
        refused(x.copy_from(&queue, &y), &["the source has 3"]);
        refused(Buf::<f32>::zeros(&queue, usize::MAX), &["overflows"]);
        refused(Buf::<f32>::from_memory(Buffer::new(queue.context(), 6)?), &["6 bytes", "f32"]);
        refused(y.reinterpret::<u64>(), &["no multiple of 8"]);
        Ok(())
    });
}

#[test]
fn memory_that_is_misaligned_for_a_kernels_vector_is_refused() {
    with_queue(|queue| {
        let mut host = [Long16::splat(0); 2];
        let start = host.as_mut_ptr().cast::<std::ffi::c_void>();
        // SAFETY: the bytes are inside the array, which outlives the buffers, and no command runs.
        let at = |offset| unsafe {
            Buffer::from_host(queue.context(), MemFlags::USE_HOST_PTR, start.byte_add(offset), 64)
        };
        refused(Buf::<Float8>::from_memory(at(16)?), &["no multiple of 32"]);
        refused(Buf::<[f32; 4]>::from_memory(at(4)?), &["no multiple of 16"]);
        assert_eq!(Buf::<Float8>::from_memory(at(32)?)?.len(), 2);
        Ok(())
    });
}

#[test]
fn typed_memory_is_its_allocation_and_no_more() {
    with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let x = Buf::<u64>::zeros_in(&queue, &pool, 5)?;
        assert_eq!((size_of_val(&x), x.memory().size()), (size_of::<usize>(), 40));
        assert_eq!((pool.stats().active_blocks, x.memory().ref_count()), (1, 1));
        drop(x);
        assert_eq!(pool.stats().active_blocks, 0);
        Ok(())
    });
}

#[test]
fn an_event_has_a_duration_if_its_queue_profiles() {
    with_queue(|plain| {
        let fill = |queue: &Queue| Buf::zeros(queue, 1 << 20)?.fill(queue.with_event(), 1u32);
        refused(fill(&plain)?.duration(), &["Queue::profiling"]);
        let began = std::time::Instant::now();
        let duration = fill(&Queue::profiling(&Context::preferred()?)?)?.duration()?;
        assert!(!duration.is_zero() && duration < began.elapsed(), "{duration:?}");
        Ok(())
    });
}
