//! Where service account tokens come from.

mod access_check;
mod google;
mod own_credentials;

use std::pin::Pin;

use federant_core::names::AccountEmail;
use federant_core::wire::iam::Minted;

pub use crate::denial::MintError;
pub use access_check::Access;
pub use google::GoogleMinter;
pub use own_credentials::{credentials_file, default_headers};

use crate::Grant;

pub type Minting<'a, T> = Pin<Box<dyn Future<Output = Result<T, MintError>> + Send + 'a>>;

pub trait Minter: Send + Sync {
    /// The service account that the minter itself acts as, if it is one.
    fn own_account(&self) -> Minting<'_, Option<AccountEmail>>;

    fn mint<'a>(&'a self, grant: &'a Grant) -> Minting<'a, Minted>;
}
