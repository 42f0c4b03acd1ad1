//! Plans and states, as `terraform show -json` prints them, and `.tfstate` files.

mod instance;
mod recover;
mod secrets;

use std::collections::{HashMap, HashSet};

use federant_core::Diagnostic;
use federant_core::setup::{PartKind, UnknownPart};

use crate::google::{Declared, Names, Resource, Sort};
use crate::json::{Json, Object};
use crate::value::{Shape, Unknown, Value};
use instance::Instance;
use recover::{Links, Recovery};

const MAX_MODULE_DEPTH: usize = 64;

#[derive(Default)]
pub(crate) struct Shown {
    instances: Vec<Instance>,
    links: Links,
    unknown_parts: Vec<UnknownPart>,
    sensitive: Vec<String>,
}

/// A resource's `after_unknown`, and the plan that its unknowns depend on.
type Marks<'a, 'p> = (Json<'a>, &'p Unknown);

/// Whether to take a resource.
enum Choice<'a, 'p> {
    Skip,
    Take(Option<Marks<'a, 'p>>),
}

impl Shown {
    /// `None` if the document is no plan and no state.
    pub(crate) fn read(document: Json<'_>, root: &Object<'_>) -> Result<Option<Self>, Diagnostic> {
        let mut shown = Self::default();
        if let Some(version) = root.get("format_version") {
            if !version.text().is_some_and(|it| it.starts_with("0.") || it.starts_with("1.")) {
                return Err(Diagnostic::error(
                    &version.span(),
                    "this release reads only format 1 of Terraform's JSON",
                ));
            }
            if ["planned_values", "resource_changes", "errored"]
                .iter()
                .any(|key| root.get(key).is_some())
            {
                shown.plan(document, root)?;
            } else if root.get("values").is_some() || root.0.len() <= 2 {
                shown.module(
                    &root.object("values").object("root_module"),
                    MAX_MODULE_DEPTH,
                    &mut |_| Choice::Take(None),
                )?;
            } else {
                return Ok(None);
            }
        } else if root.get("lineage").is_some() || root.get("terraform_version").is_some() {
            shown.state_file(document, root)?;
        } else {
            return Ok(None);
        }
        Ok(Some(shown))
    }

    fn plan(&mut self, document: Json<'_>, root: &Object<'_>) -> Result<(), Diagnostic> {
        if let Some(errored) = root.get("errored").filter(|errored| errored.raw() == "true") {
            return Err(Diagnostic::error(&errored.span(), "Terraform could not finish this plan"));
        }
        // A plan does not hold the text around its unknowns, so two plans may differ unseen.
        let whole = Value::text(document.raw(), &document.span());
        let plan = Unknown::new("", "").derive("plan", [&whole]);

        let mut unknowns = HashMap::new();
        for change in root.items("resource_changes").into_iter().map(Json::object) {
            if let Some(address) =
                change.text("address").filter(|_| change.get("deposed").is_none())
            {
                unknowns.insert(address.into_owned(), change.get("change"));
            }
        }
        let mut planned = HashSet::new();
        let mut with_unknowns = |address: &str| {
            planned.insert(address.to_owned());
            let marks = unknowns
                .get(address)
                .copied()
                .flatten()
                .and_then(|it| it.object().get("after_unknown"));
            Choice::Take(marks.map(|marks| (marks, &*plan)))
        };
        self.module(
            &root.object("planned_values").object("root_module"),
            MAX_MODULE_DEPTH,
            &mut with_unknowns,
        )?;
        // Data sources that were read, and whatever `-target` left alone.
        let mut untouched = |address: &str| {
            let is_touched = planned.contains(address) || unknowns.contains_key(address);
            if is_touched { Choice::Skip } else { Choice::Take(None) }
        };
        let before = root.object("prior_state").object("values").object("root_module");
        self.module(&before, MAX_MODULE_DEPTH, &mut untouched)?;

        for deferred in root.items("deferred_changes") {
            let change = deferred.object().object("resource_change");
            if change.text("type").is_some_and(|kind| Sort::of(&kind, false).is_some()) {
                let cause =
                    format!("the plan defers `{}`", change.text("address").unwrap_or_default());
                let unknown = Unknown::new(cause, "pass the Terraform folder instead").also(&plan);
                self.unknown_parts.push(UnknownPart {
                    kind: PartKind::Anything,
                    unknown: deferred.span().holding(unknown.to_model()),
                });
            }
        }
        self.links =
            Links::read(&root.object("configuration").object("root_module"), MAX_MODULE_DEPTH);
        Ok(())
    }

    fn module<'a, 'p>(
        &mut self,
        module: &Object<'a>,
        levels: usize,
        select: &mut dyn FnMut(&str) -> Choice<'a, 'p>,
    ) -> Result<(), Diagnostic> {
        let prefix =
            module.text("address").map(|address| format!("{address}.")).unwrap_or_default();
        for json in module.items("resources") {
            let resource = json.object();
            let Some(mut instance) =
                Instance::start(json, &resource, &prefix, resource.get("index"))?
            else {
                continue;
            };
            let address = resource.text("address").unwrap_or_default();
            let (Choice::Take(unknowns), None) = (select(&address), resource.get("deposed_key"))
            else {
                continue;
            };
            let mut values =
                resource.get("values").map_or(Ok(Value::null(&json.span())), Json::value)?;
            if let Some(marks) = resource.get("sensitive_values") {
                secrets::collect_marked(&values, &marks.value()?, &mut self.sensitive);
            }
            if let Some((marks, plan)) = unknowns {
                values = with_unknowns(Some(&values), &marks.value()?, &address, plan);
            }
            instance.finish(&address, &values);
            self.instances.push(instance);
        }
        for child in module.items("child_modules") {
            self.module(&child.object(), child.deeper(levels)?, select)?;
        }
        Ok(())
    }

    fn state_file(&mut self, document: Json<'_>, root: &Object<'_>) -> Result<(), Diagnostic> {
        if root.get("version").is_none_or(|version| version.raw() != "4")
            || root.get("encrypted_data").is_some()
        {
            return Err(Diagnostic::error(&document.span(), "this state cannot be read as it is")
                .help("pass the output of `terraform show -json`".to_owned()));
        }
        for json in root.items("resources") {
            let resource = json.object();
            let prefix =
                resource.text("module").map(|module| format!("{module}.")).unwrap_or_default();
            for json in resource.items("instances") {
                let own = json.object();
                let Some(mut instance) =
                    Instance::start(json, &resource, &prefix, own.get("index_key"))?
                else {
                    break;
                };
                let Some(values) = own.get("attributes").filter(|_| own.get("deposed").is_none())
                else {
                    continue;
                };
                let values = values.value()?;
                for path in own.items("sensitive_attributes") {
                    secrets::collect_path(&values, &path.value()?, &mut self.sensitive);
                }
                let index =
                    own.get("index_key").map(|key| format!("[{}]", key.raw())).unwrap_or_default();
                instance.finish(&format!("{prefix}{}{index}", instance.name), &values);
                self.instances.push(instance);
            }
        }
        Ok(())
    }

    pub(crate) fn declare(&self, names: &mut Names) -> Declared {
        let mut declared = Declared {
            unknown_parts: self.unknown_parts.clone(),
            sensitive: self.sensitive.clone(),
            ..Declared::default()
        };
        let mut recovery = Recovery::new(&self.instances, &self.links, names);
        for (at, instance) in self.instances.iter().enumerate() {
            if let Some((sort, attributes)) = instance.sort.clone().zip(recovery.attributes(at)) {
                let (header, whole) = (instance.header.clone(), instance.whole.clone());
                declared.resources.push(Resource {
                    sort,
                    header,
                    whole,
                    attributes,
                    maybe_absent: None,
                });
            }
        }
        declared
    }
}

/// `known`, with an unknown wherever `marks`, which has the same shape, holds `true`.
fn with_unknowns(known: Option<&Value>, marks: &Value, path: &str, plan: &Unknown) -> Value {
    let (span, own) =
        (known.map_or(&marks.span, |known| &known.span), known.and_then(Value::as_collection));
    match marks.as_collection() {
        None if marks.to_bool() == Some(true) => {
            let cause = format!("the plan does not know `{path}` until it is applied");
            let remedy = "pass the Terraform folder instead, or the state after the apply";
            Value::unknown(Unknown::new(cause, remedy).also(plan), span)
        }
        Some(marks) if marks.shape.is_keyed() && (own.is_some() || !marks.keys().is_empty()) => {
            let marked = marks.pairs().map(|(key, mark)| {
                let name = key.as_str().unwrap_or_default();
                (
                    name,
                    with_unknowns(
                        own.and_then(|own| own.get(name)),
                        mark,
                        &format!("{path}.{name}"),
                        plan,
                    ),
                )
            });
            known
                .filter(|_| own.is_some())
                .cloned()
                .unwrap_or_else(|| Value::object([], span))
                .with(marked)
        }
        Some(marks) if !marks.values().is_empty() => {
            let known = own.map(|own| own.values()).unwrap_or_default();
            let items = marks.values().iter().enumerate();
            let items = items.map(|(at, mark)| {
                with_unknowns(known.get(at), mark, &format!("{path}[{at}]"), plan)
            });
            let rest = known.iter().skip(marks.values().len()).cloned();
            Value::sequence(Shape::Tuple, items.chain(rest).collect(), span)
        }
        _ => known.cloned().unwrap_or_else(|| Value::null(span)),
    }
}
