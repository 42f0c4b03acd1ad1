//! The stage `job`: what is wrong with a login, whatever the provider and the bindings say.

use federant_core::Stage;
use federant_core::diagnostic::{Code, Edit, Fix};
use federant_core::jobs::{IdTokenPermission, Login, PermissionsPlace, Tool, Use};
use federant_core::member::Member;
use federant_core::model::{Decision, Need, Principal, Target};
use federant_core::roles::{Permission, TOKEN_CREATOR};
use federant_core::setup::{PartKind, Setting, UnknownPart};
use federant_core::source::Span;

use super::judge::Jobs;
use crate::access::takes_in_strangers;
use crate::explain::{Diagnosis, Kind, Step};

const ACCESS_TOKEN: &str = "access_token";
const ID_TOKEN: &str = "id_token";

/// The account that the job acts as first: the login's, or else one that a later step names.
pub(super) fn account_of(login: &Login) -> Option<&Setting<String>> {
    let later = || {
        login.uses.iter().find_map(|used| match &used.value {
            Use::Impersonation { account, .. } => Some(account),
            _ => None,
        })
    };
    login.service_account.as_ref().or_else(later)
}

/// What the login asks of its account, and through which accounts.
pub(super) fn calls(login: &Login) -> (Vec<Permission>, Vec<String>) {
    let options = &login.options;
    let (calls, uses_delegates) = match (login.tool, token_format(login)) {
        (Tool::FederantAction, _) if options.id_token_audience.is_some() => {
            (vec![Permission::GetOpenIdToken, Permission::GetAccessToken], true)
        }
        (Tool::FederantAction, _) => (vec![Permission::GetAccessToken], true),
        (_, Some(ID_TOKEN)) => (vec![Permission::GetOpenIdToken], true),
        (_, Some(ACCESS_TOKEN)) if is_delegation(login) => (vec![Permission::SignJwt], false),
        (_, format) => (vec![Permission::GetAccessToken], format.is_some()),
    };
    let written = options.delegates.as_ref().and_then(Setting::known).filter(|_| uses_delegates);
    let names = written.into_iter().flat_map(|all| all.split([',', '\n', ' ']));
    let emails =
        names.filter_map(|name| name.trim().rsplit('/').next()).filter(|it| !it.is_empty());
    (calls, emails.map(str::to_owned).collect())
}

/// A subject from a secret is taken to be set, since the file would not name it otherwise.
pub(super) fn is_delegation(login: &Login) -> bool {
    login.options.access_token_subject.is_some() && token_format(login) == Some(ACCESS_TOKEN)
}

fn token_format(login: &Login) -> Option<&str> {
    login.options.token_format.as_ref()?.known().map(String::as_str)
}

/// `account` is the login's own, as the set-up names it.
pub(super) fn step(jobs: &Jobs<'_>, login: &Login, account: Option<&str>) -> Step {
    let mut found = Vec::from_iter(no_permission(login));
    if login.tool == Tool::GoogleAction {
        found.extend(google_inputs(login));
        found.extend(ignored_inputs(login));
    }
    found.extend(unread_inputs(login));
    for used in &login.uses {
        found.extend(match &used.value {
            Use::Output(name) => empty_output(login, name, &used.span),
            Use::RegistryWithoutPassword(registry) => {
                Some(no_password(login, registry, &used.span))
            }
            Use::Impersonation { setting, account: target } => account
                .filter(|_| login.service_account.is_some())
                .and_then(|account| second_impersonation(jobs, account, setting, target)),
            Use::Call(_) => None,
        });
    }
    let passed = match login.id_token {
        IdTokenPermission::UpToCaller => "it gets a token if its caller has `id-token: write`",
        _ => "it can ask for a token",
    };
    Step::new(Stage::Job, passed, found)
}

fn no_permission(login: &Login) -> Option<Diagnosis> {
    let place = match &login.id_token {
        IdTokenPermission::Granted | IdTokenPermission::UpToCaller => return None,
        IdTokenPermission::UpToDefaults(caller) => {
            let headline = "only the called workflow has `id-token: write`";
            let diagnosis = Diagnosis::new(Kind::Unknown, Code::NoIdToken, headline)
                .detail("Unless the repository's default permissions allow that, the run does not start.")
                .fix("Give the calling job `permissions` with `id-token: write`.");
            return Some(diagnosis.at(caller));
        }
        IdTokenPermission::Missing(place) => place,
    };
    let (why, fix) = match place {
        PermissionsPlace::Job(_) => (
            "No default gives that permission.",
            "Give the job `permissions` with `id-token: write`, and with `contents: read` and \
             whatever else it needs, since those left out become `none`."
                .into(),
        ),
        PermissionsPlace::Permissions(_) => (
            "These `permissions` hold for the job, and those left out are `none`.",
            "Add `id-token: write` to these permissions.".into(),
        ),
        PermissionsPlace::IdToken(level) => {
            let (span, old) = (level.span.clone(), level.value.clone());
            let edits = vec![Edit { span, old, new: "write".to_owned() }];
            (
                "Only `write` will do.",
                Fix { text: "Write `id-token: write`.".to_owned(), edits, ..Fix::default() },
            )
        }
    };
    let diagnosis = Diagnosis::mistake(Code::NoIdToken, "the job lacks `id-token: write`")
        .detail("Without it GitHub gives the job no token, and Google is never called.");
    Some(diagnosis.detail(why).fix(fix).at(place.span()))
}

/// The inputs on which Google's action stops.
fn google_inputs(login: &Login) -> Vec<Diagnosis> {
    let options = &login.options;
    let fault = |headline: &str, span: &Span, fix: &str| {
        Diagnosis::mistake(Code::ActionInput, headline).fix(fix).at(span)
    };
    let mut found = Vec::new();
    if login.provider.known().is_some_and(String::is_empty) {
        let fix = "Set `workload_identity_provider` to the provider's full name.";
        found.push(fault("the step gets no `workload_identity_provider`", &login.span, fix));
    }
    if let Some(key) = options.credentials_json.as_ref().filter(|key| key.known().is_some()) {
        let headline = "the step has both a provider and `credentials_json`";
        found.push(fault(headline, &key.span.position(), "Remove `credentials_json`."));
    }
    let Some((written, format)) = options.token_format.as_ref().zip(token_format(login)) else {
        return found;
    };
    if ![ACCESS_TOKEN, ID_TOKEN].contains(&format) {
        let headline = format!("`{format}` is no `token_format`");
        found.push(fault(&headline, &written.span, "Write `access_token` or `id_token`."));
    } else if login.service_account.is_none() {
        let fix =
            "Add `service_account`, or remove `token_format` and use the output `auth_token`.";
        found.push(fault("`token_format` needs a `service_account`", &written.span, fix));
    }
    if format == ID_TOKEN && options.id_token_audience.is_none() {
        let fix = "Set `id_token_audience` to the service that the token is for.";
        found.push(fault("an ID token needs an `id_token_audience`", &written.span, fix));
    }
    found
}

fn ignored_inputs(login: &Login) -> Vec<Diagnosis> {
    let options = &login.options;
    let caution = |headline: &str, input: &Setting<String>, fix: &str| {
        Diagnosis::new(Kind::Caution, Code::ActionInput, headline).fix(fix).at(&input.span)
    };
    let mut found = Vec::new();
    let needing_a_format = [
        ("access_token_subject", &options.access_token_subject),
        ("delegates", &options.delegates),
    ];
    for (name, input) in needing_a_format.into_iter().filter(|_| options.token_format.is_none()) {
        let headline = format!("`{name}` has no effect without `token_format`");
        let fix = "Add `token_format: access_token`, and use the output `access_token`.";
        found.extend(input.as_ref().map(|input| caution(&headline, input, fix)));
    }
    let is_long = |lifetime: &&Setting<String>| {
        let seconds = lifetime.known().and_then(|it| it.trim_end_matches('s').parse::<u32>().ok());
        seconds.is_some_and(|seconds| seconds > 3600) && token_format(login) == Some(ACCESS_TOKEN)
    };
    found.extend(options.access_token_lifetime.as_ref().filter(is_long).map(|lifetime| {
        let fix = "List the account in the organization policy \
                   `iam.allowServiceAccountCredentialLifetimeExtension`, or ask for at most `3600s`.";
        caution("Google gives a token for more than an hour only where a policy allows it", lifetime, fix)
    }));
    found
}

/// The inputs that decide which calls are made, and to whom.
fn unread_inputs(login: &Login) -> Vec<Diagnosis> {
    let options = &login.options;
    let deciding = [("`token_format`", &options.token_format), ("`delegates`", &options.delegates)];
    let unknown = deciding
        .into_iter()
        .filter_map(|(name, input)| Some(Diagnosis::unknown(name, &input.as_ref()?.get().err()?)));
    let elsewhere =
        options.universe.iter().filter(|it| it.known().is_some_and(|it| it != "googleapis.com"));
    let elsewhere = elsewhere.map(|universe| {
        Diagnosis::new(Kind::Caution, Code::ActionInput, "the step calls another `universe`")
            .fix("Check that the set-up is that universe's.")
            .at(&universe.span)
    });
    unknown.chain(elsewhere).collect()
}

fn empty_output(login: &Login, name: &str, span: &Span) -> Option<Diagnosis> {
    let fix = match (login.tool, name) {
        (Tool::GoogleAction, ACCESS_TOKEN | ID_TOKEN) => {
            let format = login.options.token_format.as_ref();
            if format.is_some_and(|format| format.known().is_none_or(|format| format == name)) {
                return None;
            }
            format!("Give the step that authenticates `token_format: {name}`.")
        }
        (Tool::FederantAction, "id-token") if login.options.id_token_audience.is_none() => {
            "Give the step that authenticates an `audience`.".to_owned()
        }
        _ => return None,
    };
    let headline = format!("a later step reads the output `{name}`, which is empty");
    Some(Diagnosis::mistake(Code::EmptyOutput, headline).fix(fix).at(span))
}

fn no_password(login: &Login, registry: &str, span: &Span) -> Diagnosis {
    let (needs, output) = match (login.tool, &login.service_account) {
        (Tool::FederantAction, _) => ("an `id`", "access-token"),
        (_, Some(_)) => ("an `id` and `token_format: access_token`", ACCESS_TOKEN),
        (_, None) => ("an `id`", "auth_token"),
    };
    Diagnosis::mistake(Code::EmptyOutput, format!("the login to `{registry}` gets no access token"))
        .detail("The action does not read the credential file, and stops with \"Username and password required\".")
        .fix(format!(
            "Give the step that authenticates {needs}. Then give the login \
             `username: oauth2accesstoken` and `password: ${{{{ steps.ID.outputs.{output} }}}}`."
        ))
        .at(span)
}

fn second_impersonation(
    jobs: &Jobs<'_>,
    account: &str,
    setting: &str,
    target: &Setting<String>,
) -> Option<Diagnosis> {
    let (model, now) = (jobs.model, jobs.now);
    let email = target.known().filter(|email| model.account(email).is_some())?;
    let need = Need::Permission(Permission::GetAccessToken.name());
    let decision = model.decide(Principal::Account(account), &Target::account(email), need, now);
    let may_grant_it = |part: &UnknownPart| !matches!(part.kind, PartKind::ResourceBindings);
    if !matches!(decision, Decision::NotGranted)
        || model.setup().unknown_parts.iter().any(may_grant_it)
    {
        return None;
    }
    let member = Member::ServiceAccount(account.to_owned());
    let instead = match takes_in_strangers(jobs.solver, model, jobs.now, None, &member) {
        Ok(false) => format!(", or give `{member}` the role `{TOKEN_CREATOR}` on `{email}`"),
        _ => format!(". Grant `{account}` nothing more, since strangers may be able to act as it"),
    };
    let diagnosis = match email == account {
        true => Diagnosis::mistake(
            Code::SecondImpersonation,
            format!("`{setting}` makes the account impersonate itself"),
        )
        .detail(format!("The job already acts as `{account}`, which holds no role on itself."))
        .fix(format!(
            "Remove `{setting}`, or leave `service_account` out of the step that authenticates."
        )),
        false => Diagnosis::mistake(
            Code::SecondImpersonation,
            format!("`{setting}` names an account that the job cannot become"),
        )
        .detail(format!("The job acts as `{account}`, which may not create tokens for `{email}`."))
        .fix(format!("Remove `{setting}`{instead}.")),
    };
    Some(diagnosis.at(&target.span))
}
