//! Resources, with `count`, `for_each` and `dynamic`.

use std::rc::Rc;

use federant_core::source::Span;
use indexmap::IndexMap;

use super::expansion::{Expansion, Instance};
use super::{Env, Evaluator, ScopeId, settled};
use crate::google::{self, Resource, Sort};
use crate::terraform::fault::{Fault, Outcome};
use crate::terraform::syntax::{Block, Body, Expr, ExprKind};
use crate::terraform::types::Type;
use crate::value::{Entry, Shape, Unknown, Value};

const META_ARGUMENTS: [&str; 7] =
    ["count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection"];

const RANDOM_ATTRIBUTES: [&str; 6] = ["b64_std", "b64_url", "dec", "hex", "id", "result"];

/// What it takes to make one instance.
pub(super) struct Making {
    pub(super) address: String,
    pub(super) env: Env,
    /// Why it, or a module around it, may not exist.
    pub(super) maybe_absent: Option<Rc<Unknown>>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn resource(&mut self, scope: ScopeId, name: &str, block: &'a Block) -> Outcome {
        let (kind, is_data) = (block.label(0), &*block.kind != "resource");
        let expansion =
            self.expand(scope, name, block, |this, Making { address, env, maybe_absent }| {
                let address = Rc::from(address);
                let mut attributes = this.body(&block.body, &env, &address, &block.header)?;
                if kind.starts_with("google_") {
                    let project = match attributes.field(google::project_attribute(kind)) {
                        Some(project) if project.as_str() != Some("") => {
                            // An empty project means the provider's.
                            if project.as_unknown().is_some()
                                && this.default_project(scope, block)?.as_str().is_some()
                            {
                                this.placeholders.tested(project);
                            }
                            project.clone()
                        }
                        _ => this.default_project(scope, block)?,
                    };
                    attributes = google::completed(kind, &attributes, project, this.names);
                } else if let ("terraform_data", Some(input)) = (kind, attributes.field("input")) {
                    attributes = attributes.with([("output", input.clone())]);
                } else if kind.starts_with("random_") {
                    attributes = attributes.with(RANDOM_ATTRIBUTES.map(|name| {
                        let drawn = Unknown::computed(&address, name);
                        let drawn = drawn.derive_symbol("of", [&attributes], str::to_owned);
                        (name, this.own(&drawn, &block.header))
                    }));
                } else if let ("terraform_remote_state", Some(states)) = (kind, this.states) {
                    let reader = &this.configuration.files.folder;
                    let outputs =
                        states.outputs(&attributes, reader, this.names, &mut this.declared);
                    attributes = attributes.with(outputs.map(|outputs| ("outputs", outputs)));
                } else {
                    attributes = this.with_dependencies(scope, block, &attributes)?;
                }
                if let Some(sort) = Sort::of(kind, is_data) {
                    match sort {
                        Sort::Provider => {
                            attributes = this.provider_beyond_defaults(block, &env, attributes)?;
                        }
                        Sort::Grant { .. } => this.note_grant(block, &env, &attributes)?,
                        _ => {}
                    }
                    if sort.decides_access() {
                        this.note_ignored(&address, block, &attributes);
                    }
                    let (header, whole) = (block.header.clone(), block.whole.clone());
                    let (mut attributes, mut maybe_absent) = (attributes.clone(), maybe_absent);
                    if this.names.has_symbols() {
                        maybe_absent = maybe_absent.filter(|it| !it.only_repeats(&attributes));
                        attributes = attributes.with_one_of_each();
                    }
                    this.declared.resources.push(Resource {
                        sort,
                        header,
                        whole,
                        attributes,
                        maybe_absent,
                    });
                }
                Ok(attributes)
            })?;
        expansion.value(&block.header, |attributes| Ok(attributes.clone()))
    }

    pub(super) fn expand<T>(
        &mut self,
        scope: ScopeId,
        name: &str,
        block: &Block,
        mut make: impl FnMut(&mut Self, Making) -> Outcome<T>,
    ) -> Outcome<Expansion<T>> {
        let (env, span) = (Env::of(scope), &block.header);
        let (keys, defaults) = self.tracking(|this| this.keys(block, &env));
        let (shape, entries) = keys?;
        if entries.is_empty() {
            self.note_switched_off(scope, block, &defaults);
        }
        let instances = entries.into_iter().map(|Entry { key, value, maybe_absent }| {
            let (index, env) = match (shape, key.to_text()) {
                (None, _) => (String::new(), env.clone()),
                (Some(Shape::Tuple), at) => (
                    format!("[{}]", at.as_deref().unwrap_or("*")),
                    env.with("count", Value::object([("index", key.clone())], span)),
                ),
                (_, text) => (
                    text.map_or("[*]".to_owned(), |text| format!("[{text:?}]")),
                    env.with("each", Value::object([("key", key.clone()), ("value", value)], span)),
                ),
            };
            let outer = self.scope(scope);
            let making = Making {
                address: format!("{}{name}{index}", outer.address),
                maybe_absent: Unknown::either(outer.maybe_absent.as_ref(), maybe_absent.as_ref()),
                env,
            };
            Ok(Instance { key, maybe_absent, made: make(self, making)? })
        });
        Ok(Expansion { shape, instances: instances.collect::<Outcome<_>>()? })
    }

    fn keys(&mut self, block: &Block, env: &Env) -> Outcome<(Option<Shape>, Vec<Entry>)> {
        let span = &block.header;
        Ok(match (block.body.get("count"), block.body.get("for_each")) {
            (Some(count), _) => (Some(Shape::Tuple), self.count(count, env)?),
            (_, Some(collection)) => (Some(Shape::Object), self.for_each(collection, env)?),
            _ => (None, self.counted(vec![Entry::of(Value::null(span), Value::null(span))], span)?),
        })
    }

    fn count(&mut self, expr: &Expr, env: &Env) -> Outcome<Vec<Entry>> {
        let span = &expr.span;
        let whole = Value::to_count;
        let count = self.settle(expr, env)?;
        let (certain, possible) = match (whole(&count), count.as_unknown(), &expr.kind) {
            (Some(count), ..) => (count, count),
            (None, None, _) => return Err(Fault::fatal(span, "`count` must be a whole number")),
            // The usual switch, `var.enabled ? 1 : 0`, still says which instances there can be.
            (None, Some(_), ExprKind::Conditional(parts))
                if let [_, then, otherwise] = &**parts
                    && let Some(a) = whole(&self.settle(then, env)?)
                    && let Some(b) = whole(&self.settle(otherwise, env)?) =>
            {
                (a.min(b), a.max(b))
            }
            (None, Some(_), _) => return self.counted(count.entries().unwrap_or_default(), span),
        };
        self.budget.instances(possible, span)?;
        let entries = (0..possible).map(|at| Entry {
            key: Value::count(at, span),
            value: Value::null(span),
            maybe_absent: count.as_unknown().filter(|_| at >= certain).cloned(),
        });
        Ok(entries.collect())
    }

    fn for_each(&mut self, expr: &Expr, env: &Env) -> Outcome<Vec<Entry>> {
        let mut collection = self.settle(expr, env)?;
        // Terraform would have made a set of the list in `a ? toset(b) : []`.
        if collection.shape().is_some_and(|shape| !shape.is_keyed()) {
            let strings = Type::of(Shape::Set, Type::String);
            collection = settled(strings.convert(&collection), &expr.span)?;
        }
        self.counted(rounds(&collection, &expr.span)?, &expr.span)
    }

    fn counted(&mut self, entries: Vec<Entry>, span: &Span) -> Outcome<Vec<Entry>> {
        self.budget.instances(entries.len(), span)?;
        Ok(entries)
    }

    /// The attributes of a block. As in a state, its nested blocks are lists of objects.
    pub(super) fn body(
        &mut self,
        body: &Body,
        env: &Env,
        address: &Rc<str>,
        span: &Span,
    ) -> Outcome {
        let mut pairs = Vec::with_capacity(body.attributes.len() + body.blocks.len());
        for (name, expr) in &body.attributes {
            if !META_ARGUMENTS.contains(&name.as_str().unwrap_or_default()) {
                pairs.push((name.clone(), self.settle(expr, env)?));
            }
        }
        let mut nested: IndexMap<&str, (&Span, Vec<Entry>)> = IndexMap::new();
        for block in body.blocks.iter().filter(|block| !META_ARGUMENTS.contains(&&*block.kind)) {
            let is_dynamic = &*block.kind == "dynamic";
            let name = if is_dynamic { block.label(0) } else { &block.kind };
            let address = format!("{address}.{name}").into();
            let (_, entries) = nested.entry(name).or_insert((&block.header, Vec::new()));
            if is_dynamic {
                entries.extend(self.dynamic(block, env, &address)?);
            } else {
                let value = self.body(&block.body, env, &address, &block.header)?;
                entries.push(Entry::of(Value::null(span), value));
            }
        }
        pairs.extend(nested.into_iter().map(|(name, (span, entries))| {
            (Value::text(name, span), Value::collect(Shape::List, entries, span))
        }));
        Ok(Value::resource(Some(Rc::clone(address)), Shape::Object, pairs, span))
    }

    fn dynamic(&mut self, block: &Block, env: &Env, address: &Rc<str>) -> Outcome<Vec<Entry>> {
        let span = &block.header;
        let content = block.body.blocks.iter().find(|inner| &*inner.kind == "content");
        let Some((expr, content)) = block.body.get("for_each").zip(content) else {
            return Err(Fault::fatal(span, "a `dynamic` block needs `for_each` and `content`"));
        };
        let iterator = block.body.get("iterator").and_then(Expr::as_name);
        let iterator = Rc::<str>::from(iterator.as_deref().unwrap_or(block.label(0)));
        let entries = rounds(&self.settle(expr, env)?, &expr.span)?;
        self.budget.spend(entries.len() * 8, &expr.span)?;
        let blocks = entries.into_iter().map(|entry| {
            let each = Value::object([("key", entry.key.clone()), ("value", entry.value)], span);
            let env = env.with(Rc::clone(&iterator), each);
            Ok(Entry { value: self.body(&content.body, &env, address, span)?, ..entry })
        });
        blocks.collect()
    }
}

/// The entries of a `for_each`. If it is no collection, they are unknown.
fn rounds(collection: &Value, span: &Span) -> Outcome<Vec<Entry>> {
    if let Some(entries) = collection.entries() {
        return Ok(entries);
    }
    let message = format!("`for_each` needs a map or a set, found {}", collection.sort());
    Ok(settled(Err(Fault::invalid(span, message)), span)?.entries().unwrap_or_default())
}
