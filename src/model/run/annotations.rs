//! What an agent may attach to a run between its steps. None of it uses the attempt id up.
//!
//! Moira's tools call a follow-up a *reminder*. Here that word is the message that a human gate sends after a while.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{EventKind, Run};
use crate::model::engine::Question;
use crate::model::error::{Code, Error, Next, Result};
use crate::model::ids::RunId;
use crate::model::workflow::value::digest;
use crate::model::{limits, words};

/// Something to do once the run has ended. This is a stored format, and its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FollowUp {
    pub id: String,
    pub text: String,
    pub status: FollowUpStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FollowUpStatus {
    Active,
    Cancelled,
}

#[derive(Clone)]
pub enum Annotation {
    Title(String),
    Parent(Option<RunId>),
    AddFollowUp {
        text: String,
        key: Option<String>,
    },
    RewordFollowUp {
        id: String,
        text: String,
    },
    CancelFollowUp {
        id: String,
    },
    /// The user has answered the agent's question.
    Answered,
}

/// A digest of each part that an annotation changes. Its JSON is public.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revisions {
    pub parent: String,
    pub reminders: String,
    pub task_identity: String,
}

/// What a caller last read of a run. Where it says so, a change is refused if the run has moved on.
#[derive(Default)]
pub struct Expected {
    pub revision: Option<usize>,
    /// The digest of the part that is to change.
    pub part: Option<String>,
    /// How many entries the history had when a person's page was loaded.
    pub entries: Option<usize>,
}

impl Expected {
    pub fn with_entries(entries: usize) -> Self {
        Self { entries: Some(entries), ..Self::default() }
    }

    pub fn ensure(&self, run: &Run, part: impl FnOnce() -> String) -> Result<()> {
        if self.entries.is_some_and(|seen| seen != run.events()) {
            let now = if run.is_running() {
                format!("is at `{}`, and belongs to {}", run.state.node(), run.owner)
            } else {
                "has ended".to_owned()
            };
            return Err(Error::refused(format!("the run has moved on since this page was loaded: it {now}"))
                .code(Code::StaleRevision));
        }
        let stale = |what: String| Err(Error::refused(what).code(Code::StaleRevision).next(Next::ReadRevisions));
        match (self.revision, &self.part) {
            (Some(seen), _) if seen != run.revision() => {
                stale(format!("the run is at revision {}, not {seen}", run.revision()))
            }
            (_, Some(seen)) if *seen != part() => {
                stale("that part of the run has changed since it was read".to_owned())
            }
            _ => Ok(()),
        }
    }
}

fn bounded(what: &str, text: &str, most_chars: usize) -> Result<String> {
    match text.trim() {
        text if (1..=most_chars).contains(&text.chars().count()) => Ok(text.to_owned()),
        _ => Err(Error::invalid(format!("{what} must have from 1 to {most_chars} characters"))),
    }
}

impl Question {
    pub fn new(question: &str, options: &[String]) -> Result<Self> {
        if options.len() > limits::QUESTION_OPTIONS {
            return Err(Error::invalid(format!("a question has at most {} options", limits::QUESTION_OPTIONS)));
        }
        let options = options.iter().map(|option| bounded("an option", option, limits::RUN_NOTE_CHARS));
        Ok(Self {
            question: bounded("a question", question, limits::RUN_NOTE_CHARS)?,
            options: options.collect::<Result<_>>()?,
        })
    }
}

impl Run {
    /// It grows with each step, and with nothing else. It starts at 1, since some clients send 0 for an unused argument.
    pub fn revision(&self) -> usize {
        self.advances + 1
    }

    pub fn revisions(&self) -> Revisions {
        Revisions {
            parent: digest(&json!(self.parent)),
            reminders: digest(&json!(self.follow_ups)),
            task_identity: digest(&json!(self.task_title)),
        }
    }

    /// Gives the event, or nothing where the run has that already.
    pub fn annotate(&mut self, annotation: &Annotation, expected: &Expected) -> Result<Option<EventKind>> {
        self.ensure_running()?;
        if let Annotation::AddFollowUp { key: key @ Some(_), text } = annotation
            && let Some(added) = self.follow_ups.iter().find(|it| it.idempotency_key == *key)
        {
            let other = || {
                Error::refused("this idempotencyKey has added another reminder")
                    .code(Code::KeyReused)
                    .hint("use a new key")
            };
            return if added.text == text.trim() { Ok(None) } else { Err(other()) };
        }
        expected.ensure(self, || match annotation {
            Annotation::Title(_) => self.revisions().task_identity,
            Annotation::Parent(_) => self.revisions().parent,
            _ => self.revisions().reminders,
        })?;
        let follow_up_text = |text| bounded("a reminder", text, limits::FOLLOW_UP_CHARS);
        Ok(match annotation {
            Annotation::Title(title) => {
                let title = bounded("a title", &words::one_line(title), limits::RUN_NOTE_CHARS)?;
                (self.task_title.replace(title.clone()).as_ref() != Some(&title)).then_some(EventKind::Titled { title })
            }
            Annotation::Parent(_) if self.childhood.is_some() => {
                return Err(Error::refused("a child run keeps the parent that has delegated to it"));
            }
            Annotation::Parent(parent) => (std::mem::replace(&mut self.parent, parent.clone()) != *parent)
                .then(|| EventKind::ParentSet { parent: parent.clone() }),
            Annotation::Answered => self.set_question(None).map(|_| EventKind::QuestionAnswered),
            Annotation::AddFollowUp { .. } if self.follow_ups.len() >= limits::FOLLOW_UPS => {
                return Err(
                    Error::refused(format!("a run has at most {} reminders", limits::FOLLOW_UPS)).hint("reword one")
                );
            }
            Annotation::AddFollowUp { text, key } => {
                let reminder = FollowUp {
                    id: format!("reminder-{}", self.follow_ups.len() + 1),
                    text: follow_up_text(text)?,
                    status: FollowUpStatus::Active,
                    idempotency_key: key.as_deref().map(|key| bounded("the key", key, 100)).transpose()?,
                };
                self.follow_ups.push(reminder.clone());
                Some(EventKind::ReminderSaved { reminder })
            }
            Annotation::RewordFollowUp { id, text } => {
                let text = follow_up_text(text)?;
                self.change_follow_up(id, |old| FollowUp { text, status: FollowUpStatus::Active, ..old })?
            }
            Annotation::CancelFollowUp { id } => {
                self.change_follow_up(id, |old| FollowUp { status: FollowUpStatus::Cancelled, ..old })?
            }
        })
    }

    fn change_follow_up(&mut self, id: &str, change: impl FnOnce(FollowUp) -> FollowUp) -> Result<Option<EventKind>> {
        let stored = self.follow_ups.iter_mut().find(|it| it.id == id).ok_or_else(|| {
            Error::not_found(format!("this run has no reminder `{}`", words::clip(id, 100))).next(Next::ListReminders)
        })?;
        let reminder = change(stored.clone());
        Ok((std::mem::replace(stored, reminder.clone()) != reminder).then_some(EventKind::ReminderSaved { reminder }))
    }
}
