//! A set-up as the text of a `federant.yaml`, in YAML's JSON form.

use federant_core::Setup;
use federant_core::setup::{Binding, Labels, Provider, ProviderKind, Setting};
use federant_core::source::Located;
use serde_json::{Value, json};

use super::State;

pub(super) fn copy(setup: &Setup) -> Setup {
    Setup {
        projects: setup.projects.clone(),
        service_accounts: setup.service_accounts.clone(),
        custom_roles: setup.custom_roles.clone(),
        terraform_workspaces: setup.terraform_workspaces.clone(),
        ..Setup::default()
    }
}

impl Clone for State {
    fn clone(&self) -> Self {
        Self { setup: copy(&self.setup), notes: self.notes.clone() }
    }
}

pub(super) fn render(setup: &Setup) -> String {
    let projects = setup.projects.iter().map(|project| {
        let pools = project.pools.iter().map(|pool| {
            let providers = pool.providers.iter().map(|it| (&it.id.value, provider(it)));
            let own = json!({"providers": providers.collect::<Value>()});
            (&pool.id.value, labelled(own, &pool.labels, &pool.disabled))
        });
        let (number, bindings) = (text(&project.number), bindings(&project.bindings));
        let pools: Value = pools.collect();
        (&project.id.value, pruned(json!({"number": number, "pools": pools, "bindings": bindings})))
    });
    let accounts = setup.service_accounts.iter().map(|it| {
        let own = json!({"unique_id": text(&it.unique_id), "bindings": bindings(&it.bindings)});
        (&it.email.value, labelled(own, &it.labels, &it.disabled))
    });
    let roles = (setup.custom_roles.iter())
        .map(|it| (&it.name.value, json!({"permissions": it.permissions.known()})));
    let workspaces = (setup.terraform_workspaces.iter()).map(|it| {
        (&it.name.value, pruned(json!({"plan": text(&it.plan), "apply": text(&it.apply)})))
    });
    let json = json!({
        "version": 1,
        "projects": projects.collect::<Value>(),
        "service_accounts": accounts.collect::<Value>(),
        "custom_roles": roles.collect::<Value>(),
        "terraform_workspaces": workspaces.collect::<Value>(),
    });
    format!("{json:#}\n")
}

fn provider(provider: &Provider) -> Value {
    let (name, kind) = match provider.kind.known() {
        Some(ProviderKind::Oidc(it)) => (
            "oidc",
            json!({
                "issuer_uri": it.issuer_uri.known(),
                "allowed_audiences": known(&it.allowed_audiences),
                "jwks_json": known(&it.jwks_json),
            }),
        ),
        Some(ProviderKind::Aws(it)) => (
            "aws",
            json!({
                "account_id": it.account_id.known(),
                "require_signed_target": it.require_signed_target,
            }),
        ),
        _ => ("terraform_run", json!({})),
    };
    let mapping = known(&provider.attribute_mapping).map(|entries| {
        entries.iter().map(|it| (&it.key.value, json!(it.expression.known()))).collect::<Value>()
    });
    let own = json!({
        name: pruned(kind),
        "attribute_mapping": mapping,
        "attribute_condition": known(&provider.attribute_condition),
    });
    labelled(own, &provider.labels, &provider.disabled)
}

fn bindings(bindings: &[Binding]) -> Value {
    let bindings = bindings.iter().map(|it| {
        let members: Vec<_> = it.members.iter().map(Setting::known).collect();
        let condition = it.condition.as_ref().map(|it| {
            let expression = it.expression.known();
            pruned(
                json!({"title": it.title, "description": it.description, "expression": expression}),
            )
        });
        pruned(json!({"role": it.role.known(), "members": members, "condition": condition}))
    });
    bindings.collect()
}

fn labelled(mut own: Value, labels: &Labels, disabled: &Option<Setting<bool>>) -> Value {
    if let Some(fields) = own.as_object_mut() {
        fields.insert("display_name".into(), json!(text(&labels.display_name)));
        fields.insert("description".into(), json!(text(&labels.description)));
        fields.insert("disabled".into(), json!(known(disabled)));
    }
    pruned(own)
}

fn pruned(mut json: Value) -> Value {
    json.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, it| !it.is_null()));
    json
}

fn text(text: &Option<Located<String>>) -> Option<&String> {
    text.as_ref().map(|text| &text.value)
}

fn known<T>(setting: &Option<Setting<T>>) -> Option<&T> {
    setting.as_ref()?.known()
}
