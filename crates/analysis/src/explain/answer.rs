//! What an explanation holds. Values stand between backticks, as in every message.

use federant_core::diagnostic::{Code, Edit, Fix};
use federant_core::refusal::Defect;
use federant_core::setup::UnknownValue;
use federant_core::source::Span;
use federant_core::{Diagnostic, Refusal, Stage, Time};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::words::{one_line, sentence};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    /// `None` if the answer depends on something that the inputs do not tell.
    pub allowed: Option<bool>,
    /// The first stage that refuses or, if none is sure to, the first that is unknown.
    pub stage: Option<Stage>,
    pub cause: String,
    pub fix: String,
    /// Whether the refusal looks like the set-up doing its job, and not like a slip.
    pub intended: bool,
    pub provider: String,
    /// The same for people, with a placeholder for a made-up project number, as members have.
    #[serde(skip)]
    pub shown_provider: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// One for each stage, in order.
    pub steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_issued: Option<AsIssued>,
    /// For a made-up token that is allowed, the usual variations of it that are not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused_variations: Vec<Variation>,
    /// What was taken for granted or left unchecked.
    pub assumptions: Vec<String>,
    /// For an allowed request, what could still make Google refuse it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outside_causes: Vec<String>,
    /// The error that the request is known to have got. `outside_causes` are then those that give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorSummary>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ErrorSummary {
    pub id: &'static str,
    pub stage: Stage,
    /// Its usual wording, and never the log's own.
    pub message: String,
    pub meaning: String,
    /// Whether the inputs give this very error.
    pub reproduced: bool,
    /// What to run in order to learn more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// Whether a diagnosis tells the first of the `outside_causes`.
    #[serde(skip)]
    pub is_likeliest_told: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Variation {
    /// What to pass in order to see it, such as `--as github:environment`.
    pub options: String,
    pub stage: Stage,
    pub cause: String,
}

/// The verdict on a token that is too old, as of the moment it was issued.
#[derive(Clone, Debug, Serialize)]
pub struct AsIssued {
    pub at: Time,
    pub allowed: Option<bool>,
    pub stage: Option<Stage>,
    pub cause: String,
    pub fix: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub stage: Stage,
    pub status: Status,
    pub summary: String,
    /// What the stage saw or made, such as the mapped attributes.
    pub values: Vec<Fact>,
    pub diagnoses: Vec<Diagnosis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Refused,
    Unknown,
    /// An earlier stage left nothing to judge, or nothing was asked.
    Skipped,
}

#[derive(Clone, Debug, Serialize)]
pub struct Fact {
    pub name: String,
    pub value: String,
}

/// One thing that is wrong, or may be.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    pub kind: Kind,
    #[serde(rename = "reason")]
    pub code: Code,
    /// A clause in lower case, fit for a heading.
    pub headline: String,
    #[serde(flatten)]
    pub compared: Option<Comparison>,
    /// Whole sentences.
    pub details: Vec<String>,
    #[serde(flatten, serialize_with = "advice")]
    pub fix: Fix,
    #[serde(serialize_with = "position")]
    pub place: Option<Span>,
    /// All that the workload is told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub google_error: Option<String>,
}

/// In the order in which they are told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The set-up keeps out someone whom it does not name.
    Intended,
    /// The set-up or the request does not say what its author meant.
    Mistake,
    Unknown,
    /// The stage passes, but more easily than its author may think.
    Caution,
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// A clause, such as "iss is `x`".
    pub actual: String,
    /// A value or a noun phrase.
    pub expected: String,
}

impl Variation {
    pub(super) fn if_refused(options: String, steps: Vec<Step>) -> Option<Self> {
        let step = steps.into_iter().find(|step| step.status == Status::Refused)?;
        let cause = match &step.diagnoses.first()?.compared {
            Some(Comparison { actual, .. }) => format!("{}: {actual}", step.summary),
            None => step.summary,
        };
        Some(Self { options, stage: step.stage, cause })
    }
}

impl Diagnosis {
    pub(crate) fn new(kind: Kind, code: Code, headline: impl Into<String>) -> Self {
        Self {
            kind,
            code,
            headline: headline.into(),
            compared: None,
            details: Vec::new(),
            fix: Fix::default(),
            place: None,
            google_error: None,
        }
    }

    pub(crate) fn mistake(code: Code, headline: impl Into<String>) -> Self {
        Self::new(Kind::Mistake, code, headline)
    }

    /// `needed` names what the stage lacks, such as "the condition".
    pub(crate) fn unknown(needed: &str, unknown: &UnknownValue) -> Self {
        Self::new(Kind::Unknown, Code::UnknownValue, format!("{needed} is unknown"))
            .detail(sentence(&unknown.value.cause))
            .fix(sentence(&unknown.value.remedy))
            .at(&unknown.span)
    }

    /// `needed` names what may lie in a part of the inputs that could not be read.
    pub(crate) fn unread(needed: &str, unknown: &UnknownValue) -> Self {
        let headline = format!("{needed} may be in a part of the set-up that is unknown");
        Self { code: Code::UnreadInput, headline, ..Self::unknown(needed, unknown) }
    }

    /// One of `check`'s findings.
    pub(crate) fn of_finding(kind: Kind, finding: &Diagnostic) -> Self {
        let fix = *finding.fix.clone().unwrap_or_default();
        let fix = Fix { text: sentence(&fix.text), ..fix };
        Self::new(kind, finding.code, &finding.message).fix(fix).at(&finding.span)
    }

    /// For a stage that cannot run, since a setting is unknown or invalid. `needed` names that
    /// setting, and `written` is its text.
    pub(super) fn defect(refusal: &Refusal, needed: &str, written: Option<&str>) -> Self {
        match refusal {
            Refusal::Defect { defect: Defect::Unknown(unknown), .. } => {
                Self::unknown(needed, unknown)
            }
            Refusal::Defect { defect: Defect::Invalid(problem), .. } => {
                Self::mistake(Code::InvalidSetting, &problem.message)
                    .details(written.map(|text| format!("It reads `{}`.", one_line(text))))
                    .detail("Google refuses to create or update a provider that is written so.")
                    .fix(sentence(problem.advice().unwrap_or("correct it, and apply again")))
                    .at(&problem.span)
            }
            other => Self::mistake(Code::InvalidSetting, other.to_string()),
        }
    }

    pub(crate) fn comparing(self, actual: impl Into<String>, expected: impl Into<String>) -> Self {
        let compared = Some(Comparison { actual: actual.into(), expected: expected.into() });
        Self { compared, ..self }
    }

    pub(crate) fn detail(self, detail: impl Into<String>) -> Self {
        self.details([detail.into()])
    }

    pub(crate) fn details(mut self, details: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(details);
        self
    }

    pub(crate) fn fix(self, fix: impl Into<Fix>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub(crate) fn at<'a>(self, span: impl Into<Option<&'a Span>>) -> Self {
        Self { place: span.into().cloned(), ..self }
    }

    /// Says what the workload is told.
    pub(crate) fn told_as(self, google_error: &impl ToString) -> Self {
        Self { google_error: Some(google_error.to_string()), ..self }
    }

    pub fn refuses(&self) -> bool {
        matches!(self.kind, Kind::Intended | Kind::Mistake)
    }

    /// The headline, the comparison and the details as running text.
    pub fn cause(&self) -> String {
        let first = match &self.compared {
            Some(Comparison { actual, expected }) => {
                format!("{}: {actual}, where {expected} is expected", self.headline)
            }
            None => self.headline.clone(),
        };
        std::iter::once(sentence(&first)).chain(self.details.clone()).collect::<Vec<_>>().join(" ")
    }
}

impl Step {
    /// The diagnoses set the status. `passed` is the summary if none stands in the way.
    pub(crate) fn new(stage: Stage, passed: impl Into<String>, mut found: Vec<Diagnosis>) -> Self {
        // That the caller is a stranger outweighs whatever else is wrong with it.
        found.sort_by_key(|diagnosis| (diagnosis.kind, diagnosis.code != Code::OtherOwner));
        let (status, summary) = match found.first() {
            Some(first) if first.refuses() => (Status::Refused, first.headline.clone()),
            Some(first) if first.kind == Kind::Unknown => (Status::Unknown, first.headline.clone()),
            _ => (Status::Passed, passed.into()),
        };
        Self { stage, status, summary, values: Vec::new(), diagnoses: found }
    }

    /// A stage that core did not pass. It stays so even if no diagnosis could say why.
    pub(crate) fn stopped(stage: Stage, mut found: Vec<Diagnosis>) -> Self {
        if found.is_empty() {
            let diagnosis =
                Diagnosis::mistake(Code::Unexplained, format!("the {stage} stage refuses"));
            found.push(diagnosis.fix("Run `federant check` to find mistakes in the set-up."));
        }
        Self::new(stage, "", found)
    }

    pub(crate) fn passed(stage: Stage, summary: impl Into<String>) -> Self {
        Self::new(stage, summary, Vec::new())
    }

    pub(crate) fn skipped(stage: Stage, why: impl Into<String>) -> Self {
        Self { status: Status::Skipped, ..Self::passed(stage, why) }
    }

    pub(crate) fn showing(self, values: impl IntoIterator<Item = (String, String)>) -> Self {
        let values = values.into_iter().map(|(name, value)| Fact { name, value }).collect();
        Self { values, ..self }
    }

    /// Makes a refusal unknown, since it rests on something that may not be so.
    pub(crate) fn make_unknown(&mut self) {
        self.status = Status::Unknown;
        self.diagnoses.iter_mut().filter(|it| it.refuses()).for_each(|it| it.kind = Kind::Unknown);
    }

    /// Puts the same wording on each refusal that has none yet.
    pub(crate) fn told_as(mut self, google_error: &impl ToString) -> Self {
        for diagnosis in self.diagnoses.iter_mut().filter(|diagnosis| diagnosis.refuses()) {
            diagnosis.google_error.get_or_insert_with(|| google_error.to_string());
        }
        self
    }
}

/// Such as "refused at the condition stage".
pub fn verdict(allowed: Option<bool>, stage: Option<Stage>) -> String {
    let at = stage.map(|stage| format!(" at the {stage} stage")).unwrap_or_default();
    match allowed {
        Some(true) => "allowed".to_owned(),
        Some(false) => format!("refused{at}"),
        None => format!("unknown{at}"),
    }
}

/// `fix` is the words, so that people and older programs can read it. The data stands beside it.
fn advice<S: Serializer>(fix: &Fix, serializer: S) -> Result<S::Ok, S::Error> {
    let edit = |Edit { span, old, new }: &Edit| {
        let (file, line, column) = (span.file(), span.line(), span.column());
        json!({ "file": file, "line": line, "column": column, "old": old, "new": new })
    };
    let edits: Vec<_> = fix.edits.iter().map(edit).collect();
    json!({ "fix": fix.text, "edits": edits, "additions": fix.additions }).serialize(serializer)
}

fn position<S: Serializer>(span: &Option<Span>, serializer: S) -> Result<S::Ok, S::Error> {
    let place = |at: &Span| json!({ "file": at.file(), "line": at.line(), "column": at.column() });
    span.as_ref().map(place).serialize(serializer)
}
