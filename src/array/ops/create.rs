//! Making arrays, from nothing and from other arrays.

use crate::array::error::show;
use crate::array::formula::{Formula, Step};
use crate::array::layout::Shape;
use crate::array::{Array, DType, Error, Executor, Expr, Kind, Layout, Op, Order, Result, Scalar};

impl Executor<'_> {
    /// An array of zeros.
    #[track_caller]
    pub fn zeros(&self, shape: &[usize], dtype: DType) -> Result<Array> {
        let array = self.output(shape, dtype)?;
        self.clear(&array)?;
        Ok(array)
    }

    /// Sets every byte of every element to zero.
    #[track_caller]
    pub fn clear(&self, array: &Array) -> Result<()> {
        crate::profile::note_line();
        let bytes =
            array.insert_axis(array.rank()).and_then(|wider| wider.reinterpret(DType::UInt8));
        match array.dtype() {
            DType::Opaque(_) => self.assign(&bytes?, 0),
            _ => self.assign(array, 0),
        }
    }

    /// An array with `value` everywhere.
    #[track_caller]
    pub fn full(&self, shape: &[usize], value: impl Into<Scalar>, dtype: DType) -> Result<Array> {
        let array = self.output(shape, dtype)?;
        self.assign(&array, value.into())?;
        Ok(array)
    }

    /// A matrix with ones on the diagonal that is `k` above the main one, and zeros elsewhere.
    #[track_caller]
    pub fn eye(&self, rows: usize, columns: usize, k: isize, dtype: DType) -> Result<Array> {
        let array = self.zeros(&[rows, columns], dtype)?;
        let (row, column) = if k < 0 { (k.unsigned_abs(), 0) } else { (0, k as usize) };
        let len = rows.saturating_sub(row).min(columns.saturating_sub(column));
        if len > 0 {
            let diagonal = Layout::new(&[len], &[columns as isize + 1], row * columns + column)?;
            self.assign(&array.with_layout(diagonal)?, 1)?;
        }
        Ok(array)
    }

    /// A copy of a stack of matrices with zeros above the diagonal that is `k` above the main one.
    #[track_caller]
    pub fn tril(&self, array: &Array, k: isize) -> Result<Array> {
        self.triangle(array, k, Op::LessEqual)
    }

    /// A copy of a stack of matrices with zeros below the diagonal that is `k` above the main one.
    #[track_caller]
    pub fn triu(&self, array: &Array, k: isize) -> Result<Array> {
        self.triangle(array, k, Op::GreaterEqual)
    }

    #[track_caller]
    fn triangle(&self, array: &Array, k: isize, keeps: Op) -> Result<Array> {
        let &[.., rows, columns] = array.shape() else {
            return Err(Error::Shape(format!(
                "shape {} is not that of matrices",
                show(array.shape())
            )));
        };
        let k = k.clamp(-(rows as isize), columns as isize) as i64;
        let diagonal = self.arange(k, 1, rows, DType::Int64)?.insert_axis(1)?;
        let column = self.arange(0, 1, columns, DType::Int64)?;
        self.eval_in(column.expr().binary(keeps, &diagonal).select(array, false), Order::C)
    }

    /// A copy with no gaps, in Fortran order if `array` is and in C order otherwise.
    #[track_caller]
    pub fn copy(&self, array: &Array) -> Result<Array> {
        self.eval(array)
    }

    /// `array` itself if it has this type, and otherwise a copy that has.
    #[track_caller]
    pub(crate) fn converted(&self, array: &Array, dtype: DType) -> Result<Array> {
        if array.dtype() == dtype { Ok(array.clone()) } else { self.eval(array.expr().cast(dtype)) }
    }

    /// `array` itself if it is in C order with no gaps, and otherwise a copy that is.
    #[track_caller]
    pub fn contiguous(&self, array: &Array) -> Result<Array> {
        if array.is_contiguous() { Ok(array.clone()) } else { self.eval_in(array, Order::C) }
    }

    /// The same elements, in C order, in another shape: a view if possible, or else a copy.
    #[track_caller]
    pub fn reshape(&self, array: &Array, shape: &[usize]) -> Result<Array> {
        self.lazy().reshape(&array.into(), shape)?.into_stored()
    }

    /// Joins arrays along `axis`, in their common type.
    #[track_caller]
    pub fn concat(&self, arrays: &[&Array], axis: usize) -> Result<Array> {
        self.concat_in(arrays, axis, Order::C)
    }

    /// Like [`concat`](Self::concat), into a new array in `order`.
    #[track_caller]
    pub fn concat_in(&self, arrays: &[&Array], axis: usize, order: Order) -> Result<Array> {
        let first =
            arrays.first().ok_or_else(|| Error::Value("there are no arrays to join".into()))?;
        first.check_axis(axis, 0)?;
        let mut shape = Shape::from_slice(first.shape());
        shape[axis] = 0;
        for array in arrays {
            let agrees = |other: usize| other == axis || array.shape()[other] == shape[other];
            if array.rank() != shape.len() || !(0..shape.len()).all(agrees) {
                let (a, b) = (show(first.shape()), show(array.shape()));
                return Err(Error::Shape(format!(
                    "cannot join shapes {a} and {b} along axis {axis}"
                )));
            }
            shape[axis] = shape[axis].saturating_add(array.shape()[axis]);
        }
        let parts: Vec<Expr> = arrays.iter().map(|array| array.expr()).collect();
        let joined = self.output_in(&shape, Expr::common_type(&parts)?, order)?;
        if self.copies_together(arrays) {
            return self.copy_together(arrays, &joined, axis).map(|()| joined);
        }
        let mut start = 0;
        for &array in arrays {
            let end = start + array.shape()[axis];
            self.assign(&joined.narrow(axis, start..end)?, array)?;
            start = end;
        }
        Ok(joined)
    }

    /// Whether one kernel should copy all of `arrays`, which saves a GPU some launches.
    fn copies_together(&self, arrays: &[&Array]) -> bool {
        let first = arrays[0];
        let is_alike = |it: &&Array| (it.dtype(), it.shape()) == (first.dtype(), first.shape());
        !self.is_cpu()
            && (2..=4).contains(&arrays.len())
            && first.rank() <= 4
            && first.dtype().kind() != Kind::Opaque
            && !first.is_empty()
            && arrays.iter().all(is_alike)
    }

    /// Copies each of those to its place along `axis` of the new array `joined`.
    fn copy_together(&self, arrays: &[&Array], joined: &Array, axis: usize) -> Result<()> {
        let (extent, mut formula) = (arrays[0].shape()[axis], Formula::default());
        let (mut parts, mut places, mut results) = (Vec::new(), Vec::new(), Vec::new());
        for (k, array) in arrays.iter().enumerate() {
            parts.push(array.bits());
            places.push(joined.narrow(axis, k * extent..(k + 1) * extent)?.bits());
            results.push(formula.push(Step::Array(k as u16), parts[k].dtype()));
        }
        let expr = Expr::of_formula(&formula, &parts, std::iter::empty());
        self.generate_several(&Vec::from_iter(&places), &results, &expr)
    }
}
