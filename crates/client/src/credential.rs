//! A source of subject tokens, joined to the services that exchange them.

use std::path::Path;

use federant_core::names::{AccountEmail, ProviderName};
use federant_core::secure_url::SecureUrl;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::config::{Endpoints, ExternalAccount, ImpersonatedAccount, delegate_name};
use crate::federation::Federation;
use crate::text_file::read_file;
use crate::{Error, Source};

pub struct Credential {
    pub source: Source,
    pub route: Route,
}

pub enum Route {
    Federation(Box<Federation>),
    /// A broker that maps the Terraform workspace to an account, so that there is no provider.
    Workspace(SecureUrl),
}

impl Credential {
    pub fn at_provider(
        source: Source,
        provider: &ProviderName,
        account: Option<&AccountEmail>,
        endpoints: Endpoints,
    ) -> Self {
        let federation = Federation {
            audience: provider.audience(),
            subject_token_type: source.token_type().to_owned(),
            token_url: endpoints.token_url(),
            iam_credentials: endpoints.iam_credentials,
            account: account.map(AccountEmail::to_string),
            delegates: Vec::new(),
            id_token_url: None,
            lifetime: None,
            user_project: None,
        };
        Self { source, route: Route::Federation(Box::new(federation)) }
    }

    /// Reads a credential file. An `account` or a `broker` replaces what the file names.
    pub fn from_file(
        path: &Path,
        account: Option<&AccountEmail>,
        broker: Option<&SecureUrl>,
    ) -> Result<Self, Error> {
        let text = read_file(path)?;
        let read = || {
            let (file, delegates) = parse(&text)?;
            let mut federation = Federation::of(&file, delegates)?;
            if let Some(account) = account {
                federation.account = Some(account.to_string());
            }
            if let Some(broker) = broker {
                federation.token_url = Endpoints::at(broker.clone()).token_url();
                federation.iam_credentials = broker.clone();
            }
            let source = Source::of(file.credential_source, &federation)?;
            Ok(Self { source, route: Route::Federation(Box::new(federation)) })
        };
        read().map_err(|error: Error| Error::Invalid(format!("{}: {error}", path.display())))
    }

    /// Reaches the account through `delegates`, in place of any that a file names.
    pub fn delegate(&mut self, delegates: &[AccountEmail]) -> Result<(), Error> {
        match &mut self.route {
            Route::Federation(federation) if federation.account.is_some() => {
                federation.delegates = delegates.iter().map(delegate_name).collect();
                Ok(())
            }
            _ => Err(Error::Invalid("--delegates needs --service-account".to_owned())),
        }
    }

    /// Their emails or numeric ids.
    pub fn delegates(&self) -> Vec<&str> {
        let names = self.federation().into_iter().flat_map(|federation| &federation.delegates);
        names.filter_map(|name| name.rsplit('/').next()).collect()
    }

    /// The `audience` of the exchange, which names the provider.
    pub fn audience(&self) -> Option<&str> {
        Some(&self.federation()?.audience)
    }

    pub fn account(&self) -> Option<&str> {
        self.federation()?.account.as_deref()
    }

    /// Whether the caller may ask for scopes.
    pub fn takes_scopes(&self) -> bool {
        self.federation().is_some()
    }

    fn federation(&self) -> Option<&Federation> {
        match &self.route {
            Route::Federation(federation) => Some(federation),
            Route::Workspace(_) => None,
        }
    }
}

/// The file, and the delegates on the way to its account.
fn parse(text: &str) -> Result<(ExternalAccount, Vec<String>), Error> {
    let invalid = |message: &str| Err(Error::Invalid(message.to_owned()));
    let json: Value = serde_json::from_str(text)
        .map_err(|error| Error::Invalid(format!("it is not JSON: {error}")))?;
    match json.get("type").and_then(Value::as_str) {
        Some("external_account") => Ok((deserialize(json)?, Vec::new())),
        Some("impersonated_service_account") => {
            let outer: ImpersonatedAccount = deserialize(json)?;
            let mut file = outer.source_credentials;
            let url = outer.service_account_impersonation_url;
            match file.service_account_impersonation_url.replace(url) {
                None => Ok((file, outer.delegates)),
                Some(_) => invalid("it impersonates twice; name the first account in `delegates`"),
            }
        }
        Some("service_account") => {
            invalid("it is a service account key, not an `external_account` file")
        }
        _ => invalid("its `type` is not `external_account`"),
    }
}

fn deserialize<T: DeserializeOwned>(json: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(json).map_err(|error| {
        // The message for a value of the wrong type quotes it, and it may be a header's secret.
        let message = error.inner().to_string();
        Error::Invalid(match message.rsplit_once(", expected ") {
            Some((_, expected)) => format!("`{}` must be {expected}", error.path()),
            None => error.to_string(),
        })
    })
}
