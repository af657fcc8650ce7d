//! Writing the OpenCL C of generated kernels.

use std::collections::HashSet;

use super::title::Title;
use super::users_text::UsersText;
use crate::Device;
use crate::array::codegen::args::IndexWidth;
use crate::array::formula::{Formula, Node, Step};
use crate::array::{DType, Error, Kind, Op, Result};
use crate::kernel_cache::ProgramText;

/// A program under construction. Types and functions are declared when first asked for, so ask
/// for them before pushing the text that uses them.
#[derive(Default)]
pub(crate) struct Source {
    text: String,
    declared: HashSet<String>,
    /// A type in use that takes double precision.
    double: Option<DType>,
    users: Option<UsersText>,
    pub(super) title: Title,
}

impl Source {
    /// Appends text.
    pub fn push(&mut self, text: &str) {
        self.text += text;
        self.text.push('\n');
    }

    /// Declares `idx_t` and its unsigned twin `uidx_t`.
    pub fn index_type(&mut self, width: IndexWidth) {
        let name = if width == IndexWidth::Wide { "long" } else { "int" };
        self.push(&format!("typedef {name} idx_t;\ntypedef u{name} uidx_t;"));
    }

    /// Defines a macro as a number.
    pub fn define(&mut self, name: &str, value: impl Into<usize>) {
        self.push(&format!("#define {name} {}", value.into()));
    }

    /// Puts the user's `text`, which computes in `dtypes`, before all else. The rest of the program
    /// sees only its names that begin with `clk_` or `CLK_`.
    pub fn follow_users_text(&mut self, text: String, options: &str, dtypes: &[DType]) {
        dtypes.iter().for_each(|dtype| self.note_type(*dtype));
        self.users = Some(UsersText::new(text, options));
    }

    /// Defines a macro before that text.
    pub fn define_for_user(&mut self, name: &str, value: &str) {
        self.users.iter_mut().for_each(|users| users.define(name, value));
    }

    /// Ends the part of such a program that holds the kernel `name`, and calls it
    /// `CLK_KERNEL_NAME`. The next part sees nothing of it, so it may use the same names.
    pub fn end_part(&mut self, name: &str) {
        let part = std::mem::take(&mut self.text);
        self.declared.clear();
        self.users.iter_mut().for_each(|users| users.add_part(name, &part));
    }

    /// Whether `name` is still to be declared, which the caller then does.
    pub(super) fn is_first_use(&mut self, name: &str) -> bool {
        self.declared.insert(name.into())
    }

    /// Remembers what the device needs in order to compute in `dtype`.
    pub(super) fn note_type(&mut self, dtype: DType) {
        if dtype.needs_fp64() {
            self.double = Some(dtype);
        }
    }

    /// An expression that converts `value` as NumPy's `astype` does.
    pub fn cast(&mut self, value: &str, from: DType, to: DType) -> String {
        let (ty, real) = (self.ty(to), self.ty(to.real()));
        match (from.kind(), to.kind()) {
            _ if from == to => value.into(),
            (Kind::Complex, Kind::Bool) => format!("(uchar)(({value}).x != 0 || ({value}).y != 0)"),
            (_, Kind::Bool) => format!("(uchar)(({value}) != 0)"),
            (Kind::Complex, Kind::Complex) => format!("convert_{ty}({value})"),
            (Kind::Complex, _) => self.cast(&format!("({value}).x"), from.real(), to),
            _ if to == DType::Float16 => self.round_to_half(value, from),
            (_, Kind::Complex) => format!("({ty})(({real})({value}), ({real})0)"),
            // Going through a signed type wraps negative numbers on every device.
            (Kind::Float, _) if to.is_integer() && to.size() < 4 => format!("({ty})(int)({value})"),
            (Kind::Float, Kind::Unsigned) => {
                format!("(({value}) < 0 ? ({ty})(long)({value}) : ({ty})({value}))")
            }
            _ => format!("({ty})({value})"),
        }
    }

    /// The name of a function that applies `op` to operands of `dtype`.
    pub fn op(&mut self, op: Op, dtype: DType) -> Result<String> {
        let name = format!("{}_{dtype}", op.name());
        if self.is_first_use(&name) {
            let body = match dtype {
                DType::Float16 => self.on_halves(op)?,
                _ => self.expand(op.body(dtype)?, dtype)?,
            };
            let parameters: Vec<String> = ["a", "b", "c"][..op.arity()]
                .iter()
                .enumerate()
                .map(|(at, name)| format!("{} {name}", self.ty(op.operand_type(at, dtype))))
                .collect();
            let (result, parameters) = (self.ty(op.result_type(dtype)), parameters.join(", "));
            let body = if body.contains("return ") { body } else { format!("return {body};") };
            self.push(&format!("{result} {name}({parameters}) {{\n{body}\n}}"));
        }
        Ok(name)
    }

    /// The body of `op` for float16: that for float32, with its result rounded.
    fn on_halves(&mut self, op: Op) -> Result<String> {
        op.body(DType::Float16)?;
        let function =
            if op == Op::Nextafter { "next_half".into() } else { self.op(op, DType::Float32)? };
        let call = format!("{function}({})", ["a", "b", "c"][..op.arity()].join(", "));
        Ok(match op.result_type(DType::Float16) {
            DType::Float16 => self.round_to_half(&call, DType::Float32),
            _ => call,
        })
    }

    /// Fills in the placeholders of a body from the table of operations.
    fn expand(&mut self, body: &str, dtype: DType) -> Result<String> {
        let mut pieces = body.split('$');
        let mut text = pieces.next().unwrap_or_default().to_string();
        let is_double = dtype.needs_fp64();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let (word, rest) = piece.split_at(end.unwrap_or(piece.len()));
            text += &match word {
                "T" => self.ty(dtype),
                "R" => self.ty(dtype.real()),
                "U" => self.ty(if dtype.size() == 8 { DType::UInt64 } else { DType::UInt32 }),
                "BITS" => (8 * dtype.size()).to_string(),
                "MAX" | "MIN" | "EPSILON" => {
                    format!("{}_{word}", if is_double { "DBL" } else { "FLT" })
                }
                _ if word.starts_with("M_") => {
                    format!("{word}{}", if is_double { "" } else { "_F" })
                }
                _ => match word.strip_prefix("real_") {
                    Some(name) => self.op(Op::named(name)?, dtype.real())?,
                    None => self.op(Op::named(word)?, dtype)?,
                },
            };
            text += rest;
        }
        Ok(text)
    }

    /// The code for one step of `formula`, from the arrays' elements `x{k}`, the scalars `s{k}` and
    /// the earlier steps `v{k}`. All but the scalars are followed by `lane`.
    pub fn step(&mut self, formula: &Formula, node: &Node, lane: &str) -> Result<String> {
        let type_of = |operand: u16| formula.nodes()[operand as usize].dtype;
        let value = |operand: &u16| format!("v{operand}{lane}");
        Ok(match node.step {
            Step::Array(index) => format!("x{index}{lane}"),
            Step::Scalar(index) => format!("s{index}"),
            Step::Total(..) => unreachable!("a kernel that has totals gives their values"),
            Step::Cast(from) => self.cast(&value(&from), type_of(from), node.dtype),
            Step::Apply(op, operands) => {
                let operands = &operands[..op.arity()];
                let function = self.op(op, type_of(operands[op.promoted_operands().start]))?;
                format!("{function}({})", operands.iter().map(value).collect::<Vec<_>>().join(", "))
            }
        })
    }

    /// Declares `T name(x0, x1, ..., s0, s1, ...)`, which computes `formula` from one element of
    /// each of its arrays and from its scalars. [`Formula::call`] writes a call to it.
    pub fn formula(&mut self, name: &str, formula: &Formula) -> Result<()> {
        self.formula_of(name, formula, &[formula.last()])
    }

    /// The same for several of its steps. The function returns the first, and gives the others
    /// through pointers that follow the scalars.
    pub fn formula_of(&mut self, name: &str, formula: &Formula, results: &[u16]) -> Result<()> {
        self.name_steps(formula);
        if formula.dtype().kind() == Kind::Opaque && formula.nodes().len() == 1 {
            // Of the structs that a function returns in an unrolled loop, Mesa 25.0 keeps the last.
            self.push(&format!("#define {name}(x0) (x0)"));
            return Ok(());
        }
        let mut body = self.steps(formula, results, &|_, _| None)?;
        let arrays = formula.array_types().enumerate().map(|(at, dtype)| (dtype, "x", at));
        let scalars = formula.scalar_types().enumerate().map(|(at, dtype)| (dtype, "s", at));
        let others = results.iter().enumerate().skip(1).map(|(k, &at)| {
            body += &format!("*r{k} = v{at};\n");
            (formula.node(at).dtype, "*r", k)
        });
        let parameters: Vec<String> = (arrays.chain(scalars).chain(others))
            .map(|(dtype, letter, at)| format!("{} {letter}{at}", self.ty(dtype)))
            .collect();
        let (result, first) = (self.ty(formula.node(results[0]).dtype), results[0]);
        // Left to itself, a CPU's compiler calls a long formula. The loop round that then makes no
        // vectors, and repeats the steps that do not change.
        self.push(&format!(
            "static inline __attribute__((always_inline))\n{result} {name}({}) {{\n{body}return v{first};\n}}",
            parameters.join(", ")
        ));
        Ok(())
    }

    /// What has been written so far.
    #[cfg(test)]
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The whole program, if `device` can run it.
    pub(crate) fn finish(self, device: &Device) -> Result<ProgramText> {
        // Contraction would make a fused expression round differently from its separate steps.
        let mut head = String::from("#pragma OPENCL FP_CONTRACT OFF\n");
        if let Some(dtype) = self.double {
            if !device.limits().has_fp64 {
                return Err(Error::Type(format!(
                    "{} has no double precision, so it cannot compute in {dtype}; use {}",
                    device.name(),
                    dtype.single()
                )));
            }
            head += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
        }
        if let Some(users) = self.users {
            return Ok(users.finish());
        }
        // PoCL prints its warnings on stderr, and generated code has harmless ones.
        let options = match device.limits().correctly_rounded_divide {
            true => "-w -cl-fp32-correctly-rounded-divide-sqrt",
            false => "-w",
        };
        Ok(ProgramText {
            source: head + &device.driver().own_program(self.text),
            options: options.into(),
            is_stored: true,
            steps: self.title.to_string(),
        })
    }
}
