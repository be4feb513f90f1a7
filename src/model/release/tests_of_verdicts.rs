//! A commit gets the same verdict whether it is judged whole or by its changes.

use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::verdict::{self, Passed};
use crate::model::limits;
use crate::model::workflow::config::Level;
use crate::model::workflow::file::{Content, Role};
use crate::model::workflow::{File, InMemory, Inventory};

fn workflow(id: Option<&str>, node: Value) -> Vec<u8> {
    let ends =
        [json!({"id": "start", "type": "start", "connections": {"default": "a"}}), json!({"id": "end", "type": "end"})];
    let metadata = json!({"name": "n", "version": "1.0.0", "description": "d"});
    json!({"id": id, "metadata": metadata, "nodes": [ends[0], node, ends[1]]}).to_string().into_bytes()
}

fn lock(reason: &str) -> Value {
    json!({"id": "a", "type": "lock", "reason": reason, "connections": {"unlocked": "end"}})
}

fn call(child: &str, inputs: Value) -> Vec<u8> {
    let mut node = json!({"id": "a", "type": "subgraph", "graphId": child, "connections": {"success": "end"}});
    (node["inputMapping"], node["outputMapping"]) = (inputs, json!({}));
    workflow(None, node)
}

/// Each path, with each file that it may have.
type Slot = (&'static str, Vec<Option<Arc<File>>>);

static SLOTS: LazyLock<Vec<Slot>> = LazyLock::new(|| {
    let asking = |reason: &str| workflow(None, lock(reason));
    let texts = |texts: &[&str]| texts.iter().map(|text| text.as_bytes().to_vec()).collect::<Vec<_>>();
    let raised = "[rules]\nspaced-tag = 'error'\nunused-variable = 'error'\nforeign-tag = 'error'";
    let slots: [(&str, Vec<Vec<u8>>); 8] = [
        (
            "workflows/a.json",
            vec![
                workflow(Some("child"), lock("x")),
                workflow(Some("acme/child"), lock("{{link}}")),
                asking("{{ playbook:q }}"),
            ],
        ),
        (
            "workflows/parent.json",
            vec![call("acme/child", json!({"runUrl": "link"})), call("child", json!({})), b"{".to_vec()],
        ),
        (
            "workflows/child.json",
            vec![asking("x"), asking("{{link}}"), asking("{{playbook:p}}"), call("parent", json!({}))],
        ),
        ("playbooks/p.md", texts(&["x", "{{link}}", "{{playbook:q}}", "{{ playbook:q }}"])),
        ("playbooks/q.md", vec!["caf\u{fffd}".into(), b"caf\xe9".to_vec()]),
        (
            "tests/t.json",
            texts(&[r#"{"workflow": "child"}"#, r#"{"workflow": "parent", "start": {"contains": "this: x"}}"#]),
        ),
        (
            "flowpin.toml",
            [texts(&[raised, "exclude = ['workflows/a.json']", "#\u{fffd}"]), vec![b"#\xe9".to_vec()]].concat(),
        ),
        ("channels.toml", texts(&["[channels.live]\na = '1.0.0'\nchild = '1.0.0'"])),
    ];
    let read = |path: &str, bytes: &[u8]| Some(Arc::new(File::read(path, Role::of(path)?, Content::Bytes(bytes))));
    slots
        .into_iter()
        .map(|(path, all)| (path, all.iter().map(|bytes| read(path, bytes)).chain([None]).collect()))
        .collect()
});

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Each commit changes one or two files, and a refused one is taken back.
    #[test]
    fn over_any_history(commits in prop::collection::vec(prop::collection::vec(any::<(Index, Index)>(), 1..3), 60)) {
        let mut passed = Passed { inventory: Arc::<Inventory>::default(), work: 0 };
        for changes in commits {
            let changes = changes.iter().map(|(slot, file)| (slot.get(&SLOTS).0, file.get(&slot.get(&SLOTS).1).clone()));
            let inventory = passed.inventory.with(changes.collect());
            let [by_changes, whole] =
                [Some(&passed), None].map(|passed| verdict::examine_all(&inventory, passed, Level::Error, &InMemory).unwrap());
            prop_assert_eq!(&by_changes.diagnostics, &whole.diagnostics);
            if whole.diagnostics.is_empty() {
                prop_assert!(by_changes.work >= whole.work);
                passed = Passed { inventory, work: by_changes.work };
            }
        }
    }
}

#[test]
fn work_that_was_counted_twice_refuses_nothing() {
    let first = |slot: usize| (SLOTS[slot].0, SLOTS[slot].1[0].clone());
    let passed = Passed { inventory: Inventory::default().with([first(2)].into()), work: limits::COMMIT_WORK };
    let examined =
        verdict::examine_all(&passed.inventory.with([first(5)].into()), Some(&passed), Level::Error, &InMemory)
            .unwrap();
    assert!(examined.diagnostics.is_empty() && (1..10_000).contains(&examined.work));
}
