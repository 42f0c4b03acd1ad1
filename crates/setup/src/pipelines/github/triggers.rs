//! A workflow's `on`: its events, and the refs on which each runs.

use federant_core::issuers::GITHUB;
use federant_core::jobs::{Pattern, RefSource};
use federant_core::source::Located;

use crate::pipelines::run::{BRANCHES, Refs, TAGS};
use crate::yaml::Node;

/// One event, on one of its branch or tag patterns.
pub(super) struct Trigger {
    pub(super) event: Located<String>,
    /// What stands under the event's name.
    pub(super) settings: Option<Node>,
    pub(super) refs: Refs,
    pub(super) source: RefSource,
    /// The full refs of the branches that a pull request may target, if they are filtered.
    pub(super) bases: Vec<Refs>,
}

pub(super) fn events(workflow: &Node) -> Vec<(Located<String>, Option<&Node>)> {
    let Some(on) = workflow.get("on") else { return Vec::new() };
    let named = on.one_or_many().iter();
    let named = named.filter_map(|it| Some((it.span.holding(it.scalar()?.to_owned()), None)));
    named.chain(on.pairs().iter().map(|(event, node)| (event.clone(), Some(node)))).collect()
}

impl Trigger {
    pub(super) fn all_of(event: &Located<String>, settings: Option<&Node>) -> Vec<Self> {
        let filter = |key, prefix| settings.and_then(|settings| filtered(settings, key, prefix));
        let (source, patterns) = match event.value.as_str() {
            "push" => match (filter("branches", BRANCHES), filter("tags", TAGS)) {
                (None, None) => (RefSource::Event, vec![Refs::branch_or_tag()]),
                (branches, tags) => {
                    (RefSource::Event, branches.into_iter().chain(tags).flatten().collect())
                }
            },
            "pull_request" | "pull_request_review" | "pull_request_review_comment" => {
                let merge_ref = Refs::matching("refs/pull/*/merge", "refs/pull/[0-9]+/merge");
                (RefSource::Event, vec![merge_ref])
            }
            "release" => (RefSource::Event, vec![Refs::under(TAGS)]),
            "merge_group" => (RefSource::Event, vec![Refs::under("refs/heads/gh-readonly-queue/")]),
            "create" | "registry_package" => (RefSource::Event, vec![Refs::branch_or_tag()]),
            "workflow_dispatch" | "deployment" | "deployment_status" => {
                (RefSource::Manual, vec![Refs::branch_or_tag()])
            }
            "workflow_call" => (RefSource::Caller, vec![Refs::matching("*", "refs/.+")]),
            _ => (RefSource::DefaultBranch, vec![Refs::under(BRANCHES)]),
        };
        let bases = filter("branches", BRANCHES).filter(|_| is_pull_request(&event.value));
        let trigger = |refs| Self {
            event: event.clone(),
            settings: settings.cloned(),
            refs,
            source,
            bases: bases.clone().unwrap_or_default(),
        };
        patterns.into_iter().map(trigger).collect()
    }

    /// Whether someone without write access can start a run that has a token.
    pub(super) fn is_open_to_outsiders(&self) -> bool {
        const NEED_RIGHTS: [&str; 4] = ["labeled", "unlabeled", "assigned", "review_requested"];
        let types = self.types();
        ["pull_request_target", "workflow_run", "issue_comment"].contains(&&*self.event.value)
            && (types.is_empty() || !types.iter().all(|kind| NEED_RIGHTS.contains(kind)))
    }

    /// The kinds of activity that start a run, where the file or GitHub's default limits them.
    pub(super) fn types(&self) -> Vec<&str> {
        let types = self.settings.iter().flat_map(|settings| settings.list_at("types"));
        let types: Vec<_> = types.filter_map(Node::scalar).collect();
        match self.event.value.as_str() {
            "pull_request" | "pull_request_target" if types.is_empty() => {
                vec!["opened", "synchronize", "reopened"]
            }
            _ => types,
        }
    }
}

pub(super) fn is_pull_request(event: &str) -> bool {
    GITHUB.run.is_pull_request(event)
}

/// The refs of each pattern under `key`, or all that `KEY-ignore` leaves. The last match wins, so
/// a pattern loses what the negations after it match.
fn filtered(settings: &Node, key: &str, prefix: &str) -> Option<Vec<Refs>> {
    let patterns = |node: &Node| -> Vec<String> {
        node.one_or_many().iter().filter_map(Node::scalar).map(str::to_owned).collect()
    };
    let patterns = match settings.get(key) {
        Some(wanted) => patterns(wanted),
        None => {
            let ignored = patterns(settings.get(&format!("{key}-ignore"))?);
            let negated = ignored.into_iter().map(|it| match it.strip_prefix('!') {
                Some(kept) => kept.to_owned(),
                None => format!("!{it}"),
            });
            std::iter::once("**".to_owned()).chain(negated).collect()
        }
    };
    let mut all: Vec<Refs> = Vec::new();
    for written in &patterns {
        match written.strip_prefix('!') {
            Some(negated) => {
                let excluded = glob(prefix, negated);
                all.iter_mut().for_each(|refs| refs.tests.push((excluded.clone(), false)));
            }
            None => {
                let tests = vec![(glob(prefix, written), true)];
                all.push(Refs { label: format!("{prefix}{written}"), tests });
            }
        }
    }
    all.retain(|refs| refs.only().is_none_or(|name| refs.allows(name)));
    Some(all)
}

/// In GitHub's filters, `?` and `+` repeat the character before them.
fn glob(prefix: &str, written: &str) -> Pattern {
    if !written.contains(['*', '?', '+', '[', '\\']) {
        return Pattern::Exactly(format!("{prefix}{written}"));
    }
    let (mut regex, mut chars) = (prefix.to_owned(), written.chars().peekable());
    let escaped = |c: char| regex::escape(&c.to_string());
    while let Some(c) = chars.next() {
        regex += &match c {
            '*' if chars.next_if_eq(&'*').is_none() => "[^/]*".to_owned(),
            '*' if chars.next_if_eq(&'/').is_some() => "(?:.*/)?".to_owned(),
            '*' => ".*".to_owned(),
            '?' | '+' => c.to_string(),
            '[' => format!("[{}]", String::from_iter(chars.by_ref().take_while(|c| *c != ']'))),
            '\\' => chars.next().map(escaped).unwrap_or_default(),
            _ => escaped(c),
        };
    }
    Pattern::Regex(regex)
}
