//! The address of each account, resource, caller and provider of one set-up, and links to them.

use federant_core::model::{ResolvedProvider, Target};
use federant_core::names::{PoolName, ProviderName};
use maud::{Markup, html};
use rustc_hash::FxHashMap;

use super::callers::{Caller, Who};
use super::drawing::{Tone, badge};
use super::survey::Survey;
use super::text::Text;

/// Gives out ids that are made of names, so that a link still works in the next report.
#[derive(Default)]
pub(super) struct Ids(FxHashMap<String, usize>);

impl Ids {
    fn make(&mut self, words: &str) -> String {
        const LONGEST: usize = 120;
        let parts = words.split(|c: char| !c.is_ascii_alphanumeric() && !"@./_-".contains(c));
        let mut id = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("-");
        id.truncate(LONGEST);
        match *self.0.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => id,
            count => format!("{id}~{count}"),
        }
    }
}

/// Where something is on the page, and what it is called.
#[derive(Default)]
pub(super) struct Link {
    pub(super) id: String,
    pub(super) label: Markup,
}

impl maud::Render for Link {
    fn render(&self) -> Markup {
        html! { a href={ "#" (self.id) } { (self.label) } }
    }
}

pub(super) struct Links<'a> {
    pub(super) survey: &'a Survey<'a>,
    pub(super) text: Text<'a>,
    pub(super) targets: FxHashMap<&'a Target, Link>,
    pub(super) providers: FxHashMap<&'a ProviderName, Link>,
    /// For the pools that have no provider to stand for them.
    pub(super) empty_pools: Vec<(&'a PoolName, Link)>,
    /// In the order of the survey's.
    pub(super) callers: Vec<Link>,
}

impl<'a> Links<'a> {
    pub(super) fn new(survey: &'a Survey<'a>, text: Text<'a>, ids: &mut Ids) -> Self {
        let model = survey.model;
        let mut link = |kind: &str, name: &str, label| {
            let environment = text.concealed(survey.environment.unwrap_or_default());
            Link { id: ids.make(&format!("{environment} {kind} {}", text.concealed(name))), label }
        };
        let targets = survey.targets.keys().map(|target| {
            let kind = if target.is_account() { "account" } else { "resource" };
            (target, link(kind, target.full_name(), text.address(target.unique_name())))
        });
        let targets = targets.collect();
        let project = |pool: &PoolName| model.project(pool.project()).name().to_owned();
        let providers = model.providers().map(|provider: ResolvedProvider<'a>| {
            let name = format!("{}/{}", project(provider.compiled.pool()), provider.label());
            (provider.compiled.name(), link("provider", &name, text.address(&provider.label())))
        });
        let providers = providers.collect();
        let empty = model.pools().iter().filter(|pool| model.providers_of(pool).next().is_none());
        let empty = empty.map(|pool| {
            (
                pool,
                link("pool", &format!("{}/{}", project(pool), pool.id()), text.address(pool.id())),
            )
        });
        let empty_pools = empty.collect();
        let callers = survey.callers.iter().map(|Caller { who, .. }| match who {
            Who::One(workload) => {
                let name = workload.label();
                link("caller", &name, html! { (workload.nouns.1) " " b { (text.name(&name)) } })
            }
            Who::Many(words) => {
                let first = words.first().map_or("", String::as_str);
                link("callers", first, alternatives(text, words))
            }
        });
        let callers = callers.collect();
        Self { survey, text, targets, providers, empty_pools, callers }
    }

    pub(super) fn target(&self, target: &Target) -> Markup {
        match self.targets.get(target) {
            Some(link) => html! { (link) },
            None => self.text.address(target.unique_name()),
        }
    }

    pub(super) fn account(&self, email: &str) -> Markup {
        self.target(&Target::account(email))
    }

    pub(super) fn project_of(&self, pool: &PoolName) -> Markup {
        self.text.name(self.survey.model.project(pool.project()).name())
    }

    /// Names the environment, where there are several.
    pub(super) fn environment(&self) -> Markup {
        self.survey
            .environment
            .map(|name| badge(Tone::Plain, self.text.name(name)))
            .unwrap_or_default()
    }
}

pub(super) fn alternatives(text: Text<'_>, words: &[String]) -> Markup {
    html! { @for (at, who) in words.iter().enumerate() { @if at > 0 { "; " br; } (text.prose(who)) } }
}
