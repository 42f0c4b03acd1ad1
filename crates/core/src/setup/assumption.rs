//! What a reader took for granted.

use std::fmt;

/// What a reader took for granted. It prints as a sentence that says what to supply instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// No input gives the number of a project.
    Number {
        project: String,
        number: String,
        basis: Basis,
    },
    /// No input gives the id of a project, for the reason in `cause`.
    ProjectId {
        cause: String,
        remedy: String,
        id: String,
        basis: Basis,
    },
    Other(String),
}

/// Where an assumed value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Nowhere: it is made up, and the same in every run.
    StandIn,
    /// A member or an audience in the inputs names one of the project's pools with it.
    Inputs,
    /// An option such as `--project` names the only project that it can be.
    Option,
    /// The request that is being judged names it.
    Request,
    /// The set-up that this one is compared with has it.
    Counterpart,
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let taken = |value: &str, basis: &Basis| match basis {
            Basis::StandIn => format!("`{value}` stands in for it"),
            Basis::Inputs => format!("it is taken to be `{value}`, as elsewhere in the inputs"),
            Basis::Option => format!("it is taken to be `{value}`, as in the options"),
            Basis::Request => format!("it is taken to be `{value}`, as in the request"),
            Basis::Counterpart => format!("it is taken to be `{value}`, as in the other set-up"),
        };
        match self {
            Self::Number { project, number, basis } => {
                let is_symbol = crate::symbols::possible_marks(project).next().is_some();
                write!(
                    f,
                    "the number of the project `{project}` is not given, so {}; \
                     pass `--project-number {}=NUMBER`",
                    taken(number, basis),
                    if is_symbol { "ID" } else { project }
                )
            }
            Self::ProjectId { cause, remedy, id, basis } => {
                write!(f, "a project's id is unknown ({cause}), so {}; {remedy}", taken(id, basis))
            }
            Self::Other(sentence) => f.write_str(sentence),
        }
    }
}
