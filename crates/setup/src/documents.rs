//! Files of JSON or YAML, told apart by what they hold.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use federant_core::source::Source;
use federant_core::{Diagnostic, Policy, Setup};

use crate::gcloud::Export;
use crate::json::Json;
use crate::paths::{extension, file_name};
use crate::show::Shown;
use crate::value::{Shape, Value};
use crate::yaml::{self, Content, Node};
use crate::{Error, Input, config, text};

pub(crate) enum Document {
    Config(Box<Setup>),
    Shown(Box<Shown>),
    Export(Export),
    Pipeline,
}

/// Reads a file that the user named, or a `federant.yaml`.
pub(crate) fn read(path: &Path, input: &Input) -> Result<Document, Error> {
    let name =
        if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() };
    if name.contains(".tfvars") {
        return Err(Error::Usage(format!("{name} holds variables; pass it with `--var-file`")));
    }
    let text = input.edited.get(path).map_or_else(|| text::read_file_or_stdin(path), Ok);
    let text = text.map_err(|error| match name.contains("plan") && path.is_file() {
        true => Error::Usage(format!(
            "{name} is not text; for a saved plan, pass the output of `terraform show -json {name}`"
        )),
        false => error.into(),
    })?;
    let is_json = text.trim_start().starts_with(['{', '['])
        || name.ends_with(".json")
        || name.contains(".tfstate");
    if is_json && !is_yaml(path) {
        return json(&Source::confidential(name, text), input);
    }
    // A link in a stranger's change may lead to any file, whose lines would show as mistakes.
    let is_disguised = path.is_symlink()
        && path.canonicalize().is_ok_and(|real| real.file_name() != path.file_name());
    let hidden = Source::confidential(&*name, &*text);
    let source = if is_disguised { Arc::clone(&hidden) } else { Source::new(name, text) };
    if is_config(path) {
        return config(&source);
    }
    if file_name(path).ends_with("gitlab-ci.yml") {
        return Ok(Document::Pipeline);
    }
    config(&source).or_else(|mistakes| {
        let items = yaml_items(&hidden).unwrap_or_default();
        match items.as_slice() {
            [only] if only.field("jobs").is_some() => Ok(Document::Pipeline),
            [first, ..] if Export::recognizes(first, input) => {
                Ok(Document::Export(Export::read(&items, input)?))
            }
            _ => Err(mistakes),
        }
    })
}

/// Reads a file that a search came upon. `None` if it is no export, plan or state.
pub(crate) fn read_found(path: &Path, input: &Input) -> Option<Result<Document, Error>> {
    let source = Source::confidential(path.to_string_lossy(), text::read_file(path).ok()?);
    let first = if is_yaml(path) {
        let items = yaml_items(&source).ok()?;
        let is_export = Export::recognizes(items.first()?, input);
        return is_export.then(|| Ok(Document::Export(Export::read(&items, input)?)));
    } else {
        match Json::parse_all(&source) {
            Ok(documents) => documents.iter().flat_map(|document| document.one_or_many()).next()?,
            // An export that was cut short must not vanish.
            Err(problem) => {
                let is_export = source.text().contains("/workloadIdentityPools/")
                    && ["\"state\"", "\"bindings\"", "\"attributeMapping\""]
                        .iter()
                        .any(|key| source.text().contains(key));
                return is_export.then(|| Err(problem.into()));
            }
        }
    };
    let keys = first.object();
    let is_shown = keys.get("terraform_version").is_some();
    (is_shown || Export::recognizes(&first.value().ok()?, input)).then(|| json(&source, input))
}

/// A quick look at the start of a file, which spares parsing all the JSON and YAML of a repository.
pub(crate) fn may_be_export(path: &Path) -> bool {
    const START_BYTES: u64 = 8 << 10;
    const WORDS: [&str; 9] = [
        "/workloadIdentityPools/",
        "/serviceAccounts/",
        "/roles/",
        "bindings",
        "etag",
        "projectNumber",
        "assetType",
        "asset_type",
        "terraform_version",
    ];
    if !is_yaml(path) && extension(path) != "json" {
        return false;
    }
    let mut start = Vec::with_capacity(START_BYTES as usize);
    let read = File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    let (start, ..) = encoding_rs::UTF_8.decode(&start);
    read.is_ok() && WORDS.iter().any(|word| start.contains(word))
}

pub(crate) fn is_config(path: &Path) -> bool {
    matches!(file_name(path), "federant.yaml" | "federant.yml")
}

fn is_yaml(path: &Path) -> bool {
    matches!(extension(path), "yaml" | "yml")
}

fn json(source: &Arc<Source>, input: &Input) -> Result<Document, Error> {
    let documents = Json::parse_all(source)?;
    if let [only] = documents.as_slice() {
        let root = only.object();
        if let Some(shown) = Shown::read(*only, &root)? {
            return Ok(Document::Shown(Box::new(shown)));
        }
        let has = |key| root.get(key).is_some();
        if has("version") && !has("etag") && !has("bindings") {
            return config(source);
        }
    }
    if documents.is_empty() {
        return Err(Diagnostic::error(&source.span(0..0), "the file is empty").into());
    }
    let items = documents.iter().flat_map(|document| document.one_or_many()).map(Json::value);
    Ok(Document::Export(Export::read(&items.collect::<Result<Vec<_>, _>>()?, input)?))
}

fn config(source: &Arc<Source>) -> Result<Document, Error> {
    let (setup, mut problems) = config::read(source);
    if problems.iter().any(Diagnostic::is_error) {
        problems.extend(Policy::compile(&setup).1);
        problems.sort_by_key(|problem| problem.span.range().start);
        return Err(Error::Mistakes(problems));
    }
    Ok(Document::Config(Box::new(setup)))
}

/// gcloud prints each item of a list as a document of its own.
fn yaml_items(source: &Arc<Source>) -> Result<Vec<Value>, Diagnostic> {
    let documents = yaml::parse_all(source)?;
    let items = documents.iter().flat_map(|document| match &document.content {
        Content::List(items) => items,
        _ => std::slice::from_ref(document),
    });
    Ok(items.map(as_value).collect())
}

/// Scalars stay text, so that an id keeps its digits.
fn as_value(Node { span, content }: &Node) -> Value {
    match content {
        Content::Null => Value::null(span),
        Content::Scalar { text, .. } => Value::text(&**text, span),
        Content::List(items) => {
            Value::sequence(Shape::Tuple, items.iter().map(as_value).collect(), span)
        }
        Content::Map(entries) => {
            let pairs = entries
                .iter()
                .map(|(key, node)| (Value::text(key.value.as_str(), &key.span), as_value(node)));
            Value::keyed(Shape::Object, pairs.collect(), span)
        }
    }
}
