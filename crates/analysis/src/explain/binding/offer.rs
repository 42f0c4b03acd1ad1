//! Members to advise: ones that take in the caller, few others and no stranger.

use federant_core::diagnostic::{Code, Fix};
use federant_core::member::{FederatedMember, GkeMember, GkeSelector, Member, Selector};
use federant_core::model::{Grant, Principal};
use federant_core::policy::{GROUPS, Provider, SUBJECT};

use super::access::Access;
use crate::explain::advice::{self, Advice, Binding, Obstacle, Proposal};
use crate::explain::answer::Diagnosis;
use crate::explain::change::Change;
use crate::explain::claims::AWS_ROLE;
use crate::explain::query::Exchange;
use crate::explain::words::{field, some_of};

/// A federated member: a mapped key and its value. A key that is not mapped yet comes with the
/// expression for it.
pub(super) struct Choice(String, String, Option<String>);

impl Choice {
    pub(super) fn new(key: &str, value: &str) -> Self {
        Self(key.to_owned(), value.to_owned(), None)
    }

    pub(super) fn mapping(key: &str, expression: &str, value: &str) -> Self {
        Self(key.to_owned(), value.to_owned(), Some(expression.to_owned()))
    }
}

impl Access<'_> {
    /// The member that names the principal and nobody else.
    pub(super) fn own_member(&self) -> Member {
        match self.principal {
            Principal::Workload(identity) => Member::Federated(identity.principal()),
            Principal::Account(email) => Member::ServiceAccount(email.to_ascii_lowercase()),
            Principal::Pod(pod) => {
                let (namespace, name) = (pod.namespace.clone(), pod.service_account.clone());
                let selector = GkeSelector::ServiceAccount { namespace, name };
                Member::Gke(GkeMember { pool: pod.pool.clone(), selector })
            }
            Principal::Anonymous => Member::Other,
        }
    }

    /// To bind `choice`, or else the principal's own member: in a new grant, or in place of the
    /// member of `replaces`.
    pub(super) fn propose<'p>(
        &'p self,
        choice: Option<Choice>,
        replaces: Option<&'p Grant>,
    ) -> Proposal<'p> {
        let (member, proposal) = match self.exchange.zip(choice) {
            Some((exchange, Choice(key, value, expression))) => {
                let selector = match key.strip_prefix("attribute.") {
                    Some(name) => Selector::Attribute { name: name.to_owned(), value },
                    None if key == SUBJECT => Selector::Subject(value),
                    None => Selector::Group(value),
                };
                let pool = exchange.provider.compiled.pool().clone();
                let mapping = expression.map(|expression| Change::map(&key, &expression));
                (
                    Member::Federated(FederatedMember { pool, selector }),
                    Proposal::new(exchange, mapping),
                )
            }
            None => {
                let (query, exchange) = (self.query, self.exchange);
                (
                    self.own_member(),
                    Proposal {
                        query,
                        exchange,
                        changes: Vec::new(),
                        binding: None,
                        is_correction: false,
                    },
                )
            }
        };
        let binding = Binding { member, target: &self.target, replaces, role: self.role() };
        Proposal { binding: Some(binding), ..proposal }
    }

    /// `preferred` if that is proved, or else the narrowest member that is.
    pub(super) fn narrowest<'p>(
        &'p self,
        preferred: Option<Choice>,
        replaces: Option<&'p Grant>,
    ) -> Result<Advice<'p>, Obstacle> {
        let choices = preferred.into_iter().chain(self.exchange.into_iter().flat_map(choices));
        advice::first(choices.map(Some).chain([None]).map(|choice| self.propose(choice, replaces)))
    }

    /// The advice to add a binding for the principal, in lower case.
    pub(super) fn grant(&self, preferred: Option<Choice>) -> Result<Fix, Obstacle> {
        let (advice, name) = (self.narrowest(preferred, None)?, self.target.unique_name());
        Ok(advice.give(format!("grant {} on `{name}` to {}", self.needed(), advice.member())))
    }

    /// The fix where nothing shows that the principal was ever meant.
    pub(super) fn offer(&self, preferred: Option<Choice>) -> Fix {
        match self.grant(preferred) {
            Ok(fix) => {
                Fix { text: format!("If this caller is meant to get in, {}.", fix.text), ..fix }
            }
            Err(obstacle) => obstacle.fix(self.exchange, "the binding"),
        }
    }

    /// No member comes near `caller`. `details` say more of it.
    pub(super) fn unbound(&self, caller: &str, details: Vec<String>) -> Diagnosis {
        let (model, name) = (self.query.model, self.target.unique_name());
        let grants = model.own_grants(&self.target);
        let place = model.account(name).map(|account| &account.email.span);
        let place = place.or(grants.clone().next().map(|grant| &grant.member.span));
        let members = some_of(grants.map(|grant| grant.member.shown()));
        Diagnosis::mistake(Code::NoBinding, format!("no binding on `{name}` takes in {caller}"))
            .details(details)
            .details((!members.is_empty()).then(|| format!("Its members are {members}.")))
            .fix(self.offer(None))
            .at(place)
    }
}

/// The members that single out the caller's workload, those that need no new mapping first.
fn choices(exchange: &Exchange<'_>) -> Vec<Choice> {
    let caller = &exchange.caller;
    let has_workload = caller.workload.name.is_some() || caller.workload.id.is_some();
    let names_workload = |key: &str, value: &str| match caller.aws_role() {
        _ if key == GROUPS || key == SUBJECT && value.len() > Provider::MAX_SUBJECT_BYTES => false,
        Some(role) => value == role || caller.workload.is(value),
        None if has_workload => caller.is_singled_out_by(value),
        None => key == SUBJECT,
    };
    let mapped = exchange.values.iter().filter(|(key, value)| names_workload(key, value));
    let mut choices: Vec<_> = mapped.map(|(key, value)| Choice::new(key, value)).collect();

    // An attribute that has to be mapped first must not take the place of one that is.
    let unmapped = |name: &str, expression: &str, value: &str| {
        let name = name.rsplit('/').next().unwrap_or(name).replace('-', "_").to_lowercase();
        let mut key = format!("attribute.{name}");
        if exchange.mapped_keys().any(|mapped| mapped == key) {
            key += "_2";
        }
        Choice::mapping(&key, expression, value)
    };
    choices.extend(caller.aws_role().map(|role| unmapped("aws_role", AWS_ROLE, role)));
    choices.extend(
        caller.workload.id.map(|(claim, id)| unmapped(claim, &field("assertion", claim), id)),
    );
    let sub = caller.text("sub").filter(|sub| Some(*sub) != exchange.value_of(SUBJECT));
    choices.extend(sub.map(|sub| unmapped("sub", "assertion.sub", sub)));
    choices
}
