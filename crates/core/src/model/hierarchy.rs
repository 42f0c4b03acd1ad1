//! What lies under what.

use std::collections::HashMap;

use super::Target;
use super::known::Known;
use crate::Setup;
use crate::names::{AccountEmail, is_number};
use crate::setup::{Assumption, Basis, Unknown, UnknownValue};
use crate::source::Span;

/// Google nests ten folders at most. The limit also ends a circle of parents.
const MAX_DEPTH: usize = 32;

#[derive(Debug)]
pub(super) struct Hierarchy {
    /// By email, the position of each listed account.
    pub(super) accounts: HashMap<String, usize>,
    ids_by_number: HashMap<String, String>,
    /// By id, where each project's number comes from. `None` if an input gives it.
    numbered: HashMap<String, Option<Basis>>,
    parents: HashMap<Target, Target>,
    /// By id, the projects whose real ids are not known.
    stand_ins: HashMap<String, UnknownValue>,
    /// Where each project and resource is first named.
    places: HashMap<Target, Span>,
}

impl Hierarchy {
    pub(super) fn new(setup: &Setup) -> Self {
        let emails = setup.service_accounts.iter().map(|account| account.email.value.clone());
        let mut hierarchy = Self {
            accounts: emails.zip(0..).collect(),
            ids_by_number: HashMap::new(),
            numbered: HashMap::new(),
            parents: HashMap::new(),
            stand_ins: HashMap::new(),
            places: HashMap::new(),
        };
        for project in &setup.projects {
            let id = &project.id.value;
            hierarchy
                .ids_by_number
                .extend(project.number.iter().map(|it| (it.value.clone(), id.clone())));
            hierarchy.numbered.extend(project.number.iter().map(|_| (id.clone(), None)));
            hierarchy.places.insert(Target::project(id), project.id.span.clone());
        }
        for placement in &setup.placements {
            let [child, parent] = [&placement.child, &placement.parent]
                .map(|name| hierarchy.by_project_id(Target::written(name)));
            hierarchy.parents.insert(child, parent);
        }
        let bound = setup.resources.iter().map(|resource| &resource.full_name);
        let denying = setup.deny_rules.iter().map(|rule| &rule.parent);
        let constrained = setup.org_policies.iter().map(|policy| &policy.parent);
        for name in bound.chain(denying).chain(constrained) {
            let target = hierarchy.by_project_id(Target::written(name));
            hierarchy.places.entry(target).or_insert_with(|| name.span.clone());
        }
        for assumption in &setup.assumptions {
            if let Assumption::Number { project, basis, .. } = &assumption.value {
                hierarchy.numbered.insert(project.clone(), Some(*basis));
            }
            if let Assumption::ProjectId { cause, remedy, id, basis: Basis::StandIn } =
                &assumption.value
            {
                let unknown = assumption.span.holding(Unknown::new(cause, remedy));
                hierarchy.stand_ins.insert(id.clone(), unknown);
            }
        }
        hierarchy
    }

    pub(super) fn project_id<'a>(&'a self, id_or_number: &'a str) -> &'a str {
        self.ids_by_number.get(id_or_number).map_or(id_or_number, String::as_str)
    }

    pub(super) fn place_of(&self, target: &Target) -> Option<&Span> {
        self.places.get(target)
    }

    pub(super) fn is_stand_in(&self, id: &str) -> bool {
        self.stand_ins.contains_key(id)
    }

    /// Whether `number` is sure not to be that of the project `id`.
    pub(super) fn is_other_number(&self, id: &str, number: &str) -> bool {
        match self.ids_by_number.get(number).filter(|owner| !is_number(owner)) {
            Some(owner) if owner == id || self.stand_ins.contains_key(owner) => false,
            Some(owner) => matches!(self.numbered.get(owner), Some(None | Some(Basis::StandIn))),
            None => self.numbered.get(id) == Some(&None),
        }
    }

    /// Why two projects may be one, if one is known only by its number and the other by its id.
    fn may_share_number(&self, a: &Target, b: &Target) -> Option<UnknownValue> {
        let (number, id) = match (is_number(a.name()), is_number(b.name())) {
            (true, false) => (a.name(), b.name()),
            (false, true) => (b.name(), a.name()),
            _ => return None,
        };
        let span = self.places.get(a).filter(|_| !self.is_other_number(id, number))?;
        Some(span.holding(Unknown::new(
            format!("no input says whether `{number}` is the number of the project `{id}`"),
            format!("pass `--project-number {id}=NUMBER`"),
        )))
    }

    /// A project under its id, even if it was named by its number.
    pub(super) fn by_project_id(&self, target: Target) -> Target {
        match self.ids_by_number.get(target.name()) {
            Some(id) if target.is_project() => Target::project(id),
            _ => target,
        }
    }

    pub(super) fn ancestors(&self, target: &Target) -> Vec<Target> {
        std::iter::successors(self.parent(target), |child| self.parent(child))
            .take(MAX_DEPTH)
            .collect()
    }

    fn parent(&self, target: &Target) -> Option<Target> {
        if let Some(parent) = self.parents.get(target) {
            return Some(parent.clone());
        }
        if target.is_account() {
            // The domain may be known where the account's own name is not.
            let (_, domain) = target.name().rsplit_once('@')?;
            let email = AccountEmail::parse(target.name())
                .or_else(|| AccountEmail::parse(&format!("any@{domain}")))?;
            return Some(Target::project(self.project_id(&email.project()?)));
        }
        // A full name is made of pairs, such as `secrets/db-password`.
        let segments: Vec<_> = target.full_name().split('/').collect();
        let kept = (segments.len().checked_sub(1)? / 2) * 2;
        let parent = segments.get(..kept).filter(|kept| !matches!(kept, [] | ["projects", "_"]))?;
        Some(self.by_project_id(Target::named(&parent.join("/"))))
    }

    pub(super) fn contains(&self, scope: &Target, target: &Target) -> Known {
        if scope == target {
            return Ok(true);
        }
        if let Some(unknown) = may_be_same(scope, target) {
            return Err(unknown.clone());
        }
        if scope.is_account() {
            return Ok(false);
        }
        let mut line = self.ancestors(target);
        if line.contains(scope) {
            return Ok(true);
        }
        if let Some(unknown) = line.iter().find_map(|above| may_be_same(scope, above)) {
            // Two folders that the inputs both create are different ones.
            if !self.parents.contains_key(scope) {
                return Err(unknown.clone());
            }
        }
        line.insert(0, target.clone());
        if !scope.is_container() {
            return Ok(is_in_managed_folder(scope, target));
        }
        if scope.is_project()
            && let Some(project) = line.iter().find(|above| above.is_project())
        {
            let stand_in = [scope, project].iter().find_map(|it| self.stand_ins.get(it.name()));
            let unknown = stand_in.cloned().or_else(|| self.may_share_number(scope, project));
            return unknown.map_or(Ok(false), Err);
        }
        let Some(top) = line.last() else { return Ok(false) };
        // A folder that the inputs create has no number yet, so it may be one that they name by number.
        let may_be_created = scope.is_folder()
            && is_number(scope.full_name().trim_start_matches("folders/"))
            && !self.parents.contains_key(scope)
            && line.iter().any(|above| above.is_folder() && !is_number(above.name()));
        let is_settled = (top.is_organization() && !may_be_created)
            || (scope.is_project() && top.is_container())
            || self.ancestors(scope).contains(top);
        match self.places.get(scope) {
            Some(span) if !is_settled => Err(span.holding(Unknown::new(
                format!("no input says whether {top} lies in {scope}"),
                format!("add the input that declares {top}"),
            ))),
            _ => Ok(false),
        }
    }
}

/// An object lies in each managed folder that its name starts with.
fn is_in_managed_folder(folder: &Target, object: &Target) -> bool {
    folder.full_name().split_once("/managedFolders/").is_some_and(|(bucket, path)| {
        object.full_name().starts_with(&format!("{bucket}/objects/{}/", path.trim_end_matches('/')))
    })
}

/// The unknown name for which two targets could turn out to be one.
fn may_be_same<'a>(a: &'a Target, b: &'a Target) -> Option<&'a UnknownValue> {
    let could_be = |one: &'a Target, other: &Target| {
        let unknown = one.unknown()?;
        let is_alike = one.kind() == other.kind() || other.kind() == "resource";
        (is_alike && (other.unknown().is_some() || unknown.value.could_be(other.full_name())))
            .then_some(unknown)
    };
    could_be(a, b).or_else(|| could_be(b, a))
}
