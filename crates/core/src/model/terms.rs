//! What one binding gives to each of its members, and when.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Target;
use super::known::Known;
use super::permissions::other_spelling;
use crate::Time;
use crate::cel::{Expression, Request, Scope};
use crate::roles::{Permission, Predefined, WORKLOAD_IDENTITY_USER, is_custom};
use crate::setup::{Binding, CustomRole, Setting, Unknown, UnknownValue};
use crate::source::Span;

#[derive(Debug)]
pub struct Terms {
    pub role: Setting<String>,
    /// The expression, as written.
    pub condition: Option<Setting<String>>,
    /// Why the binding may not exist.
    pub maybe_absent: Option<UnknownValue>,
    contents: Contents,
    compiled: Option<Known<Arc<Expression>>>,
}

#[derive(Clone, Debug)]
enum Contents {
    Predefined(Predefined),
    /// One of the newer basic roles, whose permissions Google does not list.
    AtLeast(Predefined, UnknownValue),
    Custom(Arc<BTreeSet<String>>),
    /// Neither the table nor the inputs have the role.
    Unlisted(UnknownValue),
    /// A reader could not work out the role's name or its permissions.
    Unknown(UnknownValue),
}

/// Makes terms, and compiles each role and condition once.
#[derive(Debug, Default)]
pub(super) struct Resolver {
    custom_roles: HashMap<String, Contents>,
    conditions: HashMap<String, Option<Arc<Expression>>>,
}

impl Resolver {
    pub(super) fn new(custom_roles: &[CustomRole]) -> Self {
        let contents = |role: &CustomRole| match role.permissions.get() {
            Ok(listed) => Contents::Custom(Arc::new(listed.iter().cloned().collect())),
            Err(unknown) => Contents::Unknown(unknown),
        };
        let custom = custom_roles.iter().filter(|role| is_custom(&role.name.value));
        Self {
            custom_roles: custom.map(|role| (role.name.value.clone(), contents(role))).collect(),
            conditions: HashMap::new(),
        }
    }

    pub(super) fn terms(
        &mut self,
        binding: &Binding,
        maybe_absent: Option<&UnknownValue>,
    ) -> Terms {
        let mut role = binding.role.clone();
        let mut condition = binding.condition.as_ref().map(|it| it.expression.clone());
        // A policy that is read in version 1 loses each condition, and marks the role instead.
        if let Ok(name) = &mut role.value
            && let Some(at) = name.find("_withcond_")
        {
            let cause = format!("`{name}` has a condition that the export leaves out");
            let unknown = Unknown::new(cause, "export the policy in version 3, as gcloud does");
            condition = Some(Setting { value: Err(unknown), span: role.span.clone() });
            name.truncate(at);
        }
        Terms {
            contents: self.contents(&role),
            compiled: condition.as_ref().map(|condition| self.compile(condition)),
            role,
            condition,
            maybe_absent: maybe_absent.cloned(),
        }
    }

    /// A role by itself, as if it were bound at `span`.
    pub(super) fn role(&self, name: &str, span: &Span) -> Terms {
        let role = span.holding(name.to_owned()).into();
        Terms {
            contents: self.contents(&role),
            role,
            condition: None,
            maybe_absent: None,
            compiled: None,
        }
    }

    fn contents(&self, role: &Setting<String>) -> Contents {
        let name = match role.get() {
            Ok(name) => name,
            Err(unknown) => return Contents::Unknown(unknown),
        };
        if let Some(predefined) = Predefined::find(name) {
            return Contents::Predefined(predefined);
        }
        if let Some(custom) = self.custom_roles.get(name) {
            return custom.clone();
        }
        let unknown = role.span.holding(if is_custom(name) {
            Unknown::new(
                format!("no input says what `{name}` holds"),
                "add the input that declares the role",
            )
        } else {
            Unknown::new(
                format!("Federant's table of roles does not say what `{name}` holds"),
                "check the role's name, or review its permissions",
            )
        });
        let older = match name.as_str() {
            "roles/admin" => Predefined::find("roles/owner"),
            "roles/writer" => Predefined::find("roles/editor"),
            "roles/reader" => Predefined::find("roles/viewer"),
            _ => None,
        };
        match older {
            Some(older) => Contents::AtLeast(older, unknown),
            None => Contents::Unlisted(unknown),
        }
    }

    fn compile(&mut self, condition: &Setting<String>) -> Known<Arc<Expression>> {
        let text = condition.get()?;
        let compiled = self.conditions.entry(text.clone());
        let compiled = compiled
            .or_insert_with(|| Expression::compile(text, Scope::Binding).ok().map(Arc::new));
        compiled.clone().ok_or_else(|| {
            let cause = format!("the binding's condition `{text}` does not compile");
            condition.span.holding(Unknown::new(cause, "correct it"))
        })
    }
}

impl Terms {
    /// What an entry of the workspace mapping gives: an access token, and nothing else.
    pub(super) fn of_workspace(span: &Span) -> Self {
        let permissions = BTreeSet::from([Permission::GetAccessToken.name().to_owned()]);
        Self {
            role: span.holding(WORKLOAD_IDENTITY_USER.to_owned()).into(),
            condition: None,
            maybe_absent: None,
            contents: Contents::Custom(Arc::new(permissions)),
            compiled: None,
        }
    }

    /// Whether the role holds a permission.
    pub fn holds(&self, permission: &str) -> Known {
        match &self.contents {
            Contents::Custom(listed) => Ok(listed.contains(permission)
                || other_spelling(permission).is_some_and(|other| listed.contains(&*other))),
            Contents::Predefined(role) => role.holds(permission).ok_or_else(|| {
                let cause = format!(
                    "Federant's table of roles does not say whether `{}` holds `{permission}`",
                    self.role.shown()
                );
                self.role.span.holding(Unknown::new(cause, "ask about the role instead"))
            }),
            Contents::AtLeast(role, _) if role.holds(permission) == Some(true) => Ok(true),
            Contents::AtLeast(_, unknown)
            | Contents::Unlisted(unknown)
            | Contents::Unknown(unknown) => Err(unknown.clone()),
        }
    }

    /// Whether the role is `role`, or is known to hold all that `role` does.
    pub fn includes(&self, role: &str) -> Known {
        if self.role.get()? == role {
            return Ok(true);
        }
        match (&self.contents, Predefined::find(role)) {
            (Contents::Predefined(own) | Contents::AtLeast(own, _), Some(other))
                if own.includes(other) =>
            {
                Ok(true)
            }
            (Contents::Custom(listed), Some(other))
                if other.tracked_permissions().all(|it| listed.contains(it)) =>
            {
                let cause = format!(
                    "Federant's table of roles does not say whether `{}` holds all of `{role}`",
                    self.role.shown()
                );
                Err(self.role.span.holding(Unknown::new(cause, "compare their permissions")))
            }
            _ => self.unknown_contents().cloned().map_or(Ok(false), Err),
        }
    }

    /// Why the role may lie within `other`, though it is not known what it holds.
    pub fn may_lie_within(&self, other: &Self) -> Option<&UnknownValue> {
        match (&self.contents, &other.contents) {
            (Contents::AtLeast(least, _), Contents::Predefined(other))
                if !other.includes(*least) =>
            {
                None
            }
            _ => self.unknown_contents(),
        }
    }

    /// Whether the role may hold permissions of a service, such as `storage`.
    pub(super) fn may_be_for_service(&self, service: &str) -> bool {
        let is_of_it = |name: &str| name.split_once('.').is_none_or(|(own, _)| own == service);
        match (&self.contents, self.role.known()) {
            (Contents::Custom(listed), _) => listed.iter().any(|it| is_of_it(it)),
            (Contents::Predefined(_), Some(name)) => is_of_it(name.trim_start_matches("roles/")),
            _ => true,
        }
    }

    /// All the permissions of the role, if the inputs list them.
    pub fn listed_permissions(&self) -> Option<&BTreeSet<String>> {
        if let Contents::Custom(listed) = &self.contents { Some(listed) } else { None }
    }

    /// Why it is not known what the role holds.
    pub fn unknown_contents(&self) -> Option<&UnknownValue> {
        match &self.contents {
            Contents::AtLeast(_, unknown)
            | Contents::Unlisted(unknown)
            | Contents::Unknown(unknown) => Some(unknown),
            Contents::Predefined(_) | Contents::Custom(_) => None,
        }
    }

    /// The values that a reader could not work out.
    pub(super) fn unknowns(&self) -> impl Iterator<Item = UnknownValue> + use<> {
        let role = if let Contents::Unknown(unknown) = &self.contents {
            Some(unknown.clone())
        } else {
            None
        };
        let condition = self.condition.as_ref().and_then(|condition| condition.get().err());
        [role, condition, self.maybe_absent.clone()].into_iter().flatten()
    }

    pub fn compiled_condition(&self) -> Option<&Expression> {
        self.compiled.as_ref()?.as_deref().ok()
    }

    /// Whether the condition, if there is one, holds for a request about `target` at `now`.
    pub fn condition_holds(&self, target: &Target, now: Time) -> Known {
        if target.is_account() && self.never_holds_on_accounts() {
            return Ok(false);
        }
        self.condition_holds_for(&Request::at(now))
    }

    /// Whether the condition asks for a resource's name, or for another service's resource. IAM
    /// gives conditions no `resource.name`, and a test of what is not there never grants.
    pub fn never_holds_on_accounts(&self) -> bool {
        let request = Request {
            time: None,
            resource_name: Some(""),
            resource_type: Some("iam.googleapis.com/ServiceAccount"),
            resource_service: Some("iam.googleapis.com"),
        };
        self.compiled_condition().is_some_and(|it| it.decide(&request) == Some(false))
    }

    pub(super) fn condition_holds_for(&self, request: &Request<'_>) -> Known {
        let (Some(compiled), Some(written)) = (&self.compiled, &self.condition) else {
            return Ok(true);
        };
        let expression = compiled.clone()?;
        if let Some(holds) = expression.decide(request) {
            return Ok(holds);
        }
        let cause = format!("it depends on the binding's condition `{}`", expression.text());
        Err(written.span.holding(Unknown::new(cause, "review that condition")))
    }
}
