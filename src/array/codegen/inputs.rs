//! The arrays and numbers of an expression, as a kernel's parameters and as its arguments.

use smallvec::SmallVec;

use super::args::{Args, IndexWidth};
use super::element::load;
use super::params::{Declarations, Parameter};
use super::source::Source;
use crate::array::formula::Formula;
use crate::array::{Array, DType, Expr, Result, Scalar};

impl Source {
    /// The parameters for `formula`, each after a comma: `in{k}` and the offset `in{k}_at` of its
    /// first element for each array, then the numbers `s{k}`. `qualifier` applies to the pointers.
    pub fn input_parameters(&mut self, formula: &Formula, qualifier: &str) -> String {
        let mut text = String::new();
        for (k, dtype) in formula.array_types().enumerate() {
            let ty = self.stored_ty(dtype);
            text += &format!(", global const {ty} *{qualifier} in{k}, idx_t in{k}_at");
        }
        for (k, dtype) in formula.scalar_types().enumerate() {
            text += &format!(", {} s{k}", self.ty(dtype));
        }
        text
    }

    /// Prepares for a block that has [`Inputs`]. It defines `ELEMENT(at)`, the value of `formula`
    /// when `at(k)` is the distance of array `k`'s element from its first.
    pub fn inputs(&mut self, formula: &Formula) -> Result<()> {
        self.inputs_loaded_by(formula, load)
    }

    /// The same, with the code that `load` gives for a type, a pointer and an index.
    pub fn inputs_loaded_by(
        &mut self,
        formula: &Formula,
        load: fn(DType, &str, &str) -> String,
    ) -> Result<()> {
        self.formula("element", formula)?;
        let parameters = self.input_parameters(formula, "");
        let element = formula.call("element", |k, dtype| {
            load(dtype, &format!("in{k}"), &format!("in{k}_at + at({k})"))
        });
        self.push(&format!("#define INPUTS {parameters}\n#define ELEMENT(at) {element}"));
        Ok(())
    }
}

/// The arguments for [`Source::input_parameters`].
pub(crate) struct Inputs<'a> {
    arrays: &'a [&'a Array],
    numbers: SmallVec<[(Scalar, DType); 2]>,
    width: IndexWidth,
}

impl<'a> Inputs<'a> {
    /// Those of `expr`, with offsets of this width.
    #[inline]
    pub fn of(expr: &'a Expr, width: IndexWidth) -> Self {
        Inputs { arrays: expr.arrays(), numbers: expr.scalars().collect(), width }
    }
}

impl<'a> Parameter<'a> for Inputs<'a> {
    fn declare(_: &str, _: &str, to: &mut Declarations) {
        to.list += " INPUTS";
    }

    #[inline]
    fn pass(&self, args: &mut Args<'a>) -> Result<()> {
        for array in self.arrays {
            args.reads(array).index(array.layout().offset() as isize, self.width);
        }
        self.numbers.iter().try_for_each(|&(value, dtype)| args.scalar(value, dtype).map(drop))
    }
}
