//! The native half of the `clkeep` Python package.
