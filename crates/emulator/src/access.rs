//! Who makes a call, and whether IAM lets them. The analyser's model decides; this only words its answer.

use std::fmt;

use chrono::Utc;
use federant_core::Model;
use federant_core::model::{Decision, Need, Principal, Target};
use federant_core::policy::Identity;
use federant_core::wire::iam::ApiError;

use crate::ADMIN_EMAIL;

const SCOPE_PREFIX: &str = "https://www.googleapis.com/auth/";

#[derive(Clone)]
pub(crate) enum Caller {
    /// May do everything, whatever any policy says.
    Admin,
    Account {
        email: String,
        scope: String,
    },
    Federated {
        identity: Identity,
        scope: String,
    },
    /// Shows no token.
    Anonymous,
    /// Shows a token that the emulator did not issue, or that no longer works.
    Unrecognized,
}

impl Caller {
    /// The token needs the `cloud-platform` scope, or one of `others`.
    pub(crate) fn require_scope(&self, others: &[&str]) -> Result<(), ApiError> {
        let (Self::Account { scope, .. } | Self::Federated { scope, .. }) = self else {
            return Ok(());
        };
        let mut held = scope.split_whitespace().filter_map(|it| it.strip_prefix(SCOPE_PREFIX));
        if held.any(|scope| scope == "cloud-platform" || others.contains(&scope)) {
            return Ok(());
        }
        let message = "Request had insufficient authentication scopes.";
        Err(ApiError::new(403, "PERMISSION_DENIED", message))
    }

    /// Whether it has `role` on `target`, or one that is known to include it.
    pub(crate) fn has_role(&self, model: &Model, role: &str, target: &Target) -> bool {
        let principal = match self {
            Self::Account { email, .. } => Principal::Account(email),
            Self::Federated { identity, .. } => Principal::Workload(identity),
            Self::Admin | Self::Anonymous | Self::Unrecognized => return false,
        };
        matches!(
            model.decide(principal, target, Need::Role(role), Utc::now()),
            Decision::Allowed(_)
        )
    }

    pub(crate) fn require(
        &self,
        model: &Model,
        permission: &str,
        target: &Target,
    ) -> Result<(), ApiError> {
        let principal = match self {
            Self::Admin => return Ok(()),
            Self::Unrecognized => return Err(ApiError::unauthenticated()),
            Self::Account { email, .. } => Principal::Account(email),
            Self::Federated { identity, .. } => Principal::Workload(identity),
            Self::Anonymous => Principal::Anonymous,
        };
        let cause = match model.decide(principal, target, Need::Permission(permission), Utc::now())
        {
            Decision::Allowed(_) => return Ok(()),
            _ if matches!(self, Self::Anonymous) => return Err(ApiError::unauthenticated()),
            Decision::Disabled => format!("The account {target} is disabled."),
            Decision::Denied(rule) => {
                format!("A deny policy of `{}` takes it from {self}.", rule.parent.shown())
            }
            Decision::Unknown(unknown) => format!(
                "The emulator cannot tell whether {self} has it on {target}, because {}; {}.",
                unknown.value.cause, unknown.value.remedy
            ),
            Decision::NotGranted => {
                let held = what_falls_short(model, principal, permission, target);
                format!("No binding gives it to {self} on {target}.{held}")
            }
        };
        Err(denied(permission, &cause))
    }
}

/// A sentence for each role that `principal` does hold on `target`.
fn what_falls_short(
    model: &Model,
    principal: Principal<'_>,
    permission: &str,
    target: &Target,
) -> String {
    let grants = model.grants_on(target).into_iter().filter(|held| held.unknown.is_none());
    let own = grants.filter(|held| model.takes_in(held.grant, principal).is_ok_and(|is| is));
    own.map(|held| {
        let (terms, place) = (&held.grant.terms, &held.grant.target);
        let role = terms.role.shown();
        match &terms.condition {
            Some(condition) if terms.holds(permission).is_ok_and(|holds| holds) => {
                format!(" It has `{role}` on {place}, but only if `{}`.", condition.shown())
            }
            _ => format!(" It has `{role}` on {place}, which lacks that permission."),
        }
    })
    .collect()
}

/// Google's sentence, and then the cause, which Google would not give.
fn denied(permission: &str, cause: &str) -> ApiError {
    let mut error = ApiError::permission_denied(permission);
    error.error.message += &format!(" {cause}");
    error
}

impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Admin => write!(f, "`{ADMIN_EMAIL}`"),
            Self::Account { email, .. } => write!(f, "`{email}`"),
            Self::Federated { identity, .. } => write!(f, "{identity}"),
            Self::Anonymous => f.write_str("a caller with no token"),
            Self::Unrecognized => f.write_str("a caller whose token is not valid"),
        }
    }
}
