//! The other parts' guarantees on shared virtual memory, and an array in it.

use super::rig::Rig;
use super::{dropping, failure, mappings, ordering, pools};
use crate::array::{Executor, Scalar};
use crate::device::Driver;
use crate::selftest::{Outcome, Trial};

pub fn check(trial: &Trial) -> Outcome {
    let device = trial.queue().device();
    if device.driver() == Driver::Nvidia {
        trial.leave_out("SVM, which on NVIDIA may be managed memory");
        return Ok(());
    }
    if !device.has_svm() {
        trial.leave_out("SVM, which the device lacks");
        return Ok(());
    }
    let rig = Rig::with_svm(trial)?;
    rig.case("a * a + 1 of int32[1003]");
    let on = Executor::new(trial.queue(), &*rig.pool);
    let a = on.from_slice(&(0..1003).collect::<Vec<i32>>())?;
    let expected: Vec<Scalar> = (0..1003).map(|a| (a * a + 1).into()).collect();
    trial.expect(&on.eval(&a * &a + 1)?, &expected)?;

    let checks = [dropping::cases, pools::cases, ordering::cases, mappings::cases, failure::cases];
    checks.into_iter().try_for_each(|check| check(&rig))
}
