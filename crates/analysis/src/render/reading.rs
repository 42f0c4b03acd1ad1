//! The lines with which every run ends: what was read, skipped and assumed.

use federant_core::reading::Reading;
use federant_core::text::printable;

use crate::environments::Read;

pub fn reading(reading: &Reading, assumptions: &[String]) -> String {
    let Read { roots, environments, providers, accounts, jobs, federation } = Read::of(reading);
    let counts =
        [counted(providers, "provider"), counted(accounts, "account"), counted(jobs, "job")]
            .join(", ");
    let mut lines = vec![match (roots.is_empty(), environments.len()) {
        (true, _) => format!("read: no Terraform, federant.yaml or export; {counts}"),
        (_, 0) => format!("read: {counts}, from {}", first_few(&roots)),
        (_, count) => format!(
            "read: {counts}, from {}; {}: {}",
            first_few(&roots),
            counted(count, "environment"),
            first_few(&environments)
        ),
    }];
    if !federation {
        lines.insert(0, "found no federation: no pool, provider or federated member".to_owned());
    }
    lines.extend(reading.skipped.iter().map(|it| format!("skipped: {}: {}", it.path, it.reason)));
    lines.extend(assumptions.iter().map(|assumption| format!("assumed: {assumption}")));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

pub fn first_few(names: &[String]) -> String {
    const SHOWN: usize = 8;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, _, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
