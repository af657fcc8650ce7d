//! The arguments of one launch, and what it does to the arrays among them.

use smallvec::SmallVec;

use crate::Arg;
use crate::array::{Array, DType, Result, Scalar};
use crate::command::{Flow, Span};
use crate::lifetime::Runs;

/// The width of `idx_t`, the signed type that a kernel counts elements in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IndexWidth {
    Narrow,
    Wide,
}

impl IndexWidth {
    /// The width for visiting `len` positions of `arrays`. Narrow indices leave room to round up
    /// to whole work-groups and to step once past the end.
    pub fn covering<'a>(len: usize, arrays: impl IntoIterator<Item = &'a Array>) -> IndexWidth {
        let reach = arrays.into_iter().map(|array| array.layout().span().end).fold(len, usize::max);
        if reach <= 1 << 30 { IndexWidth::Narrow } else { IndexWidth::Wide }
    }
}

enum Argument<'a> {
    Read(&'a Array),
    Overwritten(&'a Array),
    Changed(&'a Array),
    /// The kernel writes some elements, these runs among them, and reads none.
    Picked(&'a Array, Option<&'a Runs>),
    /// An output again, in the place of an array that the kernel will not use.
    StandIn(&'a Array),
    /// One of the user's. Any byte of its memory may be used.
    Plain(Arg<'a>),
    /// Bytes, and how many of them count.
    Value([u8; 16], usize),
}

impl<'a> Argument<'a> {
    fn array(&self) -> Option<&'a Array> {
        match *self {
            Argument::Read(array)
            | Argument::Overwritten(array)
            | Argument::Changed(array)
            | Argument::Picked(array, _)
            | Argument::StandIn(array) => Some(array),
            Argument::Plain(_) | Argument::Value(..) => None,
        }
    }
}

/// Arguments in the order of a kernel's parameters.
#[derive(Default)]
pub(crate) struct Args<'a> {
    /// The words of a struct that comes first, if there are any.
    plan: SmallVec<[u64; 32]>,
    list: SmallVec<[Argument<'a>; 24]>,
    /// Where in the list those start whose bytes a profile leaves out.
    uncounted_from: Option<usize>,
}

impl<'a> Args<'a> {
    /// The memory of an array that the kernel reads.
    #[inline]
    pub fn reads(&mut self, array: &'a Array) -> &mut Self {
        self.push(Argument::Read(array))
    }

    /// The memory of an array of which the kernel writes every element.
    #[inline]
    pub fn overwrites(&mut self, array: &'a Array) -> &mut Self {
        self.push(Argument::Overwritten(array))
    }

    /// The memory of an array that the kernel may both read and write.
    pub fn changes(&mut self, array: &'a Array) -> &mut Self {
        self.push(Argument::Changed(array))
    }

    /// The memory of an array of which the kernel writes some elements, `runs` among them.
    pub fn writes_some(&mut self, array: &'a Array, runs: Option<&'a Runs>) -> &mut Self {
        self.push(Argument::Picked(array, runs))
    }

    /// An argument as it is.
    #[inline]
    pub fn plain(&mut self, arg: Arg<'a>) -> &mut Self {
        self.push(Argument::Plain(arg))
    }

    /// The memory of the last output, for a parameter that the kernel will not use.
    pub(super) fn stand_in(&mut self) -> &mut Self {
        let output = self.list.iter().rev().find_map(|argument| match argument {
            Argument::Overwritten(array) | Argument::Changed(array) => Some(*array),
            _ => None,
        });
        self.push(Argument::StandIn(output.expect("an output precedes each optional array")))
    }

    /// Has a profile leave out the bytes of the arguments that follow.
    pub(super) fn stop_counting(&mut self) {
        self.uncounted_from = Some(self.list.len());
    }

    #[inline]
    pub(super) fn plan_word(&mut self, word: u64) {
        self.plan.push(word);
    }

    /// An `idx_t` of this width.
    #[inline]
    pub fn index(&mut self, value: isize, width: IndexWidth) -> &mut Self {
        match width {
            IndexWidth::Narrow => self.value(&(value as i32).to_ne_bytes()),
            IndexWidth::Wide => self.value(&(value as i64).to_ne_bytes()),
        }
    }

    /// A number of `dtype`, in the type that kernels compute that in.
    pub fn scalar(&mut self, value: Scalar, dtype: DType) -> Result<&mut Self> {
        if dtype.computed() != dtype {
            return self.scalar(value.rounded_to(dtype), dtype.computed());
        }
        Ok(self.push(Argument::Value(value.encode(dtype)?, dtype.size())))
    }

    #[inline]
    fn value<const SIZE: usize>(&mut self, value: &[u8; SIZE]) -> &mut Self {
        let mut bytes = [0; 16];
        bytes[..SIZE].copy_from_slice(value);
        self.push(Argument::Value(bytes, SIZE))
    }

    #[inline]
    fn push(&mut self, argument: Argument<'a>) -> &mut Self {
        self.list.push(argument);
        self
    }

    /// The bytes that these take in a kernel's parameter block, if that is more than `limit`.
    pub fn size_beyond(&self, limit: usize) -> Option<usize> {
        let place = |end: usize, argument: &Argument| {
            let size = if let Argument::Value(_, size) = argument { *size } else { 8 };
            end.next_multiple_of(size) + size
        };
        let plan = size_of_val(&self.plan[..]);
        let is_many = plan + self.list.len() * 16 > limit;
        is_many.then(|| self.list.iter().fold(plan, place)).filter(|&bytes| bytes > limit)
    }

    /// The bytes that the launch reads and writes.
    pub fn spans(&self) -> Vec<Span> {
        self.spans_by_array().map(|(_, span)| span).collect()
    }

    /// The same, each with its array if it has one.
    pub(super) fn spans_by_array(&self) -> impl Iterator<Item = (Option<&'a Array>, Span)> {
        let of = |argument: &Argument| match argument {
            Argument::Read(array) => [Some(array.span_read()), None],
            Argument::Overwritten(array) => [Some(array.span_written()), None],
            Argument::Changed(array) => [Some(array.span_read()), Some(array.span_changed())],
            Argument::Picked(array, None) => [Some(array.span_changed()), None],
            Argument::Picked(array, Some(runs)) => {
                [Some(array.span_changed().overwriting(Runs::clone(runs))), None]
            }
            Argument::Plain(Arg::Read(memory)) => [Some(memory.whole_span(Flow::Read)), None],
            Argument::Plain(Arg::Write(memory)) => {
                [Flow::Read, Flow::Write].map(|flow| Some(memory.whole_span(flow)))
            }
            Argument::Plain(_) | Argument::StandIn(_) | Argument::Value(..) => [None, None],
        };
        let counted = self.uncounted_from.unwrap_or(self.list.len());
        self.list.iter().enumerate().flat_map(move |(at, argument)| {
            let spans = of(argument).into_iter().flatten();
            spans.map(move |span| {
                (argument.array(), if at < counted { span } else { span.using(0) })
            })
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Arg<'_>> {
        let plan = (!self.plan.is_empty()).then(|| Arg::Value(bytemuck::cast_slice(&self.plan)));
        plan.into_iter().chain(self.list.iter().map(|argument| match argument {
            Argument::Read(array) => Arg::Read(array.memory()),
            Argument::Overwritten(array)
            | Argument::Changed(array)
            | Argument::Picked(array, _)
            | Argument::StandIn(array) => Arg::Write(array.memory()),
            Argument::Plain(arg) => *arg,
            Argument::Value(bytes, size) => Arg::Value(&bytes[..*size]),
        }))
    }
}
