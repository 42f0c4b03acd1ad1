//! The figures of `docs/speed.md`, as Markdown. `scripts/bench` runs this with no network but loopback.
//!
//! Arguments choose sections by name. `soak` runs only when it is named.

#![cfg(test)]

mod broker;
mod client;
mod commands;
mod endpoints;
mod load;
mod repositories;
mod soak;
mod vault;
mod x509_and_saml;

fn main() {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    match &Vec::from_iter(chosen.iter().map(String::as_str))[..] {
        [] => run_apart(&[
            "vault",
            "endpoints",
            "x509-and-saml",
            "start",
            "client",
            "commands",
            "trivy",
            "growth",
        ]),
        ["vault"] => vault::compare(),
        ["endpoints"] => endpoints::compare(),
        ["x509-and-saml"] => x509_and_saml::compare(),
        ["start"] => broker::start_up(),
        ["client"] => client::compare(),
        ["commands"] => commands::time(),
        ["trivy"] => repositories::against_trivy(),
        ["growth"] => repositories::growth(),
        ["soak"] => soak::run(),
        [other] => panic!("there is no section `{other}`"),
        several => run_apart(several),
    }
}

/// A process that one section has made large would be slow to start the next one's commands.
fn run_apart(sections: &[&str]) {
    for section in sections {
        println!("\n## {section}\n");
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        assert!(command.arg(section).status().unwrap().success());
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
