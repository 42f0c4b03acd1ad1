//! Where a symbol may take the place of a value, and where the value must stay unknown.
//!
//! A stand-in is safe only if the answer would be the same for any value. So a symbol may be a
//! name, or a string in an expression, but never a clause, a member's kind or a role.

use federant_core::issuers::IssuerModel;
use federant_core::member::Member;
use federant_core::names::{AccountEmail, ProviderName};
use federant_core::setup;

use super::Names;
use super::stand_ins::Piece;
use crate::value::{Unknown, Value};

const AWS_ACCOUNT_LENGTH: usize = 12;

/// `value`, or the text that takes its place.
fn or_text(value: &Value, text: Option<String>) -> Value {
    match text {
        Some(text) => Value { sensitive: value.sensitive, ..Value::text(text, &value.span) },
        None => value.clone(),
    }
}

fn could_be(value: &Value, text: &str) -> bool {
    value.as_unknown().is_some_and(|it| setup::Unknown::pattern(it.fragments()).could_be(text))
}

impl Names {
    /// The name of something, such as a pool or a bucket.
    pub(super) fn name(&mut self, value: &Value) -> Value {
        self.filled_if(value, |names, value| names.stand_ins.name(value))
    }

    /// Text that a claim must equal.
    pub(super) fn compared(&mut self, value: &Value) -> Value {
        self.filled_if(value, |names, value| names.stand_ins.compared(value))
    }

    fn filled_if(
        &mut self,
        value: &Value,
        fill: impl FnOnce(&mut Self, &Value) -> Option<String>,
    ) -> Value {
        if value.as_unknown().is_none() {
            return value.clone();
        }
        let with_projects = self.with_projects(value);
        let text = fill(self, &with_projects);
        or_text(&with_projects, text)
    }

    /// CEL, whose symbols must all be inside strings.
    pub(super) fn expression(&mut self, value: &Value) -> Value {
        self.filled_if(value, |names, value| {
            let (mut quote, mut is_escaped) = (None, false);
            for piece in names.stand_ins.pieces(value)? {
                let Piece::Text(text) = piece else {
                    quote?;
                    continue;
                };
                for c in text.chars() {
                    match quote {
                        None if matches!(c, '\'' | '"') => quote = Some(c),
                        Some(open) if c == open && !is_escaped => quote = None,
                        _ => {}
                    }
                    is_escaped = c == '\\' && !is_escaped;
                }
            }
            names.stand_ins.compared(value)
        })
    }

    /// An issuer's URI, unless it could be one at which anyone gets a token.
    pub(super) fn issuer(&mut self, value: &Value) -> Value {
        self.filled_if(value, |names, value| {
            let mut shared = IssuerModel::all().flat_map(|model| model.shared_uris);
            let is_private =
                !shared.any(|uri| could_be(value, uri) || could_be(value, &format!("{uri}/")));
            let has_scheme = names.stand_ins.sketch(value)?.contains("://");
            (is_private && has_scheme).then(|| names.stand_ins.compared(value))?
        })
    }

    pub(super) fn aws_account(&mut self, value: &Value) -> Value {
        self.filled_if(value, |names, value| {
            let fits = names.stand_ins.sketch(value)?.len() == AWS_ACCOUNT_LENGTH;
            fits.then(|| names.stand_ins.compared(value))?
        })
    }

    /// A federated member, if it means one pool and attribute whatever its symbols are.
    pub(super) fn member(&mut self, value: &Value) -> Value {
        if let Some(unknown) = self.in_unknown_pool(value) {
            return unknown;
        }
        self.filled_if(value, |names, value| {
            let member = match names.stand_ins.sketch(value)?.parse::<Member>() {
                Ok(Member::Federated(member)) => member,
                Ok(_) => return names.stand_ins.name(value),
                Err(error) => error.meant()?.clone(),
            };
            let fragments = value.as_unknown().map(|it| it.fragments()).unwrap_or_default();
            let is_written = |text: &str| {
                fragments.is_empty() || fragments.iter().any(|known| known.contains(text))
            };
            let selector = member.selector.to_string();
            let key = selector.split_inclusive('/').next().unwrap_or_default();
            let (id, project) = (member.pool.id(), member.pool.project());
            let is_clear = match names.pools.contains_key(id) {
                true => is_written(&format!("projects/{project}/")),
                false => is_written(&format!("/{id}/")) || names.pools.is_empty(),
            };
            if !is_clear || !is_written(&format!("/{key}")) {
                return None;
            }
            names.stand_ins.compared(&value.after(&format!("/{key}")))?;
            names.stand_ins.name(value)
        })
    }

    /// A member that names no declared pool, but may mean one whose id is a symbol.
    fn in_unknown_pool(&self, member: &Value) -> Option<Value> {
        let mut open = self.pool_ids.iter().filter(|id| id.as_unknown().is_some()).peekable();
        open.peek()?;
        let Ok(Member::Federated(parsed)) = self.stand_ins.sketch(member)?.parse() else {
            return None;
        };
        let id = parsed.pool.id();
        let rival = open.find(|rival| !self.pools.contains_key(id) && could_be(rival, id))?;
        let unknown = Value::unknown(rival.as_unknown()?.derive("is", [member]), &member.span);
        Some(Value::joined([member.clone(), unknown], &member.span))
    }

    /// An account's email, if the inputs declare it or declare none that it could be.
    pub(super) fn account(&mut self, email: &Value) -> Value {
        self.filled_if(email, |names, email| {
            let declared = names.declared_accounts();
            let is_declared = declared.contains(&names.stand_ins.sketch(email)?);
            if !is_declared && declared.iter().any(|other| could_be(email, other)) {
                return None;
            }
            if let [Piece::Symbol(whole)] = names.stand_ins.pieces(email)?[..] {
                names.stand_ins.settle_as_account(whole);
            }
            AccountEmail::parse(&names.stand_ins.sketch(email)?)?;
            names.stand_ins.name(email)
        })
    }

    /// The account of one of Google's services, which is none of those that the inputs declare.
    pub(super) fn service_agent(&mut self, email: &Unknown) {
        if !self.stand_ins.is_off {
            self.stand_ins.settle_as_service_agent(email);
            self.service_agents.insert(email.identity);
        }
    }

    /// A role or a member that is not federated.
    pub(super) fn filled(&mut self, value: &Value) -> Value {
        const ACCOUNT: &str = "serviceAccount:";
        self.filled_if(value, |names, value| {
            let sketch = names.stand_ins.sketch(value)?;
            if federant_core::roles::is_custom(&sketch) {
                let mut declared = names.roles.clone().into_iter();
                return declared
                    .any(|it| names.name(&it).as_str() == Some(&sketch))
                    .then_some(sketch);
            }
            let email = sketch.starts_with(ACCOUNT).then(|| value.after(ACCOUNT))?;
            let email = match email.as_unknown() {
                Some(it) if names.service_agents.contains(&it.identity) => names.name(&email),
                // Any account at all is as good as an unknown member.
                Some(it) if it.is_opaque() => return None,
                _ => names.account(&email),
            };
            Some(format!("{ACCOUNT}{}", email.as_str()?))
        })
    }

    /// Takes the values of the symbols in ids from a request that names the provider or account.
    pub(super) fn take_from_request(
        &mut self,
        name: &str,
        providers: &[Value],
        accounts: &[Value],
    ) {
        if let Some(provider) = ProviderName::parse_any_form(name) {
            self.take_value(&self.pool_ids.clone(), provider.pool().id());
            self.take_value(providers, provider.id());
        } else if let Some((id, _)) = AccountEmail::parse(name).and(name.split_once('@')) {
            self.take_value(accounts, id);
        }
    }

    fn take_value(&mut self, ids: &[Value], wanted: &str) {
        let Some((id, symbol, text)) = only_symbol(ids, wanted) else { return };
        if !text.contains("${") && !self.stand_ins.is_settled(symbol) {
            self.stand_ins.settle_as_requested(symbol, text);
            let Unknown { cause, remedy, .. } = symbol;
            let sentence =
                format!("{cause}, so it is taken to be `{text}`, as in the request; {remedy}");
            self.assumptions.push(id.span.holding(setup::Assumption::Other(sentence)));
        }
    }
}

/// The only one of `ids` that can be `wanted`, with its only symbol and what that must then be.
fn only_symbol<'v, 'w>(
    ids: &'v [Value],
    wanted: &'w str,
) -> Option<(&'v Value, &'v Unknown, &'w str)> {
    let mut fitting = ids.iter().filter(|id| id.as_str() == Some(wanted) || could_be(id, wanted));
    let id = fitting.next()?;
    let unknown = id.as_unknown()?;
    let [symbol] = unknown.holes()[..] else { return None };
    let is_alone =
        fitting.all(|it| it.as_unknown().is_some_and(|it| it.identity == unknown.identity));
    let text = match &unknown.fragments()[..] {
        [before, after] => wanted.strip_prefix(before)?.strip_suffix(after)?,
        _ => wanted,
    };
    (is_alone && symbol.name().is_some()).then_some((id, symbol, text))
}
