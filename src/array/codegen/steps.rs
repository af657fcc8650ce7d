//! The statements for some of a formula's steps, on one element or on a batch of them.
//!
//! Batches are for CPUs, whose compilers do not vectorise calls of the maths library, although it
//! has functions of vectors. They do find vectors in the other steps, if values enter and leave the
//! batch as whole vectors. The last batch may have fewer elements `left`. Its code must look unlike
//! that for a full one, or the two are merged into loads of single elements.

use super::source::Source;
use crate::array::formula::Formula;
use crate::array::{DType, Kind, Op, Result};

/// The code for a step's value at the distance `k` from the current element, unless it is computed.
pub(crate) type Given<'a> = &'a dyn Fn(u16, &str) -> Option<String>;

/// The statements for the element at the distance `k`, from the code for each step's value there.
pub(crate) type Uses<'a> = &'a dyn Fn(&str, &dyn Fn(u16) -> String) -> String;

/// The head of a loop over `count` values of `k`, which is written out.
pub(crate) fn each_of(count: usize) -> String {
    format!("_Pragma(\"unroll\") for (int k = 0; k < {count}; k++)")
}

fn has_vectors(dtype: DType) -> bool {
    dtype.kind() <= Kind::Float
}

/// A vector of `batch` elements of type `ty`.
fn vector_of(ty: &str, batch: usize, element: impl Fn(usize) -> String) -> String {
    format!("({ty}{batch})({})", (0..batch).map(element).collect::<Vec<_>>().join(", "))
}

/// Statements that put the lanes of `vector` in the array `v{at}`.
fn spread(vector: &str, batch: usize, at: u16) -> String {
    (0..batch).map(|k| format!("v{at}[{k}] = {vector}.s{k:x}; ")).collect()
}

impl Source {
    /// Declares `v{step}` for `results` and for all that they need.
    pub fn steps(&mut self, formula: &Formula, results: &[u16], given: Given) -> Result<String> {
        let mut code = String::new();
        for at in formula.needed_for(results, |at| given(at, "0").is_some()) {
            let node = formula.node(at);
            let value = given(at, "0").map_or_else(|| self.step(formula, node, ""), Ok)?;
            code += &format!("const {} v{at} = {value};\n", self.ty(node.dtype));
        }
        Ok(code)
    }

    /// The same as arrays of `batch` elements. A short batch is padded with its first element, so
    /// that a result does not depend on where its element is. `vector` may have better code for a whole
    /// batch of a given step than one that lists its elements.
    pub fn batched_steps(
        &mut self,
        formula: &Formula,
        results: &[u16],
        batch: usize,
        given: Given,
        vector: &dyn Fn(u16) -> Option<String>,
    ) -> Result<String> {
        let each = each_of(batch);
        let [mut declared, mut whole, mut padded, mut computed]: [String; 4] = Default::default();
        for at in formula.needed_for(results, |at| given(at, "0").is_some()) {
            let node = formula.node(at);
            let ty = self.ty(node.dtype);
            declared += &format!("{ty} v{at}[{batch}];\n");
            match given(at, "(k < left ? k : 0)") {
                None => computed += &self.batched_step(formula, at, batch)?,
                Some(value) if given(at, "0") == given(at, "1") || !has_vectors(node.dtype) => {
                    computed += &format!("{each} v{at}[k] = {value};\n")
                }
                Some(value) => {
                    let element = |k: usize| given(at, &k.to_string()).unwrap_or_default();
                    declared += &format!("{ty}{batch} loaded{at};\n");
                    let loaded = vector(at).unwrap_or_else(|| vector_of(&ty, batch, element));
                    whole += &format!("loaded{at} = {loaded};\n");
                    padded += &format!(
                        "{{ {ty} few[{batch}];
                        _Pragma(\"nounroll\") for (int k = 0; k < {batch}; k++) few[k] = {value};
                        loaded{at} = vload{batch}(0, few); }}\n"
                    );
                    computed += &spread(&format!("loaded{at}"), batch, at);
                }
            }
        }
        Ok(format!("{declared}if (left >= {batch}) {{\n{whole}}} else {{\n{padded}}}\n{computed}"))
    }

    fn batched_step(&mut self, formula: &Formula, at: u16, batch: usize) -> Result<String> {
        let (node, each) = (formula.node(at), each_of(batch));
        let singly = format!("v{at}[k] = {};", self.step(formula, node, "[k]")?);
        let Some((op, operands)) = node.vector_form() else {
            return Ok(format!("{each} {singly}\n"));
        };
        let ty = self.ty(node.dtype);
        let gather = |(name, from)| {
            format!("{ty}{batch} {name} = {};", vector_of(&ty, batch, |k| format!("v{from}[{k}]")))
        };
        let operands: String = ["a", "b"].iter().zip(operands).map(gather).collect();
        let own = self.own_call(op, node.dtype, batch);
        let call = own.as_deref().map_or_else(|| op.body(node.dtype), Ok)?;
        let result = match op {
            // In PoCL's trigonometry, one huge lane spoils the results of the small ones.
            Op::Sin | Op::Cos | Op::Tan => format!(
                "const {ty}{batch} angles = a;
                a = fabs(angles) < 1e6f ? angles : ({ty}{batch})0;
                {ty}{batch} result = {call};
                if (any(as_long2(convert_char{batch}(!(fabs(angles) < 1e6f))) != 0)) {{
                    {ty} from[{batch}], to[{batch}];
                    vstore{batch}(angles, 0, from);
                    vstore{batch}(result, 0, to);
                    _Pragma(\"nounroll\") for (int k = 0; k < {batch}; k++)
                        if (!(fabs(from[k]) < 1e6f)) to[k] = {}(from[k]);
                    result = vload{batch}(0, to);
                }}",
                self.op(op, node.dtype.computed())?
            ),
            _ => format!("const {ty}{batch} result = {call};"),
        };
        let mut lanes = spread("result", batch, at);
        if node.dtype == DType::Float16 {
            let rounded = self.round_to_half(&format!("v{at}[k]"), DType::Float32);
            lanes += &format!("{each} v{at}[k] = {rounded};");
        }
        Ok(format!("{{ {operands}\n{result}\n{lanes} }}\n"))
    }

    /// Runs `uses` of the steps `results` for each element of a batch that exists.
    pub fn batched_uses(
        &mut self,
        formula: &Formula,
        results: &[u16],
        batch: usize,
        uses: Uses,
    ) -> String {
        let is_vector = |at: u16| has_vectors(formula.node(at).dtype);
        let (mut vectors, mut few) = (String::new(), String::new());
        for at in formula.needed_for(results, |_| true) {
            let ty = self.ty(formula.node(at).dtype);
            few += &format!("{ty} few{at}[{batch}];\n");
            if is_vector(at) {
                let vector = vector_of(&ty, batch, |k| format!("v{at}[{k}]"));
                vectors += &format!("const {ty}{batch} made{at} = {vector};\n");
                few += &format!("vstore{batch}(made{at}, 0, few{at});\n");
            } else {
                few += &format!("{} few{at}[k] = v{at}[k];\n", each_of(batch));
            }
        }
        let lane = |k: usize| {
            let value =
                |at| if is_vector(at) { format!("made{at}.s{k:x}") } else { format!("v{at}[{k}]") };
            uses(&k.to_string(), &value)
        };
        let (whole, rest): (String, _) =
            ((0..batch).map(lane).collect(), uses("k", &|at| format!("few{at}[k]")));
        format!(
            "{vectors}if (left >= {batch}) {{\n{whole}\n}} else {{
                {few}_Pragma(\"nounroll\") for (int k = 0; k < left; k++) {{ {rest} }}
            }}\n"
        )
    }
}
