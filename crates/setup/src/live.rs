//! A live project, as `federant-live` has fetched it.

use std::collections::BTreeMap;

use federant_core::Setup;
use federant_core::names::{AccountEmail, is_number};
use federant_core::reading::Skipped;
use federant_core::setup::{Listing, PartKind, Setting, Unknown, UnknownPart};
use federant_core::source::Span;

#[derive(Clone, Debug, Default)]
pub struct LiveProject {
    pub id: String,
    /// Google's replies as JSON, by the names that messages give them.
    pub documents: BTreeMap<String, String>,
    pub listings: Vec<Listing>,
    pub unread: Vec<Unread>,
}

/// Something that Google would not show.
#[derive(Clone, Debug)]
pub struct Unread {
    pub name: String,
    pub lack: Lack,
    pub cause: String,
    pub remedy: String,
}

/// What the set-up lacks for it.
#[derive(Clone, Debug)]
pub enum Lack {
    Providers,
    /// Of the account with this email, or of any.
    AccountPolicy(Option<String>),
    /// Of the project, a folder or the organization.
    InheritedPolicy,
    ResourcePolicies,
    /// Nothing that could give a workload access unnoticed.
    Other,
}

impl LiveProject {
    pub(crate) fn unknown_parts(&self) -> impl Iterator<Item = UnknownPart> {
        self.unread.iter().filter_map(Unread::part)
    }

    pub(crate) fn skipped(&self) -> impl Iterator<Item = Skipped> {
        let unread = self.unread.iter();
        unread.map(|it| Skipped::new(&it.name, format!("{}; {}", it.cause, it.remedy)))
    }
}

impl Unread {
    fn part(&self) -> Option<UnknownPart> {
        let span = Span::named(&self.name);
        let unknown = Unknown::new(&self.cause, &self.remedy);
        let kind = match &self.lack {
            Lack::Providers => PartKind::Providers,
            Lack::AccountPolicy(email) => {
                let value = email.clone().ok_or_else(|| unknown.clone());
                let account = Some(Setting { value, span: span.clone() });
                PartKind::Bindings { account, binding: None }
            }
            Lack::InheritedPolicy => PartKind::Bindings { account: None, binding: None },
            Lack::ResourcePolicies => PartKind::ResourceBindings,
            Lack::Other => return None,
        };
        Some(UnknownPart { kind, unknown: span.holding(unknown) })
    }
}

/// Readies a live set-up and a written one to be compared, so that only drift sets them apart.
pub(crate) fn align(live: &mut Setup, written: &mut Setup, read: &[LiveProject]) {
    // Files need not say where a project lies, nor which policies its organization has.
    for placement in &live.placements {
        if written.placements.iter().all(|it| it.child.value != placement.child.value) {
            written.placements.push(placement.clone());
        }
    }
    for policy in &live.org_policies {
        let policies = &mut written.org_policies;
        // Google gives the policy that holds for the project, wherever it was set.
        policies
            .retain(|it| it.constraint != policy.constraint || it.rule.value != policy.rule.value);
        if policies.iter().all(|it| it.constraint != policy.constraint) {
            policies.push(policy.clone());
        }
    }

    let with_access = written.projects.iter();
    let with_access = with_access.filter(|it| !it.pools.is_empty() || !it.bindings.is_empty());
    let bound = written.service_accounts.iter().filter(|account| !account.bindings.is_empty());
    let of_accounts = bound.filter_map(|account| {
        let id = AccountEmail::parse(&account.email.value)?.project()?;
        // Google's default accounts name their project by its number.
        (!is_number(&id)).then_some((id, &account.email.span))
    });
    let of_projects = with_access.map(|project| (project.id.value.clone(), &project.id.span));
    for (id, span) in of_accounts.chain(of_projects).collect::<BTreeMap<_, _>>() {
        if read.iter().all(|project| project.id != id) {
            let ids: Vec<_> = read.iter().map(|it| it.id.as_str()).chain([id.as_str()]).collect();
            let unknown = Unknown::new(
                format!("the project `{id}` was not read from Google"),
                format!("name it too, as in `gcp://{}`, or pick an environment", ids.join(",")),
            );
            let unknown = span.holding(unknown);
            live.unknown_parts.push(UnknownPart { kind: PartKind::Anything, unknown });
        }
    }
}
