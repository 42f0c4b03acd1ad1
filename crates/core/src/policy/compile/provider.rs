//! Create-time rules for mappings and conditions.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Compiler, disabled, filled};
use crate::cel::{Expression, Reads, Scope, Type};
use crate::credential::CredentialRules;
use crate::diagnostic::{Code, Diagnostic};
use crate::issuers::{IssuerModel, REGISTERED_CLAIMS, SAML, X509};
use crate::member::attribute_name;
use crate::names::PoolName;
use crate::policy::keys::{GROUPS, SUBJECT};
use crate::policy::mapping::{Rule, Target};
use crate::policy::{Provider, Workspaces, workspaces};
use crate::refusal::Defect;
use crate::setup::{self, Mapping, Setting};
use crate::source::Span;
use crate::text::{closest, did_you_mean, quoted_list};

const MAX_CUSTOM_ATTRIBUTES: usize = 50;

/// Words that people write for a JWT's own claims.
const SPELLED_OUT: [(&str, &str); 3] = [("subject", "sub"), ("issuer", "iss"), ("audience", "aud")];

const DEFAULT_AWS_MAPPING: [(&str, &str); 2] = [
    (SUBJECT, "assertion.arn"),
    (
        "attribute.aws_role",
        "assertion.arn.contains('assumed-role') ? assertion.arn.extract('{account_arn}assumed-role/') + \
         'assumed-role/' + assertion.arn.extract('assumed-role/{role_name}/') : assertion.arn",
    ),
];

const DEFAULT_X509_MAPPING: [(&str, &str); 1] = [(SUBJECT, "assertion.subject.dn.cn")];

const DEFAULT_RUN_MAPPING: [(&str, &str); 1] = [(SUBJECT, "assertion.terraform_workspace_id")];

impl Compiler<'_> {
    pub(super) fn provider(&mut self, pool: &PoolName, declared: &setup::Provider) -> Provider {
        let credential =
            declared.kind.get().map(|kind| self.credential(kind)).map_err(Defect::from);
        // An issuer at an address of its own is told by the claims that are read, so only later.
        let model = credential.as_ref().ok().and_then(|rules| rules.issuer(&Reads::default()));

        let earlier_problems = self.problems.len();
        let given = declared
            .attribute_mapping
            .as_ref()
            .filter(|given| given.known().is_none_or(|list| !list.is_empty()));
        let mapping = match (given, &credential) {
            (Some(given), _) => self.mapping(given, model),
            (None, Ok(CredentialRules::Aws(_))) => self.built_in_mapping(&DEFAULT_AWS_MAPPING),
            (None, Ok(CredentialRules::TerraformRun)) => {
                self.built_in_mapping(&DEFAULT_RUN_MAPPING)
            }
            (None, Ok(CredentialRules::X509(_))) => self.built_in_mapping(&DEFAULT_X509_MAPPING),
            (None, Ok(CredentialRules::Oidc(_) | CredentialRules::Saml(_))) => {
                Err(self.defect(no_subject(&declared.id.span, model)))
            }
            (None, Err(defect)) => Err(defect.clone()),
        };

        let written = filled(declared.attribute_condition.as_ref());
        let condition = written.map(|written| {
            self.expression("attribute_condition", written, Scope::Condition, Type::Bool)
        });
        let mut provider = assemble(pool, &declared.id.value, credential, mapping, condition);
        provider.disabled = disabled(declared.disabled.as_ref());
        provider.shared = self.is_shared(&provider);
        self.check_claims_of(&provider, declared);

        let Provider { mapping, condition, .. } = &provider;
        if let (Some(written), Some(Ok(condition)), Ok(mapping)) = (written, condition, mapping) {
            self.problems.extend(unmapped_attributes(condition, &written.span, mapping));
        }
        let shared = provider.issuer.filter(|model| provider.shared && model.needs_condition);
        let pins_nothing = condition
            .as_ref()
            .is_none_or(|condition| condition.as_ref().is_ok_and(|c| c.reads().is_empty()));
        if let Some(model) = shared.filter(|_| pins_nothing) {
            let span = written.map_or(&declared.id.span, |written| &written.span);
            self.problems.push(open_issuer(span, model));
        }
        provider.problems = self.problems.get(earlier_problems..).unwrap_or_default().to_vec();
        provider
    }

    pub(super) fn workspace_provider(&mut self) -> Workspaces {
        // Nothing runs it without a workspace, and parsing is the slow part of loading.
        let mapping = match self.setup.terraform_workspaces.is_empty() {
            true => Ok(Vec::new()),
            false => self.built_in_mapping(&workspaces::MAPPING),
        };
        let provider = assemble(
            &PoolName::workspaces(),
            "runs",
            Ok(CredentialRules::TerraformRun),
            mapping,
            None,
        );
        Workspaces { provider, accounts: HashMap::new() }
    }

    /// Terraform Enterprise serves one customer, and AWS providers name their account.
    fn is_shared(&self, provider: &Provider) -> bool {
        let is_shared = |uri: &str| IssuerModel::shared(uri).is_some();
        match &provider.credential {
            Ok(CredentialRules::Oidc(rules)) => rules.issuer().is_ok_and(is_shared),
            Ok(CredentialRules::TerraformRun) => {
                self.setup.terraform_url.as_ref().is_none_or(|url| is_shared(&url.origin()))
            }
            _ => false,
        }
    }

    fn built_in_mapping(&mut self, entries: &[(&str, &str)]) -> Result<Vec<Rule>, Defect> {
        let span = Span::named("the default mapping");
        let entries = entries.iter().map(|&(key, expression)| Mapping {
            key: span.holding(key.to_owned()),
            expression: span.holding(expression.to_owned()).into(),
        });
        self.mapping(&span.holding(entries.collect()).into(), None)
    }

    fn mapping(
        &mut self,
        given: &Setting<Vec<Mapping>>,
        model: Option<&IssuerModel>,
    ) -> Result<Vec<Rule>, Defect> {
        let entries = given.get()?;
        // Every entry is judged before the first bad key ends the matter.
        let rules: Vec<_> = entries.iter().map(|entry| self.rule(entry)).collect();
        let custom =
            entries.iter().filter(|entry| entry.key.value.starts_with("attribute.")).count();
        self.check_limit(&given.span, "custom attributes", custom, MAX_CUSTOM_ATTRIBUTES);
        if entries.iter().all(|entry| entry.key.value != SUBJECT) {
            return Err(self.defect(no_subject(&given.span, model)));
        }
        let mut rules: Vec<Rule> = rules.into_iter().collect::<Result<_, _>>()?;
        rules.sort_by_key(|rule| rule.target != Target::Subject);
        Ok(rules)
    }

    fn rule(&mut self, entry: &Mapping) -> Result<Rule, Defect> {
        let key = entry.key.value.as_str();
        let (target, wanted) = match (key, attribute_name(key)) {
            (SUBJECT, _) => (Target::Subject, Type::String),
            (GROUPS, _) => (Target::Groups, Type::List),
            (_, Some(name)) => (Target::Attribute(name.into()), Type::String),
            (_, None) => {
                let help = did_you_mean(key, [SUBJECT, GROUPS]).unwrap_or_else(|| {
                    "a key is `google.subject`, `google.groups` or `attribute.NAME`, of at most 100 characters, \
                     where NAME has only a-z, 0-9 and _"
                        .to_owned()
                });
                let problem = Diagnostic::error(
                    &entry.key.span,
                    format!("`{key}` is not a valid mapping key"),
                )
                .with_code(Code::InvalidMappingKey)
                .help(help);
                return Err(self.defect(problem));
            }
        };
        let Setting { value, span } = &entry.expression;
        // Published modules, one of Google's among them, do this; so Google must let it pass.
        if let (Target::Attribute(name), true) = (&target, value.as_deref().is_ok_and(|v| v == key))
        {
            let problem = Diagnostic::warning(
                span,
                format!("`{key}` is mapped to itself, so it stays unset"),
            )
            .with_code(Code::UnknownClaim);
            self.problems.push(problem.help(format!("write `assertion.{name}`")));
            let unset = span.holding("{}.unset".to_owned()).into();
            let expression = self.expression(key, &unset, Scope::Mapping, wanted);
            return Ok(Rule { key: key.to_owned(), target, expression });
        }
        let expression = self.expression(key, &entry.expression, Scope::Mapping, wanted);
        Ok(Rule { key: key.to_owned(), target, expression })
    }

    fn check_claims_of(&mut self, provider: &Provider, declared: &setup::Provider) {
        let Some(model) = provider.issuer else { return };
        let entries = declared.attribute_mapping.as_ref().and_then(Setting::known);
        for entry in entries.into_iter().flatten() {
            let compiled = provider.mappings().find(|(key, _)| *key == entry.key.value);
            if let Some((_, Some(expression))) = compiled {
                self.check_claims(expression, &entry.expression.span, model);
            }
        }
        if let (Some(written), Some(Ok(condition))) =
            (&declared.attribute_condition, provider.condition())
        {
            self.check_claims(condition, &written.span, model);
        }
    }

    /// Warns of claims that the issuer cannot have, or that look like a misspelling of one that it has.
    fn check_claims(&mut self, expression: &Expression, span: &Span, model: &IssuerModel) {
        for claim in expression.reads().fields("assertion") {
            if model.paths().any(|path| path == claim)
                || (model.open_ended && REGISTERED_CLAIMS.contains(&claim))
            {
                continue;
            }
            let claims = model.claims();
            let in_full =
                SPELLED_OUT.iter().find(|(long, _)| *long == claim && claims.contains(&"sub"));
            let meant = in_full.map(|(_, short)| *short).or(closest(claim, claims.iter().copied()));
            let help = match meant {
                _ if claims.contains(&claim) => continue,
                _ if !model.open_ended => format!("it has {}", quoted_list(&claims)),
                Some(meant) => format!("did you mean `{meant}`?"),
                None => continue,
            };
            let span = span.find(&format!("assertion.{claim}")).unwrap_or_else(|| span.clone());
            let message = format!("this {} credential has no claim `{claim}`", model.name);
            self.problems
                .push(Diagnostic::warning(&span, message).with_code(Code::UnknownClaim).help(help));
        }
    }
}

fn assemble(
    pool: &PoolName,
    id: &str,
    credential: Result<CredentialRules, Defect>,
    mapping: Result<Vec<Rule>, Defect>,
    condition: Option<Result<Arc<Expression>, Defect>>,
) -> Provider {
    let mut reads = Reads::default();
    for expression in
        mapping.iter().flatten().map(|rule| &rule.expression).chain(&condition).flatten()
    {
        reads.extend(expression.reads());
    }
    Provider {
        name: pool.provider(id),
        pool: pool.clone(),
        disabled: Ok(false),
        issuer: credential.as_ref().ok().and_then(|rules| rules.issuer(&reads)),
        credential,
        mapping,
        condition,
        reads,
        shared: false,
        problems: Vec::new(),
    }
}

fn unmapped_attributes(
    condition: &Expression,
    span: &Span,
    mapping: &[Rule],
) -> impl Iterator<Item = Diagnostic> {
    let read = condition.reads().fields("attribute").map(|name| format!("attribute.{name}"));
    read.filter(|key| mapping.iter().all(|rule| rule.key != *key)).map(|key| {
        let span = span.find(&key).unwrap_or_else(|| span.clone());
        Diagnostic::warning(&span, format!("this provider does not map `{key}`"))
            .with_code(Code::UnmappedAttribute)
            .help(did_you_mean(&key, mapping.iter().map(|rule| rule.key.as_str())))
    })
}

fn no_subject(span: &Span, model: Option<&IssuerModel>) -> Diagnostic {
    let help = match model {
        Some(model) if *model == SAML => "`assertion.subject` is the `NameID`",
        Some(model) if *model == X509 => "`assertion.subject.dn.cn` is the common name",
        _ => "for most issuers, map it to `assertion.sub`",
    };
    Diagnostic::error(span, "`attribute_mapping` must map `google.subject`").help(help.to_owned())
}

fn open_issuer(span: &Span, model: &IssuerModel) -> Diagnostic {
    let message = format!(
        "anyone can get a token from {}, so `attribute_condition` must test one of its claims",
        model.name
    );
    Diagnostic::error(span, message).with_code(Code::OpenIssuer).help(model.advice())
}
