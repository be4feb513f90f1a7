//! Expressions: `name = arithmetic`.

use std::ops::Range;

use serde_json::{Value, json};

use super::fault::SyntaxError;
use super::path::{Bindings, Hyphen, Path, name_length};
use super::value::{self, Variable};
use crate::model::limits;

#[derive(Clone, Debug)]
pub struct Statement {
    pub source: String,
    pub target: Option<String>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Literal(Value),
    Path(Path, Range<usize>),
    Negate(Box<Expr>),
    /// Operators of one precedence, applied from the left. A list keeps a long sum from being a deep tree.
    Chain(Box<Expr>, Vec<(Sign, Expr)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Plus,
    Minus,
    Times,
    Over,
}

impl Statement {
    pub fn parse(source: &str) -> Result<Self, SyntaxError> {
        let mut parser = Parser { source, rest: source.trim_start(), depth: 0 };
        let (name, after) = parser.rest.split_at(name_length(parser.rest, Hyphen::Minus));
        let target = match after.trim_start().strip_prefix('=') {
            Some(value) if Path::parse(name).is_some() => {
                parser.rest = value;
                Some(name.to_owned())
            }
            _ => None,
        };
        let value = parser.sum()?;
        if parser.rest.starts_with('=') {
            return Err(parser.error("only a plain variable name can be assigned", "write `name = value`"));
        }
        if !parser.rest.is_empty() {
            let hint = "expressions have `+ - * /` and parentheses; compare in a condition";
            return Err(parser.error("expected an operator or the end of the expression", hint));
        }
        Ok(Self { source: source.to_owned(), target, value })
    }
}

/// Whether an expression reads this path only inside braces. A hyphen would be a minus, and a first digit a number.
pub fn needs_braces(path: &str) -> bool {
    !matches!(Statement::parse(path), Ok(Statement { value: Expr::Path(..), .. }))
}

struct Parser<'a> {
    source: &'a str,
    rest: &'a str,
    depth: usize,
}

impl Parser<'_> {
    fn offset(&self) -> usize {
        self.source.len() - self.rest.len()
    }

    fn error(&self, message: &str, hint: &str) -> SyntaxError {
        let width = self.rest.chars().next().map_or(0, char::len_utf8);
        SyntaxError::new(self.offset()..self.offset() + width, message, hint)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn sum(&mut self) -> Result<Expr, SyntaxError> {
        self.chain([("+", Sign::Plus), ("-", Sign::Minus)], Self::term)
    }

    fn term(&mut self) -> Result<Expr, SyntaxError> {
        self.chain([("*", Sign::Times), ("/", Sign::Over)], Self::atom)
    }

    fn chain(
        &mut self,
        signs: [(&str, Sign); 2],
        operand: fn(&mut Self) -> Result<Expr, SyntaxError>,
    ) -> Result<Expr, SyntaxError> {
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some((_, sign)) = signs.into_iter().find(|(token, _)| self.eat(token)) {
            rest.push((sign, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { Expr::Chain(Box::new(first), rest) })
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Result<Expr, SyntaxError>) -> Result<Expr, SyntaxError> {
        if self.depth >= limits::NESTING {
            let message = format!("the expression is nested deeper than the limit of {}", limits::NESTING);
            return Err(self.error(&message, "split it into several statements"));
        }
        self.depth += 1;
        let expr = inner(self);
        self.depth -= 1;
        expr
    }

    fn close(&mut self, token: &str, expr: Expr) -> Result<Expr, SyntaxError> {
        if self.eat(token) { Ok(expr) } else { Err(self.error(&format!("expected `{token}`"), "close the bracket")) }
    }

    fn atom(&mut self) -> Result<Expr, SyntaxError> {
        if self.eat("[]") {
            return Ok(Expr::Literal(json!([])));
        }
        if self.eat("{}") {
            return Ok(Expr::Literal(json!({})));
        }
        if self.eat("-") {
            return Ok(Expr::Negate(Box::new(self.nested(Self::atom)?)));
        }
        if self.eat("(") {
            let inner = self.nested(Self::sum)?;
            return self.close(")", inner);
        }
        if self.eat("{") {
            let path = self.path(Hyphen::InName)?;
            return self.close("}", path);
        }
        match self.rest.chars().next() {
            Some(quote @ ('"' | '\'')) => {
                let unclosed = || self.error("this string is never closed", "end it with the same quote");
                let (text, rest) = self.rest[1..].split_once(quote).ok_or_else(unclosed)?;
                self.rest = rest;
                Ok(Expr::Literal(text.into()))
            }
            Some('0'..='9' | '.') => {
                let end = self.rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(self.rest.len());
                let number = self.rest[..end].parse().ok().and_then(value::number);
                let number =
                    number.ok_or_else(|| self.error("this is not a number", "write one like `12` or `0.5`"))?;
                self.rest = &self.rest[end..];
                Ok(Expr::Literal(number))
            }
            _ => Ok(match self.path(Hyphen::Minus)? {
                Expr::Path(path, _) if path.segments.is_empty() && matches!(path.root.as_str(), "true" | "false") => {
                    Expr::Literal(Value::Bool(path.root == "true"))
                }
                path => path,
            }),
        }
    }

    fn path(&mut self, hyphen: Hyphen) -> Result<Expr, SyntaxError> {
        self.rest = self.rest.trim_start();
        let start = self.offset();
        let (path, rest) = Path::prefix(self.rest, hyphen)
            .ok_or_else(|| self.error("expected a value", "write a number, a string, a name or `{node-id.field}`"))?;
        self.rest = rest;
        Ok(Expr::Path(path, start..self.offset()))
    }
}

impl Expr {
    /// The value, which is authored where it is a literal or a copy of something authored.
    pub fn evaluate(&self, bindings: &dyn Bindings) -> Result<Variable, String> {
        match self {
            Self::Literal(value) => Ok(Variable { authored: value.is_string(), ..Variable::data(value.clone()) }),
            Self::Path(path, _) => match path.resolve(bindings) {
                Some(found) if !found.value.is_null() && bindings.afford(&found.value) => Ok(found.into_variable()),
                _ => Err(format!("`{path}` has no value")),
            },
            Self::Negate(_) | Self::Chain(..) => value::number(self.number(bindings)?)
                .map(Variable::data)
                .ok_or_else(|| "the result is not finite".into()),
        }
    }

    fn number(&self, bindings: &dyn Bindings) -> Result<f64, String> {
        match self {
            Self::Negate(inner) => Ok(-inner.number(bindings)?),
            Self::Chain(first, rest) => rest.iter().try_fold(first.number(bindings)?, |left, (sign, right)| {
                let right = right.number(bindings)?;
                let result = match sign {
                    Sign::Plus => left + right,
                    Sign::Minus => left - right,
                    Sign::Times => left * right,
                    Sign::Over if right == 0.0 => return Err("division by zero".to_owned()),
                    Sign::Over => left / right,
                };
                if result.is_finite() { Ok(result) } else { Err("the result is not finite".to_owned()) }
            }),
            Self::Literal(_) | Self::Path(..) => {
                let value = self.evaluate(bindings)?.value;
                value.as_f64().ok_or_else(|| format!("arithmetic takes numbers, not {}", value::kind(&value)))
            }
        }
    }

    /// The literals and paths, from left to right.
    pub fn atoms(&self) -> Vec<&Expr> {
        match self {
            Self::Literal(_) | Self::Path(..) => vec![self],
            Self::Negate(inner) => inner.atoms(),
            Self::Chain(first, rest) => {
                first.atoms().into_iter().chain(rest.iter().flat_map(|(_, operand)| operand.atoms())).collect()
            }
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = (&Path, &Range<usize>)> {
        self.atoms().into_iter().filter_map(|atom| match atom {
            Self::Path(path, span) => Some((path, span)),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(source: &str) -> Result<String, String> {
        let variables = json!({"a": 7, "b": 2, "s": "x", "nil": null, "run-tests": {"failed": 3}, "big": 1e308});
        let statement = Statement::parse(source).map_err(|error| error.message)?;
        statement.value.evaluate(&variables).map(|result| result.value.to_string())
    }

    #[test]
    fn computes() {
        for (source, expected) in [
            ("x = a + b * 3", "13"),
            ("(a + b) * -3", "-27"),
            ("a-b-1", "4"),
            ("a / b", "3.5"),
            ("1.5 * b", "3"),
            ("x = {run-tests.failed} + {a}", "10"),
            ("x = 'say \"hi\"'", r#""say \"hi\"""#),
            ("x = true", "true"),
            ("x = []", "[]"),
            ("x = {}", "{}"),
            ("счёт = s", "\"x\""),
        ] {
            assert_eq!(evaluate(source).as_deref(), Ok(expected), "{source}");
        }
    }

    #[test]
    fn refuses_with_the_cause() {
        for (source, cause) in [
            ("a / (b - 2)", "division by zero"),
            ("big * big", "not finite"),
            ("s + 1", "takes numbers"),
            ("x = nil", "`nil` has no value"),
            ("run-tests.failed", "`run` has no value"),
            ("x = 'open", "never closed"),
            ("x = (1", "expected `)`"),
            ("a.b = 1", "plain variable name"),
            ("a > 1", "expected an operator"),
            ("", "expected a value"),
            (&"(".repeat(100), "limit of 64"),
        ] {
            let error = evaluate(source).expect_err(source);
            assert!(error.contains(cause), "{source}: {error}");
        }
    }

    #[test]
    fn a_long_sum_needs_no_stack() {
        assert_eq!(evaluate(&format!("0{}", " + 1".repeat(100_000))).as_deref(), Ok("100000"));
    }
}
