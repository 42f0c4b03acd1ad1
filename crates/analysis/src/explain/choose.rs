//! Fills in the provider and the account that a request leaves out.

use std::collections::BTreeSet;
use std::fmt::Display;

use federant_core::Model;
use federant_core::credential::{CredentialRules, Form, Token};
use federant_core::issuers::{IssuerModel, KUBERNETES, without_final_slash};
use federant_core::member::Member;
use federant_core::model::{Grant, Grantee};
use federant_core::names::ProviderName;
use federant_core::policy::Provider;
use federant_core::setup::Reach;
use serde_json::{Map, Value};

use super::request::{Credential, Request, Target};
use super::words::first_of;
use super::{gke, names};
use crate::Redactor;

/// The request leaves out something that cannot be told from the set-up.
#[derive(Debug, thiserror::Error)]
pub enum Incomplete {
    /// With what could not be read, if anything.
    #[error("the set-up declares no provider{}", .0.as_deref().unwrap_or_default())]
    NoProvider(Option<String>),
    #[error("say which {what} is meant: {}", first_of(10, .choices))]
    Ambiguous { what: &'static str, choices: Vec<String> },
}

fn ambiguous(
    what: &'static str,
    choices: impl IntoIterator<Item = impl Display>,
    redactor: &Redactor,
) -> Incomplete {
    let choices = choices.into_iter().map(|choice| redactor.value(&choice.to_string())).collect();
    Incomplete::Ambiguous { what, choices }
}

/// The `audience` of the exchange, or for a pod its pool.
pub(super) fn audience(
    model: &Model,
    request: &Request,
    redactor: &Redactor,
) -> Result<String, Incomplete> {
    match (&request.provider, &request.credential) {
        (None, _) => obvious_audience(model, request, redactor),
        (Some(name), Credential::Addressed(_) | Credential::Typical(_)) => {
            let audience = names::audience_for(model, &redactor.with_stand_ins(name));
            audience.map_err(|names| ambiguous("provider", names, redactor))
        }
        // A short name may be the very mistake, and so may a placeholder that a workload sent.
        (Some(name), Credential::Written(_) | Credential::Token(..)) => {
            Ok(names::audience_as_sent(&redactor.with_stand_ins(name)))
        }
        (Some(name), _) => Ok(names::audience_as_sent(name)),
    }
}

/// That of the only provider, or of the one that the credential is evidently for.
fn obvious_audience(
    model: &Model,
    request: &Request,
    redactor: &Redactor,
) -> Result<String, Incomplete> {
    let (credential, audiences) = (&request.credential, request.credential.audiences(redactor));
    let mut candidates: Vec<_> = names::providers(model).map(|it| it.compiled).collect();
    if let Some(name) = audiences.iter().find_map(|aud| ProviderName::parse_any_form(aud))
        && (candidates.is_empty() || candidates.iter().any(|provider| *provider.name() == name))
    {
        return Ok(name.audience());
    }
    if let Some(pool) = audiences.iter().find_map(|aud| gke::pool_in(aud)) {
        return Ok(pool.to_owned());
    }
    let claims = credential.claims(None, redactor);
    let is_taken = candidates.iter().any(|provider| takes_kind(provider, credential, &claims));
    if !is_taken && KUBERNETES.name_in(KUBERNETES.workload, &claims).is_some() {
        let pools = gke::pools(model, claims.get("iss").and_then(Value::as_str));
        match Vec::from_iter(pools).as_slice() {
            [] => {}
            [only] => return Ok(only.clone()),
            several => return Err(ambiguous("provider", several, redactor)),
        }
    }
    prefer(&mut candidates, |provider| takes_kind(provider, credential, &claims));
    prefer(&mut candidates, |provider| credential.fault(provider, request.now).is_none());
    match candidates.as_slice() {
        [only] => Ok(only.name().audience()),
        [] => {
            let unread = model.setup().unknown_parts.first().map(|part| &part.unknown.value);
            let unread = unread.map(|part| format!(", but {}: {}", part.cause, part.remedy));
            Err(Incomplete::NoProvider(unread))
        }
        several => {
            Err(ambiguous("provider", several.iter().map(|provider| provider.name()), redactor))
        }
    }
}

/// Keeps the candidates that pass `test`, unless none does.
pub(crate) fn prefer<T>(candidates: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if candidates.iter().any(&test) {
        candidates.retain(test);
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
pub(super) fn target(
    model: &Model,
    target: &Target,
    audience: &str,
    redactor: &Redactor,
) -> Result<Target, Incomplete> {
    let mut target = target.clone();
    for name in target.service_account.iter_mut().chain(&mut target.delegates) {
        // Terraform and the API write `projects/-/serviceAccounts/EMAIL`.
        *name =
            redactor.with_stand_ins(name.split_once("/serviceAccounts/").map_or(name, |it| it.1));
    }
    target.resource = target.resource.map(|name| redactor.with_stand_ins(&name));
    if !target.infer || target.service_account.is_some() || target.resource.is_some() {
        return Ok(target);
    }

    let is_for_pod = gke::pool_in(audience).is_some();
    let may_be_for_caller = |grant: &&Grant| match &grant.grantee {
        Grantee::Member(Member::Gke(_)) | Grantee::Unknown(Reach::Gke) => is_for_pod,
        Grantee::Member(Member::Federated(_))
        | Grantee::Unknown(Reach::Federated)
        | Grantee::Invalid(_) => !is_for_pod,
        _ => false,
    };
    let bound = model.grants().iter().filter(may_be_for_caller).map(|grant| &grant.target);
    let bound: BTreeSet<_> = bound.filter(|it| it.unknown().is_none()).collect();
    let (accounts, others): (Vec<_>, Vec<_>) = bound.into_iter().partition(|it| it.is_account());
    let mut accounts: Vec<_> = accounts.iter().map(|account| account.name()).collect();
    let resources: Vec<_> =
        others.iter().filter(|it| !it.is_container()).map(|it| it.unique_name()).collect();
    if accounts.is_empty() && resources.is_empty() {
        accounts.extend(model.setup().service_accounts.iter().map(|it| it.email.value.as_str()));
    }
    match (accounts.as_slice(), resources.as_slice()) {
        ([only], _) => target.service_account = Some((*only).to_owned()),
        ([], [only]) => target.resource = Some((*only).to_owned()),
        ([], []) => {}
        ([], several) => return Err(ambiguous("resource", several, redactor)),
        (several, _) => return Err(ambiguous("service account", several, redactor)),
    }
    Ok(target)
}
