//! Each schema rule, as a narrower and a wider fixture.

use serde_json::{Value, json};

use crate::model::change::Bump;
use crate::model::change::bump::schema;
use crate::model::workflow::schema::Schema;

fn judge(old: &Value, new: &Value) -> (Bump, String) {
    let reasons = schema::compare(&Schema::new(old.clone()), &Schema::new(new.clone()), "it").reasons;
    (Bump::of(&reasons), reasons.iter().map(|reason| reason.text.as_str()).collect::<Vec<_>>().join("; "))
}

#[test]
fn widening_is_minor_and_the_way_back_is_major() {
    let fields = |fields: Value| json!({"properties": fields});
    let pairs = [
        (json!({"type": "integer"}), json!({"type": "number"}), "it is now integer, was number"),
        (json!({"type": "string"}), json!({"type": ["string", "null"]}), "it is now string, was string or null"),
        (json!({"enum": ["a"]}), json!({"enum": ["b", "a"]}), "it no longer takes \"b\""),
        (json!({"const": 1}), json!({"enum": [1.0, 2]}), "it no longer takes 2"),
        (json!({"enum": ["a"]}), json!({}), "it is now limited to \"a\""),
        (json!({"minimum": 2}), json!({"minimum": 1}), "it now has minimum 2, was 1"),
        (json!({"exclusiveMaximum": 2}), json!({"maximum": 2}), "it now has exclusiveMaximum 2"),
        (json!({"maxLength": 5}), json!({}), "it now has maxLength 5"),
        (json!({"pattern": "^a"}), json!({}), "it now has pattern \"^a\""),
        (json!({"multipleOf": 4}), json!({"multipleOf": 2}), "it now has multipleOf 4, was 2"),
        (json!({"uniqueItems": true}), json!({}), "it now has uniqueItems true"),
        (json!({"required": ["a"]}), json!({}), "`a` is now required"),
        (fields(json!({})), fields(json!({"a": {}})), "`a` is no longer accepted"),
        (fields(json!({})), json!({}), "it no longer takes unlisted fields"),
        (
            fields(json!({"a": {"items": fields(json!({"b": {"minItems": 1}}))}})),
            fields(json!({"a": {"items": fields(json!({"b": {}}))}})),
            "`a[].b` now has minItems 1",
        ),
        (json!({"not": {"const": 1}}), json!({}), "can't be proved wider"),
        (json!({"anyOf": [{"const": 1}]}), json!({"anyOf": [{"const": 2}, {"const": 1}]}), "can't be proved wider"),
    ];
    for (narrow, wide, narrowing) in pairs {
        assert_eq!(judge(&narrow, &wide).0, Bump::Minor, "{narrow} to {wide}");
        let (bump, text) = judge(&wide, &narrow);
        assert!(bump == Bump::Major, "{wide} to {narrow}: {text}");
        assert!(text.contains(narrowing), "{wide} to {narrow}: {text}");
        assert_eq!(judge(&narrow, &narrow).0, Bump::None);
    }
}

#[test]
fn what_cannot_be_proved_is_major_and_says_so() {
    let pairs = [
        (json!({"pattern": "^a"}), json!({"pattern": "^a|^b"})),
        (json!({"oneOf": [{"const": 1}]}), json!({"oneOf": [{"const": 1}, {"type": "integer"}]})),
        (json!({"not": {"enum": [1]}}), json!({"not": {"enum": [1, 2]}})),
        (json!({"not": {"properties": {"title": {"const": 1}}}}), json!({"not": {"properties": {"title": {}}}})),
        (json!({"properties": {}, "patternProperties": {"^a": {}}}), json!({"properties": {}})),
        (
            json!({"properties": {"a": {"enum": [1]}, "b": {"not": {"$ref": "#/properties/a"}}}}),
            json!({"properties": {"a": {"enum": [1, 2]}, "b": {"not": {"$ref": "#/properties/a"}}}}),
        ),
    ];
    for (old, new) in pairs {
        let (bump, text) = judge(&old, &new);
        assert!(bump == Bump::Major, "{old} to {new}: {text}");
        assert!(text.contains("can't be proved wider"), "{old} to {new}: {text}");
    }
}

#[test]
fn near_misses() {
    let with_reference = |fields: Value| json!({"definitions": {"n": {"type": "number"}}, "properties": fields});
    let reference = json!({"$ref": "#/definitions/n"});
    let pairs = [
        (json!({"title": "A", "format": "uri"}), json!({"title": "B", "x-note": 1}), Bump::None),
        (json!({"oneOf": [{"description": "A"}]}), json!({"oneOf": [{"description": "B"}]}), Bump::None),
        (json!({"enum": [1, 2], "required": ["a", "b"]}), json!({"enum": [2, 1], "required": ["b", "a"]}), Bump::None),
        (json!({"properties": {}}), json!({"properties": {}, "additionalProperties": false}), Bump::None),
        (json!({"enum": ["a"]}), json!({"enum": ["a"], "type": "string"}), Bump::Minor),
        (json!({"type": "string"}), json!({"type": ["string", "number"], "minimum": 1}), Bump::Minor),
        (with_reference(json!({"a": reference})), with_reference(json!({"a": reference, "b": {}})), Bump::Minor),
        // An open object took any `a` before.
        (
            json!({"additionalProperties": true}),
            json!({"additionalProperties": true, "properties": {"a": {"type": "string"}}}),
            Bump::Major,
        ),
    ];
    for (old, new, bump) in pairs {
        assert_eq!(judge(&old, &new).0, bump, "{old} to {new}");
    }
}
