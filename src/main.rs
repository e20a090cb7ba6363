use std::process::ExitCode;

/// Checking a payload makes many small allocations, and another thread frees what is stored.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    mcp_outpost::cli::run().await
}
