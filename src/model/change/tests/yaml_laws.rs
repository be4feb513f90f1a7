//! Laws of writing YAML, over awkward strings and over files written in every style.

use fastrand::Rng;
use serde_json::{Value, json};

use super::generate::{self, pick};
use super::pretty;
use crate::model::change::{edit_yaml, merge, rewrite};
use crate::model::workflow::syntax::Syntax;
use crate::model::workflow::value::{entries, items, same};
use crate::model::workflow::yaml;

#[rustfmt::skip]
const PIECES: [&str; 58] = [
    " ", " ", " ", " ", "  ", "\n", "\n", "\n\n", "\n ", " \n", "\t", "\r", "\r\n", "word", "a sentence of some words",
    ":", ": ", " #", "#", "-", "- ", "---", "...", "? ", "'", "\"", "\\", "{{a}}", "[", "]", ",", "&a", "*a", "!", "|", ">",
    "%", "`", "null", "no", "true", "1", "1.0", ".inf", "0x1", "~", "<<", "é", "план", "好", "😀", "\u{301}", "\u{a0}",
    "\u{85}", "\u{2028}", "\u{feff}", "\0", "\u{7f}",
];

fn string(rng: &mut Rng) -> String {
    // Few kinds of piece at a time, or nearly every long string would need double quotes.
    let mut kinds: Vec<String> = (0..rng.usize(1..5)).map(|_| pick(rng, &PIECES).to_owned()).collect();
    match rng.u8(..8) {
        0 => kinds.push(rng.char(..).into()),
        1..=4 => kinds.extend(["some more words", " and so on", "then"].map(str::to_owned)),
        _ => {}
    }
    let most = pick(rng, &[2, 4, 12, 90]);
    (0..rng.usize(..most)).map(|_| pick(rng, &kinds)).collect()
}

fn value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => pick(rng, &[json!(null), json!(true), json!(-3), json!(0.1), json!(1e300), json!(u64::MAX), json!(2.0)]),
        1..=3 => string(rng).into(),
        4 | 5 => (0..rng.u8(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4)).map(|_| (key(rng), value(rng, depth - 1))).collect(),
    }
}

fn key(rng: &mut Rng) -> String {
    if rng.u8(..4) == 0 { string(rng) } else { format!("k{}", rng.u8(..9)) }
}

fn read(text: &str) -> Value {
    let mut faults = Vec::new();
    yaml::parse(text, &mut faults).filter(|_| faults.is_empty()).unwrap_or_else(|| panic!("{faults:?}\n{text}"))
}

#[test]
fn json_to_yaml_to_json_is_the_identity() {
    for seed in 0..3_000 {
        let original = value(&mut Rng::with_seed(seed), 3);
        let text = rewrite(Syntax::Yaml, "", &original);
        assert_eq!(read(&text).to_string(), original.to_string(), "seed {seed}\n{text}");
        assert!(!text.lines().any(|line| line.ends_with([' ', '\t'])), "seed {seed}\n{text}");
        assert_eq!(read(&text.replace('\n', "\r\n")), original, "seed {seed}\n{text}");
    }
}

#[test]
fn prose_is_wrapped_in_any_script() {
    for word in ["word ", "слово ", "好", "line that ends in a blank \n"] {
        let text = rewrite(Syntax::Yaml, "", &json!({"a": word.repeat(200) + "end"}));
        assert!(text.lines().all(|line| unicode_width::UnicodeWidthStr::width(line) <= 104), "{text}");
    }
}

/// Writes YAML without the code under test, in a style picked anew for each value.
struct Author {
    rng: Rng,
    out: String,
    /// Each comment, with the pointer of the entry that it stands beside.
    comments: Vec<(String, String)>,
    anchors: Vec<Value>,
}

impl Author {
    fn write(seed: u64, document: &Value) -> Self {
        let mut author = Self { rng: Rng::with_seed(seed), out: String::new(), comments: vec![], anchors: vec![] };
        author.out += pick(&mut author.rng, &["", "# top\n", "---\n", "%YAML 1.2\n--- # top\n\n"]);
        author.block(document, "", 0);
        if author.rng.bool() {
            author.out = author.out.replace('\n', "\r\n");
        }
        author
    }

    fn comment(&mut self, before: &str, at: &str, after: &str) {
        if self.rng.u8(..4) == 0 {
            let comment = format!("# note, {}.", self.comments.len());
            self.out += &format!("{before}{comment}{after}");
            self.comments.push((comment, at.to_owned()));
        }
    }

    fn members<'a>(value: &'a Value, at: &str) -> Vec<(Option<String>, String, &'a Value)> {
        let fields = entries(value).map(|(key, value)| {
            let escaped = key.replace('~', "~0").replace('/', "~1");
            (Some(quoted(key)), format!("{at}/{escaped}"), value)
        });
        fields.chain(items(value).iter().zip(0..).map(|(item, index)| (None, format!("{at}/{index}"), item))).collect()
    }

    fn block(&mut self, collection: &Value, at: &str, column: usize) {
        let margin = " ".repeat(column);
        for (key, at, value) in Self::members(collection, at) {
            if self.out.is_empty() || self.out.ends_with('\n') {
                self.out += pick(&mut self.rng, &["", "", "\n"]);
                self.comment(&margin, &at, "\n");
                self.out += &margin;
            }
            self.out += &key.as_ref().map_or("-".to_owned(), |key| format!("{key}:"));
            self.value(value, &at, column, key.is_none());
        }
    }

    fn value(&mut self, value: &Value, at: &str, column: usize, is_item: bool) {
        let inner = column + self.rng.usize(1..5);
        let margin = " ".repeat(inner);
        let has_members = !Self::members(value, at).is_empty();
        let is_words = |text: &str| text.split(' ').all(|it| it.len() > 2 && it.chars().all(char::is_alphabetic));
        let is_lines = |text: &str| {
            text.starts_with(char::is_alphabetic) && text.is_ascii() && !text.contains(['\r', '\0', '\x7f'])
        };
        let alias = self.anchors.iter().position(|it| it == value);
        let has_anchor = alias.is_none() && self.rng.u8(..6) == 0;
        if has_anchor {
            self.out += &format!(" &a{}", self.anchors.len());
            self.anchors.push(value.clone());
        }
        match (value, self.rng.u8(..4)) {
            (_, 0 | 1) if let Some(alias) = alias => self.out += &format!(" *a{alias}"),
            (Value::Null, 0..=2) => {}
            (Value::String(text), 0 | 1) if is_words(text) && text.len() > 5 => {
                self.out += &format!(" {}", text.replacen(' ', &format!("\n{margin}"), 1))
            }
            (Value::String(text), 1..) if is_lines(text) && !text.ends_with('\n') && !text.contains(|c| c < '\t') => {
                self.out += " |-";
                self.comment(" ", at, "");
                text.split('\n').for_each(|line| self.out += &format!("\n{margin}{line}"));
                return self.out += "\n";
            }
            (_, 1) if has_members && is_item && !has_anchor => {
                self.out += " ";
                return self.block(value, at, column + 2);
            }
            (_, 1..) if has_members => {
                self.comment("  ", at, "");
                self.out += "\n";
                let is_flush = value.is_array() && !is_item && self.rng.bool();
                return self.block(value, at, if is_flush { column } else { inner });
            }
            (_, style) => {
                self.out += &if style == 3 { format!("\n{margin}") } else { " ".to_owned() };
                self.flow(value, at, &margin);
            }
        }
        self.comment(" ", at, "");
        self.out += "\n";
        self.comment(&margin, at, "\n");
    }

    fn flow(&mut self, value: &Value, at: &str, margin: &str) {
        let members = Self::members(value, at);
        if members.is_empty() {
            return self.out += &value.as_str().map_or(value.to_string(), quoted);
        }
        let has_lines = self.rng.bool();
        self.out += if value.is_array() { "[" } else { "{" };
        for (index, (key, at, member)) in members.iter().enumerate() {
            if has_lines {
                self.out += &format!("\n{margin}");
                self.comment("", at, &format!("\n{margin}"));
            }
            self.out += &key.as_ref().map_or(String::new(), |key| format!("{key}: "));
            self.flow(member, at, margin);
            self.out += if index + 1 < members.len() || self.rng.bool() { ", " } else { " " };
            if has_lines {
                self.comment("", at, "");
            }
        }
        if has_lines {
            self.out += &format!("\n{margin}");
        }
        self.out += if value.is_array() { "]" } else { "}" };
    }
}

fn quoted(text: &str) -> String {
    let escape =
        |c: char| if c.is_alphanumeric() || c == ' ' { c.to_string() } else { format!("\\U{:08x}", u32::from(c)) };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Changes one thing, and gives the pointer of the part whose comments may go with it.
fn change(rng: &mut Rng, target: &mut Value, at: &str) -> Option<String> {
    let members: Vec<String> = Author::members(target, at).into_iter().map(|(_, at, _)| at).collect();
    if members.is_empty() {
        *target = match target.as_str() {
            Some(text) if rng.bool() => format!("{text}{}", string(rng)).into(),
            _ => value(rng, 2),
        };
        return None;
    }
    let index = rng.usize(..members.len());
    match (target, rng.u8(..8)) {
        (Value::Array(items), 0) => items.insert(rng.usize(..=items.len()), json!({"id": rng.u32(..).to_string()})),
        (Value::Array(items), 1) => rng.shuffle(items),
        (Value::Array(items), 2) => {
            let removed = items.remove(index);
            // Of equal items, any may be the one that goes.
            return Some(if items.iter().any(|it| same(it, &removed)) {
                format!("{at}/")
            } else {
                members[index].clone()
            });
        }
        (Value::Object(fields), 0) => {
            let key = format!("new{}", rng.u32(..));
            fields.shift_insert(rng.usize(..=fields.len()), key, value(rng, 2));
        }
        (Value::Object(fields), 1) if !at.is_empty() => {
            fields.shift_remove(&fields.keys().nth(index)?.clone());
            return Some(members[index].clone());
        }
        (Value::Array(items), _) => {
            let changed = change(rng, &mut items[index], &members[index]);
            let has_twin = items.iter().enumerate().any(|(other, it)| other != index && same(it, &items[index]));
            return if has_twin { Some(format!("{at}/")) } else { changed };
        }
        (Value::Object(fields), _) => return change(rng, fields.values_mut().nth(index)?, &members[index]),
        _ => {}
    }
    None
}

#[test]
fn an_edit_in_any_style_gives_the_value_and_keeps_the_comments() {
    for seed in 0..3_000 {
        let mut rng = Rng::with_seed(seed);
        let old = json!({"a": value(&mut rng, 3), "b": value(&mut rng, 3)});
        let author = Author::write(seed, &old);
        let original = &author.out;
        if yaml::tree(original).is_err() && original.len() > 1_000 {
            // A key too long for the author's way of writing it.
            continue;
        }
        assert_eq!(read(original), old, "seed {seed}\n{original}");
        assert_eq!(edit_yaml(original, &old).as_ref(), Some(original), "seed {seed}");

        let mut new = old.clone();
        let removed = change(&mut rng, &mut new, "");
        let text = edit_yaml(original, &new).unwrap_or_else(|| panic!("seed {seed}\n{original}\n{new}"));
        assert!(same(&read(&text), &new), "seed {seed}\n{text}");
        for (comment, at) in &author.comments {
            let may_go = removed.as_ref().is_some_and(|removed| at.starts_with(removed));
            assert!(may_go || text.contains(comment), "seed {seed}: {comment}\n{original}\n=====\n{text}");
        }
    }
}

#[test]
fn edits_and_merges_of_a_workflow_give_the_same_in_yaml_as_in_json() {
    for seed in 0..80 {
        let mut rng = Rng::with_seed(seed);
        let base = generate::workflow(&mut rng);
        let sides = [(); 2].map(|()| {
            let mut side = base.clone();
            (0..3).for_each(|_| generate::edit(&mut rng, &mut side));
            side
        });
        let original = if seed % 2 == 0 { Author::write(seed, &base).out } else { rewrite(Syntax::Yaml, "", &base) };
        let [ours, theirs] = sides.each_ref().map(|side| edit_yaml(&original, side).expect("an edit in place"));
        assert!(same(&read(&ours), &sides[0]), "seed {seed}\n{ours}");

        let in_json = merge(&pretty(&base), &pretty(&sides[0]), &pretty(&sides[1])).unwrap();
        let in_yaml = merge(&original, &ours, &theirs).unwrap();
        if in_json.conflicts.is_empty() {
            assert_eq!(in_yaml.conflicts, [""; 0], "seed {seed}\n{}", in_yaml.text);
            assert!(same(&read(&in_yaml.text), &read(&in_json.text)), "seed {seed}\n{}", in_yaml.text);
        }
    }
}
