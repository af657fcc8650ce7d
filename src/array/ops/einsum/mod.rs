//! Sums of products in Einstein's notation, as views, reductions and matrix products.

pub(in crate::array) mod path;
mod subscripts;

use std::cmp::Reverse;

use path::EinsumOrder;
use subscripts::{Equation, Label, Labels, holds, set_of};

use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, Layout, LazyArray, LazyExecutor, Order,
    ReduceOptions, Reduction, Result, Shape, Strides,
};
use crate::census::PinnedCaller;

/// How [`Executor::einsum`] goes about its work.
#[derive(Clone, Copy, Debug, Default)]
pub struct EinsumOptions<'a> {
    /// The order of the steps.
    pub order: EinsumOrder<'a>,
    /// The most elements of an intermediate result. Operands that cannot be paired within that are
    /// multiplied in one step.
    pub largest_intermediate: Option<usize>,
    /// The type of the result, to which the operands are converted. By default, their common one.
    pub dtype: Option<DType>,
}

/// An array whose axes have different labels, and no extent of one.
#[derive(Clone)]
struct Factor {
    array: LazyArray,
    labels: Vec<Label>,
}

impl Factor {
    /// `array` without its axes of extent one, and on the diagonal of those that share a label.
    fn new(array: &LazyArray, labels: &[Label]) -> Result<Factor> {
        let mut own = Vec::new();
        for (&label, &extent) in labels.iter().zip(array.shape()) {
            if extent != 1 && !own.contains(&label) {
                own.push(label);
            }
        }
        Ok(Factor { array: arranged(array, labels, &own)?, labels: own })
    }

    fn set(&self) -> Labels {
        set_of(&self.labels)
    }

    fn among(&self, set: Labels) -> Vec<Label> {
        self.labels.iter().copied().filter(|&label| holds(set, label)).collect()
    }

    fn view(&self, wanted: &[Label]) -> Result<LazyArray> {
        arranged(&self.array, &self.labels, wanted)
    }
}

/// The view of `array` that has the axes `wanted`. One that it lacks has extent one.
fn arranged(array: &LazyArray, labels: &[Label], wanted: &[Label]) -> Result<LazyArray> {
    let (mut shape, mut strides) = (Shape::new(), Strides::new());
    for label in wanted {
        let axes = || (0..labels.len()).filter(|&axis| labels[axis] == *label);
        shape.push(axes().next().map_or(1, |axis| array.shape()[axis]));
        strides
            .push(axes().map(|axis| array.layout().strides()[axis]).fold(0, isize::wrapping_add));
    }
    array.with_layout(Layout::new(&shape, &strides, array.layout().offset())?)
}

/// What the steps of one call share.
struct Steps<'a> {
    on: LazyExecutor<'a>,
    equation: &'a Equation,
    /// The type that sums are kept in.
    working: DType,
}

impl Steps<'_> {
    /// The product of `factors`, summed over all labels but the `needed` ones.
    fn contract(&self, factors: &[Factor], needed: Labels) -> Result<Factor> {
        let [a, b] = factors else { return self.sum_of_product(factors, needed) };
        // An axis that only one factor has is summed before anything is multiplied.
        let a = self.sum_of_product(std::slice::from_ref(a), needed | b.set())?;
        let b = self.sum_of_product(std::slice::from_ref(b), needed | a.set())?;
        let shared = a.set() & b.set();
        let (rows, summed, columns) = (a.among(!shared), a.among(!needed), b.among(!shared));
        if rows.is_empty() || summed.is_empty() || columns.is_empty() {
            return self.sum_of_product(&[a, b], needed);
        }
        let batch = a.among(shared & needed);
        let left = self.matrices(&a, [&batch, &rows, &summed])?;
        let right = self.matrices(&b, [&batch, &summed, &columns])?;
        let labels = [batch, rows, columns].concat();
        let array = self.on.reshape(&self.on.matmul(&left, &right)?, &self.shape_of(&labels))?;
        Ok(Factor { array, labels })
    }

    fn shape_of(&self, labels: &[Label]) -> Shape {
        labels.iter().map(|&label| self.equation.extents[label]).collect()
    }

    fn matrices(
        &self,
        factor: &Factor,
        [batch, rows, columns]: [&[Label]; 3],
    ) -> Result<LazyArray> {
        let mut shape = self.shape_of(batch);
        shape.extend([rows, columns].map(|labels| self.shape_of(labels).iter().product()));
        let view = factor.view(&[batch, rows, columns].concat())?;
        self.on.reshape(&self.on.converted(&view, self.working)?, &shape)
    }

    /// The same by one reduction, which stores no product.
    fn sum_of_product(&self, factors: &[Factor], needed: Labels) -> Result<Factor> {
        let mut all: Vec<Label> = Vec::new();
        for factor in factors {
            all.extend(factor.among(!set_of(&all)));
        }
        let (mut labels, summed): (Vec<_>, Vec<_>) = all.iter().partition(|&&it| holds(needed, it));
        if let ([only], []) = (factors, &summed[..]) {
            return Ok(only.clone());
        }
        labels.sort_by_key(|label| self.equation.output.iter().position(|other| other == label));
        // The totals are laid out like a factor that has all their axes, to read that in order.
        let has_all = |factor: &&Factor| labels.iter().all(|label| factor.labels.contains(label));
        if let Some(Factor { array, labels: own }) = factors.iter().find(has_all)
            && !summed.is_empty()
        {
            let axis_of = |label: &Label| own.iter().position(|other| other == label);
            labels.sort_by_key(|it| {
                Reverse(axis_of(it).map(|at| array.layout().strides()[at].abs()))
            });
        }
        let order = [&labels[..], &summed].concat();
        let views = factors.iter().map(|it| it.view(&order)).collect::<Result<Vec<_>>>()?;
        let terms = views.iter().map(|view| view.expr().cast(self.working));
        let product = terms.reduce(|product, term| product * term).expect("a step has operands");
        let axes: Vec<isize> = (labels.len() as isize..order.len() as isize).collect();
        let options = ReduceOptions { dtype: Some(self.working), ..ReduceOptions::along(&axes) };
        let array = match summed.is_empty() {
            true => self.on.eval_in(product, Order::C)?,
            false => self.on.reduce(Reduction::Sum, product, options)?,
        };
        Ok(Factor { array, labels })
    }
}

impl LazyArray {
    /// The [`einsum`](Executor::einsum) of this array alone, if that is a view.
    pub fn einsum_view(&self, subscripts: &str) -> Result<Option<LazyArray>> {
        let equation = Equation::read(subscripts, &[self.shape()])?;
        let view = || arranged(self, &equation.inputs[0], &equation.output);
        equation.only_rearranges().then(view).transpose()
    }
}

impl LazyExecutor<'_> {
    /// As [`Executor::einsum`].
    #[track_caller]
    pub fn einsum(
        &self,
        subscripts: &str,
        operands: &[&LazyArray],
        options: EinsumOptions<'_>,
    ) -> Result<LazyArray> {
        let _caller = PinnedCaller::new();
        let shapes: Vec<_> = operands.iter().map(|array| array.shape()).collect();
        let equation = Equation::read(subscripts, &shapes)?;
        let path = path::plan(&equation, &shapes, options)?;
        let terms: Vec<_> = operands.iter().map(|array| array.expr()).collect();
        let dtype = options.dtype.map_or_else(|| Expr::common_type(&terms), Ok)?;
        if dtype.kind() == Kind::Opaque {
            return Err(Error::Type(format!("einsum is not defined for {dtype}")));
        }
        let mut factors = Vec::new();
        for (array, labels) in operands.iter().zip(&equation.inputs) {
            let mut factor = Factor::new(array, labels)?;
            if options.dtype.is_some() {
                factor.array = self.converted(&factor.array, dtype)?;
            }
            factors.push(factor);
        }
        let steps = Steps { on: *self, equation: &equation, working: dtype.computed() };
        for step in &path.steps {
            let (taken, left): (Vec<_>, Vec<_>) =
                factors.into_iter().enumerate().partition(|(at, _)| step.contains(at));
            factors = left.into_iter().map(|(_, factor)| factor).collect();
            let taken: Vec<_> = taken.into_iter().map(|(_, factor)| factor).collect();
            let needed = factors.iter().fold(set_of(&equation.output), |set, it| set | it.set());
            factors.push(steps.contract(&taken, needed)?);
        }
        let result = factors[0].view(&equation.output)?;
        // A sum of one term is no view, whatever the extents are.
        if result.memory() == operands[0].memory() && !equation.only_rearranges() {
            return self.eval(result.expr().cast(dtype));
        }
        self.converted(&result, dtype)
    }
}

impl Executor<'_> {
    /// The sum of products that `subscripts` describe, as in NumPy. Operands are taken two at a
    /// time, through [`matmul`](Self::matmul) where that applies. If nothing is multiplied or
    /// summed, the result is a view.
    ///
    /// ```
    /// # use clkeep::array::Workspace;
    /// # let workspace = Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// let m = on.from_slice(&[1.0f32, 2.0, 3.0, 4.0])?.reshape(&[2, 2])?;
    /// let trace_of_square = on.einsum("ij,ji->", &[&m, &m], Default::default())?;
    /// assert_eq!(on.item::<f32>(&trace_of_square)?, 29.0);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn einsum(
        &self,
        subscripts: &str,
        operands: &[&Array],
        options: EinsumOptions<'_>,
    ) -> Result<Array> {
        let lazy: Vec<LazyArray> = operands.iter().map(|&array| array.into()).collect();
        self.lazy().einsum(subscripts, &Vec::from_iter(&lazy), options)?.into_stored()
    }
}
