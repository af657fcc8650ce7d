//! Refusing a result because of values that only the device has seen.

use crate::array::{Array, DType, Error, Executor, Expr, Op, ReduceOptions, Reduction, Result};
use crate::event::EventSetter;
use crate::{Event, Status};

impl Executor<'_> {
    /// Waits for `is_wrong`, which has one element, and gives `error` unless that is zero.
    ///
    /// A wait behind an unset user event could hang. There this returns an event at once, which
    /// later fails with the error's message, or else succeeds. [`Memory::add_event`] makes it stick
    /// to a result.
    ///
    /// [`Memory::add_event`]: crate::Memory::add_event
    pub fn check(&self, is_wrong: &Array, error: Error) -> Result<Option<Event>> {
        let is_wrong = match is_wrong.dtype() {
            DType::Bool => is_wrong.clone(),
            _ => self.eval(is_wrong.expr().binary(Op::NotEqual, 0))?,
        };
        crate::driver::refuse_if_forked()?;
        let writes = is_wrong.memory().unfinished_writes();
        if is_wrong.len() != 1 || !writes.iter().any(|write| write.may_be_gated()) {
            return if self.item::<bool>(&is_wrong)? { Err(error) } else { Ok(None) };
        }
        let (command, offset) = (self.queue().command(), is_wrong.byte_span().start);
        let read = command.read::<u8>(is_wrong.memory(), offset, 1)?;
        let ((setter, event), message) =
            (EventSetter::new(self.queue().context())?, error.to_string());
        read.event().clone().on_status(Status::Complete, move |_| {
            setter.set(match read.wait() {
                Ok(flag) => (flag != [0]).then_some(message),
                Err(failure) => Some(failure.to_string()),
            })
        })?;
        Ok(Some(event))
    }

    /// Waits for whether any element of `condition` is true.
    #[track_caller]
    pub(crate) fn is_any(&self, condition: Expr) -> Result<bool> {
        self.item(&self.reduce(Reduction::Any, condition, ReduceOptions::default())?)
    }

    /// Waits, and refuses with `message` if any element of `is_wrong` is true.
    #[track_caller]
    pub(crate) fn refuse_any(&self, is_wrong: Expr, message: &str) -> Result<()> {
        if self.is_any(is_wrong)? { Err(Error::Value(message.into())) } else { Ok(()) }
    }
}
