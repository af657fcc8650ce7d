//! Makes the real driver look like Apple's: OpenCL 1.2, with no SVM, no doubles, no out-of-order
//! queues, no allocation above 1 GiB, and at most 256 work-items and 32 KiB of local memory to a group.

use std::ffi::CStr;

use opencl_sys::*;

use crate::call::{Call, Status};
use crate::control::fatal;
use crate::entry::Role;

const LARGEST_ALLOCATION: u64 = 1 << 30;
/// Goes before every source, so that the compiler has no doubles either.
const PREAMBLE: &str = "#undef cl_khr_fp64\n#undef __opencl_c_fp64\n#define double no_doubles_on_this_device\n#line 1\n";

/// Passes a call on, or answers it as Apple's driver would.
pub fn forward(call: &mut Call) -> Status {
    let (name, bits) = (call.word(Role::Uint) as u32, call.word(Role::Bits));
    match call.entry.name {
        "clGetPlatformInfo" if name == CL_PLATFORM_NAME => answer(call, b"Apple\0"),
        "clGetPlatformInfo" if name == CL_PLATFORM_VERSION => answer(call, b"OpenCL 1.2 (posed)\0"),
        "clGetPlatformInfo"
            if (CL_PLATFORM_HOST_TIMER_RESOLUTION..=CL_PLATFORM_EXTENSIONS_WITH_VERSION)
                .contains(&name) =>
        {
            Err(CL_INVALID_VALUE)
        }
        "clGetDeviceInfo" => device_info(call, name),
        "clGetProgramInfo" if name == CL_PROGRAM_SOURCE => edit_answer(call, |source| {
            source.strip_prefix(PREAMBLE.as_bytes()).unwrap_or(source).to_vec()
        }),
        "clCreateCommandQueue" if bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 => {
            Err(CL_INVALID_QUEUE_PROPERTIES)
        }
        "clCreateBuffer" if call.word(Role::Size) > LARGEST_ALLOCATION => {
            Err(CL_INVALID_BUFFER_SIZE)
        }
        "clEnqueueNDRangeKernel"
            if call.load::<usize>(call.words[4], call.words[2]).contains(&0) =>
        {
            Err(CL_INVALID_GLOBAL_WORK_SIZE)
        }
        "clBuildProgram" if call.words[3] != 0 => {
            // SAFETY: the options are a C string.
            let options = unsafe { CStr::from_ptr(call.words[3] as _) }.to_string_lossy();
            if options.contains("-cl-std=CL2") || options.contains("-cl-std=CL3") {
                return Err(CL_INVALID_BUILD_OPTIONS);
            }
            call.forward_unchanged()
        }
        "clCreateProgramWithSource" => {
            let &mut [_, count, strings, lengths, _] = call.words else {
                return Err(CL_INVALID_VALUE);
            };
            let strings = [vec![PREAMBLE.as_ptr() as usize], call.load(strings, count)].concat();
            let mut lengths = [vec![PREAMBLE.len()], call.load(lengths, count)].concat();
            lengths.resize(strings.len(), 0);
            call.words[1..4].copy_from_slice(&[
                count + 1,
                strings.as_ptr() as u64,
                lengths.as_ptr() as u64,
            ]);
            call.forward_unchanged()
        }
        _ => call.forward_unchanged(),
    }
}

fn device_info(call: &mut Call, name: u32) -> Status {
    match name {
        CL_DEVICE_VERSION => answer(call, b"OpenCL 1.2 \0"),
        CL_DEVICE_OPENCL_C_VERSION => answer(call, b"OpenCL C 1.2 \0"),
        CL_DEVICE_DOUBLE_FP_CONFIG => answer(call, &0u64.to_ne_bytes()),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            answer(call, &0u32.to_ne_bytes())
        }
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
            answer(call, &CL_QUEUE_PROFILING_ENABLE.to_ne_bytes())
        }
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer_at_most(call, LARGEST_ALLOCATION),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer_at_most(call, 256),
        CL_DEVICE_LOCAL_MEM_SIZE => answer_at_most(call, 32 << 10),
        CL_DEVICE_EXTENSIONS => edit_answer(call, |real| {
            let real = String::from_utf8_lossy(real);
            let is_missing = |name: &str| {
                ["fp64", "fp16", "int64", "subgroup", "spir", "_il_", "command_buffer"]
                    .iter()
                    .any(|part| name.contains(part))
            };
            let kept: Vec<_> = real
                .trim_end_matches('\0')
                .split_whitespace()
                .filter(|name| !is_missing(name))
                .collect();
            (kept.join(" ") + "\0").into_bytes()
        }),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS..=CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => {
            Err(CL_INVALID_VALUE)
        }
        _ => call.forward_unchanged(),
    }
}

/// Answers an info query, whose last arguments are a capacity, a buffer and a place for the size.
pub fn answer(call: &Call, bytes: &[u8]) -> Status {
    let &[.., capacity, buffer, size_out] = &*call.words else {
        return Err(CL_INVALID_VALUE);
    };
    if buffer != 0 && (capacity as usize) < bytes.len() {
        return Err(CL_INVALID_VALUE);
    }
    call.store(buffer, bytes);
    call.store(size_out, &[bytes.len()]);
    Ok(())
}

fn answer_at_most(call: &mut Call, limit: u64) -> Status {
    edit_answer(call, |real| {
        let real = real.try_into().map_or(u64::MAX, u64::from_ne_bytes);
        real.min(limit).to_ne_bytes().to_vec()
    })
}

/// Answers with a time of an event on a clock whose ticks are not nanoseconds, as on Apple silicon.
pub fn answer_in_ticks(call: &mut Call, nanoseconds_per_tick: f64) -> Status {
    edit_answer(call, |real| {
        let time = real.try_into().map_or(0, u64::from_ne_bytes);
        let ticks = u128::from(time) * 1_000_000 / (nanoseconds_per_tick * 1e6) as u128;
        (ticks as u64).to_ne_bytes().to_vec()
    })
}

/// What Apple's driver is reported to get wrong about this call, as the program has made it.
pub fn fault_in(call: &Call) -> Option<&'static str> {
    match call.entry.name {
        "clEnqueueFillBuffer" if call.word(Role::EventOut) == 0 => Some("a fill with no event"),
        _ => None,
    }
}

/// Passes a call about a device on, or answers it as a GPU with OpenCL 1.1 would.
pub fn forward_as_old_device(call: &mut Call) -> Status {
    match (call.entry.name, call.word(Role::Uint) as u32) {
        ("clGetDeviceInfo", CL_DEVICE_VERSION) => answer(call, b"OpenCL 1.1 (posed)\0"),
        ("clGetDeviceInfo", CL_DEVICE_TYPE) => answer(call, &CL_DEVICE_TYPE_GPU.to_ne_bytes()),
        ("clGetDeviceInfo", CL_DEVICE_DOUBLE_FP_CONFIG | CL_DEVICE_LINKER_AVAILABLE..) => {
            Err(CL_INVALID_VALUE)
        }
        ("clGetDeviceInfo", _) => call.forward_unchanged(),
        (name, _) => fatal(&format!("{name} is newer than this device")),
    }
}

/// What a GPU with memory of its own says of itself, where that differs from a CPU.
pub fn of_discrete_device(name: u32) -> Option<Vec<u8>> {
    match name {
        CL_DEVICE_TYPE => Some(CL_DEVICE_TYPE_GPU.to_ne_bytes().into()),
        CL_DEVICE_HOST_UNIFIED_MEMORY => Some(CL_FALSE.to_ne_bytes().into()),
        _ => None,
    }
}

/// Answers an info query with an edited form of the real driver's answer.
fn edit_answer(call: &mut Call, edit: impl FnOnce(&[u8]) -> Vec<u8>) -> Status {
    let tail = call.words.len() - 3;
    let asked = call.words[tail..].to_vec();
    let mut size = 0usize;
    call.words[tail..].copy_from_slice(&[0, 0, &raw mut size as u64]);
    call.forward_unchanged()?;
    let mut real = vec![0u8; size];
    call.words[tail..].copy_from_slice(&[size as u64, real.as_mut_ptr() as u64, 0]);
    call.forward_unchanged()?;
    call.words[tail..].copy_from_slice(&asked);
    answer(call, &edit(&real))
}
