//! Typed memory, typed kernels, futures and tensors. What must not compile is in
//! `src/typed/compile_tests.rs`.

#[path = "../common/mod.rs"]
mod common;
mod futures;
mod kernels;
mod memory;
mod tensors;

use clkeep::{Allocator, BufferAllocator, MemoryPool, Queue, SVMAllocator, SVMPool};

/// Buffers and, if the device has it, SVM, each pooled and not.
fn allocators(queue: &Queue) -> clkeep::Result<Vec<Box<dyn Allocator>>> {
    let mut all: Vec<Box<dyn Allocator>> =
        vec![Box::new(BufferAllocator::new(queue)?), Box::new(MemoryPool::for_queue(queue)?)];
    if queue.context().has_svm() {
        all.push(Box::new(SVMAllocator::new(queue)?));
        all.push(Box::new(SVMPool::for_queue(queue)?));
    }
    Ok(all)
}

/// Checks that `result` is an error whose message has all these parts.
#[track_caller]
fn refused<T>(result: clkeep::Result<T>, parts: &[&str]) {
    let message = common::refusal(result.map(drop));
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}
