//! Follows `terraform_remote_state` to the root that writes the state.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use federant_core::setup::Assumption;

use super::parts::Part;
use crate::google::{Declared, Names};
use crate::paths::shown;
use crate::terraform::{Configuration, Fit, StateAddress, States};
use crate::value::Value;

/// Each root that is followed has an evaluator's frames on the stack.
const MAX_DEPTH: usize = 16;

/// The position of a part, and a workspace.
type StateKey = (usize, Option<String>);

/// The outputs of the roots, in one environment.
pub(super) struct Outputs<'a> {
    parts: &'a [Part],
    tags: &'a BTreeSet<String>,
    /// `None` if they cannot be worked out, or are being worked out.
    known: RefCell<HashMap<StateKey, Option<Value>>>,
    depth: RefCell<usize>,
    followed: RefCell<BTreeSet<usize>>,
}

impl<'a> Outputs<'a> {
    pub(super) fn new(parts: &'a [Part], tags: &'a BTreeSet<String>) -> Self {
        Self {
            parts,
            tags,
            known: RefCell::default(),
            depth: RefCell::default(),
            followed: RefCell::default(),
        }
    }

    /// The parts whose outputs were asked for since the last call.
    pub(super) fn take_followed(&self) -> BTreeSet<usize> {
        self.followed.take()
    }

    /// The one root that fits best.
    fn writer(&self, state: &Value, reader: &Path) -> Option<(usize, &'a Part, Fit)> {
        let asked = StateAddress::of_data_source(state, reader)?;
        let parts = self.parts.iter().enumerate();
        let fitting =
            parts.filter_map(|(at, part)| Some((at, part, part.state.as_ref()?.fit(&asked)?)));
        let mut fitting: Vec<_> = fitting.collect();
        let best = fitting.iter().map(|(.., fit)| *fit).max()?;
        fitting.retain(|(.., fit)| *fit == best);
        fitting.pop().filter(|_| fitting.is_empty())
    }

    /// `None` if the root has several environments, and nothing says which is meant.
    fn environment(&self, part: &Part, workspace: Option<&str>) -> Option<Configuration> {
        let is_asked = |tag: &String| self.tags.contains(tag) || Some(tag.as_str()) == workspace;
        let fitting = part
            .variants
            .iter()
            .filter(|it| part.variants.len() == 1 || it.choice.tags.iter().all(is_asked));
        let mut configuration =
            fitting.max_by_key(|it| it.choice.tags.len())?.configuration()?.clone();
        configuration.workspace = workspace.map(str::to_owned).or(configuration.workspace);
        Some(configuration)
    }
}

impl States for Outputs<'_> {
    fn outputs(
        &self,
        state: &Value,
        reader: &Path,
        names: &mut Names,
        declared: &mut Declared,
    ) -> Option<Value> {
        let (at, part, fit) = self.writer(state, reader)?;
        self.followed.borrow_mut().insert(at);
        let workspace = match state.field("workspace") {
            Some(name) => Some(name.as_str()?).filter(|name| *name != "default"),
            None => None,
        };
        let key = (at, workspace.map(str::to_owned));
        if !self.known.borrow().contains_key(&key) && *self.depth.borrow() < MAX_DEPTH {
            self.known.borrow_mut().insert(key.clone(), None);
            let configuration = self.environment(part, workspace)?;
            *self.depth.borrow_mut() += 1;
            let evaluated = configuration.outputs(names, self);
            *self.depth.borrow_mut() -= 1;
            let (outputs, its_own) = evaluated?;
            declared.sensitive.extend(its_own.sensitive);
            declared.assumptions.extend(its_own.assumptions);
            self.known.borrow_mut().insert(key.clone(), Some(outputs));
        }
        let outputs = self.known.borrow().get(&key)?.clone()?;
        if fit == Fit::Likely {
            let sentence = format!(
                "{} is taken to read the state of {}, which has the same name; its bucket is not given",
                shown(reader),
                shown(&part.path)
            );
            declared.assume(&state.span, Assumption::Other(sentence));
        }
        Some(outputs)
    }
}
