//! What another provider's resource rests on beside its own attributes.
//!
//! `diff` takes an unknown for unchanged if its resource is, so these become part of the resource.

use std::path::Path;

use super::modules::handed_down;
use super::{Env, Evaluator, ScopeId};
use crate::paths::digest_of;
use crate::terraform::fault::Outcome;
use crate::terraform::syntax::{Block, Expr};
use crate::value::Value;

/// Longer text is no path, and few paths stand among many words.
const MAX_PATH_BYTES: usize = 512;
const MAX_WORDS: usize = 64;
const STEPS_PER_PATH: usize = 20;

impl<'a> Evaluator<'a> {
    /// `attributes`, with the provider's settings and the content of the files that they name.
    pub(super) fn with_dependencies(
        &mut self,
        scope: ScopeId,
        block: &Block,
        attributes: &Value,
    ) -> Outcome {
        let (kind, span) = (block.label(0), &block.header);
        if let ("data", "local_file" | "local_sensitive_file", Some(path)) =
            (&*block.kind, kind, attributes.field("filename"))
            && let Ok(mut content) = self.call("file", std::slice::from_ref(path), span)
        {
            if kind == "local_sensitive_file" {
                content = self.conceal(&content)?;
            }
            return Ok(attributes.with([("content", content)]));
        }
        let name = block.body.get("provider").and_then(Expr::as_name);
        let name = name.unwrap_or_else(|| kind.split('_').next().unwrap_or_default().to_owned());
        let provider = match self.provider_block(scope, name) {
            Some((scope, provider)) => {
                Some(self.body(&provider.body, &Env::of(scope), &"provider".into(), span)?)
            }
            None => None,
        };

        // Data sources such as `external` and `sops_file` read or run what they name.
        let mut words = Vec::new();
        if &*block.kind != "resource" {
            attributes.each_text(&mut |text| {
                words.extend(text.split_whitespace().take(MAX_WORDS).map(str::to_owned))
            });
        }
        words.retain(|word| word.len() <= MAX_PATH_BYTES);
        self.budget.spend(words.len() * STEPS_PER_PATH, span)?;
        let files = &self.configuration.files;
        let named: Vec<_> = words
            .iter()
            .filter_map(|word| files.reach(Path::new(word)).ok())
            .filter(|it| it.is_file())
            .collect();
        let content =
            (!named.is_empty()).then(|| Value::text(const_hex::encode(digest_of(named)), span));

        let added = [("(provider)", provider), ("(files)", content)];
        Ok(attributes.with(added.into_iter().filter_map(|(name, value)| Some((name, value?)))))
    }

    /// The block that configures a provider for a module instance, and the instance that has it.
    fn provider_block(&self, mut scope: ScopeId, mut name: String) -> Option<(ScopeId, &'a Block)> {
        loop {
            let tree = self.scope(scope).tree;
            let own = tree.module.declarations.get(&format!("provider.{name}"));
            // An empty block in a module only says that the caller's is used.
            if let Some(block) =
                own.filter(|it| !it.body.attributes.is_empty() || !it.body.blocks.is_empty())
            {
                return Some((scope, block));
            }
            let (call, env) = self.scope(scope).caller.as_ref()?;
            if let Some((_, outer)) =
                handed_down(call).into_iter().find(|(inner, _)| *inner == name)
            {
                name = outer;
            }
            scope = env.scope?;
        }
    }
}
