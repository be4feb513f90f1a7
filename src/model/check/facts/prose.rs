//! Text reduced to lowercase words, and phrases looked up in it.
//!
//! A list of phrases is one string, with `|` between them. A phrase matches whole words, unless it ends with `*`.

use std::collections::BTreeSet;
use std::ops::Range;

const NEGATIONS: [&str; 10] = ["not", "never", "dont", "wont", "cannot", "without", "не", "без", "нельзя", "никогда"];
/// How many words back a negation still counts.
const NEGATION_REACH: usize = 3;

#[derive(Default)]
pub struct Prose {
    /// Each word has a space after it, and each sentence a line break.
    words: String,
    /// Each sentence's bytes in `words`, and in the source.
    sentences: Vec<(Range<usize>, Range<usize>)>,
}

/// A stretch of [`Prose`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Words<'a>(&'a str);

pub struct Sentence<'a> {
    pub words: Words<'a>,
    pub span: Range<usize>,
}

impl Prose {
    /// The words of a template. Those inside its tags are names, not prose, and are left out.
    pub fn of(source: &str) -> Self {
        let mut prose = Self { words: String::with_capacity(source.len()), sentences: Vec::new() };
        let mut start = 0;
        let mut in_tag = false;
        for (at, c) in source.char_indices() {
            let rest = || &source[at + c.len_utf8()..];
            match c {
                '\n' => in_tag = false,
                '{' if rest().starts_with('{') => in_tag = true,
                '}' if rest().starts_with('}') => in_tag = false,
                _ => {}
            }
            prose.push(if in_tag { ' ' } else { c });
            if c == '\n' || matches!(c, '.' | '!' | '?') && rest().starts_with(char::is_whitespace) {
                prose.end_sentence(source, start..at + 1);
                start = at + 1;
            }
        }
        prose.end_sentence(source, start..source.len());
        prose
    }

    /// The words of a name in `snake_case`, `kebab-case` or `camelCase`.
    pub fn of_name(name: &str) -> Self {
        let mut prose = Self::default();
        let mut after_lowercase = false;
        for c in name.chars() {
            if after_lowercase && c.is_uppercase() {
                prose.push(' ');
            }
            prose.push(if c == '_' { ' ' } else { c });
            after_lowercase = c.is_lowercase();
        }
        prose.push(' ');
        prose
    }

    fn push(&mut self, c: char) {
        match c {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => self.words.push(c.to_ascii_lowercase()),
            '\'' | '’' => {}
            'ё' | 'Ё' => self.words.push('е'),
            _ if c.is_alphanumeric() => self.words.extend(c.to_lowercase()),
            _ if self.words.as_bytes().last().is_some_and(|last| *last > b' ') => self.words.push(' '),
            _ => {}
        }
    }

    fn end_sentence(&mut self, source: &str, span: Range<usize>) {
        self.push(' ');
        let first = self.sentences.last().map_or(0, |(words, _)| words.end);
        if self.words.len() > first {
            self.words.push('\n');
            let text = &source[span.clone()];
            let trimmed = span.end - text.trim_start().len()..span.start + text.trim_end().len();
            self.sentences.push((first..self.words.len(), trimmed));
        }
    }

    pub fn words(&self) -> Words<'_> {
        Words(&self.words)
    }

    pub fn sentences(&self) -> impl Iterator<Item = Sentence<'_>> {
        (0..self.sentences.len()).map(|index| self.sentence(index))
    }

    /// The sentences that hold one of the phrases, not negated.
    pub fn saying(&self, phrases: &str) -> impl Iterator<Item = Sentence<'_>> {
        let holder = |at| self.sentences.partition_point(|(words, _)| words.end <= at);
        let found: BTreeSet<usize> = self.words().affirmed(phrases).map(holder).collect();
        found.into_iter().filter(|index| *index < self.sentences.len()).map(|index| self.sentence(index))
    }

    fn sentence(&self, index: usize) -> Sentence<'_> {
        let (words, span) = self.sentences[index].clone();
        Sentence { words: Words(&self.words[words]), span }
    }

    /// From each sentence on, the shortest run of sentences that has this many words.
    pub fn passages(&self, length: usize) -> impl Iterator<Item = Sentence<'_>> {
        let counts: Vec<usize> = self.sentences().map(|sentence| sentence.words.each().count()).collect();
        self.sentences.iter().enumerate().map_while(move |(first, (words, span))| {
            let mut total = 0;
            let last = (first..counts.len()).find(|last| {
                total += counts[*last];
                total >= length
            })?;
            let (last_words, last_span) = &self.sentences[last];
            Some(Sentence { words: Words(&self.words[words.start..last_words.end]), span: span.start..last_span.end })
        })
    }
}

impl<'a> Words<'a> {
    pub fn each(self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.0.split_ascii_whitespace()
    }

    pub fn has(self, phrases: &str) -> bool {
        self.find(phrases).next().is_some()
    }

    /// Whether one of the phrases is here with no negation just before it.
    pub fn says(self, phrases: &str) -> bool {
        self.affirmed(phrases).next().is_some()
    }

    /// Whether one of the phrases opens a sentence or a clause, as a command does.
    pub fn commands(self, phrases: &str) -> bool {
        let is_lead = |word: &str| matches!(word, "and" | "then" | "now" | "please" | "и" | "затем" | "потом");
        let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
        self.find(phrases).any(|at| self.before(at).next().is_none_or(|word| is_lead(word) || is_number(word)))
    }

    pub fn ends_with(self, phrases: &str) -> bool {
        self.find(phrases).any(|at| Words(&self.0[at..]).each().nth(1).is_none())
    }

    fn affirmed(self, phrases: &str) -> impl Iterator<Item = usize> {
        self.find(phrases)
            .filter(move |at| !self.before(*at).take(NEGATION_REACH).any(|word| NEGATIONS.contains(&word)))
    }

    /// The words of the same sentence before a position, nearest first.
    fn before(self, at: usize) -> impl Iterator<Item = &'a str> {
        self.0[..at].rsplit(' ').skip(1).scan(self.0[..at].ends_with('\n'), |is_done, word| {
            let word = (!*is_done).then_some(word)?;
            *is_done = word.starts_with('\n');
            Some(word.trim_start())
        })
    }

    fn find(self, phrases: &str) -> impl Iterator<Item = usize> {
        let bytes = self.0.as_bytes();
        let stems = phrases.split('|').map(|phrase| (phrase.trim_end_matches('*'), phrase.ends_with('*')));
        // `contains` is vectorised and `match_indices` isn't, and nearly every phrase is absent.
        stems.filter(move |(stem, _)| self.0.contains(stem)).flat_map(move |(stem, is_open)| {
            let is_whole = move |at: &usize| {
                (*at == 0 || bytes[at - 1] <= b' ') && (is_open || bytes.get(at + stem.len()) == Some(&b' '))
            };
            self.0.match_indices(stem).map(|(at, _)| at).filter(is_whole)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_match_whole_words_in_any_case() {
        let prose = Prose::of("ДОЖДИСЬ ответа, **then** re-run {{ask-user.wait}}. Awaiting: ещё.");
        assert!(["дожд*", "x|then re run", "еще"].iter().all(|phrases| prose.words().has(phrases)));
        assert!(["дожд", "wait*", "ask user", "run awaiting"].iter().all(|phrases| !prose.words().has(phrases)));
    }

    #[test]
    fn a_negation_stays_in_its_sentence() {
        let source = "Don't ever retry. Not now. Retry it.\nNo.\nJust retry";
        let found: Vec<_> = Prose::of(source).saying("retry").map(|sentence| &source[sentence.span]).collect();
        assert_eq!(found, ["Retry it.", "Just retry"]);
    }

    #[test]
    fn a_command_opens_a_clause() {
        let commands = |text| Prose::of(text).words().commands("fix");
        assert!(commands("Look. Fix it"));
        assert!(commands("2) fix it"));
        assert!(commands("Look and fix it"));
        assert!(!commands("Describe the fix"));
    }

    #[test]
    fn names_split_into_words() {
        assert_eq!(Prose::of_name("nextItem_ID-2").words().each().collect::<Vec<_>>(), ["next", "item", "id", "2"]);
    }
}
