//! One run of an operation: its arguments checked, and the arrays among them made flat.

use std::ops::Range;

use super::signature::{Access, CType, Indexing, Parameter, Role, Signature};
use crate::array::codegen::args::{Args, IndexWidth};
use crate::array::codegen::params::{self, Declarations};
use crate::array::{Array, Error, Executor, Order, Result, Scalar};
use crate::census::PinnedCaller;
use crate::census::settings::is_checking;
use crate::kernel::{Pointer, Snippet};
use crate::{Arg, Memory};

/// What is passed for a [`Parameter`].
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// An array of the parameter's type.
    Array(&'a Array),
    /// A number, which is converted to the parameter's type.
    Number(Scalar),
    /// Memory or null for an array, the bytes of a value, or whatever a declared parameter takes.
    Plain(Arg<'a>),
}

impl<'a> From<&'a Array> for Argument<'a> {
    fn from(array: &'a Array) -> Self {
        Argument::Array(array)
    }
}

impl<'a> From<Arg<'a>> for Argument<'a> {
    fn from(arg: Arg<'a>) -> Self {
        Argument::Plain(arg)
    }
}

impl<T: Into<Scalar>> From<T> for Argument<'_> {
    fn from(number: T) -> Self {
        Argument::Number(number.into())
    }
}

/// The values that `i` takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indices {
    /// The first.
    pub start: i64,
    /// The distance from each to the next. It may be negative, but not zero.
    pub step: i64,
    /// How many there are.
    pub count: usize,
}

impl From<Range<i64>> for Indices {
    fn from(Range { start, end }: Range<i64>) -> Indices {
        Indices { start, step: 1, count: end.max(start).abs_diff(start) as usize }
    }
}

impl Indices {
    pub(crate) fn up_to(count: usize) -> Indices {
        Indices { start: 0, step: 1, count }
    }

    /// The lowest and the highest, unless there are none.
    fn bounds(self) -> Result<Option<(i64, i64)>> {
        let Some(steps) = self.count.checked_sub(1) else { return Ok(None) };
        let distance = i64::try_from(steps).ok().and_then(|steps| steps.checked_mul(self.step));
        match distance.and_then(|distance| self.start.checked_add(distance)) {
            _ if self.step == 0 => Err(Error::Value("the step of a range cannot be zero".into())),
            Some(last) => Ok(Some((self.start.min(last), self.start.max(last)))),
            None => Err(Error::Overflow(format!("{self:?} do not fit in 64 bits"))),
        }
    }
}

/// Arguments that fit their parameters. As a field of a block, it gives a kernel those, and
/// its `size` as `clk_size`.
pub(crate) struct Call<'a> {
    signature: &'a Signature,
    arguments: &'a [Argument<'a>],
    /// The flat arrays that stand in for the arguments at these positions.
    copies: Vec<(usize, Array)>,
    pub indices: Indices,
    /// The length of the first array, or else the number of indices.
    pub size: usize,
}

impl<'a> Call<'a> {
    /// By default `i` runs over the first array.
    pub fn new(
        signature: &'a Signature,
        arguments: &'a [Argument<'a>],
        indices: Option<Indices>,
    ) -> Result<Self> {
        let name = &signature.name;
        if arguments.len() != signature.parameters.len() {
            let (wanted, given) = (signature.parameters.len(), arguments.len());
            return Err(Error::Type(format!("{name} takes {wanted} arguments, but got {given}")));
        }
        let size = arrays(arguments).next().map(|(_, first)| first.len());
        let indices = indices.or(size.map(Indices::up_to)).ok_or_else(|| {
            Error::Value(format!("{name} has no array argument to take its size from"))
        })?;
        let size = size.unwrap_or(indices.count);
        let call = Call { signature, arguments, copies: Vec::new(), indices, size };
        let bounds = indices.bounds()?;
        for (parameter, argument) in signature.parameters.iter().zip(arguments) {
            call.check(parameter, *argument, bounds)?;
        }
        Ok(call)
    }

    /// Whether the code could reach an element of `array`.
    pub fn uses_memory_of(&self, array: &Array) -> bool {
        self.arguments.iter().any(|argument| match argument {
            Argument::Array(other) => other.memory().shares_block_with(array.memory()),
            Argument::Plain(Arg::Read(other) | Arg::Write(other)) => {
                other.shares_block_with(array.memory())
            }
            _ => false,
        })
    }

    fn check(
        &self,
        parameter: &Parameter,
        argument: Argument,
        bounds: Option<(i64, i64)>,
    ) -> Result<()> {
        let wanted = match (&parameter.role, argument) {
            (Role::Array(ty, ..), Argument::Array(array)) if !ty.can_view(array.dtype()) => {
                format!("an array of {ty}, but got one of {}", array.dtype())
            }
            (Role::Array(..), Argument::Array(array)) => {
                return self.check_memory(parameter, array.memory(), bytes_of(array), bounds);
            }
            (Role::Array(..), Argument::Plain(Arg::Read(memory) | Arg::Write(memory)))
                if memory.is_linear() =>
            {
                return self.check_memory(parameter, memory, memory.size(), bounds);
            }
            (Role::Array(_, _, Indexing::Some | Indexing::Free), Argument::Plain(Arg::Null))
            | (Role::Declared(_), Argument::Plain(_)) => return Ok(()),
            (Role::Value(ty), Argument::Number(number)) => {
                return number.encode(ty.dtype()).map(drop);
            }
            (Role::Value(ty), Argument::Plain(Arg::Value(bytes) | Arg::Number { bytes, .. }))
                if bytes.len() == ty.size() =>
            {
                return Ok(());
            }
            (Role::Array(ty, ..), _) => format!("an array of {ty}"),
            (Role::Value(ty), _) => format!("one value of {ty}, which has {} bytes", ty.size()),
            (Role::Declared(declaration), _) => format!("an `Arg` for `{declaration}`"),
        };
        let (name, operation) = (&parameter.name, &self.signature.name);
        Err(Error::Type(format!("argument '{name}' of {operation} must be {wanted}")))
    }

    /// Checks an array that has `bytes` bytes of elements in `memory`.
    fn check_memory(
        &self,
        parameter: &Parameter,
        memory: &Memory,
        bytes: usize,
        bounds: Option<(i64, i64)>,
    ) -> Result<()> {
        let (name, operation) = (&parameter.name, &self.signature.name);
        if parameter.is_written() && memory.is_read_only() {
            return Err(Error::Value(format!(
                "{name} lives in read-only host memory: pass a copy, or declare it const"
            )));
        }
        match (&parameter.role, bounds) {
            (Role::Array(ty, _, Indexing::Every), Some((lowest, highest)))
                if lowest < 0 || highest as usize >= bytes / ty.size() =>
            {
                Err(Error::Value(format!(
                    "{operation} uses {name}[i] for i from {lowest} to {highest}, but '{name}' has \
                     {} elements",
                    bytes / ty.size()
                )))
            }
            _ => Ok(()),
        }
    }

    /// Copies each array that the code cannot use as it is.
    #[track_caller]
    fn flatten(&mut self, on: &Executor) -> Result<()> {
        let Some((_, first)) = arrays(self.arguments).next() else { return Ok(()) };
        let is_dense = |array: &Array, order| array.layout().is_dense(order);
        let is_fortran = !is_dense(first, Order::C) && is_dense(first, Order::F);
        let (order, other) = if is_fortran { (Order::F, Order::C) } else { (Order::C, Order::F) };
        for (position, array) in arrays(self.arguments) {
            let role = &self.signature.parameters[position].role;
            let is_paired = || {
                !matches!(role, Role::Array(_, _, Indexing::Free)) && array.shape() == first.shape()
            };
            if is_dense(array, order) || (is_dense(array, other) && !is_paired()) {
                continue;
            }
            let twin = self.copies.iter().find(|(at, _)| self.given(*at).is_same_view(array));
            let copy = match twin {
                Some((_, copy)) => copy.clone(),
                None => on.eval_in(array, order)?,
            };
            self.copies.push((position, copy));
        }
        Ok(())
    }

    /// Runs `work` on flat arrays, and then writes back the copies that it may have changed.
    #[track_caller]
    pub fn run<T>(mut self, on: &Executor, work: impl FnOnce(&Call) -> Result<T>) -> Result<T> {
        self.flatten(on)?;
        let is_written = |position: usize| self.signature.parameters[position].is_written();
        let written = || self.copies.iter().filter(|(position, _)| is_written(*position));
        for (position, copy) in written() {
            let given = self.given(*position);
            given.check_writable()?;
            // Writing the copy back would undo what the code wrote through another view.
            let clashes = |&(at, other): &(usize, &Array)| {
                is_written(at) && other.may_overlap(given) && !self.flat(at).is_same_view(copy)
            };
            if let Some((other, _)) = arrays(self.arguments).find(clashes) {
                let [own, other] = [*position, other].map(|at| &self.signature.parameters[at].name);
                return Err(Error::Value(format!(
                    "the non-contiguous argument '{own}' of {} shares memory with '{other}'; \
                     declare the one that is only read as const",
                    self.signature.name
                )));
            }
        }
        let result = match is_checking() {
            true => {
                let _caller = PinnedCaller::new();
                self.snippet().run(|| work(&self))
            }
            false => work(&self),
        }?;
        written().try_for_each(|(position, copy)| on.assign(self.given(*position), copy))?;
        Ok(result)
    }

    /// The code and its pointers, as the checks must know them.
    #[cold]
    fn snippet(&self) -> Snippet {
        let pointer = |(position, parameter): (usize, &Parameter)| {
            let (place, is_const) = match self.arguments[position] {
                Argument::Array(_) => {
                    let array = self.flat(position);
                    ((array.memory(), array.byte_span()), false)
                }
                Argument::Plain(Arg::Read(memory)) => ((memory, 0..memory.size()), true),
                Argument::Plain(Arg::Write(memory)) => ((memory, 0..memory.size()), false),
                _ => return None,
            };
            // Code that writes only where it likes, as a filter does, may have nothing to write.
            if parameter.is_written()
                && !matches!(parameter.role, Role::Array(_, _, Indexing::Every))
            {
                place.0.allow_unwritten();
            }
            Some(match &parameter.role {
                Role::Array(ty, ..) => {
                    Pointer::new(&parameter.name, place, ty.size(), !parameter.is_written())
                }
                _ => Pointer::new(&parameter.name, place, 1, is_const),
            })
        };
        let pointers = self.signature.parameters.iter().enumerate().filter_map(pointer).collect();
        Snippet { name: self.signature.name.clone(), pointers }
    }

    /// The argument at `position`, which is an array.
    fn given(&self, position: usize) -> &'a Array {
        let Argument::Array(array) = self.arguments[position] else { unreachable!("no array") };
        array
    }

    /// What the code sees of that array.
    fn flat(&self, position: usize) -> &Array {
        let copy = self.copies.iter().find(|(at, _)| *at == position);
        copy.map_or(self.given(position), |(_, copy)| copy)
    }

    /// Whether the code is sure to write every element of `array`, and to read none.
    fn overwrites(&self, role: &Role, array: &Array) -> bool {
        let covers =
            |ty: &CType| self.indices.count.checked_mul(ty.size()) == Some(bytes_of(array));
        matches!(role, Role::Array(ty, Access::Overwrite, Indexing::Every) if covers(ty))
    }

    /// Whether the code is sure to use no byte of the memory but those of `array`.
    fn stays_inside(&self, parameter: &Parameter, array: &Array) -> bool {
        let (Role::Array(ty, ..), Ok(Some((lowest, highest)))) =
            (&parameter.role, self.indices.bounds())
        else {
            return false;
        };
        parameter.is_only_at_i && lowest >= 0 && (highest as usize) < bytes_of(array) / ty.size()
    }
}

impl<'a> params::Parameter<'a> for &'a Call<'a> {
    fn declare(_: &str, _: &str, to: &mut Declarations) {
        to.add(", CLK_KERNEL_PARAMS const long clk_size", " CLK_UNPACK");
    }

    fn pass(&self, args: &mut Args<'a>) -> Result<()> {
        self.pass_arguments(args)?;
        args.index(self.size as isize, IndexWidth::Wide);
        Ok(())
    }
}

impl Call<'_> {
    /// Adds the arguments for `CLK_KERNEL_PARAMS`.
    pub(super) fn pass_arguments<'s>(&'s self, args: &mut Args<'s>) -> Result<()> {
        for (position, parameter) in self.signature.parameters.iter().enumerate() {
            // Code such as `x[i - 1]` may reach any byte of the memory, and not only a view's own.
            let whole = if parameter.is_written() { Arg::Write } else { Arg::Read };
            match (&parameter.role, self.arguments[position]) {
                (role, Argument::Array(_)) => {
                    let array = self.flat(position);
                    match self.stays_inside(parameter, array) {
                        _ if self.overwrites(role, array) => args.overwrites(array),
                        true if parameter.is_written() => args.changes(array),
                        true => args.reads(array),
                        false => args.plain(whole(array.memory())),
                    };
                    let offset = array.layout().offset() * array.dtype().size();
                    args.index(offset as isize, IndexWidth::Wide)
                }
                (Role::Array(..), Argument::Plain(Arg::Read(memory) | Arg::Write(memory))) => {
                    args.plain(whole(memory)).index(0, IndexWidth::Wide)
                }
                (Role::Array(..), _) => args.plain(Arg::Null).index(0, IndexWidth::Wide),
                (Role::Value(ty), Argument::Number(number)) => args.scalar(number, ty.dtype())?,
                (_, Argument::Plain(arg)) => args.plain(arg),
                (_, Argument::Number(_)) => unreachable!("the arguments were checked"),
            };
        }
        Ok(())
    }
}

/// The arrays among `arguments`, with their positions.
fn arrays<'a>(arguments: &'a [Argument<'a>]) -> impl Iterator<Item = (usize, &'a Array)> {
    arguments.iter().enumerate().filter_map(|(position, argument)| match argument {
        Argument::Array(array) => Some((position, *array)),
        _ => None,
    })
}

fn bytes_of(array: &Array) -> usize {
    array.len().saturating_mul(array.dtype().size())
}
