//! A blob that git can't give fails the operations that need that file, and no others.

use crate::support::*;

/// `w` and `other` share a subgraph. All of these belong to `other` alone, and its runs need the first three.
const FILES: [&str; 4] = ["workflows/other.json", "workflows/inner.json", "playbooks/tone.md", "tests/other.json"];

fn project() -> Repo {
    let repo = Repo::with(&flow(&[ask("one", "a one"), call("shared")]));
    let calling_inner = with(call("inner"), "/id", json!("call-inner"));
    repo.put("other", &flow(&[ask("one", "b one"), calling_inner, call("shared")]));
    repo.put("inner", &saying("{{playbook:tone}}")).put("shared", &saying("shared"));
    repo.write(FILES[2], "Be kind.").write(FILES[3], json!({"workflow": "other"}).to_string()).commit();
    repo
}

struct Lost {
    blob: String,
    object: String,
    bytes: Vec<u8>,
}

impl Lost {
    fn new(repo: &Repo, path: &str) -> Self {
        let blob = repo.git(&format!("rev-parse HEAD:{path}")).line();
        let object = format!(".git/objects/{}/{}", &blob[..2], &blob[2..]);
        let bytes = std::fs::read(repo.path.join(&object)).unwrap();
        repo.remove(&object);
        Self { blob, object, bytes }
    }
}

#[test]
fn other_workflows_go_on_and_the_repair_needs_no_restart() {
    for (path, has_cache) in FILES.into_iter().flat_map(|path| [(path, true), (path, false)]) {
        let repo = project();
        let (own, theirs) = {
            let daemon = repo.serve();
            let theirs = daemon.client().start("other");
            daemon.client().answer(&theirs, json!({"said": 1}));
            (daemon.client().start("w"), daemon.client().start("other"))
        };
        let Lost { blob, object, bytes } = Lost::new(&repo, path);
        if !has_cache {
            let _ = std::fs::remove_file(repo.path.join(".git/flowpin/files.cache"));
            repo.write(&object, &bytes[..bytes.len() / 2]);
        }
        let daemon = repo.serve();
        let client = daemon.client();
        let manage = |action: &str, id: &str| client.call("manage", json!({"action": action, "workflowId": id}));

        client.start("w").says("a one");
        client.answer(&own, json!({})).says("shared one");
        manage("get", "w").says("a one");
        client.call("list", json!({})).says("other");
        for command in ["status", "stats w", "runs list"] {
            repo.flowpin(&format!("{command} --server {}", daemon.url)).ok();
        }
        if path == FILES[3] {
            manage("get-scenarios", "other").refuses(path).refuses(&blob);
        } else {
            client.start("other").refuses(path).refuses(&blob);
            client.answer(&theirs, json!({})).refuses(path).refuses(&blob);
        }
        assert_eq!(client.get("/readyz").0, 200);

        repo.write(&object, bytes);
        client.start("other").says("b one");
        client.answer(&theirs, json!({})).says("Be kind.");
        assert!(!daemon.log().contains("died"), "{}", daemon.log());
    }
}

#[test]
fn a_lost_workflow_never_passes_for_one_that_does_not_exist() {
    let repo = Repo::with(&saying("a"));
    repo.put("other", &with(saying("b"), "/slug", json!("alias"))).commit();
    drop(repo.serve());
    let lost = Lost::new(&repo, FILES[0]);
    let _ = std::fs::remove_file(repo.path.join(".git/flowpin/files.cache"));
    repo.serve().client().start("alias").refuses(&lost.blob);
}

/// The outlines come from the checkpoint, which only Linux has.
#[cfg(target_os = "linux")]
#[test]
fn a_change_is_judged_without_the_files_that_it_does_not_bear_on() {
    let repo = project();
    drop(repo.serve());
    // Git makes no commit with a missing file in a folder that changes, so this one is made before.
    repo.git("checkout -q -b next").ok();
    repo.put("w", &flow(&[ask("one", "c one"), call("shared")])).commit();
    let lost = FILES.map(|path| Lost::new(&repo, path));
    let daemon = repo.serve();
    repo.git("update-ref refs/heads/main next").ok();
    assert_eq!(daemon.client().start("w").says("c one").version(), "1.0.1");

    let manage = |arguments: Value| daemon.client().call("manage", with(arguments, "/dryRun", json!(true)));
    let reword = |id: &str| {
        let changes = json!({"updateNodes": [{"nodeId": "one", "changes": {"directive": "New"}}]});
        manage(json!({"action": "edit", "workflowId": id, "changes": changes}))
    };
    assert_eq!(reword("w").json()["version"], "1.0.2");
    manage(json!({"action": "rename", "workflowId": "w", "oldName": "one", "newName": "first"})).json();
    repo.flowpin("diff HEAD~1 HEAD --format json").ok().says("c one");
    repo.flowpin("rollback w@1.0.0 --dry-run").ok();
    let refusal = reword("shared").refuses("can't be read");
    assert!(lost.iter().any(|lost| refusal.text.contains(&lost.blob)));
}
