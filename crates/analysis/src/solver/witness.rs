//! From a set to tokens that are in it and that the issuer could really give.

use std::borrow::Cow;
use std::collections::BTreeMap;

use federant_core::credential::CredentialRules;
use federant_core::issuers::{Part, REGISTERED_CLAIMS, Role, insert_claim};
use serde_json::{Map, Value};

use super::claims::escaping;
use super::language::Language;
use super::meaning::{Aspect, KINDS, Meaning, Modelled, Path, Root, Variable};
use super::provider::SymbolicProvider;
use super::strangers::Literals;
use super::subjects;
use super::{Set, Solved, Solver};

/// Tokens that are tried for one set. More than the first are needed only where the solver leaves
/// something to the engine.
const MAX_CANDIDATES: usize = 24;

/// Edges that are followed in the search for them.
const MAX_STEPS: usize = 2_000;

pub(crate) type Token = Map<String, Value>;

/// Whose token is wanted.
#[derive(Clone, Copy)]
pub(crate) enum Holder<'a> {
    Anyone,
    /// Anyone, if only the engine will see the token. It lacks the claims that no stage reads.
    Unshown,
    /// Someone whose parts with these roles have no value that the set-up spells out.
    Unnamed(&'a [Role], &'a Literals),
    /// Someone for whom a variable is this many bytes long.
    Long(Variable, usize),
}

impl SymbolicProvider<'_> {
    /// Whether the issuer is known to let a token have this value of which the model says nothing.
    pub(crate) fn can_have(&self, path: &Path) -> bool {
        let (Root::Claims, Some(name), Some(model)) =
            (&path.root, path.names.first(), self.issuer.model)
        else {
            return true;
        };
        !self.provider.is_shared()
            || REGISTERED_CLAIMS.contains(&name.as_str())
            || model.attainable_claims.contains(&name.as_str())
            || model.custom_claim_prefix.is_some_and(|prefix| name.starts_with(prefix))
    }

    /// What `confirm` makes of the first token of `set` that it accepts.
    ///
    /// Only tokens that are in the set whatever its unknown values turn out to be are offered.
    pub(crate) fn find<T>(
        &self,
        solver: &Solver,
        set: Set,
        holder: Holder<'_>,
        confirm: impl FnMut(Token) -> Option<T>,
    ) -> Solved<Option<T>> {
        let mut search =
            Search { symbolic: self, solver, holder, confirm, candidates: 0, steps: 0 };
        search.descend(solver.surely(set)?, &mut BTreeMap::new())
    }
}

struct Search<'a, F> {
    symbolic: &'a SymbolicProvider<'a>,
    solver: &'a Solver,
    holder: Holder<'a>,
    confirm: F,
    candidates: usize,
    steps: usize,
}

impl<T, F: FnMut(Token) -> Option<T>> Search<'_, F> {
    fn descend(&mut self, set: Set, chosen: &mut BTreeMap<Variable, String>) -> Solved<Option<T>> {
        let Some(node) = self.solver.node(set) else {
            self.candidates += 1;
            let mut chosen = Cow::Borrowed(&*chosen);
            if let Holder::Long(variable, _) = self.holder
                && !chosen.contains_key(&variable)
            {
                let example = self.examples(&self.solver.meaning(variable)).first().copied();
                let example = example.unwrap_or_default().to_owned();
                let value = self.stretch(variable, example, &self.solver.domain(variable)?);
                chosen.to_mut().extend(value.map(|value| (variable, value)));
            }
            return Ok((!set.is_empty()).then(|| self.token(&chosen)).and_then(&mut self.confirm));
        };
        let examples = self.examples(&self.solver.meaning(node.variable));
        let mut edges = Vec::from_iter(&node.edges);
        edges.sort_by_cached_key(|(values, _)| {
            examples.iter().position(|example| values.contains(example)).unwrap_or(usize::MAX)
        });
        for (values, rest) in edges {
            self.steps += 1;
            if self.candidates >= MAX_CANDIDATES || self.steps > MAX_STEPS {
                break;
            }
            let value = self.choose(node.variable, &examples, values)?;
            let Some(value) = value.and_then(|value| self.stretch(node.variable, value, values))
            else {
                continue;
            };
            chosen.insert(node.variable, value);
            if let Some(found) = self.descend(*rest, chosen)? {
                return Ok(Some(found));
            }
        }
        chosen.remove(&node.variable);
        Ok(None)
    }

    /// Real values, the best first.
    fn examples(&self, meaning: &Meaning) -> Cow<'static, [&'static str]> {
        Cow::Borrowed(match meaning {
            Meaning::Part(Modelled(part)) if self.is_strange(part) => {
                return part.examples.iter().rev().copied().collect();
            }
            Meaning::Part(Modelled(part)) => part.examples,
            Meaning::SubjectTemplate => &[""],
            Meaning::Free(path, Aspect::Kind) if !self.symbolic.can_have(path) => &["missing"],
            Meaning::Free(_, Aspect::Kind) => &KINDS,
            Meaning::Free(_, Aspect::Text) => &["example"],
            Meaning::Free(_, Aspect::Digits) => &["1"],
            Meaning::Free(_, Aspect::Item(_) | Aspect::Truth) => &["no", "yes"],
        })
    }

    fn choose(
        &self,
        variable: Variable,
        examples: &[&str],
        values: &Language,
    ) -> Solved<Option<String>> {
        let (avoided, max_length, listed) = match &*self.solver.meaning(variable) {
            Meaning::Part(Modelled(part)) => {
                let is_listed =
                    part.role == Role::Listed || (part.is_opaque && values.only_word().is_none());
                (self.avoided(part), part.max_length, is_listed)
            }
            Meaning::Free(_, aspect) => (None, usize::MAX, *aspect == Aspect::Kind),
            Meaning::SubjectTemplate => (None, usize::MAX, false),
        };
        let suits = |word: &str| word.len() <= max_length && !self.is_avoided(variable, word);
        let example = examples.iter().copied().chain(values.only_word().filter(|_| !listed));
        if let found @ Some(_) =
            example.into_iter().find(|word| values.contains(word) && suits(word))
        {
            return Ok(found.map(str::to_owned));
        }
        if listed {
            return Ok(None);
        }
        // `acme-stranger` and `release/main` read better than the shortest words.
        let ending = examples.first().copied().unwrap_or_default();
        let endings = [avoided.map(|_| format!("-{ending}")), Some(ending.to_owned())];
        for ending in endings.iter().flatten().filter(|_| values.words(64).is_none()) {
            let word = self.solver.both(values, &Language::ending_with(ending)?)?.shortest_word();
            if let found @ Some(_) = word.filter(|word| suits(word) && !word.starts_with('-')) {
                return Ok(found);
            }
        }
        let word = match avoided {
            Some(literals) => literals.other_among(self.solver, variable, values)?,
            None => values.shortest_word(),
        };
        Ok(word.filter(|word| suits(word)))
    }

    /// Lengthens the value at either end, if this is the variable that must be long.
    fn stretch(&self, variable: Variable, value: String, values: &Language) -> Option<String> {
        let length = match self.holder {
            Holder::Long(long, length) if long == variable => length,
            _ => return Some(value),
        };
        let filler = |text: &str| {
            String::from_iter(text.chars().cycle().take(length.saturating_sub(value.len())))
        };
        let [words, letters, digits] = ["-with-a-very-long-name", "x", "0"].map(filler);
        let words = words.strip_suffix('-').map_or(words.clone(), |start| format!("{start}s"));
        let longer = [words, letters.clone(), digits].map(|end| format!("{value}{end}"));
        longer.into_iter().chain([format!("{letters}{value}")]).find(|word| values.contains(word))
    }

    fn avoided(&self, part: &Part) -> Option<&Literals> {
        match self.holder {
            Holder::Unnamed(roles, literals) if roles.contains(&part.role) => Some(literals),
            _ => None,
        }
    }

    fn is_avoided(&self, variable: Variable, value: &str) -> bool {
        let literals = self.solver.part_of(variable).and_then(|part| self.avoided(part));
        literals
            .is_some_and(|literals| literals.names(self.solver, variable, value).unwrap_or(true))
    }

    /// Whether the part should have a stranger's example.
    fn is_strange(&self, part: &Part) -> bool {
        // A user's name is no tenant, but should not read as one of the author's people.
        let is_person = |name| {
            let parts = self.symbolic.issuer.model.map_or(&[][..], |model| model.parts);
            parts.iter().any(|id| id.role == Role::Chosen && id.id_of == Some(name))
        };
        let is_personal = || part.role == Role::Name || is_person(part.id_of.unwrap_or(part.name));
        let is_stranger =
            matches!(self.holder, Holder::Unnamed(roles, _) if roles.contains(&Role::TenantName));
        self.avoided(part).is_some() || (is_stranger && is_personal())
    }

    fn token(&self, chosen: &BTreeMap<Variable, String>) -> Token {
        let (solver, issuer) = (self.solver, &self.symbolic.issuer);
        let get = |meaning: Meaning| chosen.get(&solver.variable(meaning)).map(String::as_str);
        let value = |part: &'static Part| {
            let variable = solver.part(part);
            let example = || {
                let examples = self.examples(&Meaning::Part(Modelled(part)));
                examples.iter().copied().find(|word| !self.is_avoided(variable, word))
            };
            chosen.get(&variable).map(String::as_str).or_else(example).unwrap_or("1")
        };
        let form = get(Meaning::SubjectTemplate).filter(|form| !form.is_empty());
        let keys = form.and_then(|form| issuer.subjects.iter().find(|keys| keys.join(":") == form));
        // A customer's own form of `sub` is built from other claims.
        let is_brief = keys.is_none() && matches!(self.holder, Holder::Unshown);
        let needed = is_brief.then(|| self.symbolic.provider.claims_read()).flatten();
        let wanted = |name: &str| needed.as_ref().is_none_or(|needed| needed.contains(&name));
        let mut token = issuer.model.map(|model| model.render(&value, wanted)).unwrap_or_default();
        self.add_free_claims(chosen, &mut token);
        if let Some((model, keys)) = issuer.model.zip(keys) {
            let segment = |key: &String| match subjects::template(model, key) {
                Some(template) => model.render_cases(&model.expand(&[], template), &value),
                None => Some(format!("{key}:{}", escaping().apply(token.get(key)?.as_str()?))),
            };
            let segments: Option<Vec<_>> = keys.iter().map(segment).collect();
            token.insert("sub".to_owned(), segments.map(|all| all.join(":")).into());
        }

        if let (Ok(CredentialRules::Oidc(rules)), Some(uri)) =
            (self.symbolic.provider.credential(), &issuer.uri)
        {
            let slash = get(Meaning::Free(Path::from(Root::Claims).child("iss"), Aspect::Truth));
            token.insert(
                "iss".to_owned(),
                format!("{uri}{}", if slash == Some("yes") { "/" } else { "" }).into(),
            );
            let is_audience = |variable: &Variable| match &*solver.meaning(*variable) {
                Meaning::Part(Modelled(part)) => part.name == "aud",
                Meaning::Free(path, _) => path.names == ["aud"],
                Meaning::SubjectTemplate => false,
            };
            if !self.symbolic.minds_audience() && !chosen.keys().any(is_audience) {
                token.insert(
                    "aud".to_owned(),
                    rules.usual_audience(self.symbolic.provider.name()).into(),
                );
            }
        }
        // Absent times count as valid, so the token does not go stale.
        token.retain(|name, _| !["exp", "iat", "nbf"].contains(&name.as_str()));
        token
    }

    fn add_free_claims(&self, chosen: &BTreeMap<Variable, String>, token: &mut Token) {
        let mut aspects = Vec::new();
        for (variable, value) in chosen {
            if let Meaning::Free(Path { root: Root::Claims, names }, aspect) =
                &*self.solver.meaning(*variable)
            {
                aspects.push((names.clone(), aspect.clone(), value.as_str()));
            }
        }
        // An object comes before what is in it.
        aspects.sort_by_key(|(names, ..)| names.len());
        for (names, _, kind) in aspects.iter().filter(|(_, aspect, _)| *aspect == Aspect::Kind) {
            let own = || aspects.iter().filter(|(other, ..)| other == names);
            let get = |wanted: Aspect| {
                own().find(|(_, aspect, _)| *aspect == wanted).map(|(.., value)| *value)
            };
            let value = match *kind {
                "missing" => continue,
                "text" => get(Aspect::Text).unwrap_or("example").into(),
                "number" => get(Aspect::Digits)
                    .and_then(|digits| digits.parse().ok())
                    .unwrap_or(1_i64)
                    .into(),
                "list" => {
                    let filled = get(Aspect::Truth) == Some("yes");
                    let first = filled.then(|| get(Aspect::Text).unwrap_or("example"));
                    let items = own().filter_map(|(_, aspect, has)| match aspect {
                        Aspect::Item(item) if *has == "yes" => Some(item.as_str()),
                        _ => None,
                    });
                    first.into_iter().chain(items).collect()
                }
                "object" => Map::new().into(),
                "null" => Value::Null,
                flag => (flag == "true").into(),
            };
            insert_claim(token, names.iter().map(String::as_str), value);
        }
    }
}
