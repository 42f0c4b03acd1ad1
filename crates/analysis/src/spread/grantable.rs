//! Conditions that let an administrator grant only some roles.

use federant_core::cel::Term;
use federant_core::model::Terms;

/// The roles to which a binding's condition confines the setting of policies, if that is all it does.
pub(super) fn grantable_roles(terms: &Terms) -> Option<Vec<String>> {
    roles_in(&terms.compiled_condition()?.term())
}

fn roles_in(term: &Term) -> Option<Vec<String>> {
    let text = |term: &Term| match term {
        Term::Text(text) => Some(text.clone()),
        _ => None,
    };
    match term {
        Term::Call(name, alternatives) if name == "_||_" => {
            Some(alternatives.iter().map(roles_in).collect::<Option<Vec<_>>>()?.concat())
        }
        Term::Method(name, operands)
            if name == "hasOnly"
                && let [Term::Method(getter, arguments), Term::List(listed)] = &operands[..]
                && getter == "getAttribute"
                && text(arguments.get(1)?)? == "iam.googleapis.com/modifiedGrantsByRole" =>
        {
            listed.iter().map(text).collect()
        }
        _ => None,
    }
}
