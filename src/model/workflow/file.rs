//! One file of a user's repository, read into whatever its path makes it.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::sync::Arc;

use serde_json::Value;

use super::budget::Size;
use super::bundle::Bundle;
use super::channels::Channels;
use super::config::Config;
use super::fault::{Fault, Flaw, Place};
use super::imports::{self, LOCK_PATH, Lock};
use super::model::Workflow;
use super::parse::fields::Faults;
use super::playbook::Playbook;
use super::scenario::Scenario;
use super::skill::{self, Skill};
use super::syntax::Syntax;
use super::trial::{self, Trial};
use super::yaml::foreign;
use super::{json, names, near_misses, parse, weight, yaml};
use crate::model::limits;

pub const CONFIG_PATH: &str = "flowpin.toml";
pub const CHANNELS_PATH: &str = "channels.toml";
/// The top-level files that flowpin reads.
pub const FILES: [&str; 3] = [CONFIG_PATH, CHANNELS_PATH, LOCK_PATH];
/// The top-level folders that flowpin reads.
pub const FOLDERS: [&str; 6] = ["workflows", "playbooks", "skills", "tests", trial::FOLDER, imports::FOLDER];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Workflow,
    Playbook,
    /// A folder, whose content is a [`Bundle`].
    Skill,
    Scenario,
    Trial,
    Config,
    Channels,
    Lock,
    /// A link or a submodule in the place of a folder of workflows or playbooks. It is always a fault.
    Folder,
    /// One whose name is a [near miss](near_misses). It is a fault, unless it turns out to be foreign.
    Misnamed,
    /// Another tool's file, in the place of one of flowpin's. Only its content shows that.
    Foreign,
}

/// What git stores at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    File,
    Link,
    Submodule,
    Folder,
}

impl Role {
    /// The one rule for what counts in a work tree, the index and a commit.
    pub fn of_entry(path: &str, kind: Kind) -> Option<Self> {
        // `tests/` and `trials/` may belong to another project in the same repository.
        let is_ours = ["workflows", "playbooks"].contains(&top_of(path));
        let folder = (is_ours && !path.contains("/.")).then_some(Self::Folder);
        match kind {
            _ if skill_folder(path) == Some(path) => (kind != Kind::File).then_some(Self::Skill),
            Kind::Folder => None,
            Kind::File => Self::of(path),
            // A commit doesn't say whether a link leads to a folder, so its name has to.
            Kind::Link if has_extension(path) => Self::of(path),
            Kind::Link | Kind::Submodule => folder,
        }
    }

    /// The role of a path from the repository's root. Other files are none of flowpin's business.
    pub fn of(path: &str) -> Option<Self> {
        let is_near_miss = || !path.contains("/.") && near_misses::meant(path).is_some();
        Self::by_exact_name(path).or_else(|| is_near_miss().then_some(Self::Misnamed))
    }

    /// Whether it is written in JSON or YAML.
    pub fn is_document(self) -> bool {
        matches!(self, Self::Workflow | Self::Scenario | Self::Trial)
    }

    pub(super) fn by_exact_name(path: &str) -> Option<Self> {
        match path.split_once('/') {
            // Hidden files are editors' leftovers, such as `.#review.json` and `._review.json`.
            Some(_) if path.contains("/.") => None,
            Some(("workflows", rest)) if is_document(rest) => Some(Self::Workflow),
            Some(("playbooks", rest)) if rest.ends_with(".md") => Some(Self::Playbook),
            Some(("tests", rest)) if is_document(rest) => Some(Self::Scenario),
            Some(_) if skill_folder(path) == Some(path) => Some(Self::Skill),
            Some((imports::FOLDER, _))
                if let own = imports::own_path(path)
                    && own != path =>
            {
                Self::by_exact_name(own).filter(|role| matches!(role, Self::Workflow | Self::Playbook))
            }
            // Its folders hold the trials' tasks.
            Some((trial::FOLDER, rest)) if is_document(rest) && !rest.contains('/') => Some(Self::Trial),
            _ if path == CHANNELS_PATH => Some(Self::Channels),
            _ if path == LOCK_PATH => Some(Self::Lock),
            _ => (path == CONFIG_PATH).then_some(Self::Config),
        }
    }
}

/// What stands at a path.
pub enum Content<'a> {
    Bytes(&'a [u8]),
    /// Larger than the limit, and so not read.
    TooLarge,
    Link,
    Submodule,
    /// A file of a work tree that Git LFS replaces with a pointer when it is committed.
    InLfs,
}

#[derive(Debug)]
pub struct File {
    pub path: String,
    /// Reading it may show that it has another role than its path says.
    pub role: Role,
    pub text: String,
    pub body: Body,
    pub faults: Vec<Fault>,
    /// Of what was compiled.
    weight: usize,
}

#[derive(Debug)]
pub enum Body {
    Workflow(Arc<Workflow>),
    Playbook(Playbook),
    Skill(Box<Skill>),
    Scenario(Box<Scenario>),
    Trial(Arc<Trial>),
    Config(Config),
    Channels(Channels),
    Lock(Lock),
    /// Unreadable, or foreign.
    Nothing,
}

/// The text of a file, in the encoding that its byte order mark names or else UTF-8, and whether it is malformed.
pub fn decode(bytes: &[u8]) -> (String, bool) {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (text.into_owned(), malformed)
}

/// The bytes for a new text of a file, which keeps its byte order mark.
pub fn with_mark_of(old: &[u8], text: &str) -> Vec<u8> {
    let mark = if encoding_rs::Encoding::for_bom(old).is_some() { "\u{feff}" } else { "" };
    [mark, text].concat().into_bytes()
}

/// Whether a folder can hold a file that has a [`Role`].
pub fn is_searched(folder: &str) -> bool {
    let own = imports::own_path(folder);
    match top_of(own) {
        "workflows" | "playbooks" | imports::FOLDER => true,
        "skills" => own == "skills",
        _ if own != folder => false,
        trial::FOLDER => folder == trial::FOLDER,
        top => top == "tests" || near_misses::meant_folder(folder).is_some(),
    }
}

/// The folder of the skill that a path is, or is in.
pub fn skill_folder(path: &str) -> Option<&str> {
    let rest =
        imports::own_path(path).strip_prefix("skills/").filter(|rest| !rest.is_empty() && !rest.starts_with('.'))?;
    Some(&path[..path.len() - rest.len() + top_of(rest).len()])
}

fn top_of(path: &str) -> &str {
    path.split_once('/').map_or(path, |(top, _)| top)
}

/// Whether the path has the extension of a workflow or a scenario.
pub fn is_document(path: &str) -> bool {
    Syntax::named_by(path).is_some()
}

fn has_extension(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.chars().all(|it| it.is_ascii_alphabetic()))
}

pub(super) fn is_lfs_pointer(bytes: &[u8]) -> bool {
    let has_hash = || bytes.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"oid sha256:"));
    bytes.starts_with(b"version https://git-lfs.github.com/spec/") && has_hash()
}

pub fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The path below `tests/`, without its extension.
pub fn scenario_name(path: &str) -> &str {
    path.strip_prefix("tests/").and_then(|rest| rest.rsplit_once('.')).map_or(stem(path), |(name, _)| name)
}

/// The name of a playbook or a skill, and that of a workflow that states none.
pub fn name_by_path(path: &str) -> String {
    let own = imports::own_path(path);
    let name = own.strip_prefix("playbooks/").and_then(|rest| rest.strip_suffix(".md")).or(own.strip_prefix("skills/"));
    imports::prefix_of(path) + name.unwrap_or(stem(path))
}

/// What a text weighs that gives no value to weigh.
const PARSED_BYTES_PER_UNIT: usize = 9;

impl File {
    pub fn read(path: &str, role: Role, content: Content<'_>) -> Self {
        if role == Role::Skill {
            return Self::read_skill(path, content);
        }
        let unread = |text, faults| Self { path: path.to_owned(), role, text, body: Body::Nothing, faults, weight: 0 };
        let file = match text_of(role, content) {
            Ok(text) => unread(text, Vec::new()),
            Err((text, fault)) => unread(text, vec![fault]),
        };
        let may_be_scenario = || ["workflow", "expect"].iter().any(|key| foreign::legible(&file.text).contains(key));
        let is_blank = || file.faults.is_empty() && file.text.trim().is_empty();
        match role {
            Role::Misnamed => match near_misses::fault(path, &file.text) {
                Some(fault) => Self { faults: vec![fault], ..file },
                None => file.skipped(None),
            }
            .weighed_as_parsed(),
            // Skipping it would delete the workflow, and a failed save leaves such a file.
            Role::Workflow if is_blank() => {
                let hint = "bring its text back with `git checkout`, or delete the file";
                Self { faults: vec![Fault::new(Flaw::Encoding, Place::Bytes(0..0), "the file is empty", hint)], ..file }
            }
            Role::Scenario if is_blank() && !scenario_name(path).contains('/') => {
                file.skipped(Some(foreign::skipping("the file is empty", "write the scenario, or delete the file")))
            }
            // Another project's fixtures under `tests/` may be large, and aren't worth parsing.
            Role::Scenario if !may_be_scenario() => file.skipped(None),
            Role::Trial if let Err(warning) = foreign::recognize_trial(&file.text) => file.skipped(warning),
            _ if role.is_document() && Syntax::of(path) == Syntax::Yaml => file.weighed_as_parsed().read_yaml(),
            _ if role.is_document() => file.weighed_as_parsed().read_json(),
            Role::Channels if file.faults.is_empty() && !Channels::is_ours(&file.text) => file.skipped(None),
            _ if file.faults.is_empty() => file.with_body(None),
            _ => file,
        }
    }

    /// Its text is that of `SKILL.md`.
    fn read_skill(path: &str, content: Content<'_>) -> Self {
        let read = match content {
            _ if !names::is_valid(path.rsplit('/').next().unwrap_or(path)) => {
                Err((Flaw::Id, (format!("`{}` can't be the name of a skill", name_by_path(path)), names::RULE)))
            }
            Content::Bytes(bytes) => {
                Skill::read(name_by_path(path), &Bundle::unpack(bytes)).map_err(|unfit| (Flaw::Shape, unfit))
            }
            Content::TooLarge => {
                let (bytes, files) = (limits::bytes(limits::SKILL_BYTES), limits::number(limits::SKILL_FILES));
                Err((
                    Flaw::Limit,
                    (
                        format!("the skill passes the limit of {bytes}, or of {files} files"),
                        "leave out what it can do without",
                    ),
                ))
            }
            Content::Link | Content::Submodule | Content::InLfs => {
                let message = "this is a link or a submodule, so a commit holds no files under it".to_owned();
                Err((Flaw::Shape, (message, "commit the folder itself, or take it with `flowpin import add`")))
            }
        };
        let (text, body, faults) = match read {
            Ok(skill) => (skill.instructions.clone(), Body::Skill(Box::new(skill)), Vec::new()),
            Err((flaw, (message, hint))) => {
                (String::new(), Body::Nothing, vec![Fault::new(flaw, Place::Bytes(0..0), message, hint)])
            }
        };
        Self { path: path.to_owned(), role: Role::Skill, text, body, faults, weight: 0 }.weighed_as_parsed()
    }

    fn weighed_as_parsed(self) -> Self {
        Self { weight: self.text.len() / PARSED_BYTES_PER_UNIT, ..self }
    }

    fn read_json(mut self) -> Self {
        if self.faults.is_empty() {
            let document = json::parse(&self.text, &mut self.faults);
            // Deeper down, `tests/` is full of other tools' fixtures, and some of those have a key `workflow`.
            let is_deep = self.role == Role::Scenario && scenario_name(&self.path).contains('/');
            if let Some(Err(warning)) = document.as_ref().filter(|_| is_deep).map(foreign::recognize_scenario) {
                return self.skipped(warning);
            }
            self = self.with_body(document);
        }
        // `tests/` may belong to another project in the same repository.
        let is_foreign = self.role == Role::Scenario
            && matches!(self.body, Body::Nothing)
            && !["\"workflow\"", "\"expect\""].iter().any(|key| foreign::legible(&self.text).contains(key));
        if is_foreign { self.skipped(None) } else { self }
    }

    fn read_yaml(mut self) -> Self {
        let tree = match self.faults.pop() {
            Some(fault) if fault.flaw == Flaw::Syntax => Err(Fault { flaw: Flaw::Yaml, ..fault }),
            Some(fault) => Err(fault),
            None => yaml::tree(&self.text),
        };
        if let Err(warning) = foreign::recognize(self.role, &self.text, tree.as_deref()) {
            return self.skipped(warning);
        }
        match tree.and_then(|tree| Ok((yaml::value(&self.text, &tree, &mut self.faults)?, tree))) {
            Ok((document, tree)) => {
                self = self.with_body(Some(document));
                self.faults.iter_mut().for_each(|fault| yaml::traps::explain(&self.text, &tree, fault));
                self.faults.extend(yaml::cuts::cut_texts(&self.text, &tree));
                self.faults.extend(yaml::traps::altered_texts(&self.text, &tree));
            }
            Err(fault) => self.faults.push(fault),
        }
        self
    }

    /// `document` is the value of the text of a workflow, a scenario or a trial.
    fn with_body(mut self, document: Option<Value>) -> Self {
        self.weight = match &document {
            Some(document) => weight::of_document(document),
            None if self.role == Role::Playbook => weight::of_text(&self.text),
            None => self.text.len() / PARSED_BYTES_PER_UNIT,
        };
        if self.weight > limits::FILE_WEIGHT {
            self.faults = vec![json::too_heavy()];
            return self;
        }
        let faults = Faults::default();
        self.body = body(&self.path, self.role, &self.text, document, &faults).unwrap_or(Body::Nothing);
        self.faults.extend(faults.into_vec());
        self
    }

    fn skipped(self, warning: Option<Fault>) -> Self {
        Self { role: Role::Foreign, faults: warning.into_iter().collect(), ..self }
    }

    pub fn size(&self) -> Size {
        // Reading such a file has taken as much as reading the heaviest that is allowed.
        let was_cut_short = !self.text.is_empty() && self.faults.iter().any(|fault| fault.flaw == Flaw::Limit);
        let weight = if was_cut_short { limits::FILE_WEIGHT } else { self.weight.min(limits::FILE_WEIGHT) };
        let nodes = self.workflow().map_or(0, |workflow| workflow.nodes.len());
        let bytes = self.skill().map_or(self.text.len(), |skill| skill.files.iter().map(|it| it.content.len()).sum());
        Size { bytes, nodes, weight: weight + 2 * self.faults.len() }
    }

    /// The path of the file that has its text.
    pub fn text_path(&self) -> String {
        if self.skill().is_some() { format!("{}/{}", self.path, skill::INSTRUCTIONS) } else { self.path.clone() }
    }

    /// What `flowpin.lock` has for it, whatever line ends a checkout has given it. This is a stored format.
    pub fn locked_digest(&self) -> String {
        self.skill()
            .map_or_else(|| hex::encode(Sha256::digest(self.text.replace("\r\n", "\n"))), |it| it.digest.clone())
    }

    pub fn is_imported(&self) -> bool {
        imports::split(&self.path).is_some()
    }

    pub fn skill(&self) -> Option<&Skill> {
        match &self.body {
            Body::Skill(skill) => Some(skill),
            _ => None,
        }
    }

    pub fn is_foreign(&self) -> bool {
        self.role == Role::Foreign
    }

    pub fn workflow(&self) -> Option<&Arc<Workflow>> {
        match &self.body {
            Body::Workflow(workflow) => Some(workflow),
            _ => None,
        }
    }

    pub fn playbook(&self) -> Option<&Playbook> {
        match &self.body {
            Body::Playbook(playbook) => Some(playbook),
            _ => None,
        }
    }

    pub fn trial(&self) -> Option<&Trial> {
        match &self.body {
            Body::Trial(trial) => Some(trial),
            _ => None,
        }
    }

    pub fn scenario(&self) -> Option<&Scenario> {
        match &self.body {
            Body::Scenario(scenario) => Some(scenario),
            _ => None,
        }
    }
}

fn text_of(role: Role, content: Content<'_>) -> Result<String, (String, Fault)> {
    let whole = |flaw, message: String, hint| (String::new(), Fault::new(flaw, Place::Bytes(0..0), message, hint));
    let in_lfs = || {
        let hint = "take it out of LFS with `git lfs untrack`, and stage its text with `git add --renormalize`";
        whole(Flaw::Shape, "the file is in Git LFS, so a commit holds only a pointer to it".into(), hint)
    };
    let bytes = match content {
        Content::InLfs => return Err(in_lfs()),
        Content::Bytes(bytes) if is_lfs_pointer(bytes) => return Err(in_lfs()),
        Content::Bytes(bytes) if bytes.len() <= limits::FILE_BYTES => bytes,
        Content::Submodule => {
            let message = "the folder is a submodule, so a commit holds none of its files";
            let hint = "commit the files themselves, for example with `git subtree`, or move the submodule elsewhere";
            return Err(whole(Flaw::Shape, message.into(), hint));
        }
        Content::Link if role == Role::Folder => {
            let message = "this is a symbolic link, so a commit holds no files under it";
            return Err(whole(Flaw::Shape, message.into(), "commit the folder itself, or move the link elsewhere"));
        }
        Content::Link => {
            return Err(whole(Flaw::Shape, "the file is a symbolic link".into(), "commit the file itself"));
        }
        Content::Bytes(_) | Content::TooLarge => {
            let message = format!("the file is larger than the limit of {}", limits::bytes(limits::FILE_BYTES));
            return Err(whole(Flaw::Limit, message, "split it into subgraphs or playbooks"));
        }
    };
    let (text, malformed) = decode(bytes);
    if malformed {
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        let flaw = if role.is_document() { Flaw::Syntax } else { Flaw::Encoding };
        return Err((text, Fault::new(flaw, Place::Bytes(at..at), "the file is not UTF-8", "save it as UTF-8")));
    }
    if let Some(at) = text.find('\0').filter(|_| role.is_document()) {
        let fault =
            Fault::new(Flaw::Syntax, Place::Bytes(at..at), "the file has a NUL, as UTF-16 has", "save it as UTF-8");
        return Err((text, fault));
    }
    // JSON and YAML keep their line ends: an edit has to preserve them, and they make no difference to a value.
    Ok(if matches!(role, Role::Playbook | Role::Config) {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    })
}

fn body(path: &str, role: Role, text: &str, document: Option<Value>, faults: &Faults) -> Option<Body> {
    Some(match role {
        Role::Workflow => {
            Body::Workflow(Arc::new(parse::workflow(&imports::prefix_of(path), stem(path), document?, faults)?))
        }
        Role::Scenario => Body::Scenario(Box::new(Scenario::parse(scenario_name(path), &document?, faults)?)),
        Role::Trial => Body::Trial(Arc::new(Trial::parse(stem(path), &document?, faults)?)),
        Role::Config => Body::Config(Config::parse(text, faults)),
        Role::Channels => Body::Channels(Channels::parse(text, faults)),
        Role::Lock => Body::Lock(Lock::parse(text, faults)),
        Role::Skill | Role::Folder | Role::Misnamed | Role::Foreign => return None,
        Role::Playbook => Body::Playbook(Playbook::parse(
            &imports::prefix_of(path),
            &name_by_path(imports::own_path(path)),
            text,
            faults,
        )),
    })
}
