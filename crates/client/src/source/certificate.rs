//! An X.509 certificate and its key, found as Google's libraries find them.

use std::path::{Path, PathBuf};

use federant_core::credential::{Certificate, Chain};
use federant_outbound::Identity;
use secrecy::SecretString;
use serde_json::Value;

use crate::text_file::read_file;
use crate::{Error, config, gcloud_folder, variable};

const CONFIG_VARIABLE: &str = "GOOGLE_API_CERTIFICATE_CONFIG";

/// They are read anew for each exchange, since agents renew certificates in place.
pub(super) struct Files {
    /// It names the certificate and the key.
    pub(super) config: PathBuf,
    trust_chain: Option<PathBuf>,
}

pub struct ClientCertificate {
    pub(crate) token: String,
    pub(crate) claims: String,
    pub(crate) identity: Identity,
}

impl Files {
    pub(super) fn of(described: config::Certificate) -> Result<Self, Error> {
        let given = |path: Option<PathBuf>| path.filter(|path| !path.as_os_str().is_empty());
        let usual = || Some(gcloud_folder()?.join("certificate_config.json"));
        let config = match (given(described.certificate_config_location), described.use_default_certificate_config) {
            (Some(path), false) => Ok(path),
            (None, true) => (variable(CONFIG_VARIABLE).map(PathBuf::from).or_else(usual))
                .ok_or(format!("gcloud's folder is not known: set {CONFIG_VARIABLE}")),
            _ => Err("`certificate` needs either `certificate_config_location` or `use_default_certificate_config`".to_owned()),
        };
        Ok(Self {
            config: config.map_err(Error::Invalid)?,
            trust_chain: given(described.trust_chain_path),
        })
    }

    pub(super) fn read(&self) -> Result<ClientCertificate, Error> {
        let config: Value = serde_json::from_str(&read_file(&self.config)?).unwrap_or_default();
        let path = |name| {
            let path =
                config.pointer(&format!("/cert_configs/workload/{name}")).and_then(Value::as_str);
            path.map(Path::new).ok_or_else(|| {
                invalid(&self.config, format!("it is not JSON with `cert_configs.workload.{name}`"))
            })
        };
        let (certificate_path, key_path) = (path("cert_path")?, path("key_path")?);
        let mut chain = certificates(certificate_path)?;
        for other in
            self.trust_chain.as_deref().map(certificates).transpose()?.into_iter().flatten()
        {
            if !chain.contains(&other) {
                chain.push(other);
            }
        }
        let key = SecretString::from(read_file(key_path)?);
        let identity = Identity::new(chain.iter().map(Certificate::der), &key)
            .map_err(|error| invalid(key_path, error))?;
        let claims = chain.first().map(Certificate::claims).unwrap_or_default();
        Ok(ClientCertificate { token: Chain::token(&chain), claims, identity })
    }
}

fn certificates(path: &Path) -> Result<Vec<Certificate>, Error> {
    Certificate::all_from_pem(&read_file(path)?).map_err(|error| invalid(path, error))
}

fn invalid(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("{} cannot be used: {cause}", path.display()))
}
