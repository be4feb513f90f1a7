use serde_json::{Value, json};

use super::{locate, parse, traps, tree};
use crate::model::workflow::fault::{Flaw, Place, Pointer};
use crate::model::workflow::file::{Content, Role};
use crate::model::workflow::{Catalog, File};

const WORKFLOW: &str = "\
metadata: {name: A, version: 1.0.0, description: B}
nodes:
  - id: start
    type: start
    connections: {default: work}
  - id: work
    type: agent-directive
    directive: Do it.
    connections: {success: end}
  - id: end
    type: end
";

fn read(text: &str) -> Value {
    let mut faults = Vec::new();
    parse(text, &mut faults).unwrap_or_else(|| panic!("{faults:?}"))
}

fn file(path: &str, text: &str) -> File {
    File::read(path, Role::of(path).unwrap(), Content::Bytes(text.as_bytes()))
}

#[test]
fn scalars_follow_the_core_schema() {
    let text = "[no, on, True, ~, 010, 0x1F, 0o17, -3, 1.50, 1e3, 1_000, 2026-01-02, 12:30, 1.0.0, '1', !!str 2]";
    let expected =
        json!(["no", "on", true, null, 10, 31, 15, -3, 1.5, 1000.0, "1_000", "2026-01-02", "12:30", "1.0.0", "1", "2"]);
    assert_eq!(read(text), expected);
    assert_eq!(read("true: a\n1.0: b\nc:\n---\n"), json!({"true": "a", "1.0": "b", "c": null}));
    assert_eq!(read("a: &x [1]\nb: *x\n"), json!({"a": [1], "b": [1]}));
}

#[test]
fn each_trap_is_named_on_its_line() {
    let traps = [
        ("directive: {{topic}}", "starts with `{{`"),
        ("directive: {{topic}} is next", "starts with `{{`"),
        ("directive: {{#if a}}x{{/if}}", "starts with `{{`"),
        ("directive: {{playbook:a}}", "starts with `{{`"),
        ("directive: Do this: now", "a colon in plain text"),
        ("directive: Do this:", "a colon in plain text"),
        ("directive: [draft] Do it", "can't start with `[`"),
        ("directive: [draft]", "can't start with `[`"),
        ("directive: `ls` it", "a backtick"),
        ("directive: **Do** it", "is an alias"),
        ("directive: \"Do\" it", "after the quote"),
        ("directive: \"C:\\work\"", "backslash"),
        ("directive: > Do it", "start a block"),
        ("directive: !important do it", "tag `!important`"),
        ("directive: 12", "reads `12` as a number"),
        ("directive: .inf", "reads `.inf` as a number"),
        ("directive: a\u{1b}b", "U+001B"),
        ("directive: Fix #12 now", "`#12 now` is not part"),
        ("type: again", "appears twice"),
        ("<<: {a: 1}", "YAML 1.1"),
        ("directive: &a [*a]", "never end"),
    ];
    for (line, cause) in traps {
        let file = file("workflows/a.yaml", &WORKFLOW.replace("directive: Do it.", line));
        let fault = file.faults.iter().find(|it| it.message.contains(cause));
        let fault = fault.unwrap_or_else(|| panic!("{line}: {:?}", file.faults));
        let span = locate(&file.text, tree(&file.text).ok().as_deref(), &fault.place);
        assert_eq!(file.text[..span.start].matches('\n').count(), 7, "{line}");
    }
}

#[test]
fn traps_of_layout_are_named() {
    let traps = [
        ("    directive", "\tdirective", "indented with a tab"),
        ("    directive", "\u{a0}\u{a0}\u{a0}\u{a0}directive", "U+00A0"),
        ("Do it.", "|\n      Do\n\tit.", "indented with a tab"),
        ("Do it.", "Do it\n      hint: now", "continues the text above"),
        ("Do it.", ">-\n      Do \n      it.", "blanks at the end"),
        ("type: end", "type: end\n\u{2003}\u{2003}finalOutput: []", "U+2003"),
        ("id: work", "id:\u{a0}work", "where a space follows"),
        ("directive: Do", "directive:Do", "where a space follows"),
        ("metadata", "```yaml\nmetadata", "fence of Markdown"),
        ("1.0.0", "1.0", "YAML reads `1.0` as a number"),
        ("nodes:", "---\nnodes:", "second YAML document"),
        ("  - id: end", "<<<<<<< ours\n  - id: end", "merge conflict"),
        ("type: end", "type: end\n    finalOutput:\n      - a: b", "a colon in plain text"),
    ];
    for (from, to, cause) in traps {
        let faults = file("workflows/a.yaml", &WORKFLOW.replace(from, to)).faults.clone();
        assert!(faults.iter().any(|it| it.message.contains(cause)), "{to}: {faults:?}");
    }
}

#[test]
fn ordinary_comments_and_empty_lines_alter_nothing() {
    let text = "a: text # why\nb: 3 #rounds\nc: 'x' #why\nd: |\n  one\n  \n  two\n#end\n";
    assert!(traps::altered_texts(text, &tree(text).unwrap()).is_empty());
}

#[test]
fn aliases_stay_within_the_limits() {
    let level =
        |n: usize, copies: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); copies].join(", "));
    let cases = [(1_000, 12, 9, "aliases written out"), (1, 12, 9, "weighs more"), (1, 5_000, 1, "nested deeper")];
    for (bytes, levels, copies, cause) in cases {
        let text =
            format!("a0: &a0 {}\n{}", "x".repeat(bytes), (1..levels).map(|n| level(n, copies)).collect::<String>());
        let mut faults = Vec::new();
        assert_eq!(parse(&text, &mut faults), None);
        assert_eq!(faults[0].flaw, Flaw::Limit);
        assert!(faults[0].message.contains(cause), "{faults:?}");
    }
}

#[test]
fn a_place_inside_a_text_is_found_in_every_style() {
    let styles = [
        "é one\n  two {{tag}} end",
        "'it''s\n\n  {{tag}}'",
        "\"\\u00e9\\n\\x20\\ud83d\\ude00\\\n  \\\"{{tag}}\"",
        "| # {{tag}} no\n\n  план\n    {{tag}}\n",
        "&anchor !!str >-\n  one\n  two\n\n  {{tag}} end\n",
    ];
    for text in styles.map(|style| format!("a: {style}\n")).iter().flat_map(|it| [it.clone(), it.replace('\n', "\r\n")])
    {
        let start = read(&text)["a"].as_str().unwrap().find("{{").unwrap();
        let span = locate(&text, Some(&tree(&text).unwrap()), &Place::Within(Pointer::to("/a"), start..start + 7));
        assert_eq!(span, text.rfind("{{").unwrap()..text.rfind("}}").unwrap() + 2, "{text}");
    }
}

#[test]
fn files_of_other_tools_are_skipped_whether_or_not_they_parse() {
    let others = [
        "name: CI\non: [push]\njobs:\n  a:\n    steps: [{run: make}]\n",
        "apiVersion: v1\nkind: Workflow\nmetadata: {name: a}\n---\napiVersion: v1\nmetadata: {name: b}\n",
        "{{- if .Values.on }}\nmetadata:\n  name: {{ .Name }}\nspec: !Ref x\n",
        "kind: Cluster\nnodes:\n  - role: worker\n",
        "workflow:\n  rules: [a]\nsteps: []\n",
        "workflow: main.nf\ninputs: {a: 1}\noutputs: {}\n",
        "- a\n- b: c: d\n",
    ];
    for (text, path) in others.iter().flat_map(|text| [(text, "workflows/a.yml"), (text, "tests/a.yaml")]) {
        let file = file(path, text);
        assert_eq!(file.role, Role::Foreign, "{text}");
        assert!(file.faults.iter().all(|fault| fault.flaw == Flaw::Foreign), "{text}");
    }
}

#[test]
fn a_damaged_file_of_ours_is_never_skipped() {
    let cut = &WORKFLOW[..WORKFLOW.find("nodes").unwrap()];
    for text in [cut, &WORKFLOW.replace("nodes:", "steps:"), &WORKFLOW.replace("metadata:", "meta: :")] {
        assert_eq!(file("workflows/a.yaml", text).role, Role::Workflow, "{text}");
    }
    for text in ["workflow: a\nstesp: []\n", "workflow: a\nsteps:\n\t- input: {}\n"] {
        assert_eq!(file("tests/a.yaml", text).role, Role::Scenario, "{text}");
    }
}

#[test]
fn a_file_means_the_same_however_it_is_saved() {
    let text = WORKFLOW.replace("Do it.", ">\n      Сделай\n      это.\n\n      好");
    let content = |text: &str| {
        let catalog = Catalog::of(&[("workflows/a.yaml", text)]);
        assert!(catalog.files()[0].faults.is_empty(), "{text:?}");
        catalog.content(catalog.workflow("a").unwrap())
    };
    let saved = [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace(":\n", ":  \n").replace("}\n", "} \t\n"),
        format!("%YAML 1.2\n---\n{}", text.trim_end()),
    ];
    saved.iter().for_each(|saved| assert_eq!(content(saved), content(&text), "{saved:?}"));
}
