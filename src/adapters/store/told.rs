//! What the outside world was last told about each subject, and whether anyone can tell it.

use super::database::sql;
use super::{Result, Store};

const HAS_CHANNELS: &str = "has channels";

impl Store {
    pub async fn told(&self, subject: &str) -> Result<Option<String>> {
        let rows = self.database.lookup(sql!("SELECT news FROM told WHERE subject = ?1", subject)).await?;
        rows.first().map(|row| row.text(0).map(str::to_owned)).transpose()
    }

    pub async fn set_told(&self, subject: &str, news: &str) -> Result<()> {
        let upsert = "INSERT INTO told (subject, news) VALUES (?1, ?2) ON CONFLICT (subject) DO UPDATE SET news = ?2";
        self.database.transact(vec![sql!(upsert, subject, news)]).await.map(drop)
    }

    /// Whether the daemon that started last on this store has notification channels.
    pub async fn has_channels(&self) -> Result<bool> {
        Ok(self.meta(HAS_CHANNELS).await?.as_deref() == Some("true"))
    }

    pub async fn set_has_channels(&self, has: bool) -> Result<()> {
        if self.has_channels().await? == has { Ok(()) } else { self.set_meta(HAS_CHANNELS, &has.to_string()).await }
    }
}
