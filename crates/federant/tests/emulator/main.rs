//! `emulate` and `mint`, through the real binary.
//!
//! No test here names an outside host to a proxy that might dial it: see the real-client suite.

#![cfg(test)]

mod accounts;
mod command;
mod emulated;
mod guards;
mod pools;
mod quickstart;
mod stand_ins;
mod state;
mod tokens;
mod x509_and_saml;
