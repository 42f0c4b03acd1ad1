//! The answer of `federant who`.

use federant_core::reading::Reading;
use federant_core::text::printable;
use serde::Serialize;
use serde_json::json;

use super::json;
use super::reading::first_few;
use crate::environments::{Held, Read, assumptions_and_mistakes};
use crate::who::{HeldRole, Reachable, Route};
use crate::{Redactor, cores};

/// The whole answer as JSON, in pieces. Witnesses make it long, so each target is written by itself.
pub fn who_json(
    all: &[Held<Reachable>],
    unread: &[String],
    reading: &Reading,
    redactor: &Redactor,
) -> serde_json::Result<Vec<String>> {
    let targets = cores::map(all, |target| {
        Ok(format!("\n    {},", redacted_json(target, redactor)?.replace('\n', "\n    ")))
    });
    let mut pieces = vec!["{\n  \"targets\": [".to_owned()];
    pieces.extend(targets.into_iter().collect::<serde_json::Result<Vec<_>>>()?);
    if let [_, .., last] = pieces.as_mut_slice() {
        last.pop();
        last.push_str("\n  ");
    }
    let rest = json!({
        "unread": unread,
        "assumptions": assumptions_and_mistakes(reading),
        "read": Read::of(reading),
        "skipped": reading.skipped,
    });
    pieces.push(redacted_json(&rest, redactor)?.replacen('{', "],", 1) + "\n");
    Ok(pieces)
}

fn redacted_json(answer: &impl Serialize, redactor: &Redactor) -> serde_json::Result<String> {
    if !redactor.hides_anything() {
        return Ok(json(answer));
    }
    let mut value = serde_json::to_value(answer)?;
    redactor.json(&mut value);
    Ok(json(&value))
}

/// A paragraph for each target.
pub fn reachables(all: &[Held<Reachable>]) -> Vec<String> {
    cores::map(all, reachable)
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
