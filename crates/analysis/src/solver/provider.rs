//! The tokens that pass a provider's stages: the counterpart of `Provider::trace`.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use federant_core::cel::{Expression, Type};
use federant_core::credential::CredentialRules;
use federant_core::member::Selector;
use federant_core::policy::{GROUPS, Identity, Provider, SUBJECT};
use federant_core::refusal::Defect;
use federant_core::setup::{self, ProviderKind, UnknownValue};
use rustc_hash::FxHashMap;

use super::evaluate::Evaluator;
use super::issuer::Issuer;
use super::language::Language;
use super::meaning::{Aspect, Meaning, Path, Root, UnknownInput, Variable};
use super::strangers::{Literals, TENANT};
use super::text::{Comparisons, Piece, Text};
use super::value::{Failure, Outcomes, Value};
use super::{Set, Solved, Solver, Token};

/// The limits on the size of mapped values are left out, so the sets may hold tokens that the engine
/// refuses for that reason alone.
pub(crate) struct SymbolicProvider<'a> {
    pub(crate) provider: &'a Provider,
    declared: Option<&'a setup::Provider>,
    pub(crate) issuer: Rc<Issuer>,
    /// By key. A value that the mapping does not keep is missing.
    mapped: BTreeMap<String, Outcomes>,
    /// The tokens that pass every stage, those of a stranger who forges `sub` included.
    pub(crate) open_to: Set,
    /// The tokens that pass every stage.
    pub(crate) admitted: Set,
    /// The tokens for which the condition holds, whatever the other stages say.
    pub(crate) condition: Set,
    /// The tokens whose mapping fails because a claim has another type than the mapping expects.
    pub(crate) mistyped: Set,
    /// The keys, or `attribute_condition`, that give the wrong type whenever they give a value.
    pub(crate) wrong_types: Vec<&'a str>,
    pub(crate) literals: Literals,
    /// The variables that the condition compares with `true` or `false`, though they are texts.
    pub(crate) unquoted_flags: Vec<Variable>,
    /// The tokens of each repository whose jobs have been judged, by its name.
    pub(crate) of_repositories: RefCell<BTreeMap<String, Set>>,
    pub(crate) admitted_tokens: RefCell<AdmittedTokens>,
    strangers: OnceCell<Solved<Set>>,
}

/// By a set and whether its token is to be shown, one token that the engine has admitted. A member
/// is often bound on many targets.
type AdmittedTokens = FxHashMap<(Set, bool), (Arc<Token>, Identity)>;

impl<'a> SymbolicProvider<'a> {
    pub(crate) fn new(
        solver: &Solver,
        issuer: Rc<Issuer>,
        provider: &'a Provider,
        declared: Option<&'a setup::Provider>,
    ) -> Solved<Self> {
        let mut symbolic = Self {
            provider,
            declared,
            open_to: issuer.possible,
            issuer,
            mapped: BTreeMap::new(),
            admitted: Set::NONE,
            condition: Set::ALL,
            mistyped: Set::NONE,
            wrong_types: Vec::new(),
            literals: Literals::default(),
            unquoted_flags: Vec::new(),
            of_repositories: RefCell::default(),
            admitted_tokens: RefCell::default(),
            strangers: OnceCell::new(),
        };
        let mapping = symbolic.run_mapping(solver)?;
        symbolic.condition = symbolic.run_condition(solver)?;
        symbolic.open_to = solver.all([
            symbolic.credential(solver)?,
            symbolic.open_to,
            mapping,
            symbolic.condition,
        ])?;
        symbolic.admitted = solver.and(symbolic.open_to, symbolic.issuer.expected)?;
        Ok(symbolic)
    }

    /// Whether it is left to the members to keep strangers out.
    pub(crate) fn may_admit_strangers(&self, solver: &Solver) -> bool {
        let find = || solver.ask(|| solver.unnamed(self.open_to, TENANT, &self.literals));
        self.provider.is_shared() && !self.strangers.get_or_init(find).is_ok_and(Set::is_empty)
    }

    /// The tokens, admitted or not, that a member with this selector takes in.
    pub(crate) fn selected(&self, solver: &Solver, selector: &Selector) -> Solved<Set> {
        let (key, wanted) = match selector {
            Selector::WholePool => return Ok(Set::ALL),
            Selector::Subject(value) => (SUBJECT.to_owned(), value),
            Selector::Group(value) => (GROUPS.to_owned(), value),
            Selector::Attribute { name, value } => (format!("attribute.{name}"), value),
        };
        let selected = self.mapped_to(solver, &key, wanted, selector)?;
        let has_other_forms = || {
            self.issuer.has_other_subjects() && self.issuer.is_subject(solver, self.mapped(&key))
        };
        if selected.is_empty() && has_other_forms() {
            return solver.whether(Root::Subject(wanted.clone()));
        }
        Ok(selected)
    }

    fn mapped_to(
        &self,
        solver: &Solver,
        key: &str,
        wanted: &str,
        selector: &Selector,
    ) -> Solved<Set> {
        let purpose = || format!("selects {selector}");
        let Some(outcomes) = self.mapped.get(key) else {
            return match self.provider.mapping() {
                Err(Defect::Unknown(unknown)) => solver.whether_unknown(unknown, &purpose()),
                _ => Ok(Set::NONE),
            };
        };
        // Where a thousand providers each have a prefix, this settles nearly every pair.
        let starts_otherwise = |value: &Value| match value {
            Value::Text(text) => {
                matches!(text.pieces(), [Piece::Literal(start), ..] if !wanted.starts_with(start))
            }
            other => matches!(other, Value::Failure(_)),
        };
        if outcomes.iter().all(|(_, value)| starts_otherwise(value)) {
            return Ok(Set::NONE);
        }
        let (word, item) = (Language::word(wanted), Value::Text(Text::literal(wanted)));
        solver.passing(outcomes, |value| match value {
            Value::Text(text) => solver.holds(text, &word),
            Value::Failure(_) => Ok(Set::NONE),
            list => self.evaluator(solver).is_in(&item, list)?.map_or_else(
                || solver.whether(Root::opaque("google.groups", format!("{list:?} {}", purpose()))),
                Ok,
            ),
        })
    }

    /// What the mapping gives for a key, such as `google.subject`.
    pub(crate) fn mapped(&self, key: &str) -> Option<&Outcomes> {
        self.mapped.get(key)
    }

    /// The tokens that get a value for `key` here, and may get another or none from `other`.
    pub(crate) fn mapped_otherwise(&self, solver: &Solver, other: &Self, key: &str) -> Solved<Set> {
        let mut sets = Vec::new();
        for (ours, value) in self.mapped(key).into_iter().flat_map(Outcomes::iter) {
            let same = match other.mapped(key) {
                _ if matches!(value, Value::Failure(_)) => continue,
                Some(theirs) => solver.passing(theirs, |theirs| Ok((theirs == value).into()))?,
                None => Set::NONE,
            };
            sets.push(solver.minus(ours, same)?);
        }
        solver.any(sets)
    }

    /// The tokens in which a claim is this text.
    pub(crate) fn claim_is(&self, solver: &Solver, name: &str, text: &str) -> Solved<Set> {
        solver.passing(&self.claim(solver, name)?, |value| match value {
            Value::Text(claim) => solver.holds(claim, &Language::word(text)),
            _ => Ok(Set::NONE),
        })
    }

    /// Equal for two providers only if they map every token alike.
    pub(crate) fn mapping_identity(&self) -> String {
        // An unknown mapping shows in the variables that stand for its values.
        format!("{:?}", (&self.mapped, self.issuer.has_other_subjects()))
    }

    /// The tokens whose `aud` the provider accepts.
    pub(crate) fn audience(&self, solver: &Solver) -> Solved<Set> {
        let Some(ProviderKind::Oidc(oidc)) =
            self.declared.and_then(|declared| declared.kind.known())
        else {
            return Ok(Set::ALL);
        };
        let accepted = match self.audiences(oidc) {
            Ok(accepted) => accepted,
            Err(unknown) => return solver.whether_unknown(&unknown, "accepts"),
        };
        let words = Language::any_of(&Vec::from_iter(accepted.iter().map(String::as_str)))?;
        solver.passing(&self.claim(solver, "aud")?, |value| match value {
            Value::Text(text) => solver.holds(text, &words),
            Value::FreeList(path) => {
                let has = |audience: &String| {
                    let item = Meaning::Free(path.clone(), Aspect::Item(audience.clone()));
                    solver.is(solver.variable(item), "yes")
                };
                solver.any(accepted.iter().map(has).collect::<Solved<Vec<_>>>()?)
            }
            _ => Ok(Set::NONE),
        })
    }

    fn audiences(&self, oidc: &setup::Oidc) -> Result<Vec<String>, UnknownValue> {
        let name = self.provider.name();
        Ok(match oidc.allowed_audiences.as_ref().map(setup::Setting::get).transpose()? {
            Some(allowed) if !allowed.is_empty() => allowed.clone(),
            _ => vec![name.token_audience(), name.audience()],
        })
    }

    /// Whether the issuer decides `aud`, so that it cannot be chosen to fit.
    fn has_fixed_audience(&self) -> bool {
        self.issuer.model.is_some_and(|model| {
            model.part("aud").is_none() && model.paths().any(|path| path == "aud")
        })
    }

    /// Whether `aud` has a bearing beyond the credential stage, or cannot be chosen to fit.
    pub(super) fn minds_audience(&self) -> bool {
        self.has_fixed_audience() || self.provider.reads().may_read("assertion", "aud")
    }

    fn credential(&mut self, solver: &Solver) -> Solved<Set> {
        let may_accept = |unknown: &UnknownValue| solver.whether_unknown(unknown, "accepts");
        match (self.provider.credential(), self.declared.and_then(|declared| declared.kind.known()))
        {
            (Err(refusal), _) => refusal.unknown().map_or(Ok(Set::NONE), may_accept),
            (Ok(CredentialRules::Oidc(rules)), declared) => {
                // Such an audience names the customer.
                if let (Some(ProviderKind::Oidc(oidc)), true) =
                    (declared, self.has_fixed_audience())
                {
                    let literals = self.audiences(oidc).unwrap_or_default();
                    self.literals = self.literals.with(Comparisons::of_literals(literals));
                }
                let refusal = rules.issuer().err();
                let issuer = refusal
                    .as_ref()
                    .and_then(|refusal| refusal.unknown())
                    .map_or(Ok(Set::ALL), may_accept)?;
                let audience =
                    if self.minds_audience() { self.audience(solver)? } else { Set::ALL };
                solver.all([issuer, audience, self.filled(solver, &self.claim(solver, "sub")?)?])
            }
            (_, Some(ProviderKind::Aws(aws))) => match aws.account_id.get() {
                Ok(account) => {
                    self.literals = self.literals.and(account);
                    self.issuer.part_is(solver, "account", account)
                }
                Err(unknown) => may_accept(&unknown),
            },
            _ => Ok(Set::ALL),
        }
    }

    fn run_mapping(&mut self, solver: &Solver) -> Solved<Set> {
        let rules = match self.provider.mapping() {
            Ok(rules) => rules,
            Err(Defect::Unknown(unknown)) => {
                // The condition may read any key.
                let reads = self.provider.reads();
                let attributes = reads.fields("attribute").map(|name| format!("attribute.{name}"));
                for key in attributes.chain([SUBJECT, GROUPS].map(str::to_owned)) {
                    self.mapped.insert(key.clone(), unknown_value(solver, unknown, &key)?);
                }
                return Ok(Set::ALL);
            }
            Err(Defect::Invalid(_)) => return Ok(Set::NONE),
        };
        let (mut passes, mut mapped) = (Set::ALL, BTreeMap::new());
        for (key, expression) in rules {
            let outcomes = match expression {
                Ok(expression)
                    if expression.result() == Type::Bool && key.starts_with("attribute.") =>
                {
                    let outcomes = self.mapping_outcomes(solver, expression)?;
                    perhaps_as_text(solver, key, &outcomes)?
                }
                Ok(expression) => self.mapping_outcomes(solver, expression)?,
                Err(Defect::Unknown(unknown)) => unknown_value(solver, unknown, key)?,
                Err(Defect::Invalid(_)) => {
                    any_value(solver, invalid(self.written_mapping(key)), key)?
                }
            };
            let is_kept = |value: &Value| match value {
                Value::Text(_) => key != GROUPS,
                Value::List(items) => {
                    key == GROUPS && items.iter().all(|i| matches!(i, Value::Text(_)))
                }
                Value::FreeList(_) | Value::Split(..) => key == GROUPS,
                _ => false,
            };
            let is_unset =
                |value: &Value| matches!(value, Value::Null | Value::Failure(Failure::Missing));
            let is_mistyped =
                |v: &Value| !is_kept(v) && !is_unset(v) && *v != Value::Failure(Failure::Other);
            let mistyped = solver.passing(&outcomes, |value| Ok(is_mistyped(value).into()))?;
            if outcomes.iter().any(|(_, value)| is_kept(value)) {
                self.mistyped = solver.or(self.mistyped, mistyped)?;
            } else if !mistyped.is_empty() {
                self.wrong_types.push(key);
            }
            let passing = match key {
                SUBJECT => self.filled(solver, &outcomes),
                _ => solver
                    .passing(&outcomes, |value| Ok((is_kept(value) || is_unset(value)).into())),
            };
            passes = solver.and(passes, passing?)?;
            let kept = solver.each(&outcomes, |value| match is_kept(value) {
                true => Ok(value.clone().into()),
                false => Ok(Failure::Missing.into()),
            });
            mapped.insert(key.to_owned(), kept?);
        }
        let values = mapped.values().flat_map(Outcomes::texts).map(|(_, text)| text.clone());
        self.literals =
            self.literals.with(Comparisons { values: values.collect(), ..Comparisons::default() });
        self.mapped = mapped;
        Ok(passes)
    }

    /// Large set-ups repeat the same few mappings.
    fn mapping_outcomes(&mut self, solver: &Solver, expression: &Expression) -> Solved<Outcomes> {
        let known = self.issuer.mappings.borrow().get(expression.text()).cloned();
        let (outcomes, comparisons) = match known {
            Some(known) => known,
            None => {
                let evaluated = self.evaluate(solver, expression)?;
                self.issuer
                    .mappings
                    .borrow_mut()
                    .insert(expression.text().to_owned(), evaluated.clone());
                evaluated
            }
        };
        self.literals = self.literals.with(comparisons);
        Ok(outcomes)
    }

    fn run_condition(&mut self, solver: &Solver) -> Solved<Set> {
        let (outcomes, comparisons) = match self.provider.condition() {
            None => return Ok(Set::ALL),
            Some(Err(Defect::Invalid(_))) => {
                let written = self.declared.and_then(|it| it.attribute_condition.as_ref()?.known());
                return solver.whether(invalid(written));
            }
            Some(Err(Defect::Unknown(unknown))) => {
                return solver
                    .whether_unknown(unknown, &format!("holds with {}", self.mapping_identity()));
            }
            Some(Ok(condition)) => self.evaluate(solver, condition)?,
        };
        self.unquoted_flags = comparisons.flags.iter().flat_map(Text::variables).collect();
        self.literals = self.literals.with(comparisons);
        let gives = |test: fn(&Value) -> bool| outcomes.iter().any(|(_, value)| test(value));
        if !gives(|value| matches!(value, Value::Bool(_)))
            && gives(|value| !matches!(value, Value::Failure(Failure::Missing | Failure::Other)))
        {
            self.wrong_types.push("attribute_condition");
        }
        solver.passing(&outcomes, |value| Ok((*value == Value::Bool(true)).into()))
    }

    fn written_mapping(&self, key: &str) -> Option<&'a String> {
        let entries = self.declared?.attribute_mapping.as_ref()?.known()?;
        entries.iter().find(|entry| entry.key.value == key)?.expression.known()
    }

    /// The tokens for which another condition would hold, and what it names.
    pub(crate) fn try_condition(
        &self,
        solver: &Solver,
        condition: &Expression,
    ) -> Solved<(Set, Literals)> {
        let (outcomes, comparisons) = self.evaluate(solver, condition)?;
        let holds = solver.passing(&outcomes, |value| Ok((*value == Value::Bool(true)).into()))?;
        Ok((holds, self.literals.with(comparisons)))
    }

    fn evaluate(
        &self,
        solver: &Solver,
        expression: &Expression,
    ) -> Solved<(Outcomes, Comparisons)> {
        let evaluator = self.evaluator(solver);
        Ok((evaluator.evaluate(&expression.term())?, evaluator.comparisons.into_inner()))
    }

    fn evaluator<'s>(&'s self, solver: &'s Solver) -> Evaluator<'s> {
        Evaluator {
            solver,
            issuer: &self.issuer,
            mapped: &self.mapped,
            comparisons: RefCell::default(),
        }
    }

    pub(crate) fn claim(&self, solver: &Solver, name: &str) -> Solved<Outcomes> {
        self.issuer.claim(solver, &Path::from(Root::Claims).child(name))
    }

    /// The tokens for which the value is a text that is not empty.
    fn filled(&self, solver: &Solver, outcomes: &Outcomes) -> Solved<Set> {
        solver.passing(outcomes, |value| match value {
            Value::Text(text) if text.fixed_length() > 0 => Ok(Set::ALL),
            Value::Text(text) => solver.not(solver.holds(text, &Language::word(""))?),
            _ => Ok(Set::NONE),
        })
    }
}

fn invalid(written: Option<&String>) -> Root {
    Root::Invalid(format!("`{}` does not compile", written.map_or("", |text| text.trim())))
}

/// Google asks for a string, yet GitLab's guide maps a boolean and binds `attribute.NAME/true`.
fn perhaps_as_text(solver: &Solver, key: &str, outcomes: &Outcomes) -> Solved<Outcomes> {
    let as_text = solver.each(outcomes, |value| match value {
        Value::Bool(value) => Ok(Value::Text(Text::literal(&value.to_string())).into()),
        other => Ok(other.clone().into()),
    })?;
    let is_taken = solver.whether(Root::Invalid(format!("`{key}` is mapped to a boolean")))?;
    solver.first_of([(is_taken, as_text)], Failure::Other)
}

fn unknown_value(solver: &Solver, unknown: &UnknownValue, key: &str) -> Solved<Outcomes> {
    any_value(solver, Root::Unknown(UnknownInput(unknown.clone()), key.to_owned()), key)
}

/// A mapped value that may be anything of its type, or unset.
fn any_value(solver: &Solver, root: Root, key: &str) -> Solved<Outcomes> {
    let value = match key {
        GROUPS => Value::FreeList(root.clone().into()),
        _ => Value::Text(solver.variable(Meaning::Free(root.clone().into(), Aspect::Text)).into()),
    };
    solver.first_of([(solver.whether(root)?, value.into())], Failure::Missing)
}
