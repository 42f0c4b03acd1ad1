//! The keys of one folder. They outlast a restart, and so do the tokens made with them.

mod authority;
mod secret;
mod signing;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use federant_core::credential::Certificate;

use crate::Error;
use crate::fingerprint::fingerprint;
use crate::folder::{Folder, KEYS};
pub(crate) use authority::Authority;
pub(crate) use secret::{Sealed, Secret};
pub(crate) use signing::SigningKey;

/// Whose signature a key makes.
#[derive(Clone, Copy)]
pub(crate) enum Signer<'a> {
    /// Speaks for every OIDC issuer, certificate authority and SAML identity provider.
    TestIssuer,
    /// Signs ID tokens.
    Google,
    Account {
        unique_id: &'a str,
    },
}

pub(crate) struct Keys {
    pub(crate) secret: Secret,
    folder: Folder,
    signing: Mutex<HashMap<String, Arc<SigningKey>>>,
}

impl Keys {
    pub(crate) fn open(folder: &Folder) -> Result<Self, Error> {
        let name = format!("{KEYS}/secret");
        let secret = Secret::parse(&folder.keep(&name, Secret::generate)?)
            .ok_or_else(|| Error::file(&folder.path(&name), "it is damaged"))?;
        Ok(Self { secret, folder: folder.clone(), signing: Mutex::default() })
    }

    /// For the broker, which takes only the test key from it. It is kept, since a process's first
    /// signature waits some 40 ms for aws-lc to gather entropy.
    pub(crate) fn test_certificate(&self) -> Result<Certificate, Error> {
        let key = self.signing(Signer::TestIssuer)?;
        let hex = self.folder.keep(&format!("{KEYS}/{}.cert", key.id), || key.certificate())?;
        Certificate::from_der(&const_hex::decode(hex).map_err(Error::key)?).map_err(Error::key)
    }

    /// An RSA key takes a good part of a second to make, so each is made when first needed.
    pub(crate) fn signing(&self, signer: Signer<'_>) -> Result<Arc<SigningKey>, Error> {
        let name = match signer {
            Signer::TestIssuer => format!("{KEYS}/issuer.pem"),
            Signer::Google => format!("{KEYS}/id-tokens.pem"),
            Signer::Account { unique_id } => {
                format!("{KEYS}/account-{}.pem", fingerprint(unique_id))
            }
        };
        let mut keys = self.signing.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(key) = keys.get(&name) {
            return Ok(Arc::clone(key));
        }
        let key = SigningKey::parse(&self.folder.keep(&name, SigningKey::generate)?)
            .ok_or_else(|| Error::file(&self.folder.path(&name), "it is damaged"))?;
        Ok(Arc::clone(keys.entry(name).or_insert(Arc::new(key))))
    }
}
