//! Profiles from code. `CLKEEP_PROFILE=1` does the same for a program that is not changed.

use super::{FOR_COMMANDS, settle};
use crate::lifetime::profiled;
use crate::profile::{self, Profile};

/// The running profile with the commands that have ended so far, or else the last that has ended.
pub fn profile() -> Option<Profile> {
    profiled::collect();
    Profile::latest()
}

/// Ends the running profile, after a limited wait for its commands, and prints its summary on
/// standard error. Otherwise the end of the process does. Returns whether there was any to print.
pub fn end_profile() -> bool {
    profile::is_on() && {
        _ = settle(FOR_COMMANDS);
        profiled::end()
    }
}
