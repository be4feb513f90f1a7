//! The language server: its protocol, and a real editor.

mod client;

use self::client::Editor;
use crate::support::*;

const FIX: &str = "team/workflows/fix.yaml";
const PLAYBOOK: &str = "team/playbooks/repairs.md";
const SCENARIO: &str = "team/tests/fix.json";
const CALLER: &str = "team/workflows/ship.json";

const WORKFLOW: &str = "\
metadata: {name: Fix, version: 1.0.0, description: Fix the build.}
variableRegistry:
  goal: {type: string, description: What to aim for, default: green}
nodes:
  - {id: start, type: start, connections: {default: build}}
  - id: build
    type: agent-directive
    directive: |
      Build it.
      Aim 😀 for {{goal}}.
    completionCondition: Done
    inputSchema: {properties: {errors: {type: integer, description: How many}}}
    cases:
      - when: errors == 0
        output: clean
    connections: {clean: end, success: repair}
  - id: repair
    type: agent-directive
    directive: Fix 😀 {{build.errors}} errors. {{playbook:repairs}}
    completionCondition: Done
    inputSchema: {properties: {summary: {type: string}}}
    connections:
      success: end
  - {id: end, type: end, finalOutput: [goal]}
";

/// The project is a subfolder of the workspace, and its files are saved with a byte order mark and CRLF.
fn workspace() -> Repo {
    let folder = Repo::nowhere().beside("my wörk");
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let caller = flow(&[with(call("fix"), "/inputMapping", json!({"runUrl": "goal"}))]);
    folder.write(FIX, saved(WORKFLOW)).write(CALLER, saved(&format!("{caller}\n")));
    folder.write(PLAYBOOK, saved("---\ndescription: How to repair\n---\nMind 😀 {{goal}}.\n"));
    folder.write(SCENARIO, saved(r#"{"workflow": "fix", "variables": {"goal": "😀"}, "start": {"node": "build"}}"#));
    folder.write("team/flowpin.toml", "");
    folder
}

fn changed(old: &str, new: &str) -> String {
    assert!(WORKFLOW.contains(old), "{old}");
    WORKFLOW.replacen(old, new, 1).replace('\n', "\r\n")
}

fn labels(editor: &mut Editor, path: &str, marked: &str) -> Vec<String> {
    let items = editor.ask("completion", path, marked, json!({})).unwrap();
    items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn diagnostics_follow_the_unsaved_text_across_files() {
    let mut editor = Editor::start(&workspace());
    editor.write(FIX, &changed("for {{goal}}", "for {{gaol}}"));
    let found = editor.errors(FIX, &["undefined-name"]).remove(0);
    assert_eq!(editor.slice(FIX, &found["range"]), "{{gaol}}");
    assert_eq!(found["message"], "nothing defines `gaol`\nhint: did you mean `goal`?");

    editor.write(FIX, &WORKFLOW.replace("build", "make"));
    editor.errors(FIX, &[]);
    let found = editor.errors(SCENARIO, &["scenario-failed"]).remove(0);
    assert_eq!(editor.slice(SCENARIO, &found["range"]), "\"build\"");

    editor.close(FIX);
    editor.errors(SCENARIO, &[]);
}

#[test]
fn a_byte_order_mark_in_the_editors_text_counts_as_a_column() {
    let mut editor = Editor::start(&workspace());
    editor.write(CALLER, &editor.folder.read(CALLER).replace("\"fix\"", "\"fox\""));
    let found = editor.errors(CALLER, &["missing-workflow"]).remove(0);
    assert_eq!(editor.slice(CALLER, &found["range"]), "\"fox\"");
}

#[test]
fn a_change_on_disk_is_seen() {
    let mut editor = Editor::start(&workspace());
    editor.write(FIX, WORKFLOW);
    editor.errors(FIX, &[]);
    editor.folder.remove(PLAYBOOK);
    editor.write(FIX, WORKFLOW);
    editor.errors(FIX, &["missing-playbook"]);
}

#[test]
fn each_file_belongs_to_its_own_project_or_to_none() {
    let folder = workspace();
    let foreign = [".github/workflows/ci.yml", "team/README.md", "loose.json"];
    folder.write("other/workflows/fix.yaml", WORKFLOW).write(foreign[0], "on: push");
    let mut editor = Editor::start(&folder);
    for path in foreign {
        assert_eq!(editor.ask("hover", path, "nodes: [‸", json!({})), Ok(Value::Null));
    }
    editor.write(FIX, WORKFLOW);
    editor.write("other/workflows/fix.yaml", WORKFLOW);
    editor.errors("other/workflows/fix.yaml", &["missing-playbook"]);
    editor.errors(FIX, &[]);
    assert_eq!(foreign.map(|path| editor.has_heard_of(path)), [false; 3]);
}

#[test]
fn the_unsaved_settings_say_what_is_excluded() {
    let folder = workspace();
    folder.write("team/flowpin.toml", "exclude = [\"workflows/old.json\"]").write("team/workflows/old.json", "{");
    let mut editor = Editor::start(&folder);
    editor.write(FIX, WORKFLOW);
    editor.errors(FIX, &[]);
    assert_eq!(editor.ask("hover", FIX, "‸", json!({})), Ok(Value::Null));
    assert!(!editor.has_heard_of("team/workflows/old.json"));
    editor.write("team/flowpin.toml", "");
    editor.errors("team/workflows/old.json", &["json-syntax"]);
}

#[test]
fn completion_offers_what_a_run_can_have_at_that_point() {
    let mut editor = Editor::start(&workspace());
    let mut at = |old: &str, new: &str| labels(&mut editor, FIX, &changed(old, new));
    let built_in = ["executionId", "workflowId", "runUrl"];
    let after_build = [&["goal", "errors", "build.errors"][..], &built_in].concat();
    assert_eq!(at("for {{goal}}", "for {{‸"), [&["goal"][..], &built_in].concat());
    assert_eq!(at("Fix 😀 {{build.errors}}", "\"Fix {{#if ‸"), after_build);
    assert_eq!(at("when: errors == 0", "when: errors == 0 and (‸"), after_build);
    assert!(at("[goal]}", "[goal, ‸").contains(&"repair.summary".to_owned()));
    assert_eq!(at("success: end", "success: ‸"), ["start", "build", "repair", "end"]);
    assert_eq!(at("success: repair}", "success: re‸"), ["start", "build", "repair", "end"]);
    assert_eq!(at("{{playbook:repairs}}", "{{playbook:‸"), ["repairs"]);
    assert_eq!(at("Build it.", "success: ‸"), [""; 0]);
    assert_eq!(at("Build it.", "\\{{‸"), [""; 0]);
    editor.close(FIX);
    assert!(labels(&mut editor, PLAYBOOK, "Mind {{‸").contains(&"build.errors".to_owned()));
    assert_eq!(labels(&mut editor, SCENARIO, r#"{"workflow": "fix", "variables": {"‸"#), ["goal"]);
}

#[test]
fn completion_replaces_what_is_typed_while_the_text_doesnt_parse() {
    let mut editor = Editor::start(&workspace());
    let caller = editor.text(CALLER);
    let half = format!("{}\"graphId\":\"f‸", caller.split_once("\"graphId\"").unwrap().0);
    let items = editor.ask("completion", CALLER, &half, json!({})).unwrap();
    assert!(editor.edited(CALLER, &[items[0]["textEdit"].clone()]).ends_with("\"graphId\":\"fix"));

    // This file is new, so no earlier text of it has parsed.
    let path = "team/workflows/new.yaml";
    let half = changed("directive: Fix 😀 {{build.errors}} errors. {{playbook:repairs}}", "expressions: [n = run-b‸");
    let items = editor.ask("completion", path, &half.replace("build", "run-build"), json!({})).unwrap();
    let item = items.as_array().unwrap().iter().find(|item| item["label"] == "run-build.errors").unwrap();
    assert!(editor.edited(path, &[item["textEdit"].clone()]).contains("[n = {run-build.errors}\r\n"));
}

#[test]
fn hover_says_what_a_name_is() {
    let mut editor = Editor::start(&workspace());
    for (old, new, said) in [
        ("{{goal}}", "{{go‸al}}", "variable goal: string\n\nWhat to aim for\n\nDefault: \"green\""),
        ("when: errors", "when: errors‸", "variable errors: integer\n\nHow many\n\nSet by: `build`"),
        ("success: end", "success: ‸end", "node end: end"),
        (":repairs", ":rep‸airs", "playbook repairs\n\nHow to repair\n\nMind 😀 {{goal}}."),
    ] {
        assert_eq!(editor.ask("hover", FIX, &changed(old, new), json!({})).unwrap()["contents"]["value"], said);
    }
    assert_eq!(editor.ask("hover", FIX, &changed("Build it", "Bui‸ld it"), json!({})), Ok(Value::Null));
}

#[test]
fn definition_and_references_cross_files() {
    let mut editor = Editor::start(&workspace());
    let caller = editor.text(CALLER);
    for (path, marked, place) in [
        (FIX, changed("success: repair", "success: rep‸air"), "team/workflows/fix.yaml:17 repair"),
        (FIX, changed("build.errors", "bu‸ild.errors"), "team/workflows/fix.yaml:6 build"),
        (FIX, changed("build.errors", "build.err‸ors"), "team/workflows/fix.yaml:12 errors"),
        (FIX, changed(":repairs", ":‸repairs"), "team/playbooks/repairs.md:1 "),
        (PLAYBOOK, "Mind 😀 {{g‸oal}}.".to_owned(), "team/workflows/fix.yaml:3 goal"),
        (CALLER, caller.replace("\"goal", "\"g‸oal"), "team/workflows/fix.yaml:3 goal"),
        (CALLER, caller.replace("\"fix", "\"f‸ix"), "team/workflows/fix.yaml:1 "),
    ] {
        let found = editor.ask("definition", path, &marked, json!({})).unwrap();
        assert_eq!(editor.places(&found), [place]);
    }
    editor.close(PLAYBOOK);
    let params = json!({"context": {"includeDeclaration": false}});
    let found = editor.ask("references", FIX, &changed("goal:", "‸goal:"), params).unwrap();
    let expected = [(PLAYBOOK, 4), (SCENARIO, 1), (FIX, 10), (FIX, 24), (CALLER, 1)];
    assert_eq!(editor.places(&found), expected.map(|(path, line)| format!("{path}:{line} goal")));
}

#[test]
fn skills_and_imported_names_are_completed_and_followed() {
    let folder = workspace();
    let source = folder.beside("source");
    crate::imports::publish(&source, "", "first");
    source.git("init -qb main").ok();
    source.commit();
    folder.git("init -qb main").ok();
    run(command(BINARY, &folder.path.join("team")).args([
        "import",
        "add",
        source.text(),
        "review",
        "--as",
        "platform",
    ]))
    .ok();
    crate::skills::add_skill(&folder, "team/skills/ours", "first");
    let mut editor = Editor::start(&folder);
    let tag = |tag: &str| changed("{{playbook:repairs}}", tag);
    let calling = |id: &str| flow(&[call(id)]).to_string();

    let skills = labels(&mut editor, FIX, &tag("{{skill:‸"));
    assert!(["@platform/tidy", "ours", "ours/scripts/check.sh"].iter().all(|it| skills.contains(&it.to_string())));
    assert!(labels(&mut editor, FIX, &tag("{{playbook:@pl‸")).contains(&"@platform/tone".to_owned()));
    assert!(labels(&mut editor, CALLER, &calling("pl‸")).contains(&"platform/review".to_owned()));
    let theirs = "team/imports/platform/workflows/review.json";
    for (path, marked, place) in [
        (FIX, tag("{{skill:o‸urs}}"), "team/skills/ours/SKILL.md"),
        (FIX, tag("{{skill:@platform/ti‸dy}}"), "team/imports/platform/skills/tidy/SKILL.md"),
        (FIX, tag("{{playbook:@platform/to‸ne}}"), "team/imports/platform/playbooks/tone.md"),
        (CALLER, calling("platform/rev‸iew"), theirs),
        (theirs, folder.read(theirs).replace(":tone", ":to‸ne"), "team/imports/platform/playbooks/tone.md"),
    ] {
        let found = editor.ask("definition", path, &marked, json!({})).unwrap();
        assert_eq!(editor.places(&found), [format!("{place}:1 ")]);
    }
}

#[test]
fn renaming_edits_open_and_closed_files_or_says_why_not() {
    let mut editor = Editor::start(&workspace());
    let marked = format!("# Not saved yet\r\n{}", changed("{{goal}}", "{{g‸oal}}"));
    let prepared = editor.ask("prepareRename", FIX, &marked, json!({})).unwrap();
    assert_eq!(editor.slice(FIX, &prepared["range"]), "goal");
    let edit = editor.ask("rename", FIX, &marked, json!({"newName": "цель"})).unwrap();
    for path in [FIX, PLAYBOOK, SCENARIO, CALLER] {
        let edits = edit["changes"][editor.uri(path)].as_array().unwrap();
        assert_eq!(editor.edited(path, edits), editor.text(path).replace("goal", "цель"));
    }
    let mut refusal =
        |marked: &str, name: &str| editor.ask("rename", FIX, marked, json!({"newName": name})).unwrap_err();
    assert_eq!(refusal(&marked, "build"), "`fix` already has a node `build`; choose another name");
    assert_eq!(refusal("nodes: [‸", "a"), "the file doesn't parse; fix its errors first");
}

#[test]
fn the_server_outlives_wrong_messages_and_ends_when_asked() {
    let mut editor = Editor::start(&workspace());
    assert_eq!(editor.request("textDocument/unheardOf", json!({})), Err("no method `textDocument/unheardOf`".into()));
    assert!(editor.request("textDocument/hover", json!({})).unwrap_err().starts_with("the parameters are wrong"));
    editor.notify("$/cancelRequest", json!({"id": 1}));
    for (cut, _) in WORKFLOW.char_indices().step_by(7) {
        let marked = format!("{}‸", &WORKFLOW[..cut]);
        for method in ["completion", "hover"] {
            editor.ask(method, FIX, &marked, json!({})).unwrap();
        }
    }
    assert_eq!(editor.request("shutdown", Value::Null), Ok(Value::Null));
    assert_eq!(editor.exit_code(), Some(0));
    assert_eq!(Editor::start(&workspace()).exit_code(), Some(1));
}

#[test]
#[ignore = "needs `nvim`, 0.11 or later, on the PATH"]
fn neovim_gets_a_diagnostic_completes_jumps_and_renames() {
    let folder = workspace();
    let before = [FIX, PLAYBOOK, SCENARIO, CALLER].map(|path| (path, folder.read(path)));
    let manual = include_str!("../docs/editors.md");
    let set_up = manual.split_once("```lua\n").and_then(|(_, rest)| rest.split_once("```")).unwrap().0;
    folder.write("session.lua", [set_up, include_str!("editor/neovim.lua")].concat());
    let programs = std::path::Path::new(BINARY).parent().unwrap().display();
    let mut nvim = command("timeout", &folder.path);
    nvim.env("HOME", &folder.path).env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
    run(nvim.args(["180", "nvim", "--clean", "--headless", "-n", "-S", "session.lua"])).ok().says("the session passed");
    for (path, text) in before {
        assert_eq!(folder.read(path).trim_end(), text.replace("goal", "aim").trim_end());
    }
}

#[test]
fn closed_files_are_named_as_the_editor_spells_the_folder_and_a_shutdown_ends_all_requests() {
    let folder = Repo::nowhere().beside("[old] agents");
    folder.put("w", &saying("a")).write("workflows/[v].json", "{");
    let mut editor = Editor::start(&folder);
    editor.write("workflows/w.json", &saying("a").to_string());
    assert!(editor.uri("workflows/[v].json").ends_with("%5Bold%5D%20agents/workflows/%5Bv%5D.json"));
    editor.errors("workflows/[v].json", &["json-syntax"]);
    editor.request("shutdown", Value::Null).unwrap();
    assert!(editor.request("textDocument/hover", json!({})).unwrap_err().contains("shut down"));
    editor.notify("exit", Value::Null);
    assert_eq!(editor.exit_code(), Some(0));
}
