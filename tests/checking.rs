//! `check` and `explain`, on files as people save them.

use crate::support::*;

#[test]
fn every_error_is_reported_at_once_with_its_place() {
    let repo = Repo::empty();
    repo.put("w", &with(broken(), "/nodes/2/directive", json!("Привет {{sayd}}")))
        .write("workflows/bad.json", "{\"nodes\": [1,]}");
    let text = repo.read("workflows/w.json");
    let (line, source) = text.lines().enumerate().find(|(_, line)| line.contains("sayd")).unwrap();
    let column = source.split("{{").next().unwrap().chars().count() + 1;
    repo.flowpin("check")
        .exits(1)
        .says(&format!("workflows/w.json:{}:{column}", line + 1))
        .says("did you mean `said`")
        .says("trailing comma");

    let report = repo.flowpin("check --format json").exits(1).json();
    let found = report["diagnostics"].as_array().unwrap().iter().find(|it| it["rule"] == "undefined-name").unwrap();
    assert_eq!([&found["level"], &found["nodeId"], &found["line"]], [&json!("error"), &json!("two"), &json!(line + 1)]);
    repo.flowpin("check --format github").exits(1).says("::error ").says("file=workflows/bad.json");
    assert_eq!(repo.flowpin("check --format sarif").json()["version"], "2.1.0");
    assert_eq!(
        repo.flowpin("check workflows/bad.json --format json").json()["diagnostics"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn check_takes_a_commit_a_subfolder_and_files_outside_any_repository() {
    let repo = Repo::with(&saying("a"));
    repo.write("tests/fixture.json", "[not, ours]").commit();
    repo.put("w", &broken()).flowpin("check --rev HEAD").ok();
    repo.beside("repo/workflows").flowpin("check").exits(1);
    repo.flowpin("check missing.json").exits(2).says("could not read");
    repo.flowpin("check --rev nope").exits(2).says("not a commit");
    let loose = Repo::nowhere();
    loose.write("a.json", saying("a").to_string()).write("b.json", "// why\n{}");
    loose.flowpin("check a.json").ok();
    loose.flowpin("graph b.json").exits(2).says("JSON has no comments");
    Repo::empty().write("workflows/W.JSON", broken().to_string()).flowpin("check").exits(1);
    loose.flowpin("check .").exits(1).says("JSON has no comments");
}

#[test]
fn levels_come_from_the_configuration_and_a_node_may_allow_a_rule() {
    let unreachable = with(saying("a"), "/nodes/1/connections", json!({"success": "end"}));
    let repo = Repo::with(&unreachable);
    repo.flowpin("check").ok().says("warning[unreachable-node]");
    repo.write("flowpin.toml", "[rules]\nunreachable-node = \"error\"\n").commit();
    repo.flowpin("check").exits(1);
    repo.flowpin("status").says("was refused");
    repo.put("w", &with(unreachable, "/nodes/2/metadata", json!({"allow": ["unreachable-node"]})))
        .flowpin("check")
        .ok()
        .says("0 warnings");
    repo.write("flowpin.toml", "braking = \"declare\"\n").flowpin("check").exits(1).says("flowpin.toml:1:1");
    repo.flowpin("explain unreachable-node").ok().says("```yaml");
    repo.flowpin("explain unreachable").exits(2).says("no rule");
}

#[test]
fn files_as_people_save_them_are_the_same_release() {
    let repo = Repo::empty();
    let workflow = flow(&[ask("шаг", "Проверь 日本語: {{playbook:правила}}"), ask("two", "{{шаг.said}}")]);
    let (json, playbook) = (format!("{workflow:#}\n"), "---\ndescription: Как\n---\nРаз\n\tдва\n");
    repo.write("workflows/обзор.json", &json).write("playbooks/правила.md", playbook).commit();
    let daemon = repo.serve();
    let text = || daemon.client().start("обзор").text.split_once("Your next task").unwrap().1.to_owned();
    let clean = text();
    assert!(clean.contains("Раз\n\tдва\n\nSuccess"));
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace("  ", "\t").trim_end().into(),
        utf16,
    ];
    for form in forms {
        let commit =
            repo.write("workflows/обзор.json", form(&json)).write("playbooks/правила.md", form(playbook)).commit();
        assert_eq!(
            (text(), repo.flowpin("status --format json").json()["deployed"].clone()),
            (clean.clone(), json!(commit))
        );
    }
    assert_eq!(repo.releases().len(), 2);
    repo.write("playbooks/правила.md", b"caf\xe9").flowpin("check").exits(1).says("not UTF-8");
}

#[test]
fn files_past_a_limit_are_refused_by_name() {
    let repo = Repo::empty();
    let many: Vec<Value> = (0..5_001).map(|index| json!({"id": format!("n{index}"), "type": "end"})).collect();
    repo.put("many", &with(saying("a"), "/nodes", many.into())).put("large", &saying(&"x".repeat(3 << 20)));
    repo.write("workflows/deep.json", "[".repeat(100_000))
        .put("newer", &with(saying("a"), "/metadata/schemaVersion", json!(2)));
    repo.put("cyclic", &with(saying("a"), "/nodes/1/inputSchema", json!({"$ref": "file:///schema.json"}))).commit();
    for arguments in ["check", "status"] {
        repo.flowpin(arguments)
            .says("limit of 5000")
            .says("4 MiB")
            .says("limit of 64")
            .says("schemaVersion 2")
            .says("invalid-schema");
    }
}

#[test]
fn output_that_is_lost_fails_the_command() {
    let repo = Repo::with(&saying("a"));
    for arguments in ["graph w", "check", "status --format json", "explain", "completions bash", "--help"] {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        run(command(BINARY, &repo.path).args(arguments.split(' ')).stdout(full)).exits(2).says("standard output");
    }
}

#[test]
fn the_rules_that_only_a_deploy_reports_are_explained_too() {
    for rule in ["unsigned-commit", "scenario-failed", "undeclared-breaking-change"] {
        Repo::nowhere().flowpin(&format!("explain {rule}")).ok().says("### Good");
    }
}

#[test]
fn a_misnamed_or_damaged_file_is_refused_alike_in_the_work_tree_and_in_a_commit() {
    let channels = "[channels.live]\nw = '1.0.0'";
    let in_utf16 = |text: &str| text.bytes().flat_map(|byte| [byte, 0]).collect::<Vec<u8>>();
    for (path, bytes, rule) in [
        ("channels.TOML", channels.as_bytes(), "misnamed-file"),
        ("Workflows/v.json", saying("v").to_string().as_bytes(), "misnamed-file"),
        ("channels.toml", b"[channel.live]\nw = '1.0.0'", "invalid-config"),
        ("channels.toml", &in_utf16(channels), "damaged-text"),
        ("workflows/v.yaml", &in_utf16("metadata: {}\nnodes: []"), "NUL"),
        ("tests/t.yaml", &in_utf16("workflow: w\nsteps: []"), "NUL"),
        ("tests/t.json", &in_utf16(r#"{"workflow": "w"}"#), "NUL"),
        ("workflows/v.yaml", b"\n", "the file is empty"),
        ("playbooks/p.md", b"caf\xe9", "damaged-text"),
    ] {
        let repo = Repo::with(&saying("a"));
        repo.write(path, bytes).flowpin("check").exits(1).says(rule).says(path);
        repo.commit();
        repo.flowpin("check --rev HEAD").exits(1).says(rule).says(path);
    }
}
