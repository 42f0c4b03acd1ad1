//! Configurations that would never finish.

use crate::*;

/// Locals `x0` to `xN`, each made from the one before, of which the last is needed.
fn chain(first: &str, next: &str, length: usize) -> Sandbox {
    let locals = (1..=length)
        .map(|at| format!("x{at} = {}\n", next.replace('@', &format!("local.x{}", at - 1))));
    let needed = binding(&format!("[jsonencode(local.x{length})]"));
    terraform(&format!("locals {{\nx0 = {first}\n{}}}\n{needed}", locals.collect::<String>()))
}

#[test]
fn cycles_are_located() {
    assert_fails(
        &export(&chain("local.x2", "@", 2), &["."]),
        2,
        &["`local.x2` depends on itself", "main.tf:2:6"],
    );

    let sandbox = terraform("module \"a\" { source = \"./a\" }");
    sandbox.write("a/main.tf", "module \"b\" { source = \"../b\" }");
    sandbox.write("b/main.tf", "module \"a\" { source = \"../a\" }");
    assert_fails(
        &export(&sandbox, &["."]),
        2,
        &["the module `a.b.a` calls itself", "b/main.tf:1:23"],
    );
}

#[test]
fn runaway_instances_are_located() {
    for (meta, message) in [
        ("count = 1000000000", "more than 200000 instances"),
        ("for_each = toset(range(1000000))", "more than 1024 values"),
        (
            "for_each = { for p in setproduct(range(999), range(999), range(999)) : join(\"-\", p) => p }",
            "too much work",
        ),
    ] {
        let sandbox = terraform(&binding(&format!("[]\n  {meta}")));
        assert_fails(&export(&sandbox, &["."]), 2, &[message, "main.tf:6:"]);
    }
}

#[test]
fn values_that_double_are_stopped() {
    for (first, next, message) in [
        ("\"ab\"", "\"${@}${@}\"", "longer than 16 MiB"),
        ("[1]", "[@, @]", "larger than 256 MiB"),
        ("[1]", "concat(@, @)", "too much work"),
        ("\"ab\"", "replace(@, \"\", @)", "longer than 16 MiB"),
    ] {
        assert_fails(&export(&chain(first, next, 60), &["."]), 2, &[message, "main.tf:"]);
    }
}

#[test]
fn depth_is_bounded() {
    assert_fails(&export(&chain("1", "@", 5000), &["."]), 2, &["more than 2000 levels deep"]);
    assert_fails(&export(&chain("1", "[@]", 300), &["."]), 2, &["more than 256 levels deep"]);
    let sandbox = terraform(&binding(&"[".repeat(100_000)));
    assert_fails(&export(&sandbox, &["."]), 2, &["at most 64 nested levels"]);
    sandbox.write("deep.json", "[".repeat(100_000) + &"]".repeat(100_000));
    assert_fails(&export(&sandbox, &["deep.json"]), 2, &["too many levels deep"]);

    let sandbox = terraform(&binding("[templatefile(\"self.tftpl\", {})]"));
    sandbox.write("self.tftpl", "a${templatefile(\"self.tftpl\", {})}");
    assert_fails(&export(&sandbox, &["."]), 2, &["levels deep", "self.tftpl:1:"]);
}

#[test]
fn modules_that_fan_out_are_stopped() {
    let calls = |level| {
        (0..10)
            .map(|at| format!("module \"m{at}\" {{ source = \"../{level}\" }}\n"))
            .collect::<String>()
    };
    let sandbox = sandbox!();
    for level in 0..9 {
        sandbox.write(&format!("{level}/main.tf"), calls(level + 1));
    }
    sandbox.write("9/main.tf", BASE);
    assert_fails(&export(&sandbox, &["0"]), 2, &["more than 20000 module calls"]);
}
