//! Starts a part's process, and watches it until it ends or its time is up.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use super::PART_VARIABLE;
use super::progress::Progress;
use super::transcript::{Ending, Facts, Transcript};
use crate::blocking::poll_until;
use crate::selftest::{Error, PartReport, Suite};

/// How long to wait for a killed process, which may be stuck in the system's graphics driver, and
/// for the last lines of one that has ended, whose pipe a compiler that it started may still hold.
const PATIENCE: Duration = Duration::from_secs(2);
/// The most lines that are held, or read in one go. A child that prints without end must neither
/// fill the memory nor escape its time limit.
const LINES_AT_ONCE: usize = 1000;

pub fn run(
    suite: &Suite,
    name: &str,
    progress: &mut Progress,
) -> Result<(PartReport, Facts), Error> {
    let (program, arguments) = suite.command.clone().unwrap_or_else(own_command);
    let start = Instant::now();
    let (mut child, lines) =
        spawn(&program, &arguments, name).map_err(|cause| Error::Process { program, cause })?;
    let mut transcript = Transcript::new(name);
    let ending = poll_until(Duration::ZERO, || {
        lines.try_iter().take(LINES_AT_ONCE).for_each(|line| transcript.read(&line));
        progress.show(name, transcript.case());
        Ok(match child.0.try_wait() {
            Ok(Some(status)) => Some(Ending::Exited(status)),
            Ok(None) if start.elapsed() < suite.time_limit => None,
            Ok(None) => Some(Ending::TimedOut(suite.time_limit)),
            Err(error) => Some(Ending::Unknown(error)),
        })
    });
    let time = start.elapsed();
    drop(child);
    let ending = ending.map_err(Error::Interrupted)?;
    let deadline = Instant::now() + PATIENCE;
    let next_line = || lines.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok();
    std::iter::from_fn(next_line).for_each(|line| transcript.read(&line));
    Ok(transcript.conclude(ending, time))
}

fn own_command() -> (OsString, Vec<OsString>) {
    let mut arguments = std::env::args_os();
    let called_as = arguments.next().unwrap_or_default();
    (std::env::current_exe().map_or(called_as, Into::into), arguments.collect())
}

/// Starts the process, and a thread that passes on the lines of both its outputs.
fn spawn(
    program: &OsString,
    arguments: &[OsString],
    part: &str,
) -> io::Result<(KilledOnDrop, Receiver<String>)> {
    let (reader, writer) = io::pipe()?;
    let child = Command::new(program)
        .args(arguments)
        .env(PART_VARIABLE, part)
        .stdin(Stdio::piped())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()
        .map(KilledOnDrop)?;
    let (sender, lines) = sync_channel(LINES_AT_ONCE);
    std::thread::Builder::new().spawn(move || {
        let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    })?;
    Ok((child, lines))
}

struct KilledOnDrop(Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let start = Instant::now();
        while matches!(self.0.try_wait(), Ok(None)) && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
