//! A job's tokens as a set, and the part of it that gets in.

use std::collections::BTreeSet;

use federant_core::cel::{Expression, Scope};
use federant_core::issuers::Part;
use federant_core::jobs::{ClaimTest, Job, Login, Pattern, Platform, RefSource};
use federant_core::model::{Grant, Model, ResolvedProvider, Target};
use federant_core::roles::Permission;
use federant_core::symbols::possible_marks;

use crate::solver::{Holder, Language, Set, Solved, Solver, SymbolicProvider, Token, Variable};

/// Claims that are costly to reason about, and that few providers read.
const RARELY_READ: [&str; 3] = ["workflow", "workflow_ref", "job_workflow_ref"];

/// One provider, as the jobs of its issuer meet it.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    pub(super) model: &'a Model,
    pub(super) solver: &'a Solver,
    pub(super) provider: ResolvedProvider<'a>,
    pub(super) symbolic: &'a SymbolicProvider<'a>,
}

impl<'a> Tokens<'a> {
    /// The tokens that a login can present.
    pub(super) fn of_login(&self, job: &Job, login: &Login) -> Solved<Set> {
        let passing = |tests: &Vec<ClaimTest>| {
            let tests = tests.iter().filter(|test| self.minds(test.claim));
            self.solver.all(tests.map(|test| self.passing(test)).collect::<Solved<Vec<_>>>()?)
        };
        let runs =
            self.solver.any(login.tokens.iter().map(passing).collect::<Solved<Vec<_>>>()?)?;
        let is_called = job.called.is_some() || job.ref_source == RefSource::Caller;
        let written = if is_called { &[] } else { job.platform.issuer().run.uncalled };
        let written = self.symbolic.choosing(self.solver, written)?;
        self.solver.all([runs, written, self.of_repository(job)?])
    }

    /// The tokens of any job in the same repository.
    pub(super) fn of_repository(&self, job: &Job) -> Solved<Set> {
        let issuer = &self.symbolic.issuer;
        let all = self.solver.and(issuer.possible, issuer.expected)?;
        let Some(repository) = &job.repository else { return Ok(all) };
        if let Some(&known) = self.symbolic.of_repositories.borrow().get(repository) {
            return Ok(known);
        }
        let named = self.passing(&ClaimTest {
            claim: repository_claim(job.platform),
            pattern: self.name_or_symbol(repository),
            matches: true,
        })?;
        let tokens = self.solver.minus(self.solver.and(all, named)?, self.ids_of_others(named)?)?;
        self.symbolic.of_repositories.borrow_mut().insert(repository.clone(), tokens);
        Ok(tokens)
    }

    /// The part of `tokens` that has as much of the repository's real name as it can.
    pub(super) fn with_own_name(&self, tokens: Set, job: &Job) -> Solved<Set> {
        let Some(name) = &job.repository else { return Ok(tokens) };
        self.nearest(tokens, &[self.passing(&ClaimTest::is(repository_claim(job.platform), name))?])
    }

    /// An unset variable that stands for a part of the name is taken to be that part.
    fn name_or_symbol(&self, repository: &str) -> Pattern {
        let compiled = self.provider.compiled;
        let mappings = compiled.mappings().filter_map(|(_, expression)| expression);
        let expressions = compiled.condition().and_then(Result::ok).into_iter().chain(mappings);
        let texts = expressions.map(|it| it.text()).chain(self.grants().map(Grant::value));
        let marks: BTreeSet<_> = (texts.flat_map(possible_marks).map(|(_, mark)| mark))
            .filter(|mark| self.model.setup().symbols.are_in(mark))
            .collect();
        if marks.is_empty() {
            return Pattern::Exactly(repository.to_owned());
        }
        let mark = format!("[-._0-9A-Za-z]*(?:{})[-._0-9A-Za-z]*", Vec::from_iter(marks).join("|"));
        let either = |part: &str| format!("(?:{}|{mark})", regex_syntax::escape(part));
        let (owner, name) = repository.rsplit_once('/').unwrap_or(("", repository));
        Pattern::Regex(format!("{}/{}", either(owner), either(name)))
    }

    /// The tokens with an id that members only ever pair with another repository's name.
    fn ids_of_others(&self, named: Set) -> Solved<Set> {
        let solver = self.solver;
        let model = self.symbolic.issuer.model;
        let id = model.and_then(|model| model.part(model.workload.id?));
        let name = model.zip(id).and_then(|(model, id)| model.part(id.id_of?));
        let Some((id, name)) = id.zip(name).map(|(a, b)| (solver.part(a), solver.part(b))) else {
            return Ok(Set::NONE);
        };
        let (mut ours, mut others) = (Set::NONE, Set::NONE);
        let subjects = self.grants().filter(|grant| grant.value().contains('@'));
        for selected in subjects.map(|grant| self.selected(grant)) {
            let (selected, tested) = (selected?, solver.support(selected?));
            if tested.contains(&id) && tested.contains(&name) {
                let ids =
                    if solver.and(selected, named)?.is_empty() { &mut others } else { &mut ours };
                *ids = solver.or(*ids, solver.forget(selected, |other| other != id)?)?;
            }
        }
        solver.minus(others, ours)
    }

    fn minds(&self, claim: &str) -> bool {
        !RARELY_READ.contains(&claim)
            || self.provider.compiled.reads().may_read("assertion", claim)
            || self.symbolic.issuer.may_build_subject_from(claim)
    }

    pub(super) fn passing(&self, test: &ClaimTest) -> Solved<Set> {
        let language = match &test.pattern {
            Pattern::Exactly(text) => Some(Language::word(text)),
            Pattern::Regex(regex) => Some(self.solver.regex(&format!("^(?:{regex})$"))?),
            Pattern::Present => None,
        };
        let outcomes = self.symbolic.claim(self.solver, test.claim)?;
        let matching = outcomes.texts().map(|(set, text)| match &language {
            Some(language) => self.solver.and(set, self.solver.holds(text, language)?),
            None => Ok(set),
        });
        let matching = self.solver.any(matching.collect::<Solved<Vec<_>>>()?)?;
        if test.matches { Ok(matching) } else { self.solver.not(matching) }
    }

    /// The tokens that pass each clause of a condition that no token passes as a whole. Without
    /// these goals, a made-up id would get the blame along with the clause that is at fault.
    pub(super) fn clauses_of_impossible_condition(&self) -> Solved<Vec<Set>> {
        let condition = self.provider.compiled.condition().and_then(Result::ok);
        let condition = condition.filter(|_| self.symbolic.admitted.is_empty());
        let clauses = condition.into_iter().flat_map(Expression::clauses);
        let compiled = clauses.filter_map(|text| Expression::compile(text, Scope::Condition).ok());
        compiled.map(|clause| Ok(self.symbolic.try_condition(self.solver, &clause)?.0)).collect()
    }

    /// The grants to members of the provider's pool.
    pub(super) fn grants(&self) -> impl Iterator<Item = &'a Grant> + use<'a> {
        self.model.grants_of(self.provider.compiled.pool())
    }

    /// The grants that may let a member of the pool make this call on an account.
    pub(super) fn grants_for(&self, account: &str, call: Permission) -> Vec<&'a Grant> {
        let pool = self.provider.compiled.pool();
        let held = self.model.grants_on(&Target::account(account)).into_iter().map(|it| it.grant);
        held.filter(|grant| !matches!(grant.terms.holds(call.name()), Ok(false)))
            .filter(|grant| grant.federated().map_or(grant.may_be_in(pool), |it| it.pool == *pool))
            .collect()
    }

    /// The tokens, admitted or not, that a grant's member may take in.
    pub(super) fn selected(&self, grant: &Grant) -> Solved<Set> {
        match grant.federated() {
            Some(member) => self.symbolic.selected(self.solver, &member.selector),
            None => Ok(Set::ALL),
        }
    }

    pub(super) fn selected_by_any(&self, grants: &[&Grant]) -> Solved<Set> {
        self.solver.any(grants.iter().map(|it| self.selected(it)).collect::<Solved<Vec<_>>>()?)
    }

    /// The part of `tokens` that comes closest to each goal in turn, so that a refusal is not blamed
    /// on an id or a name that was only made up.
    pub(super) fn nearest(&self, mut tokens: Set, goals: &[Set]) -> Solved<Set> {
        for &goal in goals {
            let mut agreed = Vec::new();
            for variable in self.solver.support(goal) {
                let is_loose = |other| other != variable && !agreed.contains(&other);
                let nearer = self.solver.and(tokens, self.solver.forget(goal, is_loose)?)?;
                if !nearer.is_empty() {
                    tokens = nearer;
                    agreed.push(variable);
                }
            }
        }
        Ok(tokens)
    }

    /// Without a repository's name, a member that no token matches is the best hint of it.
    pub(super) fn named_as_in(
        &self,
        tokens: Set,
        grants: &[&Grant],
        claim: &'static str,
    ) -> Solved<Set> {
        for grant in grants {
            let value =
                grant.value().split(':').find(|part| part.contains('/')).unwrap_or_default();
            let name = Vec::from_iter(value.split('/').take(2)).join("/");
            let test =
                ClaimTest::matching(claim, format!("{}(?:/.*)?", regex_syntax::escape(&name)));
            let named = self.solver.and(tokens, self.passing(&test)?)?;
            if !name.starts_with("refs/") && !named.is_empty() {
                return Ok(named);
            }
        }
        Ok(tokens)
    }

    pub(super) fn find(
        &self,
        set: Set,
        mut suits: impl FnMut(&Token) -> bool,
    ) -> Solved<Option<Token>> {
        self.symbolic.find(self.solver, set, Holder::Anyone, |token| suits(&token).then_some(token))
    }

    /// The first few accounts that some of `admitted` may act as.
    pub(super) fn accounts_for(&self, admitted: Set) -> Solved<BTreeSet<&'a str>> {
        let mut emails = BTreeSet::new();
        for grant in self.grants().filter(|it| it.target.is_account() && it.creates_tokens()) {
            if emails.len() < 4 && !self.solver.and(admitted, self.selected(grant)?)?.is_empty() {
                emails.insert(grant.target.name());
            }
        }
        Ok(emails)
    }

    /// Whether a variable says whose token it is.
    pub(super) fn is_identity(&self, variable: Variable) -> bool {
        self.solver.part_of(variable).is_some_and(Part::is_naming)
    }
}

pub(super) fn repository_claim(platform: Platform) -> &'static str {
    platform.issuer().workload.name.unwrap_or_default()
}
