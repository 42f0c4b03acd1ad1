//! The top of a page: who from outside reaches what, worst first. Nothing folds or filters it.

use std::collections::HashSet;

use federant_core::model::Target;
use indexmap::{IndexMap, IndexSet};
use maud::{Markup, html};

use super::drawing::{Tone, first_few};
use super::links::Links;
use super::route::{self, Drawn, Routes};
use super::survey::{Access, is_from_outside};
use crate::Stake;
use crate::render::counted;
use crate::who::Route;

/// An account's place has the rest, which are no worse than these.
const MAX_ROLES: usize = 8;

/// The targets that are named for one reason. The row of each has a mark.
const MAX_UNCERTAIN: usize = 6;

/// Whether the inputs are all there is to know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coverage {
    Whole,
    Partial,
    NoFederation,
}

pub(super) fn section(
    all: &[(&Links<'_>, Routes<'_>)],
    coverage: Coverage,
    has_errors: bool,
    remarks: Markup,
) -> Markup {
    let reached = |test: fn(&Route) -> bool| {
        let mut targets = HashSet::new();
        for (_, routes) in all {
            let found = routes.all.iter().filter(|drawn| test(drawn.route));
            targets.extend(found.map(|drawn| drawn.target));
        }
        targets
    };
    let strangers = reached(|route| route.strangers);
    let parties = reached(|route| route.outside && !route.strangers);
    let uncertain =
        Vec::from_iter(all.iter().flat_map(|(links, routes)| uncertainties(links, routes)));

    let is_sure = uncertain.is_empty() && coverage == Coverage::Whole;
    let (tone, headline) = if !strangers.is_empty() {
        (Tone::Bad, format!("Strangers reach {}", tally(&strangers)))
    } else if !parties.is_empty() {
        (Tone::Warning, format!("Outside parties reach {}", tally(&parties)))
    } else if coverage == Coverage::NoFederation {
        (Tone::Warning, "No pool, provider or federated member was found".to_owned())
    } else if is_sure {
        let tone = if has_errors { Tone::Plain } else { Tone::Good };
        (tone, "No stranger reaches an account or a resource".to_owned())
    } else {
        (Tone::Warning, "No stranger is shown to get in, but not everything is known".to_owned())
    };

    let mut ways = Vec::from_iter(all.iter().flat_map(|(links, routes)| ways_in(links, routes)));
    ways.sort_by_key(|(rank, _)| *rank);
    html! { section id="outside" class=(tone.class()) {
        h2 { (headline) }
        @if !strangers.is_empty() {
            p.lead { "A stranger is someone whom the set-up does not name." }
        }
        @if !parties.is_empty() {
            p.lead { "An outside party is a pool, a cluster or an account that no input declares." }
        }
        @for (_, way) in ways { (way) }
        @for remark in uncertain { p.remark { (remark) } }
        (remarks)
    } }
}

/// Such as "4 accounts and 1 resource".
fn tally(targets: &HashSet<&Target>) -> String {
    let accounts = targets.iter().filter(|target| target.is_account()).count();
    let counts = [(accounts, "account"), (targets.len() - accounts, "resource")].into_iter();
    let counts = counts.filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun));
    Vec::from_iter(counts).join(" and ")
}

/// A sentence for each reason why a route that is not drawn here may yet be a stranger's.
fn uncertainties(links: &Links<'_>, routes: &Routes<'_>) -> Vec<Markup> {
    let mut reasons = IndexMap::<_, IndexSet<_>>::new();
    for drawn in routes.all.iter().filter(|drawn| !is_from_outside(drawn.route)) {
        if let Some(why) = &drawn.route.unknown {
            reasons.entry(why).or_default().insert(drawn.target);
        }
    }
    let sentence = |(why, targets): (&String, IndexSet<&Target>)| {
        let targets = first_few(targets.iter().map(|target| links.target(target)), MAX_UNCERTAIN);
        html! { "It is not certain who reaches " (targets) ": " (links.text.prose(why)) ". " (links.environment()) }
    };
    reasons.into_iter().map(sentence).collect()
}

/// One tree for each kind of outsider and provider, with how bad it is.
fn ways_in(links: &Links<'_>, routes: &Routes<'_>) -> Vec<((Tone, Stake), Markup)> {
    let mut groups = IndexMap::<_, Vec<(&Drawn<'_>, &Access<'_>)>>::new();
    for drawn in routes.all.iter().filter(|drawn| is_from_outside(drawn.route)) {
        let Route { strangers, provider_name, who, .. } = drawn.route;
        let access = links.survey.targets.get(drawn.target);
        groups.entry((strangers, provider_name, who)).or_default().extend(Some(drawn).zip(access));
    }
    let draw = |mut reached: Vec<(&Drawn<'_>, &Access<'_>)>| {
        let mut seen = HashSet::new();
        reached.retain(|(drawn, _)| seen.insert(drawn.target));
        reached.sort_by_key(|(drawn, access)| (access.stake, drawn.route.through.len()));
        let (first, worst) = reached.first()?;
        let tone = route::tone(first.route);
        let markup = html! { div class={ "way " (tone.class()) } {
            ol.chain { (routes.way_in(links.text, first.route, &first.callers)) }
            ul.tree { @for (drawn, access) in &reached { (leaf(links, drawn, access)) } }
        } };
        Some(((tone, worst.stake), markup))
    };
    groups.into_values().filter_map(draw).collect()
}

fn leaf(links: &Links<'_>, Drawn { target, route, .. }: &Drawn<'_>, access: &Access<'_>) -> Markup {
    let text = links.text;

    html! { li { div.node {
        (links.target(target)) " " (links.environment())
        @if !target.is_account() {
            p { (target.noun()) ", with " (text.value(&route.role)) " " (route::stake(access.stake)) }
        } @else if !route.impersonates {
            p { "They hold " (text.value(&route.role)) ", which is not known to create tokens." }
        }
        @for held in access.roles.iter().take(MAX_ROLES) { p { (route::role(text, held)) } }
        @if access.roles.len() > MAX_ROLES {
            p { "and " (counted(access.roles.len() - MAX_ROLES, "more role")) }
        }
        @if target.is_account() && access.roles.is_empty() { p { "It holds no role in these inputs." } }
        small {
            @if route.through.is_empty() { "by the member " (route::member(links, route)) }
            @else { "through " (route::through(links, route)) }
            @for condition in &route.conditions { ", only if " (text.lines(condition)) }
            @if let Some(why) = &route.unknown { ", not certain: " (text.prose(why)) }
            (route::at(text, &route.span))
        }
    } } }
}
