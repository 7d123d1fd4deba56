//! The README's chart: small panels of bars, as one SVG that reads on light and dark pages.

use std::fmt::Write;

use crate::table::figure;

pub struct Panel<'a> {
    pub title: &'a str,
    pub note: &'a str,
    pub bars: Vec<(&'a str, f64)>,
}

const PANEL_WIDTH: usize = 300;
const ROW_HEIGHT: usize = 24;
const LONGEST_BAR: f64 = 140.0;
const STYLE: &str = "text{font:13px system-ui,sans-serif;fill:#1f2328}.title{font-weight:600}.note{fill:#59636e}\
    .page{fill:#fff}.peer{fill:#afb8c1}.ours{fill:#d9480f}";

pub fn draw(panels: &[Panel]) -> String {
    let rows = panels.iter().map(|panel| panel.bars.len()).max().unwrap_or(0);
    let (width, height) = (panels.len() * PANEL_WIDTH, 64 + rows * ROW_HEIGHT);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' width='{width}'>\n\
         <style>{STYLE}</style><rect class='page' width='100%' height='100%' rx='8'/>\n"
    );
    for (index, Panel { title, note, bars }) in panels.iter().enumerate() {
        let left = 16 + index * PANEL_WIDTH;
        _ = writeln!(svg, "<text class='title' x='{left}' y='24'>{title}</text>");
        _ = writeln!(svg, "<text class='note' x='{left}' y='42'>{note}</text>");
        let greatest = bars.iter().map(|(_, value)| *value).fold(f64::MIN_POSITIVE, f64::max);
        for (row, (name, value)) in bars.iter().enumerate() {
            let (top, length) = (56 + row * ROW_HEIGHT, (value / greatest * LONGEST_BAR).max(1.0));
            let (class, start, line) = (if *name == "Outcry" { "ours" } else { "peer" }, left + 80, top + 13);
            _ = writeln!(
                svg,
                "<text x='{left}' y='{line}'>{name}</text>\
                 <rect class='{class}' x='{start}' y='{top}' width='{length:.1}' height='16'/>\
                 <text x='{:.1}' y='{line}'>{}</text>",
                start as f64 + length + 6.0,
                figure(*value),
            );
        }
    }
    svg + "</svg>\n"
}
