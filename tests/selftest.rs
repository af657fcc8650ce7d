//! The self-test's runner and command line, and those of its parts that compile little.

mod common;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::process::Command;
use std::time::Duration;

use clkeep::array::Scalar;
use clkeep::selftest::{Error, Outcome, Part, Suite, Trial, Verdict};

type Check = fn(&Trial) -> Outcome;

/// Gives `test` a time limit, and a suite of `parts` whose processes run the calling test again.
fn with_suite(parts: &'static [(&str, Check)], test: fn(Suite)) {
    // The harness names a test's thread after it.
    let name = std::thread::current().name().unwrap().to_owned();
    common::within(common::LIMIT, move || {
        let arguments = ["--exact", &name, "--nocapture"].map(Into::into).to_vec();
        let mut suite = Suite::new().only(&[]).unwrap();
        for &(name, check) in parts {
            suite = suite.with_part(Part::new(name, check));
        }
        test(suite.with_command(std::env::current_exe().unwrap().into(), arguments));
    });
}

/// Runs the program, and gives its exit status, its output and its complaints.
fn command(arguments: &[&str], variables: &[(&str, &str)]) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_clkeep-selftest"));
    let done = command.args(arguments).envs(variables.iter().copied()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (done.status.code(), text(done.stdout), text(done.stderr))
}

fn round_trip(trial: &Trial, name: &str, expected: [i32; 3]) -> Outcome {
    trial.case(name);
    trial.expect(&trial.on().from_slice(&[1, 2, 3])?, &expected.map(Scalar::from))
}

fn right(trial: &Trial) -> Outcome {
    round_trip(trial, "right", [1, 2, 3])
}

/// Dies as a driver would, but by a signal that leaves no core file.
fn crash() -> ! {
    // SAFETY: `raise` has no preconditions.
    unsafe { libc::raise(libc::SIGKILL) };
    unreachable!()
}

#[test]
fn each_kind_of_failure_is_reported_and_the_rest_goes_on() {
    const PARTS: &[(&str, Check)] = &[
        ("wrong", |trial| {
            round_trip(trial, "first", [1, 5, 6])?;
            right(trial)?;
            round_trip(trial, "third", [1, 2, 4])
        }),
        ("crash", |trial| {
            trial.case("fatal");
            eprint!("last words");
            crash()
        }),
        ("quit", |_| std::process::exit(0)),
        ("error", |trial| right(trial).and(Err("refused\nin detail".into()))),
        ("panic", |_| panic!("at a loss")),
        ("leak", |trial| right(trial).map(|()| std::mem::forget(trial.queue().clone()))),
        ("empty", |_| Ok(())),
        ("absent", |trial| {
            trial.leave_out("a feature");
            Ok(())
        }),
        ("right", right),
    ];
    with_suite(PARTS, |suite| {
        let report = suite.run().unwrap();
        let text = report.to_string();
        let expected = [
            (Verdict::Wrong, "first: value 1 is 2, not 5"),
            (Verdict::Crashed, "fatal: the process ended with signal: 9 (SIGKILL)"),
            (Verdict::Crashed, "the process ended with exit status: 0"),
            (Verdict::Error, "right: refused"),
            (Verdict::Error, "panicked: at a loss"),
            (Verdict::Error, "the part left objects alive"),
            (Verdict::Error, "the part checked nothing"),
            (Verdict::Skipped, "left out: a feature"),
            (Verdict::Passed, "|"),
        ];
        assert_eq!(report.parts.len(), expected.len());
        for (part, (verdict, note)) in report.parts.iter().zip(expected) {
            let row = text.lines().find(|line| line.starts_with(&format!("| {} ", part.name)));
            assert_eq!(part.verdict, verdict, "{text}");
            assert!(row.unwrap().ends_with(note), "{text}");
        }
        let more = ["2 of 3", "third: value 2 is 3, not 4", "last words", "in detail"];
        assert!(more.iter().all(|piece| text.contains(piece)), "{text}");
        assert!(!report.passed() && text.contains("1 passed, 7 failed, 1 skipped"), "{text}");
    });
}

#[test]
fn a_hang_ends_at_the_time_limit_and_the_rest_goes_on() {
    const PARTS: &[(&str, Check)] = &[
        ("hang", |trial| {
            trial.case("a wait for an event that nobody sets");
            Ok(clkeep::Event::user(trial.queue().context())?.wait()?)
        }),
        ("right", right),
    ];
    with_suite(PARTS, |suite| {
        let report = suite.with_time_limit(Duration::from_secs(8)).run().unwrap();
        let verdicts: Vec<_> = report.parts.iter().map(|part| part.verdict).collect();
        assert_eq!(verdicts, [Verdict::TimedOut, Verdict::Passed], "{report}");
        let cause = "a wait for an event that nobody sets: still running at the time limit of 8s";
        assert_eq!(report.parts[0].stopped_by.as_deref(), Some(cause));
    });
}

#[test]
fn comparisons_excuse_only_what_they_should() {
    const PARTS: &[(&str, Check)] = &[("pairs", |trial| {
        let pairs: [(&str, Scalar, Scalar, f64); 8] = [
            ("both NaN", f64::NAN.into(), f64::NAN.into(), 0.0),
            ("near", 1000.5.into(), 1000.0.into(), 1e-3),
            ("far", 1002.0.into(), 1000.0.into(), 1e-3),
            ("one NaN", f64::NAN.into(), 1.0.into(), 1e-3),
            ("finite", 1.0.into(), f64::INFINITY.into(), 1e-3),
            ("last bit", u64::MAX.into(), (u64::MAX - 1).into(), 1e-3),
            ("imaginary", Scalar::Complex(1.0, 2.0), Scalar::Complex(1.0, 3.0), 0.0),
            ("no bool", 255.into(), true.into(), 0.0),
        ];
        for (name, value, expected, tolerance) in pairs {
            trial.case(name);
            trial.compare(&[value], &[expected], tolerance);
        }
        trial.case("short");
        trial.compare(&[], &[1.into()], 0.0);
        Ok(())
    })];
    with_suite(PARTS, |suite| {
        let part = suite.run().unwrap().parts.remove(0);
        let wrong: Vec<_> = part.wrong.iter().filter_map(|text| text.split(':').next()).collect();
        assert_eq!(
            wrong,
            ["far", "one NaN", "finite", "last bit", "imaginary", "no bool", "short"]
        );
    });
}

#[test]
fn a_crash_in_choosing_the_device_is_an_error() {
    with_suite(&[("right", right)], |suite| {
        let error = suite.with_device(|| crash()).run().unwrap_err();
        assert!(matches!(&error, Error::NoDevice(cause) if cause.contains("SIGKILL")), "{error}");
    });
}

#[test]
fn the_program_passes_on_transfers_and_lifetimes() {
    common::within(common::LIMIT, || {
        let parts = "transfers dropping pools ordering failure mappings callbacks audit";
        let (status, table, progress) = command(&parts.split(' ').collect::<Vec<_>>(), &[]);
        assert_eq!(status, Some(0), "{table}{progress}");
        let device = format!("- Device: {}\n", common::queue().device().name());
        let version = format!("- clkeep: {}\n", env!("CARGO_PKG_VERSION"));
        for piece in [&device, &version, "- System: ", "- Driver: ", "8 passed, 0 failed"] {
            assert!(table.contains(piece), "no {piece:?} in {table}");
        }
        assert!(progress.starts_with("[1/8] transfers: ok") && !progress.contains('\r'));
    });
}

#[test]
fn the_program_names_what_is_wrong_with_its_input() {
    common::within(common::LIMIT, || {
        for (arguments, complaint) in [
            (&["sorting"][..], "there is no part 'sorting'. The parts are: transfers, "),
            (&["--time-limit", "0"], "a positive number of seconds"),
            (&["--time-limit"], "missing argument"),
            (&["--fast"], "invalid option '--fast'"),
        ] {
            let (status, _, text) = command(arguments, &[]);
            assert!(status == Some(2) && text.contains(complaint), "{status:?}: {text}");
        }
        let (status, _, text) = command(&[], &[("CLKEEP_DEVICE", "abacus")]);
        assert!(status == Some(1) && text.contains("abacus matches none"), "{status:?}: {text}");
        assert_eq!(command(&["--list", "svm", "sort"], &[]).1, "sort\nsvm\n");
    });
}

#[test]
fn what_a_device_cannot_run_is_left_out_with_the_reason() {
    common::within(common::LIMIT, || {
        let real = std::env::var("OPENCL_DYLIB_PATH").ok();
        for (driver, settings, part, note) in [
            ("clkeep_test_driver", "platform=NVIDIA", "svm", "SVM, which on NVIDIA may be managed"),
            ("clkeep_test_driver_12", "", "svm", "SVM, which the device lacks"),
            ("clkeep_test_driver_12", "", "matmul", "doubles, which the device lacks"),
        ] {
            // Cargo builds the test driver into the folder of the test programs.
            let file = [DLL_PREFIX, driver, DLL_SUFFIX].concat();
            let path = std::env::current_exe().unwrap().with_file_name(file);
            let mut variables = vec![
                ("OPENCL_DYLIB_PATH", path.to_str().unwrap()),
                ("CLKEEP_TEST_SETTINGS", settings),
            ];
            variables.extend(real.as_deref().map(|real| ("CLKEEP_TEST_REAL_DRIVER", real)));
            let (status, table, progress) = command(&[part], &variables);
            assert!(status == Some(0) && table.contains(note), "{table}{progress}");
            assert_eq!(table.contains("1 skipped"), part == "svm", "{table}");
        }
    });
}
