//! Remedies for an attribute that is used and not mapped.

use federant_core::Model;
use federant_core::diagnostic::Edit;
use federant_core::member::Selector;
use federant_core::model::{Grant, ResolvedProvider};
use federant_core::text::closest;

use super::facts::mappings;
use super::remedy::Remedy;
use crate::findings::Finding;

pub(super) fn remedies(model: &Model, finding: &Finding) -> Vec<Remedy> {
    let provider = finding.provider.as_ref().and_then(|name| model.provider(name));
    let grant = finding.grants.first().and_then(|&id| model.grants().get(id));
    let remedy = match (provider, grant) {
        (Some(provider), _) => for_condition(provider),
        (_, Some(grant)) => for_member(model, finding, grant),
        _ => None,
    };
    Vec::from_iter(remedy)
}

/// Maps the first attribute that the condition lacks. Any other has a finding of its own.
fn for_condition(provider: ResolvedProvider<'_>) -> Option<Remedy> {
    let mut read = provider.compiled.condition()?.ok()?.reads().fields("attribute");
    let name = read.find(|name| mapped_names(&provider).all(|mapped| mapped != *name))?;
    from_claim(name, &[provider])
}

fn for_member(model: &Model, finding: &Finding, grant: &Grant) -> Option<Remedy> {
    let member = grant.federated()?;
    let Selector::Attribute { name, .. } = &member.selector else { return None };
    let providers = Vec::from_iter(model.providers_of(&member.pool));
    from_claim(name, &providers).or_else(|| {
        let meant = closest(name, providers.iter().flat_map(mapped_names))?;
        let old = grant.member.known()?.clone();
        let new = old.replacen(&format!("/attribute.{name}/"), &format!("/attribute.{meant}/"), 1);
        let remedy = Remedy::new(format!("write `attribute.{meant}` for `attribute.{name}`"));
        Some(remedy.setting(model, finding, &Edit { span: grant.member.span.clone(), old, new }))
    })
}

/// Maps the claim of that name, if the issuer of just one of the providers has it.
fn from_claim(name: &str, providers: &[ResolvedProvider<'_>]) -> Option<Remedy> {
    let has_claim = |provider: &&ResolvedProvider<'_>| {
        provider.compiled.issuer().is_some_and(|issuer| issuer.claims().contains(&name))
    };
    let [provider] = Vec::from_iter(providers.iter().filter(has_claim))[..] else { return None };
    let (key, claim) = (format!("attribute.{name}"), format!("assertion.{name}"));
    Some(Remedy::new(format!("map `{key}` to `{claim}`")).mapping(provider, &key, &claim))
}

fn mapped_names<'a>(provider: &ResolvedProvider<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    mappings(provider).iter().filter_map(|entry| entry.key.value.strip_prefix("attribute."))
}
