//! Outcry counts in ISO 4217 minor units. Stripe nearly does: <https://docs.stripe.com/currencies>.

use outcry_shared::wire::{Currency, Money};

use crate::Failure;

/// Never rounds: an amount that Stripe cannot charge exactly is refused.
pub(super) fn in_stripe_units(amount: Money, currency: Currency) -> Result<i64, Failure> {
    let minor = amount.get();
    let refuse = |rule| Err(Failure::AmountRefused(format!("{currency} {rule}")));
    match currency.as_str() {
        // No minor unit in ISO 4217, two decimals at Stripe.
        "ISK" | "UGX" => Ok(minor * 100),
        // Two decimals in ISO 4217, none at Stripe.
        "MGA" if minor % 100 == 0 => Ok(minor / 100),
        "MGA" => refuse("is charged in whole ariary"),
        "BHD" | "JOD" | "KWD" | "OMR" | "TND" if minor % 10 != 0 => refuse("is charged in tens of its minor unit"),
        // Stripe documents no scale for these, and a guess could be wrong tenfold or more.
        "CLF" | "IQD" | "LYD" | "UYI" | "UYW" => refuse("is not one of its currencies"),
        // HUF and TWD are whole in payouts only. Their charges have two decimals, as in ISO 4217.
        _ => Ok(minor),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_charged_exactly_or_not_at_all() {
        for (currency, minor, expected) in [
            ("USD", 1099, Some(1099)),
            ("JPY", 500, Some(500)),
            ("ISK", 5, Some(500)),
            ("UGX", 5, Some(500)),
            ("ISK", Money::MAX.get(), Some(900_719_925_474_099_100)),
            ("HUF", 1045, Some(1045)),
            ("TWD", 80045, Some(80045)),
            ("MGA", 250_000, Some(2500)),
            ("MGA", 250_020, None),
            ("KWD", 5120, Some(5120)),
            ("KWD", 5124, None),
            ("IQD", 5000, None),
        ] {
            let units = in_stripe_units(Money::new(minor).unwrap(), currency.parse().unwrap());
            assert_eq!(units.ok(), expected, "{minor} {currency}");
        }
    }
}
