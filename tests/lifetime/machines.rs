//! The state machine under the least helpful schedule, with gates and failures.

use crate::harness::driver;
use crate::harness::machine::*;
use crate::on_test_driver;

fn explore_with(settings: &'static str, actions: &'static [&'static [Action]]) {
    let check = |machine| {
        drop(machine);
        let report = driver::report();
        assert!(report.lines("violation").is_empty(), "{}", report.0);
        assert_eq!(report.count("unflushed"), 0, "a wait depended on a queue that was not flushed");
    };
    on_test_driver(move || explore(300, actions, || driver::set(settings), check));
}

#[test]
fn commands_that_run_only_when_awaited() {
    explore_with("reset hold=lazy", &[ORDINARY, REPLACING]);
}

#[test]
fn commands_behind_gates() {
    explore_with("reset hold=lazy", &[ORDINARY, REPLACING, GATES]);
}

#[test]
fn gates_that_fail_or_are_abandoned() {
    explore_with("reset", &[ORDINARY, REPLACING, GATES, FAILING_GATES]);
}

#[test]
fn calls_that_fail() {
    explore_with("reset fail=no hold=lazy", &[ORDINARY, REPLACING, GATES, FAILING_CALLS]);
}
