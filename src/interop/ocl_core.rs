//! Conversions for `ocl-core`, whose types `ocl`'s dereference to.

use ocl_core as core;

use super::{ForeignBuffer, conversions, reference, unpooled_reference};
use crate::driver::{RawHandle, kind};
use crate::{Buffer, Context, Device, Event, Image, Kernel, Platform, Program, Queue, Sampler};

conversions! {
    core::PlatformId => Platform: |theirs| Self::from_raw(theirs.as_ptr());
    core::DeviceId => Device: |theirs| Self::retain_raw(theirs.as_raw());
    core::Context => Context: |theirs| Self::retain_raw(theirs.as_ptr());
    core::CommandQueue => Queue: |theirs| Self::retain_raw(theirs.as_ptr());
    core::Mem => Buffer: |theirs| Self::retain_raw(theirs.as_ptr());
    core::Mem => Image: |theirs| Self::retain_raw(theirs.as_ptr());
    core::Sampler => Sampler: |theirs| Self::retain_raw(theirs.as_ptr());
    core::Program => Program: |theirs| Self::retain_raw(theirs.as_ptr());
    core::Kernel => Kernel: |theirs| Self::retain_raw(theirs.as_ptr());
    core::Event => Event: |theirs| Self::retain_raw(*theirs.as_ptr_ref());

    Platform => core::PlatformId: |ours| Ok(Self::from_raw(ours.as_raw()));
    Device => core::DeviceId: |ours| Ok(Self::from_raw(ours.as_raw()));
    Context => core::Context:
        |ours| Ok(Self::from_raw_create_ptr(reference::<kind::Context>(ours.as_raw())?));
    Queue => core::CommandQueue:
        |ours| Ok(Self::from_raw_create_ptr(reference::<kind::Queue>(ours.as_raw())?));
    Image => core::Mem: |ours| Ok(Self::from_raw_create_ptr(unpooled_reference(ours)?));
    Sampler => core::Sampler:
        |ours| Ok(Self::from_raw_create_ptr(reference::<kind::Sampler>(ours.as_raw())?));
    Program => core::Program:
        |ours| Ok(Self::from_raw_create_ptr(reference::<kind::Program>(ours.as_raw())?));
    Kernel => core::Kernel:
        |ours| Ok(Self::from_raw_create_ptr(reference::<kind::Kernel>(ours.as_raw())?));
    Event => core::Event: |ours| {
        ours.flush()?;
        Ok(Self::from_raw_create_ptr(reference::<kind::Event>(ours.as_raw())?))
    };
}

impl ForeignBuffer for core::Mem {
    unsafe fn adopt_raw(raw: RawHandle) -> Self {
        // SAFETY: the caller gives up a reference to a buffer.
        unsafe { Self::from_raw_create_ptr(raw) }
    }
}
