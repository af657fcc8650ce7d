//! Drawing from a [`Law`], whose parameters may differ from element to element.

use super::law::{ANY, Domain, Family, GREATEST_MEAN, Law};
use super::{Distribution, Generator, Stream};
use crate::array::codegen::params::{In, Number, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::{Array, DType, Error, Executor, Expr, Input, Kind, Op, Result, Scalar};
use crate::census::PinnedCaller;

/// How far each array moves a generator's counter, which is more than an element can draw.
const COUNTS_PER_ARRAY: u128 = 1 << 16;
/// The kernel's number for uniform integers, whose parameters are the bounds and the endpoint.
const INTEGERS: usize = Law::ALL.len();

parameters! {
    /// Each parameter is a number, unless there is a contiguous array with one for each element.
    struct Sample<'a> {
        out: Out<'a> = "value_t",
        count: usize,
        stream: Stream,
        law: usize,
        a: Number = "real_t",
        b: Number = "real_t",
        c: Number = "real_t",
        i: Number = "long",
        j: Number = "long",
        k: Number = "long",
        a_each: Option<In<'a>> = "real_t",
        b_each: Option<In<'a>> = "real_t",
        c_each: Option<In<'a>> = "real_t",
        i_each: Option<In<'a>> = "long",
        j_each: Option<In<'a>> = "long",
        k_each: Option<In<'a>> = "long",
    }
}

/// All that the kernel's source depends on.
#[derive(Clone, Copy, Hash)]
struct Form {
    family: Family,
    real: DType,
    is_threefry: bool,
    /// The one law that it is for, with numbers for parameters.
    only_law: Option<usize>,
}

impl Form {
    fn dtype(self) -> DType {
        if self.family == Family::Counting { DType::Int64 } else { self.real }
    }

    fn write(self, source: &mut Source) {
        let (real, value) = (source.ty(self.real), source.ty(self.dtype()));
        source.push(&format!(
            "typedef {real} real_t;\ntypedef {real}2 real2_t;\ntypedef {value} value_t;"
        ));
        source.define("REAL_BYTES", self.real.size());
        source.define("FAMILY", self.family as usize);
        self.only_law.into_iter().for_each(|law| source.define("ONLY_LAW", law));
        source.define("LAW_integers", INTEGERS);
        Law::ALL
            .iter()
            .for_each(|&law| source.define(&format!("LAW_{}", law.name()), law as usize));
        source.parameters::<Sample>();
        source.random_bits(self.is_threefry);
        source.push(include_str!("variates.cl"));
        source.push(include_str!("laws.cl"));
    }
}

impl Generator {
    /// A generator for one array, after which this one goes on. How far that is depends on
    /// nothing, so a program takes the same streams whatever types a device has.
    pub(super) fn take_stream(&mut self) -> Generator {
        let own = self.clone();
        self.counter = self.counter.wrapping_add(COUNTS_PER_ARRAY);
        own
    }
}

fn as_number(input: &Input) -> Option<Scalar> {
    if let Input::Number(number) = input { Some(*number) } else { None }
}

fn kind_of(input: Input) -> Kind {
    input.expr().dtype().kind()
}

impl Executor<'_> {
    /// A new array of numbers from `law`, computed in `real`, which is `Float32` or `Float64`.
    /// That is their type too, unless they are integers, which are `Int64`.
    ///
    /// The parameters broadcast to `shape`. Checking those that are arrays waits for the device.
    ///
    /// ```
    /// # use clkeep::array::{DType, Generator, Input, Law, Workspace};
    /// # let workspace = Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// let tosses = [Input::Number(10.into()), Input::Number(0.5.into())];
    /// let heads = on.sample(&[100], &mut Generator::seeded(7), Law::Binomial, &tosses, DType::Float32)?;
    /// assert!(on.to_vec::<i64>(&heads)?.iter().all(|count| (0..=10).contains(count)));
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn sample(
        &self,
        shape: &[usize],
        generator: &mut Generator,
        law: Law,
        parameters: &[Input],
        real: DType,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (name, wanted) = (law.name(), law.parameters());
        if !matches!(real, DType::Float32 | DType::Float64) {
            return Err(Error::Type(format!("{name} is drawn in float32 or float64, not {real}")));
        } else if parameters.len() != wanted.len() {
            let (wanted, given) = (wanted.len(), parameters.len());
            return Err(Error::Type(format!("{name} has {wanted} parameters, not {given}")));
        }
        for (&input, &(parameter, domain)) in parameters.iter().zip(wanted) {
            self.check_parameter(format_args!("{parameter} of {name}"), input, domain)?;
        }
        self.check_together(law, parameters)?;
        let numbers: Vec<_> = parameters.iter().filter_map(as_number).collect();
        // These two have a kernel that makes four numbers from each draw.
        let distribution = match (law, &numbers[..]) {
            (Law::Uniform, &[low, high]) => Distribution::uniform(low, high, real)?,
            (Law::Normal, &[mean, deviation]) => Distribution::normal(mean, deviation, real)?,
            _ => return self.sample_unchecked(shape, generator, law, parameters, real),
        };
        self.random(shape, &mut generator.take_stream(), &distribution)
    }

    /// A new array of integers or bools from `low` up to `high`, which is among them if
    /// `has_endpoint`. Checking bounds that are arrays waits for the device.
    #[track_caller]
    pub fn sample_integers(
        &self,
        shape: &[usize],
        generator: &mut Generator,
        [low, high]: [Input; 2],
        has_endpoint: bool,
        dtype: DType,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let range = if dtype == DType::Bool { Some((0, 1)) } else { dtype.integer_range() };
        let (Some((least, greatest)), true) =
            (range, kind_of(low).max(kind_of(high)) <= Kind::Signed)
        else {
            return Err(Error::Type(format!(
                "integers need whole bounds and a type of theirs, not {dtype}"
            )));
        };
        let refusal = || format!("the bounds must have an integer between them, and fit {dtype}");
        let beyond = i128::from(has_endpoint);
        if let [Some(low), Some(high)] = [&low, &high].map(as_number) {
            let [first, last] = [low, high].map(|it| it.as_int().unwrap_or(it.parts().0 as i128));
            let end = last.saturating_add(beyond);
            if shape.contains(&0) {
                return self.output(shape, dtype);
            } else if first < least || end <= first || end > greatest + 1 {
                return Err(Error::Value(format!("{}, unlike {low} and {high}", refusal())));
            }
            let stored = if dtype == DType::Bool { DType::UInt8 } else { dtype };
            let distribution = Distribution::uniform(Scalar::Int(first), Scalar::Int(end), stored)?;
            return self
                .random(shape, &mut generator.take_stream(), &distribution)?
                .reinterpret(dtype);
        }
        let is_beyond = |bound: Input, op, limit: i128| match bound {
            Input::Array(array) => self.is_any(array.expr().binary(op, Scalar::Int(limit))),
            Input::Number(number) => {
                let number = number.as_int().unwrap_or(0);
                Ok(if op == Op::Less { number < limit } else { number > limit })
            }
        };
        let is_empty = if has_endpoint { Op::Greater } else { Op::GreaterEqual };
        if is_beyond(low, Op::Less, least)?
            || is_beyond(high, Op::Greater, greatest + 1 - beyond)?
            || self.is_any(low.expr().binary(is_empty, high.expr()))?
        {
            return Err(Error::Value(refusal()));
        }
        let wholes = [low, high, Input::Number(Scalar::Int(beyond))];
        let law = (Family::Counting, INTEGERS, self.default_float());
        self.contiguous_as(&self.launch_law(shape, generator, law, &[], &wholes)?, dtype)
    }

    /// Refuses a parameter, which messages call `name`, that is outside `domain`.
    pub(super) fn check_parameter(
        &self,
        name: impl std::fmt::Display,
        input: Input,
        domain: Domain,
    ) -> Result<()> {
        let is_outside = match input {
            _ if kind_of(input) > Kind::Float => {
                return Err(Error::Type(format!("{name} must be real")));
            }
            Input::Number(number) => !domain.holds(number.parts().0),
            Input::Array(array) if domain.is_whole && array.dtype().is_inexact() => {
                return Err(Error::Type(format!("{name} must be integers, not {}", array.dtype())));
            }
            Input::Array(_) if domain == ANY => false,
            Input::Array(array) => {
                let value = array.expr().cast(self.inexact(array.dtype()).computed());
                let above = if domain.low.1 { Op::Greater } else { Op::GreaterEqual };
                let below = if domain.high.1 { Op::Less } else { Op::LessEqual };
                self.is_any(
                    !(value.clone().binary(above, domain.low.0)
                        & value.binary(below, domain.high.0)),
                )?
            }
        };
        if is_outside {
            Err(Error::Value(format!("{name} must be {}", domain.text)))
        } else {
            Ok(())
        }
    }

    /// Refuses parameters that do not go together.
    fn check_together(&self, law: Law, parameters: &[Input]) -> Result<()> {
        let numbers: Vec<f64> =
            parameters.iter().filter_map(as_number).map(|it| it.parts().0).collect();
        let working = if law == Law::Hypergeometric { DType::Int64 } else { self.default_float() };
        let at = |at: usize| -> Expr { parameters[at].expr().cast(working) };
        let on_host = |is_wrong: fn(&[f64]) -> bool| {
            (numbers.len() == parameters.len()).then(|| is_wrong(&numbers))
        };
        // Only parameters that are arrays need the expression.
        let (on_host, is_wrong, rule): (_, &dyn Fn() -> _, _) = match law {
            Law::Uniform => (
                on_host(|it| !(it[1] - it[0]).is_finite()),
                &|| !(at(1) - at(0)).unary(Op::Isfinite),
                "a finite range",
            ),
            Law::Triangular => (
                on_host(|it| !(it[0] <= it[1] && it[1] <= it[2] && it[0] < it[2])),
                &|| {
                    !(at(0).binary(Op::LessEqual, at(1))
                        & at(1).binary(Op::LessEqual, at(2))
                        & at(0).binary(Op::Less, at(2)))
                },
                "left below right, and the mode between them",
            ),
            Law::Hypergeometric => (
                on_host(|it| it[0].trunc() + it[1].trunc() < it[2].trunc()),
                &|| (at(0) + at(1)).binary(Op::Less, at(2)),
                "a sample that is no larger than ngood + nbad",
            ),
            Law::NegativeBinomial => (
                on_host(|it| (it[0] + 10.0 * it[0].sqrt()) * (1.0 - it[1]) / it[1] > GREATEST_MEAN),
                &|| {
                    ((at(0) + at(0).unary(Op::Sqrt) * 10) * (1 - at(1)) / at(1))
                        .binary(Op::Greater, GREATEST_MEAN)
                },
                "a smaller n or a greater p, for its counts to fit int64",
            ),
            _ => return Ok(()),
        };
        match on_host.map_or_else(|| self.is_any(is_wrong()), Ok)? {
            true => Err(Error::Value(format!("{} needs {rule}", law.name()))),
            false => Ok(()),
        }
    }

    /// Like [`sample`](Self::sample). Parameters outside their domains give useless numbers.
    pub(super) fn sample_unchecked(
        &self,
        shape: &[usize],
        generator: &mut Generator,
        law: Law,
        parameters: &[Input],
        real: DType,
    ) -> Result<Array> {
        let of_kind = |is_whole: bool| -> Vec<Input> {
            let paired = parameters.iter().zip(law.parameters());
            paired.filter(|(_, wanted)| wanted.1.is_whole == is_whole).map(|it| *it.0).collect()
        };
        let kernel = (law.family(), law as usize, real);
        self.launch_law(shape, generator, kernel, &of_kind(false), &of_kind(true))
    }

    fn launch_law(
        &self,
        shape: &[usize],
        generator: &mut Generator,
        (family, law, real): (Family, usize, DType),
        reals: &[Input],
        wholes: &[Input],
    ) -> Result<Array> {
        let mut each: [Option<Array>; 6] = Default::default();
        let mut numbers = [Scalar::Int(0); 6];
        for (slot, &input) in (0..).zip(reals).chain((3..).zip(wholes)) {
            match input {
                Input::Array(array) => {
                    let dtype = if slot < 3 { real } else { DType::Int64 };
                    each[slot] = Some(self.contiguous_as(&array.broadcast_to(shape)?, dtype)?);
                }
                // The bounds of uint64 wrap, as they do in an array.
                Input::Number(Scalar::Int(whole)) if slot >= 3 => {
                    numbers[slot] = (whole as i64).into()
                }
                Input::Number(number) => numbers[slot] = number,
            }
        }
        let form = Form { family, real, is_threefry: generator.is_threefry(), only_law: None };
        let (out, stream) = (self.output(shape, form.dtype())?, generator.take_stream().stream());
        if out.is_empty() {
            return Ok(out);
        }
        let is_worth_compiling = out.len() >= self.tuning().random_least_for_own_kernel
            && each.iter().all(Option::is_none);
        let form = Form { only_law: is_worth_compiling.then_some(law), ..form };
        let batch = self.tuning().random_variates;
        let launcher = self.launcher("sample", &form, self.tuning().group_width, |source, _| {
            source.define("BATCH", batch);
            source.define("IS_CPU", self.is_cpu());
            form.write(source);
            Ok(())
        })?;
        let [a, b, c] = [0, 1, 2].map(|slot| Number(numbers[slot], real));
        let [i, j, k] = [3, 4, 5].map(|slot| Number(numbers[slot], DType::Int64));
        let [a_each, b_each, c_each, i_each, j_each, k_each] =
            each.each_ref().map(|it| it.as_ref().map(In));
        #[rustfmt::skip]
        let sample = Sample {
            out: Out(&out), count: out.len(), stream, law, a, b, c, i, j, k,
            a_each, b_each, c_each, i_each, j_each, k_each,
        };
        // SAFETY: the output and each array that is given have `count` contiguous elements.
        unsafe { self.launch_items(&launcher, out.len().div_ceil(batch), &sample) }?;
        Ok(out)
    }
}
