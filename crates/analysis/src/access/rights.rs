//! What a grant gives, and the engine's word on whether a token has it.

use federant_core::model::{Decision, Grant, Known, Need, Principal, ResolvedProvider, Target};
use federant_core::policy::Identity;
use federant_core::roles::Permission;
use federant_core::{Model, Time};

use crate::solver::Token;

/// Something that can be gained or lost on a target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Right {
    Permission(String),
    /// A role whose permissions the inputs do not list, by its name.
    Role(String),
}

/// What a grant gives, the most important first.
pub(crate) fn rights(grant: &Grant) -> Vec<Right> {
    let mut permissions: Vec<_> = grant.token_permissions().map(Permission::name).collect();
    let role = grant.role();
    // The three roles for tokens hold nothing else of note, so a custom role can equal them.
    let is_for_tokens =
        !permissions.is_empty() && Permission::ALL.iter().any(|it| it.narrowest_role() == role);
    let by_name = match grant.terms.listed_permissions() {
        Some(listed) => {
            let for_tokens = permissions.clone();
            permissions
                .extend(listed.iter().map(String::as_str).filter(|it| !for_tokens.contains(it)));
            None
        }
        None => (!is_for_tokens).then_some(Right::Role(role)),
    };
    permissions.into_iter().map(|name| Right::Permission(name.to_owned())).chain(by_name).collect()
}

impl Right {
    pub(crate) fn need(&self) -> Need<'_> {
        match self {
            Self::Permission(name) => Need::Permission(name),
            Self::Role(name) => Need::Role(name),
        }
    }

    pub(crate) fn token_permission(&self) -> Option<Permission> {
        let Self::Permission(name) = self else { return None };
        Permission::ALL.into_iter().find(|permission| permission.name() == name)
    }

    /// Whether the role of `grant` holds it.
    pub(crate) fn is_in(&self, grant: &Grant) -> Known {
        match self {
            Self::Permission(name) => grant.terms.holds(name),
            Self::Role(name) if *name == grant.role() => Ok(true),
            Self::Role(name) => grant.terms.includes(name),
        }
    }
}

/// The identity of the holder of `token`, if the engine gives it a right on a target at the time
/// `at`: by this grant or, without one, by any.
pub(crate) fn allows(
    model: &Model,
    provider: &ResolvedProvider<'_>,
    token: &Token,
    (target, right): (&Target, &Right),
    grant: Option<&Grant>,
    at: Time,
) -> Option<Identity> {
    let identity = provider.trace(token, at).verdict().ok()?;
    gives(model, provider, &identity, (target, right), grant, at).then_some(identity)
}

/// The part of [`allows`] that follows the provider's mapping and condition.
pub(super) fn gives(
    model: &Model,
    provider: &ResolvedProvider<'_>,
    identity: &Identity,
    (target, right): (&Target, &Right),
    grant: Option<&Grant>,
    at: Time,
) -> bool {
    let (policy, principal) = (model.policy(), Principal::Workload(identity));
    let is_open = match provider.declared {
        Some(_) => policy.provider(&provider.compiled.name().audience()).is_ok(),
        None => {
            policy.workspaces().account_for(identity).is_ok_and(|it| it.as_str() == target.name())
        }
    };
    let decision = || match grant {
        Some(grant) => model.decide_by(grant, principal, target, right.need(), at),
        None => model.decide(principal, target, right.need(), at),
    };
    is_open && matches!(decision(), Decision::Allowed(_))
}
