use super::*;

#[test]
fn a_proposal_shows_its_trial_until_a_side_changes() {
    let served = project(&fixing(CAREFUL));
    let token = |name: &str, scope: &str| {
        let made = served.flowpin(&format!("token create {name} --scope {scope} --format json")).ok().json();
        made["token"].as_str().unwrap().to_owned()
    };
    let (author, agent) = (token("writer", "author"), token("agent", "run"));
    let daemon = served.serve();
    let clone = served.clone_of(served.text(), "clone");
    let propose = |directive: &str| {
        clone.put("w", &fixing(directive)).commit();
        clone.git("push -q origin HEAD:refs/heads/proposals/hasty").ok();
    };
    let post = |token: &str| {
        run(trying(&clone, &format!("origin/main...HEAD --server {}", daemon.url)).env("FLOWPIN_TOKEN", token))
    };
    let shown = || served.flowpin("proposals show hasty").ok();

    propose(HASTY);
    post(&agent).exits(2).says("needs the `author` scope");
    assert_eq!(calls(&clone), 0);
    post(&author).exits(1);
    post(&author).exits(1);
    let text =
        shown().says("`w`: worse").says("Run by writer with `command` on `first-model`").says("5 false successes");
    assert_eq!(text.stdout.matches("Run by").count(), 1);

    propose("Fix it at once.");
    shown().says("`w`: stale, since a side or a trial is no longer what was tried. It was: worse");
    propose(HASTY);
    run(trying(&clone, &format!("origin/main...HEAD --repeat 1 --server {}", daemon.url)).env("FLOWPIN_TOKEN", &author)).ok();
    assert!(!shown().says("`w`: worse").stdout.contains("too few"));
    served.write("trials/cart-tests/check", "true").commit();
    shown().says("`w`: stale");
    served.git("revert --no-edit HEAD").ok();
    served.put("w", &with(fixing(CAREFUL), "/systemReminder", json!("Be brief."))).commit();
    shown().says("`w`: stale");

    served.git("switch -qc proposals/another").ok();
    served.put("w", &fixing("Something else.")).commit();
    served.git("switch -q main").ok();
    assert!(!served.flowpin("proposals show another").ok().stdout.contains("Run by"));
}
