//! `federant serve`, through its socket, against fakes of the services behind it.

#![cfg(test)]

mod admission;
mod audit;
mod aws;
mod certificate_rig;
mod exchange;
mod faults;
mod impersonate;
mod issuer_keys;
mod limits;
mod operation;
mod pipelines;
mod readiness;
mod reloading;
mod retries;
mod revocation;
mod rig;
mod run_tokens;
mod saml;
mod start;
mod x509;
