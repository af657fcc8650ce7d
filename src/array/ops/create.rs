//! Making arrays, from nothing and from other arrays.

use crate::array::error::show;
use crate::array::{Array, DType, Error, Executor, Layout, Op, Order, Result, Scalar};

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
}
