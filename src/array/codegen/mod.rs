//! What every family of kernels uses to write its source, and to launch it.

pub(crate) mod args;
pub(crate) mod element;
pub(crate) mod inputs;
pub(crate) mod launcher;
mod own_functions;
pub(crate) mod params;
pub(crate) mod recording;
mod replay;
pub(crate) mod source;
pub(crate) mod steps;
mod title;
mod users_text;
pub(crate) mod walk;
