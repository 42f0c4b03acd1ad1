//! Text that is put together from pieces, some of which may be unknown.

use std::sync::Arc;

use federant_core::setup::Unknown;

pub(crate) type Text = Result<String, Arc<Unknown>>;

/// Far longer than any name, and short enough that values cannot double without end.
const MAX_BYTES: usize = 1 << 16;

pub(crate) fn joined(pieces: impl IntoIterator<Item = Text>) -> Text {
    let (mut fragments, mut last, mut first_unknown) = (Vec::new(), String::new(), None);
    let mut bytes = 0;
    for piece in pieces {
        let parts = match &piece {
            Ok(text) => vec![text.clone()],
            Err(unknown) if unknown.fragments.is_empty() => vec![String::new(); 2],
            Err(unknown) => unknown.fragments.clone(),
        };
        for (position, part) in parts.iter().enumerate() {
            fragments.extend((position > 0).then(|| std::mem::take(&mut last)));
            last.push_str(part);
            bytes += part.len() + 1;
        }
        if bytes > MAX_BYTES {
            return Err(Unknown::new("a value is longer than 64 KiB", "shorten it"));
        }
        first_unknown = first_unknown.or(piece.err());
    }
    let Some(unknown) = first_unknown else { return Ok(last) };
    fragments.push(last);
    let (cause, remedy) = (unknown.cause.clone(), unknown.remedy.clone());
    Err(Arc::new(Unknown { cause, remedy, ..Unknown::pattern(fragments) }))
}

/// A secret or a variable that is kept on the platform, named as the file names it.
pub(super) fn stored_elsewhere(written: &str, name: &str) -> Arc<Unknown> {
    Unknown::new(
        format!("no input gives the value of `{written}`"),
        format!("pass `--pipeline-var {name}=VALUE`"),
    )
}
