//! The checks catch each broken rule. They come before the wait, so no test can hang.

use super::rank::{BlockUsage, Gates, Timeline};
use super::{GlobalMutex, Mutex, SpinMutex};

#[test]
fn locks_are_taken_in_order_and_released_in_any() {
    let (first, second) = (Mutex::<(), Timeline>::default(), Mutex::<(), Gates>::default());
    let (outer, inner) = (first.lock(), second.lock());
    drop(outer);
    assert!(first.try_lock().is_some(), "a lock that is not waited for needs no order");
    drop(inner);
    let several: [Mutex<(), BlockUsage>; 3] = Default::default();
    let _all = (several.each_ref().map(Mutex::lock), first.lock());
}

#[test]
#[should_panic = "rank Timeline is taken under one of rank Gates"]
fn an_earlier_rank_is_refused() {
    let (first, second) = (Mutex::<(), Timeline>::default(), Mutex::<(), Gates>::default());
    let _both = (second.lock(), first.lock());
}

#[test]
#[should_panic = "rank Timeline is taken under one of rank Timeline"]
fn a_second_lock_of_one_rank_is_refused() {
    let both: [Mutex<(), Timeline>; 2] = Default::default();
    let _both = both.each_ref().map(Mutex::lock);
}

#[test]
#[should_panic = "rank BlockUsage is taken under one of rank BlockUsage"]
fn a_falling_address_is_refused() {
    let both: [Mutex<(), BlockUsage>; 2] = Default::default();
    let _both = (both[1].lock(), both[0].lock());
}

#[test]
#[should_panic = "clFlush is called under a spin lock"]
fn the_driver_is_not_called_under_a_spin_lock() {
    let lock = SpinMutex::<()>::default();
    let _held = lock.lock();
    _ = crate::driver::enter("clFlush", |_| Some(()));
}

#[test]
#[should_panic = "clFlush is called under a spin lock or a process-wide lock"]
fn the_driver_is_not_called_under_a_process_wide_lock() {
    static LOCK: GlobalMutex<()> = GlobalMutex::new(());
    let _held = LOCK.lock();
    _ = crate::driver::enter("clFlush", |_| Some(()));
}

#[test]
#[should_panic = "a thread blocks under a lock of rank Leaf"]
fn no_thread_blocks_under_a_lock() {
    let lock = Mutex::<()>::default();
    let _held = lock.lock();
    crate::blocking::block(|| ());
}
