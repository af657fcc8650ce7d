//! Tests clkeep on this machine's OpenCL device. `--help` lists the options.

use std::process::ExitCode;

fn main() -> ExitCode {
    clkeep::selftest::Suite::new().main(std::env::args_os().skip(1)).into()
}
