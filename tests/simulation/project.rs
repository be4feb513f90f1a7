//! The files that the team works on. Each change carries a mark that no other has, so a text tells where it came from.

use crate::support::*;

/// Workflows of two steps. Each has one author, so that most pulls merge cleanly.
pub const PLAIN: [&str; 5] = ["ann", "bob", "cat", LONER, EDITED];
/// The workflow of the person who pushes alone after each restart.
pub const LONER: &str = "dan";
/// The workflow that is edited over MCP.
pub const EDITED: &str = "edited";
/// Counts its steps, adds each answer to [`NOTE`], and notifies if asked to.
pub const TALLY: &str = "tally";
/// Shows a playbook at every step.
pub const GUIDED: &str = "guided";
/// Stops at a lock that nobody ever opens.
pub const GATED: &str = "gated";
/// Has two locks in a row, with a change to [`NOTE`] and a notification between them.
pub const LAUNCH: &str = "launch";
/// Goes round a command, a signal and a timer.
pub const RELAY: &str = "relay";
/// Goes round a delegate node, whose children run [`HAND`].
pub const FOREMAN: &str = "foreman";
const HAND: &str = "hand";
pub const CHILDREN_PER_LAP: usize = 2;
/// A commit that has this workflow doesn't pass the check.
pub const BROKEN: &str = "broken";

pub const NOTE: &str = "shared";
pub const PAST_THE_LOCK: &str = "Past the lock";
/// A tracked file that no commit changes after the first.
pub const UNRELATED_FILE: &str = "README.md";
pub const UNRELATED_TEXT: &str = "Our workflows.\n";

/// The playbook that [`GUIDED`] includes, and the one variable that it declares for it.
pub struct Guide {
    pub playbook: String,
    pub variable: String,
}

impl Guide {
    pub fn of(workflow: &Value) -> Self {
        let reference = directive(workflow, "read");
        let playbook = reference.trim_start_matches("{{playbook:").trim_end_matches("}}").to_owned();
        let variable = workflow["variableRegistry"].as_object().unwrap().keys().next().unwrap().clone();
        Self { playbook, variable }
    }

    /// What a run shows for a text of the playbook, if it has the variable that the text reads.
    pub fn render(&self, text: &str) -> Option<String> {
        text.contains(&self.reference()).then(|| text.trim_end().replace(&self.reference(), &self.variable))
    }

    fn reference(&self) -> String {
        format!("{{{{{}}}}}", self.variable)
    }

    fn path(&self) -> String {
        format!("playbooks/{}.md", self.playbook)
    }

    fn write_playbook(&self, repo: &Repo, mark: &str) {
        repo.write(&self.path(), format!("Guide {mark} reads {}\n", self.reference()));
    }

    fn write_workflow(&self, repo: &Repo, mark: &str) {
        let read = ask("read", &format!("{{{{playbook:{}}}}}", self.playbook));
        let registry = json!({&self.variable: {"type": "string", "default": self.variable}});
        put(repo, GUIDED, with(flow(&[repeating(read, "read")]), "/variableRegistry", registry), mark);
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Reword,
    /// Also rewords, which would show if a part of the commit were deployed.
    Break,
    MoveEveryWorkflow,
    DeleteEveryWorkflow,
    RewordPlaybook,
    RenamePlaybook,
    GivePlaybookNewVariable,
}

impl Change {
    /// First mends what earlier changes broke, so only this one decides whether the commit is good.
    pub fn make(self, repo: &Repo, own_workflow: &str, mark: &str) {
        mend(repo, mark);
        let guide = Guide::of(&serde_json::from_str(&repo.read(&path_of(GUIDED))).unwrap());
        match self {
            Self::Reword => put(repo, own_workflow, saying(mark), mark),
            Self::Break => {
                put(repo, own_workflow, saying(mark), mark);
                put(repo, BROKEN, broken(), mark);
            }
            Self::MoveEveryWorkflow => std::fs::rename(repo.path.join("workflows"), repo.path.join("flows")).unwrap(),
            Self::DeleteEveryWorkflow => remove_folder(repo, "workflows"),
            Self::RewordPlaybook => guide.write_playbook(repo, mark),
            Self::RenamePlaybook => {
                repo.remove(&guide.path());
                write_guided(repo, &Guide { playbook: format!("guide-{mark}"), ..guide }, mark);
            }
            Self::GivePlaybookNewVariable => write_guided(repo, &Guide { variable: format!("v{mark}"), ..guide }, mark),
        }
    }
}

/// Replaces the template's workflows, which cost more to check than a round can spend.
pub fn write_first_files(repo: &Repo) {
    for folder in ["workflows", "playbooks", "tests", "trials"] {
        remove_folder(repo, folder);
    }
    repo.write(UNRELATED_FILE, UNRELATED_TEXT);
    mend(repo, "first");
}

pub fn directive<'a>(workflow: &'a Value, node: &str) -> &'a str {
    let mut nodes = workflow["nodes"].as_array().unwrap().iter();
    nodes.find(|it| it["id"] == node).unwrap()["directive"].as_str().unwrap()
}

fn mend(repo: &Repo, mark: &str) {
    let is_missing = |id: &str| !repo.path.join(path_of(id)).exists();
    remove_folder(repo, "flows");
    if !is_missing(BROKEN) {
        repo.remove(&path_of(BROKEN));
    }
    let plain = PLAIN.map(|id| (id, saying(mark)));
    for (id, workflow) in plain.into_iter().chain([
        (TALLY, tally()),
        (GATED, gated()),
        (LAUNCH, launch()),
        (RELAY, relay()),
        (FOREMAN, foreman()),
        (HAND, hand()),
    ]) {
        if is_missing(id) {
            put(repo, id, workflow, mark);
        }
    }
    if is_missing(GUIDED) {
        write_guided(repo, &Guide { playbook: format!("guide-{mark}"), variable: format!("v{mark}") }, mark);
    }
}

fn write_guided(repo: &Repo, guide: &Guide, mark: &str) {
    guide.write_playbook(repo, mark);
    guide.write_workflow(repo, mark);
}

/// On one line, so that git never merges two changes of a workflow into a third that nobody wrote.
fn put(repo: &Repo, id: &str, workflow: Value, mark: &str) {
    repo.write(&path_of(id), format!("{}\n", with(workflow, "/metadata/description", json!(mark))));
}

fn path_of(id: &str) -> String {
    format!("workflows/{id}.json")
}

fn remove_folder(repo: &Repo, name: &str) {
    let folder = repo.path.join(name);
    if folder.exists() {
        std::fs::remove_dir_all(folder).unwrap();
    }
}

fn equals(path: &str, value: Value) -> Value {
    json!({"operator": "eq", "left": {"contextPath": path}, "right": value})
}

/// Goes on to `next`. The way to the end is there for the check, and no agent takes it.
fn repeating(node: Value, next: &str) -> Value {
    let node = with(node, "/cases", json!([{"when": equals("said", json!("stop")), "output": "stop"}]));
    with(node, "/connections", json!({"success": next, "stop": "end"}))
}

fn adding_to_the_note(word: &str) -> [Value; 2] {
    [
        json!({"id": "read", "type": "read-note", "outputVariable": "note", "filter": {"keyPattern": NOTE},
            "singleMode": true}),
        json!({"id": "save", "type": "write-note", "key": NOTE, "source": format!("{{{{note.value}}}} {word}")}),
    ]
}

fn tally() -> Value {
    let count = with(ask("count", "{{n}}"), "/expressions", json!(["n = n + 1"]));
    let count = with(count, "/inputSchema/properties/notifies", json!({"type": "boolean"}));
    let [read, save] = adding_to_the_note("{{said}}");
    let workflow = flow(&[
        repeating(count, "read"),
        read,
        save,
        json!({"id": "choose", "type": "condition", "condition": equals("notifies", json!(true)),
            "connections": {"true": "tell", "false": "count"}}),
        json!({"id": "tell", "type": "user-notification", "message": "{{said}}", "connections": {"default": "count"}}),
    ]);
    with(workflow, "/variableRegistry", json!({"n": {"type": "integer", "default": 0}}))
}

fn gated() -> Value {
    let shortcut = json!({"id": "shortcut", "type": "teleport", "directive": PAST_THE_LOCK, "hint": "Skip ahead"});
    flow(&[ask("before", "Before the lock"), lock(), ask("after", PAST_THE_LOCK), shortcut])
}

/// A decline of the first lock leads back to the plan, and one of the second stops the run.
fn launch() -> Value {
    let [read, save] = adding_to_the_note("{{first.comment}}");
    let workflow = flow(&[
        with(ask("plan", "Plan"), "/expressions", json!(["plans = plans + 1"])),
        json!({"id": "first", "type": "lock", "reason": "Stage it", "connections": {"unlocked": "read", "declined": "plan"}}),
        read,
        save,
        json!({"id": "tell", "type": "user-notification", "message": "{{first.comment}}"}),
        json!({"id": "second", "type": "lock", "reason": "Go live"}),
        ask("ship", "Ship"),
    ]);
    with(workflow, "/variableRegistry", json!({"plans": {"type": "integer", "default": 0}}))
}

fn relay() -> Value {
    let workflow = flow(&[
        json!({"id": "check", "type": "command", "run": ["echo", "{{laps}}"], "connections": {"passed": "live", "failed": "end"}}),
        json!({"id": "live", "type": "wait", "signal": "go", "connections": {"passed": "rest", "failed": "end"}}),
        json!({"id": "rest", "type": "wait", "timeout": "20ms", "connections": {"timeout": "count"}}),
        json!({"id": "count", "type": "expression", "expressions": ["laps = laps + 1"], "connections": {"default": "check"}}),
    ]);
    with(workflow, "/variableRegistry", json!({"laps": {"type": "integer", "default": 0}}))
}

fn foreman() -> Value {
    let parts = json!({"id": "parts", "type": "delegate", "graphId": HAND, "each": {"item": "items"},
        "inputMapping": {"laps": "lap"}, "limit": 1, "connections": {"success": "count", "failed": "end"}});
    let count = json!({"id": "count", "type": "expression", "expressions": ["laps = laps + 1"], "connections": {"default": "parts"}});
    let items = Vec::from_iter(0..CHILDREN_PER_LAP);
    let registry = json!({"laps": {"type": "integer", "default": 0}, "items": {"type": "array", "default": items}});
    with(flow(&[parts, count]), "/variableRegistry", registry)
}

fn hand() -> Value {
    with(flow(&[ask("work", "{{lap}}.{{item}}")]), "/nodes/2/finalOutput", json!(["said"]))
}
