//! A set of tokens in plain words.

use std::collections::BTreeMap;

use federant_core::issuers::{IssuerModel, Outline, Part, Role};
use indexmap::IndexSet;

use crate::solver::{
    Aspect, Edit, Language, Meaning, Root, Set, Solved, Solver, SymbolicProvider, Variable,
};

/// Alternatives that are spelled out, of a set and of one value.
const MAX_SENTENCES: usize = 40;
const MAX_LISTED: usize = 20;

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
        Meaning::Part(part) => {
            part.0.name == "sub_format" || (part.0.noun.is_empty() && part.0.role != Role::Switch)
        }
        Meaning::Free(path, _) => path.root != Root::Claims || !tested.contains(&variable),
        Meaning::SubjectTemplate => true,
    };
    let set = solver.forget(set, is_beside_the_point)?;
    let (mut unsaid, mut sentences) = (set, IndexSet::new());
    for _ in 0..MAX_SENTENCES {
        if !unsaid.is_empty() {
            let path = widest(solver, first_path(solver, unsaid), set)?;
            unsaid = solver.minus(unsaid, tokens_on(solver, &path)?)?;
            sentences.insert(Sentence { solver, model: symbolic.issuer.model, path }.write()?);
        }
    }
    sentences.extend((!unsaid.is_empty()).then(|| "and others".to_owned()));
    Ok(sentences.into_iter().collect())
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
        let parts = self.model.map_or(&[][..], |model| model.parts).iter().rev();
        let is_level =
            |part: &&Part| matches!(part.role, Role::Name | Role::TenantName | Role::TenantId);
        let mut has_id = false;
        for noun in parts.filter(is_level).map(|part| part.noun).collect::<IndexSet<_>>() {
            let is_always_said =
                !has_id && outline.is_some_and(|outline| outline.levels.contains(&noun));
            has_id |= self
                .tested(noun)
                .any(|(part, values)| part.role == Role::TenantId && values.only_word().is_some());
            phrases.extend(
                self.thing(noun)?.or_else(|| is_always_said.then(|| format!("any {noun}"))),
            );
        }

        let mut sentence =
            if phrases.is_empty() { "any token".to_owned() } else { phrases.join(" of ") };
        let has_name = self.tested("environment").next().is_some();
        match self.switch("has_environment").as_ref().and_then(Language::only_word) {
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
        let Outline { switch, kinds, .. } = *outline;
        let allowed = self.switch(switch);
        let (mut named, mut any) = (Vec::new(), Vec::new());
        for (_, noun) in
            kinds.iter().filter(|(kind, _)| allowed.as_ref().is_none_or(|a| a.contains(kind)))
        {
            match self.thing(noun)? {
                Some(phrase) => named.push(phrase),
                None => any.push((*noun).to_owned()),
            }
        }
        named.extend((!any.is_empty()).then(|| format!("any {}", either(any))));
        // All that is left of GitHub's triggers is the one that mostly goes without saying.
        if named.is_empty() && allowed.is_some() {
            named.push(format!(
                "pull requests that run on {}",
                self.thing("branch")?.unwrap_or("their base".to_owned())
            ));
        }
        Ok((!named.is_empty()).then(|| either(named)))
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
