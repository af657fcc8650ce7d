//! `Command::issue`, from two threads at once. The driver checks that no two commands can race.

use super::{driver, explore, spawn};
use crate::{Buffer, Context, Event, Queue, Status};

fn queues(context: &Context) -> [Queue; 2] {
    [(); 2].map(|()| Queue::new(context).unwrap())
}

#[test]
fn opposite_copies_neither_deadlock_nor_race() {
    explore(|context| {
        let [first, second] = queues(&context);
        let mut buffers = [(); 2].map(|()| Buffer::new(&context, 1).unwrap());
        // Every run must take the same steps, wherever the blocks lie.
        buffers.sort_by_key(|buffer| buffer.lock_order());
        let [a, b] = buffers.clone();
        first.fill(&a, 0, 1, 1u8).unwrap();
        second.fill(&b, 0, 1, 2u8).unwrap();
        let other = spawn(move || second.copy(&buffers[1], 0, &buffers[0], 0, 1).unwrap());
        first.copy(&a, 0, &b, 0, 1).unwrap();
        other.join().unwrap();
        assert_eq!(driver::contents(a.raw()), driver::contents(b.raw()));
    });
}

#[test]
fn new_memory_is_zeroed_once_and_before_both_writes() {
    explore(|context| {
        let ([first, second], buffer) = (queues(&context), Buffer::new(&context, 3).unwrap());
        let same = buffer.clone();
        let other = spawn(move || second.fill(&same, 2, 1, 2u8).unwrap());
        first.fill(&buffer, 0, 1, 1u8).unwrap();
        other.join().unwrap();
        assert_eq!(driver::contents(buffer.raw()), [1, 0, 2]);
    });
}

#[test]
fn a_write_that_races_with_a_failing_gate_is_refused_or_marks_its_bytes() {
    explore(|context| {
        let (queue, buffer) = (Queue::new(&context).unwrap(), Buffer::new(&context, 1).unwrap());
        let gate = [Event::user(&context).unwrap()];
        let same = gate[0].clone();
        let failing = spawn(move || same.set_status(Status::Failed(-5)).unwrap());
        let filled = queue.command().after(&gate).fill(&buffer, 0, 1, 1u8);
        failing.join().unwrap();
        assert_ne!(filled.is_ok(), buffer.check_computed(0..1).is_ok());
    });
}
