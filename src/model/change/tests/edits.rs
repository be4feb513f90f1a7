//! `diff`, `apply` and `rewrite`.

use serde_json::{Value, json};

use super::{edited, sample, update, with};
use crate::model::change::{apply, diff, rewrite};
use crate::model::workflow::syntax::Syntax;

#[test]
fn a_diff_holds_only_what_changed() {
    let changes = json!({
        "metadata": {"description": null, "author": "Ada"},
        "systemReminder": "Mind",
        "removeNodes": ["count"],
        "updateNodes": [
            {"nodeId": "plan", "changes": {"completionCondition": null, "connections": {"success": "route"}}},
        ],
        "addNodes": [{"id": "stop", "type": "end"}],
        "removeConnections": [{"nodeId": "route", "connectionKey": "true"}],
    });
    let new = edited(&sample(), changes.clone());
    assert_eq!(new["nodes"][1]["directive"], sample()["nodes"][1]["directive"]);
    assert_eq!(diff(&sample(), &new), changes);
}

#[test]
fn nodes_without_ids_of_their_own_are_replaced_together() {
    let twins = with(&sample(), "/nodes/1/id", json!("start"));
    assert_eq!(diff(&sample(), &twins), json!({"nodes": twins["nodes"]}));
    assert_eq!(edited(&twins, diff(&twins, &sample())), sample());
}

#[test]
fn a_node_can_be_removed_and_added_in_one_edit() {
    let new = edited(&sample(), json!({"addNodes": [{"id": "plan", "type": "end"}], "removeNodes": ["plan"]}));
    assert_eq!(new["nodes"][5], json!({"id": "plan", "type": "end"}));
}

#[test]
fn a_refusal_names_the_cause_and_the_next_step() {
    let taken = "the id `end` is taken; choose another";
    let refusals = [
        (json!({"removeNodes": ["reveiw"]}), "there is no node `reveiw`; did you mean `review`?"),
        (update("zzz", json!({})), "use one of `start`, `plan`"),
        (json!({"addNodes": [{"id": "end"}]}), taken),
        (update("plan", json!({"id": "end"})), taken),
        (update("plan", json!({"id": null})), "the new id of `plan` is malformed"),
        (json!({"addNodes": [{"type": "end"}]}), "`addNodes[0]` is malformed; write a whole node"),
        (
            json!({"updateNodes": [{"nodeId": "plan", "changes": {}, "directive": "Go."}]}),
            "`updateNodes[0]` is malformed",
        ),
        (json!({"removeNodes": "plan"}), "`removeNodes` is malformed; write an array"),
        (json!({"removeConnections": [{"nodeId": "plan", "connectionKey": "sucess"}]}), "did you mean `success`?"),
        (json!({"updateNode": []}), "unknown key `updateNode` in the changes; did you mean `updateNodes`?"),
        (json!({"addConnections": []}), "nodes are edited with `removeNodes`"),
        (json!({"metadata": 1}), "`metadata` is malformed"),
        (json!([]), "`changes` is malformed"),
    ];
    for (changes, expected) in refusals {
        let error = apply(&sample(), &changes).unwrap_err();
        assert!(error.contains(expected), "{changes}: {error}");
    }
    assert_eq!(edited(&sample(), json!({"anything": 1}))["anything"], 1);
}

fn rewritten(original: &str, changes: Value) -> String {
    rewrite(Syntax::Json, original, &edited(&serde_json::from_str(original).unwrap(), changes))
}

#[test]
fn a_rewrite_keeps_the_layout() {
    let original = r#"{
    "nodes": [
        { "id": "a", "weight": 1.50, "tags": ["x", "y"] },

        {
            "hint": "old",
            "id": "b"
        }
    ]
}"#;
    let expected = r#"{
    "nodes": [
        { "id": "a", "weight": 1.50, "tags": ["x", "z", "y"], "more": {"k": 1} },

        {
            "id": "b",
            "tags": ["p", "q"]
        },

        {
            "id": "c"
        }
    ]
}"#;
    let changes = json!({"addNodes": [{"id": "c"}], "updateNodes": [
        {"nodeId": "a", "changes": {"weight": 1.5, "tags": ["x", "z", "y"], "more": {"k": 1}}},
        {"nodeId": "b", "changes": {"hint": null, "tags": ["p", "q"]}},
    ]});
    assert_eq!(rewritten(original, changes.clone()), expected);
    let windows = |text: &str| text.replace("    ", "\t").replace('\n', "\r\n") + "\r\n";
    assert_eq!(rewritten(&windows(original), changes), windows(expected));
}

#[test]
fn a_moved_node_keeps_its_text() {
    let original = r#"{"nodes":[{ "id":"a" },{"n":1e0,"id":"b"}]}"#;
    let moved = rewrite(Syntax::Json, original, &json!({"nodes": [{"id": "b", "n": 1}, {"id": "a"}]}));
    assert_eq!(moved, r#"{"nodes":[{"n":1e0,"id":"b"},{ "id":"a" }]}"#);
}

#[test]
fn new_text_is_escaped_as_the_old_was() {
    let text = || json!({"b": "é😀 <a/b>"});
    assert_eq!(rewritten(r#"{"a": "\u00E9"}"#, text()), r#"{"a": "\u00E9", "b": "\u00E9\uD83D\uDE00 <a/b>"}"#);
    assert_eq!(rewritten(r#"{"a": "\/\u003c"}"#, text()), r#"{"a": "\/\u003c", "b": "é😀 \u003ca\/b>"}"#);
    assert_eq!(
        rewritten(r#"{"a": "é", "b": "\u00e9"}"#, json!({"a": "èe", "b": "è"})),
        r#"{"a": "èe", "b": "\u00e8"}"#
    );
}

#[test]
fn without_an_original_the_text_is_fresh() {
    for original in ["", "{ broken"] {
        assert_eq!(rewrite(Syntax::Json, original, &json!({"a": [1]})), "{\n  \"a\": [\n    1\n  ]\n}\n");
    }
}

#[test]
fn a_path_in_the_place_of_a_key_is_refused() {
    for changes in [
        json!({"metadata.description": "New"}),
        json!({"nodes[1].directive": "New"}),
        json!({"/metadata/name": null}),
        update("plan", json!({"connections.success": "end"})),
        json!({"addNodes": [{"id": "new", "connections.success": "end"}]}),
    ] {
        assert!(apply(&sample(), &changes).unwrap_err().contains("is a path"), "{changes}");
    }
    let with_own_key = edited(&sample(), json!({"metadata": {"com.example.team": "a", "team": {}}}));
    assert!(apply(&with_own_key, &json!({"metadata": {"team.name": "b"}})).is_err());
    assert!(apply(&with(&sample(), "/a.b", json!(1)), &json!({"a.b": null})).is_ok());
}
