//! The repository that the snapshots are taken in. Its commits have the same ids every time.

use crate::support::*;

pub fn review(first_directive: &str) -> Value {
    let schema = json!({"properties": {"faults": {"type": "integer"}}, "required": ["faults"]});
    let inspect = with(ask("inspect", first_directive), "/inputSchema", schema);
    let decide = json!({
        "id": "decide",
        "type": "condition",
        "condition": {"operator": "gt", "left": {"contextPath": "inspect.faults"}, "right": 0},
        "connections": {"true": "report", "false": "end"},
    });
    let report = ask("report", "Report the {{inspect.faults}} faults. {{playbook:tone}}");
    with(flow(&[inspect, decide, report]), "/metadata/name", json!("Review"))
}

/// Breaks callers: `report` is gone.
pub fn shortened_review() -> Value {
    with(flow(&[ask("inspect", "Inspect the change.")]), "/metadata/name", json!("Review"))
}

pub fn scenario(faults: u32, next_node: &str) -> String {
    let step = json!({"input": {"faults": faults}, "expect": {"node": next_node}});
    format!("{:#}\n", json!({"workflow": "review", "steps": [step]}))
}

pub fn project() -> Repo {
    let repo = Repo::empty();
    repo.put("review", &review("Inspect the change."));
    repo.put("release", &with(flow(&[lock(), ask("ship", "Ship.")]), "/metadata/name", json!("Release")));
    repo.write("playbooks/tone.md", "---\ndescription: How to sound\n---\nBe calm.\n");
    repo.write("tests/faults.json", scenario(2, "report"));
    commit(&repo, "Add the workflows");
    repo
}

pub fn commit(repo: &Repo, subject: &str) -> String {
    let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2025-01-02T03:04:05Z"));
    repo.git("add --all").ok();
    run(command("git", &repo.path).args(["commit", "--no-verify", "--message", subject]).envs(dates)).ok();
    repo.head()
}
