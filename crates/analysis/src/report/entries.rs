//! The one place of each account, resource, caller and provider of a set-up.

use std::collections::HashMap;

use federant_core::Refusal;
use federant_core::model::{ResolvedProvider, Target};
use federant_core::names::PoolName;
use federant_core::refusal::ProviderFault;
use federant_core::setup::ProviderKind;
use indexmap::{IndexMap, IndexSet};
use maud::{Markup, Render, html};
use rustc_hash::FxHashMap;

use super::callers::{Caller, MAX_BROADER, Who};
use super::drawing::{Entry, Tone, badge, fact, first_few};
use super::findings::{Marked, Marks};
use super::jobs;
use super::links::{Link, Links};
use super::route::{self, Drawn, Routes};
use super::survey::Access;
use crate::jobs::JobAnswer;
use crate::render::counted;
use crate::who::HeldRole;
use crate::{Stake, cores};

/// The names in the summary of a row.
const SUMMARIZED: usize = 2;

/// The targets that are repeated from a broader caller's place.
const REPEATED: usize = 6;

/// The routes that a caller's row draws in a long report. It links to its other targets, whose rows
/// draw every route.
const MAX_DRAWN: usize = 10;

/// Sorts what needs attention first: by its routes, by its findings, and by what is at stake.
pub(super) type Ranked = ((Tone, Tone, Stake), Markup);

pub(super) struct Entries<'a> {
    pub(super) links: &'a Links<'a>,
    pub(super) routes: &'a Routes<'a>,
    pub(super) marked: Marked<'a>,
    /// By the email of each account that they get.
    pub(super) jobs: HashMap<&'a str, Vec<&'a JobAnswer<'a>>>,
    pub(super) is_deferred: bool,
}

impl Entries<'_> {
    /// The accounts, and the resources.
    pub(super) fn targets(&self) -> (Vec<Ranked>, Vec<Ranked>) {
        let mut drawn = self.routes.all.iter();
        let all = Vec::from_iter(self.links.survey.targets.iter().map(|(target, access)| {
            (target, access, Vec::from_iter(drawn.by_ref().take(access.routes.len())))
        }));
        let (accounts, resources): (Vec<_>, _) = all.into_iter().partition(|it| it.0.is_account());
        let rows = |targets: Vec<_>| {
            let rows =
                cores::map(&targets, |(target, access, own): &(&Target, &Access<'_>, Vec<_>)| {
                    self.target(target, access, own)
                });
            rows.into_iter().flatten().collect()
        };
        (rows(accounts), rows(resources))
    }

    fn target(&self, target: &Target, access: &Access<'_>, own: &[&Drawn<'_>]) -> Option<Ranked> {
        let (links, text, link) = (self.links, self.links.text, self.links.targets.get(target)?);
        let marks = self.marked.targets.get(target);
        let tones = (gravest(own), marks.map_or(Tone::Plain, Marks::tone));
        let callers = own.iter().flat_map(|drawn| &drawn.callers);
        let callers: IndexMap<_, _> = callers.map(|caller| (&caller.id, &caller.label)).collect();
        let jobs = self.jobs.get(target.full_name()).into_iter().flatten();
        let (strangers, others): (Vec<&&Drawn<'_>>, Vec<_>) =
            own.iter().partition(|drawn| drawn.route.strangers);
        let entry = Entry {
            id: &link.id,
            needs_attention: tones != (Tone::Plain, Tone::Plain),
            is_deferred: self.is_deferred,
            title: html! { (link.label) @if !target.is_account() { " " small { (target.noun()) } } },
            summary: html! {
                @if callers.is_empty() { "no federated workload" }
                (first_few(callers.values().map(|&label| label.clone()), SUMMARIZED))
            },
            badges: html! {
                (route::warnings(access.routes.iter()))
                @if let Some(marks) = marks { (marks) }
                (route::stake(access.stake))
                @if matches!(links.survey.model.is_disabled(target), Ok(true)) {
                    (badge(Tone::Plain, "disabled"))
                }
                (links.environment())
            },
            danger: html! { @for drawn in strangers { (self.routes.draw(links, drawn)) } },
            body: html! {
                @for drawn in others { (self.routes.draw(links, drawn)) }
                dl {
                    @if target.full_name() != target.unique_name() {
                        (fact("Full name", text.value(target.full_name())))
                    }
                    (self.declaration(target))
                    @for held in &access.roles { (fact("Holds", self.role(held))) }
                    @for job in jobs { (fact("Used by", jobs::link(text, job))) }
                    @for grant in &access.idle { (fact("Lets nobody in", html! {
                        (text.value(&grant.member.shown())) " " (text.place(&grant.member.span))
                    })) }
                }
            },
            ..Entry::default()
        };
        let stake = if own.is_empty() { Stake::Nothing } else { access.stake };
        Some(((tones.0, tones.1, stake), entry.render()))
    }

    fn declaration(&self, target: &Target) -> Markup {
        let text = self.links.text;
        html! { @if let Some(account) = self.links.survey.model.account(target.full_name()) {
            (fact("Declared at", text.place(&account.email.span)))
            @if let Some(name) = &account.labels.display_name { (fact("Name", text.name(&name.value))) }
            @if let Some(id) = &account.unique_id { (fact("Unique id", text.value(&id.value))) }
        } }
    }

    fn role(&self, held: &HeldRole) -> Markup {
        let text = self.links.text;
        html! {
            (route::role(text, held)) (text.place(&held.span))
            @if let Some(group) = &held.through { p { "as a member of " (text.value(group)) } }
            @if let Some(condition) = &held.condition { p { "only if " (text.lines(condition)) } }
            @for ability in &held.can { p { "so it can " (text.prose(ability)) } }
            @if let Some(why) = &held.unknown { p { "not certain: " (text.prose(why)) } }
        }
    }

    pub(super) fn callers(&self) -> Vec<Ranked> {
        let callers = &self.links.survey.callers;
        let reached = Vec::from_iter(callers.iter().map(|caller| self.reached(caller)));
        let all = Vec::from_iter(callers.iter().zip(&self.links.callers));
        cores::map(&all, |(caller, link)| self.caller(caller, link, &reached))
    }

    fn routes_of(&self, caller: &Caller) -> Vec<&Drawn<'_>> {
        caller.routes.iter().filter_map(|&position| self.routes.all.get(position)).collect()
    }

    /// The first targets of a caller that stands for many.
    fn reached(&self, caller: &Caller) -> Markup {
        if matches!(caller.who, Who::One(_)) {
            return html! {};
        }
        let targets: IndexSet<_> = self.routes_of(caller).iter().map(|it| it.target).collect();
        first_few(targets.iter().map(|target| self.links.target(target)), REPEATED)
    }

    fn caller(&self, caller: &Caller, link: &Link, reached: &[Markup]) -> Ranked {
        let (links, text, own) = (self.links, self.links.text, self.routes_of(caller));
        let targets: IndexSet<_> = own.iter().map(|drawn| drawn.target).collect();
        let stakes = targets.iter().filter_map(|target| links.survey.targets.get(*target));
        let stake = stakes.map(|access| access.stake).min().unwrap_or_default();
        let marks = self.marked.on_grants(own.iter().map(|drawn| drawn.route.grant));
        let tones = (gravest(&own), marks.tone());
        let broader = caller.broader.iter().take(MAX_BROADER).filter_map(|&(at, is_certain)| {
            Some((links.callers.get(at)?, reached.get(at)?, is_certain))
        });
        let labels = targets.iter().filter_map(|target| links.targets.get(target));
        let labels = Vec::from_iter(labels);
        let id_beside_name = match &caller.who {
            Who::One(workload) => workload.own.name.as_ref().and(workload.own.id.as_ref()),
            Who::Many(_) => None,
        };
        let most = if self.is_deferred { MAX_DRAWN } else { usize::MAX };
        let (drawn_here, rest) = own.split_at(own.len().min(most));
        let mut further = Vec::from_iter(rest.iter().map(|drawn| drawn.target));
        further.dedup();
        let includes = Vec::from_iter(caller.includes.iter().map(|name| text.concealed(name)));
        let entry = Entry {
            id: &link.id,
            needs_attention: tones != (Tone::Plain, Tone::Plain),
            is_deferred: self.is_deferred,
            includes: &includes,
            title: html! {
                (link.label)
                @if let Some(id) = id_beside_name { " " small { "id " (text.name(id)) "," } }
                @if let Some(issuer) = &caller.issuer { " " small { (text.name(issuer)) } }
            },
            summary: html! {
                (first_few(labels.iter().map(|link| link.label.clone()), SUMMARIZED))
                @if caller.broader.iter().any(|(_, is_certain)| *is_certain) { " + broader grants" }
            },
            badges: html! {
                (route::warnings(own.iter().map(|drawn| drawn.route)))
                (marks)
                (route::stake(stake))
                (links.environment())
            },
            body: html! {
                @for drawn in drawn_here { (self.routes.draw(links, drawn)) }
                dl {
                    @if !further.is_empty() {
                        dt { "Also reaches" } " "
                        dd.end { (first_few(further.iter().map(|it| links.target(it)), further.len())) } " "
                    }
                    @for (link, targets, is_certain) in broader {
                        dt { @if is_certain { "Also as" } @else { "Perhaps as" } } " "
                        dd.broader { (link) p { "reaches " (targets) } } " "
                    }
                    @if caller.broader.len() > MAX_BROADER {
                        (fact("And", "as further callers below that stand for many"))
                    }
                }
            },
            ..Entry::default()
        };
        ((tones.0, tones.1, stake), entry.render())
    }

    pub(super) fn providers(&self) -> Vec<Ranked> {
        let mut routes = FxHashMap::<_, Vec<_>>::default();
        for drawn in &self.routes.all {
            routes.entry(drawn.route.provider_name.as_ref()).or_default().push(drawn);
        }
        let providers = self.links.survey.model.providers().filter_map(|provider| {
            let own = routes.get(&Some(provider.compiled.name()));
            self.provider(&provider, own.map_or(&[], Vec::as_slice))
        });
        let pools = self.links.empty_pools.iter().map(|(pool, link)| self.empty_pool(pool, link));
        providers.chain(pools).collect()
    }

    fn provider(&self, provider: &ResolvedProvider<'_>, own: &[&Drawn<'_>]) -> Option<Ranked> {
        let (links, text, name) = (self.links, self.links.text, provider.compiled.name());
        let (link, marks) = (links.providers.get(name)?, self.marked.providers.get(name));
        let tones = (gravest(own), marks.map_or(Tone::Plain, Marks::tone));
        let targets: IndexSet<_> = own.iter().map(|drawn| drawn.target).collect();
        let written = provider.written();
        let is_off = written.and_then(|it| it.disabled.as_ref()?.known()) == Some(&true);
        let audiences = match written.and_then(|written| written.kind.known()) {
            Some(ProviderKind::Oidc(oidc)) => oidc.allowed_audiences.as_ref(),
            _ => None,
        };
        let mapping = written.and_then(|written| written.attribute_mapping.as_ref()?.known());
        let entry = Entry {
            id: &link.id,
            needs_attention: tones != (Tone::Plain, Tone::Plain),
            is_deferred: self.is_deferred,
            title: html! { (link.label) @if written.is_some() {
                " " small { "in " (links.project_of(provider.compiled.pool())) }
            } },
            summary: html! { (text.name(&provider.origin())) ", leads to " (counted(targets.len(), "target")) },
            badges: html! {
                (route::warnings(own.iter().map(|drawn| drawn.route)))
                @if written.is_some() && provider.compiled.condition().is_none() {
                    (route::condition(text, provider))
                }
                @if let Some(marks) = marks { (marks) }
                @if is_off { (badge(Tone::Plain, "disabled")) }
                (self.pool_state(provider.compiled.pool()))
                (links.environment())
            },
            body: html! { dl {
                @if written.is_some() {
                    (fact("Full name", text.value(name.as_str())))
                    (fact("Condition", route::condition(text, provider)))
                }
                @for audience in audiences.and_then(|it| it.known()).into_iter().flatten() {
                    (fact("Audience", text.value(audience)))
                }
                @for entry in mapping.into_iter().flatten() { (fact("Maps", html! {
                    (text.value(&entry.key.value)) " to " (text.lines(&entry.expression.shown()))
                })) }
                (fact("Declared at", text.place(provider.span)))
                @if !targets.is_empty() {
                    (fact("Leads to", first_few(targets.iter().map(|it| links.target(it)), targets.len())))
                }
            } },
            ..Entry::default()
        };
        Some(((tones.0, tones.1, Stake::Nothing), entry.render()))
    }

    fn empty_pool(&self, pool: &PoolName, link: &Link) -> Ranked {
        let entry = Entry {
            id: &link.id,
            title: html! { (link.label) " " small { "in " (self.links.project_of(pool)) } },
            summary: html! { "a pool with no provider" },
            badges: html! { (self.pool_state(pool)) (self.links.environment()) },
            body: html! { dl { (fact("Full name", self.links.text.value(pool.as_str()))) } },
            ..Entry::default()
        };
        ((Tone::Plain, Tone::Plain, Stake::Nothing), entry.render())
    }

    fn pool_state(&self, pool: &PoolName) -> Markup {
        let verdict = self.links.survey.model.policy().check_pool(pool);
        html! { @if let Err(Refusal::Provider(ProviderFault::PoolDisabled { .. })) = verdict {
            (badge(Tone::Plain, "pool disabled"))
        } }
    }
}

fn gravest(routes: &[&Drawn<'_>]) -> Tone {
    routes.iter().map(|drawn| route::tone(drawn.route)).min().unwrap_or(Tone::Plain)
}
