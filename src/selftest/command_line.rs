//! The command line, which the Rust program and `python -m clkeep selftest` share.

use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use lexopt::prelude::*;

use super::suite::DEFAULT_TIME_LIMIT;
use super::{Error, Suite};

const PASSED: u8 = 0;
const FAILED: u8 = 1;
const MISUSED: u8 = 2;

#[derive(Default)]
struct Options {
    parts: Vec<String>,
    time_limit: Option<Duration>,
    wants_list: bool,
    wants_help: bool,
}

impl Options {
    fn parse(mut parser: lexopt::Parser) -> Result<Self, lexopt::Error> {
        let mut options = Options::default();
        while let Some(argument) = parser.next()? {
            match argument {
                Value(name) => options.parts.push(name.string()?),
                Long("time-limit") => {
                    options.time_limit = Some(parser.value()?.parse_with(seconds)?);
                }
                Long("list") => options.wants_list = true,
                Long("help") | Short('h') => options.wants_help = true,
                _ => return Err(argument.unexpected()),
            }
        }
        Ok(options)
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("--time-limit takes a positive number of seconds")
}

fn help() -> String {
    format!(
        "Tests clkeep's kernels and lifetime guarantees on one device, which CLKEEP_DEVICE chooses.

Arguments:
  PART ...              run only these parts
  --list                name the parts
  --time-limit SECONDS  how long one part may take (default: {})
  -h, --help            show this text

The exit status is 1 if a part fails or there is no device, and 2 for wrong arguments.",
        DEFAULT_TIME_LIMIT.as_secs()
    )
}

/// Prints a line. A reader that has gone, as `head` does, is no reason to panic.
fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

impl Suite {
    /// Acts as the command-line program, given the arguments after the program's name. Returns the
    /// exit status: 0 if every part passed, 2 for wrong arguments, and otherwise 1.
    pub fn main(self, arguments: impl IntoIterator<Item = OsString>) -> u8 {
        self.serve();
        let (status, complaint) = match Options::parse(lexopt::Parser::from_args(arguments)) {
            Err(error) => (MISUSED, format!("{error}. --help lists the arguments")),
            Ok(options) => match self.obey(options) {
                Ok(status) => return status,
                Err(error @ Error::UnknownPart { .. }) => (MISUSED, error.to_string()),
                Err(error) => (FAILED, error.to_string()),
            },
        };
        eprintln!("clkeep selftest: {complaint}");
        status
    }

    fn obey(mut self, options: Options) -> Result<u8, Error> {
        if options.wants_help {
            print(&help());
            return Ok(PASSED);
        }
        if !options.parts.is_empty() {
            self = self.only(&options.parts.iter().map(String::as_str).collect::<Vec<_>>())?;
        }
        if options.wants_list {
            self.names().for_each(print);
            return Ok(PASSED);
        }
        self.time_limit = options.time_limit.unwrap_or(self.time_limit);
        let report = self.with_progress().run()?;
        print(&report.to_string());
        Ok(if report.passed() { PASSED } else { FAILED })
    }
}
