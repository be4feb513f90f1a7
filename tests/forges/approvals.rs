//! An author can't be the only one to approve what the daemon has proposed for them.

use super::story::{Forge, Team};
use crate::signing_in::Company;
use crate::support::*;

/// The forge has the accounts `acme`, which shows the address `acme@example.com`, and `colleague`.
pub fn tell(forge: &dyn Forge) {
    let mut team = Team::on(forge);
    team.daemon.kill();
    let flags = format!("{} --path tools/agents --poll 0.2", forge.flags());
    let company = Company::on(team.mirror.clone(), &flags, &[("FLOWPIN_FORGE_TOKEN", forge.token())]);
    let with_token = |name: &str| {
        Client::new(
            &company.daemon.url,
            Some(&team.mirror.flowpin(&format!("token create {name} --scope author")).ok().line()),
        )
    };
    let propose = |agent: &Client, branch: &str, text: &str| {
        let edit =
            json!({"action": "edit", "workflowId": "w", "changes": {"metadata": {"name": text}}, "branch": branch});
        let commit = agent.call("manage", edit).json()["commit"].as_str().unwrap().to_owned();
        (forge.request_of(&format!("proposals/{branch}")).unwrap().0, commit)
    };

    let (number, head) = propose(&with_token("a-bot"), "unknown", "Unknown");
    team.status_becomes(&head, "success");
    assert!(forge.comments(number)[0].contains("could be matched to `a-bot`"));

    let by_address = company.agent_of(&mut company.sign_in_as("acme@example.com", "another-login", &["writers"]));
    for (branch, agent) in [("by-login", with_token("ACME")), ("by-address", by_address)] {
        let (number, head) = propose(&agent, branch, "First");
        assert!(team.status_becomes(&head, "pending").contains("someone who didn't write it"));
        forge.approve(number, "acme");
        // A later proposal's verdict shows that the daemon has seen that approval.
        team.status_becomes(&propose(&agent, &format!("after-{branch}"), "Later").1, "pending");
        assert!(forge.statuses(&head).iter().all(|(state, _)| state == "pending"));
        assert!(forge.comments(number)[0].contains("waits for an approval by someone other than `acme`"));
        forge.approve(number, "colleague");
        team.status_becomes(&head, "success");

        let (_, head) = propose(&agent, branch, "Slipped in");
        team.status_becomes(&head, "pending");
    }
}
