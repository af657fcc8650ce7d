//! Choosing the order in which a sum of products takes its operands.

use super::EinsumOptions;
use super::subscripts::{Equation, Labels, set_of};
use crate::array::{Error, Result};

/// The most operands for which all orders are tried without being asked to.
const MOST_FOR_SEARCH: usize = 5;

/// How the order of an [`einsum`](crate::array::Executor::einsum) is chosen.
#[derive(Clone, Copy, Debug, Default)]
pub enum EinsumOrder<'a> {
    /// `Optimal` for up to five operands, and `Greedy` for more.
    #[default]
    Automatic,
    /// Each step takes the pair that frees the most memory.
    Greedy,
    /// The fewest multiplications. Finding it takes time that is factorial in the operands.
    Optimal,
    /// These [steps](EinsumPath::steps).
    Given(&'a [Vec<usize>]),
}

/// An order for an [`einsum`](crate::array::Executor::einsum), and its cost.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EinsumPath {
    /// Each step takes the operands at these positions from the list, and appends its result.
    pub steps: Vec<Vec<usize>>,
    /// The terms that all steps together add up.
    pub terms: f64,
    /// The elements of the largest result of a step.
    pub largest: f64,
}

/// The order that an `einsum` of operands of these shapes would take.
pub fn einsum_path(
    subscripts: &str,
    shapes: &[&[usize]],
    options: EinsumOptions<'_>,
) -> Result<EinsumPath> {
    plan(&Equation::read(subscripts, shapes)?, shapes, options)
}

pub(super) fn plan(
    equation: &Equation,
    shapes: &[&[usize]],
    options: EinsumOptions,
) -> Result<EinsumPath> {
    let spanned = |(labels, shape): (&Vec<usize>, &&[usize])| {
        labels
            .iter()
            .zip(*shape)
            .filter(|(_, extent)| **extent != 1)
            .map(|it| 1 << it.0)
            .fold(0, or)
    };
    let start = Progress {
        equation,
        limit: options.largest_intermediate.map_or(f64::INFINITY, |limit| limit as f64),
        operands: equation.inputs.iter().zip(shapes).map(spanned).collect(),
        path: EinsumPath::default(),
    };
    match options.order {
        EinsumOrder::Given(steps) => start.follow(steps),
        EinsumOrder::Greedy => Ok(start.greedy()),
        EinsumOrder::Automatic if shapes.len() > MOST_FOR_SEARCH => Ok(start.greedy()),
        EinsumOrder::Automatic | EinsumOrder::Optimal => {
            let mut best = start.clone().greedy();
            start.improve(&mut best);
            Ok(best)
        }
    }
}

fn or(a: Labels, b: Labels) -> Labels {
    a | b
}

/// The operands that are left after some steps.
#[derive(Clone)]
struct Progress<'a> {
    equation: &'a Equation,
    limit: f64,
    operands: Vec<Labels>,
    path: EinsumPath,
}

impl Progress<'_> {
    /// The labels of the operands of `step`, and those that its result keeps.
    fn labels_of(&self, step: &[usize]) -> (Labels, Labels) {
        let others = (0..self.operands.len()).filter(|at| !step.contains(at));
        let needed = others.map(|at| self.operands[at]).fold(set_of(&self.equation.output), or);
        let all = step.iter().map(|&at| self.operands[at]).fold(0, or);
        (all, all & needed)
    }

    fn after(mut self, step: Vec<usize>) -> Self {
        let (all, kept) = self.labels_of(&step);
        let others = (0..self.operands.len()).filter(|at| !step.contains(at));
        self.operands = others.map(|at| self.operands[at]).chain([kept]).collect();
        self.path.terms += self.equation.size(all);
        self.path.largest = self.path.largest.max(self.equation.size(kept));
        self.path.steps.push(step);
        self
    }

    fn is_done(&self) -> bool {
        self.operands.len() == 1 && !self.path.steps.is_empty()
    }

    /// The pairs whose result is small enough, or else all that is left as one step.
    fn choices(&self) -> Vec<Vec<usize>> {
        let count = self.operands.len();
        let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| vec![a, b]));
        let fitting: Vec<_> =
            pairs.filter(|pair| self.equation.size(self.labels_of(pair).1) <= self.limit).collect();
        if fitting.is_empty() { vec![(0..count).collect()] } else { fitting }
    }

    fn greedy(mut self) -> EinsumPath {
        while !self.is_done() {
            let rate = |step: Vec<usize>| {
                let ((all, kept), size) = (self.labels_of(&step), |it| self.equation.size(it));
                let operands = || step.iter().map(|&at| self.operands[at]);
                let is_outer_product = operands().fold(all, |shared, own| shared & own) == 0;
                let growth = size(kept) - operands().map(size).sum::<f64>();
                ((is_outer_product, growth, size(all)), step)
            };
            let rated = self.choices().into_iter().map(rate);
            let best = rated.reduce(|best, other| if other.0 < best.0 { other } else { best });
            self = self.after(best.expect("there is always a choice").1);
        }
        self.path
    }

    /// Replaces `best` by the cheapest way on from here, if that is cheaper.
    fn improve(self, best: &mut EinsumPath) {
        if self.path.terms >= best.terms {
            return;
        } else if self.is_done() {
            *best = self.path;
            return;
        }
        self.choices().into_iter().for_each(|step| self.clone().after(step).improve(best));
    }

    fn follow(mut self, steps: &[Vec<usize>]) -> Result<EinsumPath> {
        for step in steps {
            let count = self.operands.len();
            let named = (0..count).filter(|at| step.contains(at)).count();
            if step.is_empty() || named != step.len() {
                return Err(Error::Value(format!(
                    "the step {step:?} does not name different ones of {count} operands"
                )));
            }
            self = self.after(step.clone());
        }
        match self.is_done() {
            true => Ok(self.path),
            false => Err(Error::Value("the path does not join all the operands".into())),
        }
    }
}
