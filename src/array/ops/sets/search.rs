//! Searching a sorted vector, for the places of values or for whether it has them.

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::error::show;
use crate::array::{Array, DType, Direction, Error, Executor, Expr, Kind, Op, Result};
use crate::census::PinnedCaller;

parameters! {
    /// `answers` and `sorted` are contiguous.
    struct Search<'a> {
        answers: Out<'a> = "answer_t",
        values: In<'a> = "stored_value_t",
        step: isize,
        count: usize,
        sorted: In<'a> = "stored_value_t",
        length: usize,
        is_right: bool,
        /// The elements for each that a work-group keeps, if it does.
        gap: usize,
        /// What `marks.cl` has made of `sorted`, in `room` bytes.
        marks: Option<In<'a>> = "uchar",
        room: usize,
    }
}

parameters! {
    struct Mark<'a> {
        marks: Out<'a> = "uchar",
        room: usize,
        sorted: In<'a> = "stored_value_t",
        length: usize,
    }
}

/// What a search tells of each value.
#[derive(Clone, Copy, PartialEq)]
enum Question {
    /// Where it belongs, as an `Int64`.
    Place(Side),
    /// Whether it is there.
    Presence,
}

/// Where a search puts a value among its equals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    #[default]
    Left,
    /// After them.
    Right,
}

impl Executor<'_> {
    /// The `Int64` positions at which `values` could be inserted to keep the vector `sorted` in
    /// ascending order.
    #[track_caller]
    pub fn searchsorted(&self, sorted: &Array, values: &Array, side: Side) -> Result<Array> {
        if sorted.rank() != 1 {
            let shape = show(sorted.shape());
            return Err(Error::Shape(format!("can only search a vector, not shape {shape}")));
        }
        self.search(sorted, values, Question::Place(side))
    }

    #[track_caller]
    fn search(&self, sorted: &Array, values: &Array, question: Question) -> Result<Array> {
        let dtype = Expr::common_type(&[sorted.into(), values.into()])?;
        let asks_presence = question == Question::Presence;
        let answer = if asks_presence { DType::Bool } else { DType::Int64 };
        if dtype.kind() == Kind::Opaque {
            return Err(Error::Type(format!("cannot search among {dtype}")));
        }
        if sorted.is_empty() || values.is_empty() {
            return self.zeros(values.shape(), answer);
        }
        let answers = self.output(values.shape(), answer)?;
        let vector = values.try_reshape(&[values.len()])?;
        let values = match vector.filter(|_| values.dtype() == dtype && !self.is_cpu()) {
            Some(vector) => vector,
            None => self.contiguous_as(values, dtype)?.reshape(&[values.len()])?,
        };
        let (sorted, tuning) = (self.contiguous_as(sorted, dtype)?, self.tuning());
        let is_sampled = values.len() >= tuning.search_least_for_samples
            && dtype.kind() != Kind::Complex
            && sorted.len() < 1 << 31;
        let (name, text, batch, widest) = match is_sampled {
            true => {
                let text = include_str!("search_sampled.cl");
                ("search_sampled", text, tuning.search_sampled_batch, tuning.search_sampled_width)
            }
            false => ("search", include_str!("search.cl"), tuning.search_batch, tuning.group_width),
        };
        // They leave room for their padding, and for what the driver needs.
        let bytes = self.limits().local_mem_size.min(48 << 10) / 16 * 15;
        let samples = bytes / dtype.computed().size();
        let marks = if asks_presence { self.marks_of(&sorted, values.len())? } else { None };
        let key = (dtype, asks_presence, marks.is_some());
        let launcher = self.wide_launcher(name, &key, widest, |source, _| {
            source.define("PRESENCE", asks_presence);
            source.define("MARKS", marks.is_some());
            source.element("answer", answer);
            source.define("BATCH", batch);
            let few = match question {
                Question::Presence => tuning.search_few_members,
                _ if dtype.is_inexact() => tuning.search_few_floats,
                _ => tuning.search_few_integers,
            };
            source.define("FEW", few);
            source.define("SAMPLES", samples);
            source.element("value", dtype);
            source.parameters::<Search>();
            source.define("COMPLEX", dtype.kind() == Kind::Complex);
            source.define("FLOAT", dtype.kind() == Kind::Float);
            source.push(text);
            Ok(())
        })?;
        let parameters = Search {
            answers: Out(&answers),
            values: In(&values),
            step: values.layout().strides()[0],
            count: values.len(),
            sorted: In(&sorted),
            length: sorted.len(),
            is_right: question == Question::Place(Side::Right),
            gap: sorted.len().div_ceil(samples),
            marks: marks.as_ref().map(In),
            room: marks.as_ref().map_or(0, Array::len),
        };
        let mut groups = values.len().div_ceil(batch * launcher.width);
        if is_sampled {
            groups = groups.min(self.limits().compute_units * tuning.search_groups_per_unit);
        }
        // SAFETY: there is an answer for each value. Probes stay inside `sorted` whatever its order,
        // and inside the marks.
        unsafe { self.launch_groups(&launcher, groups, &parameters)? };
        Ok(answers)
    }

    /// A table of the contiguous vector `sorted`, if that may be faster for `count` values.
    fn marks_of(&self, sorted: &Array, count: usize) -> Result<Option<Array>> {
        let (dtype, length, tuning) = (sorted.dtype(), sorted.len(), self.tuning());
        if count < tuning.search_least_for_marks || dtype.kind() > Kind::Signed {
            return Ok(None);
        }
        let launcher = self.launcher("mark", &dtype, 1, |source, _| {
            source.element("value", dtype);
            source.parameters::<Mark>();
            source.push(include_str!("marks.cl"));
            Ok(())
        })?;
        let useful = tuning.search_cached_marks.max(length * tuning.search_marks_per_member);
        let room = useful.min(4 * count);
        let marks = self.output(&[room], DType::UInt8)?;
        let parameters = Mark { marks: Out(&marks), room, sorted: In(sorted), length };
        // SAFETY: the kernel reads `length` members, and writes below `room` whatever their order.
        unsafe { self.launch_groups(&launcher, 1, &parameters)? };
        Ok(Some(marks))
    }

    /// Like [`searchsorted`](Self::searchsorted), in a vector that is ascending in the order
    /// `sorter`, such as its [`argsort`](Self::argsort).
    #[track_caller]
    pub fn searchsorted_by(
        &self,
        vector: &Array,
        sorter: &Array,
        values: &Array,
        side: Side,
    ) -> Result<Array> {
        if sorter.shape() != vector.shape() {
            let (sorter, shape) = (show(sorter.shape()), show(vector.shape()));
            return Err(Error::Shape(format!(
                "a sorter of shape {sorter} does not fit shape {shape}"
            )));
        }
        self.searchsorted(&self.take(vector, sorter, Some(0))?, values, side)
    }

    /// Whether each of `elements` equals one of `set`.
    #[track_caller]
    pub fn isin(&self, elements: &Array, set: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let dtype = Expr::common_type(&[elements.into(), set.into()])?;
        if set.is_empty() {
            return self.zeros(elements.shape(), DType::Bool);
        }
        let among = |elements: &Array, dtype| {
            let members = self.contiguous_as(&self.flatten(set)?, dtype)?;
            self.search(
                &self.sort(&members, 0, Direction::Ascending)?,
                elements,
                Question::Presence,
            )
        };
        if !(dtype.is_inexact() && elements.dtype().is_integer() && set.dtype().is_integer()) {
            return among(elements, dtype);
        }
        // Floats would round uint64 and signed values. As int64, those of the two kinds are equal just
        // if their bits are and they are not negative.
        self.on_one_state(elements, |elements| {
            let signed = self.contiguous_as(elements, DType::Int64)?;
            self.eval(signed.expr().binary(Op::GreaterEqual, 0) & &among(&signed, DType::Int64)?)
        })
    }
}
