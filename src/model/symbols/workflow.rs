//! The mentions in a workflow's file.

use serde_json::Value;

use super::collect::{Collector, Reading};
use super::scope::Scope;
use super::{Holder, Symbol, Usage};
use crate::model::workflow::expression::{Expr, Statement};
use crate::model::workflow::fault::{Located, Pointer};
use crate::model::workflow::model::{Call, Mapping};
use crate::model::workflow::schema::moira;
use crate::model::workflow::template::Template;
use crate::model::workflow::value::{entries, items};
use crate::model::workflow::{Catalog, Kind, Node, Workflow};

/// Fields of a node whose templates only Moira renders. They are renamed too, so that the file still works there.
const DISPLAY_TEMPLATES: [&str; 3] = ["progressActiveLabel", "progressActiveContent", "attachment"];
/// The bare paths in the `list` of a `progress` block.
const LIST_PATHS: [&str; 4] = ["items", "current", "done", "total"];

struct Walk<'w, 'a> {
    catalog: &'w Catalog,
    scope: &'w Scope<'w>,
    found: &'w mut Collector<'a>,
}

pub fn collect(catalog: &Catalog, workflow: &Workflow, found: &mut Collector<'_>) {
    // Of two files with one name, `check` objects to the second, and its names mustn't pass for those of the first.
    if !catalog.workflow(&workflow.name).is_some_and(|first| std::ptr::eq(&**first, workflow)) {
        return;
    }
    found.add(Symbol::Workflow(workflow.name.clone()), Usage::Declares, &Holder::File, 0..0);
    let mut walk = Walk { catalog, scope: &Scope::new(workflow), found };
    walk.top_level();
    workflow.nodes.iter().for_each(|node| walk.node(node));
}

/// The value at a place, which is null where there is none.
pub fn value_at<'v>(document: &'v Value, at: &Pointer) -> &'v Value {
    document.pointer(&at.to_string()).unwrap_or(&Value::Null)
}

/// The string at a place, or the strings of the list there.
pub fn strings_at<'v>(document: &'v Value, at: Pointer) -> Vec<(Holder, &'v str)> {
    let value = value_at(document, &at);
    let item = |(index, item): (usize, &'v Value)| Some((Holder::Value(at.index(index)), item.as_str()?));
    match value.as_str() {
        Some(text) => vec![(Holder::Value(at), text)],
        None => items(value).iter().enumerate().filter_map(item).collect(),
    }
}

pub fn keys_at(document: &Value, at: Pointer) -> Vec<(Holder, &str)> {
    entries(value_at(document, &at)).map(|(key, _)| (Holder::Key(at.key(key)), key.as_str())).collect()
}

impl<'w> Walk<'w, '_> {
    fn document(&self) -> &'w Value {
        &self.scope.workflow.document
    }

    fn variables(&mut self, names: Vec<(Holder, &str)>, usage: Usage) {
        for (holder, name) in names {
            self.found.name(self.scope.variable(name), usage, holder);
        }
    }

    fn nodes_at(&mut self, at: Pointer, usage: Usage) {
        for (holder, id) in strings_at(self.document(), at) {
            self.found.name(self.scope.node(id), usage, holder);
        }
    }

    fn paths_at(&mut self, at: Pointer, answer: Option<&Node>) {
        for (holder, text) in strings_at(self.document(), at) {
            let start = if text.starts_with("{{") { 2 } else { 0 };
            self.found.path(Reading { answer, ..Reading::of(self.scope, &holder, text) }, start);
        }
    }

    /// Every string at or under a place, as a template.
    fn templates_under(&mut self, at: Pointer) {
        let mut pending = vec![(value_at(self.document(), &at), at)];
        while let Some((value, at)) = pending.pop() {
            pending.extend(entries(value).map(|(key, inner)| (inner, at.key(key))));
            pending.extend(items(value).iter().enumerate().map(|(index, inner)| (inner, at.index(index))));
            if let Some(text) = value.as_str().filter(|text| text.contains("{{")) {
                self.found.template(self.scope, &Holder::Value(at), &self.scope.workflow.template_of(text), 0);
            }
        }
    }

    fn top_level(&mut self) {
        let document = self.document();
        for declaration in &self.scope.workflow.declarations {
            self.found.name(self.scope.variable(&declaration.name), Usage::Declares, Holder::Key(declaration.at()));
            self.templates_under(declaration.value_at());
        }
        self.variables(strings_at(document, Pointer::to("/runtimePolicy/startVariables")), Usage::Reads);
        let writable = Pointer::to("/runtimePolicy/externalVariableWrites");
        self.variables(keys_at(document, writable.clone()), Usage::Reads);
        for name in self.scope.workflow.policy.writable.keys() {
            self.nodes_at(writable.key(name).key("allowedNodeIds"), Usage::Reads);
        }
        self.templates_under(Pointer::to("/progress"));
        for block in 0..items(&document["progress"]["nodes"]).len() {
            let list = Pointer::to("/progress/nodes").index(block).key("list");
            LIST_PATHS.iter().for_each(|key| self.paths_at(list.key(key), None));
        }
    }

    fn node(&mut self, node: &Node) {
        let at = node.at();
        self.nodes_at(at.key("id"), Usage::Declares);
        node.edges.iter().for_each(|edge| self.nodes_at(at.key("connections").key(&edge.key), Usage::Reads));
        for text in &node.texts {
            self.found.template(self.scope, &Holder::Value(text.at.clone()), text, 0);
        }
        DISPLAY_TEMPLATES.iter().for_each(|key| self.templates_under(at.key(key)));
        let answer = node.directive().map(|_| node);
        node.routing.expressions.iter().for_each(|statement| self.statement(statement, answer));
        for (position, condition) in node.conditions().enumerate() {
            // A gate is asked before there is an answer.
            let answer = answer.filter(|_| position < node.routing.cases.len());
            condition.paths().for_each(|(path, _)| self.paths_at(path.at.clone(), answer));
        }
        match &node.kind {
            Kind::Directive(_) => {
                let schema = at.key("inputSchema");
                for (keyword, setting) in moira::VARIABLE_SETTINGS {
                    self.variables(strings_at(self.document(), schema.key(keyword).key(setting)), Usage::Reads);
                }
                let suffixes = keys_at(self.document(), schema.join("/xContextPathSuffixes/properties"));
                self.fields(node, suffixes, Usage::Reads);
                self.answer_schema(node, schema, Usage::Sets);
            }
            Kind::Command(_) => self.nodes_at(at.join("/unchanged/since"), Usage::Reads),
            Kind::End { .. } => self.paths_at(at.key("finalOutput"), None),
            Kind::WriteNotes { source } => self.paths_at(source.at.clone(), None),
            Kind::ReadNote { .. } | Kind::UpsertNote { .. } => {
                self.fields(node, strings_at(self.document(), at.key("outputVariable")), Usage::Sets);
            }
            Kind::Materialize { files, .. } => {
                for name in node.materialized_skills() {
                    let length =
                        self.document().pointer(&name.at.to_string()).and_then(Value::as_str).map_or(0, str::len);
                    self.found.add(
                        Symbol::Skill(name.inner.clone()),
                        Usage::Reads,
                        &Holder::Value(name.at.clone()),
                        0..length,
                    );
                }
                for from in files.iter().filter_map(|file| file.from.as_ref()) {
                    self.found.name(self.scope.variable(from), Usage::Reads, Holder::Value(from.at.clone()));
                }
            }
            Kind::Subgraph(call) => self.call(call, None),
            Kind::Delegate(delegate) => self.call(&delegate.call, delegate.each()),
            _ => {}
        }
    }

    fn statement(&mut self, statement: &Located<Statement>, answer: Option<&Node>) {
        let holder = Holder::Value(statement.at.clone());
        let source = statement.source.as_str();
        // The atoms come in the order of the text, so each literal is the first one after the atom before it.
        let mut end = 0;
        if let Some(target) = &statement.target {
            let start = source.len() - source.trim_start().len();
            end = start + target.len();
            self.found.add(self.scope.variable(target), Usage::Sets, &holder, start..end);
        }
        for atom in statement.value.atoms() {
            match atom {
                Expr::Path(_, span) => {
                    let reading = Reading { answer, ..Reading::of(self.scope, &holder, &source[..span.end]) };
                    self.found.path(reading, span.start);
                    end = span.end;
                }
                Expr::Literal(Value::String(text)) => {
                    let start = end + source[end..].find(['"', '\'']).unwrap_or_default() + 1;
                    self.found.template(self.scope, &holder, &Template::parse(text).0, start);
                    end = start + text.len() + 1;
                }
                _ => {}
            }
        }
    }

    fn fields(&mut self, node: &Node, names: Vec<(Holder, &str)>, usage: Usage) {
        for (holder, name) in names {
            self.found.name(self.scope.variable(name), usage, holder).field_of = Some(node.position);
        }
    }

    /// A schema of the answer as a whole. Those of its fields have names of their own.
    fn answer_schema(&mut self, node: &Node, at: Pointer, usage: Usage) {
        let document = self.document();
        let schema = value_at(document, &at);
        if !schema.is_object() {
            return;
        }
        self.fields(node, keys_at(document, at.key("properties")), usage);
        self.fields(node, strings_at(document, at.key("globalInputs")), usage);
        let is_described = |name: &str| node.fields().iter().any(|(field, _)| *field == name);
        let (described, bare) = strings_at(document, at.key("required")).into_iter().partition(|it| is_described(it.1));
        self.fields(node, described, Usage::Reads);
        self.fields(node, bare, usage);
        for key in ["allOf", "anyOf", "oneOf"] {
            (0..items(&schema[key]).len()).for_each(|index| self.answer_schema(node, at.key(key).index(index), usage));
        }
        for (key, usage) in [("if", Usage::Reads), ("not", Usage::Reads), ("then", usage), ("else", usage)] {
            self.answer_schema(node, at.key(key), usage);
        }
        for key in ["dependencies", "dependentRequired", "dependentSchemas"] {
            self.fields(node, keys_at(document, at.key(key)), Usage::Reads);
            for (name, _) in entries(&schema[key]) {
                self.fields(node, strings_at(document, at.key(key).key(name)), Usage::Reads);
                self.answer_schema(node, at.key(key).key(name), Usage::Reads);
            }
        }
        let examples = (0..items(&schema["examples"]).len()).map(|index| at.key("examples").index(index));
        examples.chain([at.key("default")]).for_each(|it| self.fields(node, keys_at(document, it), Usage::Reads));
    }

    fn call(&mut self, call: &Call, each: Option<&Mapping>) {
        let child = self.catalog.workflow(&call.child).map(|child| Scope::new(child));
        if let Some(child) = &child {
            let holder = Holder::Value(call.child.at.clone());
            self.found.add(
                Symbol::Workflow(child.workflow.name.clone()),
                Usage::Reads,
                &holder,
                0..call.child.len() - self.scope.workflow.prefix.len(),
            );
        }
        let (parent, child) = (Some(self.scope), child.as_ref());
        for (mappings, from, to) in [(&call.inputs, parent, child), (&call.outputs, child, parent)] {
            for at in mappings.iter().map(|mapping| &mapping.at) {
                let key = at.segments().last().unwrap_or_default();
                let value = value_at(self.document(), at).as_str().unwrap_or_default();
                let mut texts = [(Holder::Key(at.clone()), key.as_str()), (Holder::Value(at.clone()), value)];
                if each.is_some_and(|each| each.at == *at) {
                    texts.reverse();
                }
                for ((holder, text), (scope, usage)) in texts.into_iter().zip([(from, Usage::Reads), (to, Usage::Sets)])
                {
                    let Some(scope) = scope else { continue };
                    self.found.path(Reading { usage, ..Reading::of(scope, &holder, text) }, 0);
                }
            }
        }
    }
}
