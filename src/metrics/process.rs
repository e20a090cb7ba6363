//! The process's own metrics, under the names that every Prometheus client uses.

use std::fmt;

use procfs::WithCurrentSystemInfo;
use procfs::process::Process;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

#[derive(Debug)]
pub struct ProcessCollector;

struct Reading {
    cpu_seconds: f64,
    gauges: [(&'static str, &'static str, f64); 4],
}

impl Collector for ProcessCollector {
    /// A sandbox may hide `/proc`, and the other metrics must show all the same.
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let Ok(Reading {
            cpu_seconds,
            gauges,
        }) = read()
        else {
            return Ok(());
        };
        let mut encode = |name, help, metric: &dyn EncodeMetric| {
            metric.encode(encoder.encode_descriptor(name, help, None, metric.metric_type())?)
        };
        encode(
            "process_cpu_seconds",
            "User and system CPU time.",
            &ConstCounter::new(cpu_seconds),
        )?;
        (gauges.into_iter())
            .try_for_each(|(name, help, value)| encode(name, help, &ConstGauge::new(value)))
    }
}

fn read() -> anyhow::Result<Reading> {
    let process = Process::myself()?;
    let stat = process.stat()?;
    let seconds = |ticks: u64| ticks as f64 / procfs::ticks_per_second() as f64;
    let started_at = procfs::boot_time_secs()? as f64 + seconds(stat.starttime);
    Ok(Reading {
        cpu_seconds: seconds(stat.utime + stat.stime),
        gauges: [
            (
                "process_resident_memory_bytes",
                "Resident memory.",
                stat.rss_bytes().get() as f64,
            ),
            (
                "process_open_fds",
                "Open files and sockets.",
                process.fd_count()? as f64,
            ),
            (
                "process_max_fds",
                "The limit on those.",
                rlimit::Resource::NOFILE.get_soft()? as f64,
            ),
            (
                "process_start_time_seconds",
                "When it started, since 1970.",
                started_at,
            ),
        ],
    })
}
