//! Elementwise steps that a reduction's kernel takes on each total, in place of storing it.

use smallvec::SmallVec;

use crate::array::codegen::args::{Args, IndexWidth};
use crate::array::codegen::element::{load, store};
use crate::array::codegen::params::{Declarations, Parameter};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::{Walk, WalkForm};
use crate::array::formula::Formula;
use crate::array::{Array, DType, Expr, Result, Scalar, Strides};

/// What becomes of the totals. All its arrays have one shape, whose positions in C order are those
/// of the totals, and each input either coincides with an output or is apart from them.
pub(crate) struct Ending<'a> {
    formula: &'a Formula,
    inputs: &'a [&'a Array],
    numbers: SmallVec<[(Scalar, DType); 4]>,
    /// The number that stands for the total.
    total: usize,
    /// The step that each output gets.
    results: &'a [u16],
    outputs: &'a [&'a Array],
    /// Over the outputs, and then the inputs.
    walk: Walk,
}

/// All that its code depends on.
#[derive(Hash)]
pub(super) struct EndingForm<'a> {
    formula: &'a Formula,
    total: usize,
    results: &'a [u16],
    walk: WalkForm,
}

impl<'a> Ending<'a> {
    pub fn new(expr: &'a Expr, total: usize, results: &'a [u16], outputs: &'a [&'a Array]) -> Self {
        let (shape, mut strides) = (outputs[0].shape(), SmallVec::<[Strides; 4]>::new());
        for array in outputs.iter().chain(expr.arrays()) {
            strides.push(Strides::from_slice(array.layout().strides()));
        }
        let mut walk = Walk::over(shape, &strides, 0..shape.len());
        if walk.rank() > 2 {
            walk.pad_to(walk.rank().next_multiple_of(4));
        }
        let (formula, inputs, numbers) = (expr.formula(), expr.arrays(), expr.scalars().collect());
        Ending { formula, inputs, numbers, total, results, outputs, walk }
    }

    pub(super) fn arrays(&self) -> impl Iterator<Item = &'a Array> {
        self.outputs.iter().chain(self.inputs).copied()
    }

    pub(super) fn first_output(&self) -> &'a Array {
        self.outputs[0]
    }

    /// Whether one kernel may read the arrays of `terms` while it writes the outputs.
    pub(super) fn is_apart_from(&self, terms: &Expr) -> bool {
        let is_apart = |out: &&Array| !terms.arrays().iter().any(|it| it.may_share_elements(out));
        self.outputs.iter().all(is_apart)
    }

    pub(super) fn form(&self) -> EndingForm<'a> {
        let (formula, walk) = (self.formula, self.walk.form());
        EndingForm { formula, total: self.total, results: self.results, walk }
    }
}

impl EndingForm<'_> {
    /// Defines `ENDING`, which is its parameters, and the statement `END(output, total)`.
    pub fn write(&self, source: &mut Source) -> Result<()> {
        let EndingForm { formula, total, results, walk } = *self;
        source.formula_of("ending", formula, results)?;
        let place = |operand: usize| format!("end{operand}_at + end_o{operand}");
        let (mut parameters, mut declared, mut stores): (String, String, String) =
            Default::default();
        let mut arguments = Vec::new();
        // No pointer is `restrict`, since an input may be an output.
        for (k, &step) in results.iter().enumerate() {
            let dtype = formula.node(step).dtype;
            parameters += &format!(", global {} *end{k}, idx_t end{k}_at", source.stored_ty(dtype));
            declared += &format!("{} ended{k}; ", source.ty(dtype));
            stores += &(store(dtype, &format!("end{k}"), &place(k), &format!("ended{k}")) + "; ");
        }
        for (k, dtype) in (results.len()..).zip(formula.array_types()) {
            let ty = source.stored_ty(dtype);
            parameters += &format!(", global const {ty} *end{k}, idx_t end{k}_at");
            arguments.push(load(dtype, &format!("end{k}"), &place(k)));
        }
        for (k, dtype) in formula.scalar_types().enumerate() {
            if k == total {
                arguments.push("total".into());
            } else {
                parameters += &format!(", {} end_number{k}", source.ty(dtype));
                arguments.push(format!("end_number{k}"));
            }
        }
        arguments.extend((1..results.len()).map(|k| format!("&ended{k}")));
        source.push(&format!(
            "#define ENDING {parameters}{}\n\
             #define END(output, total) {{ {}{declared}ended0 = ending({}); {stores}}}",
            walk.parameters("end"),
            walk.offsets("end", "(output)").replace('\n', " "),
            arguments.join(", "),
        ));
        Ok(())
    }
}

/// The arguments for `ENDING`, if there is an ending.
pub(super) struct EndingArguments<'a>(pub Option<&'a Ending<'a>>, pub IndexWidth);

impl<'a> Parameter<'a> for EndingArguments<'a> {
    fn declare(_: &str, _: &str, to: &mut Declarations) {
        to.add(" ENDING", "");
    }

    fn pass(&self, args: &mut Args<'a>) -> Result<()> {
        let EndingArguments(Some(ending), width) = *self else { return Ok(()) };
        for output in ending.outputs {
            args.overwrites(output).index(output.layout().offset() as isize, width);
        }
        for array in ending.inputs {
            args.reads(array).index(array.layout().offset() as isize, width);
        }
        for (_, &(value, dtype)) in
            ending.numbers.iter().enumerate().filter(|it| it.0 != ending.total)
        {
            args.scalar(value, dtype)?;
        }
        args.walk(&ending.walk, width);
        Ok(())
    }
}
