//! Recovers the names that a plan leaves unknown.
//!
//! A plan's `configuration` lists what each attribute refers to, but not the text around the
//! references. So this is done only for attributes that must hold a whole name.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::instance::Instance;
use crate::google::{self, Names};
use crate::json::{Json, Object};
use crate::value::Value;

/// Bounds the chain of variables, outputs and resources that one reference is followed through.
const MAX_LINKS: usize = 64;

/// Each attribute that holds a whole name, and the types of resource that the name can come from.
const WHOLE_NAMES: [(&str, &str); 9] = [
    ("service_account_id", "service_account"),
    ("project", "google_project"),
    ("project_id", "google_project"),
    ("role", "iam_custom_role"),
    ("policy_data", "google_iam_policy"),
    ("bucket", "google_storage_bucket"),
    ("secret_id", "google_secret_manager_secret"),
    ("repository", "google_artifact_registry_repository"),
    ("topic", "google_pubsub_topic"),
];

/// The references in one module's configuration.
#[derive(Default)]
pub(super) struct Links {
    /// By `TYPE.NAME.ATTRIBUTE`, `module.NAME.VARIABLE` or `output.NAME`.
    references: HashMap<String, Vec<String>>,
    children: HashMap<String, Links>,
}

impl Links {
    pub(super) fn read(module: &Object<'_>, levels: usize) -> Self {
        let mut links = Self::default();
        for resource in module.items("resources").into_iter().map(Json::object) {
            if resource.text("type").is_some_and(|kind| kind.starts_with("google_")) {
                links.add(
                    &resource.text("address").unwrap_or_default(),
                    &resource.object("expressions"),
                );
            }
        }
        for (name, output) in module.object("outputs").0 {
            let name = format!("output.{}", name.text().unwrap_or_default());
            links.references.insert(name, references(&output.object().object("expression")));
        }
        for (name, call) in module.object("module_calls").0.into_iter().filter(|_| levels > 0) {
            let (name, call) = (name.text().unwrap_or_default(), call.object());
            links.add(&format!("module.{name}"), &call.object("expressions"));
            links
                .children
                .insert(name.into_owned(), Self::read(&call.object("module"), levels - 1));
        }
        links
    }

    fn add(&mut self, owner: &str, expressions: &Object<'_>) {
        for (name, expression) in &expressions.0 {
            let references = references(&expression.object());
            if !references.is_empty() {
                self.references
                    .insert(format!("{owner}.{}", name.text().unwrap_or_default()), references);
            }
        }
    }
}

/// Terraform follows each reference with its own prefixes, which are left out here.
fn references(expression: &Object<'_>) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for reference in expression.items("references").into_iter().filter_map(Json::text) {
        let rest = all.last().and_then(|last| last.strip_prefix(&*reference));
        if !rest.is_some_and(|rest| rest.starts_with(['.', '['])) {
            all.push(reference.into_owned());
        }
    }
    all
}

/// A name and its index, if it has one: `ci` and `["a"]` in `ci["a"].x`.
#[expect(clippy::expect_used, reason = "a constant pattern")]
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([^.\[]+)(\[(?:"(?:[^"\\]|\\.)*"|[0-9]+)\])?"#).expect("valid pattern")
});

fn words(address: &str) -> Vec<(&str, &str)> {
    let words = WORD.captures_iter(address);
    words
        .map(|word| [1, 2].map(|at| word.get(at).map_or("", |part| part.as_str())).into())
        .collect()
}

pub(super) struct Recovery<'a> {
    all: &'a [Instance],
    links: &'a Links,
    names: &'a mut Names,
    /// The instances of each resource, by their keys as JSON.
    instances: HashMap<String, HashMap<String, usize>>,
    /// `None` while it is being worked out.
    done: HashMap<usize, Option<Value>>,
    depth: usize,
}

impl<'a> Recovery<'a> {
    pub(super) fn new(all: &'a [Instance], links: &'a Links, names: &'a mut Names) -> Self {
        let mut instances: HashMap<_, HashMap<_, _>> = HashMap::new();
        for (at, instance) in all.iter().enumerate() {
            instances
                .entry(format!("{}{}", instance.module, instance.name))
                .or_default()
                .insert(index(instance), at);
        }
        Self { all, links, names, instances, done: HashMap::new(), depth: 0 }
    }

    /// The attributes of an instance, with all that can be recovered and derived.
    pub(super) fn attributes(&mut self, at: usize) -> Option<Value> {
        let instance = self.all.get(at)?;
        if instance.attributes.first_unknown().is_none() {
            return Some(instance.attributes.clone());
        }
        if let Some(done) = self.done.get(&at) {
            return done.clone();
        }
        self.done.insert(at, None);
        let mut attributes = instance.attributes.clone();
        for (name, origin) in WHOLE_NAMES {
            let Some(unknown) = attributes.field(name).filter(|value| value.as_unknown().is_some())
            else {
                continue;
            };
            let place = format!("{}.{name}", instance.name);
            if let Some(value) = self.follow(&instance.module, &place, &index(instance), origin) {
                let value =
                    if value.as_collection().is_some() { value } else { value.at(&unknown.span) };
                attributes = attributes.with([(name, value)]);
            }
        }
        if let Some(project) = attributes.field(google::project_attribute(&instance.kind)).cloned()
        {
            attributes = google::completed(&instance.kind, &attributes, project, self.names);
        } else if matches!(
            &*instance.kind,
            "google_iam_policy" | "google_organization_iam_custom_role"
        ) {
            attributes = google::completed(
                &instance.kind,
                &attributes,
                Value::null(&instance.header),
                self.names,
            );
        }
        self.done.insert(at, Some(attributes.clone()));
        Some(attributes)
    }

    /// The value of the expression at `place`, if all it does is name a resource of type `origin`.
    /// `own` is the index of the instance that the expression belongs to.
    fn follow(&mut self, module: &str, place: &str, own: &str, origin: &str) -> Option<Value> {
        self.depth += 1;
        let value = (self.depth <= MAX_LINKS).then(|| self.follow_once(module, place, own, origin));
        self.depth -= 1;
        value.flatten()
    }

    fn follow_once(&mut self, module: &str, place: &str, own: &str, origin: &str) -> Option<Value> {
        let calls: Vec<_> = words(module).into_iter().skip(1).step_by(2).collect();
        let links =
            calls.iter().try_fold(self.links, |links, (name, _)| links.children.get(*name))?;
        let (reference, by_own_key) = match links.references.get(place)?.as_slice() {
            [only] => (only, false),
            [first, key] if matches!(&**key, "each.key" | "count.index") => (first, true),
            _ => return None,
        };
        match *words(reference).as_slice() {
            [("var", ""), (variable, "")] if !by_own_key => {
                let (call, index) = calls.last()?;
                let outer = module.strip_suffix(&format!("module.{call}{index}."))?;
                self.follow(outer, &format!("module.{call}.{variable}"), index, origin)
            }
            [("module", ""), (call, index), (output, "")] if !by_own_key => self.follow(
                &format!("{module}module.{call}{index}."),
                &format!("output.{output}"),
                "",
                origin,
            ),
            ref words => {
                let (mode, words) =
                    words.strip_prefix(&[("data", "")]).map_or(("", words), |rest| ("data.", rest));
                let [(kind, ""), (name, index), attribute @ ..] = words else { return None };
                let all = self
                    .instances
                    .get(&format!("{module}{mode}{kind}.{name}"))
                    .filter(|_| kind.ends_with(origin))?;
                let at = *all.get(if by_own_key { own } else { index })?;
                let attributes = self.attributes(at)?;
                // Terraform does not record what follows a computed index.
                let attribute = match (attribute, origin) {
                    ([(attribute, "")], _) => attribute,
                    ([], "google_iam_policy") => "policy_data",
                    ([], _) => "id",
                    _ => return None,
                };
                attributes
                    .field(attribute)
                    .filter(|value| !value.as_unknown().is_some_and(|it| it.is_opaque()))
                    .cloned()
            }
        }
    }
}

/// As an address has it.
fn index(instance: &Instance) -> String {
    match &instance.key {
        None => String::new(),
        Some(key) if key.as_str().is_some() => {
            format!("[{}]", serde_json::Value::from(key.as_str()))
        }
        Some(key) => format!("[{}]", key.to_text().unwrap_or_default()),
    }
}
