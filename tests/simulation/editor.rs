//! An agent that commits through `manage`.

use super::journal::Event;
use super::project::EDITED;
use super::world::World;
use crate::support::*;

#[derive(Clone, Debug)]
pub enum Edit {
    Reword,
    RollBack { workflow: String, version: String },
}

pub struct Editor<'w> {
    world: &'w World,
    edits: usize,
}

impl<'w> Editor<'w> {
    pub fn join(world: &'w World) -> Self {
        Self { world, edits: 0 }
    }

    /// Gives the commit, if one was acknowledged.
    pub fn run(&mut self, edit: &Edit, client: &Client) -> Option<String> {
        self.world.journal.note(format!("the editor sets out: {edit:?}"));
        let arguments = match edit {
            Edit::Reword => self.rewording(),
            Edit::RollBack { workflow, version } => {
                json!({"action": "rollback", "workflowId": workflow, "version": version, "confirm": true})
            }
        };
        let commit = match client.try_call("manage", arguments) {
            Some(reply) if reply.failed => {
                self.world.journal.note(format!("the editor is refused: {}", reply.text));
                None
            }
            Some(reply) => reply.json()["commit"].as_str().map(str::to_owned),
            None => None,
        };
        self.world.journal.record(Event::Edit { commit: commit.clone() });
        commit
    }

    fn rewording(&mut self) -> Value {
        self.edits += 1;
        let mark = format!("edit{}", self.edits);
        let nodes = ["one", "two"].map(|id| json!({"nodeId": id, "changes": {"directive": format!("{mark} {id}")}}));
        let changes = json!({"metadata": {"description": mark}, "updateNodes": nodes});
        json!({"action": "edit", "workflowId": EDITED, "changes": changes})
    }
}
