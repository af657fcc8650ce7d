//! The terms in which the table describes an entry point.

use crate::commands::Work;
use crate::objects::Kind;

/// What a parameter is. A list's length is the parameter before it.
#[derive(Clone, Copy, PartialEq)]
#[allow(clippy::upper_case_acronyms)]
pub enum Role {
    Int,
    Uint,
    Bits,
    Size,
    Pointer,
    Blocking,
    Device,
    Context,
    Queue,
    Mem,
    Sampler,
    Program,
    Kernel,
    Event,
    SVM,
    HostOrSVM,
    Events,
    Mems,
    Programs,
    SVMs,
    WaitList,
    EventOut,
    StatusOut,
}

impl Role {
    /// The kind of object that the parameter names, and whether it is a list of them.
    pub fn names(self) -> Option<(Kind, bool)> {
        Some(match self {
            Self::Device => (Kind::Device, false),
            Self::Context => (Kind::Context, false),
            Self::Queue => (Kind::Queue, false),
            Self::Mem => (Kind::Mem, false),
            Self::Sampler => (Kind::Sampler, false),
            Self::Program => (Kind::Program, false),
            Self::Kernel => (Kind::Kernel, false),
            Self::Event => (Kind::Event, false),
            Self::SVM | Self::HostOrSVM => (Kind::SVM, false),
            Self::Events | Self::WaitList => (Kind::Event, true),
            Self::Mems => (Kind::Mem, true),
            Self::Programs => (Kind::Program, true),
            Self::SVMs => (Kind::SVM, true),
            _ => return None,
        })
    }
}

/// What a call does to the books.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Plain,
    Query,
    Retain,
    Release,
    Create(Kind),
    CreateMany(Kind),
    CreateBuffer,
    CreateQueue,
    CreateUserEvent,
    CloneKernel,
    AllocateSVM,
    FreeSVM,
    SetArgument,
    SetSVMArgument,
    SetExecInfo,
    Enqueue(Work),
    SetStatus,
    Flush,
    Finish,
    Wait,
    Watch,
    Poll,
}

/// A row of the table of entry points.
pub struct Entry {
    pub name: &'static str,
    pub roles: &'static [Role],
    pub effect: Effect,
    pub returns_status: bool,
    pub forward: fn(&[u64]) -> u64,
}

/// A C argument or result, carried in 64 bits.
pub trait Word {
    const IS_STATUS: bool = false;
    fn pack(self) -> u64;
    fn unpack(word: u64) -> Self;
}

macro_rules! words {
    ($($type:ty: $is_status:literal),*) => {$(
        impl Word for $type {
            const IS_STATUS: bool = $is_status;
            fn pack(self) -> u64 { self as _ }
            fn unpack(word: u64) -> Self { word as _ }
        }
    )*};
}
words!(i32: true, u32: false, u64: false, usize: false);

impl Word for () {
    fn pack(self) -> u64 {
        0
    }
    fn unpack(_: u64) {}
}
