//! Functions that read files, which they do only inside the repository.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use federant_core::source::Source;
use globset::GlobBuilder;
use walkdir::WalkDir;

use super::call::{Answer, Call, Stop};
use super::encoding;
use crate::terraform::eval::{Env, Evaluator};
use crate::terraform::fault::Fault;
use crate::terraform::files::{Unreachable, real_path, tidy};
use crate::terraform::syntax;
use crate::text;
use crate::value::{Shape, Type, Unknown, Value};

const STEPS_PER_FILE: usize = 20;

pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    Ok(Some(match call.name {
        "file" => {
            let (_, text, source) = read(evaluator, call)?;
            Value::text(text, &source.span(0..source.text().len()))
        }
        "fileexists" => call.bool(reach(evaluator, call)?.is_some_and(|real| real.is_file())),
        "fileset" => Value::sequence(Shape::Set, matching(evaluator, call)?, call.span)
            .with_elements_of(Type::String),
        "filebase64" => call.string(STANDARD.encode(bytes(evaluator, call)?)),
        name if let Some(hash) = name.strip_prefix("file").and_then(encoding::hash) => {
            call.string(hash(&bytes(evaluator, call)?))
        }
        "templatefile" => template(evaluator, call)?,
        "templatestring" => {
            let template = syntax::template(&Source::confidential("", call.text(0)?));
            let template = template.map_err(|_| call.invalid("needs a valid template"))?;
            Type::String.convert(&render(evaluator, call, &template)?)?.at(call.span)
        }
        "pathexpand" if !call.text(0)?.starts_with('~') => call.any(0)?.clone(),
        "abspath" => {
            let root = real_path(&evaluator.configuration.files.folder).unwrap_or_default();
            call.string(tidy(&root.join(&*call.text(0)?)).to_string_lossy())
        }
        _ => return Ok(None),
    }))
}

/// The real place of the path in the first argument, if anything is there.
fn reach(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<PathBuf>> {
    evaluator.budget.spend(STEPS_PER_FILE, call.span)?;
    let path = call.text(0)?;
    match evaluator.configuration.files.reach(Path::new(&*path)) {
        Ok(real) => Ok(Some(real)),
        Err(Unreachable::Missing) if !path.starts_with('~') => Ok(None),
        Err(_) => Err(Stop::Unknown(Unknown::new(
            format!("`{}` names a path outside the repository", call.name),
            "move the file into the repository, or pass a plan or a state instead",
        ))),
    }
}

/// The real place of the file in the first argument.
fn existing(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<PathBuf> {
    let (written, real) = (call.text(0)?, reach(evaluator, call)?.filter(|real| real.is_file()));
    real.ok_or_else(|| call.invalid(&format!("finds no file `{written}`")))
}

fn bytes(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Vec<u8>> {
    const MAX_BYTES: u64 = 1 << 20;
    let real = existing(evaluator, call)?;
    // An archive whose hash is asked for has no bearing on access.
    if real.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
        return Err(call.unsupported("so large a file in"));
    }
    let bytes = std::fs::read(real).map_err(|_| call.invalid("cannot read the file"))?;
    evaluator.budget.text(bytes.len(), call.span)?;
    Ok(bytes)
}

fn read(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<(PathBuf, Rc<str>, Arc<Source>)> {
    let (written, real) = (call.text(0)?, existing(evaluator, call)?);
    if let Some((text, source)) = evaluator.caches.files.get(&real) {
        return Ok((real, Rc::clone(text), Arc::clone(source)));
    }
    let bytes = real.metadata().map_or(0, |file| file.len());
    evaluator.budget.text(usize::try_from(bytes).unwrap_or(usize::MAX), call.span)?;
    let text = text::read_file(&real);
    let text = text.map_err(|_| call.invalid(&format!("cannot read `{written}` as text")))?;
    evaluator.budget.grant(text.len());
    let name = tidy(&evaluator.configuration.files.folder.join(&*written)).display().to_string();
    let real_name = real.file_name().unwrap_or_default().to_string_lossy();
    let source = if [".tfvars", ".tfstate", ".env"].iter().any(|kind| real_name.contains(kind)) {
        Source::confidential(name, &*text)
    } else {
        Source::new(name, &*text)
    };
    let text = Rc::<str>::from(text);
    evaluator.caches.sources.insert(Rc::as_ptr(&text).addr(), Arc::clone(&source));
    evaluator.caches.files.insert(real.clone(), (Rc::clone(&text), Arc::clone(&source)));
    Ok((real, text, source))
}

fn template(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer {
    let (real, _, source) = read(evaluator, call)?;
    let template = match evaluator.caches.templates.get(&real) {
        Some(template) => Rc::clone(template),
        None => {
            Rc::new(syntax::template(&source).map_err(|problem| Fault::Invalid(problem.into()))?)
        }
    };
    evaluator.caches.templates.insert(real, Rc::clone(&template));
    render(evaluator, call, &template)
}

fn render(evaluator: &mut Evaluator<'_>, call: Call<'_>, template: &syntax::Expr) -> Answer {
    let variables = call.any(1)?;
    let pairs = variables.as_collection().ok_or_else(|| call.expected("a map", variables))?.pairs();
    let env = pairs.fold(Env::default(), |env, (name, value)| {
        env.with(name.as_str().unwrap_or_default(), value.clone())
    });
    Ok(evaluator.eval(template, &env)?)
}

/// Links to folders are not followed, so the search stays inside the repository.
fn matching(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Vec<Value>> {
    let pattern = call.text(1)?;
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().ok();
    let glob = glob.filter(|_| !pattern.contains("../") && pattern.len() <= 1024);
    let glob = glob.ok_or_else(|| call.unsupported("this pattern of"))?.compile_matcher();
    let Some(folder) = reach(evaluator, call)? else { return Ok(Vec::new()) };
    let depth = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
    let walk = WalkDir::new(&folder).max_depth(depth).into_iter();
    let mut found = Vec::new();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        evaluator.budget.spend(STEPS_PER_FILE, call.span)?;
        let entry = entry.map_err(|_| call.invalid("cannot list a folder"))?;
        let relative = entry.path().strip_prefix(&folder).unwrap_or(entry.path());
        if glob.is_match(relative) && entry.path().is_file() {
            found.push(call.string(relative.to_string_lossy().replace('\\', "/")));
        }
    }
    Ok(found)
}
