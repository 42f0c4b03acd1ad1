//! The module that deploys Federant's broker on Cloud Run. Its inputs are a set-up of their own.

use std::rc::Rc;
use std::sync::Arc;

use federant_core::setup::{PartKind, UnknownPart, Workspace};
use federant_core::source::{Located, Source};
use federant_core::{Diagnostic, Setup};

use super::{Evaluator, ScopeId};
use crate::config;
use crate::terraform::fault::Outcome;
use crate::terraform::syntax::Block;
use crate::value::{Unknown, Value};

const INPUTS: [&str; 3] = ["setup", "workspaces", "environment"];
const SERVICE: &str = "google_cloud_run_v2_service.broker";

/// Whether a call whose module is not on disk names ours.
pub(in crate::terraform) fn is_broker_call(call: &Block) -> bool {
    let source = call.body.get("source").and_then(|source| source.as_str()).unwrap_or_default();
    let path = source.split('?').next().unwrap_or_default();
    path.trim_end_matches('/').ends_with("deploy/cloud-run")
        && (path.contains("federant")
            || call.body.get("setup").or(call.body.get("workspaces")).is_some())
}

impl Evaluator<'_> {
    /// Reads the inputs of a module instance, if the module is ours or a copy of it.
    pub(super) fn note_broker(&mut self, scope: ScopeId) -> Outcome<()> {
        let module = &self.scope(scope).tree.module;
        let is_ours = INPUTS.iter().all(|name| module.variable(name).is_some());
        let Some(service) = module.declarations.get(SERVICE).filter(|_| is_ours) else {
            return Ok(());
        };
        let mut inputs = Vec::new();
        for name in INPUTS {
            inputs.push((name, self.named(scope, &format!("var.{name}"), &service.header)?));
        }
        let maybe_absent = self.scope(scope).maybe_absent.clone();
        self.add_broker(&Value::object(inputs, &service.header), maybe_absent.as_ref());
        Ok(())
    }

    pub(super) fn add_broker(&mut self, inputs: &Value, maybe_absent: Option<&Rc<Unknown>>) {
        let mut setup = Setup::default();
        let mut unread =
            Vec::from_iter(maybe_absent.map(|why| Value::unknown(Rc::clone(why), &inputs.span)));
        if let Some(text) = inputs.field("setup") {
            match self.broker_file(text, config::read) {
                Ok(read) => setup = read,
                Err(why) => unread.push(why),
            }
        }
        let mapping = inputs.field("environment").and_then(|all| all.field("SA_MAPPING_CONFIG"));
        if let Some(text) = mapping {
            match self.broker_file(text, config::read_workspaces) {
                Ok(read) => setup.terraform_workspaces.extend(read),
                Err(why) => unread.push(why),
            }
        }
        if let Some(all) = inputs.field("workspaces") {
            let pairs = all.as_collection().into_iter().flat_map(|all| all.pairs());
            setup.terraform_workspaces.extend(pairs.filter_map(workspace));
            unread.extend(all.first_unknown().map(|_| all.clone()));
        }
        for value in unread {
            let Some(unknown) = value.first_unknown() else { continue };
            let unknown = value.span.holding(unknown.derive("broker", [&value]).to_model());
            self.declared.unknown_parts.push(UnknownPart { kind: PartKind::Anything, unknown });
        }
        self.extras.brokers.push(setup);
    }

    /// Reads text as the broker would. A failure is an unknown value.
    fn broker_file<T>(
        &self,
        value: &Value,
        read: fn(&Arc<Source>) -> (T, Vec<Diagnostic>),
    ) -> Result<T, Value> {
        let text = value.as_str().ok_or_else(|| value.clone())?;
        // Text that came whole from a file keeps that file's lines.
        let source = self.caches.sources.get(&text.as_ptr().addr()).cloned();
        let source = source
            .unwrap_or_else(|| Source::confidential(format!("the text at {}", value.span), text));
        let (read, problems) = read(&source);
        match problems.iter().find(|problem| problem.is_error()) {
            None => Ok(read),
            Some(problem) => {
                let cause = format!("the broker's set-up cannot be read: {}", problem.message);
                let unknown = Unknown::new(cause, "correct it").derive("of", [value]);
                Err(Value::unknown(unknown, &problem.span))
            }
        }
    }
}

fn workspace((name, accounts): (&Value, &Value)) -> Option<Workspace> {
    let located = |value: &Value| -> Option<Located<String>> {
        Some(value.span.holding(value.as_str()?.to_owned()))
    };
    let account = |phase| located(accounts).or_else(|| located(accounts.field(phase)?));
    let (plan, apply) = (account("plan"), account("apply"));
    (plan.is_some() || apply.is_some()).then_some(Workspace { name: located(name)?, plan, apply })
}
