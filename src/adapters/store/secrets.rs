//! Tokens and the grants behind short-lived URLs. Only a hash of each secret is stored.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::database::{Row, json, sql};
use super::{Result, Store, audit, sessions};
use crate::model::access::Token;
use crate::model::audit::Audited;

/// The secrets are long and random, so a fast hash is enough.
pub(super) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

fn token(row: &Row) -> Result<Token> {
    Ok(Token { revoked: row.int(1)? != 0, last_used_at: Some(row.int(2)?).filter(|at| *at > 0), ..row.json(0)? })
}

impl Store {
    /// Gives `false` where a token of that name is in use.
    pub async fn add_token(&self, secret: &str, token: &Token, audited: &Audited) -> Result<bool> {
        let insert = "INSERT INTO tokens (hash, name, revoked, body) VALUES (?1, ?2, 0, ?3) ON CONFLICT DO NOTHING";
        self.database
            .transact(vec![sql!(insert, &hash(secret), &token.name, json(token)?).guard(), audit::insert(audited)?])
            .await
    }

    pub async fn revoke_token(&self, name: &str, audited: &Audited) -> Result<bool> {
        let update = sql!("UPDATE tokens SET revoked = 1 WHERE name = ?1 AND revoked = 0", name);
        self.database.transact(vec![update.guard(), sessions::end_all_of(name), audit::insert(audited)?]).await
    }

    pub async fn token(&self, secret: &str) -> Result<Option<Token>> {
        let select = sql!("SELECT body, revoked, used_at FROM tokens WHERE hash = ?1 AND revoked = 0", &hash(secret));
        self.database.common_lookup(select).await?.first().map(token).transpose()
    }

    pub async fn token_named(&self, name: &str) -> Result<Option<Token>> {
        let select = sql!("SELECT body, revoked, used_at FROM tokens WHERE name = ?1 AND revoked = 0", name);
        self.database.common_lookup(select).await?.first().map(token).transpose()
    }

    pub async fn note_token_use(&self, name: &str, now: i64) -> Result<()> {
        let update = sql!("UPDATE tokens SET used_at = ?2 WHERE name = ?1 AND revoked = 0", name, now);
        self.database.transact(vec![update]).await.map(drop)
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.database
            .lookup(sql!("SELECT body, revoked, used_at FROM tokens ORDER BY name, revoked"))
            .await?
            .iter()
            .map(token)
            .collect()
    }

    /// Whether it has ever had a token or a provider. Taking the last away must not open the daemon to everyone.
    pub async fn is_closed(&self) -> Result<bool> {
        let select = "SELECT name FROM tokens UNION ALL SELECT name FROM meta WHERE name = 'closed' LIMIT 1";
        Ok(!self.database.common_lookup(sql!(select)).await?.is_empty())
    }

    pub async fn close_to_strangers(&self) -> Result<()> {
        let insert = sql!("INSERT INTO meta (name, body) VALUES ('closed', 'true') ON CONFLICT DO NOTHING");
        self.database.transact(vec![insert]).await.map(drop)
    }

    pub async fn add_grant(&self, secret: &str, grant: &impl Serialize, now: i64, expires_at: i64) -> Result<()> {
        let insert = "INSERT INTO grants (hash, expires_at, body) VALUES (?1, ?2, ?3)";
        let statements = vec![
            sql!("DELETE FROM grants WHERE expires_at <= ?1", now),
            sql!(insert, &hash(secret), expires_at, json(grant)?),
        ];
        self.database.transact(statements).await.map(drop)
    }

    pub async fn grant<T: DeserializeOwned>(&self, secret: &str, now: i64) -> Result<Option<T>> {
        let select = sql!("SELECT body FROM grants WHERE hash = ?1 AND expires_at > ?2", &hash(secret), now);
        self.database.lookup(select).await?.first().map(|row| row.json(0)).transpose()
    }

    /// Gives `false` where someone else spent it first.
    pub async fn spend_grant(&self, secret: &str) -> Result<bool> {
        self.database.transact(vec![sql!("DELETE FROM grants WHERE hash = ?1", &hash(secret)).guard()]).await
    }
}
