//! The ids and numbers of projects, with stand-ins for those that no input gives.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use federant_core::Setup;
use federant_core::names::{POOLS, is_number};
use federant_core::setup::{Assumption, Basis};
use federant_core::source::{Located, Span};
use indexmap::IndexMap;

use super::stand_ins::{Segment, StandIns};
use crate::value::{Digest, Unknown, Value};

const STAND_IN_PREFIX: &str = "9999";
const NAMELESS: &str = "unknown-project-";
const NUMBER_LENGTH: usize = 12;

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
    pub(super) stand_ins: StandIns,
    /// The ids of the declared pools, the emails of the declared accounts, and the names of roles.
    pub(super) pool_ids: Vec<Value>,
    pub(super) emails: Vec<Value>,
    pub(super) roles: Vec<Value>,
    declared_accounts: Option<Rc<HashSet<String>>>,
    pub(super) service_agents: HashSet<Digest>,
    /// The symbols that members have where a project's number belongs.
    pub(super) number_symbols: HashSet<Digest>,
    /// For such a symbol, the project of the pool that its own root declares.
    pub(super) number_owners: HashMap<Digest, String>,
    pub(super) assumptions: Vec<Located<Assumption>>,
    /// The roots' variables that were read, and whether a symbol took the place of an empty list or map.
    pub(crate) filled: HashMap<String, bool>,
    /// Those that must stay empty.
    kept_empty: HashSet<String>,
}

pub(super) struct Unnamed {
    pub(super) id: String,
    pub(super) basis: Basis,
    unknown: Rc<Unknown>,
    span: Span,
}

impl Unnamed {
    /// What a token is compared with may be made up only as a symbol, which is known as such.
    fn is_named(&self) -> bool {
        self.basis != Basis::StandIn || !self.id.starts_with(NAMELESS)
    }

    /// `pieces` with the id in place of the project's own pieces, if they start with those.
    fn starting(&self, pieces: &[Value]) -> Option<Vec<Value>> {
        let whole = Value::unknown(Rc::clone(&self.unknown), &self.span);
        let own = whole.pieces();
        let (start, rest) = pieces.split_at_checked(own.len())?;
        let (mut before, mut after) = ("", "");
        for (at, (own, piece)) in own.iter().zip(start).enumerate() {
            match (own.as_str(), piece.as_str()) {
                (Some(own), Some(text)) if at == 0 => before = text.strip_suffix(own)?,
                (Some(own), Some(text)) if at + 1 == start.len() => {
                    after = text.strip_prefix(own)?
                }
                _ if Digest::of("", [own]) == Digest::of("", [piece]) => {}
                _ => return None,
            }
        }
        let id = Value::text(format!("{before}{}{after}", self.id), &self.span);
        Some(std::iter::once(id).chain(rest.iter().cloned()).collect())
    }
}

impl Names {
    /// Whether what was evaluated so far holds numbers that have been replaced.
    pub(crate) fn take_stale(&mut self) -> bool {
        std::mem::take(&mut self.is_stale)
    }

    pub(crate) fn has_symbols(&self) -> bool {
        !self.stand_ins.is_off
    }

    pub(crate) fn may_fill(&self, variable: &str) -> bool {
        self.has_symbols() && !self.kept_empty.contains(variable)
    }

    /// An empty default is what it seems if the other version of the set-up has a real value for it.
    /// So adding the first repository to a list is a gain, and not one unknown in place of another.
    pub(crate) fn keep_empty_as_in(&mut self, other: &Self) {
        for (variable, is_filled) in &self.filled {
            if *is_filled && other.filled.get(variable) == Some(&false) {
                self.kept_empty.insert(variable.clone());
                self.is_stale = true;
            }
        }
    }

    /// The id of the project that an attribute names by id, by number or as `projects/ID`.
    pub(super) fn id_of(&mut self, project: &Value) -> String {
        let project = project.after("projects/");
        let Some(unknown) = project.as_unknown() else {
            let text = project.to_text().unwrap_or_default();
            return self.projects.get(&*text).cloned().unwrap_or_else(|| text.into_owned());
        };
        let unnamed = self.unnamed.entry(unknown.identity).or_insert_with(|| {
            // Digits alone would pass for the project's number.
            if unknown.name().is_some() && !self.stand_ins.is_off {
                self.stand_ins.settle(unknown, &[Segment::mark("project-", "", "")]);
            }
            let [a, b, c, ..] = unknown.identity.0;
            let nameless = || format!("{NAMELESS}{}", const_hex::encode([a, b, c]));
            Unnamed {
                id: self
                    .stand_ins
                    .name(&project)
                    .filter(|id| !is_number(id))
                    .unwrap_or_else(nameless),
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
        let mut free = stand_in_numbers(id).filter(|number| !self.projects.contains_key(number));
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

    /// Adds the symbols, and what was assumed about them and about the ids of projects.
    pub(super) fn add_to(&self, setup: &mut Setup) {
        let used = self.unnamed.values().filter(|unnamed| self.used_ids.contains(&unnamed.id));
        setup.assumptions.extend(used.map(|Unnamed { id, basis, unknown, span }| {
            let (cause, remedy) = (unknown.cause.to_string(), unknown.remedy.to_string());
            span.holding(Assumption::ProjectId { cause, remedy, id: id.clone(), basis: *basis })
        }));
        setup.assumptions.extend(self.assumptions.iter().cloned());
        let compared = self.stand_ins.assumption();
        setup.assumptions.extend(compared.map(|(span, it)| span.holding(Assumption::Other(it))));
        setup.symbols = self.stand_ins.symbols();
    }

    /// The emails of the declared accounts, with their stand-ins.
    pub(super) fn declared_accounts(&mut self) -> Rc<HashSet<String>> {
        if let Some(known) = &self.declared_accounts {
            return Rc::clone(known);
        }
        let emails = std::mem::take(&mut self.emails).into_iter();
        let emails = emails.filter_map(|email| Some(self.name(&email).as_str()?.to_owned()));
        let emails = Rc::new(emails.collect());
        Rc::clone(self.declared_accounts.insert(emails))
    }

    /// A string, with the id of a project in each hole that stands for one.
    pub(super) fn with_projects(&mut self, text: &Value) -> Value {
        if text.as_unknown().is_none() {
            return text.clone();
        }
        let (mut pieces, mut is_past_pool) = (text.pieces().to_vec(), false);
        for at in 0..pieces.len() {
            let Some(rest @ [first, ..]) = pieces.get(at..) else { break };
            is_past_pool |= first.as_str().is_some_and(|text| text.contains(POOLS));
            let mut projects = self.unnamed.values().filter(|it| !is_past_pool || it.is_named());
            let Some((unnamed, with_id)) = projects.find_map(|it| Some((it, it.starting(rest)?)))
            else {
                continue;
            };
            self.used_ids.insert(unnamed.id.clone());
            pieces.splice(at.., with_id);
        }
        Value { sensitive: text.sensitive, ..Value::joined(pieces, &text.span) }
    }

    /// A member or an audience that has a symbol where the number belongs, and names a pool that
    /// just one project has. The symbol is taken for that project's number, as a literal would be.
    pub(super) fn numbered(&mut self, name: &Value) -> Value {
        let name = self.with_projects(name);
        let Some((hole, project)) = number_symbol(&name)
            .filter(|hole| self.number_symbols.contains(&hole.identity))
            .and_then(|hole| {
                let own = self.number_owners.get(&hole.identity).cloned();
                Some((hole, self.only_project_with_pool(&name).or(own)?))
            })
        else {
            return name;
        };
        let Unknown { cause, remedy, identity, .. } = hole;
        let sentence = format!(
            "{cause}, so it is taken to be the number of the project `{project}`; {remedy}"
        );
        self.assumptions.push(name.span.holding(Assumption::Other(sentence)));
        let number = Value::text(self.number(&project), &name.span);
        let pieces = name.pieces().iter().map(|piece| match piece.as_unknown() {
            Some(unknown) if unknown.identity == *identity => number.clone(),
            _ => piece.clone(),
        });
        Value::joined(pieces, &name.span)
    }

    fn only_project_with_pool(&self, name: &Value) -> Option<String> {
        let rest = self.stand_ins.sketch(&name.after(POOLS))?;
        let [only] = self.pools.get(rest.split('/').next()?)?.as_slice() else { return None };
        Some(only.clone())
    }
}

/// The numbers that may be made up for a project. It gets the first that no other has, so that it
/// has the same one on every machine.
pub fn stand_in_numbers(id: &str) -> impl Iterator<Item = String> + use<> {
    let [a, b, c, d, ..] = Digest::of(id, []).0;
    let seeds = u64::from(u32::from_le_bytes([a, b, c, d]))..;
    seeds.map(|seed| format!("{STAND_IN_PREFIX}{:08}", seed % 100_000_000))
}

/// The symbol in `.../projects/${var.number}/locations/global/workloadIdentityPools/...`.
pub(super) fn number_symbol(name: &Value) -> Option<&Unknown> {
    name.pieces().array_windows().find_map(|[before, hole, after]| {
        let is_there =
            before.as_str()?.ends_with("projects/") && after.as_str()?.starts_with(POOLS);
        hole.as_unknown().filter(|hole| is_there && hole.name().is_some()).map(Rc::as_ref)
    })
}
