//! The user's text of an operation, and compiling it together with one of the engine's kernels.

use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};

use xxhash_rust::xxh3::Xxh3;

use super::signature::{CType, Signature};
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::source::Source;
use crate::array::{DType, Executor, Result};
use crate::program::AFTER_PIECE;

/// One of an operation's kernels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelText {
    /// The name of the kernel's function.
    pub name: String,
    /// The OpenCL C of its whole program, which is built with the signature's options.
    pub source: String,
}

/// All of an operation that comes before the engine's own text.
#[derive(Clone, Debug)]
pub(crate) struct Code {
    pub signature: Signature,
    kernel_names: Vec<String>,
    text: String,
    /// The types that the device must have.
    dtypes: Vec<DType>,
    /// Stands for the text and the options in the keys of the context's cache.
    digest: u128,
}

/// One program of an operation, which has all of its kernels.
pub(crate) struct Variant<Key, Write> {
    /// With the code and the tuning, this determines the rest.
    pub key: Key,
    /// The largest work-group that suits it.
    pub widest: usize,
    /// Adds the engine's text for the kernel of this number, and for a width.
    pub write: Write,
}

/// A piece of the user's text on lines of its own, which the compiler's messages name by `label`.
pub(crate) fn piece(label: &str, text: &str) -> String {
    if text.is_empty() {
        // What follows then keeps the name of the last piece, which may have left a brace open.
        return "\n".into();
    }
    format!("\n#line 1 \"{label}\"\n{text}\n#line 1 \"{AFTER_PIECE}{label}\"\n")
}

impl Code {
    /// `functions` hold the pieces, and work in the type `own` besides those of the parameters.
    pub fn new(
        signature: Signature,
        kernel_names: Vec<String>,
        own: Option<&CType>,
        functions: &str,
    ) -> Result<Code> {
        static OPERATIONS: AtomicU64 = AtomicU64::new(0);
        let text = format!(
            "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n\
             {}{}{functions}",
            signature.macros()?,
            piece("preamble", &signature.preamble),
        );
        let mut hasher = Xxh3::new();
        (&text, &signature.options, &kernel_names).hash(&mut hasher);
        let includes = text.contains("include") || signature.options.contains("-include");
        if includes && !signature.has_fixed_headers {
            OPERATIONS.fetch_add(1, Ordering::Relaxed).hash(&mut hasher);
        }
        let dtypes = signature.types().chain(own).map(CType::dtype).collect();
        Ok(Code { signature, kernel_names, text, dtypes, digest: hasher.digest128() })
    }

    /// The kernel of this number. It is compiled unless the context has it.
    pub fn compile(
        &self,
        on: &Executor,
        variant: &Variant<impl Hash, impl Fn(&mut Source, usize, usize)>,
        kernel: usize,
    ) -> Result<Launcher> {
        let (name, key) = (&self.kernel_names[kernel], ("custom", self.digest, &variant.key));
        on.launcher_among(name, &key, variant.widest, |source, width| {
            self.write(on, source, variant, width);
            Ok(())
        })
    }

    /// Each kernel, in the program that [`compile`](Self::compile) tries first.
    pub fn kernels(
        &self,
        on: &Executor,
        variant: &Variant<impl Hash, impl Fn(&mut Source, usize, usize)>,
    ) -> Result<Vec<KernelText>> {
        let (mut source, width) = (Source::default(), on.group_size(variant.widest));
        on.write_prelude(&mut source, width);
        self.write(on, &mut source, variant, width);
        let source = source.finish(on.queue().device())?.source;
        let text = |name: &String| KernelText { name: name.clone(), source: source.clone() };
        Ok(self.kernel_names.iter().map(text).collect())
    }

    /// `source` has the prelude of the first kernel.
    fn write(
        &self,
        on: &Executor,
        source: &mut Source,
        variant: &Variant<impl Hash, impl Fn(&mut Source, usize, usize)>,
        width: usize,
    ) {
        source.follow_users_text(self.text.clone(), &self.signature.options, &self.dtypes);
        for (kernel, name) in self.kernel_names.iter().enumerate() {
            if kernel > 0 {
                on.write_prelude(source, width);
            }
            (variant.write)(source, kernel, width);
            source.end_part(name);
        }
    }
}
