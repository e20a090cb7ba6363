//! Squeezing a running binary, with `prlimit`, which needs no privilege for one's own process.

use tokio::process::Command;

use super::{Served, TestApp};

pub const MIB: usize = 1 << 20;
/// Addresses of the heap and the thread stacks together. An allocation past it ends the process.
/// The largest batch takes about 130 MiB of them.
const MEMORY_CAP: usize = 192 * MIB;

impl TestApp {
    pub async fn serve_under_memory_cap(&self) -> Served {
        let mut command = self.serve_command();
        // Stacks count, so the number of cores must not.
        command.env("TOKIO_WORKER_THREADS", "2");
        // The allocator would reserve a gigabyte of addresses, which count even while unused.
        // Without that reserve it uses up addresses as it goes, so this suits short tests only.
        command.env("MIMALLOC_ARENA_RESERVE", "0");
        let served = Served::start(command, self.directory.path()).await;
        served.limit("data", MEMORY_CAP).await;
        served
    }

    /// A write past `limit("fsize", …)` then fails as on a full disk, without the signal that comes with it.
    pub async fn serve_on_a_disk_that_can_fill(&self) -> Served {
        self.serve_after(Command::new("sh"), "trap '' XFSZ").await
    }

    /// The folder `volume` is then a file system of that size, which only the server sees.
    pub async fn serve_on_a_volume_of(&self, bytes: usize) -> Served {
        self.serve_with_a_mount(bytes, "true").await
    }

    pub async fn serve_with_a_temporary_folder_of(&self, bytes: usize) -> Served {
        let setup = "export TMPDIR=$PWD/volume SQLITE_TMPDIR=$PWD/volume";
        self.serve_with_a_mount(bytes, setup).await
    }

    async fn serve_with_a_mount(&self, bytes: usize, setup: &str) -> Served {
        let mut shell = Command::new("unshare");
        shell
            .args(["--map-root-user", "--mount", "sh"])
            .current_dir(self.directory.path());
        let mount =
            format!("mkdir volume && mount -t tmpfs -o size={bytes} tmpfs volume && {setup}");
        self.serve_after(shell, &mount).await
    }

    async fn serve_after(&self, mut command: Command, script: &str) -> Served {
        command
            .args([
                "-c",
                &format!(r#"{script} && exec "$0" serve --config "$1""#),
            ])
            .arg(env!("CARGO_BIN_EXE_mcp-outpost"))
            .arg(self.config_file())
            .envs(self.environment())
            .kill_on_drop(true);
        Served::start(command, self.directory.path()).await
    }
}

impl Served {
    /// Sets the soft limit, which can be raised again.
    pub async fn limit(&self, resource: &str, bytes: impl ToString) {
        let set = Command::new("prlimit")
            .arg(format!("--pid={}", self.pid()))
            .arg(format!("--{resource}={}:", bytes.to_string()))
            .status();
        assert!(set.await.expect("prlimit, of util-linux").success());
    }

    /// The most resident memory that it has had, in bytes.
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let mut words = status
            .split_whitespace()
            .skip_while(|word| *word != "VmHWM:");
        words.nth(1).unwrap().parse::<usize>().unwrap() * 1024
    }
}
