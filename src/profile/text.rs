//! The summary that a profile prints.

use std::fmt::{self, Write};
use std::path::Path;

use super::Tally;
use super::tables::{Row, SourceFiles, Tables};
use crate::census::{Site, size_text};

/// The most rows of a table, but for that of waits, and the most lines that one row lists.
const LISTED: usize = 20;

pub(super) fn write_summary(out: &mut impl Write, tally: &Tally, duration: u64) -> fmt::Result {
    let Tables { lines, kernels, transfers, compiles, waits, untimed } = Tables::of(tally);
    write!(out, "clkeep profile of process {}: {}", std::process::id(), time_text(duration))?;
    for (name, clock) in tally.devices.values() {
        write!(out, ", on {name}")?;
        let tick = clock.nanoseconds_per_tick();
        if (tick - 1.0).abs() > 0.01 {
            write!(out, " ({tick:.2} ns to a tick)")?;
        }
    }
    let mut files = SourceFiles::default();
    for (title, rows, most) in [
        ("Device time by line", lines, LISTED),
        ("Device time by kernel", kernels, LISTED),
        ("Transfers", transfers, LISTED),
        ("Compiling", compiles, LISTED),
        ("The host waited", waits, usize::MAX),
    ] {
        write_table(out, title, &rows, most, &mut files)?;
    }
    if untimed > 0 {
        write!(out, "\n\nCommands that failed, had not ended or got no times: {untimed}")?;
    }
    Ok(())
}

fn write_table(
    out: &mut impl Write,
    title: &str,
    rows: &[Row],
    most: usize,
    files: &mut SourceFiles,
) -> fmt::Result {
    if rows.is_empty() {
        return write!(out, "\n\n{title}: none");
    }
    let total_of =
        |rows: &[Row]| rows.iter().map(|row| row.nanoseconds).fold(0, u64::saturating_add);
    let (total, has_bytes) = (total_of(rows), rows.iter().any(|row| row.bytes > 0));
    let figures = |[time, share, calls, bytes, bandwidth]: [&str; 5]| match has_bytes {
        true => format!("{time:>9} {share:>5} {calls:>8} {bytes:>10} {bandwidth:>11}"),
        false => format!("{time:>9} {share:>5} {calls:>8}"),
    };
    let headings = figures(["time", "share", "calls", "bytes", "bandwidth"]);
    write!(out, "\n\n{title}: {}\n{headings}", time_text(total))?;
    for row in rows.iter().take(most) {
        let share = format!("{:.0}%", 100.0 * row.nanoseconds as f64 / total.max(1) as f64);
        let (time, bytes) = (time_text(row.nanoseconds), size_text(row.bytes as usize));
        let cells = figures([&time, &share, &row.calls.to_string(), &bytes, &bandwidth(row)]);
        write!(out, "\n{cells}  {}", printable(&subject(row, files)))?;
        if !row.from.is_empty() {
            let lead = if row.site.is_some() { "fused with" } else { "from" };
            write!(out, "\n{}    {lead} {}", figures([""; 5]), printable(&list(&row.from)))?;
        }
    }
    match rows.get(most..).filter(|rest| !rest.is_empty()) {
        Some(rest) => write!(out, "\n{:>9} in {} more rows", time_text(total_of(rest)), rest.len()),
        None => Ok(()),
    }
}

fn subject(row: &Row, files: &mut SourceFiles) -> String {
    let place = row.site.map(|site| match files.text_at(site) {
        "" => site.to_string(),
        text => format!("{site}: {text}"),
    });
    match (row.name.as_str(), place) {
        ("", place) => place.unwrap_or_else(|| "unknown line".into()),
        (name, Some(place)) => format!("{name} at {place}"),
        (name, None) => name.into(),
    }
}

/// Sorted lines as `a.py:3, 4, b.py:9`.
fn list(sites: &[&'static Site]) -> String {
    let mut places: Vec<_> = sites.iter().map(|site| (site.short_file(), site.line)).collect();
    places.dedup();
    let place = |(at, (file, line)): (usize, &(&Path, u32))| match at.checked_sub(1) {
        Some(before) if places[before].0 == *file => line.to_string(),
        _ => format!("{}:{line}", file.display()),
    };
    let mut words: Vec<_> = places.iter().enumerate().take(LISTED).map(place).collect();
    words.extend((places.len() > LISTED).then(|| format!("and {} more", places.len() - LISTED)));
    words.join(", ")
}

/// The user's text must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn bandwidth(row: &Row) -> String {
    if row.bytes == 0 || row.nanoseconds == 0 {
        return String::new();
    }
    let gigabytes = row.bytes as f64 / row.nanoseconds as f64;
    if gigabytes < 1.0 { figure(1000.0 * gigabytes, "MB/s") } else { figure(gigabytes, "GB/s") }
}

fn time_text(nanoseconds: u64) -> String {
    match nanoseconds as f64 {
        time @ 999.5e6.. => figure(time / 1e9, "s"),
        time @ 999.5e3.. => figure(time / 1e6, "ms"),
        time => figure(time / 1e3, "µs"),
    }
}

/// About three digits.
fn figure(value: f64, unit: &str) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}
