//! Reads the fields of one node, and keeps its templates.

use std::cell::RefCell;
use std::time::Duration;

use indexmap::IndexMap;

use super::fields::Fields;
use crate::model::roster::{GROUP, is_persons_name};
use crate::model::workflow::fault::{Flaw, Located, Place};
use crate::model::workflow::model::Text;
use crate::model::workflow::path::Path;
use crate::model::workflow::schema::Schema;
use crate::model::workflow::template::Template;
use crate::model::workflow::{names, value};

const LONGEST_TIMEOUT: Duration = Duration::from_hours(3_653 * 24);

pub struct Reader<'a> {
    pub fields: &'a Fields<'a>,
    pub registry: &'a IndexMap<String, Schema>,
    /// That of the workflow's import.
    pub prefix: &'a str,
    pub texts: RefCell<Vec<Text>>,
}

impl Reader<'_> {
    pub fn template(&self, text: Located<String>) -> Text {
        let (template, errors) = Template::parse_in(self.prefix, &text);
        errors.into_iter().for_each(|error| self.fields.faults.push(error.within(Flaw::Template, &text.at)));
        let text = Located { at: text.at, inner: template };
        self.texts.borrow_mut().push(text.clone());
        text
    }

    pub fn text(&self, of: &Fields<'_>, key: &'static str) -> Option<Text> {
        of.located(key).filter(|text| !text.is_empty()).map(|text| self.template(text))
    }

    /// A required text. One that is missing has been reported, and stands as empty so that the node's other faults show.
    pub fn needed(&self, of: &Fields<'_>, key: &'static str) -> Text {
        self.text(of, of.need(key)).unwrap_or_else(|| Located { at: of.at.key(key), inner: Template::parse("").0 })
    }

    pub fn path(&self, text: &str, place: impl Into<Place>) -> Option<Path> {
        Path::parse(text).or_else(|| {
            let hint = "write a bare path such as `node-id.field`, without braces";
            self.fields.faults.add(Flaw::Shape, place, format!("`{text}` is not a path"), hint);
            None
        })
    }

    pub fn positive(&self, key: &'static str) -> Option<usize> {
        self.fields.typed(key, "a whole number from 1", |given| value::count(given).filter(|count| *count > 0))
    }

    /// An optional list of the names of tokens, each once.
    pub fn principals(&self, key: &'static str, takes_groups: bool) -> Vec<String> {
        let fields = self.fields;
        let given = fields.get(key).map(|_| fields.strings(fields.need(key))).unwrap_or_default();
        let is_group =
            |name: &str| takes_groups && name.strip_prefix(GROUP).is_some_and(|it| !it.is_empty() && it.trim() == it);
        for name in given.iter().filter(|name| !names::is_valid(name) && !is_persons_name(name) && !is_group(name)) {
            let message = format!("`{}` can't be the name of a token or a person", name.inner);
            let groups = if takes_groups { ", or `group:NAME`" } else { "" };
            fields.faults.add(
                Flaw::Shape,
                &name.at,
                message,
                format!("write a token's name, a person's in lower case{groups}"),
            );
        }
        given.into_iter().map(|name| name.inner).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub fn timeout(&self) -> Option<Duration> {
        let timeout = self.fields.duration("timeout")?;
        if timeout.is_zero() {
            self.fields.wrong("timeout", "`timeout` leaves no time", "write a time such as `30m`, `2h` or `1d`");
        }
        if timeout > LONGEST_TIMEOUT {
            self.fields.wrong(
                "timeout",
                "`timeout` is longer than the limit of ten years",
                "shorten it, or leave it out",
            );
        }
        Some(timeout)
    }
}
