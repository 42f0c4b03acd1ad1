//! `loose-prefix`: a test of a name also passes longer names, or a tag as well as a branch.

use std::collections::BTreeSet;

use federant_core::diagnostic::{Code, Fix, Severity};
use federant_core::issuers::Role;
use federant_core::source::Span;

use super::check::Check;
use super::finding::Finding;
use super::narrowing::{self, Goal, Rewrite};
use crate::access::SolvedProvider;
use crate::solver::{Aspect, Index, Language, Meaning, Place, Root, Set, Solved, Variable};

/// These usually start the names of many branches, so a test for the whole name would lock those out.
const FAMILIES: [&str; 6] = ["release", "releases", "feature", "feat", "hotfix", "fix"];

/// Tokens that pass for those that were meant.
struct Impostors {
    tokens: Set,
    meant: Set,
    /// Such as "the branch `main-sandbox` passes as `main`".
    words: String,
    /// The text in the set-up that lets them pass.
    written: String,
    rewrites: Vec<Rewrite>,
    /// For when no rewrite is proved.
    advice: &'static str,
}

/// Those of `grants` whose members need a closer look, at providers that map tokens as this one does.
pub(super) fn suspects(
    check: &Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    grants: &Index<usize>,
) -> Index<usize> {
    grants.iter().filter(|&(_, selected)| may_be_loose(check, solved, selected)).collect()
}

pub(super) fn check(
    check: &mut Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    grants: &Index<usize>,
    suspects: &Index<usize>,
) -> Solved<()> {
    let (SolvedProvider { provider, symbolic }, solver) = (solved, check.solver);
    let mut reported = BTreeSet::new();
    for impostors in find(check, solved, symbolic.admitted)? {
        reported.insert(impostors.written.clone());
        let goal = Goal { refuse: impostors.tokens, keep: impostors.meant };
        let fix = narrowing::first_proved(check, solved, goal, &impostors.rewrites);
        let span = provider.condition_span();
        let span = span.find(&impostors.written).unwrap_or_else(|| span.clone());
        report(check, solved, &impostors, grants, &span, fix)?;
    }
    // The test may also be in the mapping, where it decides whom a member takes in.
    for met in suspects.meeting(solver, symbolic.admitted) {
        let (id, held) = met?;
        for impostors in find(check, solved, held)? {
            if !reported.contains(&impostors.written) {
                let span = &check.analysis.grant(id).member.span;
                report(check, solved, &impostors, &Index::from_iter([(id, held)]), span, None)?;
            }
        }
    }
    Ok(())
}

fn report(
    check: &mut Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    impostors: &Impostors,
    grants: &Index<usize>,
    span: &Span,
    fix: Option<Fix>,
) -> Solved<()> {
    let question = format!("whether {}", impostors.words);
    let used =
        check.used_grants(solved, (impostors.tokens, &[]), (grants, usize::MAX), &question)?;
    let Some((used, witness)) = used else { return Ok(()) };
    let reach = check.analysis.spread().reach(&used);
    let message = format!("{}, and reaches {}", impostors.words, reach.named());
    let fix = fix.unwrap_or_else(|| impostors.advice.into());
    let cause = format!("{} {}", solved.provider.compiled.name(), impostors.written);
    let finding = Finding::new(Code::LoosePrefix, Severity::Warning, span, message, fix);
    check
        .findings
        .push(finding.of(solved.provider).on(&used).reaching(cause, reach).shown_by(witness));
    Ok(())
}

/// Most members select whole values of one kind of ref, and need no closer look.
fn may_be_loose(check: &Check<'_, '_>, solved: SolvedProvider<'_, '_>, selected: Set) -> bool {
    let solver = check.solver;
    let tested = solver.support(selected);
    let has_long_names = |&variable: &Variable| {
        noun(check, solved, variable).is_some()
            && solver.tests(selected, variable).iter().any(Language::is_infinite)
    };
    branch_and_tag(check, solved).is_some_and(|refs| refs.iter().all(|it| tested.contains(it)))
        || tested.iter().any(has_long_names)
}

fn find(check: &Check<'_, '_>, solved: SolvedProvider<'_, '_>, set: Set) -> Solved<Vec<Impostors>> {
    let mut found = Vec::from_iter(tag_for_branch(check, solved, set)?);
    for variable in check.solver.support(set) {
        let Some(noun) = noun(check, solved, variable) else { continue };
        let mut tests = check.solver.tests(set, variable);
        tests.retain(Language::is_infinite);
        for written in solved.symbolic.literals.texts().filter(|_| !tests.is_empty()) {
            found.extend(longer_names(check, set, (variable, noun), &tests, written)?);
        }
    }
    // A pattern can yield one name in several texts.
    let mut said = BTreeSet::new();
    found.retain(|impostors| said.insert(impostors.words.clone()));
    Ok(found)
}

/// What the variable is called, if it is a name that someone could lengthen. A tag is left out,
/// since a prefix such as `v` is how tags are meant to be tested.
fn noun(
    check: &Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    variable: Variable,
) -> Option<&'static str> {
    match &*check.solver.meaning(variable) {
        Meaning::Free(path, Aspect::Text) => (path.root == Root::Claims).then_some("value"),
        _ => {
            let part = check.solver.part_of(variable)?;
            let mut kinds = solved.symbolic.issuer.model?.unreviewed.iter();
            let is_protected = kinds.any(|runs| runs.any.contains(&part.name));
            (part.role == Role::Name || (part.role == Role::Chosen && is_protected))
                .then_some(part.noun)
        }
    }
}

/// Where `written` ends in a name that passes with anything added before or after it.
fn longer_names(
    check: &Check<'_, '_>,
    set: Set,
    (variable, noun): (Variable, &str),
    tests: &[Language],
    written: &str,
) -> Solved<Option<Impostors>> {
    let solver = check.solver;
    // A text that ends in a separator is meant as a prefix.
    if !written.ends_with(char::is_alphanumeric) {
        return Ok(None);
    }
    let starts = written.match_indices(['/', ':']).map(|(at, _)| at + 1);
    let endings = std::iter::once(0).chain(starts).filter_map(|at| written.get(at..));
    // The shortest, so that `/main` is read as the branch `main`.
    let endings: Vec<_> = endings.filter(|name| tests.iter().any(|it| it.contains(name))).collect();
    let Some(&name) = endings.last() else { return Ok(None) };
    // If the name passes without its last letter, it is some other text that lets it pass.
    let shorter = name.char_indices().last().and_then(|(at, _)| name.get(..at)).unwrap_or_default();
    if tests.iter().all(|it| it.contains(shorter) || !it.contains(name)) {
        return Ok(None);
    }

    let meant = solver.and(set, solver.is(variable, name)?)?;
    let alike = solver.and(set, solver.forget(meant, |other| other == variable)?)?;
    let last_segment = format!("/{name}");
    let places = [
        (
            Place { before: name, after: "" },
            format!("{name}-sandbox"),
            Language::starting_with(name),
        ),
        (
            Place { before: "", after: name },
            format!("sandbox-{name}"),
            Language::ending_with(name)?,
        ),
        (
            Place { before: "", after: &last_segment },
            format!("sandbox/{name}"),
            Language::ending_with(&last_segment)?,
        ),
    ];
    for (place, example, longer) in places {
        let loose = solver.prune(alike, |tested, values| {
            Ok(tested != variable
                || (solver.takes_anything_at(variable, values, place)?
                    && !solver.is_any(variable, values)?))
        })?;
        // Where the variable is not tested at all, any value passes and none passes as another.
        let loose = solver.depending_on(loose, variable)?;
        let passing = solver.without(
            &solver.both(&solver.values(loose, variable)?, &longer)?,
            &Language::word(name),
        )?;
        let Some(impostor) =
            passing.contains(&example).then_some(example).or_else(|| passing.shortest_word())
        else {
            continue;
        };
        return Ok(Some(Impostors {
            tokens: solver.and(loose, solver.is(variable, &impostor)?)?,
            meant,
            words: format!("the {noun} `{impostor}` passes as `{name}`"),
            written: written.to_owned(),
            rewrites: if FAMILIES.contains(&name) { Vec::new() } else { whole_name_tests(written) },
            advice: "compare the whole name with `==`, or include the separator that ends it",
        }));
    }
    Ok(None)
}

/// The usual ways to make a test of `written` exact.
fn whole_name_tests(written: &str) -> Vec<Rewrite> {
    let mut rewrites = Vec::new();
    for quote in ['\'', '"'] {
        let literal = format!("{quote}{written}{quote}");
        for method in ["startsWith", "endsWith", "contains"] {
            rewrites.push(Rewrite::Replace {
                old: format!(".{method}({literal})"),
                new: format!(" == {literal}"),
            });
        }
        for separator in [':', '/', '@'] {
            let new = format!("{quote}{written}{separator}{quote}");
            rewrites.push(Rewrite::Replace { old: literal.clone(), new });
        }
    }
    rewrites
}

fn branch_and_tag(check: &Check<'_, '_>, solved: SolvedProvider<'_, '_>) -> Option<[Variable; 2]> {
    let model = solved.symbolic.issuer.model?;
    Some([model.part("branch")?, model.part("tag")?].map(|part| check.solver.part(part)))
}

/// Where a claim has the bare name of a ref, so that a tag passes as the branch of its name.
fn tag_for_branch(
    check: &Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    set: Set,
) -> Solved<Option<Impostors>> {
    let (solver, issuer) = (check.solver, &solved.symbolic.issuer);
    let Some((model, [branch, tag])) = issuer.model.zip(branch_and_tag(check, solved)) else {
        return Ok(None);
    };
    if !solver.support(set).contains(&tag) {
        return Ok(None);
    }
    let on = |kind| solver.and(set, issuer.part_is(solver, model.outline.switch, kind)?);
    let (branches, mut tags) = (on("branch")?, on("tag")?);
    // Not everyone can create a protected tag.
    tags = solver.minus(tags, issuer.part_is(solver, "ref_protected", "true")?)?;
    let listed = |set, variable| {
        let lists =
            solver.prune(set, |tested, values| Ok(tested != variable || !values.is_infinite()))?;
        solver.depending_on(lists, variable)
    };
    tags = listed(tags, tag)?;
    let names = solver
        .both(&solver.values(listed(branches, branch)?, branch)?, &solver.values(tags, tag)?)?;
    let Some(name) = names.shortest_word() else { return Ok(None) };
    Ok(Some(Impostors {
        tokens: solver.and(tags, solver.is(tag, &name)?)?,
        meant: branches,
        words: format!("a tag named `{name}` passes as the branch `{name}`"),
        written: name,
        rewrites: vec![Rewrite::Require("assertion.ref_type == 'branch'".to_owned())],
        advice: "test the whole ref, which says whether it is a branch or a tag",
    }))
}
