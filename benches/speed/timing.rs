//! Sampling, and the lines of the report.

use std::{
    fs,
    time::{Duration, Instant},
};

use crate::Result;

/// Each row is sampled for this long, and at least three times.
const SAMPLING: Duration = Duration::from_secs(2);

/// Prints a row for what `measure` returns.
pub fn row(what: &str, mut measure: impl FnMut() -> Result<Duration>) -> Result<()> {
    let began = Instant::now();
    let mut times = Vec::new();
    while times.len() < 3 || began.elapsed() < SAMPLING {
        times.push(measure()?);
    }
    print_times(what, times);
    Ok(())
}

pub fn print_times(what: &str, mut times: Vec<Duration>) {
    times.sort();
    let millis = |percent: usize| {
        times
            .get((times.len() * percent).div_ceil(100).saturating_sub(1))
            .map_or(f64::NAN, |time| time.as_secs_f64() * 1000.0)
    };
    println!(
        "  {what:40} median {:9.2} ms   p99 {:9.2} ms   n={}",
        millis(50),
        millis(99),
        times.len()
    );
}

/// This prints nothing except on Linux.
pub fn print_memory(what: &str, pid: u64) {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    if let Some(peak) = peak
        && let Ok(kib) = peak.trim_end_matches("kB").trim().parse::<f64>()
    {
        println!("  {what:40} peak   {:9.1} MiB", kib / 1024.0);
    }
}
