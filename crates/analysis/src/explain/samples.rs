//! A typical token has made-up names and ids, which must not pass for the user's own.

use super::caller::{Caller, mentions};
use super::{Diagnosis, Step};

/// Says so where a made-up value is refused, and takes made-up ids out of the advice.
pub(super) fn mark(steps: &mut [Step], caller: &Caller<'_>, settings: &[(String, String)]) {
    let is_made_up = |value: &str| settings.iter().all(|(_, given)| !mentions(given, value));
    let levels = [caller.owner, caller.workload];
    let ids: Vec<_> =
        levels.iter().filter_map(|it| it.id).filter(|(_, id)| is_made_up(id)).collect();
    let names = levels.iter().rev().filter_map(|it| it.name).filter(|name| is_made_up(name));
    let names: Vec<_> = names.map(|name| (claim_with(caller, name), name)).collect();

    for diagnosis in steps.iter_mut().flat_map(|step| &mut step.diagnoses) {
        for (claim, id) in &ids {
            for before in ['\'', '/', '@'] {
                let placeholder = format!("{before}{}", claim.to_uppercase());
                diagnosis.fix = diagnosis.fix.replace(&format!("{before}{id}"), &placeholder);
            }
        }
        let ids = ids.iter().map(|&(claim, id)| (Some(claim), id));
        if let Some((claim, value)) =
            ids.chain(names.clone()).find(|(_, it)| rests_on(diagnosis, it))
        {
            let option = claim.map_or("--set".to_owned(), |claim| format!("--set {claim}=VALUE"));
            diagnosis.fix = format!(
                "`{value}` is only a made-up value, so first give the real one with `{option}`. {}",
                diagnosis.fix
            );
        }
    }
}

fn rests_on(diagnosis: &Diagnosis, value: &str) -> bool {
    matches!(diagnosis.reason, "other-owner" | "other-workload" | "aws-account")
        && diagnosis.compared.as_ref().is_some_and(|compared| {
            mentions(&compared.actual, value) && !mentions(&compared.expected, value)
        })
}

fn claim_with<'a>(caller: &Caller<'a>, value: &str) -> Option<&'a str> {
    caller.claims.iter().find(|(_, claim)| *claim == value).map(|(name, _)| name.as_str())
}
