//! Notes with `scope: workflow`.

use super::*;

fn job() -> Value {
    let read = |id: &str, scope: &str| json!({"id": id, "type": "read-note", "scope": scope, "filter": {"keyPattern": "last"}, "outputVariable": format!("of_{scope}")});
    let text = "shared:{{#each of_workflow}} {{value}}{{/each}}; own:{{#each of_owner}} {{value}}{{/each}}.";
    let save = json!({"id": "save", "type": "write-note", "scope": "workflow", "key": "last", "source": "{{said}}"});
    let tell = json!({"id": "tell", "type": "user-notification", "message": "Saved"});
    flow(&[read("shared", "workflow"), read("own", "owner"), ask("work", text), save, tell])
}

#[test]
fn a_job_finds_its_last_result_whichever_agent_takes_it() {
    let (repo, channel) = (Repo::with(&job()), Mock::start());
    repo.put("other", &job()).commit();
    repo.git("checkout -qb draft").ok();
    repo.put("w", &with(job(), "/metadata/description", json!("A draft"))).commit();
    repo.git("checkout -q main").ok();
    let daemon = Daemon::start(&repo, "", &[("FLOWPIN_NOTIFY_URL", &channel.url)]);
    let [one, two] = ["one", "two"].map(|name| client_of(&repo, &daemon, name, "author"));
    one.answer(&one.start("w").says("shared:; own:."), json!({"said": "first"})).completes();

    two.call("notes", json!({"action": "save", "key": "last", "value": "mine"}));
    two.call("notes", json!({"action": "save", "key": "w/last", "value": "forged"})).refuses("can't be a note key");
    two.start("other").says("shared:; own: mine.");
    two.answer(&two.start("w@draft").says("shared: first; own: mine."), json!({"said": "a preview's"})).completes();
    let second = two.start("w").says("shared: first; own: mine.");
    two.answer(&second, json!({"said": "second"})).completes();
    one.start("w").says("shared: second; own:.");

    repo.write("tests/second.json", repo.flowpin(&format!("runs export {}", second.id())).ok().stdout);
    let expecting = with(
        serde_json::from_str(&repo.read("tests/second.json")).unwrap(),
        "/start/contains",
        json!("shared: first; own: mine."),
    );
    repo.write("tests/second.json", expecting.to_string()).flowpin("test").ok();
    repo.flowpin("runs prune --older-than 0s").ok().says("Old versions of notes dropped: 1");
    one.start("w").says("shared: second;");
}
