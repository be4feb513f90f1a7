//! What `connect` does to a client's files.

use super::*;

const CLIENTS: [&str; 5] = ["claude", "codex", "gemini", "copilot", "cursor"];
/// Nothing listens there.
const DOWN: &str = "--server http://127.0.0.1:1";

fn files(folder: &Repo) -> Vec<(String, String)> {
    let entries = walkdir::WalkDir::new(&folder.path).sort_by_file_name().into_iter().flatten();
    let paths = entries.filter(|it| it.file_type().is_file()).map(|it| it.path().display().to_string());
    paths.filter(|path| !path.contains("/.git/")).map(|path| (path.clone(), folder.read(&path))).collect()
}

#[test]
fn connecting_can_be_repeated_and_undone_and_keeps_all_else() {
    let machine = Machine::new();
    let own_hook = r#"[{ "hooks": [{"type": "command", "command": "say flowpin"}] }]"#;
    let servers =
        "{\r\n\t\"big\": 1.50e300,\r\n\t\"mcpServers\": {\r\n\t\t\"other\": {\"command\": \"x\"}\r\n\t}\r\n}\r\n";
    for path in [".claude.json", ".copilot/mcp-config.json", ".cursor/mcp.json"] {
        machine.home.write(path, servers);
    }
    for path in [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"] {
        let hooks =
            format!("\"hooks\": {{\n    \"SessionStart\": [\n      {}\n    ]\n  }}", &own_hook[1..own_hook.len() - 1]);
        machine.home.write(path, format!("\u{feff}{{\n  // Mine\n  \"caf\\u00e9\": true,\n  {hooks}\n}}\n"));
    }
    machine.home.write(".codex/config.toml", "model = 'm' # Mine\r\n\r\n[mcp_servers.other]\r\ncommand = 'x'\r\n");
    machine.home.write(".gemini/GEMINI.md", "Be brief.\n");
    let before = files(&machine.home);
    for client in CLIENTS {
        machine.connect(&format!("{client} {DOWN}")).ok().says("Set the MCP server").says("could not reach the daemon");
        let connected = files(&machine.home);
        machine.connect(client).ok().says("Nothing was changed");
        assert_eq!(files(&machine.home), connected);

        machine.connect(&format!("{client} --server http://127.0.0.1:2/mcp/")).ok();
        let moved = connected.iter().map(|(path, text)| (path.clone(), text.replace("0.1:1", "0.1:2")));
        assert_eq!(files(&machine.home), moved.collect::<Vec<_>>());

        machine.connect(&format!("{client} --remove")).ok().says("Removed");
        assert_eq!(files(&machine.home), before, "{client}");
        machine.connect(&format!("{client} --remove")).ok().says("has nothing of flowpin's");
    }
}

#[test]
fn a_projects_files_hold_no_secret_and_no_path() {
    let (machine, project) = (Machine { token: Some("s3cret".into()), ..Machine::new() }, Repo::empty());
    project.write("src/code", "");
    for client in CLIENTS {
        machine.connect_in(&project.beside("repo/src"), &format!("{client} --project {DOWN}")).ok().says("Trust");
    }
    let all: String = files(&project).into_iter().map(|(_, text)| text).collect();
    assert_eq!(all.matches("FLOWPIN_TOKEN").count(), CLIENTS.len());
    assert!(!all.contains("s3cret") && !all.contains(BINARY) && project.read(".mcp.json").contains("/mcp"));
    assert_eq!(files(&machine.home), []);
    for url in ["http://me:s3cret@127.0.0.1:1", "http://127.0.0.1:1/?token=s3cret", "127.0.0.1:1"] {
        let refused = machine.connect_in(&project, &format!("claude --project --server {url}")).exits(2);
        assert!(!refused.stderr.contains("s3cret"));
    }
    for client in CLIENTS {
        machine.connect_in(&project, &format!("{client} --project --remove")).ok();
    }
    assert_eq!(files(&project).len(), 1);
}

#[test]
fn a_file_that_cannot_be_edited_safely_leaves_all_as_they_were() {
    let with_token =
        r#"{"mcpServers": {"flowpin": {"url": "http://127.0.0.1:3/mcp", "headers": {"Authorization": "Bearer t"}}}}"#;
    for (path, text, cause) in [
        (".claude/settings.json", r#"{"hooks": "#, "not valid JSON"),
        (".claude/settings.json", r#"{"hooks": {"Stop": {}}}"#, "`hooks.Stop` is no list"),
        (".claude/settings.json", "[]", "no JSON object"),
        (".claude.json", r#"{"mcpServers": {"flowpin": {"command": "flowpin"}}}"#, "runs a command"),
        (".claude.json", with_token, "a token for another daemon"),
    ] {
        let machine = Machine::new();
        machine.home.write(path, text);
        assert_ne!(machine.connect(&format!("claude {DOWN}")).says(path).says(cause).code, 0);
        assert_eq!(files(&machine.home).into_iter().map(|(_, text)| text).collect::<Vec<_>>(), [text]);
    }
}

#[test]
fn a_check_names_what_is_wrong() {
    let (repo, mut machine) = (Repo::with(&saying("a")), Machine::new());
    let mut daemon = repo.serve();
    machine.connect("claude --check").exits(1).says("has no server `flowpin`");
    machine.connect(&format!("claude --server {}", daemon.url)).ok();
    machine.connect("claude --check").ok().says("reaches the daemon");
    machine.connect(&format!("claude --check {DOWN}")).exits(1).says("and not for");

    let settings = machine.home.read(".claude/settings.json");
    for (old, new, cause) in [
        ("\"Stop\"", "\"Stopped\"", "missing or changed"),
        (BINARY, "/gone/flowpin", "can't be started"),
        ("\"hooks\": {", "\"disableAllHooks\": true, \"hooks\": {", "switches all hooks off"),
    ] {
        machine.home.write(".claude/settings.json", settings.replace(old, new));
        machine.connect("claude --check").exits(1).says(cause);
    }
    machine.home.write(".claude/settings.json", settings);

    let token = repo.flowpin("token create agent --scope run --format json").ok().json()["token"].clone();
    machine.connect("claude --check").exits(1).says("needs a token");
    machine.token = token.as_str().map(str::to_owned);
    machine.connect("claude --check").exits(1).says("doesn't send it");
    machine.connect("claude").ok();
    machine.connect("claude --check").ok();
    daemon.kill();
    machine.connect("claude --check").exits(1).says("could not reach the daemon");
}

#[test]
fn other_entries_and_settings_that_get_in_the_way_are_named() {
    let (daemon, machine) = (Repo::with(&saying("a")).serve(), Machine::new());
    let (own, folder) = (json!({"url": format!("{}/mcp", daemon.url)}), machine.home.path.canonicalize().unwrap());
    let local = |entry: Value| json!({"projects": {folder.to_str().unwrap(): {"mcpServers": {"flowpin": entry}}}});
    for (client, file, settings, cause) in [
        ("claude", ".claude.json", local(json!({"url": "http://127.0.0.1:1/mcp"})), Some("in this folder instead")),
        ("claude", ".claude.json", local(json!({"command": "flowpin"})), Some("in this folder instead")),
        ("claude", ".claude.json", local(own.clone()), None),
        ("claude", ".claude.json", json!({"mcpServers": {"wf": own}}), Some("is the same daemon")),
        ("gemini", ".gemini/settings.json", json!({"hooksConfig": {"disabled": ["flowpin"]}}), Some("hooks off")),
        ("gemini", ".gemini/settings.json", json!({"mcp": {"allowed": ["github"]}}), Some("the server off")),
        ("gemini", ".gemini/settings.json", json!({"mcp": {"allowed": ["flowpin"]}}), None),
    ] {
        machine.home.write(file, settings.to_string());
        machine.connect(&format!("{client} --server {}", daemon.url)).ok();
        let checked = machine.connect(&format!("{client} --check"));
        match cause {
            Some(cause) => checked.exits(1).says(cause),
            None => checked.ok(),
        };
    }
}

#[test]
fn a_hook_whose_program_is_gone_refuses_nothing_and_says_so_at_the_start() {
    let machine = Machine::new();
    machine.connect(&format!("copilot {DOWN}")).ok();
    let hooks: Value =
        serde_json::from_str(&machine.home.read(".copilot/hooks/flowpin.json").replace(BINARY, "/gone")).unwrap();
    assert_eq!(machine.hook(&hooks["hooks"]["PreToolUse"][0]["bash"], &json!({})), Value::Null);
    assert!(machine.hook(&hooks["hooks"]["SessionStart"][0]["bash"], &json!({})).to_string().contains("could not run"));
}
