//! C that serves both the engine and the kernels of Python's users, who get it with `#include`.
//!
//! The package's folder of headers has links to such files in this crate. Complex arithmetic is in the
//! table of operations instead, from which the test below generates the package's two files of it.

use super::Op;
use crate::array::codegen::source::Source;
use crate::array::{DType, Result};

/// The operations that `complex_struct.h` calls.
const COMPLEX_OPS: [Op; 13] = {
    use Op::*;
    [Abs, Multiply, Divide, Sqrt, Exp, Log, Pow, Sinh, Cosh, Tanh, Sin, Cos, Tan]
};

impl Source {
    /// Appends a header. The caller has appended those that it names, so the program reads no file.
    pub(crate) fn push_header(&mut self, header: &str) {
        // The disk cache passes over any source that may include a file.
        let code = header.lines().filter(|line| !line.contains("include"));
        self.push(&Vec::from_iter(code).join("\n"));
    }

    /// Declares PyOpenCL's struct for the complex type `dtype`, such as `cdouble_t`, and its functions.
    pub(crate) fn complex_struct(&mut self, dtype: DType) -> Result<()> {
        COMPLEX_OPS.iter().try_for_each(|&op| self.op(op, dtype).map(drop))?;
        let real = self.ty(dtype.real());
        self.push(&format!(
            "#define CLK_REAL {real}\n#define CLK_VECTOR {real}2\n#define CLKEEP_COMPLEX_ALIGNED\n\
             #define CLK_C(name) c{real}_##name\n#define CLK_OP(name) name##_{dtype}"
        ));
        self.push_header(include_str!("complex_struct.h"));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    /// The operations as functions that cannot clash with a user's, or with the engine's own.
    fn generate(dtype: DType) -> String {
        let mut source = Source::default();
        COMPLEX_OPS.iter().for_each(|&op| drop(source.op(op, dtype).unwrap()));
        let mut text = String::from(
            "// Generated from the engine's table of operations by src/array/ops/table/headers.rs.\n",
        );
        let suffixes = [format!("_{dtype}("), format!("_{}(", dtype.real())];
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut depth = 0;
        for line in source.text().lines().map(str::trim).filter(|line| !line.is_empty()) {
            depth -= usize::from(line.starts_with('}'));
            text += &"    ".repeat(depth);
            if depth == 0 && line.ends_with('{') {
                text += "\nstatic inline ";
            }
            for word in line.split_inclusive(|c| !is_in_word(c)) {
                if suffixes.iter().any(|suffix| word.ends_with(suffix)) {
                    text += "clkeep_";
                }
                text += word;
            }
            text.push('\n');
            depth += usize::from(line.ends_with('{'));
        }
        text
    }

    #[test]
    fn the_python_packages_complex_arithmetic_is_the_tables() {
        let python = Path::new(env!("CARGO_MANIFEST_DIR")).join("python");
        if !python.exists() {
            return; // The published crate does not have it.
        }
        for dtype in [DType::Complex64, DType::Complex128] {
            let path = python.join(format!("clkeep/_opencl/headers/clkeep-{dtype}.h"));
            if std::env::var_os("CLKEEP_WRITE_HEADERS").is_some() {
                std::fs::write(&path, generate(dtype)).unwrap();
            }
            assert!(
                std::fs::read_to_string(&path).unwrap() == generate(dtype),
                "{} is out of date: run this test with CLKEEP_WRITE_HEADERS=1",
                path.display()
            );
        }
    }
}
