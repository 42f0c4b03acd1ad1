//! What Google does behind the broker: it mints, and lets others check what it has minted.

pub(crate) mod impersonation;
mod minter;
mod oauth;

pub(crate) use minter::LocalMinter;
pub(crate) use oauth::{AccessToken, respond};
