//! Draws one route, from its caller through its provider and accounts to its target.

use federant_core::member::Selector;
use federant_core::model::{Grant, ResolvedProvider, Target};
use federant_core::names::ProviderName;
use federant_core::source::Span;
use maud::{Markup, html};
use rustc_hash::FxHashMap;

use super::drawing::{Tone, badge, fact, node};
use super::links::{Link, Links, alternatives};
use super::text::Text;
use crate::Stake;
use crate::who::{HeldRole, Route};

/// A longer condition stands only at its provider, since thousands of routes may pass it.
const MAX_REPEATED_BYTES: usize = 400;

/// The routes of one survey, in its order.
pub(super) struct Routes<'a> {
    pub(super) all: Vec<Drawn<'a>>,
    providers: FxHashMap<&'a ProviderName, Markup>,
}

pub(super) struct Drawn<'a> {
    pub(super) target: &'a Target,
    pub(super) route: &'a Route,
    pub(super) callers: Vec<&'a Link>,
}

impl<'a> Routes<'a> {
    pub(super) fn new(links: &'a Links<'a>) -> Self {
        let survey = links.survey;
        let providers = survey.model.providers();
        let providers = providers.map(|it| (it.compiled.name(), provider_node(links, &it)));
        let mut routes = Self { all: Vec::new(), providers: providers.collect() };

        let mut callers = vec![Vec::new(); survey.routes().count()];
        for (caller, link) in survey.callers.iter().zip(&links.callers) {
            for &position in &caller.routes {
                callers.get_mut(position).into_iter().for_each(|own| own.push(link));
            }
        }
        for ((target, route), callers) in survey.routes().zip(callers) {
            routes.all.push(Drawn { target, route, callers });
        }
        routes
    }

    pub(super) fn draw(
        &self,
        links: &Links<'_>,
        Drawn { target, route, callers }: &Drawn<'_>,
    ) -> Markup {
        html! { div class={ "route " (tone(route).class()) } {
            ol.chain {
                (self.way_in(links.text, route, callers))
                @if !route.through.is_empty() {
                    (node(Tone::Plain, "through", through(links, route)))
                }
                li.node.end { small { (target.noun()) } " " (links.target(target)) }
            }
            dl { (facts(links, target, route)) }
        } }
    }

    /// The boxes of a route's callers and of its provider.
    pub(super) fn way_in(&self, text: Text<'_>, route: &Route, callers: &[&Link]) -> Markup {
        let words = alternatives(text, &route.who);
        let is_said = callers.iter().any(|caller| caller.label.0 == words.0);
        let who = html! {
            @if route.strangers { strong { "Strangers: " } }
            @for (at, caller) in callers.iter().enumerate() { @if at > 0 { ", " } (caller) }
            @if !is_said { " " p { (words) } }
        };
        html! {
            (node(tone(route), text.name(route.issuer.as_deref().unwrap_or("caller")), who))
            @if let Some(node) = route.provider_name.as_ref().and_then(|it| self.providers.get(it)) {
                (node)
            }
        }
    }
}

pub(super) fn tone(route: &Route) -> Tone {
    match route {
        Route { strangers: true, .. } => Tone::Bad,
        Route { outside: true, .. } | Route { unknown: Some(_), .. } => Tone::Warning,
        _ => Tone::Plain,
    }
}

/// A badge for each way in which some of these routes need attention.
pub(super) fn warnings<'r>(routes: impl Iterator<Item = &'r Route> + Clone) -> Markup {
    let any = |test: fn(&Route) -> bool| routes.clone().any(test);
    html! {
        @if any(|it| it.strangers) { (badge(Tone::Bad, "strangers")) }
        @if any(|it| it.outside && !it.strangers) { (badge(Tone::Warning, "outside party")) }
        @if any(|it| it.unknown.is_some()) { (badge(Tone::Warning, "not certain")) }
    }
}

fn provider_node(links: &Links<'_>, provider: &ResolvedProvider<'_>) -> Markup {
    let Some(link) = links.providers.get(provider.compiled.name()) else { return html! {} };
    let Some(written) = provider.written() else {
        return node(Tone::Plain, "workspace mapping", link);
    };
    let is_long = (written.attribute_condition.as_ref())
        .is_some_and(|condition| condition.shown().len() > MAX_REPEATED_BYTES);
    let caption = html! { "provider in " (links.project_of(provider.compiled.pool())) };
    let content = html! { (link) " " p {
        @if is_long { a href={ "#" (link.id) } { "See its long condition" } }
        @else { (condition(links.text, provider)) }
    } };
    node(Tone::Plain, caption, content)
}

pub(super) fn condition(text: Text<'_>, provider: &ResolvedProvider<'_>) -> Markup {
    let written = provider.written().and_then(|written| written.attribute_condition.as_ref());
    match written.map(|it| it.shown()).filter(|condition| !condition.trim().is_empty()) {
        Some(condition) => text.lines(&condition),
        None if provider.compiled.is_shared() => badge(Tone::Bad, "no condition"),
        None => badge(Tone::Plain, "no condition"),
    }
}

fn facts(links: &Links<'_>, target: &Target, route: &Route) -> Markup {
    let text = links.text;
    let first = links.survey.model.grants().get(route.grant);
    let is_idle = target.is_account() && !route.impersonates;
    html! {
        (fact("Member", html! {
            (member(links, route))
            @if let Some(grant) = first {
                @if grant.target != *target { " on " (text.name(grant.target.unique_name())) }
                (at(text, &grant.member.span))
            }
        }))
        @for step in &route.steps { (fact("Then", text.prose(step))) }
        (fact("Role", html! {
            (text.value(&route.role))
            @if is_idle { ", which is not known to create tokens" }
            @if first.is_none_or(|grant| grant.member.span != route.span) {
                (at(text, &route.span))
            }
        }))
        @for condition in &route.conditions { (fact("Only if", text.lines(condition))) }
        @if let Some(why) = &route.unknown { (fact("Not certain", text.prose(why))) }
    }
}

pub(super) fn through(links: &Links<'_>, route: &Route) -> Markup {
    html! { @for (at, email) in route.through.iter().enumerate() {
        @if at > 0 { ", then " }
        (links.account(email))
    } }
}

pub(super) fn member(links: &Links<'_>, route: &Route) -> Markup {
    let grant = links.survey.model.grants().get(route.grant);
    let is_whole_pool =
        grant.and_then(Grant::federated).is_some_and(|it| it.selector == Selector::WholePool);
    html! { (links.text.value(&route.member)) @if is_whole_pool { " (the whole pool)" } }
}

pub(super) fn at(text: Text<'_>, span: &Span) -> Markup {
    html! { span.place { ", at " } (text.place(span)) }
}

/// A role and what it is held on, in one line.
pub(super) fn role(text: Text<'_>, held: &HeldRole) -> Markup {
    html! { (text.value(&held.role)) " on " (text.name(&held.resource)) " " (stake(held.stake)) }
}

pub(super) fn stake(stake: Stake) -> Markup {
    match stake {
        Stake::Administration => badge(Tone::Warning, "can grant roles"),
        Stake::BasicRole => badge(Tone::Warning, "basic role"),
        Stake::OtherAccounts => badge(Tone::Note, "leads to other accounts"),
        Stake::Roles | Stake::Nothing => html! {},
    }
}
