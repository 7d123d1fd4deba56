//! Watches over flash sales' stock: frees stranded units, reports the equation, and rebuilds a gate that breaks it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use metrics::gauge;
use outcry_shared::{service::admin::replace_passing_metrics, wire::Id};
use parking_lot::Mutex;

use crate::{
    actions::gates::{stock_equation, sweep},
    app::App,
    outbound::gate::Gate,
    rules::sale::StockEquation,
};

/// With more active sales than these, each round takes a sample. So neither its work nor the metrics can grow.
const SALES_SWEPT: u64 = 1000;
const SALES_AUDITED: u64 = 100;

/// One sale's failure does not keep the others from their turn.
pub async fn sweep_reservations(app: Arc<App>) -> anyhow::Result<()> {
    let mut result = Ok(());
    let active = app.store.upkeep.get().await?.active_sales(SALES_SWEPT).await?;
    for id in active {
        result = result.and(sweep(&app, &id).await);
    }
    Ok(result?)
}

/// A sale's figures, with its version.
type Found = (StockEquation, u64);

/// What the last check found of each sale that did not balance.
#[derive(Default)]
pub struct Auditor(Mutex<HashMap<Id, Found>>);

impl Auditor {
    /// A sale in motion is often off by the purchases in flight. It counts as unbalanced only at rest: when two
    /// checks in a row find the same figures and no reservation.
    pub async fn round(self: Arc<Self>, app: Arc<App>) -> anyhow::Result<()> {
        let before = std::mem::take(&mut *self.0.lock());
        let mut active: HashSet<_> = before.keys().take(SALES_AUDITED as usize).cloned().collect();
        active.extend(app.store.upkeep.get().await?.active_sales(SALES_AUDITED).await?);
        let (mut reports, mut result) = (Vec::new(), Ok(()));
        for id in active {
            match self.check(&app, &id, before.get(&id)).await {
                Ok((equation, is_broken)) => reports.push((id, equation, is_broken)),
                Err(error) => result = Err(error),
            }
        }
        replace_passing_metrics(|| {
            reports.iter().for_each(|(id, equation, is_broken)| report(id, equation, *is_broken))
        });
        result
    }

    async fn check(&self, app: &Arc<App>, id: &Id, before: Option<&Found>) -> anyhow::Result<(StockEquation, bool)> {
        let found @ (equation, _) = stock_equation(app, id).await?;
        let is_off = !equation.balanced && equation.reserved == Some(0);
        let is_broken = is_off && before == Some(&found);
        if is_off {
            self.0.lock().insert(id.clone(), found);
        }
        if is_broken && let Some(session) = app.redis.session() {
            tracing::error!(sale = %id, ?equation, "a sale's stock does not balance; building its gate again");
            Gate::new(&session, id).discard().await?;
        }
        Ok((equation, is_broken))
    }
}

fn report(id: &Id, equation: &StockEquation, is_broken: bool) {
    let StockEquation { initial, available, held, confirmed, redis_stock, .. } = *equation;
    let redis = redis_stock.map_or(f64::NAN, |stock| stock as f64);
    let counted = [("initial", initial), ("available", available), ("held", held), ("confirmed", confirmed)];
    for (part, units) in counted.map(|(part, units)| (part, units as f64)).into_iter().chain([("redis", redis)]) {
        gauge!("outcry_sale_units", "sale" => id.to_string(), "part" => part).set(units);
    }
    gauge!("outcry_sale_balanced", "sale" => id.to_string()).set(u8::from(!is_broken));
}
