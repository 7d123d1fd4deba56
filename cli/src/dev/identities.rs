//! The people whom a visitor can be, and the simulated ones.

use outcry_loadtest::drive::Api;
use outcry_shared::service::tokens::Role;
use serde::Serialize;

pub const STAFF: &str = "staff";
pub const SIMULATED_BIDDERS: u32 = 24;

#[derive(Serialize)]
pub struct Identity {
    pub subject: &'static str,
    pub name: &'static str,
    pub roles: &'static [Role],
}

pub const IDENTITIES: &[Identity] = &[
    Identity { subject: "ada", name: "Ada", roles: &[Role::Buyer] },
    Identity { subject: "ben", name: "Ben", roles: &[Role::Buyer] },
    Identity { subject: "chloe", name: "Chloe", roles: &[Role::Buyer] },
    Identity { subject: "dev", name: "Dev", roles: &[Role::Buyer] },
    Identity { subject: STAFF, name: "Staff", roles: &[Role::Seller, Role::Admin] },
];

pub fn simulated(number: u32) -> String {
    format!("simulated-{number}")
}

/// One simulated card is declined and one bidder has none, so that the staff console has orders to attend to.
pub async fn store_payment_methods(api: &Api) -> anyhow::Result<()> {
    let people = IDENTITIES.iter().filter(|identity| identity.roles.contains(&Role::Buyer));
    let buyers = people.map(|identity| identity.subject.to_owned()).chain((1..SIMULATED_BIDDERS).map(simulated));
    for buyer in buyers {
        let card = if buyer == simulated(1) { "pm_card_chargeDeclined" } else { "pm_card_visa" };
        api.store_payment_method(&buyer, &format!("cus_{}", buyer.replace('-', "")), card).await?;
    }
    Ok(())
}
