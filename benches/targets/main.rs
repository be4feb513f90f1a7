//! Measures the figures of `docs/performance.md`, each beside its floor from the same run.
//!
//! `cargo bench`, or `cargo bench -- steps push` for some of the parts in [`main`].

mod catalog;
mod children;
mod client;
mod generate;
mod hooks;
mod measure;
mod postgres;
mod runs;
mod steps;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let asked: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    println!("| Work | Figure | Beside | Ratio |\n| --- | --- | --- | --- |");
    for part in
        ["steps", "postgres", "long-runs", "many-runs", "children", "hooks", "check", "push", "history", "rollback"]
    {
        if !asked.is_empty() && !asked.iter().any(|asked| asked == part) {
            continue;
        }
        // The temporary folder may be in memory, where a sync costs nothing.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch folder");
        let scratch = folder.path();
        match part {
            "steps" => steps::on_sqlite(scratch).await,
            "postgres" => postgres::steps(scratch).await,
            "long-runs" => runs::long(scratch).await,
            "many-runs" => runs::many(scratch).await,
            "children" => children::cost(scratch).await,
            "hooks" => hooks::per_turn(scratch).await,
            "check" => catalog::check(scratch),
            "push" => catalog::push_and_restart(scratch).await,
            "history" => catalog::long_history(scratch).await,
            _ => catalog::rollback(scratch),
        }
    }
}
