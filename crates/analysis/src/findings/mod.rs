//! What is wrong with a set-up, or risky about it. Each finding has a file of its name.

mod check;
mod finding;
mod narrowing;
mod waivers;

mod invalid_expression;
mod invalid_setup;
mod job_refused;
mod legacy_subject;
mod literal_wildcard;
mod loose_prefix;
mod malformed_principal;
mod name_not_id;
mod never_matches;
mod open_issuer;
mod overwritten_binding;
mod public_account;
mod pull_request_access;
mod service_account_key;
mod subject_collision;
mod subject_too_long;
mod unknown;
mod unknown_claim;
mod unknown_pool;
mod unmapped_attribute;
mod unreviewed_access;
mod unused_access;
mod whole_pool;
mod wrong_role;

use std::collections::HashSet;

use federant_core::Model;
use federant_core::model::Grant;
use federant_core::names::ProviderName;
use indexmap::IndexMap;

pub use federant_core::diagnostic::{Code, Severity};
pub use finding::{Finding, split_off_known};

use crate::Analysis;
use crate::access::MappingGroup;
use crate::jobs::JobAnswer;
use crate::solver::{Index, Solved};
use check::{Check, WrittenMember, whom_it_admits};

impl<'a> Analysis<'a> {
    /// Every finding, with the most at stake first. Those that a comment waives are marked so.
    pub fn check(&self) -> Vec<Finding> {
        self.findings_and_jobs().0
    }

    /// The findings, and the answers for the jobs on which some of them rest.
    pub(crate) fn findings_and_jobs(&self) -> (Vec<Finding>, Vec<JobAnswer<'a>>) {
        let mut check = Check::new(self);
        invalid_setup::check(&mut check);
        unknown::in_inputs(&mut check);
        service_account_key::check(&mut check);
        overwritten_binding::check(&mut check);
        for grant in self.model.grants() {
            malformed_principal::check(&mut check, grant);
            public_account::check(&mut check, grant);
            unknown::in_member(&mut check, grant);
            wrong_role::for_pods(&mut check, grant);
        }
        whole_pool::for_pods(&mut check);
        check_routes(&mut check, &Vec::from_iter(self.model.grants()));
        let mut answers = Vec::new();
        if let Some(jobs) = check.jobs.take() {
            answers = jobs.answers(&self.model.setup().jobs);
            job_refused::check(&mut check, &answers);
            unused_access::check(&mut check, &jobs);
        }
        (finish(check.findings), answers)
    }

    /// The findings of [`Self::check`] that are about its providers, or about the members of the
    /// grants with these ids.
    pub(crate) fn findings_on(&self, ids: &[usize]) -> Vec<Finding> {
        let mut check = Check::new(self);
        let place = |grant: &'a Grant| (grant.member.span.file(), grant.member.span.range());
        let places: HashSet<_> = ids.iter().map(|&id| place(self.grant(id))).collect();
        let grants = self.model.grants().iter().filter(|grant| places.contains(&place(grant)));
        let grants = Vec::from_iter(grants);
        check_routes(&mut check, &grants);
        grants.iter().for_each(|grant| public_account::check(&mut check, grant));
        finish(check.findings)
    }
}

impl Finding {
    /// Whether it bears on a request that passed `provider`, and that the grants with these ids admit.
    pub(crate) fn is_on_route(
        &self,
        model: &Model,
        provider: &ProviderName,
        ids: &[usize],
    ) -> bool {
        let mut grants = self.grants.iter().filter_map(|&id| model.grants().get(id));
        // A finding on a provider's condition or mapping holds for whoever passes it.
        ids.iter().any(|id| self.grants.contains(id))
            || self.provider.as_ref() == Some(provider)
                && grants.all(|grant| grant.member.span != self.diagnostic.span)
    }
}

/// The findings about the analysis's providers, and about the members of `grants`.
fn check_routes<'a>(check: &mut Check<'_, 'a>, grants: &[&'a Grant]) {
    let analysis = check.analysis;
    for (provider, solved) in analysis.providers() {
        invalid_setup::in_uploaded_keys(check, provider);
        invalid_expression::check(check, provider, solved.ok());
        unknown_claim::check(check, provider, solved.ok());
        unmapped_attribute::in_condition(check, provider, solved.ok());
        unknown::in_provider(check, provider, solved.err());
    }
    for (pool, groups) in analysis.pools() {
        groups.iter().for_each(|group| check_providers(check, group));
        subject_collision::check(check, pool);
    }
    for written in written_members(grants) {
        let question = format!("who reaches {}", written.targets());
        check.attempt(written.span(), &question, |check| check_member(check, &written));
    }
    pull_request_access::check(check, grants);
}

fn check_providers(check: &mut Check<'_, '_>, group: &MappingGroup) {
    let analysis = check.analysis;
    let grants: Index<usize> =
        group.known_selections().filter(|(id, _)| check.is_useful(analysis.grant(*id))).collect();
    let by_name = name_not_id::not_by_id(check, &grants);
    let providers = || group.providers.iter().filter_map(|&at| analysis.solved(at).ok());
    let Some(first) = providers().next() else { return };
    let suspects = loose_prefix::suspects(check, first, &grants);
    for solved in providers() {
        check.attempt(
            solved.provider.condition_span(),
            &whom_it_admits(solved.provider),
            |check| {
                open_issuer::check(check, solved, &grants)?;
                name_not_id::check(check, solved, &grants, &by_name)?;
                loose_prefix::check(check, solved, &grants, &suspects)?;
                never_matches::in_provider(check, solved);
                subject_too_long::check(check, solved, &grants)?;
                legacy_subject::in_condition(check, solved, &grants)
            },
        );
    }
}

fn check_member<'a>(check: &mut Check<'_, 'a>, written: &WrittenMember<'a>) -> Solved<()> {
    // The workspace mapping has no members that could be written wrongly.
    if written.first.is_workspace() {
        return unreviewed_access::check(check, written);
    }
    wrong_role::check(check, written)?;
    // A member that binds nobody gets one finding, for the first reason that is found.
    let binds_nobody = unknown_pool::check(check, written)
        || unmapped_attribute::in_member(check, written)
        || never_matches::in_member(check, written)?;
    if !binds_nobody {
        whole_pool::check(check, written)?;
        unreviewed_access::check(check, written)?;
        literal_wildcard::check(check, written);
        legacy_subject::in_member(check, written)?;
    }
    Ok(())
}

fn written_members<'a>(grants: &[&'a Grant]) -> Vec<WrittenMember<'a>> {
    let mut members = IndexMap::with_capacity(grants.len());
    for &grant in grants.iter() {
        let Some(member) = grant.federated() else { continue };
        let place = (member, grant.member.span.file(), grant.member.span.range());
        let written = members.entry(place).or_insert(WrittenMember {
            member,
            first: grant,
            grants: Vec::new(),
        });
        written.grants.push(grant);
    }
    members.into_values().collect()
}

fn finish(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut seen = HashSet::new();
    findings.retain(|finding| {
        let (code, cause, unknowns) = finding.identity();
        // One unknown value stands in the way of many questions.
        let cause = Some(cause).filter(|_| code != Code::Unknown);
        seen.insert((finding.diagnostic.span.to_string(), code, cause, unknowns))
    });
    findings.sort_by_cached_key(Finding::rank);
    // The instances of one resource can read alike. The one that stays answers for all their unknowns.
    findings.dedup_by(|next, kept| {
        let (a, b) = (&next.diagnostic, &kept.diagnostic);
        let reads_alike = next.is_unknown && a.message == b.message && a.span == b.span;
        if reads_alike {
            kept.unknowns.append(&mut next.unknowns);
        }
        reads_alike
    });
    waivers::apply(&mut findings);
    findings
}
