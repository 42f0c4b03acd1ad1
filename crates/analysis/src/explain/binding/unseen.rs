//! Grants that may admit a caller, although the inputs do not show that they do.

use federant_core::diagnostic::Code;
use federant_core::member::Member;
use federant_core::model::{Grant, Grantee, Need, Principal};
use federant_core::setup::Setting;

use super::access::Access;
use crate::explain::answer::{Diagnosis, Kind};

pub(super) fn grants(access: &Access<'_>) -> impl Iterator<Item = Diagnosis> {
    [unlisted_group(access), bucket_default(access), storage_acl(access)].into_iter().flatten()
}

/// An account may be in a group whose members no input lists.
fn unlisted_group(access: &Access<'_>) -> Option<Diagnosis> {
    let (model, Principal::Account(email)) = (access.query.model, access.principal) else {
        return None;
    };
    model.grants_on(&access.target).into_iter().find_map(|held| {
        let grant = held.grant;
        let Grantee::Member(Member::Group(group)) = &grant.grantee else { return None };
        if model.lists_members_of(group) || !access.could_use(grant) {
            return None;
        }
        let headline = format!("no input says whether `{email}` is in the group `{group}`");
        let instead =
            access.grant(None).map(|fix| format!(" If the account is not one, {}.", fix.text));
        let diagnosis = Diagnosis::new(Kind::Unknown, Code::UnknownValue, headline)
            .detail(format!("The group holds `{}` on {}.", grant.role(), access.place_of(grant)))
            .detail("No other binding admits the account.")
            .fix(format!(
                "Add the input that lists the group's members.{}",
                instead.unwrap_or_default()
            ));
        Some(diagnosis.at(&grant.member.span))
    })
}

/// Cloud Storage gives the holders of a project's basic roles access to each new bucket.
fn bucket_default(access: &Access<'_>) -> Option<Diagnosis> {
    let (model, target) = (access.query.model, &access.target);
    let reads_only = match access.need {
        _ if !target.full_name().starts_with("projects/_/buckets/") => return None,
        Need::Permission(name) if !name.starts_with("storage.") => return None,
        Need::Permission(name) => name.ends_with(".get") || name.ends_with(".list"),
        Need::Role(name) => name == "roles/storage.objectViewer",
        Need::AnyRole => true,
    };
    let counts = |grant: &&Grant| {
        let role = grant.role();
        (role == "roles/owner" || role == "roles/editor" || (role == "roles/viewer" && reads_only))
            && grant.target.is_project()
            && !matches!(model.contains(&grant.target, target), Ok(false))
    };
    let grant = model.held_by(access.principal).into_iter().map(|held| held.grant).find(counts)?;
    let headline = format!("the caller holds `{}` on {}", grant.role(), grant.target.quoted());
    let diagnosis = Diagnosis::new(Kind::Unknown, Code::ProjectGrant, headline)
        .detail("A new bucket gives such holders access by bindings of its own, which may be gone.")
        .fix("Check the bucket's policy, or bind a role on the bucket itself.");
    Some(diagnosis.at(&grant.member.span))
}

/// An ACL admits a caller whom IAM does not, unless the bucket has uniform access.
fn storage_acl(access: &Access<'_>) -> Option<Diagnosis> {
    let bucket =
        access.target.full_name().strip_prefix("projects/_/buckets/")?.split('/').next()?;
    let setup = access.query.model.setup();
    let is_its = |name: &Setting<String>| {
        name.known().is_none_or(|name| setup.symbols.could_equal(name, bucket))
    };
    let acl = setup.uninterpreted.iter().find(|it| it.acl_of.as_ref().is_some_and(is_its))?;
    let headline = format!("{} sets an ACL in the bucket, and ACLs are not judged", acl.what);
    let diagnosis = Diagnosis::new(Kind::Unknown, Code::UnknownValue, headline)
        .fix("Check whether that ACL admits the caller, or bind a role on the bucket itself.");
    Some(diagnosis.at(&acl.span))
}
