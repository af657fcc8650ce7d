//! Running a piece of C once for each index.

use super::call::{Argument, Call, Indices};
use super::code::{Code, KernelText, Variant, piece};
use super::signature::Signature;
use crate::Arg;
use crate::array::codegen::args::{Args, IndexWidth};
use crate::array::codegen::source::Source;
use crate::array::{Executor, Result};

/// Some drivers count work-items in 32 bits.
const ITEMS_PER_LAUNCH: usize = 1 << 30;

/// The pieces of an [`Elementwise`]. Each sees the parameters, the `long i`, and `n`, the length of
/// the first array. A `&str` converts to an operation alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct ElementwiseCode<'a> {
    /// Statements that run for each `i`. `continue` ends them early.
    pub operation: &'a str,
    /// Statements that each work-item runs first, even one that is beyond the last index.
    pub before: &'a str,
    /// The same, last.
    pub after: &'a str,
}

impl<'a> From<&'a str> for ElementwiseCode<'a> {
    fn from(operation: &'a str) -> Self {
        ElementwiseCode { operation, ..Default::default() }
    }
}

/// Statements that run once for each index `i`, in any order or all at once.
#[derive(Clone, Debug)]
pub struct Elementwise {
    code: Code,
}

/// A launch that is about to be made.
#[derive(Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// The kernel.
    pub kernel: KernelText,
    /// The number of work-items.
    pub global_size: usize,
    /// The number in each work-group.
    pub local_size: usize,
    /// All of the kernel's arguments.
    pub args: &'a [Arg<'a>],
}

/// Is shown each launch. An error stops the run.
pub type Observer<'a> = &'a dyn Fn(Launch) -> Result<()>;

impl Elementwise {
    /// Puts the kernel together. Nothing is compiled yet.
    pub fn new<'a>(signature: Signature, code: impl Into<ElementwiseCode<'a>>) -> Result<Self> {
        let ElementwiseCode { operation, before, after } = code.into();
        // The name alone may be that of a built-in function.
        let name = format!("clk_{}", signature.name);
        let kernel = format!(
            "__kernel void {name}(
    CLK_KERNEL_PARAMS long clk_start, long clk_step, long clk_count, long clk_size)
{{
    CLK_UNPACK
    {n}
    long i = clk_start + (long)get_global_id(0) * CLK_STEP;{before};
    if ((long)get_global_id(0) < clk_count) do {{{operation};
    }} while (0);{after};
}}
",
            n = signature.unless_taken("n", "const long n = clk_size;"),
            before = piece("before", before),
            operation = piece("operation", operation),
            after = piece("after", after),
        );
        Ok(Elementwise { code: Code::new(signature, vec![name], None, &kernel)? })
    }

    /// Enqueues the statements for `indices`, by default those of the first array.
    ///
    /// # Safety
    /// At these indices the code stays inside its arguments, has no data race, and uses each array
    /// as its [`Parameter`](super::Parameter) says. Named types have the sizes that they claim, and
    /// each declared parameter is given what it takes.
    #[track_caller]
    pub unsafe fn run(
        &self,
        on: &Executor,
        arguments: &[Argument],
        indices: Option<Indices>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run_observed(on, arguments, indices, None) }
    }

    /// Like [`run`](Self::run), and shows each launch to `observer` first, as a debugger would want.
    ///
    /// # Safety
    /// As for `run`.
    #[track_caller]
    pub unsafe fn run_observed(
        &self,
        on: &Executor,
        arguments: &[Argument],
        indices: Option<Indices>,
        observer: Option<Observer>,
    ) -> Result<()> {
        crate::profile::note_line();
        let call = Call::new(&self.code.signature, arguments, indices)?;
        let Indices { start, step, count } = call.indices;
        let variant = variant(on, step != 1);
        let launcher = self.code.compile(on, &variant, 0)?;
        call.run(on, |call| {
            for done in (0..count).step_by(ITEMS_PER_LAUNCH) {
                let items = (count - done).min(ITEMS_PER_LAUNCH);
                let mut args = Args::default();
                call.pass_arguments(&mut args)?;
                for number in [start + done as i64 * step, step, items as i64, call.size as i64] {
                    args.index(number as isize, IndexWidth::Wide);
                }
                let groups = items.div_ceil(launcher.width);
                if let Some(observer) = observer {
                    observer(Launch {
                        kernel: self.code.kernels(on, &variant)?.remove(0),
                        global_size: groups * launcher.width,
                        local_size: launcher.width,
                        args: &args.iter().collect::<Vec<_>>(),
                    })?;
                }
                // SAFETY: the arguments are those of the kernel above, and the caller vouches for
                // its pieces.
                unsafe { on.launch_with(&launcher, groups, &args) }?;
            }
            Ok(())
        })
    }

    /// The kernel that runs for indices with a step of one.
    pub fn kernels(&self, on: &Executor) -> Result<Vec<KernelText>> {
        self.code.kernels(on, &variant(on, false))
    }

    /// Compiles that kernel, so that faults in the code show now.
    #[track_caller]
    pub fn compile(&self, on: &Executor) -> Result<()> {
        crate::profile::note_line();
        self.code.compile(on, &variant(on, false), 0).map(drop)
    }
}

/// The kernel is all in the user's text. Its loads become vectors only if the step is known to be one.
fn variant(on: &Executor, has_step: bool) -> Variant<bool, impl Fn(&mut Source, usize, usize)> {
    Variant {
        key: has_step,
        widest: on.tuning().pointwise_width,
        write: move |source: &mut Source, _, _| {
            source.define_for_user("CLK_STEP", if has_step { "clk_step" } else { "1" });
        },
    }
}
