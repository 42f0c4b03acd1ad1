//! Where service account tokens come from.

mod google;
mod own_credentials;

use std::pin::Pin;

use federant_core::names::AccountEmail;
use federant_core::wire::iam::{ApiError, Minted};

pub use google::GoogleMinter;

use crate::Grant;

pub type Minting<'a, T> = Pin<Box<dyn Future<Output = Result<T, MintError>> + Send + 'a>>;

pub trait Minter: Send + Sync {
    /// The service account that the minter itself acts as, if it is one.
    fn own_account(&self) -> Minting<'_, Option<AccountEmail>>;

    fn mint<'a>(&'a self, grant: &'a Grant) -> Minting<'a, Minted>;
}

/// An allowed request that still got no token.
#[derive(Clone, Debug)]
pub struct MintError {
    /// What the caller is told.
    pub reply: ApiError,
    /// What the operator is told.
    pub cause: String,
}

impl MintError {
    pub fn unavailable(cause: String) -> Self {
        Self { reply: ApiError::unavailable(), cause }
    }
}

impl From<ApiError> for MintError {
    fn from(reply: ApiError) -> Self {
        Self { cause: federant_core::text::redacted(&reply.error.message), reply }
    }
}
