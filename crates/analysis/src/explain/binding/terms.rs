//! A binding's role and condition.

use federant_core::cel::{Clause, Expression, Scope};
use federant_core::diagnostic::Code;
use federant_core::policy::trial::unmet_clauses;
use federant_core::roles::Permission;
use federant_core::setup::{Binding, Setting};
use federant_core::text::closest;

use super::fit::Reading;
use super::{Holder, Need, Seat, members_of};
use crate::explain::report::sentence;
use crate::explain::{Case, Diagnosis, Kind, condition as clauses, one_line};

pub(super) enum Condition {
    /// Also if there is none.
    Holds,
    Fails(Diagnosis),
    Unknown(Diagnosis),
}

/// `None` if the role, or what it holds, is unknown.
pub(super) fn role_suffices(case: &Case<'_>, need: Need<'_>, binding: &Binding) -> Option<bool> {
    let roles = case.catalog.policy.roles();
    match (&binding.role.value, need) {
        (Ok(role), Need::Permission(permission)) => {
            Some(roles.permissions(role)?.contains(permission))
        }
        (Ok(role), Need::Role(wanted)) => Some(wanted.is_none_or(|wanted| wanted == role)),
        (Err(unknown), Need::Role(Some(wanted))) => (!unknown.could_be(wanted)).then_some(false),
        (Err(_), Need::Role(None)) => None,
        (Err(unknown), Need::Permission(_)) => {
            let is_predefined =
                unknown.fragments.first().is_some_and(|it| it.starts_with("roles/"));
            let could_help = Permission::ALL.iter().any(|it| unknown.could_be(it.narrowest_role()));
            (is_predefined && !could_help).then_some(false)
        }
    }
}

/// Whether someone might have expected this role, held on a project, to give tokens.
pub(super) fn is_about_accounts(binding: &Binding) -> bool {
    binding.role.known().is_some_and(|role| {
        role.contains("iam.") || matches!(role.as_str(), "roles/owner" | "roles/editor")
    })
}

/// Whether one seat would admit the caller, were nothing else in the way.
pub(super) fn has_sound_seat(case: &Case<'_>, holder: &Holder<'_>) -> bool {
    let own: Vec<_> = members_of(case.identity()).iter().map(ToString::to_string).collect();
    holder.seats().any(|Seat { binding, member, .. }| {
        member.known().is_some_and(|member| own.contains(member))
            && role_suffices(case, holder.need, binding) == Some(true)
            && matches!(condition(case, holder.need, binding), Condition::Holds)
    })
}

/// What is wrong with the terms of a seat that was meant for the caller.
pub(super) fn diagnose(
    case: &Case<'_>,
    holder: &Holder<'_>,
    seat: Seat<'_>,
    reading: &Reading<'_>,
) -> Vec<Diagnosis> {
    let mut found = Vec::new();
    if role_suffices(case, holder.need, seat.binding) == Some(false) {
        found.push(wrong_role(case, holder, seat, reading));
    }
    if let Condition::Fails(diagnosis) = condition(case, holder.need, seat.binding) {
        found.push(diagnosis);
    }
    found
}

fn wrong_role(
    case: &Case<'_>,
    holder: &Holder<'_>,
    seat: Seat<'_>,
    reading: &Reading<'_>,
) -> Diagnosis {
    let role = seat.binding.role.known().map_or("", String::as_str);
    let (wanted, lack) = match holder.need {
        Need::Permission(permission) => {
            let purpose = match role {
                "roles/iam.serviceAccountUser" => {
                    " It only lets one attach the account to a resource."
                }
                _ if closest(role, [permission.narrowest_role()]).is_some() => {
                    " Its name is misspelt."
                }
                _ => "",
            };
            (permission.narrowest_role(), Some(format!("That role lacks `{permission}`.{purpose}")))
        }
        Need::Role(wanted) => (wanted.unwrap_or_default(), None),
    };
    let fix = match reading.is_safe(case) {
        true => sentence(&holder.grant("that member")),
        false => format!("That member is too wide to be given the role. {}", holder.offer(case)),
    };
    let on = if seat.inherited { " on the project" } else { "" };
    Diagnosis::mistake(Code::WrongRole, "the member holds the wrong role")
        .comparing(format!("`{}` holds `{role}`{on}", reading.text), format!("`{wanted}`"))
        .details(lack)
        .fix(fix)
        .at(&seat.binding.role.span)
}

pub(super) fn condition(case: &Case<'_>, need: Need<'_>, binding: &Binding) -> Condition {
    let Some(written) = binding.condition.as_ref().map(|condition| &condition.expression) else {
        return Condition::Holds;
    };
    let text = match written.get() {
        Ok(text) => text,
        Err(unknown) => {
            return Condition::Unknown(Diagnosis::unknown("the condition of a binding", &unknown));
        }
    };
    let unmet = match Expression::compile(text, Scope::Binding) {
        Ok(expression) => unmet_clauses(&expression, case.request.now),
        Err(_) if reads_claims(text) => return Condition::Fails(tests_claims(written, text)),
        Err(_) if only_google_knows(text, need) => return undecidable(written, text),
        Err(mistakes) => {
            let message = mistakes.first().map_or("", |mistake| &mistake.message);
            let headline = format!("the binding's condition `{}` is invalid", one_line(text));
            return Condition::Fails(
                Diagnosis::mistake(Code::InvalidSetting, headline)
                    .detail(sentence(message))
                    .fix("Correct it: Google refuses the whole policy until then.")
                    .at(&written.span),
            );
        }
    };
    match unmet.iter().find(|clause| !only_google_knows(&clause.text, need)) {
        Some(clause) if reads_claims(&clause.text) => Condition::Fails(tests_claims(written, text)),
        Some(clause) => Condition::Fails(fails(written, clause)),
        None if unmet.is_empty() => Condition::Holds,
        None => undecidable(written, text),
    }
}

fn reads_claims(condition: &str) -> bool {
    let code = condition.split(['\'', '"']).step_by(2);
    code.into_iter().any(|code| {
        ["assertion", "attribute.", "google.subject", "auth.claims"]
            .iter()
            .any(|it| code.contains(it))
    })
}

/// Google does not supply `resource.name` for a service account, so there a test of it just fails.
fn only_google_knows(condition: &str, need: Need<'_>) -> bool {
    let condition = match need {
        Need::Permission(_) => condition.replace("resource.name", ""),
        Need::Role(_) => condition.to_owned(),
    };
    let others = condition.replace("request.time", "");
    !reads_claims(&others) && ["resource.", "api.", "request."].iter().any(|it| others.contains(it))
}

fn undecidable(written: &Setting<String>, text: &str) -> Condition {
    let headline =
        format!("the binding's condition `{}` reads what only Google knows", one_line(text));
    Condition::Unknown(
        Diagnosis::new(Kind::Unknown, Code::IamCondition, headline)
            .fix(
                "The member and the role are right, so check the condition against the call that \
                 the workload makes.",
            )
            .at(&written.span),
    )
}

fn tests_claims(written: &Setting<String>, text: &str) -> Diagnosis {
    Diagnosis::mistake(Code::IamCondition, "a binding's condition cannot see the token's claims")
        .detail(format!("So `{}` never holds.", one_line(text)))
        .fix(
            "Move the test to the provider's `attribute_condition`, or into the member by way of \
             a mapped attribute. Do not just drop it.",
        )
        .at(&written.span)
}

fn fails(written: &Setting<String>, clause: &Clause) -> Diagnosis {
    let text = one_line(&clause.text);
    let diagnosis = match text.contains("resource.name") {
        true => Diagnosis::mistake(
            Code::IamCondition,
            "a service account has no `resource.name` to test",
        )
        .detail(format!("So `{text}` never holds."))
        .fix("Bind the role on the one account that is meant, with no condition."),
        false => Diagnosis::new(
            Kind::Intended,
            Code::IamCondition,
            "the binding's condition does not hold now",
        )
        .comparing(clauses::evidence(clause), format!("`{text}`"))
        .fix(
            "This is the binding doing its job: access is limited in time. If it should hold \
                 now, move the limit rather than remove it.",
        ),
    };
    diagnosis.at(&clauses::place(written, clause))
}
