//! Editing a client's JSON, which may have comments, so that only what differs is written anew.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use serde_json::{Value, json};

use crate::model::error::{Error, Result};
use crate::model::workflow::value::{Object, items};

fn parse(text: &str) -> Result<CstRootNode> {
    let options =
        ParseOptions { allow_missing_commas: false, allow_loose_object_property_names: false, ..<_>::default() };
    CstRootNode::parse(text, &options).map_err(|error| Error::invalid(format!("it is not valid JSON: {error}")))
}

pub fn read(text: &str) -> Result<Value> {
    Ok(parse(text)?.to_serde_value().unwrap_or(json!({})))
}

/// Gives an empty text where nothing is left, not even a comment.
pub fn edit(text: &str, change: impl FnOnce(&mut Object) -> Result<()>) -> Result<String> {
    let (root, old) = (parse(text)?, read(text)?);
    let mut new = old.clone();
    change(new.as_object_mut().ok_or_else(|| Error::invalid("it holds no JSON object"))?)?;
    if new == old {
        return Ok(text.to_owned());
    }
    match root.value() {
        Some(node) if write_over(&node, &new) => {}
        _ => root.set_value(input(&new)),
    }
    let edited = root.to_string();
    if read(&edited)? != new {
        return Err(Error::invalid("it has a key twice, so flowpin can't tell which one counts"));
    }
    Ok(if edited.split_whitespace().collect::<String>() == "{}" { String::new() } else { edited })
}

/// Changes the object under a key. One that this leaves empty goes.
pub fn within(outer: &mut Object, key: &str, change: impl FnOnce(&mut Object) -> Result<()>) -> Result<()> {
    let old = outer.get(key).map_or(Some(Object::new()), |it| it.as_object().cloned());
    let old = old.ok_or_else(|| Error::invalid(format!("its `{key}` is no object")))?;
    let mut new = old.clone();
    change(&mut new)?;
    match new {
        _ if new == old => {}
        _ if new.is_empty() => drop(outer.shift_remove(key)),
        _ => drop(outer.insert(key.to_owned(), new.into())),
    }
    Ok(())
}

/// Gives `false` where the value has to be replaced whole.
fn write_over(node: &CstNode, new: &Value) -> bool {
    if node.to_serde_value().as_ref() == Some(new) {
        return true;
    }
    if let (Some(object), Value::Object(fields)) = (node.as_object(), new) {
        for property in object.properties() {
            match property.decoded_name().and_then(|name| fields.get(&name)) {
                Some(value) if property.value().is_some_and(|node| write_over(&node, value)) => {}
                Some(value) => property.set_value(input(value)),
                None => property.remove(),
            }
        }
        for (name, value) in fields.iter().filter(|(name, _)| object.get(name).is_none()) {
            object.append(name, input(value));
        }
        return true;
    }
    let Some(array) = node.as_array().filter(|_| new.is_array()) else { return false };
    let mut wanted = items(new).iter().peekable();
    for element in array.elements() {
        if wanted.next_if(|value| element.to_serde_value().as_ref() == Some(value)).is_none() {
            element.remove();
        }
    }
    wanted.for_each(|value| drop(array.append(input(value))));
    true
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
