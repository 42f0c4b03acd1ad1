//! Values that cannot be worked out, with as much as is known of them.

use std::rc::Rc;
use std::sync::Arc;

use aws_lc_rs::digest::{Context, SHA256};
use federant_core::setup;
use federant_core::source::Span;
use federant_core::symbols::Missing;

use super::Type;
use super::kind::{Digest, Form, Kind, Meaning, Size, Unknown, Value};

impl Digest {
    pub(crate) fn of<'a>(label: &str, values: impl IntoIterator<Item = &'a Value>) -> Self {
        Self::default().then(label, values)
    }

    fn then<'a>(&self, label: &str, values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut context = Context::new(&SHA256);
        let mut add = |tag: u8, bytes: &[u8]| {
            context.update(&((bytes.len() as u64) << 8 | u64::from(tag)).to_le_bytes());
            context.update(bytes);
        };
        add(b'<', &self.0);
        add(b'l', label.as_bytes());
        for value in values {
            match &value.kind {
                Kind::Null(_) => add(b'0', &[]),
                Kind::Bool(value) => add(b'b', &[u8::from(*value)]),
                Kind::Number(value) => add(b'n', super::number::to_text(value).as_bytes()),
                Kind::Text(text) => add(b't', text.as_bytes()),
                Kind::Collection(collection) => add(b'c', &collection.digest().0),
                Kind::Unknown(unknown) => add(b'u', &unknown.identity.0),
            }
        }
        Self(context.finish().as_ref().try_into().unwrap_or_default())
    }
}

impl Unknown {
    pub(crate) fn new(cause: impl Into<Rc<str>>, remedy: impl Into<Rc<str>>) -> Rc<Self> {
        Rc::new(Self::bare(cause, remedy))
    }

    pub(super) fn bare(cause: impl Into<Rc<str>>, remedy: impl Into<Rc<str>>) -> Self {
        let cause = cause.into();
        Self {
            identity: Digest::of(&cause, []),
            cause,
            remedy: remedy.into(),
            form: Form::Opaque,
            size: Size::around([]),
            meaning: Meaning::Nameless,
            of: Type::Unsure,
            missing: Rc::default(),
        }
    }

    /// The same, but depending on `other` too.
    pub(crate) fn also(&self, other: &Self) -> Rc<Self> {
        let meaning = match (&self.meaning, &other.meaning) {
            (Meaning::Length, Meaning::Length) => Meaning::Length,
            _ => Meaning::Nameless,
        };
        let both = self.derived(&const_hex::encode(other.identity.0), []);
        Rc::new(Self { meaning, missing: self.missing_with([other]), ..both })
    }

    /// The result of `operation` on this and on `others`, unknown for the same reason.
    pub(crate) fn derive<'a>(
        &self,
        operation: &str,
        others: impl IntoIterator<Item = &'a Value>,
    ) -> Rc<Self> {
        Rc::new(self.derived(operation, others))
    }

    pub(super) fn derived<'a>(
        &self,
        operation: &str,
        others: impl IntoIterator<Item = &'a Value>,
    ) -> Self {
        let others: Vec<_> = others.into_iter().collect();
        let identity = self.identity.then(operation, others.iter().copied());
        // Which resource an attribute belongs to says nothing of what its value needs.
        let is_operand = |it: &&Value| it.as_collection().is_none_or(|it| it.resource.is_none());
        let missing = self.missing_in(others.into_iter().filter(is_operand));
        Self { missing, ..self.like(identity, Form::Opaque, Size::around([])) }
    }

    fn missing_in<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> Rc<[Missing]> {
        self.missing_with(values.into_iter().filter_map(Value::first_unknown).map(Rc::as_ref))
    }

    fn missing_with<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Rc<[Missing]> {
        /// More would not be read.
        const MAX_NAMED: usize = 32;
        let mut all = Rc::clone(&self.missing);
        for missing in others.into_iter().flat_map(|other| &*other.missing) {
            if (1..MAX_NAMED).contains(&all.len()) && !all.contains(missing) {
                all = all.iter().chain([missing]).cloned().collect();
            }
        }
        all
    }

    /// The same opaque value, once it has been converted to a type.
    pub(crate) fn typed(&self, of: &Type) -> Rc<Self> {
        let same = self.like(self.identity, Form::Opaque, self.size);
        let meaning = match (&self.meaning, of) {
            (Meaning::Near(_), Type::String) => Meaning::Nameless,
            (meaning, _) => meaning.clone(),
        };
        Rc::new(Self { meaning, of: of.clone(), ..same })
    }

    pub(crate) fn is_opaque(&self) -> bool {
        matches!(self.form, Form::Opaque)
    }

    /// Why something that depends on both is unknown, if either is.
    pub(crate) fn either(a: Option<&Rc<Self>>, b: Option<&Rc<Self>>) -> Option<Rc<Self>> {
        match (a, b) {
            (Some(a), Some(b)) => Some(a.also(b)),
            _ => a.or(b).cloned(),
        }
    }

    pub(super) fn with_form(&self, form: Form) -> Rc<Self> {
        let (identity, size) = match &form {
            Form::Opaque => (self.identity, self.size),
            Form::Text(pieces) => (Digest::of("text", pieces), Size::around(pieces)),
            Form::Collection(shape, entries) => {
                let unknowns = entries.iter().map(|entry| match &entry.maybe_absent {
                    Some(maybe_absent) => Value::unknown(Rc::clone(maybe_absent), &entry.key.span),
                    None => Value::null(&entry.key.span),
                });
                let unknowns: Vec<_> = unknowns.collect();
                let parts = || entries.iter().flat_map(|entry| [&entry.key, &entry.value]);
                (Digest::of(&format!("{shape:?}"), parts().chain(&unknowns)), Size::around(parts()))
            }
        };
        let missing = match &form {
            Form::Text(pieces) => self.missing_in(pieces),
            Form::Opaque | Form::Collection(..) => Rc::clone(&self.missing),
        };
        Rc::new(Self { missing, ..self.like(identity, form, size) })
    }

    pub(super) fn like(&self, identity: Digest, form: Form, size: Size) -> Self {
        let (cause, remedy) = (Rc::clone(&self.cause), Rc::clone(&self.remedy));
        let missing = Rc::clone(&self.missing);
        Self {
            cause,
            remedy,
            identity,
            form,
            size,
            meaning: Meaning::Nameless,
            of: Type::Unsure,
            missing,
        }
    }

    /// The known text before, between and after the holes; nothing unless this is a string.
    pub(crate) fn fragments(&self) -> Vec<String> {
        let Form::Text(pieces) = &self.form else { return Vec::new() };
        let between = pieces.split(|piece| piece.as_unknown().is_some());
        between.map(|known| known.iter().filter_map(Value::as_str).collect()).collect()
    }

    /// Whether it cannot turn out to equal `other`.
    pub(super) fn rules_out(&self, other: &Value) -> bool {
        match (&self.form, &other.kind) {
            (Form::Opaque, _) | (_, Kind::Unknown(_)) => false,
            (Form::Text(_), Kind::Text(text)) => !self.to_model().could_be(text),
            (Form::Collection(..), Kind::Collection(_)) => false,
            _ => true,
        }
    }

    pub(crate) fn to_model(&self) -> Arc<setup::Unknown> {
        let (cause, remedy) = Missing::describe(&*self.missing)
            .unwrap_or_else(|| (self.cause.to_string(), self.remedy.to_string()));
        Arc::new(setup::Unknown {
            cause,
            remedy,
            fragments: self.fragments(),
            derivation: self.identity.0,
        })
    }
}

impl Value {
    /// The pieces, which are primitives or unknown, as one string.
    pub(crate) fn joined(pieces: impl IntoIterator<Item = Self>, span: &Span) -> Self {
        let (mut parts, mut text, mut sensitive) = (Vec::new(), String::new(), false);
        for whole in pieces {
            sensitive |= whole.sensitive;
            for piece in whole.pieces() {
                if piece.as_unknown().is_none() {
                    text.push_str(&piece.to_text().unwrap_or_default());
                    continue;
                }
                if !text.is_empty() {
                    parts.push(Self::text(std::mem::take(&mut text), span));
                }
                parts.push(piece.clone());
            }
        }
        let kind = match parts.iter().find_map(Self::as_unknown).cloned() {
            None => Kind::Text(text.into()),
            Some(first) if parts.len() == 1 && text.is_empty() => Kind::Unknown(first),
            Some(first) => {
                parts.extend((!text.is_empty()).then(|| Self::text(text, span)));
                Kind::Unknown(first.with_form(Form::Text(parts)))
            }
        };
        Self { kind, span: span.clone(), sensitive }
    }

    /// `pattern` with each `{}` replaced by the next of `pieces`.
    pub(crate) fn formatted(pattern: &str, pieces: &[&Self], span: &Span) -> Self {
        let mut pieces = pieces.iter().map(|&piece| piece.clone());
        let parts =
            pattern.split("{}").flat_map(|text| [Some(Self::text(text, span)), pieces.next()]);
        Self::joined(parts.flatten(), span)
    }

    /// What follows `marker` in a string, or all of it if `marker` is not among its known text.
    pub(crate) fn after(&self, marker: &str) -> Self {
        let pieces = self.pieces();
        let found = pieces.iter().enumerate().find_map(|(at, piece)| {
            let (_, rest) = piece.as_str()?.split_once(marker)?;
            Some((Self::text(rest, &self.span), pieces.iter().skip(at + 1).cloned()))
        });
        match found {
            Some((rest, later)) => Self::joined(std::iter::once(rest).chain(later), &self.span),
            None => self.clone(),
        }
    }

    /// The known text and the holes of a string, in order.
    pub(crate) fn pieces(&self) -> &[Self] {
        match self.as_unknown().map(|unknown| &unknown.form) {
            Some(Form::Text(pieces)) => pieces,
            _ => std::slice::from_ref(self),
        }
    }

    /// The result of `operation`, if any of its `operands` is not wholly known.
    pub(crate) fn spoiled(operation: &str, operands: &[Self], span: &Span) -> Option<Self> {
        let unknown = operands.iter().find_map(Self::first_unknown)?;
        Some(Self::unknown(unknown.derive(operation, operands), span))
    }
}
