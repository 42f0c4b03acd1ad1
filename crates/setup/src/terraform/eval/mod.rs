//! The evaluator: lazy, with each named value worked out once.

pub(super) mod arithmetic;
mod blocks;
mod broker;
mod budget;
mod defaults;
mod dependencies;
mod expansion;
mod expr;
mod index;
mod loops;
mod missing;
mod modules;
mod placeholders;
mod references;
mod unapplied;
mod workspaces;

use std::collections::HashMap;
use std::rc::Rc;

use federant_core::source::Span;

use super::configuration::{Configuration, Extras, States};
use super::fault::{Fault, Outcome};
use super::functions::Caches;
use super::load::{Tree, matters};
use super::syntax::{Block, Expr};
use crate::google::{Declared, Names};
use crate::value::{Unknown, Value};
pub(super) use broker::is_broker_call;
pub(super) use budget::Budget;
use expansion::Expansion;
pub(super) use index::element;
pub(super) use placeholders::is_placeholder;
use placeholders::{Defaults, Placeholders};
pub(super) use workspaces::named_workspaces;

pub(super) fn evaluate(
    configuration: &Configuration,
    names: &mut Names,
    states: &dyn States,
) -> Outcome<(Declared, Extras)> {
    let evaluator = Evaluator::visited(configuration, names, Some(states))?;
    Ok((evaluator.declared, evaluator.extras))
}

/// `None` if the root has no outputs, or one of them cannot be read.
pub(super) fn root_outputs(
    configuration: &Configuration,
    names: &mut Names,
    states: &dyn States,
) -> Option<(Value, Declared)> {
    let mut evaluator = Evaluator::visited(configuration, names, Some(states)).ok()?;
    let mut outputs = Vec::new();
    for (name, block) in &configuration.tree.module.declarations {
        if let Some(output) = name.strip_prefix("output.") {
            outputs.push((output, evaluator.named(ROOT, name, &block.header).ok()?));
        }
    }
    let span = outputs.first()?.1.span.clone();
    Some((Value::object(outputs, &span), evaluator.declared))
}

impl<'a> Evaluator<'a> {
    /// One that has evaluated all that bears on access.
    fn visited(
        configuration: &'a Configuration,
        names: &'a mut Names,
        states: Option<&'a dyn States>,
    ) -> Outcome<Self> {
        let mut evaluator = Self::new(configuration, names, states);
        loop {
            evaluator.visit(ROOT)?;
            evaluator.impersonation();
            let revised = evaluator
                .placeholders
                .revised(|name| evaluator.names.may_fill(&configuration.own_variable(name)));
            let Some(placeholders) = revised else {
                evaluator.record_variables();
                return Ok(evaluator);
            };
            let budget = evaluator.budget.again();
            evaluator =
                Self { placeholders, budget, ..Self::new(configuration, evaluator.names, states) };
        }
    }

    fn new(
        configuration: &'a Configuration,
        names: &'a mut Names,
        states: Option<&'a dyn States>,
    ) -> Self {
        Self {
            configuration,
            names,
            states,
            scopes: vec![Scope::new(&configuration.tree, String::new(), None, None)],
            budget: Budget::new(configuration.bytes),
            caches: Caches::default(),
            placeholders: Placeholders::default(),
            defaults: Defaults::new(),
            presumed: None,
            inside_missing: 0,
            declared: Declared::default(),
            extras: Extras::default(),
        }
    }
}

pub(super) struct Evaluator<'a> {
    pub(super) configuration: &'a Configuration,
    names: &'a mut Names,
    states: Option<&'a dyn States>,
    scopes: Vec<Scope<'a>>,
    pub(super) budget: Budget,
    pub(super) caches: Caches,
    pub(super) placeholders: Placeholders,
    /// Those that the value being worked out rests on.
    defaults: Defaults<'a>,
    /// Set on taking an element that may not exist, which only `try` and `can` could observe.
    presumed: Option<Rc<Unknown>>,
    /// How many calls of missing modules are having their arguments evaluated.
    inside_missing: usize,
    declared: Declared,
    extras: Extras,
}

type ScopeId = usize;

const ROOT: ScopeId = 0;

/// One instance of a module.
struct Scope<'a> {
    tree: &'a Tree,
    /// Such as `module.pools["ci"].`, and empty at the root.
    address: String,
    caller: Option<(&'a Block, Env)>,
    /// Why the instance may not exist.
    maybe_absent: Option<Rc<Unknown>>,
    /// By the place of the declaration; `None` while it is being worked out.
    values: HashMap<usize, Option<(Value, Defaults<'a>)>>,
    children: HashMap<&'a str, Option<Rc<Expansion<ScopeId>>>>,
}

impl<'a> Scope<'a> {
    fn new(
        tree: &'a Tree,
        address: String,
        caller: Option<(&'a Block, Env)>,
        maybe_absent: Option<Rc<Unknown>>,
    ) -> Self {
        Self {
            tree,
            address,
            caller,
            maybe_absent,
            values: HashMap::new(),
            children: HashMap::new(),
        }
    }
}

/// The names that an expression can use.
#[derive(Clone, Default)]
pub(super) struct Env {
    /// `None` where only constants are allowed.
    scope: Option<ScopeId>,
    innermost: Option<Rc<Bound>>,
}

struct Bound {
    name: Rc<str>,
    value: Value,
    outer: Option<Rc<Bound>>,
}

impl Env {
    fn of(scope: ScopeId) -> Self {
        Self { scope: Some(scope), innermost: None }
    }

    #[must_use]
    pub(super) fn with(&self, name: impl Into<Rc<str>>, value: Value) -> Self {
        let bound = Bound { name: name.into(), value, outer: self.innermost.clone() };
        Self { scope: self.scope, innermost: Some(Rc::new(bound)) }
    }

    fn bound(&self, name: &str) -> Option<&Value> {
        let mut all = std::iter::successors(self.innermost.as_deref(), |b| b.outer.as_deref());
        all.find(|bound| &*bound.name == name).map(|bound| &bound.value)
    }
}

#[expect(clippy::indexing_slicing, reason = "ids come from `scopes`, which only grows")]
impl<'a> Evaluator<'a> {
    fn scope(&self, id: ScopeId) -> &Scope<'a> {
        &self.scopes[id]
    }

    fn scope_mut(&mut self, id: ScopeId) -> &mut Scope<'a> {
        &mut self.scopes[id]
    }
}

impl Evaluator<'_> {
    /// Evaluates whatever bears on access in one module instance, and in those under it.
    fn visit(&mut self, scope: ScopeId) -> Outcome<()> {
        let tree = self.scope(scope).tree;
        self.note_broker(scope)?;
        for (name, block) in &tree.module.declarations {
            self.note_unapplied(name, block);
            if matters(block) {
                self.named(scope, name, &block.header)?;
            }
            match tree.children.get(block.label(0)).filter(|_| &*block.kind == "module") {
                Some(Ok(child)) if child.matters => {
                    for instance in &self.instances(scope, block, child)?.instances {
                        self.visit(instance.made)?;
                    }
                }
                Some(Err(_)) => self.note_missing(scope, name, block)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Evaluates `expr`, and makes a failure in it an unknown value.
    fn settle(&mut self, expr: &Expr, env: &Env) -> Outcome {
        settled(self.eval(expr, env), &expr.span)
    }

    /// Marks all of `value` as sensitive, and has its text hidden from output.
    pub(super) fn conceal(&mut self, value: &Value) -> Outcome {
        self.budget.spend_on(value, &value.span)?;
        value.each_text(&mut |text| self.declared.sensitive.push(text.into()));
        Ok(value.rewritten(&mut |part| Value {
            sensitive: true,
            span: part.span.position(),
            ..part
        }))
    }
}

fn settled(outcome: Outcome, whole: &Span) -> Outcome {
    let Err(Fault::Invalid(problem)) = outcome else { return outcome };
    let cause = format!("an expression fails: {}", problem.message);
    let written = whole.excerpt().map(|excerpt| excerpt.lines).unwrap_or_default();
    let unknown = Unknown::new(cause, "correct it, or pass a plan or a state instead");
    Ok(Value::unknown(unknown.derive(written, []), &problem.span))
}
