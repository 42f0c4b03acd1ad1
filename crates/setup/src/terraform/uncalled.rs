//! A module that nothing calls is judged for any inputs: what its caller decides is no fault of its own.

use crate::google::{Declared, Resource, Sort};
use crate::value::{Digest, Unknown, Value};

/// A provider whose condition or mapping is empty only by default is not known to have none.
pub(super) fn leave_to_caller(attributes: &Value, is_computed: impl Fn(&str) -> bool) -> Value {
    let left = ["attribute_condition", "attribute_mapping"].into_iter().filter_map(|name| {
        let value = attributes.as_collection()?.get(name)?;
        let is_empty = value.is_null()
            || value.as_str() == Some("")
            || value.as_collection().is_some_and(|it| it.values().is_empty());
        (is_empty && is_computed(name)).then(|| {
            let cause = format!("nothing calls this module, and by default its `{name}` is empty");
            let unknown =
                Unknown::new(cause, "name a root that calls it, or pass its inputs with `--var`");
            (name, Value::unknown(unknown.derive("of", [attributes]), &value.span))
        })
    });
    attributes.with(left)
}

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
