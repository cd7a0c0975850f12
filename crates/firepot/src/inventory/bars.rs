//! An inspection as text, with a bar for each size.

use std::io::{IsTerminal, stdout};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use firepot_pipeline::inventory::{Change, Changes, Inspection, Supply, Tier, TierSize};
use firepot_report::{bytes, count};

use crate::tables::table;

const BAR_WIDTH: usize = 24;
const CAUSES_SHOWN: usize = 10;

pub fn inspection(inspection: &Inspection) -> String {
    let mut text = match &inspection.changes {
        Some(changes) => uploads(changes),
        None => tiers(&inspection.tiers),
    };
    let gaps = inspection.inventory.gaps.iter().map(|gap| format!("not counted: {gap}"));
    let advice = inspection.advice.iter().flat_map(|advice| {
        let hint = advice.hint.iter().map(|hint| format!("hint: {hint}"));
        [format!("note: {}", advice.text)].into_iter().chain(hint)
    });
    let remarks = table("", gaps.chain(advice).map(|line| [line]));
    text.extend((!remarks.is_empty()).then(|| format!("\n{remarks}")));
    text
}

pub fn tier_label(tier: Tier, supply: Supply) -> String {
    match supply {
        Supply::Shipped => tier.to_string(),
        Supply::Provided => format!("{tier}, provided by the cluster"),
    }
}

fn tiers(tiers: &[TierSize]) -> String {
    let largest = tiers.iter().map(|tier| tier.size).max().unwrap_or(0);
    let label = |tier: &TierSize| tier_label(tier.tier, tier.supply);
    let mut text = "Tiers\n".to_owned();
    for tier in tiers {
        let name = format!("{} ({})", label(tier), count(tier.pieces, "piece"));
        text += &bar(tier.size, largest, tier.tier, &name);
    }
    for tier in tiers.iter().filter(|tier| !tier.largest.is_empty()) {
        text += &format!("\nLargest in {}\n", label(tier));
        let items = tier.largest.iter();
        text.extend(items.map(|item| bar(item.size, tier.largest[0].size, tier.tier, &item.path)));
    }
    text
}

fn uploads(Changes { uploads, bytes_reused, dropped }: &Changes) -> String {
    let sent = bytes(uploads.iter().map(|upload| upload.size).sum());
    let mut text =
        format!("{} of {sent}; {} reused\n", count(uploads.len(), "upload"), bytes(*bytes_reused));
    let indent = " ".repeat(12);
    for upload in uploads {
        text += &bar(
            upload.size,
            uploads[0].size,
            upload.tier,
            &format!("{} ({})", upload.name, upload.tier),
        );
        let causes = upload.causes.iter().take(CAUSES_SHOWN).map(|cause| {
            let change = match cause.change {
                Change::Added => "added",
                Change::Removed => "removed",
                Change::Changed => "changed",
            };
            [change.to_owned(), format!("{} ({})", cause.path, bytes(cause.size))]
        });
        text += &table(&indent, causes);
        text += &match upload.causes.len() {
            0 if upload.every_run => format!("{indent}sent with every run\n"),
            0 => format!("{indent}only times, modes or the order of files differ\n"),
            1..=CAUSES_SHOWN => String::new(),
            all => format!("{indent}and {} more, which --json lists\n", all - CAUSES_SHOWN),
        };
    }
    text + &table("", dropped.iter().map(|name| [format!("no longer used: {name}")]))
}

/// A whole bar stands for `largest`.
fn bar(size: u64, largest: u64, tier: Tier, name: &str) -> String {
    let length = (size as f64 / largest.max(1) as f64 * BAR_WIDTH as f64).ceil() as usize;
    let bar = if stdout().is_terminal() { "█" } else { "#" }.repeat(length);
    let colour = match tier {
        Tier::Runtime => AnsiColor::Blue,
        Tier::Platform => AnsiColor::Magenta,
        Tier::Dependencies => AnsiColor::Yellow,
        Tier::Application => AnsiColor::Green,
    };
    let is_plain = AutoStream::choice(&stdout()) == ColorChoice::Never;
    let style = if is_plain { Style::new() } else { colour.on_default() };
    table(&format!("{:>10}  {style}{bar:BAR_WIDTH$}{style:#}  ", bytes(size)), [[name.to_owned()]])
}
