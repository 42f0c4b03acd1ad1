//! The ids and numbers of projects, with stand-ins for those that no input gives.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use federant_core::Setup;
use federant_core::names::is_number;
use federant_core::setup::{Assumption, Basis};
use federant_core::source::{Located, Span};
use indexmap::IndexMap;

use crate::value::{Digest, Form, Unknown, Value};

const STAND_IN_PREFIX: &str = "9999";
const NUMBER_LENGTH: usize = 12;

pub(super) const POOLS: &str = "/locations/global/workloadIdentityPools/";

#[derive(Default)]
pub(crate) struct Names {
    /// By project id. A number with no basis is a fact.
    pub(super) numbers: HashMap<String, (String, Option<Basis>)>,
    /// The other way round.
    pub(super) projects: HashMap<String, String>,
    /// The projects whose ids are unknown, by the identity of the unknown.
    pub(super) unnamed: IndexMap<Digest, Unnamed>,
    /// The projects that declare a pool of each id.
    pub(super) pools: HashMap<String, Vec<String>>,
    pub(super) emails_by_unique_id: HashMap<String, String>,
    /// The ids of the projects whose id or number has found its way into the set-up.
    used_ids: HashSet<String>,
    used_numbers: IndexMap<String, Span>,
    /// The projects that must keep their stand-in numbers.
    pub(super) pinned: HashSet<String>,
    /// Whether a number that was handed out has been replaced since.
    pub(super) is_stale: bool,
}

pub(super) struct Unnamed {
    pub(super) id: String,
    pub(super) basis: Basis,
    unknown: Rc<Unknown>,
    span: Span,
}

impl Names {
    /// Whether what was evaluated so far holds numbers that have been replaced.
    pub(crate) fn take_stale(&mut self) -> bool {
        std::mem::take(&mut self.is_stale)
    }

    /// The id of the project that an attribute names by id, by number or as `projects/ID`.
    pub(super) fn id_of(&mut self, project: &Value) -> String {
        let project = project.after("projects/");
        let Some(unknown) = project.as_unknown() else {
            let text = project.to_text().unwrap_or_default();
            return self.projects.get(&*text).cloned().unwrap_or_else(|| text.into_owned());
        };
        let unnamed = self.unnamed.entry(unknown.identity).or_insert_with(|| {
            let [a, b, c, ..] = unknown.identity.0;
            Unnamed {
                id: format!("unknown-project-{}", const_hex::encode([a, b, c])),
                basis: Basis::StandIn,
                unknown: Rc::clone(unknown),
                span: project.span.clone(),
            }
        });
        unnamed.id.clone()
    }

    /// Like [`id_of`](Self::id_of), for a project that becomes part of the set-up.
    pub(super) fn use_project(&mut self, project: &Value) -> String {
        let id = self.id_of(project);
        if project.as_unknown().is_some() {
            self.used_ids.insert(id.clone());
        }
        id
    }

    pub(super) fn number_of(&mut self, project: &Value) -> String {
        let id = self.id_of(project);
        self.number(&id)
    }

    pub(super) fn number(&mut self, id: &str) -> String {
        if is_number(id) {
            return id.to_owned();
        }
        if let Some((number, _)) = self.numbers.get(id) {
            return number.clone();
        }
        let [a, b, c, d, ..] = Digest::of(id, []).0;
        let candidates = (u64::from(u32::from_le_bytes([a, b, c, d]))..)
            .map(|seed| format!("{STAND_IN_PREFIX}{:08}", seed % 100_000_000));
        let mut free = candidates.filter(|number| !self.projects.contains_key(number));
        let number = free.next().unwrap_or_default();
        self.assign(id, &number, Some(Basis::StandIn));
        number
    }

    pub(super) fn assign(&mut self, id: &str, number: &str, basis: Option<Basis>) {
        let before = self.numbers.insert(id.to_owned(), (number.to_owned(), basis));
        self.is_stale |= before.is_some_and(|(before, _)| before != number);
        self.projects.insert(number.to_owned(), id.to_owned());
    }

    /// Whether nothing better than a stand-in is known for the project's number.
    pub(super) fn lacks_number(&self, id: &str) -> bool {
        !is_number(id)
            && self.numbers.get(id).is_none_or(|(_, basis)| *basis == Some(Basis::StandIn))
    }

    /// Notes the assumed numbers in a text that becomes part of the set-up.
    pub(super) fn use_numbers_in(&mut self, text: &str, span: &Span) {
        let runs =
            text.split(|c: char| !c.is_ascii_digit()).filter(|run| run.len() == NUMBER_LENGTH);
        for id in runs.filter_map(|run| self.projects.get(run)) {
            if self.numbers.get(id).is_some_and(|(_, basis)| basis.is_some()) {
                self.used_numbers.entry(id.clone()).or_insert_with(|| span.clone());
            }
        }
    }

    /// The number for the set-up, and what it rests on. A stand-in is given only if it is needed.
    pub(super) fn settle(&mut self, id: &str, has_pools: bool) -> Option<(String, Option<Basis>)> {
        if !has_pools && !self.used_numbers.contains_key(id) && !is_number(id) {
            return self.numbers.get(id).filter(|(_, basis)| basis.is_none()).cloned();
        }
        let number = self.number(id);
        Some((number, self.numbers.get(id).and_then(|(_, basis)| *basis)))
    }

    /// The projects whose assumed numbers are in the set-up, each with the first place.
    pub(super) fn used_numbers(&self) -> Vec<Located<String>> {
        self.used_numbers.iter().map(|(id, span)| span.holding(id.clone())).collect()
    }

    /// A `federant.yaml` that is read by itself gets only the numbers that were given.
    pub(crate) fn number_projects(&self, mut setup: Setup) -> Setup {
        for project in setup.projects.iter_mut().filter(|project| project.number.is_none()) {
            let given = self.numbers.get(&project.id.value).filter(|(_, basis)| basis.is_none());
            project.number = given.map(|(number, _)| project.id.span.holding(number.clone()));
        }
        setup
    }

    pub(super) fn assumed_ids(&self) -> impl Iterator<Item = Located<Assumption>> {
        let used = self.unnamed.values().filter(|unnamed| self.used_ids.contains(&unnamed.id));
        used.map(|Unnamed { id, basis, unknown, span }| {
            let (cause, remedy) = (unknown.cause.to_string(), unknown.remedy.to_string());
            span.holding(Assumption::ProjectId { cause, remedy, id: id.clone(), basis: *basis })
        })
    }

    /// A name, with the id of a project in each hole that stands for one. Holes after a pool's id
    /// are left: what is matched against a token must never be made up.
    pub(super) fn filled(&mut self, name: &Value) -> Value {
        if name.as_unknown().is_none() {
            return name.clone();
        }
        let mut pieces = Vec::new();
        self.fill(name, &mut pieces, &mut false);
        Value::joined(pieces, &name.span)
    }

    fn fill(&mut self, value: &Value, pieces: &mut Vec<Value>, is_past_pool: &mut bool) {
        let Some(unknown) = value.as_unknown() else {
            *is_past_pool |= value.as_str().is_some_and(|text| text.contains(POOLS));
            return pieces.push(value.clone());
        };
        match (self.unnamed.get(&unknown.identity).filter(|_| !*is_past_pool), &unknown.form) {
            (Some(unnamed), _) => {
                self.used_ids.insert(unnamed.id.clone());
                pieces.push(Value::text(unnamed.id.as_str(), &value.span));
            }
            (None, Form::Text(inner)) => {
                inner.iter().for_each(|piece| self.fill(piece, pieces, is_past_pool));
            }
            (None, _) => pieces.push(value.clone()),
        }
    }

    /// For a name such as `.../projects/${var.project_number}/.../POOL` whose hole is plainly meant
    /// for the number of the one project that has this pool: the name, and what was assumed.
    pub(super) fn numbered(&mut self, name: &Value) -> Option<(Value, Assumption)> {
        let Form::Text(pieces) = &name.as_unknown()?.form else { return None };
        let [before, hole, after, rest @ ..] = pieces.as_slice() else { return None };
        let cause = &hole.as_unknown()?.cause;
        let pool = after.as_str()?.strip_prefix(POOLS)?.split('/').next()?;
        let [project] = self.pools.get(pool)?.as_slice() else { return None };
        if !before.as_str()?.ends_with("/projects/") || !cause.to_lowercase().contains("num") {
            return None;
        }
        let (project, remedy) = (project.clone(), &hole.as_unknown()?.remedy);
        let number = Value::text(self.number(&project), &hole.span);
        let pieces = [before, &number, after].into_iter().chain(rest).cloned();
        let sentence = format!(
            "{cause}, so it is taken to be the number of the project `{project}`; {remedy}"
        );
        Some((Value::joined(pieces, &name.span), Assumption::Other(sentence)))
    }
}
