use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::model::decision::Choice;
use crate::model::rehearse::{CapturedEffects, Sandbox};
use crate::model::workflow::file::{Content, Role};
use crate::model::workflow::scenario::Action;
use crate::model::workflow::{File, expression, template};

/// A workflow that goes from `start` to the first of the nodes. `end` is added.
fn flow(registry: Value, nodes: Value) -> Value {
    let mut all = vec![json!({"id": "start", "type": "start", "connections": {"default": nodes[0]["id"]}})];
    all.extend(value::items(&nodes).iter().cloned());
    all.push(json!({"id": "end", "type": "end", "finalOutput": ["n", "nothing"]}));
    json!({"metadata": {"name": "T", "version": "1.0.0", "description": ""}, "variableRegistry": registry, "nodes": all})
}

fn ask(id: &str, text: &str, properties: Value, next: &str) -> Value {
    json!({"id": id, "type": "agent-directive", "directive": text, "inputSchema": {"properties": properties}, "connections": {"success": next}})
}

fn show(text: &str) -> Value {
    json!({"id": "show", "type": "agent-directive", "directive": text, "connections": {"success": "end"}})
}

fn try_start(files: &[(&str, Value)], variables: Value, delivery: Delivery) -> Result<Sandbox, Refusal> {
    let catalog = Arc::new(Catalog::of(files));
    assert!(catalog.files().iter().all(|file| file.faults.is_empty()), "{:?}", catalog.files()[0].faults);
    Sandbox::start(&catalog, "w", "run-1", Cause::Start(variables.as_object().unwrap()), CapturedEffects::new(delivery))
}

fn start(workflow: Value) -> Sandbox {
    try_start(&[("workflows/w.json", workflow)], json!({}), Delivery::Delivered).unwrap()
}

impl Sandbox {
    #[track_caller]
    fn task(&self) -> &str {
        match &self.outcome {
            Outcome::Paused(prompt) => &prompt.task,
            Outcome::Finished(..) => panic!("the run has finished"),
        }
    }

    #[track_caller]
    fn answer(&mut self, answer: Value) -> &mut Self {
        self.act(&Action::Answer(answer)).unwrap();
        self
    }

    #[track_caller]
    fn refuses(&mut self, action: Action) -> String {
        let node = self.state.node();
        let refusal = self.act(&action).expect_err("a refusal").to_string();
        assert_eq!(self.state.node(), node);
        refusal
    }
}

fn is(path: &str, value: Value) -> Value {
    json!({"operator": "eq", "left": {"contextPath": path}, "right": value})
}

#[test]
fn start_layers_defaults_initial_data_and_the_callers_variables() {
    let registry = json!({"a": {"type": "string", "default": "A"}, "b": {"type": "string", "default": "B"}, "n": {"type": "integer"}});
    let mut workflow =
        flow(registry, json!([show("{{a}} {{b}} {{c}} {{n}} {{executionId}} {{workflowId}} {{runUrl}}")]));
    workflow["nodes"][0]["initialData"] =
        json!({"variables": {"b": {"value": "{{a}}!"}, "c": {"description": "no value"}}});
    let files = [("workflows/w.json", workflow)];
    let mut run = try_start(&files, json!({"n": 4}), Delivery::Delivered).unwrap();
    assert_eq!(run.task(), "A A! [[UNDEFINED_VARIABLE]] 4 run-1 w /runs/run-1");
    assert!(
        matches!(&run.answer(json!(null)).outcome, Outcome::Finished(_, output) if json!(output) == json!({"n": 4}))
    );
    for (variables, cause) in [(json!({"n": "4"}), "n: \"4\" is not of type"), (json!({"bb": 1}), "did you mean `b`")] {
        let refusal = try_start(&files, variables, Delivery::Delivered).err().unwrap().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn answers_are_closed_merged_and_made_global_by_the_rule() {
    let mut first = ask(
        "ask",
        "{{ask}} {{listed}} {{unlisted}} {{free}}",
        json!({"unlisted": {}, "free": {"properties": {"x": {}}}}),
        "ask",
    );
    first["inputSchema"]["globalInputs"] = json!(["listed"]);
    let registry = json!({"listed": {"type": "integer"}, "unlisted": {"type": "string", "default": "kept"}});
    let mut run = start(flow(registry, json!([first])));
    let refusal = run.refuses(Action::Answer(json!({"listed": "1", "free": {"y": 1}, "other": 1})));
    assert!(
        ["listed:", "free.y: is not in the schema", "other:"].iter().all(|fault| refusal.contains(fault)),
        "{refusal}"
    );
    run.answer(json!({"listed": 1, "unlisted": "own"})).answer(json!(r#"{"free": {"x": 2}}"#));
    assert_eq!(run.task(), r#"{"listed":1,"unlisted":"own","free":{"x":2}} 1 kept {"x":2}"#);
}

#[test]
fn a_global_named_like_its_node_is_the_global() {
    let mut node = ask("risks", "List them", json!({}), "show");
    node["inputSchema"]["globalInputs"] = json!(["risks"]);
    let mut run = start(flow(json!({"risks": {"type": "array"}}), json!([node, show("{{risks}}")])));
    assert_eq!(run.answer(json!({"risks": ["a"]})).task(), "[a]");
}

#[test]
fn a_node_without_a_schema_takes_only_an_empty_answer() {
    let mut run = start(flow(json!({}), json!([show("Go")])));
    assert!(run.refuses(Action::Answer(json!({"a": 1}))).contains("not in the schema"));
    assert!(run.refuses(Action::Answer(json!("done"))).contains("object"));
    assert!(run.answer(json!("  ")).is_finished());
}

#[test]
fn expressions_and_cases_see_the_answer_and_take_effect_whole() {
    let mut node = ask("ask", "n={{n}}", json!({"by": {"type": "number"}}), "ask");
    node["expressions"] = json!(["n = n + 1", "n = n + 1 / by"]);
    node["cases"] = json!([{"when": is("n", json!(4)), "output": "four"}]);
    node["connections"]["four"] = "show".into();
    let registry = json!({"n": {"type": "integer", "default": 0}, "by": {"type": "number", "default": 9}});
    let mut run = start(flow(registry.clone(), json!([node, show("done {{n}}")])));
    assert!(run.refuses(Action::Answer(json!({"by": 0}))).contains("division by zero"));
    assert!(run.refuses(Action::Answer(json!({"by": 2}))).contains("doesn't fit the schema of `n`"));
    assert_eq!(run.answer(json!({"by": 1})).task(), "n=2");
    assert_eq!(run.answer(json!({"by": 1})).task(), "done 4");

    node["connections"]["error"] = "show".into();
    let mut run = start(flow(registry, json!([node, show("{{n}} {{expressionError}}")])));
    assert_eq!(run.answer(json!({"by": 0})).task(), "0 `n = n + 1 / by`: division by zero");
}

#[test]
fn conditions_route_and_a_loop_without_a_pause_hits_the_limit() {
    let counting = |limit: u32| {
        flow(
            json!({"n": {"type": "integer", "default": 0}}),
            json!([
                ask("ask", "Go", json!({}), "add"),
                {"id": "add", "type": "expression", "expressions": ["n = {n} + 1"], "connections": {"default": "test"}},
                {"id": "test", "type": "condition", "condition": is("n", json!(limit)), "connections": {"true": "show", "false": "add"}},
                show("{{n}}"),
            ]),
        )
    };
    assert_eq!(start(counting(4_000)).answer(json!({})).task(), "4000");
    assert!(start(counting(6_000)).refuses(Action::Answer(json!({}))).contains("limit of 10000 nodes"));
}

fn locked() -> Sandbox {
    let escape = json!({"id": "escape", "type": "teleport", "hint": "Lost?", "directive": "Replan", "connections": {"success": "ask"}});
    let lock = json!({"id": "gate", "type": "lock", "reason": "Ship {{what}}", "connections": {"unlocked": "ask"}});
    let mut workflow = flow(
        json!({"n": {"type": "integer"}}),
        json!([ask("ask", "What?", json!({"what": {}}), "gate"), lock, escape]),
    );
    workflow["runtimePolicy"] = json!({"externalVariableWrites": {"n": {}}});
    start(workflow)
}

#[test]
fn a_teleport_is_listed_and_reached_from_a_pause() {
    let mut run = locked();
    assert!(matches!(&run.outcome, Outcome::Paused(prompt) if prompt.teleports == [("escape".into(), "Lost?".into())]));
    assert!(run.refuses(Action::Teleport("gate".into())).contains("not a teleport"));
    run.act(&Action::Teleport("escape".into())).unwrap();
    assert_eq!(run.task(), "Replan");
    assert_eq!(run.answer(json!({})).task(), "What?");
}

#[test]
fn only_an_approval_passes_a_lock_and_each_arrival_makes_a_new_one() {
    let mut run = locked();
    for _ in 0..2 {
        assert!(run.answer(json!({"what": "v2"})).task().contains("Ship v2"));
        let set = Action::SetVariables(Object::from_iter([("n".into(), 1.into())]));
        for action in [
            Action::Answer(json!({})),
            Action::Answer(json!({"pin": "000000"})),
            Action::Teleport("escape".into()),
            set,
        ] {
            run.refuses(action);
        }
        run.act(&Action::Decide(Decision::rehearsed(Choice::Approved, None))).unwrap();
        assert_eq!(run.task(), "What?");
    }
}

#[test]
fn a_pin_opens_a_lock_within_its_tries() {
    let request = LockRequest { place: "w/gate".into(), reason: "why".into(), approvers: Vec::new(), quorum: 1 };
    let mut lock = Lock::new("id".into(), request).opened_by("123456");
    assert!(!json!(lock).to_string().contains("123456"));
    assert_eq!(lock.try_pin("1"), Err(PinError::Wrong(4)));
    assert_eq!(lock.clone().try_pin("123456"), Ok(()));
    (0..4).for_each(|_| assert!(lock.try_pin("1").is_err()));
    assert_eq!(lock.try_pin("123456"), Err(PinError::Exhausted));
}

fn calling(connections: Value) -> Value {
    let call = json!({"id": "call", "type": "subgraph", "graphId": "child", "inputMapping": {"rule": "given", "unset": "own"},
        "outputMapping": {"work.said": "result.said"}, "connections": connections});
    flow(
        json!({"n": {"type": "integer", "default": 7}, "rule": {"type": "string", "default": "n is {{n}}"}}),
        json!([call, show("{{result}} {{own}}")]),
    )
}

#[test]
fn a_subgraph_has_its_own_variables_and_maps_both_ways() {
    let child = flow(
        json!({"own": {"type": "string", "default": "mine"}}),
        json!([ask("work", "{{given}}, {{own}}, {{n}}", json!({"said": {}}), "end")]),
    );
    let files = [("workflows/w.json", calling(json!({"success": "show"}))), ("workflows/child.json", child)];
    let mut run = try_start(&files, json!({}), Delivery::Delivered).unwrap();
    assert_eq!((run.task(), run.state.node().as_str()), ("n is 7, mine, [[UNDEFINED_VARIABLE]]", "child/work"));
    assert_eq!(run.answer(json!({"said": "{{n}}"})).task(), r#"{"said":"{{n}}"} [[UNDEFINED_VARIABLE]]"#);
}

#[test]
fn a_failing_child_takes_the_callers_error_connection_and_recursion_is_bounded() {
    let failing = flow(
        json!({}),
        json!([{"id": "x", "type": "expression", "expressions": ["a = 1 / 0"], "connections": {"default": "end"}}]),
    );
    let files =
        [("workflows/w.json", calling(json!({"success": "end", "error": "show"}))), ("workflows/child.json", failing)];
    assert_eq!(try_start(&files, json!({}), Delivery::Delivered).unwrap().state.node(), "show");
    let files = [
        ("workflows/w.json", calling(json!({"success": "end"}))),
        ("workflows/child.json", calling(json!({"success": "end"}))),
    ];
    assert!(try_start(&files, json!({}), Delivery::Delivered).err().unwrap().to_string().contains("limit of 32"));
}

#[test]
fn note_nodes_write_find_and_update() {
    let mut run = start(flow(
        json!({}),
        json!([
            ask("ask", "Give", json!({"data": {}, "batch": {}}), "one"),
            {"id": "one", "type": "write-note", "key": "a-{{executionId}}", "source": "{{data}}", "tags": ["t"], "connections": {"default": "many"}},
            {"id": "many", "type": "write-note", "batchMode": true, "source": "batch", "connections": {"default": "up", "error": "failed"}},
            {"id": "up", "type": "upsert-note", "keyTemplate": "new", "value": "was {{note:b}}", "search": {"keyPattern": "b"}, "outputVariable": "out", "connections": {"default": "read"}},
            {"id": "read", "type": "read-note", "outputVariable": "hit", "filter": {"tag": "t"}, "singleMode": true, "connections": {"default": "all"}},
            {"id": "all", "type": "read-note", "outputVariable": "hits", "connections": {"default": "show"}},
            {"id": "show", "type": "agent-directive", "directive": "{{hit.value}} {{out}} {{hits.length}} {{hits[1].value}} {{writeNoteResults}}", "connections": {"success": "ask"}},
            {"id": "failed", "type": "agent-directive", "directive": "{{writeNoteError}}", "connections": {"success": "end"}},
        ]),
    ));
    run.answer(json!({"data": {"k": "say \"x\""}, "batch": [{"key": "b", "value": [1]}]}));
    let expected = r#"{"k":"say \"x\""} {"key":"b","version":2,"created":false} 2 was [1] [{"key":"b","version":1,"created":true}]"#;
    assert_eq!(run.task(), expected);
    run.answer(json!({})).answer(json!({"batch": [{"key": "c", "value": 1}, {"key": "no spaces", "value": 1}]}));
    assert!(run.task().contains("can't be a note key"));
    assert!(!run.effects.notes.contains_key("c"));
}

#[test]
fn a_notification_never_stops_a_run() {
    let failed = Delivery::AllFailed("down".into());
    for (kind, delivery, has_error, node, status) in [
        ("user-notification", Delivery::Delivered, true, "show", "delivered"),
        ("user-notification", Delivery::NoConfiguredChannels, true, "show", "no_configured_channels"),
        ("user-notification", failed.clone(), false, "show", "all_failed"),
        ("telegram-notification", failed, true, "sorry", "[[UNDEFINED_VARIABLE]]"),
    ] {
        let connections =
            if has_error { json!({"default": "show", "error": "sorry"}) } else { json!({"default": "show"}) };
        let tell = json!({"id": "tell", "type": kind, "message": "Hi", "connections": connections});
        let text = "{{userNotificationStatus}}";
        let workflow = flow(json!({}), json!([tell, show(text), ask("sorry", text, json!({}), "end")]));
        let run = try_start(&[("workflows/w.json", workflow)], json!({}), delivery.clone()).unwrap();
        assert_eq!((run.state.node().as_str(), run.task()), (node, status));
        assert_eq!(run.trail.notices().len(), usize::from(delivery != Delivery::Delivered));
    }
}

#[test]
fn a_human_gate_marks_and_notifies_only_when_its_condition_holds() {
    let mut gated = ask("ask", "Wait", json!({"go": {}}), "ask");
    gated["humanGate"] = json!({"label": "Plan {{go}}", "when": is("go", json!(1)), "remindAfter": "2h"});
    let mut run = start(flow(json!({}), json!([gated])));
    let gate = |run: &Sandbox| run.state.wait.as_ref().unwrap().gate().map(str::to_owned);
    assert!(gate(&run).is_none());
    assert!(run.trail.sent.is_empty());
    run.answer(json!({"go": 1}));
    assert_eq!((gate(&run).as_deref(), run.trail.sent.len()), (Some("Plan 1"), 1));
    assert_eq!(run.state.wait.as_ref().unwrap().until, Some(7_200_000));

    // A lock of the agent's own puts both aside until it is decided.
    let locking = run.context.advance(&run.state, Cause::Lock("May I?"), &mut run.effects);
    run.state = futures_util::FutureExt::now_or_never(locking).unwrap().unwrap().state;
    assert_eq!(run.state.wait.as_ref().unwrap().until, None);
    run.act(&Action::Decide(Decision::rehearsed(Choice::Approved, None))).unwrap();
    assert_eq!((gate(&run).as_deref(), run.state.wait.as_ref().unwrap().until), (Some("Plan 1"), Some(7_200_000)));
    assert!(gate(run.answer(json!({"go": 2}))).is_none());
}

#[test]
fn materialize_gives_committed_bodies_at_safe_paths() {
    let files = json!([{"path": "{{name}}.md", "from": "body"}, {"path": "./logs/.keep", "content": ""}, {"path": "x.md", "content": ""}]);
    let mut first = ask("ask", "Name", json!({"name": {}}), "write");
    first["inputSchema"]["globalInputs"] = json!(["body"]);
    let write = json!({"id": "write", "type": "materialize", "basePath": "ws", "files": files, "connections": {"success": "end"}});
    let mut run = start(flow(json!({"body": {"type": "string", "default": "# {{name}}"}}), json!([first, write])));
    for (name, cause) in
        [("../x", "holds `..`"), ("/etc/x", "not relative"), (".git/x", "`.git`"), ("x", "listed twice")]
    {
        assert!(run.refuses(Action::Answer(json!({"name": name}))).contains(cause), "{name}");
    }
    let files = run.answer(json!({"name": "plan", "body": "mine"})).files().unwrap();
    assert_eq!(
        json!(files[..2]),
        json!([{"path": "ws/plan.md", "content": "# plan"}, {"path": "ws/logs/.keep", "content": ""}])
    );
    assert!(run.answer(json!({})).is_finished());
}

#[test]
fn the_policy_says_which_variables_may_be_set_and_where() {
    let registry = json!({"n": {"type": "integer"}, "m": {"type": "integer"}});
    let mut workflow = flow(registry, json!([ask("ask", "{{n}}", json!({}), "show"), show("{{context.variables}}")]));
    workflow["runtimePolicy"] = json!({"externalVariableWrites": {"n": {"allowedNodeIds": ["ask"]}}});
    let set = |name: &str, value: Value| Action::SetVariables(Object::from_iter([(name.into(), value)]));
    let mut run = start(workflow);
    assert!(run.refuses(set("m", json!(1))).contains("doesn't list it"));
    assert!(run.refuses(set("n", json!("x"))).contains("integer"));
    run.act(&set("n", json!(5))).unwrap();
    assert_eq!(run.task(), "5");
    assert_eq!(run.answer(json!({})).task(), r#"{"n":5,"ask":{}}"#);
    assert!(run.refuses(set("n", json!(6))).contains("only at `ask`"));
}

#[test]
fn answers_and_variables_have_limits() {
    let copies: Vec<_> = (0..20).map(|index| format!("copy{index} = big")).collect();
    let copy = json!({"id": "copy", "type": "expression", "expressions": copies, "connections": {"default": "end"}});
    let mut run = start(flow(json!({}), json!([ask("ask", "Give", json!({"big": {}}), "copy"), copy])));
    let deep = (0..70).fold(json!(1), |inner, _| json!([inner]));
    for (big, limit) in
        [(json!("x".repeat(1 << 20)), "1 MiB"), (deep, "limit of 64"), (json!("x".repeat(1_000_000)), "16 MiB")]
    {
        assert!(run.refuses(Action::Answer(json!({"big": big}))).contains(limit), "{limit}");
    }
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..<_>::default()
    }
}

/// Text made of the pieces that the parsers care about.
fn syntax() -> impl Strategy<Value = String> {
    let pieces = [
        "{{",
        "}}",
        "{",
        "}",
        "[",
        "]",
        "(",
        ")",
        "\\",
        ".",
        " ",
        "'",
        "\"",
        "=",
        "-",
        "/",
        "*",
        "#if ",
        "#each ",
        "#eq ",
        "/if",
        "/each",
        "else",
        "this",
        "@index",
        "note:",
        "playbook:",
        "secret",
        "said",
        "{{secret}}",
        "{%",
        "1",
        "é",
        "😀",
        "\0",
        "\n",
        ":",
        ",",
    ];
    proptest::collection::vec(proptest::sample::select(pieces.to_vec()), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn no_template_or_expression_panics_and_errors_point_into_their_text(text in syntax()) {
        let errors = template::Template::parse(&text).1.into_iter().chain(expression::Statement::parse(&text).err());
        prop_assert!(errors.into_iter().all(|error| text.get(error.span).is_some()));
        let node = json!({"id": "x", "type": "agent-directive", "directive": format!("a{text}"), "expressions": [text], "connections": {"success": "end"}});
        let catalog = Arc::new(Catalog::of(&[("workflows/w.json", flow(json!({"said": {"default": [text]}}), json!([node])))]));
        let mut run = Sandbox::start(&catalog, "w", "r", Cause::Start(&Object::new()), CapturedEffects::new(Delivery::Delivered)).unwrap();
        let _ = run.act(&Action::Answer(json!({})));
    }

    #[test]
    fn no_damaged_file_panics_and_one_that_passes_starts(at in 0..900usize, cut in 0..12usize, text in syntax()) {
        let mut bytes = json!(locked().context.catalog.workflow("w").unwrap().document).to_string().into_bytes();
        let at = at % bytes.len();
        bytes.splice(at..(at + cut).min(bytes.len()), text.bytes());
        let catalog = Arc::new(Catalog::new(vec![Arc::new(File::read("workflows/w.json", Role::Workflow, Content::Bytes(&bytes)))]));
        let diagnostics = crate::model::check::run(&catalog, crate::model::workflow::config::Level::Advice);
        crate::model::check::format::text(&diagnostics, Some(&catalog), false);
        let started = Sandbox::start(&catalog, "w", "r", Cause::Start(&Object::new()), CapturedEffects::new(Delivery::Delivered));
        prop_assert!(started.is_ok() || diagnostics.iter().any(|it| it.level == crate::model::workflow::config::Level::Error));
    }

    #[test]
    fn no_answer_note_or_callers_variable_is_ever_a_template(text in syntax()) {
        let said = format!("<{text}{{{{secret}}}}>");
        let registry = json!({"secret": {"default": "LEAK"}, "given_prompt": {}, "wrapped": {"default": "{{said}}"}, "box": {"default": {"k": "{{said}}"}}});
        let child = flow(json!({"secret": {"default": "LEAK"}}), json!([{"id": "e", "type": "expression", "expressions": ["back = there"], "connections": {"default": "end"}}]));
        let workflow = flow(registry, json!([
            ask("ask", "Say", json!({"said": {}, "list": {}}), "copy"),
            {"id": "copy", "type": "expression", "expressions": ["copied = said"], "connections": {"default": "save"}},
            {"id": "save", "type": "write-note", "key": "k", "source": "{{said}}", "connections": {"default": "read"}},
            {"id": "read", "type": "read-note", "outputVariable": "notes", "connections": {"default": "call"}},
            {"id": "call", "type": "subgraph", "graphId": "child", "inputMapping": {"wrapped": "there"}, "outputMapping": {"back": "box.back"}, "connections": {"success": "show"}},
            show("{{said}}{{ask.said}}{{copied}}{{wrapped}}{{given_prompt}}{{note:k}}{{notes[0].value}}{{#each list}}{{this}}{{/each}}{{box.back}}{{box.k}}"),
        ]));
        let files = [("workflows/w.json", workflow), ("workflows/child.json", child)];
        let mut run = try_start(&files, json!({"given_prompt": said}), Delivery::Delivered).unwrap();
        let expected = said.repeat(10);
        prop_assert_eq!(run.answer(json!({"said": said, "list": [said]})).task(), expected);
    }
}
