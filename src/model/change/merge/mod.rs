//! Three-way merge of workflow files, by node and field.
//!
//! The documents are merged twice, settling every conflict once for each side. Markers go where the two results
//! differ, so they hold the conflicts and nothing else, and keeping either side throughout leaves a valid file.
//!
//! Where a merge by line comes to the same document, its text is the result. That keeps all that has no meaning too.

mod aliases;
mod graph;
mod lines;
mod values;

use indexmap::IndexSet;
use serde_json::{Value, json};

use self::aliases::Aliases;
use self::values::Merger;
use super::{prose, rewrite};
use crate::model::words;
use crate::model::workflow::condition::slots;
use crate::model::workflow::diff::keyed::by_id;
use crate::model::workflow::model::normalized;
use crate::model::workflow::syntax::Syntax;
use crate::model::workflow::value::same;

const CONFLICT_CHARS: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Merged {
    /// In our layout, with git's markers around each conflict.
    pub text: String,
    /// One line for each. Empty where the merge is clean.
    pub conflicts: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Ours,
    Theirs,
}

/// The three versions of anything that is merged.
#[derive(Clone, Copy)]
struct Three<T> {
    base: T,
    ours: T,
    theirs: T,
}

impl<T> Three<T> {
    fn map<U>(self, f: impl Fn(T) -> U) -> Three<U> {
        Three { base: f(self.base), ours: f(self.ours), theirs: f(self.theirs) }
    }

    fn as_ref(&self) -> Three<&T> {
        Three { base: &self.base, ours: &self.ours, theirs: &self.theirs }
    }

    fn of(self, side: Side) -> T {
        match side {
            Side::Ours => self.ours,
            Side::Theirs => self.theirs,
        }
    }
}

impl<T> Three<Option<T>> {
    fn all(self) -> Option<Three<T>> {
        Some(Three { base: self.base?, ours: self.ours?, theirs: self.theirs? })
    }
}

/// None where one of the texts is not a workflow whose nodes each have an id. An empty base is a file that both added.
pub fn merge(base: &str, ours: &str, theirs: &str) -> Option<Merged> {
    let texts = Three { base, ours, theirs };
    let syntaxes = texts.map(Syntax::of_text);
    let documents = Three {
        base: if base.trim().is_empty() { json!({"nodes": []}) } else { read(syntaxes.base, base)? },
        ours: read(syntaxes.ours, ours)?,
        theirs: read(syntaxes.theirs, theirs)?,
    };
    let (syntax, is_yaml) = (syntaxes.ours, [syntaxes.ours, syntaxes.theirs] == [Syntax::Yaml; 2]);
    let by_line = [Side::Ours, Side::Theirs].map(|side| {
        let text = lines::merge(texts, |_| side == Side::Theirs).filter(|_| syntax == syntaxes.theirs)?;
        Some((read(syntax, &text)?, text))
    });
    let by_line = match by_line {
        [Some((ours, our_text)), Some((theirs, their_text))] => {
            Some(([ours, theirs], (our_text == their_text).then_some(our_text)))
        }
        _ => None,
    };
    let mut aliases = Aliases::default();
    let marked = (is_yaml && syntaxes.base == Syntax::Yaml).then(|| Three {
        base: aliases.marked(base, &documents.base),
        ours: aliases.marked(ours, &documents.ours),
        theirs: aliases.marked(theirs, &documents.theirs),
    });
    let mut conflicts = IndexSet::new();
    let [for_us, for_them] = [Side::Ours, Side::Theirs].map(|side| {
        let by_line = by_line.as_ref().map(|(documents, _)| documents).filter(|_| is_yaml);
        let mut merger = Merger { side, by_line, conflicts: &mut conflicts };
        let mut merged = aliases.resolved(&merger.document(marked.as_ref().unwrap_or(&documents).as_ref()))?;
        conflicts.extend(graph::mend(&mut merged, documents.as_ref(), side));
        Some(merged)
    });
    let (for_us, for_them) = (for_us?, for_them?);
    if let Some(([document, _], Some(text))) = by_line.filter(|_| conflicts.is_empty())
        && (aliases.has_unmarked || same(&normalized(&document), &normalized(&for_us)))
    {
        return Some(Merged { text, conflicts: Vec::new() });
    }
    let our_text = match syntax == syntaxes.theirs {
        true => lines::with_their_layout(syntax, texts, &for_us, Side::Ours),
        false => rewrite(syntax, ours, &for_us),
    };
    let their_text = match is_yaml {
        true => lines::with_their_layout(syntax, texts, &for_them, Side::Theirs),
        false => rewrite(syntax, &our_text, &for_them),
    };
    if conflicts.is_empty() && is_yaml && our_text != their_text {
        conflicts.insert("both sides changed the lines around a comment".to_owned());
    }
    let text = if conflicts.is_empty() { our_text } else { with_markers(&our_text, &their_text) };
    let conflicts = conflicts.iter().map(|line| words::one_line(&words::clip(line, CONFLICT_CHARS))).collect();
    Some(Merged { text, conflicts })
}

fn read(syntax: Syntax, text: &str) -> Option<Value> {
    let mut document = syntax.parse_whole(text).filter(|document| by_id(&document["nodes"]).is_some())?;
    slots::expand(&mut document);
    Some(document)
}

fn with_markers(ours: &str, theirs: &str) -> String {
    let newline = if ours.contains("\r\n") { "\r\n" } else { "\n" };
    let [ours, theirs] = [ours, theirs].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut text = String::new();
    let mut done = 0;
    for (our, their) in prose::hunks(&ours, &theirs) {
        let parts = [&ours[done..our.start], &ours[our.clone()], &theirs[their]];
        for (lines, marker) in parts.into_iter().zip(["<<<<<<< ours", "=======", ">>>>>>> theirs"]) {
            text.extend(lines.iter().copied());
            let unended = !text.is_empty() && !text.ends_with('\n');
            text.extend([if unended { newline } else { "" }, marker, newline]);
        }
        done = our.end;
    }
    text + &ours[done..].concat()
}
