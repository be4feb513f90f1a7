//! The remote of a mirror. Over a path its git would be the daemon's descendant, and die with it; behind a port it lives.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use crate::support::*;

pub struct Forge {
    pub url: String,
    exchanges: Arc<Mutex<Vec<Child>>>,
}

impl Forge {
    pub fn serve(remote: &Repo) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("git://{}{}", listener.local_addr().unwrap(), remote.text());
        let forge = Self { url, exchanges: Arc::default() };
        let (folder, exchanges) = (remote.path.clone(), forge.exchanges.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                stream.set_nodelay(true).unwrap();
                let socket = OwnedFd::from(stream);
                let mut git = command("git", &folder);
                git.args(["daemon", "--inetd", "--log-destination=none", "--export-all", "--enable=receive-pack"]);
                git.arg(&folder).stdin(socket.try_clone().unwrap()).stdout(socket).stderr(Stdio::null());
                exchanges.lock().unwrap().push(git.spawn().unwrap());
            }
        });
        forge
    }

    /// A push that the daemon sent before it died may still land.
    pub fn finish_exchanges(&self) {
        let exchanges = std::mem::take(&mut *self.exchanges.lock().unwrap());
        for mut exchange in exchanges {
            exchange.wait().unwrap();
        }
    }
}
