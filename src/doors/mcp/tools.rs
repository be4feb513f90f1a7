//! The tool table. The schemas that clients get, and the reference page, both come from it.

use std::sync::Arc;

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::adapters::store::Scope;
use crate::model::workflow::value::Object;

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Number,
    Flag,
    Object,
    Texts,
    OneOf(&'static [&'static str]),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    Adds,
    /// Some action deletes or replaces something.
    Destroys,
}

pub type Argument = (&'static str, Type, &'static str);

pub struct Definition {
    pub name: &'static str,
    pub scope: Scope,
    pub effect: Effect,
    pub description: &'static str,
    /// Each action, with what it takes and does.
    pub actions: &'static [(&'static str, &'static str)],
    pub required: &'static [&'static str],
    pub arguments: &'static [&'static [Argument]],
}

use Type::{Flag, Number, Text, Texts};

const PAGING: &[Argument] =
    &[("limit", Number, "Most items in the reply"), ("offset", Number, "The last reply's nextOffset")];
const WRITING: &[Argument] = &[
    ("branch", Text, "Commit to proposals/<branch>, for a person to merge"),
    ("expectedCommit", Text, "Refuse unless the branch is still at this commit"),
    ("dryRun", Flag, "Show the result and write nothing"),
    ("message", Text, "Why, for the commit message"),
];
const EXECUTION: Argument = ("executionId", Text, "The run's Process ID");

pub const TOOLS: &[Definition] = &[
    Definition {
        name: "list",
        scope: Scope::Run,
        effect: Effect::Reads,
        description: "List the deployed workflows, with their versions.",
        actions: &[],
        required: &[],
        arguments: &[&[("search", Text, "Words in the id, name or description")], PAGING],
    },
    Definition {
        name: "start",
        scope: Scope::Run,
        effect: Effect::Adds,
        description: "Start a run of a workflow and get its first task. Do the task, then call `step`.",
        actions: &[],
        required: &["workflowId"],
        arguments: &[&[
            ("workflowId", Text, "<id>, or <id>@<version, range, commit or branch>"),
            ("note", Text, "A short label to find the run by"),
            ("variables", Type::Object, "Starting values for the workflow's variables"),
            ("parentExecutionId", Text, "The run to return to afterwards, or \"none\""),
            ("playbooks", Type::OneOf(&["live", "pinned"]), "Default: live without a pin, else pinned"),
            ("idempotencyKey", Text, "Repeating a call with the same key starts no second run"),
        ]],
    },
    Definition {
        name: "step",
        scope: Scope::Run,
        effect: Effect::Adds,
        description: "Answer the current task of a run, once it is really done, and get the next one. \
                      With attemptId, repeating a call is safe.",
        actions: &[],
        required: &["processId"],
        arguments: &[&[
            ("processId", Text, "The run's Process ID"),
            ("attemptId", Text, "The task's Step attempt ID"),
            ("input", Type::Object, "The answer, fitting the task's Input Schema"),
            ("teleportTo", Text, "A teleport that the task lists, in place of input"),
        ]],
    },
    Definition {
        name: "session",
        scope: Scope::Run,
        effect: Effect::Destroys,
        description: "Find, resume and control your runs. All but the first two actions take executionId.",
        actions: &[
            ("user", "who you are"),
            ("executions", "list runs (status, workflowId)"),
            ("current_step", "the task to resume at"),
            ("execution_context", "state and variables (variables)"),
            ("history", "what happened"),
            ("update-note", "(note)"),
            ("set-variable", "where the workflow allows it (variableName, variableValue)"),
            ("materialize", "the files that the task asks for"),
            ("migrate", "move to another commit, if the user asks (to, dryRun)"),
            ("stop-execution", "end it for good (reason)"),
        ],
        required: &["action"],
        arguments: &[
            &[
                EXECUTION,
                ("status", Texts, "running (default), waiting, locked, completed, stopped or all"),
                ("workflowId", Text, "Only runs of this workflow"),
                ("variables", Texts, "Only these variables"),
                ("note", Text, "The run's new label"),
                ("variableName", Text, "The variable to set"),
                ("variableValue", Text, "Its value; JSON text for anything but a string"),
                ("to", Text, "A version, range, commit or branch; default: deployed"),
                ("dryRun", Flag, "Only say whether it fits"),
                ("reason", Text, "Why the run is stopped"),
            ],
            PAGING,
        ],
    },
    Definition {
        name: "notes",
        scope: Scope::Run,
        effect: Effect::Destroys,
        description: "Versioned notes that outlive a run. Workflows read and write the same notes.",
        actions: &[
            ("list", "(tag, keySearch)"),
            ("get", "(key, version)"),
            ("save", "(key, value, tags)"),
            ("delete", "(key)"),
            ("history", "(key)"),
        ],
        required: &["action"],
        arguments: &[
            &[
                ("key", Text, "1 to 100 of A-Z a-z 0-9 _ -"),
                ("value", Text, "Up to 100 KiB"),
                ("tags", Texts, "Up to 10"),
                ("tag", Text, "Only notes with this tag"),
                ("keySearch", Text, "Only keys that hold this"),
                ("version", Number, "An earlier version"),
            ],
            PAGING,
        ],
    },
    Definition {
        name: "lock",
        scope: Scope::Run,
        effect: Effect::Adds,
        description: "A locked run waits for a person. Only they can approve it or give you its PIN.",
        actions: &[
            ("status", "(executionId)"),
            ("list", "your locked runs"),
            ("lock", "ask for an approval (executionId, reason)"),
            ("unlock", "(executionId, pin)"),
        ],
        required: &["action"],
        arguments: &[
            &[
                EXECUTION,
                ("reason", Text, "What the person is to approve"),
                ("pin", Text, "From the user. Never guess"),
            ],
            PAGING,
        ],
    },
    Definition {
        name: "manage",
        scope: Scope::Author,
        effect: Effect::Destroys,
        description: "Read and write workflows. Every write is checked, versioned and committed to git. \
                      Read `help` topic `format` first. Most actions take workflowId, and reads take a pin.",
        actions: &[
            ("create", "(workflow, overwrite)"),
            ("edit", "(changes)"),
            ("validate", "check without saving (workflow, or workflowId and optionally changes)"),
            ("get", "the file, its nodes paged"),
            ("get-structure", "the graph without its texts"),
            ("get-node", "(nodeId)"),
            ("get-nodes", "(nodeIds)"),
            ("list-nodes", "(typeFilter)"),
            ("search-nodes", "(query)"),
            ("list-variables", "declarations and defaults"),
            ("get-variable", "(variableName)"),
            ("set-variable", "set a default (variableName, variableValue)"),
            ("delete-variable", "(variableName)"),
            ("copy", "(newId, newName)"),
            ("clone-node", "(nodeId, newId)"),
            ("move-node", "reorder in the file (nodeId, targetIndex or afterNodeId)"),
            ("diff", "from workflowId to compareWorkflowId, which may be two pins of one"),
            ("history", "its releases"),
            ("rollback", "restore a version; admin only (version, confirm)"),
        ],
        required: &["action"],
        arguments: &[
            &[
                ("workflowId", Text, "<id>, or for reads <id>@<pin>"),
                ("workflow", Type::Object, "A whole workflow; its id names the file"),
                (
                    "changes",
                    Type::Object,
                    "metadata, removeNodes, updateNodes: [{nodeId, changes}], addNodes, \
                     removeConnections: [{nodeId, connectionKey}], or a top-level key to replace. null deletes",
                ),
                ("overwrite", Flag, "Replace a workflow of that id"),
                ("nodeId", Text, "A node's id"),
                ("nodeIds", Texts, "Node ids"),
                ("typeFilter", Text, "Only nodes of this type"),
                ("query", Text, "Text to find, in any case"),
                ("variableName", Text, "A variable's name"),
                ("variableValue", Text, "Its default; JSON text for anything but a string"),
                ("newId", Text, "The id of the copy"),
                ("newName", Text, "The title of the copy"),
                ("targetIndex", Number, "The new position, from 0"),
                ("afterNodeId", Text, "The node to put it after"),
                ("compareWorkflowId", Text, "<id> or <id>@<pin>; default: the deployed one"),
                ("version", Text, "The version or commit to restore"),
                ("confirm", Flag, "Agree to the changes to other workflows"),
            ],
            WRITING,
            PAGING,
        ],
    },
    Definition {
        name: "playbooks",
        scope: Scope::Author,
        effect: Effect::Destroys,
        description: "Markdown that workflows include with {{playbook:name}}. Every write is a checked commit.",
        actions: &[
            ("list", "all of them"),
            ("get", "(name, version)"),
            ("save", "(name, content, description)"),
            ("delete", "(name)"),
            ("history", "(name)"),
            ("compare", "(name, from, to)"),
            ("restore", "(name, version)"),
        ],
        required: &["action"],
        arguments: &[
            &[
                ("name", Text, "<name> or @<owner>/<name>"),
                ("content", Text, "The whole text"),
                ("description", Text, "One line on what it is for"),
                ("version", Text, "A version, commit or branch"),
                ("from", Text, "The older version"),
                ("to", Text, "The newer version; default: deployed"),
            ],
            WRITING,
            PAGING,
        ],
    },
    Definition {
        name: "token",
        scope: Scope::Author,
        effect: Effect::Adds,
        description: "A short-lived, single-use URL, to move a large workflow file with curl.",
        actions: &[("upload", "create a workflow, or replace workflowId"), ("download", "(workflowId)")],
        required: &["action"],
        arguments: &[
            &[("workflowId", Text, "<id>, or to download <id>@<pin>"), ("ttlMinutes", Number, "1 to 60; default 15")],
            WRITING,
        ],
    },
    Definition {
        name: "help",
        scope: Scope::Run,
        effect: Effect::Reads,
        description: "Read flowpin's manual. Without a topic, lists the topics.",
        actions: &[],
        required: &[],
        arguments: &[&[
            ("topic", Text, "A page such as format or patterns, or a rule's id"),
            ("offset", Number, "Where to read on"),
        ]],
    },
];

impl Definition {
    pub fn action_names(&self) -> Vec<&'static str> {
        self.actions.iter().map(|(name, _)| *name).collect()
    }

    pub fn arguments(&self) -> impl Iterator<Item = &'static Argument> + use<> {
        self.arguments.iter().copied().flatten()
    }

    pub fn tool(&self) -> Tool {
        let mut properties = Object::new();
        if !self.actions.is_empty() {
            properties.insert("action".to_owned(), json!({"type": "string", "enum": self.action_names()}));
        }
        for (name, kind, description) in self.arguments() {
            let mut property = match kind {
                Text => json!({"type": "string"}),
                Number => json!({"type": "integer"}),
                Flag => json!({"type": "boolean"}),
                Type::Object => json!({"type": "object"}),
                Texts => json!({"type": "array", "items": {"type": "string"}}),
                Type::OneOf(options) => json!({"type": "string", "enum": options}),
            };
            property["description"] = Value::from(*description);
            properties.insert((*name).to_owned(), property);
        }
        let mut schema =
            Object::from_iter([("type".to_owned(), json!("object")), ("properties".to_owned(), properties.into())]);
        if !self.required.is_empty() {
            schema.insert("required".to_owned(), json!(self.required));
        }
        let actions: String = self.actions.iter().map(|(name, text)| format!("\n- {name}: {text}")).collect();
        let hints =
            ToolAnnotations::new().read_only(self.effect == Effect::Reads).destructive(self.effect == Effect::Destroys);
        Tool::new(self.name, format!("{}{actions}", self.description), Arc::new(schema)).with_annotations(hints)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemas_keep_to_what_every_client_takes() {
        let tools: Vec<Tool> = TOOLS.iter().map(Definition::tool).collect();
        let text = serde_json::to_string(&tools).unwrap();
        assert!(text.len() < 12_000, "{} bytes", text.len());
        assert!(["$ref", "oneOf", "anyOf", "allOf"].iter().all(|keyword| !text.contains(keyword)));
        for tool in tools {
            assert!(tool.description.unwrap().len() < 2_000);
            assert_eq!(tool.input_schema["type"], "object");
            for (name, property) in tool.input_schema["properties"].as_object().unwrap() {
                assert!(property["type"].is_string() && property.get("properties").is_none(), "{name}");
                assert_eq!(property["type"] == "array", property.get("items").is_some(), "{name}");
            }
        }
    }

    #[test]
    fn the_reference_page_is_current() {
        let mut page = include_str!("intro.md").to_owned();
        for tool in TOOLS {
            page += &format!("\n## `{}`\n\nScope: `{}`. {}\n", tool.name, tool.scope.name(), tool.description);
            if !tool.actions.is_empty() {
                page += "\n| `action` | What it does (its arguments) |\n| --- | --- |\n";
                tool.actions.iter().for_each(|(name, text)| page += &format!("| `{name}` | {text} |\n"));
            }
            page += "\n| Argument | Type | Meaning |\n| --- | --- | --- |\n";
            for (name, kind, description) in tool.arguments() {
                let kind = match kind {
                    Text => "string".to_owned(),
                    Number => "integer".to_owned(),
                    Flag => "boolean".to_owned(),
                    Type::Object => "object".to_owned(),
                    Texts => "strings".to_owned(),
                    Type::OneOf(options) => crate::model::words::listed(*options, 9),
                };
                let required = if tool.required.contains(name) { ", required" } else { "" };
                page += &format!("| `{name}` | {kind}{required} | {} |\n", description.replace('<', "\\<"));
            }
        }
        crate::doors::manual::assert_current("mcp", &page);
    }
}
