//! One run through every correction, with a real MCP client and the command line.

use rmcp::ServiceExt;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::*;
use crate::story::{Agent, call};

async fn connect(team: &Team, name: &str) -> Agent {
    let config = StreamableHttpClientTransportConfig::with_uri(format!("{}/mcp", team.daemon.url))
        .auth_header(&team.tokens[name]);
    ().serve(StreamableHttpClientTransport::from_config(config)).await.unwrap()
}

async fn tell_the_story(team: Team) {
    // The owner is an admin and is listed, and still may not decide.
    let (owner, relief) = (connect(&team, "root").await, connect(&team, "relief").await);
    let plan = call(&owner, "start", json!({"workflowId": "w"})).await;
    let id = plan.id();
    let locked = call(&owner, "step", plan.answer(json!({"said": "everything"}))).await.says("only `lead`, `root` can");
    team.flowpin("lead", &format!("decline {} --reason 'Too much'", lock_of(&locked))).ok();

    let waited = call(&owner, "lock", json!({"action": "wait", "executionId": id})).await.json();
    assert_eq!(waited["lastDecision"], json!({"by": "lead", "choice": "declined", "remark": "Too much"}));
    let again = call(&owner, "step", locked.answer(json!({}))).await;
    assert_eq!(again.task(), "Plan it. lead said: Too much");
    let locked = call(&owner, "step", again.answer(json!({"said": "half"}))).await;
    team.flowpin("root", &format!("approve {}", lock_of(&locked))).exits(2).says("owned the run");
    team.flowpin("other", &format!("approve {}", lock_of(&locked))).exits(2).says("decided only by");
    team.flowpin("lead", &format!("approve {} --comment 'Go on'", lock_of(&locked))).ok();
    let ship = call(&owner, "step", locked.answer(json!({}))).await;
    assert_eq!(ship.task(), "Ship half, as lead agreed. Go on");

    team.flowpin("root", &format!("runs rewind {id} --to plan --reason 'Wrong half'")).ok().says("Ship half");
    call(&owner, "step", ship.answer(json!({}))).await.refuses("root has rewound this run to `plan`: Wrong half");
    team.flowpin("root", &format!("runs assign {id} --to relief")).ok();
    let again = call(&relief, "session", json!({"action": "current_step", "executionId": id})).await.says("Wrong half");
    assert_eq!(again.task(), "Plan it. lead said: Too much");
    let locked = call(&relief, "step", again.answer(json!({"said": "the other half"}))).await;
    call(&relief, "step", locked.answer(json!({}))).await.refuses("locked");
    team.flowpin("root", &format!("approve {}", lock_of(&locked))).exits(2).says("owned the run");
    team.flowpin("lead", &format!("approve {}", lock_of(&locked))).ok();
    let ship = call(&relief, "step", locked.answer(json!({}))).await.says("Ship the other half");
    call(&relief, "step", ship.answer(json!({}))).await.completes();
    assert!(team.webhook.texts().iter().all(|text| !text.contains("PIN")));
    assert!(team.history(&plan).iter().all(|entry| entry["by"].is_string()));

    let story = ["declined lead", "approved lead", "rewound root", "assigned root", "approved lead"];
    assert_eq!(team.audit(), story);
    team.flowpin("root", "runs prune --older-than 0s").ok().says("Runs deleted: 1");
    assert_eq!(team.audit(), [&story[..], &["pruned root"]].concat());
    team.flowpin("root", "audit").ok().says(&format!("w {id}: declined by lead: Too much (asked: Ship everything)"));
}

fn repo() -> Repo {
    Repo::with(&naming_approvers(planning(), &["lead", "root"]))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_is_declined_approved_rewound_and_handed_over_and_the_audit_tells_it() {
    tell_the_story(Team::serving(repo(), "")).await;
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_on_postgres() {
    let (url, _turn) = crate::replicas::database();
    tokio::runtime::Runtime::new()
        .unwrap()
        .block_on(tell_the_story(Team::serving(repo(), &format!("--database {url}"))));
}
