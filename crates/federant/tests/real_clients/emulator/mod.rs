//! Clients of `emulate`.
