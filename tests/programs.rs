//! Programs, kernels and queries stay sound in any order of safe calls, on any threads.

#![forbid(unsafe_code)]

mod common;

use std::sync::atomic::{AtomicBool, Ordering};

use clkeep::{Arg, Buffer, NumberKind, Program, sys};
use common::{refusal, with_queue};

const SOURCE: &str = "
    typedef sampler_t lookup;
    typedef struct { int count; float weight; } item;
    kernel void first(global const item *items, global float *out, item one, lookup how) {}
    #ifdef MORE
    kernel void second(global float *out) { *out = 2; }
    #endif";

#[test]
fn other_threads_see_one_build_or_the_next() {
    with_queue(|queue| {
        let (context, device) = (queue.context(), queue.device());
        let (program, part) =
            (Program::new(context, SOURCE)?, Program::from_source(context, SOURCE)?);
        let devices = context.devices();
        part.compile(devices, "", &[])?;
        let is_over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for options in ["-DMORE", ""].repeat(3) {
                    // This is refused while the other thread has a kernel.
                    _ = program.build(options);
                    _ = part.compile(devices, options, &[]);
                }
                is_over.store(true, Ordering::Relaxed);
            });
            while !is_over.load(Ordering::Relaxed) {
                assert!(program.kernel_names()?.contains(&"first".into()));
                assert_eq!(program.kernel("first")?.arity(), 4);
                assert!(!program.binary(device)?.is_empty());
                program.build_info::<String>(device, sys::CL_PROGRAM_BUILD_LOG)?;
                Program::link(context, devices, "", &[&part])?;
            }
            Ok(())
        })
    });
}

#[test]
fn no_query_crashes() {
    with_queue(|queue| {
        let (context, device) = (queue.context(), queue.device());
        let (built, failed) = (Program::new(context, SOURCE)?, Program::new(context, SOURCE)?);
        assert!(failed.build("-Dfirst=1").is_err());
        let programs = [built.clone(), failed, Program::from_source(context, SOURCE)?];
        let (kernel, event) = (built.kernel("first")?, queue.marker(&[])?);
        let buffer = Buffer::new(context, 4)?;
        for parameter in (0x900..0x1300).chain(0x2000..0x2100).chain(0x4000..0x4300) {
            for program in &programs {
                _ = program.info::<Vec<u8>>(parameter);
                _ = program.build_info::<Vec<u8>>(device, parameter);
            }
            _ = (kernel.info::<Vec<u8>>(parameter), kernel.arg_info::<Vec<u8>>(0, parameter));
            _ = kernel.work_group_info::<Vec<u8>>(device, parameter);
            _ = (device.info::<Vec<u8>>(parameter), device.platform().info::<Vec<u8>>(parameter));
            _ = (context.info::<Vec<u8>>(parameter), queue.info::<Vec<u8>>(parameter));
            _ = (event.info::<Vec<u8>>(parameter), buffer.info::<Vec<u8>>(parameter));
        }
        for program in &programs[1..] {
            assert!(program.binary(device).unwrap_or_default().is_empty());
            assert!(program.kernel("first").is_err());
        }
        assert!(
            refusal(built.info::<Vec<u8>>(sys::CL_PROGRAM_BINARIES)).contains("Program::binary")
        );
        assert!(
            refusal(kernel.arg_info::<u32>(4, sys::CL_KERNEL_ARG_NAME)).contains("4 parameters")
        );
        assert!(refusal(built.info::<Vec<()>>(sys::CL_PROGRAM_SOURCE)).contains("is no"));
        Ok(())
    });
}

#[test]
fn options_that_are_cut_short_are_refused() {
    with_queue(|queue| {
        let program = Program::from_source(queue.context(), SOURCE)?;
        for options in ["-I", "-w -D ", "-D A=\"b c", "stray", "-D A stray"] {
            assert!(refusal(program.build(options)).contains("INVALID_BUILD_OPTIONS"), "{options}");
        }
        program.build_for(&[queue.device().clone(), queue.device().clone()], "-D A=\"b c\"")?;
        queue.device().platform().unload_compiler()?;
        assert_eq!(program.kernel("first")?.arity(), 4);
        Ok(())
    });
}

#[test]
fn a_kernel_knows_the_types_behind_its_names() {
    with_queue(|queue| {
        let kernel = Program::new(queue.context(), SOURCE)?.kernel("first")?;
        let read_only = kernel.parameters().iter().map(|parameter| parameter.is_read_only);
        assert_eq!(Vec::from_iter(read_only), [true, false, false, false]);
        let scalars = kernel.layout(0)?.unwrap().scalars.iter().map(|(at, it)| (*at, it.kind));
        assert_eq!(Vec::from_iter(scalars), [(0, NumberKind::Signed), (4, NumberKind::Float)]);
        kernel.set_arg(2, Arg::value(&[0u32; 2]))?;
        assert!(refusal(kernel.set_arg(2, Arg::value(&0u32))).contains("takes 8 bytes"));
        assert!(refusal(kernel.set_arg(3, Arg::value(&4096usize))).contains("takes a sampler"));
        Ok(())
    });
}

#[test]
fn a_kernel_is_copied_safely_after_its_argument_is_gone() {
    with_queue(|queue| {
        let kernel = Program::new(queue.context(), SOURCE)?.kernel("first")?;
        kernel.set_arg(1, Arg::Write(&Buffer::new(queue.context(), 4)?.into()))?;
        assert_eq!(kernel.duplicate().is_ok(), queue.device().limits().version >= (2, 1));
        Ok(())
    });
}
