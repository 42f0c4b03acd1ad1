//! Named values: variables, locals, outputs, resources and paths.

use federant_core::Diagnostic;
use federant_core::setup::Assumption;
use federant_core::source::Span;
use federant_core::symbols::Missing;
use federant_core::text::did_you_mean;

use super::{Env, Evaluator, ScopeId, settled};
use crate::paths::shown;
use crate::terraform::configuration::Configuration;
use crate::terraform::fault::{Fault, Outcome};
use crate::terraform::files::real_path;
use crate::terraform::syntax::{self, Block, Step};
use crate::terraform::types::Type;
use crate::terraform::variables::Given;
use crate::value::{Unknown, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn reference(
        &mut self,
        root: &str,
        steps: &[Step],
        env: &Env,
        span: &Span,
    ) -> Outcome {
        if let Some(value) = env.bound(root) {
            return self.traverse(value.clone(), steps, env, span);
        }
        let Some(scope) = env.scope else {
            // In a file of variables it may be a secret that lacks its quotes.
            let name = if span.excerpt().is_some() { &format!("`{root}`") } else { "this name" };
            return Err(Fault::invalid(
                span,
                format!("{name} has no value here; text needs quotes"),
            ));
        };
        // `resource.TYPE.NAME` is another way to write `TYPE.NAME`.
        let (root, steps) = match steps.split_first() {
            Some((kind, rest)) if root == "resource" => (kind.name().unwrap_or(root), rest),
            _ => (root, steps),
        };
        let words = if matches!(root, "data" | "ephemeral") { 2 } else { 1 };
        let name = steps.split_at_checked(words).and_then(|(words, rest)| {
            let mut words = words.iter().map(Step::name);
            Some((words.try_fold(root.to_owned(), |name, word| Some(name + "." + word?))?, rest))
        });
        let Some((name, steps)) = name else {
            return Err(Fault::fatal(
                span,
                format!("`{root}` has no value here; text needs quotes"),
            ));
        };
        let (value, steps) = match self.one_output(scope, &name, steps, env, span)? {
            Some(found) => found,
            None => (self.named(scope, &name, span)?, steps),
        };
        // An unknown is best shown where it is needed.
        let is_opaque = value.as_unknown().is_some_and(|unknown| unknown.is_opaque());
        self.traverse(if is_opaque { value.at(span) } else { value }, steps, env, span)
    }

    /// The value of a declaration, for the reference at `span`.
    pub(super) fn named(&mut self, scope: ScopeId, name: &str, span: &Span) -> Outcome {
        let tree = self.scope(scope).tree;
        let Some((place, _, block)) = tree.module.declarations.get_full(name) else {
            return self.undeclared(scope, name, span);
        };
        match self.scope(scope).values.get(&place) {
            Some(Some(known)) => {
                let (value, defaults) = known.clone();
                self.rest_on(&defaults);
                return Ok(value);
            }
            Some(None) if self.inside_missing > 0 => {
                let cause = format!("`{name}` depends on a module that is not on disk");
                return Ok(Value::unknown(Unknown::new(cause, "run `terraform init`"), span));
            }
            Some(None) => return Err(Fault::fatal(span, format!("`{name}` depends on itself"))),
            None => {}
        }
        self.scope_mut(scope).values.insert(place, None);
        let presumed = self.presumed.take();
        let (outcome, defaults) = self.tracking(|this| match &*block.kind {
            "variable" => this.variable(scope, block),
            "locals" | "output" => this.attribute(scope, block, "value"),
            "provider" => this.attribute(scope, block, "project"),
            "module" => this.outputs(scope, block),
            _ => this.resource(scope, name, block),
        });
        let mut value = settled(outcome, &block.whole)?;
        if matches!(&*block.kind, "variable" | "output")
            && block.body.flag("sensitive") == Some(true)
        {
            value = self.conceal(&value)?;
        }
        self.presumed = presumed;
        self.scope_mut(scope).values.insert(place, Some((value.clone(), defaults)));
        Ok(value)
    }

    fn attribute(&mut self, scope: ScopeId, block: &Block, name: &str) -> Outcome {
        match block.body.get(name) {
            Some(expr) => self.eval(expr, &Env::of(scope)),
            None => Ok(Value::null(&block.header)),
        }
    }

    fn undeclared(&mut self, scope: ScopeId, name: &str, span: &Span) -> Outcome {
        let (tree, configuration) = (self.scope(scope).tree, self.configuration);
        let text = |text: &str| Ok(Value::text(text, span));
        match name {
            "path.root" => text("."),
            "path.module" if tree.path.as_os_str().is_empty() => text("."),
            "path.module" => text(&tree.path.to_string_lossy()),
            "path.cwd" => {
                text(&real_path(&configuration.files.folder).unwrap_or_default().to_string_lossy())
            }
            "terraform.workspace" | "tofu.workspace" => {
                if configuration.workspace.is_none() {
                    let sentence = "the Terraform workspace is taken to be `default`; \
                                    set `TF_WORKSPACE` to name it";
                    self.declared.assume(span, Assumption::Other(sentence.to_owned()));
                }
                text(configuration.workspace.as_deref().unwrap_or("default"))
            }
            _ if configuration.is_lone_file && scope == super::ROOT => {
                let cause = format!("`{name}` is not declared in this file");
                Ok(Value::unknown(Unknown::new(cause, "pass the whole folder"), span))
            }
            _ => {
                let help = did_you_mean(name, tree.module.declarations.keys().map(String::as_str));
                Err(Diagnostic::error(span, format!("`{name}` is not declared")).help(help).into())
            }
        }
    }

    fn variable(&mut self, scope: ScopeId, block: &'a Block) -> Outcome {
        let (name, constants) = (block.label(0), Env::default());
        let of = block.body.get("type").map(|of| Type::read(of, &mut |e| self.eval(e, &constants)));
        let of = of.transpose()?;
        let caller = self.scope(scope).caller.clone();
        let given = match &caller {
            Some((call, env)) => {
                call.body.get(name).map(|expr| self.settle(expr, env)).transpose()?
            }
            None => self.given(block, of.as_ref()).map_err(|fault| unusable(name, fault))?,
        };
        let nullable = block.body.flag("nullable") != Some(false);
        let value =
            match (given.filter(|value| nullable || !value.is_null()), block.body.get("default")) {
                (Some(value), _) => value,
                (None, Some(default)) => {
                    let default = self.eval(default, &constants)?;
                    self.defaults.extend(caller.is_none().then_some(name));
                    let symbol = caller
                        .is_none()
                        .then(|| self.placeholders.symbol(name, &default, of.as_ref()));
                    symbol.flatten().map_or(default, |it| self.own(&it, &block.header))
                }
                (None, None) if caller.is_none() => {
                    self.own(&Unknown::symbol(Missing::Unset(name.to_owned())), &block.header)
                }
                (None, None) => {
                    let cause = format!("`{}var.{name}` has no value", self.scope(scope).address);
                    let remedy = format!("set `{name}` where the module is called");
                    self.own(&Unknown::new(cause, remedy), &block.header)
                }
            };
        let Some(of) = of else { return Ok(value) };
        if !of.is_primitive() {
            self.budget.spend_on(&value, &block.header)?;
        }
        of.convert(&value)
            .map_err(|fault| if caller.is_some() { fault } else { unusable(name, fault) })
    }

    /// `unknown` as this root module has it. Another's of the same name is another value.
    pub(super) fn own(&self, unknown: &Unknown, span: &Span) -> Value {
        let Configuration { position, files, .. } = self.configuration;
        Value::unknown(unknown.of_root(position, &shown(&files.folder)), span)
    }

    /// What the user gave for a variable of the root module.
    fn given(&mut self, block: &Block, of: Option<&Type>) -> Outcome<Option<Value>> {
        let (span, constants) = (&block.header, Env::default());
        match self.configuration.variables.get(block.label(0)) {
            None => Ok(None),
            Some(Given::Written(expr)) => self.eval(expr, &constants).map(Some),
            Some(Given::Text(text)) if of.is_none_or(Type::is_primitive) => {
                Ok(Some(Value::text(text.as_str(), span)))
            }
            Some(Given::Text(text)) => {
                self.eval(&syntax::expression(text, &span.position())?, &constants).map(Some)
            }
        }
    }
}

fn unusable(variable: &str, fault: Fault) -> Fault {
    let problem = fault.into_problem();
    let message = format!("the value for `var.{variable}` cannot be used: {}", problem.message);
    Diagnostic { message, ..problem }.into()
}
