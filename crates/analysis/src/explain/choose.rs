//! Fills in the provider and the account that a request leaves out.

use std::fmt::Display;

use federant_core::Setup;
use federant_core::credential::{CredentialRules, Form, Token};
use federant_core::issuers::{IssuerModel, without_final_slash};
use federant_core::names::ProviderName;
use federant_core::policy::Provider;
use federant_core::setup::Binding;
use federant_core::text::quoted_list;
use serde_json::{Map, Value};

use super::catalog::Catalog;
use super::request::{Credential, Request, Target};

/// The request leaves out something that cannot be told from the set-up.
#[derive(Debug, thiserror::Error)]
pub enum Incomplete {
    /// With what could not be read, if anything.
    #[error("the set-up declares no provider{}", .0.as_deref().unwrap_or_default())]
    NoProvider(Option<String>),
    #[error("say which {what} is meant: {}", first_few(.choices))]
    Ambiguous { what: &'static str, choices: Vec<String> },
}

fn ambiguous(what: &'static str, choices: impl IntoIterator<Item = impl Display>) -> Incomplete {
    let choices = choices.into_iter().map(|choice| choice.to_string()).collect();
    Incomplete::Ambiguous { what, choices }
}

fn first_few(choices: &[String]) -> String {
    const SHOWN: usize = 10;
    let shown = quoted_list(choices.iter().take(SHOWN));
    match choices.len().saturating_sub(SHOWN) {
        0 => shown,
        rest => format!("{shown}, or one of {rest} more"),
    }
}

/// The `audience` of the exchange.
pub(super) fn audience(catalog: &Catalog<'_>, request: &Request) -> Result<String, Incomplete> {
    match (&request.provider, &request.credential) {
        (Some(name), Credential::Addressed(_)) => {
            catalog.audience(name).map_err(|names| ambiguous("provider", names))
        }
        // In a real request, a short name may be the very mistake.
        (Some(name), _) => Ok(Catalog::audience_as_sent(name)),
        (None, _) => obvious_audience(catalog, request),
    }
}

/// That of the only provider, or of the one that the credential is evidently for.
fn obvious_audience(catalog: &Catalog<'_>, request: &Request) -> Result<String, Incomplete> {
    let credential = &request.credential;
    let mut candidates: Vec<_> = catalog.providers().collect();
    let named = credential.audiences().iter().find_map(|aud| ProviderName::parse_any_form(aud));
    if let Some(name) = named
        && (candidates.is_empty() || candidates.iter().any(|provider| *provider.name() == name))
    {
        return Ok(name.audience());
    }
    let claims = credential.claims(None);
    prefer(&mut candidates, |provider| takes_kind(provider, credential, &claims));
    prefer(&mut candidates, |provider| credential.fault(provider, request.now).is_none());
    match candidates.as_slice() {
        [only] => Ok(only.name().audience()),
        [] => {
            let unread = catalog.setup.unknown_parts.first().map(|part| &part.unknown.value);
            let unread = unread.map(|part| format!(", but {}: {}", part.cause, part.remedy));
            Err(Incomplete::NoProvider(unread))
        }
        several => Err(ambiguous("provider", several.iter().map(|provider| provider.name()))),
    }
}

/// Keeps the candidates that pass `test`, unless none does.
fn prefer<T: Copy>(candidates: &mut Vec<T>, test: impl Fn(T) -> bool) {
    let passing: Vec<_> = candidates.iter().copied().filter(|&candidate| test(candidate)).collect();
    if !passing.is_empty() {
        *candidates = passing;
    }
}

/// Whether the provider takes credentials of this kind, from this issuer.
fn takes_kind(provider: &Provider, credential: &Credential, claims: &Map<String, Value>) -> bool {
    let text = |name| claims.get(name).and_then(Value::as_str);
    let is_assertion =
        matches!(credential, Credential::Token(Token { form: Form::Saml { .. }, .. }, _));
    match (provider.credential(), text("iss")) {
        (Ok(CredentialRules::Aws(_)), _) => text("arn").is_some(),
        (Ok(CredentialRules::X509(_)), None) => claims.get("subject").is_some_and(Value::is_object),
        (Ok(CredentialRules::Saml(_)), None) => is_assertion || text("subject").is_some(),
        (Ok(CredentialRules::Oidc(rules)), Some(issuer)) => {
            rules.issuer().is_ok_and(|trusted| trusted == without_final_slash(issuer))
        }
        (Ok(CredentialRules::Oidc(rules)), None) if claims.contains_key("sub") => {
            let Some((shape, _)) = credential.typical() else { return false };
            match IssuerModel::recognize(rules.issuer().unwrap_or_default(), |_| false) {
                Some(model) => model == shape.model(),
                None => shape.model().shared_uris.is_empty(),
            }
        }
        _ => false,
    }
}

/// `target` with its account or resource filled in, and each account named by its email or id.
pub(super) fn target(setup: &Setup, target: &Target) -> Result<Target, Incomplete> {
    let mut target = target.clone();
    // Terraform and the API write `projects/-/serviceAccounts/EMAIL`.
    for name in target.service_account.iter_mut().chain(&mut target.delegates) {
        if let Some((_, email)) = name.split_once("/serviceAccounts/") {
            *name = email.to_owned();
        }
    }
    if !target.infer || target.service_account.is_some() || target.resource.is_some() {
        return Ok(target);
    }

    let may_be_federated = |bindings: &[Binding]| {
        let mut members = bindings.iter().flat_map(|binding| &binding.members);
        members.any(|member| member.known().is_none_or(|text| text.starts_with("principal")))
    };
    let mut accounts: Vec<_> = setup.service_accounts.iter().collect();
    let mut resources: Vec<_> = setup.resources.iter().filter_map(|it| it.name.known()).collect();
    resources.dedup();
    if !resources.is_empty() || accounts.iter().any(|it| may_be_federated(&it.bindings)) {
        accounts.retain(|account| may_be_federated(&account.bindings));
    }
    match (accounts.as_slice(), resources.as_slice()) {
        ([only], _) => target.service_account = Some(only.email.value.clone()),
        ([], [only]) => target.resource = Some((*only).clone()),
        ([], []) => {}
        ([], several) => return Err(ambiguous("resource", several)),
        (several, _) => {
            return Err(ambiguous("service account", several.iter().map(|it| &it.email.value)));
        }
    }
    Ok(target)
}
