//! The figures of `docs/speed.md`, as Markdown. `scripts/bench` runs this with no network but loopback.
//!
//! Arguments choose sections by name. `soak` runs only when it is named.

#![cfg(test)]

mod broker;
mod client;
mod commands;
mod company;
mod endpoints;
mod load;
mod soak;
mod vault;

fn main() {
    let sections: [(&str, fn()); 6] = [
        ("vault", vault::compare),
        ("endpoints", endpoints::compare),
        ("company", company::compare),
        ("start", broker::start_up),
        ("client", client::compare),
        ("commands", commands::time),
    ];
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, run) in sections {
        if chosen.is_empty() || chosen.iter().any(|argument| argument == name) {
            println!("\n## {name}\n");
            run();
        }
    }
    if chosen == ["soak"] {
        soak::run();
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
