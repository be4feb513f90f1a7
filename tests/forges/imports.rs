//! An import between two projects on a real Gitea, with two replicas on PostgreSQL.

use super::gitea::{Gitea, PASSWORD};
use super::story::Forge;
use crate::imports::publish;
use crate::support::*;

#[test]
#[ignore = "needs `gitea` on the PATH, and PostgreSQL"]
fn an_import_is_updated_by_a_pull_request_rolled_back_and_outlives_its_source() {
    let (gitea, (database, _turn)) = (Gitea::start(), crate::replicas::database());
    let (url, source) = (gitea.create("platform"), Repo::empty());
    let with_password = url.replace("//", &format!("//acme:{PASSWORD}@"));
    let release = |word: &str| {
        publish(&source, "", word);
        source.commit();
        source.git(&format!("push -q {with_password} main")).ok();
    };
    release("first");

    // The source is private, and only the user's own git knows the password.
    let ours = Repo::empty();
    let add = format!("import add {url} review@^1 --as platform");
    ours.git("switch -qc master").ok();
    ours.put("w", &flow(&[call("platform/review")])).flowpin(&add).exits(2).says("can't be fetched");
    let home = ours.beside("home");
    home.write("config", format!("[credential]\nhelper = \"!echo username=acme; echo password={PASSWORD}; true\"\n"));
    let as_user = |line: &str| {
        run(command(BINARY, &ours.path).args(line.split(' ')).env("GIT_CONFIG_GLOBAL", home.path.join("config")))
    };
    as_user(&add).ok();
    assert!(![ours.read("flowpin.toml"), ours.read("flowpin.lock")].concat().contains(PASSWORD));
    ours.commit();
    ours.git(&format!("push -q {} master", gitea.clone_url())).ok();
    gitea.protect_master();

    let flags = format!("{} --poll 0.2 --database {database}", gitea.flags());
    let replicas =
        ["one", "two"].map(|name| Daemon::start(&ours.beside(name), &flags, &[("FLOWPIN_FORGE_TOKEN", gitea.token())]));
    let all_say = |text: &str| {
        eventually(text, || replicas.iter().all(|it| it.client().start("w").text.contains(text)));
    };
    all_say("Their first tone");

    release("second");
    as_user("import update").ok().says("1.0.0 → 1.0.1");
    ours.commit();
    ours.git(&format!("push -q {} HEAD:refs/heads/update", gitea.clone_url())).ok();
    let number = gitea.open("update");
    eventually("the report", || !gitea.comments(number).is_empty());
    let report = gitea.comments(number).remove(0);
    assert!(
        ["Passes the check", "| `w` | workflow | 1.0.0 | 1.0.1 |", "Playbook `platform/tone`"]
            .iter()
            .all(|it| report.contains(it)),
        "{report}"
    );
    gitea.merge(number);
    all_say("Their second tone");
    let pinned = replicas[0].client().start("w@1.0.1");

    let rollback =
        ours.flowpin(&format!("rollback w@1.0.0 --yes --format json --server {}", replicas[0].url)).ok().json();
    gitea.merge(gitea.request_of(rollback["branch"].as_str().unwrap()).unwrap().0);
    all_say("Their first tone");

    gitea.delete("platform");
    as_user("import update").exits(2).says("can't be fetched");
    let agent = replicas[1].client();
    let part = agent.answer(&pinned.says("Their second tone"), json!({})).says("Their part");
    let read = json!({"action": "skill", "executionId": part.id(), "skill": "platform/tidy", "path": "scripts/lib.sh"});
    assert_eq!(replicas[0].client().call("session", read).json()["content"], "verdict=first\n");
    ours.write("done", "").exec(&agent.answer(&part, json!({}))).ok().says("first check").says("Evidence: checked");
}
