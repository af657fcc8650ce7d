//! Sites, owners, leak checks, recordings and traces. These tests run side by side on purpose.

mod common;

use std::process::Command;
use std::sync::Barrier;

use clkeep::array::{DType, Direction, Executor, ScanOptions, Side, Tensor, Workspace};
use clkeep::audit::{self, CommandTrace, Kind, LeakCheck};
use clkeep::{Allocator, Arg, Buffer, Context, Event, MemoryPool, Program, Queue};
use clkeep::{QueueProperties, Status};
use common::{LIMIT, with_queue, within};
use serde_json::Value;

/// Checks that the handle which an expression makes was traced to the expression's line.
macro_rules! made_here {
    ($handle:expr $(, $part:ident)?) => {{
        let handle = $handle?;
        let site = audit::snapshot().get(handle$(.$part())?.id()).unwrap().site.unwrap();
        assert_eq!((site.file.as_str(), site.line), (file!(), line!()), "{}", stringify!($handle));
        handle
    }};
}

#[test]
fn handles_are_traced_to_their_caller() {
    audit::set_tracing(true);
    with_queue(|_| {
        let context = made_here!(Context::preferred());
        let queue = made_here!(Queue::new(&context));
        let pool = made_here!(MemoryPool::for_queue(&queue));
        let buffer = made_here!(Buffer::from_slice(&context, &[1u8; 8]));
        let program = made_here!(Program::new(&context, "kernel void f() {}"));
        made_here!(program.kernel("f"));
        made_here!(pool.allocate(8));
        made_here!(pool.allocator().allocate(8));
        made_here!((&pool as &dyn Allocator).allocate_for(&queue, 8));
        made_here!(queue.marker(&[]));
        made_here!(queue.command().read::<u8>(&buffer, 0, 8), event);
        made_here!(Event::user(&context)).set_status(Status::Complete)?;
        Ok(())
    });
}

#[test]
fn arrays_are_traced_to_their_caller() {
    audit::set_tracing(true);
    with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let on = Executor::new(&queue, &pool);
        let x = made_here!(on.from_slice(&[2.0f32, 1.0]), memory);
        let square = x.reshape(&[1, 2])?;
        made_here!(on.zeros(&[2], DType::Float32), memory);
        made_here!(on.eval(&x + &x), memory);
        made_here!(on.concat(&[&x, &x], 0), memory);
        made_here!(on.sum(&x), memory);
        made_here!(on.cumulative_sum(&x, 0, ScanOptions::default()), memory);
        made_here!(on.sort(&x, 0, Direction::Ascending), memory);
        made_here!(on.searchsorted(&x, &x, Side::Left), memory);
        made_here!(on.matmul(&square, &x), memory);
        made_here!(on.reshape(&x.broadcast_to(&[2, 2])?, &[4]), memory);
        Ok(())
    });
}

#[test]
fn a_context_is_explained_by_the_allocations_that_keep_it() {
    within(LIMIT, || {
        let pool = MemoryPool::for_queue(&common::queue()).unwrap();
        let context = pool.context().id();
        let blocks = [64, 256].map(|size| pool.allocate(size).unwrap());
        blocks[1].set_label("weights");
        drop(pool);

        let owners = audit::why_alive(context);
        let kinds: Vec<_> = owners.chains[0].iter().map(|link| link.kind).collect();
        assert_eq!(kinds, [Kind::Buffer, Kind::MemoryPool, Kind::BufferAllocator, Kind::Context]);
        assert_eq!(owners.chains.len(), 2);
        let last_line = format!("      kept alive by {:?} \"weights\", 256 bytes", blocks[1]);
        assert!(owners.to_string().contains(&last_line), "{owners}");
    });
}

#[test]
fn checks_side_by_side_blame_only_their_own_thread() {
    with_queue(|queue| {
        let (pool, all_inside) = (MemoryPool::for_queue(&queue)?, Barrier::new(6));
        let take_part = |leaks: bool| {
            let check = LeakCheck::new();
            let kept = check.watch(|| {
                all_inside.wait();
                let own = common::queue();
                for _ in 0..300 {
                    own.fill(&Buffer::new(own.context(), 64).unwrap(), 0, 64, 1u8).unwrap();
                    pool.allocate(64).unwrap();
                }
                let kept = leaks.then(|| pool.allocate(32).unwrap());
                all_inside.wait();
                kept
            });
            let found = check.finish().err().map(|leaks| leaks.0.instances().to_vec());
            all_inside.wait();
            let found: Vec<_> = found.iter().flatten().map(|instance| instance.id).collect();
            assert_eq!(found, Vec::from_iter(kept.map(|block| block.id())));
        };
        std::thread::scope(|scope| {
            for index in 0..6 {
                scope.spawn(move || take_part(index % 2 == 0));
            }
        });
        Ok(())
    });
}

#[test]
fn a_check_shows_another_threads_object_that_keeps_its_own_alive() {
    within(LIMIT, || {
        let check = LeakCheck::new();
        let context = check.watch(Context::preferred).unwrap();
        let buffer = std::thread::spawn(move || Buffer::new(&context, 48)).join().unwrap().unwrap();
        let leaks = check.finish().unwrap_err().0;
        assert_eq!(Vec::from_iter(leaks.roots().map(|root| root.id)), [buffer.id()]);
        assert_eq!(leaks.count(Kind::Context), 1);
    });
}

#[test]
fn an_outer_check_sees_what_an_inner_one_watched() {
    with_queue(|queue| {
        let work = || LeakCheck::new().watch(|| Buffer::new(queue.context(), 48).unwrap());
        let panic =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| audit::no_leaks(work)));
        let report = panic.unwrap_err().downcast::<String>().unwrap();
        assert!(report.contains("1 Buffer (48 bytes)"), "{report}");
        Ok(())
    });
}

#[test]
fn held_blocks_caches_and_what_commands_keep_are_no_leaks() {
    with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let cached = audit::no_leaks(|| {
            let block = pool.allocate(1 << 24)?;
            queue.command().keeping(block.clone()).fill(&block, 0, 1 << 24, 1u8)?;
            audit::caching(|| Buffer::new(queue.context(), 16))
        })?;
        let alive = audit::snapshot();
        assert!(alive.get(cached.id()).unwrap().cached);
        let stats = alive.stats(queue.context().id()).unwrap();
        assert_eq!((stats.active_bytes, stats.held_bytes), (16, 1 << 24));
        Ok(())
    });
}

#[test]
fn a_trace_has_commands_that_had_no_event() {
    with_queue(|plain| {
        let queue =
            Queue::with_properties(plain.context(), plain.device(), QueueProperties::PROFILING)?;
        let source = "kernel void bump(global int *x) { x[0]++; }";
        let bump = Program::new(queue.context(), source)?.kernel("bump")?;
        let buffer = Buffer::new(queue.context(), 4)?;
        assert!(CommandTrace::start(&[queue.clone(), plain]).is_err());

        let trace = CommandTrace::start(std::slice::from_ref(&queue))?;
        assert!(CommandTrace::start(std::slice::from_ref(&queue)).is_err());
        // SAFETY: one work-item touches the one int.
        unsafe { bump.launch(&queue, 1, &[Arg::Write(&buffer)]) }?;
        assert_eq!(queue.read_vec::<i32>(&buffer, 0, 1)?, [1]);

        let json: Value = serde_json::from_str(&trace.to_json()?)?;
        let events = json["traceEvents"].as_array().unwrap().iter().filter(|e| e["ph"] == "X");
        let names: Vec<_> = events.map(|event| event["name"].as_str().unwrap()).collect();
        assert_eq!(names, ["the zeroing of new memory", "bump", "ReadBuffer"]);
        Ok(())
    });
}

/// Runs itself again, since a guard waits for the commands of the whole process.
#[test]
fn the_program_goes_on_after_a_guard() {
    const NAME: &str = "the_program_goes_on_after_a_guard";
    if std::env::var_os(NAME).is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        let output =
            again.args(["--exact", NAME]).envs([(NAME, "1"), ("CLKEEP_AUDIT", "off")]).output();
        let output = output.unwrap();
        return assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
    with_queue(|queue| {
        audit::start_recording(10, None);
        let (gate, (sender, calls)) = (Event::user(queue.context())?, std::sync::mpsc::channel());
        let earlier = sender.clone();
        gate.on_status(Status::Complete, move |_| earlier.send("earlier").unwrap())?;
        drop(audit::guard());
        gate.on_status(Status::Complete, move |_| sender.send("later").unwrap())?;
        gate.set_status(Status::Complete)?;
        assert_eq!(calls.iter().count(), 2);
        assert!(audit::recording().is_some());

        // An inner guard does not end the program over what the outer one has yet to see dropped.
        let outer = audit::guard();
        audit::set_mode(audit::Mode::Fail);
        drop(audit::guard());
        audit::set_mode(audit::Mode::Off);
        drop(outer);
        Ok(())
    });
}

/// Runs itself again, as a program with a guard and a leak.
#[test]
fn a_guard_reports_fails_and_saves_the_recording() {
    const NAME: &str = "a_guard_reports_fails_and_saves_the_recording";
    let leak = || std::mem::forget(Buffer::new(common::queue().context(), 96).unwrap());
    let line = line!() - 1;
    if std::env::var_os(NAME).is_some() {
        let _audit = audit::guard();
        return leak();
    }
    within(LIMIT, move || {
        let path = format!("{}/recording-{}.json", env!("CARGO_TARGET_TMPDIR"), std::process::id());
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", NAME])
            .envs([(NAME, "1"), ("CLKEEP_AUDIT", "trace,fail"), ("CLKEEP_AUDIT_RECORD", &path)])
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(report.contains(&format!("96 B in 1 Buffer at {}:{line}", file!())), "{report}");
        assert_eq!(output.status.code(), Some(1));

        let json: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        std::fs::remove_file(path).unwrap();
        assert_eq!([&json["version"], &json["sites"][0]["live_bytes"]], [1, 96]);
        assert_eq!(json["sites"][0]["site"]["line"], line);
        assert!(json["left_at_exit"].as_array().unwrap().iter().any(|left| left["bytes"] == 96));
    });
}

/// Runs itself again, since a profile is the whole process's. It has no guard.
#[test]
fn a_profile_names_the_lines_of_a_program_that_knows_nothing_of_it() {
    const NAME: &str = "a_profile_names_the_lines_of_a_program_that_knows_nothing_of_it";
    if std::env::var_os(NAME).is_some() {
        return with_queue(|queue| {
            let source = "kernel void bump(global int *x) { x[0]++; }";
            let bump = Program::new(queue.context(), source)?.kernel("bump")?;
            let buffer = Buffer::from_slice(queue.context(), &[0i32; 256])?;
            // SAFETY: one work-item touches the first int.
            unsafe { bump.launch(&queue, 1, &[Arg::Write(&buffer)]) }?;
            queue.finish()?;
            assert_eq!(queue.read_vec::<i32>(&buffer, 0, 2)?, [1, 0]);
            assert_eq!(queue.info::<u64>(clkeep::sys::CL_QUEUE_PROPERTIES)?, 0);
            assert!(queue.marker(&[])?.duration().is_err());

            let device = Workspace::new(queue);
            let x = Tensor::from_slice(&device, &vec![3.0f32; 1 << 20])?;
            let length = {
                let squares = &x * &x;
                (squares + 16.0).sqrt()
            };
            assert_eq!(length.get(7)?, 5.0);
            Ok(())
        });
    }
    within(LIMIT, || {
        let trace = format!("{}/profile-{}.json", env!("CARGO_TARGET_TMPDIR"), std::process::id());
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", NAME]).env("CLKEEP_FUSION", "always");
        let output = again.envs([(NAME, "1"), ("CLKEEP_PROFILE", &trace)]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        let summary = String::from_utf8_lossy(&output.stderr);
        for words in [
            ["1.0 KiB", "bump.launch("],
            ["initial upload at", "Buffer::from_slice("],
            ["download at", "queue.read_vec"],
            ["a program at", "Program::new("],
            ["finish at", "queue.finish()"],
            ["a command at", "length.get(7)"],
            ["8.0 MiB", "array_fused(multiply, add, sqrt)"],
        ] {
            let has_both = |row: &str| words.iter().all(|word| row.contains(word));
            assert!(summary.lines().any(has_both), "no {words:?} in {summary}");
        }
        assert!(!summary.contains("src/") && !summary.contains("unknown"), "{summary}");

        let json: Value = serde_json::from_slice(&std::fs::read(&trace).unwrap()).unwrap();
        std::fs::remove_file(trace).unwrap();
        let kernels =
            json["traceEvents"].as_array().unwrap().iter().filter(|e| e["cat"] == "kernel");
        assert!(kernels.map(|event| event["args"]["lines"].as_array().unwrap().len()).eq([1, 2]));
    });
}

/// Runs itself again, with no cache, so that the driver is still compiling when the process ends.
#[test]
fn a_program_without_a_guard_may_end_while_its_kernel_is_compiled() {
    const NAME: &str = "a_program_without_a_guard_may_end_while_its_kernel_is_compiled";
    if std::env::var_os(NAME).is_some() {
        let program = std::thread::Builder::new().name("main".into()).spawn(|| {
            let gpu = Workspace::preferred().unwrap();
            drop(Tensor::<f32>::create(&gpu, |on| on.eye(2, 3, 1, DType::Float32)).unwrap());
            std::process::exit(0)
        });
        return program.unwrap().join().unwrap();
    }
    within(LIMIT, || {
        for _ in 0..5 {
            let mut again = Command::new(std::env::current_exe().unwrap());
            let variables = [(NAME, "1"), ("CLKEEP_NO_CACHE", "1"), ("POCL_KERNEL_CACHE", "0")];
            let status = again.args(["--exact", NAME]).envs(variables).output().unwrap().status;
            assert!(status.success(), "{status}");
        }
    });
}
