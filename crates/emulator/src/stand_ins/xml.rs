//! Text inside XML.

use crate::Error;

/// Canonical XML escapes just these, which differ between text and attributes.
pub(super) fn escaped(text: &str, is_attribute: bool) -> Result<String, Error> {
    let escape = |c| match (c, is_attribute) {
        ('&', _) => Ok("&amp;".to_owned()),
        ('<', _) => Ok("&lt;".to_owned()),
        ('>', false) => Ok("&gt;".to_owned()),
        ('"', true) => Ok("&quot;".to_owned()),
        ('\r', _) | ('\t' | '\n', true) => Ok(format!("&#x{:X};", u32::from(c))),
        ('\t' | '\n' | ' '.., _) => Ok(c.to_string()),
        _ => Err(Error::Usage("XML cannot hold a control character".to_owned())),
    };
    text.chars().map(escape).collect()
}
