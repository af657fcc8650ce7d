//! A kernel's parameters as Rust types, and their check against the kernel's source.

use std::any::type_name;
use std::marker::PhantomData;

use bytemuck::Pod;

use crate::error::{Error, Result};
use crate::kernel::{AddressSpace, Kernel, NumberType, ObjectType, Parameter};
use crate::sampler::Sampler;

/// The parameter `global const T *` or `constant T *`. It takes a `&Buf<T>`, a slice or a
/// `&Tensor<T>`.
pub struct In<T>(PhantomData<fn() -> T>);

/// The parameter `global T *`, which the kernel may write and read. It takes a `&mut Buf<T>`, a
/// mutable slice or a `&mut Tensor<T>`.
pub struct Out<T>(PhantomData<fn() -> T>);

/// The parameter `local T *`, and its argument.
#[derive(Clone, Copy, Debug)]
pub struct Local<T> {
    pub(super) len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T> Local<T> {
    /// `len` elements for each work-group.
    #[inline]
    pub fn new(len: usize) -> Self {
        Self { len, element: PhantomData }
    }
}

/// A `read_only` image parameter. It takes an `&Image`, whose dimensions the launch checks.
pub struct ImageIn(());

/// A `write_only` or `read_write` image parameter. It takes an `&mut Image`.
pub struct ImageOut(());

/// One parameter in a [`Signature`]: [`In`], [`Out`], [`Local`], [`ImageIn`], [`ImageOut`],
/// [`Sampler`], or any `Pod` type, which is passed by value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no parameter of a kernel",
    note = "use `In<T>`, `Out<T>`, `Local<T>`, `ImageIn`, `ImageOut`, `Sampler` or a `Pod` type"
)]
pub trait Param {
    #[doc(hidden)]
    fn declaration() -> Declaration;
}

/// A kernel's parameters: a tuple of up to 24 [`Param`]s. That of one is written `(Out<f32>,)`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no signature of a kernel",
    note = "a signature is a tuple, such as `(In<f32>, Out<f32>, u32)` or `(Out<f32>,)`"
)]
pub trait Signature {
    #[doc(hidden)]
    fn declarations() -> Vec<Declaration>;
}

/// What the Rust side says of one parameter.
pub struct Declaration {
    role: Role,
    element: Option<ElementType>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    In,
    Out,
    Local,
    Value,
    ImageIn,
    ImageOut,
    Sampler,
}

struct ElementType {
    name: &'static str,
    size: usize,
    number: Option<NumberType>,
}

macro_rules! params {
    ($($type:ty => $role:ident $(of $element:ident)?,)*) => {$(
        impl<$($element: Pod)?> Param for $type {
            fn declaration() -> Declaration {
                Declaration { role: Role::$role, element: None $(.or(Some(ElementType {
                    name: type_name::<$element>(),
                    size: size_of::<$element>(),
                    number: NumberType::of::<$element>(),
                })))? }
            }
        }
    )*};
}

params! {
    In<T> => In of T,
    Out<T> => Out of T,
    Local<T> => Local of T,
    T => Value of T,
    ImageIn => ImageIn,
    ImageOut => ImageOut,
    Sampler => Sampler,
}

/// Refuses `declarations` unless they are the kernel's parameters.
pub(super) fn check(kernel: &Kernel, declarations: &[Declaration]) -> Result<()> {
    let (name, arity) = (kernel.name(), kernel.arity());
    if declarations.len() != arity {
        let own: Vec<_> = kernel.parameters().iter().map(in_c).collect();
        let own = if own.is_empty() { String::new() } else { format!(" ({})", own.join(", ")) };
        return Err(Error::Type(format!(
            "kernel `{name}` has {arity} parameters{own}, but the Rust signature has {}",
            declarations.len()
        )));
    } else if kernel.parameters().len() != arity {
        let cause = format!(
            "the driver has no signature of kernel `{name}`, and there is no source to read it \
             from. Use the untyped launch"
        );
        return Err(Error::Unsupported { call: "typed", cause });
    }
    for (index, (declared, parameter)) in declarations.iter().zip(kernel.parameters()).enumerate() {
        if let Some(advice) = declared.objection(kernel, index)? {
            return Err(Error::Type(format!(
                "parameter #{} of kernel `{name}` is `{}`, but the Rust signature has `{}`{advice}",
                index + 1,
                in_c(parameter),
                declared.in_rust(),
            )));
        }
    }
    Ok(())
}

impl Declaration {
    /// If it does not fit the kernel's parameter, what to say beyond that, which may be nothing.
    fn objection(&self, kernel: &Kernel, index: usize) -> Result<Option<String>> {
        let Some(role) = role_of(kernel, index)? else {
            return Ok(Some(": pipes and queues need the untyped launch".into()));
        };
        if role != self.role {
            let advice = match (role, self.role) {
                (Role::Out, Role::In) => ": use `Out`, or declare the pointer `const`",
                (Role::In, Role::Out) => ": use `In`",
                _ => "",
            };
            return Ok(Some(advice.into()));
        }
        // There is no layout for `void *`, which takes any type.
        let (Some(own), Some(layout)) = (&self.element, kernel.element_layout(index)?) else {
            return Ok(None);
        };
        if layout.size != own.size {
            let (theirs, own) = (layout.size, own.size);
            return Ok(Some(format!(
                ": the kernel's type has {theirs} bytes, and Rust's has {own}"
            )));
        }
        let fits = own.number.is_none_or(|number| layout.takes(number));
        Ok((!fits).then(String::new))
    }

    fn in_rust(&self) -> String {
        let path = self.element.as_ref().map_or("", |element| element.name);
        // Leaves out the modules, unless the type has parameters with modules of their own.
        let name = path.rsplit("::").next().filter(|_| !path.contains(['<', '['])).unwrap_or(path);
        match self.role {
            Role::In => format!("In<{name}>"),
            Role::Out => format!("Out<{name}>"),
            Role::Local => format!("Local<{name}>"),
            Role::Value => name.into(),
            Role::ImageIn => "ImageIn".into(),
            Role::ImageOut => "ImageOut".into(),
            Role::Sampler => "Sampler".into(),
        }
    }
}

/// What the kernel's source asks for. There is no role for a pipe or a queue.
fn role_of(kernel: &Kernel, index: usize) -> Result<Option<Role>> {
    let Parameter { space, is_read_only, .. } = kernel.parameters()[index];
    Ok(Some(match (kernel.object_type(index)?, space, is_read_only) {
        (Some(ObjectType::Image(_)), _, true) => Role::ImageIn,
        (Some(ObjectType::Image(_)), _, false) => Role::ImageOut,
        (Some(ObjectType::Sampler), ..) => Role::Sampler,
        (Some(ObjectType::Pipe | ObjectType::Queue), ..) => return Ok(None),
        (None, AddressSpace::Private, _) => Role::Value,
        (None, AddressSpace::Local, _) => Role::Local,
        (None, _, true) => Role::In,
        (None, _, false) => Role::Out,
    }))
}

/// A parameter much as the source has it.
fn in_c(parameter: &Parameter) -> String {
    let qualifiers = match (parameter.object_type, parameter.space, parameter.is_read_only) {
        (Some(ObjectType::Image(_)), _, true) => "read_only ",
        (Some(_), ..) | (_, AddressSpace::Private, _) => "",
        (_, AddressSpace::Global, true) => "global const ",
        (_, AddressSpace::Global, false) => "global ",
        (_, AddressSpace::Constant, _) => "constant ",
        (_, AddressSpace::Local, _) => "local ",
    };
    format!("{qualifiers}{} {}", parameter.type_name, parameter.name)
}
