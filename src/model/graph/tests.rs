use std::sync::Arc;

use serde_json::{Value, json};

use super::layout::Layout;
use super::*;
use crate::model::workflow::Catalog;

pub fn workflow(nodes: &[Value], blocks: &[Value]) -> Arc<Workflow> {
    let metadata = json!({"name": "Test", "version": "1.0.0", "description": "A test"});
    let document = json!({"metadata": metadata, "nodes": nodes, "progress": {"nodes": blocks}});
    Catalog::of(&[("workflows/test.json", document)]).workflow("test").expect("a workflow").clone()
}

pub fn start(next: &str) -> Value {
    json!({"id": "start", "type": "start", "connections": {"default": next}})
}

pub fn step(id: &str, connections: Value) -> Value {
    json!({"id": id, "type": "agent-directive", "directive": "Work.", "connections": connections})
}

/// A piece of work that is checked, and fixed until it passes.
pub fn review() -> Vec<Value> {
    let condition = json!({"operator": "eq", "left": {"contextPath": "work.faults"}, "right": 0});
    let branches = json!({"true": "end", "false": "fix"});
    vec![
        start("work"),
        step("work", json!({"success": "check"})),
        json!({"id": "check", "type": "condition", "condition": condition, "connections": branches}),
        step("fix", json!({"success": "work"})),
        json!({"id": "end", "type": "end"}),
    ]
}

/// The classes of the one SVG element that has these attributes.
fn classes_of(svg: &str, attributes: &str) -> String {
    let tags: Vec<&str> = svg.split('<').filter(|tag| tag.contains(attributes)).collect();
    assert_eq!(tags.len(), 1, "{attributes} in {svg}");
    tags[0].split("class=\"").nth(1).and_then(|rest| rest.split('"').next()).expect("a class").to_owned()
}

fn node(svg: &str, id: &str) -> String {
    classes_of(svg, &format!(r#"data-node="{id}""#))
}

fn edge(svg: &str, from: &str, to: &str) -> String {
    classes_of(svg, &format!(r#"data-from="{from}" data-to="{to}""#))
}

#[test]
fn branches_are_labelled_and_a_lone_way_on_is_not() {
    let mut nodes = review();
    nodes[2]["connectionLabels"] = json!({"false": "faults found"});
    nodes[3]["connectionLabels"] = json!({"success": {"label": "again"}});
    let expected = r#"flowchart TD
  n0{{"condition<br>check<br>work#46;faults #61;#61; 0"}}
  n1(["end"])
  n2("directive<br>fix")
  n3(["start"])
  n4("directive<br>work")
  n0 -->|"true"| n1
  n0 -->|"faults found"| n2
  n2 -.->|"again"| n4
  n3 --> n4
  n4 --> n0
"#;
    assert_eq!(Picture::of(&workflow(&nodes, &[])).mermaid(), expected);
}

#[test]
fn only_the_standalone_svg_carries_styles() {
    let picture = Picture::of(&workflow(&review(), &[]));
    let inline = picture.inline_svg();
    assert!(["style", "script", " id="].iter().all(|banned| !inline.contains(banned)), "{inline}");
    assert!(inline.contains(r##"<a href="#node-fix" class="node directive" data-node="fix"><title>fix"##));
    assert!(picture.svg().contains(STYLES));
    assert!(!STYLES.contains(['<', '&']), "the stylesheet is embedded in XML as it is");
}

#[test]
fn faults_of_the_graph_are_shown() {
    let nodes = [start("a"), step("a", json!({"success": "gone", "timeout": "b"})), step("b", json!({}))];
    let svg = Picture::of(&workflow(&nodes, &[])).inline_svg();
    assert_eq!(node(&svg, "gone"), "node broken");
    assert_eq!(node(&svg, "b"), "node directive unreachable");
    assert_eq!(edge(&svg, "a", "b"), "edge idle");
}

#[test]
fn a_comparison_marks_what_differs() {
    let mut after = review();
    after[1]["directive"] = json!("Work harder.");
    after[2]["connections"]["false"] = json!("redo");
    after[2]["connectionLabels"] = json!({"true": "clean"});
    after[3] = step("redo", json!({"success": "work"}));
    after[3]["directive"] = json!("Begin again from nothing.");
    after[4]["finalOutput"] = Value::Null;
    let picture = Picture::comparing(&workflow(&review(), &[]), &workflow(&after, &[]));

    let svg = picture.inline_svg();
    let nodes = ["work", "fix", "redo", "check", "end"].map(|id| node(&svg, id));
    let marked = ["node directive changed", "node directive removed", "node directive added"];
    assert_eq!(nodes[..3], marked);
    assert_eq!(nodes[3..], ["node condition", "node end"]);
    let edges = [("check", "fix"), ("check", "redo"), ("check", "end"), ("fix", "work"), ("work", "check")];
    let edges = edges.map(|(from, to)| edge(&svg, from, to));
    assert_eq!(edges, ["edge removed", "edge added", "edge changed", "edge loop removed", "edge"]);
    for text in [svg, picture.dot()] {
        assert!(["− false", "+ false", "Δ clean", "+ added"].iter().all(|sign| text.contains(sign)), "{text}");
    }
    assert!(picture.mermaid().contains("style n2 stroke:#d1383d,stroke-width:3px,stroke-dasharray:2 4"));
}

#[test]
fn a_renamed_node_is_one_node_that_keeps_its_edges() {
    let mut after = review();
    after[2]["connections"]["false"] = json!("repair");
    after[3]["id"] = json!("repair");
    let picture = Picture::comparing(&workflow(&review(), &[]), &workflow(&after, &[]));
    assert_eq!(picture.position("fix"), None);

    let svg = picture.inline_svg();
    assert_eq!(node(&svg, "repair"), "node directive renamed");
    assert_eq!([edge(&svg, "check", "repair"), edge(&svg, "repair", "work")], ["edge", "edge loop"]);
    assert!(svg.contains("renamed from fix"));
}

#[test]
fn a_workflow_compared_with_itself_is_unmarked() {
    let same = workflow(&review(), &[]);
    assert_eq!(Picture::comparing(&same, &same).svg(), Picture::of(&same).svg());
}

#[test]
fn a_removed_block_keeps_its_place() {
    let version = |ids: &[&str]| workflow(&review(), &ids.iter().map(|id| json!({"id": id})).collect::<Vec<_>>());
    let picture = Picture::comparing(&version(&["a", "b", "c"]), &version(&["a", "c", "d"]));
    assert_eq!(picture.groups.iter().map(|group| group.id.as_str()).collect::<Vec<_>>(), ["a", "b", "c", "d"]);
}

#[test]
fn a_path_marks_visits_and_edges_and_moves_nothing() {
    let plain = Picture::of(&workflow(&review(), &[]));
    let run = plain.clone().with_path(&["start", "work", "check", "fix"], Some("work"));
    let svg = run.inline_svg();
    assert_eq!([node(&svg, "work"), node(&svg, "end")], ["node directive visited current", "node end"]);
    assert_eq!([edge(&svg, "fix", "work"), edge(&svg, "check", "end")], ["edge loop taken", "edge"]);
    assert!(svg.contains("2 visits, current"));
    assert_eq!(Layout::of(&run), Layout::of(&plain));
    assert_eq!(plain.with_path(&["start", "work", "check", "fix", "work"], Some("work")).inline_svg(), svg);
}

#[test]
fn an_unknown_id_breaks_the_path() {
    let svg = Picture::of(&workflow(&review(), &[])).with_path(&["start", "other", "work"], None).inline_svg();
    assert_eq!(edge(&svg, "start", "work"), "edge");
}

#[test]
fn the_gravest_flag_wins() {
    let flags = [("fix", Level::Error), ("fix", Level::Warning), ("end", Level::Warning), ("other", Level::Error)];
    let svg = Picture::of(&workflow(&review(), &[])).with_flags(flags).inline_svg();
    assert_eq!([node(&svg, "fix"), node(&svg, "end")], ["node directive error", "node end warning"]);
}

/// The text as a node's id, a test, a connection, a label and a block.
fn everywhere(text: &str) -> Picture {
    let node = json!({
        "id": text, "type": "condition", "condition": {"operator": "exists", "value": text}, "progressNodeId": text,
        "connections": {"true": text, text: "start"}, "connectionLabels": {"true": text},
    });
    let picture = Picture::of(&workflow(&[start(text), node], &[json!({"id": text, "label": text})]));
    Picture { title: text.to_owned(), ..picture }
}

#[test]
fn text_stays_text_in_svg() {
    let svg = everywhere("\"><b a='&\u{1}\u{ffff}").inline_svg();
    assert!(!svg.contains("<b"), "{svg}");
    assert!(!svg.contains(['\'', '\u{1}', '\u{ffff}']), "{svg}");
    assert!(svg.contains("data-node=\"&quot;&gt;&lt;b a=&#39;&amp;\u{fffd}\u{fffd}\""), "{svg}");
    assert!(svg.contains("href=\"#node-%22%3E%3Cb%20a%3D%27%26%01%EF%BF%BF\""), "{svg}");
}

#[test]
fn text_stays_text_in_mermaid() {
    let mermaid = everywhere("\"]\n%%<b>`*#;").mermaid();
    assert!(mermaid.contains(r##"|"#34;#93; #37;#37;#60;b#62;#96;#42;#35;#59;"|"##), "{mermaid}");
    assert!(!mermaid.contains(['%', '`', '*']), "{mermaid}");
    assert!(!mermaid.contains("<b>"), "{mermaid}");
    assert_eq!(mermaid.lines().count(), everywhere("plain").mermaid().lines().count());
    assert!(!everywhere("direction LR").mermaid().contains("direction LR"));
}

#[test]
fn text_stays_text_in_dot() {
    let dot = everywhere("\"] \\N &lt; \\").dot();
    assert!(dot.contains(r#"label="\"] \\N &amp;lt; \\""#), "{dot}");
    let quotes = |dot: &str| dot.replace("\\\\", "").replace("\\\"", "").matches('"').count();
    assert_eq!(quotes(&dot), quotes(&everywhere("plain").dot()));
}
