//! The files of commits, by their git ids, for replicas whose repositories lack them.

use super::database::sql;
use super::{Result, Store};

impl Store {
    pub async fn file(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let rows = self.database.lookup(sql!("SELECT content FROM files WHERE id = ?1", id)).await?;
        Ok(rows.first().map(|row| row.bytes(0)).transpose()?.flatten().map(<[u8]>::to_vec))
    }

    pub async fn has_file(&self, id: &str) -> Result<bool> {
        Ok(!self.database.lookup(sql!("SELECT id FROM files WHERE id = ?1", id)).await?.is_empty())
    }

    pub async fn put_file(&self, id: &str, content: Vec<u8>) -> Result<()> {
        let insert = sql!("INSERT INTO files (id, content) VALUES (?1, ?2) ON CONFLICT DO NOTHING", id, content);
        self.database.transact(vec![insert]).await.map(drop)
    }
}
