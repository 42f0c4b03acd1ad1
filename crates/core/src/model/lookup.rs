//! Which grants apply to a target, or name a member.

use std::collections::BTreeSet;

use super::{Grant, Model, Principal, Target, Terms};
use crate::member::{GkeMember, Member};
use crate::names::{AccountEmail, PoolName};
use crate::setup::{Overwrite, UnknownValue};
use crate::source::Span;

/// A grant that applies, or may.
#[derive(Clone, Debug)]
pub struct Held<'a> {
    pub grant: &'a Grant,
    /// Why it may not apply.
    pub unknown: Option<UnknownValue>,
}

impl Model {
    pub fn grants(&self) -> &[Grant] {
        &self.index().all
    }

    /// Whatever has a grant written on it, in the order of their full names.
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.index().by_target.keys()
    }

    /// What a person could mean by `name`: the target with this full name, or else all that have it
    /// as their own name. A project's number may stand for its id.
    pub fn targets_named(&self, name: &str) -> Vec<Target> {
        let name = match name.strip_prefix("//").and_then(|rest| rest.split_once('/')) {
            Some(("storage.googleapis.com", bucket)) if !bucket.contains('/') => bucket,
            Some((_service, name)) => name,
            None => name,
        };
        let full_name = match name.split('/').collect::<Vec<_>>().as_slice() {
            ["gs:", "", bucket] | ["b" | "buckets", bucket] => {
                format!("projects/_/buckets/{bucket}")
            }
            ["gs:", "", bucket, object @ ..] => {
                format!("projects/_/buckets/{bucket}/objects/{}", object.join("/"))
            }
            ["projects", _, "serviceAccounts", email] => return vec![Target::account(email)],
            ["projects", project, rest @ ..] => {
                [&["projects", self.hierarchy().project_id(project)], rest].concat().join("/")
            }
            [email] if AccountEmail::parse(email).is_some() => return vec![Target::account(email)],
            ["folders" | "organizations", _] => name.to_owned(),
            _ => {
                let name = self.hierarchy().project_id(name);
                let placed = self.setup.placements.iter().map(|it| Target::written(&it.child));
                let projects = self.setup.projects.iter().map(|it| Target::project(&it.id.value));
                let mut found: Vec<_> =
                    self.targets().cloned().chain(placed).chain(projects).collect();
                found.retain(|target| target.name() == name);
                found.sort();
                found.dedup();
                return found;
            }
        };
        let target = Target::named(&full_name);
        let known = self.index().by_target.get_key_value(&target);
        vec![known.map_or(target, |(known, _)| known.clone())]
    }

    /// The grants that are written on `target` itself.
    pub fn own_grants<'a>(
        &'a self,
        target: &Target,
    ) -> impl Iterator<Item = &'a Grant> + Clone + use<'a> {
        self.index().at(self.index().by_target.get(target))
    }

    /// The grants that apply to `target`: its own, those that it inherits, nearest first, and then
    /// those that may apply.
    pub fn grants_on(&self, target: &Target) -> Vec<Held<'_>> {
        let mut line = self.ancestors(target);
        line.insert(0, target.clone());
        let mut scopes: Vec<_> = line.iter().map(|scope| (scope, None)).collect();
        for scope in self.index().containers_and_unnamed.iter().filter(|it| !line.contains(it)) {
            scopes.extend(self.contains(scope, target).err().map(|unknown| (scope, Some(unknown))));
        }
        let mut held = Vec::new();
        for (scope, unknown) in scopes {
            held.extend(
                self.own_grants(scope).map(|grant| Held { grant, unknown: unknown.clone() }),
            );
        }
        held
    }

    /// The grants to the members of a pool.
    pub fn grants_of<'a>(
        &'a self,
        pool: &PoolName,
    ) -> impl Iterator<Item = &'a Grant> + Clone + use<'a> {
        self.index().at(self.index().by_pool.get(pool))
    }

    /// The emails of the accounts that hold a grant by name or are in a group, listed or not.
    pub fn member_accounts(&self) -> impl Iterator<Item = &str> {
        let by_name = self.index().by_member.keys().filter_map(|member| match member {
            Member::ServiceAccount(email) => Some(email.as_str()),
            _ => None,
        });
        let in_groups = self.index().memberships.keys().flatten().map(String::as_str);
        let in_groups = in_groups.filter(|email| AccountEmail::parse(email).is_some());
        BTreeSet::from_iter(by_name.chain(in_groups)).into_iter()
    }

    /// The pools whose members hold a grant, whether or not an input declares them.
    pub fn bound_pools(&self) -> impl Iterator<Item = &PoolName> {
        self.index().by_pool.keys().filter(|pool| **pool != PoolName::workspaces())
    }

    /// One member of each of GKE's pools that holds a grant.
    pub fn bound_gke_pools(&self) -> impl Iterator<Item = &GkeMember> {
        self.index().gke_pools.values()
    }

    /// What a role would give, if it were bound at `span`.
    pub fn terms_of(&self, role: &str, span: &Span) -> Terms {
        self.index().resolver.role(role, span)
    }

    /// The grants to exactly this member.
    pub fn grants_to<'a>(
        &'a self,
        member: &Member,
    ) -> impl Iterator<Item = &'a Grant> + Clone + use<'a> {
        self.index().at(self.index().by_member.get(member))
    }

    /// The grants whose members are not wholly known.
    pub fn grants_to_unknown_members(&self) -> impl Iterator<Item = &Grant> {
        self.index().at(Some(&self.index().unknown_members))
    }

    /// Every grant whose member takes in `principal`, or may: by name, through groups, or as one of
    /// a set.
    pub fn held_by(&self, principal: Principal<'_>) -> Vec<Held<'_>> {
        let members = self.members_for(principal);
        let mut held = Vec::new();
        for member in members.candidates() {
            let unknown = match members.include(member) {
                Ok(false) => continue,
                answer => answer.err(),
            };
            held.extend(
                self.grants_to(member).map(|grant| Held { grant, unknown: unknown.clone() }),
            );
        }
        for grant in self.grants_to_unknown_members() {
            held.extend(members.take_in(grant).err().map(|it| Held { grant, unknown: Some(it) }));
        }
        held
    }

    /// The resource that removes this grant at each apply, if there is one.
    pub fn overwrite_of(&self, grant: &Grant) -> Option<&Overwrite> {
        self.setup.overwrites.iter().find(|overwrite| {
            overwrite.target == grant.target.full_name()
                && overwrite.members.iter().any(|member| {
                    Some(&member.value) == grant.member.known() && member.span == grant.member.span
                })
        })
    }
}
