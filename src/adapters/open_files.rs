//! The limit on open files, of which each connection takes one.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The second is for macOS, which reports no hard limit and yet may refuse more.
const WANTED: [u64; 2] = [1 << 20, 10_240];

/// Raises the soft limit towards the hard one. systemd starts a service with 1,024, which a team's clients can use up.
pub fn raise_limit() {
    let Rlimit { current: Some(soft), maximum } = getrlimit(Resource::Nofile) else { return };
    for wanted in WANTED.map(|wanted| wanted.min(maximum.unwrap_or(u64::MAX))) {
        if wanted <= soft || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok() {
            return;
        }
    }
    tracing::warn!(limit = soft, "could not raise the limit on open files; raise it with `ulimit -n` or LimitNOFILE");
}
