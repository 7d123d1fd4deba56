//! Writes reports where the flags say, and reads them back.

use std::io::{Write, stderr, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;

use super::{Judgement, Report};
use crate::options::Output;

/// How a report begins, by which it is found among a pod's other output.
const FIRST_BYTES: &str = r#"{"verdict":"#;

#[derive(Serialize)]
pub(crate) struct Judged<'a> {
    #[serde(flatten)]
    judgement: Judgement,
    #[serde(flatten)]
    report: &'a Report,
}

impl Report {
    /// The JSON form: the report, after its verdict.
    pub(crate) fn judged(&self) -> Judged<'_> {
        Judged { judgement: self.judge(), report: self }
    }
}

fn is_standard_output(file: &Path) -> bool {
    file == Path::new("-")
}

fn write_file(file: &Path, content: &str) -> anyhow::Result<()> {
    let written =
        if is_standard_output(file) { stdout().write_all(content.as_bytes()) } else { std::fs::write(file, content) };
    written.with_context(|| format!("cannot write {}", file.display()))
}

impl Output {
    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.json.iter().chain(&self.html)
    }

    /// Finds out before a long run that its report could not be written.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        ensure!(self.json.is_none() || self.json != self.html, "--json and --html name the same file");
        for file in self.files().filter(|file| !is_standard_output(file)) {
            let existed = file.symlink_metadata().is_ok();
            let opened = std::fs::File::options().append(true).create(true).open(file);
            opened.with_context(|| format!("cannot write {}", file.display()))?;
            if !existed {
                std::fs::remove_file(file)?;
            }
        }
        Ok(())
    }

    pub(crate) fn write(&self, text: &str, json: &impl Serialize, html: impl FnOnce() -> String) -> anyhow::Result<()> {
        let piped = self.files().any(|file| is_standard_output(file));
        // A reader that has closed the pipe has all that it wants.
        _ = if piped { stderr().write_all(text.as_bytes()) } else { stdout().write_all(text.as_bytes()) };
        let json = self.json.iter().try_for_each(|file| write_file(file, &(serde_json::to_string(json)? + "\n")));
        json.and(self.html.as_ref().map_or(Ok(()), |file| write_file(file, &html())))
    }

    pub(crate) fn write_report(&self, report: &Report) -> anyhow::Result<()> {
        self.write(&report.to_string(), &report.judged(), || report.to_html(&[]))
    }
}

/// The reports in `files`. Each file is one report in any layout, or has a report on each of some lines.
pub fn read_reports(files: &[PathBuf]) -> anyhow::Result<Vec<Report>> {
    let mut reports = Vec::new();
    for file in files {
        let read = || {
            let text = std::fs::read_to_string(file)?;
            let mut found: Vec<_> = text.lines().filter_map(|line| Some(&line[line.find(FIRST_BYTES)?..])).collect();
            if found.is_empty() {
                ensure!(text.contains('{'), "it holds no JSON. Write one with --json");
                found.push(text.trim_start_matches('\u{feff}'));
            }
            Ok(found.into_iter().map(serde_json::from_str::<Report>).collect::<Result<Vec<_>, _>>()?)
        };
        reports.extend(read().with_context(|| format!("cannot read a report from {}", file.display()))?);
    }
    Ok(reports)
}
