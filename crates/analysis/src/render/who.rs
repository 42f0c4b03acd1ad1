//! The answer of `federant who`, as text.

use federant_core::text::printable;

use super::reading::first_few;
use crate::environments::Held;
use crate::who::{HeldRole, Reachable, Route};

/// A paragraph for each target.
pub fn reachables(all: &[Held<Reachable>]) -> Vec<String> {
    crate::cores::map(all, reachable)
}

/// One target, those who reach it, and its own roles.
fn reachable(Held { answer, environments }: &Held<Reachable>) -> String {
    let Reachable { target, reached_by, roles, jobs } = answer;
    let mut lines = vec![match environments.as_slice() {
        [] => target.to_string(),
        names => format!("{target}, in {}", first_few(names)),
    }];
    lines.extend(reached_by.is_empty().then(|| "  no federated workload".to_owned()));
    lines.extend(reached_by.iter().flat_map(|it| route(it, target.is_account())));
    lines
        .extend(jobs.iter().map(|job| format!("  used by the job {}, in {}", job.label, job.file)));
    lines.extend(roles.iter().flat_map(role));
    Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n")
}

fn route(route: &Route, is_account: bool) -> Vec<String> {
    let issuer = route.issuer.as_ref().map_or(String::new(), |issuer| format!("{issuer}: "));
    let mut lines: Vec<_> = route.who.iter().map(|who| format!("  {issuer}{who}")).collect();
    lines.extend(lines.is_empty().then(|| "  unknown".to_owned()));

    let provider = route.provider.as_ref().map_or(String::new(), |it| format!("provider {it}, "));
    let mut details =
        Vec::from_iter(route.strangers.then(|| "STRANGERS are among them".to_owned()));
    details.push(format!("by {provider}member {}", route.member));
    if !route.through.is_empty() {
        details.push(format!("through {}", route.through.join(", then ")));
    }
    details.extend(route.steps.iter().cloned());
    if route.steps.is_empty() && !(is_account && route.is_usual_role()) {
        let is_idle = is_account && !route.impersonates;
        let caveat = if is_idle { ", which is not known to create tokens" } else { "" };
        details.push(format!("with {}{caveat}", route.role));
    }
    if !route.conditions.is_empty() {
        details.push(format!("only if `{}`", route.conditions.join("` and `")));
    }
    details.extend(route.unknown.iter().map(|why| format!("not certain: {why}")));
    lines.extend(details.iter().map(|detail| format!("      {detail}")));
    lines
}

fn role(held: &HeldRole) -> Vec<String> {
    let mut details = Vec::from_iter(held.through.iter().map(|it| format!("as a member of {it}")));
    details.extend(held.condition.iter().map(|condition| format!("only if `{condition}`")));
    details.extend(held.can.iter().map(|ability| format!("so it can {ability}")));
    details.extend(held.unknown.iter().map(|why| format!("not certain: {why}")));
    let head = format!("  holds {} on {}", held.role, held.resource);
    std::iter::once(head).chain(details.iter().map(|detail| format!("      {detail}"))).collect()
}
