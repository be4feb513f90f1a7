use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::workflow::fault::Fault;

fn read(text: &str) -> Playbook {
    let faults = Faults::default();
    let playbook = Playbook::parse("", "p", text, &faults);
    let is_a_cut = |it: &Fault| matches!((it.flaw, &it.place), (Flaw::CutText, Place::Bytes(span)) if text.get(span.clone()).is_some());
    assert!(faults.into_vec().iter().all(is_a_cut), "{text}");
    playbook
}

fn with_front(front: &str) -> Playbook {
    read(&format!("---\n{front}\n---\nBody\n"))
}

#[test]
fn our_keys_are_read_beside_any_others() {
    for other in ["globs: **/*.rs", "tools: [\n  'read'\n]", "hint: [a] [b]", "a: !x 1\na: *b", "list:\n- a\n\t- b"] {
        let ours = "description: >\n  How to\n\n  test # it\nversion: '2.0.0' # why";
        for front in [format!("{other}\n{ours}"), format!("{ours}\n{other}")] {
            let playbook = with_front(&front);
            assert_eq!(playbook.description, "How to\ntest # it", "{front}");
            assert_eq!(playbook.declared.major, 2, "{front}");
            assert_eq!(playbook.ignored, [], "{front}");
        }
    }
}

#[test]
fn a_description_is_text_whatever_it_looks_like() {
    for (front, description) in [
        ("description: Use when: tests fail,\n  or hang", "Use when: tests fail, or hang"),
        ("description: \"Quoted\" and more", "\"Quoted\" and more"),
        ("description: 1.10", "1.10"),
        ("description: [a, b]", ""),
        ("description: One\ndescription: Two", "One"),
        ("{\"description\": \"Как\"}", "Как"),
        ("  description: Indented", "Indented"),
        ("other:\n  description: Nested\nglobs: *.rs *.md", ""),
    ] {
        let playbook = with_front(front);
        assert_eq!(playbook.description, description);
        assert_eq!(playbook.ignored, [], "{front}");
    }
}

#[test]
fn only_two_fences_at_the_very_top_make_front_matter() {
    assert_eq!(read("--- \t\ndescription: D\n---  \nBody\n").body.source(), "Body");
    assert_eq!(read("---\n---").body.source(), "");
    for text in ["---\nOne rule only", "Title\n---\na: b\n---\nBody", "----\na: b\n----\nBody", ""] {
        assert_eq!(read(text).body.source(), text);
    }
}

#[test]
fn digests_stay_what_release_tags_hold() {
    let digest = |description: &str, body: &str| value::digest(&json!([description, body]));
    assert_eq!(with_front("description: D\nversion: 2.0.0\ntemplate: false").digest, digest("D", "Body"));
    assert_eq!(with_front("Some prose").digest, digest("", "Body"));
    assert_eq!(read("--- \ndescription: D\n---\nBody\n").digest, digest("", "--- \ndescription: D\n---\nBody"));
    assert_ne!(read("---\ntemplate: false\n---\n{{a}}").digest, read("{{a}}").digest);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_front_matter_reaches_the_body_or_has_another_fault_than_a_cut(
        front in r#"(description|version|template|: |[:\n\t #'"*&!|>{}\[\],?é日]|- |\n  |\PC){0,24}"#,
    ) {
        let text = format!("---\n{front}\n---\nBody\n");
        let playbook = read(&text);
        prop_assert_eq!(playbook.body.source(), "Body");
        prop_assert!(playbook.ignored.iter().all(|it| text.get(it.span.clone()).is_some()));
    }
}
