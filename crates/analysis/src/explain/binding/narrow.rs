//! Members to recommend: ones that take in the caller and no stranger.

use federant_core::member::FederatedMember;
use federant_core::policy::{GROUPS, SUBJECT};

use super::selector;
use crate::explain::caller::mentions;
use crate::explain::{Case, mapping};

/// As Google's default mapping gives `attribute.aws_role`.
const AWS_ROLE: &str = "'arn:aws:sts::' + assertion.account + ':assumed-role/' + \
     assertion.arn.extract('assumed-role/{role}/')";

/// A member for this caller and as few others as can be, with the mapping that it needs, if any.
pub(in crate::explain) fn narrowest(case: &Case<'_>) -> String {
    let with_mapping = |key: &str, expression: &str, value: &str| {
        format!("{}, after mapping `{key}` to `{expression}`", member(case, key, value))
    };
    let caller = &case.caller;
    let is_apt = |(key, value): &&(String, String)| match aws_role(case) {
        Some(role) => value == role || caller.workload.name == Some(value),
        None if caller.workload.name.or(caller.workload.id.map(|id| id.1)).is_none() => {
            key == SUBJECT
        }
        None => caller.is_singled_out_by(value) && keeps_strangers_out(case, value),
    };
    let is_usable =
        |(key, value): &&(String, String)| key != GROUPS && (key != SUBJECT || value.len() <= 127);
    let mapped = || case.values.iter().filter(is_usable);
    match (mapped().find(is_apt), aws_role(case), caller.workload.id) {
        (Some((key, value)), ..) => member(case, key, value),
        (_, Some(role), _) => with_mapping("attribute.aws_role", AWS_ROLE, role),
        (.., Some((claim, id))) => {
            with_mapping(&format!("attribute.{claim}"), &format!("assertion.{claim}"), id)
        }
        _ => match (caller.text("sub"), mapped().next()) {
            (Some(sub), first) if first.is_none_or(|(_, subject)| subject != sub) => {
                with_mapping("attribute.sub", "assertion.sub", sub)
            }
            (_, Some((key, value))) => member(case, key, value),
            _ => "the `principal://` member of its subject".to_owned(),
        },
    }
}

/// The member for `value`, unless strangers could have that value too.
pub(super) fn safely(case: &Case<'_>, key: &str, value: &str) -> String {
    match !value.is_empty() && keeps_strangers_out(case, value) {
        true => member(case, key, value),
        false => narrowest(case),
    }
}

pub(super) fn member(case: &Case<'_>, key: &str, value: &str) -> String {
    let selector = selector(key, value.to_owned());
    format!("`{}`", FederatedMember { pool: case.provider.pool().clone(), selector })
}

/// Whether the condition and a member for `value` together name the caller's owner.
pub(super) fn keeps_strangers_out(case: &Case<'_>, value: &str) -> bool {
    let tests = format!("{} {value}", case.condition().unwrap_or_default());
    let tenant = case.model().and_then(|model| case.caller.text(model.tenant_claim));
    !case.shares_issuer()
        || case.caller.is_pinned_by(&tests)
        || tenant.is_some_and(|it| mentions(&tests, it))
}

/// An expression that gives `value` for this caller.
pub(super) fn source(case: &Case<'_>, key: &str, value: &str) -> Option<String> {
    if key == GROUPS {
        let mut lists =
            case.request.claims.iter().filter_map(|(name, it)| Some((name, it.as_array()?)));
        let (name, _) = lists.find(|(_, items)| items.iter().any(|item| item == value))?;
        return Some(mapping::field("assertion", name));
    }
    match aws_role(case) {
        Some(role) if role == value => Some(AWS_ROLE.to_owned()),
        Some(_) if case.caller.workload.name == Some(value) => {
            Some("assertion.arn.extract('assumed-role/{role}/')".to_owned())
        }
        _ => mapping::source_of(case.request.claims, key.trim_start_matches("attribute."), value),
    }
}

/// The caller's ARN without the session, whose name changes from one login to the next.
pub(super) fn aws_role<'a>(case: &Case<'a>) -> Option<&'a str> {
    let arn = case.caller.text("arn").filter(|arn| arn.contains(":assumed-role/"))?;
    Some(arn.rsplit_once('/')?.0)
}
