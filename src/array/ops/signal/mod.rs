//! Functions that are known by their samples.

pub(in crate::array) mod calculus;
pub(in crate::array) mod convolve;
pub(in crate::array) mod interpolate;
mod unwrap;
