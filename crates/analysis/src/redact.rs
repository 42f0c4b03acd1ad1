//! Keeps sensitive values out of every answer, and names the symbols in it.
//!
//! Where a value came from decides what is hidden. The readers list the sensitive values that flow
//! into the set-up, where each goes, and the open texts that happen to contain one. So a password
//! that no setting uses hides nothing, and `acme-prod` stays readable beside a sensitive `acme`.
//!
//! The places are then found by a search of the finished text. A mark on the value would not last:
//! the solver takes strings apart, and builds witnesses such as `acme-sandbox` letter by letter.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use federant_core::Setup;
use federant_core::cel::{Expression, Scope, Term};
use federant_core::diagnostic::Code;
use federant_core::issuers::{IssuerModel, Part, is_fixed_word};
use federant_core::jobs::Platform;
use federant_core::member::Member;
use federant_core::names::{PoolName, is_number};
use federant_core::roles::Permission;
use federant_core::setup::{Assumption, Basis, Uses};
use federant_core::source::Span;
use federant_core::symbols::Symbols;
use indexmap::IndexMap;
use secrecy::ExposeSecret;
use serde_json::Value;

const MASK: &str = "(sensitive)";

/// No name is longer, and the limit keeps the work linear.
const REACH: usize = 512;

/// JSON fields that hold one of our own words, or a path.
const FIXED_FIELDS: &[&str] = &[
    "$schema", "call", "change", "file", "id", "kind", "level", "outcome", "path", "ruleId",
    "severity", "stage", "status", "uri", "verdict", "version",
];

/// JSON fields that hold sentences. Any other field is taken to hold a value.
const PROSE_FIELDS: &[&str] = &[
    "actual",
    "assumptions",
    "cause",
    "details",
    "expected",
    "fix",
    "google_error",
    "headline",
    "message",
    "not_compared",
    "outside_causes",
    "reason",
    "summary",
    "text",
    "unread",
    "who",
];

/// The names in Federant's own tables: claims, their usual values, permissions and codes, and the
/// fixed words in a provider's full name.
static OWN_NAMES: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let token = |model: &IssuerModel| model.render(&Part::default_value, |_| true);
    let texts = IssuerModel::all()
        .flat_map(|model| [Value::Object(token(model)).to_string(), model.claims().join(" ")])
        .chain(Permission::ALL.map(|it| format!("{it} {}", it.narrowest_role())))
        .chain([PoolName::new("", "").provider("").to_string()])
        .chain(Code::ALL.iter().map(Code::to_string));
    texts.flat_map(|text| Vec::from_iter(text.split(ends_name).map(str::to_owned))).collect()
});

/// It has no `Debug`, since it holds the values.
#[derive(Clone, Default)]
pub struct Redactor {
    /// The words of the sensitive values, in lower case, and where each goes.
    words: IndexMap<String, Uses>,
    /// Finds any of `words`.
    finder: Option<AhoCorasick>,
    /// Whole expressions that are sensitive, without their white space.
    expressions: HashSet<String>,
    /// The words, segments and paths that the inputs show in the open.
    public: HashSet<String>,
    symbols: Vec<Symbols>,
    /// Made-up project numbers, each with what is shown in its place.
    numbers: Vec<(String, String)>,
}

impl Redactor {
    pub fn new(setup: &Setup) -> Self {
        let mut redactor = Self::default();
        redactor.add(setup);
        redactor
    }

    /// Also covers `setup`, for an answer about several.
    pub fn add(&mut self, setup: &Setup) {
        self.symbols.extend((!setup.symbols.is_empty()).then(|| setup.symbols.clone()));
        let known = self.words.len();
        for sensitive in &setup.sensitive.values {
            let value = sensitive.value.expose_secret();
            let literals = string_literals(value);
            if !literals.is_empty() {
                self.expressions.insert(value.split_whitespace().collect());
            }
            for word in words_of(value, &literals) {
                let uses = self.words.entry(word.to_ascii_lowercase()).or_default();
                uses.add(sensitive.uses);
                // No sentence of ours has such a word, so it is data wherever it stands.
                uses.as_a_name |= word.len() >= 3 && !word.bytes().all(|b| b.is_ascii_lowercase());
            }
        }
        // Terraform's files hold the values, but a pipeline's file is all in the open.
        let jobs = setup
            .jobs
            .iter()
            .filter(|job| !self.words.is_empty() && job.platform != Platform::Terraform);
        let files: HashSet<_> = jobs.map(|job| job.name.span.source().text()).collect();
        for text in setup.sensitive.lookalikes.iter().map(String::as_str).chain(files) {
            let pieces = BOUNDARIES.iter().flat_map(|is_boundary| text.split(is_boundary));
            self.public.extend(pieces.map(str::to_owned));
        }
        if self.words.len() > known {
            let mut builder = AhoCorasick::builder();
            builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
            self.finder = builder.build(self.words.keys()).ok();
        }
    }

    /// For answers whose names get copied, in which a made-up project number must not look real.
    #[must_use]
    pub(crate) fn naming_numbers(mut self, setup: &Setup) -> Self {
        let made_up = setup.assumptions.iter().filter_map(|it| match &it.value {
            Assumption::Number { project, number, basis: Basis::StandIn } => {
                Some((project, number))
            }
            _ => None,
        });
        let made_up = Vec::from_iter(made_up);
        for (position, (_, number)) in made_up.iter().enumerate() {
            let name = match made_up.len() {
                1 => "PROJECT_NUMBER".to_owned(),
                _ => format!("PROJECT_{}_NUMBER", position + 1),
            };
            self.numbers.push(((*number).clone(), name));
        }
        self
    }

    /// For an answer to a request that gives the `real` number of a project.
    pub(crate) fn with_number(&self, stand_in: &str, real: &str) -> Self {
        let mut redactor = self.clone();
        redactor.numbers.insert(0, (stand_in.to_owned(), real.to_owned()));
        redactor
    }

    /// Undoes the naming of symbols and numbers, for text that was copied from an answer.
    pub(crate) fn with_stand_ins(&self, text: &str) -> String {
        let text = self.symbols.iter().fold(text.to_owned(), |text, it| it.with_stand_ins(&text));
        self.numbers.iter().fold(text, |text, (number, name)| text.replace(name, number))
    }

    /// A claim, a name or any other text that is all data.
    pub fn value(&self, text: &str) -> String {
        self.with_numbers_named(self.hide(text, true), |_| true)
    }

    /// Like [`Self::value`], for a name that programs pass on. A made-up number stays in it unless the
    /// real one is known.
    pub(crate) fn name(&self, text: &str) -> String {
        self.with_numbers_named(self.hide(text, true), is_number)
    }

    fn with_numbers_named(&self, text: String, is_shown: fn(&str) -> bool) -> String {
        let shown = self.numbers.iter().filter(|(_, name)| is_shown(name));
        shown.fold(text, |text, (number, name)| text.replace(number, name))
    }

    /// Sentences or lines of ours, in which values stand in quotes or in paths.
    pub fn prose(&self, text: &str) -> String {
        self.with_numbers_named(self.hide(text, false), |_| true)
    }

    /// Changes only the insides of strings, and none that a program branches on.
    pub fn json(&self, json: &mut Value) {
        self.field("", json);
    }

    /// Whether there is any sensitive value to hide, or any symbol to name.
    pub(crate) fn hides_anything(&self) -> bool {
        !(self.words.is_empty() && self.expressions.is_empty() && self.symbols.is_empty())
    }

    /// The place, without its lines if they would show a sensitive value or have to be altered.
    pub fn place(&self, span: &Span) -> Span {
        match span.excerpt() {
            Some(excerpt) if self.reveals(excerpt.lines) => span.position(),
            _ => span.clone(),
        }
    }

    /// Whether `text` holds a sensitive value.
    pub fn reveals(&self, text: &str) -> bool {
        !self.hidden_ranges(text, true).is_empty()
    }

    fn field(&self, name: &str, json: &mut Value) {
        match json {
            Value::String(_) if FIXED_FIELDS.contains(&name) => {}
            Value::String(text) => *text = self.hide(text, !PROSE_FIELDS.contains(&name)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.field(name, item)),
            // A claim can have any name, and is always a value.
            Value::Object(claims) if name == "claims" => {
                claims.values_mut().for_each(|claim| self.field(name, claim));
            }
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(name, field)| self.field(name, field));
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn hide(&self, text: &str, is_value: bool) -> String {
        if !self.hides_anything() {
            return text.to_owned();
        }
        if self.finder.is_none() && !self.words.is_empty() {
            return MASK.to_owned();
        }
        let mut text = text.to_owned();
        if !self.expressions.is_empty() {
            let is_sensitive =
                |part: &str| self.expressions.contains(&String::from_iter(part.split_whitespace()));
            let parts = text.split('`').map(|part| if is_sensitive(part) { MASK } else { part });
            text = parts.collect::<Vec<_>>().join("`");
        }
        let (mut shown, mut done) = (String::new(), 0);
        for range in self.hidden_ranges(&text, is_value) {
            shown.extend([text.get(done..range.start).unwrap_or_default(), MASK]);
            done = range.end;
        }
        shown.push_str(text.get(done..).unwrap_or_default());
        self.symbols.iter().fold(shown, |text, symbols| symbols.named(&text).into_owned())
    }

    /// Each name that is, or was made from, a sensitive word. The whole name goes, since the rest of
    /// `acme-sandbox` could give `acme` away; and neighbours merge, so that no shape is left.
    fn hidden_ranges(&self, text: &str, is_value: bool) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        let (mut scanned, mut is_quoted) = (0, false);
        for found in self.finder.iter().flat_map(|finder| finder.find_iter(text)) {
            for c in text.get(scanned..found.start()).unwrap_or_default().chars() {
                is_quoted = (is_quoted ^ matches!(c, '`' | '"')) && c != '\n';
            }
            scanned = found.start();
            if ranges.last().is_some_and(|last| last.end >= found.end()) {
                continue;
            }
            let uses =
                self.words.get_index(found.pattern().as_usize()).map_or(Uses::ALL, |it| *it.1);
            let name = widened(text, found.range(), ends_name);
            let is_data = is_value || is_quoted || is_data(text, &name, uses);
            if !is_data || !is_use(text, found.range(), uses) || self.is_public(text, found.range())
            {
                continue;
            }
            match ranges.last_mut() {
                Some(last) if matches!(text.get(last.end..name.start), None | Some("" | "/")) => {
                    last.end = name.end;
                }
                _ => ranges.push(name),
            }
        }
        ranges
    }

    /// Whether the word stands in something longer that the inputs or our tables show in the open.
    fn is_public(&self, text: &str, found: Range<usize>) -> bool {
        BOUNDARIES.iter().any(|is_boundary| {
            let whole = widened(text, found.clone(), is_boundary);
            let is_open = |whole| self.public.contains(whole) || OWN_NAMES.contains(whole);
            whole != found && text.get(whole).is_some_and(is_open)
        })
    }
}

/// What ends a name, a segment such as an email address, and a path.
const BOUNDARIES: [fn(char) -> bool; 3] = [ends_name, |c| c == '/' || ends_path(c), ends_path];

fn ends_name(c: char) -> bool {
    !c.is_alphanumeric() && !matches!(c, '-' | '_')
}

fn ends_path(c: char) -> bool {
    ends_name(c) && !matches!(c, '.' | '@' | '/')
}

/// `range`, extended to the nearest boundary on each side.
fn widened(text: &str, range: Range<usize>, is_boundary: impl Fn(char) -> bool) -> Range<usize> {
    let (before, after) = sides(text, &range);
    let length = |chars: &mut dyn Iterator<Item = char>| -> usize {
        chars.take(REACH).take_while(|&c| !is_boundary(c)).map(char::len_utf8).sum()
    };
    range.start - length(&mut before.chars().rev())..range.end + length(&mut after.chars())
}

/// The text before and after `range`. A colour code just before it is no part of either.
fn sides<'t>(text: &'t str, range: &Range<usize>) -> (&'t str, &'t str) {
    let before = text.get(..range.start).unwrap_or_default();
    let near = before.get(before.floor_char_boundary(before.len().saturating_sub(REACH))..);
    let since_colour = near.and_then(|near| near.rsplit_once('\x1b')?.1.split_once('m'));
    (since_colour.map_or(before, |(_, rest)| rest), text.get(range.end..).unwrap_or_default())
}

/// Whether an unquoted name in a sentence is data, and not a word of the sentence.
fn is_data(text: &str, name: &Range<usize>, uses: Uses) -> bool {
    let (before, after) = sides(text, name);
    let name = text.get(name.clone()).unwrap_or_default();
    uses.as_a_name
        || (uses.in_a_name && !name.chars().all(char::is_alphabetic) && !is_number(name))
        || before.ends_with(['/', '@', '=', '\''])
        || after.starts_with(['/', '@', '='])
        || (before.ends_with(':') && !name.starts_with(|c: char| c.is_ascii_digit()))
}

/// Whether the letters are a use of the word. A short one also turns up by chance inside others,
/// and any word may be the name of a claim.
fn is_use(text: &str, found: Range<usize>, uses: Uses) -> bool {
    let (before, after) = sides(text, &found);
    let starts = !before.ends_with(char::is_alphanumeric);
    let ends = !after.starts_with(char::is_alphanumeric);
    let is_claim = ["assertion.", "attribute."].iter().any(|parent| before.ends_with(parent));
    match found.len() {
        ..3 if !uses.in_a_call => starts && ends && !is_claim,
        ..6 => (starts || ends) && !is_claim,
        _ => true,
    }
}

/// The strings in `value`, if it is a CEL expression.
fn string_literals(value: &str) -> Vec<String> {
    let compile = |scope| Expression::compile(value, scope).ok();
    let expression = (value.contains(['\'', '"']))
        .then(|| compile(Scope::Condition).or_else(|| compile(Scope::Binding)))
        .flatten();
    let Some(term) = expression.map(|expression| expression.term()) else { return Vec::new() };
    let strings = term.walk().filter_map(|term| match term {
        Term::Text(text) => Some(text.clone()),
        _ => None,
    });
    // Field names are strings too, but are not written in quotes.
    strings.filter(|text| !value.contains(&format!(".{text}"))).collect()
}

/// What answers could quote of a sensitive value, since they take expressions, members and names
/// apart.
fn words_of(value: &str, literals: &[String]) -> Vec<String> {
    let selected = match value.parse() {
        Ok(Member::Federated(member)) => Some(member.selector.to_string()),
        _ => None,
    };
    let telling = match selected.as_ref().and_then(|selector| selector.split_once('/')) {
        Some((_, selected)) => selected.to_owned(),
        None if literals.is_empty() => value.trim_start_matches("https://").to_owned(),
        None => literals.join(" "),
    };
    let words = telling.split(|c| ends_name(c) && c != '.').map(|word| word.trim_matches('.'));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let is_telling = |word: &&&str| words.len() == 1 || !is_fixed_word(word);
    let telling = words.iter().filter(is_telling).map(|&word| word.to_owned());
    telling.collect()
}
