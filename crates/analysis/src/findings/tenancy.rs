//! Whether a provider admits those whom the set-up does not name.

use std::collections::BTreeSet;

use federant_core::cel::Flaw;
use federant_core::issuers::Role;

use super::{Check, Code, Finding, Severity};
use crate::access::{Answer, Way};
use crate::solver::{
    Aspect, Holder, Index, Literals, Meaning, Root, Set, Solved, TENANT, Variable,
};

const IDS: &[Role] = &[Role::TenantId];

impl Check<'_, '_> {
    pub(super) fn open_issuer(&mut self, way: Way<'_, '_>, grants: &Index<usize>) -> Solved<()> {
        let (Way { entrance, symbolic }, solver) = (way, self.solver);
        let Some(model) = symbolic.issuer.model.filter(|_| entrance.provider.is_shared()) else {
            return Ok(());
        };
        let (label, span) = (entrance.label(), entrance.condition_span());
        let is_missing =
            entrance.provider.flaws().iter().any(|(flaw, _)| *flaw == Flaw::OpenIssuer);
        let finding = |severity, outcome: String| {
            let message = format!("anyone can get a token from {}, and {outcome}", model.name);
            Finding::new(Code::OpenIssuer, severity, span, message, model.advice()).of(entrance)
        };
        if is_missing && symbolic.condition.is_empty() {
            let message =
                format!("the condition of `{label}` tests no claim, so Google will refuse it");
            let finding =
                Finding::new(Code::InvalidSetup, Severity::Error, span, message, model.advice());
            self.findings.push(finding.of(entrance));
            return Ok(());
        }

        let strangers = solver.unnamed(symbolic.open_to, TENANT, &symbolic.literals)?;
        let question = format!("whether `{label}` keeps strangers out");
        if let Some((grant, witness)) =
            self.first_reach(way, (strangers, TENANT), grants, &question)?
        {
            let outcome = format!("through `{label}` a stranger reaches {}", grant.target);
            self.findings.push(finding(Severity::Error, outcome).on(grant).shown_by(witness));
            return Ok(());
        }

        // Even a provider that cannot work as it stands should not be mended into an open one.
        let by_condition = solver.unnamed(symbolic.condition, TENANT, &symbolic.literals)?;
        let is_exact = solver
            .support(by_condition)
            .into_iter()
            .all(|v| !matches!(*solver.meaning(v), Meaning::Free(..)));
        let is_open = !by_condition.is_empty()
            && is_exact
            && (symbolic.open_to.is_empty() || !strangers.is_empty());
        let example = match self.analysis.show(
            way,
            strangers,
            Holder::Unnamed(TENANT, &symbolic.literals),
            None,
        )? {
            Answer::Yes(example) => Some(*example),
            _ if is_missing || is_open => None,
            Answer::No => return Ok(()),
            Answer::Unknown(why) => {
                self.findings.push(Finding::undecided(span, &question, why).of(entrance));
                return Ok(());
            }
        };
        let finding = match is_missing {
            true => finding(
                Severity::Error,
                format!("no condition of `{label}` tests its claims, as Google requires"),
            ),
            false => finding(
                Severity::Warning,
                format!("the condition of `{label}` lets strangers into the pool"),
            ),
        };
        self.findings.push(finding.shown_by(example));
        Ok(())
    }

    /// The part of each grant that its member does not tie to an id.
    pub(super) fn not_by_id(&self, grants: &Index<usize>) -> Index<usize> {
        let loose = |(grant, set)| {
            let literals = Literals::default().and(self.analysis.grant(grant).value());
            (grant, self.solver.ask(|| self.solver.unnamed(set, IDS, &literals)).unwrap_or(set))
        };
        grants.iter().map(loose).collect()
    }

    pub(super) fn names(
        &mut self,
        way: Way<'_, '_>,
        grants: &Index<usize>,
        by_name: &Index<usize>,
    ) -> Solved<()> {
        let (Way { entrance, symbolic }, solver) = (way, self.solver);
        let is_shared = entrance.provider.is_shared() || entrance.declared.is_none();
        let Some(model) = symbolic.issuer.model.filter(|model| is_shared || model.uri_is_a_name)
        else {
            return Ok(());
        };
        let heirs = solver.unnamed(symbolic.admitted, IDS, &symbolic.literals)?;
        let is_pinned =
            !is_shared || solver.unnamed(symbolic.admitted, TENANT, &symbolic.literals)?.is_empty();
        // A repository that is created from now on has the immutable `sub`.
        let old_format = symbolic.issuer.part_is(solver, "sub_format", "legacy")?;
        let id = model
            .parts
            .iter()
            .find(|part| part.role == Role::TenantId && part.name == model.tenant_claim);
        let fix = match id {
            Some(_) => model.advice(),
            None => "pin the workspace by its id, which nobody can take over".to_owned(),
        };
        let note = |span, what: String| {
            let message = format!(
                "{what} trusts a name, which someone else can register once it is given up"
            );
            Finding::new(Code::NameNotId, Severity::Note, span, message, &fix).of(entrance)
        };

        for met in by_name.meeting(solver, heirs) {
            let (grant, set) = met.map(|(position, set)| (self.analysis.grant(position), set))?;
            let literals = symbolic.literals.and(grant.value());
            let set = solver.unnamed(set, IDS, &literals)?;
            if set.is_empty() || (!is_pinned && !solver.unnamed(set, TENANT, &literals)?.is_empty())
            {
                continue;
            }
            let holder = Holder::Unnamed(IDS, &literals);
            let witness =
                self.analysis.show(way, solver.minus(set, old_format)?, holder, Some(grant))?.yes();
            if witness.is_none() && !solver.is_exact(set) {
                continue;
            }
            let finding = match is_pinned {
                true => {
                    note(entrance.condition_span(), format!("the provider `{}`", entrance.label()))
                }
                false => note(grant.span, format!("the member `{}`", grant.member())).on(grant),
            };
            self.findings.push(finding.shown_by(witness));
            if is_pinned || self.analysis.graph.entrances_of(entrance.provider.pool()).len() > 1 {
                return Ok(());
            }
        }
        // Unless each binding that it serves pins an id, whatever is bound next will rest on the name.
        if is_pinned
            && !heirs.is_empty()
            && solver.is_exact(heirs)
            && grants.meeting(solver, symbolic.admitted).next().is_none()
        {
            self.findings.push(note(
                entrance.condition_span(),
                format!("the provider `{}`", entrance.label()),
            ));
        }
        Ok(())
    }

    /// A name such as `network` that passes with anything added to it, as `network-sandbox` does.
    pub(super) fn loose_prefixes(&mut self, way: Way<'_, '_>, grants: &Index<usize>) -> Solved<()> {
        let (Way { entrance, symbolic }, solver) = (way, self.solver);
        for variable in solver.support(symbolic.admitted) {
            let names: BTreeSet<_> =
                symbolic.literals.texts().filter_map(|text| self.name_in(text, variable)).collect();
            let tests = solver.tests(symbolic.admitted, variable);
            for (text, name, noun) in names {
                for sibling in [format!("{name}-sandbox"), format!("sandbox-{name}")] {
                    if !tests
                        .iter()
                        .any(|values| values.contains(&sibling) && !values.contains("sandbox"))
                    {
                        continue;
                    }
                    let siblings = self.passing_as(symbolic.admitted, variable, name, &sibling)?;
                    let question = format!("whether `{sibling}` passes as `{name}`");
                    let Some((grant, witness)) =
                        self.first_reach(way, (siblings, &[]), grants, &question)?
                    else {
                        continue;
                    };
                    let span = entrance.condition_span();
                    let span = span.find(text).unwrap_or_else(|| span.clone());
                    let message = format!(
                        "the {noun} `{sibling}` passes as `{name}`, and reaches {}",
                        grant.target
                    );
                    let fix =
                        "compare the whole name with `==`, or include the separator that ends it";
                    let finding =
                        Finding::new(Code::LoosePrefix, Severity::Warning, &span, message, fix);
                    self.findings.push(finding.of(entrance).on(grant).shown_by(witness));
                    break;
                }
            }
        }
        Ok(())
    }

    /// The text, the name in it that could be a value of `variable`, and what such a name is called.
    fn name_in<'t>(
        &self,
        text: &'t str,
        variable: Variable,
    ) -> Option<(&'t str, &'t str, &'static str)> {
        let last =
            text.rsplit(['/', ':']).next().filter(|last| last.ends_with(char::is_alphanumeric))?;
        match (self.solver.part_of(variable), &*self.solver.meaning(variable)) {
            (Some(part), _) if part.role == Role::Name => Some((text, last, part.noun)),
            // Other branches, such as `release`, are often meant as prefixes.
            (Some(part), _) if part.name == "branch" && ["main", "master"].contains(&last) => {
                Some((text, last, part.noun))
            }
            (_, Meaning::Free(path, Aspect::Text)) if path.root == Root::Claims => {
                Some((text, text, "value"))
            }
            _ => None,
        }
    }

    /// The tokens of `set` that have `sibling` for `variable`, and would be in it with `name` too,
    /// but not with an unrelated value.
    fn passing_as(&self, set: Set, variable: Variable, name: &str, sibling: &str) -> Solved<Set> {
        let solver = self.solver;
        let with = |value: &str| {
            solver.forget(solver.and(set, solver.is(variable, value)?)?, |v| v == variable)
        };
        let others = solver.minus(solver.and(with(name)?, with(sibling)?)?, with("sandbox")?)?;
        solver.and(others, solver.is(variable, sibling)?)
    }
}
