//! A set of tokens in plain words.

use std::collections::BTreeMap;

use federant_core::issuers::{IssuerModel, Outline, Part, Role, RunKind};
use indexmap::IndexSet;

use crate::solver::{
    Aspect, Edit, Language, Meaning, Root, Set, Solved, Solver, SymbolicProvider, Variable,
};

/// Alternatives that are spelled out, of a set and of one value.
const MAX_SENTENCES: usize = 40;
const MAX_LISTED: usize = 20;

/// The switch that says whether a run has an environment, under this name in every table.
const HAS_ENVIRONMENT: &str = "has_environment";

type Path = BTreeMap<Variable, Language>;

/// Alternatives such as "any branch of any repository of owner 1000001". Of the claims that the
/// model does not describe, only those that a set among `tested` depends on are mentioned.
pub(crate) fn describe(
    solver: &Solver,
    symbolic: &SymbolicProvider<'_>,
    set: Set,
    tested: &[Set],
) -> Solved<Vec<String>> {
    let tested: Vec<Variable> = tested.iter().flat_map(|&set| solver.support(set)).collect();
    let is_beside_the_point = |variable| match &*solver.meaning(variable) {
        Meaning::Part(part) => part.0.noun.is_empty() && !is_spoken_switch(symbolic, part.0),
        Meaning::Free(path, _) => path.root != Root::Claims || !tested.contains(&variable),
        Meaning::SubjectTemplate => true,
    };
    let set = solver.forget(without_own_forks(solver, symbolic, set)?, is_beside_the_point)?;
    let (mut unsaid, mut sentences) = (set, IndexSet::new());
    for _ in 0..MAX_SENTENCES {
        if !unsaid.is_empty() {
            let path = widest(solver, first_path(solver, unsaid), set)?;
            let tokens = tokens_on(solver, &path)?;
            unsaid = solver.minus(unsaid, tokens)?;
            let outsiders = outside_events(solver, symbolic, &path, tokens)?;
            let sentence = Sentence { solver, model: symbolic.issuer.model, path }.write()?;
            sentences.insert(if outsiders.is_empty() {
                sentence
            } else {
                format!(
                    "{sentence}, also on events that outsiders cause, such as {}",
                    either(outsiders)
                )
            });
        }
    }
    sentences.extend((!unsaid.is_empty()).then(|| "and others".to_owned()));
    Ok(sentences.into_iter().collect())
}

/// Where nothing is asked of a fork's target, its runs there are simply the fork's own.
fn without_own_forks(solver: &Solver, symbolic: &SymbolicProvider<'_>, set: Set) -> Solved<Set> {
    let Some(fork) = symbolic.issuer.model.and_then(|model| model.outline.fork.as_ref()) else {
        return Ok(set);
    };
    let mut tested = solver.support(set).into_iter().filter_map(|it| solver.part_of(it));
    if tested.any(|part| fork.target.contains(&part.noun)) {
        return Ok(set);
    }
    solver.and(set, symbolic.issuer.part_is(solver, fork.switch, "no")?)
}

fn is_spoken_switch(symbolic: &SymbolicProvider<'_>, part: &Part) -> bool {
    let Some(Outline { switch, fork, .. }) = symbolic.issuer.model.map(|model| &model.outline)
    else {
        return false;
    };
    let fork = fork.as_ref().map(|fork| fork.switch);
    [Some(*switch), Some(HAS_ENVIRONMENT), fork].contains(&Some(part.name))
}

/// Some events by which outsiders start the runs on a path, unless its words show that already.
fn outside_events(
    solver: &Solver,
    symbolic: &SymbolicProvider<'_>,
    path: &Path,
    tokens: Set,
) -> Solved<Vec<String>> {
    let Some(model) = symbolic.issuer.model else { return Ok(Vec::new()) };
    for runs in model.unreviewed.iter().filter(|runs| runs.kind == RunKind::PullRequest) {
        if !solver.and(tokens, symbolic.choosing(solver, runs.when)?)?.is_empty() {
            return Ok(Vec::new());
        }
    }
    let unreviewed = symbolic.unreviewed(solver, tokens)?;
    let mut events = Vec::new();
    for (runs, tokens) in unreviewed.iter().filter(|(runs, _)| runs.kind == RunKind::Outsider) {
        for (name, values) in runs.when {
            let Some(part) = model.part(name).filter(|part| part.role != Role::Switch) else {
                continue;
            };
            let is_named = path
                .get(&solver.part(part))
                .is_some_and(|listed| listed.words(MAX_LISTED).is_some());
            let possible = solver.values(*tokens, solver.part(part))?;
            let event = values.iter().find(|event| possible.contains(event));
            events.extend(event.filter(|_| !is_named).map(|event| format!("`{event}`")));
        }
    }
    Ok(events)
}

fn first_path(solver: &Solver, mut set: Set) -> Path {
    let mut path = Path::new();
    while let Some(node) = solver.node(set) {
        // The order of edges depends on all that the solver has done before.
        let usual = solver.part_of(node.variable).map_or("text", Part::default_value);
        let order =
            |(values, _): &&(Language, Set)| (!values.contains(usual), values.shortest_word());
        let Some((values, rest)) = node.edges.iter().min_by_key(order) else { break };
        path.insert(node.variable, values.clone());
        set = *rest;
    }
    path
}

/// Loosens a path as far as `set` allows. A diagram's paths exclude each other, which words need not.
fn widest(solver: &Solver, mut path: Path, set: Set) -> Solved<Path> {
    if tokens_on(solver, &path)? == set {
        return Ok(path);
    }
    // A switch stays, since it says which of the other parts a token has at all.
    let is_switch = |variable: &Variable| {
        solver.part_of(*variable).is_some_and(|part| part.role == Role::Switch)
    };
    for variable in
        Vec::from_iter(path.keys().rev().copied().filter(|variable| !is_switch(variable)))
    {
        path.remove(&variable);
        let outside = solver.minus(tokens_on(solver, &path)?, set)?;
        if !outside.is_empty() {
            let barred = solver.values(outside, variable)?;
            path.insert(variable, solver.without(&solver.domain(variable)?, &barred)?);
        }
    }
    Ok(path)
}

fn tokens_on(solver: &Solver, path: &Path) -> Solved<Set> {
    let mut tests = path.iter().rev();
    tests.try_fold(Set::ALL, |set, (variable, values)| {
        solver.and(set, solver.having(*variable, values)?)
    })
}

/// Takes what it has said out of the path.
struct Sentence<'a> {
    solver: &'a Solver,
    model: Option<&'static IssuerModel>,
    path: Path,
}

impl Sentence<'_> {
    fn write(mut self) -> Solved<String> {
        let outline = self.model.map(|model| &model.outline);
        let mut phrases =
            Vec::from_iter(outline.map(|outline| self.kinds(outline)).transpose()?.flatten());
        let target = outline.map(|outline| self.fork_target(outline)).transpose()?.flatten();
        let levels = outline.filter(|_| target.is_none()).map_or(&[][..], |it| it.levels);
        let kinds = phrases.len();
        let parts = self.model.map_or(&[][..], |model| model.parts).iter().rev();
        let is_level =
            |part: &&Part| matches!(part.role, Role::Name | Role::TenantName | Role::TenantId);
        let mut has_id = false;
        for noun in parts.filter(is_level).map(|part| part.noun).collect::<IndexSet<_>>() {
            let is_always_said = !has_id && levels.contains(&noun);
            has_id |= self
                .tested(noun)
                .any(|(part, values)| part.role == Role::TenantId && values.only_word().is_some());
            phrases.extend(
                self.thing(noun)?.or_else(|| is_always_said.then(|| format!("any {noun}"))),
            );
        }

        if target.is_some() && phrases.len() == kinds {
            phrases.push("anyone's fork".to_owned());
        }

        let mut sentence =
            if phrases.is_empty() { "any token".to_owned() } else { phrases.join(" of ") };
        sentence.extend(target);
        let has_name = self.tested("environment").next().is_some();
        match self.switch(HAS_ENVIRONMENT).as_ref().and_then(Language::only_word) {
            Some("no") => sentence.push_str(", outside any environment"),
            Some(_) if !has_name => sentence.push_str(", in any environment"),
            _ => {}
        }
        let clauses = self.path.iter().map(|(variable, values)| self.clause(*variable, values));
        let clauses: IndexSet<String> =
            clauses.filter_map(Result::transpose).collect::<Solved<_>>()?;
        if !clauses.is_empty() {
            sentence = format!("{sentence}, where {}", Vec::from_iter(clauses).join(" and "));
        }
        Ok(sentence)
    }

    fn kinds(&mut self, outline: &Outline) -> Solved<Option<String>> {
        let Outline { switch, kinds, on_base, .. } = *outline;
        let allowed = self.switch(switch);
        let (mut named, mut any) = (Vec::new(), Vec::new());
        let is_allowed = |kind: &str| allowed.as_ref().is_none_or(|values| values.contains(kind));
        let nouns = kinds.iter().filter(|(kind, _)| is_allowed(kind)).map(|(_, noun)| *noun);
        for noun in nouns.collect::<IndexSet<_>>() {
            match self.thing(noun)? {
                Some(phrase) => named.push(phrase),
                None => any.push(noun.to_owned()),
            }
        }
        named.extend((!any.is_empty()).then(|| format!("any {}", either(any))));
        // Beside a branch's own runs, these are among the events that outsiders cause.
        if named.is_empty() && on_base.is_some_and(is_allowed) {
            named.push(match self.thing("branch")? {
                Some(branch) => format!("any pull request into {branch}"),
                None => "any pull request".to_owned(),
            });
        }
        Ok((!named.is_empty()).then(|| either(named)))
    }

    /// For a fork's runs, the words that name the project that they run in.
    fn fork_target(&mut self, outline: &Outline) -> Solved<Option<String>> {
        let Some(fork) = &outline.fork else { return Ok(None) };
        if self.switch(fork.switch).is_none_or(|values| values.contains("no")) {
            return Ok(None);
        }
        let mut levels = Vec::new();
        for noun in fork.target {
            levels.extend(self.thing(noun)?);
        }
        let target = if levels.is_empty() { "any project".to_owned() } else { levels.join(" of ") };
        Ok(Some(format!(", {} {target}", fork.link)))
    }

    fn switch(&mut self, name: &str) -> Option<Language> {
        self.path.remove(&self.solver.part(self.model?.part(name)?))
    }

    fn tested(&self, noun: &str) -> impl Iterator<Item = (&'static Part, &Language)> {
        let parts =
            self.path.iter().filter_map(|(v, values)| Some((self.solver.part_of(*v)?, values)));
        parts.filter(move |(part, _)| part.noun == noun)
    }

    /// A noun with what is asked of its name and its id, if anything is.
    fn thing(&mut self, noun: &str) -> Solved<Option<String>> {
        let mut said = Vec::new();
        for (part, values) in self.tested(noun).filter(|(_, values)| values.only_word() != Some(""))
        {
            said.push(self.values(self.solver.part(part), values)?);
        }
        let solver = self.solver;
        self.path
            .retain(|variable, _| solver.part_of(*variable).is_none_or(|part| part.noun != noun));
        Ok(said.split_first().map(|(first, others)| {
            let phrase = match first {
                Values::These(list) => format!("{noun} {list}"),
                Values::Any(limit) => format!("any {noun} {limit}"),
            };
            others.iter().fold(phrase, |phrase, id| format!("{phrase} (id {})", id.text()))
        }))
    }

    fn clause(&self, variable: Variable, values: &Language) -> Solved<Option<String>> {
        let is = |what: &str| {
            Ok(Some(match self.values(variable, values)? {
                Values::These(list) => format!("{what} is {list}"),
                Values::Any(limit) => format!("{what} is anything {limit}"),
            }))
        };
        let Meaning::Free(path, aspect) = &*self.solver.meaning(variable) else {
            let part = self.solver.part_of(variable).filter(|part| part.role != Role::Switch);
            return part.map_or(Ok(None), |part| is(&format!("the {}", part.noun)));
        };
        let name = format!("`{}`", path.names.join("."));
        Ok(match (aspect, values.only_word()) {
            (Aspect::Text | Aspect::Digits, _) => return is(&name),
            (Aspect::Item(item), Some("yes")) => Some(format!("{name} has `{item}`")),
            (Aspect::Item(item), _) => Some(format!("{name} lacks `{item}`")),
            (Aspect::Kind, Some(kind @ ("true" | "false" | "missing" | "null"))) => {
                Some(format!("{name} is {kind}"))
            }
            (Aspect::Kind, None) if !values.contains("text") => {
                Some(format!("{name} is not a string"))
            }
            _ => None,
        })
    }

    fn values(&self, variable: Variable, values: &Language) -> Solved<Values> {
        let solver = self.solver;
        let is_id = solver.part_of(variable).is_some_and(|part| part.role == Role::TenantId);
        let list = |words: Vec<String>| {
            let rest = words.len().saturating_sub(MAX_LISTED);
            let listed = words
                .into_iter()
                .take(MAX_LISTED)
                .map(|word| if is_id { word } else { format!("`{word}`") });
            either(listed.chain((rest > 0).then(|| format!("{rest} more"))).collect())
        };
        let (prefix, word) = (values.common_prefix(), values.shortest_word().unwrap_or_default());
        let is_recased = word.len() > 1
            && values.contains(&word.to_ascii_uppercase())
            && values.only_word().is_none();
        if is_recased && Edit::Lower.preimage(&Language::word(&word))? == *values {
            return Ok(Values::These(format!("`{word}` in any letter case")));
        }
        if let Some(words) = values.words(10_000) {
            return Ok(Values::These(list(words)));
        }
        let domain = solver.domain(variable)?;
        let is = |language: Language| Ok(solver.both(&domain, &language)? == *values);
        Ok(Values::Any(if let Some(words) = solver.without(&domain, values)?.words(10_000) {
            format!("other than {}", list(words))
        } else if is(Language::starting_with(&prefix))? {
            format!("starting with `{prefix}`")
        } else if is(Language::ending_with(&word)?)? {
            format!("ending in `{word}`")
        } else if is(Language::containing(&word)?)? {
            format!("containing `{word}`")
        } else {
            format!("that fits a pattern (such as `{word}`)")
        }))
    }
}

enum Values {
    These(String),
    /// The words that limit them.
    Any(String),
}

impl Values {
    fn text(&self) -> &str {
        let (Self::These(text) | Self::Any(text)) = self;
        text
    }
}

fn either(mut items: Vec<String>) -> String {
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} or {last}", items.join(", ")) }
}
