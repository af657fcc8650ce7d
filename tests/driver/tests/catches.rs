//! Plants one fault at a time in bare OpenCL calls, and checks that the driver catches it.

use std::ffi::CString;
use std::sync::mpsc;
use std::time::Duration;

use clkeep_test_driver::*;
use opencl_sys::{CL_DEVICE_TYPE_ALL, CL_INVALID_MEM_OBJECT, CL_MEM_READ_WRITE};
use parking_lot::Mutex;

const SIZE: usize = 64;

fn at<T>(place: &mut T) -> usize {
    std::ptr::from_mut(place) as usize
}

fn set(settings: &str) {
    let settings = CString::new(settings).unwrap();
    // SAFETY: a C string.
    unsafe { test_driver_set(settings.as_ptr()) };
}

/// The values of the report's lines with this name.
fn report(name: &str) -> Vec<String> {
    let mut text = vec![0; 1 << 16];
    // SAFETY: the buffer has this length.
    let length = unsafe { test_driver_report(text.as_mut_ptr(), text.len()) };
    let text = str::from_utf8(&text[..length]).unwrap();
    let values = text.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    values.map(str::to_owned).collect()
}

/// Runs `test` alone with a context and two queues, and checks that it causes just `violations`.
///
/// # Safety
/// `test` may break only the rules that the driver enforces.
unsafe fn expect(violations: &[&str], test: fn(usize, [usize; 2])) {
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock();
    if let Some(driver) = std::env::var_os("OPENCL_DYLIB_PATH") {
        // SAFETY: the other tests are waiting for the lock.
        unsafe { std::env::set_var("CLKEEP_TEST_REAL_DRIVER", driver) };
    }
    set("fail=no cap=no hold=no reset");
    let (done, ended) = mpsc::channel();
    // SAFETY: each handle is released once, after its last use.
    std::thread::spawn(move || unsafe {
        let (mut platform, mut device) = (0usize, 0usize);
        assert_eq!(clGetPlatformIDs(1, at(&mut platform), 0), 0, "install an OpenCL driver");
        assert_eq!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, at(&mut device), 0), 0);
        let context = clCreateContext(0, 1, at(&mut device), 0, 0, 0);
        let queues = [(); 2].map(|()| clCreateCommandQueue(context, device, 0, 0));
        test(context, queues);
        assert_eq!(queues.map(|queue| clFinish(queue) | clReleaseCommandQueue(queue)), [0, 0]);
        assert_eq!(clReleaseContext(context), 0);
        done.send(()).unwrap();
    });
    ended.recv_timeout(Duration::from_secs(60)).unwrap();
    assert_eq!(report("violation"), violations);
    assert_eq!(report("live"), ["0"]);
    assert_eq!(report("live.bytes"), ["0"]);
}

macro_rules! cases {
    ($(fn $name:ident($context:pat, $queues:pat) causes $violations:tt $body:block)*) => {$(
        #[test]
        fn $name() {
            // SAFETY: the driver refuses the planted fault, and the rest is valid OpenCL.
            unsafe { expect(&$violations, |$context, $queues| $body) }
        }
    )*};
}

cases! {
    fn a_leak(context, _) causes [] {
        let buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, 0, 0);
        clRetainMemObject(buffer);
        clReleaseMemObject(buffer);
        assert_eq!([report("live.mem"), report("live.bytes")], [["1"], ["64"]]);
        clReleaseMemObject(buffer);
    }

    fn a_double_release(context, _) causes ["over-release: Mem in clReleaseMemObject"] {
        let buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, 0, 0);
        assert_eq!(clReleaseMemObject(buffer), 0);
        assert_eq!(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);
    }

    fn a_dead_handle(context, [queue, _]) causes ["dead handle: Mem in clEnqueueReadBuffer"] {
        let buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, 0, 0);
        clReleaseMemObject(buffer);
        let status = clEnqueueReadBuffer(queue, buffer, 1, 0, 1, at(&mut 0u8), 0, 0, 0);
        assert_eq!(status, CL_INVALID_MEM_OBJECT);
    }

    fn a_dead_argument(context, [queue, _]) causes ["dead argument: Kernel in clEnqueueTask"] {
        let mut source = c"kernel void clear(global int *a) { *a = 0; }".as_ptr();
        let program = clCreateProgramWithSource(context, 1, at(&mut source), 0, 0);
        assert_eq!(clBuildProgram(program, 0, 0, 0, 0, 0), 0);
        let kernel = clCreateKernel(program, c"clear".as_ptr() as usize, 0);
        let mut buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, 0, 0);
        clSetKernelArg(kernel, 0, size_of::<usize>(), at(&mut buffer));
        clReleaseMemObject(buffer);
        let maybe_at_the_same_address = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, 0, 0);
        assert_ne!(clEnqueueTask(queue, kernel, 0, 0, 0), 0);
        clReleaseMemObject(maybe_at_the_same_address);
        clReleaseKernel(kernel);
        clReleaseProgram(program);
    }

    fn an_early_free(context, [queue, other]) causes [
        "freed under an unfinished command: SVM in clSVMFree",
        "freed under an unfinished command: SVM in clEnqueueSVMFree"
    ] {
        let mut svm = clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);
        set("hold=all");
        clEnqueueSVMMemFill(queue, svm + 8, at(&mut 7u8), 1, 8, 0, 0, 0);
        clSVMFree(context, svm);
        assert_ne!(clEnqueueSVMFree(other, 1, at(&mut svm), 0, 0, 0, 0, 0), 0);
        assert_eq!(clEnqueueSVMFree(queue, 1, at(&mut svm), 0, 0, 0, 0, 0), 0);
        assert_eq!([report("unfinished"), report("live.bytes")], [["2"], ["64"]]);
        set("open");
    }

    fn a_release_behind_a_user_event(context, [queue, _]) causes [
        "released behind an unset user event: Mem in clReleaseMemObject"
    ] {
        let buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, 0, 0);
        let mut gate = clCreateUserEvent(context, 0);
        clEnqueueBarrierWithWaitList(queue, 1, at(&mut gate), 0);
        clEnqueueFillBuffer(queue, buffer, at(&mut 7u8), 1, 0, SIZE, 0, 0, 0);
        assert_ne!(clReleaseMemObject(buffer), 0);
        clSetUserEventStatus(gate, 0);
        assert_eq!(clReleaseMemObject(buffer) | clReleaseEvent(gate), 0);
    }

    fn a_missing_dependency(context, [writer, reader]) causes [] {
        let buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, 0, 0);
        let (mut seen, mut filled) = (0u8, 0usize);
        clEnqueueWriteBuffer(writer, buffer, 1, 0, 1, at(&mut 1u8), 0, 0, 0);
        set("hold=lazy");
        clEnqueueFillBuffer(writer, buffer, at(&mut 2u8), 1, 0, SIZE, 0, 0, at(&mut filled));
        clEnqueueReadBuffer(reader, buffer, 1, 0, 1, at(&mut seen), 0, 0, 0);
        assert_eq!(seen, 1);
        clFlush(writer);
        clEnqueueReadBuffer(reader, buffer, 1, 0, 1, at(&mut seen), 1, at(&mut filled), 0);
        assert_eq!(seen, 2);
        clReleaseEvent(filled);
        clReleaseMemObject(buffer);
    }

    fn the_chosen_call_fails(context, [queue, _]) causes [] {
        set("fail=2 function=clFlush status=-6");
        assert_eq!([clFlush(queue), clFinish(queue), clFlush(queue), clFlush(queue)], [0, 0, -6, 0]);
        set("fail=1");
        let mut status = 0;
        assert_eq!(clCreateUserEvent(context, at(&mut status)), 0);
        assert_eq!((status, report("failed")), (-5, vec!["clCreateUserEvent".to_owned()]));
    }

    fn the_cap_refuses_memory(context, _) causes [] {
        set("cap=100");
        let buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, 0, 0);
        assert_eq!(clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0), 0);
        clReleaseMemObject(buffer);
        let svm = clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);
        assert_ne!(svm, 0);
        clSVMFree(context, svm);
    }
}
