//! A request as people give it, with whatever is obvious left out.

use anyhow::{anyhow, bail};
use chrono::{DateTime, NaiveDate, NaiveTime};
use federant_analysis::explain::{Catalog, Credential, Explainer, Explanation, Request, Target};
use federant_broker::OfflineCredential;
use federant_core::credential::CredentialRules;
use federant_core::issuers::{IssuerModel, without_final_slash};
use federant_core::names::ProviderName;
use federant_core::policy::{Access, Provider};
use federant_core::roles::Permission;
use federant_core::setup::Binding;
use federant_core::text::quoted_list;
use federant_core::{Setup, Time};
use serde_json::{Map, Value};

use super::claims::{Base, Description};
use super::token::Token;

pub(crate) struct Question {
    pub(crate) provider: Option<String>,
    pub(crate) proof: Proof,
    pub(crate) wanted: Wanted,
    pub(crate) now: Time,
}

pub(crate) enum Proof {
    /// A missing `iss` or `aud` is refused, as it would be in a token.
    Exactly(Description),
    /// A missing `iss` or `aud` is the one that the provider expects.
    Addressed(Description),
    Token(Token),
}

#[derive(Clone, Default)]
pub(crate) struct Wanted {
    pub(crate) service_account: Option<String>,
    pub(crate) call: Call,
    pub(crate) delegates: Vec<String>,
    pub(crate) resource: Option<String>,
    pub(crate) role: Option<String>,
}

/// What the workload asks of the account.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum Call {
    #[default]
    AccessToken,
    IdToken,
    SignJwt,
    SignBlob,
}

impl Question {
    /// The names from which a reader can take a project's number or id.
    pub(crate) fn mentioned(&self) -> Vec<String> {
        let named = [&self.provider, &self.wanted.service_account].into_iter().flatten().cloned();
        named.chain(self.audiences()).collect()
    }

    fn audiences(&self) -> Vec<String> {
        match self.offline() {
            Some(offline) => offline.audiences(),
            None => audiences(&self.claims(None)).map(str::to_owned).collect(),
        }
    }

    fn offline(&self) -> Option<&OfflineCredential> {
        match &self.proof {
            Proof::Token(token) => token.offline(),
            Proof::Exactly(_) | Proof::Addressed(_) => None,
        }
    }

    /// Fails only if something that was left out cannot be told from the set-up.
    pub(crate) fn ask(&self, explainer: &Explainer<'_>) -> anyhow::Result<Explanation> {
        let catalog = explainer.catalog();
        let audience = match (&self.provider, &self.proof) {
            (Some(name), Proof::Addressed(_)) => {
                catalog.audience(name).map_err(|names| choose("provider", names))?
            }
            // In a real request, a short name may be the very mistake.
            (Some(name), Proof::Exactly(_) | Proof::Token(_)) => Catalog::audience_as_sent(name),
            (None, _) => self.obvious_provider(catalog)?,
        };
        let provider = catalog.provider(&audience);
        let claims = self.claims(provider);
        let fault = match &self.proof {
            Proof::Token(token) => token.fault(provider, self.now),
            _ => None,
        };
        let credential = match &self.proof {
            Proof::Token(_) => Credential::Presented(fault.as_ref()),
            Proof::Addressed(Description { base: Base::Shape(_), settings }) => {
                Credential::Typical(settings)
            }
            Proof::Exactly(_) | Proof::Addressed(_) => Credential::Described,
        };
        let delegates: Vec<_> = self.wanted.delegates.iter().map(|it| account_name(it)).collect();
        let target = self.wanted.target(catalog.setup(), &delegates)?;
        let request =
            Request { audience: &audience, claims: &claims, credential, target, now: self.now };
        let mut explanation = explainer.explain(request);
        explanation.assumptions.splice(..0, self.assumptions(&claims));
        Ok(explanation)
    }

    fn claims(&self, provider: Option<&Provider>) -> Map<String, Value> {
        match (&self.proof, provider) {
            (Proof::Token(token), _) => token.claims.clone(),
            (Proof::Addressed(description), Some(provider)) => description.claims_for(provider),
            (Proof::Addressed(description) | Proof::Exactly(description), _) => {
                description.claims()
            }
        }
    }

    fn assumptions(&self, claims: &Map<String, Value>) -> Vec<String> {
        let mut notes = Vec::new();
        match &self.proof {
            Proof::Token(token) => notes.extend(token.unchecked().map(str::to_owned)),
            Proof::Addressed(description @ Description { base: Base::Shape(shape), settings }) => {
                let usual = shape.model().shared_uris;
                if let Some(issuer) = claims.get("iss").and_then(Value::as_str)
                    && !usual.is_empty()
                    && !usual.contains(&issuer)
                    && settings.iter().all(|(name, _)| name != "iss")
                {
                    notes.push(format!(
                        "Its issuer is taken to be the provider's, `{issuer}`, and not {}.",
                        quoted_list(usual)
                    ));
                }
                notes.extend(description.strange_settings());
            }
            Proof::Exactly(_) | Proof::Addressed(_) => {}
        }
        notes
    }

    /// The only provider, or the one that the credential is evidently for.
    fn obvious_provider(&self, catalog: &Catalog<'_>) -> anyhow::Result<String> {
        let claims = self.claims(None);
        let all: Vec<_> = catalog.providers().collect();
        if let Some(name) = self.audiences().iter().find_map(|it| ProviderName::parse_any_form(it))
            && (all.is_empty() || all.iter().any(|provider| *provider.name() == name))
        {
            return Ok(name.audience());
        }
        let trusting: Vec<_> =
            all.iter().copied().filter(|it| self.is_trusted_by(it, &claims)).collect();
        let mut accepting = trusting.clone();
        accepting.retain(|it| {
            self.offline().is_some_and(|offline| offline.fault(it, self.now).is_none())
        });
        match [accepting, trusting]
            .into_iter()
            .find(|some| !some.is_empty())
            .unwrap_or(all)
            .as_slice()
        {
            [only] => Ok(only.name().audience()),
            [] => {
                let part = catalog.setup().unknown_parts.first().map(|part| &part.unknown.value);
                let part = part.map(|part| format!(", but {}: {}", part.cause, part.remedy));
                bail!("the set-up declares no provider{}", part.unwrap_or_default())
            }
            several => Err(choose("provider", several.iter().map(|provider| provider.name()))),
        }
    }

    fn is_trusted_by(&self, provider: &Provider, claims: &Map<String, Value>) -> bool {
        let text = |name| claims.get(name).and_then(Value::as_str);
        match (provider.credential(), &self.proof, text("iss")) {
            (Ok(CredentialRules::Aws(_)), ..) => text("arn").is_some(),
            (Ok(CredentialRules::X509(_)), _, None) => {
                claims.get("subject").is_some_and(Value::is_object)
            }
            (Ok(CredentialRules::Saml(_)), _, None) => {
                text("subject").is_some()
                    || matches!(self.offline(), Some(OfflineCredential::Saml(_)))
            }
            (_, _, None) if claims.contains_key("subject") => false,
            (Ok(CredentialRules::Oidc(rules)), _, Some(issuer)) => {
                rules.issuer().is_ok_and(|trusted| trusted == without_final_slash(issuer))
            }
            (
                Ok(CredentialRules::Oidc(rules)),
                Proof::Addressed(Description { base: Base::Shape(shape), .. }),
                _,
            ) => match IssuerModel::recognize(rules.issuer().unwrap_or_default(), |_| false) {
                Some(model) => model == shape.model(),
                None => shape.model().shared_uris.is_empty() && text("arn").is_none(),
            },
            _ => false,
        }
    }
}

impl Wanted {
    fn target<'a>(
        &'a self,
        setup: &'a Setup,
        delegates: &'a [&'a str],
    ) -> anyhow::Result<Target<'a>> {
        let permission = match self.call {
            Call::AccessToken => Permission::GetAccessToken,
            Call::IdToken => Permission::GetOpenIdToken,
            Call::SignJwt => Permission::SignJwt,
            Call::SignBlob => Permission::SignBlob,
        };
        let account =
            |name| Target::Account(Access { account: account_name(name), permission, delegates });
        let resource = |name| Target::Resource { name, role: self.role.as_deref() };
        match (&self.service_account, &self.resource) {
            (Some(name), _) => return Ok(account(name)),
            (_, Some(name)) => return Ok(resource(name)),
            (None, None) => {}
        }

        let may_be_federated = |bindings: &[Binding]| {
            let mut members = bindings.iter().flat_map(|binding| &binding.members);
            members.any(|member| member.known().is_none_or(|text| text.starts_with("principal")))
        };
        let mut accounts: Vec<_> = setup.service_accounts.iter().collect();
        let mut resources: Vec<_> =
            setup.resources.iter().filter_map(|it| it.name.known()).collect();
        resources.dedup();
        if !resources.is_empty() || accounts.iter().any(|it| may_be_federated(&it.bindings)) {
            accounts.retain(|account| may_be_federated(&account.bindings));
        }
        match (accounts.as_slice(), resources.as_slice()) {
            ([only], _) => Ok(account(&only.email.value)),
            ([], [only]) => Ok(resource(only)),
            ([], []) => Ok(Target::Exchange),
            ([], several) => Err(choose("resource", several)),
            (several, _) => {
                Err(choose("service account", several.iter().map(|it| &it.email.value)))
            }
        }
    }
}

/// The email in `projects/-/serviceAccounts/EMAIL`, which is how Terraform and the API name
/// accounts.
fn account_name(name: &str) -> &str {
    name.split_once("/serviceAccounts/").map_or(name, |(_, email)| email)
}

fn audiences(claims: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let listed = claims
        .get("aud")
        .map(|aud| aud.as_array().map_or(std::slice::from_ref(aud), Vec::as_slice));
    listed.into_iter().flatten().filter_map(Value::as_str)
}

fn choose(what: &str, choices: impl IntoIterator<Item = impl std::fmt::Display>) -> anyhow::Error {
    const SHOWN: usize = 10;
    let mut choices = choices.into_iter();
    let shown = quoted_list(choices.by_ref().take(SHOWN));
    match choices.count() {
        0 => anyhow!("say which {what} is meant: {shown}"),
        rest => anyhow!("say which {what} is meant: {shown}, or one of {rest} more"),
    }
}

/// The value of `--at`.
pub(super) fn parse_time(text: &str) -> Result<Time, &'static str> {
    let midnight = |day: NaiveDate| day.and_time(NaiveTime::MIN).and_utc();
    (DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc()))
        .or_else(|| text.parse().ok().and_then(Time::from_timestamp_secs))
        .or_else(|| text.parse().ok().map(midnight))
        .ok_or("write a time as `2026-03-01T12:00:00Z`, a day, or seconds since 1970")
}
