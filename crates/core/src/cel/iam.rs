//! IAM Conditions, decided from the little that is known of a request before it is made.

use cel::common::ast::{Expr, operators as op};
use cel::{IdedExpr, Value};

use super::scope::Scope;
use super::syntax::{children, field_access};
use super::{Expression, Inputs};
use crate::Time;

/// What is known of a request. Every attribute that is not given here is unknown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// `request.time`.
    pub time: Option<Time>,
    /// `resource.name`, such as `projects/_/buckets/assets`.
    pub resource_name: Option<&'a str>,
    /// `resource.type`, such as `storage.googleapis.com/Bucket`.
    pub resource_type: Option<&'a str>,
    /// `resource.service`, such as `storage.googleapis.com`.
    pub resource_service: Option<&'a str>,
}

impl<'a> Request<'a> {
    pub fn at(time: Time) -> Self {
        Self { time: Some(time), ..Self::default() }
    }

    /// The fields of `resource` that are known.
    fn resource(&self) -> impl Iterator<Item = (&'static str, &'a str)> {
        let fields = [
            ("name", self.resource_name),
            ("type", self.resource_type),
            ("service", self.resource_service),
        ];
        fields.into_iter().filter_map(|(field, value)| Some((field, value?)))
    }

    /// Whether every attribute that `node` reads is known.
    fn covers(&self, node: &IdedExpr) -> bool {
        if let Some((IdedExpr { expr: Expr::Ident(variable), .. }, field)) = field_access(node) {
            match variable.as_str() {
                "request" => return field == "time" && self.time.is_some(),
                "resource" => return self.resource().any(|(known, _)| known == field),
                _ => {}
            }
        }
        match &node.expr {
            Expr::Ident(name) => !Scope::Binding.variables().contains(&name.as_str()),
            _ => children(node).into_iter().all(|child| self.covers(child)),
        }
    }
}

impl Expression {
    /// Whether a binding's condition holds for such a request, or `None` if that depends on
    /// something that is not known.
    pub fn decide(&self, request: &Request<'_>) -> Option<bool> {
        let inputs = Inputs::of_iam_request(request.time, request.resource());
        self.decide_part(self.program.expression(), request, &inputs)
    }

    fn decide_part(
        &self,
        node: &IdedExpr,
        request: &Request<'_>,
        inputs: &Inputs<'_>,
    ) -> Option<bool> {
        let decide = |part| self.decide_part(part, request, inputs);
        let agreed = |a: Option<bool>, b: Option<bool>| a.filter(|_| a == b);
        if let Expr::Call(call) = &node.expr {
            match (call.func_name.as_str(), call.args.as_slice()) {
                (op::LOGICAL_NOT, [operand]) => return decide(operand).map(|holds| !holds),
                (name @ (op::LOGICAL_AND | op::LOGICAL_OR), [left, right]) => {
                    let deciding = Some(name == op::LOGICAL_OR);
                    let (left, right) = (decide(left), decide(right));
                    let is_decided = left == deciding || right == deciding;
                    return if is_decided { deciding } else { agreed(left, right) };
                }
                (op::CONDITIONAL, [test, then, otherwise]) => {
                    return match decide(test) {
                        Some(holds) => decide(if holds { then } else { otherwise }),
                        None => agreed(decide(then), decide(otherwise)),
                    };
                }
                _ => {}
            }
        }
        if !request.covers(node) {
            return None;
        }
        match self.evaluate_part(node, inputs) {
            Ok(Value::Bool(holds)) => Some(holds),
            _ => None,
        }
    }
}
