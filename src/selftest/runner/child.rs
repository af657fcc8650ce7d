//! The life of a part's process.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{DESCRIBE, PART_VARIABLE, Tag, facts};
use crate::audit::{self, LeakCheck};
use crate::selftest::{Outcome, Suite, Trial};

/// If this process is a part's, runs the part and exits.
pub fn serve(suite: &Suite) {
    let Ok(name) = std::env::var(PART_VARIABLE) else { return };
    end_with_parent();
    match catch_unwind(AssertUnwindSafe(|| run(suite, &name))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => Tag::Error.send(&error.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Tag::Error.send(&format!("panicked: {text}"));
        }
    }
    Tag::End.send("");
    audit::begin_shutdown();
    std::process::exit(0);
}

fn run(suite: &Suite, name: &str) -> Outcome {
    let device = (suite.choose_device)()?;
    if name == DESCRIBE {
        for (name, value) in facts::of_device(&device)? {
            Tag::Fact.send(&format!("{name}={value}"));
        }
        return Ok(());
    }
    let part = suite.parts.iter().find(|part| part.name == name);
    let part = part.ok_or("the process that was started for this part does not have it")?;
    let leaks = LeakCheck::new();
    leaks.watch(|| {
        let trial = Trial::new(&device)?;
        (part.check)(&trial)?;
        Outcome::Ok(trial.queue().finish()?)
    })?;
    Ok(leaks.finish().map_err(|leaks| format!("the part left objects alive\n{leaks}"))?)
}

/// Sees to it that a part that hangs does not outlive a parent that was killed. The parent holds
/// this process's standard input open, and writes nothing.
fn end_with_parent() {
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        // SAFETY: `_exit` has no preconditions. Unlike `exit`, it runs none of the driver's
        // handlers, which could hang too.
        unsafe { libc::_exit(1) }
    });
}
