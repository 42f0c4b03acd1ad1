//! Changes to the set-up that are easy to miss, and files that are not whole yet.

use std::fs::{self, File};
use std::io::Write;

use serde_json::json;

use crate::rig::{DEPLOYER, Rig};

#[test]
fn a_change_that_keeps_the_size_and_the_time_is_taken_up() {
    let rig = Rig::start();
    let (sandbox, path) = (&rig.world.sandbox, rig.world.sandbox.path("federant.yaml"));
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    for (count, file, org) in [(1, "new.yaml", "emca"), (2, "federant.yaml", "mace")] {
        let written =
            sandbox.write(file, rig.world.setup().replacen("'acme'", &format!("'{org}'"), 1));
        File::options().write(true).open(&written).unwrap().set_modified(modified).unwrap();
        fs::rename(written, &path).unwrap();
        rig.broker.await_message("reloaded the set-up", count);
        assert_eq!(rig.exchange_claims(json!({"org": org})).status, 200);
    }
}

#[test]
fn a_file_is_not_loaded_until_its_writer_closes_it() {
    let condition = "        condition: {expression: \"request.time < timestamp('2020-01-01T00:00:00Z')\", title: over}\n";
    let binding = "subject/ws-acmenetwork:apply\n";
    let rig = Rig::start_edited(binding, &format!("{binding}{condition}"));
    let (token, setup) = (rig.federated_token(), rig.world.sandbox.read("federant.yaml"));
    let (half, rest) = setup.split_at(setup.find(condition).unwrap());

    let mut file = File::create(rig.world.sandbox.path("federant.yaml")).unwrap();
    file.write_all(half.as_bytes()).unwrap();
    rig.broker.await_message("still has federant.yaml open for writing", 1);
    assert_eq!(rig.broker.impersonate(&token, DEPLOYER).status, 403);
    file.write_all(rest.as_bytes()).unwrap();
    drop(file);
    rig.broker.await_message("reloaded the set-up", 1);
    assert_eq!(rig.broker.impersonate(&token, DEPLOYER).status, 403);
}
