//! The values that an issuer gives its claims, by its table.

use std::cell::RefCell;
use std::rc::Rc;

use federant_core::credential::CredentialRules;
use federant_core::issuers::{self, Case, IssuerModel, NESTING};
use federant_core::policy::Provider;

use super::issuer::{Issuer, IssuerKey};
use super::meaning::{Aspect, Meaning, Path, Root};
use super::patterns::Edit;
use super::subjects::{self, Keys};
use super::text::{Piece, Text};
use super::value::{Failure, Outcomes, Value};
use super::{Set, Solved, Solver};

impl Solver {
    /// The issuer that some versions of one provider trust, given the values that its pool's
    /// members select.
    pub(crate) fn issuer(&self, versions: &[&Provider], selected: &[&str]) -> Solved<Rc<Issuer>> {
        let model = versions.iter().find_map(|provider| provider.issuer());
        let uri = match versions.first().map(|provider| provider.credential()) {
            Some(Ok(CredentialRules::Oidc(rules))) => rules.issuer().ok(),
            _ => None,
        };
        let reads_subject = versions.iter().any(|it| it.reads().may_read("assertion", "sub"));
        let templates = (model.filter(|_| reads_subject))
            .map(|model| subjects::expected_forms(model, versions, selected))
            .unwrap_or_default();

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
            subjects: templates.iter().cloned().collect(),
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
        for keys in model.forged_subjects {
            let keys: Keys = keys.iter().map(|&key| key.to_owned()).collect();
            if !templates.contains(&keys) {
                issuer.expected = solver.minus(issuer.expected, built_from(solver, &keys)?)?;
                issuer.subjects.push(keys);
            }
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
            for keys in self.subjects.iter().filter(|_| name == "sub") {
                cases.push((built_from(solver, keys)?, self.subject(solver, model, keys)?));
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

    /// `sub`, where it is built from these keys.
    fn subject(&self, solver: &Solver, model: &IssuerModel, keys: &[String]) -> Solved<Outcomes> {
        let mut subject = Outcomes::from(Value::Text(Text::default()));
        for (position, key) in keys.iter().enumerate() {
            let colon = if position == 0 { "" } else { ":" };
            let (start, values, edit) = match subjects::template(model, key) {
                Some(form) => {
                    (colon.to_owned(), self.forms(solver, &model.expand(&[], form))?, None)
                }
                None => {
                    let claim = self.claim(solver, &Path::from(Root::Claims).child(key))?;
                    (format!("{colon}{key}:"), claim, Some(escaping()))
                }
            };
            subject = solver.each(&subject, |so_far| {
                solver.each(&values, |value| {
                    let (Value::Text(so_far), Value::Text(value)) = (so_far, value) else {
                        return Ok(Failure::Missing.into());
                    };
                    let value = edit.clone().map_or(value.clone(), |edit| value.edited(edit));
                    Ok(Value::Text(so_far.then(&Text::literal(&start)).then(&value)).into())
                })
            })?;
        }
        Ok(subject)
    }

    /// Whether a claim is a key of some customer's own form of `sub` that is reckoned with.
    pub(crate) fn may_build_subject_from(&self, claim: &str) -> bool {
        self.subjects.iter().flatten().any(|key| key == claim)
    }

    /// Whether the issuer may give forms of `sub` that its table lacks.
    pub(super) fn has_other_subjects(&self) -> bool {
        self.model.is_some_and(|model| !model.has_all_subjects)
    }

    /// Whether a mapped value is simply `sub`.
    pub(super) fn is_subject(&self, solver: &Solver, mapped: Option<&Outcomes>) -> bool {
        let subject = self.claim(solver, &Path::from(Root::Claims).child("sub"));
        subject.is_ok_and(|subject| Some(&subject) == mapped)
    }

    fn forms(&self, solver: &Solver, cases: &[Case]) -> Solved<Outcomes> {
        let piece = |piece: &issuers::Piece| match *piece {
            issuers::Piece::Text(text) => Piece::Literal(text.to_owned()),
            issuers::Piece::Part(part) => Piece::Variable(solver.part(part)),
            issuers::Piece::Escaped(part) => Piece::Edited(escaping(), solver.part(part).into()),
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

/// The tokens whose `sub` is built from these keys.
fn built_from(solver: &Solver, keys: &[String]) -> Solved<Set> {
    solver.is(solver.variable(Meaning::SubjectTemplate), &keys.join(":"))
}

/// What happens to a value that goes into `sub`.
pub(super) fn escaping() -> Edit {
    Edit::Replace(":".to_owned(), "%3A".to_owned())
}
