//! A sound set-up and a request that it allows, for a test to break in one way.

use federant_testkit::{Ran, sandbox};
use serde_json::{Value, json};

pub(crate) const POOL: &str = "projects/123456789012/locations/global/workloadIdentityPools/pool";
pub(crate) const PROVIDER: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/pool/providers/main";
pub(crate) const ACCOUNT: &str = "deployer@acme-prod.iam.gserviceaccount.com";
pub(crate) const USER: &str = "roles/iam.workloadIdentityUser";

/// The member of the pool for a selector such as `subject/VALUE`.
pub(crate) fn member(selector: &str) -> String {
    let scheme = if selector.starts_with("subject/") { "principal" } else { "principalSet" };
    format!("{scheme}://iam.googleapis.com/{POOL}/{selector}")
}

#[derive(Clone)]
pub(crate) struct Scene {
    pub(crate) setup: Value,
    /// Either `--as` and its settings, or claims.
    credential: Result<Vec<String>, Value>,
    provider: String,
    target: Vec<String>,
}

impl Scene {
    pub(crate) fn github() -> Self {
        let provider = json!({
            "oidc": {"issuer_uri": "https://token.actions.githubusercontent.com"},
            "attribute_mapping": {"google.subject": "assertion.sub", "attribute.repository": "assertion.repository"},
            "attribute_condition": "assertion.repository_owner_id == '1000001'",
        });
        Self::new(provider, "attribute.repository/acme/app").shape("github:push")
    }

    pub(crate) fn aws() -> Self {
        let provider = json!({"aws": {"account_id": "111122223333"}});
        Self::new(provider, "attribute.aws_role/arn:aws:sts::111122223333:assumed-role/ci").claims(
            json!({"arn": "arn:aws:sts::111122223333:assumed-role/ci/i-42", "account": "111122223333", "userid": "AROA1:i-42"}),
        )
    }

    /// An issuer of one's own, whose tokens have a subject and these claims.
    pub(crate) fn private(mut claims: Value) -> Self {
        let issuer = "https://id.acme.example";
        let provider = json!({"oidc": {"issuer_uri": issuer}, "attribute_mapping": {"google.subject": "assertion.sub"}});
        let audience = format!("//iam.googleapis.com/{PROVIDER}");
        for (name, value) in [("iss", issuer), ("aud", &audience), ("sub", "job:7")] {
            claims.as_object_mut().unwrap().entry(name).or_insert(value.into());
        }
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        Self::new(provider, "subject/job:7").claims(claims)
    }

    fn new(provider: Value, selector: &str) -> Self {
        let setup = json!({
            "version": 1,
            "projects": {"acme-prod": {"number": "123456789012", "pools": {"pool": {"providers": {"main": provider}}}}},
            "service_accounts": {ACCOUNT: {"bindings": [{"role": USER, "members": [member(selector)]}]}},
        });
        let target = vec!["--service-account".into(), ACCOUNT.into()];
        Self { setup, credential: Ok(Vec::new()), provider: PROVIDER.into(), target }
    }

    pub(crate) fn shape(self, shape: &str) -> Self {
        let scene = Self { credential: Ok(vec!["--as".into(), shape.into()]), ..self };
        match shape.starts_with("github:") {
            true => scene
                .set("repository=acme/app")
                .set("repository_id=2000002")
                .set("repository_owner_id=1000001"),
            false => scene,
        }
    }

    pub(crate) fn set(mut self, setting: &str) -> Self {
        self.credential.as_mut().unwrap().extend(["--set".into(), setting.into()]);
        self
    }

    /// The same kind of job, in the repository of the same name of another owner.
    pub(crate) fn stranger(self) -> Self {
        self.set("repository=evil/app").set("repository_id=666").set("repository_owner_id=667")
    }

    pub(crate) fn claims(self, claims: Value) -> Self {
        Self { credential: Err(claims), ..self }
    }

    pub(crate) fn asking(self, provider: &str) -> Self {
        Self { provider: provider.into(), ..self }
    }

    pub(crate) fn wanting(self, target: &[&str]) -> Self {
        Self { target: target.iter().map(|&it| it.to_owned()).collect(), ..self }
    }

    pub(crate) fn and(mut self, arguments: &[&str]) -> Self {
        self.target.extend(arguments.iter().map(|&it| it.to_owned()));
        self
    }

    /// Sets the value at a path of keys and indexes. A null removes it.
    pub(crate) fn with(mut self, path: &[&str], value: impl Into<Value>) -> Self {
        let (last, parents) = path.split_last().unwrap();
        let parent = parents.iter().fold(&mut self.setup, |node, key| match key.parse::<usize>() {
            Ok(index) => &mut node[index],
            Err(_) => &mut node[key],
        });
        match value.into() {
            Value::Null => drop(parent.as_object_mut().unwrap().remove(*last)),
            value => parent[last] = value,
        }
        self
    }

    pub(crate) fn pools(self, path: &[&str], value: impl Into<Value>) -> Self {
        self.with(&[&["projects", "acme-prod", "pools"], path].concat(), value)
    }

    pub(crate) fn provider(self, path: &[&str], value: impl Into<Value>) -> Self {
        self.pools(&[&["pool", "providers", "main"], path].concat(), value)
    }

    pub(crate) fn mapping(self, key: &str, expression: &str) -> Self {
        self.provider(&["attribute_mapping", key], expression)
    }

    pub(crate) fn condition(self, condition: impl Into<Value>) -> Self {
        self.provider(&["attribute_condition"], condition)
    }

    pub(crate) fn binding(self, key: &str, value: impl Into<Value>) -> Self {
        self.with(&["service_accounts", ACCOUNT, "bindings", "0", key], value)
    }

    pub(crate) fn bound(self, selector: &str) -> Self {
        self.binding("members", [member(selector)])
    }

    pub(crate) fn run(&self, format: &str) -> Ran {
        let sandbox = sandbox!();
        sandbox.write("federant.yaml", format!("{:#}", self.setup));
        let credential = self.credential.clone().unwrap_or_else(|claims| {
            sandbox.write("claims.json", claims.to_string());
            vec!["--claims".into(), "claims.json".into()]
        });
        let fixed = ["explain", "federant.yaml", "--format", format, "--provider", &self.provider];
        Ran::of(sandbox.federant(&fixed).args(credential).args(&self.target))
    }

    #[track_caller]
    pub(crate) fn explain(&self) -> Answer {
        Answer::of(&self.run("json"))
    }
}

pub(crate) struct Answer(pub(crate) Value);

impl Answer {
    /// Checks what holds for every answer.
    #[track_caller]
    pub(crate) fn of(ran: &Ran) -> Self {
        let answer = Self(ran.json());
        let code = answer.0["allowed"].as_bool().map_or(3, |allowed| i32::from(!allowed));
        assert_eq!(ran.code, Some(code), "{ran}");
        let (cause, fix) = (answer.text("cause"), answer.text("fix"));
        println!("{}\n  cause: {cause}\n  fix: {fix}", answer.0["stage"]);
        assert!(!cause.is_empty() && !fix.is_empty(), "{ran}");
        assert!(cause.chars().count() + fix.chars().count() < 1200, "{ran}");
        let to_resource =
            answer.0["service_account"].is_string() && answer.0["resource"].is_string();
        assert_eq!(answer.0["steps"].as_array().unwrap().len(), 5 + usize::from(to_resource));
        for diagnosis in answer.diagnoses() {
            assert!(!diagnosis["fix"].as_str().unwrap().contains("/*`"), "{ran}");
        }
        answer
    }

    pub(crate) fn text(&self, field: &str) -> &str {
        self.0[field].as_str().unwrap()
    }

    fn diagnoses(&self) -> impl Iterator<Item = &Value> {
        let steps = self.0["steps"].as_array().unwrap().iter();
        steps.flat_map(|step| step["diagnoses"].as_array().unwrap())
    }

    /// The verdict, the stage and the reason of every diagnosis, as `refused binding: wrong-role`.
    #[track_caller]
    pub(crate) fn is(self, summary: &str) -> Self {
        let verdict = match (self.0["allowed"].as_bool(), self.0["intended"] == true) {
            (Some(true), _) => "allowed",
            (Some(false), true) => "kept out",
            (Some(false), false) => "refused",
            (None, _) => "unknown",
        };
        let stage = self.0["stage"].as_str().map(|stage| format!(" {stage}")).unwrap_or_default();
        let reasons: Vec<_> = self.diagnoses().map(|it| it["reason"].as_str().unwrap()).collect();
        assert_eq!(
            format!("{verdict}{stage}: {}", reasons.join(", ")).trim_end_matches([':', ' ']),
            summary
        );
        self
    }

    #[track_caller]
    pub(crate) fn says(self, words: &[&str]) -> Self {
        let text = format!("{} {}", self.text("cause"), self.text("fix"));
        words.iter().for_each(|words| assert!(text.contains(words), "no `{words}` in: {text}"));
        self
    }

    /// The first code in the fix that starts with `start`.
    #[track_caller]
    pub(crate) fn advised(&self, start: &str) -> String {
        let mut quoted = self.text("fix").split('`').skip(1).step_by(2);
        quoted.find(|code| code.starts_with(start)).expect("such advice").to_owned()
    }
}
