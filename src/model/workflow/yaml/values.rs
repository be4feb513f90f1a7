//! A YAML tree as a JSON value, by the core schema of YAML 1.2.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Number, Value};

use super::traps;
use super::tree::{Collection, Entry, Form, Node, Scalar, Style};
use crate::model::limits;
use crate::model::workflow::fault::{Fault, Flaw, Place};
use crate::model::workflow::json::{duplicate_key, too_heavy};
use crate::model::workflow::value::Object;

/// The value of a tree. A duplicate key is a fault that still leaves a value.
pub fn value(text: &str, root: &Node, faults: &mut Vec<Fault>) -> Result<Value, Fault> {
    Reader { text, faults, room: limits::FILE_BYTES.saturating_sub(text.len()), values: 0 }.node(root, None)
}

/// What a text without quotes stands for. None for a number that JSON doesn't have, such as `.inf`.
pub fn plain_value(text: &str) -> Option<Value> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let decimal = r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?";
        let pattern = format!(r"^({decimal}|0o[0-7]+|0x[0-9a-fA-F]+|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$");
        Regex::new(&pattern).expect("a valid pattern")
    });
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ if text.len() < 16 && text.bytes().all(|byte| byte.is_ascii_digit()) => number(text)?.into(),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) && NUMBER.is_match(text) => {
            number(text)?.into()
        }
        _ => text.into(),
    })
}

fn number(text: &str) -> Option<Number> {
    match text.split_at_checked(2) {
        Some(("0o", digits)) => u64::from_str_radix(digits, 8).ok().map(Number::from),
        Some(("0x", digits)) => u64::from_str_radix(digits, 16).ok().map(Number::from),
        _ => {
            let whole = text.parse::<u64>().map(Number::from).or_else(|_| text.parse::<i64>().map(Number::from));
            whole.ok().or_else(|| Number::from_f64(text.parse().ok()?))
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    faults: &'a mut Vec<Fault>,
    /// How many more bytes aliases may stand for.
    room: usize,
    /// Those read so far, with aliases written out.
    values: usize,
}

impl Reader<'_> {
    /// `alias` is the outermost alias through which the node is reached.
    fn node(&mut self, node: &Node, alias: Option<&Node>) -> Result<Value, Fault> {
        self.charge(node, alias)?;
        self.values += 1;
        if self.values > limits::FILE_WEIGHT {
            return Err(too_heavy());
        }
        let value = match &node.form {
            Form::Alias(target) => return self.node(target, alias.or(Some(node))),
            Form::Scalar(scalar) => scalar_value(node, scalar)?,
            Form::Collection(Collection { is_mapping: true, entries, .. }) => self.mapping(node, entries, alias)?,
            Form::Collection(list) => {
                list.entries.iter().map(|entry| self.node(&entry.value, alias)).collect::<Result<_, _>>()?
            }
        };
        match node.tag.as_deref() {
            Some(tag) if !fits(tag, &value) => {
                let message = format!("the YAML tag `{tag}` can't stand on this value");
                let hint = "remove the tag, or put a text that starts with `!` in quotes";
                Err(Fault::new(Flaw::Yaml, Place::Bytes(node.span.start..node.span.start), message, hint))
            }
            _ => Ok(value),
        }
    }

    fn mapping(&mut self, mapping: &Node, entries: &[Entry], alias: Option<&Node>) -> Result<Value, Fault> {
        let mut fields = Object::with_capacity(entries.len());
        for (entry, key) in entries.iter().filter_map(|entry| Some((entry, entry.key.as_deref()?))) {
            let place = || Place::Bytes(key.span.clone());
            let name = entry.name().ok_or_else(|| traps::key_is_no_text(self.text, mapping, key))?;
            if name.starts_with(char::is_whitespace)
                && let Some(fault) = traps::odd_indentation(self.text, key.span.start)
            {
                return Err(fault);
            }
            if self.text.get(key.span.clone()) == Some("<<") {
                let message = "`<<` merges objects in YAML 1.1, and flowpin reads YAML 1.2";
                return Err(Fault::new(Flaw::Yaml, place(), message, "write the keys out, each with its own alias"));
            }
            self.charge(key.resolved(), alias.or(matches!(key.form, Form::Alias(_)).then_some(key)))?;
            if fields.contains_key(name) && alias.is_none() {
                self.faults.push(duplicate_key(name, place()));
            }
            fields.insert(name.to_owned(), self.node(&entry.value, alias)?);
        }
        Ok(fields.into())
    }

    /// Counts what an alias repeats against the size of a file, so a small file can't stand for a huge one.
    fn charge(&mut self, node: &Node, alias: Option<&Node>) -> Result<(), Fault> {
        let Some(alias) = alias else { return Ok(()) };
        let size = 3 + node.scalar().map_or(0, |scalar| scalar.text.len());
        self.room = self.room.checked_sub(size).ok_or_else(|| {
            let limit = limits::bytes(limits::FILE_BYTES);
            let message = format!("with its aliases written out, the file is larger than the limit of {limit}");
            Fault::new(Flaw::Limit, Place::Bytes(alias.span.clone()), message, "move what repeats into a playbook")
        })?;
        Ok(())
    }
}

fn scalar_value(node: &Node, scalar: &Scalar) -> Result<Value, Fault> {
    let is_text = match node.tag.as_deref() {
        Some(tag) => !matches!(tag, "!!int" | "!!float" | "!!bool" | "!!null"),
        None => scalar.style != Style::Plain,
    };
    if is_text {
        return Ok(scalar.text.as_str().into());
    }
    plain_value(&scalar.text).ok_or_else(|| {
        let message = format!("YAML reads `{}` as a number, which is not one that a workflow can hold", scalar.text);
        Fault::new(Flaw::Yaml, Place::Bytes(node.span.clone()), message, "put it in quotes if it is text")
    })
}

fn fits(tag: &str, value: &Value) -> bool {
    matches!(
        (tag, value),
        ("!!str", Value::String(_))
            | ("!!int" | "!!float", Value::Number(_))
            | ("!!bool", Value::Bool(_))
            | ("!!null", Value::Null)
            | ("!!seq", Value::Array(_))
            | ("!!map", Value::Object(_))
    )
}
