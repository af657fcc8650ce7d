//! Every entry point of OpenCL up to 3.0: what its parameters are, and what it does to the books.

#![allow(non_snake_case, clippy::upper_case_acronyms)]

use crate::call::Call;
use crate::commands::Work;
use crate::entry::{Effect, Entry, Role, Word};
use crate::objects::Kind;
use crate::real::real;

/// The C type that a parameter in each [`Role`] is passed as.
mod passed_as {
    pub use std::primitive::{i32 as Int, u32 as Uint, u32 as Blocking, u64 as Bits};
    pub use std::primitive::{
        usize as Size, usize as Pointer, usize as Device, usize as Context, usize as Queue,
        usize as Mem, usize as Sampler, usize as Program, usize as Kernel, usize as Event,
        usize as SVM, usize as HostOrSVM, usize as Events, usize as Mems, usize as Programs,
        usize as SVMs, usize as WaitList, usize as EventOut, usize as StatusOut,
    };
}

macro_rules! entry_points {
    ($($name:ident($($parameter:ident: $role:ident),*) -> $result:ty = $effect:expr;)*) => {$(
        #[doc = concat!("`", stringify!($name), "`, with handles and pointers as integers.")]
        ///
        /// # Safety
        /// As the OpenCL specification says.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($parameter: passed_as::$role),*) -> $result {
            static ENTRY: Entry = Entry {
                name: stringify!($name),
                roles: &[$(Role::$role),*],
                effect: { use Effect::*; $effect },
                returns_status: <$result>::IS_STATUS,
                forward: |words| {
                    let &[$($parameter),*] = words else { unreachable!() };
                    // SAFETY: the signature is the specification's, and the arguments are the
                    // caller's or stand-ins that live as long.
                    unsafe { real!($name($(Word::unpack($parameter) => passed_as::$role),*) -> $result) }.pack()
                },
            };
            // SAFETY: the caller keeps the contract of this entry point.
            Word::unpack(unsafe { Call::make(&ENTRY, &mut [$($parameter.pack()),*]) })
        }
    )*};
}

entry_points! {
    clGetPlatformIDs(count: Uint, platforms: Pointer, num_platforms: Pointer) -> i32 = Query;
    clGetPlatformInfo(
        platform: Pointer, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clGetDeviceIDs(
        platform: Pointer, device_type: Bits, count: Uint, devices: Pointer, num_devices: Pointer
    ) -> i32 = Query;
    clGetDeviceInfo(
        device: Device, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clCreateSubDevices(
        in_device: Device, properties: Pointer, count: Uint, out_devices: Pointer,
        num_devices_ret: Pointer
    ) -> i32 = CreateMany(Kind::Device);
    clRetainDevice(device: Device) -> i32 = Retain;
    clReleaseDevice(device: Device) -> i32 = Release;
    clCreateContext(
        properties: Pointer, count: Uint, devices: Pointer, callback: Pointer, data: Pointer,
        status: StatusOut
    ) -> usize = Create(Kind::Context);
    clCreateContextFromType(
        properties: Pointer, device_type: Bits, callback: Pointer, data: Pointer, status: StatusOut
    ) -> usize = Create(Kind::Context);
    clRetainContext(context: Context) -> i32 = Retain;
    clReleaseContext(context: Context) -> i32 = Release;
    clGetContextInfo(
        context: Context, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clRetainCommandQueue(queue: Queue) -> i32 = Retain;
    clReleaseCommandQueue(queue: Queue) -> i32 = Release;
    clGetCommandQueueInfo(
        queue: Queue, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clCreateBuffer(
        context: Context, flags: Bits, size: Size, host_ptr: HostOrSVM, status: StatusOut
    ) -> usize = CreateBuffer;
    clCreateSubBuffer(
        buffer: Mem, flags: Bits, buffer_create_type: Uint, buffer_create_info: Pointer,
        status: StatusOut
    ) -> usize = Create(Kind::Mem);
    clCreateImage(
        context: Context, flags: Bits, format: Pointer, desc: Pointer, host_ptr: HostOrSVM,
        status: StatusOut
    ) -> usize = Create(Kind::Mem);
    clRetainMemObject(memory: Mem) -> i32 = Retain;
    clReleaseMemObject(memory: Mem) -> i32 = Release;
    clGetSupportedImageFormats(
        context: Context, flags: Bits, image_type: Uint, count: Uint, formats: Pointer,
        num_formats: Pointer
    ) -> i32 = Query;
    clGetMemObjectInfo(
        memory: Mem, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clGetImageInfo(
        image: Mem, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clSetMemObjectDestructorCallback(memory: Mem, callback: Pointer, data: Pointer) -> i32 = Plain;
    clRetainSampler(sampler: Sampler) -> i32 = Retain;
    clReleaseSampler(sampler: Sampler) -> i32 = Release;
    clGetSamplerInfo(
        sampler: Sampler, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clCreateProgramWithSource(
        context: Context, count: Uint, strings: Pointer, lengths: Pointer, status: StatusOut
    ) -> usize = Create(Kind::Program);
    clCreateProgramWithBinary(
        context: Context, count: Uint, device_list: Pointer, lengths: Pointer, binaries: Pointer,
        binary_status: Pointer, status: StatusOut
    ) -> usize = Create(Kind::Program);
    clCreateProgramWithBuiltInKernels(
        context: Context, count: Uint, device_list: Pointer, kernel_names: Pointer,
        status: StatusOut
    ) -> usize = Create(Kind::Program);
    clRetainProgram(program: Program) -> i32 = Retain;
    clReleaseProgram(program: Program) -> i32 = Release;
    clBuildProgram(
        program: Program, count: Uint, device_list: Pointer, options: Pointer, callback: Pointer,
        data: Pointer
    ) -> i32 = Plain;
    clCompileProgram(
        program: Program, count: Uint, device_list: Pointer, options: Pointer,
        input_headers_count: Uint, input_headers: Programs, header_include_names: Pointer,
        callback: Pointer, data: Pointer
    ) -> i32 = Plain;
    clLinkProgram(
        context: Context, count: Uint, device_list: Pointer, options: Pointer,
        input_programs_count: Uint, input_programs: Programs, callback: Pointer, data: Pointer,
        status: StatusOut
    ) -> usize = Create(Kind::Program);
    clUnloadPlatformCompiler(platform: Pointer) -> i32 = Plain;
    clGetProgramInfo(
        program: Program, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clGetProgramBuildInfo(
        program: Program, device: Device, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clCreateKernel(
        program: Program, kernel_name: Pointer, status: StatusOut
    ) -> usize = Create(Kind::Kernel);
    clCreateKernelsInProgram(
        program: Program, count: Uint, kernels: Pointer, num_kernels_ret: Pointer
    ) -> i32 = CreateMany(Kind::Kernel);
    clRetainKernel(kernel: Kernel) -> i32 = Retain;
    clReleaseKernel(kernel: Kernel) -> i32 = Release;
    clSetKernelArg(
        kernel: Kernel, arg_index: Uint, arg_size: Size, arg_value: Pointer
    ) -> i32 = SetArgument;
    clGetKernelInfo(
        kernel: Kernel, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clGetKernelArgInfo(
        kernel: Kernel, arg_indx: Uint, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clGetKernelWorkGroupInfo(
        kernel: Kernel, device: Device, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clWaitForEvents(count: Uint, event_list: Events) -> i32 = Wait;
    clGetEventInfo(
        event: Event, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Poll;
    clCreateUserEvent(context: Context, status: StatusOut) -> usize = CreateUserEvent;
    clRetainEvent(event: Event) -> i32 = Retain;
    clReleaseEvent(event: Event) -> i32 = Release;
    clSetUserEventStatus(event: Event, execution_status: Int) -> i32 = SetStatus;
    clSetEventCallback(event: Event, when: Int, callback: Pointer, data: Pointer) -> i32 = Watch;
    clGetEventProfilingInfo(
        event: Event, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clFlush(queue: Queue) -> i32 = Flush;
    clFinish(queue: Queue) -> i32 = Finish;
    clEnqueueReadBuffer(
        queue: Queue, buffer: Mem, blocking: Blocking, offset: Size, size: Size, ptr: HostOrSVM,
        waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueReadBufferRect(
        queue: Queue, buffer: Mem, blocking: Blocking, buffer_origin: Pointer,
        host_origin: Pointer, region: Pointer, buffer_row_pitch: Size, buffer_slice_pitch: Size,
        host_row_pitch: Size, host_slice_pitch: Size, ptr: HostOrSVM, waits: Uint,
        wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueWriteBuffer(
        queue: Queue, buffer: Mem, blocking: Blocking, offset: Size, size: Size, ptr: HostOrSVM,
        waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueWriteBufferRect(
        queue: Queue, buffer: Mem, blocking: Blocking, buffer_origin: Pointer,
        host_origin: Pointer, region: Pointer, buffer_row_pitch: Size, buffer_slice_pitch: Size,
        host_row_pitch: Size, host_slice_pitch: Size, ptr: HostOrSVM, waits: Uint,
        wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueFillBuffer(
        queue: Queue, buffer: Mem, pattern: Pointer, pattern_size: Size, offset: Size, size: Size,
        waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueCopyBuffer(
        queue: Queue, src_buffer: Mem, dst_buffer: Mem, src_offset: Size, dst_offset: Size,
        size: Size, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueCopyBufferRect(
        queue: Queue, src_buffer: Mem, dst_buffer: Mem, src_origin: Pointer, dst_origin: Pointer,
        region: Pointer, src_row_pitch: Size, src_slice_pitch: Size, dst_row_pitch: Size,
        dst_slice_pitch: Size, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueReadImage(
        queue: Queue, image: Mem, blocking: Blocking, origin: Pointer, region: Pointer,
        row_pitch: Size, slice_pitch: Size, ptr: HostOrSVM, waits: Uint, wait_list: WaitList,
        event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueWriteImage(
        queue: Queue, image: Mem, blocking: Blocking, origin: Pointer, region: Pointer,
        input_row_pitch: Size, input_slice_pitch: Size, ptr: HostOrSVM, waits: Uint,
        wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueFillImage(
        queue: Queue, image: Mem, fill_color: Pointer, origin: Pointer, region: Pointer,
        waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueCopyImage(
        queue: Queue, src_image: Mem, dst_image: Mem, src_origin: Pointer, dst_origin: Pointer,
        region: Pointer, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueCopyImageToBuffer(
        queue: Queue, src_image: Mem, dst_buffer: Mem, src_origin: Pointer, region: Pointer,
        dst_offset: Size, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueCopyBufferToImage(
        queue: Queue, src_buffer: Mem, dst_image: Mem, src_offset: Size, dst_origin: Pointer,
        region: Pointer, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueMapBuffer(
        queue: Queue, buffer: Mem, blocking: Blocking, map_flags: Bits, offset: Size, size: Size,
        waits: Uint, wait_list: WaitList, event: EventOut, status: StatusOut
    ) -> usize = Enqueue(Work::Other);
    clEnqueueMapImage(
        queue: Queue, image: Mem, blocking: Blocking, map_flags: Bits, origin: Pointer,
        region: Pointer, row_pitch: Pointer, slice_pitch: Pointer, waits: Uint,
        wait_list: WaitList, event: EventOut, status: StatusOut
    ) -> usize = Enqueue(Work::Other);
    clEnqueueUnmapMemObject(
        queue: Queue, memory: Mem, mapped_ptr: Pointer, waits: Uint, wait_list: WaitList,
        event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueMigrateMemObjects(
        queue: Queue, count: Uint, mem_objects: Mems, flags: Bits, waits: Uint,
        wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueNDRangeKernel(
        queue: Queue, kernel: Kernel, work_dim: Uint, global_offset: Pointer, global_size: Pointer,
        local_size: Pointer, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueNativeKernel(
        queue: Queue, callback: Pointer, args: Pointer, cb_args: Size, count: Uint, mem_list: Mems,
        args_mem_loc: Pointer, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueMarkerWithWaitList(
        queue: Queue, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Marker);
    clEnqueueBarrierWithWaitList(
        queue: Queue, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Barrier);
    clGetExtensionFunctionAddressForPlatform(
        platform: Pointer, func_name: Pointer
    ) -> usize = Query;
    clSetCommandQueueProperty(
        queue: Queue, properties: Bits, enable: Uint, old_properties: Pointer
    ) -> i32 = Plain;
    clCreateImage2D(
        context: Context, flags: Bits, format: Pointer, width: Size, height: Size, row_pitch: Size,
        host_ptr: HostOrSVM, status: StatusOut
    ) -> usize = Create(Kind::Mem);
    clCreateImage3D(
        context: Context, flags: Bits, format: Pointer, width: Size, height: Size, depth: Size,
        row_pitch: Size, slice_pitch: Size, host_ptr: HostOrSVM, status: StatusOut
    ) -> usize = Create(Kind::Mem);
    clEnqueueMarker(queue: Queue, event: EventOut) -> i32 = Enqueue(Work::Marker);
    clEnqueueWaitForEvents(queue: Queue, count: Uint, event_list: Events) -> i32 = Plain;
    clEnqueueBarrier(queue: Queue) -> i32 = Plain;
    clUnloadCompiler() -> i32 = Plain;
    clGetExtensionFunctionAddress(func_name: Pointer) -> usize = Query;
    clCreateCommandQueue(
        context: Context, device: Device, properties: Bits, status: StatusOut
    ) -> usize = CreateQueue;
    clCreateSampler(
        context: Context, normalized_coords: Uint, addressing_mode: Uint, filter_mode: Uint,
        status: StatusOut
    ) -> usize = Create(Kind::Sampler);
    clEnqueueTask(
        queue: Queue, kernel: Kernel, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
}

#[cfg(feature = "later_versions")]
entry_points! {
    clSetDefaultDeviceCommandQueue(context: Context, device: Device, queue: Queue) -> i32 = Plain;
    clGetDeviceAndHostTimer(
        device: Device, device_timestamp: Pointer, host_timestamp: Pointer
    ) -> i32 = Query;
    clGetHostTimer(device: Device, host_timestamp: Pointer) -> i32 = Query;
    clSetContextDestructorCallback(
        context: Context, callback: Pointer, data: Pointer
    ) -> i32 = Plain;
    clCreateCommandQueueWithProperties(
        context: Context, device: Device, properties: Pointer, status: StatusOut
    ) -> usize = CreateQueue;
    clCreatePipe(
        context: Context, flags: Bits, pipe_packet_size: Uint, pipe_max_packets: Uint,
        properties: Pointer, status: StatusOut
    ) -> usize = Create(Kind::Mem);
    clCreateBufferWithProperties(
        context: Context, properties: Pointer, flags: Bits, size: Size, host_ptr: HostOrSVM,
        status: StatusOut
    ) -> usize = CreateBuffer;
    clCreateImageWithProperties(
        context: Context, properties: Pointer, flags: Bits, format: Pointer, desc: Pointer,
        host_ptr: HostOrSVM, status: StatusOut
    ) -> usize = Create(Kind::Mem);
    clGetPipeInfo(
        pipe: Mem, name: Uint, size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clSVMAlloc(context: Context, flags: Bits, size: Size, alignment: Uint) -> usize = AllocateSVM;
    clSVMFree(context: Context, svm_pointer: Pointer) -> () = FreeSVM;
    clCreateSamplerWithProperties(
        context: Context, sampler_properties: Pointer, status: StatusOut
    ) -> usize = Create(Kind::Sampler);
    clCreateProgramWithIL(
        context: Context, il: Pointer, length: Size, status: StatusOut
    ) -> usize = Create(Kind::Program);
    clSetProgramReleaseCallback(program: Program, callback: Pointer, data: Pointer) -> i32 = Plain;
    clSetProgramSpecializationConstant(
        program: Program, spec_id: Uint, spec_size: Size, spec_value: Pointer
    ) -> i32 = Plain;
    clCloneKernel(source_kernel: Kernel, status: StatusOut) -> usize = CloneKernel;
    clSetKernelArgSVMPointer(
        kernel: Kernel, arg_index: Uint, arg_value: SVM
    ) -> i32 = SetSVMArgument;
    clSetKernelExecInfo(
        kernel: Kernel, name: Uint, size: Size, value: Pointer
    ) -> i32 = SetExecInfo;
    clGetKernelSubGroupInfo(
        kernel: Kernel, device: Device, name: Uint, input_value_size: Size, input_value: Pointer,
        size: Size, value: Pointer, size_out: Pointer
    ) -> i32 = Query;
    clEnqueueSVMFree(
        queue: Queue, count: Uint, svm_pointers: SVMs, callback: Pointer, data: Pointer,
        waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Free);
    clEnqueueSVMMemcpy(
        queue: Queue, blocking: Blocking, dst_ptr: HostOrSVM, src_ptr: HostOrSVM, size: Size,
        waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueSVMMemFill(
        queue: Queue, svm_ptr: SVM, pattern: Pointer, pattern_size: Size, size: Size, waits: Uint,
        wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueSVMMap(
        queue: Queue, blocking: Blocking, flags: Bits, svm_ptr: SVM, size: Size, waits: Uint,
        wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueSVMUnmap(
        queue: Queue, svm_ptr: SVM, waits: Uint, wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
    clEnqueueSVMMigrateMem(
        queue: Queue, count: Uint, svm_pointers: SVMs, sizes: Pointer, flags: Bits, waits: Uint,
        wait_list: WaitList, event: EventOut
    ) -> i32 = Enqueue(Work::Other);
}
