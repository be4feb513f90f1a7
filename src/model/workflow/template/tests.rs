use serde_json::{Value, json};

use super::*;
use crate::model::workflow::path::Bindings;
use crate::model::workflow::value::Found;

/// Variables whose names start with `by_author` count as committed by an author.
struct Sample(Value);

impl Bindings for Sample {
    fn get(&self, name: &str) -> Option<Found<'_>> {
        Bindings::get(&self.0, name).map(|found| Found { authored: name.starts_with("by_author"), ..found })
    }
}

impl Sources for Sample {
    fn note(&self, key: &str) -> Option<String> {
        (key == "plan-Ann").then(|| "the plan for {{name}}".to_owned())
    }

    fn playbook(&self, name: &str) -> Option<Template> {
        ["tone", "@acme/tone"].contains(&name).then(|| Template::parse("Be kind to {{name}}.").0)
    }

    fn skill(&self, _: &SkillTag) -> Option<&str> {
        None
    }

    fn defines(&self, _: &str, path: &Path) -> bool {
        path.root == "unset"
    }

    fn authored(&self, text: &str) -> Template {
        Template::parse(text).0
    }
}

fn renderer() -> Renderer {
    Renderer::new(
        Sample(json!({
            "name": "Ann", "n": 3.0, "half": 0.5, "i": 1, "yes": true, "null": null, "tags": ["a", "b \"c\"", null],
            "a-node": {"z": "<x>", "list": [{"file": "a.rs", "lines": [1, 2]}, {"file": "b.rs", "lines": []}], "n": 1},
            "falsy": [false, 0, "", "no", "false", [], {}, null],
            "answer": "{{name}} {% raw %}", "many": vec![0; 1000],
            "by_author": "Hi {{name}}, {{answer}}", "by_author_list": ["{{by_author}}"],
            "by_author_loop": "again {{by_author_loop}}",
        })),
        0,
    )
}

fn render(source: &str) -> String {
    let (template, errors) = Template::parse(source);
    assert_eq!(errors, [], "{source}");
    renderer().text(&template).expect(source)
}

#[track_caller]
fn table(rows: &[(&str, &str)]) {
    for (source, expected) in rows {
        assert_eq!(render(source), *expected, "{source}");
    }
}

#[test]
fn values() {
    table(&[
        (" {{name}} {{n}} {{half}} {{yes}}\r\n", " Ann 3 0.5 true\r\n"),
        ("{{a-node.z}} {{a-node.list[0].file}} {{a-node.list.1.file}} {{tags.length}}", "<x> a.rs b.rs 3"),
        ("{{tags}}", "[a,b \"c\",[[UNDEFINED_VARIABLE]]]"),
        ("{{a-node.list[0]}}", r#"{"file":"a.rs","lines":[1,2]}"#),
        ("{{null}} {{nothing.here}}", "[[UNDEFINED_VARIABLE]] [[UNDEFINED_VARIABLE]]"),
        ("{{tags[i]}} {{tags[{i}]}} {{nolist[{i}]}}", "b \"c\" b \"c\" {{nolist[{i}]}}"),
        ("{{tags[{n}]}}", "[[UNDEFINED_VARIABLE]]"),
    ]);
}

#[test]
fn blocks() {
    table(&[
        ("{{#if yes}}a{{else}}b{{/if}}{{#if nothing}}c{{else}}d{{/if}}{{#unless null}}e{{/unless}}", "ade"),
        ("{{#each falsy}}{{#if this}}T{{else}}F{{/if}}{{/each}}", "FFFFFFFF"),
        ("{{#eq n '3'}}a{{/eq}}{{#eq null \"\"}}b{{/eq}}{{#neq name 'Ann'}}c{{else}}d{{/neq}}", "abd"),
        (
            "{{#each a-node.list}}{{@index}}:{{this.file}}={{file}},{{name}};{{/each}}",
            "0:a.rs=a.rs,Ann;1:b.rs=b.rs,Ann;",
        ),
        ("{{#each a-node.list}}{{#each lines}}{{file}}:{{this}} {{else}}none{{/each}}{{/each}}", "a.rs:1 a.rs:2 none"),
        ("{{#each nothing}}x{{/each}}{{#each name}}x{{/each}}", ""),
    ]);
}

#[test]
fn notes_and_playbooks() {
    table(&[
        ("{{note:plan-{{name}}}}", "the plan for {{name}}"),
        ("{{note:gone}} {{playbook:gone}}", "[NOTE NOT FOUND: gone] [PLAYBOOK NOT AVAILABLE: gone]"),
        ("{{playbook:tone}} {{playbook:@acme/tone}}", "Be kind to Ann. Be kind to Ann."),
    ]);
    let renderer = renderer();
    renderer.text(&Template::parse("{{x.y}}{{note:k}}{{playbook:p}}{{#if z}}{{z}}{{/if}}").0).unwrap();
    let expected = [Gap::Variable("x.y".into()), Gap::Note("k".into()), Gap::Playbook("p".into())];
    assert_eq!(renderer.gaps(), expected.into());
}

#[test]
fn other_braces_are_text() {
    table(&[(r"\{{name}} \\{{name}}", r"{{name}} \{{name}}"), ("{{{name}}}", "{Ann}")]);
    for text in ["{{.Names}}", "${{ secrets.X }}", "{% if x %}{# c #}", "{{1}} {{}} {{@index}} {{#with a}}", "{{"] {
        assert_eq!(render(&format!("{text}{{{{n}}}}{text}")), format!("{text}3{text}"));
    }
}

#[test]
fn only_authored_values_are_expanded() {
    table(&[
        ("{{answer}}", "{{name}} {% raw %}"),
        ("{{by_author}}", "Hi Ann, {{name}} {% raw %}"),
        ("{{by_author_list}}", "[Hi Ann, {{name}} {% raw %}]"),
        ("{{by_author_loop}}", "again again {{by_author_loop}}"),
    ]);
}

#[test]
fn pieces_keep_values_apart_from_markup() {
    let pieces = renderer().pieces(&Template::parse("*{{by_author}}*").0).unwrap();
    let pieces: Vec<_> = pieces.iter().map(|piece| (piece.text.as_str(), piece.authored)).collect();
    assert_eq!(pieces, [("*Hi ", true), ("Ann", false), (", ", true), ("{{name}} {% raw %}", false), ("*", true)]);
}

#[test]
fn broken_blocks_are_errors() {
    for (source, message) in [
        ("{{#if a}}", "never closed"),
        ("{{#if a}}{{/each}}", "closes a `#if` block"),
        ("{{/if}}", "closes no block"),
        ("{{else}}", "outside a block"),
        ("{{#if a}}{{else}}{{else}}{{/if}}", "already has"),
        ("{{#eq a b}}", "not written correctly"),
        (&"{{#if a}}".repeat(65), "limit of 64"),
    ] {
        let errors = Template::parse(source).1;
        assert!(errors[0].message.contains(message), "{source}: {errors:?}");
    }
}

#[test]
fn a_template_that_multiplies_is_refused() {
    let nested = |body: &str| format!("{}{body}{}", "{{#each many}}".repeat(3), "{{/each}}".repeat(3));
    let outcome = |source: String| renderer().text(&Template::parse(&source).0);
    assert_eq!(outcome(nested("")), Err(RenderError::TooBusy));
    assert_eq!(outcome(nested(&"x".repeat(1000))), Err(RenderError::TooLong));
}

fn render_playbook(source: &str) -> String {
    renderer().text(&Template::of_playbook("", "p", source).0).expect(source)
}

#[test]
fn in_a_playbook_the_tags_of_other_tools_stay_as_written() {
    for text in [
        "${{github.sha}} {{host}} {{{body}}} {{this}}",
        "{{if .Ready}}up{{else}}down{{end}}",
        "{{#each people}}{{@index}} {{name}} \\{{x}}{{else}}nobody{{/each}}",
        "{{#if (eq a b)}}same{{else}}other{{/if}}",
        "{{#if a}}1{{else if b}}2{{else}}3{{else}}4{{/if}}",
        "`{{#each rows}}` opens a loop, with {{@index}}, and `{{/unless}}` closes something else",
    ] {
        assert_eq!(render_playbook(&format!("{text}{{{{name}}}}{text}")).replace("Ann", "|"), format!("{text}|{text}"));
    }
}

#[test]
fn in_a_playbook_our_tags_work_around_and_between_them() {
    for (source, expected) in [
        ("{{unset}} {{a-node.nothing}}{{#if unset}}!{{/if}}", "[[UNDEFINED_VARIABLE]] [[UNDEFINED_VARIABLE]]"),
        (
            "{{#if yes}}{{#if (a)}}1{{else}}2{{/if}} {{#each b}} {{n}}{{/if}}",
            "{{#if (a)}}1{{else}}2{{/if}} {{#each b}} 3",
        ),
        ("{{#each a-node.list}}{{#if optional}}!{{/if}}{{file}}{{host}}{{/each}}", "a.rs{{host}}b.rs{{host}}"),
    ] {
        assert_eq!(render_playbook(source), expected);
    }
    let deepest = format!("{}x{}", "{{#if yes}}".repeat(64), "{{/if}}".repeat(64));
    assert_eq!(render_playbook(&deepest), "x");
}
