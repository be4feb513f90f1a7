//! Sessions with their keys, and the sign-ins that are under way. Only a hash of each secret is stored.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::database::{Row, Statement, json, sql};
use super::secrets::hash;
use super::{Result, Store, audit};
use crate::model::access::{Key, Session};
use crate::model::audit::Audited;

fn session(row: &Row) -> Result<Session> {
    Ok(Session { last_used_at: row.int(1)?, ..row.json(0)? })
}

/// A key counts for nothing without its session, and goes when it expires.
pub(super) fn end_all_of(owner: &str) -> Statement {
    sql!("DELETE FROM sessions WHERE owner = ?1", owner)
}

fn insert_keys<'a>(session: &'a str, keys: &'a [Key], now: i64) -> impl Iterator<Item = Statement> + 'a {
    let insert = "INSERT INTO session_keys (hash, session, expires_at, replaced_at) VALUES (?1, ?2, ?3, 0)";
    let expired = sql!("DELETE FROM session_keys WHERE session = ?1 AND expires_at <= ?2", session, now);
    keys.iter().map(move |key| sql!(insert, &hash(&key.secret), session, key.expires_at)).chain([expired])
}

impl Store {
    pub async fn add_session(&self, session: &Session, keys: &[Key], audited: &Audited) -> Result<()> {
        let (insert, now) =
            ("INSERT INTO sessions (id, owner, used_at, body) VALUES (?1, ?2, ?3, ?4)", session.created_at);
        let mut statements = vec![
            sql!("DELETE FROM session_keys WHERE expires_at <= ?1", now),
            sql!("DELETE FROM sessions WHERE NOT EXISTS (SELECT 1 FROM session_keys WHERE session = sessions.id)"),
            sql!(insert, &session.id, &session.owner, now, json(session)?),
            audit::insert(audited)?,
        ];
        statements.extend(insert_keys(&session.id, keys, now));
        self.database.transact(statements).await.map(drop)
    }

    /// With when the key was replaced, if it was.
    pub async fn session_with_key(&self, secret: &str, now: i64) -> Result<Option<(Session, Option<i64>)>> {
        let select = "SELECT body, used_at, replaced_at, expires_at FROM session_keys JOIN sessions ON id = session WHERE hash = ?1";
        let rows = self.database.common_lookup(sql!(select, &hash(secret))).await?;
        let Some(row) = rows.first() else { return Ok(None) };
        let found = (session(row)?, Some(row.int(2)?).filter(|at| *at > 0));
        Ok((now < row.int(3)?).then_some(found))
    }

    /// Gives `false` where the session has ended.
    pub async fn replace_key(&self, session: &str, secret: &str, keys: &[Key], now: i64) -> Result<bool> {
        let mut statements = vec![
            sql!("UPDATE sessions SET used_at = ?2 WHERE id = ?1", session, now).guard(),
            sql!("UPDATE session_keys SET replaced_at = ?2 WHERE hash = ?1 AND replaced_at = 0", &hash(secret), now),
        ];
        statements.extend(insert_keys(session, keys, now));
        self.database.transact(statements).await
    }

    pub async fn session(&self, id: &str) -> Result<Option<Session>> {
        let select = sql!("SELECT body, used_at FROM sessions WHERE id = ?1", id);
        self.database.lookup(select).await?.first().map(session).transpose()
    }

    /// Of one owner or of all, by owner and then the most recently used first.
    pub async fn sessions(&self, owner: Option<&str>, now: i64) -> Result<Vec<Session>> {
        let mut select = sql!("", now);
        let whose = owner.map(|owner| format!("owner = {} AND", select.bind(owner))).unwrap_or_default();
        let is_live = "EXISTS (SELECT 1 FROM session_keys WHERE session = sessions.id AND expires_at > ?1)";
        select.sql =
            format!("SELECT body, used_at FROM sessions WHERE {whose} {is_live} ORDER BY owner, used_at DESC").into();
        self.database.scan(select).await?.iter().map(session).collect()
    }

    pub async fn note_session_use(&self, id: &str, now: i64) -> Result<()> {
        self.database.transact(vec![sql!("UPDATE sessions SET used_at = ?2 WHERE id = ?1", id, now)]).await.map(drop)
    }

    /// One that has ended already is not recorded again.
    pub async fn end_session(&self, id: &str, audited: &Audited) -> Result<()> {
        let delete = sql!("DELETE FROM sessions WHERE id = ?1", id);
        self.database.transact(vec![delete.guard(), audit::insert(audited)?]).await.map(drop)
    }

    /// Gives `false` where there is one of that secret, or `most` are under way.
    pub async fn add_handshake(
        &self,
        secret: &str,
        body: &impl Serialize,
        [now, expires_at]: [i64; 2],
        most: usize,
    ) -> Result<bool> {
        let insert = "INSERT INTO handshakes (hash, expires_at, body) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        let statements = vec![
            sql!("DELETE FROM handshakes WHERE expires_at <= ?1", now),
            sql!("SELECT 1 WHERE (SELECT COUNT(*) FROM handshakes) < ?1", most).guard(),
            sql!(insert, &hash(secret), expires_at, json(body)?).guard(),
        ];
        self.database.transact(statements).await
    }

    pub async fn handshake<T: DeserializeOwned>(&self, secret: &str, now: i64) -> Result<Option<T>> {
        let select = sql!("SELECT body FROM handshakes WHERE hash = ?1 AND expires_at > ?2", &hash(secret), now);
        self.database.lookup(select).await?.first().map(|row| row.json(0)).transpose()
    }

    /// Only the first to take it gets it.
    pub async fn take_handshake<T: DeserializeOwned + Send>(&self, secret: &str, now: i64) -> Result<Option<T>> {
        let Some(body) = self.handshake(secret, now).await? else { return Ok(None) };
        let delete = sql!("DELETE FROM handshakes WHERE hash = ?1", &hash(secret));
        Ok(self.database.transact(vec![delete.guard()]).await?.then_some(body))
    }
}
