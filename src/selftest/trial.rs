//! What a part works with: a device, and the means to say what it found there.

use std::fmt::Display;

use super::host;
use super::runner::Tag;
use crate::array::{Array, DType, Executor, Scalar};
use crate::{Context, Device, MemoryPool, Queue};

/// The result of a part. An error ends the part, whereas a wrong value lets it go on.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// A part's queue on the device under test, and its line to the report.
#[derive(Clone)]
pub struct Trial {
    queue: Queue,
    pool: MemoryPool,
}

impl Trial {
    pub(super) fn new(device: &Device) -> crate::Result<Self> {
        let queue = Queue::new(&Context::new(std::slice::from_ref(device))?)?;
        Ok(Trial { pool: MemoryPool::for_queue(&queue)?, queue })
    }

    /// An in-order queue, in a context that has no other device.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Runs array operations on the [queue](Self::queue), with a pool of buffers.
    pub fn on(&self) -> Executor<'_> {
        Executor::new(&self.queue, &self.pool)
    }

    /// Starts a case. The report blames it for any wrong value, error, crash or hang until the next.
    pub fn case(&self, name: impl Display) {
        Tag::Case.send(&name.to_string());
    }

    /// Notes what the device cannot run, and why. That is no failure.
    pub fn leave_out(&self, what: &str) {
        Tag::LeftOut.send(what);
    }

    /// Whether the device can compute in `dtype`. If not, the report says so.
    pub fn can_compute(&self, dtype: DType) -> bool {
        let can = !dtype.needs_fp64() || self.queue.device().limits().has_fp64;
        if !can {
            self.leave_out("doubles, which the device lacks");
        }
        can
    }

    /// Marks the case as wrong, with `fault` as the reason, unless `holds`.
    pub fn require(&self, holds: bool, fault: impl Display) {
        if !holds {
            Tag::Wrong.send(&fault.to_string());
        }
    }

    /// Marks the case as wrong at the first value that is not the expected one. NaN equals NaN. A
    /// floating-point value may be off by `tolerance`, times its size if that is more than one.
    pub fn compare(&self, values: &[Scalar], expected: &[Scalar], tolerance: f64) {
        let differs = |(&value, &expected)| !host::is_close(value, expected, tolerance);
        let contrast =
            |at: usize| format!("{}, not {}", host::show(values[at]), host::show(expected[at]));
        let fault = match values.iter().zip(expected).position(differs) {
            _ if values.len() != expected.len() => {
                format!("there are {} values, not {}", values.len(), expected.len())
            }
            None => return,
            Some(_) if values.len() == 1 => format!("it is {}", contrast(0)),
            Some(at) => format!("value {at} is {}", contrast(at)),
        };
        self.require(false, fault);
    }

    /// The elements of an array in C order, or their bytes if they are structs. The host picks
    /// them out of the array's memory, so this runs no kernel, whatever the strides are.
    pub fn read(&self, array: &Array) -> Outcome<Vec<Scalar>> {
        let memory = self.queue.read_vec::<u8>(array.memory(), 0, array.memory().size())?;
        Ok(host::elements(&memory, array.dtype(), array.layout()))
    }

    /// Requires the elements of `array` to be `expected`, once those are wrapped or rounded to
    /// its type.
    pub fn expect(&self, array: &Array, expected: &[Scalar]) -> Outcome {
        self.expect_close(array, expected, 0.0)
    }

    /// Like [`expect`](Self::expect), with a tolerance as for [`compare`](Self::compare).
    pub fn expect_close(&self, array: &Array, expected: &[Scalar], tolerance: f64) -> Outcome {
        let expected: Vec<_> = expected.iter().map(|&x| host::cast(x, array.dtype())).collect();
        self.compare(&self.read(array)?, &expected, tolerance);
        Ok(())
    }
}
