//! A lot as a seller sends it and as anyone reads it.

use std::fmt;

use outcry_shared::wire::{AuctionState, Currency, Id, Money, Timestamp};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{Error, IntoDeserializer, SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use utoipa::ToSchema;

use super::{body::Object, list::View};
use crate::{
    actions::create::Listing,
    rules::{
        auction::Lot,
        increment::{Increment, Tier},
        metadata::Metadata,
        refusal::Refusal,
        soft_close::SoftClose,
        terms::{Bidding, Description, Terms},
    },
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAuction {
    /// Generated if absent. Choosing it makes the request safe to repeat.
    id: Option<Id>,
    #[schema(min_length = 1, max_length = 500, examples("Walnut desk"))]
    title: String,
    /// The catalogue that the lot is in. A new one becomes the seller's; another's needs their leave.
    group: Option<Id>,
    currency: Currency,
    starting_price: Money,
    /// Secret: no answer repeats it.
    reserve_price: Option<Money>,
    #[schema(value_type = IncrementShape)]
    increment: Increment,
    starts_at: Option<Timestamp>,
    ends_at: Timestamp,
    bidding: Option<Bidding>,
    /// Whether an amount must be a rung of the lot's ladder. The default is true for flat bidding only.
    on_grid: Option<bool>,
    /// False leaves collecting to the site.
    charge: Option<bool>,
    #[schema(value_type = Option<SoftClose>)]
    soft_close: Option<Object<SoftClose>>,
    /// The site's own JSON, up to 8 KiB. Anyone can read it.
    #[schema(value_type = Option<Value>)]
    metadata: Option<Metadata>,
}

impl NewAuction {
    pub fn into_listing(self) -> Result<Listing, Refusal> {
        let bidding = self.bidding.unwrap_or_default();
        let terms = Terms {
            group: self.group,
            currency: self.currency,
            starting_price: self.starting_price,
            reserve_price: self.reserve_price,
            increment: self.increment,
            bidding,
            on_grid: self.on_grid.unwrap_or(bidding.is_on_grid_by_default()),
            charge: self.charge.unwrap_or(true),
            soft_close: self.soft_close.map(|Object(soft_close)| soft_close).unwrap_or_default(),
            starts_at: self.starts_at,
            ends_at: self.ends_at,
        };
        let description = Description { title: self.title, metadata: self.metadata };
        terms.check()?;
        description.check()?;
        Ok(Listing { id: self.id.unwrap_or_else(Id::generate), terms, description })
    }
}

/// One step for every price, or tiers of which the lowest is from 0.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = Increment)]
pub enum IncrementShape {
    Step(Money),
    Tiers(Vec<Tier>),
}

impl<'de> Deserialize<'de> for Increment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Shape;

        fn step<'de, E: Error>(number: impl IntoDeserializer<'de, E>) -> Result<Increment, E> {
            Money::deserialize(number.into_deserializer()).map(Increment::fixed)
        }

        impl<'de> Visitor<'de> for Shape {
            type Value = Increment;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(r#"an amount, or tiers such as [{"from":0,"step":5}]"#)
            }

            fn visit_u64<E: Error>(self, number: u64) -> Result<Increment, E> {
                step(number)
            }

            fn visit_i64<E: Error>(self, number: i64) -> Result<Increment, E> {
                step(number)
            }

            fn visit_f64<E: Error>(self, number: f64) -> Result<Increment, E> {
                step(number)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, tiers: A) -> Result<Increment, A::Error> {
                let tiers = Vec::<Object<Tier>>::deserialize(SeqAccessDeserializer::new(tiers))?;
                Increment::tiered(tiers.into_iter().map(|Object(tier)| tier).collect()).map_err(A::Error::custom)
            }
        }

        deserializer.deserialize_any(Shape)
    }
}

/// The state and the lot's details. It never holds the reserve.
#[derive(Serialize, ToSchema)]
#[schema(as = Auction)]
pub struct LotView {
    #[serde(flatten)]
    state: AuctionState,
    title: String,
    group: Option<Id>,
    starting_price: Money,
    increment: IncrementShape,
    bidding: Bidding,
    on_grid: bool,
    charge: bool,
    soft_close: SoftClose,
    #[schema(value_type = Option<Value>)]
    metadata: Option<Metadata>,
}

impl LotView {
    pub fn new(Lot { auction, description }: Lot, now: Timestamp) -> Self {
        let state = AuctionState { starts_at: auction.terms.starts_at, ..auction.state_at(now) };
        let Terms { group, starting_price, increment, bidding, on_grid, charge, soft_close, .. } = auction.terms;
        let increment = match increment.tiers() {
            [only] => IncrementShape::Step(only.step),
            tiers => IncrementShape::Tiers(tiers.to_vec()),
        };
        let Description { title, metadata } = description;
        Self { state, title, group, starting_price, increment, bidding, on_grid, charge, soft_close, metadata }
    }
}

/// What `?view=` chooses between.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum AuctionOrState {
    Full(Box<LotView>),
    State(AuctionState),
}

impl AuctionOrState {
    pub fn new(lot: Lot, view: View, now: Timestamp) -> Self {
        match view {
            View::Full => Self::Full(Box::new(LotView::new(lot, now))),
            View::State => Self::State(lot.auction.state_at(now)),
        }
    }
}
