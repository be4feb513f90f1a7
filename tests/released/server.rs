//! A scratch PostgreSQL. It is not the one that `.ci/run` starts, because a test of replicas restarts that one.

use std::path::Path;
use std::process::Command;

use rusqlite::types::ValueRef;

use crate::support::*;

pub struct PostgresServer {
    folder: Repo,
    url: String,
}

fn control(action: &str, folder: &Repo) -> Command {
    let mut script = command(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/postgres"), &folder.path);
    script.arg(action).arg(&folder.path);
    script
}

impl PostgresServer {
    pub fn start() -> Self {
        let folder = Repo::nowhere();
        let exports = run(&mut control("start", &folder)).ok().stdout;
        let url = exports.lines().find_map(|line| line.strip_prefix("export FLOWPIN_TEST_POSTGRES="));
        Self { url: url.expect("the script prints the server's URL").to_owned(), folder }
    }

    /// The URL of an empty database.
    pub fn new_database(&self) -> String {
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        execute(&format!("{}/postgres", self.url), &format!("CREATE DATABASE {name}"));
        format!("{}/{name}", self.url)
    }

    /// The URL of a database with the tables and the rows of a SQLite store, which is not migrated on the way.
    pub fn database_like(&self, store: &Path) -> String {
        let store = rusqlite::Connection::open(store).unwrap();
        let rows = |select: &str| {
            let mut query = store.prepare(select).unwrap();
            let columns = query.column_count();
            let cells = |row: &rusqlite::Row| (0..columns).map(|column| row.get_ref(column).map(literal)).collect();
            query.query_map((), cells).unwrap().collect::<Result<Vec<Vec<String>>, _>>().unwrap()
        };
        let mut script = String::new();
        let mut schema = store.prepare("SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL").unwrap();
        for entry in schema.query_map((), |row| <(String, String, String)>::try_from(row)).unwrap() {
            let (kind, name, sql) = entry.unwrap();
            script += &format!("{};", sql.replace("BLOB", "BYTEA").replace(" TEXT", " TEXT COLLATE \"C\""));
            if kind == "table" {
                let insert = |row: Vec<String>| format!("INSERT INTO {name} VALUES ({});", row.join(", "));
                script.extend(rows(&format!("SELECT * FROM {name}")).into_iter().map(insert));
            }
        }
        let url = self.new_database();
        execute(&url, &script);
        url
    }
}

fn literal(value: ValueRef) -> String {
    match value {
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Text(text) => format!("'{}'", String::from_utf8_lossy(text).replace('\'', "''")),
        ValueRef::Blob(bytes) => format!("'\\x{}'", hex::encode(bytes)),
        ValueRef::Null | ValueRef::Real(_) => "NULL".to_owned(),
    }
}

fn execute(url: &str, script: &str) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(script).await.unwrap();
    });
}

impl Drop for PostgresServer {
    fn drop(&mut self) {
        run(&mut control("stop", &self.folder));
    }
}
