//! Gives one job of a GitHub workflow `id-token: write`, and no other job anything.

use federant_core::source::Span;

use super::{Line, Replacement, Unwritable, insertion};
use crate::yaml::{self, Content, Node};

const ID_TOKEN: &str = "id-token";

/// Actions that need no more of the job's own token than to read the repository.
const READING_ACTIONS: [&str; 11] = [
    "actions/cache",
    "actions/checkout@",
    "actions/download-artifact@",
    "actions/setup-",
    "actions/upload-artifact@",
    "docker/build-push-action@",
    "docker/login-action@",
    "docker/setup-",
    "google-github-actions/",
    "hashicorp/setup-terraform@",
    "opentofu/setup-opentofu@",
];

/// What hands that token to a step, or writes with the one that the checkout leaves behind.
const TOKEN_USES: [&str; 4] = ["github.token", "github_token", "git push", "tojson("];

/// `name` is the place of the job's key.
pub fn add_id_token(name: &Span) -> Result<Vec<Replacement>, Unwritable> {
    let workflow = yaml::parse_pipeline(name.source()).map_err(|_| Unwritable::Computed)?;
    let jobs = workflow.get("jobs").map_or(&[][..], Node::pairs);
    let (_, job) = jobs.iter().find(|(key, _)| key.span == *name).ok_or(Unwritable::Computed)?;
    let of = |job: &'_ Node| job.get("permissions").or(workflow.get("permissions")).cloned();
    let Some(permissions) = of(job) else {
        return match only_reads(job, &workflow) {
            true => own_permissions(name, job, vec![("contents", "read")]),
            false => Err(Unwritable::UnlistedPermissions),
        };
    };
    if permissions.scalar().is_some() {
        return Err(Unwritable::UnlistedPermissions);
    }
    let holders = jobs.iter().filter_map(|(_, job)| of(job));
    if holders.filter(|other| other.span == permissions.span).count() == 1 {
        return extended(&permissions);
    }
    if job.get("permissions").is_some() {
        return Err(Unwritable::Shared);
    }
    let others = permissions.pairs().iter().filter(|(key, _)| key.value != ID_TOKEN);
    let levels = others.map(|(key, level)| Some((key.value.as_str(), level.scalar()?)));
    own_permissions(name, job, levels.collect::<Option<_>>().ok_or(Unwritable::Computed)?)
}

fn extended(permissions: &Node) -> Result<Vec<Replacement>, Unwritable> {
    let entry = format!("{ID_TOKEN}: write");
    let change = match (permissions.get(ID_TOKEN), permissions.pairs().last()) {
        (Some(level), _) => Replacement { span: level.span.clone(), text: "write".to_owned() },
        (None, None) => {
            let start = permissions.span.range().start;
            if !Line::of(&permissions.span).after.starts_with("{}") {
                return Err(Unwritable::Computed);
            }
            insertion(&permissions.span, start + 1, format!(" {entry} "))
        }
        (None, Some((key, level))) => {
            let line = Line::of(&key.span);
            match line.indent() {
                Some(indent) => {
                    Replacement { text: format!("{}{indent}{entry}", line.ending), span: line.end }
                }
                None => insertion(&level.span, level.span.range().end, format!(", {entry}")),
            }
        }
    };
    Ok(vec![change])
}

/// Writes `permissions` for the job, after `runs-on` if that takes one line, and otherwise first.
fn own_permissions(
    name: &Span,
    job: &Node,
    levels: Vec<(&str, &str)>,
) -> Result<Vec<Replacement>, Unwritable> {
    let (first, _) = job.pairs().first().ok_or(Unwritable::Computed)?;
    let indents = Line::of(name).indent().zip(Line::of(&first.span).indent());
    let (outer, indent) = indents.ok_or(Unwritable::Computed)?;
    let step = indent.strip_prefix(outer).ok_or(Unwritable::Computed)?;
    let runner = job.pairs().iter().find(|(key, runner)| {
        key.value == "runs-on" && runner.scalar().is_some() && key.span.line() == runner.span.line()
    });
    let Line { end, ending, .. } = Line::of(runner.map_or(name, |(key, _)| &key.span));
    let mut text = format!("{ending}{indent}permissions:");
    for (scope, level) in levels.into_iter().chain([(ID_TOKEN, "write")]) {
        text += &format!("{ending}{indent}{step}{scope}: {level}");
    }
    Ok(vec![Replacement { span: end, text }])
}

/// Without `permissions` a job has the repository's defaults, which no file shows. Listing some
/// takes the rest away, so that is done only where nothing suggests a need for them.
fn only_reads(job: &Node, workflow: &Node) -> bool {
    let is_known = |action: &str| READING_ACTIONS.iter().any(|known| action.starts_with(known));
    job.get("uses").is_none()
        && job.list_at("steps").iter().filter_map(|step| step.text_at("uses")).all(is_known)
        && !(workflow.get("env").into_iter().chain([job]))
            .any(|node| TOKEN_USES.iter().any(|word| mentions(node, word)))
}

fn mentions(node: &Node, word: &str) -> bool {
    match &node.content {
        Content::Null => false,
        Content::Scalar { text, .. } => text.to_lowercase().contains(word),
        Content::List(items) => items.iter().any(|item| mentions(item, word)),
        Content::Map(entries) => entries.iter().any(|(_, value)| mentions(value, word)),
    }
}
