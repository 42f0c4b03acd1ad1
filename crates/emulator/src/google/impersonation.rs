//! IAM Credentials, for the calls that a broker would not decide as Google does.

use chrono::Utc;
use federant_broker::MethodBody;
use federant_broker::audit::Severity;
use federant_broker::server::{self, Request, Response};
use federant_core::model::{Decision, Need, Principal, Target};
use federant_core::policy::Access;
use federant_core::roles::Permission;
use federant_core::text::redacted;
use federant_core::wire::iam::{ApiError, Method, Minted};
use percent_encoding::percent_decode_str;

use super::LocalMinter;
use crate::access::Caller;
use crate::call::Call;
use crate::services::Services;
use crate::store::{Snapshot, State};

/// The project, the account and the method that a path names.
fn parse(path: &str) -> Option<(&str, &str, Method)> {
    let (project, name) = path.strip_prefix("/v1/projects/")?.split_once("/serviceAccounts/")?;
    let (account, method) = name.rsplit_once(':')?;
    Some((project, account, Method::parse(method)?))
}

/// Whether this is a call that the broker answers as the model would. The broker keeps a fuller record,
/// but it serves only federated tokens, and knows no folders, groups or deny policies.
pub(crate) fn is_for_broker(services: &Services, request: &Request, caller: &Caller) -> bool {
    let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let Some((_, name, method)) = parse(&path) else { return false };
    let identity = match caller {
        Caller::Federated { identity, .. } => identity,
        Caller::Anonymous | Caller::Unrecognized => return true,
        Caller::Admin | Caller::Account { .. } => return false,
    };
    let Snapshot { state, model, .. } = &*services.store.current();
    let (account, permission, now) = (email_of(state, name), method.permission(), Utc::now());
    let (principal, need) = (Principal::Workload(identity), Need::Permission(permission.name()));

    // The delegates are in the body, which is not read yet. A caller who holds no grant that lets it
    // delegate is refused a chain by either.
    let delegation = Permission::ImplicitDelegation.name();
    let may_delegate = (model.held_by(principal).iter())
        .any(|held| held.grant.terms.holds(delegation).is_ok_and(|holds| holds));
    let by_broker =
        model.policy().authorize(identity, Access { account, permission, delegates: &[] }, now);
    let agrees = match model.decide(principal, &Target::account(account), need, now) {
        Decision::Allowed(_) => by_broker.is_ok(),
        Decision::NotGranted | Decision::Disabled => by_broker.is_err(),
        Decision::Denied(_) | Decision::Unknown(_) => false,
    };
    agrees && !may_delegate
}

pub(crate) fn respond(services: &Services, call: &Call) -> Option<Response> {
    let (project, account, method) =
        parse(call.path()).filter(|_| call.method() == http::Method::POST)?;
    let what = format!("{} of {} by {}", method.name(), redacted(account), call.caller());
    let minted = match project {
        "-" => impersonate(services, call, account, method),
        _ => Err(ApiError::invalid_argument(
            "The resource name must start with projects/-/serviceAccounts/.",
        )),
    };
    Some(match minted {
        Ok(minted) => {
            services.notice(Severity::Info, &format!("granted {what}"));
            server::json(200, &minted)
        }
        Err(error) => {
            services.notice(Severity::Warning, &format!("refused {what}: {}", error.error.message));
            server::api_error(&error)
        }
    })
}

fn impersonate(
    services: &Services,
    call: &Call,
    account: &str,
    method: Method,
) -> Result<Minted, ApiError> {
    call.caller().require_scope(&["iam"])?;
    let body = call.received().body().and_then(MethodBody::parse);
    let body = body.map_err(ApiError::invalid_argument)?;
    let wanted = body.call(method, Utc::now()).map_err(ApiError::invalid_argument)?;
    let Snapshot { state, model, .. } = &*services.store.current();

    let mut caller = call.caller().clone();
    for delegate in body.delegates().map_err(ApiError::invalid_argument)? {
        let email = usable_email(state, delegate, Permission::ImplicitDelegation)?;
        caller.require(model, Permission::ImplicitDelegation.name(), &Target::account(&email))?;
        caller = Caller::Account { email, scope: String::new() };
    }
    let email = usable_email(state, account, method.permission())?;
    caller.require(model, method.permission().name(), &Target::account(&email))?;
    let is_own = matches!(call.caller(), Caller::Account { email: own, .. } if *own == email);
    if is_own && method == Method::GenerateAccessToken {
        let message = "You can't create a token for the same service account that you used to \
                       authenticate the request.";
        return Err(ApiError::new(400, "FAILED_PRECONDITION", message));
    }
    LocalMinter { keys: services.keys.clone(), store: services.store.clone() }
        .answer(&email, &wanted)
}

fn email_of<'a>(state: &'a State, email_or_id: &'a str) -> &'a str {
    state.account(email_or_id).map_or(email_or_id, |account| &account.email.value)
}

fn usable_email(state: &State, name: &str, permission: Permission) -> Result<String, ApiError> {
    let email = email_of(state, name);
    if state.is_usable(email, &state.unique_id(email)) {
        Ok(email.to_owned())
    } else if state.account(email).is_some() {
        let mut denied = ApiError::permission_denied(permission);
        denied.error.message += " The account is disabled.";
        Err(denied)
    } else {
        Err(ApiError::not_found(format!(
            "Not found; Gaia id not found for email {}",
            redacted(name)
        )))
    }
}
