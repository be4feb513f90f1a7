//! GitHub's and GitLab's REST APIs on loopback, as their manuals describe them, in front of a real bare repository.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::Json;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};

use super::pipelines::{Pipeline, Pipelines};
use super::story::Forge;
use crate::support::*;

const TOKEN: &str = "the-daemons-token";
const DAEMON: u64 = 7;
const PERSON: u64 = 8;
const PROJECT: u64 = 100;
const FORK: u64 = 101;
/// Both forges may give fewer items than were asked for.
const PAGE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Flavor {
    Github,
    Gitlab,
}

#[derive(Clone, Default)]
pub struct Counts {
    pub limited: usize,
    pub during_a_limit: usize,
    pub later_pages: usize,
    pub unchanged_pages: usize,
    pub refused_in_forks: usize,
    /// How often the pull requests were listed.
    rounds: usize,
}

struct Request {
    branch: String,
    is_from_a_fork: bool,
    is_open: bool,
    base: String,
    /// The id of its head pipeline.
    pipeline: Option<usize>,
    opener: u64,
    /// Each login, with the head that it approved.
    approvals: Vec<(String, String)>,
}

struct State {
    flavor: Flavor,
    url: String,
    remote: Repo,
    /// A pull request's number, and a comment's id, is its position from 1.
    requests: Vec<Request>,
    /// The pull request, the author and the text.
    comments: Vec<(u64, u64, String)>,
    statuses: HashMap<String, Vec<(String, String)>>,
    /// By commit, what its pipelines have reported as statuses and as check runs, oldest first.
    reports: HashMap<String, Vec<Value>>,
    check_runs: HashMap<String, Vec<Value>>,
    pipelines: Pipelines,
    is_down: bool,
    limits_the_next: bool,
    limited_until: SystemTime,
    counts: Counts,
}

pub struct MockForge {
    state: Arc<Mutex<State>>,
    _runtime: tokio::runtime::Runtime,
}

impl MockForge {
    pub fn start(flavor: Flavor) -> Self {
        let scratch = Repo::nowhere();
        scratch.git("init -q --bare -b master acme/agents.git").ok();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let state = Arc::new(Mutex::new(State {
            flavor,
            url: format!("http://{}", listener.local_addr().unwrap()),
            remote: scratch.beside("acme/agents.git"),
            requests: Vec::new(),
            comments: Vec::new(),
            statuses: HashMap::new(),
            reports: HashMap::new(),
            check_runs: HashMap::new(),
            pipelines: Pipelines::default(),
            is_down: false,
            limits_the_next: false,
            limited_until: UNIX_EPOCH,
            counts: Counts::default(),
        }));
        let served = state.clone();
        let answer = move |method: Method, uri: Uri, headers: HeaderMap, body: String| async move {
            served.lock().unwrap().answer(
                method.as_str(),
                &uri,
                &headers,
                &serde_json::from_str(&body).unwrap_or_default(),
            )
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Self { state, _runtime: runtime }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn limit_the_next_request(&self) {
        self.state().limits_the_next = true;
    }

    pub fn set_down(&self, is_down: bool) {
        self.state().is_down = is_down;
    }

    /// Each with its suite, its name, and its conclusion if it has completed.
    pub fn add_check_runs(&self, commit: &str, runs: &[(u64, &str, Option<&str>)]) {
        let run = |(id, (suite, name, conclusion)): (u64, &(u64, &str, Option<&str>))| {
            let status = if conclusion.is_some() { "completed" } else { "in_progress" };
            json!({"id": id, "name": name, "head_sha": commit, "status": status, "conclusion": conclusion, "check_suite": {"id": suite}})
        };
        self.state().check_runs.insert(commit.to_owned(), (1..).zip(runs).map(run).collect());
    }

    pub fn counts(&self) -> Counts {
        self.state().counts.clone()
    }

    /// Returns once the daemon has done two whole rounds more.
    pub fn rounds_pass(&self) {
        let before = self.counts().rounds;
        eventually("the daemon looks again", || self.counts().rounds > before + 2);
    }

    /// Past its protection.
    pub fn set_master(&self, commit: &str) {
        self.state().remote.git(&format!("update-ref refs/heads/master {commit}")).ok();
    }

    /// Gives a merge request a new head pipeline with one job, for its branch or for its merged result.
    pub fn run_pipeline(&self, number: u64, is_of_the_merge: bool, job: &str, outcome: &str) {
        let mut state = self.state();
        let branch = state.requests[number as usize - 1].branch.clone();
        let (command, name_of_ref, source) = match is_of_the_merge {
            true => (
                format!("commit-tree -m Trial -p master -p {branch} {branch}^{{tree}}"),
                format!("refs/merge-requests/{number}/merge"),
                "merge_request_event",
            ),
            false => (format!("rev-parse {branch}"), branch, "push"),
        };
        let (sha, jobs) = (state.remote.git(&command).ok().line(), [(job.into(), outcome.into())].into());
        state.pipelines.0.push(Pipeline { sha, name_of_ref, source, jobs, statuses: [].into() });
        state.requests[number as usize - 1].pipeline = Some(state.pipelines.0.len());
    }

    pub fn head_pipeline(&self, number: u64) -> Option<Pipeline> {
        let state = self.state();
        Some(state.pipelines.0[state.requests[number as usize - 1].pipeline? - 1].clone())
    }

    /// The head of the clone, under the name `master`, and on no branch of the repository.
    pub fn open_from_a_fork(&self, clone: &Repo) -> u64 {
        let mut state = self.state();
        let number = state.requests.len() as u64 + 1;
        state.remote.git(&format!("fetch -q {} HEAD:{}", clone.text(), state.head_ref(number))).ok();
        state.open("master");
        state.requests[number as usize - 1].is_from_a_fork = true;
        number
    }
}

fn failure(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"message": message}))).into_response()
}

impl State {
    fn head_ref(&self, number: u64) -> String {
        format!("refs/{}/{number}/head", if self.flavor == Flavor::Github { "pull" } else { "merge-requests" })
    }

    fn open_numbers(&self) -> Vec<u64> {
        (1..).zip(&self.requests).filter(|(_, request)| request.is_open).map(|(number, _)| number).collect()
    }

    fn number_of(&self, branch: &str) -> Option<u64> {
        self.open_numbers().into_iter().find(|number| self.requests[*number as usize - 1].branch == branch)
    }

    fn link(&self, number: u64) -> String {
        format!("{}/acme/agents/requests/{number}", self.url)
    }

    fn open(&mut self, branch: &str) -> u64 {
        self.requests.push(Request {
            branch: branch.to_owned(),
            is_from_a_fork: false,
            is_open: true,
            base: "master".to_owned(),
            pipeline: None,
            opener: PERSON,
            approvals: Vec::new(),
        });
        self.requests.len() as u64
    }

    fn request_json(&self, number: u64) -> Value {
        let Request { branch, is_from_a_fork, is_open, base, opener, .. } = &self.requests[number as usize - 1];
        let (name, source) = if *is_from_a_fork { (self.head_ref(number), FORK) } else { (branch.clone(), PROJECT) };
        let (head, url) = (self.remote.git(&format!("rev-parse {name}")).line(), self.link(number));
        match self.flavor {
            Flavor::Github => json!({
                "id": 9_000 + number, "number": number, "user": {"id": opener}, "html_url": url, "state": if *is_open { "open" } else { "closed" },
                "head": {"ref": branch, "sha": head, "repo": {"id": source}}, "base": {"ref": base, "repo": {"id": PROJECT}},
            }),
            Flavor::Gitlab => json!({
                "id": 9_000 + number, "iid": number, "author": {"id": opener}, "web_url": url, "sha": head, "source_branch": branch,
                "target_branch": base, "source_project_id": source, "target_project_id": PROJECT,
                "state": if *is_open { "opened" } else { "closed" },
            }),
        }
    }

    fn answer(&mut self, method: &str, uri: &Uri, headers: &HeaderMap, body: &Value) -> Response {
        if headers.get("authorization").is_none_or(|value| *value != format!("Bearer {TOKEN}")) {
            return failure(401, "Bad credentials");
        }
        if !headers.contains_key("user-agent") {
            return failure(403, "A user agent is required");
        }
        if self.is_down {
            return failure(502, &format!("No answer for {TOKEN}"));
        }
        if let Some(refusal) = self.rate_limit() {
            return refusal;
        }
        let (is_github, query) = (self.flavor == Flavor::Github, uri.query().unwrap_or_default());
        let (user, repository) = if is_github {
            ("/user", "/repos/acme/agents/")
        } else {
            ("/api/v4/user", "/api/v4/projects/acme%2Fagents/")
        };
        if uri.path() == user {
            return Json(json!({"id": DAEMON})).into_response();
        }
        let is_acme = ["username=acme", "search=acme%40example%2ecom", "q=acme%40example%2ecom+in:email"]
            .contains(&&*query.to_lowercase());
        let found = Vec::from_iter(is_acme.then(|| json!({if is_github { "login" } else { "username" }: "acme"})));
        match &*uri.path().to_lowercase() {
            "/users/acme" => return Json(json!({"login": "acme"})).into_response(),
            "/users/renamed" => return axum::response::Redirect::temporary("/users/acme").into_response(),
            "/search/users" => return Json(json!({"total_count": found.len(), "items": found})).into_response(),
            "/api/v4/users" => return Json(found).into_response(),
            _ => {}
        }
        if uri.path().starts_with(&format!("/api/v4/projects/{FORK}/")) {
            self.counts.refused_in_forks += 1;
            return failure(403, "403 Forbidden");
        }
        let route: Vec<&str> = uri.path().strip_prefix(repository).unwrap_or_default().split('/').collect();
        match (is_github, method, route.as_slice()) {
            (true, "GET", ["pulls"]) | (false, "GET", ["merge_requests"]) => {
                assert!(query.contains(if is_github { "state=open&" } else { "state=opened&" }));
                self.counts.rounds += usize::from(!query.contains("&page="));
                let listed =
                    self.open_numbers().into_iter().filter(|it| self.requests[*it as usize - 1].base == "master");
                self.page(uri, headers, listed.map(|it| self.request_json(it)).collect())
            }
            (true, "GET", ["pulls", number]) | (false, "GET", ["merge_requests", number]) => {
                let number: usize = number.parse().unwrap();
                let mut shown = self.request_json(number as u64);
                // The list leaves this out.
                if !is_github {
                    shown["head_pipeline"] =
                        self.requests[number - 1].pipeline.map(|id| self.pipelines.json(id, PROJECT)).into();
                }
                Json(shown).into_response()
            }
            (true, "GET", ["pulls", number, "reviews"]) => {
                let approvals = (1..).zip(&self.requests[number.parse::<usize>().unwrap() - 1].approvals);
                let reviews = approvals.map(|(id, (login, head))| json!({"id": id, "user": {"login": login}, "state": "APPROVED", "commit_id": head}));
                self.page(uri, headers, reviews.collect())
            }
            // By default, a push takes the approvals away.
            (false, "GET", ["merge_requests", number, "approvals"]) => {
                let (number, shown) = (number.parse::<usize>().unwrap(), self.request_json(number.parse().unwrap()));
                let standing = self.requests[number - 1].approvals.iter().filter(|(_, head)| shown["sha"] == *head);
                Json(json!({"approved_by": standing.map(|(login, _)| json!({"user": {"username": login}})).collect::<Value>()})).into_response()
            }
            (false, "GET", ["pipelines"]) => {
                let is_asked_for = |it: &Pipeline| query.starts_with(&format!("sha={}&ref={}", it.sha, it.name_of_ref));
                let found = (1..).zip(&self.pipelines.0).filter(|(_, it)| is_asked_for(it));
                self.page(uri, headers, found.map(|(id, _)| self.pipelines.json(id, PROJECT)).collect())
            }
            (true, "POST", ["pulls"]) | (false, "POST", ["merge_requests"]) => {
                let [branch, base] =
                    if is_github { ["head", "base"] } else { ["source_branch", "target_branch"] }.map(|key| &body[key]);
                let branch = branch.as_str().unwrap_or_default();
                if self.number_of(branch).is_some() || base != "master" || !body["title"].is_string() {
                    return failure(if is_github { 422 } else { 409 }, "Validation failed");
                }
                let number = self.open(branch);
                self.requests[number as usize - 1].opener = DAEMON;
                (StatusCode::CREATED, Json(self.request_json(number))).into_response()
            }
            (true, "GET", ["issues", number, "comments"]) | (false, "GET", ["merge_requests", number, "notes"]) => {
                let own = (1..).zip(&self.comments).filter(|(_, (of, ..))| of.to_string() == *number);
                let key = if is_github { "user" } else { "author" };
                let mut all: Vec<_> =
                    own.map(|(id, (_, by, text))| json!({"id": id, "body": text, key: {"id": by}})).collect();
                if !is_github {
                    all.reverse();
                }
                self.page(uri, headers, all)
            }
            _ if body["body"].as_str().is_some_and(|text| text.chars().count() > 65_536) => {
                failure(422, "Body is too long")
            }
            (true, "POST", ["issues", number, "comments"]) | (false, "POST", ["merge_requests", number, "notes"]) => {
                self.comments.push((number.parse().unwrap(), DAEMON, body["body"].as_str().unwrap().to_owned()));
                (StatusCode::CREATED, Json(json!({"id": self.comments.len()}))).into_response()
            }
            (true, "PATCH", ["issues", "comments", id]) | (false, "PUT", ["merge_requests", _, "notes", id]) => {
                let (_, by, text) = &mut self.comments[id.parse::<usize>().unwrap() - 1];
                if *by != DAEMON {
                    return failure(403, "Forbidden");
                }
                *text = body["body"].as_str().unwrap().to_owned();
                Json(json!({})).into_response()
            }
            (true, "GET", ["commits", commit, "statuses"]) => {
                let newest_first = self.reports.get(*commit).into_iter().flatten().rev().cloned().collect();
                self.page(uri, headers, newest_first)
            }
            (true, "GET", ["commits", commit, "check-runs"]) => {
                let all = self.check_runs.get(*commit).cloned().unwrap_or_default();
                let total = all.len();
                self.page_as(uri, headers, all, |items| json!({"total_count": total, "check_runs": items}))
            }
            (false, "GET", ["repository", "commits", commit, "statuses"]) => {
                let all = self.reports.get(*commit).cloned().unwrap_or_default();
                let is_latest =
                    |(at, job): &(usize, &Value)| all[at + 1..].iter().all(|later| later["name"] != job["name"]);
                let latest = all.iter().enumerate().filter(is_latest).map(|(_, job)| job.clone()).collect();
                self.page(uri, headers, latest)
            }
            (_, "POST", ["statuses", commit]) => self.add_status(commit, body),
            _ => failure(404, "Not Found"),
        }
    }

    /// GitHub's is a 403 that names the time of its reset, and GitLab's a 429 that names the wait.
    fn rate_limit(&mut self) -> Option<Response> {
        let now = SystemTime::now();
        if std::mem::take(&mut self.limits_the_next) {
            self.counts.limited += 1;
            self.limited_until =
                UNIX_EPOCH + Duration::from_secs(now.duration_since(UNIX_EPOCH).unwrap().as_secs() + 2);
        } else if now < self.limited_until {
            self.counts.during_a_limit += 1;
        } else {
            return None;
        }
        let reset = self.limited_until.duration_since(UNIX_EPOCH).unwrap().as_secs().to_string();
        Some(match self.flavor {
            Flavor::Github => {
                let headers = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)];
                (headers, failure(403, "API rate limit exceeded")).into_response()
            }
            Flavor::Gitlab => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "2")], "Retry later").into_response(),
        })
    }

    fn page(&mut self, uri: &Uri, headers: &HeaderMap, all: Vec<Value>) -> Response {
        self.page_as(uri, headers, all, |items| items)
    }

    fn page_as(&mut self, uri: &Uri, headers: &HeaderMap, all: Vec<Value>, body: impl Fn(Value) -> Value) -> Response {
        let query = uri.query().unwrap_or_default();
        let (rest, number) = query.split_once("&page=").map_or((query, 1), |(rest, it)| (rest, it.parse().unwrap()));
        self.counts.later_pages += usize::from(number > 1);
        let items = json!(all.iter().skip((number - 1) * PAGE).take(PAGE).collect::<Vec<_>>());
        let mut hasher = DefaultHasher::new();
        (items.to_string(), all.len()).hash(&mut hasher);
        let tag = format!("W/\"{}\"", hasher.finish());
        if self.flavor == Flavor::Github && headers.get("if-none-match").is_some_and(|known| *known == tag) {
            self.counts.unchanged_pages += 1;
            return StatusCode::NOT_MODIFIED.into_response();
        }
        let link =
            |page: usize, relation| format!("<{}{}?{rest}&page={page}>; rel=\"{relation}\"", self.url, uri.path());
        let next = (all.len() > number * PAGE).then(|| link(number + 1, "next"));
        let links = next.into_iter().chain([link(1, "first")]).collect::<Vec<_>>().join(", ");
        ([("etag", tag), ("link", links)], Json(body(items))).into_response()
    }

    fn add_status(&mut self, commit: &str, body: &Value) -> Response {
        let (name, bad, most) =
            if self.flavor == Flavor::Github { ("context", "failure", 140) } else { ("name", "failed", 255) };
        let description = body["description"].as_str().unwrap_or_default();
        let state = body["state"].as_str().unwrap_or_default();
        let is_state =
            ["success", "pending", bad].contains(&state) || state == "skipped" && self.flavor == Flavor::Gitlab;
        if !body[name].as_str().is_some_and(|it| it.starts_with("flowpin"))
            || !is_state
            || description.chars().count() > most
        {
            return failure(422, "Validation failed");
        }
        if self.flavor == Flavor::Gitlab {
            let holders = self.remote.git(&format!("branch --format=%(refname:short) --contains {commit}")).stdout;
            match self.pipelines.add_status(commit, body, holders.lines().next().unwrap_or_default()) {
                Err((code, message)) => {
                    return (StatusCode::from_u16(code).unwrap(), Json(json!({"message": message}))).into_response();
                }
                Ok(made) => {
                    let number = made.and_then(|id| self.number_of(&self.pipelines.0[id - 1].name_of_ref));
                    number.into_iter().for_each(|number| self.requests[number as usize - 1].pipeline = made);
                }
            }
        }
        let state = if state == bad { "failure" } else { state };
        self.statuses.entry(commit.to_owned()).or_default().push((state.to_owned(), description.to_owned()));
        (StatusCode::CREATED, Json(json!({}))).into_response()
    }
}

impl Forge for MockForge {
    fn clone_url(&self) -> String {
        self.state().remote.text().to_owned()
    }

    fn flags(&self) -> String {
        let state = self.state();
        let kind = if state.flavor == Flavor::Github { "github" } else { "gitlab" };
        format!("--follow {} --forge {kind} --forge-url {}", state.remote.text(), state.url)
    }

    fn token(&self) -> &str {
        TOKEN
    }

    fn protect_master(&self) {
        self.state()
            .remote
            .script("hooks/update", "[ \"$1\" != refs/heads/master ] || { echo 'Protected branch'; exit 1; }");
    }

    fn open(&self, branch: &str) -> u64 {
        self.state().open(branch)
    }

    fn merge(&self, number: u64) {
        let mut state = self.state();
        let State { remote, requests, .. } = &mut *state;
        let request = &mut requests[number as usize - 1];
        let tree = remote.git(&format!("merge-tree --write-tree master {}", request.branch)).ok().line();
        let commit = remote.git(&format!("commit-tree -m Merge -p master -p {} {tree}", request.branch)).ok().line();
        remote.git(&format!("update-ref refs/heads/master {commit}")).ok();
        request.is_open = false;
    }

    fn approve(&self, number: u64, login: &str) {
        let State { remote, requests, .. } = &mut *self.state();
        let request = &mut requests[number as usize - 1];
        request.approvals.push((login.to_owned(), remote.git(&format!("rev-parse {}", request.branch)).ok().line()));
    }

    fn change(&self, number: u64, is_open: bool, base: &str) {
        let request = &mut self.state().requests[number as usize - 1];
        (request.is_open, request.base) = (is_open, base.to_owned());
    }

    fn request_of(&self, branch: &str) -> Option<(u64, String)> {
        let state = self.state();
        state.number_of(branch).map(|number| (number, state.link(number)))
    }

    fn comment_as_a_person(&self, number: u64, text: &str) {
        // Enough of them to push the daemon's comment to a later page, where the newest come first.
        self.state().comments.extend(std::iter::repeat_n((number, PERSON, text.to_owned()), PAGE));
    }

    fn comments(&self, number: u64) -> Vec<String> {
        self.state()
            .comments
            .iter()
            .filter(|(of, by, _)| (*of, *by) == (number, DAEMON))
            .map(|it| it.2.clone())
            .collect()
    }

    fn report(&self, commit: &str, name: &str, state: &str) {
        let mut forge = self.state();
        let id = forge.reports.values().map(Vec::len).sum::<usize>() + 1;
        // A status of GitHub's can't be skipped, and GitLab has its own word for a failure.
        let status = match forge.flavor {
            Flavor::Github => json!({"id": id, "context": name, "state": state.replace("skipped", "error")}),
            Flavor::Gitlab => {
                json!({"id": id, "sha": commit, "ref": "branch", "name": name, "status": state.replace("failure", "failed")})
            }
        };
        forge.reports.entry(commit.to_owned()).or_default().push(status);
    }

    fn statuses(&self, commit: &str) -> Vec<(String, String)> {
        self.state().statuses.get(commit).cloned().unwrap_or_default()
    }
}
