//! Gives each symbol a stand-in that fits the claim that it is compared with: `OWNER/NAME` for a
//! repository, `refs/heads/NAME` for a ref.

use std::collections::HashMap;

use federant_core::cel::{Expression, Scope, Term};
use federant_core::issuers::{AWS, IssuerModel, NESTING};
use federant_core::member::Member;
use federant_core::policy::SUBJECT;

use super::claim_forms::{self, ClaimForm, Extent, Matcher};
use super::resources::block;
use super::stand_ins::{self, Piece, Segment, StandIns};
use crate::value::{Unknown, Value};

/// Bounds on the search for one text. Past them, the text stays unknown.
const MAX_TRIES: usize = 2_000;
const MAX_TEXT_BYTES: usize = 512;
const MAX_FORMS: usize = 64;

/// `providers` are the attributes of provider resources.
pub(super) fn fit(stand_ins: &mut StandIns, providers: &[Value], members: &[Value]) {
    let conditions = providers.iter().filter_map(|it| it.field("attribute_condition"));
    let open = conditions.chain(members).filter_map(|value| stand_ins.pieces(value)).flatten();
    let symbols: HashMap<_, _> = open
        .filter_map(|piece| match piece {
            Piece::Symbol(unknown) if !stand_ins.is_settled(unknown) => {
                Some((stand_ins.sketch_piece(piece), unknown))
            }
            _ => None,
        })
        .collect();
    if symbols.is_empty() {
        return;
    }
    let providers: Vec<_> = providers.iter().map(|it| Provider::new(stand_ins, it)).collect();
    let mut uses = Vec::new();
    providers.iter().for_each(|provider| provider.add_uses(stand_ins, &mut uses));
    uses.extend(members.iter().filter_map(|it| member_use(stand_ins, &providers, it)));
    // A whole value says the most about a symbol, and so does one with few others in it.
    let mut uses: Vec<_> = uses.iter().map(|it| (it, split(&it.text, &symbols))).collect();
    uses.sort_by_key(|(it, pieces)| (it.extent.is_none(), it.extent, pieces.len()));
    let mut matcher = Matcher::default();
    for (it, pieces) in uses {
        it.settle(&pieces, stand_ins, &mut matcher);
    }
}

/// A text, and the forms of what it is compared with. There are none if any value may come.
struct Use {
    text: String,
    forms: Vec<ClaimForm>,
    /// `None` for a part that may be anywhere, or a pattern.
    extent: Option<Extent>,
}

struct Provider<'v> {
    pool: Option<String>,
    model: Option<&'static IssuerModel>,
    attributes: &'v Value,
}

impl<'v> Provider<'v> {
    fn new(stand_ins: &StandIns, attributes: &'v Value) -> Self {
        let inner = |name| attributes.field(name).and_then(block);
        let issuer = inner("oidc").and_then(|it| stand_ins.sketch(it.field("issuer_uri")?));
        let reads = |claim: &str| {
            let mut found = false;
            attributes.each_text(&mut |text| found |= text.contains(claim));
            found
        };
        Self {
            pool: attributes.field("workload_identity_pool_id").and_then(|it| stand_ins.sketch(it)),
            model: match issuer {
                Some(issuer) => IssuerModel::recognize(&issuer, reads),
                None => inner("aws").map(|_| &AWS),
            },
            attributes,
        }
    }

    fn add_uses(&self, stand_ins: &StandIns, uses: &mut Vec<Use>) {
        let condition = self.attributes.field("attribute_condition");
        let condition = condition.filter(|it| it.as_unknown().is_some());
        let Some(condition) = condition.and_then(|it| term(stand_ins, it, Scope::Condition)) else {
            return;
        };
        let mut add = |subject: &Term, literal: &Term, extent| {
            if let Term::Text(text) = literal {
                uses.push(Use {
                    text: text.clone(),
                    forms: self.forms(stand_ins, subject),
                    extent,
                });
            }
        };
        for term in condition.walk() {
            let (Term::Call(name, operands) | Term::Method(name, operands)) = term else {
                continue;
            };
            match (name.as_str(), operands.as_slice()) {
                ("_==_" | "_!=_", [a, b]) => {
                    add(a, b, Some(Extent::Whole));
                    add(b, a, Some(Extent::Whole));
                }
                ("@in", [subject, Term::List(items)]) => {
                    items.iter().for_each(|item| add(subject, item, Some(Extent::Whole)));
                }
                ("startsWith", [subject, start]) => add(subject, start, Some(Extent::Start)),
                ("endsWith", [subject, end]) => add(subject, end, Some(Extent::End)),
                ("contains" | "matches", [subject, part]) => add(subject, part, None),
                _ => {}
            }
        }
    }

    /// The forms of a claim, of an attribute, or of several that are joined.
    fn forms(&self, stand_ins: &StandIns, term: &Term) -> Vec<ClaimForm> {
        match (term, path(term).as_deref()) {
            (Term::Text(text), _) => vec![claim_forms::of_text(text)],
            (Term::Call(name, operands), _) if let ("_+_", [a, b]) = (&**name, &operands[..]) => {
                let (starts, ends) = (self.forms(stand_ins, a), self.forms(stand_ins, b));
                let joined = starts.iter().flat_map(|a| ends.iter().map(|b| [&a[..], b].concat()));
                joined.take(MAX_FORMS).collect()
            }
            (_, Some(["assertion", path @ ..])) => self.claim(&path.join(&NESTING.to_string())),
            (_, Some(key)) => self.mapped(stand_ins, &key.join(".")).unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    fn claim(&self, path: &str) -> Vec<ClaimForm> {
        self.model.map(|model| claim_forms::of_claim(model, path)).unwrap_or_default()
    }

    /// `None` if the provider does not map `key`.
    fn mapped(&self, stand_ins: &StandIns, key: &str) -> Option<Vec<ClaimForm>> {
        let Some(mapping) = self.attributes.field("attribute_mapping") else {
            // AWS has a mapping of its own.
            return Some(if key == SUBJECT { self.claim("arn") } else { Vec::new() });
        };
        let term = term(stand_ins, mapping.field(key)?, Scope::Mapping);
        Some(term.map(|term| self.forms(stand_ins, &term)).unwrap_or_default())
    }
}

fn term(stand_ins: &StandIns, text: &Value, scope: Scope) -> Option<Term> {
    Some(Expression::compile(&stand_ins.sketch(text)?, scope).ok()?.term())
}

/// The names in `assertion.a.b`.
fn path(term: &Term) -> Option<Vec<&str>> {
    match term {
        Term::Variable(name) => Some(vec![name]),
        Term::Call(name, operands) if name == "_[_]" => match operands.as_slice() {
            [whole, Term::Text(field)] => Some([path(whole)?, vec![field]].concat()),
            _ => None,
        },
        _ => None,
    }
}

fn member_use(stand_ins: &StandIns, providers: &[Provider<'_>], member: &Value) -> Option<Use> {
    let member = match stand_ins.sketch(member)?.parse::<Member>() {
        Ok(Member::Federated(member)) => member,
        Err(error) => error.meant()?.clone(),
        Ok(_) => return None,
    };
    let (key, selector) = (member.selector.key()?, member.selector.to_string());
    let in_pool = providers.iter().filter(|it| it.pool.as_deref() == Some(member.pool.id()));
    let forms: Vec<_> =
        in_pool.filter_map(|it| it.mapped(stand_ins, &key)).take(MAX_FORMS).collect();
    Some(Use {
        text: selector.split_once('/')?.1.to_owned(),
        forms: if forms.iter().any(Vec::is_empty) { Vec::new() } else { forms.concat() },
        extent: Some(Extent::Whole),
    })
}

/// Finds the symbols in a sketch again, by their marks.
fn split<'v>(text: &'v str, symbols: &HashMap<String, &'v Unknown>) -> Vec<Piece<'v>> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (at, mark) in federant_core::symbols::possible_marks(text) {
        if let Some((before, symbol)) = text.get(done..at).zip(symbols.get(mark)) {
            pieces.extend([Piece::Text(before), Piece::Symbol(symbol)]);
            done = at + mark.len();
        }
    }
    pieces.extend(text.get(done..).map(Piece::Text));
    pieces.retain(|piece| !matches!(piece, Piece::Text("")));
    pieces
}

impl Use {
    fn settle(&self, pieces: &[Piece<'_>], stand_ins: &mut StandIns, matcher: &mut Matcher) {
        let open = pieces.iter().filter_map(|piece| match piece {
            Piece::Symbol(unknown) if !stand_ins.is_settled(unknown) => Some(*unknown),
            _ => None,
        });
        let open: Vec<_> = open.collect();
        let Some(last) = open.last() else { return };
        if self.leaves_all_to_the_value(pieces, last, matcher) {
            return stand_ins.settle_as_unfit(last);
        }
        let Some(extent) = self.extent.filter(|_| !self.forms.is_empty()) else { return };
        let candidates = matcher.stand_ins(&self.forms);
        let mut search = Search {
            forms: &self.forms,
            extent,
            candidates: &candidates,
            stand_ins,
            matcher,
            chosen: Vec::new(),
            tries: 0,
        };
        if self.text.len() <= MAX_TEXT_BYTES && search.finds(String::new(), pieces) {
            search.chosen.into_iter().for_each(|(unknown, form)| stand_ins.settle(unknown, form));
        } else {
            open.into_iter().for_each(|unknown| stand_ins.settle_as_unfit(unknown));
        }
    }

    /// Whether the value decides if strangers pass: as a prefix `acme/` pins an owner and `acme`
    /// does not, and a pattern may be `.*`.
    fn leaves_all_to_the_value(
        &self,
        pieces: &[Piece<'_>],
        last: &Unknown,
        matcher: &mut Matcher,
    ) -> bool {
        match self.extent {
            Some(Extent::Whole) => false,
            Some(Extent::Start) => {
                let starts: Vec<_> =
                    self.forms.iter().filter_map(|it| claim_forms::up_to_tenant(it)).collect();
                matches!(pieces.last(), Some(Piece::Symbol(it)) if it.identity == last.identity)
                    && (pieces.len() == 1 && !starts.is_empty()
                        || matcher.fits(&starts, &self.text, Extent::Start))
            }
            Some(Extent::End) | None => pieces.iter().all(|piece| match piece {
                Piece::Text(text) => text.chars().all(|c| "^$()".contains(c)),
                Piece::Symbol(_) => true,
            }),
        }
    }
}

/// Tries forms for the symbols of one text, from left to right.
struct Search<'s, 'c, 'v> {
    forms: &'s [ClaimForm],
    extent: Extent,
    candidates: &'c [Vec<Segment>],
    stand_ins: &'s StandIns,
    matcher: &'s mut Matcher,
    chosen: Vec<(&'v Unknown, &'c [Segment])>,
    tries: usize,
}

impl<'v> Search<'_, '_, 'v> {
    fn finds(&mut self, text: String, rest: &[Piece<'v>]) -> bool {
        let Some((&piece, rest)) = rest.split_first() else {
            return self.matcher.fits(self.forms, &text, self.extent);
        };
        let unknown = match piece {
            Piece::Symbol(unknown) if !self.stand_ins.is_settled(unknown) => unknown,
            _ => return self.finds(text + &self.stand_ins.sketch_piece(piece), rest),
        };
        let with = |form| text.clone() + &stand_ins::symbol(unknown, form).stand_in;
        if let Some((_, form)) = self.chosen.iter().find(|(it, _)| it.identity == unknown.identity)
        {
            return self.finds(with(form), rest);
        }
        if self.extent != Extent::End && !self.matcher.fits(self.forms, &text, Extent::Start) {
            return false;
        }
        for form in self.candidates {
            self.tries += 1;
            self.chosen.push((unknown, form));
            if self.tries <= MAX_TRIES && self.finds(with(form), rest) {
                return true;
            }
            self.chosen.pop();
        }
        false
    }
}
