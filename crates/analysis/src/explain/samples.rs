//! A typical token has made-up names and ids, which must not pass for the user's own.

use federant_core::diagnostic::Code;
use federant_core::issuers::{IssuerModel, NESTING};

use super::caller::{Caller, Level, mentions};
use super::{Diagnosis, Kind, Step};

/// Says so where a made-up value is refused, and takes made-up ids out of the advice.
pub(super) fn mark(steps: &mut [Step], caller: &Caller<'_>, settings: &[(String, String)]) {
    let is_made_up =
        |(_, value): &(&str, &str)| settings.iter().all(|(_, it)| !mentions(it, value));
    let levels = [caller.workload, caller.owner];
    let ids: Vec<_> = levels.iter().filter_map(|level| level.id).filter(is_made_up).collect();
    let names = levels.iter().filter_map(|level| Some((setting(caller, level)?, level.name?)));
    let names: Vec<_> = names.filter(is_made_up).collect();

    for diagnosis in steps.iter_mut().flat_map(|step| &mut step.diagnoses) {
        if let Some((name, value)) = ids.iter().chain(&names).find(|it| rests_on(diagnosis, it.1)) {
            diagnosis.fix.text = ask_for_real(name, value);
            // Only a caller who has been given a name can be said to be someone else.
            if names.len() == levels.len() {
                diagnosis.kind = Kind::Mistake;
            } else {
                diagnosis.fix.text += " If that differs too, this is the set-up doing its job.";
            }
        }
        for (claim, id) in &ids {
            for before in ['\'', '/', '@'] {
                let placeholder = format!("{before}{}", claim.to_uppercase());
                diagnosis.fix.text =
                    diagnosis.fix.text.replace(&format!("{before}{id}"), &placeholder);
            }
        }
    }
}

/// The same for the names in a certificate or an assertion, none of which has a special role.
pub(super) fn mark_names(steps: &mut [Step], model: &IssuerModel, settings: &[(String, String)]) {
    let made_up = model.paths().filter_map(|path| {
        let value =
            model.render_cases(&model.cases(path), &|part| part.default_value().to_owned())?;
        let name = path.replace(NESTING, ".");
        settings.iter().all(|(set, given)| *set != name && *given != value).then_some((name, value))
    });
    let made_up: Vec<_> = made_up.collect();
    for diagnosis in steps.iter_mut().flat_map(|step| &mut step.diagnoses) {
        let actual = diagnosis.compared.as_ref().map_or("", |compared| &compared.actual);
        let shown = made_up.iter().find(|(_, value)| actual.contains(&format!("`{value}`")));
        if let Some((name, value)) = shown.filter(|_| diagnosis.refuses()) {
            diagnosis.kind = Kind::Mistake;
            diagnosis.fix.text = ask_for_real(name, value);
        }
    }
}

fn ask_for_real(name: &str, value: &str) -> String {
    format!("`{value}` is only a made-up value: give the real one with `--set {name}=VALUE`.")
}

fn rests_on(diagnosis: &Diagnosis, value: &str) -> bool {
    matches!(diagnosis.code, Code::OtherOwner | Code::OtherWorkload | Code::AwsAccount)
        && diagnosis.compared.as_ref().is_some_and(|compared| {
            mentions(&compared.actual, value) && !mentions(&compared.expected, value)
        })
}

/// What to set in order to name the owner or the workload.
fn setting<'a>(caller: &Caller<'a>, level: &Level<'_>) -> Option<&'a str> {
    let claim = caller.claims.iter().find(|(_, claim)| claim.as_str() == level.name);
    match level.noun {
        "AWS identity" => Some("role"),
        "namespace" => Some("namespace"),
        "Kubernetes account" => Some("service_account"),
        _ => claim.map(|(name, _)| name.as_str()),
    }
}
