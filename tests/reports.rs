//! A text that agents get only after a change is in its report, also where the text itself has not changed.

use crate::support::*;

#[track_caller]
fn shows_zebra(repo: &Repo) {
    for format in ["text", "markdown", "json"] {
        repo.flowpin(&format!("diff --format {format}")).ok().says("zebra");
    }
}

fn internal(workflow: Value) -> Value {
    with(workflow, "/runtimePolicy", json!({"internal": true}))
}

#[test]
fn what_lay_unused_is_shown_once_it_is_used() {
    let base = || {
        let repo = Repo::empty();
        repo.put("w", &with(saying("a"), "/systemReminder", json!(""))).put("hidden", &internal(saying("zebra")));
        repo.write("playbooks/p.md", "zebra").write("flowpin.toml", "systemReminder = 'zebra'").commit();
        repo
    };
    let silent = |workflow| with(workflow, "/systemReminder", json!(""));
    shows_zebra(base().put("w", &saying("a")));
    shows_zebra(base().put("w", &silent(saying("{{playbook:p}}"))));
    shows_zebra(base().put("w", &silent(flow(&[call("hidden")]))));
    shows_zebra(base().put("hidden", &saying("zebra")));
}

#[test]
fn a_channels_move_shows_what_its_version_inherits() {
    let pinned = "default = 'live'\n[channels.live]\nw = '1.0.0'\n[channels.next]\n";
    let base = |change: &dyn Fn(&Repo)| {
        let repo = Repo::empty();
        repo.put("w", &flow(&[call("child")])).put("child", &saying("a")).commit();
        change(&repo);
        repo.write("channels.toml", pinned).commit();
        repo
    };
    let reworded = |repo: &Repo| _ = repo.put("child", &saying("zebra"));
    let reminded = |repo: &Repo| _ = repo.write("flowpin.toml", "systemReminder = 'zebra'");
    for channels in [pinned.replace("1.0.0", "1.0.1"), pinned.replace("'live'", "'next'")] {
        shows_zebra(base(&reworded).write("channels.toml", &channels));
        shows_zebra(base(&reminded).write("channels.toml", &channels));
    }

    let repo = Repo::with(&saying("zebra"));
    repo.remove("workflows/w.json").put("other", &flow(&[ask("other", "Else")])).commit();
    shows_zebra(repo.write("channels.toml", pinned));
}

#[test]
fn nothing_is_invisible_but_what_shapes_an_emoji() {
    let repo = Repo::with(&saying("a"));
    let report = repo.put("w", &saying("a\u{e0141}\u{200d} 👩\u{200d}🎨")).flowpin("diff").ok();
    report.says(r"\u{e0141}\u{200d}").says("👩\u{200d}🎨");
}

#[test]
fn taking_a_rename_back_deletes_nothing() {
    let repo = Repo::with(&saying("a"));
    repo.remove("workflows/w.json").put("n", &with(saying("a"), "/previousSlugs", json!(["w"]))).commit();
    let report = repo.remove("workflows/n.json").put("w", &saying("a")).flowpin("diff").ok().says("renamed");
    assert!(!report.stdout.contains("deleted"), "{}", report.stdout);
}
