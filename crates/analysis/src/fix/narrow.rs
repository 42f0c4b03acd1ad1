//! Remedies that admit a repository only on the refs and events that its jobs use.

use federant_core::diagnostic::Edit;
use federant_core::jobs::{Platform, RefSource};
use federant_core::member::{FederatedMember, Selector};
use federant_core::model::{Grant, ResolvedProvider};

use super::facts::mappings;
use super::proof::Obstacle;
use super::remedy::{Remedy, may_be_written};
use super::triggers::{either, test_for};
use crate::Analysis;
use crate::findings::Finding;
use crate::jobs::JobFix;
use crate::solver::Set;

pub(super) fn remedies(analysis: &Analysis<'_>, finding: &Finding) -> Option<Vec<Remedy>> {
    let Some(JobFix::AdmitOnly(jobs)) = &finding.job_fix else { return None };
    let (model, first) = (analysis.model, jobs.first()?);
    let provider = model.provider(finding.provider.as_ref()?)?;
    let grant = analysis.grant(*finding.grants.first()?);
    let [(solved, holders)] = Vec::from_iter(analysis.holders(grant).flatten())[..] else {
        return None;
    };
    let is_one_repository = |set| is_one_repository(analysis, first.platform, set);
    let pool_has_one = || {
        let grants = model.grants_of(provider.compiled.pool());
        let all = grants.flat_map(|grant| analysis.holders(grant)).flatten().map(|(_, set)| set);
        analysis
            .solver
            .ask(|| analysis.solver.any(Vec::from_iter(all)))
            .is_ok_and(is_one_repository)
    };
    // An id is only assumed to be this repository's, so something else must bear that out.
    let is_named = first.repository.as_ref().is_some_and(|name| grant.value().contains(name));
    let names_account = jobs.iter().flat_map(|job| &job.logins).any(|login| {
        grant.target.is_account()
            && login.service_account.as_ref().is_some_and(|account| account.known().is_some())
    });
    let is_own = is_one_repository(holders) && (is_named || names_account || pool_has_one());
    if !is_own || jobs.iter().any(|job| job.ref_source == RefSource::Caller) {
        return Some(vec![Remedy::new("").and(Err(Obstacle::OtherRepositories))]);
    }

    let all_jobs = model.setup().jobs.iter().filter(|job| job.platform == first.platform);
    let in_condition = is_one_repository(solved.symbolic.admitted)
        .then(|| by_condition(analysis, finding, provider, &test_for(all_jobs)?));
    let in_mapping = test_for(jobs).and_then(|it| by_mapping(analysis, finding, provider, &it));
    Some(in_condition.flatten().into_iter().chain(in_mapping).collect())
}

fn is_one_repository(analysis: &Analysis<'_>, platform: Platform, tokens: Set) -> bool {
    let (solver, issuer) = (&analysis.solver, platform.issuer());
    let id = issuer.workload.id.and_then(|name| issuer.part(name));
    let name = id.and_then(|id| issuer.part(id.id_of?));
    id.into_iter().chain(name).any(|part| {
        let values = solver.ask(|| solver.values(tokens, solver.part(part)));
        values.is_ok_and(|values| values.words(1).is_some())
    })
}

/// For a provider that serves nothing but this repository.
fn by_condition(
    analysis: &Analysis<'_>,
    finding: &Finding,
    provider: ResolvedProvider<'_>,
    test: &[String],
) -> Option<Remedy> {
    let condition = provider.compiled.condition()?.ok()?;
    let (old, clause) = (condition.text().to_owned(), either(test));
    let new = match condition.needs_brackets() {
        true => format!("({}) && {clause}", old.trim()),
        false => format!("{} && {clause}", old.trim()),
    };
    let edit = Edit { span: provider.condition_span().clone(), old, new };
    let remedy = Remedy::new(format!("make the condition require `{clause}` too"));
    Some(remedy.setting(analysis.model, finding, &edit))
}

/// Binds a copy of the member's attribute that only the jobs' tokens have, so other grants stay.
fn by_mapping(
    analysis: &Analysis<'_>,
    finding: &Finding,
    provider: ResolvedProvider<'_>,
    test: &[String],
) -> Option<Remedy> {
    let (model, grant) = (analysis.model, analysis.grant(*finding.grants.first()?));
    let member = grant.federated()?;
    let Selector::Attribute { name, value } = &member.selector else { return None };
    let mapped = |name: &str| {
        let key = format!("attribute.{name}");
        mappings(&provider).iter().find(|entry| entry.key.value == key)?.expression.known()
    };
    let expression = format!("{} ? {} : 'none'", either(test), mapped(name)?.trim());
    let narrower = format!("{name}_for_{}", short_name(grant));
    let key = format!("attribute.{narrower}");

    let mut remedy = Remedy::new(format!("bind `{key}`, which needs `{}`", either(test)));
    match mapped(&narrower) {
        _ if !may_be_written(model, &expression) => remedy = remedy.and(Err(Obstacle::NotKnown)),
        None => remedy = remedy.mapping(&provider, &key, &expression),
        Some(written) if *written == expression => {}
        Some(_) => return None,
    }
    let selector = Selector::Attribute { name: narrower, value: value.clone() };
    let new = FederatedMember { pool: member.pool.clone(), selector }.to_string();
    let edit = Edit { span: grant.member.span.clone(), old: grant.member.known()?.clone(), new };
    Some(remedy.setting(model, finding, &edit))
}

fn short_name(grant: &Grant) -> String {
    match grant.target.name().split_once('@') {
        Some((id, _)) if grant.target.is_account() => id.replace('-', "_"),
        _ => "jobs".to_owned(),
    }
}
