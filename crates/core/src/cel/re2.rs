//! The patterns of `matches`, which are RE2's, as the `regex` crate writes them.

/// The same pattern in the syntax of the `regex` crate.
///
/// RE2's `\d`, `\w`, `\s` and `\b` know only ASCII. It has `\Q…\E` and octal escapes, takes a `{`
/// that starts no repetition as itself, and has no nested classes or operations on classes.
pub fn regex_syntax(pattern: &str) -> String {
    let mut reader = Reader { rest: pattern, written: String::with_capacity(pattern.len()) };
    while let Some(c) = reader.next() {
        match c {
            '\\' if reader.skip("Q") => reader.quoted(),
            '\\' => _ = reader.escape(),
            '[' => reader.class(),
            '{' if !reader.is_at_count() => reader.literal(c),
            _ => reader.written.push(c),
        }
    }
    reader.written
}

struct Reader<'a> {
    rest: &'a str,
    written: String,
}

/// What an item of a class stands for. Only a character can start a range.
#[derive(PartialEq)]
enum Item {
    Character,
    Several,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let c = chars.next()?;
        self.rest = chars.as_str();
        Some(c)
    }

    fn skip(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    /// Reads past `end`, or all that is left, and gives what came before.
    fn until(&mut self, end: &str) -> &'a str {
        let (before, after) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = after;
        before
    }

    fn literal(&mut self, c: char) {
        self.written.push_str(&regex::escape(c.encode_utf8(&mut [0; 4])));
    }

    fn quoted(&mut self) {
        let text = self.until(r"\E");
        self.written.push_str(&regex::escape(text));
    }

    /// Whether `2}`, `2,}` or `2,5}` comes next.
    fn is_at_count(&self) -> bool {
        let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let Some((count, _)) = self.rest.split_once('}') else { return false };
        let (least, most) = count.split_once(',').unwrap_or((count, ""));
        !least.is_empty() && is_digits(least) && is_digits(most)
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Item {
        let Some(c) = self.next() else {
            self.written.push('\\');
            return Item::Character;
        };
        let is_octal = |c: char| c.is_digit(8);
        let (text, item) = match c {
            'd' => ("[[:digit:]]".to_owned(), Item::Several),
            'D' => ("[[:^digit:]]".to_owned(), Item::Several),
            'w' => ("[[:word:]]".to_owned(), Item::Several),
            'W' => ("[[:^word:]]".to_owned(), Item::Several),
            's' => (r"[\t\n\f\r ]".to_owned(), Item::Several),
            'S' => (r"[^\t\n\f\r ]".to_owned(), Item::Several),
            'b' | 'B' => (format!(r"(?-u:\{c})"), Item::Several),
            'p' | 'P' if self.skip("{") => {
                let is_negated = self.skip("^") != (c == 'P');
                let letter = if is_negated { 'P' } else { 'p' };
                (format!(r"\{letter}{{{}}}", self.until("}")), Item::Several)
            }
            'p' | 'P' => (format!(r"\{c}{}", String::from_iter(self.next())), Item::Several),
            'x' if self.skip("{") => (format!(r"\x{{{}}}", self.until("}")), Item::Character),
            // A single digit other than 0 would be a back reference, which RE2 refuses.
            _ if c == '0' || (is_octal(c) && self.rest.starts_with(is_octal)) => {
                let more = self.rest.chars().take(2).take_while(|c| is_octal(*c)).count();
                let digits = std::iter::once(c).chain((0..more).filter_map(|_| self.next()));
                let code = digits.filter_map(|c| c.to_digit(8)).fold(0, |code, d| code * 8 + d);
                (format!(r"\x{{{code:x}}}"), Item::Character)
            }
            '<' | '>' => (c.to_string(), Item::Character),
            _ => (format!(r"\{c}"), Item::Character),
        };
        self.written.push_str(&text);
        item
    }

    /// Reads what follows a `[`.
    fn class(&mut self) {
        self.written.push('[');
        if self.skip("^") {
            self.written.push('^');
        }
        // The first item may be a `]`.
        while let Some(item) = self.class_item() {
            if item == Item::Character && !self.rest.starts_with("-]") && self.skip("-") {
                self.written.push('-');
                self.class_item();
            }
            if self.skip("]") {
                self.written.push(']');
                return;
            }
        }
    }

    fn class_item(&mut self) -> Option<Item> {
        match self.next()? {
            '\\' => return Some(self.escape()),
            '[' if self.rest.contains(":]") && self.skip(":") => {
                let name = self.until(":]");
                self.written.push_str(&format!("[:{name}:]"));
                return Some(Item::Several);
            }
            c => self.literal(c),
        }
        Some(Item::Character)
    }
}
