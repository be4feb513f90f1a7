//! Each row of the table of bumps, with the changes that nearly belong to it.

use semver::Version;
use serde_json::{Value, json};

use super::{catalog, edited, sample, update, with};
use crate::model::change::{Bump, reasons};
use crate::model::workflow::Catalog;

fn between(old: &Catalog, new: &Catalog) -> Vec<String> {
    let [before, after] = [old, new].map(|catalog| (catalog, &**catalog.workflow("main").unwrap()));
    assert_eq!(reasons(after, after), []);
    let found = reasons(before, after);
    assert_eq!(found.is_empty(), old.content(before.1) == new.content(after.1));
    found.iter().map(|reason| format!("{} {}", reason.bump, reason.text)).collect()
}

#[track_caller]
fn check(old: &Value, new: &Value, expected: &[&str]) {
    assert_eq!(between(&catalog(old), &catalog(new)), expected);
}

#[track_caller]
fn after(changes: Value, expected: &[&str]) {
    check(&sample(), &edited(&sample(), changes), expected);
}

#[track_caller]
fn setting(pointer: &str, value: Value, expected: &[&str]) {
    check(&sample(), &with(&sample(), pointer, value), expected);
}

#[test]
fn a_bump_resets_the_lower_numbers() {
    let next = [Bump::None, Bump::Patch, Bump::Minor, Bump::Major].map(|bump| bump.apply(&Version::new(1, 2, 3)));
    assert_eq!(next.map(|version| version.to_string()), ["1.2.3", "1.2.4", "1.3.0", "2.0.0"]);
}

#[test]
fn the_version_and_nulls_are_no_reason() {
    setting("/metadata/version", json!("9.0.0"), &[]);
    setting("/nodes/1/hint", json!(null), &[]);
    setting("/variableRegistry/tries/default", json!(0.0), &[]);
}

#[test]
fn words_are_a_patch() {
    after(update("plan", json!({"directive": "Plan.", "completionCondition": null})), &["patch reworded `plan`"]);
    after(update("plan", json!({"progressNodeId": "a"})), &["patch `plan`: changed `progressNodeId`"]);
    after(json!({"metadata": {"description": "New"}}), &["patch changed `metadata.description`"]);
    after(json!({"systemReminder": "Mind"}), &["patch changed `systemReminder`"]);
    setting("/nodes/1/inputSchema/properties/steps/title", json!("Steps"), &["patch `plan`: changed `inputSchema`"]);
    setting("/variableRegistry/verdict/description", json!("New"), &["patch variable `verdict`: reworded"]);
}

#[test]
fn a_default_is_words_unless_it_steers() {
    setting("/variableRegistry/tone/default", json!("Be kind."), &["patch variable `tone`: reworded the default"]);
    setting("/variableRegistry/mode/default", json!("slow"), &["minor variable `mode`: the default is now \"slow\""]);
    setting("/variableRegistry/tries/default", json!(1), &["minor variable `tries`: the default is now 1"]);
}

#[test]
fn a_gate_is_behaviour_and_its_label_is_words() {
    let gated = |gate| edited(&sample(), update("plan", json!({"humanGate": gate})));
    check(&sample(), &gated(json!({"label": "A"})), &["minor `plan`: changed `humanGate`"]);
    check(&gated(json!({"label": "A"})), &gated(json!({"label": "B"})), &["patch reworded `plan`"]);
}

#[test]
fn behaviour_is_minor() {
    after(json!({"addNodes": [{"id": "ask", "type": "lock", "reason": "Why"}]}), &["minor added `ask`"]);
    after(update("count", json!({"expressions": ["tries = 2"]})), &["minor `count`: changed `expressions`"]);
    setting("/nodes/3/condition/right", json!("slow"), &["minor `route`: changed `condition`"]);
    let rerouted = "minor `review`: `success` now leads to `plan`, not `end`";
    setting("/nodes/4/connections/success", json!("plan"), &[rerouted]);
    setting("/nodes/4/connections/timeout", json!("end"), &["patch `review`: new connection `timeout` to `end`"]);
}

#[test]
fn only_losing_a_node_that_pauses_is_major() {
    after(json!({"removeNodes": ["review"]}), &["major removed `review` (a node that pauses)"]);
    after(json!({"removeNodes": ["count"]}), &["minor removed `count`"]);
    let retyped = "major retyped `review` from agent-directive to teleport (a node that pauses)";
    after(update("review", json!({"type": "teleport"})), &[retyped]);
    after(update("count", json!({"type": "condition"})), &["minor retyped `count` from expression to condition"]);
}

#[test]
fn a_rename_is_one_reason() {
    let renamed = |from: &str, to: &str| serde_json::from_str(&sample().to_string().replace(from, to)).unwrap();
    check(&sample(), &renamed("\"count\"", "\"tally\""), &["minor renamed `count` to `tally`"]);
    let judge = renamed("\"review\"", "\"judge\"");
    let major = "major renamed `review` to `judge` (a node that pauses)";
    let saying = |text: &str| with(&judge, "/nodes/4/directive", json!(text));
    check(&sample(), &saying("Read the plan and grade it."), &[major, "patch reworded `judge`"]);
    let stranger = between(&catalog(&sample()), &catalog(&saying("Ship.")));
    assert_eq!(stranger[0], "major removed `review` (a node that pauses)");
}

#[test]
fn answers_are_compared_as_agents_see_them() {
    setting("/nodes/1/inputSchema/required", json!(["steps"]), &["major `plan`: `steps` is now required"]);
    let widened = "minor `plan`: `note` is new, and optional (string)";
    setting("/nodes/1/inputSchema/properties/note", json!({"type": "string"}), &[widened]);
    after(update("plan", json!({"inputSchema": null})), &["major `plan`: `steps` is no longer accepted"]);
    let narrowed = [
        "major `review`: `verdict` no longer takes \"fail\"",
        "major variable `verdict`: the value no longer takes \"fail\"",
    ];
    setting("/variableRegistry/verdict/enum", json!(["pass"]), &narrowed);
    let local = json!({"properties": {"verdict": sample()["variableRegistry"]["verdict"]}, "required": ["verdict"]});
    let localized = "minor `review`: `verdict` is no longer in `globalInputs`";
    after(update("review", json!({"inputSchema": local})), &[localized]);
}

#[test]
fn losing_or_retyping_a_variable_is_major() {
    let more = with(&sample(), "/variableRegistry/extra", json!({"type": "string"}));
    check(&sample(), &more, &["minor added variable `extra`"]);
    check(&more, &sample(), &["major removed variable `extra`"]);
    let retyped = "major variable `tries`: retyped from integer to number";
    setting("/variableRegistry/tries/type", json!("number"), &[retyped]);
    let flat = "patch `start`: changed `initialData`";
    let retyped = "major variable `limit`: retyped from a number to a string";
    setting("/nodes/0/initialData/limit", json!("3"), &[retyped, flat]);
    setting("/nodes/0/initialData/limit", json!(4), &["minor variable `limit`: the default is now 4", flat]);
}

#[test]
fn losing_an_output_is_major() {
    let output = |names| update("end", json!({"finalOutput": names}));
    after(output(json!(["verdict"])), &["major `end`: no longer outputs `tries`"]);
    after(output(json!(["verdict", "tries", "tone"])), &["minor `end`: now outputs `tone`"]);
    after(output(json!(["tries", "verdict"])), &["patch `end`: changed `finalOutput`"]);
    let second = |name| edited(&sample(), json!({"addNodes": [{"id": "stop", "type": "end", "finalOutput": [name]}]}));
    check(&second("tries"), &sample(), &["minor removed `stop`"]);
    check(&second("tone"), &sample(), &["major `tone` is no longer in any `finalOutput`", "minor removed `stop`"]);
}

#[test]
fn losing_a_name_is_major() {
    let named = |names| edited(&sample(), names);
    let old = named(json!({"slug": "old"}));
    let gained = "minor now answers to `new`";
    let lost = "major no longer answers to `old`; `previousSlugs` would keep the name";
    check(&old, &named(json!({"slug": "new"})), &[lost, gained]);
    check(&old, &named(json!({"slug": "new", "previousSlugs": ["old"]})), &[gained]);
    check(&named(json!({"slug": "main"})), &sample(), &["patch restated its names"]);
}

#[test]
fn taking_a_write_away_from_callers_is_major() {
    let writable = |rule| edited(&sample(), json!({"runtimePolicy": {"externalVariableWrites": {"tone": rule}}}));
    let anywhere = writable(json!({}));
    let at_plan = writable(json!({"allowedNodeIds": ["plan"]}));
    check(&anywhere, &at_plan, &["major `set-variable` can set `tone` at fewer nodes"]);
    check(&at_plan, &anywhere, &["minor `set-variable` can set `tone` at more nodes"]);
}

#[test]
fn a_playbook_counts_where_it_is_reached() {
    let main = with(&sample(), "/nodes/1/directive", json!("{{playbook:outer}}")).to_string();
    let files = |inner: &str, other: &str| {
        Catalog::of(&[
            ("playbooks/outer.md", "{{playbook:inner}}"),
            ("playbooks/inner.md", inner),
            ("playbooks/other.md", other),
            ("workflows/main.json", &main),
        ])
    };
    assert_eq!(between(&files("A", "A"), &files("B", "A")), ["patch playbook `inner` changed"]);
    assert_eq!(between(&files("A", "A"), &files("---\nversion: 2.0.0\n---\nA", "B")), [""; 0]);
}

#[test]
fn the_default_reminder_counts_where_it_is_used() {
    let files = |main: &Value, reminder: &str| {
        Catalog::of(&[
            ("workflows/main.json", main.to_string()),
            ("flowpin.toml", format!("systemReminder = '{reminder}'")),
        ])
    };
    assert_eq!(between(&files(&sample(), "A"), &files(&sample(), "B")), ["patch the default `systemReminder` changed"]);
    let own = edited(&sample(), json!({"systemReminder": "Mine"}));
    assert_eq!(between(&files(&own, "A"), &files(&own, "B")), [""; 0]);
}

#[test]
fn a_subgraph_passes_its_bump_up_even_in_a_cycle() {
    let calling =
        |child| edited(&sample(), json!({"addNodes": [{"id": "call", "type": "subgraph", "graphId": child}]}));
    let files = |main: &Value, path, leaf: &Value| {
        Catalog::of(&[("workflows/main.json", main), ("workflows/child.json", &calling("leaf")), (path, leaf)])
    };
    let main = calling("child");
    let leaf = calling("main");
    let old = files(&main, "workflows/leaf.json", &leaf);
    let with_leaf = |changes| between(&old, &files(&main, "workflows/leaf.json", &edited(&leaf, changes)));
    assert_eq!(with_leaf(update("plan", json!({"directive": "Go."}))), ["patch subgraph `leaf`: reworded `plan`"]);
    let removed = "major subgraph `leaf`: removed `plan` (a node that pauses) (and 1 more)";
    assert_eq!(with_leaf(json!({"removeNodes": ["count", "plan"]})), [removed]);
    assert_eq!(with_leaf(json!({"metadata": {"version": "3.0.0"}})), [""; 0]);

    let moved = files(&main, "workflows/twig.json", &edited(&leaf, json!({"previousSlugs": ["leaf"]})));
    assert_eq!(between(&old, &moved), ["patch subgraph `leaf`: restated its names"]);
    let broken = files(&main, "workflows/leaf.json", &json!("not a workflow"));
    assert_eq!(between(&old, &broken), ["major subgraph `leaf` is missing or can't be read"]);
    let alone = files(&sample(), "workflows/leaf.json", &leaf);
    assert_eq!(between(&old, &alone)[0], "major no longer calls `child`, which pauses for an answer");
    assert_eq!(between(&alone, &old), ["minor added `call`", "minor now calls `child`", "minor now calls `leaf`"]);
}
