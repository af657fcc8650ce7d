//! The optional parts of OpenCL. Each works where the device has it, and else says what is lacking.

mod common;

use clkeep::sys::*;
use clkeep::{Arg, Buffer, Context, Feature, Kernel, Partition, Pipe, Program, Queue};
use clkeep::{NDRange, QueueProperties, SVMAllocation};
use common::{refusal, with_queue};

const PUT: &str = "kernel void put(global uint *out) { *out = 42; }";

/// What a kernel of one work-item writes to its only argument.
fn result_of(queue: &Queue, kernel: &Kernel) -> clkeep::Result<u32> {
    let out = Buffer::new(queue.context(), 4)?;
    // SAFETY: each of these kernels writes one number.
    unsafe { kernel.launch(queue, 1, &[Arg::Write(&out)]) }?;
    Ok(queue.read_vec(&out, 0, 1)?[0])
}

/// The result if the device has the feature. If not, the error must name it.
fn given<T: std::fmt::Debug>(
    queue: &Queue,
    feature: Feature,
    name: &str,
    result: clkeep::Result<T>,
) -> Option<T> {
    if queue.device().supports(feature).unwrap() {
        return Some(result.unwrap());
    }
    let said = refusal(result);
    assert!(said.contains(name) && said.contains(queue.device().name()), "{said}");
    None
}

/// `PUT` in SPIR-V, with the 42 as specialisation constant 7.
fn spirv() -> Vec<u8> {
    let (void, uint, pointer, signature, constant, function, out, label) = (1, 2, 3, 4, 5, 6, 7, 8);
    let instructions: [(u32, &[u32]); 16] = [
        (17, &[4]),                                          // Capability Addresses
        (17, &[6]),                                          // Capability Kernel
        (14, &[2, 2]),                                       // MemoryModel Physical64 OpenCL
        (15, &[6, function, u32::from_le_bytes(*b"put\0")]), // EntryPoint Kernel
        (71, &[constant, 1, 7]),                             // Decorate SpecId
        (19, &[void]),                                       // TypeVoid
        (21, &[uint, 32, 0]),                                // TypeInt
        (32, &[pointer, 5, uint]),                           // TypePointer CrossWorkgroup
        (33, &[signature, void, pointer]),                   // TypeFunction
        (50, &[uint, constant, 42]),                         // SpecConstant
        (54, &[void, function, 0, signature]),               // Function
        (55, &[pointer, out]),                               // FunctionParameter
        (248, &[label]),                                     // Label
        (62, &[out, constant]),                              // Store
        (253, &[]),                                          // Return
        (56, &[]),                                           // FunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, label + 1, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    bytemuck::cast_slice(&words).to_vec()
}

#[test]
fn spirv_runs_with_its_constants_specialised() {
    with_queue(|queue| {
        let module = spirv();
        // SAFETY: the module is valid, and a part of it is refused.
        let load = |bytes| unsafe { Program::from_spirv(queue.context(), bytes) };
        let Some(program) = given(&queue, Feature::SpirV, "SPIR-V", load(&module)) else {
            return Ok(());
        };
        assert!(refusal(load(&module[..24])).contains("cut short"));
        program.set_specialization_constant(7, &43u32.to_ne_bytes())?;
        program.build("")?;
        assert_eq!(result_of(&queue, &program.kernel("put")?)?, 43);
        Ok(())
    });
}

#[test]
fn a_pipe_carries_packets_between_kernels() {
    with_queue(|queue| {
        let made = Pipe::new(queue.context(), 4, 8);
        let Some(pipe) = given(&queue, Feature::Pipes, "pipes", made) else { return Ok(()) };
        let source = "kernel void send(write_only pipe int p) { int x = 5; write_pipe(p, &x); }
            kernel void take(read_only pipe int p, global int *out) { int x; read_pipe(p, &x); *out = x; }";
        let program = Program::from_source(queue.context(), source)?;
        program.build("-cl-std=CL2.0")?;
        let (take, out) = (program.kernel("take")?, Buffer::new(queue.context(), 4)?);
        assert!(refusal(take.set_arg(0, Arg::Write(&out))).contains("takes a pipe"));
        assert_eq!(pipe.pipe_info::<u32>(CL_PIPE_MAX_PACKETS)?, 8);
        // SAFETY: one work-item moves one number.
        unsafe {
            program.kernel("send")?.launch(
                &Queue::new(queue.context())?,
                1,
                &[Arg::Write(&pipe)],
            )?;
            take.launch(&queue, 1, &[Arg::Write(&pipe), Arg::Write(&out)])?;
        }
        drop(pipe);
        assert_eq!(queue.read_vec::<i32>(&out, 0, 1)?, [5]);
        Ok(())
    });
}

#[test]
fn sub_devices_run_kernels_and_may_be_dropped_under_them() {
    with_queue(|queue| {
        let device = queue.device();
        let split = device.sub_devices(Partition::Equally(1));
        let Some(parts) = given(&queue, Feature::SubDevices, "sub-devices", split) else {
            return Ok(());
        };
        assert_eq!(parts.len(), device.limits().compute_units);
        assert_eq!((parts[0].parent(), parts[0].limits().compute_units), (Some(device), 1));
        assert!(refusal(device.sub_devices(Partition::Equally(0))).contains("cannot be made"));

        let queue = Queue::new(&Context::new(&parts[..1])?)?;
        drop(parts);
        let program = Program::new(queue.context(), PUT)?;
        assert!(!program.binary(queue.device())?.is_empty());
        assert!(
            refusal(Program::new(queue.context(), "kernel void k() { nonsense; }"))
                .contains("nonsense")
        );
        assert_eq!(result_of(&queue, &program.kernel("put")?)?, 42);
        let large = Buffer::new(queue.context(), 1 << 26)?;
        Ok(queue.fill(&large, 0, large.size(), 1u8)?)
    });
}

#[test]
fn parts_are_compiled_and_linked_and_failures_keep_their_logs() {
    with_queue(|queue| {
        let (context, devices) = (queue.context(), queue.context().devices());
        let header = Program::from_source(context, "uint answer(void);")?;
        let compile = |source: &str| {
            let part = Program::from_source(context, source)?;
            part.compile(devices, "", &[("answer.h", &header)]).map(|()| part)
        };
        let library = compile("uint answer(void) { return 42; }")?;
        let main = compile(
            "#include \"answer.h\"\nkernel void put(global uint *out) { *out = answer(); }",
        )?;
        let kernel = Program::link(context, devices, "", &[&main, &library])?.kernel("put")?;
        assert_eq!(result_of(&queue, &kernel)?, 42);
        assert!(refusal(kernel.set_arg(0, Arg::value(&0usize))).contains("takes device memory"));

        assert!(refusal(compile("void f() { nonsense; }")).contains("nonsense"));
        assert!(
            refusal(Program::link(context, devices, "", &[&main, &header]))
                .contains("#2 is not compiled")
        );
        assert!(refusal(Program::link(context, devices, "", &[&main])).contains("clLinkProgram"));
        assert!(
            refusal(Program::with_built_in_kernels(context, devices, &["none"]))
                .contains("no kernel `none`")
        );
        Ok(())
    });
}

#[test]
fn indirect_svm_is_ordered_like_an_argument() {
    with_queue(|queue| {
        let context = queue.context();
        if !context.has_svm() {
            assert!(refusal(SVMAllocation::new(context, 4)).contains("no shared virtual memory"));
            return Ok(());
        }
        let source =
            "kernel void through(global const ulong *table) { *(global uint *)*table = 42; }";
        let kernel = Program::new(context, source)?.kernel("through")?;
        let (table, target) = (SVMAllocation::new(context, 8)?, SVMAllocation::new(context, 4)?);
        queue.write(&table, 0, &[target.as_ptr().addr() as u64])?;
        kernel.set_indirect_svm(&[&target])?;
        kernel.set_arg(0, Arg::Read(&table))?;
        let twin = kernel.duplicate()?;

        let gate = [clkeep::Event::user(context)?];
        // SAFETY: the table holds the address of four live bytes, or else the launch is refused.
        let launch = |after| unsafe {
            twin.enqueue_with_set_args(queue.command().after(after), &NDRange::from(1))
        };
        launch(&gate)?;
        let read = Queue::new(context)?.command().read::<u32>(&target, 0, 1)?;
        gate[0].set_status(clkeep::Status::Complete)?;
        assert_eq!(read.wait()?, [42]);
        drop(target);
        assert!(refusal(launch(&[])).contains("indirect SVM of kernel `through` was released"));
        Ok(())
    });
}

#[test]
fn migration_keeps_contents() {
    with_queue(|queue| {
        let buffer = Buffer::from_slice(queue.context(), &[1u8, 2, 3])?;
        queue.command().migrate(&[&buffer])?.wait()?;
        assert_eq!(queue.read_vec::<u8>(&buffer, 0, 3)?, [1, 2, 3]);
        if queue.context().has_svm() {
            let svm = SVMAllocation::new(queue.context(), 2)?;
            queue.write(&svm, 0, &[4u8, 5])?;
            queue.command().migrate(&[&svm])?.wait()?;
            assert_eq!(queue.read_vec::<u8>(&svm, 0, 2)?, [4, 5]);
            assert!(refusal(queue.command().migrate(&[&svm, &buffer])).contains("one command"));
        }
        Ok(())
    });
}

#[test]
fn timers_sub_groups_and_queue_properties_answer_or_name_what_is_lacking() {
    with_queue(|queue| {
        let (context, device) = (queue.context(), queue.device());
        if let Some((_, host)) =
            given(&queue, Feature::Timers, "timers", device.device_and_host_timer())
        {
            assert!(device.host_timer()? >= host);
        }
        let kernel = Program::new(context, PUT)?.kernel("put")?;
        let count =
            kernel.sub_group_info::<usize>(device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[1]);
        assert!(
            given(&queue, Feature::SubGroups, "sub-groups", count).is_none_or(|count| count == 1)
        );

        let list = [(CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE)];
        match Queue::with_property_list(context, device, &list) {
            Ok(profiling) => assert!(profiling.is_profiling()),
            Err(error) => assert!(error.to_string().contains("OpenCL 2.0 is needed"), "{error}"),
        }
        Ok(())
    });
}

#[test]
fn a_kernel_enqueues_to_a_queue_on_the_device() {
    with_queue(|queue| {
        let properties = QueueProperties::ON_DEVICE | QueueProperties::OUT_OF_ORDER;
        let made = Queue::with_properties(queue.context(), queue.device(), properties);
        let Some(inner) = given(&queue, Feature::DeviceQueues, "queue", made) else {
            return Ok(());
        };
        let source = "kernel void start(queue_t inner, global uint *out) {
            enqueue_kernel(inner, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ *out = 42; });
        }";
        let program = Program::from_source(queue.context(), source)?;
        program.build("-cl-std=CL2.0")?;
        let (start, out) = (program.kernel("start")?, Buffer::new(queue.context(), 4)?);
        assert!(refusal(start.set_arg(0, Arg::Queue(&queue))).contains("not a queue on the host"));
        // SAFETY: one work-item starts another, which writes one number.
        unsafe { start.launch(&queue, 1, &[Arg::Queue(&inner), Arg::Write(&out)]) }?;
        drop(inner);
        assert_eq!(queue.read_vec::<u32>(&out, 0, 1)?, [42]);
        Ok(())
    });
}
