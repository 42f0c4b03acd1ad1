//! The two ways in which Google writes a permission.

/// The service, the resource and the verb of a permission, in either spelling.
pub(super) fn parts(text: &str) -> Option<[&str; 3]> {
    let (service, rest) = text.split_once(".googleapis.com/").or_else(|| text.split_once('.'))?;
    let (resource, verb) = rest.rsplit_once('.')?;
    let service = if service == "cloudresourcemanager" { "resourcemanager" } else { service };
    Some([service, resource, verb])
}

/// A permission with its service's host if it is written without, and the other way round.
pub(super) fn other_spelling(permission: &str) -> Option<String> {
    let [service, resource, verb] = parts(permission)?;
    let joint = if permission.contains('/') { "." } else { ".googleapis.com/" };
    Some(format!("{service}{joint}{resource}.{verb}"))
}
