//! Evenly spaced numbers.
//!
//! Whole steps of an integer type are counted exactly. All else is computed in double precision and
//! then rounded, as NumPy does. A device without doubles gets the same bits by integer arithmetic.

pub(in crate::array) mod interval;

use crate::array::codegen::params::{Number, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::{Array, DType, Error, Executor, Index, Kind, Result, Scalar};

parameters! {
    struct RampTerms<'a> {
        out: Out<'a> = "stored_value_t",
        count: usize,
        start: Number = "term_t",
        step: Number = "term_t",
    }
}

/// How a fraction becomes an element of an integer type.
#[derive(Clone, Copy, Hash, PartialEq)]
enum Rounding {
    TowardsZero,
    Down,
}

/// What `start + step * i` is computed in.
#[derive(Clone, Copy, Hash)]
enum Arithmetic {
    Native(DType),
    /// The doubles of `soft_double.cl`, which must be finite.
    SoftDouble,
}

/// All that the kernel's source depends on.
#[derive(Hash)]
struct Ramp {
    arithmetic: Arithmetic,
    rounding: Rounding,
    dtype: DType,
}

impl Ramp {
    fn write(&self, source: &mut Source) {
        let (working, value) = match self.arithmetic {
            Arithmetic::Native(working) => (source.ty(working), self.native(source, working)),
            Arithmetic::SoftDouble => {
                source.push(include_str!("soft_double.cl"));
                ("ulong2".into(), self.soft())
            }
        };
        source.element("value", self.dtype);
        source.push(&format!("typedef {working} term_t;\n#define VALUE {value}"));
        source.parameters::<RampTerms>();
        source.push(include_str!("ramp.cl"));
    }

    fn native(&self, source: &mut Source, working: DType) -> String {
        let value = format!("start + step * ({})i", source.ty(working.real()));
        let value = if self.rounding == Rounding::Down { format!("floor({value})") } else { value };
        source.cast(&value, working, self.dtype)
    }

    /// Here `start` and `step` hold the bits of a real and of an imaginary part.
    fn soft(&self) -> String {
        let [re, im] = ["x", "y"].map(|part| {
            format!(
                "soft_add(soft_of_bits(start.{part}), soft_times(soft_of_bits(step.{part}), i))"
            )
        });
        match self.dtype.kind() {
            Kind::Bool => format!("MANTISSA({re}) != 0"),
            _ if self.dtype == DType::Float16 => format!("soft_to_odd_float({re})"),
            Kind::Float => format!("soft_to_float({re})"),
            Kind::Complex => format!("(float2)(soft_to_float({re}), soft_to_float({im}))"),
            _ => format!("soft_to_integer({re}, {})", self.rounding == Rounding::Down),
        }
    }
}

/// `number` as an integer, if it is one.
fn whole(number: Scalar) -> Option<i128> {
    match number {
        Scalar::Float(value) if value.fract() == 0.0 => Some(value as i128),
        _ => number.as_int(),
    }
}

/// The step that leads from `start` to `stop` in `gaps` steps.
fn spacing(start: Scalar, stop: Scalar, gaps: usize) -> Scalar {
    let gaps = gaps as f64;
    let part = |from: f64, to: f64| {
        if (to - from).is_finite() { (to - from) / gaps } else { to / gaps - from / gaps }
    };
    let (from, to) = (start.parts(), stop.parts());
    match (part(from.0, to.0), part(from.1, to.1)) {
        (re, 0.0) => Scalar::Float(re),
        (re, im) => Scalar::Complex(re, im),
    }
}

/// The same, if the bounds and the step are integers.
fn whole_spacing(start: Scalar, stop: Scalar, gaps: usize) -> Option<Scalar> {
    let (distance, gaps) = (whole(stop)?.checked_sub(whole(start)?)?, gaps as i128);
    (distance % gaps == 0).then_some(Scalar::Int(distance / gaps))
}

impl Executor<'_> {
    /// The `len` numbers `start`, `start + step`, and so on.
    #[track_caller]
    pub fn arange(
        &self,
        start: impl Into<Scalar>,
        step: impl Into<Scalar>,
        len: usize,
        dtype: DType,
    ) -> Result<Array> {
        let (start, step) = (start.into(), step.into());
        match (whole(start), whole(step)) {
            (Some(first), Some(step)) if dtype.is_integer() => self.count(first, step, len, dtype),
            _ => self.round_steps([start, step], Rounding::TowardsZero, len, dtype),
        }
    }

    /// `len` evenly spaced numbers from `start` to `stop`, which is the last of them if `endpoint`.
    /// For an integer type they are rounded down.
    #[track_caller]
    pub fn linspace(
        &self,
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        len: usize,
        endpoint: bool,
        dtype: DType,
    ) -> Result<Array> {
        let (start, mut stop) = (start.into(), stop.into());
        let gaps = len.saturating_sub(endpoint.into()).max(1);
        // With no point between the bounds, an infinite step would only spoil the first.
        let has_steps = len > 1 + usize::from(endpoint);
        let step = if has_steps { spacing(start, stop, gaps) } else { Scalar::Int(0) };
        let array = if dtype.is_integer() {
            let whole_step = if has_steps { whole_spacing(start, stop, gaps) } else { Some(step) };
            if let Scalar::Float(value) = &mut stop {
                *value = value.floor();
            }
            start.encode(dtype)?;
            if endpoint {
                stop.encode(dtype)?;
            }
            match (whole(start), whole_step.and_then(whole)) {
                (Some(first), Some(step)) => self.count(first, step, len, dtype),
                _ => self.round_steps([start, step], Rounding::Down, len, dtype),
            }
        } else {
            self.arange(start, step, len, dtype)
        }?;
        if endpoint && len > 1 {
            self.assign(&array.index(&[Index::At(-1)])?, stop)?;
        }
        Ok(array)
    }

    /// Whole steps, all of which the integer type `dtype` must hold.
    #[track_caller]
    fn count(&self, first: i128, step: i128, len: usize, dtype: DType) -> Result<Array> {
        if len > 0 {
            let last = first.saturating_add(step.saturating_mul(len as i128 - 1));
            Scalar::Int(first).encode(dtype)?;
            Scalar::Int(last).encode(dtype)?;
        }
        let arithmetic = Arithmetic::Native(DType::UInt64);
        let wrapped = [first, step].map(|number| (number as u64).into());
        self.ramp(&Ramp { arithmetic, rounding: Rounding::TowardsZero, dtype }, wrapped, len)
    }

    /// Steps in floating point, from a start and a step.
    #[track_caller]
    fn round_steps(
        &self,
        terms: [Scalar; 2],
        rounding: Rounding,
        len: usize,
        dtype: DType,
    ) -> Result<Array> {
        let is_finite = terms.map(Scalar::parts).iter().all(|z| z.0.is_finite() && z.1.is_finite());
        let arithmetic = match dtype.kind() {
            _ if is_finite && !self.limits().has_fp64 => Arithmetic::SoftDouble,
            Kind::Complex => Arithmetic::Native(self.default_float().promote(DType::Complex64)?),
            _ => Arithmetic::Native(self.default_float()),
        };
        self.ramp(&Ramp { arithmetic, rounding, dtype }, terms, len)
    }

    #[track_caller]
    fn ramp(&self, ramp: &Ramp, terms: [Scalar; 2], len: usize) -> Result<Array> {
        let array = self.output(&[len], ramp.dtype)?;
        if len == 0 {
            return Ok(array);
        } else if ramp.dtype.kind() == Kind::Opaque {
            return Err(Error::Type(format!("cannot count in {}", ramp.dtype)));
        }
        let working = match ramp.arithmetic {
            Arithmetic::Native(working) => working,
            Arithmetic::SoftDouble => {
                for term in terms.iter().filter(|_| ramp.dtype.kind() != Kind::Complex) {
                    // This refuses a complex number.
                    term.encode(DType::Float32)?;
                }
                DType::Complex128
            }
        };
        let launcher =
            self.launcher("ramp", ramp, self.tuning().pointwise_width, |source, _| {
                ramp.write(source);
                Ok(())
            })?;
        let [start, step] = terms.map(|term| Number(term, working));
        // SAFETY: the kernel writes the first `len` elements.
        unsafe {
            self.launch_items(
                &launcher,
                len,
                &RampTerms { out: Out(&array), count: len, start, step },
            )
        }?;
        Ok(array)
    }
}
