//! A kernel's parameters, declared once for both Rust and OpenCL C.
//!
//! [`parameters!`] makes a struct, each field of which is a [`Parameter`]. From it,
//! [`Source::parameters`] derives these, and `Executor::launch_groups` the arguments:
//!
//! | In C | What it is |
//! |---|---|
//! | `PARAMETERS` | The kernel's parameter list |
//! | `ARRAYS` | The kernel's first statement. It points each array's name at its first element |
//! | `plan` | A struct of the numbers, flags and walks, under their names |
//!
//! | A field's type | Its text | In C |
//! |---|---|---|
//! | `usize`, `isize`, `bool` | | `plan.name` |
//! | [`In`], [`Out`], [`InOut`], [`PartlyOut`] | The type of a stored element | `name` |
//! | An `Option` of one of those | The same | `name`, and `plan.has_name` |
//! | [`Number`] | Its type | `name` |
//! | `&Walk` | Its rank | `plan.name`, for `LOCATE` in `walk.cl` |
//! | [`Inputs`](super::inputs::Inputs) | | What `Source::inputs` describes |
//! | Another block | | Its fields |

use super::args::Args;
use super::source::Source;
use super::walk::Walk;
use crate::array::{Array, DType, Result, Scalar};
use crate::lifetime::Runs;

/// Declares a block of parameters: a struct whose fields may be followed by `= "text"`.
macro_rules! parameters {
    (
        $(#[$about:meta])*
        $visibility:vis struct $block:ident<$life:lifetime> {
            $($(#[$doc:meta])* $name:ident: $type:ty $(= $text:literal)?,)*
        }
    ) => {
        $(#[$about])*
        $visibility struct $block<$life> {
            $($(#[$doc])* $visibility $name: $type,)*
        }

        const _: () = {
            use $crate::array::codegen::args::Args;
            use $crate::array::codegen::params::{Declarations, Parameter};

            impl<$life> Parameter<$life> for $block<$life> {
                fn declare(_: &str, _: &str, to: &mut Declarations) {
                    $(<$type as Parameter>::declare(stringify!($name), concat!($($text)?), to);)*
                }

                #[inline]
                fn pass(&self, args: &mut Args<$life>) -> $crate::array::Result<()> {
                    $(self.$name.pass(args)?;)*
                    Ok(())
                }
            }
        };
    };
}
pub(crate) use parameters;

/// A value that a kernel can be given. The two methods add the same things in the same order.
pub(crate) trait Parameter<'a> {
    /// Adds the C for a field of this type, which has `text` after it.
    fn declare(name: &str, text: &str, to: &mut Declarations);
    /// Adds the arguments.
    fn pass(&self, args: &mut Args<'a>) -> Result<()>;
}

/// The C for a block.
#[derive(Default)]
pub(crate) struct Declarations {
    /// The parameters that follow `plan`, each after a comma.
    pub(super) list: String,
    plan_fields: String,
    array_statements: String,
}

impl Declarations {
    /// Adds to the parameter list, and to the statements of `ARRAYS`.
    pub fn add(&mut self, parameters: &str, statements: &str) {
        self.list += parameters;
        self.array_statements += statements;
    }
}

impl Source {
    /// Declares `PARAMETERS`, `ARRAYS` and `plan_t` for the block `P`.
    pub fn parameters<'a, P: Parameter<'a>>(&mut self) {
        let mut text = Declarations::default();
        P::declare("", "", &mut text);
        let Declarations { list, plan_fields, array_statements } = text;
        self.push(&format!("typedef struct {{{plan_fields} }} plan_t;"));
        self.push(&format!("#define PARAMETERS const plan_t plan{list}"));
        self.push(&format!("#define ARRAYS{array_statements}"));
    }
}

macro_rules! plan_words {
    ($($type:ty => $c:literal),*) => {$(
        impl Parameter<'_> for $type {
            fn declare(name: &str, _: &str, to: &mut Declarations) {
                to.plan_fields += &format!(" {} {name};", $c);
            }

            #[inline]
            fn pass(&self, args: &mut Args) -> Result<()> {
                args.plan_word(*self as u64);
                Ok(())
            }
        }
    )*};
}
plan_words!(usize => "ulong", isize => "long", bool => "ulong");

/// Whether the kernel has next to no use for the arrays that follow, so that a profile should not
/// count their bytes. It is nothing in C.
pub(crate) struct RestIsIdle(pub bool);

impl Parameter<'_> for RestIsIdle {
    fn declare(_: &str, _: &str, _: &mut Declarations) {}

    fn pass(&self, args: &mut Args) -> Result<()> {
        if self.0 {
            args.stop_counting();
        }
        Ok(())
    }
}

/// An array that the kernel reads.
#[derive(Clone, Copy)]
pub(crate) struct In<'a>(pub &'a Array);
/// An array of which the kernel writes every element. No other parameter has any of them.
#[derive(Clone, Copy)]
pub(crate) struct Out<'a>(pub &'a Array);
/// An array that the kernel changes, so that its old values matter. No other parameter has them.
#[derive(Clone, Copy)]
pub(crate) struct InOut<'a>(pub &'a Array);

macro_rules! arrays {
    ($($role:ident => $qualifier:literal $add:ident),*) => {$(
        impl<'a> Parameter<'a> for $role<'a> {
            fn declare(name: &str, element: &str, to: &mut Declarations) {
                let pointer = format!("__global {}{element} *", $qualifier);
                to.list += &format!(", {pointer}restrict {name}_memory");
                to.plan_fields += &format!(" ulong {name}_offset;");
                to.array_statements +=
                    &format!(" {pointer}{name} = {name}_memory + plan.{name}_offset;");
            }

            #[inline]
            fn pass(&self, args: &mut Args<'a>) -> Result<()> {
                args.$add(self.0).plan_word(self.0.layout().offset() as u64);
                Ok(())
            }
        }

        /// No argument is null, so the last output before an absent array stands in for it.
        impl<'a> Parameter<'a> for Option<$role<'a>> {
            fn declare(name: &str, element: &str, to: &mut Declarations) {
                bool::declare(&format!("has_{name}"), "", to);
                $role::declare(name, element, to);
            }

            #[inline]
            fn pass(&self, args: &mut Args<'a>) -> Result<()> {
                self.is_some().pass(args)?;
                match self {
                    Some(array) => array.pass(args),
                    None => 0usize.pass(args.stand_in()),
                }
            }
        }
    )*};
}
arrays!(In => "const " reads, Out => "" overwrites, InOut => "" changes);

/// An array of which the kernel writes some elements and reads none. If they are given, these runs
/// are among what it writes.
pub(crate) struct PartlyOut<'a>(pub &'a Array, pub Option<&'a Runs>);

impl<'a> Parameter<'a> for PartlyOut<'a> {
    fn declare(name: &str, element: &str, to: &mut Declarations) {
        Out::declare(name, element, to);
    }

    fn pass(&self, args: &mut Args<'a>) -> Result<()> {
        self.0.layout().offset().pass(args.writes_some(self.0, self.1))
    }
}

/// A number, passed as an item of this type.
pub(crate) struct Number(pub Scalar, pub DType);

impl Parameter<'_> for Number {
    fn declare(name: &str, ty: &str, to: &mut Declarations) {
        to.list += &format!(", const {ty} {name}");
    }

    fn pass(&self, args: &mut Args) -> Result<()> {
        args.scalar(self.0, self.1).map(drop)
    }
}

impl Parameter<'_> for &Walk {
    fn declare(name: &str, rank: &str, to: &mut Declarations) {
        to.plan_fields += &format!(" axis_t {name}[{rank}];");
    }

    #[inline]
    fn pass(&self, args: &mut Args) -> Result<()> {
        for (axis, &extent) in self.shape.iter().enumerate() {
            // Kernels divide by it.
            args.plan_word(extent.max(1) as u64);
            self.strides.iter().try_for_each(|strides| strides[axis].pass(args))?;
        }
        Ok(())
    }
}
