//! Pages as data, and their rendering. The templates escape every value that they don't mark `safe`.

use std::sync::LazyLock;

use axum::Extension;
use axum::response::{IntoResponse, Response};
use minijinja::value::{Serde, Value as Jinja};
use minijinja::{Environment, HtmlEscape, context};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::visitor::Visitor;
use crate::doors::web::status_of;
use crate::doors::wording::Reader;
use crate::model::access::Scope;
use crate::model::error::{Error, Result};
use crate::model::roster::GROUP;
use crate::model::words;

/// Unlike `include_dir!`, this makes cargo rebuild when a template changes.
macro_rules! templates {
    ($($name:literal),*) => {
        [$((concat!($name, ".html"), include_str!(concat!("templates/", $name, ".html")))),*]
    };
}

const TEMPLATES: &[(&str, &str)] = &templates![
    "access",
    "approve",
    "assign",
    "audit",
    "base",
    "chart",
    "compare",
    "consent",
    "deploys",
    "device",
    "error",
    "findings",
    "home",
    "login",
    "logout",
    "parts",
    "playbook",
    "playbooks",
    "progress",
    "promote",
    "proposal",
    "rewind",
    "rollback",
    "run",
    "runs",
    "stale",
    "stats",
    "stop",
    "stop-idle",
    "workflow",
    "workflows"
];

static ENVIRONMENT: LazyLock<Result<Environment<'static>, minijinja::Error>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.add_filter("url", url);
    environment.add_filter("short", |commit: &str| words::short(commit).to_owned());
    environment.add_filter("counted", words::count);
    environment.add_filter("seconds", words::seconds);
    environment.add_test("web_address", |text: &str| text.starts_with("https://") || text.starts_with("http://"));
    environment.add_filter("ticks", |text: &str| Jinja::from_safe_string(ticks(text)));
    TEMPLATES.iter().try_for_each(|(name, source)| environment.add_template(name, source))?;
    Ok(environment)
});

#[derive(Clone)]
pub struct Page {
    template: &'static str,
    data: Value,
}

impl Page {
    pub fn new(template: &'static str, data: Value) -> Self {
        Self { template, data }
    }

    pub fn render(self, visitor: &Visitor) -> Result<String> {
        let me = visitor.caller.as_ref().ok().map(|caller| {
            json!({
                "name": caller.principal.name,
                "scope": caller.principal.scopes,
                "person": caller.is_person(),
                "groups": caller.principal.groups.iter().map(|group| format!("{GROUP}{group}")).collect::<Vec<_>>(),
                "local": caller.is_local(),
                "author": caller.has(Scope::Author),
                "approver": caller.has(Scope::Approve),
                "admin": caller.has(Scope::Admin),
            })
        });
        let data = context! { me => Serde(me), news => visitor.news.as_deref(), csrf => visitor.csrf_token.as_str(), ..Serde(self.data) };
        let template = ENVIRONMENT.as_ref().map_err(Error::bug_in("read the templates"))?.get_template(self.template);
        template.and_then(|template| template.render(data)).map_err(Error::bug_in("render the page"))
    }
}

/// The response has no body until [`gate::receive`](super::gate::receive) renders it.
impl IntoResponse for Page {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

/// Where the page of a long list starts.
#[derive(Deserialize)]
pub struct Window {
    #[serde(default)]
    pub offset: u32,
}

/// A service's error, shown as a page.
pub struct Failure(Error);

pub type Shown<T = Page> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = status_of(&self.0);
        (status, Page::new("error.html", json!({"error": Reader::Console.json(&self.0)}))).into_response()
    }
}

/// Text as a part of a path, or as a value in a query.
pub fn url(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/').remove(b'@');
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Browsers read `//host` and `/\host` as another site, and drop the tabs and line ends in between.
pub fn local_path(wanted: &str) -> &str {
    let is_plain = wanted.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && wanted.starts_with('/') && !wanted.starts_with("//") { wanted } else { "/" }
}

/// A message as HTML, with what it has between backticks as code.
fn ticks(mut text: &str) -> String {
    let mut html = String::new();
    while let Some((before, (code, rest))) = text.split_once('`').and_then(|(a, b)| Some((a, b.split_once('`')?))) {
        html += &format!("{}<code>{}</code>", HtmlEscape(before), HtmlEscape(code));
        text = rest;
    }
    format!("{html}{}", HtmlEscape(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_template_compiles() {
        assert_eq!(ENVIRONMENT.as_ref().err().map(ToString::to_string), None);
    }

    #[test]
    fn backticks_make_code_and_nothing_else_makes_markup() {
        assert_eq!(ticks("<i> `<b>` and ` <u>"), "&lt;i&gt; <code>&lt;b&gt;</code> and ` &lt;u&gt;");
    }
}
