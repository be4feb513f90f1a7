//! `flowpin import`, between repositories on disk. `forges/imports.rs` has it with a forge.

use crate::skills::{add_skill, checking};
use crate::support::*;

/// `review` reaches a subgraph, two playbooks and a skill, whose names our own project has too.
pub fn publish(source: &Repo, project: &str, word: &str) {
    let review =
        flow(&[ask("one", "{{playbook:tone}}"), call("moira/part"), checking("{{skill:tidy/scripts/check.sh}}")]);
    source
        .write(&format!("{project}workflows/review.json"), review.to_string())
        .write(&format!("{project}workflows/part.json"), flow(&[ask("two", "Their part. {{skill:tidy}}")]).to_string())
        .write(&format!("{project}workflows/unrelated.json"), saying("unrelated").to_string())
        .write(&format!("{project}playbooks/tone.md"), format!("Their {word} tone. {{{{playbook:@acme/style}}}}"))
        .write(&format!("{project}playbooks/acme/style.md"), "Their style.");
    add_skill(source, &format!("{project}skills/tidy"), "first");
}

fn source_beside(repo: &Repo, name: &str) -> Repo {
    let source = repo.beside(name);
    source.write("README.md", "Theirs").git("init -qb main").ok();
    source
}

fn team() -> (Repo, Repo) {
    let ours = Repo::with(&saying("ours"));
    ours.put("review", &saying("our review")).put("part", &saying("our part")).write("playbooks/tone.md", "Our tone.");
    ours.write("flowpin.toml", "# Our settings\nbreaking = \"allow\"\n").commit();
    let source = source_beside(&ours, "source");
    publish(&source, "", "first");
    source.commit();
    ours.flowpin("import add ../source review@^1 --as platform").ok().says("Imported platform/review at 1.0.0");
    ours.put("w", &flow(&[call("platform/review")])).commit();
    (ours, source)
}

#[test]
fn inside_an_import_names_mean_its_own_files() {
    let (ours, source) = team();
    std::fs::remove_dir_all(&source.path).unwrap();
    assert!(
        ours.read("flowpin.toml").starts_with("# Our settings")
            && !ours.path.join("imports/platform/workflows/unrelated.json").exists()
    );
    let daemon = ours.serve();
    let agent = daemon.client();
    for name in ["w", "platform/review", "platform/review@1.0.0"] {
        let first = agent.start(name).says("Their first tone. Their style.");
        let second = agent.answer(&first, json!({})).says("Their part. Go by");
        let third = agent.answer(&second, json!({})).says("skill:platform/tidy@1.2.0+");
        ours.write("done", "").exec(&third).ok().says("first check");
    }
    agent.start("review").says("our review");
    for name in ["platform/w", "other/review", "platform/w@1.0.0"] {
        assert!(agent.call("start", json!({"workflowId": name})).failed, "{name}");
    }
    for page in [
        "/workflows/platform/review",
        "/stats/platform/review",
        "/playbooks/platform/tone",
        "/compare?id=skills/platform/tidy",
    ] {
        assert_eq!(agent.get(page).0, 200, "{page}");
    }
    ours.put("x", &flow(&[ask("one", "{{playbook:@platform/tone}} {{playbook:tone}} {{skill:@platform/tidy}}")]))
        .commit();
    agent.start("x").says("Their style. Our tone. Go by");
    ours.put("x", &flow(&[call("platform/w")])).flowpin("check").exits(1).says("there is no workflow `platform/w`");
    ours.put("x", &flow(&[call("other/w")])).flowpin("check").exits(1).says("unknown-prefix");
}

#[test]
fn an_update_stays_within_the_range_and_passes_yanked_releases() {
    let (ours, source) = team();
    ours.flowpin("import list").ok().says("up to date");
    for word in ["second", "harmful"] {
        publish(&source, "", word);
        source.commit();
    }
    source.flowpin("rollback review@1.0.1").ok();
    source.put("review", &saying("another")).commit();

    ours.flowpin("import list").ok().says("outdated: `update` takes 1.0.1, the source is at 2.0.0");
    ours.flowpin("import update").ok().says("platform/review 1.0.0 → 1.0.1");
    ours.flowpin("diff")
        .ok()
        .says("w  2.0.0 → 2.0.1")
        .says("platform/review  1.0.0 → 1.0.1")
        .says("[-first-]{+second+}");
    ours.commit();
    ours.flowpin("import update platform").ok().says("stays at 1.0.1");
    assert!(ours.git("status --porcelain").ok().stdout.is_empty());
    ours.flowpin("import add ../source review@1.0.2 --as old").exits(2).says("has no release `1.0.2`");

    ours.write("flowpin.toml", ours.read("flowpin.toml").replace("^1", "^2"));
    ours.flowpin("check").exits(1).says("run `flowpin import update platform`");
    ours.flowpin("import update").ok().says("1.0.1 → 2.0.0");
    assert!(!ours.path.join("imports/platform/skills").exists());
    ours.commit();

    ours.flowpin("rollback w@2.0.0 --yes").ok();
    ours.flowpin("check").ok();
    assert!(
        ours.read("flowpin.toml").contains("^1") && ours.read("imports/platform/playbooks/tone.md").contains("first")
    );
}

#[test]
fn an_imported_file_is_locked_quiet_and_not_edited() {
    let (ours, _) = team();
    assert!(!ours.flowpin("check --advice").ok().stdout.contains("imports/"));
    ours.flowpin("rename platform/review one uno").exits(1).says("is imported");
    ours.flowpin("convert --to yaml imports").says("0 files");
    ours.write("changes.json", "{}")
        .flowpin("apply imports/platform/workflows/review.json changes.json")
        .exits(1)
        .says("is imported");
    let daemon = ours.serve();
    let changes = json!({"updateNodes": [{"nodeId": "one", "changes": {"directive": "Mine"}}]});
    daemon
        .client()
        .call("manage", json!({"action": "edit", "workflowId": "platform/review", "changes": changes}))
        .refuses("is imported");
    daemon
        .client()
        .call("playbooks", json!({"action": "save", "name": "@platform/tone", "content": "Mine"}))
        .refuses("is imported");

    let edits: [&dyn Fn() -> &'static str; 4] = [
        &|| (ours.write("imports/platform/playbooks/tone.md", "Mine"), "is not what was imported").1,
        &|| (ours.script("imports/platform/skills/tidy/scripts/check.sh", "true"), "is not what was imported").1,
        &|| (ours.write("imports/platform/playbooks/more.md", "Mine"), "doesn't list this").1,
        &|| (ours.remove("imports/platform/skills/tidy"), "is missing").1,
    ];
    for (position, edit) in edits.into_iter().enumerate() {
        let complaint = edit();
        ours.flowpin("check").exits(1).says(complaint).says("flowpin import restore platform");
        if position < 3 {
            ours.flowpin("import update").exits(1).says("would overwrite it");
        }
        ours.commit();
        ours.flowpin("status").says(complaint);
        ours.flowpin("import restore").ok();
        ours.commit();
    }
}

#[test]
fn remove_undoes_an_add_once_nothing_uses_it() {
    let (ours, _) = team();
    ours.flowpin("import add ../source tone --as platform").ok().says("Imported playbook platform/tone at 1.0.0");
    ours.flowpin("import remove platform/review").exits(1).says("is still used");
    ours.put("w", &saying("ours")).flowpin("import remove platform/review").ok();
    assert!(
        ours.path.join("imports/platform/playbooks/acme/style.md").exists()
            && !ours.path.join("imports/platform/workflows").exists()
    );
    ours.flowpin("import remove platform").ok();
    assert!(ours.git("diff --stat HEAD~").ok().stdout.is_empty(), "{}", ours.git("diff HEAD~").stdout);
    assert!(!ours.path.join("imports").exists());
}

#[test]
fn an_import_brings_the_imports_that_it_reaches() {
    let (middle, _) = team();
    let outer = source_beside(&middle, "outer");
    outer.put("top", &flow(&[call("team/w")])).flowpin(&format!("import add {} w --as team", middle.text())).ok();
    outer.commit();
    let daemon = outer.serve();
    let first = daemon.client().start("top").says("Their first tone. Their style.");
    daemon.client().answer(&first, json!({})).says("the skill `team/platform/tidy`");
}

#[test]
fn skills_come_from_any_repository_in_any_of_the_usual_layouts() {
    let ours = Repo::with(&saying("ours"));
    ours.git("config core.autocrlf true").ok();
    let layouts =
        [".", "tidy", "skills/tidy", "skills/.curated/tidy", ".claude/skills/tidy", "plugins/a/skills/named-otherwise"];
    for (number, folder) in layouts.into_iter().enumerate() {
        let source = source_beside(&ours, &format!("source{number}"));
        add_skill(&source, folder, "first");
        source.commit();
        source.git("tag v1.0.0").ok();
        add_skill(&source, folder, "second");
        source.commit();
        let (pin, verdict) = [("", "second"), ("@v1.0.0", "first"), ("@^1", "first"), ("@main", "second")][number % 4];
        ours.flowpin(&format!("import add ../source{number} tidy{pin} --as s{number}")).ok();
        ours.put("w", &flow(&[ask("one", "Do"), checking(&format!("{{{{skill:@s{number}/tidy/scripts/check.sh}}}}"))]))
            .commit();
        let daemon = ours.serve();
        let step = daemon.client().answer(&daemon.client().start("w"), json!({}));
        ours.exec(&step).exits(1).says(&format!("{verdict} check"));
    }
    ours.flowpin("import add ../source2 tidy --as exact --path skills/tidy").ok();
    ours.flowpin("import add ../source2 tidi --as other").exits(2).says("did you mean `tidy`?");
    ours.flowpin("import add ../source3 tidy --as exact").exits(2).says("is imported from");
    ours.flowpin("import restore").ok();
}

#[test]
fn a_trial_runs_a_workflow_with_its_imports() {
    let (ours, source) = team();
    ours.write("trials/t.yaml", "workflow: w\nprompt: Do it\ngrade: [test, -e, done]").commit();
    add_skill(&source, "skills/tidy", "second");
    source.commit();
    ours.flowpin("import update").ok();
    let arguments = "trial --repeat 1 --allow skill:platform/tidy/scripts/check.sh --agent-command 'touch done; echo {}' --format json";
    assert_eq!(ours.flowpin(arguments).ok().json()["workflows"][0]["head"]["passed"], 1);
}

#[test]
fn a_copy_of_an_imported_workflow_means_the_same_files() {
    let (ours, _) = team();
    let daemon = ours.serve();
    let agent = daemon.client();
    agent.call("manage", json!({"action": "copy", "workflowId": "platform/review", "newId": "mine"})).json();
    let second = agent.answer(&agent.start("mine").says("Their first tone"), json!({})).says("Their part");
    agent.answer(&second, json!({})).says("skill:platform/tidy@");
}

#[test]
fn git_keeps_an_imported_skill_whatever_it_is_told_to_ignore_or_convert() {
    let ours = Repo::with(&saying("ours"));
    let source = source_beside(&ours, "source");
    source
        .write("s/SKILL.md", "---\nmetadata: {version: \"2.1\"}\n---\nDo")
        .write("s/dist/x.js", "x")
        .write("s/run.bat", "a\n");
    source.write("s/.gitattributes", "*.bat text eol=crlf").commit();
    ours.write(".gitignore", "dist/").flowpin("import add ../source s --as p").ok().says("is left out");
    ours.put("w", &saying("{{skill:@p/s}}")).flowpin("diff").ok().says("2.1.0");
    ours.commit();
    let clone = ours.clone_of(ours.text(), "clone");
    clone.flowpin("check").ok();
    assert_eq!(clone.read("imports/p/skills/s/dist/x.js"), "x");
    clone.remove("flowpin.lock").flowpin("import restore").exits(1).says("flowpin.lock is missing");
}
