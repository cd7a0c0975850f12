//! The command line of `gc`.

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use firepot_pipeline::Firepot;
use firepot_pipeline::housekeeping::{Chore, Cleaned, Item, Limits, Place, Task};
use firepot_report::{bytes, count, step};
use firepot_spark::{parse_bytes, parse_milliseconds};
use serde_json::json;

use crate::arguments::Cluster;
use crate::commands::show;
use crate::tables::{local_time, table};

#[derive(Subcommand)]
pub enum Command {
    /// Delete what nothing uses from the local cache and the target's store
    #[command(
        after_help = "Example:\n  firepot gc --max-size 20g --only cache\n  firepot gc --target prod --older-than 3d --dry-run\n  firepot gc --target prod --release etl"
    )]
    Gc(Gc),
}

#[derive(Args)]
pub struct Gc {
    /// Delete what was last used this long ago, such as 12h or 0; by default 14d
    #[arg(long, value_name = "AGE", value_parser = seconds)]
    older_than: Option<u64>,
    /// Delete more, least recently used first, until each place is this small, such as 20g
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,
    /// Instead, list what is kept until you release it, such as what `ship` published
    #[arg(long, conflicts_with_all = ["older_than", "max_size", "release"])]
    list: bool,
    /// Instead, release NAME, or NAME@EDITION alone, so that it expires like anything else
    #[arg(long, value_name = "NAME", conflicts_with_all = ["older_than", "max_size"])]
    release: Option<String>,
    /// Show what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Work on this alone; a shared store is never touched otherwise
    #[arg(long, value_name = "PLACE")]
    only: Option<Only>,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(Clone, Copy, ValueEnum)]
enum Only {
    Cache,
    Store,
    Shared,
}

/// Spark takes a bare number for milliseconds or bytes, which here would delete everything.
fn has_unit(text: &&str) -> bool {
    *text == "0" || text.ends_with(char::is_alphabetic)
}

fn seconds(text: &str) -> Result<u64, &'static str> {
    let milliseconds = Some(text).filter(has_unit).and_then(parse_milliseconds);
    Ok(milliseconds.ok_or("use a whole number and a unit, such as 12h or 7d")? as u64 / 1000)
}

fn size(text: &str) -> Result<u64, &'static str> {
    let size = Some(text).filter(has_unit).and_then(|text| parse_bytes(text, 1));
    Ok(size.ok_or("use a whole number and a unit, such as 500m or 20g")? as u64)
}

impl Command {
    pub fn execute(self, firepot: &Firepot, json: bool) -> Result<u8> {
        let Self::Gc(Gc { older_than, max_size, list, release, dry_run, only, cluster }) = self;
        let by_age = older_than.map(Limits::unused_for).unwrap_or_default();
        let task = match release {
            Some(name) => Task::Release(name),
            None if list => Task::List,
            None => Task::Sweep(Limits { max_bytes: max_size, ..by_age }),
        };
        let only = only.map(|only| match only {
            Only::Cache => Place::Cache,
            Only::Store => Place::Store,
            Only::Shared => Place::SharedStore,
        });
        let chore = Chore { task, dry_run };
        let places = firepot.gc(&cluster.into(), only, &chore)?;
        let text = || places.iter().map(listing).collect();
        let exit_code = show(json, &json!({ "dry_run": dry_run, "places": places }), text)?;
        places.iter().for_each(|place| step(summary(place, &chore)));
        Ok(exit_code)
    }
}

fn listing(Cleaned { place, items, .. }: &Cleaned) -> String {
    let row = |item: &Item| {
        let time = local_time(item.time.map(|seconds| seconds as i64 * 1000));
        [item.kind.clone(), bytes(item.bytes), time, item.name.clone()]
    };
    match items[..] {
        [] => String::new(),
        _ => format!("{place}\n{}", table("  ", items.iter().map(row))),
    }
}

fn summary(Cleaned { place, items, bytes_kept }: &Cleaned, chore: &Chore) -> String {
    let number = count(items.len(), "item");
    let done = |verb| if chore.dry_run { format!("would {verb}") } else { format!("{verb}d") };
    match chore.task {
        Task::List => format!("{place} keeps {number} until released"),
        Task::Release(_) => format!("{} {number} in {place}", done("release")),
        Task::Sweep(_) => {
            let (freed, kept) = (bytes(Item::total(items)), bytes(bytes_kept.unwrap_or_default()));
            format!("{} {number} ({freed}) from {place}, leaving {kept}", done("delete"))
        }
    }
}
