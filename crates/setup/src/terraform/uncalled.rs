//! A module that nothing calls is judged for any inputs: what its caller decides is no fault of its own.

use crate::google::{Declared, Resource, Sort};
use crate::value::Digest;

/// Takes out the grants whose members are the caller's to give, unless the module declares a pool
/// or a provider. Gives a digest of them, if there are any.
pub(super) fn remove_open_grants(declared: &mut Declared) -> Option<[u8; 32]> {
    if declared.resources.iter().any(|it| matches!(it.sort, Sort::Pool | Sort::Provider)) {
        return None;
    }
    let is_open = |resource: &mut Resource| {
        let members = ["member", "members", "policy_data", "access"]
            .map(|name| resource.attributes.field(name));
        members.into_iter().flatten().any(|it| it.first_unknown().is_some())
    };
    let open: Vec<_> = declared.resources.extract_if(.., is_open).collect();
    (!open.is_empty()).then(|| Digest::of("grants", open.iter().map(|it| &it.attributes)).0)
}
