//! Products of vectors and tensors, as reductions or as one matrix product.

use crate::array::error::show;
use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, LazyArray, LazyExecutor, LazyExpr, Op,
    ReduceOptions, Reduction, Result, Shape, resolve_axes,
};

/// The axes that [`Executor::tensordot`] sums over.
#[derive(Clone, Copy, Debug)]
pub enum Contraction<'a> {
    /// This many last axes of the left array, with as many first axes of the right one.
    Adjacent(usize),
    /// Each of the first axes, of the left array, with the matching one of the right array.
    Pairs(&'a [isize], &'a [isize]),
}

/// The extents of `axes`.
fn extents(array: &LazyArray, axes: &[usize]) -> Shape {
    axes.iter().map(|&axis| array.shape()[axis]).collect()
}

fn other_axes(array: &LazyArray, axes: &[usize]) -> Shape {
    (0..array.rank()).filter(|axis| !axes.contains(axis)).collect()
}

impl LazyExecutor<'_> {
    /// As [`Executor::sum_of_products`].
    #[track_caller]
    pub fn sum_of_products<'e>(
        &self,
        a: impl Into<LazyExpr<'e>>,
        b: impl Into<LazyExpr<'e>>,
        dtype: Option<DType>,
    ) -> Result<LazyArray> {
        self.sum_over_all([a.into(), b.into()], false, dtype)
    }

    /// As [`Executor::vdot`].
    #[track_caller]
    pub fn vdot<'e>(
        &self,
        a: impl Into<LazyExpr<'e>>,
        b: impl Into<LazyExpr<'e>>,
        dtype: Option<DType>,
    ) -> Result<LazyArray> {
        self.sum_over_all([a.into(), b.into()], true, dtype)
    }

    /// As [`Executor::vecdot`].
    #[track_caller]
    pub fn vecdot(&self, a: &LazyArray, b: &LazyArray, axis: isize) -> Result<LazyArray> {
        let (left, right) = (a.move_axes(&[axis], &[-1])?, b.move_axes(&[axis], &[-1])?);
        if left.shape().last() != right.shape().last() {
            let (a, b) = (show(a.shape()), show(b.shape()));
            return Err(Error::Shape(format!("shapes {a} and {b} differ along axis {axis}")));
        }
        self.sum_along([left.expr(), right.expr()], true, ReduceOptions::along(&[-1]))
    }

    /// As [`Executor::dot`].
    #[track_caller]
    pub fn dot(&self, a: &LazyArray, b: &LazyArray) -> Result<LazyArray> {
        match (a.rank(), b.rank()) {
            (0, _) | (_, 0) => self.eval(a * b),
            (_, 1 | 2) => self.matmul(a, b),
            _ => self.tensordot(a, b, Contraction::Pairs(&[-1], &[-2])),
        }
    }

    /// As [`Executor::tensordot`].
    #[track_caller]
    pub fn tensordot(
        &self,
        a: &LazyArray,
        b: &LazyArray,
        over: Contraction<'_>,
    ) -> Result<LazyArray> {
        let (summed_a, summed_b): (Shape, Shape) = match over {
            Contraction::Pairs(of_a, of_b) => {
                (resolve_axes(of_a, a.rank())?, resolve_axes(of_b, b.rank())?)
            }
            Contraction::Adjacent(count) if count <= a.rank().min(b.rank()) => {
                ((a.rank() - count..a.rank()).collect(), (0..count).collect())
            }
            Contraction::Adjacent(count) => {
                let (a, b) = (show(a.shape()), show(b.shape()));
                return Err(Error::Axis(format!(
                    "shapes {a} and {b} do not both have {count} axes to contract"
                )));
            }
        };
        if extents(a, &summed_a) != extents(b, &summed_b) {
            let [of_a, a, of_b, b] = [&summed_a, a.shape(), &summed_b, b.shape()].map(show);
            return Err(Error::Shape(format!(
                "axes {of_a} of shape {a} do not match axes {of_b} of shape {b}"
            )));
        }
        let (kept_a, kept_b) = (other_axes(a, &summed_a), other_axes(b, &summed_b));
        let left = self.as_matrix(a, &kept_a, &summed_a)?;
        let right = self.as_matrix(b, &summed_b, &kept_b)?;
        let shape = [extents(a, &kept_a), extents(b, &kept_b)].concat();
        self.reshape(&self.matmul(&left, &right)?, &shape)
    }

    /// As [`Executor::outer`].
    #[track_caller]
    pub fn outer(&self, a: &LazyArray, b: &LazyArray) -> Result<LazyArray> {
        let (column, row) = (self.reshape(a, &[a.len(), 1])?, self.reshape(b, &[1, b.len()])?);
        self.eval(&column * &row)
    }

    /// `array` with the axes `rows` merged into its first axis, and `columns` into its second.
    #[track_caller]
    fn as_matrix(&self, array: &LazyArray, rows: &[usize], columns: &[usize]) -> Result<LazyArray> {
        let shape = [rows, columns].map(|axes| extents(array, axes).iter().product());
        self.reshape(&array.permute(&[rows, columns].concat())?, &shape)
    }

    #[track_caller]
    fn sum_over_all(
        &self,
        pair: [LazyExpr; 2],
        conjugate: bool,
        dtype: Option<DType>,
    ) -> Result<LazyArray> {
        let options = ReduceOptions { dtype, ..Default::default() };
        let (shape_a, shape_b) = (pair[0].shape()?, pair[1].shape()?);
        if shape_a == shape_b {
            return self.sum_along(pair, conjugate, options);
        } else if shape_a.iter().product::<usize>() != shape_b.iter().product() {
            let (a, b) = (show(&shape_a), show(&shape_b));
            return Err(Error::Shape(format!(
                "shapes {a} and {b} do not have the same number of elements"
            )));
        }
        let [a, b] = pair;
        let (a, b) = (self.flat_elements(a)?, self.flat_elements(b)?);
        self.sum_along([a.expr(), b.expr()], conjugate, options)
    }

    #[track_caller]
    fn flat_elements(&self, expr: LazyExpr) -> Result<LazyArray> {
        let array = expr.as_array().cloned().map_or_else(|| self.eval(expr), Ok)?;
        self.reshape(&array, &[array.len()])
    }

    #[track_caller]
    fn sum_along(
        &self,
        pair: [LazyExpr; 2],
        conjugate: bool,
        options: ReduceOptions,
    ) -> Result<LazyArray> {
        let dtype = options.dtype.map_or_else(|| Expr::common_type(&pair), Ok)?;
        let [mut a, b] = pair.map(|factor| factor.cast(dtype).cast(dtype.computed()));
        if conjugate && dtype.kind() == Kind::Complex {
            a = a.unary(Op::Conj);
        }
        let options = ReduceOptions { dtype: Some(dtype.computed()), ..options };
        self.converted(&self.reduce(Reduction::Sum, a * b, options)?, dtype)
    }
}

impl Executor<'_> {
    /// The sum of the products of two arrays of one size, paired in C order whatever their shapes.
    /// It is computed in `dtype`, by default their common type.
    #[track_caller]
    pub fn sum_of_products<'e>(
        &self,
        a: impl Into<Expr<'e>>,
        b: impl Into<Expr<'e>>,
        dtype: Option<DType>,
    ) -> Result<Array> {
        self.through_lazy([a.into(), b.into()], |on, [a, b]| on.sum_of_products(a, b, dtype))
    }

    /// Like [`sum_of_products`](Self::sum_of_products), with the conjugates of `a`.
    #[track_caller]
    pub fn vdot<'e>(
        &self,
        a: impl Into<Expr<'e>>,
        b: impl Into<Expr<'e>>,
        dtype: Option<DType>,
    ) -> Result<Array> {
        self.through_lazy([a.into(), b.into()], |on, [a, b]| on.vdot(a, b, dtype))
    }

    /// The sum of `conj(a) * b` along `axis` of each. The other axes are broadcast.
    #[track_caller]
    pub fn vecdot(&self, a: &Array, b: &Array, axis: isize) -> Result<Array> {
        self.lazy().vecdot(&a.into(), &b.into(), axis)?.into_stored()
    }

    /// NumPy's `dot`: the sum of products over the last axis of `a`, and the last but one of `b` or
    /// its only one. An array with no axes multiplies each element of the other.
    #[track_caller]
    pub fn dot(&self, a: &Array, b: &Array) -> Result<Array> {
        self.lazy().dot(&a.into(), &b.into())?.into_stored()
    }

    /// The sum of products over pairs of axes. The result has the other axes of `a`, then of `b`.
    #[track_caller]
    pub fn tensordot(&self, a: &Array, b: &Array, over: Contraction<'_>) -> Result<Array> {
        self.lazy().tensordot(&a.into(), &b.into(), over)?.into_stored()
    }

    /// The matrix of the products of each element of `a` with each of `b`, both in C order.
    #[track_caller]
    pub fn outer(&self, a: &Array, b: &Array) -> Result<Array> {
        self.lazy().outer(&a.into(), &b.into())?.into_stored()
    }
}
