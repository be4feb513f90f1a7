//! The people whom a provider has signed in. None is ever deleted, so no name passes to someone else.

use super::database::{json, sql};
use super::{Result, Store, audit, sessions};
use crate::model::access::{Identity, Person};
use crate::model::audit::Audited;

impl Store {
    pub async fn person(&self, name: &str) -> Result<Option<Person>> {
        let select = sql!("SELECT body FROM people WHERE name = ?1", name);
        self.database.common_lookup(select).await?.first().map(|row| row.json(0)).transpose()
    }

    pub async fn person_who_is(&self, Identity { issuer, subject, .. }: &Identity) -> Result<Option<Person>> {
        let select = sql!("SELECT body FROM people WHERE issuer = ?1 AND subject = ?2", issuer, subject);
        self.database.lookup(select).await?.first().map(|row| row.json(0)).transpose()
    }

    pub async fn people(&self) -> Result<Vec<Person>> {
        self.database.scan(sql!("SELECT body FROM people ORDER BY name")).await?.iter().map(|row| row.json(0)).collect()
    }

    /// Does nothing where the name is taken, or the person has one already.
    pub async fn add_person(&self, person: &Person) -> Result<()> {
        let insert = "INSERT INTO people (name, issuer, subject, body) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING";
        let Identity { issuer, subject, .. } = &person.identity;
        self.database.transact(vec![sql!(insert, &person.name, issuer, subject, json(person)?)]).await.map(drop)
    }

    /// The sessions of one who is dropped end with it.
    pub async fn update_person(&self, person: &Person, audited: Option<&Audited>) -> Result<()> {
        let mut statements = vec![sql!("UPDATE people SET body = ?2 WHERE name = ?1", &person.name, json(person)?)];
        statements.extend(person.is_dropped.then(|| sessions::end_all_of(&person.name)));
        statements.extend(audited.map(audit::insert).transpose()?);
        self.database.transact(statements).await.map(drop)
    }
}
