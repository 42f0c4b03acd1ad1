//! The grammar of GitHub's expressions.

/// GitHub's own limit.
const MAX_DEPTH: usize = 50;

#[derive(Debug)]
pub(super) enum Expr {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    /// A context, such as `github`, in lower case.
    Name(String),
    /// What `a.b` and `a['b']` both are.
    Index(Box<Expr>, Vec<Expr>),
    /// The function's name is in lower case.
    Call(String, Vec<Expr>),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Compare(&'static str, Box<Expr>, Box<Expr>),
}

pub(super) fn expression(text: &str) -> Option<Expr> {
    let mut parser = Parser { rest: text, depth: 0 };
    parser.any().filter(|_| parser.rest.trim().is_empty())
}

/// Text with `${{ }}` in it, as its pieces in order.
pub(super) fn template(text: &str) -> Option<Vec<Expr>> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some((before, inside)) = rest.split_once("${{") {
        pieces.extend((!before.is_empty()).then(|| Expr::Text(before.to_owned())));
        let mut parser = Parser { rest: inside, depth: 0 };
        pieces.push(parser.any()?);
        rest = parser.rest.trim_start().strip_prefix("}}")?;
    }
    pieces.extend((!rest.is_empty()).then(|| Expr::Text(rest.to_owned())));
    Some(pieces)
}

/// The id and the output of each `${{ steps.ID.outputs.NAME }}` that has no fallback.
pub(super) fn step_outputs(text: &str) -> Vec<(String, String)> {
    let output = |piece: Expr| {
        let Expr::Index(context, keys) = piece else { return None };
        match (*context, keys.as_slice()) {
            (Expr::Name(steps), [Expr::Text(id), Expr::Text(outputs), Expr::Text(name)])
                if steps == "steps" && outputs == "outputs" =>
            {
                Some((id.clone(), name.clone()))
            }
            _ => None,
        }
    };
    template(text).into_iter().flatten().filter_map(output).collect()
}

/// Whether a condition calls a status function, with which a job runs after a skipped one.
pub(super) fn tests_status(condition: &str) -> bool {
    fn calls_one(expr: &Expr) -> bool {
        match expr {
            Expr::Call(name, _) => ["always", "cancelled", "failure"].contains(&name.as_str()),
            Expr::Not(inner) => calls_one(inner),
            Expr::All(operands) | Expr::Any(operands) => operands.iter().any(calls_one),
            Expr::Compare(_, left, right) => calls_one(left) || calls_one(right),
            _ => false,
        }
    }
    expression(condition).iter().chain(&template(condition).unwrap_or_default()).any(calls_one)
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Option<Expr> {
        self.joined("||", Self::all, Expr::Any)
    }

    fn all(&mut self) -> Option<Expr> {
        self.joined("&&", Self::comparison, Expr::All)
    }

    fn joined(
        &mut self,
        operator: &str,
        operand: fn(&mut Self) -> Option<Expr>,
        join: fn(Vec<Expr>) -> Expr,
    ) -> Option<Expr> {
        let mut operands = vec![operand(self)?];
        while self.eat(operator) {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 { operands.pop() } else { Some(join(operands)) }
    }

    fn comparison(&mut self) -> Option<Expr> {
        let left = self.unary()?;
        match ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|operator| self.eat(operator)) {
            Some(operator) => Some(Expr::Compare(operator, left.into(), self.unary()?.into())),
            None => Some(left),
        }
    }

    fn unary(&mut self) -> Option<Expr> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        let expr = if self.eat("!") { Expr::Not(self.unary()?.into()) } else { self.indexed()? };
        self.depth -= 1;
        Some(expr)
    }

    fn indexed(&mut self) -> Option<Expr> {
        let (base, mut keys) = (self.primary()?, Vec::new());
        loop {
            if self.eat(".*") || self.eat("[*]") {
                keys.push(Expr::Text("*".to_owned()));
            } else if self.eat(".") {
                keys.push(Expr::Text(self.word(&['_', '-'])?.to_owned()));
            } else if self.eat("[") {
                keys.push(self.any().filter(|_| self.eat("]"))?);
            } else {
                return Some(if keys.is_empty() { base } else { Expr::Index(base.into(), keys) });
            }
        }
    }

    fn primary(&mut self) -> Option<Expr> {
        if self.eat("(") {
            return self.any().filter(|_| self.eat(")"));
        }
        if self.eat("'") {
            return self.quoted().map(Expr::Text);
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
            return self.word(&['.', '-'])?.parse().ok().map(Expr::Number);
        }
        let name = self.word(&['_', '-'])?.to_ascii_lowercase();
        Some(match name.as_str() {
            "null" => Expr::Null,
            "true" | "false" => Expr::Bool(name == "true"),
            _ if self.eat("(") => Expr::Call(name, self.arguments()?),
            _ => Expr::Name(name),
        })
    }

    fn arguments(&mut self) -> Option<Vec<Expr>> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return None;
            }
            arguments.push(self.any()?);
        }
        Some(arguments)
    }

    /// The rest of a string, in which two quotes stand for one.
    fn quoted(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            let (part, rest) = self.rest.split_once('\'')?;
            text.push_str(part);
            self.rest = rest.strip_prefix('\'').unwrap_or(rest);
            if !rest.starts_with('\'') {
                return Some(text);
            }
            text.push('\'');
        }
    }

    fn word(&mut self, marks: &[char]) -> Option<&'a str> {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !marks.contains(&c));
        let (word, rest) = self.rest.split_at_checked(end.unwrap_or(self.rest.len()))?;
        self.rest = rest;
        (!word.is_empty()).then_some(word)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}
