//! What to say of a member that Google would refuse.

use crate::Setup;
use crate::diagnostic::{Code, Diagnostic, Edit, Fix};
use crate::member::{FederatedMember, MemberError};
use crate::names::{PoolName, is_number};
use crate::source::Span;

/// The diagnostic, and the member that its fix advises.
pub fn invalid_member(
    setup: &Setup,
    text: &str,
    span: &Span,
    error: &MemberError,
) -> (Diagnostic, Option<FederatedMember>) {
    let has_project_id = matches!(error, MemberError::ProjectId(_));
    let meant = error.meant().and_then(|meant| with_number(setup, meant));
    let fix = match &meant {
        Some(meant) if setup.stand_in(meant.pool.project()).is_none() => Fix {
            text: format!("write `{meant}`"),
            edits: vec![Edit { span: span.clone(), old: text.to_owned(), new: meant.to_string() }],
            ..Fix::default()
        },
        _ if has_project_id => "write `projects/NUMBER`; a pool's `name` attribute has it".into(),
        Some(meant) => {
            let (scheme, selector) = (meant.selector.scheme(), &meant.selector);
            format!("write `{scheme}://iam.googleapis.com/`, the pool's `name` attribute, and `/{selector}`").into()
        }
        None if *error == MemberError::GkeAccount => "write the member in that form".into(),
        None if *error == MemberError::GkeScheme => "write the other of the two".into(),
        None if *error == MemberError::GkeWildcard => {
            "name each Kubernetes account, or bind `principalSet://POOL/namespace/NAMESPACE`".into()
        }
        None if let MemberError::GkeProjectNumber(project) = error => {
            format!("write the number of `{project}`").into()
        }
        None => "write `principalSet://iam.googleapis.com/`, the pool's `name` attribute, and `/attribute.NAME/VALUE`".into(),
    };
    let code = if has_project_id { Code::ProjectIdInPrincipal } else { Code::MalformedPrincipal };
    let diagnostic = Diagnostic::error(span, format!("the member `{text}` is invalid: {error}"));
    (Diagnostic { code, fix: Some(Box::new(fix)), ..diagnostic }, meant)
}

fn with_number(
    setup: &Setup,
    FederatedMember { pool, selector }: &FederatedMember,
) -> Option<FederatedMember> {
    let project = setup.projects.iter().find(|project| project.id.value == pool.project());
    let pool = match project.and_then(|project| project.number.as_ref()) {
        Some(number) => PoolName::new(&number.value, pool.id()),
        None => is_number(pool.project()).then(|| pool.clone())?,
    };
    Some(FederatedMember { pool, selector: selector.clone() })
}
