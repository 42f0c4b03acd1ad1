//! Module calls, and the provider configurations that they hand down.

use std::rc::Rc;

use federant_core::source::Span;

use super::blocks::Making;
use super::expansion::Expansion;
use super::{Env, Evaluator, Scope, ScopeId};
use crate::google::{Resource, Sort};
use crate::terraform::fault::{Fault, Outcome};
use crate::terraform::load::Tree;
use crate::terraform::syntax::{Block, Expr, ExprKind, Step};
use crate::value::{Unknown, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn instances(
        &mut self,
        scope: ScopeId,
        call: &'a Block,
        tree: &'a Tree,
    ) -> Outcome<Rc<Expansion<ScopeId>>> {
        let label = call.label(0);
        match self.scope(scope).children.get(label) {
            Some(Some(expansion)) => return Ok(Rc::clone(expansion)),
            Some(None) => {
                return Err(Fault::fatal(
                    &call.header,
                    format!("`module.{label}` depends on itself"),
                ));
            }
            None => {}
        }
        self.scope_mut(scope).children.insert(label, None);
        let expansion = self.expand(scope, &format!("module.{label}"), call, |this, making| {
            let Making { address, env, maybe_absent } = making;
            this.scopes.push(Scope::new(tree, address + ".", Some((call, env)), maybe_absent));
            Ok(this.scopes.len() - 1)
        })?;
        let mut expansion = expansion;
        expansion.instances.sort_by(|a, b| a.key.as_str().cmp(&b.key.as_str()));
        let expansion = Rc::new(expansion);
        self.scope_mut(scope).children.insert(label, Some(Rc::clone(&expansion)));
        Ok(expansion)
    }

    /// Every output of every instance.
    pub(super) fn outputs(&mut self, scope: ScopeId, call: &'a Block) -> Outcome {
        let span = &call.header;
        let tree = match self.scope(scope).tree.children.get(call.label(0)) {
            Some(Ok(tree)) => tree,
            Some(Err(missing)) => return self.missing_module(scope, call, missing),
            None => return Ok(Value::null(span)),
        };
        self.instances(scope, call, tree)?.value(span, |&instance| {
            let names = tree.module.declarations.keys();
            let outputs = names
                .filter_map(|name| Some((name, name.strip_prefix("output.")?)))
                .map(|(name, output)| Ok((output, self.named(instance, name, span)?)));
            Ok(Value::object(outputs.collect::<Outcome<Vec<_>>>()?, span))
        })
    }

    /// For `module.x.out` and `module.x[key].out`, just that output and the steps that remain. Two
    /// modules may each take an output of the other.
    pub(super) fn one_output<'s>(
        &mut self,
        scope: ScopeId,
        name: &str,
        steps: &'s [Step],
        env: &Env,
        span: &Span,
    ) -> Outcome<Option<(Value, &'s [Step])>> {
        let parent = self.scope(scope).tree;
        let Some(Ok(tree)) =
            name.strip_prefix("module.").and_then(|name| parent.children.get(name))
        else {
            return Ok(None);
        };
        let Some(call) = parent.module.declarations.get(name) else { return Ok(None) };
        let expansion = self.instances(scope, call, tree)?;
        let all = &expansion.instances;
        let (instance, steps) = match (expansion.shape, steps) {
            (None, _) => (all.first(), steps),
            (Some(shape), [Step::Index(key), rest @ ..]) => {
                let key = self.eval(key, env)?;
                let at = key.to_text().and_then(|key| match shape.is_keyed() {
                    true => all.binary_search_by(|each| each.key.as_str().cmp(&Some(&key))).ok(),
                    false => key.parse().ok(),
                });
                (at.and_then(|at| all.get(at)), rest)
            }
            _ => return Ok(None),
        };
        let (Some(instance), Some((output, rest))) = (instance, steps.split_first()) else {
            return Ok(None);
        };
        let Some(output) = output.name() else { return Ok(None) };
        let declared = format!("output.{output}");
        if !tree.module.declarations.contains_key(&declared) {
            return Err(Fault::invalid(span, format!("`{name}` has no output `{output}`")));
        }
        self.presumed = self.presumed.take().or_else(|| instance.maybe_absent.clone());
        Ok(Some((self.named(instance.made, &declared, span)?, rest)))
    }

    /// Declares the account that the root's provider acts as, which a job must be able to become.
    pub(super) fn impersonation(&mut self) {
        const SETTING: &str = "impersonate_service_account";
        let Some(block) = self.scope(super::ROOT).tree.module.declarations.get("provider.google")
        else {
            return;
        };
        let Some(expr) = block.body.get(SETTING) else { return };
        let Ok(account) = self.settle(expr, &Env::of(super::ROOT)) else { return };
        self.declared.resources.push(Resource {
            sort: Sort::Pipeline("provider".into()),
            header: block.header.clone(),
            whole: block.whole.clone(),
            attributes: Value::object([(SETTING, account.at(&expr.span))], &block.header),
            maybe_absent: None,
        });
    }

    /// The project of a resource that names none.
    pub(super) fn default_project(&mut self, scope: ScopeId, resource: &Block) -> Outcome {
        let provider = resource.body.get("provider").and_then(Expr::as_name);
        self.provider_project(scope, provider.unwrap_or("google".to_owned()), &resource.header)
    }

    pub(super) fn provider_project(
        &mut self,
        mut scope: ScopeId,
        mut provider: String,
        span: &Span,
    ) -> Outcome {
        loop {
            let declared = format!("provider.{provider}");
            if self.scope(scope).tree.module.declarations.contains_key(&declared) {
                let project = self.named(scope, &declared, span)?;
                if !project.is_null() && project.as_str() != Some("") {
                    return Ok(project);
                }
            }
            let Some((call, Env { scope: Some(parent), .. })) = self.scope(scope).caller else {
                break;
            };
            if let Some((_, outer)) =
                handed_down(call).into_iter().find(|(name, _)| *name == provider)
            {
                provider = outer;
            }
            scope = parent;
        }
        let configuration = self.configuration;
        Ok(configuration.project.as_deref().map_or_else(
            || {
                let unknown = Unknown::new("the provider sets no `project`", "pass `--project ID`");
                Value::unknown(unknown.derive(&configuration.position, []), span)
            },
            |project| Value::text(project, span),
        ))
    }
}

/// The call's `providers`: each one's name inside the module, and its name outside.
pub(super) fn handed_down(call: &Block) -> Vec<(String, String)> {
    let Some(ExprKind::Object(pairs)) = call.body.get("providers").map(|map| &map.kind) else {
        return Vec::new();
    };
    pairs.iter().filter_map(|(inner, outer)| inner.as_name().zip(outer.as_name())).collect()
}
