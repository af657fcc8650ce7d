//! What pieces of C are given: their parameters, and the text that comes before them.

use crate::array::codegen::source::Source;
use crate::array::{DType, Error, Executor, Kind, Result};

/// A type in OpenCL C: that of a [`DType`], or one that is known by its name and its size.
///
/// A bool is a `uchar`, and a complex number is a vector of its two parts.
#[derive(Clone, Debug, Hash)]
pub struct CType {
    name: Option<String>,
    dtype: DType,
}

impl CType {
    /// A vector, or a type that the preamble declares, which takes `size` bytes. Arrays of it are
    /// [`DType::Opaque`], or of any type whose items make up one of these or the reverse.
    pub fn named(name: &str, size: u32) -> CType {
        CType { name: Some(name.into()), dtype: DType::Opaque(size) }
    }

    /// The type of a new array of these.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub(crate) fn size(&self) -> usize {
        self.dtype.size()
    }

    /// Its name in C.
    pub(crate) fn spelling(&self) -> Result<String> {
        match &self.name {
            Some(name) if self.size() == 0 => Err(Error::Type(format!("{name} has size zero"))),
            Some(name) => Ok(name.clone()),
            None if self.dtype.kind() == Kind::Opaque => {
                Err(Error::Type(format!("{} has no name in C: use CType::named", self.dtype)))
            }
            None => Ok(Source::default().ty(self.dtype)),
        }
    }

    /// Whether this may be a struct, and the driver one that cannot keep a row of those.
    pub(crate) fn is_lost_in_rows(&self, on: &Executor) -> bool {
        self.name.is_some() && on.queue().device().driver().loses_structs_in_rows()
    }

    /// Whether the elements of an array of `dtype` may be seen as these.
    pub(crate) fn can_view(&self, dtype: DType) -> bool {
        let (own, other) = (self.size(), dtype.size());
        match self.name {
            Some(_) => own.is_multiple_of(other) || other.is_multiple_of(own),
            None => dtype == self.dtype,
        }
    }
}

impl From<DType> for CType {
    fn from(dtype: DType) -> CType {
        match dtype {
            // The user's code loads and stores its elements itself.
            DType::Float16 => CType::named("half", 2),
            _ => CType { name: None, dtype },
        }
    }
}

impl std::fmt::Display for CType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.name {
            Some(name) => f.write_str(name),
            None => self.dtype.fmt(f),
        }
    }
}

/// Which elements of an array the code uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Indexing {
    /// `x[i]` at every `i`, and perhaps others. An array that is too short for that is refused.
    Every,
    /// `x[i]` at some `i`. Like `Every`, this pairs its elements with those of the first array.
    Some,
    /// Any, counted in the order of its memory.
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Access {
    Read,
    Change,
    Overwrite,
}

#[derive(Clone, Debug, Hash)]
pub(super) enum Role {
    Array(CType, Access, Indexing),
    Value(CType),
    Declared(String),
}

/// A name that the code can use, and what stands behind it.
#[derive(Clone, Debug, Hash)]
pub struct Parameter {
    pub(super) name: String,
    pub(super) role: Role,
    pub(super) is_only_at_i: bool,
}

impl Parameter {
    /// An array that the code only reads.
    pub fn input(name: &str, ty: impl Into<CType>) -> Parameter {
        Self::array(name, ty.into(), Access::Read)
    }

    /// An array that the code writes and never reads. If it is written at [every](Indexing::Every)
    /// index, an earlier failure no longer sticks to it.
    pub fn output(name: &str, ty: impl Into<CType>) -> Parameter {
        Self::array(name, ty.into(), Access::Overwrite)
    }

    /// An array that the code may both read and write.
    pub fn in_out(name: &str, ty: impl Into<CType>) -> Parameter {
        Self::array(name, ty.into(), Access::Change)
    }

    fn array(name: &str, ty: CType, access: Access) -> Parameter {
        Self::new(name, Role::Array(ty, access, Indexing::Every))
    }

    fn new(name: &str, role: Role) -> Parameter {
        Parameter { name: name.into(), role, is_only_at_i: false }
    }

    /// A number, a vector or a struct.
    pub fn value(name: &str, ty: impl Into<CType>) -> Parameter {
        Self::new(name, Role::Value(ty.into()))
    }

    /// Anything else that a kernel can take, such as `read_only image2d_t name`. Its argument is not
    /// checked against the `declaration`.
    pub fn declared(name: &str, declaration: &str) -> Parameter {
        Self::new(name, Role::Declared(declaration.into()))
    }

    /// Says which elements of an array the code uses. By default that is [`Indexing::Every`].
    pub fn indexed(mut self, indexing: Indexing) -> Parameter {
        if let Role::Array(_, _, own) = &mut self.role {
            *own = indexing;
        }
        self
    }

    /// Says that the code uses no element of an array but `x[i]`. A failure then neither comes from
    /// nor spreads to the rest of the memory that the array is a view of.
    pub fn only_at_i(self) -> Parameter {
        Parameter { is_only_at_i: true, ..self }
    }

    pub(super) fn is_written(&self) -> bool {
        matches!(self.role, Role::Array(_, Access::Change | Access::Overwrite, _))
    }
}

/// What all the pieces of one operation have in common.
#[derive(Clone, Debug, Default, Hash)]
pub struct Signature {
    /// What error messages and profilers call the operation. It is an identifier.
    pub name: String,
    /// The first array among the arguments for these sets the default range of `i`.
    pub parameters: Vec<Parameter>,
    /// Types, functions and macros for the pieces to use.
    pub preamble: String,
    /// Options for the compiler.
    pub options: String,
    /// Whether the files that the code includes never change. Otherwise each operation that includes
    /// any is compiled anew, even if an earlier one had the same text.
    pub has_fixed_headers: bool,
}

impl Signature {
    /// A signature with no preamble and no options.
    pub fn new(name: &str, parameters: impl IntoIterator<Item = Parameter>) -> Signature {
        let parameters = parameters.into_iter().collect();
        Signature { name: name.into(), parameters, ..Default::default() }
    }

    /// The `declaration` of the variable `name`, unless a parameter has that name.
    pub(crate) fn unless_taken<'t>(&self, name: &str, declaration: &'t str) -> &'t str {
        if self.parameters.iter().any(|parameter| parameter.name == name) {
            ""
        } else {
            declaration
        }
    }

    /// The types of the arrays and the values.
    pub(super) fn types(&self) -> impl Iterator<Item = &CType> {
        self.parameters.iter().filter_map(|parameter| match &parameter.role {
            Role::Array(ty, ..) | Role::Value(ty) => Some(ty),
            Role::Declared(_) => None,
        })
    }

    /// Defines these. Each entry of a list is followed by a comma.
    ///
    /// - `CLK_KERNEL_PARAMS`: a kernel's parameters, with each array as a base and an offset in bytes
    /// - `CLK_UNPACK`: statements that join those into pointers
    /// - `CLK_PARAMS` and `CLK_ARGS`: the parameters and the arguments of a function
    pub(super) fn macros(&self) -> Result<String> {
        let [mut of_kernel, mut unpack, mut of_function, mut arguments] =
            [const { String::new() }; 4];
        check_identifier(&self.name, "a kernel")?;
        for Parameter { name, role, .. } in &self.parameters {
            check_identifier(name, "a parameter")?;
            let declaration = match role {
                Role::Array(ty, ..) => format!("__global {} *{name}", ty.spelling()?),
                Role::Value(ty) => format!("{} {name}", ty.spelling()?),
                Role::Declared(declaration) => declaration.replace('\n', " "),
            };
            of_kernel += &match role {
                Role::Array(ty, ..) => {
                    let address = format!("(__global char *){name}__base + {name}__offset");
                    unpack +=
                        &format!(" {declaration} = (__global {} *)({address});", ty.spelling()?);
                    format!(" {declaration}__base, long {name}__offset,")
                }
                _ => format!(" {declaration},"),
            };
            of_function += &format!(" {declaration},");
            arguments += &format!(" {name},");
        }
        Ok(format!(
            "#define CLK_KERNEL_PARAMS{of_kernel}\n#define CLK_UNPACK{unpack}\n\
             #define CLK_PARAMS{of_function}\n#define CLK_ARGS{arguments}\n"
        ))
    }
}

fn check_identifier(name: &str, what: &str) -> Result<()> {
    let is_word = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if is_word && name.starts_with(|letter: char| !letter.is_numeric()) {
        return Ok(());
    }
    Err(Error::Value(format!("'{name}' is not a valid name for {what}")))
}
