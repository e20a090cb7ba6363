use std::process::ExitCode;

#[tokio::main]
async fn main() -> ExitCode {
    mcp_outpost::cli::run().await
}
