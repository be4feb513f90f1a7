//! The nodes that find out what happened, instead of asking the agent: `command` and `wait`.

use std::time::Duration;

use super::fault::Located;
use super::schema::Schema;
use super::template::Template;

#[derive(Debug)]
pub struct Command {
    pub words: Vec<Located<Template>>,
    pub timeout: Duration,
    /// Of its standard output, as JSON.
    pub output: Option<Schema>,
    pub unchanged: Option<Unchanged>,
}

#[derive(Debug)]
pub struct Unchanged {
    pub paths: Vec<Located<Template>>,
    /// The id of an earlier command node.
    pub since: Located<String>,
}

/// What a `wait` node waits for.
#[derive(Debug)]
pub enum Event {
    Status {
        repository: Option<String>,
        commit: Located<Template>,
        names: Vec<String>,
    },
    Signal {
        name: String,
        /// The names of the only tokens that may send it. Empty for any that may approve.
        senders: Vec<String>,
    },
    /// Nothing but its `timeout`.
    Time,
}

impl Command {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);

    pub fn fields(&self) -> Vec<&'static str> {
        let mut fields = vec!["exitCode", "output", "seconds", "commit", "tree", "uncommitted"];
        fields.extend(self.output.as_ref().map(|_| "data"));
        fields.extend(self.unchanged.as_ref().map(|_| "changed"));
        fields
    }

    /// Its words as the file has them, for people.
    pub fn source(&self) -> String {
        self.words.iter().map(|word| word.source()).collect::<Vec<_>>().join(" ")
    }
}

impl Event {
    /// What is waited for, in a word or two.
    pub fn subject(&self, timeout: Option<Duration>) -> String {
        match self {
            Self::Status { names, .. } => names.join(", "),
            Self::Signal { name, .. } => name.clone(),
            Self::Time => humantime::format_duration(timeout.unwrap_or_default()).to_string(),
        }
    }

    pub fn fields(&self) -> Vec<&'static str> {
        match self {
            Self::Status { .. } => vec!["commit", "checks"],
            Self::Signal { .. } => vec!["by", "data"],
            Self::Time => Vec::new(),
        }
    }
}
