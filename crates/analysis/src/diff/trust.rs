//! The settings that decide whose credentials a provider takes at all.

use std::sync::Arc;

use federant_core::credential::CredentialRules;
use federant_core::model::ResolvedProvider;
use federant_core::setup::{ProviderKind, Setting, Unknown};
use serde_json::Value;

use crate::access::UnknownAnswer;

pub(super) fn audiences(provider: &ResolvedProvider<'_>) -> Option<impl PartialEq + use<>> {
    let ProviderKind::Oidc(oidc) = provider.written()?.kind.known()? else { return None };
    oidc.allowed_audiences.as_ref().map(value)
}

/// Why `ours` may take credentials that `theirs` does not, whatever their claims.
pub(super) fn trust_change(
    ours: &ResolvedProvider<'_>,
    theirs: &ResolvedProvider<'_>,
) -> Option<UnknownAnswer> {
    let is_within = match (ours.written()?.kind.get(), theirs.written()?.kind.get()) {
        (Ok(ProviderKind::Oidc(a)), Ok(ProviderKind::Oidc(b))) => {
            if value(&a.issuer_uri) != value(&b.issuer_uri)
                && let Err(unknown) = a.issuer_uri.get().and(b.issuer_uri.get())
            {
                return Some(unknown.into());
            }
            ours.issuer_uri() != theirs.issuer_uri() || keys(&a.jwks_json) == keys(&b.jwks_json)
        }
        (Ok(ProviderKind::X509(a)), Ok(ProviderKind::X509(b))) => {
            let anchors = |list: &Setting<Vec<Setting<String>>>| {
                value(list).map(|list| Vec::from_iter(list.iter().map(value)))
            };
            anchors(&a.trust_anchors) == anchors(&b.trust_anchors) || trusts_no_more(ours, theirs)
        }
        (Ok(ProviderKind::Saml(a)), Ok(ProviderKind::Saml(b))) => {
            value(&a.idp_metadata_xml) == value(&b.idp_metadata_xml) || trusts_no_more(ours, theirs)
        }
        (Ok(ProviderKind::Aws(a)), Ok(ProviderKind::Aws(b)))
            if b.require_signed_target && !a.require_signed_target =>
        {
            let reason =
                "it takes requests that were signed for another service, or no longer does";
            return Some(UnknownAnswer::beyond(reason, "review `require_signed_target`"));
        }
        (Err(a), Err(b)) if a.value == b.value => true,
        (a, b) => return a.and(b).err().map(UnknownAnswer::from),
    };
    (!is_within).then(|| {
        UnknownAnswer::beyond("the keys that it trusts have changed", "check who holds them")
    })
}

fn trusts_no_more(ours: &ResolvedProvider<'_>, theirs: &ResolvedProvider<'_>) -> bool {
    match (ours.compiled.credential(), theirs.compiled.credential()) {
        (Ok(CredentialRules::X509(a)), Ok(CredentialRules::X509(b))) => {
            a.trusts_no_more_than(b) == Some(true)
        }
        (Ok(CredentialRules::Saml(a)), Ok(CredentialRules::Saml(b))) => {
            a.trusts_no_more_than(b) == Some(true)
        }
        _ => false,
    }
}

/// Uploaded keys, whatever their layout.
fn keys(jwks_json: &Option<Setting<String>>) -> Option<Result<Value, Arc<Unknown>>> {
    let given =
        jwks_json.as_ref().filter(|keys| keys.known().is_none_or(|text| !text.trim().is_empty()));
    given.map(|keys| {
        value(keys).map(|text| serde_json::from_str(&text).unwrap_or(Value::String(text)))
    })
}

fn value<T: Clone>(setting: &Setting<T>) -> Result<T, Arc<Unknown>> {
    setting.value.clone()
}
