//! Laws that hold for every workflow and every edit.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{catalog, generate, pretty};
use crate::model::change::bump::schema;
use crate::model::change::prose::{self, Mark};
use crate::model::change::{Bump, apply, compare, diff, merge, reasons, report, rewrite};
use crate::model::workflow::Catalog;
use crate::model::workflow::model::normalized;
use crate::model::workflow::schema::Schema;
use crate::model::workflow::syntax::Syntax;
use crate::model::workflow::value::{items, same};

const CASES: usize = 300;

fn variant(rng: &mut Rng, document: &Value) -> Value {
    let mut other = document.clone();
    (0..rng.u8(..5)).for_each(|_| generate::edit(rng, &mut other));
    other
}

fn cases(seed: u64) -> impl Iterator<Item = (Rng, Value, Value)> {
    let mut rng = Rng::with_seed(seed);
    (0..CASES).map(move |_| {
        let first = generate::workflow(&mut rng);
        let a = variant(&mut rng, &first);
        let b = variant(&mut rng, &a);
        (rng.fork(), a, b)
    })
}

#[track_caller]
fn assert_alike(a: &Value, b: &Value) {
    assert!(same(&normalized(a), &normalized(b)), "{a:#}\nis not\n{b:#}");
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

#[test]
fn applying_a_diff_gives_the_other_workflow() {
    for (_, a, b) in cases(1) {
        assert_alike(&apply(&a, &diff(&a, &b)).unwrap(), &b);
        assert_alike(&apply(&b, &diff(&b, &a)).unwrap(), &a);
        assert_alike(&apply(&json!({}), &diff(&json!({}), &a)).unwrap(), &a);
    }
}

#[test]
fn order_is_no_change() {
    for (mut rng, a, _) in cases(2) {
        let b = generate::shuffled(&mut rng, &a);
        assert_eq!(diff(&a, &b), json!({}));
        assert!(compare(&catalog(&a), &catalog(&b)).workflows.is_empty());
        assert_eq!(report::outline(&a.to_string()), report::outline(&pretty(&b)));
    }
}

#[test]
fn a_rewrite_holds_the_document_in_any_layout() {
    for (mut rng, a, b) in cases(3) {
        let tabs = pretty(&a).replace("\n  ", "\n\t").replace('\n', "\r\n");
        let original = generate::pick(&mut rng, &[a.to_string(), pretty(&a), tabs]);
        assert_eq!(rewrite(Syntax::Json, &original, &a), original);
        let b = generate::shuffled(&mut rng, &b);
        let text = rewrite(Syntax::Json, &original, &b);
        assert!(same(&parsed(&text), &b), "{text}");
        if original == pretty(&a) {
            assert_eq!(text, pretty(&parsed(&text)));
        }
    }
}

#[test]
fn there_are_reasons_exactly_when_the_content_differs() {
    let mut equal = 0;
    for (mut rng, a, b) in cases(4) {
        let child = generate::workflow(&mut rng);
        let [old, new] = [a, b].map(|main| {
            let mut seldom = |usual: String, other: String| if rng.u8(..8) == 0 { other } else { usual };
            Catalog::of(&[
                ("workflows/main.json", main.to_string()),
                ("playbooks/guide.md", seldom("Go.".into(), "Stop.".into())),
                ("flowpin.toml", seldom(String::new(), "systemReminder = 'Mind'".into())),
                (
                    "workflows/child.json",
                    if rng.u8(..4) == 0 { variant(&mut rng, &child) } else { child.clone() }.to_string(),
                ),
            ])
        });
        let [before, after] = [&old, &new].map(|catalog| (catalog, &**catalog.workflow("main").unwrap()));
        let found = reasons(before, after);
        assert_eq!(found.is_empty(), old.content(before.1) == new.content(after.1), "{found:?}");
        assert!(found.is_sorted_by(|a, b| a.bump >= b.bump));
        assert!(found.iter().all(|it| it.bump > Bump::None));
        equal += usize::from(found.is_empty());
    }
    assert!((10..CASES / 2).contains(&equal), "{equal}");
}

#[test]
fn a_schema_that_is_not_called_major_takes_every_old_answer() {
    let mut rng = Rng::with_seed(5);
    let answers: Vec<Value> = (0..300).map(|_| generate::answer(&mut rng, 2)).collect();
    let mut widened = 0;
    let mut tried = 0;
    for _ in 0..20 * CASES {
        let mut shown = generate::schema(&mut rng, 2);
        let old = Schema::new(shown.clone());
        (0..rng.u8(1..3)).for_each(|_| generate::edit_schema(&mut rng, &mut shown));
        let new = Schema::new(shown);
        let bump = Bump::of(&schema::compare(&old, &new, "it").reasons);
        if bump == Bump::Major || same(&old.shown, &new.shown) {
            continue;
        }
        assert!(old.compiled().is_ok() && new.compiled().is_ok());
        for answer in &answers {
            let before = old.mismatches(answer).is_empty();
            let after = new.mismatches(answer).is_empty();
            let holds = if bump == Bump::Minor { after || !before } else { after == before };
            assert!(holds, "{bump}: {answer} from {} to {}", old.shown, new.shown);
            tried += usize::from(before);
        }
        widened += usize::from(bump == Bump::Minor);
    }
    assert!(widened > CASES, "{widened} {tried}");
    assert!(tried > 100 * CASES, "{widened} {tried}");
}

#[test]
fn edits_to_different_fields_merge_in_either_order() {
    for (mut rng, base, _) in cases(6) {
        let [mut ours, mut theirs, mut both] = [base.clone(), base.clone(), base.clone()];
        for at in 0..items(&base["nodes"]).len() {
            for key in ["directive", "completionCondition", "metadata"] {
                let value = if rng.bool() { generate::prose(&mut rng).into() } else { Value::Null };
                let side = if rng.bool() { &mut ours } else { &mut theirs };
                side["nodes"][at][key] = value.clone();
                both["nodes"][at][key] = value;
            }
        }
        for (side, id) in [(&mut ours, "left"), (&mut theirs, "right")] {
            for document in [side, &mut both] {
                document["nodes"].as_array_mut().unwrap().push(json!({"id": id, "type": "end"}));
            }
        }
        let theirs = generate::shuffled(&mut rng, &theirs);
        for (first, second) in [(&ours, &theirs), (&theirs, &ours)] {
            let merged = merge(&pretty(&base), &pretty(first), &second.to_string()).unwrap();
            assert_eq!(merged.conflicts, [""; 0]);
            assert_alike(&parsed(&merged.text), &both);
        }
    }
}

#[test]
fn either_side_of_the_markers_is_json_and_the_sides_are_symmetric() {
    let mut conflicted = 0;
    for (mut rng, base, ours) in cases(7) {
        let [base, ours, theirs] = [&base, &ours, &variant(&mut rng, &base)].map(pretty);
        let merged = merge(&base, &ours, &theirs).unwrap();
        let mirrored = merge(&base, &theirs, &ours).unwrap();
        assert_eq!(merged.conflicts.len(), mirrored.conflicts.len());
        assert_eq!(merged.conflicts.is_empty(), !merged.text.contains("<<<<<<<"), "{:?}", merged.conflicts);
        let [for_us, for_them] = super::merges::sides(&merged.text);
        let [first, second] = super::merges::sides(&mirrored.text);
        assert_alike(&for_us, &second);
        assert_alike(&for_them, &first);
        assert_eq!(merge(&base, &ours, &base).unwrap().text, ours);
        conflicted += usize::from(!merged.conflicts.is_empty());
    }
    assert!(conflicted > 10, "{conflicted}");
}

#[test]
fn damaged_text_is_merged_or_declined() {
    let mut merged = 0;
    let mut declined = 0;
    for (mut rng, a, b) in cases(8) {
        let texts = [&a, &b, &variant(&mut rng, &a)].map(pretty).map(|mut text| {
            let at = text.floor_char_boundary(rng.usize(..text.len()));
            let junk = generate::pick(&mut rng, &["", "\"", "é", "\\ud800", "[", "}", "\r", "null", "\u{feff}", "\0"]);
            match rng.u8(..12) {
                0 => text = (0..rng.usize(..40)).map(|_| rng.char(..)).collect(),
                1 => text = generate::answer(&mut rng, 3).to_string(),
                2 => text.truncate(at),
                3..=6 => text.insert_str(at, junk),
                _ => {}
            }
            text
        });
        assert!(same(&parsed(rewrite(Syntax::Json, &texts[0], &b).trim_start_matches('\u{feff}')), &b));
        match merge(&texts[0], &texts[1], &texts[2]) {
            Some(_) => merged += 1,
            None => declined += 1,
        }
    }
    assert!(merged > 10, "{merged} {declined}");
    assert!(declined > 10, "{merged} {declined}");
}

#[test]
fn spans_spell_both_texts() {
    let mut rng = Rng::with_seed(9);
    for _ in 0..5 * CASES {
        let lines: Vec<String> = (0..6).map(|_| generate::prose(&mut rng).replace(" \n ", "\n\n")).collect();
        let [old, new] = [(); 2]
            .map(|()| (0..rng.u8(1..6)).map(|_| generate::pick(&mut rng, &lines)).collect::<Vec<_>>().join("\n"));
        let found = prose::lines(Some(&old), Some(&new));
        for (text, hidden) in [(&old, Mark::Added), (&new, Mark::Removed)] {
            let spelt: String =
                found.iter().flatten().filter(|span| span.mark != hidden).map(|span| &*span.text).collect();
            assert_eq!(spelt, text.replace('\n', ""));
        }
    }
}
