//! The language in which issuers are described.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, OnceLock};

use serde_json::{Map, Value};

use super::run::RunClaims;

/// Stands between the names in the path of a nested claim.
pub const NESTING: char = '>';

/// The switch that says whether a run has an environment, under this name in every table.
pub const HAS_ENVIRONMENT: &str = "has_environment";

/// All that is known of one issuer. Two are equal if they have the same id.
#[derive(Debug)]
pub struct IssuerModel {
    pub id: &'static str,
    pub name: &'static str,
    /// The issuer URIs at which anyone can sign up and get a token. A provider that trusts one of
    /// them without a condition admits the whole world.
    pub shared_uris: &'static [&'static str],
    /// Whether a provider for one of those is refused unless its condition tests a claim.
    pub needs_condition: bool,
    /// The issuer URIs that serve one customer, with `*` for what varies.
    pub(super) private_uris: &'static [&'static str],
    /// Whether such a URI holds a name that can be registered again.
    pub uri_is_a_name: bool,
    /// Domains in which no issuer but those exists.
    pub(super) vendor_domains: &'static [&'static str],
    /// Claims that only this software issues.
    pub(super) telltale_claims: &'static [&'static str],
    /// The claim that best pins one customer.
    pub tenant_claim: &'static str,
    /// The issuer's customer: an organization, a group, an AWS account.
    pub owner: Level,
    /// What runs: a repository, a workspace, a role.
    pub workload: Level,
    pub run: RunClaims,
    pub outline: Outline,
    /// Typical tokens, each with a name such as `github:push` and the parts that are not as usual.
    pub(super) shapes: &'static [(&'static str, Settings)],
    /// From the widest, such as an owner, to the narrowest.
    pub parts: &'static [Part],
    /// The parts that are also claims, under the same name.
    pub(super) plain_claims: &'static [&'static str],
    pub(super) rules: &'static [Rule],
    /// Claims that exist, but of whose values nothing is known.
    pub(super) other_claims: &'static [&'static str],
    /// Whether a token can have claims beyond [`Self::claims`].
    pub open_ended: bool,
    /// The start of the names of claims that customers define themselves.
    pub custom_claim_prefix: Option<&'static str>,
    /// How a workload asks for `{claim}`, where some are given only on request.
    pub claim_request: Option<&'static str>,
    /// Those of the other claims that say nothing about who their holder is.
    pub attainable_claims: &'static [&'static str],
    /// What a customer may build `sub` from, in place of the usual form: each key with the template
    /// that it stands for.
    pub subject_keys: &'static [(&'static str, &'static str)],
    /// The keys of each usual form.
    pub usual_subjects: &'static [&'static [&'static str]],
    /// Whether every other claim is such a key too.
    pub claims_are_subject_keys: bool,
    /// The lists of keys with which a stranger gets the most say over `sub`.
    pub forged_subjects: &'static [&'static [&'static str]],
    /// Whether the issuer documents every form of `sub`, and this table has them all.
    pub has_all_subjects: bool,
    /// The runs that can be kept for reviewed code.
    pub reviewed: Choices,
    /// The plainest pull request. A set-up that refuses it means to refuse them all.
    pub usual_pull_request: Choices,
    /// The runs of code that nobody has reviewed, and those that outsiders can start.
    pub unreviewed: &'static [Unreviewed],
    /// At the issuer URIs that end so, a switch always stands so.
    pub fixed_switches: &'static [(&'static str, &'static str, &'static str)],
}

/// Parts, each with a value.
pub type Settings = &'static [(&'static str, &'static str)];

/// Parts, each with the values that it may have.
pub type Choices = &'static [(&'static str, &'static [&'static str])];

/// A kind of run that should not be trusted with much.
#[derive(Debug)]
pub struct Unreviewed {
    pub kind: RunKind,
    /// A plural, such as "pull requests".
    pub words: &'static str,
    pub when: Choices,
    /// The parts that must be left open. A set-up that singles out a branch or an environment is
    /// taken to have protected it.
    pub any: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunKind {
    /// A pull request from a fork, whose code anyone can write.
    Fork,
    PullRequest,
    /// A plan or a preview, which a pull request can start.
    Plan,
    /// A branch of any name, which whoever may push can create.
    Branch,
    /// Reviewed code, on an event that anyone can cause.
    Outsider,
}

/// Something that a token belongs to.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub noun: &'static str,
    /// The claim with its name, or the part if no claim has just that.
    pub name: Option<&'static str>,
    /// The claim with a value that nobody else can come to hold.
    pub id: Option<&'static str>,
}

/// How an issuer's workloads are put into words.
#[derive(Debug)]
pub struct Outline {
    /// The switch that says what kind of workload it is.
    pub switch: &'static str,
    /// The noun for each of its values.
    pub kinds: &'static [(&'static str, &'static str)],
    /// The nouns that are mentioned even when any value will do.
    pub levels: &'static [&'static str],
    /// A value of the switch for pull requests that run on the branch that they target.
    pub on_base: Option<&'static str>,
    pub fork: Option<Fork>,
}

/// How a fork's runs in the project that it targets are put into words.
#[derive(Debug)]
pub struct Fork {
    /// It is `yes` for such a run.
    pub switch: &'static str,
    /// What stands before the target, such as "in a merge request to".
    pub link: &'static str,
    /// The nouns of the target's parts, the narrowest first.
    pub target: &'static [&'static str],
}

/// A value that varies between tokens, independently of the other parts.
#[derive(Debug)]
pub struct Part {
    pub name: &'static str,
    /// What people call it. Empty for a part that is not worth a mention.
    pub noun: &'static str,
    pub role: Role,
    /// A regular expression that every real value matches. Empty if `examples` has them all.
    pub pattern: &'static str,
    /// Real values. The first is the default; for a name or an id the last is a stranger's.
    pub examples: &'static [&'static str],
    /// In bytes.
    pub max_length: usize,
    /// For an id, the part that names the same thing.
    pub id_of: Option<&'static str>,
    /// Whether nothing is known of its form, so that no value can be made up for it.
    pub is_opaque: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Selects among the rules for a claim.
    Switch,
    /// Identifies a customer or something that it owns, for ever.
    TenantId,
    /// Identifies a customer until it is given up, when anyone can register it.
    TenantName,
    /// Means something only within one customer, such as a repository's name.
    Name,
    /// Whoever runs the workload picks it, or can bring it about.
    Chosen,
    /// One of a list that the issuer may extend. Only the examples are known to be real.
    Listed,
}

/// Gives a claim its value when some switches stand as stated. The first rule that applies counts,
/// and a claim without one is absent. A name that starts with `_` is only for use in templates.
#[derive(Debug)]
pub(super) struct Rule {
    name: &'static str,
    when: &'static [(&'static str, &'static str)],
    /// Text with `{part}`, `{claim}`, or `{part%}` for a part whose colons become `%3A`.
    template: &'static str,
}

/// One form of a claim.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// Switches, each with the value that it must have.
    pub when: Vec<(&'static str, &'static str)>,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug)]
pub enum Piece {
    Text(&'static str),
    Part(&'static Part),
    /// The part with each `:` written as `%3A`.
    Escaped(&'static Part),
}

impl IssuerModel {
    pub(super) const BLANK: Self = Self {
        id: "",
        name: "",
        shared_uris: &[],
        needs_condition: false,
        private_uris: &[],
        uri_is_a_name: false,
        vendor_domains: &[],
        telltale_claims: &[],
        tenant_claim: "sub",
        owner: Level::called("owner"),
        workload: Level::called("workload"),
        run: RunClaims::NONE,
        outline: Outline::levels(&[]),
        shapes: &[],
        parts: &[],
        plain_claims: &[],
        rules: &[],
        other_claims: &[],
        open_ended: true,
        custom_claim_prefix: None,
        claim_request: None,
        attainable_claims: &[],
        subject_keys: &[],
        usual_subjects: &[],
        claims_are_subject_keys: false,
        forged_subjects: &[],
        has_all_subjects: false,
        reviewed: &[],
        usual_pull_request: &[],
        unreviewed: &[],
        fixed_switches: &[],
    };

    /// How to pin one customer.
    pub fn advice(&self) -> String {
        let claim = match self.tenant_claim {
            claim if claim.contains('.') => format!("assertion['{claim}']"),
            claim => format!("assertion.{claim}"),
        };
        format!("admit only your own tokens, with `{claim} == '...'`")
    }

    pub fn part(&self, name: &str) -> Option<&'static Part> {
        self.parts.iter().find(|part| part.name == name)
    }

    /// The names of the top-level claims, sorted.
    pub fn claims(&self) -> Vec<&'static str> {
        let outermost = self.paths().filter_map(|path| path.split(NESTING).next());
        let mut names: Vec<_> = outermost.chain(self.other_claims.iter().copied()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The paths of the claims that have [`Self::cases`]. Some come more than once.
    pub fn paths(&self) -> impl Iterator<Item = &'static str> + use<> {
        let ruled = self.rules.iter().map(|rule| rule.name).filter(|name| !name.starts_with('_'));
        self.plain_claims.iter().copied().chain(ruled)
    }

    /// The forms of the claim at `path`, of which the first that applies counts.
    pub fn cases(&self, path: &str) -> Vec<Case> {
        if let Some(part) = self.part(path).filter(|_| self.plain_claims.contains(&path)) {
            return vec![Case { when: Vec::new(), pieces: vec![Piece::Part(part)] }];
        }
        let rules = self.rules.iter().filter(|rule| rule.name == path);
        rules.flat_map(|rule| self.expand(rule.when, rule.template)).collect()
    }

    /// The forms of one of the model's templates.
    pub fn expand(
        &self,
        when: &[(&'static str, &'static str)],
        template: &'static str,
    ) -> Vec<Case> {
        let only = |piece| vec![Case { when: Vec::new(), pieces: vec![piece] }];
        let mut cases = vec![Case { when: when.to_vec(), pieces: Vec::new() }];
        for (position, text) in template.split(['{', '}']).enumerate() {
            let next = match (position % 2, self.part(text.trim_end_matches('%'))) {
                (0, _) if text.is_empty() => continue,
                (0, _) => only(Piece::Text(text)),
                (_, Some(part)) if text.ends_with('%') => only(Piece::Escaped(part)),
                (_, Some(part)) => only(Piece::Part(part)),
                (_, None) => self.cases(text),
            };
            cases =
                cases.iter().flat_map(|case| next.iter().filter_map(|n| case.then(n))).collect();
        }
        cases
    }

    /// The token whose parts have the given values, with the top-level claims that are `wanted`.
    pub fn render<'v>(
        &self,
        value: &dyn Fn(&'static Part) -> &'v str,
        wanted: impl Fn(&str) -> bool,
    ) -> Map<String, Value> {
        let mut claims = Map::new();
        for (path, cases) in self.all_cases() {
            if path.first().is_some_and(|name| wanted(name))
                && let Some(text) = self.render_cases(cases, value)
            {
                insert_claim(&mut claims, path.iter().copied(), text.into());
            }
        }
        claims
    }

    /// The forms of each claim. They are worked out once, since every member needs a witness.
    fn all_cases(&self) -> &'static [(Vec<&'static str>, Vec<Case>)] {
        type Forms = OnceLock<Vec<(Vec<&'static str>, Vec<Case>)>>;
        static FORMS: LazyLock<HashMap<&str, Forms>> =
            LazyLock::new(|| IssuerModel::all().map(|it| (it.id, Forms::new())).collect());
        let Some(forms) = FORMS.get(self.id) else { return &[] };
        forms.get_or_init(|| {
            let mut paths: Vec<_> = self.paths().collect();
            paths.dedup();
            paths
                .into_iter()
                .map(|path| (path.split(NESTING).collect(), self.cases(path)))
                .collect()
        })
    }

    /// The text of the first case that applies.
    pub fn render_cases<'v>(
        &self,
        cases: &[Case],
        value: &dyn Fn(&'static Part) -> &'v str,
    ) -> Option<String> {
        let holds = |&(switch, wanted): &(&str, &str)| {
            self.part(switch).is_some_and(|switch| value(switch) == wanted)
        };
        let case = cases.iter().find(|case| case.when.iter().all(holds))?;
        let mut text = String::new();
        for piece in &case.pieces {
            match *piece {
                Piece::Text(fixed) => text += fixed,
                Piece::Part(part) => text += value(part),
                Piece::Escaped(part) => text += &value(part).replace(':', "%3A"),
            }
        }
        Some(text)
    }
}

impl PartialEq for IssuerModel {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for IssuerModel {}

impl Hash for IssuerModel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl Level {
    pub(super) const fn called(noun: &'static str) -> Self {
        Self { noun, name: None, id: None }
    }

    pub(super) const fn named(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self }
    }

    pub(super) const fn with_id(self, id: &'static str) -> Self {
        Self { id: Some(id), ..self }
    }
}

impl Outline {
    /// For an issuer with one kind of workload.
    pub(super) const fn levels(levels: &'static [&'static str]) -> Self {
        Self { switch: "", kinds: &[], levels, on_base: None, fork: None }
    }
}

/// Sets a claim, and makes the objects on the way to it.
pub fn insert_claim<'a>(
    claims: &mut Map<String, Value>,
    path: impl IntoIterator<Item = &'a str>,
    value: Value,
) {
    let (mut object, mut path) = (claims, path.into_iter());
    let Some(mut name) = path.next() else { return };
    for inner in path {
        let parent = object.entry(name).or_insert_with(|| Map::new().into());
        let Some(parent) = parent.as_object_mut() else { return };
        (object, name) = (parent, inner);
    }
    object.insert(name.to_owned(), value);
}

impl Case {
    /// This case followed by `next`, unless they need a switch to stand differently.
    pub fn then(&self, next: &Self) -> Option<Self> {
        let clash = |(switch, value): &(&str, &str)| {
            self.when.iter().any(|(other, wanted)| other == switch && wanted != value)
        };
        (!next.when.iter().any(clash)).then(|| Self {
            when: [&self.when[..], &next.when].concat(),
            pieces: [&self.pieces[..], &next.pieces].concat(),
        })
    }
}

impl Part {
    pub(super) const fn new(
        role: Role,
        name: &'static str,
        noun: &'static str,
        pattern: &'static str,
        examples: &'static [&'static str],
    ) -> Self {
        Self { name, noun, role, pattern, examples, max_length: 255, id_of: None, is_opaque: false }
    }

    pub(super) const fn switch(name: &'static str, values: &'static [&'static str]) -> Self {
        Self::new(Role::Switch, name, "", "", values)
    }

    pub(super) const fn at_most(self, max_length: usize) -> Self {
        Self { max_length, ..self }
    }

    pub(super) const fn of(self, name: &'static str) -> Self {
        Self { id_of: Some(name), ..self }
    }

    pub(super) const fn opaque(self) -> Self {
        Self { is_opaque: true, ..self }
    }

    /// Whether it is the name or the id of a customer, or of something that a customer owns.
    pub fn is_naming(&self) -> bool {
        matches!(self.role, Role::Name | Role::TenantName | Role::TenantId)
    }

    pub fn default_value(&self) -> &'static str {
        self.examples.first().copied().unwrap_or_default()
    }

    /// A regular expression, without anchors, for all its values.
    pub fn regex(&self) -> String {
        match self.pattern {
            "" => self.examples.iter().copied().map(regex::escape).collect::<Vec<_>>().join("|"),
            pattern => pattern.to_owned(),
        }
    }
}

pub(super) const fn always(name: &'static str, template: &'static str) -> Rule {
    Rule { name, when: &[], template }
}

pub(super) const fn when(
    when: &'static [(&'static str, &'static str)],
    name: &'static str,
    template: &'static str,
) -> Rule {
    Rule { name, when, template }
}
