//! Conditions that let an administrator grant only some roles.

use federant_core::cel::Term;
use federant_core::model::Terms;

/// The roles to which a binding's condition confines the setting of policies, if that is all it does.
pub(super) fn grantable_roles(terms: &Terms) -> Option<Vec<String>> {
    fn collect(term: &Term, roles: &mut Vec<String>) -> Option<()> {
        match term {
            Term::Call(name, alternatives) if name == "_||_" => {
                alternatives.iter().try_for_each(|alternative| collect(alternative, roles))
            }
            Term::Method(name, operands) if name == "hasOnly" => {
                let [Term::Method(getter, arguments), Term::List(listed)] = operands.as_slice()
                else {
                    return None;
                };
                let attribute = Term::Text("iam.googleapis.com/modifiedGrantsByRole".to_owned());
                (getter == "getAttribute" && arguments.get(1) == Some(&attribute)).then_some(())?;
                for role in listed {
                    let Term::Text(role) = role else { return None };
                    roles.push(role.clone());
                }
                Some(())
            }
            _ => None,
        }
    }
    let mut roles = Vec::new();
    collect(&terms.compiled_condition()?.term(), &mut roles).map(|()| roles)
}
