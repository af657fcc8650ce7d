//! Bessel and Hankel functions of integer order. They need a device with double precision.
//!
//! `bessel.h` is also the header that Python's users put in their kernels.

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::{Array, DType, Error, Executor, Kind, Result};

/// `bessel.cl` knows each by its position here.
#[derive(Clone, Copy, Hash)]
enum Function {
    FirstKind,
    SecondKind,
    Hankel,
}

parameters! {
    struct Evaluation<'a> {
        output: Out<'a> = "stored_value_t",
        next_order: Option<Out<'a>> = "stored_value_t",
        input: In<'a> = "stored_value_t",
        count: usize,
        order: isize,
    }
}

impl Executor<'_> {
    /// The Bessel function of the first kind of each real or complex element. Integers give `Float64`.
    #[track_caller]
    pub fn bessel_jn(&self, order: i32, x: &Array) -> Result<Array> {
        let x = self.bessel_input("bessel_jn", x)?;
        self.bessel(Function::FirstKind, order, &x, None)
    }

    /// The Bessel function of the second kind of each real element. Integers give `Float64`.
    #[track_caller]
    pub fn bessel_yn(&self, order: i32, x: &Array) -> Result<Array> {
        if x.dtype().kind() == Kind::Complex {
            return Err(Error::Type(format!("bessel_yn takes real numbers, not {}", x.dtype())));
        }
        let x = self.bessel_input("bessel_yn", x)?;
        self.bessel(Function::SecondKind, order, &x, None)
    }

    /// The Hankel functions of the first kind and orders 0 and 1, of each complex element.
    #[track_caller]
    pub fn hankel_01(&self, z: &Array) -> Result<(Array, Array)> {
        if z.dtype().kind() != Kind::Complex {
            return Err(Error::Type(format!("hankel_01 takes complex numbers, not {}", z.dtype())));
        }
        let z = self.bessel_input("hankel_01", z)?;
        let order_one = self.output(z.shape(), z.dtype())?;
        Ok((self.bessel(Function::Hankel, 0, &z, Some(&order_one))?, order_one))
    }

    /// `x` with no gaps, in the type of the results.
    #[track_caller]
    fn bessel_input(&self, name: &str, x: &Array) -> Result<Array> {
        if !self.limits().has_fp64 {
            let device = self.queue().device().name();
            return Err(Error::Type(format!(
                "{name} needs double precision, which {device} lacks"
            )));
        }
        self.contiguous_as(x, if x.dtype().is_inexact() { x.dtype() } else { DType::Float64 })
    }

    /// `function` of `input`, which has no gaps. A Hankel function's second result goes in `next_order`.
    #[track_caller]
    fn bessel(
        &self,
        function: Function,
        order: i32,
        input: &Array,
        next_order: Option<&Array>,
    ) -> Result<Array> {
        let (dtype, width) = (input.dtype(), self.tuning().pointwise_width);
        let launcher = self.launcher("bessel", &(function, dtype), width, |source, _| {
            source.push("#pragma OPENCL FP_CONTRACT ON");
            source.element("value", dtype);
            source.define("COMPLEX", dtype.kind() == Kind::Complex);
            source.define("FUNCTION", function as usize);
            source.parameters::<Evaluation>();
            source.complex_struct(DType::Complex128)?;
            source.push_header(include_str!("bessel.h"));
            source.push(include_str!("bessel.cl"));
            Ok(())
        })?;
        let output = self.output(input.shape(), dtype)?;
        let parameters = Evaluation {
            output: Out(&output),
            next_order: next_order.map(Out),
            input: In(input),
            count: input.len(),
            order: order as isize,
        };
        // SAFETY: each array has `count` elements with no gaps, and only a Hankel function, which
        // is given `next_order`, writes there.
        unsafe { self.launch_items(&launcher, input.len(), &parameters) }?;
        Ok(output)
    }
}
