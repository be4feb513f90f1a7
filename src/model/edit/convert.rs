//! A workflow or a scenario in the other syntax, with the same meaning.

use serde_json::Value;

use crate::model::change::{rewrite, rewrite_as_trees};
use crate::model::error::{Error, Result};
use crate::model::workflow::fault::Flaw;
use crate::model::workflow::file::{Body, Content};
use crate::model::workflow::syntax::Syntax;
use crate::model::workflow::value::same;
use crate::model::workflow::{File, yaml};

pub struct Converted {
    pub path: String,
    pub text: String,
    /// How many comments there was no place for.
    pub dropped_comments: usize,
}

/// None where the file is in that form already. JSON has every condition as its tree, which is what Moira reads.
pub fn convert(file: &File, to: Syntax) -> Result<Option<Converted>> {
    let from = Syntax::of(&file.path);
    let refusal = |cause: &str| Error::invalid(format!("`{}` can't be converted: {cause}", file.path));
    let document = meaning(file).ok_or_else(|| {
        let fault = file.faults.iter().find(|fault| fault.flaw == Flaw::DuplicateKey).or(file.faults.first());
        refusal(fault.map_or("it is no workflow and no scenario", |fault| &fault.message))
            .hint("`flowpin check` shows the place")
    })?;
    // In the other syntax, nothing would show any longer that words are missing.
    if let Some(cut) = file.faults.iter().find(|fault| fault.flaw == Flaw::CutText) {
        return Err(refusal(&cut.message).hint("`flowpin check` shows the place"));
    }
    let text = match (from, to) {
        (Syntax::Yaml, Syntax::Yaml) => return Ok(None),
        (Syntax::Json, Syntax::Yaml) => rewrite(to, "", &document),
        (Syntax::Yaml, Syntax::Json) => rewrite_as_trees("", &document),
        (Syntax::Json, Syntax::Json) => rewrite_as_trees(&file.text, &document),
    };
    if from == to && text == file.text {
        return Ok(None);
    }
    let path = match file.path.rsplit_once('.') {
        Some((name, _)) if from != to => format!("{name}.{}", to.extension()),
        _ => file.path.clone(),
    };
    let reread = File::read(&path, file.role, Content::Bytes(text.as_bytes()));
    if !meaning(&reread).is_some_and(|reread| same(&reread, &document)) {
        let cause = reread.faults.first().map_or("it would be skipped", |fault| &fault.message);
        return Err(refusal(&format!("as `{path}`, {cause}")).hint("fix what `flowpin check` reports, or split it"));
    }
    let dropped_comments = if from == Syntax::Yaml { yaml::comments(&file.text).len() } else { 0 };
    Ok(Some(Converted { path, text, dropped_comments }))
}

/// The value of a file of which nothing is lost in reading it.
fn meaning(file: &File) -> Option<Value> {
    let written = Syntax::of(&file.path).parse_whole(&file.text)?;
    match &file.body {
        Body::Workflow(workflow) => Some(workflow.document.clone()),
        Body::Scenario(_) | Body::Trial(_) => Some(written),
        _ => None,
    }
}
