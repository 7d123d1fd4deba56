//! Repeated figures as Markdown: the median, and the range where the runs differ.

use std::fmt;

#[derive(Default)]
pub struct Table {
    pub title: String,
    rows: Vec<String>,
    columns: Vec<String>,
    samples: Vec<(usize, usize, f64)>,
}

impl Table {
    pub fn new(title: &str) -> Self {
        Self { title: title.to_owned(), ..Self::default() }
    }

    pub fn add(&mut self, row: &str, column: &str, value: f64) {
        let place = |names: &mut Vec<String>, name: &str| {
            names.iter().position(|known| known == name).unwrap_or_else(|| {
                names.push(name.to_owned());
                names.len() - 1
            })
        };
        self.samples.push((place(&mut self.rows, row), place(&mut self.columns, column), value));
    }

    /// Each row's median in a column.
    pub fn medians(&self, column: &str) -> Vec<(&str, f64)> {
        let Some(column) = self.columns.iter().position(|known| known == column) else { return Vec::new() };
        self.rows.iter().enumerate().filter_map(|(row, name)| Some((&**name, self.spread(row, column)?[1]))).collect()
    }

    /// The least, the median and the greatest.
    fn spread(&self, row: usize, column: usize) -> Option<[f64; 3]> {
        let mut values: Vec<_> =
            self.samples.iter().filter(|it| (it.0, it.1) == (row, column)).map(|it| it.2).collect();
        values.sort_by(f64::total_cmp);
        let (least, greatest) = (*values.first()?, *values.last()?);
        Some([least, values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]), greatest])
    }
}

/// Three significant digits, or all the whole ones.
pub fn figure(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.clamp(0.0, 3.0) as usize)
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}\n\n| | {} |\n|---|{}",
            self.title,
            self.columns.join(" | "),
            "--:|".repeat(self.columns.len())
        )?;
        for (row, name) in self.rows.iter().enumerate() {
            write!(f, "| {name} |")?;
            for column in 0..self.columns.len() {
                match self.spread(row, column).map(|spread| spread.map(figure)) {
                    None => write!(f, " |")?,
                    Some([least, median, greatest]) if least == greatest => write!(f, " {median} |")?,
                    Some([least, median, greatest]) => write!(f, " {median} ({least}–{greatest}) |")?,
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_has_the_median_and_the_range() {
        let mut table = Table::new("Title");
        [0.9, 0.0712, 0.08].into_iter().for_each(|value| table.add("a", "x", value));
        [1200.0, 1400.0].into_iter().for_each(|value| table.add("b", "y", value));
        table.add("b", "x", 0.0);
        let rows = "| a | 0.080 (0.071–0.900) | |\n| b | 0 | 1300 (1200–1400) |\n";
        assert_eq!(table.to_string(), format!("Title\n\n| | x | y |\n|---|--:|--:|\n{rows}"));
    }
}
