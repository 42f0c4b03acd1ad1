//! A solver's variables, and the values that each can have.

#![expect(clippy::indexing_slicing, reason = "variables are made by their solver alone")]

use std::rc::Rc;

use federant_core::issuers::{IssuerModel, Part};
use federant_core::setup::UnknownValue;

use super::language::Language;
use super::meaning::{Aspect, Meaning, Modelled, Root, UnknownInput, Variable};
use super::{Set, Solved, Solver};

impl Solver {
    pub(super) fn variable(&self, meaning: Meaning) -> Variable {
        let mut variables = self.variables.borrow_mut();
        let known = variables.meanings.get_index_of(&meaning);
        Variable(known.unwrap_or_else(|| {
            variables.domains.push(None);
            variables.has_uncertain |= meaning.uncertainty().is_some();
            variables.meanings.insert_full(meaning.into()).0
        }))
    }

    /// Gives a model's parts their order, in which a claim's text mostly has them too.
    pub(super) fn declare(&self, model: &IssuerModel) {
        for part in model.parts {
            self.part(part);
        }
    }

    pub(crate) fn part(&self, part: &'static Part) -> Variable {
        self.variable(Meaning::Part(Modelled(part)))
    }

    pub(crate) fn meaning(&self, variable: Variable) -> Rc<Meaning> {
        Rc::clone(&self.variables.borrow().meanings[variable.0])
    }

    pub(crate) fn part_of(&self, variable: Variable) -> Option<&'static Part> {
        match *self.variables.borrow().meanings[variable.0] {
            Meaning::Part(Modelled(part)) => Some(part),
            _ => None,
        }
    }

    pub(crate) fn uncertainty(&self, variable: Variable) -> Option<Root> {
        self.meaning(variable).uncertainty().cloned()
    }

    /// The tokens that are in `set` whatever the values that a reader could not work out.
    pub(crate) fn surely(&self, set: Set) -> Solved<Set> {
        let is_unknown = |variable| {
            matches!(self.uncertainty(variable), Some(Root::Unknown(..) | Root::Invalid(_)))
        };
        if self.is_exact(set) || !self.support(set).into_iter().any(is_unknown) {
            return Ok(set);
        }
        self.not(self.forget(self.not(set)?, is_unknown)?)
    }

    /// Whether it depends on the token alone whether a token is in `set`.
    pub(crate) fn is_exact(&self, set: Set) -> bool {
        !self.variables.borrow().has_uncertain
            || self.support(set).into_iter().all(|variable| self.uncertainty(variable).is_none())
    }

    /// The tokens in which `variable` has this value.
    pub(crate) fn is(&self, variable: Variable, value: &str) -> Solved<Set> {
        self.having(variable, &Language::word(value))
    }

    /// Stands for a fact that may or may not hold.
    pub(crate) fn whether(&self, root: Root) -> Solved<Set> {
        self.is(self.variable(Meaning::Free(root.into(), Aspect::Truth)), "yes")
    }

    /// Stands for a fact about an unknown value: the one that `purpose` names.
    pub(crate) fn whether_unknown(&self, unknown: &UnknownValue, purpose: &str) -> Solved<Set> {
        self.whether(Root::Unknown(UnknownInput(unknown.clone()), purpose.to_owned()))
    }

    /// All the values that a variable can have.
    pub(crate) fn domain(&self, variable: Variable) -> Solved<Language> {
        if let Some(domain) = &self.variables.borrow().domains[variable.0] {
            return Ok(domain.clone());
        }
        let domain = match &*self.meaning(variable) {
            Meaning::Part(Modelled(part)) if part.pattern.is_empty() => {
                Language::any_of(part.examples)
            }
            Meaning::Part(Modelled(part)) => self.pattern(part.pattern),
            Meaning::SubjectTemplate => Ok(Language::starting_with("")),
            Meaning::Free(_, Aspect::Text) => self.pattern("(?s:.)*"),
            Meaning::Free(_, Aspect::Digits) => self.pattern("0|-?[1-9][0-9]*"),
            Meaning::Free(_, Aspect::Item(_) | Aspect::Truth) => Language::any_of(&["yes", "no"]),
            Meaning::Free(path, Aspect::Kind) => Language::any_of(path.kinds()),
        }?;
        self.variables.borrow_mut().domains[variable.0] = Some(domain.clone());
        Ok(domain)
    }

    fn pattern(&self, pattern: &'static str) -> Solved<Language> {
        if let Some(language) = self.variables.borrow().by_pattern.get(pattern) {
            return Ok(language.clone());
        }
        let language = Language::matching(&format!("^(?:{pattern})$"))?;
        self.variables.borrow_mut().by_pattern.insert(pattern, language.clone());
        Ok(language)
    }
}
