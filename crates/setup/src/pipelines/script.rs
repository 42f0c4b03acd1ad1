//! The commands of a shell script, as far as they can be told without running it.

/// A program with its arguments, without quotes.
pub(super) struct Command {
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
}

pub(super) fn commands(script: &str) -> Vec<Command> {
    const KEYWORDS: [&str; 8] = ["if", "then", "else", "do", "time", "sudo", "export", "!"];
    let joined = script.replace("\\\r\n", " ").replace("\\\n", " ");
    let lines = joined.lines().filter(|line| !line.trim_start().starts_with('#'));
    let parts = lines.flat_map(|line| line.split([';', '|', '&', '(', ')', '`']));
    let command = |part: &str| {
        let words = part.split_whitespace().map(|word| word.replace(['"', '\''], ""));
        let mut words = words.skip_while(|it| it.contains('=') || KEYWORDS.contains(&it.as_str()));
        Some(Command { program: words.next()?, arguments: words.collect() })
    };
    parts.filter_map(command).collect()
}

impl Command {
    pub(super) fn has(&self, word: &str) -> bool {
        self.arguments.iter().any(|argument| argument == word)
    }

    /// The value of `NAME VALUE` or `NAME=VALUE`.
    pub(super) fn option(&self, name: &str) -> Option<&str> {
        let mut arguments = self.arguments.iter();
        while let Some(argument) = arguments.next() {
            match argument.strip_prefix(name) {
                Some("") => return arguments.next().map(String::as_str),
                Some(rest) if rest.starts_with('=') => return rest.get(1..),
                _ => {}
            }
        }
        None
    }

    /// Whether it calls one of Google's APIs, and does not just set a tool up.
    pub(super) fn calls_google(&self) -> bool {
        const LOCAL: [&str; 6] = ["auth", "config", "components", "info", "version", "help"];
        let group = self.arguments.iter().find(|argument| !argument.starts_with('-'));
        ["gcloud", "gsutil", "bq"].contains(&self.program.as_str())
            && group.is_some_and(|group| !LOCAL.contains(&group.as_str()))
    }

    /// Whether it makes Terraform configure its providers.
    pub(super) fn runs_terraform(&self) -> bool {
        ["terraform", "tofu"].contains(&self.program.as_str())
            && ["plan", "apply", "destroy"].iter().any(|verb| self.has(verb))
    }
}
