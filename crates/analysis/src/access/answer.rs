//! The three answers: proved impossible, shown by a witness, or unknown for a reason.

use std::fmt;
use std::sync::Arc;

use federant_core::Time;
use federant_core::cel::Term;
use federant_core::model::{Grant, ResolvedProvider, Target};
use federant_core::policy::Identity;
use federant_core::roles::Permission;
use federant_core::setup::UnknownValue;
use federant_core::source::Span;
use serde::Serialize;

use super::rights::gives;
use super::{Analysis, Right, SolvedProvider, enabled, in_force, rights};
use crate::solver::{Holder, Meaning, Root, Set, Solved, Solver, SymbolicProvider, Token, TooHard};

pub(crate) enum Answer {
    No,
    Yes(Box<Witness>),
    Unknown(UnknownAnswer),
}

impl Answer {
    pub(crate) fn yes(self) -> Option<Witness> {
        if let Self::Yes(witness) = self { Some(*witness) } else { None }
    }
}

/// A token that the issuer could give someone, and what the real engine lets it have.
#[derive(Clone, Debug, Serialize)]
pub struct Witness {
    /// The provider's full name.
    pub provider: String,
    pub service_account: Option<String>,
    /// Without times.
    pub claims: Arc<Token>,
    /// Unless it is the one to get an access token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission: Option<String>,
    /// For a role that is held directly, in place of an account.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// The time of the request, where a binding's condition makes it matter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
    /// The identity that the mapping gives it.
    pub subject: String,
    /// The claims that the provider reads.
    #[serde(skip)]
    pub(crate) telling: Vec<String>,
}

impl Witness {
    /// A token that gets no further than its provider.
    pub(crate) fn at_provider(provider: &ResolvedProvider<'_>, claims: Token, now: Time) -> Self {
        let identity = provider.trace(&claims, now).identity;
        Self::new(provider, claims.into(), &identity)
    }

    /// The same, if the provider admits it.
    pub(super) fn admitted(
        provider: &ResolvedProvider<'_>,
        claims: Token,
        now: Time,
    ) -> Option<Self> {
        let identity = provider.trace(&claims, now).verdict().ok()?;
        Some(Self::new(provider, claims.into(), &identity))
    }

    fn new(provider: &ResolvedProvider<'_>, claims: Arc<Token>, identity: &Identity) -> Self {
        Self {
            provider: provider.compiled.name().to_string(),
            service_account: None,
            claims,
            permission: None,
            resource: None,
            role: None,
            at: None,
            subject: identity.subject.clone(),
            telling: provider.compiled.reads().fields("assertion").map(str::to_owned).collect(),
        }
    }

    /// Its subject, and what else the provider reads of it.
    pub fn summary(&self) -> String {
        let remarks = self.telling.iter().filter_map(|name| {
            let value = self.claims.get(name)?;
            let is_said = value.as_str().is_some_and(|text| self.subject.contains(text));
            (!is_said).then(|| format!("{name} {value}"))
        });
        let remarks: Vec<_> =
            remarks.chain(self.at.map(|at| format!("the date {}", at.date_naive()))).collect();
        match remarks.is_empty() {
            true => format!("the subject `{}`", self.subject),
            false => format!("the subject `{}`, with {}", self.subject, remarks.join(", ")),
        }
    }

    pub(crate) fn holding(self, target: &Target, right: &Right) -> Self {
        let name = Some(target.unique_name().to_owned());
        match right.token_permission() {
            Some(Permission::GetAccessToken) if target.is_account() => {
                Self { service_account: name, ..self }
            }
            Some(other) if target.is_account() => {
                Self { service_account: name, permission: Some(other.name().to_owned()), ..self }
            }
            _ => match right.clone() {
                Right::Permission(permission) => {
                    Self { resource: name, permission: Some(permission), ..self }
                }
                Right::Role(role) => Self { resource: name, role: Some(role), ..self },
            },
        }
    }
}

/// Why a question has no answer.
#[derive(Clone, Debug)]
pub(crate) struct UnknownAnswer {
    pub(crate) reason: String,
    pub(crate) remedy: String,
    pub(crate) cause: Cause,
}

#[derive(Clone, Debug)]
pub(crate) enum Cause {
    Value(UnknownValue),
    Solver,
    /// The set has tokens, but none of them is known to be real.
    NoWitness,
}

impl UnknownAnswer {
    pub(crate) fn beyond(reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { reason: reason.into(), remedy: remedy.into(), cause: Cause::Solver }
    }

    /// Where the unknown value is needed, if one is the cause.
    pub(crate) fn span(&self) -> Option<&Span> {
        if let Cause::Value(unknown) = &self.cause { Some(&unknown.span) } else { None }
    }

    /// Why no witness came of a set that is not empty.
    pub(crate) fn about(solver: &Solver, symbolic: &SymbolicProvider<'_>, set: Set) -> Self {
        let reasons = solver.support(set).into_iter().filter_map(|variable| {
            let Meaning::Free(path, _) = &*solver.meaning(variable) else { return None };
            match &path.root {
                Root::Unknown(unread, _) => Some(unread.0.clone().into()),
                Root::Opaque(opaque) => Some(Self::beyond(
                    format!("{} is beyond the solver", construct(&opaque.0)),
                    "compare the claim with fixed text, by `==`, `in`, `startsWith` or `matches`",
                )),
                Root::Subject(text) => Some(Self::beyond(
                    format!("no form of `sub` that Federant knows of this issuer fits `{text}`"),
                    "compare it with the `sub` of a real token, or test other claims",
                )),
                // `check` has a finding for the expression itself.
                Root::Invalid(fault) => Some(Self {
                    reason: format!("{fault}, and Google may accept more than it documents"),
                    remedy: "mend that first".to_owned(),
                    cause: Cause::NoWitness,
                }),
                Root::Request(text) => Some(Self::beyond(
                    format!("it depends on the binding's condition `{text}`"),
                    "review that condition",
                )),
                Root::Claims if symbolic.can_have(path) => None,
                Root::Claims => Some(Self::beyond(
                    format!(
                        "nothing is known of who can have the claim `{}`",
                        path.names.join(".")
                    ),
                    "test a documented claim as well",
                )),
            }
        });
        let most_useful = reasons.min_by_key(|reason| !matches!(reason.cause, Cause::Value(_)));
        most_useful.unwrap_or_else(|| Self {
            reason: "no token that the issuer is known to give settles it".to_owned(),
            remedy: "check the values that the claims are compared with".to_owned(),
            cause: Cause::NoWitness,
        })
    }
}

/// A term in a few words.
fn construct(term: &Term) -> String {
    let function = term.walk().find_map(|inner| match inner {
        Term::Call(name, _) if !name.contains(['_', '@']) => Some(name),
        Term::Method(name, _) => Some(name),
        _ => None,
    });
    match (term, function) {
        (Term::Fold { .. } | Term::Loop(_) | Term::Other(_), _) => {
            "a macro or a literal of this kind".to_owned()
        }
        (_, Some(name)) => format!("this use of `{name}`"),
        (Term::Call(name, _), _) => format!("this use of `{}`", name.replace(['_', '@'], "")),
        _ => "a part of the expression".to_owned(),
    }
}

impl fmt::Display for UnknownAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.reason, self.remedy)
    }
}

impl From<UnknownValue> for UnknownAnswer {
    fn from(unknown: UnknownValue) -> Self {
        let (reason, remedy) = (unknown.value.cause.clone(), unknown.value.remedy.clone());
        Self { reason, remedy, cause: Cause::Value(unknown) }
    }
}

impl From<TooHard> for UnknownAnswer {
    fn from(_: TooHard) -> Self {
        Self {
            reason: "the proof takes more than the solver's budget".to_owned(),
            remedy: "simplify the condition, above all its regular expressions".to_owned(),
            cause: Cause::Solver,
        }
    }
}

impl Analysis<'_> {
    /// Whether a token of `set` comes by this provider to use a grant or, without one, passes it.
    pub(crate) fn show(
        &self,
        solved: SolvedProvider<'_, '_>,
        set: Set,
        holder: Holder<'_>,
        grant: Option<&Grant>,
    ) -> Solved<Answer> {
        let (SolvedProvider { provider, symbolic }, solver, now) = (solved, &self.solver, self.now);
        let answer = |set: Set, found: Option<Witness>| match found {
            Some(witness) => Answer::Yes(witness.into()),
            None => Answer::Unknown(UnknownAnswer::about(solver, symbolic, set)),
        };
        if set.is_empty() {
            return Ok(Answer::No);
        }
        let Some(grant) = grant else {
            let admitted = |token| Witness::admitted(provider, token, now);
            return Ok(answer(set, symbolic.find(solver, set, holder, admitted)?));
        };
        let Some((set, target, right)) = self.first_use(solved, set, grant)? else {
            return Ok(Answer::No);
        };
        let is_given = |identity: &Identity| {
            gives(self.model, provider, identity, (&target, &right), Some(grant), now)
        };
        let found = self.find_admitted(solved, set, holder, is_given)?;
        Ok(answer(set, found.map(|witness| witness.holding(&target, &right))))
    }

    /// A token of `set` that the provider admits as an identity that `suits`.
    fn find_admitted(
        &self,
        SolvedProvider { provider, symbolic }: SolvedProvider<'_, '_>,
        set: Set,
        holder: Holder<'_>,
        suits: impl Fn(&Identity) -> bool,
    ) -> Solved<Option<Witness>> {
        let mut known = symbolic.admitted_tokens.borrow_mut();
        let key = match holder {
            Holder::Anyone => Some((set, true)),
            Holder::Unshown => Some((set, false)),
            Holder::Unnamed(..) | Holder::Long(..) => None,
        };
        if let Some((token, identity)) = key.and_then(|key| known.get(&key))
            && suits(identity)
        {
            return Ok(Some(Witness::new(provider, Arc::clone(token), identity)));
        }
        symbolic.find(&self.solver, set, holder, |token| {
            let identity = provider.trace(&token, self.now).verdict().ok().filter(&suits)?;
            let witness = Witness::new(provider, token.into(), &identity);
            known.extend(key.map(|key| (key, (Arc::clone(&witness.claims), identity))));
            Some(witness)
        })
    }

    /// The first right of a grant that tokens of `set` may have, with those tokens. A deny policy
    /// may take some of a grant's rights, and leave others.
    fn first_use(
        &self,
        solved: SolvedProvider<'_, '_>,
        set: Set,
        grant: &Grant,
    ) -> Solved<Option<(Set, Target, Right)>> {
        let (SolvedProvider { provider, symbolic }, solver) = (solved, &self.solver);
        let set = solver.and(set, enabled(solver, provider)?)?;
        for right in rights(grant).into_iter().filter(|_| !set.is_empty()) {
            let set = solver.and(set, in_force(solver, self.model, symbolic, grant, &right)?)?;
            if !set.is_empty() {
                return Ok(Some((set, self.witness_target(grant, &right), right)));
            }
        }
        Ok(None)
    }

    /// What a witness of a grant asks about. Tokens that are granted on a project are for its accounts.
    fn witness_target(&self, grant: &Grant, right: &Right) -> Target {
        let is_inherited = grant.target.is_container() && right.token_permission().is_some();
        let account = is_inherited.then(|| self.spread().usable_account_under(&grant.target));
        account.flatten().unwrap_or_else(|| grant.target.clone())
    }
}
