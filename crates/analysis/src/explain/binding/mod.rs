//! The binding stage: on an account, or directly on a resource.

mod account;
mod fit;
mod members;
mod narrow;
mod resource;
mod terms;
mod unknowns;

use federant_core::diagnostic::Code;
use federant_core::member::{FederatedMember, Selector};
use federant_core::names::{IAM_HOST, PoolName, ProviderName};
use federant_core::policy::{Access, Identity, SUBJECT};
use federant_core::roles::Permission;
use federant_core::setup::{Binding, Setting};
use federant_core::source::Span;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use federant_core::{Refusal, Stage};

pub(super) use narrow::narrowest;

use super::report::some_of;
use super::{Case, Catalog, Credential, Diagnosis, Goal, Kind, Query, Status, Step, admitted};
use fit::{Fit, Reading};

/// The bindings in question, and what one of them would have to give.
struct Holder<'a> {
    /// An account's email, or a resource's name.
    name: &'a str,
    span: &'a Span,
    own: Vec<&'a Binding>,
    inherited: &'a [Binding],
    need: Need<'a>,
}

#[derive(Clone, Copy)]
enum Need<'a> {
    Permission(Permission),
    /// Any role, if none is named.
    Role(Option<&'a str>),
}

/// One member of one binding.
#[derive(Clone, Copy)]
struct Seat<'a> {
    binding: &'a Binding,
    member: &'a Setting<String>,
    inherited: bool,
}

impl<'a> Holder<'a> {
    fn of_account(catalog: &Catalog<'a>, name: &str, permission: Permission) -> Option<Self> {
        let account = catalog.account(name)?;
        Some(Self {
            name: &account.email.value,
            span: &account.email.span,
            own: account.bindings.iter().collect(),
            inherited: catalog.inherited(&account.email.value),
            need: Need::Permission(permission),
        })
    }

    /// The first thing that the workload must be let into.
    fn of(catalog: &Catalog<'a>, target: Goal<'a>) -> Option<Self> {
        match target {
            Goal::Exchange => None,
            Goal::Account(Access { delegates: [first, ..], .. }) => {
                Self::of_account(catalog, first, Permission::ImplicitDelegation)
            }
            Goal::Account(access) => Self::of_account(catalog, access.account, access.permission),
            Goal::Resource { name, role } => resource::find(catalog, name, role),
        }
    }

    fn seats(&self) -> impl Iterator<Item = Seat<'a>> {
        let own = self.own.iter().map(|&binding| (binding, false));
        own.chain(self.inherited.iter().map(|binding| (binding, true))).flat_map(
            |(binding, inherited)| {
                binding.members.iter().map(move |member| Seat { binding, member, inherited })
            },
        )
    }

    /// The instruction to give `member` what is needed, in lower case.
    fn grant(&self, member: &str) -> String {
        let role = match self.need {
            Need::Permission(permission) => format!("`{}`", permission.narrowest_role()),
            Need::Role(Some(role)) => format!("`{role}`"),
            Need::Role(None) => "the role that it needs".to_owned(),
        };
        format!("grant {role} on `{}` to {member}", self.name)
    }

    /// The fix where nothing shows that the caller was ever meant.
    fn offer(&self, case: &Case<'_>) -> String {
        format!("If this caller is meant to get in, {}.", self.grant(&narrowest(case)))
    }

    fn email(&self) -> Option<&str> {
        matches!(self.need, Need::Permission(_)).then_some(self.name)
    }

    /// The step for a caller whom `member` admits with `role`, and the cause to give.
    fn admits(&self, case: &Case<'_>, member: &str, role: &str) -> (Step, Option<String>) {
        let seat = self.seats().find(|seat| {
            seat.member.known().is_some_and(|it| it == member)
                && seat.binding.role.known().is_some_and(|it| it == role)
        });
        let on = match seat {
            Some(Seat { inherited: true, .. }) => format!("the project of `{}`", self.name),
            _ => format!("`{}`", self.name),
        };
        let mut grant = format!("`{role}` on {on}");
        if let Some(condition) =
            seat.and_then(|seat| seat.binding.condition.as_ref()?.expression.known())
        {
            grant += &format!(" while `{}`", super::one_line(condition));
        }
        // The narrowest member gives the verdict, but a member for the whole pool says more.
        let whole_pool = members_of(case.identity()).pop().map(|member| member.to_string());
        let widest = self.seats().find(|seat| {
            seat.member.known() == whole_pool.as_ref()
                && terms::role_suffices(case, self.need, seat.binding) == Some(true)
        });
        let cautions =
            widest.or(seat).map(|seat| admitted::cautions(case, seat.member)).unwrap_or_default();
        let facts = [("member", member.to_owned())].into_iter();
        let facts = facts.chain(seat.map(|seat| ("written at", seat.member.span.to_string())));
        let step = Step::new(Stage::Binding, format!("a member holds {grant}"), cautions)
            .showing(facts.map(|(name, value)| (name.to_owned(), value)));
        (step, Some(admitted::cause(case, Some((member, &grant)))))
    }

    /// The step for a caller whom core finds no binding for.
    fn refuses(&self, case: &Case<'_>) -> Step {
        let unknowns = unknowns::find(case, self);
        if !unknowns.is_empty() {
            // A slip in what is known is worth telling, though it cannot decide.
            let slips = self
                .diagnose(case)
                .into_iter()
                .filter(|it| it.kind == Kind::Mistake && it.code != Code::NoBinding);
            let slips = slips.filter(|_| case.provider.unknown_in(|_| true).is_none());
            let slips = slips.map(|slip| Diagnosis {
                kind: Kind::Unknown,
                headline: format!("in what is known, {}", slip.headline),
                ..slip
            });
            return Step::stopped(Stage::Binding, unknowns.into_iter().chain(slips).collect());
        }
        if let Some(key) = self.unmapped_by_failure(case) {
            return Step::skipped(
                Stage::Binding,
                format!("a member reads {key}, which could not be mapped"),
            );
        }
        Step::stopped(Stage::Binding, self.diagnose(case))
    }

    /// A key that a member selects on, and whose mapping failed at its own stage.
    fn unmapped_by_failure(&self, case: &Case<'_>) -> Option<String> {
        let failed: Vec<_> = (case.refusals(Stage::Mapping))
            .map(|refusal| match refusal {
                Refusal::Mapping(fault) => fault.key(),
                _ => None,
            })
            .collect();
        let seats = self.seats().filter(|_| !failed.is_empty());
        let mut keys = seats.filter_map(|seat| Reading::of(seat.member.known()?)?.key());
        let is_unset = |key: &str| case.value_of(key).is_none();
        keys.find(|key| {
            is_unset(key) && failed.iter().any(|failed| failed.is_none_or(|it| it == key))
        })
    }

    fn diagnose(&self, case: &Case<'_>) -> Vec<Diagnosis> {
        let judged = self.seats().filter_map(|seat| {
            let reading = Reading::of(seat.member.known()?)?;
            let fit = Fit::of(case, &reading);
            let role_is_wrong = terms::role_suffices(case, self.need, seat.binding) == Some(false);
            // Most roles on a project were never meant to have anything to do with accounts.
            let is_meant =
                !role_is_wrong || !seat.inherited || terms::is_about_accounts(seat.binding);
            is_meant.then(|| (fit.rank(role_is_wrong, seat.inherited), seat, reading, fit))
        });
        let judged: Vec<_> = judged.collect();
        let Some((_, seat, reading, fit)) = judged.iter().min_by_key(|(rank, ..)| *rank) else {
            return vec![self.unbound(case).details(elsewhere(case, self.name))];
        };
        let rivals = judged.iter().map(|(_, _, other, _)| other);
        let mut found = Vec::from_iter(members::diagnose(case, self, *seat, reading, fit, rivals));
        if fit.is_meant_for_caller() {
            found.extend(terms::diagnose(case, self, *seat, reading));
        } else if let Some(first) = found.first_mut() {
            first.details.extend(elsewhere(case, self.name));
        }
        found
    }

    fn unbound(&self, case: &Case<'_>) -> Diagnosis {
        let others = self.own.iter().flat_map(|binding| &binding.members);
        let others = some_of(others.filter_map(|member| member.known()));
        let headline = format!("no binding on `{}` has a federated member", self.name);
        let subject = &case.identity().subject;
        Diagnosis::mistake(Code::NoBinding, headline)
            .details((!subject.is_empty()).then(|| format!("The caller's subject is `{subject}`.")))
            .details((!others.is_empty()).then(|| format!("Its members are {others}.")))
            .fix(self.offer(case))
            .at(self.span)
    }
}

/// The step and, if the caller gets what it asks for, the cause to give.
pub(super) fn step(case: &Case<'_>) -> (Step, Option<String>) {
    match case.request.target {
        Goal::Exchange => (
            Step::skipped(Stage::Binding, "no account or resource was asked for"),
            Some(admitted::cause(case, None)),
        ),
        Goal::Account(access) => account::step(case, access),
        Goal::Resource { name, role } => resource::step(case, name, role),
    }
}

/// Every member that takes in `identity`, narrowest first.
fn members_of(identity: &Identity) -> Vec<FederatedMember> {
    let selectors = super::mapping::values(identity).map(|(key, value)| selector(&key, value));
    let pool = identity.provider.pool();
    let member = |selector| FederatedMember { pool: pool.clone(), selector };
    selectors.chain([Selector::WholePool]).map(member).collect()
}

fn selector(key: &str, value: String) -> Selector {
    match key.strip_prefix("attribute.") {
        Some(name) => Selector::Attribute { name: name.to_owned(), value },
        None if key == SUBJECT => Selector::Subject(value),
        None => Selector::Group(value),
    }
}

/// The other accounts that the caller can have: it may have asked for the wrong one.
fn elsewhere(case: &Case<'_>, asked: &str) -> Option<String> {
    let members = members_of(case.identity());
    let accounts = members.iter().flat_map(|it| case.catalog.accounts_open_to(&it.to_string()));
    let accounts: std::collections::BTreeSet<_> =
        accounts.filter(|it| **it != asked).take(100).collect();
    (!accounts.is_empty()).then(|| format!("The caller is bound on {} instead.", some_of(accounts)))
}

/// Whether it is certain that no member on the target names `pool`.
pub(super) fn is_closed_to(catalog: &Catalog<'_>, target: Goal<'_>, pool: &PoolName) -> bool {
    Holder::of(catalog, target).is_some_and(|holder| {
        let names_pool = |seat: Seat<'_>| match &seat.member.value {
            Ok(text) => text.contains(&format!("{pool}/")),
            Err(unknown) => unknowns::could_name(unknown, pool),
        };
        !holder.seats().any(names_pool)
            && !catalog
                .setup
                .unknown_parts
                .iter()
                .any(|gap| unknowns::may_bind(gap, holder.email()))
    })
}

/// What can be said of a request whose provider the set-up does not have.
pub(super) fn without_provider(
    catalog: &Catalog<'_>,
    request: Query<'_>,
    provider: Status,
) -> Option<(Step, Option<String>)> {
    // A token outlives the provider that issued it.
    let (Credential::Exchanged { identity, .. }, Goal::Account(access)) =
        (request.credential, request.target)
    else {
        let refusal = (provider == Status::Unknown).then(|| closed_pool(catalog, request))?;
        return Some((refusal?, None));
    };
    Some(match catalog.policy.authorize(identity, access, request.now) {
        Ok(allowed) => account::admitted_plainly(&allowed),
        Err(refusal) => {
            let fix = format!("If it is meant to get in, bind `{}`.", identity.principal());
            let step = Step::stopped(
                Stage::Binding,
                vec![Diagnosis::mistake(Code::NoBinding, refusal.to_string()).fix(fix)],
            );
            (step.told_as(&ApiError::refused(&refusal, access.permission)), None)
        }
    })
}

/// The refusal that awaits a request whether or not its unknown provider exists.
fn closed_pool(catalog: &Catalog<'_>, request: Query<'_>) -> Option<Step> {
    let pool = ProviderName::parse(request.audience.strip_prefix(IAM_HOST)?)?.pool();
    let holder = Holder::of(catalog, request.target)?;
    is_closed_to(catalog, request.target, &pool).then(|| {
        let headline =
            format!("no member on `{}` names the pool `{}`", holder.name, redacted(pool.as_str()));
        let diagnosis = Diagnosis::mistake(Code::OtherPool, headline)
            .detail("So the request is refused whether or not that pool exists.")
            .fix(
                "Check the provider's name. If it is right, add the input that declares the pool \
                 as another SETUP, to see which member to bind.",
            )
            .at(holder.span);
        Step::stopped(Stage::Binding, vec![diagnosis])
    })
}
