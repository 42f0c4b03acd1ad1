//! A first evaluation of each part, which shows what it shares with the others.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use federant_core::Setup;
use federant_core::names::AccountEmail;

use super::group::Outline;
use super::join::declare;
use super::parts::{Content, Parts};
use super::states::Outputs;
use crate::Options;
use crate::documents::Document;
use crate::google::{Declared, Names, Sort};
use crate::paths::{real_path, shown};
use crate::terraform::{Choice, Extras};
use crate::value::{Digest, Value};

const POOLS: &str = "/workloadIdentityPools/";

#[derive(Default)]
struct Summary {
    outline: Outline,
    declared_pools: BTreeSet<String>,
    named_pools: BTreeSet<String>,
    /// Of all that it declares. `None` if it is not known to equal another's.
    digest: Option<Digest>,
}

/// For each part, an outline of each variant that is worth judging. A variant that turns out to be
/// unreadable is marked so.
pub(super) fn outlines(version: &mut Parts, options: &Options) -> Vec<Vec<Outline>> {
    let parts = &version.parts;
    let mut pending: Vec<_> =
        (0..parts.len()).filter(|&at| parts.get(at).is_some_and(|it| it.matters)).collect();
    let mut summaries: Vec<Vec<Summary>> = parts.iter().map(|_| Vec::new()).collect();
    let (mut names, mut outputs) = (Names::new(options), HashMap::new());
    let (mut followed, mut failures, mut deployed) = (HashSet::new(), Vec::new(), HashSet::new());
    let is_alone = parts.iter().map(|part| part.variants.len()).sum::<usize>() == 1;
    while let Some(at) = pending.pop() {
        let (Some(part), Some(own)) = (parts.get(at), summaries.get_mut(at)) else { continue };
        if !own.is_empty() {
            continue;
        }
        for (index, variant) in part.variants.iter().enumerate() {
            let mut summary = Summary::default();
            let tags = &variant.choice.tags;
            let outputs = outputs.entry(tags).or_insert_with(|| Outputs::new(parts, tags));
            match (!is_alone).then(|| declare(part, variant, &mut names, outputs)) {
                None => {}
                Some(Err(error)) => failures.push((at, index, error)),
                Some(Ok((declared, extras))) => {
                    summary.add(&declared, &extras);
                    deployed.extend(extras.brokers.iter().filter_map(file_of));
                }
            }
            if let Content::Document(Document::Config(setup)) = &variant.content {
                summary.add_setup(setup);
            }
            let writers = outputs.take_followed();
            let states = writers.iter().chain([&at]).filter_map(|&at| parts.get(at));
            summary.outline.links.extend(states.map(|it| format!("state {:?}", it.place)));
            // One that is only read from counts if its environments may give different outputs.
            pending.extend(
                writers.iter().filter(|&&at| parts.get(at).is_some_and(|it| it.variants.len() > 1)),
            );
            followed.extend(writers);
            // What the user names side by side is meant to be joined, even if it disagrees.
            summary.outline.providers = summary
                .outline
                .providers
                .iter()
                .map(|it| format!("{} {it}", part.place.0))
                .collect();
            summary.outline.variants = vec![Some(index)];
            summary.outline.choice = variant.choice.clone();
            summary.outline.path = shown(&part.path);
            own.push(summary);
        }
    }
    drop(outputs);

    for (at, index, error) in failures {
        let (Some(part), Some(own)) = (version.parts.get_mut(at), summaries.get_mut(at)) else {
            continue;
        };
        part.variants
            .get_mut(index)
            .into_iter()
            .for_each(|it| it.content = Content::Unreadable(error.clone()));
        // Files for OpenTofu alone leave Terraform a configuration that nobody can apply.
        if part.variants.get(index).is_some_and(|it| it.choice.is_terraform_beside_tofu())
            && own.len() > 1
        {
            own.retain(|summary| summary.outline.variants != [Some(index)]);
        }
    }
    for (at, (part, own)) in version.parts.iter().zip(&mut summaries).enumerate() {
        if real_path(&part.path).is_some_and(|real| deployed.contains(&real)) {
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

        let attributes = declared.resources.iter().map(|resource| &resource.attributes);
        let doubts = declared
            .resources
            .iter()
            .map(|it| (&it.header, it.maybe_absent.as_ref().map(|why| why.identity)));
        let unread = declared.unknown_parts.iter().map(|part| &part.unknown.value);
        let rest =
            format!("{:?}", (Vec::from_iter(doubts), Vec::from_iter(unread), &extras.brokers));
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
