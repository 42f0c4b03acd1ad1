//! The mapping stage: from claims to an [`Identity`].

use std::sync::Arc;

use cel::{ExecutionError, Value};

use super::Identity;
use super::keys::MAX_SUBJECT_BYTES;
use crate::cel::{Expression, Inputs, Type};
use crate::refusal::{Defect, MappingFault, Refusal, Stage};

const MAX_GROUPS: usize = 400;
const MAX_MAPPED_BYTES: usize = 8192;

/// One entry of `attribute_mapping`.
#[derive(Debug)]
pub(super) struct Rule {
    pub(super) key: String,
    pub(super) target: Target,
    pub(super) expression: Result<Arc<Expression>, Defect>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Target {
    Subject,
    Groups,
    Attribute(Arc<str>),
}

/// Fills in as much of `identity` as it can, and adds a refusal for each part that fails.
pub(super) fn apply(
    rules: &[Rule],
    inputs: &Inputs<'_>,
    identity: &mut Identity,
    refusals: &mut Vec<Refusal>,
) {
    for rule in rules {
        match &rule.expression {
            Ok(expression) => {
                refusals.extend(rule.apply(expression, inputs, identity).err().map(Refusal::from))
            }
            // Only the conditions and bindings that read it become unknown.
            Err(Defect::Unknown(_)) if rule.target != Target::Subject => {}
            Err(defect) => refusals.push(defect.at(Stage::Mapping)),
        }
    }
    let bytes = identity.size();
    if bytes > MAX_MAPPED_BYTES {
        refusals.push(MappingFault::TooLarge { bytes }.into());
    }
}

impl Rule {
    fn apply(
        &self,
        expression: &Expression,
        inputs: &Inputs<'_>,
        identity: &mut Identity,
    ) -> Result<(), MappingFault> {
        let no_value = |cause: String| MappingFault::NoValue {
            key: self.key.clone(),
            expression: expression.text().to_owned(),
            cause,
        };
        let wrong_type = |expected: &str, actual: String| MappingFault::WrongType {
            key: self.key.clone(),
            expression: expression.text().to_owned(),
            expected: expected.to_owned(),
            actual,
        };
        match (&self.target, expression.evaluate(inputs)) {
            (Target::Subject, Ok(Value::String(subject))) => {
                identity.subject = Arc::unwrap_or_clone(subject);
                match identity.subject.len() {
                    0 => return Err(no_value("the result is empty".to_owned())),
                    1..=MAX_SUBJECT_BYTES => {}
                    _ => {
                        return Err(MappingFault::SubjectTooLong {
                            subject: identity.subject.clone(),
                        });
                    }
                }
            }
            (Target::Subject, Ok(Value::Null)) => {
                return Err(no_value("the result is null".to_owned()));
            }
            (Target::Subject, Err(ExecutionError::NoSuchKey(claim))) => {
                return Err(no_value(format!("the credential has no `{claim}`")));
            }
            (_, Ok(Value::Null) | Err(ExecutionError::NoSuchKey(_))) => {}
            (_, Err(error)) => return Err(no_value(error.to_string())),
            (Target::Attribute(name), Ok(Value::String(value))) => {
                identity.attributes.push((Arc::clone(name), Arc::unwrap_or_clone(value)));
            }
            (Target::Groups, Ok(Value::List(groups))) if groups.len() > MAX_GROUPS => {
                return Err(MappingFault::TooManyGroups { count: groups.len() });
            }
            (Target::Groups, Ok(Value::List(groups))) => {
                let groups = groups.iter().map(|group| match group {
                    Value::String(group) => Ok(String::clone(group)),
                    other => Err(wrong_type(
                        "a list of strings",
                        format!("a list that holds {}", Type::of(other)),
                    )),
                });
                identity.groups = Some(groups.collect::<Result<_, _>>()?);
            }
            (Target::Groups, Ok(other)) => {
                return Err(wrong_type("a list of strings", Type::of(&other).to_string()));
            }
            (_, Ok(other)) => return Err(wrong_type("a string", Type::of(&other).to_string())),
        }
        Ok(())
    }
}
