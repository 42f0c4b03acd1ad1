//! Calls of modules that are not on disk.

use federant_core::setup::{PartKind, UnknownPart};

use super::blocks::Making;
use super::broker::is_broker_call;
use super::expansion::Expansion;
use super::modules::handed_down;
use super::{Evaluator, ScopeId};
use crate::terraform::fault::Outcome;
use crate::terraform::syntax::Block;
use crate::value::{Entry, Shape, Unknown, Value};

/// In a module's source or an argument's name, these say that it deals in identities or roles.
const ACCESS_WORDS: [&str; 22] = [
    "iam",
    "oidc",
    "wif",
    "wlif",
    "federation",
    "federated",
    "identity",
    "identities",
    "keyless",
    "sa",
    "serviceaccount",
    "serviceaccounts",
    "role",
    "roles",
    "member",
    "members",
    "binding",
    "bindings",
    "principal",
    "principals",
    "issuer",
    "impersonation",
];

/// How identities, roles and issuers are spelt.
const ACCESS_MARKS: [&str; 9] = [
    "principal://",
    "principalSet://",
    "serviceAccount:",
    ".gserviceaccount.com",
    "/workloadIdentityPools/",
    "roles/",
    "allUsers",
    "allAuthenticatedUsers",
    "token.actions.githubusercontent.com",
];

impl<'a> Evaluator<'a> {
    /// What it would give depends on all that the call says, which is how `diff` sees a change.
    pub(super) fn missing_module(
        &mut self,
        scope: ScopeId,
        call: &'a Block,
        missing: &Unknown,
    ) -> Outcome {
        self.arguments(scope, call)?.value(&call.header, |arguments| {
            Ok(Value::unknown(missing.derive("call", [arguments]), &call.header))
        })
    }

    /// Records that the module could declare anything, or that it is unlikely to.
    pub(super) fn note_missing(
        &mut self,
        scope: ScopeId,
        name: &str,
        call: &'a Block,
    ) -> Outcome<()> {
        let instances = self.arguments(scope, call)?.instances;
        if is_broker_call(call) {
            for instance in instances {
                let maybe_absent = instance.maybe_absent.as_ref();
                self.add_broker(&instance.made, maybe_absent);
            }
            return Ok(());
        }
        let outputs = self.named(scope, name, &call.header)?;
        let Some(unknown) = outputs.first_unknown() else { return Ok(()) };
        let unknown = call.header.holding(unknown.derive(name, [&outputs]).to_model());
        let part = UnknownPart { kind: PartKind::Anything, unknown };

        if source_names_access(call) || instances.iter().any(|it| holds_access(&it.made)) {
            self.declared.unknown_parts.push(part);
        } else {
            self.extras.unlikely_modules.push(part);
        }
        Ok(())
    }

    /// For each instance, an object of all that the module is given.
    fn arguments(&mut self, scope: ScopeId, call: &'a Block) -> Outcome<Expansion<Value>> {
        let span = &call.header;
        self.expand(scope, "", call, |this, Making { env, maybe_absent, .. }| {
            let mut pairs = Vec::new();
            for (name, expr) in &call.body.attributes {
                if !matches!(name.as_str(), Some("count" | "for_each" | "depends_on" | "providers"))
                {
                    // An argument may be made from the module's own outputs, and without its
                    // source that cannot be told from a cycle.
                    this.inside_missing += 1;
                    let value = this.settle(expr, &env);
                    this.inside_missing -= 1;
                    pairs.push((name.clone(), value?));
                }
            }
            let mut providers = handed_down(call);
            if providers.is_empty() {
                providers =
                    ["google", "google-beta"].map(|it| (it.to_owned(), it.to_owned())).into();
            }
            for (inner, outer) in providers {
                let project = this.provider_project(scope, outer, span)?;
                pairs.push((Value::text(format!("provider.{inner}"), span), project));
            }
            pairs.extend(
                maybe_absent.map(|why| (Value::text("count", span), Value::unknown(why, span))),
            );
            Ok(Value::keyed(Shape::Object, pairs, span))
        })
    }
}

pub(super) fn source_names_access(call: &Block) -> bool {
    call.body.get("source").and_then(|source| source.as_str()).is_none_or(names_access)
}

fn names_access(name: &str) -> bool {
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    words.iter().any(|word| ACCESS_WORDS.contains(word))
        || words.windows(2).any(|pair| matches!(pair, ["service", "account" | "accounts"]))
}

/// Whether a value holds an identity or a role, or may hold one under a name that says so.
fn holds_access(value: &Value) -> bool {
    let is_marked = |text: &str| ACCESS_MARKS.iter().any(|mark| text.contains(mark));
    let Some(entries) = value.shape().and_then(|_| value.entries()) else {
        let mut is_found = false;
        value.each_text(&mut |text| is_found |= is_marked(text));
        return is_found;
    };
    entries.iter().any(|Entry { key, value, .. }| {
        let key = key.as_str().unwrap_or_default();
        is_marked(key)
            || (names_access(key) && value.first_unknown().is_some())
            || holds_access(value)
    })
}
