//! `compare`, and the reports made from it.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use super::{catalog, edited, pretty, sample, update, with};
use crate::model::change::prose::{self, Mark};
use crate::model::change::report::{self, Section};
use crate::model::change::{Bump, Comparison, Status, compare, compare_files, compare_workflows};
use crate::model::workflow::{Catalog, InMemory};

fn against_sample(new: &Value) -> Comparison {
    compare(&catalog(&sample()), &catalog(new))
}

fn reviewed() -> Comparison {
    against_sample(&edited(
        &sample(),
        json!({
            "updateNodes": [
                {"nodeId": "plan", "changes": {
                    "directive": "Write a plan.\nKeep it very short.\nName each risk.\nSave it.\n{{tone}}\nThen stop.",
                    "inputSchema": {"properties": {"steps": {"type": "array"}}, "required": ["steps"]},
                    "connections": {"success": "tally"},
                }},
                {"nodeId": "count", "changes": {"id": "tally"}},
                {"nodeId": "route", "changes": {
                    "condition": {"operator": "neq", "left": {"contextPath": "mode"}, "right": "quick"},
                    "connections": {"true": "hold", "false": "review"},
                }},
            ],
            "addNodes": [{"id": "hold", "type": "lock", "reason": "Sign off", "connections": {"unlocked": "end"}}],
        }),
    ))
}

#[test]
fn the_text_report_tells_the_change_by_node() {
    let expected = r#"workflow main  1.2.0 → 2.0.0  (major)
  1 node added, 1 renamed, 2 changed
  major  `plan`: `steps` is now required
  minor  renamed `count` to `tally`
  minor  `route`: `true` now leads to `hold`, not `end`
  minor  `route`: changed `condition`
  minor  added `hold`
  patch  reworded `plan`

  ~ plan (agent-directive)
      directive:
         │ Write a plan.
        ~│ Keep it {+very +}short.
         │ Name each risk.
         ⋮
         │ {{tone}}
        +│ Then stop.
      answer:
        ! `steps` is now required

  ~ tally (expression, renamed from count)

  ~ route (condition)
      condition: mode [-==-]{+!=+} 'quick'
      true → [-end-]{+hold+}

  + hold (lock, added)
      reason: {+Sign off+}
      unlocked → {+end+}
"#;
    assert_eq!(report::text(&reviewed(), false), expected);
    assert_eq!(report::text(&Comparison::default(), false), "No changes.\n");
}

#[test]
fn the_markdown_report_puts_breaking_changes_first() {
    let sections = [("Diagnostics", vec!["warning: `tries` is unused".into()]), ("Replay", Vec::new())];
    let page = report::markdown(&reviewed(), &sections.map(|(title, lines)| Section { title: title.into(), lines }));
    let mut rest = page.as_str();
    for part in [
        "| `main` | workflow | 1.2.0 | 2.0.0 | **major** |",
        "### Breaking changes\n\n- `main`: `plan`: `steps` is now required\n\n",
        "### Diagnostics\n\n- warning: `tries` is unused\n",
        "```mermaid\n",
        "n4[\"#43; hold\"]:::added",
        "n3 ==>|\"true\"| n4",
        "n3 -.->|\"true\"| n6",
        "Keep it <ins>very </ins>short.",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part} in its place in\n{page}")).1;
    }
    assert!(!page.contains("Replay"));
    assert!(!page.contains("Left out"));
}

#[test]
fn json_has_the_documented_keys() {
    let changes = json!({"metadata": {"version": "1.4.0"}, "systemReminder": "Mind"});
    let expected = json!({"playbooks": [], "workflows": [{
        "id": "main", "status": "modified", "bump": "patch", "from": "1.2.0", "to": "1.4.0",
        "reasons": ["changed `systemReminder`"], "changes": changes,
    }]});
    assert_eq!(json!(against_sample(&edited(&sample(), changes))), expected);
}

#[test]
fn files_are_followed_through_renames_and_damage() {
    let status = |path: &str, text: String| {
        let found = compare(&catalog(&sample()), &Catalog::of(&[(path, text)])).workflows;
        found.into_iter().map(|it| (it.id, it.status, it.bump, it.renamed_from)).collect::<Vec<_>>()
    };
    let renamed = |bump| [("next".to_owned(), Status::Renamed, bump, Some("main".to_owned()))];
    let with_alias = edited(&sample(), json!({"previousSlugs": ["main"]}));
    assert_eq!(status("workflows/team/main.json", pretty(&sample())), []);
    assert_eq!(status("workflows/next.json", pretty(&sample())), renamed(Bump::Major));
    assert_eq!(status("workflows/next.json", pretty(&with_alias)), renamed(Bump::Patch));
    assert_eq!(
        status("workflows/main.json", "{ broken".into()),
        [("main".into(), Status::Modified, Bump::Major, None)]
    );
    let other = status("workflows/next.json", pretty(&with(&sample(), "/metadata/name", json!("Other"))));
    assert_eq!(other.iter().map(|it| it.1).collect::<Vec<_>>(), [Status::Removed, Status::Added]);

    let loose = Catalog::of(&[("workflows/a.json", sample()), ("workflows/b.json", sample())]);
    assert!(compare_files(&loose.files()[0], &loose.files()[1]).workflows.is_empty());
}

#[test]
fn a_playbook_or_subgraph_names_the_workflows_that_it_reaches() {
    let files = |text: &str| {
        let call = json!({"addNodes": [{"id": "call", "type": "subgraph", "graphId": "child"}]});
        let child = update("plan", json!({"directive": format!("{text} {{{{playbook:@ada/guide}}}}")}));
        Catalog::of(&[
            ("workflows/main.json", pretty(&edited(&sample(), call))),
            ("workflows/child.json", pretty(&edited(&sample(), child))),
            ("workflows/other.json", pretty(&sample())),
            ("playbooks/ada/guide.md", text.to_owned()),
        ])
    };
    let old = files("Walk.");
    let new = files("Run.");
    let page = report::markdown(&compare(&old, &new), &[]);
    let reached = "- Workflow `child` reaches `main`\n- Playbook `ada/guide` reaches `child`, `main`\n";
    assert!(page.contains(reached), "{page}");
    assert!(!page.contains("other"));
    let one =
        compare_workflows([&old, &new].map(|it| (&it.inventory, &**it.workflow("main").unwrap())), &InMemory).unwrap();
    assert_eq!((one.workflows.len(), &one.playbooks[0].changes), (1, &json!({"body": "Run."})));
}

const UNRULY: &str = "@someone #12 `` ` </pre></details><img src=x> [a](b) https://example.com \
    | \"]\n```\n# h\n/close \u{1b}[2J\u{202e}";

fn unruly() -> (Value, Comparison) {
    let node = json!({"id": UNRULY, "type": UNRULY, UNRULY: UNRULY, "connections": {UNRULY: "end"}});
    let mut new = edited(&sample(), json!({"slug": UNRULY, "metadata": {UNRULY: UNRULY}}));
    new["nodes"].as_array_mut().unwrap().push(node);
    let comparison = against_sample(&new);
    (new, comparison)
}

#[test]
fn workflow_text_cannot_steer_a_terminal() {
    let (document, comparison) = unruly();
    for text in [report::text(&comparison, false), report::text(&comparison, true), report::outline(&pretty(&document))]
    {
        assert!(text.contains("\\u{1b}[2J\\u{202e}"));
        assert!(!text.contains("\u{1b}[2J"));
        assert!(!text.contains('\u{202e}'));
    }
}

#[test]
fn workflow_text_cannot_break_out_of_markdown() {
    let lines = [UNRULY, "1. a", "- a", "`a``b`", "www.example.com"].map(String::from).to_vec();
    let page = report::markdown(&unruly().1, &[Section { title: UNRULY.into(), lines }]);
    for forbidden in ["@someone", "<img", "\u{1b}", "\n/", "www.example"] {
        assert!(!page.contains(forbidden), "{forbidden} in\n{page}");
    }
    assert_eq!((page.matches("</pre>").count(), page.matches("</details>").count()), (1, 2));
    let events: Vec<_> = Parser::new_ext(&page, Options::ENABLE_TABLES).collect();
    let count =
        |is: fn(&Tag<'_>) -> bool| events.iter().filter(|it| matches!(it, Event::Start(tag) if is(tag))).count();
    assert_eq!(count(|tag| matches!(tag, Tag::Link { .. } | Tag::Image { .. })), 0);
    assert_eq!(count(|tag| matches!(tag, Tag::CodeBlock(_))), 1);
    assert_eq!(count(|tag| matches!(tag, Tag::Heading { .. })), 3);
    assert_eq!(count(|tag| matches!(tag, Tag::List(_))), 2);
}

#[test]
fn a_huge_change_fits_in_a_comment_and_says_what_it_left_out() {
    for (workflows, nodes, words, sections) in [(1, 600, 20, 1), (1, 2, 30_000, 0), (150, 3, 20, 60)] {
        let files = |word: &str| {
            let reason = |at| format!("<{word}{at}> ").repeat(words);
            let node = |at| json!({"id": format!("{word}{at}"), "type": "lock", "reason": reason(at)});
            let text = edited(&sample(), json!({"addNodes": (0..nodes).map(node).collect::<Value>()})).to_string();
            let paths: Vec<_> = (0..workflows).map(|at| format!("workflows/{at}{}.json", "@".repeat(99))).collect();
            Catalog::of(&paths.iter().map(|path| (path.as_str(), &text)).collect::<Vec<_>>())
        };
        let section = Section { title: "Diagnostics".into(), lines: vec!["&".repeat(300); 50] };
        let page = report::markdown(&compare(&files("old"), &files("new")), &vec![section; sections]);
        assert!((30_000..63_000).contains(&page.len()), "{}", page.len());
        assert!(page.to_lowercase().contains("left out: "));
        assert!(page.ends_with("shows the whole change._\n"));
        assert_eq!(page.matches("<details").count(), page.matches("</details>").count());
    }
}

#[test]
fn a_small_edit_to_a_huge_text_is_found_and_a_huge_one_is_not_searched() {
    let text = |step: usize| (0..60_000).map(|at| format!("w{} ", at * step % 101)).collect::<String>();
    let changed = |old: &str, new: &str| {
        let spans = prose::lines(Some(old), Some(new)).into_iter().flatten();
        spans.filter(|span| span.mark != Mark::Same).map(|span| span.text).collect::<Vec<_>>()
    };
    assert_eq!(changed(&format!("{0}old {0}", text(1)), &format!("{0}new {0}", text(1))), ["old", "new"]);
    assert_eq!(changed(&text(1), &text(7)).len(), 2);
}

#[test]
fn an_outline_has_prose_on_real_lines() {
    let outline = report::outline(&sample().to_string());
    let plan = "\nnode plan\n  type: agent-directive\n  directive:\n    | Write a plan.\n    | Keep it short.\n";
    assert!(outline.contains(plan), "{outline}");
    assert!(outline.contains("  condition: mode == 'quick'\n"), "{outline}");
    assert_ne!(outline, report::outline(&with(&sample(), "/nodes/0/initialData/limit", json!("3")).to_string()));
    for other in ["", "{ broken", "{\"name\": \"a package\"}\n"] {
        assert_eq!(report::outline(other), other);
    }
}
