//! Reads any mixture of inputs.
//!
//! ```text
//! parts      each root, folder of exports or file, with a variant for each way to apply it
//! outline    what each variant shares with the others
//! pair       for `diff`, each variant's counterpart in the other version
//! group      which variants make an environment
//! join       one set-up for each group
//! ```

mod group;
mod join;
mod outline;
mod pair;
mod parts;
mod states;

use std::collections::BTreeSet;

use federant_core::reading::{Environment, Reading};
use federant_core::setup::{Assumption, PartKind, Reach, UnknownPart};
use federant_core::source::Span;
use federant_core::{Model, Setup};
use rayon::prelude::*;

use crate::paths::shown;
use crate::pipelines::{Pipelines, Repository, remote_of};
use crate::{Error, Input, LiveProject, Options};
use group::{Group, Outline};
use join::Join;
use pair::Counterparts;
use parts::{Content, Part, Parts, Variant, Wanted};

/// Room for the evaluator at its limit of depth. Only what is used gets mapped.
const STACK_BYTES: usize = 256 << 20;
/// More threads cost more to start than they save.
const MAX_THREADS: usize = 8;

/// Reads one set-up, in Terraform's default environment. It fails if any part cannot be read.
/// Whether its values are valid is not judged here.
pub fn read(inputs: &[Input], options: &Options) -> Result<Setup, Error> {
    with_room(|| {
        let version = Parts::load(inputs, options, Wanted::OneSetup)?;
        version.check_readable(Wanted::OneSetup)?;
        parts::check_variables(inputs, std::slice::from_ref(&version))?;
        if let Some((_, empty)) = inputs
            .iter()
            .enumerate()
            .find(|(at, _)| version.parts.iter().all(|part| part.place.0 != *at))
        {
            let path = shown(&empty.path);
            return Err(Error::Usage(format!("{path} holds no .tf file, federant.yaml or export")));
        }
        let relevant = version.parts.iter().filter(|part| part.matters);
        let picks = relevant.filter_map(|part| Some((part, part.variants.first()?))).collect();
        let (mut setup, unlikely_modules) =
            alone(&version.parts, picks, &BTreeSet::new(), options)?;
        // What is written out or served must not rest on what is merely likely.
        setup.unknown_parts.extend(unlikely_modules);
        Ok(setup)
    })
}

/// Reads every environment. A part that cannot be read spoils only itself.
pub fn read_all(inputs: &[Input], options: &Options) -> Result<Reading, Error> {
    with_room(|| {
        let version = Parts::load(inputs, options, Wanted::EveryEnvironment)?;
        let counterparts: Vec<_> = (0..version.parts.len()).map(|at| vec![Some(at)]).collect();
        let [reading] = read_versions([version], &counterparts, inputs, options)?;
        Ok(reading)
    })
}

/// Reads two versions. Their environments match one to one, and a project has the same number in both.
pub fn read_both(
    old: &[Input],
    new: &[Input],
    options: &Options,
) -> Result<(Reading, Reading), Error> {
    with_room(|| {
        let older = Parts::load(old, options, Wanted::EveryEnvironment)?;
        let mut newer = Parts::load(new, options, Wanted::EveryEnvironment)?;
        let counterparts = pair::parts(&older, &mut newer);
        let mut readings =
            read_versions([older, newer], &counterparts, &[old, new].concat(), options)?;
        let [older, newer] = &mut readings;
        let live = |inputs: &[Input]| Vec::from_iter(inputs.iter().flat_map(|it| it.live.clone()));
        match (live(old).as_slice(), live(new).as_slice()) {
            ([], projects @ [_, ..]) => align(newer, older, projects),
            (projects @ [_, ..], []) => align(older, newer, projects),
            _ => {}
        }
        Ok(readings.into())
    })
}

fn align(live: &mut Reading, written: &mut Reading, projects: &[LiveProject]) {
    // A script that was skipped is no change: whatever it has made is in the live project.
    written.skipped.iter_mut().for_each(|skipped| skipped.content = None);
    for (live, written) in live.environments.iter_mut().zip(&mut written.environments) {
        let mut setups = (live.model.setup().clone(), written.model.setup().clone());
        crate::live::align(&mut setups.0, &mut setups.1, projects);
        (live.model, written.model) = (Model::new(setups.0), Model::new(setups.1));
    }
}

fn with_room<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS)).stack_size(STACK_BYTES);
    let pool =
        pool.build().map_err(|error| Error::Usage(format!("cannot start a thread: {error}")))?;
    pool.install(|| rayon::join(work, federant_core::warm_up).0)
}

fn read_versions<const N: usize>(
    mut versions: [Parts; N],
    counterparts: &[Counterparts],
    inputs: &[Input],
    options: &Options,
) -> Result<[Reading; N], Error> {
    loop {
        let outlines = versions.each_mut().map(|version| outline::outlines(version, options));
        versions.iter().try_for_each(|version| version.check_readable(Wanted::EveryEnvironment))?;
        parts::check_variables(inputs, &versions)?;
        let outlines: Vec<_> =
            counterparts.iter().map(|parts| joint_outlines(parts, &outlines)).collect();
        let groups = group::groups(&outlines);
        let setups =
            groups.iter().map(|group| join_versions(&versions, group, counterparts, options));
        match setups.collect::<Result<Vec<_>, _>>() {
            Ok(setups) => {
                let mut by_group: Vec<_> = setups.into_iter().map(Vec::into_iter).collect();
                // An earlier version may be a copy that has no remote.
                let files = versions.iter().rev().filter_map(|version| version.pipelines.first());
                let remote = || files.into_iter().find_map(|file| remote_of(file));
                let repository = options
                    .repository
                    .clone()
                    .map(|name| Repository { name, host: String::new() })
                    .or_else(remote);
                return Ok(versions.map(|version| {
                    reading(
                        version,
                        groups.iter().zip(by_group.iter_mut().filter_map(Iterator::next)),
                        repository.as_ref(),
                        options,
                    )
                }));
            }
            // Some mistakes show only when a set-up is put together.
            Err(error)
                if versions.iter_mut().map(|it| mark_unreadable(it, options)).sum::<usize>()
                    == 0 =>
            {
                return Err(error);
            }
            Err(_) => {}
        }
    }
}

fn joint_outlines(parts: &Counterparts, versions: &[Vec<Vec<Outline>>]) -> Vec<Outline> {
    let sides = parts
        .iter()
        .zip(versions)
        .map(|(at, all)| at.and_then(|at| all.get(at)).map_or(&[][..], Vec::as_slice));
    match sides.collect::<Vec<_>>()[..] {
        [old, new] => pair::variants(old, new),
        ref only => only.concat(),
    }
}

/// A group's set-up in each version.
fn join_versions(
    versions: &[Parts],
    group: &Group<'_>,
    counterparts: &[Counterparts],
    options: &Options,
) -> Result<Vec<(Setup, Vec<UnknownPart>)>, Error> {
    let joins = versions.iter().enumerate().map(|(side, version)| {
        let picks = group.members.iter().filter_map(|(&joint, outline)| {
            let part = version.parts.get((*counterparts.get(joint)?.get(side)?)?)?;
            Some((part, part.variants.get((*outline.variants.get(side)?)?)?))
        });
        Join::start(&version.parts, picks.collect(), &group.tags, options)
    });
    let mut joins = joins.collect::<Result<Vec<_>, _>>()?;
    if let [older, newer] = joins.as_mut_slice() {
        older.names.keep_empty_as_in(&newer.names);
        newer.names.keep_empty_as_in(&older.names);
        older.names.share_facts(&newer.names);
        older.names.guess(&older.evidence, options);
        newer.names.follow(&mut older.names);
    }
    joins.last_mut().into_iter().for_each(|join| join.names.guess(&join.evidence, options));
    joins.into_iter().map(Join::finish).collect()
}

fn alone(
    all: &[Part],
    picks: Vec<(&Part, &Variant)>,
    tags: &BTreeSet<String>,
    options: &Options,
) -> Result<(Setup, Vec<UnknownPart>), Error> {
    let mut join = Join::start(all, picks, tags, options)?;
    join.names.guess(&join.evidence, options);
    join.finish()
}

/// Marks the variants that make no set-up by themselves, and counts them.
fn mark_unreadable(version: &mut Parts, options: &Options) -> usize {
    let mut failures = Vec::new();
    for (at, part) in version.parts.iter().enumerate().filter(|(_, part)| part.matters) {
        for (index, variant) in part.variants.iter().enumerate() {
            let outcome =
                alone(&version.parts, vec![(part, variant)], &variant.choice.tags, options);
            failures.extend(
                outcome
                    .err()
                    .filter(|_| variant.failure().is_none())
                    .map(|error| (at, index, error)),
            );
        }
    }
    for (at, index, error) in &failures {
        let variant = version.parts.get_mut(*at).and_then(|part| part.variants.get_mut(*index));
        variant
            .into_iter()
            .for_each(|variant| variant.content = Content::Unreadable(error.clone()));
    }
    failures.len()
}

fn reading<'a>(
    Parts { parts, mut skipped, pipelines, edited }: Parts,
    setups: impl Iterator<Item = (&'a Group<'a>, (Setup, Vec<UnknownPart>))>,
    repository: Option<&Repository>,
    options: &Options,
) -> Reading {
    let mut setups: Vec<_> = setups.collect();
    let parsed = Pipelines::parse(&pipelines, &edited, repository, options);
    for (_, (setup, _)) in &mut setups {
        skipped.extend(parsed.read_into(setup));
    }
    let has_federation = setups.iter().any(|(_, (setup, _))| has_federation(setup));
    let environments = setups.into_par_iter().map(|(group, (mut setup, unlikely_modules))| {
        if !has_federation && setup.unknown_parts.is_empty() {
            setup.unknown_parts.extend(unlikely_modules);
        }
        if let (true, Some(name)) = (group.is_arbitrary, &group.name) {
            let sentence = format!(
                "{name} are taken to be applied together, though their names differ; pass \
                 `--var-file` to judge another combination"
            );
            let span = Span::named(name);
            setup.assumptions.push(span.holding(Assumption::Other(sentence)));
        }
        Environment { name: group.name.clone(), model: Model::new(setup) }
    });
    skipped.extend(parts.iter().flat_map(Part::skipped));
    skipped.sort();
    skipped.dedup();
    let read = parts.iter().filter(|part| part.variants.iter().any(|it| it.failure().is_none()));
    let roots: BTreeSet<_> = read.map(|part| shown(&part.path)).collect();
    Reading {
        environments: environments.collect(),
        roots: roots.into_iter().collect(),
        skipped,
        pipelines,
        repository: repository.map(|it| it.name.clone()),
        has_federation,
    }
}

fn has_federation(setup: &Setup) -> bool {
    let on_projects = setup.projects.iter().flat_map(|project| &project.bindings);
    let on_accounts = setup.service_accounts.iter().flat_map(|account| &account.bindings);
    let on_resources = setup.resources.iter().flat_map(|resource| &resource.bindings);
    let mut members = on_projects.chain(on_accounts).chain(on_resources).flat_map(|it| &it.members);
    setup.projects.iter().any(|project| !project.pools.is_empty())
        || setup.unknown_parts.iter().any(|part| matches!(part.kind, PartKind::Providers))
        || !setup.terraform_workspaces.is_empty()
        || members.any(|member| {
            Reach::of(member) == Reach::Federated
                || member.known().is_some_and(|it| it.contains(".svc.id.goog"))
        })
}
