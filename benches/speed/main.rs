//! `cargo bench --profile dist [FILTER]`: measures the binary against baselines. See `docs/performance.md`.

mod lines;
mod report;
mod rig;

use clap::Parser;

use report::Report;
use rig::{Role, Scale};

/// Measures mcp-outpost against baselines, and says which targets hold
#[derive(Parser)]
struct Args {
    /// Run only the lines whose name contains one of these
    filters: Vec<String>,
    /// A twentieth of the work, to try the benchmark itself. Its figures mean nothing
    #[arg(long)]
    quick: bool,
    /// `cargo bench` passes this, and `cargo test --all-targets` does not
    #[arg(long, hide = true)]
    bench: bool,
    #[arg(long, hide = true)]
    role: Option<Role>,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    if let Some(role) = args.role {
        return role.play();
    }
    if !args.bench {
        return Ok(());
    }
    // One thread makes the load, so that the other cores are the server's.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(run(&args))
}

async fn run(args: &Args) -> anyhow::Result<()> {
    let mut lines = lines::all(Scale::new(args.quick));
    let names: Vec<_> = lines.iter().map(|line| line.name.clone()).collect();
    if !args.filters.is_empty() {
        lines.retain(|line| args.filters.iter().any(|part| line.name.contains(part)));
    }
    anyhow::ensure!(
        !lines.is_empty(),
        "no line has such a name. There are: {}",
        names.join(", ")
    );
    let mut report = Report::default();
    for line in lines {
        eprint!("{} ... ", line.name);
        let began = std::time::Instant::now();
        let outcome = line.measure.await;
        eprintln!("{:.0?}", began.elapsed());
        report.add(line.name, outcome);
    }
    report.print()
}
