//! Line charts as inline SVG, coloured by the page's styles.

use maud::{Markup, html};

use super::rounded;

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 220.0;
const LEFT: f64 = 58.0;
const RIGHT: f64 = 24.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 26.0;
const COLOURS: usize = 6;

pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

pub struct Chart {
    pub title: &'static str,
    pub series: Vec<Series>,
    /// Places on the x axis and their labels.
    pub x_ticks: Vec<(f64, String)>,
    pub x_end: f64,
    pub logarithmic: bool,
}

/// Round values from zero to at least `highest`.
pub fn linear_ticks(highest: f64) -> Vec<f64> {
    let rough = highest.max(1.0) / 5.0;
    let magnitude = 10_f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().map(|times| times * magnitude).find(|step| *step >= rough);
    let step = step.unwrap_or(10.0 * magnitude);
    (0..=(highest.max(1.0) / step).ceil() as u32).map(|index| f64::from(index) * step).collect()
}

impl Chart {
    fn y_ticks(&self) -> Vec<f64> {
        let values = || self.series.iter().flat_map(|series| &series.points).map(|(_, y)| *y);
        let highest = values().fold(0.0, f64::max);
        if !self.logarithmic {
            return linear_ticks(highest);
        }
        let low = values().fold(highest, f64::min).max(0.1).log10().floor() as i32;
        (low..=(highest.max(0.1).log10().ceil() as i32).max(low + 1)).map(|power| 10_f64.powi(power)).collect()
    }

    pub fn render(&self) -> Markup {
        let y_ticks = self.y_ticks();
        let scale = |value: f64| if self.logarithmic { value.max(y_ticks[0]).log10() } else { value };
        let (low, high) = (scale(y_ticks[0]), scale(y_ticks[y_ticks.len() - 1]));
        let x = |value: f64| format!("{:.1}", LEFT + value / self.x_end * (WIDTH - LEFT - RIGHT));
        let y =
            |value| format!("{:.1}", HEIGHT - BOTTOM - (scale(value) - low) / (high - low) * (HEIGHT - TOP - BOTTOM));
        let point = |(at, value): &(f64, f64)| format!("{},{} ", x(*at), y(*value));
        html! {
            figure.card {
                h2 { (self.title) }
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(self.title) {
                    @for tick in &y_ticks {
                        line x1=(LEFT) x2=(WIDTH - RIGHT) y1=(y(*tick)) y2=(y(*tick)) {}
                        text x=(LEFT - 8.0) y=(y(*tick)) dy="4" text-anchor="end" { (rounded(*tick)) }
                    }
                    @for (place, label) in &self.x_ticks {
                        text x=(x(*place)) y=(HEIGHT - 6.0) text-anchor="middle" { (label) }
                    }
                    @for (index, series) in self.series.iter().enumerate().rev() {
                        @let points: String = series.points.iter().map(point).collect();
                        polyline class={ "colour-" (index % COLOURS) } points=(points) {}
                    }
                }
                figcaption {
                    @for (index, series) in self.series.iter().enumerate() {
                        span { i class={ "colour-" (index % COLOURS) } {} (series.name) }
                    }
                }
            }
        }
    }
}
