//! A scratch PostgreSQL. It is not the one that `.ci/run` starts, because a test of replicas restarts that one.

use std::process::Command;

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
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (client, connection) =
                tokio_postgres::connect(&format!("{}/postgres", self.url), tokio_postgres::NoTls).await.unwrap();
            tokio::spawn(connection);
            client.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
        });
        format!("{}/{name}", self.url)
    }
}

impl Drop for PostgresServer {
    fn drop(&mut self) {
        run(&mut control("stop", &self.folder));
    }
}
