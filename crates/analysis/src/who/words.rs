//! A set of tokens in plain words.

use federant_core::issuers::{HAS_ENVIRONMENT, IssuerModel, Outline, Part, Role};
use indexmap::IndexSet;

use crate::solver::{
    Alternative, Alternatives, Aspect, Edit, Language, Limits, Meaning, Set, Solved, Solver,
    SymbolicProvider, Variable,
};

/// The values of one part that are spelled out.
const MAX_LISTED: usize = 20;

/// Alternatives such as "any branch of any repository of owner 1000001". Of the claims that the
/// model does not describe, only those that a set among `tested` depends on are mentioned.
pub(crate) fn describe(
    solver: &Solver,
    symbolic: &SymbolicProvider<'_>,
    set: Set,
    tested: &[Set],
) -> Solved<Vec<String>> {
    let Alternatives { listed, is_complete } = symbolic.alternatives(solver, set, tested)?;
    let mut sentences = Vec::new();
    for Alternative { limits, outside_events } in listed {
        let mut sentence = Sentence { solver, model: symbolic.issuer.model, limits }.write()?;
        if !outside_events.is_empty() {
            let events = either(outside_events.iter().map(|event| format!("`{event}`")).collect());
            sentence += &format!(", also on events that outsiders cause, such as {events}");
        }
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }
    sentences.extend((!is_complete).then(|| "and others".to_owned()));
    Ok(sentences)
}

/// Takes what it has said out of the limits.
struct Sentence<'a> {
    solver: &'a Solver,
    model: Option<&'static IssuerModel>,
    limits: Limits,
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
        let mut has_id = false;
        for noun in distinct(parts.filter(|part| part.is_naming()).map(|part| part.noun)) {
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
        let clauses = self.limits.iter().map(|(variable, values)| self.clause(*variable, values));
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
        for noun in distinct(nouns) {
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
        self.limits.remove(&self.solver.part(self.model?.part(name)?))
    }

    fn tested(&self, noun: &str) -> impl Iterator<Item = (&'static Part, &Language)> {
        let parts =
            self.limits.iter().filter_map(|(v, values)| Some((self.solver.part_of(*v)?, values)));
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
        self.limits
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
        if let Some(word) = values.only_word() {
            return Ok(Values::These(list(vec![word.to_owned()])));
        }
        let (prefix, word) = (values.common_prefix(), values.shortest_word().unwrap_or_default());
        let is_recased = word.len() > 1 && values.contains(&word.to_ascii_uppercase());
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

fn distinct(nouns: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    let mut all = Vec::new();
    for noun in nouns {
        if !all.contains(&noun) {
            all.push(noun);
        }
    }
    all
}

fn either(mut items: Vec<String>) -> String {
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} or {last}", items.join(", ")) }
}
