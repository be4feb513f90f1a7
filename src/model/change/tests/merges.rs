use serde_json::{Value, json};

use super::{edited, pretty, sample, update, with};
use crate::model::change::merge;
use crate::model::change::merge::Merged;

/// The documents left by keeping our side, and their side, of every conflict.
pub fn sides(text: &str) -> [Value; 2] {
    ["=======", "<<<<<<<"].map(|unwanted| {
        let mut kept = String::new();
        let mut skipping = false;
        for line in text.lines() {
            match ["<<<<<<<", "=======", ">>>>>>>"].into_iter().find(|marker| line.starts_with(marker)) {
                Some(marker) => skipping = marker == unwanted,
                None if skipping => {}
                None => kept.push_str(line),
            }
        }
        serde_json::from_str(&kept).unwrap_or_else(|error| panic!("{error} in\n{text}"))
    })
}

fn merged(ours: &Value, theirs: &Value) -> Merged {
    merge(&pretty(&sample()), &pretty(ours), &pretty(theirs)).unwrap()
}

fn both_set(pointer: &str, ours: Value, theirs: Value) -> Merged {
    merged(&with(&sample(), pointer, ours), &with(&sample(), pointer, theirs))
}

fn clean(merged: Merged) -> Value {
    assert_eq!(merged.conflicts, [""; 0]);
    serde_json::from_str(&merged.text).unwrap()
}

fn plan(edit: impl Fn(&str) -> String) -> Value {
    edit(sample()["nodes"][1]["directive"].as_str().unwrap()).into()
}

#[test]
fn two_branches_that_each_append_and_reword_merge_in_our_layout() {
    let branch = |base: &Value, new: &str, reworded| {
        let appended = edited(base, json!({"addNodes": [{"id": new, "type": "end"}]}));
        edited(&appended, update(reworded, json!({"directive": new})))
    };
    let layout = |document: &Value| pretty(document).replace('\n', "\r\n");
    let ours = branch(&sample(), "left", "plan");
    let theirs = branch(&sample(), "right", "review");
    let merged = merge(&pretty(&sample()), &layout(&ours), &theirs.to_string()).unwrap();
    assert_eq!(merged, Merged { text: layout(&branch(&ours, "right", "review")), conflicts: Vec::new() });
}

#[test]
fn the_higher_of_two_raised_versions_wins() {
    for (ours, theirs) in [("1.10.0", "1.9.0"), ("1.9.0", "1.10.0")] {
        assert_eq!(clean(both_set("/metadata/version", ours.into(), theirs.into()))["metadata"]["version"], "1.10.0");
    }
}

#[test]
fn prose_merges_by_line() {
    let ours = |text: &str| text.replace("short", "plain");
    let theirs = |text: &str| format!("{text}\nThank you.");
    let document = clean(both_set("/nodes/1/directive", plan(ours), plan(theirs)));
    assert_eq!(document["nodes"][1]["directive"], plan(|text| ours(&theirs(text))));
}

#[test]
fn markers_hold_one_field_and_both_sides_keep_the_lines_that_merged() {
    let ours = plan(|text| text.replace("short", "plain"));
    let merged =
        both_set("/nodes/1/directive", ours, plan(|text| text.replace("short", "long").replace("Save", "Print")));
    assert_eq!(merged.conflicts, ["node `plan`, `directive`: both sides changed it, from line 2 of the text"]);
    let expected = r#"
      "type": "agent-directive",
<<<<<<< ours
      "directive": "Write a plan.\nKeep it plain.\nName each risk.\nPrint it.\n{{tone}}",
=======
      "directive": "Write a plan.\nKeep it long.\nName each risk.\nPrint it.\n{{tone}}",
>>>>>>> theirs
      "completionCondition""#;
    assert!(merged.text.contains(expected), "{}", merged.text);
}

#[test]
fn sets_and_maps_merge_by_member() {
    let output =
        clean(both_set("/nodes/5/finalOutput", json!(["verdict", "tone"]), json!(["verdict", "tries", "mode"])));
    assert_eq!(output["nodes"][5]["finalOutput"], json!(["verdict", "tone", "mode"]));
    let rerouted = |key| with(&sample(), &format!("/nodes/3/connections/{key}"), json!("plan"));
    let routes = clean(merged(&rerouted("true"), &rerouted("false")));
    assert_eq!(routes["nodes"][3]["connections"], json!({"true": "plan", "false": "plan"}));
}

#[test]
fn logic_is_never_blended() {
    let ours = "/nodes/3/condition/operator";
    let theirs = "/nodes/3/condition/right";
    let condition = merged(&with(&sample(), ours, json!("neq")), &with(&sample(), theirs, json!("slow")));
    assert_eq!(condition.conflicts, ["node `route`, `condition`: both sides changed it"]);
    let expressions = both_set("/nodes/2/expressions", json!(["tries = 1"]), json!(["tries = tries + 1", "a = 1"]));
    assert_eq!(expressions.conflicts, ["node `count`, `expressions`: both sides changed it"]);
    let added = |node| edited(&sample(), json!({"addNodes": [node]}));
    let twins = merged(&added(json!({"id": "new", "hint": "A"})), &added(json!({"id": "new", "message": "B"})));
    assert_eq!(twins.conflicts, ["node `new`: both sides added it, differently"]);
}

fn without_review() -> Value {
    edited(&with(&sample(), "/nodes/3/connections/false", json!("end")), json!({"removeNodes": ["review"]}))
}

#[test]
fn a_removed_node_conflicts_with_an_edit_to_it() {
    assert_eq!(clean(merged(&sample(), &without_review())), without_review());
    let merged = merged(&without_review(), &with(&sample(), "/nodes/4/directive", json!("Judge.")));
    assert_eq!(merged.conflicts, ["node `review`: ours removed it, and theirs changed it"]);
    assert_eq!(sides(&merged.text)[0], without_review());
}

#[test]
fn an_edge_to_a_node_that_the_other_side_removed_is_a_conflict() {
    let merged = merged(&with(&sample(), "/nodes/1/connections/error", json!("review")), &without_review());
    assert_eq!(merged.conflicts, ["node `plan`, `connections.error`: leads to `review`, which theirs removed"]);
    assert_eq!(sides(&merged.text).map(|side| side["nodes"][4]["id"].clone()), ["review", "end"]);
}

#[test]
fn an_edge_that_was_already_broken_is_not_the_merges_doing() {
    let ours = with(&sample(), "/nodes/1/hint", json!("A"));
    let theirs = json!({"removeNodes": ["review"]});
    assert_eq!(clean(merged(&ours, &edited(&sample(), theirs.clone()))), edited(&ours, theirs));
}

#[test]
fn a_file_that_both_added_conflicts_only_where_it_differs() {
    let theirs = with(&sample(), "/metadata/name", json!("Audit"));
    let merged = merge("", &pretty(&sample()), &pretty(&theirs)).unwrap();
    assert_eq!(merged.conflicts, ["`metadata.name`: both sides added it, differently"]);
    assert_eq!(sides(&merged.text), [sample(), theirs]);
}

#[test]
fn what_is_no_workflow_is_left_to_git() {
    let good = pretty(&sample());
    for bad in ["{", "[]", "{}", r#"{"nodes": [{"id": "a"}, {"id": "a"}]}"#, r#"{"nodes": [], "a": 1, "a": 2}"#] {
        assert_eq!([merge(bad, &good, &good), merge(&good, bad, &good), merge(&good, &good, bad)], [None, None, None]);
    }
}
