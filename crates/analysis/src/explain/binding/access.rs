//! One principal's request for one thing, and what keeps a grant from meeting it.

use federant_core::cel::{Expression, Scope, Term};
use federant_core::diagnostic::Code;
use federant_core::model::{Grant, Need, Principal, Target};
use federant_core::policy::trial::unmet_clauses;
use federant_core::roles::{Permission, is_custom};
use federant_core::setup::{PartKind, UnknownPart};
use federant_core::text::closest;

use crate::explain::answer::{Diagnosis, Kind};
use crate::explain::clause::{evidence, place};
use crate::explain::query::{Exchange, Query};
use crate::explain::words::{one_line, sentence};

pub(super) struct Access<'a> {
    pub(super) query: Query<'a>,
    /// For a federated caller whose provider is known.
    pub(super) exchange: Option<&'a Exchange<'a>>,
    pub(super) principal: Principal<'a>,
    pub(super) target: Target,
    pub(super) need: Need<'a>,
}

impl Access<'_> {
    /// The role to advise, if the request tells which.
    pub(super) fn role(&self) -> Option<&str> {
        match self.need {
            Need::Role(role) => Some(role),
            Need::Permission(name) => Permission::ALL
                .into_iter()
                .find(|it| it.name() == name)
                .map(|it| it.narrowest_role()),
            Need::AnyRole => None,
        }
    }

    /// What is needed, as a noun phrase.
    pub(super) fn needed(&self) -> String {
        match (self.role(), self.need) {
            (Some(role), _) => format!("`{role}`"),
            (None, Need::Permission(permission)) => format!("a role that holds `{permission}`"),
            (None, _) => "the role that it needs".to_owned(),
        }
    }

    /// What `grant` is written on, as a noun phrase.
    pub(super) fn place_of(&self, grant: &Grant) -> String {
        let (name, scope) = (self.target.unique_name(), &grant.target);
        if *scope == self.target {
            format!("`{name}`")
        } else {
            format!("the {} `{}`, above `{name}`", scope.noun(), scope.unique_name())
        }
    }

    /// Whether the role of `grant` is sure to fall short.
    pub(super) fn lacks_role(&self, grant: &Grant) -> bool {
        let role = grant.terms.role.known();
        match self.need {
            Need::Permission(_) if role.is_some_and(|role| self.is_misspelt(role, grant)) => true,
            Need::Permission(permission) => matches!(grant.terms.holds(permission), Ok(false)),
            Need::Role(wanted) => matches!(grant.terms.includes(wanted), Ok(false)),
            // A role for service accounts says nothing of the other resources of their project.
            Need::AnyRole => {
                grant.target != self.target && role.is_some_and(|it| it.starts_with("roles/iam."))
            }
        }
    }

    /// Whether Google has no such role, and the name is not just a new one.
    fn is_misspelt(&self, role: &str, grant: &Grant) -> bool {
        let is_near = || self.role().is_some_and(|wanted| closest(role, [wanted]).is_some());
        grant.terms.unknown_contents().is_some()
            && !is_custom(role)
            && (is_near() || !role.starts_with("roles/"))
    }

    /// Says so if the role falls short. It has no fix yet.
    pub(super) fn wrong_role(&self, grant: &Grant) -> Option<Diagnosis> {
        if !self.lacks_role(grant) {
            return None;
        }
        let role = grant.role();
        let why = match self.need {
            Need::Permission(_) if self.is_misspelt(&role, grant) => {
                Some("Its name is misspelt.".into())
            }
            Need::Permission(permission) if role == "roles/iam.serviceAccountUser" => {
                Some(format!(
                    "That role lacks `{permission}`. It only lets one attach the account to a resource."
                ))
            }
            Need::Permission(permission) => Some(format!("That role lacks `{permission}`.")),
            Need::Role(_) | Need::AnyRole => None,
        };
        let mut actual = format!("`{}` holds `{role}`", grant.member.shown());
        if grant.target != self.target {
            actual += &format!(" on the {}", grant.target.noun());
        }
        let diagnosis = Diagnosis::mistake(Code::WrongRole, "the member holds the wrong role");
        Some(diagnosis.comparing(actual, self.needed()).details(why).at(&grant.terms.role.span))
    }

    /// Says so if the condition of `grant` is sure not to hold.
    pub(super) fn unmet_condition(&self, grant: &Grant) -> Option<Diagnosis> {
        let written = grant.terms.condition.as_ref()?;
        let (text, compiled) = (written.known()?, grant.terms.compiled_condition());
        let shown = one_line(text);
        let sees_claims = match (compiled, self.principal) {
            (None, _) => Expression::compile(text, Scope::Condition).is_ok(),
            (Some(condition), Principal::Workload(_)) => {
                condition.term().walk().any(is_auth_claims)
            }
            (Some(_), _) => false,
        };
        if sees_claims {
            let headline = "a binding's condition cannot see the token's claims";
            let diagnosis = Diagnosis::mistake(Code::IamCondition, headline)
                .detail(format!("So `{shown}` never holds."))
                .fix(
                    "Move the test to the provider's `attribute_condition`, or into the member by \
                     way of a mapped attribute. Do not just drop it.",
                );
            return Some(diagnosis.at(&written.span));
        }
        let Some(condition) = compiled else {
            let mistakes = Expression::compile(text, Scope::Binding).err()?;
            let headline = format!("the binding's condition `{shown}` is invalid");
            let diagnosis = Diagnosis::mistake(Code::InvalidSetting, headline)
                .details(mistakes.first().map(|mistake| sentence(&mistake.message)))
                .fix("Correct it: Google refuses the whole policy until then.");
            return Some(diagnosis.at(&written.span));
        };
        if !matches!(grant.condition_holds_for(self.need, &self.target, self.query.now), Ok(false))
        {
            return None;
        }
        if self.target.is_account()
            && grant.terms.never_holds_on_accounts()
            && condition.reads().may_read("resource", "name")
        {
            let headline = "the binding's condition cannot hold for a service account";
            let diagnosis = Diagnosis::mistake(Code::IamCondition, headline)
                .detail(format!("IAM gives conditions no `resource.name`, which `{shown}` tests."))
                .fix("If it should cover this account, bind the role on the account itself.");
            return Some(diagnosis.at(&written.span));
        }

        let unmet = unmet_clauses(condition, self.query.now);
        let about_time = unmet.iter().find(|clause| {
            Expression::compile(&clause.text, Scope::Binding)
                .is_ok_and(|it| it.reads_only_the_time())
        });
        Some(if let Some(clause) = about_time {
            Diagnosis::new(
                Kind::Intended,
                Code::IamCondition,
                "the binding's condition does not hold now",
            )
            .comparing(evidence(clause), format!("`{}`", one_line(&clause.text)))
            .fix(
                "This is the binding doing its job: access is limited in time. If it should \
                     hold now, move the limit rather than remove it.",
            )
            .at(&place(written, clause))
        } else {
            let headline = "the binding's condition limits it to other resources";
            Diagnosis::new(Kind::Intended, Code::IamCondition, headline)
                .comparing(format!("the request is about `{}`", self.target.full_name()), format!("`{shown}`"))
                .fix("This is the binding doing its job. If it should cover this one, bind the role on it.")
                .at(&written.span)
        })
    }

    /// Whether the role and the condition of `grant` could do, for all that is known.
    pub(super) fn could_use(&self, grant: &Grant) -> bool {
        !self.lacks_role(grant) && self.unmet_condition(grant).is_none()
    }

    /// The parts of the inputs that could not be read, and may hold a grant on the target.
    pub(super) fn unread(&self) -> impl Iterator<Item = &UnknownPart> {
        self.query.model.setup().unknown_parts.iter().filter(|part| match &part.kind {
            PartKind::Providers => false,
            PartKind::ResourceBindings => !self.target.is_account() && !self.target.is_container(),
            // The model has these, as grants that may not exist.
            PartKind::Bindings { binding: Some(binding), account }
                if !binding.members.is_empty()
                    && (account.is_some() || self.target.is_account()) =>
            {
                false
            }
            PartKind::Bindings { account: Some(account), .. } => {
                let email = self.target.name();
                let is_it =
                    account.value.as_ref().map_or_else(|it| it.could_be(email), |it| it == email);
                self.target.is_account() && is_it
            }
            PartKind::Anything | PartKind::Bindings { account: None, .. } => true,
        })
    }
}

/// Whether `term` is `request.auth.claims`, or the same field of anything else.
fn is_auth_claims(term: &Term) -> bool {
    matches!(term, Term::Call(_, operands) if matches!(&operands[..], [_, Term::Text(field)] if field == "claims"))
}
