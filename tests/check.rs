//! The checks, in Rust and on the test driver. tests/python/check_cases.py has more kinds of fault.

mod harness;

use std::process::Command;

use clkeep::array::DType::Float32;
use clkeep::array::custom::{Elementwise, Parameter, Signature};
use clkeep::array::{Tensor, Workspace};
use clkeep::check::{self, Fault};
use clkeep::{Arg, Buf, Buffer, In, Out, Program, Queue, Result, TypedKernel, sys};
use clkeep::{Image, ImageFormat, ImageLayout, ImageType, MemFlags};
use harness::{common, driver};

const SOURCE: &str = "kernel void bump(global float *x, global const float *c, int at, int to_c) {
    (to_c ? (global float *)c : x)[at] += 1;
}";

type Bump = TypedKernel<(Out<f32>, In<f32>, i32, i32)>;

/// Runs a test under the checks. It must take its findings, and they must leave the driver clean.
fn checked(test: fn(&Queue, &Bump) -> Result<()>) {
    driver::run(driver::FULL, move || {
        check::enable();
        let queue = common::queue();
        test(&queue, &Program::new(queue.context(), SOURCE)?.typed("bump")?)?;
        assert!(check::take_findings().is_empty());
        Ok(())
    });
}

/// The one finding's report. Its lines are so far above the caller's.
#[track_caller]
fn found(fault: Fault, above: &[u32]) -> String {
    let [finding] = &check::take_findings()[..] else { panic!("there must be one finding") };
    let here = std::panic::Location::caller().line();
    let sites = [finding.site, finding.other_site].into_iter().flatten();
    let sites: Vec<_> = sites.map(|site| (site.file.as_str(), here.abs_diff(site.line))).collect();
    let wanted: Vec<_> = above.iter().map(|&lines| (file!(), lines)).collect();
    assert_eq!((finding.fault, sites), (fault, wanted), "{finding}");
    finding.to_string()
}

#[test]
fn typed_arguments_and_their_slices_have_guards() {
    checked(|queue, bump| {
        let c = Buf::zeros(queue, 10)?;
        let mut x = Buf::zeros(queue, 2048)?;
        // SAFETY: the faults stay inside the guards.
        unsafe {
            bump.launch(queue, 1, (&mut x, &c, 2047, 0))?;
            bump.launch(queue, 1, (&mut x, &c, 2049, 0))?;
            assert!(found(Fault::PastEnd, &[1, 5]).contains("(2 elements) past the end"));
            bump.launch(queue, 1, (x.slice_mut(1024..)?, &c, -1, 0))?;
            assert!(found(Fault::BeforeStart, &[1, 7]).contains("a view of 4096 bytes"));
            bump.launch(queue, 1, (x.slice_mut(1..3)?, &c, 2, 0))?;
            assert!(found(Fault::PastEnd, &[1, 9]).contains("a view of 8 bytes"));
            bump.launch(queue, 1, (&mut x, &c, 3, 1))?;
            assert!(found(Fault::ReadOnly, &[1, 12]).contains("element 3 of argument `c`"));
        }
        assert_eq!(x.to_vec(queue)?[..4], [0.0; 4]);
        Ok(())
    });
}

#[test]
fn tensors_and_custom_operations_have_guards() {
    checked(|queue, bump| {
        let workspace = Workspace::new(queue.clone());
        let c = Buf::zeros(queue, 1)?;
        let mut x = Tensor::from_slice(&workspace, &[1.0f32; 5])?;
        // SAFETY: the fault stays inside the guard.
        unsafe { bump.launch(queue, 1, (&mut x, &c, 5, 0)) }?;
        found(Fault::PastEnd, &[1, 3]);

        let signature = Signature::new("shift", [Parameter::in_out("y", Float32)]);
        let (shift, on) = (Elementwise::new(signature, "y[i + 1] = 0")?, workspace.executor());
        let y = on.from_slice(&[1.0f32; 5])?;
        // SAFETY: as above.
        unsafe { shift.run(&on, &[(&y).into()], None) }?;
        assert!(found(Fault::PastEnd, &[1, 3]).contains("kernel `shift`"));
        Ok(())
    });
}

#[test]
fn only_memory_that_goes_without_zeros_is_poisoned() {
    checked(|queue, _| {
        let zeros = Buffer::new(queue.context(), 8)?;
        assert_eq!(queue.read_vec::<u64>(&zeros, 0, 1)?, [0]);
        let raw = Buffer::new(queue.context(), 8)?;
        // SAFETY: the fault reads poison.
        unsafe { raw.assume_init() };
        assert!(queue.read_vec::<f32>(&raw, 0, 2)?[1].is_nan());
        found(Fault::NeverWritten, &[1, 4]);
        Ok(())
    });
}

#[test]
fn only_unordered_commands_race() {
    checked(|queue, bump| {
        let (x, other) = (Buffer::new(queue.context(), 8)?, Queue::new(queue.context())?);
        let args = [Arg::Write(&x), Arg::Null, Arg::value(&0), Arg::value(&0)];
        queue.fill(&x, 0, 8, 1f32)?;
        // SAFETY: the kernel stays inside `x`, and under the checks it has ended before the fill.
        unsafe {
            bump.untyped().launch(&other, 1, &args)?;
            queue.command().unordered().fill(&x, 0, 8, 2f32)?;
        }
        found(Fault::Race, &[2, 3]);
        Ok(())
    });
}

#[test]
fn an_image_can_lie_in_a_guarded_buffer() {
    checked(|queue, _| {
        let format = ImageFormat { channel_order: sys::CL_RGBA, channel_type: sys::CL_FLOAT };
        let layout = ImageLayout::new(ImageType::Image1DBuffer, format, &[2])?;
        let buffer = Buffer::new(queue.context(), 32)?;
        let image = Image::over_buffer(&buffer, MemFlags::READ_WRITE, &layout, 0)?;
        queue.fill(&buffer, 16, 16, 7f32)?;
        let mut pixels = [[1f32; 4]; 2];
        queue.read_image((&image, [0; 3]), [2, 1, 1], &mut pixels)?;
        assert_eq!(pixels, [[0.0; 4], [7.0; 4]]);
        Ok(())
    });
}

#[test]
fn a_lost_device_names_the_launch() {
    checked(|queue, bump| {
        let (mut x, c) = (Buf::from_slice(queue, &[0.0])?, Buf::from_slice(queue, &[0.0])?);
        let status = sys::CL_OUT_OF_RESOURCES;
        driver::set(&format!("fail=1 function=clGetEventInfo status={status} times=1000000"));
        // SAFETY: the kernel stays inside `x`.
        assert!(unsafe { bump.launch(queue, 1, (&mut x, &c, 0, 0)) }.is_err());
        assert!(found(Fault::Failed, &[1]).contains("CL_OUT_OF_RESOURCES"));
        driver::set("fail=no");
        Ok(())
    });
}

/// Runs itself again, as a program that knows nothing of the checks.
#[test]
fn the_variable_turns_them_on_and_a_finding_fails_the_program() {
    const NAME: &str = "the_variable_turns_them_on_and_a_finding_fails_the_program";
    if std::env::var_os(NAME).is_some() {
        return common::with_queue(|queue| {
            let bump: Bump = Program::new(queue.context(), SOURCE)?.typed("bump")?;
            let (mut x, c) = (Buf::zeros(&queue, 1)?, Buf::zeros(&queue, 1)?);
            // SAFETY: the fault stays inside the guard.
            Ok(unsafe { bump.launch(&queue, 1, (&mut x, &c, 1, 0)) }?)
        });
    }
    driver::run(driver::FULL, || {
        let mut program = Command::new(std::env::current_exe().unwrap());
        program.args(["--exact", NAME]).envs([(NAME, "1"), ("CLKEEP_CHECK", "1")]);
        let output = program.output().unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(report.contains("past the end") && report.ends_with(": 1 finding\n"), "{report}");
        assert_eq!(output.status.code(), Some(1));
        Ok(())
    });
}
