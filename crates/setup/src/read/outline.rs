//! A first evaluation of each part, which shows what it shares with the others.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use federant_core::Setup;
use federant_core::names::AccountEmail;
use federant_core::reading::Skipped;

use super::group::Outline;
use super::join::declare;
use super::parts::{Content, Part, Parts, Variant};
use super::states::Outputs;
use crate::documents::Document;
use crate::google::{Declared, Names, Sort};
use crate::paths::{real_path, shown};
use crate::terraform::{Choice, Extras};
use crate::value::{Digest, Value};
use crate::{Error, Options};

const POOLS: &str = "/workloadIdentityPools/";

/// What the evaluation of one variant shows.
#[derive(Default)]
struct Summary {
    outline: Outline,
    declared_pools: BTreeSet<String>,
    named_pools: BTreeSet<String>,
    /// Of all that it declares.
    digest: Option<Digest>,
    /// The parts whose outputs it reads.
    follows: BTreeSet<usize>,
    /// The files that it hands to brokers.
    deploys: Vec<PathBuf>,
    open_grants: Option<[u8; 32]>,
    failure: Option<Error>,
}

/// For each part, an outline of each variant that is worth judging. A variant that turns out to be
/// unreadable is marked so.
pub(super) fn outlines(version: &mut Parts, options: &Options) -> Vec<Vec<Outline>> {
    let mut summaries = summaries(&version.parts, options);
    let all = || summaries.iter().flatten();
    let followed: HashSet<_> = all().flat_map(|it| it.follows.clone()).collect();
    let deployed: HashSet<_> = all().flat_map(|it| it.deploys.clone()).collect();

    for (at, (part, own)) in version.parts.iter_mut().zip(&mut summaries).enumerate() {
        for (variant, summary) in part.variants.iter_mut().zip(own.iter_mut()) {
            if let Some(failure) = summary.failure.clone() {
                part.matters &= variant.configuration().is_none_or(|it| it.may_grant());
                variant.content = Content::Unreadable(failure);
            }
            if let content @ Some(_) = summary.open_grants {
                let reason = "nothing calls this module, so the grants whose members its caller \
                              gives are not judged; name it to judge them";
                version
                    .skipped
                    .push(Skipped { content, ..Skipped::new(shown(&part.path), reason) });
            }
        }
        if !deployed.is_empty()
            && real_path(&part.path).is_some_and(|real| deployed.contains(&real))
        {
            own.clear();
        }
        let first = own.first().and_then(|summary| summary.digest);
        let are_alike = first.is_some() && own.iter().all(|summary| summary.digest == first);
        if own.len() > 1 && are_alike && !followed.contains(&at) {
            own.truncate(1);
            own.iter_mut().for_each(|summary| summary.outline.choice = Choice::default());
        }
    }
    link_pools(summaries)
}

/// By part and variant. A part that cannot bear on access has none.
fn summaries(parts: &[Part], options: &Options) -> Vec<Vec<Summary>> {
    let mut all: Vec<Vec<Summary>> = parts.iter().map(|_| Vec::new()).collect();
    let mut pending: Vec<_> = parts.iter().enumerate().filter(|(_, part)| part.matters).collect();
    // With nothing to be grouped with, a large root is spared one evaluation.
    let is_alone = matches!(parts, [Part { variants, .. }] if matches!(&variants[..], [only] if only.configuration().is_none_or(|it| !it.is_library)));
    let (mut names, mut outputs) = (Names::new(options), HashMap::new());
    while let Some((at, part)) = pending.pop() {
        let Some(own) = all.get_mut(at).filter(|own| own.is_empty()) else { continue };
        for (index, variant) in part.variants.iter().enumerate() {
            let tags = &variant.choice.tags;
            let outputs = outputs.entry(tags).or_insert_with(|| Outputs::new(parts, tags));
            let mut summary = if is_alone {
                Summary::default()
            } else {
                Summary::of(part, variant, &mut names, outputs)
            };
            summary.outline.variants = vec![Some(index)];
            summary.outline.choice = variant.choice.clone();
            summary.outline.path = shown(&part.path);

            let followed = || summary.follows.iter().filter_map(|&at| Some((at, parts.get(at)?)));
            let states = followed().map(|(_, writer)| writer).chain([part]);
            summary.outline.links.extend(states.map(|it| format!("state {:?}", it.place)));
            // One that is only read from counts if its environments may give different outputs.
            pending.extend(followed().filter(|(_, writer)| writer.variants.len() > 1));
            own.push(summary);
        }
    }
    all
}

/// A member names a pool's project by a number that the pool's own root seldom knows, so a root
/// that names a pool and does not declare it is linked to those that declare one of that id.
fn link_pools(summaries: Vec<Vec<Summary>>) -> Vec<Vec<Outline>> {
    let all = summaries.iter().flatten();
    let sought: HashSet<_> =
        all.flat_map(|it| it.named_pools.difference(&it.declared_pools)).cloned().collect();
    let linked = |Summary { mut outline, declared_pools, named_pools, .. }| {
        let pools = declared_pools.union(&named_pools).filter(|id| sought.contains(*id));
        outline.links.extend(pools.map(|id| format!("pool {id}")));
        outline
    };
    summaries.into_iter().map(|own| own.into_iter().map(linked).collect()).collect()
}

/// The `federant.yaml` that a broker is given, which must not be read a second time by itself.
fn file_of(setup: &Setup) -> Option<PathBuf> {
    let projects = setup.projects.iter().map(|it| &it.id);
    let accounts = setup.service_accounts.iter().map(|it| &it.email);
    let first = projects
        .chain(accounts)
        .chain(setup.terraform_workspaces.iter().map(|it| &it.name))
        .next()?;
    real_path(Path::new(first.span.file()))
}

impl Summary {
    fn of(part: &Part, variant: &Variant, names: &mut Names, outputs: &Outputs<'_>) -> Self {
        let mut summary = Self::default();
        match declare(part, variant, names, outputs) {
            Ok((declared, extras)) => summary.add(&declared, &extras),
            Err(failure) => summary.failure = Some(failure),
        }
        if let Content::Document(Document::Config(setup)) = &variant.content {
            summary.add_setup(setup);
        }
        summary.follows = outputs.take_followed();
        // What the user names side by side is meant to be joined, even if it disagrees.
        let providers = summary.outline.providers.iter();
        summary.outline.providers = providers.map(|it| format!("{} {it}", part.place.0)).collect();
        summary
    }

    fn add(&mut self, declared: &Declared, extras: &Extras) {
        for resource in &declared.resources {
            let field = |name| resource.attributes.field(name).map(key);
            let project = field("project").or_else(|| field("project_id"));
            let pool = field("workload_identity_pool_id");
            if resource.sort == Sort::Provider {
                let name = [&project, &pool, &field("workload_identity_pool_provider_id")];
                self.outline
                    .providers
                    .insert(name.map(|part| part.as_deref().unwrap_or_default()).join("/"));
            }
            if matches!(resource.sort, Sort::Pool | Sort::Provider) {
                self.declared_pools.extend(pool);
            }
            self.outline.links.extend(project.into_iter().chain(field("number")));
            resource.attributes.each_text(&mut |text| self.add_name(text));
        }
        extras.brokers.iter().for_each(|setup| self.add_setup(setup));
        self.deploys.extend(extras.brokers.iter().filter_map(file_of));
        self.open_grants = extras.open_grants;

        let attributes = declared.resources.iter().map(|resource| &resource.attributes);
        let unknowns = declared
            .resources
            .iter()
            .map(|it| (&it.header, it.maybe_absent.as_ref().map(|why| why.identity)));
        let unread = declared.unknown_parts.iter().map(|part| &part.unknown.value);
        let rest =
            format!("{:?}", (Vec::from_iter(unknowns), Vec::from_iter(unread), &extras.brokers));
        self.digest = Some(Digest::of(&rest, attributes));
    }

    fn add_setup(&mut self, setup: &Setup) {
        for project in &setup.projects {
            let id = &project.id.value;
            self.outline
                .links
                .extend(project.number.iter().map(|it| it.value.clone()).chain([id.clone()]));
            for pool in &project.pools {
                self.declared_pools.insert(pool.id.value.clone());
                let providers = pool
                    .providers
                    .iter()
                    .map(|it| format!("{id}/{}/{}", pool.id.value, it.id.value));
                self.outline.providers.extend(providers);
            }
        }
        for account in &setup.service_accounts {
            let members =
                account.bindings.iter().flat_map(|it| &it.members).filter_map(|it| it.known());
            members.chain([&account.email.value]).for_each(|text| self.add_name(text));
        }
    }

    /// Notes the project of an account or a pool that the text names.
    fn add_name(&mut self, text: &str) {
        if let Some((before, after)) = text.split_once(POOLS) {
            let project =
                before.rsplit_once("projects/").and_then(|(_, rest)| rest.split('/').next());
            self.outline.links.extend(project.map(str::to_owned));
            self.named_pools.extend(after.split('/').next().map(str::to_owned));
        } else if text.ends_with(".gserviceaccount.com") {
            let email = text.rsplit(['/', ':']).next().and_then(AccountEmail::parse);
            self.outline.links.extend(email.and_then(|email| email.project()));
        }
    }
}

/// Equal for two values only if they are the same, even while unknown.
fn key(value: &Value) -> String {
    let value = value.after("projects/");
    value.to_text().map_or_else(|| const_hex::encode(Digest::of("", [&value]).0), Into::into)
}
