//! AWS: credentials from AWS's own chain, with which a `GetCallerIdentity` request is signed.

mod chain;
mod instance;
mod request;
mod role;
mod signer;
mod transport;

use super::kind::{Kind, Source};
use super::search::{Look, Search};
use crate::Error;
pub use request::SignedRequest;
use role::Role;
pub(super) use role::{metadata_is_off, metadata_off_error};
use signer::NO_CREDENTIALS;
pub(super) use signer::Signer;

/// Credentials that the environment points to.
pub(super) async fn configured(search: &Search<'_>) -> Result<Look, Error> {
    look(chain::configured().await?, search)
}

pub(super) async fn instance(search: &Search<'_>) -> Result<Look, Error> {
    look(chain::instance().await?, search)
}

fn look(role: Option<Role>, search: &Search<'_>) -> Result<Look, Error> {
    if role.is_none() {
        return Ok(Look::absent("AWS_EXECUTION_ENV", NO_CREDENTIALS));
    }
    let target = search.provider()?.audience();
    let signer = Signer { target, url_template: None, instance: None, found: role.into() };
    Ok(Look::Found(signer.into()))
}

impl From<Signer> for Source {
    fn from(signer: Signer) -> Self {
        Self { name: "AWS".to_owned(), kind: Kind::Aws(Box::new(signer)) }
    }
}
