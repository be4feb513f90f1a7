//! The commits as git has them, read without flowpin's help through one `git cat-file`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::rc::Rc;

use super::project::{BROKEN, GUIDED, Guide};
use crate::support::*;

pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    pub workflows: BTreeMap<String, Value>,
    pub playbooks: BTreeMap<String, String>,
}

impl Commit {
    /// The simulation spoils a commit in two ways only.
    pub fn is_good(&self) -> bool {
        !self.workflows.is_empty() && !self.workflows.contains_key(BROKEN)
    }

    /// What a version of `workflows/<id>` or `playbooks/<name>` stands for at this commit.
    pub fn content(&self, unit: &str) -> Value {
        match unit.split_once('/').unwrap() {
            ("playbooks", name) => json!(self.playbooks.get(name)),
            (_, GUIDED) => {
                let workflow = &self.workflows[GUIDED];
                json!([workflow, self.playbooks[&Guide::of(workflow).playbook]])
            }
            (_, id) => json!(self.workflows.get(id)),
        }
    }
}

pub struct History {
    git: Child,
    replies: BufReader<ChildStdout>,
    /// A commit that has been read stays known after git has pruned it.
    commits: HashMap<String, Rc<Commit>>,
}

impl History {
    pub fn of(repo: &Repo) -> Self {
        let mut git = command("git", &repo.path);
        let mut git = git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(git.stdout.take().unwrap()), git, commits: HashMap::new() }
    }

    pub fn tip(&mut self) -> Rc<Commit> {
        let (id, _) = self.object("refs/heads/main").expect("the branch exists");
        self.commit(&id)
    }

    /// The id may be abbreviated.
    pub fn commit(&mut self, id: &str) -> Rc<Commit> {
        if let Some(known) = self.commits.get(id) {
            return known.clone();
        }
        let (full_id, bytes) = self.object(id).unwrap_or_else(|| panic!("commit {id} is lost"));
        let text = String::from_utf8(bytes).unwrap();
        let header = text.lines().take_while(|line| !line.is_empty());
        let workflows = self.files(&full_id, "workflows").into_iter();
        let commit = Rc::new(Commit {
            parents: header.filter_map(|line| line.strip_prefix("parent ")).map(str::to_owned).collect(),
            workflows: workflows.map(|(id, text)| (id, serde_json::from_str(&text).unwrap())).collect(),
            playbooks: self.files(&full_id, "playbooks"),
            id: full_id,
        });
        self.commits.insert(id.to_owned(), commit.clone());
        commit
    }

    /// The commit, and all that it descends from through any parent.
    pub fn ancestry(&mut self, id: &str) -> HashSet<String> {
        let (mut found, mut pending) = (HashSet::new(), vec![id.to_owned()]);
        while let Some(id) = pending.pop() {
            if found.insert(id.clone()) {
                pending.extend_from_slice(&self.commit(&id).parents);
            }
        }
        found
    }

    /// The texts in a folder, by the stems of their names.
    fn files(&mut self, commit: &str, folder: &str) -> BTreeMap<String, String> {
        let (_, tree) = self.object(&format!("{commit}:{folder}")).unwrap_or_default();
        let (mut files, mut rest) = (BTreeMap::new(), &tree[..]);
        // An entry is `<mode> <name>`, a zero byte, and the id in binary.
        while let Some(zero) = rest.iter().position(|byte| *byte == 0) {
            let (entry, others) = rest.split_at(zero + 1 + commit.len() / 2);
            let stem = str::from_utf8(&entry[..zero]).unwrap().split([' ', '.']).nth(1).unwrap();
            let (_, blob) = self.object(&hex::encode(&entry[zero + 1..])).expect("a commit's files exist");
            files.insert(stem.to_owned(), String::from_utf8(blob).unwrap());
            rest = others;
        }
        files
    }

    fn object(&mut self, name: &str) -> Option<(String, Vec<u8>)> {
        self.git.stdin.as_mut().unwrap().write_all(format!("{name}\n").as_bytes()).unwrap();
        let mut header = String::new();
        self.replies.read_line(&mut header).unwrap();
        let [id, _kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let mut bytes = vec![0; size.parse().unwrap()];
        self.replies.read_exact(&mut bytes).unwrap();
        self.replies.read_exact(&mut [0]).unwrap();
        Some((id.to_owned(), bytes))
    }
}

impl Drop for History {
    fn drop(&mut self) {
        // Waiting closes its input, on which it ends.
        let _ = self.git.wait();
    }
}
