//! The user's text of an operation, and compiling it together with one of the engine's kernels.

use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};

use xxhash_rust::xxh3::Xxh3;

use super::signature::{CType, Signature};
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::source::Source;
use crate::array::{DType, Executor, Result};

/// The whole program of one of an operation's kernels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelText {
    /// The name of the kernel's function.
    pub name: String,
    /// The OpenCL C, which is built with the signature's options.
    pub source: String,
}

/// All of an operation that comes before the engine's own text.
#[derive(Clone, Debug)]
pub(crate) struct Code {
    pub signature: Signature,
    text: String,
    /// The types that the device must have.
    dtypes: Vec<DType>,
    /// Stands for the text and the options in the keys of the context's cache.
    digest: u128,
}

/// One kernel of an operation.
pub(crate) struct Stage<'s, Key, Write> {
    pub name: &'s str,
    /// With the code, the name and the tuning, this determines what `write` does.
    pub key: Key,
    /// The largest work-group that suits it.
    pub widest: usize,
    /// Adds the engine's text for a width, in which the kernel is called `CLK_KERNEL_NAME`.
    pub write: Write,
}

/// A piece of the user's text on lines of its own, which the compiler's messages name by `label`.
pub(crate) fn piece(label: &str, text: &str) -> String {
    format!("\n#line 1 \"{label}\"\n{text}\n#line 1 \"clkeep\"\n")
}

impl Code {
    /// `functions` hold the pieces, and work in the type `own` besides those of the parameters.
    pub fn new(signature: Signature, own: Option<&CType>, functions: &str) -> Result<Code> {
        static OPERATIONS: AtomicU64 = AtomicU64::new(0);
        let text = format!(
            "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n\
             {}{}{functions}",
            signature.macros()?,
            piece("preamble", &signature.preamble),
        );
        let mut hasher = Xxh3::new();
        (&text, &signature.options).hash(&mut hasher);
        let includes = text.contains("include") || signature.options.contains("-include");
        if includes && !signature.has_fixed_headers {
            OPERATIONS.fetch_add(1, Ordering::Relaxed).hash(&mut hasher);
        }
        let dtypes = signature.types().chain(own).map(CType::dtype).collect();
        Ok(Code { signature, text, dtypes, digest: hasher.digest128() })
    }

    /// Compiles a kernel, unless the context has it.
    pub fn compile(
        &self,
        on: &Executor,
        stage: &Stage<impl Hash, impl Fn(&mut Source, usize)>,
    ) -> Result<Launcher> {
        on.launcher(stage.name, &(self.digest, &stage.key), stage.widest, |source, width| {
            self.write(source, stage, width);
            Ok(())
        })
    }

    /// The program that [`compile`](Self::compile) tries first.
    pub fn kernel_text(
        &self,
        on: &Executor,
        stage: &Stage<impl Hash, impl Fn(&mut Source, usize)>,
    ) -> Result<KernelText> {
        let (mut source, width) = (Source::default(), on.group_size(stage.widest));
        on.write_prelude(&mut source, width);
        self.write(&mut source, stage, width);
        Ok(KernelText {
            name: stage.name.into(),
            source: source.finish(on.queue().device())?.source,
        })
    }

    fn write(
        &self,
        source: &mut Source,
        stage: &Stage<impl Hash, impl Fn(&mut Source, usize)>,
        width: usize,
    ) {
        let head = format!("#define CLK_KERNEL_NAME {}\n{}", stage.name, self.text);
        source.follow_users_text(head, &self.signature.options, &self.dtypes);
        (stage.write)(source, width);
    }
}
