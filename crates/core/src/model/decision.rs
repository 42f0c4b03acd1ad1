//! Whether Google's IAM lets one principal do one thing.

use super::known::{Known, both, unless};
use super::{Grant, Model, Principal, Target};
use crate::Time;
use crate::cel::Request;
use crate::setup::{DenyRule, UnknownValue};

/// What a request needs on its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need<'a> {
    Permission(&'a str),
    /// This role, or one that is known to include it.
    Role(&'a str),
    AnyRole,
}

#[derive(Clone, Debug)]
pub enum Decision<'a> {
    Allowed(&'a Grant),
    /// The target is an account, and it is disabled.
    Disabled,
    Denied(&'a DenyRule),
    /// No grant in the inputs gives it.
    NotGranted,
    Unknown(UnknownValue),
}

impl Model {
    /// Decides a request from the grants in the inputs. A part of them that could not be read may
    /// hold more: see [`Setup::unknown_parts`](crate::Setup::unknown_parts).
    pub fn decide(
        &self,
        principal: Principal<'_>,
        target: &Target,
        need: Need<'_>,
        now: Time,
    ) -> Decision<'_> {
        let members = self.members_for(principal);
        let held = self.grants_on(target).into_iter().map(|held| {
            (held.grant, both(members.take_in(held.grant), unless(held.unknown.as_ref())))
        });
        self.decide_among(held, principal, target, need, now)
    }

    /// Like [`Self::decide`], if `grant` were the only one.
    pub fn decide_by<'a>(
        &'a self,
        grant: &'a Grant,
        principal: Principal<'_>,
        target: &Target,
        need: Need<'_>,
        now: Time,
    ) -> Decision<'a> {
        let applies = both(self.takes_in(grant, principal), self.contains(&grant.target, target));
        self.decide_among([(grant, applies)], principal, target, need, now)
    }

    /// Whether `target` is an account that is disabled.
    pub fn is_disabled(&self, target: &Target) -> Known {
        let account = self.account(target.full_name());
        account
            .and_then(|account| account.disabled.as_ref())
            .map_or(Ok(false), |it| it.get().copied())
    }

    fn decide_among<'a>(
        &'a self,
        grants: impl IntoIterator<Item = (&'a Grant, Known)>,
        principal: Principal<'_>,
        target: &Target,
        need: Need<'_>,
        now: Time,
    ) -> Decision<'a> {
        let disabled = self.is_disabled(target);
        let denial = match need {
            Need::Permission(permission) => self.denial(principal, target, permission),
            Need::Role(_) | Need::AnyRole => Ok(None),
        };
        match (&disabled, &denial) {
            (Ok(true), _) => return Decision::Disabled,
            (_, Ok(Some(rule))) => return Decision::Denied(rule),
            _ => {}
        }
        let in_the_way =
            disabled.err().or(denial.err()).or_else(|| self.boundary_around(principal));

        let mut so_far = Decision::NotGranted;
        for (grant, applies) in grants {
            if matches!(applies, Ok(false)) {
                continue;
            }
            match both(applies, grant.gives(need, target, now)) {
                Ok(true) => return in_the_way.map_or(Decision::Allowed(grant), Decision::Unknown),
                Err(unknown) if matches!(so_far, Decision::NotGranted) => {
                    so_far = Decision::Unknown(unknown)
                }
                _ => {}
            }
        }
        so_far
    }
}

impl Grant {
    /// Whether it meets `need` on `target` at `now`, for those whom its member takes in.
    pub fn gives(&self, need: Need<'_>, target: &Target, now: Time) -> Known {
        let terms = &self.terms;
        let has_role = match need {
            Need::Permission(permission) => terms.holds(permission),
            Need::Role(role) => terms.includes(role),
            Need::AnyRole => Ok(true),
        };
        both(
            both(has_role, self.condition_holds_for(need, target, now)),
            unless(terms.maybe_absent.as_ref()),
        )
    }

    /// Whether its condition, if it has one, holds for a request that needs this on `target`.
    pub fn condition_holds_for(&self, need: Need<'_>, target: &Target, now: Time) -> Known {
        if target.is_account() {
            return self.terms.condition_holds(target, now);
        }
        self.terms.condition_holds_for(&request(need, target, now))
    }
}

/// What a condition sees. The resource is known only for one call to Cloud Storage: asked about a
/// bucket, a role or a permission on objects may still hold for some of the objects.
fn request<'a>(need: Need<'_>, target: &'a Target, now: Time) -> Request<'a> {
    let name = target.full_name();
    let below_buckets =
        name.strip_prefix("projects/_/buckets/").filter(|_| target.unknown().is_none());
    let resource_type = match (need, below_buckets) {
        (_, Some(rest)) if rest.contains("/objects/") => "storage.googleapis.com/Object",
        (Need::Permission(permission), Some(_))
            if permission.starts_with("storage.buckets.")
                || permission == "storage.objects.list" =>
        {
            "storage.googleapis.com/Bucket"
        }
        _ => return Request::at(now),
    };
    Request {
        time: Some(now),
        resource_name: Some(name),
        resource_type: Some(resource_type),
        resource_service: Some("storage.googleapis.com"),
    }
}
