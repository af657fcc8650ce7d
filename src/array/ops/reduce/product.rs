//! Products of floats in which factors that make up for one another do not overflow.
//!
//! A reduction's lanes part neighbours, so one of them could take all the great factors and another all
//! the small ones.

use super::{ReduceOptions, Reduction, Request};
use crate::array::codegen::source::Source;
use crate::array::{
    DType, Executor, Expr, Kind, LazyArray, LazyExecutor, LazyExpr, Op, Result, Scalar, Shape,
    Storage,
};

/// The longest axis that is multiplied out in one elementwise step.
const LONGEST_WRITTEN_OUT: usize = 4;

/// How a [`Reduction::ScaledProd`] keeps its products in range, in powers of two.
struct Scaling {
    /// A factor beyond this, or below its inverse, is moved by one `step`. Any two then have a normal
    /// product.
    bound: i32,
    step: i32,
    /// What each step adds to the count. It overflows just where it would stop being exact.
    unit: i32,
}

impl Scaling {
    fn of(real: DType) -> Scaling {
        match real {
            DType::Float64 => Scaling { bound: 500, step: 750, unit: 1024 - 53 },
            _ => Scaling { bound: 60, step: 90, unit: 128 - 24 },
        }
    }
}

/// Defines `combine` for pairs of a factor and its count of steps, which are `real`.
pub(super) fn write_scaled_merge(source: &mut Source, real: DType) {
    let (Scaling { bound, step, unit }, part) = (Scaling::of(real), source.ty(real));
    let suffix = if real == DType::Float64 { "" } else { "f" };
    let [great, small, down, up, unit] =
        [bound, -bound, -step, step, unit].map(|power| format!("0x1p{power}{suffix}"));
    source.push(&format!(
        "#define BY_SIZE(x, if_great, if_small, otherwise) \
         (fabs(x) > {great} ? if_great : fabs(x) < {small} ? if_small : otherwise)\n\
         HELPER {part} in_range({part} x) {{ return x * BY_SIZE(x, {down}, {up}, 1); }}\n\
         HELPER {part} steps({part} x) {{ return BY_SIZE(x, {unit}, -{unit}, 0); }}\n\
         HELPER value_t combine(value_t a, value_t b) {{\n\
         return (value_t)(in_range(a.x) * in_range(b.x), a.y + steps(a.x) + (b.y + steps(b.x)));\n}}"
    ));
}

/// Defines `combine` for complex factors, whose parts are `real`. Multiplying by 1 + 0i would turn an
/// infinite part's partner into NaN. With no branch and each part by itself, a CPU's loops become vectors.
pub(super) fn write_complex_merge(source: &mut Source, real: DType) {
    let part = source.ty(real);
    source.push(&format!(
        "HELPER value_t combine(value_t a, value_t b) {{\n\
         const {part} ax = a.x, ay = a.y, bx = b.x, by = b.y;\n\
         const {part} x = ax * bx - ay * by, y = ax * by + ay * bx;\n\
         const bool a_is_one = (ax == 1) & (ay == 0), b_is_one = (bx == 1) & (by == 0);\n\
         return (value_t)(b_is_one ? ax : a_is_one ? bx : x, b_is_one ? ay : a_is_one ? by : y);\n}}"
    ));
}

/// A number near one and a power of two, whose product is `value`. Zero, infinity and NaN stay as they are.
fn near_one(value: f64) -> (f64, i32) {
    let exponent = if value.is_finite() && value != 0.0 { value.abs().log2() as i32 } else { 0 };
    // In one step, the power could be out of range.
    (value * 0.5f64.powi(exponent / 2) * 0.5f64.powi(exponent - exponent / 2), exponent)
}

impl Request {
    /// Whether this is a product for [`LazyExecutor::product_of_floats`].
    pub fn multiplies_floats(&self, reduction: Reduction) -> bool {
        reduction == Reduction::Prod
            && self.dtype.is_inexact()
            && self.factors() > 2
            && !self.result_shape.contains(&0)
    }

    /// Whether a plain reduction suits `input` even so. A CPU's takes long rows of outputs down their
    /// columns in order, and complex numbers that are broadcast could have no room for a copy.
    pub(super) fn is_plain_product(&self, input: &Expr<impl Storage>, on: &Executor) -> bool {
        let (last, Some(array)) = (self.shape.len() - 1, input.as_array()) else { return false };
        let goes_down_columns = on.is_cpu()
            && !self.axes.contains(&last)
            && self.shape[last] * size_of::<f32>() >= on.tuning().reduce_least_row_bytes
            && array.is_contiguous();
        goes_down_columns || (self.dtype.kind() == Kind::Complex && array.layout().repeats())
    }

    fn factors(&self) -> usize {
        self.axes.iter().map(|&axis| self.shape[axis]).product()
    }
}

impl LazyExecutor<'_> {
    /// `input` has the type of `request`, which is no float16.
    #[track_caller]
    pub(in crate::array) fn product_of_floats(
        &self,
        input: LazyExpr,
        request: &Request,
        options: ReduceOptions,
    ) -> Result<LazyArray> {
        let (dtype, count) = (request.dtype, request.factors());
        if count > LONGEST_WRITTEN_OUT && request.is_plain_product(&input, &self.at_once()) {
            let factors = input.arrays()[0].for_reading()?;
            return Ok(self.at_once().reduce(Reduction::Prod, &factors, options)?.into());
        } else if count > LONGEST_WRITTEN_OUT && dtype.kind() == Kind::Float {
            return self.scaled_product(1.0, input, options);
        } else if count > LONGEST_WRITTEN_OUT {
            return self.product_in_order(None, input, request);
        }
        let (rows, last) = (self.rows_of_factors(input, request)?, request.result_shape.len());
        let column = |at| rows.narrow(last, at..at + 1)?.squeeze(Some(&[-1]));
        let columns = (0..count).map(column).collect::<Result<Vec<_>>>()?;
        self.eval(columns[1..].iter().fold(columns[0].expr(), |product, column| product * column))
    }

    /// The product of `initial` and of `input`, which has the inexact type of `request`. The first may
    /// make up for factors that would overflow by themselves.
    #[track_caller]
    pub(super) fn product_from(
        &self,
        initial: Scalar,
        input: LazyExpr,
        request: &Request,
        options: ReduceOptions,
    ) -> Result<LazyArray> {
        let dtype = request.dtype;
        match initial.rounded_to(dtype) {
            Scalar::Float(initial)
                if dtype.kind() == Kind::Float && request.factors() > LONGEST_WRITTEN_OUT =>
            {
                let product =
                    self.scaled_product(initial, input.cast(dtype.computed()), options)?;
                self.converted(&product, dtype)
            }
            _ => self.product_in_order(Some(initial), input, request),
        }
    }

    /// The product of `input`, which has the type of `request`, from left to right.
    #[track_caller]
    fn product_in_order(
        &self,
        initial: Option<Scalar>,
        input: LazyExpr,
        request: &Request,
    ) -> Result<LazyArray> {
        let rows = self.rows_of_factors(input, request)?.for_reading()?;
        Ok(self.at_once().fold_from(initial, Op::Multiply, &rows, -1)?.into())
    }

    /// `input` in the shape of the result, with one more axis for the factors.
    #[track_caller]
    fn rows_of_factors(&self, input: LazyExpr, request: &Request) -> Result<LazyArray> {
        let factors = match input.as_array() {
            Some(array) => array.clone(),
            None => self.eval(input)?,
        };
        let mut order = Shape::from_iter(0..request.shape.len());
        order.sort_by_key(|axis| request.axes.contains(axis));
        let mut shape = Shape::from_slice(&request.result_shape);
        shape.push(request.factors());
        self.reshape(&factors.permute(&order)?, &shape)
    }

    #[track_caller]
    fn scaled_product(
        &self,
        initial: f64,
        input: LazyExpr,
        options: ReduceOptions,
    ) -> Result<LazyArray> {
        let Scaling { step, unit, .. } = Scaling::of(input.dtype());
        let dtype = DType::of(Kind::Complex, 2 * input.dtype().size());
        let pairs =
            self.reduce(Reduction::ScaledProd, input, ReduceOptions { dtype, ..options })?;
        let [factor, count] = [Op::Real, Op::Imag].map(|part| pairs.expr().unary(part));
        let (fraction, exponent) = near_one(initial);
        // Six steps take any factor out of range, whatever that exponent is.
        let steps = (count.clone() * 0.5f64.powi(unit)).binary(Op::Fmin, 6).binary(Op::Fmax, -6);
        let product =
            (factor * fraction).binary(Op::Ldexp, steps.cast(DType::Int32) * step + exponent);
        self.eval(count.clone().unary(Op::Isnan).select(count, product))
    }
}
