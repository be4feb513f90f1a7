mod bumps;
mod edits;
mod generate;
mod merges;
mod properties;
mod report_law;
mod reports;
mod schemas;
mod yaml_edits;
mod yaml_laws;

use serde_json::{Value, json};

use super::apply;
use crate::model::workflow::Catalog;

/// A small workflow with a node of each kind that the rules tell apart.
fn sample() -> Value {
    json!({
        "metadata": {"name": "Review", "version": "1.2.0", "description": "Plan, then review."},
        "variableRegistry": {
            "tries": {"type": "integer", "description": "Rounds so far", "default": 0},
            "tone": {"type": "string", "description": "How to write", "default": "Be brief."},
            "mode": {"type": "string", "description": "Which route", "default": "quick"},
            "verdict": {"type": "string", "description": "The outcome", "enum": ["pass", "fail"]},
        },
        "nodes": [
            {"id": "start", "type": "start", "initialData": {"limit": 3}, "connections": {"default": "plan"}},
            {
                "id": "plan",
                "type": "agent-directive",
                "directive": "Write a plan.\nKeep it short.\nName each risk.\nSave it.\n{{tone}}",
                "completionCondition": "A plan exists",
                "inputSchema": {"type": "object", "properties": {"steps": {"type": "array"}}},
                "connections": {"success": "count"},
            },
            {
                "id": "count",
                "type": "expression",
                "expressions": ["tries = tries + 1"],
                "connections": {"default": "route"},
            },
            {
                "id": "route",
                "type": "condition",
                "condition": {"operator": "eq", "left": {"contextPath": "mode"}, "right": "quick"},
                "connections": {"true": "end", "false": "review"},
            },
            {
                "id": "review",
                "type": "agent-directive",
                "directive": "Read the plan and judge it.",
                "inputSchema": {"globalInputs": ["verdict"], "required": ["verdict"]},
                "connections": {"success": "end"},
            },
            {"id": "end", "type": "end", "finalOutput": ["verdict", "tries"]},
        ],
    })
}

fn edited(document: &Value, changes: Value) -> Value {
    apply(document, &changes).unwrap()
}

fn update(id: &str, changes: Value) -> Value {
    json!({"updateNodes": [{"nodeId": id, "changes": changes}]})
}

/// The document with one value put at a JSON Pointer whose parent exists.
fn with(document: &Value, pointer: &str, value: Value) -> Value {
    let mut document = document.clone();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    document.pointer_mut(parent).unwrap()[key] = value;
    document
}

fn pretty(document: &Value) -> String {
    format!("{document:#}\n")
}

fn catalog(document: &Value) -> Catalog {
    Catalog::of(&[("workflows/main.json", document)])
}
