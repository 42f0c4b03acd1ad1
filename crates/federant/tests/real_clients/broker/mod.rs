//! Clients of `serve`.
