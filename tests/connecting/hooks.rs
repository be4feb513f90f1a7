//! What the hooks do to a run, with the events that Claude Code and Cursor send.

use std::net::TcpListener;

use super::*;
use crate::steering::Team;

#[derive(Clone)]
pub struct Chat {
    machine: Machine,
    client: Client,
    session: &'static str,
}

impl Chat {
    pub fn new(url: &str, token: Option<&str>) -> Self {
        let machine = Machine { token: token.map(str::to_owned), ..Machine::new() };
        machine.connect(&format!("claude --server {url}")).ok();
        Self { machine, client: Client::new(url, token), session: "first" }
    }

    fn of(team: &Team) -> Self {
        Self::new(&team.daemon.url, Some(&team.tokens["agent"]))
    }

    fn another(&self) -> Self {
        Self { session: "second", ..self.clone() }
    }

    fn event(&self, name: &str, fields: Value) -> Value {
        let event = with(with(fields, "/hook_event_name", json!(name)), "/session_id", json!(self.session));
        self.machine.hook(&self.machine.json(".claude/settings.json")["hooks"][name][0]["hooks"][0]["command"], &event)
    }

    fn call(&self, tool: &str, arguments: Value) -> Reply {
        let call = json!({"tool_name": format!("mcp__flowpin__{tool}"), "tool_input": arguments});
        if let Some(why) =
            self.event("PreToolUse", call.clone())["hookSpecificOutput"]["permissionDecisionReason"].as_str()
        {
            return Reply { text: why.to_owned(), failed: true };
        }
        let reply = self.client.call(tool, arguments);
        self.event("PostToolUse", with(call, "/tool_response", json!([{"type": "text", "text": reply.text}])));
        reply
    }

    pub fn start(&self, workflow: &str) -> Reply {
        self.call("start", json!({"workflowId": workflow}))
    }

    fn answer(&self, step: &Reply) -> Reply {
        self.call("step", step.answer(json!({})))
    }

    fn fetch(&self, run: &Reply) -> Reply {
        self.call("session", json!({"action": "current_step", "executionId": run.id()}))
    }

    fn speak(&self) {
        assert_eq!(self.event("UserPromptSubmit", json!({"prompt": "Yes"})), Value::Null);
    }

    /// The reason, if it is held.
    fn stop(&self) -> Option<String> {
        self.event("Stop", json!({}))["reason"].as_str().map(str::to_owned)
    }

    fn resume(&self) -> String {
        let reply = self.event("SessionStart", json!({"source": "compact"}));
        reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    }
}

const REFUSAL: &str = "have said nothing";

fn gate_answers(team: &Team, run: &Reply) -> Vec<Value> {
    team.history(run).iter().filter_map(|event| event.get("gate").cloned()).collect()
}

#[test]
fn a_stop_is_held_once_for_each_task_also_by_hooks_at_once_and_across_a_crash() {
    let repo = Repo::with(&saying("a"));
    let mut daemon = repo.serve();
    let chat = Chat::new(&daemon.url, None);
    let one = chat.start("w");
    let reasons: Vec<_> =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(|| chat.stop())).map(|it| it.join().unwrap()))
            .into_iter()
            .flatten()
            .collect();
    assert!(matches!(&reasons[..], [only] if only.contains(&one.text)), "{reasons:?}");

    daemon.kill();
    let _daemon = Daemon::start(&repo, &format!("--listen {}", &daemon.url["http://".len()..]), &[]);
    chat.call("step", one.answer(json!({"said": 1}))).refuses("VALIDATION ERROR");
    assert_eq!(chat.stop(), None);
    let two = chat.answer(&one);
    assert!(chat.stop().unwrap().contains("a two"));
    chat.answer(&two).completes();
    assert_eq!((chat.stop(), chat.resume()), (None, String::new()));
}

#[test]
fn no_stop_is_held_while_the_run_waits_for_someone_else() {
    let signal =
        json!({"id": "live", "type": "wait", "signal": "deployed", "connections": {"passed": "end", "failed": "end"}});
    let repo = Repo::with(&saying("a"));
    repo.put("gated", &flow(&[gate("one")])).put("locked", &flow(&[lock(), ask("after", "Go on")]));
    repo.put("waiting", &flow(&[signal])).commit();
    let team = Team::serving(repo, "");
    let chat = Chat::of(&team);
    let interrupted = chat.start("w");
    for workflow in ["gated", "waiting", "locked"] {
        let run = chat.start(workflow);
        assert_eq!(chat.stop(), None, "{workflow}");
        if workflow == "locked" {
            team.flowpin("lead", &format!("approve {}", run.id())).ok();
            let given = Reply { text: chat.stop().unwrap(), failed: false }.says("Go on");
            chat.answer(&given).completes();
        }
    }
    chat.fetch(&interrupted);
    assert_eq!(chat.event("Stop", json!({"background_tasks": [{"type": "subagent"}]})), Value::Null);
    chat.call("session", json!({"action": "await-user", "executionId": interrupted.id(), "question": "Which?"})).json();
    assert_eq!(chat.stop(), None);
    chat.answer(&interrupted);
    assert!(chat.stop().is_some());
}

#[test]
fn each_gate_needs_the_user_anew_also_in_a_subgraph_and_after_a_rewind() {
    let repo = Repo::with(&flow(&[ask("work", "Work"), gate("first"), call("child"), ask("last", "Last")]));
    repo.put("child", &flow(&[gate("second")])).commit();
    let team = Team::serving(repo, "");
    let chat = Chat::of(&team);
    let work = chat.start("w");
    chat.speak();
    let first = chat.answer(&work);
    chat.answer(&first).refuses(REFUSAL);
    assert_eq!(chat.answer(&work), first, "a repeat gets its reply");
    chat.speak();
    let second = chat.answer(&chat.fetch(&first));
    chat.answer(&second).refuses(REFUSAL);
    chat.speak();

    team.flowpin("root", &format!("runs rewind {} --to first", work.id())).ok();
    assert!(chat.resume().contains("call `session` with action `current_step`"));
    chat.speak();
    let again = chat.fetch(&work);
    chat.answer(&again).refuses(REFUSAL);
    chat.client.answer(&again, json!({})).says("Ask whether");
    assert_eq!(gate_answers(&team, &work), ["user-spoke", "agents-word"]);
    team.flowpin("root", &format!("runs show {}", work.id()))
        .ok()
        .says("after the user spoke")
        .says("agent's word alone");
}

#[test]
fn a_migrated_run_has_the_gate_of_its_new_version() {
    let (plain, gated) = (ask("ship", "Ship"), gate("ship"));
    let reworded = with(gated.clone(), "/directive", json!("Ask whether to delete it"));
    let repo = Repo::with(&flow(std::slice::from_ref(&plain)));
    let daemon = repo.serve();
    let chat = Chat::new(&daemon.url, None);
    let run = chat.start("w");
    let migrate = |node: Value| {
        repo.put("w", &flow(&[node])).commit();
        repo.flowpin(&format!("runs migrate {}", run.id())).ok();
    };
    for node in [gated, reworded] {
        migrate(node);
        chat.answer(&run).says("Ask whether");
        chat.answer(&run).refuses(REFUSAL);
        chat.speak();
    }
    migrate(plain);
    chat.another().answer(&run).completes();
}

#[test]
fn a_token_that_is_bound_to_a_channel_is_watched_on_that_channels_version() {
    let repo = Repo::with(&flow(&[ask("work", "Old work"), gate("ship")]));
    let daemon = repo.serve();
    repo.put("w", &flow(&[ask("work", "New work"), gate("ship")]));
    repo.write("channels.toml", "[channels.production]\nw = \"1.0.0\"\n").commit();
    let token = repo.flowpin("token create bound --scope run --channel production").ok().line();
    let chat = Chat::new(&daemon.url, Some(&token));
    let work = chat.start("w");
    for text in [chat.stop().unwrap(), chat.resume()] {
        assert!(text.contains("Old work"), "{text}");
    }
    let ship = chat.answer(&work);
    chat.answer(&ship).refuses(REFUSAL);
    chat.speak();
    chat.answer(&ship).completes();
}

#[test]
fn a_step_without_an_attempt_id_takes_the_run_up() {
    let daemon = Repo::with(&flow(&[gate("ship")])).serve();
    let chat = Chat::new(&daemon.url, None);
    let ship = chat.another().start("w");
    chat.event("PreToolUse", json!({"tool_name": "mcp__flowpin__step", "tool_input": {"processId": ship.id()}}));
    chat.speak();
    chat.answer(&ship).completes();
}

#[test]
fn two_conversations_do_not_mix() {
    let team = Team::with(&flow(&[ask("work", "Work"), gate("ship")]));
    let chat = Chat::of(&team);
    let (work, other) = (chat.start("w"), chat.another());
    other.call("session", json!({"action": "history", "executionId": work.id()})).json();
    assert_eq!((other.stop(), other.resume()), (None, String::new()));
    let ship = chat.answer(&work);
    other.speak();
    chat.answer(&ship).refuses(REFUSAL);

    // The run goes with whichever conversation takes it up, as after `/clear`.
    chat.speak();
    other.fetch(&ship);
    chat.speak();
    other.answer(&ship).refuses(REFUSAL);
    assert_eq!(chat.resume(), "");
    other.speak();
    other.answer(&ship).completes();
}

#[test]
fn a_task_that_is_too_long_for_a_hook_is_not_cut() {
    let daemon = Repo::with(&flow(&[ask("short", "Short"), ask("long", &"word ".repeat(3_000))])).serve();
    let chat = Chat::new(&daemon.url, None);
    let short = chat.start("w");
    assert!(chat.resume().ends_with(&short.text));
    chat.answer(&short);
    for text in [chat.resume(), chat.stop().unwrap()] {
        assert!(text.contains("`current_step`") && text.contains(short.id()) && !text.contains("word"), "{text}");
    }
}

#[test]
fn lost_state_comes_back_with_the_next_step_and_state_that_cannot_be_kept_refuses_nothing() {
    let daemon = Repo::with(&flow(&[ask("one", "One"), ask("two", "Two"), gate("ship")])).serve();
    let chat = Chat::new(&daemon.url, None);
    let one = chat.start("w");
    let lose = || std::fs::remove_dir_all(chat.machine.home.path.join(".local")).unwrap();
    lose();
    let two = chat.answer(&one);
    assert!(chat.stop().is_some());
    let ship = chat.answer(&two);
    lose();
    chat.machine.home.write(".local", "in the way");
    let call = json!({"tool_name": "mcp__flowpin__step", "tool_input": ship.answer(json!({}))});
    assert!(chat.event("PreToolUse", call)["systemMessage"].as_str().unwrap().contains("could not write"));
}

#[test]
fn the_user_hears_once_of_a_daemon_that_hangs_and_other_conversations_never_ask_it() {
    let mut daemon = Repo::with(&saying("a")).serve();
    let chat = Chat::new(&daemon.url, None);
    chat.start("w");
    daemon.kill();
    let hanging = TcpListener::bind(&daemon.url["http://".len()..]).unwrap();
    hanging.set_nonblocking(true).unwrap();
    let other = chat.another();
    other.speak();
    assert_eq!((other.stop(), other.resume()), (None, String::new()));
    assert!(hanging.accept().is_err());

    let reply = chat.event("Stop", json!({}));
    assert!(reply["decision"].is_null() && reply["systemMessage"].as_str().unwrap().contains("not watching"));
    assert_eq!(chat.event("Stop", json!({})), Value::Null);
}

#[test]
fn a_hook_with_another_token_says_so_and_touches_nothing() {
    let team = Team::with(&saying("a"));
    let (chat, run) = (Chat::new(&team.daemon.url, Some(&team.tokens["root"])), team.client("agent").start("w"));
    let shown = json!({"tool_name": "mcp__flowpin__start", "tool_response": [{"text": run.text}]});
    assert!(chat.event("PostToolUse", shown)["systemMessage"].as_str().unwrap().contains("has no run"));
    assert_eq!(team.client("agent").kinds(&run), ["started"]);
}

#[test]
fn no_input_makes_a_hook_fail() {
    let chat = Chat::new("http://127.0.0.1:1", None);
    let line = json!(format!("{BINARY} agent-hook claude --server http://127.0.0.1:1"));
    for input in
        [json!(null), json!([1]), json!({"hook_event_name": "PreToolUse", "session_id": "../..", "tool_name": "Bash"})]
    {
        assert_eq!(chat.machine.hook(&line, &input), Value::Null);
    }
}

/// The events are as Cursor's manual gives them.
#[test]
fn cursor_is_held_and_refused_in_its_own_words() {
    let daemon = Repo::with(&flow(&[ask("work", "Work"), gate("ship")])).serve();
    let (machine, client) = (Machine::new(), daemon.client());
    machine.connect(&format!("cursor --server {}", daemon.url)).ok();
    let event = |name: &str, fields: Value| {
        let event = with(with(fields, "/hook_event_name", json!(name)), "/conversation_id", json!("c"));
        machine.hook(&machine.json(".cursor/hooks.json")["hooks"][name][0]["command"], &event)
    };
    let work = client.start("w");
    let result = json!({"content": [{"type": "text", "text": work.text}]}).to_string();
    event("afterMCPExecution", json!({"tool_name": "start", "tool_input": "{}", "result_json": result}));
    assert_eq!(event("stop", json!({"status": "aborted"})), json!({}));
    let follow_up = event("stop", json!({"status": "completed"}))["followup_message"].clone();
    assert_eq!(event("beforeShellExecution", json!({"command": "flowpin approve x"}))["permission"], "deny");

    let step =
        json!({"tool_name": "step", "tool_input": client.answer(&work, json!({})).answer(json!({})).to_string()});
    for (prompt, permission) in [(follow_up, json!("deny")), (json!("Yes"), Value::Null)] {
        assert_eq!(event("beforeSubmitPrompt", json!({"prompt": prompt})), json!({"continue": true}));
        assert_eq!(event("beforeMCPExecution", step.clone())["permission"], permission);
    }
}
