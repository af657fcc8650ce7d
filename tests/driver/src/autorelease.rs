//! Stands in for Objective-C's autorelease scopes, to tell which calls are made outside one.

use std::cell::Cell;

use crate::control::{Books, fatal};

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

pub fn check(books: &mut Books) {
    if DEPTH.get() == 0 {
        books.tally("unscoped");
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_autoreleasePoolPush() -> usize {
    DEPTH.replace(DEPTH.get() + 1)
}

#[unsafe(no_mangle)]
extern "C" fn objc_autoreleasePoolPop(scope: usize) {
    if DEPTH.replace(scope) != scope + 1 {
        fatal("an autorelease scope was closed out of turn");
    }
}
