//! Reads a file of tests.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use federant_core::issuers::Shape;
use federant_core::source::{Located, Source};
use federant_core::text::{did_you_mean, quoted_list};
use federant_core::{Diagnostic, Stage, Time};
use federant_setup::text;
use federant_setup::yaml::{self, Content, Fields, Node, Reader};
use serde_json::Value;

use crate::explain::{Base, CALLS, Credential, Description, Request, Target, parse_time};

const VERSION: &str = "1";

/// The keys that `defaults` shares with a test.
const REQUEST_KEYS: [&str; 11] = [
    "provider",
    "service_account",
    "for",
    "delegates",
    "resource",
    "role",
    "permission",
    "as",
    "claims",
    "set",
    "at",
];

pub(super) struct Test {
    pub(super) name: Located<String>,
    pub(super) request: Request,
    pub(super) expectation: Expectation,
}

#[derive(Clone, Copy)]
pub(super) enum Expectation {
    Allowed,
    /// At this stage, or at any.
    Refused(Option<Stage>),
}

/// A request, of which any part may still be missing.
#[derive(Clone, Default)]
struct Draft {
    provider: Option<String>,
    target: Target,
    base: Option<Base>,
    settings: Vec<(String, String)>,
    at: Option<Time>,
}

pub(super) fn read(
    source: &Arc<Source>,
    folder: &Path,
    now: Time,
) -> Result<Vec<Test>, Vec<Diagnostic>> {
    let root = yaml::parse(source).map_err(|problem| vec![problem])?;
    let mut file = File { reader: Reader::default(), folder, now };
    let tests = file.cases(&root);
    if file.reader.problems.is_empty() { Ok(tests) } else { Err(file.reader.problems) }
}

struct File<'a> {
    reader: Reader,
    /// Files of claims are found from here.
    folder: &'a Path,
    now: Time,
}

impl File<'_> {
    fn cases(&mut self, root: &Node) -> Vec<Test> {
        let fields = self.reader.fields(&root.span, root, &["version", "defaults", "tests"]);
        if let Some(version) =
            self.reader.text(fields.get("version")).filter(|it| it.value != VERSION)
        {
            self.reader.error(&version.span, format!("this release reads only version {VERSION}"));
        }
        let defaults = fields.entry("defaults").map_or_else(Draft::default, |(key, node)| {
            let fields = self.reader.fields(&key.span, node, &REQUEST_KEYS);
            self.draft(&fields, &Draft::default())
        });
        let tests = self.reader.list(fields.get("tests"));
        if tests.is_empty() && self.reader.problems.is_empty() {
            self.reader.error(&root.span, "there must be at least one entry under `tests`");
        }
        let cases: Vec<_> = tests.iter().filter_map(|node| self.case(node, &defaults)).collect();
        let mut lines = HashMap::new();
        for Located { value: name, span } in cases.iter().map(|case| &case.name) {
            if let Some(line) = lines.insert(name, span.line()) {
                self.reader.error(span, format!("the test on line {line} has this name too"));
            }
        }
        cases
    }

    fn case(&mut self, node: &Node, defaults: &Draft) -> Option<Test> {
        let keys = [["name", "expect", "stage"].as_slice(), &REQUEST_KEYS].concat();
        let fields = self.reader.fields(&node.span, node, &keys);
        let name = self.reader.required(&fields, "name");
        let name = self.reader.text(name);
        let expectation = self.expectation(&fields);
        let Draft { provider, target, base, settings, at } = self.draft(&fields, defaults);
        if base.is_none() && self.reader.problems.is_empty() {
            self.reader.missing(&fields, "`as` or `claims`");
        }
        let target = Target { infer: true, ..target };
        let credential = Credential::Addressed(Description { base: base?, settings });
        let request = Request { provider, credential, target, now: at.unwrap_or(self.now) };
        Some(Test { name: name?, request, expectation: expectation? })
    }

    fn expectation(&mut self, fields: &Fields<'_>) -> Option<Expectation> {
        let stages = Stage::ALL.into_iter().chain([Stage::Resource]);
        let stages: Vec<_> = stages.map(|stage| (stage.name(), stage)).collect();
        let stage = self.choice(fields.get("stage"), &stages);
        let expect = self.reader.required(fields, "expect");
        match (
            self.choice(expect, &[("allowed", true), ("refused", false)])?,
            fields.entry("stage"),
        ) {
            (false, _) => Some(Expectation::Refused(stage)),
            (true, None) => Some(Expectation::Allowed),
            (true, Some((key, _))) => {
                self.reader.error(&key.span, "`stage` goes only with `expect: refused`");
                None
            }
        }
    }

    /// `defaults`, with whatever `fields` says in their place.
    fn draft(&mut self, fields: &Fields<'_>, defaults: &Draft) -> Draft {
        for (one, other) in [("as", "claims"), ("role", "permission")] {
            if let (Some(_), Some((key, _))) = (fields.get(one), fields.entry(other)) {
                self.reader.error(&key.span, format!("`{other}` cannot go with `{one}`"));
            }
        }
        let mut text = |key| self.reader.text(fields.get(key)).map(|text| text.value);
        let (provider, service_account) = (text("provider"), text("service_account"));
        let (resource, role) = (text("resource"), text("role"));
        let permission = text("permission");
        let mut target = match (service_account, resource) {
            (None, None) => defaults.target.clone(),
            (service_account, resource) => {
                Target { service_account, resource, ..defaults.target.clone() }
            }
        };
        if role.is_some() || permission.is_some() {
            (target.role, target.permission) = (role, permission);
        }
        target.call = self.choice(fields.get("for"), &CALLS).unwrap_or(target.call);
        if let Some(node) = fields.get("delegates") {
            target.delegates = self.reader.texts(node).value.unwrap_or_default();
        }

        let shapes: Vec<_> = Shape::names().into_iter().zip(Shape::all()).collect();
        let shape = self.choice(fields.get("as"), &shapes).map(Base::Shape);
        let base = shape.or_else(|| self.claims(fields.get("claims")?));
        let own = self.settings(fields.get("set"));
        let at = self.reader.text(fields.get("at")).and_then(|text| {
            parse_time(&text.value).map_err(|help| self.reader.error(&text.span, help)).ok()
        });
        let settings = inherit(defaults, base.as_ref(), own);
        Draft {
            provider: provider.or_else(|| defaults.provider.clone()),
            target,
            base: base.or_else(|| defaults.base.clone()),
            settings,
            at: at.or(defaults.at),
        }
    }

    fn claims(&mut self, node: &Node) -> Option<Base> {
        if !matches!(node.content, Content::Map(_)) {
            let path = self.folder.join(self.reader.text(node)?.value);
            let claims = match text::read_file(&path) {
                Ok(json) => Base::parse(path.display().to_string(), &json)
                    .map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            };
            return claims.map_err(|error| self.reader.error(&node.span, error)).ok();
        }
        let entries = self.reader.entries(node).into_iter();
        Some(Base::Claims(
            entries.map(|(name, node)| (name.value.clone(), claim(&name.value, node))).collect(),
        ))
    }

    fn settings(&mut self, node: Option<&Node>) -> Vec<(String, String)> {
        let entries = self.reader.entries(node).into_iter().filter_map(|(name, node)| {
            let text = match node.content {
                Content::List(_) | Content::Map(_) => claim("", node).to_string(),
                _ => self.reader.text(node)?.value,
            };
            Some((name.value.clone(), text))
        });
        entries.collect()
    }

    fn choice<T: Copy>(&mut self, node: Option<&Node>, choices: &[(&str, T)]) -> Option<T> {
        let Located { value, span } = self.reader.text(node)?;
        let found = choices.iter().find(|(name, _)| *name == value).map(|(_, choice)| *choice);
        if found.is_none() {
            let names = || choices.iter().map(|(name, _)| *name);
            let problem =
                Diagnostic::error(&span, format!("expected one of {}", quoted_list(names())));
            self.reader.problems.push(problem.help(did_you_mean(&value, names())));
        }
        found
    }
}

/// Issuers send ids and flags as strings, so an unquoted `1000001` must not become a number, which
/// every condition would refuse. Other types can be had from a JSON file.
fn claim(name: &str, node: &Node) -> Value {
    match &node.content {
        Content::Scalar { text, .. }
            if !matches!(name, "exp" | "iat" | "nbf" | "email_verified") =>
        {
            (**text).into()
        }
        Content::List(items) => items.iter().map(|item| claim("", item)).collect(),
        Content::Map(entries) => {
            entries.iter().map(|(key, node)| (key.value.clone(), claim("", node))).collect()
        }
        _ => node.to_json(),
    }
}

/// The default settings that still apply to a test, followed by its own.
fn inherit(
    defaults: &Draft,
    base: Option<&Base>,
    own: Vec<(String, String)>,
) -> Vec<(String, String)> {
    let shape = match (&defaults.base, base) {
        // Settings for one issuer mean nothing to another.
        (Some(Base::Shape(old)), Some(Base::Shape(new))) if old.model() != new.model() => {
            return own;
        }
        (Some(Base::Shape(_)), Some(Base::Claims(_))) => return own,
        (_, Some(Base::Shape(shape))) | (Some(Base::Shape(shape)), None) => Some(*shape),
        _ => None,
    };
    let is_kept = |(name, _): &&(String, String)| own.iter().all(|(other, _)| other != name);
    let mut kept: Vec<_> = defaults.settings.iter().filter(is_kept).cloned().collect();
    if let Some(shape) = shape.filter(|_| !own.is_empty()) {
        let claims = |settings| Description { base: Base::Shape(shape), settings }.claims();
        let (before, after) =
            (claims(defaults.settings.clone()), claims([kept.as_slice(), &own].concat()));
        // Another repository or owner does not have the default one's id.
        let is_renamed = |stem: &str| {
            ["", "_name", "_path"]
                .map(|end| format!("{stem}{end}"))
                .iter()
                .any(|it| before.get(it) != after.get(it))
        };
        kept.retain(|(name, _)| !name.strip_suffix("_id").is_some_and(is_renamed));
    }
    kept.extend(own);
    kept
}
