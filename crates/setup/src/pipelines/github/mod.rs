//! GitHub's workflows, with the reusable workflows and composite actions of the same repository.

mod eval;
mod matrix;
mod steps;
mod syntax;
mod triggers;
mod value;

use std::collections::HashSet;
use std::path::Path;

use federant_core::jobs::{
    ClaimTest, IdTokenPermission, Job, Login, Pattern, PermissionsPlace, Platform, RefSource,
};
use federant_core::setup::{Setting, Unknown, UnknownValue};
use federant_core::source::Located;

use super::files::Files;
use super::run::{BRANCHES, Refs, Run};
use super::stored::Stored;
use crate::yaml::Node;
use eval::{Evaluator, Scope};
use steps::Steps;
use triggers::Trigger;

/// GitHub's limit for workflows that call workflows.
const MAX_DEPTH: usize = 10;

/// What one job takes of a run's budget, so that workflows which call each other come to an end.
const JOB_COST: usize = 100;

const FOLDER: &str = ".github/workflows/";

type Entry = (Located<String>, Node);

pub(super) struct Workflow<'a> {
    pub(super) node: &'a Node,
    pub(super) files: &'a Files,
    pub(super) repository: Option<&'a str>,
    pub(super) stored: &'a Stored<'a>,
}

/// What a job gets from the workflow that it stands in, and from the jobs that call that.
#[derive(Clone)]
struct Frame {
    workflow: Node,
    scope: Scope,
    /// What the caller allows.
    id_token: Option<IdTokenPermission>,
    maybe_skipped: Option<UnknownValue>,
    /// For a called workflow, its file's name, and its ref unless that is the run's.
    called: Option<(String, Option<String>)>,
    depth: usize,
}

/// The logins of one job that has steps, in one run.
struct Found {
    called: Option<Located<String>>,
    logins: Vec<Login>,
}

/// The names of the files in the workflows' folder that this workflow calls.
pub(super) fn called_files(workflow: &Node) -> impl Iterator<Item = &str> {
    let calls = jobs_of(workflow).iter().filter_map(|(_, job)| job.text_at("uses"));
    calls.filter_map(|uses| uses.strip_prefix("./")?.strip_prefix(FOLDER))
}

fn jobs_of(workflow: &Node) -> &[Entry] {
    workflow.get("jobs").map_or(&[], Node::pairs)
}

impl Workflow<'_> {
    /// A reusable workflow that none of `called` stands for is read as if anyone called it.
    pub(super) fn jobs(&self, called: &HashSet<&str>) -> Vec<Job> {
        let events = triggers::events(self.node);
        let is_called = called.contains(self.file_name());
        let events =
            events.iter().filter(|(event, _)| event.value != "workflow_call" || !is_called);
        let triggers: Vec<_> = events.flat_map(|(event, it)| Trigger::all_of(event, *it)).collect();
        let mut all = Vec::new();
        for entry in jobs_of(self.node) {
            let mut jobs = Vec::new();
            for trigger in &triggers {
                let walk = |run: &mut Run| self.run(entry, trigger, run);
                if Run::each(&trigger.refs, &mut jobs, walk).is_err() {
                    let reason = format!("`{}` can run in too many ways to list", entry.0.value);
                    self.files.skip(&entry.0.span, reason);
                }
            }
            all.extend(jobs);
        }
        all
    }

    fn file_name(&self) -> &str {
        Path::new(self.node.span.file()).file_name().and_then(|it| it.to_str()).unwrap_or_default()
    }

    fn run(&self, entry: &Entry, trigger: &Trigger, run: &mut Run) -> Vec<Job> {
        // Once a pull request is merged, its event runs on the branch that it targeted.
        let is_merged = trigger.event.value == "pull_request"
            && trigger.types().contains(&"closed")
            && run.whether("merged");
        if is_merged {
            let base = trigger.bases.get(run.choose("base", trigger.bases.len()));
            run.refs = base.cloned().unwrap_or_else(|| Refs::under(BRANCHES));
        }
        let mut evaluator = Evaluator {
            run,
            trigger,
            repository: self.repository,
            stored: self.stored,
            is_merged,
            env_scripts: Vec::new(),
            has_read_head: false,
            budget: eval::BUDGET,
        };
        let is_called = trigger.source == RefSource::Caller;
        let frame = Frame {
            workflow: self.node.clone(),
            scope: Scope::default(),
            id_token: is_called.then_some(IdTokenPermission::UpToCaller),
            maybe_skipped: None,
            called: None,
            depth: 0,
        };
        let found = self.walk(&mut evaluator, entry, &frame);
        if evaluator.budget == 0 {
            self.files.skip(&entry.0.span, format!("`{}` is too large to read", entry.0.value));
        }
        let label = match is_merged {
            true => &trigger.refs.label,
            false => run.label(&trigger.refs, trigger.source),
        };
        let job = |Found { called, logins }| Job {
            platform: Platform::GitHub,
            name: entry.0.clone(),
            called,
            event: trigger.event.clone(),
            git_ref: Some(label.to_owned()),
            ref_source: trigger.source,
            repository: self.repository.filter(|_| !is_called).map(str::to_owned),
            logins,
        };
        found.into_iter().filter(|it| !it.logins.is_empty()).map(job).collect()
    }

    fn walk(&self, evaluator: &mut Evaluator<'_>, entry: &Entry, frame: &Frame) -> Vec<Found> {
        let (name, job) = entry;
        evaluator.budget = evaluator.budget.saturating_sub(JOB_COST);
        if evaluator.budget == 0 {
            return Vec::new();
        }
        let matrix = job.get("strategy").and_then(|strategy| strategy.get("matrix"));
        let mut scope = frame.scope.with_env_of(&frame.workflow);
        scope.matrix = matrix.and_then(|matrix| frame.scope.defer(matrix));
        let maybe_skipped = match runs(evaluator, job, frame, &mut HashSet::new()) {
            Ok(false) => return Vec::new(),
            other => frame.maybe_skipped.clone().or(other.err()),
        };
        let id_token = id_token(entry, frame);
        let called = frame.called.as_ref().map(|_| name.clone());
        let mut logins = match job.get("uses") {
            Some(uses) => match self.callee(uses).filter(|_| frame.depth < MAX_DEPTH) {
                Some((workflow, called)) => {
                    let inputs =
                        workflow.get("on").and_then(|on| on.get("workflow_call")?.get("inputs"));
                    let (caller, inputs) = (scope.defer(job), inputs.cloned());
                    let scope =
                        Scope { calling_job: caller.clone(), caller, inputs, ..Scope::default() };
                    let (id_token, called, depth) = (Some(id_token), Some(called), frame.depth + 1);
                    let frame = Frame { workflow, scope, id_token, maybe_skipped, called, depth };
                    let jobs = jobs_of(&frame.workflow).iter();
                    return jobs.flat_map(|entry| self.walk(evaluator, entry, &frame)).collect();
                }
                None => vec![steps::unread(entry)],
            },
            None => {
                let environment = job.get("environment").map(|it| it.get("name").unwrap_or(it));
                scope.environment = environment.and_then(|name| evaluator.setting(name, &scope));
                let folder = [job, &frame.workflow]
                    .into_iter()
                    .find_map(|owner| owner.get("defaults")?.get("run")?.get("working-directory"));
                evaluator.env_scripts.clear();
                Steps::logins(evaluator, self.files, entry, folder, &scope.with_env_of(job))
            }
        };
        logins.retain(|login| login.is_read() || matches!(id_token, IdTokenPermission::Granted));
        let mut tests = self.claim_tests(evaluator, frame, scope.environment.as_ref());
        // Any other label may be on a runner of either kind.
        let labels = job.get("runs-on").map(|it| it.get("labels").unwrap_or(it).one_or_many());
        if labels.into_iter().flatten().any(|label| label.scalar() == Some("self-hosted")) {
            tests.push(ClaimTest::is("runner_environment", "self-hosted"));
        }
        let is_reviewed = self.stored.has_reviewers(scope.environment.as_ref());
        let unnamed_default = (evaluator.trigger.source == RefSource::DefaultBranch
            && evaluator.run.has_tested_ref)
            .then(|| {
                Unknown::new("no file names the default branch", "check the job's tests of the ref")
            })
            .map(|unknown| name.span.holding(unknown));
        for login in &mut logins {
            login.tokens = vec![tests.clone()];
            login.variant.clone_from(&evaluator.run.variant);
            login.maybe_skipped = maybe_skipped.clone().or(login.maybe_skipped.take());
            // A condition that cannot be worked out may be what keeps outsiders away.
            login.outside_code.take_if(|_| is_reviewed || login.maybe_skipped.is_some());
            login.maybe_skipped = login.maybe_skipped.take().or(unnamed_default.clone());
            login.id_token = id_token.clone();
            login.environment.clone_from(&scope.environment);
        }
        vec![Found { called, logins }]
    }

    /// The workflow of this repository that a job calls, with its file's name and any ref.
    fn callee(&self, uses: &Node) -> Option<(Node, (String, Option<String>))> {
        let (owner, rest) = uses.scalar()?.split_once(&format!("/{FOLDER}"))?;
        let (file, at) = rest.split_once('@').map_or((rest, None), |(file, at)| (file, Some(at)));
        let is_own =
            owner == "." || self.repository.is_some_and(|it| it.eq_ignore_ascii_case(owner));
        let workflow = is_own.then(|| self.files.workflow(file))??;
        Some((workflow, (file.to_owned(), at.map(str::to_owned))))
    }

    fn claim_tests(
        &self,
        evaluator: &Evaluator<'_>,
        frame: &Frame,
        environment: Option<&Setting<String>>,
    ) -> Vec<ClaimTest> {
        let (trigger, refs) = (evaluator.trigger, &evaluator.run.refs);
        // A run's own workflow is in the token's repository, which the set-up may name by a symbol.
        let own = "[^/]+/[^/]+";
        let is_called = frame.called.is_some() || trigger.source == RefSource::Caller;
        let home = self.repository.filter(|_| is_called).map_or(own.to_owned(), regex::escape);
        let file_at = |repository: &str, file: &str, at: &str| {
            format!("{repository}/{}@{at}", regex::escape(&format!("{FOLDER}{file}")))
        };
        let mut tests = vec![ClaimTest::of_setting("environment", environment)];
        tests.extend(refs.claim_tests("ref"));
        let (file, at) = match &frame.called {
            Some((file, at)) => (file.as_str(), at.as_deref()),
            None => (self.file_name(), None),
        };
        let at = at.map(|at| format!("(?:refs/(?:heads|tags)/)?{}", regex::escape(at)));
        let is_own_ref = at.is_none() && trigger.source != RefSource::Caller;
        // A file's name may have an `@`, so only `refs/` shows where it ends.
        let any_ref = if is_own_ref { "refs/.+" } else { ".+" };
        tests.push(ClaimTest::matching(
            "job_workflow_ref",
            file_at(&home, file, at.as_deref().unwrap_or(any_ref)),
        ));
        if trigger.source == RefSource::Caller {
            return tests;
        }
        if is_own_ref {
            tests.extend(refs.claim_tests("job_workflow_ref").map(|test| ClaimTest {
                pattern: Pattern::Regex(format!("[^@]+@{}", test.pattern.regex())),
                ..test
            }));
        }
        tests.push(ClaimTest::is("event_name", &trigger.event.value));
        tests.push(ClaimTest::matching("workflow_ref", file_at(own, self.file_name(), "refs/.+")));
        let path = format!("{FOLDER}{}", self.file_name());
        tests.push(ClaimTest::is("workflow", self.node.text_at("name").unwrap_or(&path)));
        let bases = trigger.bases.iter().map(|base| base.only()?.strip_prefix(BRANCHES));
        let bases: Option<Vec<_>> = bases.map(|base| base.map(regex::escape)).collect();
        let bases = bases.filter(|bases| !bases.is_empty());
        tests.extend(bases.map(|bases| ClaimTest::matching("base_ref", bases.join("|"))));
        tests
    }
}

/// Whether a job passes its `if`, and so do those that it needs.
fn runs<'a>(
    evaluator: &mut Evaluator<'_>,
    job: &'a Node,
    frame: &'a Frame,
    seen: &mut HashSet<&'a str>,
) -> Result<bool, UnknownValue> {
    let mut result = evaluator.passes(job, &frame.scope).get().copied();
    if matches!(result, Ok(false)) || job.text_at("if").is_some_and(syntax::tests_status) {
        return result;
    }
    for name in job.list_at("needs").iter().filter_map(Node::scalar) {
        let needed = frame.workflow.get("jobs").and_then(|jobs| jobs.get(name));
        let Some(needed) = needed.filter(|_| seen.insert(name) && evaluator.spend()) else {
            continue;
        };
        match runs(evaluator, needed, frame, seen) {
            Ok(false) => return Ok(false),
            other => result = result.and(other),
        }
    }
    result
}

/// A job's `permissions` replace the workflow's whole, and a called workflow can only narrow them.
fn id_token((name, job): &Entry, frame: &Frame) -> IdTokenPermission {
    let written = job.get("permissions").or(frame.workflow.get("permissions"));
    let missing = written.and_then(|permissions| match permissions.get("id-token") {
        _ if permissions.scalar() == Some("write-all") => None,
        Some(level) if level.scalar() == Some("write") => None,
        Some(level) => Some(PermissionsPlace::IdToken(
            level.span.holding(level.scalar().unwrap_or_default().to_owned()),
        )),
        None => Some(PermissionsPlace::Permissions(permissions.span.clone())),
    });
    match (missing, &frame.id_token, written) {
        (Some(place), ..) => IdTokenPermission::Missing(place),
        (None, Some(IdTokenPermission::Missing(PermissionsPlace::Job(caller))), Some(_)) => {
            IdTokenPermission::UpToDefaults(caller.clone())
        }
        (None, Some(callers), _) => callers.clone(),
        (None, None, Some(_)) => IdTokenPermission::Granted,
        (None, None, None) => IdTokenPermission::Missing(PermissionsPlace::Job(name.span.clone())),
    }
}
