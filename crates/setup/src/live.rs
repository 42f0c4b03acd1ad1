//! A live project, as `federant-live` has fetched it.

use std::collections::BTreeMap;

use federant_core::Setup;
use federant_core::reading::Skipped;
use federant_core::setup::{Listing, PartKind, Setting, Unknown, UnknownPart};
use federant_core::source::Source;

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
        let span = Source::confidential(&self.name, "").span(0..0);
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

    let has_access = |id: &str| {
        let host = format!("@{id}.iam.gserviceaccount.com");
        let mut accounts = written.service_accounts.iter();
        accounts.any(|it| it.email.value.ends_with(&host) && !it.bindings.is_empty())
    };
    for project in &written.projects {
        let id = &project.id.value;
        let matters = !project.pools.is_empty() || !project.bindings.is_empty() || has_access(id);
        if matters && read.iter().all(|it| it.id != *id) {
            let ids: Vec<_> = read.iter().map(|it| it.id.as_str()).chain([id.as_str()]).collect();
            let unknown = Unknown::new(
                format!("the project `{id}` was not read from Google"),
                format!("name it too, as in `gcp://{}`, or pick an environment", ids.join(",")),
            );
            let unknown = project.id.span.holding(unknown);
            live.unknown_parts.push(UnknownPart { kind: PartKind::Anything, unknown });
        }
    }
}
