//! A kernel's parameters, and the arguments that fit them.

use bytemuck::Pod;
use opencl_sys as cl;

use crate::census::Kind;
use crate::context::Context;
use crate::driver::{RawHandle, info};
use crate::error::Result;
use crate::memory::{ImageType, Memory};
use crate::queue::{Queue, QueueProperties};
use crate::sampler::Sampler;

/// One argument of an untyped launch. [`TypedKernel`](crate::TypedKernel) checks more.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Arg<'a> {
    /// Memory that the kernel only reads: the parameter is `const`, `constant` or `read_only`.
    Read(&'a Memory),
    /// Memory that the kernel writes, and perhaps reads.
    Write(&'a Memory),
    /// The bytes of any value, of which only the number is checked. See [`Arg::value`].
    Value(&'a [u8]),
    /// A scalar or a vector, from [`Arg::value`].
    #[non_exhaustive]
    Number {
        /// The value.
        bytes: &'a [u8],
        /// What each lane holds.
        kind: NumberKind,
        /// The bytes of each lane.
        width: u8,
    },
    /// This many bytes of local memory.
    Local(usize),
    /// A null pointer.
    Null,
    /// A sampler.
    Sampler(&'a Sampler),
    /// A queue on the device, to which the kernel enqueues other kernels.
    Queue(&'a Queue),
}

impl<'a> Arg<'a> {
    /// A scalar, a [vector](crate::vector) or a struct, passed by value.
    ///
    /// A launch refuses one of the wrong size, an integer for a floating-point number, and the
    /// reverse. Mind that to Rust a bare `2` is an `i32`, and `2.0` an `f64`.
    #[inline]
    pub fn value<T: Pod>(value: &'a T) -> Self {
        let bytes = bytemuck::bytes_of(value);
        match NumberType::of::<T>() {
            Some(NumberType { kind, width, .. }) => {
                Self::Number { bytes, kind, width: width as u8 }
            }
            None => Self::Value(bytes),
        }
    }

    #[inline]
    pub(super) fn context(self) -> Option<&'a Context> {
        match self {
            Self::Read(memory) | Self::Write(memory) => Some(memory.context()),
            Self::Sampler(sampler) => Some(sampler.context()),
            Self::Queue(queue) => Some(queue.context()),
            Self::Value(_) | Self::Number { .. } | Self::Local(_) | Self::Null => None,
        }
    }

    #[inline]
    pub(super) fn object_type(self) -> Option<ObjectType> {
        match self {
            Self::Read(memory) | Self::Write(memory) if memory.kind() == Kind::Pipe => {
                Some(ObjectType::Pipe)
            }
            Self::Read(memory) | Self::Write(memory) => {
                memory.image_layout().map(|layout| ObjectType::Image(Some(layout.image_type())))
            }
            Self::Sampler(_) => Some(ObjectType::Sampler),
            Self::Queue(queue) if queue.properties().contains(QueueProperties::ON_DEVICE) => {
                Some(ObjectType::Queue)
            }
            _ => None,
        }
    }

    pub(super) fn description(self) -> String {
        let plain = match self {
            Self::Value(_) | Self::Number { .. } => "a value or host data",
            Self::Local(_) => "local memory",
            Self::Null => "a null pointer",
            Self::Queue(_) => "a queue on the host",
            _ => "device memory",
        };
        self.object_type().map_or(plain.into(), |object| object.to_string())
    }
}

/// A type of parameter that takes an OpenCL object other than a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ObjectType {
    /// An image, of this type if the parameter spells it out.
    Image(Option<ImageType>),
    /// A pipe.
    Pipe,
    /// A sampler.
    Sampler,
    /// A queue on the device.
    Queue,
}

impl std::fmt::Display for ObjectType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Image(Some(image_type)) => write!(f, "an {}", image_type.c_name()),
            Self::Image(None) => f.write_str("an image"),
            Self::Pipe => f.write_str("a pipe"),
            Self::Sampler => f.write_str("a sampler"),
            Self::Queue => f.write_str("a queue on the device"),
        }
    }
}

/// Where a parameter points, if it is a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    /// It takes device memory.
    Global,
    /// It takes device memory, which the kernel cannot write.
    Constant,
    /// It takes a size of local memory.
    Local,
    /// It takes a value.
    Private,
}

/// What a built-in number type holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are C's")]
pub enum NumberKind {
    Signed,
    Unsigned,
    Float,
}

/// A built-in scalar or vector type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberType {
    /// What each lane holds.
    pub kind: NumberKind,
    /// The bytes of each lane.
    pub width: usize,
    /// One for a scalar.
    pub lanes: usize,
}

impl NumberType {
    pub(super) fn parse(name: &str) -> Option<Self> {
        use NumberKind::{Float, Signed, Unsigned};
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes = match &name[scalar.len()..] {
            "" => 1,
            digits @ ("2" | "3" | "4" | "8" | "16") => digits.parse().ok()?,
            _ => return None,
        };
        let (kind, width) = match scalar.replace("unsigned ", "u").trim_start_matches("signed ") {
            "char" => (Signed, 1),
            "uchar" => (Unsigned, 1),
            "short" => (Signed, 2),
            "ushort" => (Unsigned, 2),
            "int" => (Signed, 4),
            "uint" => (Unsigned, 4),
            "long" => (Signed, 8),
            "ulong" => (Unsigned, 8),
            "half" => (Float, 2),
            "float" => (Float, 4),
            "double" => (Float, 8),
            _ => return None,
        };
        Some(Self { kind, width, lanes })
    }

    /// Its size in bytes. Three lanes take as much as four.
    #[inline]
    pub fn size(self) -> usize {
        self.width * self.lanes.next_power_of_two()
    }
}

/// One parameter, as the kernel's source declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type's name, without qualifiers.
    pub type_name: String,
    /// Where it points.
    pub space: AddressSpace,
    /// Its type, if that is spelled as a built-in scalar or vector.
    pub number_type: Option<NumberType>,
    /// Its type, if it takes an image, a pipe, a sampler or a queue.
    pub object_type: Option<ObjectType>,
    /// Whether it is a `const` or `constant` pointer, or a `read_only` image.
    pub is_read_only: bool,
}

impl Parameter {
    /// The parameters of a kernel, or none if its program was built without keeping them.
    ///
    /// # Safety
    /// `kernel` is alive, and has `count` parameters.
    pub(super) unsafe fn read_all(kernel: RawHandle, count: usize) -> Result<Vec<Self>> {
        // SAFETY: the caller's promise, and each answer goes to a buffer of its own size.
        let read = |index| unsafe {
            let space = match info!(clGetKernelArgInfo(
                kernel,
                index,
                cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER
            ))? {
                cl::CL_KERNEL_ARG_ADDRESS_GLOBAL => AddressSpace::Global,
                cl::CL_KERNEL_ARG_ADDRESS_CONSTANT => AddressSpace::Constant,
                cl::CL_KERNEL_ARG_ADDRESS_LOCAL => AddressSpace::Local,
                _ => AddressSpace::Private,
            };
            let type_name: String =
                info!(clGetKernelArgInfo(kernel, index, cl::CL_KERNEL_ARG_TYPE_NAME))?;
            let name = info!(clGetKernelArgInfo(kernel, index, cl::CL_KERNEL_ARG_NAME))?;
            let access: u32 =
                info!(clGetKernelArgInfo(kernel, index, cl::CL_KERNEL_ARG_ACCESS_QUALIFIER))?;
            let qualifiers: u64 =
                info!(clGetKernelArgInfo(kernel, index, cl::CL_KERNEL_ARG_TYPE_QUALIFIER))?;
            let object_type = match type_name.as_str() {
                _ if qualifiers & u64::from(cl::CL_KERNEL_ARG_TYPE_PIPE) != 0 => {
                    Some(ObjectType::Pipe)
                }
                "sampler_t" => Some(ObjectType::Sampler),
                "queue_t" => Some(ObjectType::Queue),
                name if name.ends_with('*') || space == AddressSpace::Private => None,
                _ if access == cl::CL_KERNEL_ARG_ACCESS_NONE => None,
                name => Some(ObjectType::Image(ImageType::from_c_name(name))),
            };
            let number_type = NumberType::parse(&type_name).filter(|_| object_type.is_none());
            let is_read_only = match object_type {
                Some(ObjectType::Image(_)) => access == cl::CL_KERNEL_ARG_ACCESS_READ_ONLY,
                None if space == AddressSpace::Global => {
                    qualifiers & u64::from(cl::CL_KERNEL_ARG_TYPE_CONST) != 0
                }
                _ => space == AddressSpace::Constant,
            };
            Ok(Self { name, space, number_type, object_type, type_name, is_read_only })
        };
        match (0..count as u32).map(read).collect::<Result<_>>() {
            Err(error) if error.status() == cl::CL_KERNEL_ARG_INFO_NOT_AVAILABLE => Ok(Vec::new()),
            result => result,
        }
    }

    /// Why `arg` has the wrong type or access, though the driver would take it.
    #[inline]
    pub(super) fn mismatch(&self, arg: Arg<'_>) -> Option<String> {
        match arg {
            Arg::Number { bytes, kind, width } => {
                self.number_type?.mismatch(bytes.len(), kind, width.into())
            }
            Arg::Read(memory) if !self.is_read_only => self.may_write(memory),
            _ => None,
        }
    }

    #[cold]
    fn may_write(&self, memory: &Memory) -> Option<String> {
        let is_allowed = memory.block().kernels_only_read || memory.kind() == Kind::Pipe;
        // Memory for a parameter that takes none gets a better message from `objection`.
        (!is_allowed && self.space == AddressSpace::Global).then(|| {
            "the kernel may write it: declare it `const` or `read_only`, or pass `Arg::Write`"
                .into()
        })
    }

    /// The status and the reason with which to refuse an argument that does not fit.
    #[inline]
    pub(super) fn objection(&self, arg: Arg<'_>) -> Option<(i32, String)> {
        use AddressSpace::{Constant, Global, Local, Private};
        let fits = match (self.object_type, arg.object_type()) {
            (None, None) => match (self.space, arg) {
                (Global | Constant, Arg::Read(_) | Arg::Write(_) | Arg::Null)
                | (Local, Arg::Local(_)) => true,
                (Private, Arg::Value(bytes) | Arg::Number { bytes, .. }) => {
                    let size = self.number_type?.size();
                    let wrong = || format!("it takes {size} bytes, not {}", bytes.len());
                    return (size != bytes.len()).then(|| (cl::CL_INVALID_ARG_SIZE, wrong()));
                }
                _ => false,
            },
            (Some(ObjectType::Image(None)), Some(ObjectType::Image(_))) => true,
            // Under a typedef's name, only `Kernel::check_arg` can tell these from a struct.
            (None, Some(ObjectType::Sampler | ObjectType::Queue)) => {
                self.space == Private && self.number_type.is_none()
            }
            (wanted, given) => wanted == given,
        };
        if fits {
            return None;
        }
        let plain = match self.space {
            Global | Constant => "device memory",
            Local => "a size of local memory",
            Private => "a value",
        };
        let wanted = self.object_type.map_or(plain.into(), |object| object.to_string());
        let given = arg.description();
        Some((cl::CL_INVALID_ARG_VALUE, format!("it takes {wanted}, not {given}")))
    }
}
