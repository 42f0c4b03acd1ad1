//! Unmodified gcloud, Terraform and Google's libraries against the real binary. `scripts/real-clients`
//! installs them, and runs this with no network but loopback.

#![cfg(test)]

mod broker;
mod client;
mod emulator;
mod expressions;
mod modules;
mod report;
mod terminal;
mod x509_and_saml;
