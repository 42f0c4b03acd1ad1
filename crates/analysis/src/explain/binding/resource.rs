//! A bucket, a secret, a project or the like, which people name in several ways.

use federant_core::Model;
use federant_core::diagnostic::Code;
use federant_core::model::{Need, Target};
use federant_core::text::{closest, redacted};

use super::access::Access;
use super::grant::{self, Outcome};
use crate::explain::answer::{Diagnosis, Kind};
use crate::explain::words::some_of;

/// The resource that `name` stands for, in full or by its last part. It may have no grants.
pub(super) fn find(model: &Model, name: &str) -> Result<Target, Box<Diagnosis>> {
    let mut found = model.targets_named(name.trim_end_matches('/'));
    if found
        .iter()
        .all(|target| !target.is_container() && model.own_grants(target).next().is_none())
    {
        // Terraform names many resources by their last part alone.
        let last = |name: &'_ str| name.trim_end_matches('/').rsplit('/').next().map(str::to_owned);
        let is_short =
            |name: &str| !name.trim_start_matches("gs://").trim_end_matches('/').contains('/');
        let fits = |target: &&Target| {
            let own = target.full_name();
            (is_short(own) || !name.contains('/')) && last(own) == last(name)
        };
        let by_last_part: Vec<_> = model.targets().filter(fits).cloned().collect();
        if !by_last_part.is_empty() {
            found = by_last_part;
        }
    }
    if found.len() > 1 {
        let headline = format!("`{}` is the name of several resources", redacted(name));
        let names = some_of(found.iter().map(Target::full_name));
        let diagnosis = Diagnosis::new(Kind::Unknown, Code::UndeclaredResource, headline);
        return Err(diagnosis.fix(format!("Give the full name of one: {names}.")).into());
    }
    Ok(found.pop().unwrap_or_else(|| Target::named(name)))
}

pub(super) fn decide<'a>(
    access: &Access<'a>,
    name: &str,
    assumptions: &mut Vec<String>,
) -> Outcome<'a> {
    let (model, target) = (access.query.model, &access.target);
    let outcome = grant::decide(access);
    let line = std::iter::once(target.clone()).chain(model.ancestors(target));
    let mut own_or_parent = line.filter(|it| it == target || !it.is_container());
    let is_declared = own_or_parent.any(|it| model.own_grants(&it).next().is_some())
        || model.setup().projects.iter().any(|it| model.project(&it.id.value) == *target);
    match &outcome {
        Outcome::Admitted(grants) if !matches!(access.need, Need::Permission(_)) => {
            if access.need == Need::AnyRole && grants.iter().all(|it| it.target != *target) {
                assumptions.push(
                    "Any role is taken to do, even one for other services. To ask about one, pass \
                     `--role` or `--permission`."
                        .to_owned(),
                );
            }
            let limits = grants.iter().map(|grant| {
                let asked = access.role().map(|role| model.terms_of(role, &grant.terms.role.span));
                model.denial_within(
                    access.principal,
                    target,
                    asked.as_ref().unwrap_or(&grant.terms),
                )
            });
            if let Some(limits) = limits.collect::<Option<Vec<_>>>()
                && let Some(limit) = limits.first()
            {
                let diagnosis = Diagnosis::unknown("whether the role can be used", limit);
                return Outcome::Stopped(vec![diagnosis]);
            }
        }
        // A resource that no input binds may have bindings elsewhere.
        Outcome::Stopped(found)
            if !is_declared
                && !found.iter().any(|it| it.kind == Kind::Unknown || it.code == Code::Denied) =>
        {
            return Outcome::Stopped(vec![undeclared(model, name)]);
        }
        _ => {}
    }
    outcome
}

fn undeclared(model: &Model, name: &str) -> Diagnosis {
    let names = || model.targets().filter(|it| !it.is_account()).map(Target::unique_name);
    let hint = match closest(name, names()) {
        Some(similar) => Some(format!("The set-up has `{similar}`.")),
        None => names().next().map(|_| format!("Those with grants are {}.", some_of(names()))),
    };
    let headline = format!("no input has a binding on `{}`", redacted(name));
    Diagnosis::new(Kind::Unknown, Code::UndeclaredResource, headline).details(hint).fix(
        "Give its name as the set-up does, or add the input that holds its bindings as another SETUP.",
    )
}
