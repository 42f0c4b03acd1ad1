//! Finds the workspaces that a configuration names.
//!
//! It is evaluated in a workspace that nobody has. Whatever that name is then compared with, or
//! looked up in, names the real ones, however many locals and modules the name has passed through.

use std::collections::BTreeSet;

use super::{Env, Evaluator, ROOT};
use crate::google::Names;
use crate::terraform::configuration::Configuration;
use crate::terraform::syntax::{BinaryOperator, Body, Expr, ExprKind, Part, Step};
use crate::value::Value;

const PROBE: &str = "federant-probe";

#[derive(Default)]
pub(in crate::terraform) struct Workspaces {
    pub(in crate::terraform) names: BTreeSet<String>,
    /// Whether Terraform would stop in a workspace that is not among them.
    pub(in crate::terraform) are_all: bool,
}

pub(in crate::terraform) fn named_workspaces(configuration: &Configuration) -> Workspaces {
    let probe = Configuration { workspace: Some(PROBE.to_owned()), ..configuration.clone() };
    let mut names = Names::default();
    let mut evaluator = Evaluator::new(&probe, &mut names, None);
    // A mistake shows when the real workspaces are evaluated.
    let _ = evaluator.visit(ROOT);
    let mut search =
        Search { evaluator, env: Env::default(), found: Workspaces::default(), guards: 0 };
    let mut scope = ROOT;
    while let Some(tree) = search.evaluator.scopes.get(scope).map(|scope| scope.tree) {
        search.env = Env::of(scope);
        tree.module.declarations.values().for_each(|block| search.body(&block.body));
        scope += 1;
    }
    search.found
}

struct Search<'a> {
    evaluator: Evaluator<'a>,
    env: Env,
    found: Workspaces,
    /// How many conditionals and calls of `try` or `can` lie around the expression.
    guards: usize,
}

impl Search<'_> {
    fn body(&mut self, body: &Body) {
        body.attributes.iter().for_each(|(_, expr)| self.expr(expr));
        body.blocks.iter().for_each(|block| self.body(&block.body));
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Tuple(items) => items.iter().for_each(|item| self.expr(item)),
            ExprKind::Object(pairs) => pairs.iter().for_each(|(_, value)| self.expr(value)),
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::Unary(_, inner) => self.expr(inner),
            ExprKind::Reference(root, steps) => self.steps(steps, |this, before| {
                this.evaluator.reference(root, before, &this.env, &expr.span).ok()
            }),
            ExprKind::Traversal(start, steps) => {
                self.expr(start);
                self.steps(steps, |this, before| {
                    let start = this.value(start)?;
                    this.evaluator.traverse(start, before, &this.env, &expr.span).ok()
                });
            }
            ExprKind::Binary(operator, operands) => {
                let [left, right] = &**operands;
                if matches!(operator, BinaryOperator::Eq | BinaryOperator::NotEq) {
                    self.compared(left, right);
                    self.compared(right, left);
                }
                operands.iter().for_each(|operand| self.expr(operand));
            }
            ExprKind::Conditional(parts) => self.guarded(&**parts),
            ExprKind::Call { name, arguments, .. } => {
                match (&**name, arguments.as_slice()) {
                    (
                        "lookup" | "contains" | "index" | "regex" | "regexall",
                        [names, tested, ..],
                    )
                    | ("startswith" | "endswith" | "strcontains", [tested, names]) => {
                        self.compared(tested, names);
                    }
                    ("try" | "can", _) => return self.guarded(arguments),
                    _ => {}
                }
                arguments.iter().for_each(|argument| self.expr(argument));
            }
            ExprKind::For(each) => {
                self.expr(&each.over.collection);
                self.guarded(each.key.iter().chain([&each.value]).chain(&each.condition));
            }
        }
    }

    fn guarded<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        self.guards += 1;
        exprs.into_iter().for_each(|expr| self.expr(expr));
        self.guards -= 1;
    }

    fn template(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                Part::Value(expr) => self.expr(expr),
                Part::If(condition, branches) => {
                    self.expr(condition);
                    branches.iter().for_each(|branch| self.template(branch));
                }
                Part::For(_, inner) => self.template(inner),
            }
        }
    }

    /// `upto` gives the value that the steps before an index lead to.
    fn steps(&mut self, steps: &[Step], upto: impl Fn(&mut Self, &[Step]) -> Option<Value>) {
        for (at, step) in steps.iter().enumerate() {
            let Step::Index(key) = step else { continue };
            self.expr(key);
            if self.is_workspace(key)
                && let Some(map) = upto(self, steps.split_at(at).0)
            {
                self.add(&map);
                self.found.are_all |= self.guards == 0 && map.as_collection().is_some();
            }
        }
    }

    fn compared(&mut self, tested: &Expr, names: &Expr) {
        if self.is_workspace(tested)
            && let Some(names) = self.value(names)
        {
            self.add(&names);
        }
    }

    fn is_workspace(&mut self, expr: &Expr) -> bool {
        !matches!(expr.kind, ExprKind::Literal(_))
            && self.value(expr).is_some_and(|value| value.as_str() == Some(PROBE))
    }

    fn value(&mut self, expr: &Expr) -> Option<Value> {
        self.evaluator.eval(expr, &self.env).ok()
    }

    /// Takes a name, the items of a list or the keys of a map.
    fn add(&mut self, names: &Value) {
        let all = match names.as_collection() {
            Some(map) if map.shape.is_keyed() => map.keys(),
            Some(list) => list.values(),
            None => std::slice::from_ref(names),
        };
        // A pattern such as `^(dev|prod)$` names each of its words.
        let words = all
            .iter()
            .filter_map(Value::as_str)
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_'));
        self.found
            .names
            .extend(words.filter(|word| !["", PROBE].contains(word)).map(str::to_owned));
    }
}
