//! Expressions whose literals come from some tokens, so that their tests often hold.

use serde_json::Value;

use super::dice::Dice;
use super::tokens::Sample;

pub(super) struct Writer<'a> {
    dice: &'a mut Dice,
    /// Each claim that is read, with the texts that it has.
    claims: Vec<(String, Vec<String>)>,
    /// Those of the claim that was read last.
    texts: Vec<String>,
    reads_attribute: bool,
}

impl<'a> Writer<'a> {
    pub(super) fn new(dice: &'a mut Dice, samples: &[Sample]) -> Self {
        let own: Vec<_> =
            samples.iter().filter(|it| !it.is_stranger).map(|it| &it.claims).collect();
        let mut claims = Vec::new();
        for _ in 0..3 {
            let names =
                dice.pick(&own).keys().filter(|name| !["aud", "iss"].contains(&name.as_str()));
            let name = dice.pick(&Vec::from_iter(names));
            let texts = own.iter().filter_map(|claims| claims.get(name)?.as_str());
            let texts = texts.chain(["acme"]).map(str::to_owned).collect();
            claims.push((format!("assertion[{}]", quoted(name)), texts));
        }
        Self { dice, claims, texts: vec!["acme".to_owned()], reads_attribute: false }
    }

    pub(super) fn mapping(&mut self) -> String {
        self.text(1)
    }

    pub(super) fn condition(&mut self) -> String {
        self.reads_attribute = true;
        self.tests(2)
    }

    /// A value of the claim that was read last, or a part of one.
    pub(super) fn literal(&mut self) -> String {
        let chars: Vec<char> = self.dice.pick(&self.texts).chars().collect();
        let cut = self.dice.below(chars.len() + 1);
        match self.dice.below(5) {
            0 => chars[..cut].iter().collect(),
            1 => chars[cut..].iter().collect(),
            2 => chars[cut..].iter().take(3).collect(),
            _ => chars.iter().collect(),
        }
    }

    fn quoted_literal(&mut self) -> String {
        quoted(&self.literal())
    }

    fn claim(&mut self) -> String {
        if self.reads_attribute && self.dice.below(8) == 0 {
            return "attribute.key".to_owned();
        }
        let claim;
        (claim, self.texts) = self.dice.pick(&self.claims);
        claim
    }

    fn text(&mut self, depth: usize) -> String {
        if depth == 0 || self.dice.below(2) == 0 {
            return self.claim();
        }
        let text = self.text(depth - 1);
        let (literal, small) = (self.quoted_literal(), self.dice.below(4));
        let mark = self.dice.pick(&["/", ":", "-", "ac"]);
        match self.dice.below(14) {
            0 => format!("({text} + '{mark}' + {})", self.claim()),
            1 => {
                format!("{text}.extract('{}')", self.dice.pick(&["{x}/", "/{x}", ":{x}:", "a{x}a"]))
            }
            2 => format!("{text}.split('{mark}')[{small}]"),
            3 => format!("{text}.{}Ascii()", self.dice.pick(&["lower", "upper"])),
            4 => format!("{text}.replace('{mark}', '_')"),
            5 => format!("{text}.split('{mark}').join('')"),
            6 => format!("{text}.trim()"),
            7 => format!("{text}.substring({small})"),
            8 => format!("{text}.substring({small}, {})", self.dice.below(7)),
            9 => format!("{text}.substring(0, {text}.indexOf('{mark}'))"),
            10 => format!("{text}.substring({text}.indexOf('{mark}') + {})", mark.len()),
            11 => format!("{{{literal}: 'acme', 'other': 'x'}}[{text}]"),
            12 => format!("string({text} == {literal})"),
            _ => format!("({text}.startsWith({literal}) ? {} : {literal})", self.claim()),
        }
    }

    fn tests(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.test();
        }
        let [a, b, c] = [(); 3].map(|()| self.tests(depth - 1));
        match self.dice.below(8) {
            0 | 1 => format!("({a}) && ({b})"),
            2 | 3 => format!("({a}) || ({b})"),
            4 => format!("!({a})"),
            5 => format!("({a}) ? ({b}) : ({c})"),
            _ => a,
        }
    }

    fn test(&mut self) -> String {
        let text = self.text(2);
        let [a, b] = [(); 2].map(|()| self.quoted_literal());
        let method = self.dice.pick(&["startsWith", "endsWith", "contains"]);
        let order = self.dice.pick(&["==", "!=", "<", "<=", ">", ">="]);
        let number = self.dice.pick(&[-1, 0, 1, 2, 4, 12, 1_000_001]);
        let small = number.min(7);
        match self.dice.below(20) {
            0 | 1 => format!("{text} == {a}"),
            2 => format!("{a} != {text}"),
            3 | 4 => format!("{text}.{method}({a})"),
            5 => format!("({a} + ',' + {b}).{method}({text})"),
            6 => format!("{text}.matches({})", quoted(&self.pattern())),
            7 => format!("{text} in [{a}, {b}]"),
            8 => format!(
                "[{a}, {b}].{}(x, {text}.{method}(x))",
                self.dice.pick(&["all", "exists", "exists_one"])
            ),
            9 => format!("{text} in [{a}, {b}].map(x, x + {})", self.dice.pick(&["''", "'/a'"])),
            10 => format!("[{a}, {b}].filter(x, {text}.{method}(x)).size() {order} 1"),
            11 => format!("{a} in {text}.split('/')"),
            12 => format!("{text}.split(':').exists(x, x in [{a}, {b}])"),
            13 => format!("int({text}) {order} {number}"),
            14 => format!("{small} {order} size({text})"),
            15 => format!("{text}.split('/').size() - 1 {order} {small}"),
            16 => {
                format!("{text}.indexOf('{}') {order} {small}", self.dice.pick(&["/", "a", "me"]))
            }
            17 => {
                format!("{text}{}", self.dice.pick(&[" == true", " != null", " == 1", " != false"]))
            }
            18 => format!("{a} in {}", self.claim()),
            _ => format!("{} in assertion", self.dice.pick(&["'environment'", "'team'", "'sub'"])),
        }
    }

    fn pattern(&mut self) -> String {
        let literal = self.literal();
        let form = self.dice.pick(&[
            r"^\Q_\E$",
            r"(?i)^\Q_\E",
            r"^(\Q_\E|acme)[/:@]",
            r"\Q_\E.$",
            r"^[a-z]+\b",
            r"^\d{1,7}$",
        ]);
        form.replace('_', &literal)
    }
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
