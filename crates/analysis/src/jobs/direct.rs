//! A login that names no account, and so has only the roles of its federated identity.

use federant_core::Time;
use federant_core::diagnostic::Code;
use federant_core::jobs::{Login, Use};
use federant_core::member::Member;
use federant_core::model::Principal;
use federant_core::text::quoted_list;
use indexmap::IndexSet;

use super::tokens::Tokens;
use crate::access::takes_in_strangers;
use crate::explain::Diagnosis;
use crate::solver::{Set, Solved};

/// The fault of a job that calls Google with no role, though it could have acted as an account.
/// Without such an account, its roles are more likely to be granted outside the inputs.
pub(super) fn account_left_out(
    tokens: Tokens<'_>,
    login: &Login,
    admitted: Set,
    now: Time,
) -> Solved<Option<Diagnosis>> {
    let setup = tokens.model.setup();
    let call = login.uses.iter().find_map(|used| match &used.value {
        Use::Call(name) => Some(name),
        _ => None,
    });
    let makes_file = login.options.create_credentials_file.as_ref();
    let makes_file = makes_file.is_none_or(|it| it.known().is_some_and(|it| it == "true"));
    let pool = tokens.provider.compiled.pool();
    let is_all_known = setup.unknown_parts.is_empty()
        && !tokens.model.grants_to_unknown_members().any(|grant| grant.may_be_in(pool));
    let Some(call) = call.filter(|_| makes_file && is_all_known) else { return Ok(None) };

    let mut usable = None;
    for grant in tokens.grants() {
        let holds = !tokens.solver.and(admitted, tokens.selected(grant)?)?.is_empty();
        let may_hold = holds || setup.symbols.are_in(grant.value());
        if may_hold && !grant.target.is_account() {
            return Ok(None);
        }
        usable = usable.or((holds && grant.creates_tokens()).then_some(grant));
    }
    let Some(grant) = usable else { return Ok(None) };
    let email = grant.target.name();
    let roles = tokens.model.held_by(Principal::Account(email));
    let roles: IndexSet<_> = roles.iter().map(|held| held.grant.role()).collect();
    let holding = match roles.is_empty() {
        true => String::new(),
        false => format!(", which holds {}", quoted_list(roles.iter().take(4))),
    };
    let member = grant.federated().cloned().map(Member::Federated);
    let instead =
        match member.map(|it| takes_in_strangers(tokens.solver, tokens.model, now, None, &it)) {
            Some(Ok(false)) => {
                format!(", or give the roles that the job needs to `{}`", grant.member.shown())
            }
            _ => String::new(),
        };
    let diagnosis = Diagnosis::mistake(
        Code::NoBinding,
        "the job names no account, and holds no role itself",
    )
    .detail(format!(
        "So `{call}` runs as the federated identity, which no binding in the inputs gives a role."
    ))
    .detail(format!("It may act as `{email}`{holding}."))
    .fix(format!("Name `{email}` as the step's service account{instead}."));
    Ok(Some(diagnosis.at(&login.span)))
}
