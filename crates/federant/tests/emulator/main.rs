//! `emulate` and `mint`, through the real binary.
//!
//! No test here names an outside host to a proxy that might dial it: see the real-client suite.

#![cfg(test)]

mod accounts;
mod command;
mod emulated;
mod first_release;
mod guards;
mod iam;
mod pools;
mod quickstart;
mod stand_ins;
mod state;
mod storage;
mod tokens;
mod x509_and_saml;
