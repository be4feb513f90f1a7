//! Lists and counts of runs.

use std::collections::BTreeMap;

use super::database::{Cell, Statement, sql};
use super::{Result, Store};
use crate::model::ids::{CommitId, RunId, WorkflowId};
use crate::model::run::{Run, Standing};

const VISITED_AT_ONCE: usize = 1_000;

/// An empty list matches every run.
#[derive(Clone, Debug, Default)]
pub struct RunFilter {
    pub owner: Option<String>,
    pub workflows: Vec<WorkflowId>,
    pub commit: Option<CommitId>,
    pub version: Option<String>,
    /// The start of the id, or its last eight characters.
    pub id_part: Option<String>,
    /// Runs that have any of these.
    pub standings: Vec<Standing>,
    /// Of those, only the ones that wait for a person.
    pub waiting: bool,
    /// Only runs whose last event is no later than this.
    pub idle_since: Option<i64>,
    /// Only runs that are older than this one.
    pub before: Option<RunId>,
    /// Only runs that had all of these [marks](crate::model::figures::RunCount::marks) when they were last counted.
    pub marks: Vec<String>,
}

impl RunFilter {
    pub fn open_runs_of(owner: &str) -> Self {
        Self { owner: Some(owner.to_owned()), standings: vec![Standing::Running], ..Self::default() }
    }

    /// `SELECT <columns> FROM runs WHERE <the filter> <rest>`, with only the conditions that are set, so that the
    /// database can use an index.
    pub(super) fn select(&self, columns: &str, rest: &str) -> Statement {
        self.select_from("runs", columns, rest)
    }

    /// Selects the number of runs after the `columns`, from the totals if those know all that the filter asks.
    pub(super) fn count(&self, columns: &str, rest: &str) -> Statement {
        match self {
            Self { commit: None, version: None, id_part: None, idle_since: None, before: None, marks, .. }
                if marks.is_empty() =>
            {
                self.select_from("run_totals", &format!("{columns} CAST(COALESCE(SUM(runs), 0) AS BIGINT)"), rest)
            }
            _ => self.select(&format!("{columns} COUNT(*)"), rest),
        }
    }

    fn select_from(&self, table: &str, columns: &str, rest: &str) -> Statement {
        let mut statement = sql!("");
        let mut conditions = vec![if self.waiting { "standing = 'waiting'" } else { "TRUE" }.to_owned()];
        let choices: [(&str, Vec<Cell>); 5] = [
            ("owner", self.owner.iter().map(Cell::from).collect()),
            ("workflow", self.workflows.iter().map(Cell::from).collect()),
            ("commit_id", self.commit.into_iter().map(Cell::from).collect()),
            ("version", self.version.iter().map(Cell::from).collect()),
            ("standing", self.standings.iter().flat_map(Standing::covers).map(|it| it.name().into()).collect()),
        ];
        for (column, values) in choices.into_iter().filter(|(_, values)| !values.is_empty()) {
            conditions.push(format!("{column} IN ({})", statement.bind_all(values)));
        }
        if let Some(time) = self.idle_since {
            conditions.push(format!("updated_at <= {}", statement.bind(time)));
        }
        for mark in &self.marks {
            let mark = statement.bind(mark);
            conditions.push(format!("EXISTS (SELECT 1 FROM run_marks WHERE run = runs.id AND mark = {mark})"));
        }
        if let Some(part) = &self.id_part {
            let (part, beyond) = (statement.bind(part), statement.bind(&format!("{part}~")));
            conditions.push(format!("(id >= {part} AND id < {beyond} OR substr(id, 29) = {part})"));
        }
        if let Some(id) = &self.before {
            conditions.push(format!("id < {}", statement.bind(id)));
        }
        statement.sql = format!("SELECT {columns} FROM {table} WHERE {} {rest}", conditions.join(" AND ")).into();
        statement
    }

    /// The ids are picked first, from an index, so that only the bodies on the page are read.
    pub(super) fn page(&self, limit: usize, offset: usize) -> Statement {
        let mut statement = self.select("id", "ORDER BY id DESC");
        let page = format!("LIMIT {} OFFSET {}", statement.bind(limit), statement.bind(offset));
        let ids = &statement.sql;
        statement.sql = format!("SELECT body FROM runs WHERE id IN ({ids} {page}) ORDER BY id DESC").into();
        statement
    }
}

impl Store {
    /// Newest first, since run ids sort by time.
    pub async fn runs(&self, filter: &RunFilter, limit: usize, offset: usize) -> Result<Vec<Run>> {
        self.database.scan(filter.page(limit, offset)).await?.iter().map(|row| row.json(0)).collect()
    }

    /// Shows each run to `visit`, newest first. This is for what only a run's body tells, and reads every one.
    pub async fn visit_runs(&self, mut filter: RunFilter, mut visit: impl FnMut(Run)) -> Result<()> {
        loop {
            let runs = self.runs(&filter, VISITED_AT_ONCE, 0).await?;
            filter.before = runs.get(VISITED_AT_ONCE - 1).map(|last| last.id.clone());
            runs.into_iter().for_each(&mut visit);
            if filter.before.is_none() {
                return Ok(());
            }
        }
    }

    pub async fn count_runs(&self, filter: &RunFilter) -> Result<usize> {
        self.database.scan(filter.count("", "")).await?.iter().map(|row| row.count(0)).sum()
    }

    /// For a filter by owner, workflow and standing, for which this is as quick as any lookup.
    pub async fn count_by_totals(&self, filter: &RunFilter) -> Result<usize> {
        self.database.lookup(filter.count("", "")).await?.iter().map(|row| row.count(0)).sum()
    }

    pub async fn count_runs_by_workflow(&self, filter: &RunFilter) -> Result<BTreeMap<WorkflowId, usize>> {
        let rows = self.database.scan(filter.count("workflow,", "GROUP BY workflow")).await?;
        let counts = rows.iter().map(|row| Ok((row.text(0)?.into(), row.count(1)?)));
        counts.filter(|count| !matches!(count, Ok((_, 0)))).collect()
    }

    pub async fn owners_of_runs(&self) -> Result<Vec<String>> {
        let select = sql!("SELECT DISTINCT owner FROM run_totals WHERE runs > 0 ORDER BY owner");
        self.database.scan(select).await?.iter().map(|row| row.text(0).map(str::to_owned)).collect()
    }

    /// The runs whose wait has lasted until `now`, the longest overdue first. Then those whose children had all ended by then,
    /// and the children that are left to be stopped.
    pub async fn due_runs(&self, now: i64, limit: usize) -> Result<Vec<RunId>> {
        let select = "SELECT id FROM (SELECT id FROM runs WHERE due_at <= ?1 ORDER BY due_at LIMIT ?2) AS due \
                      UNION ALL SELECT parent FROM delegations WHERE unended = 0 AND last_end <= ?1 \
                      UNION ALL SELECT run FROM children WHERE state = 'orphaned'";
        let select = sql!(select, now, limit);
        self.database.lookup(select).await?.iter().map(|row| row.text(0).map(RunId::from)).collect()
    }

    /// Each workflow that an open run is on, with the run's commit.
    pub async fn workflows_of_open_runs(&self) -> Result<Vec<(CommitId, WorkflowId)>> {
        let select = sql!(
            "SELECT DISTINCT commit_id, workflow FROM runs WHERE standing IN ('running', 'waiting') ORDER BY commit_id"
        );
        self.database.scan(select).await?.iter().map(|row| Ok((row.commit(0)?, row.text(1)?.into()))).collect()
    }

    pub async fn commits_in_use(&self) -> Result<Vec<CommitId>> {
        self.database.scan(sql!("SELECT DISTINCT commit_id FROM runs")).await?.iter().map(|row| row.commit(0)).collect()
    }
}
