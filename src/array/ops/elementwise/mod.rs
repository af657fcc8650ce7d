//! Evaluating expressions.

mod kernels;
mod plan;
mod single;

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::array::codegen::args::{Args, IndexWidth};
use crate::array::codegen::inputs::Inputs;
use crate::array::codegen::params::Parameter;
use crate::array::codegen::walk::Walk;
use crate::array::layout::{Shape, Strides};
use crate::array::{Array, DType, Executor, Expr, Order, Result, Scalar};
use crate::command::{LONGEST_FILL, widest_pattern};
use plan::Plan;
pub use single::Input;

impl Executor<'_> {
    /// Computes `expr` with one kernel. The result is in Fortran order if the operands are.
    #[track_caller]
    pub fn eval<'e>(&self, expr: impl Into<Expr<'e>>) -> Result<Array> {
        let expr = expr.into();
        let order = expr.order();
        self.eval_in(expr, order)
    }

    /// Computes `expr` with one kernel, into a new array in `order`.
    #[track_caller]
    pub fn eval_in<'e>(&self, expr: impl Into<Expr<'e>>, order: Order) -> Result<Array> {
        let expr = expr.into();
        let out = self.output_in(&expr.shape()?, expr.dtype(), order)?;
        self.store(&out, &expr)?;
        Ok(out)
    }

    /// Computes `expr` into `out`, converting it to that type and stretching it to that shape.
    ///
    /// Operands may overlap `out`: the result is as if they had all been read first.
    #[track_caller]
    pub fn assign<'e>(&self, out: &Array, expr: impl Into<Expr<'e>>) -> Result<()> {
        crate::profile::note_line();
        let expr = expr.into().cast(out.dtype());
        expr.check()?;
        out.check_writable()?;
        match self.has_operand_in_the_way(out, &expr)? {
            true => self.store(out, &expr.with_arrays(&self.operands_safe_from(out, &expr)?)),
            false => self.store(out, &expr),
        }
    }

    /// Whether [`operands_safe_from`](Self::operands_safe_from) would copy any array.
    pub(crate) fn has_operand_in_the_way(&self, out: &Array, expr: &Expr) -> Result<bool> {
        expr.arrays().iter().try_fold(false, |any, array| Ok(any | is_in_the_way(array, out)?))
    }

    /// The arrays of `expr`, with copies of those that overlap `out` and do not coincide with it.
    pub(crate) fn operands_safe_from(
        &self,
        out: &Array,
        expr: &Expr,
    ) -> Result<SmallVec<[Array; 3]>> {
        let mut operands = SmallVec::new();
        for &array in expr.arrays() {
            operands.push(if is_in_the_way(array, out)? {
                self.copy(array)?
            } else {
                array.clone()
            });
        }
        Ok(operands)
    }

    /// Computes `expr`, whose type is that of `out` and whose arrays either coincide with `out`
    /// or are apart from it.
    pub(crate) fn store(&self, out: &Array, expr: &Expr) -> Result<()> {
        if let Some((value, dtype)) = expr.as_constant() {
            return self.fill(out, value, dtype);
        }
        match expr.as_array() {
            _ if out.is_empty() => Ok(()),
            Some(array) => self.transcribe(out, array),
            None => self.generate(out, expr),
        }
    }

    fn fill(&self, out: &Array, value: Scalar, dtype: DType) -> Result<()> {
        let item = value.encode(dtype)?;
        let (memory, span) = (out.memory(), out.byte_span());
        if out.is_empty() {
            return Ok(());
        }
        let is_dense = out.is_contiguous() || out.layout().is_dense(Order::F);
        // A kernel does a long fill in one pass. A CPU's driver is quick only if all bytes are equal.
        let is_mixed = item[..dtype.size()].iter().any(|&byte| byte != item[0]);
        let is_slow = is_mixed && span.len() >= self.tuning().elementwise_least_mixed_fill;
        if !is_dense || is_slow || span.end > LONGEST_FILL {
            return self.generate(out, &Expr::from(value).cast(dtype));
        }
        let pattern: [u8; 16] = std::array::from_fn(|at| item[at % dtype.size()]);
        let width = widest_pattern(memory, span.start, span.len());
        let pattern = &pattern[..dtype.size().max(width)];
        self.submit(|command| command.submit_fill(memory, span.start, span.len(), pattern))
    }

    /// Copies the bytes of `array`'s elements.
    fn transcribe(&self, out: &Array, array: &Array) -> Result<()> {
        if array.may_share_elements(out) {
            return Ok(());
        }
        let both_dense = |order| out.layout().is_dense(order) && array.layout().is_dense(order);
        // No driver command copies between a buffer and SVM.
        let alike =
            array.shape() == out.shape() && array.memory().is_svm() == out.memory().is_svm();
        if alike && (both_dense(Order::C) || both_dense(Order::F)) {
            let (from, to) = (array.byte_span(), out.byte_span());
            return self.submit(|command| {
                command.submit_copy(array.memory(), from.start, out.memory(), to.start, to.len())
            });
        }
        self.generate(&out.bits(), &array.bits().expr())
    }

    /// Runs the generated kernel for `expr`.
    fn generate(&self, out: &Array, expr: &Expr) -> Result<()> {
        self.generate_several(&[out], &[expr.formula().last()], expr)
    }

    /// The axis of `array` that runs along the neighbours of a large `out`, if it has gaps there and
    /// is stretched over `out`, as a column of a matrix is in an outer product. Its elements then fill
    /// neither vectors nor lines of a cache.
    fn axis_reread_with_gaps(&self, array: &Array, out: &Array) -> Option<usize> {
        let tuning = self.tuning();
        if out.len() < tuning.elementwise_least_to_copy {
            return None;
        }
        let (shape, steps) = (array.shape(), array.layout().strides());
        let moving = || (0..array.rank()).filter(|&axis| shape[axis] > 1 && steps[axis] != 0);
        let out_step = |axis: usize| out.layout().strides()[out.rank() + axis - array.rank()];
        let elements: usize = moving().map(|axis| shape[axis]).product();
        moving()
            .find(|&axis| out_step(axis) == 1 && steps[axis].abs() > 2)
            .filter(|_| elements <= out.len() / tuning.elementwise_least_rereads)
    }

    /// A copy of the distinct elements of `array`, which are neighbours along `axis`.
    fn without_gaps_along(&self, array: &Array, axis: usize) -> Result<Array> {
        let (distinct, last) = (array.unrepeated(0..array.rank())?, array.rank() - 1);
        self.eval_in(&distinct.move_axis(axis, last)?, Order::C)?.move_axis(last, axis)
    }

    /// Computes the steps `results` of `expr` into `outs`, which have their types and one shape.
    /// Each array of `expr` either coincides with an output or is apart from them all.
    pub(crate) fn generate_several(
        &self,
        outs: &[&Array],
        results: &[u16],
        expr: &Expr,
    ) -> Result<()> {
        let gaps = |array: &Array| self.axis_reread_with_gaps(array, outs[0]);
        if expr.arrays().iter().any(|array| gaps(array).is_some()) {
            let dense = |&array: &&Array| match gaps(array) {
                Some(axis) => self.without_gaps_along(array, axis),
                None => Ok(array.clone()),
            };
            let arrays = expr.arrays().iter().map(dense).collect::<Result<Vec<_>>>()?;
            return self.generate_several(outs, results, &expr.with_arrays(&arrays));
        }
        let width = IndexWidth::covering(outs[0].len(), expr.arrays().iter().chain(outs).copied());

        let mut group = self.group_size(self.tuning().group_width);
        loop {
            let plan = Plan::new(self, group, walk(outs, expr)?, outs, expr);
            let key = ("elementwise", &plan.form, width, expr.formula(), results);
            let kernel = self.kernel(kernels::name(expr.formula()), &key, |source| {
                source.index_type(width);
                kernels::write(source, &plan, expr.formula(), results)
            })?;
            if plan.form.group > kernel.max_group_size.max(1) {
                group /= 2;
                continue;
            }
            let mut args = Args::default();
            for out in outs {
                args.overwrites(out).index(out.layout().offset() as isize, width);
            }
            Inputs::of(expr, width).pass(&mut args)?;
            args.walk(&plan.walk, width);
            for &(_, count) in &plan.counts {
                args.index(count as isize, width);
            }
            // SAFETY: the kernel visits the positions of the walk, which are elements of arrays.
            unsafe { self.launch(&kernel, &plan.range, &args) }?;
            return Ok(());
        }
    }
}

/// The loops over `outs` and the arrays of `expr`, in the order of the first output's memory.
fn walk(outs: &[&Array], expr: &Expr) -> Result<Walk> {
    let out = outs[0];
    let is_alike = |array: &&Array| array.shape().iter().eq(out.shape()) && array.is_contiguous();
    if outs.iter().chain(expr.arrays()).all(is_alike) {
        return Ok(Walk::flat(out.len(), expr.arrays().len() + outs.len()));
    }
    let mut strides = expr.strides(out.shape())?;
    strides.insert_many(0, outs.iter().map(|out| Strides::from_slice(out.layout().strides())));
    let mut axes: Shape = (0..out.rank()).collect();
    axes.sort_by_key(|&axis| Reverse(strides[0][axis].unsigned_abs()));
    Ok(Walk::over(out.shape(), &strides, axes))
}

/// Whether writing `out` would change elements of `array` that are still to be read. It fails if
/// `array` cannot be stretched to `out`.
fn is_in_the_way(array: &Array, out: &Array) -> Result<bool> {
    let strides = array.layout().broadcast_strides(out.shape())?;
    Ok(array.may_share_elements(out) && !coincides(array, &strides, out))
}

/// Whether `array`, stretched to `strides`, has the very elements of `out` at the same indices.
fn coincides(array: &Array, strides: &[isize], out: &Array) -> bool {
    let first_byte = |array: &Array| {
        array.memory().offset_in_block() + array.layout().offset() * array.dtype().size()
    };
    let mut axes = out.shape().iter().zip(strides.iter().zip(out.layout().strides()));
    array.dtype() == out.dtype()
        && first_byte(array) == first_byte(out)
        && axes.all(|(&extent, (own, other))| extent == 1 || own == other)
}
