//! A signature is checked once, and then arguments arrive as they were given.

use clkeep::array::{Half, Tensor, Workspace};
use clkeep::vector::{Float3, Float4, Int4, Uint4};
use clkeep::{
    Arg, Buf, Event, Image, ImageFormat, ImageIn, ImageLayout, ImageOut, ImageType, In, Local,
    MemFlags, NDRange, Out, Program, Queue, Sampler, Status, TypedKernel, sys,
};

use crate::common::with_queue;
use crate::{allocators, refused};

/// One program, so that the driver compiles it once.
const SOURCE: &str = "
    typedef float real;
    typedef struct { float4 place; int id, age, spare[2]; } body;
    kernel void add(global const float *x, global float *y, float k) {
        y[get_global_id(0)] += k * x[get_global_id(0)];
    }
    kernel void age(global body *bodies, local body *room, real dt, float4 speed, uint years) {
        room[0] = bodies[0];
        bodies[0].place = room[0].place + dt * speed;
        bodies[0].age += years;
    }
    typedef int number;
    kernel void both(global float *a, global float *b) { a[0] = 1; b[1] = 2; }
    kernel void alike(global float3 *a, global half *b, global short *c, number d) {}
    typedef float3 point;
    typedef uint4 words;
    kernel void renamed(global point *a, point b, global words *c) {}
    #ifdef __IMAGE_SUPPORT__
    kernel void brighten(read_only image2d_t from, sampler_t how, write_only image2d_t to) {
        write_imagef(to, (int2)0, 2 * read_imagef(from, how, (int2)0));
    }
    #endif";

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Body {
    place: Float4,
    id: i32,
    age: i32,
    spare: [i32; 2],
}

type Add = TypedKernel<(In<f32>, Out<f32>, f32)>;

fn program(queue: &Queue) -> clkeep::Result<Program> {
    Program::new(queue.context(), SOURCE)
}

/// Groups of one, so that the driver compiles a kernel once for all sizes.
fn items(count: usize) -> NDRange {
    NDRange::in_groups(count, 1)
}

#[test]
fn a_wrong_signature_names_the_parameter_and_both_types() {
    with_queue(|queue| {
        let program = program(&queue)?;
        macro_rules! wrong {
            ($($name:literal $signature:ty => $($part:literal),*;)*) => {$(
                refused(program.typed::<$signature>($name), &[$name, $($part),*]);
            )*};
        }
        wrong! {
            "add" (In<f64>, Out<f32>, f32) => "#1", "`global const float* x`", "`In<f64>`";
            "add" (In<i32>, Out<f32>, f32) => "float* x", "`In<i32>`";
            "add" (In<f32>, In<f32>, f32) => "`global float* y`", "`In<f32>`", "use `Out`";
            "add" (Out<f32>, Out<f32>, f32) => "use `In`";
            "add" (In<f32>, Local<f32>, f32) => "`Local<f32>`";
            "add" (In<f32>, Out<f32>, i32) => "`float k`", "`i32`";
            "add" (In<f32>, Out<f32>, Sampler) => "`Sampler`";
            "add" (In<f32>, Out<f32>) => "has 3 parameters", "float k", "has 2";
            "age" (Out<[u8; 24]>, Local<Body>, f32, Float4, u32) => "bodies", "32 bytes", "24";
            "age" (Out<[f32; 8]>, Local<Body>, f32, Float4, u32) => "`Out<[f32; 8]>`";
            "age" (Out<Body>, Local<f32>, f32, Float4, u32) => "body* room", "`Local<f32>`";
            "age" (Out<Body>, Local<Body>, u32, Float4, u32) => "`real dt`", "`u32`";
            "age" (Out<Body>, Local<Body>, f32, Int4, u32) => "speed", "`Int4`";
            "age" (Out<Body>, Local<Body>, f32, [f32; 4], i32) => "years", "`i32`";
            "age" (Out<Body>, Local<Body>, f32, Float3, u32) => "speed", "`Float3`";
            "alike" (Out<Float4>, Out<Half>, Out<i16>, i32) => "float3* a", "`Out<Float4>`";
            "alike" (Out<Float3>, Out<Half>, Out<Half>, i32) => "short* c", "`Out<Half>`";
            "alike" (Out<Float3>, Out<Half>, Out<i16>, u32) => "number d", "`u32`";
        }
        program.typed::<(Out<Float3>, Out<Half>, Out<i16>, i32)>("alike")?;
        program.typed::<(Out<Float3>, Float3, Out<Uint4>)>("renamed")?;
        Ok(())
    });
}

#[test]
fn an_untyped_launch_looks_behind_a_typedef() {
    with_queue(|queue| {
        let alike = program(&queue)?.kernel("alike")?;
        let launch = |number| {
            // SAFETY: the kernel does nothing.
            unsafe { alike.launch(&queue, items(0), &[Arg::Null, Arg::Null, Arg::Null, number]) }
        };
        refused(launch(Arg::value(&2.0f32)), &["number d", "it takes int, not float"]);
        refused(launch(Arg::value(&2i64)), &["number d", "4 bytes"]);
        Ok(launch(Arg::value(&2))?)
    });
}

#[test]
fn structs_vectors_and_local_memory_arrive() {
    with_queue(|queue| {
        let age = program(&queue)?.typed::<(Out<Body>, Local<Body>, f32, Float4, u32)>("age")?;
        let body = Body { place: Float4::splat(1.0), id: 7, age: 30, spare: [0; 2] };
        let (mut bodies, speed) =
            (Buf::from_slice(&queue, &[body; 2])?, Float4::new(2.0, 4.0, 6.0, 8.0));
        let mut launch = |room| {
            // SAFETY: one work-item touches one element of each pointer.
            unsafe {
                age.launch(
                    &queue,
                    items(1),
                    (bodies.slice_mut(1..)?, Local::new(room), 0.5, speed, 2),
                )
            }
        };
        refused(launch(usize::MAX), &["local memory"]);
        launch(1)?;
        let older = Body { place: Float4::new(2.0, 3.0, 4.0, 5.0), age: 32, ..body };
        assert_eq!(bodies.to_vec(&queue)?, [body, older]);
        Ok(())
    });
}

#[test]
fn a_kernel_sees_a_slice_from_its_first_element() {
    with_queue(|queue| {
        let add: Add = program(&queue)?.typed("add")?;
        let aligned = queue.device().limits().base_alignment / 4;
        let ramp: Vec<_> = (0..2 * aligned + 2).map(|at| at as f32).collect();
        for allocator in allocators(&queue)? {
            for (low, high, len) in [(0, 0, 2), (1, 3, 3), (1, 1, 0)] {
                for writes_back in [false, true] {
                    let mut x = Buf::from_slice_in(&queue, &*allocator, &ramp)?;
                    let (mut front, mut back) = x.split_at_mut(aligned)?;
                    let mut parts = [
                        (low, front.slice_mut(low..low + len)?),
                        (aligned + high, back.slice_mut(high..high + len)?),
                    ];
                    parts.rotate_left(usize::from(!writes_back));
                    let [(from, source), (to, target)] = parts;
                    // SAFETY: each slice has an element for each work-item.
                    unsafe { add.launch(queue.with_event(), items(len), (source, target, 2.0)) }?
                        .wait()?;
                    let mut expected = ramp.clone();
                    (0..len).for_each(|at| expected[to + at] += 2.0 * ramp[from + at]);
                    assert_eq!(x.to_vec(&queue)?, expected, "{len} from {from} to {to}");
                }
            }
        }
        let (x, mut y) = (Buf::zeros(&queue, 2)?, Buf::zeros(&queue, 2)?);
        // SAFETY: as above, and nothing else uses the memory.
        let unordered = unsafe {
            add.launch(queue.command().unordered(), items(1), (&x, y.slice_mut(1..)?, 1.0))
        };
        refused(unordered, &["unordered", "not at 4"]);
        Ok(())
    });
}

#[test]
fn a_kernel_takes_rows_of_tensors_in_program_order() {
    with_queue(|queue| {
        let (add, gpu): (Add, _) = (program(&queue)?.typed("add")?, Workspace::new(queue.clone()));
        let mut m = Tensor::from_rows(&gpu, &[[1.0f32, 2.0], [3.0, 4.0]])?;
        let before = &m + &m;
        // SAFETY: each tensor has two elements, if the launch happens at all.
        unsafe {
            add.launch(&queue, items(2), (&before.row(0)?, &mut m.row_mut(1)?, 10.0))?;
            add.launch(&queue, items(2), (&before.column(1)?, &mut m.row_mut(0)?, 100.0))?;
            let strided = add.launch(&queue, items(2), (&before, &mut m.column_mut(0)?, 1.0));
            refused(strided, &["strides (2,)", "to_contiguous"]);
        }
        assert_eq!(m.to_vec()?, [401.0, 802.0, 23.0, 44.0]);
        assert_eq!(before.to_vec()?, [2.0, 4.0, 6.0, 8.0]);
        Ok(())
    });
}

#[test]
fn a_refused_launch_on_a_copied_slice_writes_nothing() {
    with_queue(|queue| {
        let both = program(&queue)?.typed::<(Out<f32>, Out<f32>)>("both")?;
        let (mut a, mut b) = (Buf::zeros(&queue, 1)?, Buf::zeros(&queue, 3)?);
        let _mapped = b.map(&queue)?;
        // SAFETY: the kernel writes the first element of one and the second of the other.
        let launch = unsafe { both.launch(&queue, items(1), (&mut a, b.slice_mut(1..)?)) };
        refused(launch, &["mapped for reading"]);
        assert_eq!(a.to_vec(&queue)?, [0.0]);
        Ok(())
    });
}

#[test]
fn written_tensors_must_not_overlap() {
    with_queue(|queue| {
        let both = program(&queue)?.typed::<(Out<f32>, Out<f32>)>("both")?;
        let mut x = Tensor::from_slice(&Workspace::new(queue.clone()), &[0.0f32; 4])?;
        let [mut head, mut middle, mut tail] =
            [0..2, 1..3, 2..4].map(|it| x.slice_mut(it).unwrap());
        // SAFETY: each tensor has two elements or more.
        unsafe {
            let launch = both.launch(&queue, items(1), (&mut middle, &mut x));
            refused(launch, &["argument #2", "overlaps argument #1"]);
            both.launch(&queue, items(1), (&mut head, &mut tail))?;
        }
        assert_eq!(x.to_vec()?, [1.0, 0.0, 0.0, 2.0]);
        Ok(())
    });
}

#[test]
fn even_unordered_commands_wait_for_a_slice_to_be_copied_back() {
    with_queue(|queue| {
        let both = program(&queue)?.typed::<(Out<f32>, Out<f32>)>("both")?;
        let (mut a, mut b) = (Buf::zeros(&queue, 1)?, Buf::from_slice(&queue, &[0.0; 3])?);
        let (other, gate) = (Queue::new(queue.context())?, [Event::user(queue.context())?]);
        // SAFETY: the kernel stays inside both, and the download follows the copy.
        let download = unsafe {
            both.launch(queue.command().after(&gate), items(1), (&mut a, b.slice_mut(1..)?))?;
            b.download(other.command().unordered())?
        };
        assert_ne!(download.event().status()?, Status::Complete);
        gate[0].set_status(Status::Complete)?;
        assert_eq!(download.wait()?, [0.0, 0.0, 2.0]);
        Ok(())
    });
}

#[test]
fn images_and_samplers_are_arguments() {
    with_queue(|queue| {
        let (context, program) = (queue.context(), program(&queue)?);
        if !queue.device().supports(clkeep::Feature::Images)? {
            assert_eq!(program.kernel_names()?.len(), 5);
            return Ok(());
        }
        refused(
            program.typed::<(ImageIn, Sampler, ImageIn)>("brighten"),
            &["image2d_t to", "`ImageIn`"],
        );
        let brighten = program.typed::<(ImageIn, Sampler, ImageOut)>("brighten")?;
        let format = ImageFormat { channel_order: sys::CL_RGBA, channel_type: sys::CL_FLOAT };
        let layout = ImageLayout::new(ImageType::Image2D, format, &[1, 1])?;
        let image = || Image::from_slice(context, MemFlags::READ_WRITE, &layout, &[[0.25f32; 4]]);
        let sampler = Sampler::new(context, false, sys::CL_ADDRESS_CLAMP, sys::CL_FILTER_NEAREST)?;
        let (mut to, pixel) = (image()?, clkeep::Buffer::new(context, 16)?);
        // SAFETY: one work-item touches the one pixel of each image.
        unsafe { brighten.launch(&queue, items(1), (&image()?, &sampler, &mut to)) }?;
        queue.command().copy_image_to_buffer((&to, [0; 3]), [1; 3], &pixel, 0)?;
        assert_eq!(queue.read_vec::<f32>(&pixel, 0, 4)?, [0.5; 4]);
        Ok(())
    });
}

#[test]
fn the_untyped_launch_refuses_what_it_can_see() {
    with_queue(|queue| {
        let program = program(&queue)?;
        let (add, age) = (program.kernel("add")?, program.kernel("age")?);
        let (x, y) = (Buf::from_slice(&queue, &[1.0f32])?, Buf::<f32>::zeros(&queue, 1)?);
        let (x, y) = (x.memory(), y.memory());
        // SAFETY: one work-item touches one float of each memory.
        let launch = |y, k| unsafe { add.launch(&queue, items(1), &[Arg::Read(x), y, k]) };
        // The driver has a good value and this memory from now on, which must not skip the checks.
        launch(Arg::Write(y), Arg::value(&2.0f32))?;
        refused(launch(Arg::Write(y), Arg::value(&2)), &["float k", "takes float, not int"]);
        refused(launch(Arg::Write(y), Arg::value(&2.0)), &["4 bytes, not 8"]);
        refused(launch(Arg::Read(y), Arg::value(&2.0f32)), &["float* y", "may write"]);
        refused(add.set_arg(1, Arg::Read(y)), &["may write"]);
        refused(age.set_arg(2, Arg::value(&1)), &["real dt", "takes float, not int"]);
        refused(age.set_arg(3, Arg::value(&[0.0f64; 2])), &["takes float4, not double2"]);
        age.set_arg(4, Arg::value(&1))?;
        assert_eq!(queue.read_vec::<f32>(y, 0, 1)?, [2.0]);
        Ok(())
    });
}

#[test]
fn a_failed_build_prints_from_main_with_its_line_of_source() {
    with_queue(|queue| {
        let source = "kernel void f(global int *x) {\n    x[0] = no_such_name + 41;\n}";
        let printed = format!("{:?}", Program::new(queue.context(), source).unwrap_err());
        let shows_line = printed.lines().any(|line| line.ends_with("x[0] = no_such_name + 41;"));
        assert!(shows_line && !printed.contains("\\n"), "{printed}");
        Ok(())
    });
}
