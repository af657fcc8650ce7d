//! Conversions for `opencl3`. It has no way to wrap a program, so those only come in.

use opencl3::command_queue::CommandQueue;
use opencl3::memory::{self, ClMem};
use opencl3::{context, device, event, kernel, platform, program};

use super::{ForeignBuffer, RetainFrom, conversions, reference, unpooled_reference};
use crate::driver::{RawHandle, kind};
use crate::error::Result;
use crate::{Buffer, Context, Device, Event, Image, Kernel, Platform, Program, Queue, Sampler};

conversions! {
    platform::Platform => Platform: |theirs| Self::from_raw(theirs.id());
    device::Device => Device: |theirs| Self::retain_raw(theirs.id());
    context::Context => Context: |theirs| Self::retain_raw(theirs.get());
    CommandQueue => Queue: |theirs| Self::retain_raw(theirs.get());
    memory::Image => Image: |theirs| Self::retain_raw(theirs.get());
    memory::Sampler => Sampler: |theirs| Self::retain_raw(theirs.get());
    program::Program => Program: |theirs| Self::retain_raw(theirs.get());
    kernel::Kernel => Kernel: |theirs| Self::retain_raw(theirs.get());
    event::Event => Event: |theirs| Self::retain_raw(theirs.get());

    Platform => platform::Platform: |ours| Ok(Self::new(ours.as_raw()));
    Device => device::Device: |ours| Ok(Self::new(ours.as_raw()));
    Context => context::Context: |ours| {
        let devices: Vec<_> = ours.devices().iter().map(Device::as_raw).collect();
        Ok(Self::new(reference::<kind::Context>(ours.as_raw())?, &devices))
    };
    Queue => CommandQueue: |ours| {
        let dimensions = ours.device().info(opencl_sys::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)?;
        Ok(Self::new(reference::<kind::Queue>(ours.as_raw())?, dimensions))
    };
    Image => memory::Image: |ours| unpooled_reference(ours).map(Self::new);
    Sampler => memory::Sampler: |ours| reference::<kind::Sampler>(ours.as_raw()).map(Self::new);
    Kernel => kernel::Kernel: |ours| reference::<kind::Kernel>(ours.as_raw()).map(Self::new);
    Event => event::Event: |ours| {
        ours.flush()?;
        reference::<kind::Event>(ours.as_raw()).map(Self::new)
    };
}

impl<T> RetainFrom<memory::Buffer<T>> for Buffer {
    unsafe fn retain_from(theirs: &memory::Buffer<T>) -> Result<Self> {
        // SAFETY: the other handle keeps the buffer alive.
        unsafe { Self::retain_raw(theirs.get()) }
    }
}

impl<T> ForeignBuffer for memory::Buffer<T> {
    unsafe fn adopt_raw(raw: RawHandle) -> Self {
        Self::new(raw)
    }
}
