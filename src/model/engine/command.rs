//! A `command` node: the words that the agent is to run, and what the report of `flowpin exec` comes to.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use super::effects::Effects;
use super::machine::{Interruption, Machine, Next};
use super::playbooks::Live;
use crate::model::evidence::command::{self, Fingerprint, Order, Report, Word};
use crate::model::evidence::{Concluded, Conclusion};
use crate::model::workflow::checks::{Command, Unchanged};
use crate::model::workflow::flow::needs;
use crate::model::workflow::flow::writes::Writes;
use crate::model::workflow::model::{BUILT_IN_NAMES, Text};
use crate::model::workflow::path::Path;
use crate::model::workflow::schema::Schema;
use crate::model::workflow::template::{Piece, Renderer, SkillTag};
use crate::model::workflow::work::Meter;
use crate::model::{glob, limits, words};

/// The one answer that a command takes.
pub static CANNOT_RUN: LazyLock<Schema> = LazyLock::new(|| {
    let why = json!({"type": "string", "minLength": 1, "description": "Only if you can't run the line: why not"});
    Schema::new(json!({"type": "object", "properties": {"cannotRun": why}, "required": ["cannotRun"]}))
});
/// The field of a command's results in which it leaves fingerprints for later commands.
const WATCHED: &str = "watched";
/// With these, a shell or `env` says that it could not start the program that it was given.
const NOT_STARTED: [i32; 2] = [126, 127];

/// A rendered word, before its pieces are joined.
struct Pieces {
    pieces: Vec<Piece>,
    from_agent: bool,
}

impl Pieces {
    fn word(&self, value: impl Fn(&str) -> String) -> Word {
        let text = self.pieces.iter().map(|it| if it.authored { it.text.clone() } else { value(&it.text) });
        Word { text: text.collect(), from_agent: self.from_agent, skill: None }
    }

    fn starts_with_a_given_dash(&self) -> bool {
        self.from_agent && self.pieces.first().is_some_and(|piece| !piece.authored && piece.text.starts_with('-'))
    }
}

impl<E: Effects> Machine<'_, E> {
    /// Always with the playbooks of the run's own commit, so that no push changes what an open run executes.
    async fn pieces(&mut self, text: &Text) -> Result<Pieces, Interruption> {
        let (workflow, _) = self.here()?;
        self.spend(workflow.weight())?;
        let job = |renderer: &Renderer| renderer.pieces(text);
        let rendered = self.try_rendering(&Live::Only(BTreeSet::new()), &job).await?;
        if let Some(gap) = rendered.gaps.first() {
            return Err(Interruption::Failed(format!("`{}` needs {gap}, which has no value", text.source())));
        }
        let is_given = !rendered.notes.is_empty()
            || self.view(None, |view| {
                let is_committed = |path: &Path| {
                    BUILT_IN_NAMES.contains(&path.root.as_str()) || path.resolve(view).is_none_or(|it| it.authored)
                };
                !needs::printed(&self.context.catalog, workflow, text, &Writes::new(workflow), view)
                    .iter()
                    .all(is_committed)
            })?;
        let pieces = self.keep(rendered)?;
        Ok(Pieces { from_agent: is_given && pieces.iter().any(|piece| !piece.authored), pieces })
    }

    async fn words(&mut self, command: &Command) -> Result<Vec<Word>, Interruption> {
        let mut all = Vec::<Word>::new();
        for text in &command.words {
            if let Some(tag) = text.sole_skill() {
                all.push(self.skill_word(tag).await?);
                continue;
            }
            let pieces = self.pieces(text).await?;
            let word = pieces.word(str::to_owned);
            let refuse = |why: &str| {
                let shown = words::clip(&word.text, 100);
                Err(Interruption::Failed(format!("`{}` gives the word {shown:?}, which {why}", text.source())))
            };
            if pieces.starts_with_a_given_dash() && !all.iter().any(|earlier| earlier.text == "--") {
                return refuse("would be taken for an option; give a value that doesn't start with `-`");
            }
            if word.text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')) {
                return refuse("holds a control character");
            }
            all.push(word);
        }
        if all.iter().map(|word| word.text.len() + 1).sum::<usize>() > limits::COMMAND_BYTES {
            let most = limits::bytes(limits::COMMAND_BYTES);
            return Err(Interruption::Limit(format!("the command is longer than the limit of {most}")));
        }
        Ok(all)
    }

    async fn patterns(&mut self, unchanged: &Unchanged) -> Result<Vec<Word>, Interruption> {
        let mut patterns = Vec::new();
        for text in &unchanged.paths {
            patterns.push(self.pieces(text).await?.word(glob::literal));
        }
        Ok(patterns)
    }

    /// The files as the earlier command left them.
    async fn baseline(&mut self, unchanged: &Unchanged) -> Result<Fingerprint, Interruption> {
        let (paths, since) = (command::texts(&self.patterns(unchanged).await?), &unchanged.since.inner);
        let watched =
            self.view(None, |view| Vec::<Fingerprint>::deserialize(&view.variables.get(since)?.value[WATCHED]).ok())?;
        watched.into_iter().flatten().find(|it| it.paths == paths).ok_or_else(|| {
            let paths = words::listed(&paths, 10);
            Interruption::Failed(format!(
                "`{since}` has not run with these `unchanged` paths, {paths}, so there is nothing to compare them with"
            ))
        })
    }

    pub async fn order(&mut self) -> Result<Order, Interruption> {
        let (workflow, node) = self.here()?;
        let command = node.command().ok_or_else(|| Interruption::Limit("the run is at no command".to_owned()))?;
        let words = self.words(command).await?;
        let unchanged = match &command.unchanged {
            Some(unchanged) => Some(self.baseline(unchanged).await?),
            None => None,
        };
        let mut watch = Vec::new();
        let later = workflow.nodes.iter().filter_map(|other| other.command()?.unchanged.as_ref());
        for unchanged in later.filter(|it| it.since.inner == node.id) {
            match self.patterns(unchanged).await {
                Ok(patterns) if !watch.contains(&patterns) => watch.push(patterns),
                // That fails the later node, if the run ever comes to it.
                Ok(_) | Err(Interruption::Failed(_)) => {}
                Err(other) => return Err(other),
            }
        }
        let files = |tag: &SkillTag| Ok((tag.name.clone(), self.skill(&tag.name)?.files.clone()));
        let skills = node.skill_words().map(files).collect::<Result<_, Interruption>>()?;
        Ok(Order { words, skills, timeout: command.timeout, wants_data: command.output.is_some(), unchanged, watch })
    }

    pub async fn command_task(&mut self, secret: &str) -> Result<String, Interruption> {
        let (order, url) = (self.order().await?, self.effects.exec_url(secret));
        let own = order.words.iter().map(|word| word.text.as_str());
        let line = command::shell_line(["flowpin", "exec", &url, "--"].into_iter().chain(own));
        let fence = "`".repeat(line.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        let unchanged = order.unchanged.map(|it| {
            format!(
                " It fails if the files at {} have changed since they were last checked.",
                words::listed(it.paths, 10)
            )
        });
        Ok(format!(
            "Run this line in your working folder, exactly as it is:\n\n{fence}sh\n{line}\n{fence}\n\nIt runs the command, \
             reports the result and prints your next task, so don't call `step` for it. It may take up to {}.{}",
            humantime::format_duration(order.timeout),
            unchanged.unwrap_or_default(),
        ))
    }

    pub fn judge(&self, report: &Report) -> Result<Concluded, Interruption> {
        let schema = self.here()?.1.command().and_then(|command| command.output.as_ref());
        let (conclusion, detail) = match (&report.problem, report.exit_code) {
            (Some(problem), _) => {
                (Conclusion::NotChecked, words::clip(&words::one_line(problem), limits::RUN_NOTE_CHARS))
            }
            (None, None) => (Conclusion::NotChecked, "the command gave no exit code".to_owned()),
            (None, Some(code)) if NOT_STARTED.contains(&code) => {
                (Conclusion::NotChecked, format!("exit code {code} says that a program is missing or can't be run"))
            }
            (None, Some(code)) if !report.changed.is_empty() => {
                let files = words::listed(&report.changed, 10);
                (Conclusion::Failed, format!("these must stay unchanged, and have changed: {files} (exit code {code})"))
            }
            (None, Some(0)) if let Some(misfit) = schema.and_then(|it| misfit(it, report, &self.meter)) => {
                (Conclusion::NotChecked, misfit)
            }
            (None, Some(code)) => (Conclusion::of(code == 0), format!("exit code {code}")),
        };
        Ok(Concluded::new(self.state.node(), conclusion, detail))
    }

    pub fn conclude_command(&mut self, report: &Report) -> Result<Next, Interruption> {
        let (concluded, command) = (self.judge(report)?, self.here()?.1.command());
        let Report { exit_code, output, seconds, commit, tree, folder, uncommitted, .. } = report;
        let mut results = json!({
            "exitCode": exit_code, "output": output, "seconds": seconds, "commit": commit, "tree": tree,
            "folder": folder, "uncommitted": uncommitted,
        });
        if command.and_then(|it| it.output.as_ref()).is_some_and(|schema| misfit(schema, report, &self.meter).is_none())
        {
            results["data"] = json!(report.data);
        }
        if command.is_some_and(|it| it.unchanged.is_some()) {
            results["changed"] = json!(report.changed);
        }
        if !report.watched.is_empty() && concluded.conclusion != Conclusion::NotChecked {
            results[WATCHED] = json!(report.watched);
        }
        self.conclude(concluded, results)
    }

    /// Takes in an answer that fits [`CANNOT_RUN`].
    pub fn cannot_run(&mut self, answer: &Value) -> Result<Next, Interruption> {
        let problem = format!("the agent can't run it: {}", answer["cannotRun"].as_str().unwrap_or_default());
        self.conclude_command(&Report { problem: Some(problem), ..Report::default() })
    }
}

/// Why a command's standard output can't be its `data`, if it can't.
fn misfit(schema: &Schema, report: &Report, meter: &Meter) -> Option<String> {
    let Some(data) = &report.data else {
        return Some(format!("its standard output is not JSON of at most {}", limits::bytes(limits::ANSWER_BYTES)));
    };
    schema
        .mismatches_within(data, meter)
        .first()
        .map(|mismatch| format!("its standard output doesn't fit `outputSchema`: {mismatch}"))
}
