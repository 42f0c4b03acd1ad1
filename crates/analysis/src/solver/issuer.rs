//! The tokens that one issuer can give.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use federant_core::cel::Term;
use federant_core::credential::CredentialRules;
use federant_core::issuers::{self, Case, IssuerModel, NESTING};
use federant_core::policy::Provider;
use rustc_hash::FxHashMap;

use super::patterns::Edit;
use super::text::{Piece, Text};
use super::value::{Failure, Outcomes, Value};
use super::variables::{Aspect, Meaning, Path, Root};
use super::{Set, Solved, Solver};

pub(crate) struct Issuer {
    /// Without one, the issuer is taken to serve one customer and to give any claims at all.
    pub(crate) model: Option<&'static IssuerModel>,
    /// For an OIDC issuer whose URI is known.
    pub(crate) uri: Option<String>,
    /// The customers' own forms of `sub` that are reckoned with, by their keys.
    pub(super) subjects: Vec<(String, Vec<Case>)>,
    /// The tokens that exist at all.
    pub(crate) possible: Set,
    /// Those whose `sub` has a usual form, or one that the set-up expects.
    pub(super) expected: Set,
    claims: RefCell<FxHashMap<Path, Outcomes>>,
    /// The outcomes of mappings, with the texts that they spell out.
    pub(super) mappings: RefCell<FxHashMap<String, (Outcomes, Vec<String>)>>,
}

/// What tells two issuers apart: the URI, the table, and the forms of `sub`.
pub(super) type IssuerKey =
    (Option<String>, Option<&'static IssuerModel>, BTreeSet<Vec<&'static str>>);

impl Solver {
    /// The issuer that some versions of one provider trust, given the values that its pool's
    /// members select.
    pub(crate) fn issuer(&self, versions: &[&Provider], selected: &[&str]) -> Solved<Rc<Issuer>> {
        let reads = |claim: &str| {
            versions.iter().any(|p| p.reads().fields("assertion").any(|c| c == claim))
        };
        let model = versions.iter().find_map(|provider| provider.issuer());
        let uri = match versions.first().map(|provider| provider.credential()) {
            Some(Ok(CredentialRules::Oidc(rules))) => rules.issuer().ok(),
            _ => None,
        };
        let mut templates = BTreeSet::new();
        if let Some(model) = model.filter(|model| !model.subject_keys.is_empty() && reads("sub")) {
            let conditions = versions.iter().filter_map(|provider| provider.condition()?.ok());
            let terms: Vec<_> = conditions.map(|condition| condition.term()).collect();
            let written = terms.iter().flat_map(Term::walk).filter_map(|term| match term {
                Term::Text(text) => Some(text.as_str()),
                _ => None,
            });
            templates.extend(
                written.chain(selected.iter().copied()).flat_map(|text| own_subjects(model, text)),
            );
        }

        let key = (uri.map(str::to_owned), model, templates);
        if let Some(known) = self.issuers.borrow().get(&key) {
            return Ok(Rc::clone(known));
        }
        let issuer = Rc::new(Issuer::new(self, model, &key)?);
        self.issuers.borrow_mut().insert(key, Rc::clone(&issuer));
        Ok(issuer)
    }
}

impl Issuer {
    fn new(solver: &Solver, model: Option<&'static IssuerModel>, key: &IssuerKey) -> Solved<Self> {
        let (uri, _, templates) = key;
        let mut issuer = Self {
            model,
            uri: uri.clone(),
            subjects: Vec::new(),
            possible: Set::ALL,
            expected: Set::ALL,
            claims: RefCell::default(),
            mappings: RefCell::default(),
        };
        let Some(model) = model else { return Ok(issuer) };
        solver.declare(model);
        for (end, switch, value) in model.fixed_switches {
            if uri.as_ref().is_some_and(|uri| uri.ends_with(end)) {
                issuer.possible =
                    solver.and(issuer.possible, issuer.part_is(solver, switch, value)?)?;
            }
        }
        let forged = model.forged_subject.to_vec();
        let forged = (!forged.is_empty() && !templates.contains(&forged)).then_some(forged);
        for keys in templates.iter().chain(&forged) {
            issuer.subjects.push((keys.join(":"), subject_cases(model, keys)));
        }
        if let Some(keys) = forged {
            let forged = solver.is(solver.variable(Meaning::SubjectTemplate), &keys.join(":"))?;
            issuer.expected = solver.not(forged)?;
        }
        Ok(issuer)
    }

    /// The tokens in which a part has this value: none, if the issuer has no such part.
    pub(crate) fn part_is(&self, solver: &Solver, name: &str, value: &str) -> Solved<Set> {
        let part = self.model.and_then(|model| model.part(name));
        part.map_or(Ok(Set::NONE), |part| solver.is(solver.part(part), value))
    }

    pub(super) fn claim(&self, solver: &Solver, path: &Path) -> Solved<Outcomes> {
        if let Some(known) = self.claims.borrow().get(path) {
            return Ok(known.clone());
        }
        let outcomes = match (&path.root, path.names.as_slice(), &self.uri) {
            (Root::Claims, [name], Some(uri)) if name == "iss" => self.iss(solver, path, uri),
            (Root::Claims, ..) => self.modelled(solver, path),
            _ => solver.free(path),
        }?;
        self.claims.borrow_mut().insert(path.clone(), outcomes.clone());
        Ok(outcomes)
    }

    /// A provider does not tell whether a private issuer's tokens have a final slash.
    fn iss(&self, solver: &Solver, path: &Path, uri: &str) -> Solved<Outcomes> {
        let text = |text: &str| Value::Text(Text::literal(text));
        let slash = match IssuerModel::shared(uri) {
            Some(_) => Set::NONE,
            None => {
                solver.is(solver.variable(Meaning::Free(path.clone(), Aspect::Truth)), "yes")?
            }
        };
        solver.first_of([(slash, text(&format!("{uri}/")).into())], text(uri))
    }

    fn modelled(&self, solver: &Solver, path: &Path) -> Solved<Outcomes> {
        let Some(model) = self.model else { return solver.free(path) };
        let is_here = |known: &&str| known.split(NESTING).eq(&path.names);
        let is_inside = |known: &&str| known.split(NESTING).take(path.names.len()).eq(&path.names);
        if let Some(name) = model.paths().find(is_here) {
            let mut cases = Vec::new();
            for (keys, forms) in self.subjects.iter().filter(|_| name == "sub") {
                let chosen = solver.is(solver.variable(Meaning::SubjectTemplate), keys)?;
                cases.push((chosen, self.forms(solver, forms)?));
            }
            return solver.first_of(cases, self.forms(solver, &model.cases(name))?);
        }
        let inner: Vec<_> =
            model.paths().filter(is_inside).flat_map(|name| model.cases(name)).collect();
        if inner.is_empty() {
            let is_listed =
                path.names.first().is_some_and(|name| model.claims().contains(&name.as_str()));
            let is_described = model
                .paths()
                .any(|known| known.split(NESTING).next() == path.names.first().map(String::as_str));
            return if model.open_ended || (is_listed && !is_described) {
                solver.free(path)
            } else {
                Ok(Failure::Missing.into())
            };
        }
        let present =
            inner.iter().map(|case| self.applies(solver, case)).collect::<Solved<Vec<_>>>()?;
        solver.first_of(
            [(solver.any(present)?, Value::Object(path.clone()).into())],
            Failure::Missing,
        )
    }

    fn forms(&self, solver: &Solver, cases: &[Case]) -> Solved<Outcomes> {
        let piece = |piece: &issuers::Piece| match *piece {
            issuers::Piece::Text(text) => Piece::Literal(text.to_owned()),
            issuers::Piece::Part(part) => Piece::Variable(solver.part(part)),
            issuers::Piece::Escaped(part) => Piece::Edited(
                Edit::Replace(":".to_owned(), "%3A".to_owned()),
                solver.part(part).into(),
            ),
        };
        let forms = cases.iter().map(|case| {
            Ok((
                self.applies(solver, case)?,
                Value::Text(case.pieces.iter().map(piece).collect()).into(),
            ))
        });
        solver.first_of(forms.collect::<Solved<Vec<_>>>()?, Failure::Missing)
    }

    fn applies(&self, solver: &Solver, case: &Case) -> Solved<Set> {
        let switches = case.when.iter().map(|(switch, value)| self.part_is(solver, switch, value));
        solver.all(switches.collect::<Solved<Vec<_>>>()?)
    }
}

/// The lists of keys from which a customer must have `sub` built, for it to hold `text`. There are
/// none if a usual `sub` has these keys in this order.
fn own_subjects(model: &'static IssuerModel, text: &str) -> Vec<Vec<&'static str>> {
    let keys = keys_in(model, text);
    let (Some(&(first_key, _)), false) = (model.subject_keys.first(), keys.is_empty()) else {
        return Vec::new();
    };
    let is_usual = |usual: &&[&str]| usual.windows(keys.len()).any(|run| run == keys);
    if model.usual_subjects.iter().any(is_usual) {
        Vec::new()
    } else if keys.contains(&first_key) {
        vec![keys]
    } else {
        vec![[&[first_key], &keys[..]].concat(), [&keys[..], &[first_key]].concat(), keys]
    }
}

fn keys_in(model: &IssuerModel, text: &str) -> Vec<&'static str> {
    let mut segments = text.trim_start_matches('^').split(':');
    let mut keys = Vec::new();
    while let Some(segment) = segments.next() {
        let Some(&(key, template)) = model.subject_keys.iter().find(|(key, _)| *key == segment)
        else {
            continue;
        };
        let has_value = template.starts_with(key);
        if (!has_value || segments.next().is_some()) && !keys.contains(&key) {
            keys.push(key);
        }
    }
    keys
}

fn subject_cases(model: &IssuerModel, keys: &[&str]) -> Vec<Case> {
    let colon = Case { when: Vec::new(), pieces: vec![issuers::Piece::Text(":")] };
    let templates = keys.iter().filter_map(|key| model.subject_keys.iter().find(|(k, _)| k == key));
    let forms = templates.map(|(_, template)| model.expand(&[], template));
    let joined = forms.reduce(|so_far, next| {
        let pairs = so_far.iter().flat_map(|a| next.iter().map(move |b| (a, b)));
        pairs.filter_map(|(a, b)| a.then(&colon)?.then(b)).collect()
    });
    joined.unwrap_or_default()
}
