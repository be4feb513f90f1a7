//! The promise in one story, with a real MCP client.

use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};

use crate::support::*;

pub type Agent = RunningService<RoleClient, ()>;

async fn connect(daemon: &Daemon) -> Agent {
    ().serve(StreamableHttpClientTransport::from_uri(format!("{}/mcp", daemon.url))).await.unwrap()
}

pub async fn call(agent: &Agent, tool: &'static str, arguments: Value) -> Reply {
    let request = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
    let result = agent.call_tool(request).await.unwrap();
    Reply { text: result.content[0].as_text().unwrap().text.clone(), failed: result.is_error == Some(true) }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_outlives_everything_that_is_done_to_the_repository() {
    let scratch = Repo::nowhere();
    scratch.git("init -q --bare -b main served.git").ok();
    let served = scratch.beside("served.git");
    let daemon = served.serve();
    let clone = scratch.clone_of(&daemon.git_url(), "clone");
    let version = |text: &str| flow(&["one", "two", "three"].map(|id| ask(id, &format!("{text} {id}"))));

    clone.put("w", &version("first")).commit();
    clone.git("push origin HEAD:main").ok().says("w 1.0.0 (new)");
    let agent = connect(&daemon).await;
    let one = call(&agent, "start", json!({"workflowId": "w"})).await.says("first one");

    clone.put("w", &version("second")).commit();
    clone.git("push origin HEAD:main").ok().says("w 1.0.0 → 1.0.1 (patch: ");
    let two = call(&agent, "step", one.answer(json!({"said": "a"}))).await.says("first two");

    clone.put("w", &broken()).commit();
    clone.git("push origin HEAD:main").exits(1).says("workflows/w.json:").says("nowhere").says("help: ");
    call(&agent, "start", json!({"workflowId": "w"})).await.says("second one");

    clone.git("checkout -q --orphan rewritten").ok();
    clone.put("w", &version("third")).commit();
    clone.git("push --force origin HEAD:main").ok().says("1.0.2");
    // Even without its tag, the run's commit must stay.
    served.git("tag -d workflows/w/v1.0.0 workflows/w/v1.0.1").ok();
    served.git("gc -q --prune=now").ok();
    drop(daemon);

    let daemon = served.serve();
    let agent = connect(&daemon).await;
    assert_eq!(call(&agent, "step", one.answer(json!({"said": "a"}))).await, two);
    call(&agent, "step", one.answer(json!({"said": "b"}))).await.refuses("another input").refuses("first two");
    let three = call(&agent, "step", two.answer(json!({}))).await.says("first three");
    assert_eq!(call(&agent, "step", three.answer(json!({}))).await.completes().version(), "1.0.0");
    call(&agent, "start", json!({"workflowId": "w"})).await.says("third one");
}

#[tokio::test(flavor = "multi_thread")]
async fn stdio_servers_and_a_daemon_share_runs_and_only_the_daemon_tags() {
    let repo = Repo::with(&flow(&["one", "two", "three"].map(|id| ask(id, id))));
    let spawn = async || {
        let mut process = tokio::process::Command::from(command(BINARY, &repo.path));
        process.arg("mcp");
        ().serve(TokioChildProcess::new(process).unwrap()).await.unwrap()
    };
    let (first, second): (Agent, Agent) = tokio::join!(spawn(), spawn());
    assert!(first.peer_info().unwrap().instructions.as_ref().unwrap().contains("`step`"));
    let one = call(&first, "start", json!({"workflowId": "w"})).await;
    let two = call(&second, "step", one.answer(json!({}))).await.says("two");
    call(&first, "token", json!({"action": "upload"})).await.refuses("stdio");
    assert_eq!(repo.git("tag").line(), "");

    let daemon = repo.serve();
    let three = daemon.client().answer(&two, json!({})).says("three");
    call(&first, "step", three.answer(json!({}))).await.completes();
    assert_eq!(repo.git("tag").line(), "workflows/w/v1.0.0");
}
