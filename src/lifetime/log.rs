//! The latest commands of a profiling queue, kept while a trace of it is taken.

use std::collections::VecDeque;
use std::sync::Arc;

use super::BareEvent;
use crate::sync::Mutex;

/// How many commands of one queue are kept.
const LIMIT: usize = 100_000;

#[derive(Clone)]
pub(crate) struct Logged {
    /// The OpenCL call, and for a launch the kernel's name.
    pub(crate) call: &'static str,
    pub(crate) kernel: Option<String>,
    pub(crate) event: Arc<BareEvent>,
}

#[derive(Clone, Default)]
pub(crate) struct Commands {
    pub(crate) latest: VecDeque<Logged>,
    /// How many older commands have made room.
    pub(crate) dropped: u64,
}

/// It holds bare events, so it keeps neither its queue nor any memory alive.
#[derive(Default)]
pub(crate) struct CommandLog(Mutex<Option<Commands>>);

impl CommandLog {
    /// Returns false if it was on already.
    pub(crate) fn turn_on(&self) -> bool {
        let mut commands = self.0.lock();
        commands.is_none() && commands.replace(Commands::default()).is_none()
    }

    pub(crate) fn turn_off(&self) {
        *self.0.lock() = None;
    }

    pub(crate) fn is_on(&self) -> bool {
        self.0.lock().is_some()
    }

    #[cold]
    pub(crate) fn add(&self, call: &'static str, kernel: Option<&str>, event: &Arc<BareEvent>) {
        if let Some(Commands { latest, dropped }) = &mut *self.0.lock() {
            if latest.len() == LIMIT {
                latest.pop_front();
                *dropped += 1;
            }
            latest.push_back(Logged { call, kernel: kernel.map(Into::into), event: event.clone() });
        }
    }

    pub(crate) fn commands(&self) -> Commands {
        self.0.lock().clone().unwrap_or_default()
    }
}
