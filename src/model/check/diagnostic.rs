//! A finding with its position, as every format and every door shows it.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use jsonc_parser::ast;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Rule;
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::model::workflow::fault::Place;
use crate::model::workflow::syntax::Syntax;
use crate::model::workflow::{File, json, yaml};

/// Messages quote the file, in which one name can be megabytes long.
const MOST_CHARS: usize = 2_000;

/// Lines and columns count from 1, and columns count characters. The end is the position after the last character.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostic {
    pub rule: String,
    pub level: Level,
    pub message: String,
    pub hint: String,
    pub path: String,
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
    pub node_id: Option<String>,
}

/// In one line, without the hint.
impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}[{}] {}:{}: {}", self.level.name(), self.rule, self.path, self.line, self.message)
    }
}

impl Diagnostic {
    pub fn new(
        rule: &Rule,
        level: Level,
        file: &File,
        place: &Place,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Locator::new(file).place(Self::about(rule, level, &file.text_path(), message, hint), place)
    }

    /// A diagnostic about a file as a whole, or about one that is gone.
    pub fn about(rule: &Rule, level: Level, path: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            rule: rule.id.to_owned(),
            level,
            message: words::clip(&message.into(), MOST_CHARS),
            hint: words::clip(&hint.into(), MOST_CHARS),
            path: path.to_owned(),
            line: 1,
            column: 1,
            end_line: 1,
            end_column: 1,
            node_id: None,
        }
    }
}

/// Turns places in one file into positions. A file without findings is never parsed again.
pub struct Locator<'a> {
    pub file: &'a File,
    json: OnceCell<Option<ast::Value<'a>>>,
    yaml: OnceCell<Option<Rc<yaml::Node>>>,
    line_starts: OnceCell<Vec<usize>>,
}

impl<'a> Locator<'a> {
    pub fn new(file: &'a File) -> Self {
        Self { file, json: OnceCell::new(), yaml: OnceCell::new(), line_starts: OnceCell::new() }
    }

    /// The bytes of the file's text that a place stands for.
    pub fn span(&self, place: &Place) -> Range<usize> {
        let text = &self.file.text;
        // A part of a condition's tree may have been written as a part of a text.
        let place = &self.file.workflow().map_or_else(|| place.clone(), |it| it.origins.in_file(place));
        match (place, Syntax::of(&self.file.path)) {
            (Place::Bytes(range), _) => range.clone(),
            (_, Syntax::Json) => json::locate(text, self.json.get_or_init(|| json::tree(text).ok()).as_ref(), place),
            (_, Syntax::Yaml) => yaml::locate(text, self.yaml.get_or_init(|| yaml::tree(text).ok()).as_deref(), place),
        }
    }

    pub fn place(&self, diagnostic: Diagnostic, place: &Place) -> Diagnostic {
        let span = self.span(place);
        let (line, column) = self.position(span.start);
        let (end_line, end_column) = self.position(span.end.max(span.start));
        let node_id = self.node(place).and_then(|node| node["id"].as_str()).map(str::to_owned);
        Diagnostic { line, column, end_line, end_column, node_id, ..diagnostic }
    }

    /// The source of the node that a place is in.
    pub fn node(&self, place: &Place) -> Option<&'a Value> {
        self.file.workflow()?.document["nodes"].get(place.pointer()?.node()?)
    }

    fn position(&self, offset: usize) -> (usize, usize) {
        let text = &self.file.text;
        let starts = self
            .line_starts
            .get_or_init(|| std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect());
        let offset = text.floor_char_boundary(offset);
        let line = starts.partition_point(|start| *start <= offset);
        (line, text[starts[line - 1]..offset].chars().count() + 1)
    }
}
