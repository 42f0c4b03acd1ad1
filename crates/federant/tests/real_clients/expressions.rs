//! Random expressions, evaluated by Federant and by `terraform console`. Each of Federant's values
//! must be Terraform's, or unknown. `EXPRESSION_SEED` gives other expressions.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use federant_setup::{Input, Options};
use federant_testkit::{Ran, sandbox};

const COUNT: usize = 3_000;

const VARIABLES: &str = r#"
variable "no_strings" {
  type    = list(string)
  default = []
}
variable "numbers" {
  type    = set(number)
  default = ["3", 1, 20]
}
variable "no_text" {
  type    = string
  default = null
}
variable "mixed" {
  type    = map(any)
  default = { a = 1, b = "two" }
}
variable "teams" {
  type    = list(object({ name = string, id = optional(number, 7), tags = optional(set(string)) }))
  default = [{ name = 1 }, { name = "b", id = "2", tags = [2, "a"] }]
}
"#;

/// For each letter, the expressions that `@letter` may become: those with no `@`, then the others.
/// The letters are for strings, numbers, small integers, bools, lists, maps, primitives and anything.
#[rustfmt::skip]
const GRAMMAR: [(char, &[&str], &[&str]); 8] = [
    ('S', &[
        r#""""#, r#""a""#, r#""acme/app""#, r#""Straße ΣΑΣ""#, r#""e\u0301👍🏽""#, r#"" a-b_c \n""#, r#""1""#,
        r#""007""#, r#""1.50""#, r#""true""#, r#""a//b/../c/""#, r#""<a&b>""#, r#""2000002""#,
    ], &[
        r#""${@P}-${@P}""#, r#""%{if @B}x%{else}${@P}%{endif}""#, r#""%{for k, v in @L}${k}${v},%{endfor}""#,
        "lower(@S)", "upper(@S)", "title(@S)", "strrev(@S)", "trimspace(@S)", "chomp(@S)", "trim(@S, @S)",
        "trimprefix(@S, @S)", "trimsuffix(@S, @S)", "basename(@S)", "dirname(@S)", "substr(@S, @I, @I)",
        "join(@S, @L)", "replace(@S, @S, @S)", r#"replace(@S, "/(\\w)\\b/", "$1.")"#, r#"regex("[a-z]+", @S)"#,
        "indent(2, @S)", "tostring(@X)", "jsonencode(@X)", "base64encode(@S)", "base64decode(base64encode(@S))",
        "urlencode(@S)", "md5(@S)", "base64sha512(@S)", r#"uuidv5("url", @S)"#,
        r#"format("%v", @X)"#, r#"format("%#v", @X)"#, r#"format("%s|%d", @P, @N)"#, r#"format("%05d|%-6s|%6v", @N, @S, @P)"#,
        r#"format("%.2f|%q|%.2s", @N, @S, @S)"#, r#"format("%x|%o|%5t", @N, @I, @B)"#, r#"format("%[2]v", @P, @P)"#,
        r#"cidrsubnet("10.1.2.0/22", @I, @I)"#, r#"cidrhost("fd00:1::/120", @I)"#, r#"cidrnetmask("10.0.0.0/1${@I}")"#,
        r#"timeadd("2026-01-31T23:00:00+01:00", "${@I}h30m")"#,
        r#"formatdate("EEE, DD MMM YY h:mm:ss aa 'at' ZZZ Z", timeadd("2026-03-01T00:00:05Z", "${@I}h"))"#,
        "@B ? @P : @S", "coalesce(@P, @S)",
    ]),
    ('N', &["0", "1", "-3", "10", "0.5", "0.1", "1.50", "1e3", "2000002", "0.00001", "123456789012345678901"], &[
        "@N + @N", "@N - @N", "@N * @N", "@N / @N", "@N % @I", "-@N", "@S + 1", "abs(@N)", "ceil(@N / 3)", "floor(@N)",
        "max(@N, @N)", "min(@N, @P)", "signum(@I)", "pow(@I, @I)", "sum([@N, @N])", "length(@X)", "tonumber(@P)",
        "parseint(@S, 16)", "index(@L, @P)", "@B ? @N : @N",
    ]),
    ('I', &["0", "1", "2", "3", "-1", "-2"], &["length(@L)", "1", "2"]),
    ('B', &["true", "false"], &[
        "@X == @X", "@L == @L", "@L == []", "@M == {}", "@M != @M", "@P == @P", "@N < @N", "@N >= @N", "!@B", "@B && @B", "@B || @B",
        "contains(@L, @P)", "startswith(@S, @S)", "strcontains(@S, @S)", "alltrue([@B, @B])", "anytrue(@L)", "tobool(@P)", "can(@X)",
    ]),
    ('L', &["[]", r#"["b", "a", "b"]"#, r#"[1, "1", true]"#, "[3, 1, 20]", "var.no_strings", "var.numbers", "var.teams"], &[
        "[@P]", "[@P, @P]", "[@X, @X]", "tolist(@L)", "toset(@L)", "@B ? @L : @L", "@B ? @L : []", "@B ? null : @L",
        "concat(@L, @L)", "concat(tolist(@L), tolist(@L))", "distinct(@L)", "compact(@L)", "sort(@L)", "reverse(@L)", "flatten([@L, @X])",
        "slice(@L, 0, @I)", "chunklist(@L, 2)", "coalescelist(@L, @L)", "setunion(@L, @L)", "setintersection(@L, @L)",
        "setsubtract(@L, @L)", "setproduct(@L, @L)", "matchkeys([@P, @P], [@P, @P], @L)", "keys(@M)", "values(@M)",
        "split(@S, @S)", "range(@I)", "range(@I, 2, 0.5)", r#"regexall("(a)|b", @S)"#, r#"formatlist("%v-%s", @L, @S)"#,
        "[for x in @L : x if x != @P]", "[for k, v in @M : k]", "@L[*]", "@P[*]", "var.teams[*].tags",
        r#"cidrsubnets("10.0.0.0/16", 4, @I, 4)"#, r#"formatlist("%q", @L)"#,
    ]),
    ('M', &["{}", r#"{ a = 1, b = "x" }"#, "var.mixed", "var.teams[0]"], &[
        "{ a = @X }", "{ a = @P, c = @P }", "{ (@P) = @P, a = 1 }", "tomap(@M)", "@B ? @M : @M", "@B ? @M : {}", "merge(@M, @M)",
        "merge(tomap(@M), tomap(@M))", r#"zipmap(["a", "b"], [@P, @P])"#, "zipmap(@L, @L)", "transpose({ a = @L, b = @L })",
        "{ for k, v in @M : upper(k) => v }", "{ for x in @L : x => x... }",
    ]),
    ('P', &["null", "var.no_text", "1", r#""a""#], &["@S", "@S", "@N", "@N", "@B"]),
    ('X', &[
        r#"yamldecode("on: yes\nday: 2020-1-2\n1.0: [007, 0x1F, 0o17, 1_000, 1e3, .5, +1, 1.2.3, ~, '1']")"#,
        r#"yamldecode("a: &a {x: 1, z: 1}\nb: {x: 2, <<: *a, z: 2, 'no': 0}")"#,
    ], &[
        "@P", "@P", "@L", "@M", "@B ? @X : @X", "coalesce(@X, @X)", r#"lookup(@M, "z", @P)"#, r#"lookup(@M, "a", @X)"#,
        "element(@L, @I)", "one(@L)", "@L[@I]", "@M.a", "try(@X, @X)", "jsondecode(jsonencode(@X))",
    ]),
];

/// A xorshift generator, so that a seed means the same for good.
struct Dice(u64);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        choices[(self.0 >> 32) as usize % choices.len()]
    }

    fn expression(&mut self, letter: char, depth: usize) -> String {
        let (_, plain, compound) = GRAMMAR.iter().find(|(own, ..)| *own == letter).unwrap();
        let template = self.pick(if depth == 0 { plain } else { compound });
        let mut parts = template.split('@');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            let depth = self.pick(&[0, depth - 1, depth - 1]);
            text += &self.expression(part.chars().next().unwrap(), depth);
            text += part.split_at(1).1;
        }
        format!("({text})")
    }
}

#[test]
fn each_value_is_terraforms_or_unknown() {
    let seed = std::env::var("EXPRESSION_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut dice = Dice(0x9E37_79B9_7F4A_7C15u64.wrapping_mul(seed));
    let expressions = (0..COUNT).map(|at| {
        let letter = dice.pick(&['S', 'S', 'N', 'B', 'L', 'L', 'M', 'X']);
        format!(r#"try(jsonencode([{}]), "fails")"#, dice.expression(letter, 1 + at % 3))
    });
    let expressions: Vec<_> = expressions.collect();
    let sandbox = sandbox!();
    let locals = format!("{VARIABLES}locals {{\n  all = [\n{}\n]\n}}\n", expressions.join(",\n"));
    sandbox.write("theirs/main.tf", &locals);
    sandbox.write("ours/main.tf", &locals);
    let accounts = r#"
resource "google_service_account" "each" {
  count       = length(local.all)
  project     = "acme"
  account_id  = "case-${count.index}"
  description = local.all[count.index]
}"#;
    sandbox.write("ours/accounts.tf", accounts);

    let console = "echo 'base64encode(jsonencode(local.all))' | terraform -chdir=theirs console";
    let ran = Ran::of(sandbox.with_clients("sh").args(["-c", console]));
    let json = STANDARD.decode(ran.success().trim().trim_matches('"')).unwrap();
    let theirs: Vec<String> = serde_json::from_slice(&json).unwrap();

    let input = Input { path: sandbox.path("ours"), ..Input::default() };
    let ours = federant_setup::read(&[input], &Options::default()).unwrap().service_accounts;
    assert_eq!((ours.len(), theirs.len()), (COUNT, COUNT));
    let known = ours.iter().zip(&theirs).zip(&expressions).filter_map(|((ours, theirs), text)| {
        Some((text, theirs, &ours.labels.description.as_ref()?.value))
    });
    // Terraform refuses a few arguments for their type alone, and would refuse the configuration.
    let (lenient, known): (Vec<_>, Vec<_>) =
        known.partition(|(_, theirs, ours)| *theirs == "fails" && *ours != "fails");
    assert!(lenient.len() < COUNT / 100, "{lenient:#?}");
    let known = known.into_iter();
    let (right, mut wrong): (Vec<_>, Vec<_>) = known.partition(|(_, theirs, ours)| theirs == ours);
    wrong.sort_by_key(|(text, ..)| text.len());
    let shown = wrong
        .iter()
        .take(40)
        .map(|(text, theirs, ours)| format!("{text}\n  is {theirs}, not {ours}\n"));
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), shown.collect::<String>());
    let values = right.iter().filter(|(_, theirs, _)| *theirs != "fails").count();
    println!("{} are equal, of which {values} have a value", right.len());
    assert!(right.len() > COUNT * 9 / 10 && values > COUNT / 2);
}
