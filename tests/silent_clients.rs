//! Clients that connect and then say nothing. `doors/http/connections.rs` tests each deadline with a short one.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::*;

fn connect(daemon: &Daemon, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

#[test]
fn idle_connections_past_the_soft_limit_on_files_stop_nothing() {
    let daemon = Daemon::limited(&Repo::with(&saying("a")), "ulimit -S -n 64");
    let _idle: Vec<_> = (0..100).map(|_| connect(&daemon, "")).collect();
    daemon.client().start("w").says("a one");
    assert!(!daemon.log().contains("could not accept"));
}

#[test]
#[ignore = "waits out the real deadline"]
fn stalled_pushes_give_their_places_back() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let begun = "POST /repo.git/git-receive-pack HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\
                 Content-Type: application/x-git-receive-pack-request\r\n\r\n2\r\n00\r\n";
    let mut stalled: Vec<_> = (0..32).map(|_| connect(&daemon, begun)).collect();
    stalled.iter_mut().for_each(|stream| stream.read_exact(&mut [0]).unwrap());
    let is_served = || repo.git(&format!("ls-remote {}", daemon.git_url())).code == 0;
    assert!(!is_served());
    for mut stream in stalled {
        stream.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
    }
    eventually("git is served again", is_served);
}
