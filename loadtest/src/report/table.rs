//! Tables and numbers, as the text and the HTML reports both show them.

use std::fmt;

/// A longer cell is a sentence, which would push its whole column aside.
const WIDEST_ALIGNED_CELL: usize = 24;

/// The first column holds labels and the others figures. The first heading is the table's title.
#[derive(Clone, Debug)]
pub struct Table {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        Self { headings: headings.iter().map(ToString::to_string).collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, label: &str, cells: impl IntoIterator<Item = String>) {
        self.rows.push(std::iter::once(label.to_owned()).chain(cells).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = [std::slice::from_ref(&self.headings), &self.rows].concat();
        lines.iter_mut().skip(1).for_each(|line| line[0].insert_str(0, "  "));
        let width = |column: usize| {
            let lengths = lines.iter().filter_map(|line| Some(line.get(column)?.chars().count()));
            lengths.filter(|length| column == 0 || *length <= WIDEST_ALIGNED_CELL).max().unwrap_or(0)
        };
        for line in &lines {
            let mut text = format!("{:1$}", line[0], width(0));
            for (column, cell) in line.iter().enumerate().skip(1) {
                text += &format!("   {cell:>0$}", width(column));
            }
            // A server's words must not steer the terminal.
            writeln!(f, "{}", text.trim_end().replace(char::is_control, " "))?;
        }
        Ok(())
    }
}

/// `19,000`.
pub fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// About three significant digits, and all of a large number's.
pub fn rounded(number: f64) -> String {
    let decimals = match number {
        100.0.. => return grouped(number.round() as u64),
        10.0.. => 1,
        0.1.. => 2,
        _ => 4,
    };
    format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

pub fn milliseconds(ms: f64) -> String {
    format!("{} ms", rounded(ms))
}

/// In powers of a thousand.
pub fn bytes(count: f64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let (size, unit) = units.into_iter().find(|(size, _)| count >= *size).unwrap_or((1.0, "B"));
    format!("{} {unit}", rounded(count / size))
}

/// A JSON name as words.
pub fn label(name: &str) -> String {
    name.replace('_', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_about_three_digits() {
        let numbers = [0.0, 0.0123, 1.0, 2.346, 10.0, 99.99, 38_000.4];
        assert_eq!(numbers.map(rounded), ["0", "0.0123", "1", "2.35", "10", "100", "38,000"]);
        assert_eq!([219e9, 128.0].map(bytes), ["219 GB", "128 B"]);
    }
}
