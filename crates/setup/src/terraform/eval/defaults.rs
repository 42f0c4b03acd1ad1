//! What follows from the defaults of the root module's variables.
//!
//! Real values often lie in a file that is not committed. So the evaluator keeps track of which
//! defaults a value rests on, and asks whether federation can work with them at all.

use federant_core::cel::{Expression, Scope, Term};
use federant_core::roles::WORKLOAD_IDENTITY_USER;
use federant_core::setup::Assumption;

use super::placeholders::Defaults;
use super::{Env, Evaluator, ScopeId};
use crate::google::Sort;
use crate::terraform::fault::Outcome;
use crate::terraform::syntax::Block;
use crate::value::{Unknown, Value};

/// Keeps the work linear where one value gathers thousands of variables.
const MAX_TRACKED: usize = 64;

impl<'a> Evaluator<'a> {
    /// The result of `work`, and the defaults that went into it.
    pub(super) fn tracking<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Defaults<'a>) {
        let outer = std::mem::take(&mut self.defaults);
        let result = work(self);
        let own = std::mem::replace(&mut self.defaults, outer);
        self.rest_on(&own);
        (result, own)
    }

    pub(super) fn rest_on(&mut self, defaults: &Defaults<'a>) {
        let room = MAX_TRACKED.saturating_sub(self.defaults.len());
        self.defaults.extend(defaults.iter().take(room));
    }

    /// Tells `names` which of the root's variables were read, and which of them were filled in.
    pub(super) fn record_variables(&mut self) {
        let (configuration, root) = (self.configuration, self.scope(super::ROOT));
        let read = root.values.keys().filter_map(|&at| root.tree.module.declarations.get_index(at));
        let names = read.filter_map(|(name, _)| name.strip_prefix("var."));
        let filled =
            names.map(|it| (configuration.own_variable(it), self.placeholders.is_filled(it)));
        let filled: Vec<_> = filled.collect();
        self.names.filled.extend(filled);
    }

    fn defaults_of(&mut self, block: &Block, name: &str, env: &Env) -> Outcome<Defaults<'a>> {
        let Some(expr) = block.body.get(name) else { return Ok(Defaults::new()) };
        let (outcome, defaults) = self.tracking(|this| this.settle(expr, env));
        outcome.map(|_| defaults)
    }

    /// A provider's `attributes`, without what is empty only because of a default.
    pub(super) fn provider_beyond_defaults(
        &mut self,
        block: &Block,
        env: &Env,
        mut attributes: Value,
    ) -> Outcome {
        if let Some(condition) = attributes.field("attribute_condition") {
            let defaults = self.defaults_of(block, "attribute_condition", env)?;
            if self.placeholders.has_empty_collection(&defaults) && lacks_elements(condition) {
                self.placeholders.need_elements(&defaults);
            }
        }
        if !self.configuration.is_uncalled {
            return Ok(attributes);
        }
        for name in ["attribute_condition", "attribute_mapping"] {
            if attributes.field(name).is_none_or(Value::is_empty)
                && !self.defaults_of(block, name, env)?.is_empty()
            {
                let unknown = Unknown::new(
                    format!("nothing calls this module, and by default its `{name}` is empty"),
                    "name a root that calls it, or pass its inputs with `--var`",
                );
                let span = block.body.get(name).map_or(&block.header, |expr| &expr.span);
                let unknown = Value::unknown(unknown.derive("of", [&attributes]), span);
                attributes = attributes.with([(name, unknown)]);
            }
        }
        Ok(attributes)
    }

    /// Notes whether a grant for workloads has any members.
    pub(super) fn note_grant(&mut self, block: &Block, env: &Env, grant: &Value) -> Outcome<()> {
        if !is_for_workloads(grant) {
            return Ok(());
        }
        let account = grant.field("service_account_id");
        if grant.field("members").is_some_and(Value::is_empty) {
            let defaults = self.defaults_of(block, "members", env)?;
            self.placeholders.no_members(account, &defaults);
        } else {
            self.placeholders.has_members(account);
        }
        Ok(())
    }

    /// Notes a resource or a module call whose `count` or `for_each` leaves it no instance.
    pub(super) fn note_switched_off(
        &mut self,
        scope: ScopeId,
        block: &Block,
        defaults: &Defaults<'a>,
    ) {
        // What is written out or served takes the defaults as a plain `apply` would.
        if defaults.is_empty() || !self.names.has_symbols() {
            return;
        }
        let is_federation = match self.scope(scope).tree.children.get(block.label(0)) {
            Some(child) if &*block.kind == "module" => match child {
                Ok(tree) => tree.declares_provider(),
                Err(_) => super::missing::source_names_access(block),
            },
            _ => match Sort::of(block.label(0), &*block.kind != "resource") {
                Some(Sort::Provider) => true,
                Some(Sort::Grant { .. }) => self.is_unfilled_grant(scope, block, defaults),
                _ => false,
            },
        };
        if is_federation {
            let name = match &*block.kind {
                "module" => format!("module.{}", block.label(0)),
                _ => format!("{}.{}", block.label(0), block.label(1)),
            };
            let listed = |each: fn(&&str) -> String, separator| {
                defaults.iter().map(each).collect::<Vec<_>>().join(separator)
            };
            let sentence = format!(
                "`{}{name}` is not created with the default of {}; pass `{}` or `--var-file FILE`",
                self.scope(scope).address,
                listed(|name| format!("`var.{name}`"), " and "),
                listed(|name| format!("--var {name}=VALUE"), " "),
            );
            self.declared.assume(&block.header, Assumption::Other(sentence));
        }
    }

    /// Whether a grant that has no instance would be one for workloads.
    fn is_unfilled_grant(
        &mut self,
        scope: ScopeId,
        block: &Block,
        defaults: &Defaults<'a>,
    ) -> bool {
        let any = Value::unknown(Unknown::new("it has no instance", ""), &block.header);
        let env = Env::of(scope).with("each", any.clone()).with("count", any);
        let settings = ["member", "role", "service_account_id"]
            .into_iter()
            .filter_map(|name| Some((name, self.settle(block.body.get(name)?, &env).ok()?)));
        let grant = Value::object(settings.collect::<Vec<_>>(), &block.header);
        let is_unfilled = is_for_workloads(&grant);
        if is_unfilled {
            self.placeholders.no_members(grant.field("service_account_id"), defaults);
        }
        is_unfilled
    }
}

fn is_for_workloads(grant: &Value) -> bool {
    let mut is_federated = false;
    for members in ["member", "members"].into_iter().filter_map(|name| grant.field(name)) {
        members.each_text(&mut |text| is_federated |= text.starts_with("principal"));
    }
    is_federated || grant.field("role").and_then(Value::as_str) == Some(WORKLOAD_IDENTITY_USER)
}

/// Whether a condition is blank, broken or false for every token, as an empty list can leave it.
fn lacks_elements(condition: &Value) -> bool {
    let text = match condition.as_unknown() {
        Some(unknown) if unknown.is_opaque() => return false,
        Some(unknown) => unknown.fragments().join("x"),
        None => condition.as_str().unwrap_or_default().to_owned(),
    };
    Expression::compile(&text, Scope::Condition).map_or(true, |it| searches_nothing(&it.term()))
}

fn searches_nothing(term: &Term) -> bool {
    let is_empty = |list: &Term| matches!(list, Term::List(all) | Term::Map(all) if all.is_empty());
    match term {
        Term::Call(operator, operands) => match operator.as_str() {
            "@in" => operands.last().is_some_and(is_empty),
            "_&&_" => operands.iter().any(searches_nothing),
            "_||_" => operands.iter().all(searches_nothing),
            _ => false,
        },
        Term::Fold { operator, list, .. } => operator == "_||_" && is_empty(list),
        _ => false,
    }
}
